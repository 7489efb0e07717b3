"""Real nodes of one cluster, each of which can be killed, paused or cut off."""

from __future__ import annotations

import http.client
import json
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import yaml
from node import Failure, Node
from rig import until
from wires import Wires, free_ports

NAMES = ["one", "two", "three"]
SHARDS = 2


def flow(**route: Any) -> dict[str, Any]:
    """Posts to any node, and the lines of a file that the primary follows, each end up in a file of their own."""
    onward = {"success": {"to": "Name", "load-balance": "round-robin", **route}}
    listening = {"Listening Port": "#{port}", "Base Path": "in", "HTTP Headers for Attributes": "key"}
    following = {"Files to Tail": "#{shared}", "Input Delimiter": "\\n"}
    return {
        "name": "test",
        "parameters": {"port": 1, "out": "out", "shared": "shared", "node": "none"},
        "processors": {
            "Receive": {"type": "ListenHTTP", "properties": listening, "routes": onward},
            "Tail": {
                "type": "TailFile",
                "primary-node-only": True,
                "schedule": "100 ms",
                "properties": following,
                "routes": {"success": "Sign"},
            },
            "Sign": {
                "type": "ReplaceText",
                "properties": {"Replacement Strategy": "Prepend", "Replacement Value": "#{node} read "},
                "routes": {**onward, "failure": "Sign"},
            },
            # What arrives twice has two uuids, and so gets two files.
            "Name": {"type": "UpdateAttribute", "properties": {"filename": "${uuid}"}, "routes": {"success": "Store"}},
            "Store": {
                "type": "PutFile",
                "properties": {"Directory": "#{out}", "Conflict Resolution Strategy": "replace"},
                "routes": {"success": "drop", "failure": "Store"},
            },
        },
    }


class Refused(Exception):
    def __init__(self, status: int, text: str) -> None:
        super().__init__(f"{status} {text}")
        self.status = status


