"""A bench for components that name their FlowFiles, or have other relationships than `success` and `failure`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from bench import Bench, File
from rig import Daemon, Penstock, Sender, expect_all, until

BRISK = {"penalty": "50 ms", "yield": "50 ms"}


class FileBench(Bench):
    def source(self, name: str, kind: str, properties: Mapping[str, Any], *relationships: str, **settings: Any) -> None:
        super().source(name, kind, properties, *relationships, **{**BRISK, **settings})
        for relationship in relationships or ["success"]:
            rename, put = f"Rename {name} {relationship}", f"Put {name} {relationship}"
            self.processors[f"Pack {name} {relationship}"]["routes"]["success"] = rename
            self.processors[rename] = {
                "type": "UpdateAttribute",
                "properties": {"filename": "${uuid}"},
                "routes": {"success": put},
            }

    def fed(self, name: str, kind: str, properties: Mapping[str, Any], *relationships: str, **settings: Any) -> None:
        """One that gets what is posted to it."""
        self.source(name, kind, properties, *relationships, **settings)
        self.sinks.append(name)

    def named(self, name: str, count: int, relationship: str = "success", by: str = "filename") -> dict[str, File]:
        """Just so many FlowFiles, by an attribute."""
        return {file.attributes[by]: file for file in self.wait(name, count, relationship)}


def kill_both(penstock: Penstock, server: Daemon, move_on: Callable[[], object]) -> None:
    """Kills the node and then the server, each once more has arrived, and starts them again."""
    move_on()
    penstock.kill()
    penstock.start()
    move_on()
    logged = len(penstock.log())
    server.kill()
    until("the node to miss the server", lambda: "refused" in penstock.log()[logged:])
    server.start()
    move_on()


def check_sink(
    penstock: Penstock, server: Daemon, sender: Sender, flow: Mapping[str, Any], arrived: Callable[[], list[bytes]]
) -> None:
    """Nothing that the sender is promised may be lost, though both die. The flow's first processor is `Sink`."""

    def move_on() -> None:
        goal = len(arrived()) + 20
        until("more to arrive", lambda: len(arrived()) >= goal)

    penstock.start({**flow, "processors": {"Listen": sender.listener("Sink"), **flow["processors"]}})
    with sender:
        kill_both(penstock, server, move_on)
    expect_all(sender.acknowledged, arrived)


class SlowSender(Sender):
    """For sinks that take a round trip for each message."""

    def __init__(self, message: Callable[[int], bytes] = lambda number: b"message %d" % number) -> None:
        def after_a_pause(number: int) -> bytes:
            self.ended.wait(0.03)
            return message(number)

        super().__init__(after_a_pause)
