"""Collecting the evidence of the sweep's calibration."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ...calibration.photometry.fields import sample_field
from ...calibration.polarizers.zero import FilmReading, measure_floor, read_film
from ...calibration.steps.sweep import sweep_calibration
from ...core.calibration_record import Setup
from ...core.frames import Exposure
from ...core.maps import Maps
from ...core.settings import Settings
from ...core.stack import Levels
from ...drivers.simulated.bench import SimulatedBench
from ...reconstruction.sweep.fit import StreamingFit
from ...storage.files import PathLike
from ..bench import Bench
from ..sweep.metering import meter_across_angles
from ..sweep.stepper import Stepper
from .hands import SweepHand
from .rig import DARK_EXPOSURES_US, FIELD_FRAMES, Evidence
from .wizard import Wizard

ANGLES = 18
TILT_DEG = 30


class SweepWizard(Wizard):
    def __init__(self, bench: Bench, folder: PathLike, settings: Settings | None = None) -> None:
        self.bench, self.settings = bench, settings or Settings()
        camera = bench.camera
        setup = Setup(
            instrument="sweep",
            serials=(camera.info.serial, bench.rotator.info.serial),
            region=camera.limits.region_for(self.settings.camera),
            gain=self.settings.camera.gain,
            sensor=camera.sensor,
            simulated=camera.info.simulated,
        )
        super().__init__(folder, setup, self.settings.sweep.calibration)
        self.hand = SweepHand(
            bench.simulator if isinstance(bench.simulator, SimulatedBench) else None
        )

    @contextmanager
    def hand_at_work(self) -> Iterator[None]:
        camera, before = self.bench.camera, self.bench.camera.exposure
        if camera.region != self.record.setup.region:
            camera.set_region(self.record.setup.region)
        try:
            yield
        finally:
            self.hand.clear()
        camera.set_exposure(before)

    def _short_sweep(self, note: str) -> Maps:
        """In the mount's own angles. It does not home, which would move the zero."""
        black_dn = sweep_calibration(self.record).black_dn
        settings = self.settings.changed(camera={"black_dn": black_dn})
        stepper = Stepper(self.bench, settings, self.hooks)
        meter_across_angles(stepper)
        fit = StreamingFit(self.bench.camera.region.shape)
        for index in range(ANGLES):
            taken = stepper.take_at(180 * index / ANGLES)
            fit.add(taken.frame.pixels[None], [taken.reached_deg])
            self.say(note, index + 1, ANGLES)
        return fit.maps(Levels(**dict(stepper.sensor)))

    def _read_film(self, note: str, window_px: tuple[int, ...] | None = None) -> FilmReading:
        reading = read_film(self._short_sweep(note), window_px)
        top, bottom, left, right = reading.window_px
        self.say(
            note, marks=(np.array([[left, top], [right, top], [right, bottom], [left, bottom]]),)
        )
        return reading

    def _collect_dark(self) -> Evidence:
        self.hand.cap()
        camera, evidence = self.bench.camera, {}
        stepper = Stepper(self.bench, self.settings, self.hooks)
        for name, exposure_us in zip(("short", "long"), DARK_EXPOSURES_US, strict=True):
            camera.set_exposure(Exposure(exposure_us=exposure_us, gain=self.record.setup.gain))
            frames = [stepper.take().pixels for _ in range(FIELD_FRAMES)]
            evidence[name] = sample_field(frames, camera.sensor)
        return evidence

    def _collect_zero(self) -> Evidence:
        self.hand.show_film(0)
        level = self._read_film("Reading the level film")
        self.hand.show_film(TILT_DEG)
        self.request(
            f"Tilt the film by about {TILT_DEG}°, so that its right end rises in the image"
        )
        return {"level": level, "tilted": self._read_film("Reading the tilted film")}

    def _collect_patch(self) -> FilmReading:
        return self._read_film("Reading the fixed patch")

    def _collect_floor(self) -> Evidence:
        self.hand.show_card()
        return {"dolp": measure_floor(self._short_sweep("Reading the card"))}

    def _collect_daily(self) -> FilmReading:
        first = FilmReading.model_validate(self.record.steps["patch"].evidence)
        return self._read_film("Reading the fixed patch", first.window_px)
