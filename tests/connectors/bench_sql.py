"""A bench whose components share one database."""

from __future__ import annotations

import io
import json
from collections.abc import Mapping
from typing import Any

import fastavro
from bench import Bench, File
from rig import Penstock
from server_sql import Database

POOL = "Database Connection Pooling Service"
POOLS = {"PutSQL": "JDBC Connection Pool", "ConvertJSONToSQL": "JDBC Connection Pool"}
RELATIONSHIPS = {
    "PutSQL": ["success", "failure", "retry"],
    "PutDatabaseRecord": ["success", "failure", "retry"],
    "ConvertJSONToSQL": ["sql", "failure", "original"],
    "LookupAttribute": ["matched", "unmatched", "failure"],
    "QueryDatabaseTable": ["success"],
    "QueryDatabaseTableRecord": ["success"],
    "ListDatabaseTables": ["success"],
}
QUICK = {"penalty": "10 ms", "yield": "50 ms"}


class SqlBench(Bench):
    def __init__(self, penstock: Penstock, database: Database) -> None:
        super().__init__(penstock)
        self.services["Pool"] = database.pool()

    def polls(self, name: str, kind: str, properties: Mapping[str, Any], pool: str = "Pool", **settings: Any) -> None:
        """Adds a component, with the pool and the record services that it needs."""
        needs = {} if kind.startswith("Lookup") else {POOLS.get(kind, POOL): pool}
        needs |= {"Record Reader": "Json"} if kind in ("PutDatabaseRecord", "LookupRecord") else {}
        needs |= {"Record Writer": "JsonOut"} if kind.endswith("Record") and kind != "PutDatabaseRecord" else {}
        relationships = RELATIONSHIPS.get(kind, ["success", "failure"])
        self.source(name, kind, {**needs, **properties}, *relationships, **{**QUICK, **settings})

    def takes(self, name: str, kind: str, properties: Mapping[str, Any], pool: str = "Pool", **settings: Any) -> None:
        """The same, for one that is posted to."""
        self.polls(name, kind, properties, pool, **settings)
        self.sinks.append(name)

    def flow(self) -> dict[str, Any]:
        flow = super().flow()
        if self.sinks:
            flow["processors"]["Listen"]["properties"]["HTTP Headers for Attributes"] = "to|(my|sql|fragment|statement).*"
        return flow

    def ask(self, name: str, body: Any, attributes: Mapping[str, str] | None = None, to: str = "success") -> File:
        """Posts text or else JSON, and gives the one FlowFile that comes of it."""
        known = len(self.files(name, to))
        before = {file.attributes["uuid"] for file in self.files(name, to)}
        self.post(name, (body if isinstance(body, str) else json.dumps(body)).encode(), attributes)
        return next(file for file in self.wait(name, known + 1, to) if file.attributes["uuid"] not in before)


def arguments(*values: tuple[int, str | None] | tuple[int, str, str]) -> dict[str, str]:
    """The attributes for values, each given by its JDBC type, its text and perhaps its format."""
    parts = ((number, *part) for number, value in enumerate(values, 1) for part in zip(("type", "value", "format"), value))
    return {f"sql.args.{number}.{name}": str(text) for number, name, text in parts if text is not None}


def avro(file: File) -> list[Any]:
    return list(fastavro.reader(io.BytesIO(file.content)))


def avro_header(file: File) -> tuple[Any, str]:
    """The schema, and the codec."""
    reader = fastavro.reader(io.BytesIO(file.content))
    return json.loads(reader.metadata["avro.schema"]), reader.codec
