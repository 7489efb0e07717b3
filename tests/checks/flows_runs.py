"""The public flows that are run, by file name. Each function changes only addresses and paths, and checks the output."""

from __future__ import annotations

import json
import re
import socket
from collections.abc import Callable

from flows_stage import Request, Stage, expect, fetch, same
from node import free_port

Run = Callable[[Stage], None]
RUNS: dict[str, Run] = {}

CPP = "apache__nifi-minifi-cpp__"
GALLERY = "hortonworks-gallery__nifi-templates__"
TESTKIT = "brosander__minifi-testkit__"


def flow(name: str) -> Callable[[Run], Run]:
    return lambda run: RUNS.setdefault(name, run)


def attributes(message: str) -> dict[str, str]:
    """Those in a message of LogAttribute's."""
    return dict(re.findall(r"Key: '(.*)'\n\tValue: '(.*)'", message))


def payload(message: str) -> str:
    return message.rpartition("-\n\t")[2]


def nifi_listeners(port: int) -> list[str]:
    return ["--nifi-http", f"127.0.0.1:{port}", "--nifi-raw", f"127.0.0.1:{free_port()}", "--nifi-plain"]


@flow(f"{CPP}getfile_putfile_config.yml")
def copy_large_files(stage: Stage) -> None:
    """files of 1 MB are copied, hidden and nested ones too, and a small one is not"""
    large = bytes(range(256)) * 4096
    source = stage.folder("in", {"large": large, ".hidden": large + b"h", "deep/nested": large + b"n", "small": b"x"})
    target = stage.scratch / "out"
    stage.start({"/tmp/getfile_dir": source, "/tmp/out_dir": target})
    wanted = {"large": large, ".hidden": large + b"h", "nested": large + b"n"}
    stage.until("three copies", lambda: all((target / name).exists() for name in wanted))
    same({name: (target / name).read_bytes() for name in wanted}, wanted)
    same([(source / "large").exists(), (target / "small").exists()], [True, False])


@flow(f"{CPP}http_post_config.yml")
def post_files(stage: Stage) -> None:
    """files are posted, and the one that is refused is logged"""
    port, requests = stage.http_mock(lambda request: 404 if request.body == b"bad" else 200)
    stage.start({"/tmp/input": stage.folder("in", {"a": b"good", "b": b"bad"}), "127.0.0.1:8080": f"127.0.0.1:{port}"})
    stage.until("two posts and a log entry", lambda: len(requests) >= 2 and stage.logged("Log failed flow files"))
    same(set(requests), {Request("POST", "/contentListener", "application/octet-stream", body) for body in (b"good", b"bad")})
    logged = map(attributes, stage.logged("Log failed flow files"))
    same({(entry["filename"], entry["invokehttp.status.code"]) for entry in logged}, {("b", "404")})


@flow(f"{CPP}site_to_site_config.yml")
def send_to_a_hub(stage: Stage) -> None:
    """a file reaches a second node over NiFi's RAW protocol"""
    port, arrived = free_port(), stage.scratch / "out/note.txt"
    hub = {
        "input-ports": {"to_nifi": {"id": "4222cd3a-746e-3497-abd0-b7695faa750c", "public": True, "route": "Put"}},
        "processors": {
            "Put": {"type": "PutFile", "properties": {"Directory": "out"}, "routes": {"success": "drop", "failure": "Put"}}
        },
    }
    stage.launch("hub", json.dumps(hub).encode(), *nifi_listeners(port))
    stage.start({"/tmp/input": stage.folder("in", {"note.txt": b"hello"}), "127.0.0.1:8080": f"127.0.0.1:{port}"})
    stage.until("the hub's file", arrived.exists)
    same(arrived.read_bytes(), b"hello")


@flow(f"{CPP}splittext_puttcp_config.yml")
def split_to_tcp(stage: Stage) -> None:
    """each line is sent after the three lines of the header"""
    port, received = stage.tcp_mock()
    header = b"h1\nh2\nh3\n"
    stage.start({"/tmp/input": stage.folder("in", {"a": header + b"one\ntwo\n"}), "Port: 8081": f"Port: {port}"})
    wanted = header + b"one\n" + header + b"two\n"
    stage.until("both lines", lambda: len(received) >= len(wanted))
    same(bytes(received), wanted)


