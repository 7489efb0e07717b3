"""Stands before a real HTTP server: it records requests, can answer in its place, and can speak TLS or be a proxy."""

from __future__ import annotations

import http.client
import http.server
import ssl
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from node import free_port


class Call(NamedTuple):
    method: str
    target: str
    headers: dict[str, str]
    body: bytes


Answer = tuple[int, bytes]
# It is given the call, and a way to pass one on to the server.
Meddler = Callable[[Call, Callable[[Call], Answer]], Answer]


def server_context(keys: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(keys / "server.pem", keys / "server.key")
    return context


class Relay:
    """Whatever a request names, it goes to the one port on loopback."""

    def __init__(self, to_port: int, meddle: Meddler = lambda call, pass_on: pass_on(call), keys: Path | None = None) -> None:
        self.calls: list[Call] = []
        calls = self.calls

        class Handler(http.server.BaseHTTPRequestHandler):
            def answer(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                calls.append(call := Call(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body))
                self.reply_headers: list[tuple[str, str]] = []
                status, body = meddle(call, self.pass_on)
                self.send_response_only(status)
                for name, value in self.reply_headers:
                    if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                        self.send_header(name, value)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def pass_on(self, call: Call) -> Answer:
                with closing(http.client.HTTPConnection("127.0.0.1", to_port)) as connection:
                    target = urlsplit(call.target)._replace(scheme="", netloc="").geturl()
                    connection.request(call.method, target, call.body, {**call.headers, "content-length": str(len(call.body))})
                    reply = connection.getresponse()
                    self.reply_headers = reply.getheaders()
                    return reply.status, reply.read()

            do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = answer

        self.port = free_port()
        self.url = f"{'https' if keys else 'http'}://127.0.0.1:{self.port}"
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if keys:
            self.server.socket = server_context(keys).wrap_socket(self.server.socket, server_side=True)

    def __enter__(self) -> Relay:
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.server.shutdown()
        self.server.server_close()

    def as_proxy(self) -> dict[str, object]:
        place = {"Proxy Type": "HTTP", "Proxy Server Host": "127.0.0.1", "Proxy Server Port": self.port}
        return {"type": "StandardProxyConfigurationService", "properties": place}
