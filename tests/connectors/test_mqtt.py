import json
import signal
import socket
import threading

import pytest
from bench import Bench, numbered
from node import free_port
from rig import Keys, Sender, expect_all, until
from server_mqtt import PASSWORD, USER, Client, Mosquitto, properties

VERSION, QOS = "MQTT Specification Version", "Quality of Service"
RECORDS = {"Record Reader": "Json", "Record Writer": "JsonOut"}


@pytest.fixture
def broker(tmp_path, keys):
    with Mosquitto(tmp_path / "broker", keys) as server:
        yield server


@pytest.fixture
def bench(penstock):
    return Bench(penstock)


def consume(bench, broker, name, more=None, **settings):
    given = {"Broker URI": broker.uri, "Topic Filter": f"{name}/#", QOS: 1, **(more or {})}
    bench.source(name, "ConsumeMQTT", given, "Message", "parse.failure", **settings)


def publish(bench, broker, name, more=None, **settings):
    bench.sink(name, "PublishMQTT", {"Broker URI": broker.uri, "Topic": name, QOS: 1, **(more or {})}, **settings)


def payloads(messages):
    return [message.payload for message in messages]


def test_every_version_and_level_goes_both_ways(bench, broker):
    cases = {f"v{version}q{qos}": {VERSION: version, QOS: qos} for version in (0, 3, 4, 5) for qos in (0, 1, 2)}
    for name, given in cases.items():
        consume(bench, broker, name, {**given, "Client ID": name})
        publish(bench, broker, f"to-{name}", {**given, "Topic": f"{name}/a//b"})
    bench.start()
    large = bytes(range(256)) * 4096
    for name, given in cases.items():
        broker.wait_for_subscribers(f"{name}/#")
        for body in (b"", large):
            bench.post(f"to-{name}", body)
        empty, full = bench.wait(name, 2, "Message")
        assert (empty.content, full.content) == (b"", large)
        assert full.pick("mqtt.broker", "mqtt.topic", "mqtt.qos") == [broker.uri, f"{name}/a//b", str(given[QOS])]
        assert full.pick("mqtt.isDuplicate", "mqtt.isRetained") == ["false", "false"]
        assert full.pick(*(f"mqtt.topic.segment.{place}" for place in range(5))) == [name, "a", "", "b", None]
        bench.wait(f"to-{name}", 2)
    for version, mosquittos_number in {0: 2, 3: 1, 4: 2, 5: 5}.items():
        assert f" as v{version}q1 (p{mosquittos_number}, c1, k60)" in broker.log.read_text()
    bench.stop()
    assert (bench.events("v5q1"), bench.events("to-v5q1")) == ({("RECEIVE", f"{broker.uri}/v5q1/a//b")}, {("SEND", broker.uri)})


def test_what_the_consumers_properties_do(bench, broker):
    broker.publish("kept/a", [b"old"], retain=True)
    consume(bench, broker, "kept", {"Broker URI": f"tcp://127.0.0.1:{free_port()}, {broker.uri}"})
    consume(bench, broker, "joined", {"Message Demarcator": "\n"}, schedule="1 sec")
    consume(bench, broker, "small", {"Message Demarcator": "\n", "Max Queue Size": 3, QOS: 0}, schedule="20 ms")
    consume(bench, broker, "typed", {VERSION: 5, "Attribute From Content Type": "kind"})
    consume(bench, broker, "fields", RECORDS)
    consume(bench, broker, "bare", {**RECORDS, "Record Writer": "CsvOut", "Add Attributes as Fields": False})
    for member in ("one", "two"):
        consume(bench, broker, member, {"Topic Filter": "work", "Group ID": "crew"})
    bench.start()
    for name in ("joined", "small", "typed", "fields", "bare"):
        broker.wait_for_subscribers(f"{name}/#")
    broker.wait_for_subscribers("$share/crew/work", 2)

    assert bench.wait("kept", 1, "Message")[0].pick("mqtt.isRetained") == ["true"]
    for name, most in {"joined": 20, "small": 3}.items():
        broker.publish(name, numbered(range(20)))
        expect_all(numbered(range(20)), lambda name=name: bench.lines(name, "Message"))
        assert max(file.content.count(b"\n") + 1 for file in bench.files(name, "Message")) <= most
    assert len(bench.files("joined", "Message")) < 20

    broker.publish("typed", [b"x"], properties=properties("PUBLISH", ContentType="text/x"))
    assert bench.wait("typed", 1, "Message")[0].pick("kind") == ["text/x"]

    broker.publish("fields/a", [b'{"n": 1}', b'[{"n": 7}, {"n": ', b'[{"n": 2, "m": "x"}, {"n": 3}]', b""])
    records = sorted(bench.records("fields", 3, "Message"), key=lambda record: record["n"])
    added = {"_topic": "fields/a", "_topicSegments": ["fields", "a"], "_qos": 1, "_isDuplicate": False, "_isRetained": False}
    assert records[1] == {"n": 2, "m": "x", **added}
    assert [record["n"] for record in records] == [1, 2, 3]
    [broken] = bench.wait("fields", 1, "parse.failure")
    assert (broken.content, broken.attributes["mqtt.topic"]) == (b'[{"n": 7}, {"n": ', "fields/a")
    broker.publish("bare", [b'[{"n": 1}, {"n": 2}]'])
    [table] = bench.wait("bare", 1, "Message")
    assert (table.content, table.pick("record.count", "mime.type")) == (b"n\n1\n2\n", ["2", "text/csv"])

    broker.publish("work", numbered(range(10)))
    shares = [file.content for member in ("one", "two") for file in bench.wait(member, 5, "Message")]
    assert sorted(shares) == numbered(range(10))


