"""Declaring properties, and reading their values."""

from __future__ import annotations

import io
import re
import urllib.parse
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Any, BinaryIO

from nifiapi.__jvm__ import ArrayList, Optional
from nifiapi._host import Host
from nifiapi.componentstate import StateManager


class ExpressionLanguageScope(Enum):
    NONE = 1
    ENVIRONMENT = 2
    FLOWFILE_ATTRIBUTES = 3


class StandardValidators:
    """The node applies them. The values are its names for them."""

    ALWAYS_VALID = "Anything"
    NON_EMPTY_VALIDATOR = NON_EMPTY_EL_VALIDATOR = "Filled"
    INTEGER_VALIDATOR = "Integer"
    POSITIVE_INTEGER_VALIDATOR = "PositiveInteger"
    NON_NEGATIVE_INTEGER_VALIDATOR = "NonNegativeInteger"
    LONG_VALIDATOR = "Long"
    POSITIVE_LONG_VALIDATOR = "PositiveLong"
    NUMBER_VALIDATOR = "Number"
    PORT_VALIDATOR = "Port"
    HOSTNAME_PORT_LIST_VALIDATOR = "Addresses"
    BOOLEAN_VALIDATOR = "Boolean"
    URL_VALIDATOR = "Url"
    URI_VALIDATOR = "Uri"
    REGULAR_EXPRESSION_VALIDATOR = REGULAR_EXPRESSION_WITH_EL_VALIDATOR = "Pattern"
    TIME_PERIOD_VALIDATOR = "Duration"
    DATA_SIZE_VALIDATOR = "DataSize"
    FILE_EXISTS_VALIDATOR = "ExistingPath"


class TimeUnit(Enum):
    NANOSECONDS = 1
    MICROSECONDS = 10**3
    MILLISECONDS = 10**6
    SECONDS = 10**9
    MINUTES = 60 * 10**9
    HOURS = 3600 * 10**9
    DAYS = 86400 * 10**9


class DataUnit(Enum):
    B = 1
    KB = 1 << 10
    MB = 1 << 20
    GB = 1 << 30
    TB = 1 << 40


class PropertyDependency:
    """A property counts only if another is set, and has one of these values if any are given."""

    def __init__(self, property_descriptor: PropertyDescriptor, *dependent_values: str) -> None:
        self.property_descriptor, self.dependent_values = property_descriptor, dependent_values


@dataclass
class ResourceDefinition:
    allow_multiple: bool = False
    allow_file: bool = True
    allow_url: bool = False
    allow_directory: bool = False
    allow_text: bool = False


class PropertyDescriptor:
    def __init__(
        self,
        name: str,
        description: str,
        required: bool = False,
        sensitive: bool = False,
        display_name: str | None = None,
        default_value: object = None,
        allowable_values: Iterable[str] | None = None,
        dependencies: Sequence[PropertyDependency] | None = None,
        expression_language_scope: ExpressionLanguageScope = ExpressionLanguageScope.NONE,
        dynamic: bool = False,
        validators: Sequence[str] | None = None,
        resource_definition: ResourceDefinition | None = None,
        controller_service_definition: str | None = None,
    ) -> None:
        self.name, self.description, self.displayName = name, description, display_name
        self.required, self.sensitive, self.dynamic = required, sensitive, dynamic
        self.defaultValue = default_value if default_value is None else str(default_value)
        self.allowableValues, self.dependencies, self.validators = allowable_values, dependencies, validators or []
        self.expressionLanguageScope = expression_language_scope
        self.resourceDefinition, self.controllerServiceDefinition = resource_definition, controller_service_definition

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PropertyDescriptor) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def getName(self) -> str:
        return self.name

    def isDynamic(self) -> bool:
        return self.dynamic


@dataclass
class ValidationResult:
    subject: str = ""
    explanation: str = ""
    valid: bool = False
    input: str | None = None


