"""A camera's GenICam features: read past the cache, written on their grid, and read back."""

import math
from collections.abc import Iterable
from typing import Any

from ...core import remedies
from ...core.errors import DeviceError

COMMAND_TIMEOUT_MS = 5000


class Nodes:
    def __init__(self, sdk: Any, nodemap: Any) -> None:
        self._sdk = sdk
        self.map = nodemap

    def has(self, name: str) -> bool:
        node = self.map.TryFindNode(name)
        return node is not None and node.IsAvailable()

    def writable(self, name: str) -> bool:
        return self.has(name) and self.map.FindNode(name).IsWriteable()

    def read(self, name: str) -> Any:
        node = self.map.FindNode(name)
        uncached = self._sdk.NodeCacheUsePolicy_IgnoreCache
        if isinstance(node, self._sdk.EnumerationNode):
            return node.CurrentEntry(uncached).SymbolicValue()
        return node.Value(uncached)

    def choices(self, name: str) -> list[str]:
        return list(self.map.FindNode(name).AvailableSymbolicValues()) if self.has(name) else []

    def first_choice(self, name: str, wanted: Iterable[str]) -> str | None:
        offered = self.choices(name)
        return next((choice for choice in wanted if choice in offered), None)

    def bounds(self, name: str) -> tuple[Any, Any]:
        node = self.map.FindNode(name)
        return node.Minimum(), node.Maximum()

    def increment(self, name: str) -> int:
        return self.map.FindNode(name).Increment()

    def write(self, name: str, value: str | bool | float) -> None:
        """Make a feature hold exactly this value; a locked one that already does is accepted."""
        node = self.map.FindNode(name)
        if node.IsWriteable():
            if isinstance(value, str):
                node.SetCurrentEntry(value)
            else:
                node.SetValue(value)
        held = self.read(name)
        if held != value and not (type(value) is float and math.isclose(held, value, rel_tol=1e-3)):
            raise DeviceError(
                f"The camera's {name} reads {held} after being set to {value}.",
                f"Unplug the camera for a moment. {remedies.SELF_TEST}",
            )

    def write_if_present(self, name: str, value: str | bool | float) -> None:
        if self.has(name):
            self.write(name, value)

    def write_nearest(self, name: str, value: float) -> float:
        """Write the nearest value that a float feature allows; return what it then reads."""
        node = self.map.FindNode(name)
        low, high = node.Minimum(), node.Maximum()
        value = min(max(value, low), high)
        if node.HasConstantIncrement():
            step = node.Increment()
            value = low + step * min(round((value - low) / step), math.floor((high - low) / step))
        node.SetValue(float(value))
        return self.read(name)

    def execute(self, name: str) -> None:
        node = self.map.FindNode(name)
        node.Execute()
        node.WaitUntilDone(self._sdk.Timeout(COMMAND_TIMEOUT_MS))