@flow(f"{CPP}tailfile_config.yml")
def tail_by_line(stage: Stage) -> None:
    """each whole line is a FlowFile, and a half line waits for its end"""
    file = stage.folder("in", {"app.log": b"first\nsecond line\nhal"}) / "app.log"
    stage.start({"File to Tail: /tmp/test_file.log": f"File to Tail: {file}"})
    stage.until("two lines", lambda: len(stage.logged("Log tailfile attributes")) >= 2)
    with file.open("ab") as end:
        end.write(b"f\n")
    stage.until("the third", lambda: len(stage.logged("Log tailfile attributes")) >= 3)
    same([attributes(entry)["fileSize"] for entry in stage.logged("Log tailfile attributes")], ["6", "12", "5"])


@flow("bcgov__sdd-nifi__ProjectDataValidation.xml")
def validate_with_a_script(stage: Stage) -> None:
    """a post runs a script, with a header in its arguments and its directory"""
    script = b'#!/bin/sh\nprintf "%s|%s|%s|%s" "$1" "$2" "$PWD" "$(cat)"\n'
    scripts, projects, port = stage.folder("bin", {"validate_project_data.py": script}), stage.folder("projects"), free_port()
    (scripts / "validate_project_data.py").chmod(0o755)
    parameters = ["--param", f"CustomScriptsDirectory={scripts}", "--param", f"ProjectFolderPath={projects}"]
    stage.start({">8081<": f">{port}<"}, *parameters)
    same(fetch(port, "/contentListener", b"data", {"ProjectFolderLoc": "a b"})[0], 200)
    [(about, content)] = stage.queued("/ValidationComplete", 1)
    same((about["attributes"]["ProjectDataValidationOutput"], content), (f"a b/|{projects}/|{projects}/a b|data", b"data"))


@flow(f"{TESTKIT}DetectDuplicate.xml")
def detect_duplicates(stage: Stage) -> None:
    """of files that are read again and again, each is new once"""
    stage.start({"/opt/minifi/conf": stage.folder("in", {"a": b"1", "b": b"2"}), "nifi.minifi": "127.0.0.1"})
    stage.until("two rounds", lambda: len(stage.logged("LogAttribute")) >= 4)
    entries = map(attributes, stage.logged("LogAttribute"))
    same(sorted(entry["filename"] for entry in entries if "original.flowfile.description" not in entry), ["a", "b"])


@flow(f"{TESTKIT}flow.xml.gz")
def log_what_peers_send(stage: Stage) -> None:
    """what a peer sends to the root group's port is logged"""
    port = free_port()
    stage.start({}, *nifi_listeners(port))
    stage.penstock("send", f"http://127.0.0.1:{port}/nifi", "input", stage.folder("in", {"a": b"12345"}) / "a", "--attr", "k=v")
    stage.until("a log entry", lambda: stage.logged("LogAttribute"))
    entry = attributes(stage.logged("LogAttribute")[0])
    same([entry[name] for name in ("filename", "fileSize", "k")], ["a", "5", "v"])


@flow(f"{GALLERY}CADF_Parser.xml")
def pick_audit_events(stage: Stage) -> None:
    """the JSON of an audit line is cut out, in one branch twice as its author noted, and other lines are dropped"""
    event = '{"typeURI": "schemas.dmtf.org/cloud/audit/1.0/event", "n": {"m": 1}}'
    stage.start({"/tmp/logs": stage.folder("in", {"a.log": f'plain {{"x": 1}}\nINFO audit {event}\n'.encode()})})
    ends = ["ThisWorks", "DuplicateJSON_Entries", "LogAttribute"]
    stage.until("three log entries", lambda: all(map(stage.logged, ends)))
    same([payload(stage.logged(end)[0]) for end in ends], [event, event * 2, f"INFO audit {event}"])


@flow(f"{GALLERY}Decompression_Circular_Flow.xml")
def unwrap_in_a_loop(stage: Stage) -> None:
    """four layers of gzip are taken off in a loop"""
    stage.start({})
    stage.until("a log entry", lambda: stage.logged("LogAttribute"))
    same(attributes(stage.logged("LogAttribute")[0])["fileSize"], "10240")
    same(stage.counted("component_flowfiles_in_total", 'Uncompress GZIP"'), 4)


@flow(f"{GALLERY}HandleNifiReports.xml")
def split_a_report(stage: Stage) -> None:
    """a posted report is answered, and each of its metrics is logged"""
    port = free_port()
    stage.start({">8680<": f">{port}<"})
    values = {"a": "7", "b": "9"}
    metrics = [{"hostname": "h", "metricname": name, "timestamp": 5, "metrics": {"5": values[name]}} for name in values]
    same(fetch(port, "/", json.dumps({"metrics": metrics}).encode())[0], 200)
    stage.until("two log entries", lambda: len(stage.logged("Log metric attributes")) >= 2)
    entries = map(attributes, stage.logged("Log metric attributes"))
    same([(it["metric.name"], it["metric.timestamp"], it["metric.value"]) for it in entries], [("a", "5", "7"), ("b", "5", "9")])


