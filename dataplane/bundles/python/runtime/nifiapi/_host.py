"""What the API needs of the worker, and what all three kinds of processor have."""

from collections.abc import Mapping
from typing import Any, Protocol

from nifiapi.__jvm__ import ArrayList


class Host(Protocol):
    def evaluate(self, name: str | None, text: str, subject: Any) -> str:
        """Evaluates a property, or with no name the text, against a FlowFile, a mapping or nothing."""

    def look_up(self, name: str, keys: Mapping[str, Any]) -> Any: ...

    def state(self) -> Mapping[str, str]: ...

    def set_state(self, state: dict[str, str]) -> None: ...

    def back_off(self) -> None: ...


class Processor:
    # The worker sets these once it has made the processor.
    identifier: str | None = None
    logger: Any = None
    process_context: Any = None
    arrayList = ArrayList

    def __init__(self, **_: Any) -> None:
        pass


class Result:
    """`contents` of `None` leaves a FlowFile's content as it is. Text is written as UTF-8."""

    def __init__(
        self, relationship: str, attributes: Mapping[str, str] | None = None, contents: bytes | str | None = None
    ) -> None:
        self.relationship, self.attributes = relationship, attributes
        self.contents = contents.encode() if isinstance(contents, str) else contents

    def getRelationship(self) -> str:
        return self.relationship

    def getAttributes(self) -> Mapping[str, str] | None:
        return self.attributes

    def getContents(self) -> bytes | None:
        return self.contents
