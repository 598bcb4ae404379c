"""The sweep's calibration wizard."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

import numpy as np

from ...calibration.photometry.fields import FieldSample, sample_field
from ...calibration.polarizers.turn import frame_cells
from ...calibration.staging.fields import judge_lit
from ...calibration.staging.glimpse import Staging
from ...calibration.steps.due import DueCheck, zero_check_due
from ...calibration.steps.step import FIELD_FRAMES
from ...core.calibration import SweepCalibration
from ...core.calibration_record import Setup
from ...core.frames import Exposure
from ...core.maps import Maps
from ...core.settings import Settings
from ...core.stack import Levels
from ...core.zero import Seat, ZeroEntry
from ...reconstruction.sweep.fit import StreamingFit
from ...storage.calibration_file import load_calibration
from ...storage.files import PathLike
from ..bench import Bench
from ..sweep.history import mount_error_with, seat_for_calibration, zero_history
from ..sweep.metering import meter_across_angles
from ..sweep.stepper import Stepper
from .glimpses import SweepGlimpseTaker
from .wizard import Wizard

FULL_TURN_DEG = tuple(range(0, 360, 20))
"""A full turn shows the mount's own error."""
BY_HAND_DEG = tuple(range(0, 180, 30))


class SweepWizard(Wizard):
    """The sweep's calibration: call `take` for each name in `plan`, then `publish`.

    The draft and the calibrations are kept in `folder`.
    """

    def __init__(self, bench: Bench, folder: PathLike, settings: Settings | None = None) -> None:
        self.bench, self.settings = bench, settings or Settings()
        camera = bench.camera
        self._region = camera.limits.region_for(self.settings.camera)
        setup = Setup(
            instrument="sweep",
            serials=(camera.info.serial, bench.rotator.info.serial),
            region=self._region,
            gain=self.settings.camera.gain,
            sensor=camera.sensor,
            simulated=camera.info.simulated,
        )
        super().__init__(folder, setup, self.settings.sweep.calibration, bench.operator)
        self.glimpses = SweepGlimpseTaker(bench, self.settings)

    def due_check(self, now: datetime | None = None) -> DueCheck | None:
        if not self._in_force:
            return None
        calibration = load_calibration(self._in_force, SweepCalibration)
        step = "daily" if self.record.can_take("daily", self.plan) else "zero"
        entries = zero_history(self.bench).newest_first()
        return zero_check_due(calibration, entries, step, now or datetime.now())

    def staging_of(self, name: str) -> Staging:
        return self._without_turns(super().staging_of(name))

    def stage(self, staging: Staging) -> None:
        super().stage(self._without_turns(staging))

    def _without_turns(self, staging: Staging) -> Staging:
        """A live check must not keep asking a person to turn the mount, so it judges the light."""
        if staging.turns_polarizer and self.bench.rotator.is_turned_by_hand:
            return replace(staging, judge=staging.judge and judge_lit, turns_polarizer=False)
        return staging

    def _zeros(self) -> list[ZeroEntry]:
        return zero_history(self.bench).entries()

    @contextmanager
    def _devices_set(self) -> Iterator[None]:
        camera, before = self.bench.camera, self.bench.camera.exposure
        if camera.region != self._region:
            camera.set_region(self._region)
        yield
        camera.set_exposure(before)

    def sample_at(self, exposure_us: float) -> FieldSample:
        """The cell means of a few frames at this exposure in µs, with the mount at rest."""
        camera, stepper = self.bench.camera, Stepper(self.bench, self.settings, self.hooks)
        camera.set_exposure(Exposure(exposure_us=exposure_us, gain=self.settings.camera.gain))
        return sample_field([stepper.take().pixels for _ in range(FIELD_FRAMES)], camera.sensor)

    def short_sweep(self, note: str, black_dn: float | None) -> Maps:
        """Meter, sweep and fit in the mount's own angles, without homing, which moves the zero."""
        settings = self.settings.changed(camera={"black_dn": black_dn})
        stepper = Stepper(self.bench, settings, self.hooks)
        meter_across_angles(stepper)
        angles_deg = BY_HAND_DEG if stepper.hand else FULL_TURN_DEG
        frames, reached_deg = [], np.zeros(len(angles_deg))
        for index, angle_deg in enumerate(angles_deg):
            taken = stepper.take_at(angle_deg)
            frames.append(taken.frame.pixels)
            reached_deg[index] = taken.reached_deg
            self.say(note, index + 1, len(angles_deg))
        true_deg = reached_deg
        if not stepper.hand:
            cells = np.stack([frame_cells(frame, stepper.sensor) for frame in frames])
            true_deg = true_deg + mount_error_with(self.bench, cells, true_deg).at(true_deg)
        fit = StreamingFit(self.bench.camera.region.shape)
        for frame, angle_deg in zip(frames, true_deg.tolist(), strict=True):
            fit.add(frame[None], [angle_deg])
        return fit.maps(Levels(**dict(stepper.sensor)))

    def seat(self, forget_films: bool = False) -> Seat:
        """How the polarizer sits now. A new zero must not rest on where film was seen before."""
        return seat_for_calibration(self.bench, forget_films)
