import json
import signal

import pytest
from bench import Bench, numbered
from node import free_port
from rig import Keys, Penstock, Sender, expect_all, until
from server_kafka import PASSWORD, USER, Kafka

RECORDS = {"Record Reader": "Json", "Record Writer": "JsonOut"}
AS_RECORDS = {"Processing Strategy": "RECORD", **RECORDS}
AS_LINES = {"Processing Strategy": "DEMARCATOR", "Message Demarcator": "\n"}
PATIENT = {"Max Metadata Wait Time": "30 sec", "Acknowledgment Wait Time": "30 sec"}
HASTY = {"Max Metadata Wait Time": "1 sec", "Acknowledgment Wait Time": "1 sec"}
BRIEF_SESSION = {"session.timeout.ms": 4000, "heartbeat.interval.ms": 200}


@pytest.fixture(scope="module")
def kafka(tmp_path_factory, keys):
    with Kafka(tmp_path_factory.mktemp("kafka"), keys) as server:
        yield server


@pytest.fixture
def bench(penstock, kafka):
    made = Bench(penstock)
    made.services["Kafka"] = service(kafka)
    return made


def service(kafka, more=None):
    return {"type": "Kafka3ConnectionService", "properties": {"Bootstrap Servers": kafka.address, **PATIENT, **(more or {})}}


def consume(bench, name, topics, more=None, **settings):
    given = {"Kafka Connection Service": "Kafka", "Topics": topics, "Group ID": name, "Auto Offset Reset": "earliest"}
    given |= more or {}
    bench.source(name, "ConsumeKafka", given, "success", *["parse failure"] * ("Record Reader" in given), **settings)


def publish(bench, name, more=None, **settings):
    bench.sink(name, "PublishKafka", {"Kafka Connection Service": "Kafka", "Topic Name": name, **(more or {})}, **settings)


def values(messages):
    return [message.value for message in messages]


def test_a_flowfile_for_each_message(bench, kafka):
    kafka.create("one", "one-2", "one-x")
    headers = [("a", b"1"), ("a", "é".encode("latin-1")), ("b", b"2"), ("none", None), ("kafka.topic", b"other")]
    kafka.produce("one", [{"key": b"k\xff", "value": b"full", "headers": headers, "timestamp": 1 << 40}, {"value": None}])
    kafka.produce("one-2", [b"aborted"], aborts=True)
    kafka.produce("one-2", [b"kept"])
    kafka.produce("one-x", [b"unmatched"])
    bench.services["Dirty"] = service(kafka, {"Transaction Isolation Level": "read_uncommitted"})
    consume(bench, "plain", "one", {"Header Name Pattern": ".*", "Header Encoding": "ISO-8859-1"})
    more = {"Header Format": "hex", "Header Name Prefix": "h.", "Key Attribute Encoding": "hex"}
    consume(bench, "hex", "one", {"Header Name Pattern": "a", "Duplicate Header Handling": "Keep First", **more})
    consume(bench, "keyless", "one, one-2", {"Key Attribute Encoding": "do-not-add", "Commit Offsets": False})
    consume(bench, "pattern", r"one-\d", {"Topic Format": "pattern", "Kafka Connection Service": "Dirty"})
    consume(bench, "latest", "one-x", {"Auto Offset Reset": "latest", "client.id": "my-client"})
    consume(bench, "strict", "one-x", {"Auto Offset Reset": "none"})
    bench.start()

    tombstone, full = bench.wait("plain", 2)
    wanted = {"topic": "one", "partition": "0", "offset": "0", "max.offset": "0", "timestamp": str(1 << 40), "key": "k\ufffd"}
    wanted |= {"header.count": "5", "consumer.id": "plain", "consumer.offsets.committed": "true"}
    assert {name[6:]: value for name, value in full.attributes.items() if name.startswith("kafka.")} == wanted
    assert (full.content, full.pick("a", "b", "none")) == (b"full", ["é", "2", None])
    assert (tombstone.content, tombstone.pick("kafka.tombstone", "kafka.offset")) == (b"", ["true", "1"])
    assert bench.wait("hex", 2)[1].pick("kafka.key", "h.a", "h.b") == ["6bff", "31", None]
    keyless = bench.wait("keyless", 3)
    assert [file.content for file in keyless] == [b"", b"full", b"kept"]
    assert keyless[1].pick("kafka.key", "kafka.consumer.offsets.committed") == [None, "false"]
    assert [file.content for file in bench.wait("pattern", 2)] == [b"aborted", b"kept"]
    bench.wait_for_log('"strict"', "AutoOffsetReset")
    until("the offsets", lambda: kafka.offsets("plain", "one") == [2] and kafka.offsets("latest", "one-x") == [1])
    assert [member.client_id for member in kafka.members("latest")] == ["my-client"]

    bench.stop()
    assert kafka.members("latest") == [] and kafka.offsets("keyless", "one")[0] < 0
    kafka.produce("one-x", [b"meanwhile"])
    bench.start()
    assert bench.wait("latest", 1)[0].content == b"meanwhile"
    bench.wait("keyless", 6)
    bench.wait("plain", 2)


