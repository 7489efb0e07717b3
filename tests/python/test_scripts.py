"""ExecuteScript."""

import pytest
from rig import until
from workshop import Workshop, wheel

MINIFI = """
import codecs
from endings import ENDING

class Read:
    def process(self, stream):
        self.text = codecs.getreader("utf-8")(stream).read()
        return len(self.text)

class Write:
    def __init__(self, text):
        self.text = text
    def process(self, stream):
        return stream.write(self.text.encode())

def onTrigger(context, session):
    file, read = session.get(), Read()
    session.read(file, read)
    state = context.getStateManager()
    count = int((state.get() or {}).get("count", 0)) + 1
    state.set({"count": str(count)})
    session.transfer(session.clone(file), REL_ORIGINAL)
    session.write(file, Write(read.text[::-1] + ENDING))
    assert session.getContentsAsBytes(file).endswith(b"!") and file.getAttribute("absent") == ""
    assert file.addAttribute("count", str(count)) and not file.updateAttribute("absent", "x") and file.removeAttribute("k")
    file.setAttribute("told", context.getDynamicProperty("Tell", file))
    log.info("done with " + read.text)
    session.transfer(file, REL_SUCCESS)
"""
JYTHON = """
import java.io
from org.apache.commons.io import IOUtils
from java.nio.charset import StandardCharsets
from org.apache.nifi.processor.io import StreamCallback

class Shout(StreamCallback):
    def __init__(self):
        pass
    def process(self, source, sink):
        sink.write(bytearray(IOUtils.toString(source, StandardCharsets.UTF_8).upper().encode("utf-8")))

flowFile = session.get()
if flowFile != None:
    flowFile = session.putAttribute(session.write(flowFile, Shout()), "k", "edited")
    for line in IOUtils.readLines(session.read(flowFile)):
        child = session.write(session.create(flowFile), lambda out: out.write(line.encode()))
        child = session.putAllAttributes(child, {"self": child.getAttribute("uuid"), "tell": Tell.evaluateAttributeExpressions(child).getValue()})
        session.transfer(child, REL_SUCCESS)
    assert flowFile.getAttribute("absent") is None
    session.remove(flowFile)
"""


def test_a_script_for_minifi(shop: Workshop) -> None:
    (shop.home / "script.py").write_text(MINIFI)
    (shop.home / "endings.py").write_text("ENDING = '!'")
    properties = {
        "Script File": str(shop.home / "script.py"),
        "Module Directory": str(shop.home),
        "Tell": "${'count'}:${fileSize}",
    }
    shop.run(shop.around("ExecuteScript", properties, ("success", "failure", "original")))
    for count, text in enumerate(["abc", "dé"], 1):
        shop.send(text, k="v")
        shop.arrived("success", count)
    found = {it.content.decode(): (it.attributes["told"], it.attributes.get("k")) for it in shop.arrived("success", 2)}
    assert found == {"cba!": ("1:4", None), "éd!": ("2:4", None)} and shop.texts("original", 2) == ["abc", "dé"]
    shop.logged("done with abc")


def test_a_script_for_jython(shop: Workshop) -> None:
    shop.run(shop.around("ExecuteScript", {"Script Engine": "python", "Script Body": JYTHON, "Tell": "${k:toUpper()}"}))
    shop.send("a\nb")
    children = shop.arrived("success", 2)
    assert [it.content for it in children] == [b"A", b"B"] and not shop.queued("It")
    assert all(it.attributes["self"] == it.attributes["uuid"] and it.attributes["tell"] == "EDITED" for it in children)


def test_a_script_with_no_input_makes_flowfiles_with_its_dependencies(shop: Workshop, monkeypatch: pytest.MonkeyPatch) -> None:
    wheel(shop.home / "wheels", "3.0")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(shop.home / "wheels"))
    script = (
        "import penstock_probe as p\nsession.transfer(session.write(session.create(), lambda o: o.write(p.VERSION)), REL_SUCCESS)"
    )
    flow = shop.around("ExecuteScript", {"Script Body": script, "Python Dependencies": "penstock-probe\n"}, schedule="1 hour")
    del flow["processors"]["In"]
    shop.run(flow)
    assert shop.texts("success", 1) == ["3.0"]


def test_failures_roll_back_and_spare_the_rest_of_the_batch(shop: Workshop) -> None:
    script = """
import os
for file in session.get(100):
    text = session.getContentsAsBytes(file)
    session.transfer(session.create(file), REL_ORIGINAL)
    if text == b"exit":
        os._exit(1)
    assert text != b"raise"
    if text != b"forget":
        session.transfer(file, REL_SUCCESS)
"""
    shop.run(shop.around("ExecuteScript", {"Script Body": script}, ("success", "failure", "original"), penalty="200 ms"))
    shop.switch("STOPPED")
    shop.send("a", "raise", "b", "forget", "c", "exit", "d")
    shop.switch("RUNNING")
    assert shop.texts("success", 4) == list("abcd") and shop.texts("failure", 1) == ["exit"]
    shop.warned("neither transferred nor removed")
    shop.switch("STOPPED")
    until("the rest to be queued", lambda: len(shop.queued("It")) == 2)
    assert shop.texts("It", 2) == ["forget", "raise"] and len(shop.queued("original")) == 4


def test_a_script_that_is_no_python_3_says_where(shop: Workshop) -> None:
    shop.run(shop.around("ExecuteScript", {"Script Body": "x = 1\nprint 'old'"}))
    shop.warned("(Script Body, line 2)")


@pytest.mark.parametrize(
    ("kind", "properties", "told"),
    [
        ("ExecuteScript", {"Script Engine": "Groovy", "Script Body": "return"}, "unsupported: there is no `Groovy` engine"),
        ("ExecuteScript", {"Script Engine": "lua", "Script Body": "return"}, "Port the script"),
        ("ExecuteGroovyScript", {}, "port its script to Python"),
        ("ExecuteScript", {"Script Body": "import os, java.io\nfrom java.util import Date as D"}, "imports `java.util.Date`"),
        ("ExecuteScript", {}, "invalid: set either"),
        ("ExecuteScript", {"Script File": "absent.py"}, "environment: cannot read"),
        ("ExecuteScript", {"Script Body": "pass", "Module Directory": "absent"}, "environment: there is no file"),
    ],
)
def test_what_cannot_run_is_refused(shop: Workshop, kind: str, properties: dict[str, str], told: str) -> None:
    [problem] = shop.problems(shop.around(kind, properties))
    assert told in problem
