"""A component's log. Warnings and errors become bulletins."""

import logging
import sys
import traceback
from pathlib import Path
from typing import Any

from penstock_worker.link import Link

MAX_CHARACTERS = 16_000
RUNTIME = str(Path(__file__).parents[1])


def printable(text: str) -> str:
    return text[:MAX_CHARACTERS].encode(errors="replace").decode()


def explain(error: BaseException) -> str:
    """One line, with the last place in users' code."""
    frames = [it for it in traceback.extract_tb(error.__traceback__) if not it.filename.startswith((RUNTIME, "<frozen"))]
    own = [frame for frame in frames if not frame.filename.startswith((sys.prefix, sys.base_prefix))] or frames
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return printable(f"{type(error).__name__}: {error}") + place


class Logger:
    """As in NiFi, each `{}` of a message takes the next argument."""

    def __init__(self, link: Link, is_debug: bool = False) -> None:
        self._link, self._is_debug = link, is_debug

    def debug(self, message: object, *arguments: Any) -> None:
        if self._is_debug:
            self.write("Debug", message, arguments)

    def info(self, message: object, *arguments: Any) -> None:
        self.write("Info", message, arguments)

    def warn(self, message: object, *arguments: Any) -> None:
        self.write("Warn", message, arguments)

    def error(self, message: object, *arguments: Any) -> None:
        self.write("Error", message, arguments)

    def isDebugEnabled(self) -> bool:
        return self._is_debug

    trace, warning, isTraceEnabled = debug, warn, isDebugEnabled

    def write(self, level: str, message: object, arguments: tuple[Any, ...] = ()) -> None:
        values = [str(one) for given in arguments for one in (given if isinstance(given, list | tuple) else [given])]
        first, *pieces = str(message).split("{}", len(values))
        text = first + "".join(value + piece for value, piece in zip(values, pieces))
        text = printable(": ".join([text, *values[len(pieces) :]]))
        if self._link.is_forked():
            print(text, file=sys.stderr)
        else:
            self._link.tell("Log", {"level": level, "text": text})


class Forwarder(logging.Handler):
    """Sends on what Python's own `logging` is given."""

    def __init__(self, logger: Logger) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        levels = [(logging.ERROR, "Error"), (logging.WARNING, "Warn"), (logging.INFO, "Info")]
        self._logger.write(next((name for least, name in levels if record.levelno >= least), "Debug"), self.format(record))
