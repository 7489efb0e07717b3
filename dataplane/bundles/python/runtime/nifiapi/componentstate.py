"""A processor's state. A change commits together with the call that made it, and is undone if that call fails."""

from collections.abc import Mapping
from enum import Enum

from nifiapi._host import Host


class Scope(Enum):
    CLUSTER = 1
    LOCAL = 2


class StateException(Exception):
    pass


class StateMap:
    def __init__(self, values: dict[str, str], version: str | None) -> None:
        self._values, self._version = values, version

    def getStateVersion(self) -> str | None:
        return self._version

    def get(self, key: str) -> str | None:
        return self._values.get(key)

    def toMap(self) -> dict[str, str]:
        return dict(self._values)


class StateManager:
    """The node holds one map, with a scope's version under `local` or `cluster` and its values under `local/KEY`."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def getState(self, scope: Scope) -> StateMap:
        stored, prefix = self._host.state(), f"{scope.name.lower()}/"
        own = {key.removeprefix(prefix): value for key, value in stored.items() if key.startswith(prefix)}
        return StateMap(own, stored.get(prefix[:-1]))

    def setState(self, state: Mapping[str, str], scope: Scope) -> None:
        if not all(isinstance(text, str) for pair in state.items() for text in pair):
            raise StateException("the keys and values of state must be strings")
        stored, name = self._host.state(), scope.name.lower()
        kept = {key: value for key, value in stored.items() if not key.startswith(f"{name}/")}
        own = {f"{name}/{key}": value for key, value in state.items()}
        self._host.set_state({**kept, **own, name: str(int(stored.get(name, -1)) + 1)})

    def replace(self, oldValue: StateMap, newValue: Mapping[str, str], scope: Scope) -> bool:
        is_current = oldValue.getStateVersion() == self.getState(scope).getStateVersion()
        if is_current:
            self.setState(newValue, scope)
        return is_current

    def clear(self, scope: Scope) -> None:
        self.setState({}, scope)
