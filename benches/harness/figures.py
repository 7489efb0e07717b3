"""What is measured, and under which settings."""

from __future__ import annotations

import os
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
ROUNDS = 3
PENSTOCK, ONE_SHARD, NIFI, SYNCED_NIFI = "Penstock", "Penstock, one shard", "NiFi", "NiFi, syncing"
DISK_RSYSLOG, MEMORY_RSYSLOG, FIO, QUINN = "rsyslog, disk queue", "rsyslog, memory queue", "fio", "A bare quinn stream"


@dataclass(frozen=True)
class Settings:
    penstock: Path
    bare_quinn: Path
    scratch: Path
    out: Path
    seconds: int
    jvm_warm_up: int
    is_alone: bool

    @contextmanager
    def directory(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="bench-", dir=self.scratch) as path:
            yield Path(path)
        os.sync()


@dataclass
class Row:
    """One program's figures for one workload. Each has a sample for every round."""

    workload: str
    program: str
    samples: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))

    def add(self, **figures: float) -> None:
        for name, value in figures.items():
            self.samples[name].append(value)

    def median(self, name: str) -> float:
        return statistics.median(self.samples[name])

    def spread(self, name: str) -> float:
        """Half the range, as a share of the median."""
        return (max(self.samples[name]) - min(self.samples[name])) / 2 / (self.median(name) or 1)
