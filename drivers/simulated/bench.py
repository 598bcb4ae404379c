"""The simulated sweep bench: one world that its camera and its mount both belong to."""

import secrets

import numpy as np

from ...core.capture import Simulation
from ...core.control import NO_CONTROL, Clock, RunControl, VirtualClock
from ...core.errors import DeviceLostError, DeviceNotFoundError
from ...core.frames import DeviceInfo, Exposure, RawFrame, Region
from ..ell14.mount import Ell14
from ..interfaces import Camera, CameraLimits
from .ell14_emulator import Ell14Emulator
from .faults import FaultScript
from .optics import Optics
from .ports import EmulatedPort
from .scene import FOCAL_PER_SIDE, arrange_scene
from .sensor import CHANNEL_RESPONSE, FORMAT, POLARIZER_TRANSMISSION, SimulatedSensor, TrueMaps

SENSOR_SIDE_PX = 4512
LINK_BYTES_PER_S = 380e6
MAX_SUPERSAMPLED_PX = 640


def _optics(simulation: Simulation) -> Optics:
    """A lens that makes the scene span `simulation.size_px` in the middle of the sensor."""
    size_px = simulation.size_px
    centre_px = (SENSOR_SIDE_PX - size_px) // 4 * 2 + (size_px - 1) / 2
    # With one ray a pixel, a ball that moves by a tenth of a pixel would change few of them.
    samples = 3 if simulation.faults and size_px <= MAX_SUPERSAMPLED_PX else 1
    focal_px = FOCAL_PER_SIDE * size_px
    return Optics(focal_px, (centre_px, centre_px), CHANNEL_RESPONSE, samples=samples)


class SimulatedWorld:
    """What both simulated instruments have: a clock, a mount and a lamp."""

    def __init__(self, simulation: Simulation, realtime: bool, take: int | None) -> None:
        self.simulation = simulation
        self.noise_seed = simulation.seed, secrets.randbits(32) if take is None else take
        self.clock = Clock() if realtime else VirtualClock()
        self.mount = Ell14Emulator(self.clock, hash(self.noise_seed))
        self.polarizer_fitted = True
        """Whether the mount's polarizer is in the path of the light."""
        self.lamp = 1.0
        """The lamp's brightness, as a factor."""
        self.script: FaultScript | None = None

    def open_mount(self, duty_cycle: float = 0.4, control: RunControl = NO_CONTROL) -> Ell14:
        """Open the real ELL14 driver on the emulated mount."""
        port = EmulatedPort(self.mount)
        return Ell14(port, "0", duty_cycle, clock=self.clock, simulated=True, control=control)


class SimulatedBench(SimulatedWorld):
    """A simulated sweep bench: a rendered tabletop, a camera and an emulated mount.

    Change its attributes, or inject faults into `mount`, to act as the operator or cause faults.
    `realtime` makes the devices take as long as real ones. Benches with the same `simulation`
    show the same scene, and another `take` gives them other noise; None draws a new one.
    """

    def __init__(
        self, simulation: Simulation | None = None, *, realtime: bool = False, take: int | None = 0
    ) -> None:
        super().__init__(simulation or Simulation(), realtime, take)
        scene = arrange_scene(self.simulation.seed)
        self.sensor = SimulatedSensor(scene, _optics(self.simulation), self.noise_seed)
        self._last_frame: np.ndarray | None = None
        self.rearrange(self.simulation)
        self.camera_plugged_in = True
        self.capped = False
        self.zero_deg = 0.0
        """The mount's angle at which the polarizer lies along the rows."""
        self.clockwise = False

    def rearrange(self, simulation: Simulation) -> None:
        """Replace the scene, and its faults, with those of `simulation`."""
        self.simulation = simulation
        self.sensor.optics = _optics(simulation)
        self.sensor.scene = scene = arrange_scene(simulation.seed)
        faults = simulation.faults
        self.script = faults and FaultScript(faults, scene, simulation.size_px, simulation.seed)

    def open_camera(self) -> Camera:
        """Open the simulated camera."""
        return SimulatedCamera(self)

    def expose(self, region: Region, exposure: Exposure) -> np.ndarray:
        """Render an (H, W) uint16 raw frame, with the polarizer at the mount's true angle."""
        turned_deg = (self.mount.true_angle_deg - self.zero_deg) * (-1 if self.clockwise else 1)
        lamp = 0.0 if self.capped else self.lamp
        if not self.script:
            polarizer_deg = turned_deg if self.polarizer_fitted else None
            return self.sensor.expose(region, exposure, polarizer_deg, lamp)
        now = self.script.next_frame(turned_deg, self.polarizer_fitted)
        if self._last_frame is None or not now.repeats_last_frame:
            self.sensor.scene = now.scene
            self._last_frame = self.sensor.expose(
                region, exposure, now.polarizer_deg, lamp * now.lamp, now.disturbance
            )
        return self._last_frame

    def truth(self, region: Region, exposure: Exposure) -> TrueMaps:
        """The scene's true S0, DoLP, AoLP and depth, as a sweep of this region should find."""
        return self.sensor.truth(region, exposure, POLARIZER_TRANSMISSION * self.lamp)


class SimulatedCamera(Camera):
    def __init__(self, bench: SimulatedBench) -> None:
        if not bench.camera_plugged_in:
            raise DeviceNotFoundError("The simulated camera is unplugged.", "Plug it in again.")
        self._bench = bench
        self._closed = False
        self._frames = 0
        self.info = DeviceInfo(model="Simulated camera", serial="SIMULATED", simulated=True)
        self.limits = CameraLimits(SENSOR_SIDE_PX, SENSOR_SIDE_PX, (30.0, 2e6), (1.0, 16.0))
        self.sensor = FORMAT
        self.region = Region(left_px=0, top_px=0, width_px=SENSOR_SIDE_PX, height_px=SENSOR_SIDE_PX)
        self.exposure = Exposure(exposure_us=20_000)

    def set_region(self, region: Region) -> None:
        self.limits.require_inside(region)
        self.region = region

    def set_exposure(self, exposure: Exposure) -> Exposure:
        red, green, blue = np.clip(exposure.white_balance, 1, 8).tolist()
        self.exposure = Exposure(
            exposure_us=round(np.clip(exposure.exposure_us, *self.limits.exposure_us)),
            gain=float(np.clip(exposure.gain, *self.limits.gain)),
            white_balance=(red, green, blue),
        )
        return self.exposure

    def grab(self, control: RunControl = NO_CONTROL) -> RawFrame:
        if self._closed or not self._bench.camera_plugged_in:
            raise DeviceLostError(
                "The camera no longer answers.", "Check the camera's USB cable, then connect again."
            )
        clock = self._bench.clock
        start_s = clock.now_s()
        pixels = self._bench.expose(self.region, self.exposure)
        duration_s = self.exposure.exposure_us / 1e6 + pixels.nbytes / LINK_BYTES_PER_S
        clock.sleep(start_s + duration_s - clock.now_s(), control)
        self._frames += 1
        return RawFrame(pixels, self._frames, round(start_s * 1e9), self.exposure)

    def readback(self) -> dict[str, str]:
        return {"PixelFormat": "BayerRG12", "ExposureTime": str(self.exposure.exposure_us)}

    def close(self) -> None:
        self._closed = True
