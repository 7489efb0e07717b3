"""NiFi's Python API."""

import json
from typing import Any

from rig import until
from workshop import Workshop, processor

GREET = """
mode = PropertyDescriptor("Mode", "How.", required=True, allowable_values=["plain", "loud"], default_value="plain")
times = PropertyDescriptor("times", "", display_name="Times", required=True, dependencies=[PropertyDependency(mode, "loud")],
                           validators=[StandardValidators.POSITIVE_INTEGER_VALIDATOR])
whom = PropertyDescriptor("Whom", "", default_value="${k}", expression_language_scope=ExpressionLanguageScope.FLOWFILE_ATTRIBUTES)
wait = PropertyDescriptor("Wait", "", default_value="1.5 mins", validators=[StandardValidators.TIME_PERIOD_VALIDATOR])
word = PropertyDescriptor("Word", "", sensitive=True, validators=[StandardValidators.LONG_VALIDATOR])
tls = PropertyDescriptor("TLS", "", controller_service_definition="SSLContextService")
def getPropertyDescriptors(self):
    return [self.times, self.mode, self.whom, self.wait, self.word, self.tls]
def getDynamicPropertyDescriptor(self, name):
    if name.startswith("x."):
        return PropertyDescriptor(name, "", dynamic=True, validators=[StandardValidators.NON_EMPTY_VALIDATOR],
                                  expression_language_scope=ExpressionLanguageScope.FLOWFILE_ATTRIBUTES)
def getRelationships(self):
    return [Relationship("greeted", ""), Relationship("spare", "", auto_terminated=True)]
def customValidate(self, context):
    return [ValidationResult("Whom", "not him", context.getProperty("Whom").evaluateAttributeExpressions().getValue() != "HIM")]
def transform(self, context, file):
    text = file.getContentsAsBytes().decode()
    if text == "raise":
        print("printed", context.getProperty(self.word).getValue())
        raise KeyError(context.getProperty(self.word).getValue())
    if text in ("failure", "nowhere"):
        return Result(text, {"why": "so"}, "unused")
    self.logger.warn("{} and {}", "this", "that")
    attributes = {it.name: context.getProperty(it).evaluateAttributeExpressions(file).getValue()
                  for it in context.getProperties() if it.dynamic}
    attributes.update(seconds=context.getProperty(self.wait).asTimePeriod(TimeUnit.SECONDS), name=context.getName(),
                      hidden=context.getProperty(self.times) is None, uuid="mine",
                      made=context.newPropertyValue("${k:length()}").evaluateAttributeExpressions(file).getValue())
    return Result("greeted", attributes, text + " " + context.getProperty(self.whom).evaluateAttributeExpressions(file).getValue())
"""
RECORD_SERVICES = {"Reader": {"type": "CSVReader"}, "Writer": {"type": "JsonRecordSetWriter"}}


def test_a_transform_gets_its_properties_and_routes_its_results(shop: Workshop) -> None:
    shop.put("greet.py", processor("Greet", GREET))
    properties = {"Whom": "${k:toUpper()} é", "x.size": "${fileSize}", "x.k": "${k}", "Word": "867530999"}
    shop.run(shop.around("Greet", properties, ("greeted", "failure", "original")))
    shop.send("hello", "raise", "failure", "nowhere", k="you")
    [greeted], [original] = shop.arrived("greeted", 1), shop.arrived("original", 1)
    assert (greeted.content.decode(), original.content) == ("hello YOU é", b"hello")
    wanted = {"x.size": "5", "x.k": "you", "seconds": "90", "name": "It", "hidden": "true", "made": "3"}
    assert wanted.items() <= greeted.attributes.items() and greeted.attributes["uuid"] != "mine"
    assert "seconds" not in original.attributes
    failed = {it.content: it.attributes.get("why") for it in shop.arrived("failure", 3)}
    assert failed == {b"raise": None, b"failure": "so", b"nowhere": None}
    for text in ("this and that", "KeyError: '********' (greet.py, line", "there is no relationship `nowhere`"):
        shop.warned(text)
    shop.logged("printed ********")
    assert "867530999" not in shop.log() + json.dumps(shop.component())