def test_a_message_that_fails_late_leaves_no_records_among_the_others(bench, broker):
    schema = {"type": "record", "name": "r", "fields": [{"name": "n", "type": "int"}]}
    strict = {"Schema Access Strategy": "schema-text-property", "Schema Text": json.dumps(schema)}
    bench.services["Strict"] = {"type": "JsonTreeReader", "properties": strict}
    consume(bench, broker, "in", {**RECORDS, "Record Reader": "Strict", "Session State": False}, schedule="1 sec")
    bench.start()
    broker.wait_for_subscribers("in/#")
    broker.publish("in", [b'{"n": 0}', b'{"n": 1}', b'[{"n": 7}, {"n": "x"}]', b'{"n": 2}'])
    assert sorted(record["n"] for record in bench.records("in", 3, "Message")) == [0, 1, 2]
    assert bench.wait("in", 1, "parse.failure")[0].content == b'[{"n": 7}, {"n": "x"}]'


def test_what_the_publishers_properties_do(bench, broker):
    publish(bench, broker, "each", {"Topic": "${my-topic}", QOS: "${my-qos}", "Retain Message": "${my-retain}"})
    publish(bench, broker, "lines", {"Message Demarcator": r"\n", QOS: 2})
    publish(bench, broker, "rows", RECORDS)
    publish(bench, broker, "typed", {VERSION: 5, "Content Type": "text/${my-type}", "Message Expiry Interval": "1 hr"})
    with Client(broker, "#") as witness:
        bench.start()
        good = {"my-topic": "a/é".encode(), "my-qos": "2", "my-retain": "true"}
        for bad in ({"my-topic": "a/#"}, {"my-topic": ""}, {"my-qos": "3"}, {"my-retain": "perhaps"}):
            bench.post("each", b"bad", {**good, **bad})
        bench.post("each", b"good", {**good, "my-topic": "a/b"})
        assert [(it.payload, it.qos, it.retain) for it in witness.wait("a/b", 1)] == [(b"good", 2, True)]
        assert {file.content for file in bench.wait("each", 4, "failure")} == {b"bad"}

        bench.post("lines", b"\n".join(numbered(range(500))) + b"\n\n")
        assert payloads(witness.wait("lines", 500)) == numbered(range(500))

        bench.post("rows", b'[{"n": 1}, {"n": 2}]')
        assert [json.loads(payload) for payload in payloads(witness.wait("rows", 2))] == [{"n": 1}, {"n": 2}]
        bench.post("rows", b'[{"n": 1}, {')
        [(index, at)] = [it for it in bench.wait("rows", 1, "failure")[0].attributes.items() if it[0].endswith("failed.index")]
        assert at == "0"
        bench.post("rows", b'[{"n": 3}, {"n": 4}]', {index: "1"})
        assert json.loads(witness.wait("rows", 3)[2].payload) == {"n": 4}
        assert all(index not in file.attributes for file in bench.wait("rows", 2))

        bench.post("typed", b"x", {"my-type": "csv"})
        [typed] = witness.wait("typed", 1)
        assert typed.properties.ContentType == "text/csv"
        assert 3000 < typed.properties.MessageExpiryInterval <= 3600


