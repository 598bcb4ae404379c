"""The registry's entry for the ELL14."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from ...core import remedies
from ...core.checks import Check
from ...core.control import Clock, RunControl
from ...core.errors import DeviceError, DeviceNotFoundError
from ...core.settings import MountSettings
from ..driver import Confirm, MountDriver, SerialPort
from ..interfaces import Rotator
from .mount import POWER_UP_S, Ell14
from .ports import describe_likely_ports, list_serial_ports


class Ell14Driver(MountDriver):
    title = "ELL14 mount"

    def open(
        self, settings: MountSettings, options: Mapping[str, Any], control: RunControl
    ) -> Ell14:
        if not settings.port:  # ports are never probed: a stray byte could upset another instrument
            raise DeviceNotFoundError(
                "The mount's serial port has not been named.",
                f"{remedies.NAME_PORT} {describe_likely_ports()}",
            )
        return Ell14(settings.port, settings.address, settings.duty_cycle, control=control)

    def find(self) -> list[SerialPort]:
        return list_serial_ports()

    def diagnose(self) -> Iterator[Check]:
        ports = self.find()
        for port in ports:
            detail = f"{port.name} ({port.description})"
            if port.may_be_mount:
                detail += " could be the mount"
            if os.name == "posix" and not os.access(port.name, os.R_OK | os.W_OK):
                remedy = "Add your user to the group that owns it (dialout), and log in again."
                detail += ", but you may not open it."
                yield Check(name="Serial port", status="warn", detail=detail, remedy=remedy)
            else:
                yield Check(name="Serial port", status="ok", detail=detail)
        if not any(port.may_be_mount for port in ports):
            detail = "No serial port has the USB id of its interface board."
            remedy = "Check the board's USB cable and power supply."
            yield Check(name=self.title, status="absent", detail=detail, remedy=remedy)

    def self_test(self, device: Rotator, confirm: Confirm, clock: Clock) -> Iterator[Check]:
        """Check that a power cycle is noticed at 0°, where the position counter cannot show it."""
        name = "Power cycle"
        device.home()  # a move may land so far from 0° that the counter would show it after all
        if not confirm(
            "Switch the mount's power off and on, leaving USB in. The test then waits 20 s."
        ):
            yield Check.left_out(name)
            return
        clock.sleep(POWER_UP_S)  # the silence of a mount that still starts up would prove nothing
        try:
            device.confirm_angle()
        except DeviceError:
            yield Check(name=name, status="ok", detail="It is noticed, even at 0°.")
        else:
            detail = "It goes unnoticed while the mount stands at 0°."
            remedy = "If the mount loses power while a sweep is paused at 0°, sweep anew."
            yield Check(name=name, status="warn", detail=detail, remedy=remedy)
