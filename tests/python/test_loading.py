"""The directory of extensions, and the environments."""

import json
import subprocess

import pytest
import yaml
from rig import until
from workshop import Workshop, giving, processor, wheel


def test_a_new_file_gives_a_type_without_a_restart(shop: Workshop) -> None:
    shop.run({"processors": {}})
    assert "Late" not in shop.types()
    described = "def getPropertyDescriptors(self): return [PropertyDescriptor('Key', 'A key.', sensitive=True)]"
    shop.put("late.py", giving("Late", "'late'", version="2.1") + f"    {described}")
    until("the type", lambda: "Late" in shop.types())
    listed = shop.types()["Late"]
    assert listed["bundle"] == {"group": "org.apache.nifi", "artifact": "python-extensions", "version": "2.1"}
    assert [it["requiredPermission"]["id"] for it in listed["explicitRestrictions"]] == ["execute-code"]
    definition = shop.api("/flow/processor-definition/org.apache.nifi/python-extensions/2.1/Late")
    assert definition["typeDescription"] == "Does what Late does." and definition["propertyDescriptors"]["Key"]["sensitive"]
    assert [it["name"] for it in definition["supportedRelationships"]] == ["success", "original", "failure"]

    shop.flow.write_text(yaml.safe_dump({"name": "test", **shop.around("Late")}))
    assert shop.command("flow", "reload", "--data", "data").returncode == 0
    until("the listener", shop.is_listening)
    shop.send("a")
    assert shop.texts("success", 1) == ["late"]
    assert shop.command("bundles", "--for", shop.flow, "--extensions", shop.extensions).stdout.strip() == "network,python"

    component = {"type": "Late", "name": "Second", "bundle": listed["bundle"]}
    made = shop.api("/process-groups/root/processors", "POST", {"revision": {"version": 0}, "component": component})
    assert made["component"]["bundle"] == listed["bundle"] and made["component"]["restricted"]


def test_a_change_is_taken_a_broken_one_is_not_and_a_removal_keeps_the_queue(shop: Workshop) -> None:
    def version(text: str, **details: str) -> str:
        secret = "def getPropertyDescriptors(self): return [PropertyDescriptor('Pin', '', sensitive=True)]"
        return giving("Say", f"'{text}'", **details) + f"    {secret}\n"

    shop.put("say.py", version("one"))
    shop.run(shop.around("Say", {"Pin": "31415926"}))
    shop.send("a")
    shop.arrived("success", 1)
    shop.put("say.py", version("two", version="1.1"))
    until("the new version", lambda: shop.types()["Say"]["bundle"]["version"] == "1.1")
    shop.switch("RUNNING")
    shop.send("a")
    assert shop.texts("success", 2) == ["one", "two"]

    for broken, told in [("class (", "SyntaxError"), (version("three") + "import absent_module", "ModuleNotFoundError")]:
        shop.put("say.py", broken)
        until("the report", lambda: told in shop.not_loaded().get("Say", ""))
        shop.logged(told)
        shop.switch("STOPPED")
        shop.switch("RUNNING")
        shop.send("a")
    assert shop.texts("success", 4) == ["one", "two", "two", "two"]

    (shop.extensions / "say.py").unlink()
    until("it to be invalid", lambda: shop.component()["component"].get("validationErrors"))
    shop.send("a")
    assert "Say" not in shop.types() and len(shop.queued("It")) == 1 and "31415926" not in json.dumps(shop.component())
    shop.put("say.py", version("back"))
    assert "back" in shop.texts("success", 5)


def test_an_edit_with_the_same_version_is_taken(shop: Workshop) -> None:
    shop.put("say.py", giving("Say", "'old'"))
    shop.run(shop.around("Say"))
    shop.put("say.py", giving("Say", "'new'"))
    until("a second load", lambda: shop.log().count("loaded `Say`") == 2)
    shop.switch("RUNNING")
    shop.send("a")
    assert shop.texts("success", 1) == ["new"]


