"""The simulated sweep bench: one world that its camera and its mount both belong to."""

import secrets
from typing import Any

import numpy as np

from ...core.capture import Simulation
from ...core.control import NO_CONTROL, Clock, RunControl, VirtualClock
from ...core.errors import DeviceLostError, DeviceNotFoundError
from ...core.frames import DeviceInfo, Exposure, RawFrame, Region
from ..ell14.bus import Bus
from ..ell14.mount import Ell14
from ..ell14.table import ELL18_MODEL, ElliptecTable
from ..interfaces import Camera, CameraLimits
from .automatics import adapted
from .ell14_emulator import Ell14Emulator
from .faults import FaultScript
from .optics import Optics
from .ports import EmulatedPort
from .scene import FOCAL_PER_SIDE, Scene, arrange_scene, stokes_scene
from .sensor import CHANNEL_RESPONSE, FORMAT, POLARIZER_TRANSMISSION, SimulatedSensor, TrueMaps
from .unit import MountErrors, Unit

SENSOR_SIDE_PX = 4512
LINK_BYTES_PER_S = 380e6
MAX_SUPERSAMPLED_PX = 640
AUTOMATICS_FRAMES = 12
TABLE_ADDRESS = "1"


def _optics(simulation: Simulation) -> Optics:
    """A lens that makes the scene span `simulation.size_px` in the middle of the sensor."""
    size_px = simulation.size_px
    centre_px = (SENSOR_SIDE_PX - size_px) // 4 * 2 + (size_px - 1) / 2
    # With one ray a pixel, a ball that moves by a tenth of a pixel would change few of them.
    samples = 3 if simulation.faults and size_px <= MAX_SUPERSAMPLED_PX else 1
    focal_px = FOCAL_PER_SIDE * size_px
    return Optics(focal_px, (centre_px, centre_px), CHANNEL_RESPONSE, samples=samples)


def scene_of(simulation: Simulation) -> Scene:
    return arrange_scene(simulation.seed, simulation.layout, simulation.fixed_film)


class SimulatedWorld:
    """What both simulated instruments have: a clock, a mount, a turntable and a lamp."""

    def __init__(
        self, simulation: Simulation, realtime: bool, take: int | None, fitted: bool, build: int = 0
    ) -> None:
        self.simulation = simulation
        self.build = build
        self.noise_seed = simulation.seed, secrets.randbits(32) if take is None else take
        self.clock = Clock() if realtime else VirtualClock()
        self.mount = Ell14Emulator(self.clock, hash(self.noise_seed))
        self.table = Ell14Emulator(
            self.clock,
            hash((*self.noise_seed, 1)),
            address=TABLE_ADDRESS,
            model=ELL18_MODEL,
            unhomed_deg=0.0,
            serial="00000002",
        )
        """The turntable, on the mount's bus. It turns the balls, and leaves the film alone."""
        self.slid_m = 0.0
        """How far the balls have slid across the turntable, in metres."""
        self._bus: Bus | None = None
        self.unit = Unit(simulation.imperfections, simulation.size_px, build)
        """The sizes of the imperfections, as they were drawn."""
        self.switched_on_s = self.clock.now_s()
        """When the cameras began to warm, by `clock`."""
        self.zero_deg = 0.0
        """The mount's true angle at which the polarizer lies along the rows, before any refit."""
        self.clockwise = False
        self.hand_deg: float | None = None
        """The true angle of a mount that is turned by hand; None while `mount` is in use."""
        self.lamp = 1.0
        """The lamp's brightness, as a factor."""
        self.script: FaultScript | None = None
        self._fitted = fitted
        self._refits = np.random.default_rng((*self.noise_seed, 9))

    @property
    def polarizer_fitted(self) -> bool:
        """Whether the mount's polarizer is in the path of the light. It returns at any angle."""
        return self._fitted

    @polarizer_fitted.setter
    def polarizer_fitted(self, fitted: bool) -> None:
        if fitted and not self._fitted and (reach_deg := self.simulation.imperfections.refit_deg):
            self.refit(self._refits.uniform(-reach_deg, reach_deg))
        self._fitted = fitted

    def refit(self, turn_deg: float) -> None:
        """Fit the polarizer `turn_deg` counter-clockwise of where it first sat in the mount."""
        self.simulation = self.simulation.model_copy(update={"polarizer_turn_deg": turn_deg})
        self._fitted = True

    @property
    def polarizer_deg(self) -> float:
        """The true angle of the polarizer's axis in the image, in degrees."""
        return self._turned_deg + self._seat_deg

    @property
    def true_zero_deg(self) -> float:
        """The right `mount.zero_deg` at present, from 0° to 180°, but for the encoder's error."""
        home_deg = self.mount.home_deg if self.hand_deg is None else 0.0
        return (self.zero_deg - self._sense * self._seat_deg - home_deg) % 180

    @property
    def _sense(self) -> int:
        return -1 if self.clockwise else 1

    @property
    def _turned_deg(self) -> float:
        true_deg = self.mount.true_angle_deg if self.hand_deg is None else self.hand_deg
        return self._sense * (true_deg - self.zero_deg)

    @property
    def _seat_deg(self) -> float:
        return self.simulation.polarizer_turn_deg or 0.0

    def rearrange(self, simulation: Simulation) -> None:
        """Replace the scene, its faults and the imperfections with those of `simulation`."""
        if simulation.polarizer_turn_deg is None:
            turn_deg = self.simulation.polarizer_turn_deg
            simulation = simulation.model_copy(update={"polarizer_turn_deg": turn_deg})
        self.simulation = simulation
        self.unit = Unit(simulation.imperfections, simulation.size_px, self.build)
        self.mount.errors = self.unit.mount
        self.table.errors = MountErrors(landing_deg=self.unit.mount.landing_deg)

    def change(self, **changes: Any) -> None:
        """Change some fields of `simulation`, such as `seed` for another scene."""
        self.rearrange(Simulation.checked(dict(self.simulation) | changes, "The simulation"))

    def black_offset_dn(self, camera: int = 0) -> float:
        """How far a camera's black level has drifted by now, in counts of 4095."""
        return self.unit.black_offset_dn(self.clock.now_s() - self.switched_on_s, camera)

    def open_mount(self, duty_cycle: float = 0.4, control: RunControl = NO_CONTROL) -> Ell14:
        """Open the real ELL14 driver on the emulated mount."""
        port, self.hand_deg = self._bus_for("0"), None
        return Ell14(port, "0", duty_cycle, clock=self.clock, simulated=True, control=control)

    def open_table(self, speed_percent: int = 50, control: RunControl = NO_CONTROL) -> Ell14:
        """Open the real turntable driver on the emulated ELL18."""
        return ElliptecTable(
            self._bus_for(TABLE_ADDRESS),
            TABLE_ADDRESS,
            speed_percent=speed_percent,
            clock=self.clock,
            simulated=True,
            control=control,
        )

    def _bus_for(self, address: str) -> Bus:
        if not (self._bus and self._bus.has_room_for(address)):
            self._bus = Bus(EmulatedPort(self.mount, self.table))
        return self._bus

    def _table_place(self) -> tuple[float, float]:
        return self.table.true_angle_deg, self.slid_m


