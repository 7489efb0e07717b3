"""Use cases, which NiFi's canvas shows. They do nothing to a processor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

Class = TypeVar("Class")


@dataclass
class ProcessorConfiguration:
    processor_type: str
    configuration: str


def use_case(
    description: str, configuration: str | None = None, notes: str | None = None, keywords: list[str] | None = None
) -> Callable[[Class], Class]:
    return lambda processor: processor


def multi_processor_use_case(
    description: str, configurations: list[ProcessorConfiguration], notes: str | None = None, keywords: list[str] | None = None
) -> Callable[[Class], Class]:
    return lambda processor: processor
