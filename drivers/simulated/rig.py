"""The simulated rig: one scene, and three cameras that differ as real ones do."""

import time
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ...core.calibration import CameraCalibration, RigCalibration
from ...core.capture import Simulation
from ...core.control import NO_CONTROL, RunControl
from ...core.errors import DeviceLostError, DeviceNotFoundError, TransientDeviceError
from ...core.frames import DeviceInfo, Exposure, RawFrame, Region, SensorFormat
from ...core.rig import MIDDLE, ROLES, FrameSet, Role
from ...core.settings import RigSettings
from ..interfaces import CameraLimits, Rig
from .bench import SimulatedWorld, scene_of
from .optics import Optics
from .scene import FOCAL_PER_SIDE, Scene
from .sensor import CHANNEL_RESPONSE, FORMAT, POLARIZER_TRANSMISSION, SimulatedSensor, TrueMaps

FULL_WIDTH_PX, FULL_HEIGHT_PX = 4096, 3000
SHIFT_BITS = 4  # the 12 bits of a sample are the upper ones of 16
SHOT_FORMAT = SensorFormat(
    bayer=FORMAT.bayer, black_dn=FORMAT.black_dn * 16, white_dn=FORMAT.white_dn * 16
)
PLATE_SHIFT = (0.0007, -0.0004)
"""How far the mount's polarizer moves the middle image, as a share of its width."""
STROBE_DELAY_US = 27.0
_Y_DOWN = np.diag([1.0, -1.0, 1.0])


def _build_optics(width_px: int, height_px: int, random: np.random.Generator) -> list[Optics]:
    built = []
    for place in (-1, 0, 1):
        is_side = abs(place)
        offset_m = is_side * random.uniform(-1, 1, 3) * (0.002, 0.0005, 0.001)
        x_m, y_m, z_m = (offset_m + np.array([0.04 * place, 0, 0])).tolist()
        cx, cy = np.array([width_px, height_px]) * (0.5 + random.uniform(-0.006, 0.006, 2))
        crosstalk = np.eye(3) + random.uniform(0.02, 0.07, (3, 3)) * (1 - np.eye(3))
        gains = random.uniform(0.9, 1.1) * random.uniform(0.94, 1.06, (3, 1))
        optics = Optics(
            focal_px=FOCAL_PER_SIDE * height_px * random.uniform(0.99, 1.01),
            centre_px=(cx, cy),
            response=0.9 * gains * CHANNEL_RESPONSE @ crosstalk,
            position_m=(x_m, y_m, z_m),
            axes=cv2.Rodrigues(is_side * np.radians(random.uniform(-0.8, 0.8, 3)))[0],
            barrel=(random.uniform(-0.14, -0.07), random.uniform(0.03, 0.12)),
            vignetting=random.uniform(0.5, 1.1),
            samples=2 if width_px <= 1400 else 1,  # small sensors would show jagged edges
        )
        built.append(optics)
    return built


