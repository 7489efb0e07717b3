"""Measure Penstock beside its peers, and write tables.md, speed.svg and the profiles. The default is every part.

  http          1 KiB POSTs from wrk on 256 connections
  lines         200 B lines, each a FlowFile, from files to files
  syslog        200 B messages on 4 TCP connections, to gzip files
  records       CSV rows to JSON lines
  bulk          4 MiB POSTs from wrk on 8 connections
  site-to-site  FlowFiles of 1 KiB and of 64 MiB between two nodes
  growth        ten times the backlog, the connections and the processors
  footprint     the time to start, idle memory and the binary's size
  instructions  callgrind's counts for each FlowFile

It exits with 1 if an input did not arrive. A goal that is missed shows in the table.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from node import Failure

from . import report
from .figures import ROOT, Row, Settings
from .footprint import footprint
from .growth import growth
from .instructions import instructions
from .race import WORKLOADS, race
from .sites import site_to_site

PARTS: dict[str, Callable[[Settings], Iterator[Row]]] = {
    **{workload: partial(race, workload=workload) for workload in WORKLOADS},
    "site-to-site": site_to_site,
    "growth": growth,
    "footprint": footprint,
    "instructions": instructions,
}


def main() -> int:
    parser = argparse.ArgumentParser("benches/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--alone", action="store_true", help="leave out the peers, while tuning")
    parser.add_argument("--seconds", type=int, default=5, choices=range(1, 31), metavar="1..30", help="of a round [default: 5]")
    parser.add_argument("--jvm-warm-up", type=int, default=40, metavar="SECONDS", help="[default: 40]")
    parser.add_argument("--scratch", type=Path, default="/var/tmp", help="a directory on the disk to measure [default: /var/tmp]")
    parser.add_argument("--out", type=Path, default=ROOT / "target/bench", help="[default: target/bench]")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part `{min(unknown)}`")
    penstock = Path(os.environ.get("PENSTOCK", ROOT / "target/dist/penstock")).resolve()
    bare_quinn, out = ROOT / "target/release/examples/bare_quinn", args.out.resolve()
    settings = Settings(penstock, bare_quinn, args.scratch.resolve(), out, args.seconds, args.jvm_warm_up, args.alone)
    out.mkdir(parents=True, exist_ok=True)
    rows, status = [], 0
    for part in args.parts or PARTS:
        try:
            for row in PARTS[part](settings):
                rows.append(row)
                print(
                    f"{row.workload}, {row.program}:",
                    *(f"{it} {report.cell(row, it)}" for it in row.samples),
                    sep="  ",
                    flush=True,
                )
                (out / "samples.json").write_text(json.dumps([vars(row) for row in rows], indent=1))
        except Failure as failure:
            print(f"{part}: FAILED: {failure}", file=sys.stderr)
            status = 1
    (out / "tables.md").write_text(report.tables(rows))
    report.chart(rows, out / "speed.svg")
    print(f"\n{report.tables(rows)}")
    return status


if __name__ == "__main__":
    sys.exit(main())
