"""A campaign's devices, which are opened again after a fault."""

import contextlib
from collections.abc import Callable
from typing import TypeVar

from ...core.control import RunControl
from ...core.errors import DeviceError
from ..bench import Bench, RigBench

T = TypeVar("T")
AnyBench = Bench | RigBench
MAX_FAULTS = 12
"""So many faults in one step of one row end the campaign: something needs mending."""
REOPEN_S = 300.0
"""How long lost devices are waited for."""
PAUSE_S = 5.0


class Devices:
    """An open bench, which stays its owner's, or a function that opens one."""

    def __init__(self, source: AnyBench | Callable[[], AnyBench], control: RunControl) -> None:
        self._open = source if callable(source) else None
        self._control = control
        self.bench = source() if callable(source) else source

    def surviving(self, step: Callable[[], T]) -> T:
        """Run `step`, and again after each device fault. It must go on from what is on the disk."""
        faults = 0
        while True:
            try:
                return step()
            except DeviceError as fault:
                faults += 1
                if self._open is None or faults > MAX_FAULTS:
                    raise
                self._control.warn(f"{fault} The devices are being opened again.")
                self._reopen(self._open)

    def close(self) -> None:
        if self._open:
            with contextlib.suppress(DeviceError):
                self.bench.close()

    def _reopen(self, open_devices: Callable[[], AnyBench]) -> None:
        self.close()
        clock = self.bench.clock
        deadline_s = clock.now_s() + REOPEN_S
        while True:
            clock.sleep(PAUSE_S, self._control)
            try:
                self.bench = open_devices()
                return
            except DeviceError:
                if clock.now_s() > deadline_s:
                    raise
