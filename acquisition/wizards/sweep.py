"""The sweep's calibration wizard."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...calibration.photometry.fields import FieldSample, sample_field
from ...calibration.steps.step import FIELD_FRAMES
from ...core.calibration_record import Setup
from ...core.frames import Exposure
from ...core.maps import Maps
from ...core.settings import Settings
from ...core.stack import Levels
from ...reconstruction.sweep.fit import StreamingFit
from ...storage.files import PathLike
from ..bench import Bench
from ..sweep.metering import meter_across_angles
from ..sweep.stepper import Stepper
from .wizard import Wizard

ANGLES = 18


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
        fit = StreamingFit(self.bench.camera.region.shape)
        for index in range(ANGLES):
            taken = stepper.take_at(180 * index / ANGLES)
            fit.add(taken.frame.pixels[None], [taken.reached_deg])
            self.say(note, index + 1, ANGLES)
        return fit.maps(Levels(**dict(stepper.sensor)))
