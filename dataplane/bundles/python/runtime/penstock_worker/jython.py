"""Stand-ins for the few Java classes without which a Jython script cannot read content or keep state.

`src/execute_script.rs` refuses a script that imports any other.
"""

import io
import shutil
import sys
from types import ModuleType
from typing import Any

from nifiapi.componentstate import Scope


class Callback:
    pass


class StandardCharsets:
    UTF_8, UTF_16, UTF_16BE, UTF_16LE, ISO_8859_1, US_ASCII = "utf-8", "utf-16", "utf-16-be", "utf-16-le", "latin-1", "ascii"


class IOUtils:
    @staticmethod
    def toByteArray(stream: Any) -> bytes:
        return bytes(stream.read())

    @staticmethod
    def toString(stream: Any, charset: str = "utf-8") -> str:
        return IOUtils.toByteArray(stream).decode(charset, "replace")

    @staticmethod
    def readLines(stream: Any, charset: str = "utf-8") -> list[str]:
        return [line.removesuffix("\n") for line in io.StringIO(IOUtils.toString(stream, charset), newline=None)]

    @staticmethod
    def write(data: str | bytes, stream: Any, charset: str = "utf-8") -> None:
        stream.write(data.encode(charset) if isinstance(data, str) else data)

    copy = staticmethod(shutil.copyfileobj)


PACKAGES: dict[str, dict[str, object]] = {
    "org.apache.nifi.processor.io": dict.fromkeys(("StreamCallback", "InputStreamCallback", "OutputStreamCallback"), Callback),
    "org.apache.nifi.components.state": {"Scope": Scope},
    "org.apache.commons.io": {"IOUtils": IOUtils},
    "java.nio.charset": {"StandardCharsets": StandardCharsets},
    "java.io": {},
}


def install() -> None:
    for package, classes in PACKAGES.items():
        parts = package.split(".")
        for depth, part in enumerate(parts):
            name = ".".join(parts[: depth + 1])
            module = sys.modules.setdefault(name, ModuleType(name))
            if depth:
                setattr(sys.modules[".".join(parts[:depth])], part, module)
        vars(sys.modules[package]).update(classes)
