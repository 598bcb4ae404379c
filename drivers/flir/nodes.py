"""The calls by which PySpin reaches GenICam features."""

from collections.abc import Iterable
from typing import Any

from ...core.errors import DeviceError
from ..genicam import RESTART, Nodes

_POINTERS = {bool: "CBooleanPtr", int: "CIntegerPtr", float: "CFloatPtr", str: "CEnumerationPtr"}


class FlirNodes(Nodes):
    def has(self, name: str) -> bool:
        return self._readable(self.map.GetNode(name))

    def writable(self, name: str) -> bool:
        node = self.map.GetNode(name)
        return node is not None and self.sdk.IsAvailable(node) and self.sdk.IsWritable(node)

    def text(self, name: str) -> str:
        """Read a feature of any type, as the camera words it."""
        return self._node(name, object).ToString()

    def read(self, name: str, kind: type) -> Any:
        node = self._node(name, kind)
        return node.GetCurrentEntry().GetSymbolic() if kind is str else node.GetValue()

    def send(self, name: str, value: str | bool | float) -> None:
        node = self._node(name, type(value))
        if not isinstance(value, str):
            node.SetValue(value)
        elif self._readable(entry := node.GetEntryByName(value)):
            node.SetIntValue(entry.GetValue())
        else:
            raise DeviceError(
                f"{self.subject} does not offer {value} as its {name}.",
                "stokeslab needs Blackfly S cameras; check the serial numbers, and the rig's "
                "lines, in the settings.",
            )

    def bounds(self, name: str, kind: type) -> tuple[Any, Any]:
        node = self._node(name, kind)
        return node.GetMin(), node.GetMax()

    def increment(self, name: str, kind: type) -> Any:
        return self._node(name, int).GetInc() if kind is int else None

    def execute(self, name: str) -> None:
        if not self.writable(name):
            raise DeviceError(f"{self.subject} does not accept the command {name}.", RESTART)
        self.sdk.CCommandPtr(self.map.GetNode(name)).Execute()

    def first_choice(self, name: str, wanted: Iterable[str]) -> str | None:
        node = self._node(name, str)
        return next((one for one in wanted if self._readable(node.GetEntryByName(one))), None)

    def _readable(self, node: Any) -> bool:
        return node is not None and self.sdk.IsAvailable(node) and self.sdk.IsReadable(node)

    def _node(self, name: str, kind: type) -> Any:
        if not self.has(name):
            raise DeviceError(f"{self.subject} does not offer {name}.", RESTART)
        return getattr(self.sdk, _POINTERS.get(kind, "CValuePtr"))(self.map.GetNode(name))