def test_batches_with_a_demarcator(bench, kafka):
    kafka.create("lines", partitions=2)
    rows = [(0, b"x", b"1"), (0, b"y", b"1"), (0, b"x", b"2"), (0, b"x", b"1"), (1, b"x", b"1"), (1, b"x", b"1")]
    kafka.produce("lines", [{"partition": p, "key": k, "headers": {"h": h}, "value": b"%d" % n} for n, (p, k, h) in enumerate(rows)])
    # A batch ends when it has all six, however long they take.
    bench.services["Kafka"] = service(kafka, {"Max Poll Records": 6})
    whole = {**AS_LINES, "Max Uncommitted Time": "1 hr"}
    consume(bench, "all", "lines", whole)
    consume(bench, "keyed", "lines", {**whole, "Separate By Key": True})
    consume(bench, "headed", "lines", {**whole, "Header Name Pattern": "h"})
    consume(bench, "tiny", "lines", {**whole, "Max Uncommitted Size": "1 B"})
    old = {"bootstrap.servers": kafka.address, "topic": "lines", "group.id": "old", "auto.offset.reset": "earliest"}
    old |= {"message-demarcator": ";", "max.poll.records": 6, "max-uncommit-offset-wait": "1 hr"}
    bench.source("old", "org.apache.nifi.processors.kafka.pubsub.ConsumeKafka_0_10", old)
    bench.start()
    first, second = bench.wait("all", 2)
    assert (first.content, second.content) == (b"0\n1\n2\n3", b"4\n5")
    assert first.pick("kafka.count", "kafka.offset", "kafka.max.offset", "kafka.key") == ["4", "0", "3", None]
    assert [(it.content, *it.pick("kafka.key")) for it in bench.wait("keyed", 3)] == [(b"0\n2\n3", "x"), (b"1", "y"), (b"4\n5", "x")]
    assert [(it.content, *it.pick("h")) for it in bench.wait("headed", 3)] == [(b"0\n1\n3", "1"), (b"2", "2"), (b"4\n5", "1")]
    bench.wait("tiny", 6)
    assert [file.content for file in bench.wait("old", 2)] == [b"0;1;2;3", b"4;5"]


