"""The calls by which `pypylon` reaches GenICam features."""

import time
from collections.abc import Iterable
from typing import Any

from ...core.errors import DeviceError
from ..genicam import RESTART, Nodes

COMMAND_TIMEOUT_S = 5.0


class BaslerNodes(Nodes):
    """Its nodes know their own types. An unknown name gives one that is not readable."""

    def has(self, name: str) -> bool:
        return self.map.GetNode(name).IsReadable()

    def writable(self, name: str) -> bool:
        return self.map.GetNode(name).IsWritable()

    def read(self, name: str, kind: type = object) -> Any:
        return self.map.GetNode(name).GetValue()

    def send(self, name: str, value: str | bool | float) -> None:
        self.map.GetNode(name).SetValue(value)

    def bounds(self, name: str, kind: type = object) -> tuple[Any, Any]:
        node = self.map.GetNode(name)
        return node.GetMin(), node.GetMax()

    def increment(self, name: str, kind: type) -> Any:
        node = self.map.GetNode(name)
        return node.GetInc() if kind is int or node.HasInc() else None

    def execute(self, name: str) -> None:
        node, deadline_s = self.map.GetNode(name), time.monotonic() + COMMAND_TIMEOUT_S
        node.Execute()
        while not node.IsDone():
            if time.monotonic() > deadline_s:
                raise DeviceError(f"{self.subject} does not finish the command {name}.", RESTART)
            time.sleep(0.01)

    def first_choice(self, name: str, wanted: Iterable[str]) -> str | None:
        offered = self.map.GetNode(name).GetSettableValues() if self.writable(name) else ()
        return next((choice for choice in wanted if choice in offered), None)

    def current_name(self, name: str) -> str:
        """A float's name on this camera: the first ace GigE models end theirs in Abs."""
        return name if self.has(name) or not self.has(f"{name}Abs") else f"{name}Abs"
