"""What a node takes before it has any work."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Iterator

from node import free_port

from .figures import PENSTOCK, Row, Settings
from .programs import launch


def footprint(settings: Settings) -> Iterator[Row]:
    row = Row("footprint", PENSTOCK)
    for _ in range(5):
        with settings.directory() as home, launch(settings, PENSTOCK, "http", home, free_port()) as node:
            time.sleep(2)
            row.add(ready_ms=node.ready_after * 1000, idle_mb=node.megabytes("VmRSS"), private_mb=node.megabytes("RssAnon"))
    with settings.directory() as home:
        subprocess.run(["strip", "-o", home / "stripped", settings.penstock], check=True)
        row.add(binary_mb=(home / "stripped").stat().st_size / 1e6)
    yield row