def test_batches_of_records(bench, kafka):
    kafka.create("rows")
    first = {"key": b'{"id": 7}', "value": b'[{"n": 1}, {"n": 2}]', "headers": {"h": b"v"}, "timestamp": 1 << 40}
    kafka.produce("rows", [first, b'{"n": ', b'{"m": "x"}', b'{"n": 3}', {"key": b"{}", "value": None}])
    bench.services["Kafka"] = service(kafka, {"Max Poll Records": 5})
    whole = {**AS_RECORDS, "Max Uncommitted Time": "1 hr"}
    consume(bench, "apart", "rows", whole)
    merged = {"Schema Conflict Resolution": "CONTINUE_WITH_MERGED_SCHEMA", "Record Writer": "CsvOut"}
    consume(bench, "merged", "rows", {**whole, **merged})
    consume(bench, "offset", "rows", {**whole, "Output Strategy": "INJECT_OFFSET"})
    consume(bench, "inject", "rows", {**whole, "Output Strategy": "INJECT_METADATA", "Key Format": "string"})
    consume(bench, "bytes", "rows", {**whole, "Output Strategy": "USE_WRAPPER"})
    old = {"bootstrap.servers": kafka.address, "topic": "rows", "group.id": "wrapped", "auto.offset.reset": "earliest"}
    old |= {"record-reader": "Json", "record-writer": "JsonOut", "output-strategy": "USE_WRAPPER"}
    old |= {"key-format": "record", "key-record-reader": "Json"}
    bench.source("wrapped", "ConsumeKafkaRecord_2_6", old, "success", "parse.failure")
    bench.start()

    other, numbers = bench.wait("apart", 2)
    assert (json.loads(other.content), json.loads(numbers.content)) == ([{"m": "x"}], [{"n": 1}, {"n": 2}, {"n": 3}])
    assert numbers.pick("record.count", "kafka.offset", "kafka.max.offset", "mime.type") == ["3", "0", "3", "application/json"]
    [broken] = bench.wait("apart", 1, "parse failure")
    assert (broken.content, broken.pick("kafka.offset")) == (b'{"n": ', ["1"])
    assert bench.wait("merged", 1)[0].content == b"n,m\n1,\n2,\n,x\n3,\n"
    assert {"n": 3, "kafkaOffset": 3} in bench.records("offset", 4)
    place = {"topic": "rows", "partition": 0, "offset": 0, "timestamp": 1 << 40}
    assert {"n": 2, "kafkaMetadata": {**place, "key": '{"id": 7}', "headers": {"h": "v"}}} in bench.records("inject", 4)
    assert [record["key"] for record in bench.records("bytes", 5) if record["value"] is None] == [list(b"{}")]
    assert {"key": {"id": 7}, "value": {"n": 1}, "headers": {"h": "v"}, "metadata": place} in bench.records("wrapped", 5)
    bench.wait("wrapped", 1, "parse.failure")


def test_publishing_content(bench, kafka):
    codecs = ["none", "gzip", "snappy", "lz4", "zstd"]
    kafka.create("whole", "hexed", "cut", "old-cut", "ancient", *codecs)
    headed = {"FlowFile Attribute Header Pattern": "my-.*", "Header Encoding": "UTF-16BE"}
    publish(bench, "whole", {**headed, "Topic Name": "${my-topic}", "Max Request Size": "2 KB"})
    publish(bench, "hexed", {"Kafka Key": "${my-key}", "Kafka Key Attribute Encoding": "hex", "Transactional ID Prefix": "mine-"})
    publish(bench, "cut", {"Message Demarcator": "${my-gap}", "Transactions Enabled": False, "Delivery Guarantee": 1})
    old = {"bootstrap.servers": kafka.address, "topic": "old-cut", "acks": 0, "message-demarcator": "\n", **PATIENT}
    bench.sink("old-cut", "PublishKafka_0_10", old)
    ancient = {"Known Brokers": kafka.address, "Topic Name": "ancient", "Message Delimiter": r"\t", "Kafka Key": "k"}
    bench.sink("ancient", "PutKafka", {**ancient, "Max Record Size": "10 B"})
    for codec in codecs:
        publish(bench, codec, {"Compression Type": codec, "Transactions Enabled": False})
    consume(bench, "inflated", ",".join(codecs))
    bench.start()

    bench.post("whole", b"value", {"my-topic": "whole", "kafka.key": "k"})
    bench.post("whole", b"", {"my-topic": "whole", "kafka.tombstone": "true"})
    bench.post("whole", b"", {"my-topic": "whole"})
    bench.post("whole", b"x" * 3000, {"my-topic": "whole"})
    bench.post("whole", b"lost", {"my-topic": "no such topic"})
    assert {file.attributes["msg.count"] for file in bench.wait("whole", 3)} == {"1"}
    assert [len(file.content) for file in bench.wait("whole", 2, "failure")] == [4, 3000]
    messages = kafka.wait("whole", 3)
    assert {message[:2] for message in messages} == {(b"value", b"k"), (None, None), (b"", None)}
    assert messages[0].headers == {"my-topic": "whole".encode("utf-16-be")}

    for key in ("00ff", "zz"):
        bench.post("hexed", key.encode(), {"my-key": key})
    assert (kafka.wait("hexed", 1)[0].key, bench.wait("hexed", 1, "failure")[0].content) == (b"\0\xff", b"zz")
    assert b"mine-penstock" in b"".join(path.read_bytes() for path in kafka.data.glob("__transaction_state-0/*.log"))

    bench.post("cut", b"<>".join(many := numbered(range(25_000))) + b"<><>", {"my-gap": "<>", "kafka.key": "k"})
    assert bench.wait("cut", 1)[0].attributes["msg.count"] == "25000"
    assert [message[:2] for message in kafka.read("cut")] == [(value, None) for value in many]
    bench.post("old-cut", b"a\nb")
    assert values(kafka.wait("old-cut", 2)) == [b"a", b"b"]
    bench.post("ancient", b"a\t" + b"b" * 11)
    bench.wait("ancient", 1, "failure")
    bench.post("ancient", b"c\td")
    assert [message[:2] for message in kafka.wait("ancient", 2)] == [(b"c", b"k"), (b"d", b"k")]

    for number, codec in enumerate(codecs):
        bench.post(codec, b"a" * 10_000)
        assert values(kafka.wait(codec, 1)) == [b"a" * 10_000]
        # The low bits of a record batch's attributes, as it is stored.
        assert (kafka.data / f"{codec}-0" / f"{0:020}.log").read_bytes()[22] & 7 == number
    assert {file.content for file in bench.wait("inflated", len(codecs))} == {b"a" * 10_000}
    bench.stop()
    assert bench.events("whole") == {("SEND", f"kafka://{kafka.address}/whole")}
    assert bench.events("inflated") == {("RECEIVE", f"kafka://{kafka.address}/{codec}") for codec in codecs}


