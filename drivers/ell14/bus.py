"""One serial port, shared by the Elliptec stages that are wired to it."""

import contextlib
import os
import threading
from collections import deque

import serial

from ...core.errors import DeviceNotFoundError
from .ports import open_serial_port

KEPT_LINES = 16
_by_name: dict[str, "Bus"] = {}
_opening = threading.RLock()


class Bus:
    """An open port. It closes when the last stage leaves it."""

    def __init__(self, port: serial.SerialBase) -> None:
        self.port = port
        self.lock = threading.RLock()
        """Held for a whole move: two stages that answer at once would garble each other."""
        self.partial = b""
        """The start of a line that has not ended yet."""
        self.is_lost = False
        self.unread: dict[str, deque[bytes]] = {}
        """For each stage's address, its lines that were read while another stage listened."""

    def has_room_for(self, address: str) -> bool:
        return self.port.is_open and not self.is_lost and address not in self.unread

    def join(self, address: str) -> "Bus":
        with _opening:
            if address in self.unread:
                raise DeviceNotFoundError(
                    f"Address {address} on {self.port.port} is already in use.",
                    "Disconnect the instrument that holds it. Two stages need two addresses.",
                )
            self.unread[address] = deque(maxlen=KEPT_LINES)
        return self

    def leave(self, address: str) -> None:
        with _opening:
            del self.unread[address]
            if not self.unread:
                self.close()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.port.close()


def join_bus(port: str | os.PathLike[str] | serial.SerialBase | Bus, address: str) -> Bus:
    """Claim an address on a port, which is opened unless another stage of this process is on it."""
    if isinstance(port, Bus | serial.SerialBase):
        return (port if isinstance(port, Bus) else Bus(port)).join(address)
    name = os.fspath(port).strip()
    key = os.path.normcase(os.path.realpath(name))  # /dev/serial/by-id holds links
    with _opening:
        bus = _by_name.get(key)
        if bus and bus.is_lost:
            bus.close()
        if bus is None or not bus.port.is_open:
            bus = _by_name[key] = Bus(open_serial_port(name))
        return bus.join(address)
