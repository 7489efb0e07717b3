"""A flow of many components side by side, each fed over HTTP, whose FlowFiles can be read back with their attributes."""

from __future__ import annotations

import io
import json
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from flows_stage import fetch, same
from node import free_port
from rig import Penstock, until

SERVICES = {
    "Json": {"type": "JsonTreeReader"},
    "JsonOut": {"type": "JsonRecordSetWriter"},
    "CsvOut": {"type": "CSVRecordSetWriter"},
}


class File(NamedTuple):
    attributes: dict[str, str]
    content: bytes

    def pick(self, *names: str) -> list[str | None]:
        return [self.attributes.get(name) for name in names]


def unpack(path: Path) -> File:
    """Reads a package in FlowFile Stream v3, whose texts are all short."""
    source = io.BytesIO(path.read_bytes().removeprefix(b"NiFiFF3"))
    texts = [source.read(int.from_bytes(source.read(2))).decode() for _ in range(2 * int.from_bytes(source.read(2)))]
    return File(dict(zip(texts[::2], texts[1::2], strict=True)), source.read()[8:])


class Bench:
    def __init__(self, penstock: Penstock) -> None:
        self.penstock, self.port = penstock, free_port()
        self.services: dict[str, Any] = dict(SERVICES)
        self.processors: dict[str, Any] = {}
        self.sinks: list[str] = []
        self.read: dict[Path, File] = {}

    def source(self, name: str, kind: str, properties: Mapping[str, Any], *relationships: str, **settings: Any) -> None:
        routes = {relationship: f"Pack {name} {relationship}" for relationship in relationships or ["success"]}
        self.processors[name] = {"type": kind, "properties": dict(properties), "routes": routes, **settings}
        for relationship, pack in routes.items():
            put, place = f"Put {name} {relationship}", {"Directory": str(self.penstock.home / "out" / name / relationship)}
            self.processors[pack] = {"type": "PackageFlowFile", "routes": {"success": put, "original": "drop"}}
            self.processors[put] = {
                "type": "PutFile",
                "properties": {**place, "Conflict Resolution Strategy": "replace"},
                "routes": {"success": "drop", "failure": put},
            }

    def sink(self, name: str, kind: str, properties: Mapping[str, Any], **settings: Any) -> None:
        self.source(name, kind, properties, "success", "failure", **{"penalty": "10 ms", "yield": "10 ms", **settings})
        self.sinks.append(name)

    def flow(self) -> dict[str, Any]:
        listener = {"Listening Port": self.port, "HTTP Headers for Attributes": "(?i)to|my.*|kafka.*|.*index"}
        feed = {
            "Listen": {"type": "ListenHTTP", "properties": listener, "routes": {"success": "Sort"}},
            "Sort": {
                "type": "RouteOnAttribute",
                "properties": {name: f"${{to:equals('{name}')}}" for name in self.sinks},
                "routes": {"unmatched": "drop", **{name: name for name in self.sinks}},
            },
        }
        return {"services": self.services, "processors": {**self.processors, **(feed if self.sinks else {})}}

    def start(self) -> None:
        self.penstock.start(self.flow())

    def stop(self) -> None:
        """With SIGTERM."""
        assert self.penstock.node
        self.penstock.node.process.terminate()
        same(self.penstock.node.process.wait(60), 0)

    def events(self, component: str) -> set[tuple[str, str]]:
        """What a stopped node's component sent and received, with the transit URIs."""
        command = [self.penstock.program, "inspect", "events", "--data", str(self.penstock.home / "data")]
        events = map(json.loads, subprocess.run(command, capture_output=True, check=True).stdout.splitlines())
        return {(it["type"], it["detail"]) for it in events if it["component"] == component and it["type"] in ("SEND", "RECEIVE")}

    def problems(self) -> dict[str, tuple[str, str]]:
        """The kind and the message of each component's last problem."""
        self.penstock.flow.write_text(json.dumps({"name": "test", **self.flow()}))
        reply = subprocess.run([self.penstock.program, "validate", self.penstock.flow, "--json"], capture_output=True)
        return {it["component"]: (it["kind"], it["message"]) for it in json.loads(reply.stdout)["problems"]}

    def post(self, sink: str, body: bytes, attributes: Mapping[str, str] | None = None) -> None:
        same(fetch(self.port, "/contentListener", body, {"to": sink, **(attributes or {})})[0], 200)

    def files(self, name: str, relationship: str = "success") -> list[File]:
        paths = list((self.penstock.home / "out" / name / relationship).glob("[!.]*"))
        self.read |= {path: unpack(path) for path in paths if path not in self.read}
        return sorted((self.read[path] for path in paths), key=lambda file: file.content)

    def wait(self, name: str, count: int, relationship: str = "success") -> list[File]:
        """Just so many FlowFiles, in the order of their contents."""
        until(f"{count} in {relationship} of {name}", lambda: len(self.files(name, relationship)) >= count)
        files = self.files(name, relationship)
        same(len(files), count)
        return files

    def lines(self, name: str, relationship: str = "success") -> list[bytes]:
        return [line for file in self.files(name, relationship) for line in file.content.split(b"\n")]

    def records(self, name: str, count: int, relationship: str = "success") -> list[Any]:
        """Just so many records of JSON, however they were batched."""

        def all_so_far() -> list[Any]:
            return [record for file in self.files(name, relationship) for record in json.loads(file.content)]

        until(f"{count} records of {name}", lambda: len(all_so_far()) >= count)
        same(len(all_so_far()), count)
        return all_so_far()

    def wait_for_log(self, *texts: str) -> None:
        """Waits for one line with all of them."""
        until(f"{texts} in the log", lambda: any(all(it in line for it in texts) for line in self.penstock.log().splitlines()))


def numbered(numbers: Iterable[int]) -> list[bytes]:
    return [b"message %d" % number for number in numbers]