def test_publishing_records(bench, kafka):
    kafka.create("table", "keys", "unwrapped", "elsewhere", partitions=3)
    old = {"bootstrap.servers": kafka.address, "topic": "table", "record-reader": "Json", "record-writer": "CsvOut", **PATIENT}
    bench.sink("table", "PublishKafkaRecord_2_0", {**old, "message-key-field": "id"})
    publish(bench, "keys", {**RECORDS, "Message Key Field": "id", "Record Key Writer": "JsonOut"})
    wrapped = {**RECORDS, "Publish Strategy": "USE_WRAPPER"}
    publish(bench, "unwrapped", wrapped)
    publish(bench, "routed", {**wrapped, "Topic Name": "unwrapped", "Record Metadata Strategy": "FROM_RECORD"})
    bench.start()
    bench.post("table", b'[{"id": 1, "a": "x"}, {"id": null, "a": "y"}]')
    assert {message[:2] for message in kafka.wait("table", 2)} == {(b"id,a\n1,x\n", b"1"), (b"id,a\n,y\n", None)}
    for bad in (b'[{"id": 1}, {', b'{"id": {"a": 1}}'):
        bench.post("table", bad)
    bench.wait("table", 2, "failure")
    assert len(kafka.read("table", "read_uncommitted")) == 2
    bench.post("keys", b'{"id": {"a": 1}}')
    assert [json.loads(part) for part in kafka.wait("keys", 1)[0][:2]] == [{"id": {"a": 1}}, {"a": 1}]
    wrapper = {"key": "k", "value": {"n": 1}, "headers": {"h": "v"}, "metadata": {"topic": "elsewhere", "partition": 2}}
    for sink in ("unwrapped", "routed"):
        bench.post(sink, json.dumps([wrapper, {**wrapper, "value": None}]).encode())
    for topic in ("unwrapped", "elsewhere"):
        message, tombstone = kafka.wait(topic, 2)
        assert (json.loads(message.value), message.key, message.headers, tombstone.value) == ({"n": 1}, b"k", {"h": b"v"}, None)
    assert message.partition == 2


