"""There is no JVM. This has the two collections that processors make to call a service, and refuses the rest by name."""

from typing import Any


class HashMap(dict[Any, Any]):
    def put(self, key: Any, value: Any) -> None:
        self[key] = value

    def containsKey(self, key: Any) -> bool:
        return key in self

    def keySet(self) -> list[Any]:
        return list(self)


class ArrayList(list[Any]):
    def add(self, item: Any) -> None:
        self.append(item)

    def get(self, place: int) -> Any:
        return self[place]

    def size(self) -> int:
        return len(self)

    def isEmpty(self) -> bool:
        return not self


class Optional:
    def __init__(self, value: Any) -> None:
        self._value = value

    def isPresent(self) -> bool:
        return self._value is not None

    def isEmpty(self) -> bool:
        return self._value is None

    def get(self) -> Any:
        if self._value is None:
            raise LookupError("there is no value")
        return self._value

    def orElse(self, other: Any) -> Any:
        return other if self._value is None else self._value


class JavaName:
    def __init__(self, name: str = "") -> None:
        self._name = name

    def __getattr__(self, part: str) -> Any:
        if part.startswith("__"):
            raise AttributeError(part)
        name = f"{self._name}.{part}".lstrip(".")
        return {"java.util.HashMap": HashMap, "java.util.ArrayList": ArrayList}.get(name) or JavaName(name)

    def __call__(self, *_: object) -> None:
        raise NotImplementedError(f"`{self._name}` is Java's, and Penstock has no JVM")


class JvmHolder:
    jvm = JavaName()
