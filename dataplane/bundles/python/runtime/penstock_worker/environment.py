"""Makes a processor's virtual environment."""

import ctypes
import fcntl
import hashlib
import subprocess
import sys
import venv
from pathlib import Path

from penstock_worker.link import Message
from penstock_worker.survey import write_durably


def install(order: Message) -> str:
    """Gives the environment's interpreter.

    An environment cannot be moved, so it is made in its place, under a lock that all processes share, and counts only
    once its last file is there. What an interrupted attempt left is cleared by the next.
    """
    dependencies: list[str] = order["dependencies"]
    listed = Path(order["requirements"]) if order["requirements"] else None
    wanted = (sys.version, sys.base_prefix, dependencies, listed.read_bytes() if listed else None)
    home = Path(order["cache"]) / "environments" / f"{order['name']}-{hashlib.sha256(repr(wanted).encode()).hexdigest()[:16]}"
    python, mark = home / "bin/python", home / "complete"
    home.parent.mkdir(exist_ok=True)
    with open(f"{home}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (mark.exists() and python.exists()):
            venv.EnvBuilder(clear=True, symlinks=True).create(home)
            write_durably(home / "pyvenv.cfg", (home / "pyvenv.cfg").read_bytes())
            if dependencies or listed:
                run("setting up pip", [str(python), "-Im", "ensurepip"], home)
                pip = [
                    str(python),
                    "-Im",
                    "pip",
                    "install",
                    "--quiet",
                    "--no-input",
                    "--disable-pip-version-check",
                    "--no-compile",
                ]
                run("pip", [*pip, *(["-r", str(listed)] if listed else []), *dependencies], listed.parent if listed else home)
                # Otherwise a power cut could leave the mark, and empty files.
                if ctypes.CDLL(None, use_errno=True).syncfs(lock.fileno()) != 0:
                    raise OSError(ctypes.get_errno(), f"cannot flush {home}")
            mark.touch()
    return str(python)


def run(doing: str, command: list[str], directory: Path) -> None:
    ended = subprocess.run(command, cwd=directory, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if ended.returncode != 0:
        raise RuntimeError(f"{doing} failed: {' '.join(ended.stdout[-1500:].split())}")