def test_partitioners(bench, kafka):
    kafka.create("by-key", "in-turn", "by-text", "by-path", "by-number", partitions=5)
    lines = {"Message Demarcator": ","}
    publish(bench, "by-key", {"Kafka Key": "${my-key}"})
    publish(bench, "in-turn", {**lines, "Partitioner Class": "RoundRobinPartitioner"})
    publish(bench, "by-text", {"Partitioner Class": "Expression Language Partitioner", "Partition": "${my-key}"})
    publish(bench, "by-path", {**RECORDS, "Partitioner Class": "RecordPath Partitioner", "Partition": "/n"})
    ancient = {"Known Brokers": kafka.address, "Topic Name": "by-number", "Partition": "${my-key}", "Delivery Guarantee": "all"}
    bench.sink("by-number", "PutKafka", ancient)
    bench.start()
    # The hashes that Kafka's own tests expect of its Java client.
    murmur2 = {"21": -973932308, "foobar": -790332482, "a-little-bit-long-string": -985981536, "abc": 479470107}
    for key in murmur2:
        bench.post("by-key", b"", {"my-key": key})
    assert {it.key.decode(): it.partition for it in kafka.wait("by-key", 4)} == {k: (h & 0x7FFFFFFF) % 5 for k, h in murmur2.items()}
    bench.post("in-turn", b"0,1,2,3,4,5,6")
    assert all(int(message.value) % 5 == message.partition for message in kafka.wait("in-turn", 7))
    bench.post("by-text", b"", {"my-key": "hello"})
    assert kafka.wait("by-text", 1)[0].partition == 99162322 % 5
    bench.post("by-path", json.dumps([{"n": number} for number in (3, -9, 11)]).encode())
    assert {json.loads(it.value)["n"]: it.partition for it in kafka.wait("by-path", 3)} == {3: 3, -9: 4, 11: 1}
    for number in ("4", "5"):
        bench.post("by-number", number.encode(), {"my-key": number})
    assert (kafka.wait("by-number", 1)[0].partition, bench.wait("by-number", 1, "failure")[0].content) == (4, b"5")


def test_a_flowfile_that_fails_part_of_the_way_is_aborted_and_spares_the_others(bench, kafka):
    kafka.create("atomic", "stubborn")
    kafka.create("narrow", settings={"max.message.bytes": "1000"})
    given = {"Message Demarcator": "\n", "Max Request Size": "4 KB", "Topic Name": "${my-topic}"}
    publish(bench, "atomic", given, schedule="1 sec")
    publish(bench, "stubborn", {"Max Request Size": "1 KB", "Failure Strategy": "Rollback"})
    bench.start()
    late = b"\n".join([*numbered(range(15_000)), b"x" * 5000])
    for topic, body in [("atomic", b"a"), ("atomic", b"b"), ("atomic", late), ("atomic", b"c"), ("narrow", b"y" * 2000)]:
        bench.post("atomic", body, {"my-topic": topic})
    assert [file.content for file in bench.wait("atomic", 2, "failure")] == [late, b"y" * 2000]
    bench.wait("atomic", 3)
    assert sorted(values(kafka.wait("atomic", 3))) == [b"a", b"b", b"c"]
    assert len(kafka.read("atomic", "read_uncommitted")) > 9000

    bench.post("stubborn", b"z" * 2000)
    node = bench.penstock.node
    until("three attempts", lambda: node.metric('penstock_component_errors_total{component="stubborn"') >= 3)
    assert bench.files("stubborn", "failure") == []


@pytest.mark.parametrize("assignor", ["RangeAssignor", "CooperativeStickyAssignor"])
def test_a_rebalance_neither_loses_nor_repeats(bench, kafka, program, tmp_path, assignor):
    kafka.create(assignor, partitions=4)
    (tmp_path / "other").mkdir()
    other = Bench(Penstock(program, tmp_path / "other"))
    strategy = {"partition.assignment.strategy": f"org.apache.kafka.clients.consumer.{assignor}", "heartbeat.interval.ms": 200}
    for each in (bench, other):
        each.services["Kafka"] = service(kafka, strategy)
        # Only a rebalance or a stop ends a batch, so each finds messages that are not yet stored.
        consume(each, "in", assignor, {**AS_LINES, "Group ID": assignor, "Max Uncommitted Time": "1 hr"})
    sent = []

    def send_until(what, done):
        def step():
            batch = numbered(range(len(sent), len(sent) + 8))
            kafka.produce(assignor, [{"value": value, "partition": place % 4} for place, value in enumerate(batch)])
            sent.extend(batch)
            return done()

        until(what, step)

    def send_more():
        goal = len(sent) + 80
        send_until("more messages", lambda: len(sent) >= goal)

    bench.start()
    send_until("one member", lambda: len(kafka.members(assignor)) == 1)
    send_more()
    try:
        other.start()
        send_until("the first member's batch", lambda: len(kafka.members(assignor)) == 2 and bench.lines("in"))
        send_more()
        other.stop()
        send_until("one member again", lambda: len(kafka.members(assignor)) == 1)
        bench.stop()
        for each in (bench, other):
            each.processors["in"]["properties"]["Max Uncommitted Time"] = "10 ms"
            each.start()
        expect_all(sent, lambda: bench.lines("in") + other.lines("in"))
        until("every offset", lambda: sum(kafka.offsets(assignor, assignor, 4)) == len(sent))
        assert sorted(bench.lines("in") + other.lines("in")) == sorted(sent)
    finally:
        other.penstock.kill()


