"""The FlowFiles that the node has sent, and what has become of them."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Mapping
from typing import Any

from nifiapi.__jvm__ import HashMap

from penstock_worker.link import Link, Message

PIECE_BYTES = 1 << 20
PLAIN_REFERENCE = re.compile(r"\$\{([A-Za-z_][\w.-]*)\}")


class Content:
    """Bytes that the node holds under a number. Small ones are here too."""

    def __init__(self, link: Link, number: int, size: int, at_hand: bytes | None) -> None:
        self.link, self.number, self.size, self.at_hand = link, number, size, at_hand

    def open(self) -> io.BufferedIOBase:
        return io.BufferedReader(ContentReader(self), PIECE_BYTES) if self.at_hand is None else io.BytesIO(self.at_hand)

    def whole(self) -> bytes:
        return self.open().read(self.size) if self.at_hand is None else self.at_hand


class ContentReader(io.RawIOBase):
    def __init__(self, content: Content) -> None:
        self._content, self._offset = content, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        length = min(len(buffer), PIECE_BYTES, self._content.size - self._offset)
        if length:
            wanted = {"content": self._content.number, "offset": self._offset, "length": length}
            buffer[:length] = self._content.link.ask("Read", wanted)[1]
            self._offset += length
        return length


class ContentWriter(io.RawIOBase):
    """Streams new content to the node, which drops it unless a FlowFile is given it."""

    def __init__(self, batch: Batch) -> None:
        self._link, self._number, self._size = batch.link, batch.next_content(), 0
        self._pending = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        view = memoryview(data.encode() if isinstance(data, str) else data).cast("B")
        for start in range(0, len(view), PIECE_BYTES):
            if len(self._pending) >= PIECE_BYTES:
                self._send(is_last=False)
            self._pending += view[start : start + PIECE_BYTES]
        self._size += len(view)
        return len(view)

    def finish(self) -> Content:
        self._send(is_last=True)
        return Content(self._link, self._number, self._size, None)

    def _send(self, is_last: bool) -> None:
        self._link.tell("Write", {"content": self._number, "is_last": is_last}, bytes(self._pending), at_once=False)
        self._pending.clear()


class FlowFile:
    def __init__(self, number: int, attributes: dict[str, str], content: Content) -> None:
        self.number, self.known, self.attributes = number, attributes, dict(attributes)
        self.content, self.is_penalized = content, False

    def __str__(self) -> str:
        return f"FlowFile {self.attributes['uuid']}"

    def getAttribute(self, name: str) -> str | None:
        return self.attributes.get(name)

    def getAttributes(self) -> HashMap:
        return HashMap(self.attributes)

    def getSize(self) -> int:
        return self.content.size

    def getContentsAsBytes(self) -> bytes:
        return self.content.whole()

    def getContentsAsReader(self) -> LineReader:
        return LineReader(self.content.open(), encoding="utf-8", errors="replace")  # type: ignore[arg-type]

    def put(self, attributes: Mapping[str, Any] | None) -> None:
        self.attributes.update(as_attributes(attributes))

    def move(self, to: str | None) -> Message:
        """Its edits and where it goes, for the node. With no relationship it is removed."""
        edits: dict[str, str | None] = {name: None for name in self.known if name not in self.attributes}
        edits.update((name, value) for name, value in self.attributes.items() if self.known.get(name) != value)
        return {"file": self.number, "to": to, "edits": edits, "content": self.content.number, "is_penalized": self.is_penalized}


def as_attributes(given: Mapping[str, Any] | None) -> dict[str, str]:
    pairs = ((str(name), value) for name, value in (given or {}).items() if value is not None and name != "uuid")
    return {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in pairs}


class LineReader(io.TextIOWrapper):
    def readLine(self) -> str | None:
        line = self.readline()
        return line.removesuffix("\n") if line else None


class Batch:
    """One order's FlowFiles and state. A worker has one, which the API's contexts hold as their host."""

    def __init__(self, link: Link) -> None:
        self.link = link
        self.begin([], b"")

    def begin(self, files: Iterable[Message], body: bytes) -> None:
        self.files: list[FlowFile] = []
        offset = 0
        for number, file in enumerate(files):
            at_hand = body[offset : offset + file["size"]] if file["is_inline"] else None
            offset += len(at_hand or b"")
            self.files.append(FlowFile(number, file["attributes"], Content(self.link, number, file["size"], at_hand)))
        self.taken, self.contents, self.is_yielding = 0, len(self.files), False
        self._state: dict[str, str] | None = None
        self._new_state: dict[str, str] | None = None

    def take(self, most: int) -> list[FlowFile]:
        files = self.files[self.taken : self.taken + max(most, 0)]
        self.taken += len(files)
        return files

    def create(self, parents: list[FlowFile]) -> FlowFile:
        made = self.link.ask("Create", {"parents": [parent.number for parent in parents]})[0]
        file = FlowFile(made["file"], made["attributes"], self.store(b""))
        if parents:
            agreed = set.intersection(*(set(parent.attributes.items()) for parent in parents))
            file.attributes = {**(file.known if len(parents) > 1 else {}), **dict(agreed), "uuid": file.known["uuid"]}
        return file

    def next_content(self) -> int:
        self.contents += 1
        return self.contents - 1

    def store(self, data: bytes) -> Content:
        writer = ContentWriter(self)
        writer.write(data)
        content = writer.finish()
        content.at_hand = None if data else b""
        return content

    def succeed(self, moves: list[Message], keeps_original: bool = False) -> None:
        outcome = {"moves": moves, "keeps_original": keeps_original, "state": self._new_state}
        if self._new_state is None:
            self.link.tell("Done", outcome)
        elif self.link.ask("Done", outcome)[0]:
            self._state = self._new_state
        self._new_state = None

    def fail(self, files: list[FlowFile], cause: str | None, penalizes: bool = True) -> None:
        """With no cause it is a rollback."""
        self._new_state = None
        self.link.tell("Failed", {"files": [file.number for file in files], "cause": cause, "penalizes": penalizes})

    def evaluate(self, name: str | None, text: str, subject: Any) -> str:
        attributes = subject.attributes if isinstance(subject, FlowFile) else as_attributes(subject)
        plain = PLAIN_REFERENCE.fullmatch(text)
        if plain and plain[1] in attributes:
            return attributes[plain[1]]
        question: Message = {"property": name, "text": text, "file": None, "attributes": {}}
        if isinstance(subject, FlowFile) and attributes == subject.known and subject.content.number == subject.number:
            question["file"] = subject.number
        else:
            size = {"fileSize": str(subject.getSize())} if isinstance(subject, FlowFile) else {}
            question["attributes"] = {**attributes, **size}
        return str(self.link.ask("Evaluate", question)[0])

    def look_up(self, name: str, keys: Mapping[str, Any]) -> Any:
        return self.link.ask("LookUp", {"property": name, "keys": dict(keys)})[0]

    def state(self) -> Mapping[str, str]:
        if self._state is None:
            self._state = self.link.ask("State", {})[0]
        return self._state if self._new_state is None else self._new_state

    def set_state(self, state: dict[str, str]) -> None:
        self.state()
        self._new_state = state

    def back_off(self) -> None:
        self.is_yielding = True
