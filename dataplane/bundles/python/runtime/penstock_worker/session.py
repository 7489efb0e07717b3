"""A script's session, with the methods of MiNiFi C++ and those of NiFi's Java API."""

import re
import shutil
from collections.abc import Iterable, Mapping
from typing import Any

from nifiapi.__jvm__ import ArrayList

from penstock_worker.batch import Batch, ContentWriter, FlowFile

RELATIONSHIPS = ("success", "failure", "original")


class MinifiFlowFile(FlowFile):
    """Scripts for MiNiFi C++ edit a FlowFile itself, and get an empty text for an attribute that it lacks."""

    def getAttribute(self, name: str) -> str:
        return self.attributes.get(name, "")

    def setAttribute(self, name: str, value: str) -> bool:
        self.put({name: value})
        return True

    def addAttribute(self, name: str, value: str) -> bool:
        return name not in self.attributes and self.setAttribute(name, value)

    def updateAttribute(self, name: str, value: str) -> bool:
        return name in self.attributes and self.setAttribute(name, value)

    def removeAttribute(self, name: str) -> bool:
        return name != "uuid" and self.attributes.pop(name, None) is not None


class Session:
    def __init__(self, batch: Batch, is_minifi: bool) -> None:
        self._batch, self._is_minifi = batch, is_minifi
        self._files: list[FlowFile] = []
        # By a FlowFile's number. `None` is a removal.
        self._routes: dict[int, str | None] = {}

    def get(self, most: int | None = None) -> Any:
        files = [self._adopt(file) for file in self._batch.take(1 if most is None else most)]
        if files:
            self._batch.link.tell("Progress", {"taken": self._batch.taken})
        return next(iter(files), None) if most is None else ArrayList(files)

    def create(self, parents: FlowFile | Iterable[FlowFile] | None = None) -> FlowFile:
        return self._adopt(self._batch.create([] if parents is None else self._each(parents)))

    def clone(self, file: FlowFile) -> FlowFile:
        clone = self.create(self._own(file))
        clone.content = file.content
        return clone

    def read(self, file: FlowFile, callback: Any = None) -> Any:
        stream = self._own(file).content.open()
        return stream if callback is None else getattr(callback, "process", callback)(stream)

    def getContentsAsBytes(self, file: FlowFile) -> bytes:
        return self._own(file).content.whole()

    def write(self, file: FlowFile, callback: Any) -> FlowFile:
        """A callback takes the output, or else the input and the output."""
        process, output = getattr(callback, "process", callback), ContentWriter(self._batch)
        takes_input = process.__code__.co_argcount - len(process.__defaults__ or ()) - hasattr(process, "__self__") == 2
        process(*([self.read(file)] if takes_input else []), output)
        self._own(file).content = output.finish()
        return file

    def append(self, file: FlowFile, callback: Any) -> FlowFile:
        def extend(earlier: Any, output: Any) -> None:
            shutil.copyfileobj(earlier, output)
            getattr(callback, "process", callback)(output)

        return self.write(file, extend)

    def putAttribute(self, file: FlowFile, name: str, value: str) -> FlowFile:
        return self.putAllAttributes(file, {name: value})

    def putAllAttributes(self, file: FlowFile, attributes: Mapping[str, str]) -> FlowFile:
        self._own(file).put(attributes)
        return file

    def removeAttribute(self, file: FlowFile, name: str) -> FlowFile:
        return self.removeAllAttributes(file, [name])

    def removeAllAttributes(self, file: FlowFile, names: Iterable[str] | re.Pattern[str]) -> FlowFile:
        attributes = self._own(file).attributes
        for name in set(filter(names.fullmatch, attributes) if isinstance(names, re.Pattern) else names) - {"uuid"}:
            attributes.pop(name, None)
        return file

    def penalize(self, file: FlowFile) -> FlowFile:
        self._own(file).is_penalized = True
        return file

    def transfer(self, files: FlowFile | Iterable[FlowFile], relationship: Any) -> None:
        name = getattr(relationship, "name", relationship)
        if name not in RELATIONSHIPS:
            raise ValueError(f"there is no relationship `{name}`, only {', '.join(RELATIONSHIPS)}")
        self._routes.update((file.number, name) for file in self._each(files))

    transferToCustomRelationship = transfer

    def remove(self, files: FlowFile | Iterable[FlowFile]) -> None:
        self._routes.update((file.number, None) for file in self._each(files))

    def adjustCounter(self, name: str, delta: int, immediate: bool = False) -> None:
        self._batch.link.tell("Count", {"name": str(name), "amount": int(delta)}, at_once=False)

    def commit(self) -> None:
        for file in self._files:
            if file.number not in self._routes:
                raise RuntimeError(f"{file} was neither transferred nor removed")
        self._batch.succeed([file.move(self._routes[file.number]) for file in self._files])
        self._files, self._routes = [], {}

    commitAsync = commit

    def rollback(self, penalize: bool = False, *, cause: str | None = None) -> None:
        self._batch.fail(self._files, cause, bool(penalize))
        self._files, self._routes = [], {}

    def _adopt(self, file: FlowFile) -> FlowFile:
        if self._is_minifi:
            file.__class__ = MinifiFlowFile
        setattr(file, "_holder", self._files)  # noqa: B010
        self._files.append(file)
        return file

    def _own(self, file: FlowFile) -> FlowFile:
        if getattr(file, "_holder", None) is not self._files:
            raise ValueError(f"{file} is no FlowFile of this session")
        return file

    def _each(self, files: FlowFile | Iterable[FlowFile]) -> list[FlowFile]:
        return [self._own(file) for file in (files if isinstance(files, Iterable) else [files])]