def test_back_pressure_leaves_messages_with_the_broker(bench, kafka):
    kafka.create("backlog")
    kafka.produce("backlog", [b"x" * 100_000] * 1000)
    consume(bench, "held", "backlog")
    bench.processors["held"]["routes"]["success"] = {"to": "Pack held success", "back-pressure": 10}
    bench.processors["Pack held success"]["enabled"] = False
    bench.start()
    before = bench.penstock.node.megabytes("VmRSS")
    until("a full queue", lambda: kafka.offsets("held", "backlog")[0] >= 5)
    assert len(kafka.read("backlog")) == 1000
    assert kafka.offsets("held", "backlog")[0] == bench.penstock.node.metric("penstock_queue_flowfiles") <= 10
    assert bench.penstock.node.megabytes("VmRSS") - before < 60


def test_tls_and_logins(bench, penstock, kafka, keys, tmp_path):
    kafka.create("secure")
    (tmp_path / "strangers").mkdir()
    keyless = keys.service()
    keyless["properties"]["Private Key Source"] = "UNDEFINED"
    bench.services |= {"Tls": keys.service(), "Keyless": keyless, "Distrustful": Keys(tmp_path / "strangers").service()}

    def over(protocol, mechanism="PLAIN", password=PASSWORD, tls="Tls"):
        given = {"Bootstrap Servers": kafka.addresses[protocol], "Security Protocol": protocol, "SSL Context Service": tls}
        return {**given, "SASL Mechanism": mechanism, "SASL Username": USER, "SASL Password": password}

    jaas = f'org.apache.kafka.common.security.plain.PlainLoginModule required username="{USER}" password="{PASSWORD}";'
    files = {"Security CA": "ca.pem", "Security Cert": "client.pem", "Security Private Key": "client.key"}
    right = {
        "mutual": over("SSL"),
        "files": over("SSL", tls=None) | {name: str(keys.home / file) for name, file in files.items()},
        "plain": over("SASL_SSL", tls="Keyless"),
        "scram256": over("SASL_PLAINTEXT", "SCRAM-SHA-256"),
        "scram512": over("SASL_SSL", "SCRAM-SHA-512"),
        "jaas": over("SASL_PLAINTEXT", password=None) | {"sasl.jaas.config": jaas},
    }
    wrong = {
        "mistaken": (over("SASL_SSL", password="mistaken-secret"), "Authentication failed"),
        "unproved": (over("SASL_PLAINTEXT", "SCRAM-SHA-512", "mistaken-secret"), "Authentication failed"),
        "distrustful": (over("SSL", tls="Distrustful"), "certificate verify failed"),
        "anonymous": (over("SSL", tls="Keyless"), "timed out"),
    }
    for name, given in right.items():
        bench.sink(name, "PublishKafka", {**given, **PATIENT, "Topic Name": "secure"})
    for name, (given, _) in wrong.items():
        bench.sink(name, "PublishKafka", {**given, **HASTY, "Topic Name": "secure", "Transactions Enabled": False})
    for name, given in {"reads": right["scram512"], "refused": wrong["mistaken"][0]}.items():
        bench.services[name.title()] = service(kafka, given)
        consume(bench, name, "secure", {"Kafka Connection Service": name.title()})
    bench.start()
    for name in [*wrong, *right]:
        bench.post(name, name.encode())
    for name, (_, cause) in wrong.items():
        bench.wait(name, 1, "failure")
        bench.wait_for_log(f'"{name}"', cause)
    assert [file.content.decode() for file in bench.wait("reads", len(right))] == sorted(right)
    bench.wait_for_log('"refused"', "Authentication failed")
    assert "-secret" not in penstock.log() and "PRIVATE KEY" not in penstock.log()


