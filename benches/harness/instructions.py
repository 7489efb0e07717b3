"""Instructions for each FlowFile, counted by callgrind, which other work on the machine hardly changes."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Iterator

from node import free_port

from .figures import PENSTOCK, Row, Settings
from .load import Lines, load_for
from .programs import launch


def instructions(settings: Settings) -> Iterator[Row]:
    """Each count leaves a file for callgrind_annotate. Atomic instructions are those that could share a cache line."""
    for workload in ("http", "lines", "syslog", "records"):
        with settings.directory() as home:
            port, counts = free_port(), settings.out / f"{workload}.callgrind"
            load = load_for(workload, home, port)
            flags = f"--tool=callgrind --fair-sched=yes --collect-bus=yes --callgrind-out-file={shlex.quote(str(home))}/counts"
            with launch(settings, PENSTOCK, workload, home, port, f"valgrind -q {flags}") as node:
                for order in ("--zero", "--dump"):
                    done = load.send(node, 4) if isinstance(load, Lines) else load.round(node, 5)
                    subprocess.run(["callgrind_control", order, str(node.process.pid)], check=True, capture_output=True)
            counts.write_bytes((home / "counts.1").read_bytes())
        executed, atomic = map(int, counts.read_text().rpartition("\ntotals:")[2].split())
        row = Row("instructions", workload)
        row.add(instructions=executed / done.items, atomic=atomic / done.items)
        yield row
