"""The loop of a process: each order is answered by calls to the node, and then by `End`."""

import contextlib
import logging
import sys
import time
from pathlib import Path
from typing import Any

from penstock_worker import declaration
from penstock_worker.batch import Batch
from penstock_worker.link import Link, Message
from penstock_worker.log import Forwarder, Logger, explain
from penstock_worker.processor import Processor
from penstock_worker.script import Script

# Results wait for the end of their batch to be committed.
LONGEST_BATCH_SECONDS = 0.25


def serve() -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("Python 3.10 or later is needed")
    # If the machine runs out of memory, the kernel should kill this, and not the node.
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    link = Link()
    worker = Worker(link)
    while True:
        order, body = link.receive()
        worker.batch.begin(order.get("files", []) if order["order"] == "run" else [], body)
        try:
            value, cause = getattr(worker, order["order"])(order), None
        except Exception as error:
            value, cause = None, explain(error)
        link.tell("End", {"value": value, "cause": cause, "is_yielding": worker.batch.is_yielding})


class Worker:
    """It has a method for each order."""

    running: Processor | Script

    def __init__(self, link: Link) -> None:
        self.link, self.batch = link, Batch(link)

    def survey(self, order: Message) -> Any:
        from penstock_worker.survey import survey

        return survey(order)

    def install(self, order: Message) -> Any:
        from penstock_worker.environment import install

        return install(order)

    def describe(self, order: Message) -> Any:
        return declaration.describe(declaration.instantiate(order["source"], Logger(self.link)), order["source"]["kind"])

    def check(self, order: Message) -> Any:
        return declaration.check(declaration.instantiate(order["source"], Logger(self.link)), self.batch, order)

    def start(self, order: Message) -> None:
        logger = Logger(self.link, order["is_debug"])
        logging.basicConfig(handlers=[Forwarder(logger)], format="%(name)s: %(message)s")
        self.running = (Script if "script" in order else Processor)(order, self.batch, logger)
        self.batch.succeed([])

    def run(self, order: Message) -> None:
        batch, end = self.batch, time.monotonic() + LONGEST_BATCH_SECONDS
        while True:
            taken = batch.taken
            self.running.trigger()
            if order["is_single"] or batch.is_yielding or batch.taken in (taken, len(batch.files)) or time.monotonic() > end:
                return

    def stop(self, _: Message) -> None:
        self.running.stop()
        self.batch.succeed([])
