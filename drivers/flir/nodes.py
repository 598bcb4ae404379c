"""A camera's GenICam features, by name: written on their grid, and read back."""

import math
from typing import Any

from ...core import remedies
from ...core.errors import DeviceError

_REMEDY = f"Close SpinView, and unplug the camera for a moment. {remedies.SELF_TEST}"


class Nodes:
    """`subject` begins its messages: "The left camera"."""

    def __init__(self, sdk: Any, nodemap: Any, subject: str) -> None:
        self._sdk = sdk
        self._map = nodemap
        self._subject = subject

    def has(self, name: str) -> bool:
        node = self._map.GetNode(name)
        return node is not None and self._sdk.IsAvailable(node) and self._sdk.IsReadable(node)

    def writable(self, name: str) -> bool:
        node = self._map.GetNode(name)
        return node is not None and self._sdk.IsAvailable(node) and self._sdk.IsWritable(node)

    def text(self, name: str) -> str:
        """Any kind of feature, as the camera words it."""
        return self._sdk.CValuePtr(self._node(name)).ToString()

    def integer(self, name: str) -> int:
        return self._sdk.CIntegerPtr(self._node(name)).GetValue()

    def integer_grid(self, name: str) -> tuple[int, int, int]:
        """The least value, the greatest, and the step."""
        node = self._sdk.CIntegerPtr(self._node(name))
        return node.GetMin(), node.GetMax(), node.GetInc()

    def float_bounds(self, name: str) -> tuple[float, float]:
        node = self._sdk.CFloatPtr(self._node(name))
        return node.GetMin(), node.GetMax()

    def write(self, name: str, value: str | bool | int) -> None:
        """Make a feature hold exactly this value; a locked one that already does is accepted."""
        sdk, writable = self._sdk, self.writable(name)
        if isinstance(value, str):
            node = sdk.CEnumerationPtr(self._node(name))
            if writable:
                node.SetIntValue(self._entry_value(node, name, value))
            held = node.GetCurrentEntry().GetSymbolic()
        else:
            cast = sdk.CBooleanPtr if isinstance(value, bool) else sdk.CIntegerPtr
            node = cast(self._node(name))
            if writable:
                node.SetValue(value)
            held = node.GetValue()
        if held != value:
            raise self._mismatch(name, held, value)

    def write_if_present(self, name: str, value: str | bool | int) -> None:
        if self.has(name):
            self.write(name, value)

    def write_nearest(self, name: str, value: float, slack: float) -> float:
        """Write the nearest value within a float's bounds, and return what it then reads.

        Cameras round, so it may read 1 % or `slack` away.
        """
        node = self._sdk.CFloatPtr(self._node(name))
        value = float(min(max(value, node.GetMin()), node.GetMax()))
        if self.writable(name):
            node.SetValue(value)
        held = node.GetValue()
        if not math.isclose(held, value, rel_tol=0.01, abs_tol=slack):
            raise self._mismatch(name, held, value)
        return held

    def write_at_most(self, name: str, value: float) -> int:
        """Write the greatest integer of the grid that is not above this one, or the least."""
        low, high, step = self.integer_grid(name)
        chosen = low + max(int(min(value, high) - low) // step, 0) * step
        self.write(name, chosen)
        return chosen

    def execute(self, name: str) -> None:
        if not self.writable(name):
            raise DeviceError(f"{self._subject} does not accept the command {name}.", _REMEDY)
        self._sdk.CCommandPtr(self._map.GetNode(name)).Execute()

    def _node(self, name: str) -> Any:
        if not self.has(name):
            raise DeviceError(f"{self._subject} does not offer {name}.", _REMEDY)
        return self._map.GetNode(name)

    def _entry_value(self, node: Any, name: str, choice: str) -> int:
        entry = node.GetEntryByName(choice)
        if entry is None or not (self._sdk.IsAvailable(entry) and self._sdk.IsReadable(entry)):
            raise DeviceError(
                f"{self._subject} does not offer {choice} as its {name}.",
                "The rig needs colour Blackfly S cameras; check the serial numbers and the lines "
                "in the settings.",
            )
        return entry.GetValue()

    def _mismatch(self, name: str, held: object, value: object) -> DeviceError:
        return DeviceError(
            f"{self._subject} reads {name} = {held} after it was set to {value}.", _REMEDY
        )