class SimulatedBench(SimulatedWorld):
    """A simulated sweep bench: a rendered tabletop, a camera and an emulated mount.

    Change its attributes, or inject faults into `mount`, to act as the operator or cause faults.
    `realtime` makes the devices take as long as real ones. Benches with the same `simulation`
    show the same scene, and another `take` gives them other noise; None draws a new one.
    """

    def __init__(
        self, simulation: Simulation | None = None, *, realtime: bool = False, take: int | None = 0
    ) -> None:
        super().__init__(simulation or Simulation(), realtime, take, fitted=True)
        scene = scene_of(self.simulation)
        self.sensor = SimulatedSensor(scene, _optics(self.simulation), self.noise_seed)
        self.sensor.table, self.sensor.monochrome = self._table_place, self.simulation.monochrome
        self._last_frame: np.ndarray | None = None
        self.rearrange(self.simulation)
        self.camera_plugged_in = True
        self.capped = False

    def rearrange(self, simulation: Simulation) -> None:
        super().rearrange(simulation.model_copy(update={"monochrome": self.sensor.monochrome}))
        self.sensor.optics, self.sensor.glass = _optics(simulation), self.unit.glass
        self.sensor.defects = self.unit.defects((SENSOR_SIDE_PX, SENSOR_SIDE_PX))
        self._show(scene_of(simulation))

    def fit_camera(self, monochrome: bool) -> None:
        """Give the bench a monochrome or a colour camera, before that is first opened."""
        self.sensor.monochrome = monochrome
        self.simulation = self.simulation.model_copy(update={"monochrome": monochrome})

    def show_stokes(self, stokes: np.ndarray) -> None:
        """Show (3, H, W) or (3, H, W, 3) Stokes values, in any unit, until the next rearranging.

        The image's shorter side is resized to `simulation.size_px`, and faults are planted over it.
        """
        self._show(stokes_scene(stokes, self.simulation.size_px))

    def _show(self, scene: Scene) -> None:
        self.sensor.scene, simulation = scene, self.simulation
        faults = simulation.faults
        self.script = faults and FaultScript(faults, scene, simulation.size_px, simulation.seed)

    def open_camera(self) -> Camera:
        """Open the simulated camera."""
        return SimulatedCamera(self)

    def expose(self, region: Region, exposure: Exposure) -> np.ndarray:
        """Render an (H, W) uint16 raw frame, with the polarizer at the mount's true angle."""
        self.sensor.black_offset_dn = self.black_offset_dn()
        lamp = 0.0 if self.capped else self.lamp
        if not self.script:
            polarizer_deg = self.polarizer_deg if self.polarizer_fitted else None
            return self.sensor.expose(region, exposure, polarizer_deg, lamp)
        now = self.script.next_frame(self._turned_deg, self._seat_deg, self.polarizer_fitted)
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
        self.sensor = FORMAT
        if bench.sensor.monochrome:
            self.info = self.info.model_copy(update={"serial": "SIMULATED-MONO"})
            self.sensor = FORMAT.model_copy(update={"bayer": None})
        self.limits = CameraLimits(SENSOR_SIDE_PX, SENSOR_SIDE_PX, (30.0, 2e6), (1.0, 16.0))
        self.region = Region(left_px=0, top_px=0, width_px=SENSOR_SIDE_PX, height_px=SENSOR_SIDE_PX)
        self.exposure = Exposure(exposure_us=20_000)

    def set_region(self, region: Region) -> None:
        self.limits.require_inside(region)
        self.region = region

    def set_exposure(self, exposure: Exposure) -> Exposure:
        red, green, blue = np.clip(
            exposure.white_balance, 1, 8 if self.sensor.bayer else 1
        ).tolist()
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

    def run_automatics(self, control: RunControl = NO_CONTROL) -> bool:
        if not self._bench.simulation.imperfections.auto_exposure:
            return False
        for _ in range(AUTOMATICS_FRAMES):
            if (better := adapted(self.grab(control).pixels, self.exposure)) is None:
                return True
            self.set_exposure(better)
        return False

    def readback(self) -> dict[str, str]:
        pixel_format = "BayerRG12" if self.sensor.bayer else "Mono12"
        return {"PixelFormat": pixel_format, "ExposureTime": str(self.exposure.exposure_us)}

    def close(self) -> None:
        self._closed = True
