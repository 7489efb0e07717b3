from dataclasses import dataclass


@dataclass(unsafe_hash=True)
class Relationship:
    """Where FlowFiles can go. One that is `auto_terminated` drops them unless the flow routes it."""

    name: str
    description: str
    auto_terminated: bool = False

    def getName(self) -> str:
        return self.name

    def getDescription(self) -> str:
        return self.description
