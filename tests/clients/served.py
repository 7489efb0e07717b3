"""A node that serves its API over HTTPS on loopback, and the login that it shows."""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "checks"))
from node import Failure, accepts, free_port  # noqa: E402


@dataclass
class Served:
    url: str
    ca: Path
    password: str
    directory: Path


@contextmanager
def served(program: str, flow: str) -> Iterator[Served]:
    with tempfile.TemporaryDirectory() as name:
        directory, port = Path(name), free_port()
        log, ca = directory / "log", directory / "data/access/ca.pem"
        (directory / "flow.yaml").write_text(flow)
        command = [str(Path(program).resolve()), "run", "flow.yaml", "--health", "off", "--api", f"127.0.0.1:{port}"]
        with log.open("wb") as output, subprocess.Popen(command, cwd=directory, stderr=output) as process:
            try:
                deadline = time.monotonic() + 120
                while not ((login := re.search(r"password: (\S+)\n", log.read_text())) and ca.exists() and accepts(port)):
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise Failure("the node did not start")
                    time.sleep(0.05)
                yield Served(f"https://localhost:{port}/nifi-api", ca, login[1], directory)
                if process.poll() is not None or "panicked" in log.read_text(errors="replace"):
                    raise Failure("the node has failed")
            except Exception as error:
                error.add_note(f"the node's status is {process.poll()}, after:\n{log.read_text(errors='replace')[-4000:]}")
                raise
            finally:
                process.kill()
