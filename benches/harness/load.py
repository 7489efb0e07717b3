"""Rounds of load. Each fails unless all that it sent has arrived."""

from __future__ import annotations

import gzip
import json
import operator
import os
import random
import socket
import subprocess
import time
from bisect import bisect_left
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from node import Failure, accepts

from .programs import Program

BLOCK = 20_000
WORDS = "link up down sensor valve pump door open closed timeout retry user login denied disk temperature".split()
PERCENTILES = {"p50": 50, "p99": 99, "p999": 99.9}
POST = """\
wrk.method = "POST"
wrk.body = io.open("body", "rb"):read("*a")
function done(summary, latency)
  local taken, ms = summary.requests - summary.errors.status, function(p) return latency:percentile(p) / 1000 end
  print(string.format("[%d, %f, %f, %f, %f]", taken, summary.duration / 1e6, ms(50), ms(99), ms(99.9)))
end
"""


class Use(NamedTuple):
    """Running totals: the node's, and the seconds that the machine's cores were idle or kept from it by a hypervisor."""

    cpu_seconds: float
    written_bytes: float
    idle_seconds: float
    stolen_seconds: float

    @staticmethod
    def of(node: Program) -> Use:
        _, _, _, idle, waiting, _, _, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
        ticks = os.sysconf("SC_CLK_TCK")
        return Use(node.cpu_seconds(), node.written_bytes(), (idle + waiting) / ticks, stolen / ticks)

    def since(self, before: Use) -> Use:
        return Use(*map(operator.sub, self, before))


@dataclass
class Round:
    items: int
    item_bytes: float
    began: float
    seconds: float
    use: Use
    latencies_ms: list[float]

    def figures(self) -> dict[str, float]:
        rate = self.items / self.seconds
        own = {"rate": rate, "mb": rate * self.item_bytes / 1e6, "cpu_us": self.use.cpu_seconds / max(self.items, 1) * 1e6}
        cores, written, idle, stolen = (total / self.seconds for total in self.use)
        own |= {"cores": cores, "disk_mb": written / 1e6, "idle": idle, "stolen": stolen}
        return own | dict(zip(PERCENTILES, self.latencies_ms))


class Posts:
    """Requests from wrk, which count when they are answered with 200."""

    def __init__(self, home: Path, port: int, size: int, connections: int) -> None:
        self.home, self.port, self.size, self.connections, self.taken = home, port, size, connections, 0
        (home / "body").write_bytes(os.urandom(size))
        (home / "post.lua").write_text(POST)

    def round(self, node: Program, seconds: int) -> Round:
        node.wait_until(lambda: accepts(self.port), 60, "the listener")
        command = ["wrk", "-t1", f"-c{self.connections}", f"-d{seconds}s", "--timeout", "60s", "-s", "post.lua"]
        start, before = time.monotonic(), Use.of(node)
        report = subprocess.check_output([*command, f"http://127.0.0.1:{self.port}/in"], cwd=self.home, text=True)
        taken, elapsed, *latencies = json.loads(report.splitlines()[-1])
        self.taken += taken
        node.wait_until(lambda: node.taken_by("Route") >= self.taken, 300, f"{self.taken} posts to reach the flow's end")
        return Round(taken, self.size, start, elapsed, Use.of(node).since(before), latencies)


