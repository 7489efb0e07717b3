"""A stand-in for Loki's push API and for the raw endpoint of Splunk's HTTP Event Collector. It is neither server.

It runs in a process of its own, checks the form of what it is sent, and writes each entry down before it answers.
"""

from __future__ import annotations

import base64
import http.server
import json
import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from node import free_port
from relay import server_context
from rig import Daemon

USER, PASSWORD, TOKEN = "ann", "log-word-4711", "12345678-aaaa-bbbb-cccc-1234567890ab"


class LogStandIn(Daemon):
    """With keys it speaks TLS, and Loki wants a login too. It answers 503 while the file `busy` exists."""

    def __init__(self, home: Path, keys: Path | None = None) -> None:
        self.book, self.busy, port = home / "entries", home / "busy", free_port()
        self.book.touch()
        environment = {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONDONTWRITEBYTECODE": "1"}
        super().__init__([sys.executable, __file__, str(port), keys or ""], port, home / "log", cwd=home, env=environment)
        self.url = f"{'https' if keys else 'http'}://127.0.0.1:{port}/"

    def batches(self) -> list[list[dict[str, Any]]]:
        return [json.loads(line) for line in self.book.read_bytes().split(b"\n")[:-1]]

    def entries(self) -> list[dict[str, Any]]:
        """As in Loki, entries with one stream, one time and one line count once."""
        keyed = (
            (json.dumps([entry.get("stream"), entry.get("time"), entry["line"]]), entry) for it in self.batches() for entry in it
        )
        return list(dict(keyed).values())


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        size = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(size)) < size:
            return
        endpoints = {"/loki/api/v1/push": self.loki, "/services/collector/raw": self.splunk}
        endpoint = endpoints.get(urlsplit(self.path).path, lambda _: (404, "not found"))
        status, answer = (503, {"text": "Server is busy", "code": 9}) if Path("busy").exists() else endpoint(body)
        reply = json.dumps(answer).encode() if answer else b""
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def loki(self, body: bytes) -> tuple[int, object]:
        logins = (f"Basic {base64.b64encode(f'{USER}:{PASSWORD}'.encode()).decode()}", f"Bearer {TOKEN}")
        if sys.argv[2] and self.headers["Authorization"] not in logins:
            return 401, "no login"
        if self.headers["Content-Type"] != "application/json":
            return 400, "it is taken for protobuf"
        entries = []
        for stream in json.loads(body)["streams"]:
            if not all(re.fullmatch(r"[a-zA-Z_]\w*", name) for name in stream["stream"]):
                return 400, "error parsing labels"
            for time, line, *metadata in stream["values"]:
                if not all(isinstance(text, str) for text in (time, line, *(text for it in metadata for text in it.values()))):
                    return 400, "times, lines and metadata must be strings"
                about = {"stream": stream["stream"], "tenant": self.headers["X-Scope-OrgID"], "metadata": metadata}
                entries.append({**about, "time": int(time), "line": line})
        self.keep(entries)
        return 204, None

    def splunk(self, body: bytes) -> tuple[int, object]:
        if self.headers["Authorization"] != f"Splunk {TOKEN}":
            return 403, {"text": "Invalid token", "code": 4}
        if not self.headers["X-Splunk-Request-Channel"]:
            return 400, {"text": "Data channel is missing", "code": 10}
        if not body:
            return 400, {"text": "No data", "code": 5}
        about = {"fields": dict(parse_qsl(urlsplit(self.path).query)), "type": self.headers["Content-Type"]}
        return 200, {"text": "Success", "code": 0, "ackId": self.keep([{**about, "line": body.decode()}])}

    def keep(self, entries: list[dict[str, Any]]) -> int:
        """Gives a number that grows."""
        with open("entries", "ab", buffering=0) as book:
            book.write(json.dumps(entries).encode() + b"\n")
            return book.tell()


if __name__ == "__main__":
    server = http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    if sys.argv[2]:
        server.socket = server_context(Path(sys.argv[2])).wrap_socket(server.socket, server_side=True)
    server.serve_forever()
