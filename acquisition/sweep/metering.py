"""Metering for the sweep: an exposure at which no angle clips."""

from collections.abc import Callable

import numpy as np

from ...core.calibration import SweepCalibration
from ...core.errors import InputError
from ...core.findings import Box, box_window
from ...core.frames import Exposure, RawFrame
from ...core.settings import Settings
from ...reconstruction.bad_pixels import without_bad_pixels
from ...reconstruction.polarization import design_matrix
from ...reconstruction.sweep.quality.modulation import coarse_cells
from ...storage.calibration_file import load_calibration
from .. import exposure
from ..bench import Bench
from ..hooks import Hooks, Progress
from .polarizer import FOUR_ANGLES_DEG, require_polarizer
from .stepper import Stepper


def meter(bench: Bench, settings: Settings, hooks: Hooks | None = None) -> Exposure:
    """Meter the camera's present region across angles, lock the result, and return it.

    A calibration in force sets the gain. The operator is asked for a polarizer that is missing.
    """
    stepper = calibrated_stepper(bench, settings, calibration_in_force(settings), hooks or Hooks())
    return meter_behind_polarizer(stepper)


def calibration_in_force(settings: Settings) -> SweepCalibration | None:
    path = settings.sweep.calibration
    return load_calibration(path, SweepCalibration) if path else None


def fitting_calibration(bench: Bench, settings: Settings) -> SweepCalibration | None:
    """The calibration in force. Raises `InputError` unless it fits the devices, region and gain."""
    camera, gain = bench.camera, settings.camera.gain
    camera.limits.require_inside(region := camera.limits.region_for(settings.camera))
    if calibration := calibration_in_force(settings):
        if settings.camera.exposure_us is None and gain == 1:
            gain = calibration.gain or gain  # none was chosen, so metering takes the calibration's
        calibration.require_fits((camera.info.serial, bench.rotator.info.serial), region, gain)
    return calibration


def calibrated_stepper(
    bench: Bench, settings: Settings, calibration: SweepCalibration | None, hooks: Hooks
) -> Stepper:
    """A stepper whose settings have the calibration's zero, sense, dark level and gain."""
    if calibration is None:
        return Stepper(bench, settings, hooks)
    if calibration.gain:
        settings = settings.changed(camera={"gain": max(calibration.gain, 1)})
    return Stepper(bench, calibration.applied_to(settings), hooks, bool(calibration.gain))


def meter_behind_polarizer(stepper: Stepper) -> Exposure:
    """Meter, make sure of the polarizer, and meter again if it was fitted only then."""
    area = stepper.settings.sweep.metering_area
    locked, cells = meter_across_angles(stepper, area)
    return meter_across_angles(stepper, area)[0] if require_polarizer(stepper, cells) else locked


def meter_across_angles(
    stepper: Stepper, area: Box | None = None
) -> tuple[Exposure, list[np.ndarray]]:
    """Lock an exposure; return it, and its frames as coarse cells that are scaled to it.

    A few angles give each pixel's Malus curve, and so its peak at angles that were not visited.
    Outside an `area` anything may clip, and there are then no cells.
    """
    camera, clipped_share = stepper.bench.camera, stepper.settings.sweep.clipped_share
    if (gain := stepper.settings.camera.gain) > camera.limits.gain[1]:
        raise InputError(
            f"The camera has no gain of {gain:g}.", f"Use {camera.limits.gain[1]:g} or less."
        )
    expose_for(stepper, at_unit_gain_us(camera.exposure))
    rates, black_dn = [], np.float32(stepper.sensor.black_dn)
    window = box_window(area, camera.region.shape)
    for angle_deg in (angles_deg := stepper.survey_angles(FOUR_ANGLES_DEG)):
        stepper.hooks.on_progress(Progress("metering", angle_deg=angle_deg))
        test = _take_unclipped(
            stepper, lambda a=angle_deg: stepper.take_at(a).frame, clipped_share, window
        )
        rates.append((test.frames[0] - black_dn) / test.time_us)
    solver = np.linalg.pinv(design_matrix(np.array(angles_deg, float))).astype(np.float32)
    mean, *waves = np.tensordot(solver, np.stack(rates), 1)
    peak_rate = exposure.peak_of(mean + np.hypot(*waves), clipped_share)
    level_per_us = peak_rate / stepper.sensor.range_dn
    exposure.expose_without_clipping(
        lambda time_us: level_per_us * at_unit_gain_us(expose_for(stepper, time_us)),
        time_for_peak_us(stepper, peak_rate),
    )
    locked = camera.exposure
    if peak_rate * at_unit_gain_us(locked) < exposure.USABLE_LEVEL / 2 * stepper.sensor.range_dn:
        remedy = exposure.MORE_LIGHT
        if stepper.holds_gain:
            remedy += (
                f" The calibration holds the gain at {gain:.3g}: raise camera.max_exposure_us, or "
                "calibrate at a higher gain."
            )
        raise InputError(exposure.TOO_DARK, remedy)
    whole = [] if area else rates
    return locked, [coarse_cells(rate) * at_unit_gain_us(locked) + black_dn for rate in whole]


def at_unit_gain_us(setting: Exposure) -> float:
    """The exposure time that would give the same signal at gain 1."""
    return setting.exposure_us * setting.gain


def time_for_peak_us(stepper: Stepper, peak_dn_per_us: float) -> float:
    return exposure.PEAK_LEVEL * stepper.sensor.range_dn / max(peak_dn_per_us, 1e-9)


def expose_for(
    stepper: Stepper, equivalent_us: float, white_balance: tuple[float, float, float] = (1, 1, 1)
) -> Exposure:
    """Lengthen the exposure before raising the gain, since only time gathers light."""
    camera, settings = stepper.bench.camera, stepper.settings
    longest_us = min(settings.camera.max_exposure_us, camera.limits.exposure_us[1])
    gain, wanted_us = settings.camera.gain, equivalent_us / settings.camera.gain
    exposure_us = exposure.whole_mains_periods(min(wanted_us, longest_us), settings.sweep.mains_hz)
    if wanted_us > longest_us and not stepper.holds_gain:
        gain = equivalent_us / exposure_us
    wanted = Exposure(exposure_us=exposure_us, gain=gain, white_balance=white_balance)
    return camera.set_exposure(wanted)


def _take_unclipped(
    stepper: Stepper,
    take: Callable[[], RawFrame],
    clipped_share: float,
    window: tuple[slice, slice],
) -> exposure.UnclippedFrames:
    return exposure.take_unclipped(
        lambda: [without_bad_pixels(take().pixels, stepper.sensor)[window]],
        lambda time_us: at_unit_gain_us(expose_for(stepper, time_us)),
        at_unit_gain_us(stepper.bench.camera.exposure),
        stepper.sensor,
        clipped_share,
        f"{exposure.LESS_LIGHT} To let small glints clip, raise sweep.clipped_share.",
    )
