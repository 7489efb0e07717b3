"""Content that a case makes with a YAML tag, and content that is compared by what it holds."""

from __future__ import annotations

import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

import package
from package import FlowFile

MODIFIED = 1714979288


def raw(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def flow_file(spec: Any) -> FlowFile:
    """From its content alone, or from a map of `content` and attributes."""
    attributes = dict(spec) if isinstance(spec, dict) else {"content": spec}
    return FlowFile(raw(attributes.pop("content", "")), {"filename": "input", "path": "./"} | attributes)


def make_tar(entries: dict[str, Any]) -> bytes:
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in entries.items():
            entry = tarfile.TarInfo(name)
            entry.type = tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE
            entry.size, entry.mtime, entry.mode = len(raw(content)), MODIFIED, 0o640
            entry.uname, entry.gname = "alice", "readers"
            archive.addfile(entry, io.BytesIO(raw(content)))
    return output.getvalue()


def make_zip(entries: dict[str, Any]) -> bytes:
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in entries.items():
            archive.writestr(zipfile.ZipInfo(name, (2024, 5, 6, 7, 8, 8)), content)
    return output.getvalue()


def make_avro(spec: dict[str, Any]) -> bytes:
    """A container whose records are one byte each. Every number in it is small enough for one byte too."""

    def counted(data: bytes) -> bytes:
        return bytes([2 * len(data)]) + data

    records, marker = bytes(map(int, spec["records"])), bytes(range(16))
    header = b"Obj\x01\x02" + counted(b"avro.schema") + counted(raw(spec["schema"])) + b"\0" + marker
    return header + bytes([2 * len(records)]) + counted(records) + marker


MAKERS: dict[str, Callable[[Any], str | bytes]] = {
    "text": lambda spec: str(spec[0]) * int(spec[1]),
    "avro": make_avro,
    "hex": bytes.fromhex,
    "latin1": lambda text: text.encode("latin-1"),
    "join": lambda parts: b"".join(map(raw, parts)),
    "repeat": lambda spec: raw(spec[0]) * int(spec[1]),
    "gzip": lambda text: gzip.compress(raw(text), mtime=0),
    "zlib": lambda text: zlib.compress(raw(text)),
    "bzip2": lambda text: bz2.compress(raw(text)),
    "xz": lambda text: lzma.compress(raw(text)),
    "lzma": lambda text: lzma.compress(raw(text), lzma.FORMAT_ALONE),
    "tar": make_tar,
    "zip": make_zip,
    "v3": lambda files: b"".join(package.pack(flow_file(file)) for file in files),
    "v2": lambda files: b"".join(package.pack(flow_file(file), b"") for file in files),
}


def read_tar(content: bytes) -> object:
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        return [
            [entry.name, f"{entry.mode & 0o7777:o}", "as given" if entry.mtime == MODIFIED else "now", file.read()]
            for entry in archive
            if (file := archive.extractfile(entry))
        ]


def read_zip(content: bytes) -> object:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return [[entry.filename, archive.read(entry)] for entry in archive.infolist()]


def read_avro(content: bytes) -> object:
    """The header's entries, and the records of all blocks, of what `make_avro` made or of a merge of such."""
    header, *blocks = content.split(content[-16:])
    stream = io.BytesIO(header.removeprefix(b"Obj\x01"))
    texts = [stream.read(stream.read(1)[0] // 2).decode() for _ in range(stream.read(1)[0])]
    return [dict(zip(texts[::2], texts[1::2], strict=True)), [record for block in blocks for record in block[2:]]]


READERS: dict[str, Callable[[bytes], object]] = {
    "avro": read_avro,
    "json": json.loads,
    "gzip": gzip.decompress,
    "zlib": zlib.decompress,
    "bzip2": bz2.decompress,
    "xz": lambda content: lzma.decompress(content, lzma.FORMAT_XZ),
    "lzma": lambda content: lzma.decompress(content, lzma.FORMAT_ALONE),
    "tar": read_tar,
    "zip": read_zip,
    "v3": lambda content: list(package.unpack(io.BufferedReader(io.BytesIO(content)))),
    "v2": lambda content: list(package.unpack(io.BufferedReader(io.BytesIO(content)), b"")),
    "size": len,
}


def read(kind: str | None, content: bytes) -> object:
    """Content that is not of that kind, such as an original beside its archive, stays as it is."""
    try:
        return {kind: READERS[kind](content)} if kind and content else content
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile):
        return content
