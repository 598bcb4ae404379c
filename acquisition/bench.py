"""The open devices of the sweep and of the rig. No other procedure knows the simulators."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

from ..core.calibration import RigCalibration
from ..core.capture import CaptureHeader, Simulation
from ..core.control import NO_CONTROL, Clock, RunControl
from ..core.errors import ConnectError, DeviceError, InputError, StokeslabError
from ..core.frames import Exposure, RawFrame, Region, SensorFormat
from ..core.operator import Operator
from ..core.retry import with_retries
from ..core.rig import MIDDLE, FrameSet
from ..core.settings import RigSettings, Settings, SweepSettings
from ..drivers.hand import HAND, HandMount
from ..drivers.interfaces import Camera, DeviceT, Rig, Rotator, checked_set
from ..drivers.registry import CAMERAS, MOUNTS, RIGS
from ..drivers.simulated.bench import SimulatedBench, SimulatedWorld
from ..drivers.simulated.hand_mount import SimulatedHandMount
from ..drivers.simulated.hands import CHANGER, SimulatedChanger, SimulatedHand
from ..drivers.simulated.rig import SimulatedRig
from ..storage.calibration_file import load_calibration
from .accessories import Accessories

OpenT = TypeVar("OpenT", bound="OpenDevices[Any]")
WorldT = TypeVar("WorldT", bound=SimulatedWorld)
HAND_ANGLES = 9
"""Steps of 20° are easy to set on any scale, and are enough for the verdict's checks."""


def with_hand_defaults(settings: Settings) -> Settings:
    """The settings, with few angles in place of the default count if they choose a hand."""
    if settings.mount.driver == HAND and settings.sweep.angles == SweepSettings().angles:
        return settings.changed(sweep={"angles": HAND_ANGLES})
    return settings


class OpenDevices(ABC, Generic[WorldT]):
    """What procedures ask of either bench, so that they need not know whether it is simulated."""

    simulator: WorldT | None
    clock: Clock
    accessories: Accessories

    @cached_property
    def operator(self) -> Operator:
        """The bench's own operator: a plug-in, the simulated hand, or one who can do nothing."""
        idle = SimulatedHand(self.simulator) if self.simulator else Operator()
        return self.accessories.operator or idle

    def turn_table(
        self, angle_deg: float, settings: Settings, control: RunControl = NO_CONTROL
    ) -> None:
        """Turn the settings' turntable to an angle in degrees, which the next captures record."""
        self.accessories.choose_table(settings, self.simulator, control)
        self.accessories.set_pose(angle_deg, control)
        self.clock.sleep(settings.turntable.settle_ms / 1000, control)

    def return_table(self, header: CaptureHeader, control: RunControl = NO_CONTROL) -> None:
        """Turn the table back to a capture's pose, if it set that pose."""
        if pose := header.turntable:
            before = self.accessories.pose
            self.accessories.return_to(pose, header.settings, self.simulator, control)
            if self.accessories.pose is not before:
                self.clock.sleep(header.settings.turntable.settle_ms / 1000, control)

    @property
    def simulation(self) -> Simulation | None:
        """The simulated scene, which a capture's header records; None for real devices."""
        return self.simulator.simulation if self.simulator else None

    @property
    @abstractmethod
    def is_simulated(self) -> bool:
        """Whether its captures are marked as simulated. A plug-in's are without a `simulator`."""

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
    accessories: Accessories = field(default_factory=Accessories)
    """The turntable and the plug-in operator."""

    @property
    def is_simulated(self) -> bool:
        return bool(self.simulator) or self.camera.info.simulated or self.rotator.info.simulated

    def suited(self, settings: Settings) -> Settings:
        """The settings as these devices follow them: with their region, and a hand's angles."""
        region = self.camera.limits.region_for(settings.camera)
        size = {"width_px": region.width_px, "height_px": region.height_px}
        mount = {"driver": HAND} if isinstance(self.rotator, HandMount) else {}
        return with_hand_defaults(settings.changed(camera=size, mount=mount))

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
        """Release the devices."""
        self.accessories.close()
        self.camera.close()
        self.rotator.close()


def open_camera(
    settings: Settings, simulator: SimulatedBench | None, control: RunControl = NO_CONTROL
) -> Camera:
    return simulator.open_camera() if simulator else CAMERAS.open(settings.camera, control)


def open_rotator(
    settings: Settings, simulator: SimulatedWorld | None, control: RunControl = NO_CONTROL
) -> Rotator:
    if simulator and settings.mount.driver == HAND:
        return SimulatedHandMount(simulator)
    if simulator:
        return simulator.open_mount(settings.mount.duty_cycle, control)
    return MOUNTS.open(settings.mount, control)


def _open_operator(
    accessories: Accessories, settings: Settings, world: SimulatedWorld | None, control: RunControl
) -> None:
    if not world:  # practice must not move a lab's real changer
        accessories.open_operator(control)
    elif settings.operator.driver == CHANGER:
        accessories.operator = SimulatedChanger(world)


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
        accessories = Accessories(settings)
        opened.callback(accessories.close)
        try:
            _open_operator(accessories, settings, simulator, control)
        except DeviceError as problem:
            problems.append(problem)
        if camera is None or rotator is None or problems:
            raise ConnectError(problems)
        opened.pop_all()
    return Bench(camera, rotator, simulator, simulator.clock if simulator else Clock(), accessories)


