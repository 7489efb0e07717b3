"""The programs that run a workload."""

from __future__ import annotations

import json
import shlex
import subprocess
import time
import urllib.request
from pathlib import Path

from node import Node, accepts, free_port

from .figures import DISK_RSYSLOG, MEMORY_RSYSLOG, NIFI, ONE_SHARD, PENSTOCK, ROOT, SYNCED_NIFI, Settings

# As the `syslog` flow does, it parses, routes by severity, and ends a gzip file of level 1 after each 2,000 messages.
# Writing nothing to the next file closes the last.
RSYSLOG = """\
global(workDirectory="HOME")
module(load="imptcp" threads="1")
input(type="imptcp" address="127.0.0.1" port="PORT" ruleset="triage")
template(name="path" type="string" string="HOME/out/%$.file%.gz")
template(name="text" type="list") { property(name="$.text") }
ruleset(name="write") {
  action(type="omfile" dynaFile="path" dynaFileCacheSize="1" template="text" zipLevel="1" ioBufferSize="512k"
         flushOnTXEnd="off")
}
ruleset(name="triage" QUEUE queue.dequeueBatchSize="2048" queue.workerThreads="1" queue.timeoutEnqueue="86400000") {
  if $syslogseverity <= 3 then set $.route = "urgent";
  set $.n = $/n + 0;
  set $/n = $.n + 1;
  set $.file = $.n / 2000;
  set $.text = $rawmsg & "\\n";
  call write
  if $.n % 2000 == 1999 then {
    set $.file = $.file + 1;
    set $.text = "";
    call write
  }
}
"""
QUEUES = {
    DISK_RSYSLOG: 'queue.type="Disk" queue.filename="queue" queue.maxFileSize="64m" queue.size="100000"',
    MEMORY_RSYSLOG: 'queue.type="FixedArray" queue.size="100000"',
}


class Program(Node):
    def taken_by(self, component: str) -> float:
        return self.metric(f'penstock_component_flowfiles_in_total{{component="{component}"')

    def finished(self, names: list[str]) -> list[str]:
        """Those of the output's files that it no longer writes to."""
        return [name for name in names if not name.startswith(".")]


class NiFi(Program):
    def __init__(self, flags: str, flow: Path, home: Path, options: list[str]) -> None:
        self.api = f"127.0.0.1:{free_port()}"
        program = f"env TMPDIR={shlex.quote(str(home))} {shlex.quote(str(ROOT / 'tests/nifi/nifi'))} {flags}"
        super().__init__(program, flow, [home / "data"], home / "log", options, self.api)

    def taken_by(self, component: str) -> float:
        """NiFi counts the last five minutes, which is longer than it runs here."""
        with urllib.request.urlopen(f"http://{self.api}/nifi-api/flow/process-groups/root/status", timeout=60) as reply:
            processors = json.load(reply)["processGroupStatus"]["aggregateSnapshot"]["processorStatusSnapshots"]
        statuses = (it["processorStatusSnapshot"] for it in processors)
        return float(sum(it["flowFilesIn"] for it in statuses if it["name"] == component))


class Rsyslog(Program):
    def __init__(self, queue: str, home: Path, port: int) -> None:
        self.port, self.log, self.started = port, home / "log", time.monotonic()
        (home / "rsyslog.conf").write_text(RSYSLOG.replace("QUEUE", queue).replace("PORT", str(port)).replace("HOME", str(home)))
        with self.log.open("wb") as log:
            command = ["rsyslogd", "-n", "-iNONE", "-f", str(home / "rsyslog.conf")]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def healthy(self) -> bool:
        return accepts(self.port)

    def finished(self, names: list[str]) -> list[str]:
        return sorted(names, key=lambda name: int(name.removesuffix(".gz")))[:-1]


def launch(settings: Settings, program: str, workload: str, home: Path, port: int, wrapper: str = "") -> Program:
    if program in QUEUES:
        return Rsyslog(QUEUES[program], home, port)
    flow = ROOT / "benches/workloads" / f"{'http' if workload == 'bulk' else workload}.yaml"
    values = {"port": port, "in": home / "in", "out": home / "out"}
    options = [f"--param={name}={value}" for name, value in values.items() if f"#{{{name}}}" in flow.read_text()]
    if program in (NIFI, SYNCED_NIFI):
        return NiFi("--sync" if program == SYNCED_NIFI else "", flow, home, options)
    return penstock(settings, flow, home, options + {PENSTOCK: [], ONE_SHARD: ["--shards=1"]}[program], wrapper)


def penstock(settings: Settings, flow: Path, home: Path, options: list[str], wrapper: str = "") -> Program:
    return Program(f"{wrapper} {shlex.quote(str(settings.penstock))}", flow, [home / "data"], home / "log", options)
