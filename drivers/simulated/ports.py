"""A pyserial port that leads to the ELL14 emulator, in this process."""

from typing import Any

import serial

from ..ell14.ports import READ_SLICE_S
from .ell14_emulator import Ell14Emulator


class EmulatedPort(serial.SerialBase):
    """Waits on the emulator's clock, so that a virtual one makes every time-out instant."""

    def __init__(self, emulator: Ell14Emulator) -> None:
        super().__init__()
        self._port = "the simulated port"
        self._emulator = emulator
        self._received = b""
        self.is_open = True

    @property
    def in_waiting(self) -> int:
        self._require_cable()
        self._received += self._emulator.take_output()
        return len(self._received)

    def read(self, size: int = 1, /) -> bytes:
        if not self.in_waiting:
            clock = self._emulator.clock
            clock.sleep(min(self._emulator.next_output_s() - clock.now_s(), READ_SLICE_S))
            self._received += self._emulator.take_output()
        data, self._received = self._received[:size], self._received[size:]
        return data

    def write(self, data: Any, /) -> int:
        self._require_cable()
        self._emulator.receive(bytes(data))
        return len(data)

    def close(self) -> None:
        self.is_open = False

    def _require_cable(self) -> None:
        if not self._emulator.plugged_in:
            raise serial.SerialException("device disconnected")
