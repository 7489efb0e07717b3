"""Runs ExecuteScript's script: MiNiFi C++'s way if it defines `onTrigger`, and otherwise NiFi 1's."""

import ast
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nifiapi.componentstate import Scope, StateManager
from nifiapi.properties import ExpressionLanguageScope, ProcessContext, PropertyDescriptor
from nifiapi.relationship import Relationship

from penstock_worker import jython
from penstock_worker.batch import Batch, FlowFile
from penstock_worker.link import Message
from penstock_worker.log import Logger, explain
from penstock_worker.session import RELATIONSHIPS, Session


class Script:
    def __init__(self, order: Message, batch: Batch, logger: Logger) -> None:
        script, values = order["script"], order["values"]
        sys.path += [str(Path(path).parent) if path.endswith(".py") else path for path in script["modules"]]
        name = script["file"] or "Script Body"
        tree = ast.parse(Path(name).read_bytes() if script["file"] else script["body"], name)
        self.batch, self.code = batch, compile(tree, name, "exec")
        self.is_minifi = any(defines_trigger(node) for node in tree.body)
        self.globals: dict[str, Any] = {"__name__": "__main__", **({"__file__": name} if script["file"] else {})}
        self.given: dict[str, Any] = {"log": logger, **{f"REL_{it.upper()}": Relationship(it, "") for it in RELATIONSHIPS}}
        scope = ExpressionLanguageScope.FLOWFILE_ATTRIBUTES
        descriptors = {PropertyDescriptor(it, "", dynamic=True, expression_language_scope=scope): values[it] for it in values}
        context = ProcessContext(batch, descriptors, order["name"])
        self.context: Any = MinifiContext(context) if self.is_minifi else context
        jython.install()
        if self.is_minifi:
            self.globals.update(self.given)
            exec(self.code, self.globals)
            self.globals.get("onSchedule", lambda _: None)(self.context)
        else:
            self.given = {**{it: context.getProperty(it) for it in values}, **self.given, "context": context}
            setattr(context, "stateManager", context.getStateManager())  # noqa: B010

    def stop(self) -> None:
        self.globals.get("onStop", lambda _: None)(self.context)

    def trigger(self) -> None:
        session = Session(self.batch, self.is_minifi)
        try:
            try:
                if self.is_minifi:
                    self.globals["onTrigger"](self.context, session)
                else:
                    self.globals.update(self.given, session=session)
                    exec(self.code, self.globals)
            except SystemExit as leaving:
                # It is the only way to return from the top of a script.
                if leaving.code:
                    raise RuntimeError(f"the script exited with {leaving.code}") from None
            session.commit()
        except Exception as error:
            session.rollback(True, cause=explain(error))


def defines_trigger(node: ast.stmt) -> bool:
    if isinstance(node, ast.ImportFrom):
        return any((alias.asname or alias.name) == "onTrigger" for alias in node.names)
    return isinstance(node, ast.FunctionDef) and node.name == "onTrigger"


class MinifiContext:
    """Values are plain text here."""

    def __init__(self, context: ProcessContext) -> None:
        self._context = context
        self.getName, self.yieldResources = context.getName, context.yield_resources

    def getProperty(self, name: str, file: FlowFile | None = None) -> Any:
        value = self._context.getProperty(name)
        return value and value.evaluateAttributeExpressions(file).getValue()

    def getRawProperty(self, name: str) -> Any:
        value = self._context.getProperty(name)
        return value and value.getValue()

    getDynamicProperty, getRawDynamicProperty = getProperty, getRawProperty

    def getProperties(self) -> dict[str, str | None]:
        return {descriptor.name: value for descriptor, value in self._context.getProperties().items()}

    def getDynamicPropertyKeys(self) -> list[str]:
        return list(self.getProperties())

    def getStateManager(self) -> "MinifiState":
        return MinifiState(self._context.getStateManager())

    def getControllerService(self, *_: str) -> None:
        raise NotImplementedError("a script cannot use controller services")


class MinifiState:
    def __init__(self, manager: StateManager) -> None:
        self._manager = manager

    def get(self) -> dict[str, str] | None:
        return self._manager.getState(Scope.LOCAL).toMap() or None

    def set(self, state: Mapping[str, str]) -> bool:
        self._manager.setState(state, Scope.LOCAL)
        return True

    def clear(self) -> bool:
        return self.set({})

    def replace(self, old: Mapping[str, str], new: Mapping[str, str]) -> bool:
        return (self.get() or {}) == old and self.set(new)