def test_what_a_broker_of_version_5_limits_fails_alone(bench, tmp_path):
    with Mosquitto(tmp_path / "broker", settings=["max_packet_size 1000", "retain_available false"]) as broker:
        publish(bench, broker, "out", {VERSION: 5, "Message Demarcator": ",", "Retain Message": "${my-retain:notNull()}"})
        bench.start()
        bench.post("out", b"a,b," + b"c" * 1000)
        bench.post("out", b"kept", {"my-retain": "yes"})
        bench.post("out", b"fine")
        large, kept = bench.wait("out", 2, "failure")
        assert [value for name, value in large.attributes.items() if name.endswith("failed.index")] == ["2"]
        assert (kept.content, bench.wait("out", 1)[0].content) == (b"kept", b"fine")


def test_the_last_will_follows_a_crash_but_not_a_stop(bench, penstock, broker):
    for version in (4, 5):
        will = {"Last Will Topic": f"will/{version}", "Last Will Message": "gone", "Last Will QoS Level": 1}
        more = {"Last Will Retain": True, "Last Will Content Type": "text/x", "Keep Alive": 7, "Client ID": f"v{version}"}
        consume(bench, broker, f"v{version}", {VERSION: version, **will, **more})
    with Client(broker, "will/#") as witness:
        for start, end in enumerate([bench.stop, penstock.kill], 1):
            bench.start()
            broker.wait_for_subscribers("v4/#", start)
            broker.wait_for_subscribers("v5/#", start)
            end()
        witness.wait("will/4", 1), witness.wait("will/5", 1)
        witness.publish("will/end", b"")
        witness.wait("will/end", 1)
        wills = sorted(witness.messages[:-1], key=lambda message: message.topic)
    assert [(it.payload, it.qos, it.retain) for it in wills] == [(b"gone", 1, True)] * 2
    assert wills[1].properties.ContentType == "text/x"
    assert " as v5 (p5, c1, k7)" in broker.log.read_text()


def test_only_a_session_that_is_resumed_in_time_has_what_came_meanwhile(bench, broker):
    resumed = {"Session State": "Resume Session"}
    cases = {"clean": {}, "old": resumed, "new": {**resumed, VERSION: 5}}
    cases["expired"] = {**cases["new"], "Session Expiry Interval": "0 sec"}
    for name, given in cases.items():
        consume(bench, broker, name, {**given, "Topic Filter": "in"})
    bench.start()
    broker.wait_for_subscribers("in", 4)
    bench.stop()
    broker.publish("in", [b"meanwhile"])
    bench.start()
    broker.wait_for_subscribers("in", 8)
    broker.publish("in", [b"after"])
    for name, count in {"clean": 1, "old": 2, "new": 2, "expired": 1}.items():
        assert [file.content for file in bench.wait(name, count, "Message")] == [b"after", b"meanwhile"][:count]


def test_a_stop_stores_what_has_come_and_back_pressure_keeps_the_connection(bench, broker):
    consume(bench, broker, "in", {QOS: 0, "Keep Alive": 1, "Max Queue Size": 5, "Client ID": "held"}, schedule="1 hr")
    bench.start()
    broker.wait_for_subscribers("in/#")
    broker.publish("in", numbered([0]))
    bench.wait("in", 1, "Message")
    broker.publish("in", numbered(range(1, 10)))
    # The broker drops a silent client of the same interval, which came later.
    with socket.create_connection(("127.0.0.1", broker.port), timeout=60) as silent:
        silent.sendall(b"\x10\x0d\0\4MQTT\4\2\0\2\0\1s")
        while silent.recv(100):
            pass
    assert broker.log.read_text().count(" as held ") == 1 and "held has exceeded" not in broker.log.read_text()
    bench.stop()
    bench.start()
    assert [file.content for file in bench.wait("in", 6, "Message")] == numbered(range(6))


