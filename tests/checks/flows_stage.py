"""What a public flow runs in: a scratch folder, mocks on loopback, and ways to see its output."""

from __future__ import annotations

import http.client
import http.server
import json
import socketserver
import subprocess
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

from node import Failure, Node, free_port

PATIENCE_SECONDS = 30


class Request(NamedTuple):
    method: str
    path: str
    content_type: str | None
    body: bytes


def expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def same(got: object, wanted: object) -> None:
    expect(got == wanted, f"expected {wanted!r:.300}, got {got!r:.300}")


def fetch(port: int, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> tuple[int, bytes]:
    """The reply to a GET, or with a body, to a POST."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.read()


class Stage:
    """One run of one flow. `cleanup` ends all that it starts."""

    def __init__(self, program: str, flow: Path, scratch: Path, cleanup: ExitStack) -> None:
        self.program, self.flow, self.scratch, self.cleanup = program, flow, scratch, cleanup

    def folder(self, name: str, files: dict[str, bytes] | None = None) -> Path:
        folder = self.scratch / name
        folder.mkdir()
        for file, content in (files or {}).items():
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_bytes(content)
        return folder

    def start(self, changes: dict[str, object], *options: str) -> None:
        """Runs the flow with each address or path replaced."""
        source = self.flow.read_bytes()
        for old, new in changes.items():
            expect(old.encode() in source, f"this is not the flow that is known by its name: it lacks `{old}`")
            source = source.replace(old.encode(), str(new).encode())
        self.node = self.launch("flow", source, "--log-format", "json", *options)

    def launch(self, name: str, source: bytes, *options: str) -> Node:
        flow = self.scratch / name
        flow.write_bytes(source)
        node = Node(self.program, flow, [flow.with_suffix(".data")], flow.with_suffix(".log"), ["--shards", "2", *options])
        return self.cleanup.enter_context(node)

    def until(self, what: str, done: Callable[[], object]) -> None:
        self.node.wait_until(lambda: bool(done()), PATIENCE_SECONDS, what)

    def penstock(self, *words: str | Path) -> str:
        return subprocess.run([self.program, *words], capture_output=True, text=True, check=True, timeout=120).stdout

    def logged(self, component: str) -> list[str]:
        """The messages of the components with this name, in any group."""
        entries = (json.loads(line) for line in self.node.log.read_bytes().split(b"\n")[:-1])
        return [entry["message"] for entry in entries if entry.get("component", "").rpartition("/")[2] == component]

    def counted(self, family: str, label: str) -> float:
        """The sum of a metric's samples that have this among their labels."""
        lines = fetch(self.node.health, "/metrics")[1].decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"penstock_{family}{{") and label in line)

    def queued(self, connections: str, count: int) -> list[tuple[dict[str, Any], bytes]]:
        """Waits for FlowFiles to gather in connections with this in their names, stops the node, and reads them from its disk."""
        self.until(f"{count} FlowFiles in {connections}", lambda: self.counted("queue_flowfiles", connections) == count)
        self.node.process.terminate()
        self.node.process.wait(PATIENCE_SECONDS)
        self.penstock("inspect", "export", "export", "--data", "flow.data")
        about = sorted((self.scratch / "export").glob("*.json"))
        return [(json.loads(path.read_text()), path.with_suffix("").read_bytes()) for path in about]

    def http_mock(self, status: Callable[[Request], int] = lambda _: 200) -> tuple[int, list[Request]]:
        """Its port, and the requests that it has had."""
        requests: list[Request] = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def answer(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.command, self.path, self.headers["Content-Type"], body)
                requests.append(request)
                self.send_response_only(status(request))
                self.send_header("Content-Length", "0")
                self.end_headers()

            do_GET = do_POST = answer

        return self.serve(Handler), requests

    def tcp_mock(self) -> tuple[int, bytearray]:
        """Its port, and all that it has been sent."""
        received = bytearray()

        class Handler(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                while piece := self.request.recv(65536):
                    received.extend(piece)

        return self.serve(Handler), received

    def serve(self, handler: type[socketserver.BaseRequestHandler]) -> int:
        port = free_port()
        server = self.cleanup.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", port), handler))
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        self.cleanup.callback(server.shutdown)
        return port
