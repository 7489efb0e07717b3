"""Frames to and from the node: two lengths, JSON, and bytes."""

import json
import os
import struct
import threading
from typing import Any

Message = dict[str, Any]
LENGTHS = struct.Struct("<II")
MAX_FRAME_BYTES = 96 << 20
encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


class NodeError(Exception):
    """The node could not do what it was asked."""


class Link:
    def __init__(self) -> None:
        """Takes over standard input, so that neither users' code nor its child processes can read from the node."""
        descriptor = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._input, self._output = open(descriptor, "rb", closefd=False), open(descriptor, "wb", 1 << 16, closefd=False)
        self._lock, self._owner = threading.RLock(), os.getpid()

    def receive(self) -> tuple[Message, bytes]:
        lengths = self._input.read(LENGTHS.size)
        if len(lengths) < LENGTHS.size:
            os._exit(0)
        head, body = LENGTHS.unpack(lengths)
        return json.loads(self._input.read(head)), self._input.read(body)

    def tell(self, kind: str, fields: Message, body: bytes | memoryview = b"", *, at_once: bool = True) -> None:
        """If it raises, nothing was sent."""
        head = encode({kind: fields}).encode()
        if len(head) + len(body) > MAX_FRAME_BYTES:
            raise ValueError(f"a result may take at most {MAX_FRAME_BYTES >> 20} MB, apart from its content")
        if self.is_forked():
            raise RuntimeError("a forked process cannot talk to the node")
        with self._lock:
            self._output.write(LENGTHS.pack(len(head), len(body)) + head)
            self._output.write(body)
            if at_once:
                self._output.flush()

    def ask(self, kind: str, fields: Message) -> tuple[Any, bytes]:
        with self._lock:
            self.tell(kind, fields)
            answer, body = self.receive()
        if "error" in answer:
            raise NodeError(answer["error"])
        return answer["value"], body

    def is_forked(self) -> bool:
        return os.getpid() != self._owner
