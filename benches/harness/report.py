"""The tables and the chart."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from pathlib import Path

from .figures import DISK_RSYSLOG, FIO, NIFI, ONE_SHARD, PENSTOCK, QUINN, SYNCED_NIFI, Row
from .race import WORKLOADS
from .sites import LARGE_LINK, SMALL_LINK

SPEEDS = {
    "rate": "FlowFiles/s",
    "mb": "MB/s",
    "cpu_us": "CPU each, µs",
    "p50": "p50, ms",
    "p99": "p99, ms",
    "p999": "p99.9, ms",
    "peak_mb": "Peak, MB",
}
USES = {
    "cores": "Cores",
    "stolen": "Stolen",
    "idle": "Idle",
    "disk_mb": "Written, MB/s",
    "kernel_percent": "Kernel, %",
    "provenance_percent": "Provenance, %",
    "provenance_with_pauses_percent": "With the pauses, %",
}
# For its workloads, each has the headings of its first two columns, and its figures.
TABLES: list[tuple[list[str], list[str], dict[str, str]]] = [
    ([*WORKLOADS, SMALL_LINK, LARGE_LINK], ["Workload", "Program"], SPEEDS),
    ([*WORKLOADS], ["Workload", "Program"], USES),
    (["backlog", "connections", "processors"], ["Growth in", "Size"], {"cpu_us": "CPU each, µs", "peak_mb": "Peak, MB"}),
    (["instructions"], ["Count", "Workload"], {"instructions": "For each FlowFile", "atomic": "Of which atomic"}),
]
FLAT = 1.25


def number(value: float) -> str:
    """Three digits."""
    places = 2 - math.floor(math.log10(value)) if value > 0 else 0
    return f"{round(value, places):,.{max(0, min(places, 3))}f}"


def goals(rows: list[Row]) -> Iterator[list[str]]:
    def of(workload: str, figure: str, program: str = PENSTOCK) -> float:
        return {(row.workload, row.program): row for row in rows}[workload, program].median(figure)

    def lead(workload: str, peer: str, figure: str = "rate") -> Callable[[], float]:
        return lambda: of(workload, figure) / of(workload, figure, peer)

    def rise(workload: str, figure: str) -> Callable[[], float]:
        sizes = [row.program for row in rows if row.workload == workload]
        return lambda: of(workload, figure, sizes[1]) / of(workload, figure, sizes[0])

    # A goal is a least value, or if it is negative a most.
    aims: list[tuple[str, Callable[[], float], float, str]] = [
        ("`http`, to NiFi", lead("http", NIFI), 20, "×"),
        ("`http`, NiFi's p99 to Penstock's", lambda: 1 / lead("http", NIFI, "p99")(), 20, "×"),
        ("`lines`, to NiFi", lead("lines", NIFI), 150, "×"),
        ("`lines`, two shards to one", lead("lines", ONE_SHARD), 1.8, "×"),
        ("`syslog`, to NiFi", lead("syslog", NIFI), 100, "×"),
        ("`syslog`, to rsyslog with a disk queue", lead("syslog", DISK_RSYSLOG), 1, "×"),
        ("`records`, to NiFi", lead("records", NIFI), 10, "×"),
        ("`bulk`, to fio", lambda: 100 * lead("bulk", FIO, "mb")(), 70, "%"),
        (f"{SMALL_LINK}, to NiFi", lead(SMALL_LINK, NIFI), 25, "×"),
        (f"{SMALL_LINK}, to NiFi when it syncs", lead(SMALL_LINK, SYNCED_NIFI), 25, "×"),
        (f"{LARGE_LINK}, to a bare quinn stream", lambda: 100 * lead(LARGE_LINK, QUINN, "mb")(), 85, "%"),
        ("Provenance's share of the CPU, at most", lambda: max(of(it, "provenance_percent") for it in WORKLOADS), -10, "%"),
        *(
            (f"{title} at ten times the {size}", rise(size, figure), -FLAT, "×")
            for size in ("backlog", "connections", "processors")
            for title, figure in (("CPU", "cpu_us"), ("Memory", "peak_mb"))
        ),
        ("Ready", lambda: of("footprint", "ready_ms"), -100, " ms"),
        ("Idle memory", lambda: of("footprint", "idle_mb"), -15, " MB"),
        ("Stripped binary", lambda: of("footprint", "binary_mb"), -25, " MB"),
    ]
    for title, measure, goal, unit in aims:
        try:
            value = measure()
        except LookupError:
            continue
        is_met = value >= goal if goal > 0 else value <= -goal
        yield [title, number(value) + unit, f"{'' if goal > 0 else 'under '}{abs(goal)}{unit}", "met" if is_met else "**missed**"]


def cell(row: Row, figure: str) -> str:
    if figure not in row.samples:
        return ""
    return number(row.median(figure)) + (f" ±{row.spread(figure):.0%}" if len(row.samples[figure]) > 1 else "")


def tables(rows: list[Row]) -> str:
    every = [(["Measure", "Result", "Goal", ""], list(goals(rows)))]
    for workloads, headings, figures in TABLES:
        own = [row for row in rows if row.workload in workloads and (figures is not USES or row.program == PENSTOCK)]
        lines = [[row.workload, row.program, *(cell(row, it) for it in figures)] for row in own]
        every.append(([*headings, *figures.values()], lines))
    whole = ([headings, ["---"] * len(headings), *lines] for headings, lines in every if lines)
    return "\n".join("".join(f"| {' | '.join(line)} |\n" for line in table) for table in whole)


def chart(rows: list[Row], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    panels = {name: own for name in TABLES[0][0] if (own := [row for row in rows if row.workload == name])}
    if not panels:
        return
    heights = [len(own) + 0.6 for own in panels.values()]
    figure = Figure(figsize=(8, 0.3 * sum(heights) + 0.3 * len(panels)), layout="constrained")
    for axes, (name, own) in zip(figure.subplots(len(panels), squeeze=False, height_ratios=heights).flat, panels.items()):
        measure = "mb" if name in ("bulk", LARGE_LINK) else "rate"
        values = [row.median(measure) for row in own]
        colours = ["#0b7285" if row.program.startswith(PENSTOCK) else "#adb5bd" for row in own]
        axes.bar_label(axes.barh([row.program for row in own], values, color=colours), list(map(number, values)), padding=4)
        axes.set_title(f"{name}, {SPEEDS[measure]}", loc="left", fontsize=10, fontweight="bold")
        axes.set(xticks=[], xlim=(0, 1.15 * max(values)), frame_on=False)
        axes.tick_params(length=0)
        axes.invert_yaxis()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "penstock"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
