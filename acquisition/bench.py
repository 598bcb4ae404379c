"""The sweep's two devices, opened and closed together."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from ..core import remedies
from ..core.capture import Simulation
from ..core.control import NO_CONTROL, Clock, RunControl
from ..core.errors import ConnectError, DeviceError, DeviceNotFoundError, InputError, StokeslabError
from ..core.frames import SensorFormat
from ..core.operator import Operator
from ..core.settings import Settings
from ..drivers.ell14.mount import Ell14
from ..drivers.ell14.ports import describe_likely_ports
from ..drivers.ids.camera import IdsCamera
from ..drivers.interfaces import Camera, Device, Rotator
from ..drivers.simulated.bench import SimulatedBench, SimulatedWorld
from ..drivers.simulated.hands import SimulatedHand

DeviceT = TypeVar("DeviceT", bound=Device)


class OpenDevices:
    """What procedures ask of either bench, so that they need not know whether it is simulated."""

    simulator: SimulatedWorld | None

    @cached_property
    def operator(self) -> Operator:
        """The bench's own operator: the simulated hand, or one who can do nothing."""
        return SimulatedHand(self.simulator) if self.simulator else Operator()

    @property
    def simulation(self) -> Simulation | None:
        """The simulated scene, which a capture's header records; None for real devices."""
        return self.simulator.simulation if self.simulator else None


@dataclass(frozen=True)
class Bench(OpenDevices):
    """A context manager. `simulator` is the world behind simulated devices, and None otherwise."""

    camera: Camera
    rotator: Rotator
    simulator: SimulatedWorld | None = None
    clock: Clock = field(default_factory=Clock)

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
        self.camera.close()
        self.rotator.close()

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_camera(settings: Settings, simulator: SimulatedBench | None) -> Camera:
    return simulator.open_camera() if simulator else IdsCamera(settings.camera.serial)


def open_rotator(
    settings: Settings, simulator: SimulatedWorld | None, control: RunControl = NO_CONTROL
) -> Rotator:
    """Ports are never probed: a stray byte could upset another instrument."""
    mount = settings.mount
    if simulator:
        return simulator.open_mount(mount.duty_cycle, control)
    if not mount.port:
        raise DeviceNotFoundError(
            "The mount's serial port has not been named.",
            f"{remedies.NAME_PORT} {describe_likely_ports()}",
        )
    return Ell14(mount.port, mount.address, mount.duty_cycle, control=control)


def open_bench(
    settings: Settings | None = None,
    simulator: SimulatedBench | None = None,
    control: RunControl = NO_CONTROL,
) -> Bench:
    """Open the real devices, or those of `simulator`. `ConnectError` lists all that are missing."""
    settings = settings or Settings()
    problems: list[StokeslabError] = []
    with contextlib.ExitStack() as opened:

        def attempt(opener: Callable[[], DeviceT]) -> DeviceT | None:
            try:
                return opened.enter_context(opener())
            except DeviceError as problem:
                problems.append(problem)

        camera = attempt(lambda: open_camera(settings, simulator))
        rotator = attempt(lambda: open_rotator(settings, simulator, control))
        if camera is None or rotator is None:
            raise ConnectError(problems)
        opened.pop_all()
    return Bench(camera, rotator, simulator, simulator.clock if simulator else Clock())
