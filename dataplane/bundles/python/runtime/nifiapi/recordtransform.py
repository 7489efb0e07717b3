from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nifiapi._host import Processor
from nifiapi.properties import ProcessContext


@dataclass
class RecordTransformResult:
    """Records with the same relationship and partition go into one FlowFile. With no record, nothing is written.

    `schema` is the one that `transform` was given, or `None` to infer one.
    """

    record: Any = None
    schema: Any = None
    relationship: str = "success"
    partition: Mapping[str, Any] | None = None

    def getRecord(self) -> Any:
        return self.record

    def getSchema(self) -> Any:
        return self.schema

    def getRelationship(self) -> str:
        return self.relationship

    def getPartition(self) -> Mapping[str, Any] | None:
        return self.partition


class RecordTransform(Processor, ABC):
    @abstractmethod
    def transform(self, context: ProcessContext, record: Any, schema: Any, attributemap: Any, /) -> RecordTransformResult:
        """An exception sends the whole FlowFile to `failure`, and none of its records go on."""