def test_minifis_spellings(penstock, kafka):
    kafka.create("cpp-in", "cpp-out")
    headers = [("h", b"\1"), ("h", b"\2"), ("other", b"")]
    kafka.produce("cpp-in", [{"value": value, "headers": headers} for value in (b"abc", b"def")])
    consumer = {"Kafka Brokers": kafka.address, "Topic Names": "cpp-i.", "Topic Name Format": "Patterns", "Group ID": "cpp"}
    consumer |= {"Offset Reset": "earliest", "Message Demarcator": "|", "Max Poll Records": "2", "Max Poll Time": "1 hr"}
    consumer |= {"Headers To Add As Attributes": "h, i", "Duplicate Header Handling": "Comma-separated Merge"}
    consumer |= {"Message Header Encoding": "Hex", "Session Timeout": "20 sec", "Security Protocol": "plaintext"}
    producer = {"Known Brokers": kafka.address, "Topic Name": "cpp-out", "Client Name": "cpp", "Delivery Guarantee": "-1"}
    producer |= {"Max Flow Segment Size": "4 B", "Attributes to Send as Headers": "h|other", "Max Request Size": "2000"}
    producer |= {"Compress Codec": "gzip", "Message Timeout": "1 min", "Batch Size": "10"}
    processors = [
        {"name": "in", "id": "in", "class": "ConsumeKafka", "Properties": consumer},
        {"name": "out", "id": "out", "class": "PublishKafka", "Properties": producer},
    ]
    processors[1]["auto-terminated relationships list"] = ["success", "failure"]
    link = {"name": "link", "source id": "in", "source relationship name": "success", "destination id": "out"}
    penstock.flow.write_text(json.dumps({"Flow Controller": {"name": "cpp"}, "Processors": processors, "Connections": [link]}))
    penstock.start()
    first, second = kafka.wait("cpp-out", 2)
    assert (first.value, second.value, first.headers) == (b"abc|", b"def", {"h": b"01, 02"})
    assert first.key == second.key and len(first.key) == 36


def test_a_broker_that_is_silent_or_absent_times_out(bench, kafka):
    kafka.create("silent")
    bench.services["Hasty"] = service(kafka, HASTY)
    bench.services["Absent"] = service(kafka, {**HASTY, "Bootstrap Servers": f"127.0.0.1:{free_port()}"})
    publish(bench, "silent", {"Kafka Connection Service": "Hasty", "Transactions Enabled": False})
    publish(bench, "absent", {"Kafka Connection Service": "Absent"})
    consume(bench, "waits", "silent", {"Kafka Connection Service": "Absent"})
    bench.start()
    bench.post("absent", b"unheard")
    bench.post("silent", b"heard")
    until("an outcome", lambda: bench.files("silent") + bench.files("silent", "failure"))
    kafka.process.send_signal(signal.SIGSTOP)
    try:
        bench.post("silent", b"unheard")
        until("a failure", lambda: b"unheard" in bench.lines("silent", "failure"))
    finally:
        kafka.process.send_signal(signal.SIGCONT)
    bench.wait("absent", 1, "failure")
    bench.wait_for_log('"waits"', "Connection refused")
    bench.stop()
    assert "did not stop in time" not in bench.penstock.log()


