"""Imports a processor, and asks it what it declares."""

import copy
import importlib.machinery
import importlib.util
import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nifiapi.__jvm__ import JvmHolder
from nifiapi._host import Host
from nifiapi.properties import PropertyDescriptor, StandardValidators, ValidationContext
from nifiapi.relationship import Relationship

from penstock_worker.link import Message
from penstock_worker.log import Logger

SUCCESS = Relationship("success", "What the processor gives.")
ORIGINAL = Relationship("original", "Each FlowFile that was transformed, as it was before.", auto_terminated=True)
FAILURE = Relationship("failure", "FlowFiles that could not be transformed.")
VALIDATORS = {value for name, value in vars(StandardValidators).items() if name.isupper()}


def instantiate(source: Message, logger: Logger, identifier: str = "") -> Any:
    root, module = Path(source["root"]), Path(source["module"])
    # NiFi lets the modules of a package import each other by their bare names. Installed packages come first.
    sys.path += [str((root / module).parent), str(root)]
    parts = [part for part in module.with_suffix("").parts if part != "__init__"]
    # The package may have the name of one that it uses, such as `openai`.
    top = importlib.util.module_from_spec(importlib.machinery.ModuleSpec("penstock_extension", None, is_package=True))
    top.__path__ = [str(root)]
    sys.modules[top.__name__] = top
    made = getattr(importlib.import_module(".".join([top.__name__, *parts])), source["name"])
    parameters = inspect.signature(made).parameters
    takes_jvm = "jvm" in parameters or any(it.kind == it.VAR_KEYWORD for it in parameters.values())
    processor = made(jvm=JvmHolder.jvm) if takes_jvm else made()
    processor.logger, processor.identifier = logger, identifier
    return processor


def call(processor: Any, method: str, *arguments: Any, default: Any = None) -> Any:
    """All but one of a processor's methods are optional."""
    found = getattr(processor, method, None)
    return found(*arguments) if callable(found) else default


def relationships(processor: Any, kind: str) -> list[Relationship]:
    implied = [SUCCESS] if kind == "FlowFileSource" else [ORIGINAL, FAILURE]
    own = call(processor, "getRelationships", default=[SUCCESS])
    by_name: dict[str, Relationship] = {}
    for relationship in [*(sorted(own, key=lambda it: it.name) if isinstance(own, set) else own), *implied]:
        by_name.setdefault(relationship.name, relationship)
    return list(by_name.values())


def describe(processor: Any, kind: str) -> Message:
    details = getattr(processor, "ProcessorDetails", None)
    return {
        "description": inspect.cleandoc(str(getattr(details, "description", ""))),
        "properties": [describe_property(it) for it in call(processor, "getPropertyDescriptors") or []],
        "relationships": [
            {"name": it.name, "description": it.description or "", "is_optional": bool(it.auto_terminated)}
            for it in relationships(processor, kind)
        ],
        "is_dynamic": callable(getattr(processor, "getDynamicPropertyDescriptor", None)),
        "validates": callable(getattr(processor, "customValidate", None)),
    }


def describe_property(it: PropertyDescriptor) -> Message:
    if not VALIDATORS.issuperset(it.validators):
        raise ValueError(f"`{it.name}` has a validator that is not one of StandardValidators; use customValidate")
    validators, resource = list(it.validators), it.resourceDefinition
    if resource and not resource.allow_text and not resource.allow_url:
        validators.append("ExistingPaths" if resource.allow_multiple else "ExistingPath")
    return {
        "name": it.name,
        "display_name": it.displayName,
        "description": inspect.cleandoc(it.description or ""),
        "default": it.defaultValue,
        "is_required": bool(it.required),
        "is_sensitive": bool(it.sensitive),
        "choices": [str(value) for value in it.allowableValues or []],
        "scope": it.expressionLanguageScope.name,
        "validators": validators,
        "service": it.controllerServiceDefinition,
        "dependencies": [(on.property_descriptor.name, list(map(str, on.dependent_values))) for on in it.dependencies or []],
    }


def dynamic_descriptor(processor: Any, name: str) -> PropertyDescriptor | None:
    descriptor: PropertyDescriptor | None = copy.copy(call(processor, "getDynamicPropertyDescriptor", name))
    if descriptor:
        descriptor.name, descriptor.dynamic = name, True
    return descriptor


def by_descriptor(processor: Any, values: Mapping[str, str | None]) -> dict[PropertyDescriptor, str | None]:
    declared = {it.name: it for it in call(processor, "getPropertyDescriptors") or []}
    pairs = ((declared.get(name) or dynamic_descriptor(processor, name), value) for name, value in values.items())
    return {descriptor: value for descriptor, value in pairs if descriptor}


def check(processor: Any, host: Host, order: Message) -> Message:
    """What only the processor's own code can say about its settings."""
    dynamic = [dynamic_descriptor(processor, name) for name in order["dynamic"]]
    results = call(processor, "customValidate", ValidationContext(host, by_descriptor(processor, order["values"]))) or []
    return {
        "dynamic": [describe_property(it) if it else None for it in dynamic],
        "objections": [
            ": ".join(filter(None, [it.subject, it.explanation])) or "it is invalid" for it in results if not it.valid
        ],
    }
