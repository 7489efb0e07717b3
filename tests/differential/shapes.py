"""Writing down what was seen, so that only what differs by nature is lost."""

from __future__ import annotations

import grp
import hashlib
import json
import os
import pwd
import re
from dataclasses import dataclass, field

from contents import read
from package import FlowFile

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
CALENDAR = re.compile(r"\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b")
# Attributes and headers whose numbers always come from a clock or from the kernel.
VARYING = {
    *("merge.bin.age", "invokehttp.request.duration", "udp.sender.port", "wait.start.timestamp"),
    *("inactivityStartMillis", "inactivityDurationMillis", "EnforceOrder.startedAt", "Date", "http.headers.Date"),
}
USUAL = {"uuid": "<uuid>", "filename": "input", "path": "./"}
LONGEST = 700


def own_accounts() -> dict[str, str]:
    try:
        return {"file.owner": pwd.getpwuid(os.getuid()).pw_name, "file.group": grp.getgrgid(os.getgid()).gr_name}
    except KeyError:
        return {"file.owner": str(os.getuid()), "file.group": str(os.getgid())}


OWN = own_accounts()


@dataclass
class Shapes:
    """`places` are one case's directory and ports. `varies` names what else is compared by its shape."""

    varies: list[str]
    places: dict[str, str] = field(default_factory=dict)

    def line(self, label: str, *parts: object) -> str:
        return line(label, *map(self.of, parts))

    def file(self, file: FlowFile, kind: str | None = None) -> list[object]:
        """The usual core attributes are left out, and one that is missing is null."""
        attributes = dict.fromkeys(USUAL) | {name: self.text(value, name) for name, value in file.attributes.items()}
        unusual = {name: value for name, value in sorted(attributes.items()) if USUAL.get(name, ...) != value}
        return [self.of(read(kind, file.content)), unusual]

    def of(self, value: object, name: str = "content") -> object:
        if isinstance(value, FlowFile):
            return self.file(value)
        if isinstance(value, dict):
            return {key: self.of(item, key) for key, item in sorted(value.items())}
        if isinstance(value, list):
            return [self.of(item, name) for item in value]
        if isinstance(value, bytes):
            try:
                return self.text(value.decode(), name)
            except UnicodeDecodeError:
                return {"hex": shortened(value.hex())}
        return self.text(value, name) if isinstance(value, str) else value

    def text(self, text: str, name: str) -> str:
        if OWN.get(name) == text:
            return "<own>"
        for placeholder, place in self.places.items():
            text = re.sub(rf"(?<![0-9a-f]){re.escape(place)}(?![0-9a-f])", placeholder, text)
        text = UUID.sub("<uuid>", text)
        if f"{name} wholly" in self.varies:
            return "<text>" if text else ""
        if name in VARYING or name in self.varies:
            text = CALENDAR.sub("<name>", re.sub(r"\d+", "#", text))
        return shortened(text)


def line(label: str, *parts: object) -> str:
    return " ".join([f"{label}:", *(json.dumps(part, ensure_ascii=False) for part in parts if part != {})])


def shortened(text: str) -> str:
    if len(text) <= LONGEST:
        return text
    return f"{text[:20]}<{len(text)} in all, SHA-256 {hashlib.sha256(text.encode()).hexdigest()[:16]}>"