@pytest.mark.parametrize(("version", "qos"), [(4, 2), (5, 1)])
def test_the_consumer_loses_nothing_when_it_and_then_the_broker_are_killed(bench, penstock, broker, version, qos):
    given = {VERSION: version, QOS: qos, "Session State": False, "Message Demarcator": "\n", "Max Queue Size": 10}
    consume(bench, broker, "in", given, schedule="20 ms")
    bench.start()
    broker.wait_for_subscribers("in/#")
    penstock.kill()
    broker.publish("in", sent := numbered(range(1500)), qos)

    def progress():
        goal = len(set(bench.lines("in", "Message"))) + 100
        until("more messages", lambda: len(set(bench.lines("in", "Message"))) >= min(goal, len(sent)))

    for _ in range(3):
        penstock.start()
        progress()
        penstock.kill()
    penstock.start()
    progress()
    broker.save()
    broker.kill()
    broker.start()
    expect_all(sent, lambda: bench.lines("in", "Message"))


@pytest.mark.parametrize(("version", "qos"), [(4, 2), (5, 1)])
def test_the_publisher_loses_nothing_when_it_and_then_the_broker_are_killed(penstock, broker, version, qos):
    given = {"Broker URI": broker.uri, "Topic": "out", VERSION: version, QOS: qos, "Session State": False}
    out = {"type": "PublishMQTT", "properties": given, "penalty": "100 ms", "routes": {"success": "drop", "failure": "Out"}}
    # Mosquitto passes a message on before it answers, so the witness has all that it answered for.
    with Client(broker, "out", qos=0, name="witness") as witness:
        broker.save()
        with Sender() as sender:
            penstock.start({"processors": {"In": sender.listener("Out"), "Out": out}})
            sender.send_more(100)
            broker.process.send_signal(signal.SIGSTOP)
            sender.send_more(50)
            penstock.kill()
            broker.process.send_signal(signal.SIGCONT)
            penstock.start()
            sender.send_more(100)
            broker.kill()
            sender.send_more(50)
            broker.start()
            sender.send_more(100)
        expect_all(sender.acknowledged, lambda: payloads(witness.messages))


def test_a_silent_broker_times_out(bench, broker):
    quick = {"Connection Timeout": 2, "Keep Alive": 2}
    consume(bench, broker, "in", quick)
    publish(bench, broker, "out", {"Connection Timeout": 2, QOS: 0})
    bench.start()
    broker.wait_for_subscribers("in/#")
    bench.post("out", b"heard")
    bench.wait("out", 1)
    broker.process.send_signal(signal.SIGSTOP)
    bench.post("out", b"unheard")
    assert bench.wait("out", 1, "failure")[0].content == b"unheard"
    bench.wait_for_log(f"{broker.uri}: the broker was silent for 2s", '"in"')
    broker.process.send_signal(signal.SIGCONT)
    broker.wait_for_subscribers("in/#", 2)


def test_auto_falls_back_to_3_1(bench):
    """The broker is a stand-in, since Mosquitto speaks both versions."""
    hellos = []

    def answer(listener):
        for code in (1, 5):
            with listener.accept()[0] as peer:
                hellos.append(peer.recv(1000))
                peer.sendall(bytes([0x20, 2, 0, code]))

    with socket.create_server(("127.0.0.1", port := free_port())) as listener:
        threading.Thread(target=answer, args=[listener], daemon=True).start()
        bench.sink("out", "PublishMQTT", {"Broker URI": f"127.0.0.1:{port}", "Topic": "a", "Client ID": "c" * 114})
        bench.start()
        bench.post("out", b"")
        bench.wait("out", 1, "failure")
    assert [hello[:12] for hello in hellos] == [b"\x10\x7e\0\4MQTT\4\2\0\x3c", b"\x10\x80\1\0\6MQIsdp\3"]


def test_the_broker_is_told_the_receive_maximum(bench):
    """The broker is a stand-in, since Debian's Mosquitto sends more all the same."""
    with socket.create_server(("127.0.0.1", port := free_port())) as listener:
        given = {"Broker URI": f"127.0.0.1:{port}", "Topic Filter": "a", "Client ID": "c", VERSION: 5, "Receive Maximum": 2}
        bench.source("in", "ConsumeMQTT", given, "Message")
        bench.start()
        with listener.accept()[0] as peer:
            assert peer.recv(1000).endswith(b"\3\x21\0\2\0\1c")