@dataclass(frozen=True)
class RigBench(OpenDevices[SimulatedRig]):
    """The open rig, and a context manager that closes it."""

    rig: Rig
    """The three cameras."""
    simulator: SimulatedRig | None = None
    """The world behind simulated cameras; None for real ones."""
    clock: Clock = field(default_factory=Clock)
    """The clock that procedures wait on."""
    lends_truth: bool = True
    """Whether a simulated rig's true calibration is in force when the settings name none."""
    accessories: Accessories = field(default_factory=Accessories)
    """The turntable and the plug-in operator."""

    @property
    def is_simulated(self) -> bool:
        return any(camera.simulated for camera in self.rig.cameras)

    @property
    def serials(self) -> tuple[str, ...]:
        """The left, middle and right cameras' serial numbers."""
        return tuple(camera.serial for camera in self.rig.cameras)

    def apply(self, settings: RigSettings) -> None:
        """Set the region, the gain, and the exposure if the settings fix one."""
        rig = self.rig
        if (region := rig.limits.rig_region_for(settings)) != rig.region:
            rig.set_region(region)
        if settings.gain > rig.limits.gain[1]:
            raise InputError(
                f"The cameras have no gain of {settings.gain:g}.",
                f"Use {rig.limits.gain[1]:g} or less.",
            )
        self.expose_for(settings.exposure_us or rig.exposures[MIDDLE].exposure_us, settings)

    def expose_for(self, middle_us: float, settings: RigSettings) -> float:
        """Set the exposures in the settings' ratios, and return the middle one as read back."""
        ratios, (least_us, most_us) = settings.exposure_ratios, self.rig.limits.exposure_us
        middle_us = min(max(middle_us, least_us / min(ratios)), most_us / max(ratios))
        wanted = [Exposure(exposure_us=middle_us * ratio, gain=settings.gain) for ratio in ratios]
        return self.rig.set_exposures(wanted)[MIDDLE].exposure_us

    def shoot(self, control: RunControl = NO_CONTROL) -> FrameSet:
        """Fire the three cameras, and again a few times if the set is refused."""
        taken = with_retries(lambda: self.rig.shoot(control), "The shot", control)
        return checked_set(self.rig, taken)

    def calibration_in_force(self, settings: RigSettings) -> RigCalibration | None:
        """Load the settings' calibration, if any. Raises `InputError` unless it fits the rig."""
        region = self.rig.limits.rig_region_for(settings)
        if settings.calibration:
            calibration = load_calibration(settings.calibration, RigCalibration)
        elif self.simulator and self.lends_truth:
            calibration = self.simulator.calibration(region, settings.gain)
        else:
            return None
        calibration.require_fits(region.shape, self.serials, region, settings.gain)
        return calibration

    def open_middle_bench(self, settings: Settings, control: RunControl) -> Bench:
        """Open the mount, for a sweep of the middle camera. Closing it leaves the rig open."""
        rotator = open_rotator(settings, self.simulator, control)
        return Bench(
            MiddleCamera(self.rig), rotator, self.simulator, self.clock, self.accessories.lent()
        )

    def close(self) -> None:
        """Release the devices."""
        self.accessories.close()
        self.rig.close()


def open_rig(settings: Settings | None = None, simulator: SimulatedRig | None = None) -> RigBench:
    """Open the cameras that the settings name, or those of `simulator`."""
    chosen, accessories = (settings or Settings()).rig, Accessories(settings)
    with contextlib.ExitStack() as opened:
        rig = opened.enter_context(simulator.open_rig(chosen) if simulator else RIGS.open(chosen))
        if rig.sensor.bayer is None:
            raise DeviceError("The rig's cameras are monochrome.", "It needs colour cameras.")
        _open_operator(accessories, settings or Settings(), simulator, NO_CONTROL)
        opened.pop_all()
    clock = simulator.clock if simulator else Clock()
    return RigBench(rig, simulator, clock, accessories=accessories)


class MiddleCamera(Camera):
    """The rig's middle camera on its own, for a sweep. Closing it leaves the rig open."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.info, self.limits, self.sensor = rig.cameras[MIDDLE], rig.limits, rig.sensor
        self.region, self.exposure = rig.region, rig.exposures[MIDDLE]
        self.newest_set: FrameSet | None = None

    def set_region(self, region: Region) -> None:
        self._rig.set_region(region)
        self.region = region

    def set_exposure(self, exposure: Exposure) -> Exposure:
        self.exposure = self._rig.set_exposures([exposure] * 3)[MIDDLE]
        return self.exposure

    def grab(self, control: RunControl = NO_CONTROL) -> RawFrame:
        self.newest_set = self._rig.shoot(control)
        return self.newest_set.frames[MIDDLE]

    def readback(self) -> dict[str, str]:
        return self._rig.readback()

    def close(self) -> None:
        pass
