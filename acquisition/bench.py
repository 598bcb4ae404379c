"""The sweep's two devices, opened and closed together."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from ..core.capture import Simulation
from ..core.control import NO_CONTROL, Clock, RunControl
from ..core.errors import ConnectError, DeviceError, InputError, StokeslabError
from ..core.frames import SensorFormat
from ..core.operator import Operator
from ..core.settings import Settings
from ..drivers.interfaces import Camera, DeviceT, Rotator
from ..drivers.registry import CAMERAS, MOUNTS
from ..drivers.simulated.bench import SimulatedBench, SimulatedWorld
from ..drivers.simulated.hands import SimulatedHand

OpenT = TypeVar("OpenT", bound="OpenDevices[Any]")
WorldT = TypeVar("WorldT", bound=SimulatedWorld)


class OpenDevices(ABC, Generic[WorldT]):
    """What procedures ask of either bench, so that they need not know whether it is simulated."""

    simulator: WorldT | None

    @cached_property
    def operator(self) -> Operator:
        """The bench's own operator: the simulated hand, or one who can do nothing."""
        return SimulatedHand(self.simulator) if self.simulator else Operator()

    @property
    def simulation(self) -> Simulation | None:
        """The simulated scene, which a capture's header records; None for real devices."""
        return self.simulator.simulation if self.simulator else None

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self: OpenT) -> OpenT:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@dataclass(frozen=True)
class Bench(OpenDevices[SimulatedWorld]):
    """The sweep's open camera and mount, and a context manager that closes them."""

    camera: Camera
    """The camera behind the polarizer."""
    rotator: Rotator
    """The mount that turns the polarizer."""
    simulator: SimulatedWorld | None = None
    """The world behind simulated devices; None for real ones."""
    clock: Clock = field(default_factory=Clock)
    """The clock that procedures wait on."""

    def sensor(self, settings: Settings) -> SensorFormat:
        """The camera's format, with the measured dark level if the settings hold one."""
        if settings.camera.black_dn is None:
            return self.camera.sensor
        if settings.camera.black_dn >= self.camera.sensor.white_dn / 2:
            raise InputError(
                f"A dark level of {settings.camera.black_dn:g} is too near the camera's white "
                f"level of {self.camera.sensor.white_dn:g}.",
                "Set camera.black_dn to the mean of a frame with the lens capped.",
            )
        return self.camera.sensor.model_copy(update={"black_dn": settings.camera.black_dn})

    def close(self) -> None:
        """Release both devices."""
        self.camera.close()
        self.rotator.close()


def open_camera(
    settings: Settings, simulator: SimulatedBench | None, control: RunControl = NO_CONTROL
) -> Camera:
    return simulator.open_camera() if simulator else CAMERAS.open(settings.camera, control)


def open_rotator(
    settings: Settings, simulator: SimulatedWorld | None, control: RunControl = NO_CONTROL
) -> Rotator:
    if simulator:
        return simulator.open_mount(settings.mount.duty_cycle, control)
    return MOUNTS.open(settings.mount, control)


def open_bench(
    settings: Settings | None = None,
    simulator: SimulatedBench | None = None,
    control: RunControl = NO_CONTROL,
) -> Bench:
    """Open the camera and the mount that the settings name, or those of `simulator`.

    One `ConnectError` lists every device that does not open.
    """
    settings = settings or Settings()
    problems: list[StokeslabError] = []
    with contextlib.ExitStack() as opened:

        def attempt(opener: Callable[[], DeviceT]) -> DeviceT | None:
            try:
                return opened.enter_context(opener())
            except DeviceError as problem:
                problems.append(problem)

        camera = attempt(lambda: open_camera(settings, simulator, control))
        rotator = attempt(lambda: open_rotator(settings, simulator, control))
        if camera is None or rotator is None:
            raise ConnectError(problems)
        opened.pop_all()
    return Bench(camera, rotator, simulator, simulator.clock if simulator else Clock())
