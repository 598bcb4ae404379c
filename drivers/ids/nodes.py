"""The calls by which `ids_peak` reaches GenICam features."""

from collections.abc import Iterable
from typing import Any

from ..genicam import Nodes

COMMAND_TIMEOUT_MS = 5000


class IdsNodes(Nodes):
    """Its nodes know their own types, so `kind` can be left out."""

    def has(self, name: str) -> bool:
        node = self.map.TryFindNode(name)
        return node is not None and node.IsAvailable()

    def writable(self, name: str) -> bool:
        return self.has(name) and self.map.FindNode(name).IsWriteable()

    def read(self, name: str, kind: type = object) -> Any:
        node = self.map.FindNode(name)
        uncached = self.sdk.NodeCacheUsePolicy_IgnoreCache  # the camera changes some by itself
        if isinstance(node, self.sdk.EnumerationNode):
            return node.CurrentEntry(uncached).SymbolicValue()
        return node.Value(uncached)

    def send(self, name: str, value: str | bool | float) -> None:
        node = self.map.FindNode(name)
        (node.SetCurrentEntry if isinstance(value, str) else node.SetValue)(value)

    def bounds(self, name: str, kind: type = object) -> tuple[Any, Any]:
        node = self.map.FindNode(name)
        return node.Minimum(), node.Maximum()

    def increment(self, name: str, kind: type) -> Any:
        node = self.map.FindNode(name)
        return node.Increment() if kind is int or node.HasConstantIncrement() else None

    def execute(self, name: str) -> None:
        node = self.map.FindNode(name)
        node.Execute()
        node.WaitUntilDone(self.sdk.Timeout(COMMAND_TIMEOUT_MS))

    def choices(self, name: str) -> list[str]:
        return list(self.map.FindNode(name).AvailableSymbolicValues()) if self.has(name) else []

    def first_choice(self, name: str, wanted: Iterable[str]) -> str | None:
        offered = self.choices(name)
        return next((choice for choice in wanted if choice in offered), None)
