"""PushGrafanaLokiREST and PutSplunkHTTP against a stand-in. Neither has been run against the real server."""

import socket
import subprocess
import time

import pytest
import yaml
from file_bench import BRISK, FileBench, SlowSender, check_sink
from rig import until
from server_log_stand_in import PASSWORD, TOKEN, USER, LogStandIn

LOKI, SPLUNK = "PushGrafanaLokiREST", "PutSplunkHTTP"


@pytest.fixture
def stand_in(tmp_path_factory):
    with LogStandIn(tmp_path_factory.mktemp("stand-in")) as server:
        yield server


@pytest.fixture
def bench(penstock):
    return FileBench(penstock)


def loki(server, job="edge"):
    return {"Url": server.url, "Stream Labels": f"job={job}"}


def splunk(server):
    place = {"Scheme": server.url.partition(":")[0], "Hostname": "127.0.0.1", "HTTP Event Collector Port": server.port}
    return {**place, "HTTP Event Collector Token": TOKEN, "Splunk Request Channel": "fe0ecfad-13d5-401b-847d-77833bd77131"}


def batch_sizes(server, job):
    return [len(batch) for batch in server.batches() if batch[0]["stream"]["job"] == job]


def test_loki_lines_and_batches(stand_in, bench):
    described = {"Stream Labels": "job=a, site = x=y", "Log Line Metadata Attributes": "myhost, absent", "Tenant ID": "t1"}
    bench.sink("Described", LOKI, loki(stand_in) | described)
    bench.sink("Sized", LOKI, {**loki(stand_in, "sized"), "Log Line Batch Size": 3})
    bench.sink("Timed", LOKI, {**loki(stand_in, "timed"), "Log Line Batch Size": 50, "Log Line Batch Wait": "200 ms"})
    bench.sink("Capped", LOKI, {**loki(stand_in, "capped"), "Max Batch Size": 2, "Log Line Batch Wait": "1 day"})
    bench.sink("Refused", LOKI, {**loki(stand_in), "Stream Labels": "no good=1"})
    bench.start()
    began_ns = time.time_ns()
    bench.post("Described", b'say "\x00\xff"]]}\n', {"myhost": 'h"1'})
    for name, count in {"Sized": 7, "Timed": 2, "Capped": 5, "Refused": 1}.items():
        for _ in range(count):
            bench.post(name, b"the same line")
    for name, count in {"Described": 1, "Sized": 6, "Timed": 2, "Capped": 4}.items():
        bench.wait(name, count)
    bench.wait("Refused", 1, "failure")
    bench.wait_for_log("Refused", "error parsing labels")
    [entry] = [entry for entry in stand_in.entries() if entry["tenant"]]
    assert began_ns - 10**6 <= entry.pop("time") <= time.time_ns()
    about = {"stream": {"job": "a", "site": "x=y"}, "tenant": "t1", "metadata": [{"myhost": 'h"1'}]}
    assert entry == {**about, "line": 'say "\x00\ufffd"]]}\n'}
    assert (batch_sizes(stand_in, "sized"), batch_sizes(stand_in, "capped"), len(stand_in.entries())) == ([3, 3], [2, 2], 13)


def test_splunk_events(stand_in, bench):
    fields = {"Source": "${mysource}", "Source Type": "app", "Host": "edge", "Index": "main", "Content Type": "text/plain"}
    bench.sink("Described", SPLUNK, splunk(stand_in) | fields)
    bench.sink("Latin", SPLUNK, {**splunk(stand_in), "character-set": "ISO-8859-1"})
    bench.start()
    bench.post("Described", b"x" * 1_000_000, {"mysource": "a b&index=other#"})
    [sent] = bench.wait("Described", 1)
    bench.post("Latin", b"\xc5se")
    bench.post("Latin", b"")
    bench.wait("Latin", 1)
    assert bench.wait("Latin", 1, "failure")[0].pick("splunk.status.code", "splunk.response.code") == ["400", "5"]
    first, second = stand_in.entries()
    assert first["fields"] == {"source": "a b&index=other#", "sourcetype": "app", "host": "edge", "index": "main"}
    assert (first["type"], len(first["line"]), second["line"], second["fields"]) == ("text/plain", 1_000_000, "Åse", {})
    assert sent.pick("splunk.status.code", "splunk.response.code") == ["200", "0"]
    assert int(sent.attributes["splunk.acknowledgement.id"]) > 0 and int(sent.attributes["splunk.responded.at"]) > 10**12