def test_settings_are_checked_by_the_declaration_and_by_the_code(shop: Workshop) -> None:
    shop.put("greet.py", processor("Greet", GREET))
    cases: list[tuple[dict[str, Any], str | None]] = [
        ({"times": "unread"}, None),
        ({"Mode": "loud", "Times": 2, "x.a": "b"}, None),
        ({"Mode": "loud"}, "invalid: `times`: it is required"),
        ({"Mode": "loud", "times": 0}, "invalid: `times`: `0` is not a whole number from 1"),
        ({"Mode": "soft"}, "invalid: `Mode`: `soft` is not one of `plain`, `loud`"),
        ({"Whom": "${k:nothing()}"}, "invalid: `Whom`: "),
        ({"Word": "hunter2"}, "invalid: `Word`: the secret is not valid here"),
        ({"TLS": "Some"}, "unsupported: `TLS`: Python cannot use a SSLContextService"),
        ({"y": "1"}, "invalid: `y`: Greet has no such property"),
        ({"x.a": ""}, "invalid: `x.a`: it must not be empty"),
        ({"Whom": "${literal('him'):toUpper()}"}, "invalid: Whom: not him"),
    ]
    for properties, problem in cases:
        found = shop.problems(shop.around("Greet", properties, ("greeted", "failure")))
        assert [it[: len(problem or "")] for it in found] == ([problem] if problem else []), found
    assert "`greeted` has no route" in shop.problems(shop.around("Greet", {}, ("failure",)))[0]


def test_large_content_crosses_whole_both_ways(shop: Workshop) -> None:
    body = """
    def transform(self, context, file):
        if file.getAttribute("k") == "lines":
            return Result("success", contents=str(sum(1 for _ in iter(file.getContentsAsReader().readLine, None))))
        return Result("success", contents=file.getContentsAsBytes()[::-1])
    """
    shop.put("a.py", processor("Reverse", body))
    shop.run(shop.around("Reverse"))
    large = b"".join(b"%d\n" % number for number in range(700_000))
    shop.send(large, b"")
    shop.send(large, k="lines")
    assert {it.content for it in shop.arrived("success", 3)} == {large[::-1], b"", b"700000"}


def test_state_commits_with_the_flowfile_and_outlives_a_kill(shop: Workshop) -> None:
    body = """
    def transform(self, context, file):
        manager = context.getStateManager()
        old = manager.getState(Scope.LOCAL)
        count = str(int(old.get("count") or 0) + 1)
        assert manager.replace(old, {"count": count}, Scope.LOCAL) and not manager.replace(old, {}, Scope.LOCAL)
        assert manager.getState(Scope.CLUSTER).toMap() == {} and file.getContentsAsBytes() != b"bad"
        return Result("success", {"k": "x" * (17 << 20) if file.getContentsAsBytes() == b"huge" else ""}, count)
    """
    shop.put("a.py", processor("Count", body))
    shop.run(shop.around("Count", concurrent_tasks=3))
    shop.send(*["good", "bad"] * 20)
    shop.kill()
    shop.run()
    shop.send("huge", *["good"] * 20)
    assert sorted(map(int, shop.texts("success", 40))) == list(range(1, 41))
    assert shop.texts("failure", 21) == ["bad"] * 20 + ["huge"]


def test_a_source_is_scheduled_and_stopped(shop: Workshop) -> None:
    body = """
    def onScheduled(self, context):
        self.left = ["a", "b"]
        self.starts = int(context.getStateManager().getState(Scope.CLUSTER).get("stops") or 0) + 1
    def onStopped(self, context):
        context.getStateManager().setState({"stops": str(self.starts)}, Scope.CLUSTER)
    def create(self, context):
        return FlowFileSourceResult("success", {"k": "v"}, f"{self.starts}{self.left.pop()}") if self.left else None
    """
    shop.put("a.py", processor("Make", body, "FlowFileSource"))
    flow = shop.around("Make", ends=("success",))
    assert "is a source" in shop.problems(flow)[0]
    del flow["processors"]["In"]
    shop.run(flow)
    assert shop.arrived("success", 2)[0].attributes["k"] == "v"
    shop.switch("STOPPED")
    shop.switch("RUNNING")
    assert shop.texts("success", 4) == ["1a", "1b", "2a", "2b"]


