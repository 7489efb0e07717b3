"""The servers that a flow under test sends to, all on loopback."""

from __future__ import annotations

import itertools
import random
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from io import BufferedReader

from cases import Spec
from contents import raw

LOOPBACK = "127.0.0.1"
# Above the ephemeral range and those of the other tests, so that nothing takes a port before the flow does.
PORTS = itertools.cycle(random.sample(range(61_000, 65_000), 4000))


@dataclass
class Request:
    line: str
    headers: list[tuple[str, str]]
    body: bytes


def spawn(work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


def bind(kind: socket.SocketKind = socket.SOCK_STREAM) -> socket.socket:
    for port in itertools.islice(PORTS, 1000):
        bound = socket.socket(type=kind)
        with suppress(OSError):
            bound.bind((LOOPBACK, port))
            return bound
        bound.close()
    raise SystemExit("there is no free port")


def port_of(bound: socket.socket) -> int:
    return int(bound.getsockname()[1])


def free_port() -> int:
    with bind() as probe:
        return port_of(probe)


def serve(converse: Callable[[socket.socket], object]) -> int:
    """Gives each connection a thread, and returns the port."""
    listener = bind()
    listener.listen()

    def attend() -> None:
        connection, _ = listener.accept()
        spawn(attend)
        with connection, suppress(OSError, ValueError):
            converse(connection)

    spawn(attend)
    return port_of(listener)


def serve_datagrams(take: Callable[[bytes], object]) -> int:
    bound = bind(socket.SOCK_DGRAM)
    spawn(lambda: [take(datagram) for datagram in iter(lambda: bound.recv(1 << 16), None)])
    return port_of(bound)


def read_request(stream: BufferedReader) -> Request | None:
    head = list(iter(lambda: stream.readline().decode("latin-1").rstrip("\r\n"), ""))
    if not head:
        return None
    headers = [(name, value.strip()) for name, _, value in (line.partition(":") for line in head[1:])]
    framing = {name.lower(): value for name, value in headers}
    body = stream.read(int(framing.get("content-length", 0)))
    while framing.get("transfer-encoding") == "chunked":
        size = int(stream.readline(), 16)
        body += stream.read(size + 2)[:size]
        if size == 0:
            break
    return Request(head[0], headers, body)


def answer_http(connection: socket.socket, replies: list[Spec], take: Callable[[Request], object]) -> None:
    """Each request gets the first reply whose `if` is in its head. One with a `raw` text ends the connection."""
    stream = connection.makefile("rb")
    while request := read_request(stream):
        take(request)
        head = "\n".join([request.line, *(f"{name}: {value}" for name, value in request.headers)])
        reply = dict(next((reply for reply in replies if reply.get("if", "") in head), {}))
        if "raw" in reply:
            connection.sendall(raw(reply["raw"]))
            return
        reply.pop("if", None)
        status, body = reply.pop("status", "200 OK"), raw(reply.pop("body", ""))
        lines = [f"{name}: {value}" for name, values in reply.items() for value in values.split("\n")]
        start = "\r\n".join([f"HTTP/1.1 {status}", *lines, f"Content-Length: {len(body)}", "", ""]).encode()
        connection.sendall(start if request.line.startswith("HEAD") else start + body)
