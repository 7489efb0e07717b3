"""What the connectors' tests run in: the real binary, servers that can be killed, and a sender that counts its answers."""

from __future__ import annotations

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from node import Failure, Node, accepts, free_port, request

# Where the scripts in `install/` put what is not a Debian package.
SERVERS = Path(os.environ.get("PENSTOCK_SERVERS") or Path(__file__).resolve().parents[2] / "target/servers")
PATIENCE_SECONDS = 90


def until(what: str, done: Callable[[], object], seconds: float = PATIENCE_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() > deadline:
            raise Failure(f"waited {seconds:.0f} s for {what}")
        time.sleep(0.05)


class Daemon:
    """A server in a process group of its own. It listens on entering a `with` block, and is killed on leaving it."""

    def __init__(self, command: Sequence[str | Path], port: int, log: Path, **options: Any) -> None:
        """The options are those of `subprocess.Popen`."""
        self.command, self.port, self.log, self.options = command, port, log, options

    def __enter__(self) -> Daemon:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, start_new_session=True, **self.options)
        try:
            until(f"{self.command[0]} to listen", lambda: accepts(self.port) or self.process.poll() is not None)
            if self.process.poll() is not None:
                raise Failure(f"{self.command[0]} ended: {self.log.read_text(errors='replace')[-2000:]}")
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        """Sends SIGKILL to it and to its descendants, of which some leave the group."""
        if self.process.poll() is not None:
            return
        os.killpg(self.process.pid, signal.SIGSTOP)
        for pid in [*descendants(self.process.pid), self.process.pid]:
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                continue
        self.process.wait()
        until("its port to close", lambda: not accepts(self.port))


def descendants(pid: int) -> list[int]:
    try:
        children = [int(word) for task in Path(f"/proc/{pid}/task").iterdir() for word in (task / "children").read_text().split()]
    except OSError:
        return []
    return [*children, *(further for child in children for further in descendants(child))]


class Penstock:
    """A node that keeps its data directory from one start to the next."""

    def __init__(self, program: str, home: Path) -> None:
        self.program, self.home, self.flow = program, home, home / "flow.yaml"
        self.node: Node | None = None

    def start(self, flow: Mapping[str, Any] | None = None, *options: str) -> None:
        """With no flow, it runs the last one again."""
        if flow:
            self.flow.write_text(yaml.safe_dump({"name": "test", **flow}, sort_keys=False))
        self.node = Node(self.program, self.flow, [self.home / "data"], self.home / "log", ["--shards", "2", *options])
        self.node.__enter__()

    def kill(self) -> None:
        if self.node:
            self.node.kill()

    def log(self) -> str:
        return (self.home / "log").read_text(errors="replace")


class Sender:
    """Posts numbered messages to a ListenHTTP until its `with` block ends, whether or not the node is up."""

    def __init__(self, message: Callable[[int], bytes] = lambda number: b"message %d" % number) -> None:
        self.port, self.message = free_port(), message
        self.acknowledged: list[bytes] = []
        self.ended = threading.Event()
        self.thread = threading.Thread(target=self.run)

    def listener(self, to: str) -> dict[str, Any]:
        """The processor that it posts to."""
        return {"type": "ListenHTTP", "properties": {"Listening Port": self.port, "Base Path": "in"}, "routes": {"success": to}}

    def __enter__(self) -> Sender:
        self.thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.ended.set()
        self.thread.join()

    def run(self) -> None:
        number = 0
        while not self.ended.wait(0.003):
            number += 1
            if request(self.port, "POST", "/in", body := self.message(number)) == 200:
                self.acknowledged.append(body)

    def send_more(self, count: int) -> None:
        goal = len(self.acknowledged) + count
        until(f"{count} more acknowledgements", lambda: len(self.acknowledged) >= goal)


def expect_all(acknowledged: Iterable[bytes], arrived: Callable[[], Iterable[bytes]]) -> None:
    """Waits until nothing that was acknowledged is missing. Repeats are allowed."""
    wanted = set(acknowledged)
    if not wanted:
        raise Failure("nothing was acknowledged")
    try:
        until("every message", lambda: not wanted.difference(arrived()))
    except Failure:
        lost = wanted.difference(arrived())
        raise Failure(f"{len(lost)} of {len(wanted)} acknowledged messages are lost, such as {sorted(lost)[:3]!r}") from None


class Keys:
    """A fresh authority, `ca.pem`, and for `server` and `client` a `.key` and a `.pem` that it has signed for localhost."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.make("ca")
        for name in ("server", "client"):
            signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
            self.make(name, *signed, "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1")

    def make(self, name: str, *words: str) -> None:
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", f"/CN={name}"]
        command += ["-keyout", f"{name}.key", "-out", f"{name}.pem", *words]
        subprocess.run(command, cwd=self.home, check=True, capture_output=True)

    def service(self) -> dict[str, Any]:
        """An SSL context service that trusts the authority, and shows the client's key."""
        properties = {
            "Private Key Source": "FILES",
            "Private Key Location": str(self.home / "client.key"),
            "Certificate Chain Location": str(self.home / "client.pem"),
            "Certificate Authorities Source": "PROPERTIES",
            "Certificate Authorities": (self.home / "ca.pem").read_text(),
        }
        return {"type": "PEMEncodedSSLContextProvider", "properties": properties}
