"""A bench's turntable and its plug-in operator. Both instruments may use the same ones."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeVar

from ..core.capture import TablePose
from ..core.control import RunControl
from ..core.errors import DeviceError, InputError, TransientDeviceError
from ..core.operator import Operator
from ..core.settings import Settings
from ..drivers.interfaces import Rotator
from ..drivers.registry import OPERATORS, TURNTABLES

T = TypeVar("T", Rotator, Operator)

NEAR_DEG = 0.015
"""A pose is approached again until it is this near: 0.25 px, at 1000 px from the axis."""
APPROACHES = 16

_shared: dict[str, tuple[Any, int]] = {}
_sharing = threading.Lock()


class TableSource(Protocol):
    """A simulated bench, which has a turntable of its own."""

    def open_table(self, speed_percent: int, control: RunControl) -> Rotator: ...


@contextlib.contextmanager
def _shared_device(key: str, open_device: Callable[[], T]) -> Iterator[T]:
    """A port opens only once, and the window may have both instruments connected."""
    with _sharing:
        device, users = _shared.get(key) or (open_device(), 0)
        _shared[key] = device, users + 1
    try:
        yield device
    finally:
        with _sharing:
            _, users = _shared.pop(key)
            if users > 1:
                _shared[key] = device, users - 1
            else:
                device.close()


@contextlib.contextmanager
def _as_turntable() -> Iterator[None]:
    """A stage's driver speaks of a mount, which would send the reader to the wrong stage."""
    try:
        yield
    except DeviceError as error:
        cause, remedy = (
            text.replace("mount.duty_cycle", "turntable.speed_percent")
            .replace(" mount", " turntable")
            .replace("on the polarizer", "on the table")
            for text in (error.cause, error.remedy)
        )
        raise type(error)(cause, remedy) from error


def open_table(settings: Settings, world: TableSource | None, control: RunControl) -> Rotator:
    """Open the stage that the settings name, or that of `world`."""
    with _as_turntable():
        if world:
            return world.open_table(settings.turntable.speed_percent, control)
        return TURNTABLES.open(settings.table_on_its_port(), control)


class Accessories:
    """What a bench has beside its cameras. The table opens when a pose first needs it."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.operator: Operator | None = None
        self.pose: TablePose | None = None
        """Where the table stands; None until it has been turned, and after a failed move."""
        self._opened_with = settings or Settings()
        self._table: Rotator | None = None
        self._table_key = ""
        self._awaits_capture = False
        self._holding_table = contextlib.ExitStack()
        self._holding_operator = contextlib.ExitStack()

    def open_operator(self, control: RunControl) -> None:
        if (chosen := self._opened_with.operator).driver:
            device = _shared_device(repr(chosen), lambda: OPERATORS.open(chosen, control))
            self.operator = self._holding_operator.enter_context(device)

    def lent(self) -> "Accessories":
        """For a bench within this one: the same operator, and nothing to close."""
        lent = Accessories(self._opened_with)
        lent.operator = self.operator
        return lent

    def choose_table(
        self, settings: Settings, world: TableSource | None, control: RunControl
    ) -> None:
        """Open the table that these settings name, unless it is the one that is open."""
        if not (world or settings.turntable.is_named):
            raise InputError(
                "No turntable is named in the settings.",
                "Set turntable.address if it shares the mount's port, or else turntable.port.",
            )
        if not settings.mount.port:  # it may have been given only for connecting
            settings = settings.changed(mount={"port": self._opened_with.mount.port})
        key = f"{id(world)} {settings.turntable if world else settings.table_on_its_port()!r}"
        if key != self._table_key:
            self._close_table()
            device = _shared_device(key, lambda: open_table(settings, world, control))
            self._table, self._table_key = self._holding_table.enter_context(device), key
            self._opened_with = settings

    def return_to(
        self, pose: TablePose, recorded: Settings, world: TableSource | None, control: RunControl
    ) -> None:
        """Bring back a capture's pose. The settings that it `recorded` serve if ours name none."""
        if self._table is None:
            mine = self._opened_with
            named = (
                mine
                if mine.turntable.is_named
                else mine.changed(turntable=dict(recorded.turntable))
            )
            self.choose_table(named, world, control)
        assert self._table
        if (now := self._table.info).serial != pose.device.serial:
            raise InputError(
                f"The pose was set by the turntable {pose.device.serial}, not by {now.serial}.",
                "Connect that turntable, or take the scene anew.",
            )
        if not (
            self.pose and self.pose.commanded_deg == pose.commanded_deg and self._stands(control)
        ):
            self.turn_to(pose.commanded_deg, control, pose.reached_deg)

    def set_pose(self, angle_deg: float, control: RunControl) -> None:
        """Turn the table for the capture that comes next."""
        self.turn_to(angle_deg, control)
        self._awaits_capture = True

    def turn_to(self, angle_deg: float, control: RunControl, aim_deg: float | None = None) -> float:
        """Set the pose `angle_deg`, at the encoder's `aim_deg`; return the angle reached."""
        table = self._table
        assert table
        aim_deg = angle_deg % 360 if aim_deg is None else aim_deg
        self.pose = None
        try:
            with _as_turntable():
                reached_deg = table.move_to(aim_deg, control)
                for _ in range(APPROACHES - 1):
                    if abs(reached_deg - aim_deg) <= NEAR_DEG:
                        break
                    reached_deg = table.move_to(aim_deg, control)
        except DeviceError:
            self._close_table()
            raise
        self.pose = TablePose(device=table.info, commanded_deg=angle_deg, reached_deg=reached_deg)
        return reached_deg

    def standing_pose(self, control: RunControl) -> TablePose | None:
        """The pose for a capture's header, if the table has stayed in it."""
        is_wanted, self._awaits_capture = self._awaits_capture, False
        if (pose := self.pose) and not self._stands(control):
            self.pose = None  # a person may have turned it since, on purpose
            if is_wanted:
                self.turn_to(pose.commanded_deg, control)
        return self.pose

    def close(self) -> None:
        self._close_table()
        self._holding_operator.close()

    def _stands(self, control: RunControl) -> bool:
        assert self._table and self.pose
        try:
            with _as_turntable():
                self._table.confirm_angle(control)
        except TransientDeviceError:
            return False
        turn_deg = (self._table.angle_deg or 0.0) - self.pose.reached_deg  # by the other bench
        return abs((turn_deg + 180) % 360 - 180) <= NEAR_DEG

    def _close_table(self) -> None:
        self._table, self._table_key, self.pose = None, "", None
        self._holding_table.close()
