"""Finds the processors of a file or a package by parsing it, and keeps a copy for workers. It runs none of the code.

Workers run the copy, so a file that is half written or broken cannot reach a component that is running.
"""

import ast
import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import Any

from penstock_worker.link import Message

KINDS = {f"org.apache.nifi.python.processor.{kind}": kind for kind in ("FlowFileTransform", "FlowFileSource", "RecordTransform")}
MAX_SOURCE_BYTES = 8 << 20
REQUIREMENTS = "requirements.txt"


def survey(order: Message) -> list[Message]:
    """`files` are paths from `directory`. Each finding has a `name` and a `file`, and either an `error` or a `source`."""
    directory, names = Path(order["directory"]), order["files"]
    texts = {name: read(directory / name) for name in names if name.endswith(".py") or Path(name).name == REQUIREMENTS}
    digest = hashlib.sha256()
    for name in names:
        status = (directory / name).stat()
        digest.update(
            repr((name, texts[name] if name in texts else (str(directory), status.st_size, status.st_mtime_ns))).encode()
        )
    copy = Path(order["cache"]) / "sources" / digest.hexdigest()[:32]
    findings: list[Message] = []
    for name in (name for name in texts if name.endswith(".py")):
        file = str(directory / name)
        try:
            for details in processors(ast.parse(texts[name], Path(name).name)):
                listed = str(Path(name).with_name(REQUIREMENTS))
                source = {"root": str(copy), "module": name, "requirements": listed if listed in texts else None, **details}
                findings.append({"name": details["name"], "file": file, "source": source})
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            classes = re.findall(r"^class\s+(\w+)", texts[name].decode(errors="replace"), re.MULTILINE)
            cause = f"{type(error).__name__}: {error}"
            findings += [{"name": guess, "file": file, "error": cause} for guess in classes or [Path(name).stem]]
    if any("source" in finding for finding in findings) and not copy.exists():
        keep(directory, names, texts, copy)
    return findings


def read(path: Path) -> bytes:
    with path.open("rb") as file:
        text = file.read(MAX_SOURCE_BYTES + 1)
    if len(text) > MAX_SOURCE_BYTES:
        raise ValueError(f"{path.name} is over {MAX_SOURCE_BYTES >> 20} MB")
    return text


def processors(module: ast.Module) -> list[Message]:
    found = []
    for node in (node for node in module.body if isinstance(node, ast.ClassDef)):
        inner = {child.name: child for child in node.body if isinstance(child, ast.ClassDef)}

        def value(holder: str, name: str, default: Any, inner: dict[str, ast.ClassDef] = inner) -> Any:
            return constant(inner[holder].body, name, default, module) if holder in inner else default

        kinds = [KINDS[name] for name in value("Java", "implements", []) if name in KINDS]
        if kinds:
            version = value("ProcessorDetails", "version", "Unknown")
            if not re.fullmatch(r"[\w.+-]+", version):
                raise ValueError(f"the version `{version}` may have only letters, digits and `.+-_`")
            dependencies = value("ProcessorDetails", "dependencies", [])
            found.append({"name": node.name, "kind": kinds[0], "version": version, "dependencies": dependencies})
    return found


def constant(body: list[ast.stmt], name: str, default: Any, module: ast.Module | None) -> Any:
    """What is assigned to a name: a string or a list of them, as the default is. It may be one of the module's constants."""
    for node in reversed(body):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if not any(isinstance(target, ast.Name) and target.id == name for target in targets):
                continue
            try:
                if isinstance(node.value, ast.Name) and module:
                    found = constant(module.body, node.value.id, default, None)
                else:
                    found = ast.literal_eval(node.value)
            except (ValueError, TypeError):
                found = None
            if isinstance(default, str) and isinstance(found, str):
                return found
            if isinstance(default, list) and isinstance(found, list | tuple | set) and all(isinstance(it, str) for it in found):
                return sorted(found) if isinstance(found, set) else list(found)
            raise ValueError(f"`{name}` on line {node.lineno} must be a literal {type(default).__name__}")
    if module is None:
        raise ValueError(f"`{name}` is no constant of the module")
    return default


def keep(directory: Path, names: list[str], texts: dict[str, bytes], copy: Path) -> None:
    """Code is copied, and other files, such as models, are linked."""
    copy.parent.mkdir(exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=copy.parent, prefix="draft-"))
    for name in names:
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        if name in texts:
            write_durably(draft / name, texts[name])
        else:
            (draft / name).symlink_to(directory / name)
    try:
        draft.rename(copy)
    except OSError:
        shutil.rmtree(draft)
        if not copy.exists():
            raise


def write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
