"""An ELL14 or an ELL18 as a turntable."""

from collections.abc import Mapping
from typing import Any, ClassVar

from ...core import remedies
from ...core.control import RunControl
from ...core.errors import DeviceNotFoundError
from ...core.settings import TurntableSettings
from ..driver import TurntableDriver
from .mount import ELL14_MODEL, Ell14
from .ports import describe_likely_ports

ELL18_MODEL = 0x12


class ElliptecTable(Ell14):
    """A stage that turns at `speed_percent` of its top speed, so that its load stays put."""

    models: ClassVar[tuple[int, ...]] = (ELL14_MODEL, ELL18_MODEL)
    least_deg = -1.0  # a pose at 0° is adjusted without swinging round to 359°

    def __init__(self, *args: Any, speed_percent: int, **kwargs: Any) -> None:
        self._speed_percent = speed_percent
        super().__init__(*args, **kwargs)

    def _home(self, control: RunControl) -> int:
        # A power cycle restores the top speed, and is always followed by a homing.
        for _ in range(2):
            self._line.send(b"sv", f"{self._speed_percent:02X}", control)
            if self._line.wait_for(lambda reply: reply.code == "GS", 2.0, control):
                break
        if self._read(b"gv", "GV", control) != self._speed_percent:
            control.warn("The turntable did not take its speed, so the object may slide.")
        return super()._home(control)


class ElliptecTableDriver(TurntableDriver):
    title = "Elliptec turntable"

    def open(
        self, settings: TurntableSettings, options: Mapping[str, Any], control: RunControl
    ) -> ElliptecTable:
        if not settings.port:
            raise DeviceNotFoundError(
                "The turntable's serial port has not been named.",
                f"Set turntable.port, unless it shares the polarizer's. {remedies.NAME_PORT} "
                f"{describe_likely_ports()}",
            )
        return ElliptecTable(
            settings.port,
            settings.address or "0",
            speed_percent=settings.speed_percent,
            control=control,
        )
