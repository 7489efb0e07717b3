"""A directory of extensions, and a node whose flow leads from ListenHTTP through them into queues that a test reads."""

from __future__ import annotations

import http.client
import json
import socket
import subprocess
import textwrap
import zipfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from node import Node, accepts, free_port
from rig import Penstock, until

HEADER = """
import json, os, time
from pathlib import Path
from nifiapi.componentstate import *
from nifiapi.documentation import use_case
from nifiapi.flowfilesource import FlowFileSource, FlowFileSourceResult
from nifiapi.flowfiletransform import FlowFileTransform, FlowFileTransformResult as Result
from nifiapi.properties import *
from nifiapi.recordtransform import RecordTransform, RecordTransformResult
from nifiapi.relationship import Relationship
"""
ENDS = ("success", "failure")


class Arrival(NamedTuple):
    content: bytes
    attributes: dict[str, str]


def processor(name: str, body: str, kind: str = "FlowFileTransform", version: str = "1.0", needs: tuple[str, ...] = ()) -> str:
    return f"""{HEADER}
@use_case(description="A test")
class {name}({kind}):
    class Java:
        implements = ["org.apache.nifi.python.processor.{kind}"]
    class ProcessorDetails:
        version = "{version}"
        description = "Does what {name} does."
        dependencies = {list(needs)}
    def __init__(self, **kwargs):
        pass
{textwrap.indent(textwrap.dedent(body), "    ")}
"""


def giving(name: str, text: str, **details: Any) -> str:
    """A processor whose content is the value of a Python expression."""
    return processor(name, f"def transform(self, context, file):\n    return Result('success', contents={text})", **details)


def wheel(directory: Path, version: str) -> None:
    """A package `penstock_probe`, which knows its version."""
    directory.mkdir(exist_ok=True)
    with zipfile.ZipFile(directory / f"penstock_probe-{version}-py3-none-any.whl", "w") as archive:
        about = f"penstock_probe-{version}.dist-info"
        archive.writestr("penstock_probe.py", f"VERSION = '{version}'")
        archive.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: penstock-probe\nVersion: {version}\n")
        archive.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{about}/RECORD", "")


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Workshop(Penstock):
    def __init__(self, program: str, home: Path) -> None:
        super().__init__(program, home)
        self.extensions, self.port = home / "extensions", free_port()
        self.extensions.mkdir()

    def put(self, path: str, text: str) -> None:
        (self.extensions / path).parent.mkdir(parents=True, exist_ok=True)
        (self.extensions / path).write_text(text)

    def around(self, kind: str, properties: Mapping[str, Any] | None = None, ends: tuple[str, ...] = ENDS, **more: Any) -> Any:
        """A flow with the processor `It`. Each of its relationships leads to a disabled processor of the same name."""
        it: dict[str, Any] = {"type": kind, "properties": dict(properties or {}), "routes": {end: end for end in ends}}
        it.update((key.replace("_", "-"), value) for key, value in more.items())
        listening = {"Listening Port": self.port, "Base Path": "in", "HTTP Headers for Attributes": "filename|k"}
        source = {"type": "ListenHTTP", "properties": listening, "routes": {"success": "It"}}
        return {"processors": {"In": source, "It": it, **{end: {"type": "LogAttribute", "enabled": False} for end in ends}}}

    def run(self, flow: Mapping[str, Any] | None = None) -> None:
        self.start(flow, "--extensions", str(self.extensions))

    def launch(self, flow: Mapping[str, Any] | None = None) -> None:
        """As `run`, for a node that may not become healthy."""
        if flow:
            self.flow.write_text(yaml.safe_dump({"name": "test", **flow}))
        self.node = Node(self.program, self.flow, [self.home / "data"], self.home / "log", ["--extensions", str(self.extensions)])

    def is_listening(self) -> bool:
        return accepts(self.port)

    def command(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.program, *words], capture_output=True, text=True, timeout=900, cwd=self.home)

    def problems(self, flow: Mapping[str, Any]) -> list[str]:
        path = self.home / "checked.yaml"
        path.write_text(yaml.safe_dump({"name": "test", **flow}, sort_keys=False))
        report = json.loads(self.command("validate", path, "--json", "--extensions", self.extensions).stdout)
        return [f"{it['kind']}: {it['message']}" for it in report["problems"]]

    def send(self, *contents: bytes | str, **attributes: str) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            for content in contents:
                connection.request("POST", "/in", content.encode() if isinstance(content, str) else content, attributes)
                response = connection.getresponse()
                assert (response.status, response.read()) == (200, b"")

    def fetch(self, path: str, method: str = "GET", body: object = None) -> bytes:
        with closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(self.home / "data/control.sock"))
            headers = {"Content-Type": "application/json"}
            connection.request(method, f"/nifi-api{path}", None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            answer = response.read()
            assert response.status < 300, answer
            return answer

    def api(self, path: str, method: str = "GET", body: object = None) -> Any:
        return json.loads(self.fetch(path, method, body))

    def types(self) -> dict[str, Any]:
        return {it["type"]: it for it in self.api("/flow/processor-types")["processorTypes"]}

    def not_loaded(self) -> dict[str, str]:
        return {it["type"]: it["error"] for it in self.api("/penstock/bundles")["notLoaded"] if it["error"]}

    def component(self, name: str = "It") -> Any:
        return next(it for it in self.api("/process-groups/root/processors")["processors"] if it["component"]["name"] == name)

    def switch(self, state: str) -> None:
        it = self.component()
        self.api(f"/processors/{it['id']}/run-status", "PUT", {"revision": it["revision"], "state": state})

    def queued(self, before: str) -> list[str]:
        """The paths in the API of the first 100 FlowFiles that wait for a processor."""
        connections = self.api("/process-groups/root/connections")["connections"]
        queue = "/flowfile-queues/" + next(it["id"] for it in connections if it["component"]["destination"]["name"] == before)
        listing = self.api(f"{queue}/listing-requests", "POST")["listingRequest"]
        while not listing["finished"]:
            listing = self.api(f"{queue}/listing-requests/{listing['id']}")["listingRequest"]
        self.api(f"{queue}/listing-requests/{listing['id']}", "DELETE")
        return [f"{queue}/flowfiles/{it['uuid']}" for it in listing["flowFileSummaries"]]

    def arrived(self, end: str, count: int) -> list[Arrival]:
        """Waits for at least that many, and gives all."""
        until(f"{count} FlowFiles at {end}", lambda: len(self.queued(end)) >= count)
        return [Arrival(self.fetch(f"{it}/content"), self.api(it)["flowFile"]["attributes"]) for it in self.queued(end)]

    def texts(self, end: str, count: int) -> list[str]:
        return sorted(it.content.decode() for it in self.arrived(end, count))

    def logged(self, text: str) -> None:
        until(f"`{text}` in the log", lambda: text in self.log())

    def warned(self, text: str) -> None:
        until(f"a bulletin with `{text}`", lambda: text in self.fetch("/flow/bulletin-board").decode())
