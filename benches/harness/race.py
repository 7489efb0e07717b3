"""The standard workloads, on each program in turn."""

from __future__ import annotations

import json
import re
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

from node import Failure, free_port

from .figures import DISK_RSYSLOG, FIO, MEMORY_RSYSLOG, NIFI, ONE_SHARD, PENSTOCK, ROUNDS, SYNCED_NIFI, Row, Settings
from .load import Lines, Posts, load_for
from .programs import Program, launch

WORKLOADS = {"http": [], "lines": [ONE_SHARD], "syslog": [DISK_RSYSLOG, MEMORY_RSYSLOG], "records": [], "bulk": []}
# Recording facts, indexing, and compressing. The frames themselves are the journal, which durability needs anyway.
PROVENANCE = re.compile(r"provenance|lz4|Transaction::fact|entry::Span|FactRow")
BULK_SECONDS = 3


def race(settings: Settings, workload: str) -> Iterator[Row]:
    yield measure(settings, workload, PENSTOCK)
    if not settings.is_alone:
        yield from [fio(settings)] if workload == "bulk" else []
        yield from (measure(settings, workload, program) for program in [*WORKLOADS[workload], NIFI, SYNCED_NIFI])


def measure(settings: Settings, workload: str, program: str) -> Row:
    row, port = Row(workload, program), free_port()
    seconds = BULK_SECONDS if workload == "bulk" else settings.seconds
    warm_up = settings.jvm_warm_up if program in (NIFI, SYNCED_NIFI) and workload != "bulk" else 2 * seconds
    with settings.directory() as home:
        load = load_for(workload, home, port)
        with launch(settings, program, workload, home, port) as node:
            warmed = 0.0
            while warmed < warm_up:
                warmed += load.round(node, seconds).seconds
            for _ in range(ROUNDS):
                row.add(**load.round(node, seconds).figures())
            row.add(peak_mb=node.megabytes("VmHWM"))
            if program == PENSTOCK:
                row.add(**profile(node, load, seconds, home, settings.out / f"{workload}.profile"))
    return row


def profile(node: Program, load: Posts | Lines, seconds: int, home: Path, listing: Path) -> dict[str, float]:
    """One more round, under perf. It gives percentages of the node's CPU time, and leaves a list of its functions.

    Provenance is compressed mostly while the node is idle, so its share is also given with the pauses around the round.
    """
    data, sampling = str(home / "perf.data"), "-qNB -e cpu-clock -F 997 -k CLOCK_MONOTONIC".split()
    with subprocess.Popen(["perf", "record", *sampling, "-o", data, "-p", str(node.process.pid)]) as perf:
        try:
            done = load.round(node, seconds)
        finally:
            perf.send_signal(signal.SIGINT)

    def functions(*flags: str) -> list[str]:
        command = ["perf", "report", "-q", "-i", data, "--sort", "symbol", *flags]
        report = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
        return [" ".join(line.split()) for line in report.splitlines() if "%" in line]

    def share(pattern: re.Pattern[str], lines: list[str]) -> float:
        return sum(float(line.partition("%")[0]) for line in lines if pattern.search(line))

    loaded = functions("--time", f"{done.began:.6f},{done.began + done.seconds:.6f}")
    if not any("penstock" in line for line in loaded):
        raise Failure("the binary is stripped, so its profile has no names")
    listing.write_text("\n".join(loaded))
    return {
        "provenance_percent": share(PROVENANCE, loaded),
        "provenance_with_pauses_percent": share(PROVENANCE, functions()),
        "kernel_percent": share(re.compile(r"\[k\]"), loaded),
    }


def fio(settings: Settings) -> Row:
    """As many writes at once as `bulk` has connections, each direct and durable. Like a node, it writes over old space."""
    row = Row("bulk", FIO)
    flags = "rw=write bs=4m iodepth=8 ioengine=io_uring direct=1 sync=dsync size=1g"
    command = ["fio", "--name=bulk", "--output-format=json", *(f"--{flag}" for flag in flags.split())]
    with settings.directory() as home:
        subprocess.run(command, cwd=home, check=True, capture_output=True)
        for _ in range(ROUNDS):
            report = subprocess.check_output([*command, "--time_based", f"--runtime={BULK_SECONDS}"], cwd=home)
            written = json.loads(report)["jobs"][0]["write"]
            row.add(rate=written["iops"], mb=written["bw_bytes"] / 1e6)
    return row
