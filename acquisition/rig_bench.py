"""The rig's cameras, opened and set as the settings say."""

from dataclasses import dataclass, field

from ..core.calibration import RigCalibration
from ..core.control import NO_CONTROL, Clock, RunControl
from ..core.errors import InputError
from ..core.frames import Exposure, RawFrame, Region
from ..core.retry import with_retries
from ..core.rig import MIDDLE, FrameSet
from ..core.settings import RigSettings, Settings
from ..drivers.interfaces import Camera, Rig
from ..drivers.registry import RIGS
from ..drivers.simulated.rig import SimulatedRig
from ..storage.calibration_file import load_calibration
from .bench import Bench, OpenDevices, open_rotator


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
        return with_retries(lambda: self.rig.shoot(control), "The shot", control)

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
        return Bench(MiddleCamera(self.rig), rotator, self.simulator, self.clock)

    def close(self) -> None:
        """Release the cameras."""
        self.rig.close()


def open_rig(settings: Settings | None = None, simulator: SimulatedRig | None = None) -> RigBench:
    """Open the cameras that the settings name, or those of `simulator`."""
    chosen = (settings or Settings()).rig
    if simulator:
        return RigBench(simulator.open_rig(chosen), simulator, simulator.clock)
    return RigBench(RIGS.open(chosen))


class MiddleCamera(Camera):
    """The rig's middle camera on its own, for a sweep. Closing it leaves the rig open."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.info, self.limits, self.sensor = rig.cameras[MIDDLE], rig.limits, rig.sensor
        self.region, self.exposure = rig.region, rig.exposures[MIDDLE]

    def set_region(self, region: Region) -> None:
        self._rig.set_region(region)
        self.region = region

    def set_exposure(self, exposure: Exposure) -> Exposure:
        self.exposure = self._rig.set_exposures([exposure] * 3)[MIDDLE]
        return self.exposure

    def grab(self, control: RunControl = NO_CONTROL) -> RawFrame:
        return self._rig.shoot(control).frames[MIDDLE]

    def readback(self) -> dict[str, str]:
        return self._rig.readback()

    def close(self) -> None:
        pass