class Member:
    """It listens on 127.0.0.2, behind wires from the address that it gives to the others."""

    def __init__(self, cluster: Cluster, name: str) -> None:
        self.cluster, self.name, self.home = cluster, name, cluster.home / name
        self.data, self.out, self.file = self.home / "data", self.home / "out", self.home / "flow.yaml"
        self.port, self.zookeeper_port, self.cluster_port = free_ports(), free_ports(), free_ports()
        self.address = f"127.0.0.1:{self.cluster_port}"
        self.wires = Wires()
        self.wires.tcp(("127.0.0.1", self.zookeeper_port), ("127.0.0.1", cluster.zookeeper_port))
        self.wires.tcp(("127.0.0.1", self.cluster_port), ("127.0.0.2", self.cluster_port))
        for port in range(self.cluster_port, self.cluster_port + SHARDS):
            self.wires.udp(("127.0.0.1", port), ("127.0.0.2", port))
        self.out.mkdir(parents=True)
        self.settings: dict[str, str] = {}
        self.node: Node | None = None
        self.api = "off"
        self.starts = 0
        self.read: dict[str, str] = {}

    def start(self, file: Mapping[str, Any] | None = None, *options: str) -> None:
        if file:
            self.file.write_text(yaml.safe_dump(json.loads(json.dumps(file)), sort_keys=False))
        settings = {
            "shards": str(SHARDS),
            "zookeeper": f"127.0.0.1:{self.zookeeper_port}/{self.cluster.home.name}",
            "cluster": self.address,
            "cluster-listen": f"127.0.0.2:{self.cluster_port}",
            "cluster-allow": ";".join(NAMES),
            "cert": str(self.cluster.certs / f"{self.name}.pem"),
            "secrets-key": str(self.cluster.certs / "secrets"),
            **self.settings,
        }
        values = {"port": self.port, "out": self.out, "shared": self.cluster.shared, "node": self.name}
        words = [
            *(f"--{name}={value}" for name, value in settings.items()),
            *(f"--param={name}={value}" for name, value in values.items()),
        ]
        self.starts += 1
        log = self.home / f"log-{self.starts}"
        self.node = Node(self.cluster.program, self.file, [self.data], log, [*words, *options], self.api).__enter__()

    @property
    def process(self) -> subprocess.Popen[bytes]:
        assert self.node
        return self.node.process

    def kill(self) -> None:
        if self.node:
            self.node.kill()

    def stop(self) -> None:
        self.process.terminate()
        assert self.process.wait(60) == 0

    def log(self) -> str:
        return "".join(path.read_text(errors="replace") for path in sorted(self.home.glob("log-*")))

    def health(self) -> tuple[int, str]:
        assert self.node
        with closing(http.client.HTTPConnection("127.0.0.1", self.node.health, timeout=30)) as connection:
            connection.request("GET", "/health/cluster")
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def becomes(self, status: str, reason: str = "") -> None:
        until(f"{self.name} to be {status} {reason}", lambda: f": {status}\n" in (text := self.health()[1]) and reason in text)

    def raw(self, method: str, path: str, body: object = None) -> bytes:
        """Through the control socket."""
        with closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(90)
            connection.sock.connect(str(self.data / "control.sock"))
            connection.request(method, f"/nifi-api{path}", None if body is None else json.dumps(body))
            reply = connection.getresponse()
            if reply.status >= 300:
                raise Refused(reply.status, reply.read().decode())
            return reply.read()

    def ask(self, method: str, path: str, body: object = None) -> Any:
        return json.loads(self.raw(method, path, body))

    def command(self, *words: str) -> str:
        done = subprocess.run(
            [self.cluster.program, *words, "--data", self.data], capture_output=True, text=True, timeout=90, check=False
        )
        if done.returncode:
            raise Refused(done.returncode, done.stderr)
        return done.stdout

    def nodes(self) -> dict[str, Any]:
        """By address. There are none while ZooKeeper is away."""
        try:
            return {node["clusterAddress"]: node for node in self.ask("GET", "/controller/cluster")["cluster"]["nodes"]}
        except Refused as refusal:
            if refusal.status != 503:
                raise
            return {}

    def connected(self) -> int:
        return int(self.ask("GET", "/flow/cluster/summary")["clusterSummary"]["connectedNodeCount"])

    def canvas(self) -> Any:
        return self.ask("GET", "/flow/process-groups/root")["processGroupFlow"]["flow"]

    def processor(self, name: str) -> Any:
        return next(it for it in self.canvas()["processors"] if it["component"]["name"] == name)

    def connection(self, source: str) -> Any:
        return next(it for it in self.canvas()["connections"] if it["component"]["source"]["name"] == source)

    def switch(self, name: str, state: str) -> None:
        processor = self.processor(name)
        self.ask("PUT", f"/processors/{processor['id']}/run-status", {"revision": processor["revision"], "state": state})

    def label(self, text: str) -> None:
        self.ask("POST", "/process-groups/root/labels", {"revision": {"version": 0}, "component": {"label": text}})

    def labels(self) -> list[str]:
        return [it["component"]["label"] for it in self.canvas()["labels"]]

    def post(self, text: str, key: str = "") -> bool:
        """Says whether it was acknowledged."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=10)) as connection:
            try:
                connection.request("POST", "/in", text, {"key": key})
                return connection.getresponse().status == 200
            except (OSError, http.client.HTTPException):
                return False

    def held(self) -> int:
        return int(self.ask("GET", "/flow/status?clusterNodeId=this")["controllerStatus"]["flowFilesQueued"])

    def stored(self) -> list[str]:
        for path in self.out.iterdir():
            if path.name not in self.read and not path.name.startswith("."):
                self.read[path.name] = path.read_text().strip()
        return list(self.read.values())


class Cluster:
    def __init__(self, program: str, home: Path, certs: Path, zookeeper_port: int) -> None:
        self.program, self.home, self.certs, self.zookeeper_port = program, home, certs, zookeeper_port
        self.shared = home / "shared.log"
        self.shared.touch()
        self.lines = 0
        self.members = [Member(self, name) for name in NAMES]
        self.guests: list[Member] = []

    def __iter__(self) -> Iterator[Member]:
        return iter(self.members)

    def start(self, file: Mapping[str, Any] | None = None) -> Cluster:
        for member in self:
            member.start(file)
        self.settle()
        return self

    def guest(self, name: str) -> Member:
        self.guests.append(Member(self, name))
        return self.guests[-1]

    def close(self) -> None:
        for member in [*self, *self.guests]:
            member.kill()
            member.wires.close()
            print(f"--- {member.name}\n{member.log()[-5000:]}")

    def settle(self) -> None:
        """Waits until each node knows that all are connected."""
        until("each node to see all", lambda: all(member.connected() == 3 for member in self))
        self.holder("Primary Node")

    def others(self, member: Member) -> list[Member]:
        return [other for other in self if other is not member]

    def holder(self, role: str, gone: Member | None = None, seconds: float = 90) -> Member:
        """Waits for a node to have the role. That which is `gone` neither counts nor is asked."""
        candidates, began = [member for member in self if member is not gone], time.monotonic()
        while time.monotonic() < began + seconds:
            nodes = candidates[0].nodes()
            for member in candidates:
                if role in nodes.get(member.address, {}).get("roles", []):
                    return member
            time.sleep(0.1)
        raise Failure(f"there was no {role} in {seconds} s")

    def append(self, count: int) -> range:
        """Adds numbered lines to the file that the primary follows."""
        numbers = range(self.lines + 1, self.lines + count + 1)
        with self.shared.open("a") as file:
            file.write("".join(f"line {number}\n" for number in numbers))
        self.lines += count
        return numbers

    def stored(self) -> Counter[str]:
        return Counter(text for member in self for text in member.stored())

    def readers(self, numbers: range) -> list[str]:
        """Waits for the lines. Gives the node that read each, and two names for one that was read twice."""

        def found() -> list[tuple[int, str]]:
            lines = (text.split() for text in self.stored().elements() if " read line " in text)
            return sorted((int(words[-1]), words[0]) for words in lines if int(words[-1]) in numbers)

        until(f"the lines in {numbers}", lambda: len({number for number, _ in found()}) == len(numbers))
        return [name for _, name in found()]
