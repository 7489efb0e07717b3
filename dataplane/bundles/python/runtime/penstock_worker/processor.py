"""Runs the three kinds of NiFi's Python processors."""

import json
import time
from dataclasses import dataclass
from typing import Any

from nifiapi.__jvm__ import ArrayList, Optional
from nifiapi.properties import ProcessContext

from penstock_worker.batch import PIECE_BYTES, Batch, FlowFile, as_attributes
from penstock_worker.declaration import by_descriptor, call, instantiate, relationships
from penstock_worker.link import Message, encode
from penstock_worker.log import Logger, explain


class Processor:
    def __init__(self, order: Message, batch: Batch, logger: Logger) -> None:
        self.batch, self.kind = batch, order["source"]["kind"]
        self.code = instantiate(order["source"], logger, order["id"])
        self.relationships = [it.name for it in relationships(self.code, self.kind)]
        self.context = ProcessContext(batch, by_descriptor(self.code, order["values"]), order["name"])
        self.code.process_context = self.context
        call(self.code, "onScheduled", self.context)

    def stop(self) -> None:
        call(self.code, "onStopped", self.context)

    def trigger(self) -> None:
        files = self.batch.take(1)
        try:
            if self.kind == "FlowFileSource":
                self.create(files)
            elif self.kind == "RecordTransform":
                self.transform_records(files[0])
            else:
                self.transform(files[0])
        except Exception as error:
            self.batch.fail(files, explain(error))

    def known(self, relationship: Any) -> str:
        name = getattr(relationship, "name", relationship)
        if name not in self.relationships:
            raise ValueError(f"there is no relationship `{name}`, only {', '.join(self.relationships)}")
        return str(name)

    def apply(self, result: Any, file: FlowFile) -> Message:
        if result is None:
            raise TypeError("`transform` gave no result")
        to, contents = self.known(result.getRelationship()), result.getContents()
        file.put(result.getAttributes())
        if contents is not None and (to != "failure" or self.kind == "FlowFileSource"):
            file.content = self.batch.store(contents)
        return file.move(to)

    def create(self, made: list[FlowFile]) -> None:
        result = self.code.create(self.context)
        made += [] if result is None else [self.batch.create([])]
        self.batch.succeed([self.apply(result, file) for file in made])

    def transform(self, file: FlowFile) -> None:
        move = self.apply(self.code.transform(self.context, file), file)
        self.batch.succeed([move], keeps_original=move["to"] != "failure")

    def transform_records(self, file: FlowFile) -> None:
        results, schema, is_last = Results(self.batch), None, False
        while not is_last:
            answer, body = self.batch.link.ask("Records", {"file": file.number})
            schema, is_last = schema or RecordSchema(answer["fields"]), answer["is_last"]
            for record in json.loads(body):
                result = self.code.transform(self.context, record, schema, file)
                if result is None:
                    raise TypeError("`transform` gave no result")
                if result.getSchema() not in (None, schema):
                    raise TypeError("a result's schema must be the one that `transform` was given, or None")
                if result.getRecord() is not None:
                    results.add(self.known(result.getRelationship()), result)
                results.send_if_due()
        results.send()
        self.batch.succeed([file.move("original")])


class Results:
    """Records on their way to the node, by the FlowFile that they go into."""

    def __init__(self, batch: Batch) -> None:
        self.link, self.size, self.sent_at = batch.link, 0, time.monotonic()
        self.groups: dict[tuple[str, tuple[tuple[str, str], ...]], list[bytes]] = {}

    def add(self, to: str, result: Any) -> None:
        record, given = result.getRecord(), result.getPartition() or {}
        if not isinstance(record, dict):
            raise TypeError(f"a record must be a dict, not a {type(record).__name__}")
        partition = as_attributes({name: "null" if value is None else value for name, value in given.items()})
        line = (b"?" if result.getSchema() is None else b"=") + encode(record).encode()
        self.groups.setdefault((to, tuple(sorted(partition.items()))), []).append(line)
        self.size += len(line)

    def send_if_due(self) -> None:
        if self.size > PIECE_BYTES or time.monotonic() > self.sent_at + 0.1:
            self.send()

    def send(self) -> None:
        for (to, partition), lines in self.groups.items():
            self.link.tell("Results", {"to": to, "partition": partition}, b"\n".join(lines), at_once=False)
        self.link.tell("Progress", {"taken": 0})
        self.groups, self.size, self.sent_at = {}, 0, time.monotonic()


@dataclass
class RecordField:
    name: str
    kind: str
    is_nullable: bool

    def getFieldName(self) -> str:
        return self.name

    def getDataType(self) -> str:
        return self.kind

    def isNullable(self) -> bool:
        return self.is_nullable


class RecordSchema:
    def __init__(self, fields: list[list[Any]]) -> None:
        self._fields = [RecordField(*field) for field in fields]

    def getFields(self) -> ArrayList:
        return ArrayList(self._fields)

    def getFieldNames(self) -> ArrayList:
        return ArrayList(field.name for field in self._fields)

    def getFieldCount(self) -> int:
        return len(self._fields)

    def getField(self, name: str) -> Optional:
        return Optional(next((field for field in self._fields if field.name == name), None))