class Lines:
    """Blocks of lines, in files or over TCP, timed until the last line is in a file."""

    def __init__(self, home: Path, port: int, workload: str) -> None:
        self.port, self.workload, self.blocks = port, workload, 1
        self.inbox, self.out, self.seen = home / "in", home / "out", home / "seen"
        for directory in (self.inbox, self.out, self.seen):
            directory.mkdir()
        choose = random.Random(1)
        texts = [" ".join(f"{choose.choice(WORDS)}={choose.randrange(9999)}" for _ in range(20)) for _ in range(BLOCK)]
        self.records = [
            {"id": n, "host": f"edge-{n % 50}", "level": n % 8, "value": choose.randrange(9999) / 8, "ok": n % 3 > 0}
            | {"note": f"{text[:60]}, done"}
            for n, text in enumerate(texts)
        ]
        if workload == "records":
            lines = ['{id},{host},{level},{value},{ok},"{note}"'.format_map(it).lower() for it in self.records]
        else:
            lines = [
                f"<{8 + n % 8}>Mar 14 01:02:{n % 60:02} edge-{n % 50} app[{n}]: {it}"[:198] + "." for n, it in enumerate(texts)
            ]
        self.block = "\n".join([*lines, ""]).encode()

    def round(self, node: Program, seconds: int) -> Round:
        """The next round is sized by this one's speed."""
        done = self.send(node, self.blocks + (-self.blocks % 4 if self.workload == "syslog" else 0))
        blocks = done.items // BLOCK
        self.blocks = max(1, min(8 * blocks, 1000, round(blocks * seconds / done.seconds)))
        return done

    def send(self, node: Program, blocks: int) -> Round:
        """A line's latency runs from when its block is sent or picked up. Lines are taken to leave in that order."""
        staged = [] if self.workload == "syslog" else [self.inbox / f".{n}" for n in range(blocks)]
        for path in staged:
            path.write_bytes((b"id,host,level,value,ok,note\n" if self.workload == "records" else b"") + self.block)
        os.sync()
        node.wait_until(lambda: bool(staged) or accepts(self.port), 60, "the listener")
        entered: list[float] = []
        left: list[tuple[int, float]] = [(0, 0.0)]
        before = Use.of(node)

        def is_done() -> bool:
            nonlocal before
            now = time.monotonic()
            if not entered:
                before = Use.of(node)
            entered.extend([now] * (len(staged) - len(os.listdir(self.inbox)) - len(entered) if staged else 0))
            left.append((left[-1][0] + sum(map(self.collect, node.finished(os.listdir(self.out)))), now))
            return left[-1][0] >= blocks * len(self.block)

        with ThreadPoolExecutor(4) as senders:
            for path in staged:
                path.rename(path.with_name(path.name[1:]))
            for sender in range(0 if staged else 4):
                senders.submit(self.stream, len(range(sender, blocks, 4)), entered)
            try:
                node.wait_until(is_done, 600, f"{blocks * BLOCK} lines to come out")
            except Failure:
                node.kill()
                raise
        # GetFile rests for up to a second when it finds nothing, so the clock starts when it has taken its first file.
        start = entered[0]
        elapsed, use = time.monotonic() - start, Use.of(node).since(before)
        self.verify(blocks)
        tenths = range(10 * len(entered))
        waits = sorted(left[bisect_left(left, ((n + 1) * len(self.block) // 10, 0.0))][1] - entered[n // 10] for n in tenths)
        latencies = [1000 * max(0, waits[int(len(waits) * share / 100)]) for share in PERCENTILES.values()]
        return Round(blocks * BLOCK, len(self.block) / BLOCK, start, elapsed, use, latencies)

    def stream(self, blocks: int, entered: list[float]) -> None:
        with socket.create_connection(("127.0.0.1", self.port), timeout=600) as connection:
            for _ in range(blocks):
                entered.append(time.monotonic())
                connection.sendall(self.block)

    def collect(self, name: str) -> int:
        """Sets a file aside, and gives the bytes of input that it stands for. Sizes tell, so that watching costs little."""
        with (self.out / name).rename(self.seen / name).open("rb") as file:
            size = file.seek(-4, os.SEEK_END) + 4
            plain = int.from_bytes(file.read(), "little") if name.endswith(".gz") else size
        return len(self.block) if self.workload == "records" else plain

    def verify(self, blocks: int) -> None:
        counts: Counter[bytes] = Counter()
        for path in self.seen.iterdir():
            text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            counts.update([text] if self.workload == "records" else text.splitlines())
            path.unlink()
        if self.workload == "records":
            is_whole = counts.total() == blocks and all(list(map(json.loads, it.splitlines())) == self.records for it in counts)
        else:
            is_whole = counts == dict.fromkeys(self.block.splitlines(), blocks)
        if not is_whole:
            raise Failure("the output is not the input")


def load_for(workload: str, home: Path, port: int) -> Posts | Lines:
    posts = {"http": (1024, 256), "bulk": (4 << 20, 8)}
    return Posts(home, port, *posts[workload]) if workload in posts else Lines(home, port, workload)
