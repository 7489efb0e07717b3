"""One flow for all cases. FlowFiles go in by HTTP and come out by TCP, as packages."""

from __future__ import annotations

from typing import Any

from cases import SUBJECT, Action, Spec
from trial import ENTRANCE, EXIT, Trial

PAUSES = {"penalty": "200 ms", "yield": "200 ms"}


def to(name: str) -> Spec:
    return {"to": name, "prioritizers": ["FirstInFirstOut"]}


def update(properties: dict[str, str], destination: str) -> Spec:
    return {"type": "UpdateAttribute", "properties": properties, "routes": {"success": to(destination)}}


def entered(trial: Trial) -> set[str]:
    """The processors that get FlowFiles from outside. An empty `in` is a connection that stays empty."""
    steps = trial.case.spec.get("in")
    names = {name for step in steps or [] if isinstance(step, Action) and step.verb == "to" for name in step.argument}
    if steps == [] or any(not isinstance(step, Action) for step in steps or []):
        names.add(SUBJECT)
    return names


def build(trials: list[Trial], entrance_port: int, exit_port: int) -> Spec:
    processors: Spec = {}
    services: Spec = {}
    gates = []
    for trial in trials:
        own_services = trial.case.spec.get("services", {})

        def component(spec: Spec, trial: Trial = trial, own_services: Any = own_services) -> Spec:
            properties = {
                key: f"{trial.id}.{value}" if value in own_services else trial.fill(value)
                for key, value in spec.get("set", {}).items()
            }
            return {"type": spec["type"], "properties": properties}

        services |= {f"{trial.id}.{name}": component(spec) for name, spec in own_services.items()}
        for name, spec in trial.case.processors.items():
            routes: Spec = {}
            for relationship in spec["relationships"]:
                for destination in spec.get("routes", {}).get(relationship, "out").split():
                    if destination == "drop":
                        routes[relationship] = destination
                        continue
                    if destination == "out":
                        destination = f"{name}.out{len(routes)}"
                        label = relationship if name == SUBJECT else f"{name}.{relationship}"
                        processors[f"{trial.id}.{destination}"] = update({EXIT: f"{trial.id} {label}"}, "Pack")
                    routes.setdefault(relationship, []).append(to(f"{trial.id}.{destination}"))
            settings = {key: spec[key] for key in ("schedule", "annotation-data") if key in spec}
            processors[f"{trial.id}.{name}"] = component(spec) | PAUSES | settings | {"routes": routes}
        for name in sorted(entered(trial)):
            traces = rf"{ENTRANCE}|restlistener\..*|RouteOnAttribute\.Route"
            processors[f"{trial.id}.{name}.in"] = update({"Delete Attributes Expression": traces}, f"{trial.id}.{name}")
            gates.append(f"{trial.id}.{name}")
    processors["Receive"] = {
        "type": "ListenHTTP",
        "properties": {"Listening Port": str(entrance_port)},
        "routes": {"success": to("Sort")},
    }
    processors["Sort"] = {
        "type": "RouteOnAttribute",
        "properties": {f"to {gate}": f"${{{ENTRANCE}:equals('{gate}')}}" for gate in gates},
        "routes": {f"to {gate}": to(f"{gate}.in") for gate in gates} | {"unmatched": "drop"},
    }
    processors["Pack"] = {"type": "PackageFlowFile", "routes": {"success": "Send", "original": "drop"}}
    processors["Send"] = {
        "type": "PutTCP",
        "properties": {"Hostname": "127.0.0.1", "Port": str(exit_port), "Timeout": "1 hour"},
        "routes": {"success": "drop", "failure": "Send"},
    }
    return {"name": "differential", "services": services, "processors": processors}
