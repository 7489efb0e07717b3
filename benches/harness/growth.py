"""What each FlowFile costs at ten times the backlog, the connections and the processors."""

from __future__ import annotations

import json
import subprocess
import time
from collections.abc import Iterator

from node import free_port

from .figures import PENSTOCK, ROUNDS, Row, Settings
from .load import Posts
from .programs import launch, penstock


def growth(settings: Settings) -> Iterator[Row]:
    for measure, small in ((backlog, 300_000), (connections, 256), (processors, 10)):
        for size in (small, 10 * small):
            row = Row(measure.__name__, f"{size:,}")
            measure(settings, size, row)
            yield row


def backlog(settings: Settings, count: int, row: Row) -> None:
    """They all queue before a disabled processor, and drain after a restart."""
    port = free_port()
    route = {"to": "Take", "back-pressure": 0, "back-pressure-size": "1 TB"}
    receive = {"type": "ListenTCP", "properties": {"Port": port}, "routes": {"success": route}}
    for _ in range(ROUNDS):
        with settings.directory() as home:
            cpu, peak = 0.0, 0.0
            for is_draining in (False, True):
                take = {"type": "UpdateAttribute", "enabled": is_draining, "routes": {"success": "drop"}}
                (home / "flow.yaml").write_text(json.dumps({"processors": {"Receive": receive, "Take": take}}))
                with penstock(settings, home / "flow.yaml", home, []) as node:
                    if is_draining:
                        node.wait_until(lambda: node.taken_by("Take") == count, 600, "the backlog to drain")
                    else:
                        load = [str(settings.penstock), "bench", "tcp", f"127.0.0.1:{port}", "--count", str(count)]
                        subprocess.run(load, check=True, capture_output=True)
                        node.wait_until(lambda: node.metric("penstock_queue_flowfiles") == count, 600, "the backlog")
                    cpu, peak = cpu + node.cpu_seconds(), max(peak, node.megabytes("VmHWM"))
                    node.process.terminate()
                    node.process.wait()
            row.add(cpu_us=cpu / count * 1e6, peak_mb=peak)


def connections(settings: Settings, count: int, row: Row) -> None:
    port = free_port()
    with settings.directory() as home, launch(settings, PENSTOCK, "http", home, port) as node:
        load = Posts(home, port, 1024, count)
        for done in [load.round(node, 3) for _ in range(1 + ROUNDS)][1:]:
            row.add(cpu_us=done.figures()["cpu_us"])
        row.add(peak_mb=node.megabytes("VmHWM"))


def processors(settings: Settings, count: int, row: Row) -> None:
    """A chain of them, of which each changes an attribute. The cost is for one hop."""
    chain: dict[str, object] = {
        f"P{n}": {"type": "UpdateAttribute", "properties": {"hop": n}, "routes": {"success": f"P{n - 1}" if n else "drop"}}
        for n in range(count)
    }
    chain["Make"] = {"type": "GenerateFlowFile", "properties": {"Batch Size": 1000}, "routes": {"success": f"P{count - 1}"}}
    with settings.directory() as home:
        (home / "flow.yaml").write_text(json.dumps({"processors": chain}))
        with penstock(settings, home / "flow.yaml", home, []) as node:
            readings = []
            for _ in range(1 + ROUNDS):
                time.sleep(2)
                readings.append((node.cpu_seconds(), node.metric('penstock_component_flowfiles_in_total{component="P')))
            for before, after in zip(readings, readings[1:]):
                row.add(cpu_us=(after[0] - before[0]) / (after[1] - before[1]) * 1e6)
            row.add(peak_mb=node.megabytes("VmHWM"))