def test_records_are_partitioned_and_fail_together(shop: Workshop) -> None:
    body = """
    def getRelationships(self):
        return [Relationship("success", ""), Relationship("odd", "")]
    def transform(self, context, record, schema, attributes):
        assert schema.getFieldNames() == ["n", "colour"] and record["n"] >= 0
        if record["colour"] == "none":
            return RecordTransformResult()
        if record["n"] % 2:
            return RecordTransformResult(record, schema, "odd")
        return RecordTransformResult({"half": record["n"] / 2, "k": [attributes.getAttribute("k")]}, partition={"c": record["colour"]})
    """
    shop.put("a.py", processor("Sort", body, "RecordTransform"))
    flow = shop.around("Sort", {"Record Reader": "Reader", "Record Writer": "Writer"}, ("success", "odd", "failure", "original"))
    shop.run({**flow, "services": RECORD_SERVICES})
    shop.send("n,colour\n2,red\n-1,red", "n,colour\n2,red\n3,red\n4,blue\n5,none\n6,red", k="v")
    groups = {it.attributes["c"]: (it.attributes["record.count"], json.loads(it.content)) for it in shop.arrived("success", 2)}
    assert groups == {"red": ("2", [{"half": 1, "k": ["v"]}, {"half": 3, "k": ["v"]}]), "blue": ("1", [{"half": 2, "k": ["v"]}])}
    assert json.loads(shop.texts("odd", 1)[0]) == [{"n": 3, "colour": "red"}]
    assert shop.texts("failure", 1) == ["n,colour\n2,red\n-1,red"] and len(shop.arrived("original", 1)) == 1

    many = [{"n": 2 * number + 1, "colour": "x" * 2000} for number in range(5000)]
    shop.send("n,colour\n" + "".join(f"{it['n']},{it['colour']}\n" for it in many))
    assert many in [json.loads(it.content) for it in shop.arrived("odd", 2)]


def test_a_lookup_service_answers(shop: Workshop) -> None:
    body = """
    def __init__(self, jvm):
        self.jvm = jvm
    def getPropertyDescriptors(self):
        return [PropertyDescriptor("Table", "", required=True, controller_service_definition="StringLookupService")]
    def transform(self, context, file):
        keys = self.jvm.java.util.HashMap()
        keys.put("key", file.getContentsAsBytes().decode())
        found = context.getProperty("Table").asControllerService().lookup(keys)
        return Result("success", contents=found.get() if found.isPresent() else self.jvm.java.lang.String("none"))
    """
    shop.put("a.py", processor("Find", body))
    services = {"Table": {"type": "SimpleKeyValueLookupService", "properties": {"a": "first"}}}
    shop.run({**shop.around("Find", {"Table": "Table"}), "services": services})
    shop.send("a", "b")
    assert (shop.texts("success", 1), shop.texts("failure", 1)) == (["first"], ["b"])
    shop.warned("`java.lang.String` is Java's")


def test_input_waits_while_it_cannot_start(shop: Workshop) -> None:
    body = f"""
    def onScheduled(self, context):
        self.text = Path("{shop.home}/needed").read_text()
    def transform(self, context, file):
        return Result("success", contents=self.text)
    """
    shop.put("a.py", processor("Needy", body))
    shop.run(shop.around("Needy"))
    shop.warned("it cannot start: FileNotFoundError")
    shop.send("a")
    (shop.home / "draft").write_text("there")
    (shop.home / "draft").rename(shop.home / "needed")
    until("a result", lambda: shop.queued("success"))
    assert (shop.texts("success", 1), shop.queued("failure")) == (["there"], [])
