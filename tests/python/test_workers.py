"""What can go wrong with a worker."""

import os
import signal
from pathlib import Path

import pytest
from rig import until
from workshop import Workshop, is_alive, processor

FRAGILE = """
kept = []
def transform(self, context, file):
    text = file.getContentsAsBytes().decode()
    if text == "exit":
        os._exit(7)
    if text == "fault":
        import ctypes
        ctypes.string_at(0)
    while text == "hang":
        context.newPropertyValue("${now()}").evaluateAttributeExpressions()
        time.sleep(0.01)
    if text == "bloat":
        self.kept.append(b"x" * (400 << 20))
        time.sleep(9999)
    if text == "leak":
        self.kept.append(b"x" * (10 << 20))
    if text == "verbose":
        return Result("success", {"k": "é" * (9 << 20)})
    if text == "surrogate":
        return Result("success", {"k": "\\ud800"})
    return Result("success", {"pid": os.getpid()})
"""


def run_on_one_batch(shop: Workshop, contents: list[str], limits: dict[str, str]) -> None:
    shop.put("a.py", processor("Fragile", FRAGILE))
    shop.run(shop.around("Fragile", limits))
    shop.switch("STOPPED")
    shop.send(*contents)
    shop.switch("RUNNING")


@pytest.mark.parametrize(
    ("poison", "limits", "told"),
    [
        ("exit", {}, "exited with 7"),
        ("fault", {}, "signal 11"),
        ("hang", {"Python Timeout": "3 sec"}, "took over 3s"),
        ("bloat", {"Python Memory Limit": "200 MB"}, "over 200 MB of memory"),
        ("verbose", {}, "attributes are limited"),
        ("surrogate", {}, "UnicodeEncodeError"),
    ],
)
def test_a_poison_flowfile_fails_alone(shop: Workshop, poison: str, limits: dict[str, str], told: str) -> None:
    good = [f"{number:02}" for number in range(40)]
    run_on_one_batch(shop, [*good[:20], poison, *good[20:]], limits)
    assert [it.content.decode() for it in shop.arrived("success", 40)] == good
    assert shop.texts("failure", 1) == [poison]
    shop.warned(told)


def test_a_leak_has_workers_replaced_and_blames_no_flowfile(shop: Workshop) -> None:
    run_on_one_batch(shop, ["leak"] * 60, {"Python Memory Limit": "200 MB"})
    assert len({it.attributes["pid"] for it in shop.arrived("success", 60)}) > 1 and not shop.queued("failure")


def test_a_worker_that_has_grown_is_stopped_before_its_limit(shop: Workshop) -> None:
    shop.put("a.py", processor("Fragile", FRAGILE))
    shop.run(shop.around("Fragile", {"Python Memory Limit": "200 MB"}))
    for count in range(1, 16):
        shop.send("leak")
        until("its result", lambda: len(shop.queued("success")) == count)
    assert "is replaced" in shop.log() and "killed" not in shop.log()


def test_a_crash_keeps_the_flowfile_if_failure_would_drop_it(shop: Workshop) -> None:
    shop.put("a.py", processor("Fragile", FRAGILE))
    flow = shop.around("Fragile", ends=("success",), penalty="1 hour")
    flow["processors"]["It"]["routes"]["failure"] = "drop"
    shop.run(flow)
    shop.send("exit", "a")
    assert shop.texts("success", 1) == ["a"] and shop.texts("It", 1) == ["exit"]


def test_a_worker_that_is_killed_is_replaced(shop: Workshop) -> None:
    run_on_one_batch(shop, ["a"], {})
    os.kill(int(shop.arrived("success", 1)[0].attributes["pid"]), signal.SIGKILL)
    shop.send("b")
    assert shop.texts("success", 2) == ["a", "b"] and not shop.queued("failure")


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_busy_worker_and_its_children_end_and_the_flowfile_stays(shop: Workshop, ending: str) -> None:
    pids = shop.home / "pids"
    body = f"""
    def transform(self, context, file):
        if not os.path.exists("{pids}"):
            import subprocess
            child = subprocess.Popen(["sleep", "9999"])
            Path("{pids}.new").write_text(f"{{os.getpid()}} {{child.pid}}")
            os.rename("{pids}.new", "{pids}")
            child.wait()
        return Result("success")
    """
    shop.put("a.py", processor("Busy", body))
    shop.run(shop.around("Busy"))
    shop.send("a")
    until("the worker", pids.exists)
    shop.kill() if ending == "kill" else shop.switch("STOPPED")
    until("both to end", lambda: not any(is_alive(int(pid)) for pid in pids.read_text().split()))
    shop.run() if ending == "kill" else shop.switch("RUNNING")
    assert shop.texts("success", 1) == ["a"]


def test_whatever_python_has_seen_is_durable(shop: Workshop) -> None:
    seen = shop.home / "seen"
    body = f"""
    def transform(self, context, file):
        with open("{seen}", "a") as seen:
            print(file.getAttribute("uuid"), file=seen)
        if not os.path.exists("{seen}.once"):
            Path("{seen}.once").touch()
            os.kill(os.getppid(), 9)
        return Result("success")
    """
    shop.put("a.py", processor("Effect", body))
    flow = shop.around("Effect")
    flow["processors"]["In"] = {"type": "GenerateFlowFile", "schedule": "1 hour", "routes": {"success": "It"}}
    shop.launch(flow)
    until("the node to be killed", lambda: shop.node and shop.node.process.poll() is not None)
    first = seen.read_text().split()[0]
    shop.run()
    until("the same FlowFile", lambda: any(path.endswith(first) for path in shop.queued("success")))


def test_concurrent_tasks_are_processes(shop: Workshop) -> None:
    meeting = Path(shop.home / "meeting")
    meeting.mkdir()
    body = f"""
    def transform(self, context, file):
        Path("{meeting}", str(os.getpid())).touch()
        while len(os.listdir("{meeting}")) < 3:
            time.sleep(0.01)
        return Result("success", contents=",".join(name for name in os.environ if name.startswith("PENSTOCK_")))
    """
    shop.put("a.py", processor("Meet", body))
    shop.run(shop.around("Meet", concurrent_tasks=3))
    shop.send("a", "b", "c", "d")
    assert shop.texts("success", 4) == [""] * 4 and len(os.listdir(meeting)) == 3


def test_in_a_stateless_group(shop: Workshop) -> None:
    shop.put("a.py", processor("Fragile", FRAGILE))
    flow = shop.around("Fragile")
    it = {**flow["processors"].pop("It"), "routes": {"success": "Good", "failure": "Bad"}}
    flow["processors"]["In"]["routes"]["success"] = "Group/Start"
    ports = {"input-ports": {"Start": {"route": "It"}}, "output-ports": {"Good": {}, "Bad": {}}}
    group = {"engine": "stateless", **ports, "processors": {"It": it}, "routes": {"Good": "success", "Bad": "failure"}}
    shop.run({**flow, "groups": {"Group": group}})
    shop.send("a", "exit", "b")
    assert shop.texts("success", 2) == ["a", "b"] and shop.texts("failure", 1) == ["exit"]
