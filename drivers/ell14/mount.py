"""The ELL14 as a `Rotator`: no angle is reported unless the mount has confirmed it."""

import math
import os
from collections.abc import Callable
from typing import ClassVar

import serial

from ...core.control import NO_CONTROL, Clock, RunControl
from ...core.errors import (
    DeviceError,
    DeviceLostError,
    DeviceNotFoundError,
    InputError,
    TransientDeviceError,
)
from ...core.frames import DeviceInfo
from ...core.retry import with_retries
from ..interfaces import Rotator
from .bus import Bus, join_bus
from .line import Ell14Line, Reply
from .status import BUSY, CLEANING, FREE_THE_MOUNT, NEVER_RETRY, OK, status_error

ELL14_MODEL = 0x0E
TOLERANCE_DEG = 0.05
"""Two positions this near each other are the same."""
LANDING_DEG = 0.25
"""A move may end this far from its target, since the fit uses the angle that was reached."""
RESENDS = 3
READ_TIMEOUT_S = 2.0
MOVE_TIMEOUT_S = 6.0
POWER_UP_S = 20.0
MIN_REST_S = 0.1  # a move sent sooner after the last can end at 0
WIRE_S = 0.025  # a move's request and reply at 9600 baud, while the motor is idle
LONGEST_DRIVE_S = 2.5  # the mount cuts a stalled motor off
# Nothing tells whether a mount is homed. A power cycle resets the jog step, which we never use
# or store, so an unusual one marks a counter that has been homed since.
HOMED_MARK_PULSES = 1987