class PythonPropertyValue:
    def __init__(self, host: Host, name: str | None, value: str | None, may_evaluate: bool) -> None:
        self._host, self._name, self.value = host, name, value
        self._is_expression = may_evaluate and ("${" in (value or ""))

    def __str__(self) -> str:
        return self.value or ""

    def getValue(self) -> str | None:
        return self.value

    def isSet(self) -> bool:
        return self.value is not None

    def isExpressionLanguagePresent(self) -> bool:
        return self._is_expression

    def evaluateAttributeExpressions(self, attributeMap: Any = None) -> PythonPropertyValue:
        if not self._is_expression:
            return self
        return PythonPropertyValue(self._host, None, self._host.evaluate(self._name, str(self), attributeMap), False)

    def asInteger(self) -> int | None:
        return None if self.value is None else int(self.value)

    def asFloat(self) -> float | None:
        return None if self.value is None else float(self.value)

    asLong, asDouble = asInteger, asFloat

    def asBoolean(self) -> bool | None:
        return None if self.value is None else self.value.lower() == "true"

    def asTimePeriod(self, time_unit: TimeUnit) -> int | None:
        return None if self.value is None else int(_measure(self.value, _NANOSECONDS, "time") / time_unit.value)

    def asDataSize(self, data_unit: DataUnit) -> float | None:
        return None if self.value is None else float(_measure(self.value, _BYTES, "size") / data_unit.value)

    def asControllerService(self) -> LookupService | None:
        return LookupService(self._host, self._name) if self.value and self._name else None

    def asResource(self) -> Resource | None:
        return Resource(self.value.strip()) if self.value else None

    def asResources(self) -> Resources:
        return Resources(Resource(part.strip()) for part in str(self).split(",") if part.strip())


class LookupService:
    def __init__(self, host: Host, name: str) -> None:
        self._host, self._name = host, name

    def lookup(self, coordinates: Mapping[str, Any]) -> Optional:
        return Optional(self._host.look_up(self._name, coordinates))


@dataclass
class Resource:
    location: str

    def getLocation(self) -> str:
        return self.location

    def asFile(self) -> Path:
        return Path(self.location)

    def read(self) -> BinaryIO:
        """What is neither a URL nor a file is the text itself."""
        if urllib.parse.urlsplit(self.location).scheme in ("http", "https", "file"):
            from urllib.request import urlopen  # It is slow to import.

            stream: BinaryIO = urlopen(self.location)
            return stream
        try:
            return open(self.location, "rb")
        except PermissionError:
            raise
        except OSError:
            return io.BytesIO(self.location.encode())


class Resources(ArrayList):
    def asList(self) -> Resources:
        return self

    def asLocations(self) -> list[str]:
        return [resource.location for resource in self]

    def getCount(self) -> int:
        return len(self)


class PropertyContext:
    """It has the properties whose dependencies are met, and gives `None` for any other."""

    def __init__(self, host: Host, values: Mapping[PropertyDescriptor, str | None], name: str = "") -> None:
        self._host, self._values, self.name = host, dict(values), name
        self._by_name = {
            it.name: PythonPropertyValue(host, it.name, value, it.expressionLanguageScope != ExpressionLanguageScope.NONE)
            for it, value in values.items()
        }

    def getProperty(self, descriptor: PropertyDescriptor | str) -> Any:
        return self._by_name.get(descriptor if isinstance(descriptor, str) else descriptor.name)

    def getProperties(self) -> dict[PropertyDescriptor, str | None]:
        return self._values

    def newPropertyValue(self, value: str) -> PythonPropertyValue:
        return PythonPropertyValue(self._host, None, value, True)


class ValidationContext(PropertyContext):
    pass


class ProcessContext(PropertyContext):
    def getName(self) -> str:
        return self.name

    def getStateManager(self) -> StateManager:
        return StateManager(self._host)

    def yield_resources(self) -> None:
        self._host.back_off()


_NANOSECONDS = {
    word: count
    for words, count in [
        ("ns nano nanos nanosecond nanoseconds", 1),
        ("us µs micro micros microsecond microseconds", 10**3),
        ("ms msec msecs milli millis millisecond milliseconds", 10**6),
        ("s sec secs second seconds", 10**9),
        ("m min mins minute minutes", 60 * 10**9),
        ("h hr hrs hour hours", 3600 * 10**9),
        ("d day days", 86400 * 10**9),
        ("w wk wks week weeks", 604800 * 10**9),
    ]
    for word in words.split()
}
_BYTES = {"b": 1, "byte": 1, "bytes": 1} | {
    letter + end: 1024 ** (power + 1) for power, letter in enumerate("kmgt") for end in ("", "b", "ib")
}


def _measure(text: str, units: Mapping[str, int], noun: str) -> Decimal:
    found = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(\w*)\s*", text.lower())
    if not found or (found[2] not in units and Decimal(found[1])):
        raise ValueError(f"`{text}` is not a {noun}")
    return Decimal(found[1]) * units.get(found[2], 0)
