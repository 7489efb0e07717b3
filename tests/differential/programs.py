"""The little that is particular to each program: how it says that it refuses a component, and that it is ready."""

from __future__ import annotations

import json
import shlex
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import peers
import yaml
from cases import HERE, Spec
from node import Failure, Node
from trial import Trial

NIFI = HERE.parent / "nifi/nifi"
Build = Callable[[list[Trial]], Spec]


def refuse(trials: list[Trial], component: str, why: str) -> None:
    trial = next((trial for trial in trials if trial.id == component.partition(".")[0]), None)
    if trial is None:
        raise Failure(f"the flow around the cases is refused: {component}: {why}")
    trial.refusal = f"{trial.refusal}; {why}" if trial.refusal else why


def write(flow: Spec, scratch: Path) -> Path:
    path = scratch / "flow.yaml"
    path.write_text(yaml.dump(flow, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False))
    return path


@contextmanager
def running(command: list[str], flow: Path, options: list[str]) -> Iterator[Node]:
    node = Node(shlex.join(command), flow, [flow.parent / "data"], flow.parent / "log", options)
    try:
        node.wait_until(node.healthy, 3600, "/health to answer 200")
        yield node
    finally:
        node.kill()


@contextmanager
def penstock(program: Path, trials: list[Trial], build: Build, scratch: Path) -> Iterator[Node]:
    """It runs no flow that has a problem, so the cases that it refuses are left out."""
    verdict = subprocess.run([program, "validate", "--json", write(build(trials), scratch)], stdout=subprocess.PIPE)
    for problem in json.loads(verdict.stdout)["problems"]:
        refuse(trials, problem["component"], problem["message"])
    flow = write(build([trial for trial in trials if trial.refusal is None]), scratch)
    with running([str(program)], flow, ["--shards", "2"]) as node:
        yield node


@contextmanager
def nifi(program: Path, trials: list[Trial], build: Build, scratch: Path) -> Iterator[Node]:
    api = f"{peers.LOOPBACK}:{peers.free_port()}"
    # Idle processors poll, and there are thousands.
    options = ["--api", api, "--memory", "1500MB", "--set", "nifi.bored.yield.duration=500 millis"]

    def ask(path: str) -> Spec:
        with urllib.request.urlopen(f"http://{api}/nifi-api/{path}") as response:
            return dict(json.load(response))

    def unstarted() -> dict[str, str]:
        status = ask("flow/process-groups/root/status")["processGroupStatus"]["aggregateSnapshot"]
        snapshots = [entry["processorStatusSnapshot"] for entry in status["processorStatusSnapshots"]]
        return {it["id"]: it["runStatus"] for it in snapshots if it["runStatus"] != "Running"}

    with running([str(program), "--stand-ins"], write(build(trials), scratch), options) as node:
        # What needs a service is invalid until that is enabled.
        before = None
        while (waiting := unstarted()) != before or "Validating" in waiting.values():
            before = waiting
            time.sleep(5)
        for identifier in waiting:
            component = ask(f"processors/{identifier}")["component"]
            refuse(trials, component["name"], "; ".join(component.get("validationErrors") or ["it does not start"]))
        yield node
