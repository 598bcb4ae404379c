"""What the Sweep page knows of the polarizer: whether it may be out, and whether its zero holds."""

from PySide6.QtCore import QObject, Signal

from ....acquisition.sweep.history import present_state
from ....core.zero import ZeroEntry
from ..devices.controller import DeviceState, SweepController


class PolarizerState(QObject):
    changed = Signal()

    def __init__(self, devices: SweepController) -> None:
        super().__init__(devices)
        self._devices = devices
        self.may_be_out = self._zero_is_lost = False
        devices.changed.connect(self._follow_devices)

    @property
    def warnings(self) -> list[str]:
        out = ["Make sure that the polarizer is fitted."] if self.may_be_out else []
        return [*out, "The zero is lost: calibrate it."] if self._zero_is_lost else out

    def look_up(self) -> None:
        # A history that cannot be read is reported by the next sweep.
        self._devices.station.run(present_state, self._adopt, lambda _: None, "zero")

    def _adopt(self, state: ZeroEntry) -> None:
        self.may_be_out |= state.is_out
        is_unknown = state.zero_deg is None and bool(state.stated) and not state.is_out
        self._zero_is_lost = is_unknown and state.event != "calibrating"
        self.changed.emit()

    def _follow_devices(self) -> None:
        state, progress = self._devices.state, self._devices.progress
        if state is DeviceState.PROMPTING and progress.phase == "metering":
            self.may_be_out |= self._devices.prompt.action != "turn"
        elif state is DeviceState.RUNNING and progress.phase == "sweeping" and not progress.note:
            self.may_be_out = False