def test_splunk_as_minifi_cpp_spells_it(stand_in, penstock, tmp_path):
    properties = {"Hostname": "127.0.0.1", "Port": stand_in.port, "Token": f"Splunk {TOKEN}", "Splunk Request Channel": "c"}
    made = {"Custom Text": "event", "Data Format": "Text", "Unique FlowFiles": False}
    processors = [
        {
            "name": name,
            "id": f"00000000-0000-0000-0000-00000000000{number}",
            "class": f"org.apache.nifi.minifi.processors.{name}",
            **more,
        }
        for number, (name, more) in enumerate(
            {
                "GenerateFlowFile": {"scheduling strategy": "TIMER_DRIVEN", "scheduling period": "1 sec", "Properties": made},
                SPLUNK: {"auto-terminated relationships list": ["success", "failure"], "Properties": properties},
            }.items()
        )
    ]
    ends = {"source id": processors[0]["id"], "destination id": processors[1]["id"], "source relationship names": ["success"]}
    config = {
        "MiNiFi Config Version": 3,
        "Flow Controller": {"name": "f"},
        "Processors": processors,
        "Connections": [{"name": "c", **ends}],
    }
    (tmp_path / "config.yml").write_text(yaml.safe_dump(config))
    subprocess.run([penstock.program, "convert", tmp_path / "config.yml", "--output", penstock.flow], check=True)
    penstock.start()
    until("an event", stand_in.entries)
    assert stand_in.entries()[0]["line"] == "event"


def test_tls_and_logins(bench, keys, tmp_path, penstock):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    with LogStandIn(tmp_path, keys.home) as server, socket.create_server(("127.0.0.1", 0)) as silent:
        bench.services["Tls"] = keys.service()
        push, post = ({**place(server), "SSL Context Service": "Tls"} for place in (loki, splunk))
        cases = {
            "Basic": (LOKI, {**push, "Username": USER, "Password": PASSWORD}, "success"),
            "Bearer": (LOKI, {**push, "Bearer Token File": str(tmp_path / "token")}, "success"),
            "Mistaken": (LOKI, {**push, "Username": USER, "Password": "not-the-word"}, "failure"),
            "Token": (SPLUNK, post, "success"),
            "Forged": (SPLUNK, {**post, "HTTP Event Collector Token": "not-the-word"}, "failure"),
        }
        held = {
            "Doubting": (LOKI, loki(server), "certificate"),
            "Wary": (SPLUNK, splunk(server), "certificate"),
            "Silent": (LOKI, {**push, "Url": f"http://127.0.0.1:{silent.getsockname()[1]}", "Read Timeout": "200 ms"}, "silent"),
        }
        for name, (kind, properties, _) in (cases | held).items():
            bench.sink(name, kind, properties, **{"yield": "1 sec"})
        bench.start()
        for name in cases | held:
            bench.post(name, name.encode())
        for name, (*_, relationship) in cases.items():
            bench.wait(name, 1, relationship)
        for name, (*_, cause) in held.items():
            bench.wait_for_log(name, cause)
            assert bench.files(name) == bench.files(name, "failure") == []
        assert sorted(entry["line"] for entry in server.entries()) == ["Basic", "Bearer", "Token"]
    assert not any(secret in penstock.log() for secret in (PASSWORD, TOKEN, "not-the-word"))


def test_flowfiles_wait_for_a_busy_server(stand_in, bench):
    stand_in.busy.touch()
    bench.sink("Loki", LOKI, loki(stand_in))
    bench.sink("Splunk", SPLUNK, splunk(stand_in))
    bench.start()
    for name in bench.sinks:
        bench.post(name, name.encode())
        bench.wait_for_log(name, "503")
    stand_in.busy.unlink()
    assert [bench.wait(name, 1)[0].content for name in bench.sinks] == [b"Loki", b"Splunk"]


@pytest.mark.parametrize(("kind", "place"), [(LOKI, loki), (SPLUNK, splunk)])
def test_loses_nothing_when_either_side_is_killed(stand_in, penstock, kind, place):
    sink = {"type": kind, "properties": place(stand_in), "routes": {"success": "drop", "failure": "drop"}, **BRISK}
    flow = {"processors": {"Sink": sink}}
    check_sink(penstock, stand_in, SlowSender(), flow, lambda: [entry["line"].encode() for entry in stand_in.entries()])
