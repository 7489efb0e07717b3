"""One case in one run: its directory and peers, its steps, and what comes of them."""

from __future__ import annotations

import http.client
import os
import socket
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import package
import peers
from cases import SUBJECT, Action, Case
from contents import MODIFIED, flow_file, raw, read
from package import FlowFile
from peers import LOOPBACK
from shapes import Shapes, line

ENTRANCE, EXIT = "differential.entrance", "differential.exit"
SERVERS_OWN = ("Server", "Content-Length", "Transfer-Encoding")
REFUSED = "refused"
# Each of these names another FlowFile or a family, so the number of its values counts.
IDENTIFIERS = ("fragment.identifier", "merge.uuid")


class Trial:
    def __init__(self, number: int, case: Case, scratch: Path) -> None:
        self.id, self.case, self.directory = f"c{number}", case, scratch / f"c{number}"
        self.shapes = Shapes(case.spec.get("varies", []), {"<dir>": str(self.directory), "<keys>": str(scratch / "keys")})
        self.refusal: str | None = None
        self.step: object = None
        self.seen: list[str] = []
        self.identifiers: dict[str, set[str]] = {}
        self.streams: list[bytearray] = []
        self.closed = peers.bind() if "<closed>" in case.placeholders else None
        self.open_ports()
        self.directory.mkdir()
        for name, content in case.spec.get("files", {}).items():
            path = self.directory / name
            (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
            if not name.endswith("/"):
                path.write_bytes(raw(content))
                modified = MODIFIED - (3600 if name in case.spec.get("older", []) else 0)
                os.utime(path, (modified, modified))
        self.files_before = self.files()

    def open_ports(self) -> None:
        replies = self.case.spec.get("replies", [])
        openers: dict[str, Callable[[], int]] = {
            "<port>": peers.free_port,
            "<port2>": peers.free_port,
            "<closed>": lambda: peers.port_of(self.closed) if self.closed else 0,
            "<tcp>": lambda: peers.serve(self.take_stream),
            "<udp>": lambda: peers.serve_datagrams(lambda data: self.see("datagram", data)),
            "<http>": lambda: peers.serve(lambda link: peers.answer_http(link, replies, self.take_request)),
        }
        self.shapes.places |= {name: str(opener()) for name, opener in openers.items() if name in self.case.placeholders}

    def fill(self, text: str) -> str:
        for placeholder, place in self.shapes.places.items():
            text = text.replace(placeholder, place)
        return text

    def outcome(self) -> list[str]:
        """All that has been seen so far, in no order of time."""
        if self.refusal is not None:
            return [REFUSED]
        lines = self.seen + [self.shapes.line("stream", bytes(stream)) for stream in self.streams]
        lines += [f"{len(values)} distinct {name}" for name, values in list(self.identifiers.items())]
        if "<dir>" in self.case.placeholders or self.files_before:
            files = self.files()
            lines += [self.shapes.line("deleted", name) for name in self.files_before.keys() - files.keys()]
            lines += [self.shapes.line("file", name, *it) for name, it in files.items() if self.files_before.get(name) != it]
        return sorted(lines)

    def files(self) -> dict[str, list[object]]:
        found: dict[str, list[object]] = {}
        for parent, directories, files in os.walk(self.directory):
            for path in (Path(parent, name) for name in directories + files):
                with suppress(FileNotFoundError):
                    status = path.stat()
                    details = [path.read_bytes(), "as given" if status.st_mtime == MODIFIED else "now"] if path.is_file() else []
                    found[str(path.relative_to(self.directory))] = [f"{status.st_mode & 0o777:o}", *details]
        return found

    def see(self, label: str, *parts: object) -> None:
        self.seen.append(self.shapes.line(label, *parts))

    def take_file(self, label: str, file: FlowFile) -> None:
        for name in file.attributes.keys() & IDENTIFIERS:
            self.identifiers.setdefault(name, set()).add(file.attributes[name])
        self.seen.append(line(label, *self.shapes.file(file, self.case.spec.get("read"))))

    def take_stream(self, connection: socket.socket) -> None:
        stream = bytearray(connection.recv(1 << 16))
        self.streams += [stream] if stream else []
        while data := connection.recv(1 << 16):
            stream += data

    def take_request(self, request: peers.Request) -> None:
        body = read("gzip" if ("Content-Encoding", "gzip") in request.headers else None, request.body)
        self.see("request", request.line, joined(request.headers), body)

    def perform(self, entrance_port: int) -> None:
        """A case's FlowFiles share one connection, which keeps them in order."""
        with closing(http.client.HTTPConnection(LOOPBACK, entrance_port)) as entrance:
            for self.step in self.case.spec.get("in", []):
                action = self.step if isinstance(self.step, Action) else Action("to", {SUBJECT: self.step})
                if action.verb == "to":
                    for name, spec in action.argument.items():
                        self.enter(entrance, name, flow_file(spec))
                else:
                    getattr(self, f"do_{action.verb}")(action.argument)
        self.step = None

    def enter(self, entrance: http.client.HTTPConnection, name: str, file: FlowFile) -> None:
        attributes = {key: self.fill(value) for key, value in file.attributes.items()}
        body = package.pack(FlowFile(file.content, attributes | {ENTRANCE: f"{self.id}.{name}"}))

        def is_taken() -> bool:
            # A server closes a connection that has been idle, before it takes anything more from it.
            try:
                entrance.request("POST", "/contentListener", body, {"Content-Type": "application/flowfile-v3"})
                with entrance.getresponse() as response:
                    response.read()
                    return response.status == 200
            except ConnectionError:
                entrance.close()
                return False

        until(is_taken)

    def do_await(self, count: str) -> None:
        until(lambda: len(self.seen) >= int(count))

    def do_append(self, files: dict[str, Any], mode: str = "ab") -> None:
        for name, content in files.items():
            with (self.directory / name).open(mode) as file:
                file.write(raw(content))

    def do_write(self, files: dict[str, Any]) -> None:
        self.do_append(files, "wb")

    def do_move(self, names: dict[str, str]) -> None:
        for old, new in names.items():
            (self.directory / old).rename(self.directory / new)

    def listener(self, protocol: str, placeholder: str = "<port>") -> tuple[str, int]:
        """Waits until the flow has bound the port."""
        port = int(self.shapes.places[placeholder])
        tables = [table for table in (Path(f"/proc/net/{protocol}{v}") for v in ("", "6")) if table.exists()]
        until(lambda: any(f":{port:04X} 0000" in table.read_text() for table in tables))
        return LOOPBACK, port

    def do_bound(self, placeholder: str) -> None:
        self.listener("tcp", placeholder)

    def do_tcp(self, data: Any) -> None:
        with socket.create_connection(self.listener("tcp")) as connection:
            connection.sendall(b"".join(map(raw, data)) if isinstance(data, list) else raw(data))
            connection.shutdown(socket.SHUT_WR)
            with suppress(ConnectionResetError):
                connection.recv(1)

    def do_udp(self, data: Any) -> None:
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            for datagram in data if isinstance(data, list) else [data]:
                sender.sendto(raw(datagram), self.listener("udp"))

    def do_http(self, spec: dict[str, Any]) -> None:
        """The page that explains an error is each server's own, so only the flow's pages are compared."""
        headers = dict(spec)
        method, target = headers.pop("line").split()
        address, body = self.listener("tcp", headers.pop("port", "<port>")), headers.pop("body", None)
        is_chunked = isinstance(body, list)
        with closing(http.client.HTTPConnection(*address)) as connection:
            connection.request(method, target, map(raw, body) if is_chunked else body and raw(body), headers)
            response = connection.getresponse()
            page = [joined([it for it in response.getheaders() if it[0] not in SERVERS_OWN]), response.read()]
        self.see("response", f"{method} {target}", response.status, *(page if response.status < 400 or response.getheader("X-Flow") else []))


def joined(headers: list[tuple[str, str]]) -> dict[str, str]:
    return {name: " | ".join(value for other, value in headers if other == name) for name, _ in headers}


def until(condition: Callable[[], bool]) -> None:
    """It has no limit, since the run gives up when nothing more happens."""
    while not condition():
        time.sleep(0.05)
