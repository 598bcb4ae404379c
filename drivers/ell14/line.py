"""Requests and replies on the Elliptec serial line, where every reply is checked."""

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import elliptec
import serial
from elliptec.tools import parse

from ...core.control import NO_CONTROL, Clock, RunControl
from ...core.errors import DeviceLostError
from .bus import Bus

# There is no checksum, so length is the only guard against a lost digit. The pattern is
# anchored at the end alone: junk or half a line may precede a good reply.
_REPLY = re.compile(
    rb"[0-9A-F](?:(?:PO|BO|GJ)[0-9A-F]{8}|(?:GS|BS|GV)[0-9A-F]{2}|IN[0-9A-F]{30})\r\n\Z"
)
_LONGEST_REPLY = 35
DRAIN_TIMEOUT_S = 1.0


@dataclass(frozen=True)
class Reply:
    """`value` is pulses for PO, BO and GJ, a status for GS, and `elliptec`'s dictionary for IN."""

    code: str
    value: Any


def parse_reply(line: bytes, address: str) -> Reply | None:
    """The reply that ends this line, or None if it is malformed or from another address."""
    match = _REPLY.search(line)
    if match is None or match[0][:1] != address.encode():
        return None
    parsed: Any = parse(match[0], debug=False)
    if isinstance(parsed, dict):
        # The top bit tells the thread; `elliptec` looks at the whole digit.
        thread = "Imperial" if int(match[0][19:21], 16) & 0x80 else "Metric"
        return Reply("IN", parsed | {"Thread": thread})
    return Reply(parsed[1], int(parsed[2], 16) if parsed[1] in ("BS", "GV") else int(parsed[2]))


class _Controller(elliptec.Controller):
    """`elliptec`'s framing over a port that is already open, without its one blind read."""

    def __init__(self, port: serial.SerialBase) -> None:
        self.s: Any = port
        self.debug = False

    def read_response(self) -> None:
        """Leave replies to `Ell14Line`, which matches each one to its request."""


class Ell14Line:
    """The serial line to the mount that has joined `bus` at `address`. `Ell14` holds the lock."""

    def __init__(self, bus: Bus, address: str, clock: Clock) -> None:
        self._bus = bus
        self._controller = _Controller(bus.port)
        self._port: Any = bus.port
        self._address = address
        self._clock = clock
        self._unread = bus.unread[address]
        self._is_open = True
        self.button_pressed = False

    def reset_receiver(self) -> None:
        """Make the mount forget half a request that another program left behind."""
        with self._reporting_loss():
            self._port.write(b"\r")

    def send(self, command: bytes, data: int | str | None, control: RunControl) -> None:
        """Send a request, after dropping old lines that could pass for its reply."""
        deadline_s = self._clock.now_s() + DRAIN_TIMEOUT_S
        with self._reporting_loss():
            # Read rather than flush: flushing a vanished port raises an error that is no OSError.
            while (self._unread or self._port.in_waiting) and self._clock.now_s() < deadline_s:
                self._read_reply(control)
            self._bus.partial = b""
            self._controller.send_instruction(command, self._address, data)

    def wait_for(
        self, wanted: Callable[[Reply], bool], timeout_s: float, control: RunControl = NO_CONTROL
    ) -> Reply | None:
        """The first reply that is `wanted`, or None once the time is up."""
        deadline_s = self._clock.now_s() + timeout_s
        while self._clock.now_s() < deadline_s:
            control.check()
            with self._reporting_loss():
                reply = self._read_reply(control)
            if reply and wanted(reply):
                return reply
        return None

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._bus.leave(self._address)

    def _read_reply(self, control: RunControl) -> Reply | None:
        if not (line := self._unread.popleft() if self._unread else self._read_line()):
            return None
        reply = parse_reply(line, self._address)
        if reply is None:
            control.warn(f"Ignored a malformed line from the mount: {line!r}")
        elif reply.code in ("BS", "BO"):
            self.button_pressed = True
        return reply

    def _read_line(self) -> bytes:
        """The next whole line, unless it is another stage's, such as the end of a stopped move."""
        bus = self._bus
        line = bus.partial + self._port.read_until(b"\n", 2 * _LONGEST_REPLY)
        if not line.endswith(b"\n"):
            bus.partial = line[-_LONGEST_REPLY:]
            return b""
        bus.partial = b""
        sender = match[0][:1].decode() if (match := _REPLY.search(line)) else self._address
        if sender != self._address and (theirs := bus.unread.get(sender)) is not None:
            theirs.append(line)
            return b""
        return line

    @contextlib.contextmanager
    def _reporting_loss(self) -> Iterator[None]:
        try:
            if not (self._is_open and self._port.is_open):
                raise serial.PortNotOpenError
            yield
        except OSError as error:  # includes SerialException
            self._bus.is_lost |= self._is_open
            raise DeviceLostError(
                f"The mount's serial port is gone ({error}).",
                "Check the mount's USB cable and power supply, then connect again.",
            ) from error
