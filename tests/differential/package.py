"""FlowFile v3 packages, which carry attributes into a flow and out of it."""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import dataclass

MAGIC = b"NiFiFF3"
LONG = 0xFFFF


@dataclass
class FlowFile:
    content: bytes
    attributes: dict[str, str]


def pack(file: FlowFile, magic: bytes = MAGIC) -> bytes:
    def number(value: int) -> bytes:
        return value.to_bytes(2, "big") if value < LONG else b"\xff\xff" + value.to_bytes(4, "big")

    texts = [text.encode() for pair in file.attributes.items() for text in pair]
    header = number(len(file.attributes)) + b"".join(number(len(text)) + text for text in texts)
    return magic + header + len(file.content).to_bytes(8, "big") + file.content


def unpack(stream: io.BufferedReader, magic: bytes = MAGIC) -> Iterator[FlowFile]:
    """With no magic, it reads version 2."""

    def take(length: int) -> bytes:
        if len(data := stream.read(length)) < length:
            raise ValueError("the package is cut short")
        return data

    def number() -> int:
        short = int.from_bytes(take(2), "big")
        return short if short < LONG else int.from_bytes(take(4), "big")

    while stream.peek(1):
        if take(len(magic)) != magic:
            raise ValueError("it is not a package")
        attributes = {take(number()).decode(): take(number()).decode() for _ in range(number())}
        yield FlowFile(take(int.from_bytes(take(8), "big")), attributes)
