"""Reading the cases. README.md has their format."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from contents import MAKERS

HERE = Path(__file__).resolve().parent
SUBJECT = "subject"
ACTIONS = ("await", "bound", "append", "write", "move", "tcp", "udp", "http", "to")
PROCESSOR_KEYS = {"type", "set", "relationships", "also", "routes", "schedule", "annotation-data"}
CASE_KEYS = PROCESSOR_KEYS | {"in", "with", "services", "files", "older", "replies", "read", "varies", "refused", "differs"}
Spec = dict[str, Any]


@dataclass
class Action:
    verb: str
    argument: Any


@dataclass
class Case:
    bundle: str
    name: str
    spec: Spec
    processors: dict[str, Spec]

    @cached_property
    def placeholders(self) -> set[str]:
        return set(re.findall(r"<\w+>", repr([self.spec, self.processors])))

    @property
    def types(self) -> set[str]:
        return {processor["type"] for processor in self.processors.values()}

    @property
    def service_types(self) -> set[str]:
        return {service["type"] for service in self.spec.get("services", {}).values()}


class Loader(yaml.SafeLoader):
    """Every scalar is text, as in a flow."""


def construct(loader: Loader, tag: str, node: Any) -> object:
    if isinstance(node, yaml.MappingNode):
        value: object = loader.construct_mapping(node, deep=True)
    elif isinstance(node, yaml.SequenceNode):
        value = loader.construct_sequence(node, deep=True)
    else:
        value = node.value
    return Action(tag, value) if tag in ACTIONS else MAKERS[tag](value)


Loader.yaml_implicit_resolvers = {"<": yaml.SafeLoader.yaml_implicit_resolvers["<"]}
yaml.add_multi_constructor("!", construct, Loader)


def services(shared: Spec, own: Spec) -> Spec:
    """One that names no type adds its settings to the shared one of that name."""
    amended = {
        name: spec if "type" in spec else shared[name] | {"set": shared[name].get("set", {}) | spec["set"]}
        for name, spec in own.items()
    }
    return shared | amended


def load() -> tuple[list[Case], dict[str, str]]:
    """All cases, and the components that have a reason to have none."""
    bundles = {path.stem: yaml.load(path.read_text("utf-8"), Loader) for path in sorted(HERE.glob("cases/*.yaml"))}
    components = {kind: component for bundle in bundles.values() for kind, component in bundle.items()}

    def processor(spec: Spec, defaults: Spec) -> Spec:
        relationships = spec.get("relationships", components[spec["type"]]["relationships"]) + spec.get("also", [])
        return defaults | spec | {"relationships": relationships, "set": defaults.get("set", {}) | spec.get("set", {})}

    cases = []
    for bundle, kinds in bundles.items():
        for kind, component in kinds.items():
            shared = component.get("each", {})
            for title, spec in component.get("cases", {}).items():
                if unknown := set(spec) - CASE_KEYS:
                    raise SystemExit(f"{kind}: {title}: unknown keys {sorted(unknown)}")
                others = {name: processor(other, {}) for name, other in (shared | spec).get("with", {}).items()}
                subject = processor({"type": shared.get("type", kind)} | spec, shared)
                whole = shared | spec | {"services": services(shared.get("services", {}), spec.get("services", {}))}
                cases.append(Case(bundle, f"{kind}: {title}", whole, {SUBJECT: subject} | others))
    return cases, {kind: component["untested"] for kind, component in components.items() if "untested" in component}