class SimulatedRig(SimulatedWorld):
    """A simulated rig: a rendered tabletop before three cameras that differ as real ones do.

    `simulation.size_px` is the sensors' width, and `build` seeds their imperfections. Change the
    attributes to act as the operator or cause faults. The mount's polarizer, when fitted, stands
    before the middle camera.
    """

    def __init__(
        self,
        simulation: Simulation | None = None,
        *,
        realtime: bool = False,
        take: int | None = 0,
        build: int = 0,
    ) -> None:
        super().__init__(
            simulation or Simulation(size_px=FULL_WIDTH_PX), realtime, take, False, build
        )
        width_px = self.simulation.size_px // 2 * 2
        height_px = max(width_px * FULL_HEIGHT_PX // FULL_WIDTH_PX // 2 * 2, 16)
        self.limits = CameraLimits(width_px, height_px, (10.0, 30e6), (1.0, 250.0))
        self.whole = Region(left_px=0, top_px=0, width_px=width_px, height_px=height_px)
        self.sensor_format = SHOT_FORMAT
        self.serials = tuple(f"SIM{build}-{letter}" for letter in "CAB")
        random, scene = np.random.default_rng((build, 3)), scene_of(self.simulation)
        self.sensors = [
            SimulatedSensor(scene, optics, (*self.noise_seed, index))
            for index, optics in enumerate(_build_optics(width_px, height_px, random))
        ]
        errors_deg = random.uniform(1.5, 4, 2) * random.choice((-1, 1), 2)
        self.analyzers_deg = (float(errors_deg[0]), None, 45 + float(errors_deg[1]))
        for sensor, angle_deg in zip(self.sensors, self.analyzers_deg, strict=True):
            sensor.black_dn += random.uniform(-3, 3)
            sensor.leak = 0 if angle_deg is None else random.uniform(0.004, 0.02)
        self._bare = self.sensors[MIDDLE].optics
        self._through_plate = SimulatedSensor(scene, self._bare, (*self.noise_seed, 3))
        self._through_plate.black_dn = self.sensors[MIDDLE].black_dn
        for sensor in (*self.sensors, self._through_plate):
            sensor.table = self._table_place
        self.rearrange(self.simulation)
        self.capped: set[Role] = set()
        self.unplugged: set[Role] = set()
        self.sync_cable_in = True

    def rearrange(self, simulation: Simulation) -> None:
        super().rearrange(simulation)
        self.scene = scene_of(simulation)
        for index, sensor in enumerate(self.sensors):
            sensor.defects = self.unit.defects(self.whole.shape, index)
        bare, plate = self._bare, self._through_plate
        cx, cy = np.add(bare.centre_px, self.whole.width_px * np.array(PLATE_SHIFT))
        focal_px = bare.focal_px * (1 + self.unit.glass.scale)
        plate.optics = replace(bare, focal_px=focal_px, centre_px=(cx, cy))
        plate.defects = self.sensors[MIDDLE].defects

    @property
    def scene(self) -> Scene:
        """What all three cameras look at; it can be replaced."""
        return self.sensors[MIDDLE].scene

    @scene.setter
    def scene(self, scene: Scene) -> None:
        for sensor in (*self.sensors, self._through_plate):
            sensor.scene = scene

    def open_rig(self, settings: RigSettings) -> Rig:
        """Open the three simulated cameras."""
        return SimulatedRigCameras(self, settings)

    def expose(self, index: int, region: Region, exposure: Exposure) -> np.ndarray:
        """Render an (H, W) uint16 raw frame of camera 0 (left), 1 or 2."""
        sensor, polarizer_deg = self.sensors[index], self.analyzers_deg[index]
        if index == MIDDLE and self.polarizer_fitted:
            sensor, polarizer_deg = self._through_plate, self.polarizer_deg
        sensor.black_offset_dn = self.black_offset_dn(index)
        lamp = 0.0 if ROLES[index] in self.capped else self.lamp
        pixels = sensor.expose(region, exposure, polarizer_deg, lamp)
        pixels <<= SHIFT_BITS
        return pixels

    def truth(self, exposure: Exposure) -> TrueMaps:
        """The true S0, DoLP, AoLP and depth of the whole middle view, without vignetting."""
        middle = self.sensors[MIDDLE]
        even = SimulatedSensor(middle.scene, replace(middle.optics, vignetting=0), (0,))
        return even.truth(self.whole, exposure, self.lamp * 2**SHIFT_BITS)

    def calibration(self, region: Region | None = None, gain: float = 1.0) -> RigCalibration:
        """The rig's true calibration for this region, by default the whole sensor."""
        region = region or self.whole
        return RigCalibration(
            calibration_id=f"the simulated rig's own, build {self.build}",
            simulated=True,
            width_px=region.width_px,
            height_px=region.height_px,
            region=region,
            gain=gain,
            white_dn=SHOT_FORMAT.white_dn,
            cameras=tuple(self._camera_calibration(index, region) for index in range(3)),
        )

    def _camera_calibration(self, index: int, region: Region) -> CameraCalibration:
        sensor, middle = self.sensors[index], self.sensors[MIDDLE].optics
        optics, angle_deg = sensor.optics, self.analyzers_deg[index]
        columns = region.left_px + np.linspace(0, region.width_px - 1, 33)
        rows = region.top_px + np.linspace(0, region.height_px - 1, 25)
        falloff = optics.falloff(*optics.slopes(columns, rows))
        passed = 1.0 if angle_deg is None else POLARIZER_TRANSMISSION * (1 + sensor.leak)
        values = {
            "serial": self.serials[index],
            "fx": optics.focal_px,
            "fy": optics.focal_px,
            "cx": optics.centre_px[0] - region.left_px,
            "cy": optics.centre_px[1] - region.top_px,
            "distortion": (*optics.barrel, 0, 0, 0),
            "rotation": (_Y_DOWN @ optics.axes @ _Y_DOWN).tolist(),
            "position_m": (_Y_DOWN @ optics.position_m).tolist(),
            "dark_dn": [[[sensor.black_dn * 2**SHIFT_BITS] * 3]],
            "flat": np.repeat(falloff[..., None], 3, -1).round(5).tolist(),
            "colour_matrix": (middle.response @ np.linalg.inv(optics.response) / passed).tolist(),
            "analyzer_deg": angle_deg,
            "efficiency": (1 - sensor.leak) / (1 + sensor.leak),
        }
        return CameraCalibration.model_validate(values)


class SimulatedRigCameras(Rig):
    """The simulated rig's open cameras. Its own serial numbers choose the roles; no others do."""

    def __init__(self, world: SimulatedRig, settings: RigSettings) -> None:
        if world.unplugged:
            raise DeviceNotFoundError("A simulated camera is unplugged.", "Plug it in again.")
        named = settings.serials if set(settings.serials) == set(world.serials) else world.serials
        self._places = [world.serials.index(serial) for serial in named]
        self._world = world
        self._settings = settings
        self._closed = False
        self._sets = 0
        self.cameras = tuple(
            DeviceInfo(model="Simulated camera", serial=world.serials[place], simulated=True)
            for place in self._places
        )
        self.info = DeviceInfo(model="Simulated rig", serial="SIMULATED", simulated=True)
        self.limits = world.limits
        self.sensor = world.sensor_format
        self.region = world.whole
        self.exposures = (Exposure(exposure_us=20_000),) * 3

    def set_region(self, region: Region) -> None:
        self.limits.require_inside(region)
        self.region = region

    def set_exposures(self, exposures: Sequence[Exposure]) -> tuple[Exposure, ...]:
        self.exposures = tuple(
            Exposure(
                exposure_us=round(np.clip(wanted.exposure_us, *self.limits.exposure_us)),
                gain=float(np.clip(wanted.gain, *self.limits.gain)),
            )
            for wanted in exposures
        )
        return self.exposures

    def shoot(self, control: RunControl = NO_CONTROL) -> FrameSet:
        return self._fire(control, eight_bits=False)

    def preview(self, control: RunControl = NO_CONTROL) -> FrameSet:
        return self._fire(control, eight_bits=True)

    def measure_start_offsets(self, control: RunControl = NO_CONTROL) -> tuple[float, ...]:
        return self.shoot(control).start_offsets_us

    def link_speeds(self) -> tuple[str, ...]:
        return ("SuperSpeed",) * 3

    def readback(self) -> dict[str, str]:
        return {
            f"{role}.ExposureTime": str(exposure.exposure_us)
            for role, exposure in zip(ROLES, self.exposures, strict=True)
        }

    def close(self) -> None:
        self._closed = True

    def _fire(self, control: RunControl, eight_bits: bool) -> FrameSet:
        world, sensor = self._world, self.sensor
        if self._closed:
            raise DeviceLostError("The rig is closed.", "Connect again.")
        for role, place, info in zip(ROLES, self._places, self.cameras, strict=True):
            if ROLES[place] in world.unplugged:
                cause = f"The {role} camera ({info.serial}) no longer answers."
                raise DeviceLostError(cause, "Check its USB cable, then connect again.", [role])
        start_s, time_s = world.clock.now_s(), time.time()
        self._sets += 1
        frames = []
        for place, exposure in zip(self._places, self.exposures, strict=True):
            pixels = world.expose(place, self.region, exposure)
            pixels = (pixels >> 8).astype(np.uint8) if eight_bits else pixels
            frames.append(RawFrame(pixels, self._sets, round(start_s * 1e9), exposure))
        exposure_s = max(exposure.exposure_us for exposure in self.exposures) / 1e6
        transfer_s = frames[0].pixels.nbytes / (1e6 * self._settings.bandwidth_mb_per_s)
        duration_s = max(exposure_s, transfer_s) if eight_bits else exposure_s + transfer_s
        world.clock.sleep(start_s + duration_s - world.clock.now_s(), control)
        if not world.sync_cable_in:
            self.refused_sets += 1
            silent = [role for role in ROLES if role != self._settings.primary]
            cause = f"No frame came from the {' and '.join(silent)} cameras."
            raise TransientDeviceError(cause, "Check the synchronization cable.", silent)
        if eight_bits:
            sensor = SensorFormat(bayer=sensor.bayer, black_dn=sensor.black_dn / 256, white_dn=255)
        offsets_us = tuple(STROBE_DELAY_US * (role != self._settings.primary) for role in ROLES)
        return FrameSet(tuple(frames), sensor, offsets_us, time_s)