def test_nothing_is_lost_when_penstock_and_then_the_broker_are_killed(bench, penstock, kafka):
    """One flow has a consumer, and a publisher with and without transactions, since the broker is slow to start."""
    kafka.create("source", "atomic-sink", "plain-sink", partitions=3)
    kafka.produce("source", [{"value": value, "partition": hash(value) % 3} for value in numbered(range(20_000))])
    bench.services["Kafka"] = service(kafka, {**HASTY, **BRIEF_SESSION, "Max Poll Records": 20})
    consume(bench, "in", "source", AS_LINES, schedule="50 ms")
    sinks = {"atomic-sink": True, "plain-sink": False}
    for name, is_atomic in sinks.items():
        publish(bench, name, {"Transactions Enabled": is_atomic, "delivery.timeout.ms": 5000})
        bench.processors[name]["routes"] = {"success": "drop", "failure": name}
    bench.processors = {name: it for name, it in bench.processors.items() if name in sinks or "sink" not in name}
    bench.sinks = []

    def progress(sender):
        counts = [len(set(bench.lines("in"))), *(len(kafka.read(name)) for name in sinks)]
        sender.send_more(100)
        until("more consumed", lambda: len(set(bench.lines("in"))) > counts[0])
        for name, count in zip(sinks, counts[1:], strict=True):
            kafka.wait(name, count + 1)

    with Sender() as sender:
        bench.processors["Listen"] = sender.listener(list(sinks))
        bench.start()
        progress(sender)
        penstock.kill()
        penstock.start()
        progress(sender)
        kafka.kill()
        sender.send_more(100)
        kafka.start()
        progress(sender)
    penstock.kill()
    bench.services["Kafka"] = service(kafka, BRIEF_SESSION)
    bench.start()
    expect_all(numbered(range(20_000)), lambda: bench.lines("in"))
    for name in sinks:
        expect_all(sender.acknowledged, lambda name=name: values(kafka.read(name)))


def test_settings_that_are_refused(bench, kafka):
    inline = {"Bootstrap Servers": "localhost:1", "Topic Name": "a"}
    sasl = {**inline, "Security Protocol": "SASL_SSL"}
    cases = {
        "brokers": ({"Topic Name": "a"}, "invalid", "Bootstrap Servers"),
        "port": ({**inline, "Bootstrap Servers": "localhost"}, "invalid", "a host and a port"),
        "kerberos": (sasl, "unsupported", "SASL Mechanism"),
        "login": ({**sasl, "SASL Mechanism": "PLAIN"}, "environment", "SASL Password"),
        "code": ({**inline, "plugin.library.paths": "a.so"}, "unsupported", "plugin.library.paths"),
        "value": ({**inline, "linger.ms": "my-secret"}, "invalid", "linger.ms"),
        "acks": ({**inline, "Delivery Guarantee": 1}, "invalid", "transactions need"),
        "path": ({**inline, "Partitioner Class": "RecordPath Partitioner", "Partition": "/a"}, "invalid", "needs records"),
    }
    for name, (given, _, _) in cases.items():
        bench.sink(name, "PublishKafka", given)
    consume(bench, "topic", "^a.*")
    consume(bench, "commits", "a", {"enable.auto.commit": True})
    cases |= {"topic": ({}, "invalid", "is not a topic"), "commits": ({}, "unsupported", "enable.auto.commit")}
    problems = bench.problems()
    assert "my-secret" not in str(problems)
    assert {name: (kind, cases[name][2] in text) for name, (kind, text) in problems.items()} == {
        name: (kind, True) for name, (_, kind, _) in cases.items()
    }


def test_a_stateless_group_commits_offsets_only_for_what_its_sink_has(penstock, kafka, tmp_path):
    kafka.create("relay")
    kafka.produce("relay", numbered(range(50)))
    (out := tmp_path / "out").write_text("a file is in the way")
    source = {"Kafka Connection Service": "Kafka", "Topics": "relay", "Group ID": "relay", "Auto Offset Reset": "earliest"}
    processors = {
        "Consume": {"type": "ConsumeKafka", "properties": source | BRIEF_SESSION, "routes": {"success": "Store"}},
        "Store": {"type": "PutFile", "penalty": "0 sec", "properties": {"Directory": str(out)}},
    }
    processors["Store"]["routes"] = {"success": "drop", "failure": "Failed"}
    group = {"engine": "stateless", "stateless": {"content": "memory"}, "output-ports": {"Failed": {"failure": True}}}
    penstock.start({**group, "services": {"Kafka": service(kafka)}, "processors": processors})
    until("a rollback", lambda: "rolled back" in penstock.log())
    out.unlink()
    expect_all(numbered(range(50)), lambda: [path.read_bytes() for path in out.glob("[!.]*")])