def test_tls_and_passwords(bench, penstock, broker, keys, tmp_path):
    (tmp_path / "strangers").mkdir()
    strangers = Keys(tmp_path / "strangers")
    unknown = keys.service()
    unknown["properties"] |= {key: strangers.service()["properties"][key] for key in unknown["properties"] if "Location" in key}
    bench.services |= {"Tls": keys.service(), "Distrustful": strangers.service(), "Unknown": unknown}
    login = {"Broker URI": f"ssl://localhost:{broker.secure_port}", "Username": USER, "Password": PASSWORD}
    right = {**login, "SSL Context Service": "Tls", "Topic": "open/a"}
    files = {"Security CA": "ca.pem", "Security Cert": "client.pem", "Security Private Key": "client.key"}
    files = {name: str(keys.home / file) for name, file in files.items()}
    consume(bench, broker, "open", {**login, **files, "Broker URI": f"localhost:{broker.secure_port}", "Security Protocol": "ssl"})
    publish(bench, broker, "right", right)
    wrong = {
        "password": ({"Password": "mistaken-secret"}, "NotAuthorized"),
        "distrustful": ({"SSL Context Service": "Distrustful"}, "invalid peer certificate"),
        "unknown": ({"SSL Context Service": "Unknown"}, "cannot connect"),
        "forbidden": ({"Topic": "closed", VERSION: 5}, "the broker refuses it: NotAuthorized"),
    }
    for name, (change, _) in wrong.items():
        publish(bench, broker, name, {**right, **change})
    bench.start()
    broker.wait_for_subscribers("open/#")
    for name, (_, cause) in wrong.items():
        bench.post(name, b"wrong")
        bench.wait(name, 1, "failure")
        bench.wait_for_log(name, cause)
    bench.post("right", b"right")
    assert bench.wait("open", 1, "Message")[0].content == b"right"
    assert "-secret" not in penstock.log()


def test_minifis_spellings(penstock, broker):
    common = {"Broker URI": f"127.0.0.1:{broker.port}", "MQTT Version": "5.0", "Quality of Service": "1"}
    consumer = {"Topic": "in", "Clean Session": "true", "Clean Start": "false", "Queue Max Message": "9", "Client ID": "cpp"}
    consumer |= {"Keep Alive Interval": "1 min", "Connection Timeout": "10 sec", "Last Will Topic": "will", "Last Will QoS": "1"}
    processors = [
        {"name": "in", "id": "in", "class": "ConsumeMQTT", "Properties": common | consumer},
        {"name": "out", "id": "out", "class": "PublishMQTT", "Properties": common | {"Topic": "out", "Retain": "true"}},
    ]
    processors[1]["auto-terminated relationships list"] = ["success", "failure"]
    link = {"name": "link", "source id": "in", "source relationship name": "success", "destination id": "out"}
    penstock.flow.write_text(json.dumps({"Flow Controller": {"name": "cpp"}, "Processors": processors, "Connections": [link]}))
    with Client(broker, "#") as witness:
        penstock.start()
        broker.wait_for_subscribers("in")
        witness.publish("in", b"relayed")
        assert [(it.payload, it.retain) for it in witness.wait("out", 1)] == [(b"relayed", True)]
        penstock.kill()
        assert [(it.payload, it.qos) for it in witness.wait("will", 1)] == [(b"", 1)]
    assert " as cpp (p5, c0, k60)" in broker.log.read_text()


def test_settings_that_are_refused(bench, broker):
    cases = {
        "sockets": ({"Broker URI": "ws://localhost:1"}, "unsupported", "WebSockets"),
        "login": ({"Broker URI": "tcp://me:my-secret@localhost:1"}, "invalid", "a host and a port"),
        "mixed": ({"Broker URI": "tcp://localhost:1,ssl://localhost:2"}, "invalid", "one scheme"),
        "clear": ({"Broker URI": "tcp://localhost:1", "Security Protocol": "ssl"}, "invalid", "ask for TLS"),
        "filter": ({"Topic Filter": "a/#/b"}, "invalid", "whole of the last"),
        "group": ({"Group ID": "a/b"}, "invalid", "Group ID"),
        "both": ({**RECORDS, "Message Demarcator": ","}, "invalid", "not both"),
        "writer": ({"Record Reader": "Json"}, "invalid", "Record Writer"),
        "will": ({"Last Will Message": "gone"}, "invalid", "Last Will Topic"),
        "user": ({"Password": "my-secret"}, "invalid", "Username"),
    }
    for name, (given, _, _) in cases.items():
        consume(bench, broker, name, given)
    problems = bench.problems()
    assert problems.keys() == cases.keys() and "my-secret" not in str(problems)
    for name, (_, kind, text) in cases.items():
        assert problems[name][0] == kind and text in problems[name][1]