class Ell14(Rotator):
    """An open Thorlabs ELL14 rotation mount, at the hexadecimal bus `address`.

    `port` is a name such as COM3 or /dev/ttyUSB0, a pyserial URL, or an open pyserial port.
    The motor runs for at most `duty_cycle` of the time. Stages that name one port share it.
    """

    models: ClassVar[tuple[int, ...]] = (ELL14_MODEL,)
    """The models that it accepts, by the number in their names."""
    least_deg: ClassVar[float] = 0.0
    """A lower angle, in degrees, is reached at the same orientation within the first turn."""

    def __init__(
        self,
        port: str | os.PathLike[str] | serial.SerialBase | Bus,
        address: str = "0",
        duty_cycle: float = 0.4,
        *,
        clock: Clock | None = None,
        simulated: bool = False,
        control: RunControl = NO_CONTROL,
    ) -> None:
        if not 0 < duty_cycle <= 1:
            raise InputError(f"A duty cycle of {duty_cycle} is not between 0 and 1.")
        bus = join_bus(port, address.upper())
        self._clock = clock or Clock()
        self._line = Ell14Line(bus, address.upper(), self._clock)
        self._lock = bus.lock
        self._duty_cycle = duty_cycle
        self._rested_at_s = 0.0
        self._moving_since_s: float | None = None
        self._held_pulses: int | None = None  # None until homed, and whenever zero is in doubt
        self._marked = False
        try:
            with self._lock:
                self._identity = self._identify(f"{bus.port.port} (address {address})", control)
                self._await_ready(control)
        except BaseException:
            self._line.close()
            raise
        self._pulses_per_turn: int = self._identity["Pulse/Rev"]
        self.info = DeviceInfo(
            model=f"Thorlabs ELL{self._identity['Motor Type']}",
            serial=self._identity["Serial No."],
            firmware=self._identity["Firmware"],
            simulated=simulated,
        )

    @property
    def angle_deg(self) -> float | None:
        pulses = self._held_pulses
        return None if pulses is None else 360 * pulses / self._pulses_per_turn

    def home(self, control: RunControl = NO_CONTROL) -> None:
        self._with_resends("Homing the mount", lambda: self._home(control), control)

    def move_to(self, angle_deg: float, control: RunControl = NO_CONTROL) -> float:
        if not math.isfinite(angle_deg):
            raise InputError(f"{angle_deg} is not an angle.", "Give a finite number of degrees.")
        # Some units refuse a full turn or more, so go to the same orientation within one.
        pulses = round(float(angle_deg) * self._pulses_per_turn / 360)
        is_direct = self.least_deg <= angle_deg < 0
        turns, target = (0, pulses) if is_direct else divmod(pulses, self._pulses_per_turn)

        def move() -> int:
            if self._held_pulses is not None and not self._stands_still(control):
                control.warn("The mount was moved or switched off meanwhile; homing it again.")
                self._held_pulses = None
            if self._held_pulses is None:
                self._home(control)
            self._held_pulses = self._drive(b"ma", target, control)
            return self._held_pulses

        reached = self._with_resends(f"The mount's move to {angle_deg:g}°", move, control)
        return 360 * (turns + reached / self._pulses_per_turn)

    def confirm_angle(self, control: RunControl = NO_CONTROL) -> None:
        with self._lock:
            if self._moving_since_s is not None or not self._stands_still(control):
                self._held_pulses = None
                if self._moving_since_s is None and self._read(b"gs", "GS", control) == BUSY:
                    raise TransientDeviceError(*CLEANING)
                raise TransientDeviceError(
                    "The mount did not hold its angle.",
                    "Keep hands off the mount and its buttons, and check its power supply.",
                )

    def readback(self) -> dict[str, str]:
        facts = {name: str(value) for name, value in self._identity.items()}
        return facts | {"Accepts the homed mark": str(self._marked)}

    def close(self) -> None:
        with self._lock:
            self._line.close()

    def _identify(self, where: str, control: RunControl) -> dict:
        self._line.reset_receiver()
        wanted = " or ".join(f"ELL{model}" for model in self.models)
        for _ in range(2):  # the first request may meet a mount that is still moving
            reply = self._ask(b"in", "IN", control)
            if reply and reply.code == "IN":
                if reply.value["Motor Type"] in self.models and reply.value["Pulse/Rev"] > 0:
                    return reply.value
                raise DeviceNotFoundError(
                    f"The device on {where} is an ELL{reply.value['Motor Type']}, not an {wanted} "
                    "rotation mount.",
                    "Name the port and the address of the rotation mount.",
                )
            if reply:
                self._await_ready(control)
        raise DeviceNotFoundError(
            f"No {wanted} answers on {where}.",
            "Check the port, the address and the mount's power supply, and allow it 15 s after "
            "switching on.",
        )

    def _ask(
        self, command: bytes, code: str, control: RunControl, data: int | None = None
    ) -> Reply | None:
        """The reply with this code, or a status that refuses the request, or None."""
        self._line.send(command, data, control)
        return self._line.wait_for(
            lambda reply: reply.code == code or (reply.code == "GS" and reply.value != OK),
            READ_TIMEOUT_S,
            control,
        )

    def _read(self, command: bytes, code: str, control: RunControl) -> int | None:
        """Read a value, asking twice since a request can be missed; None if the mount is silent."""
        reply = self._ask(command, code, control) or self._ask(command, code, control)
        return reply.value if reply and reply.code == code else None

    def _await_ready(self, control: RunControl) -> int:
        """Read the stored status, which clears it. A silent mount may be restarting: wait."""
        deadline_s = self._clock.now_s() + POWER_UP_S
        while (status := self._read(b"gs", "GS", control)) is None or status == BUSY:
            self._held_pulses = None
            if self._clock.now_s() <= deadline_s:
                self._clock.sleep(MIN_REST_S, control)
            elif status == BUSY:
                raise DeviceError(*CLEANING)
            else:
                raise DeviceLostError(
                    f"The mount has been silent for {POWER_UP_S:.0f} s.",
                    "Check its power supply and its ribbon cable, then connect again.",
                )
        return status

    def _recover(self, control: RunControl) -> None:
        if (status := self._await_ready(control)) in NEVER_RETRY:
            raise status_error(status)

    def _with_resends(self, subject: str, attempt: Callable[[], int], control: RunControl) -> int:
        def recover(will_resend: bool) -> None:
            self._recover(control)
            if not will_resend:
                return
            self.repeated_moves += 1
            if self._held_pulses is not None:
                self._held_pulses = self._read(b"gp", "PO", control)
            if self._held_pulses is not None and self._near(self._held_pulses, 0):
                self._held_pulses = None  # that is also what a restart leaves

        with self._lock:
            try:
                self._finish_interrupted_move(control)
                return with_retries(attempt, subject, control, RESENDS, recover)
            except DeviceError:
                self._held_pulses = None  # it may have stopped anywhere
                raise

    def _finish_interrupted_move(self, control: RunControl) -> None:
        """Wait for the reply to a cancelled move, since the mount cannot abort one."""
        if self._moving_since_s is None:
            return
        left_s = self._moving_since_s + MOVE_TIMEOUT_S - self._clock.now_s()
        reply = self._line.wait_for(_ends_move, max(left_s, MIN_REST_S), control)
        self._rest_after_move()
        if not reply or reply.code != "PO":
            self._held_pulses = None
            self._recover(control)
        elif self._held_pulses is not None:
            self._held_pulses = reply.value

    def _home(self, control: RunControl) -> int:
        self._held_pulses = None
        # Marking comes first, so that a power cycle during the homing wipes the mark too.
        self._marked = any(self._mark(control) for _ in range(RESENDS))
        if not self._marked:
            control.warn("The mount takes no jog step, so a power cycle at 0° would go unnoticed.")
        self._line.button_pressed = False
        self._held_pulses = self._drive(b"ho0", None, control)
        return self._held_pulses

    def _mark(self, control: RunControl) -> bool:
        self._ask(b"sj", "GS", control, HOMED_MARK_PULSES)
        if self._read(b"gj", "GJ", control) == HOMED_MARK_PULSES:
            return True
        self._recover(control)
        return False

    def _drive(self, command: bytes, target: int | None, control: RunControl) -> int:
        """Make one move. Homing has no target, since units differ in what they report after it."""
        self._clock.sleep(self._rested_at_s - self._clock.now_s(), control)
        self._moving_since_s = self._clock.now_s()
        self._line.send(command, target, control)
        missed: list[int] = []
        landed: list[int] = []

        def arrived(reply: Reply) -> bool:
            if reply.code != "PO" or target is None:
                return _ends_move(reply)
            is_unmoved = self._held_pulses is not None and self._near(
                reply.value, self._held_pulses
            )
            if self._near(reply.value, target) and not is_unmoved:
                return True
            # It may be an old reply, with the true one to follow. A moving mount does not answer.
            if self._near(reply.value, target, LANDING_DEG):
                standing = self._read(b"gp", "PO", control)
                if standing is not None and self._near(standing, target, LANDING_DEG):
                    landed.append(standing)
                    return True
            missed.append(reply.value)
            return False

        reply = self._line.wait_for(arrived, MOVE_TIMEOUT_S, control)
        self._rest_after_move()
        if landed:
            return landed[0]
        if reply and reply.code == "PO":
            return reply.value
        if reply:
            if reply.value in NEVER_RETRY:
                self._read(b"gs", "GS", control)  # or it would be blamed for the next failure
            raise status_error(reply.value)
        if missed:
            landed_deg = 360 * missed[-1] / self._pulses_per_turn
            raise TransientDeviceError(f"The mount landed at {landed_deg:.2f}°.", FREE_THE_MOUNT)
        self._held_pulses = None  # silence may be a power cycle, which loses zero
        raise TransientDeviceError(
            "The mount did not answer a move.", "Check its cables and its power supply."
        )

    def _rest_after_move(self) -> None:
        now_s = self._clock.now_s()
        started_s = now_s if self._moving_since_s is None else self._moving_since_s
        driven_s = min(now_s - started_s - WIRE_S, LONGEST_DRIVE_S)
        self._rested_at_s = max(started_s + driven_s / self._duty_cycle, now_s + MIN_REST_S)
        self._moving_since_s = None

    def _stands_still(self, control: RunControl) -> bool:
        """Whether the position counter is unchanged, and no power cycle has reset its zero."""
        if self._held_pulses is None:
            return False
        pulses = self._read(b"gp", "PO", control)
        if pulses is None or self._line.button_pressed or not self._near(pulses, self._held_pulses):
            return False
        return not self._marked or self._read(b"gj", "GJ", control) == HOMED_MARK_PULSES

    def _near(self, pulses: int, target: int, within_deg: float = TOLERANCE_DEG) -> bool:
        return abs(pulses - target) <= round(within_deg * self._pulses_per_turn / 360)


def _ends_move(reply: Reply) -> bool:
    return reply.code == "PO" or (reply.code == "GS" and reply.value not in (OK, BUSY))