@flow(f"{GALLERY}Hello_NiFi_Web_Service.xml")
def greet(stage: Stage) -> None:
    """a request gets one greeting, whatever its body"""
    port = free_port()
    stage.start({">8011<": f">{port}<"})
    for body in (None, b"two\nlines"):
        same(fetch(port, "/", body), (200, b"Hello, NiFi!"))


@flow(f"{GALLERY}HttpExecuteLsCommand.xml")
def run_ls(stage: Stage) -> None:
    """one path runs `ls` and is answered, and another is turned away"""
    port = free_port()
    stage.start({">33333<": f">{port}<"})
    same(fetch(port, "/other"), (200, b"<b>403<br>Now you know that target won't work</b>"))
    status, page = fetch(port, "/trigger")
    expect(status == 200 and b" flow.log\n <br>" in page, f"expected a listing, got {status} {page!r}")


@flow(f"{GALLERY}InvokeHttp_And_Route_Original_On_Status.xml")
def search(stage: Stage) -> None:
    """a query is made from an attribute, and routed by its status"""
    port, requests = stage.http_mock()
    stage.start({"http://127.0.0.1/": f"http://127.0.0.1:{port}/"})
    stage.until("the original to be hashed", lambda: stage.counted("component_flowfiles_in_total", 'HashContent"'))
    same([request[:2] for request in requests], [("GET", "/search?q=nifi&rct=j")])


@flow(f"{GALLERY}PostHTTP_Content-Type.xml")
def post_to_itself(stage: Stage) -> None:
    """the flow posts JSON to its own listener, with its content type"""
    port = free_port()
    stage.start({">10001<": f">{port}<", "127.0.0.1:10001": f"127.0.0.1:{port}"})
    stage.until("a log entry", lambda: stage.logged("Log Content-Type"))
    entry = stage.logged("Log Content-Type")[0]
    same((attributes(entry)["http.headers.Content-Type"], payload(entry)), ("application/json", '{"hello":"world"}'))


@flow(f"{GALLERY}SyslogExample.xml")
def speak_syslog(stage: Stage) -> None:
    """a message is sent to a collector, and the listener takes one in"""
    (collector, received), port = stage.tcp_mock(), free_port()
    stage.start({">514<": f">{collector}<", ">7078<": f">{port}<", ">localhost<": ">127.0.0.1<"})
    stage.until("a message", lambda: b"\n" in received)
    expect(bool(re.match(rb"<10>\d{4}-\d\d-\d\dT[\d:.]{12}Z \S+ test message\n", received)), f"got {received!r}")
    with socket.create_connection(("127.0.0.1", port)) as sender:
        sender.sendall(b"<13>Mar  4 01:02:03 host hello\n")
    stage.until("the listener's FlowFile", lambda: stage.counted("component_flowfiles_out_total", 'Receive from Syslog"'))


@flow("shearn89__nifi-auto-testing__NiFi_Flow.json")
def count_good_and_bad(stage: Stage) -> None:
    """posts are counted by whether they are JSON, under names from parameters"""
    port = free_port()
    stage.start({}, "--param", f"port={port}")
    for body in (b'{"foo": 1}', b'{"foo": 2}', b'{"foo":'):
        same(fetch(port, "/testInput", body)[0], 200)
    counters = ("testCounterSuccess", "testCounterFailure")
    stage.until("two and one", lambda: [stage.counted("component_counter", name) for name in counters] == [2, 1])


@flow("tspannhw__FLaNK-Edge__Edge_Stream1.json")
def route_by_sender(stage: Stage) -> None:
    """posts reach the output port for their sender"""
    port = free_port()
    stage.start({"9199": port})
    for sender in ("adsb", "thermal"):
        same(fetch(port, "/data", sender.encode() * 30, {"User-Agent": f"pi-{sender}"})[0], 200)
    ends = {about["connection"].rpartition("/")[2]: content for about, content in stage.queued("Which Data/is", 2)}
    same(ends, {"ADSB": b"adsb" * 30, "Thermal": b"thermal" * 30})


@flow("vthot4__poc_nifi__Ejemplo_1.xml")
def write_a_greeting(stage: Stage) -> None:
    """a greeting is written to a file"""
    target = stage.folder("out")
    stage.start({">/tmp/<": f">{target}<"})
    stage.until("a file", lambda: list(target.glob("[!.]*")))
    same(next(target.glob("[!.]*")).read_bytes(), b"Hola Mundo!!!!!!!!")
