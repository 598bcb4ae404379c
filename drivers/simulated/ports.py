"""A pyserial port that leads to emulated Elliptec stages on one bus, in this process."""

from typing import Any

import serial

from ..ell14.ports import READ_SLICE_S
from .ell14_emulator import Ell14Emulator


class EmulatedPort(serial.SerialBase):
    """Waits on the emulator's clock, so that a virtual one makes every time-out instant."""

    def __init__(self, emulator: Ell14Emulator, *others: Ell14Emulator) -> None:
        super().__init__()
        self._port = "the simulated port"
        self._stages = emulator, *others
        self._received = b""
        self.is_open = True

    @property
    def in_waiting(self) -> int:
        self._require_cable()
        self._collect()
        return len(self._received)

    def read(self, size: int = 1, /) -> bytes:
        if not (self._received or self.in_waiting):  # lines are read a byte at a time
            clock = self._stages[0].clock
            due_s = min(stage.next_output_s() for stage in self._stages)
            clock.sleep(min(due_s - clock.now_s(), READ_SLICE_S))
            self._collect()
        data, self._received = self._received[:size], self._received[size:]
        return data

    def write(self, data: Any, /) -> int:
        self._require_cable()
        for stage in self._stages:
            stage.receive(bytes(data))
        return len(data)

    def close(self) -> None:
        self.is_open = False

    def _collect(self) -> None:
        for stage in self._stages:
            self._received += stage.take_output()

    def _require_cable(self) -> None:
        if not all(stage.plugged_in for stage in self._stages):
            raise serial.SerialException("device disconnected")