def test_files_that_hang_crash_or_clash_harm_nothing(shop: Workshop) -> None:
    hung = shop.home / "hung"
    shop.put("good.py", giving("Good", "'good'"))
    shop.put("hangs.py", giving("Hangs", "''") + f"Path('{hung}').touch(); time.sleep(9999)")
    shop.put("exits.py", giving("Exits", "''") + "os._exit(3)")
    shop.put("clashes.py", giving("ListenHTTP", "''"))
    shop.put("computed.py", giving("Computed", "''").replace('"1.0"', "str(1)"))
    shop.put("binary.py", "\0\1")
    shop.put("helper.py", f"open('{shop.home}/imported', 'w')")
    flow = shop.around("Good")
    flow["processors"]["In"]["routes"]["success"] = ["It", "Held"]
    flow["processors"]["Held"] = {"type": "Exits", "routes": {"success": "drop", "failure": "drop"}}
    assert [it.partition(" from ")[0] for it in shop.problems(flow)] == ["environment: `Exits` cannot be loaded"]
    assert not hung.exists()

    shop.run(shop.around("Good"))
    shop.put("twin.py", giving("Good", "'twin'"))
    wanted = {
        "Exits": "exited with 3",
        "ListenHTTP": "own types",
        "Computed": "literal",
        "binary": "null",
        "Good": "same version",
    }
    until("the reports", lambda: hung.exists() and shop.not_loaded().keys() >= wanted.keys())
    assert all(told in shop.not_loaded()[name] for name, told in wanted.items())
    shop.send("a")
    assert shop.texts("success", 1) == ["good"] and not (shop.home / "imported").exists()


def test_an_import_has_a_time_limit(shop: Workshop, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("PENSTOCK_PYTHON_LOAD_TIMEOUT", "200 ms")
    shop.put("hangs.py", giving("Hangs", "''") + "time.sleep(9999)")
    assert "took over 200ms" in shop.problems(shop.around("Hangs"))[0]


def test_a_node_starts_with_a_broken_type_and_runs_it_once_it_is_mended(shop: Workshop) -> None:
    shop.put("say.py", giving("Say", "'mended'") + "def (")
    shop.launch(shop.around("Say"))
    shop.logged("cannot run")
    until("the listener", shop.is_listening)
    shop.send("a")
    shop.put("say.py", giving("Say", "'mended'"))
    assert shop.texts("success", 1) == ["mended"]


def test_conflicting_dependencies_run_in_one_flow(shop: Workshop, monkeypatch: pytest.MonkeyPatch) -> None:
    for version in ("1.0", "2.0"):
        wheel(shop.home / "wheels", version)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(shop.home / "wheels"))
    appending = "file.getContentsAsBytes().decode() + ' ' + penstock_probe.VERSION"
    shop.put("old.py", giving("Old", appending, needs=("penstock-probe==1.0",)) + "import penstock_probe")
    shop.put("json/__init__.py", "")
    shop.put("json/requirements.txt", "penstock-probe==2.0")
    shop.put("json/ending.txt", "!")
    shop.put("json/bare.py", "import penstock_probe")
    shop.put("json/relative.py", "from pathlib import Path\nENDING = Path(__file__).with_name('ending.txt').read_text()")
    shop.put(
        "json/new.py", giving("New", f"{appending} + ENDING") + "from bare import penstock_probe\nfrom .relative import ENDING"
    )
    flow = shop.around("New")
    flow["processors"]["In"]["routes"]["success"] = "First"
    flow["processors"]["First"] = {"type": "Old", "routes": {"success": "It", "failure": "drop"}}
    shop.flow.write_text(yaml.safe_dump({"name": "test", **flow}))
    validate = [shop.program, "validate", str(shop.flow), "--extensions", str(shop.extensions)]
    assert [it.wait() for it in [subprocess.Popen(validate), subprocess.Popen(validate)]] == [0, 0]

    # Nothing is installed twice, and an environment that was left half made is not used.
    (shop.home / "wheels").rename(shop.home / "gone")
    shop.run()
    shop.send("versions")
    assert shop.texts("success", 1) == ["versions 1.0 2.0!"]
    [mark] = (shop.home / "cache/environments").glob("Old-*/complete")
    mark.unlink()
    assert "pip failed" in shop.problems(flow)[0] and not mark.exists()


def test_two_versions_of_a_type_run_side_by_side(shop: Workshop) -> None:
    for version in ("1", "2"):
        shop.put(f"say{version}.py", giving("Say", f"'{version}'", version=version))
    assert "is in several bundles" in shop.problems(shop.around("Say"))[0]
    shop.run(shop.around("Say", bundle="org.apache.nifi:python-extensions:2"))
    shop.send("a")
    assert shop.texts("success", 1) == ["2"]


def test_what_is_missing_is_named(shop: Workshop, monkeypatch: pytest.MonkeyPatch) -> None:
    assert "--extensions" in shop.problems(shop.around("Say", bundle="org.apache.nifi:python-extensions:2"))[0]
    refused = shop.command("bundles", "--extensions", "absent")
    assert refused.returncode == 2 and "cannot read absent" in refused.stderr
    shop.put("Say.py", processor("Say", ""))
    assert "abstract" in shop.problems(shop.around("Say"))[0]
    monkeypatch.setenv("PENSTOCK_PYTHON", str(shop.home / "absent"))
    assert "PENSTOCK_PYTHON" in shop.problems(shop.around("Say"))[0]
