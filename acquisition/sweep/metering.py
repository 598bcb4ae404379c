"""Choosing an exposure at which no angle clips."""

import math
from collections.abc import Callable

import numpy as np

from ...core.bayer import split_cells
from ...core.calibration import SweepCalibration
from ...core.errors import InputError
from ...core.frames import Exposure, clip_level_dn
from ...core.settings import Settings
from ...reconstruction.sweep.quality.modulation import coarse_cells
from ...storage.calibration_file import load_calibration
from ..bench import Bench
from ..hooks import Hooks, Progress
from .polarizer import FOUR_ANGLES_DEG, require_polarizer
from .stepper import Stepper

TARGET = 0.88
"""The brightest pixels' share of the range: room is left for noise and a drifting lamp."""
USABLE = 0.2
TRIALS = 14
RGB_CLIPPED_SHARE = 0.002
TOO_DARK = (
    "The scene is too dark, even at the longest exposure.",
    "Remove the lens cap, open the aperture, or switch on the lamp.",
)
SCENE_CLIPS = (
    "The scene clips even at the shortest exposure.",
    "Close the aperture or dim the lamp.",
)


def whole_mains_periods(exposure_us: float, mains_hz: int) -> float:
    """The longest exposure up to this one over which a flickering lamp averages out.

    Half a period still cancels most lamps, which flicker at twice the mains frequency.

    >>> [whole_mains_periods(us, 50) for us in (47_000, 13_000, 4_000)]
    [40000.0, 10000.0, 4000]
    """
    for period_us in (1e6 / mains_hz, 5e5 / mains_hz) if mains_hz else ():
        if exposure_us >= period_us * (1 - 1e-9):
            return period_us * math.floor(exposure_us / period_us + 1e-9)
    return exposure_us


def meter(bench: Bench, settings: Settings, hooks: Hooks | None = None) -> Exposure:
    """Meter the camera's present region across angles, lock the result, and return it.

    A calibration in force sets the gain. The operator is asked for a polarizer that is missing.
    """
    calibration = calibration_in_force(settings)
    return meter_behind_polarizer(
        calibrated_stepper(bench, settings, calibration, hooks or Hooks())
    )


def calibration_in_force(settings: Settings) -> SweepCalibration | None:
    path = settings.sweep.calibration
    return load_calibration(path, SweepCalibration) if path else None


def calibrated_stepper(
    bench: Bench, settings: Settings, calibration: SweepCalibration | None, hooks: Hooks
) -> Stepper:
    """With the calibration's zero, sense, dark level and gain."""
    if calibration is None:
        return Stepper(bench, settings, hooks)
    if calibration.gain:
        settings = settings.changed(camera={"gain": max(calibration.gain, 1)})
    return Stepper(bench, calibration.applied_to(settings), hooks, bool(calibration.gain))


def meter_behind_polarizer(stepper: Stepper) -> Exposure:
    exposure, cells = _meter(stepper)
    return meter_across_angles(stepper) if require_polarizer(stepper, cells) else exposure


def meter_across_angles(stepper: Stepper) -> Exposure:
    return _meter(stepper)[0]


def _meter(stepper: Stepper) -> tuple[Exposure, list[np.ndarray]]:
    """Four angles give each pixel's curve, and so its peak at angles that were not visited.

    Also returns the four frames as coarse cells, scaled to the exposure that was locked.
    """
    camera, allowed = stepper.bench.camera, stepper.settings.sweep.clipped_share
    if (gain := stepper.settings.camera.gain) > camera.limits.gain[1]:
        raise InputError(
            f"The camera has no gain of {gain:g}.", f"Use {camera.limits.gain[1]:g} or less."
        )
    _apply(stepper, _dose(camera.exposure))
    rates, black_dn = [], np.float32(stepper.sensor.black_dn)
    for angle_deg in FOUR_ANGLES_DEG:
        stepper.hooks.on_progress(Progress("metering", angle_deg=angle_deg))
        pixels = _well_exposed(
            stepper, lambda a=angle_deg: stepper.take_at(a).frame.pixels, allowed
        )
        rates.append((pixels - black_dn) / _dose(camera.exposure))
    peaks = sum(rates) / 4 + np.hypot(rates[0] - rates[2], rates[1] - rates[3]) / 2
    peak_rate = peak_of(peaks, allowed)
    exposure = _apply_for_peak(stepper, peak_rate)
    if peak_rate * _dose(exposure) < USABLE / 2 * stepper.sensor.range_dn:
        cause, remedy = TOO_DARK
        if stepper.holds_gain:
            remedy += (
                f" The calibration holds the gain at {gain:.3g}: raise camera.max_exposure_us, or "
                "calibrate at a higher gain."
            )
        raise InputError(cause, remedy)
    return exposure, [coarse_cells(rate) * _dose(exposure) + black_dn for rate in rates]


def meter_rgb(stepper: Stepper) -> None:
    """Exposure and grey-world white balance, for a camera whose own automatics do not serve."""
    camera, sensor = stepper.bench.camera, stepper.sensor
    _apply(stepper, _dose(camera.exposure) / 2)
    pixels = _well_exposed(stepper, lambda: stepper.take().pixels, RGB_CLIPPED_SHARE)
    colour = split_cells(pixels, sensor.bayer, max(len(pixels) // 1000, 1)) - sensor.black_dn
    means = np.maximum(colour.mean((0, 1), dtype=float), 1)
    wanted = camera.exposure.model_copy(update={"white_balance": tuple(means.max() / means)})
    balanced = camera.set_exposure(wanted)
    peak_dn = peak_of((colour * balanced.white_balance).max(-1), RGB_CLIPPED_SHARE)
    _apply_for_peak(stepper, peak_dn / _dose(balanced), balanced.white_balance)


def _dose(exposure: Exposure) -> float:
    return exposure.exposure_us * exposure.gain


def peak_of(values: np.ndarray, ignored_share: float) -> float:
    rank = values.size - 1 - int(ignored_share * values.size)
    return float(np.partition(values, rank, axis=None)[rank])


def _apply(
    stepper: Stepper, dose_us: float, white_balance: tuple[float, float, float] = (1, 1, 1)
) -> Exposure:
    """Spend time before gain, since only time gathers light."""
    camera, settings = stepper.bench.camera, stepper.settings
    longest_us = min(settings.camera.max_exposure_us, camera.limits.exposure_us[1])
    gain = settings.camera.gain
    exposure_us = whole_mains_periods(min(dose_us / gain, longest_us), settings.sweep.mains_hz)
    if dose_us / gain > longest_us and not stepper.holds_gain:
        gain = dose_us / exposure_us
    wanted = Exposure(exposure_us=exposure_us, gain=gain, white_balance=white_balance)
    return camera.set_exposure(wanted)


def _apply_for_peak(
    stepper: Stepper, peak_dn_per_us: float, white_balance: tuple[float, float, float] = (1, 1, 1)
) -> Exposure:
    dose_us = TARGET * stepper.sensor.range_dn / max(peak_dn_per_us, 1e-9)
    return _apply(stepper, dose_us, white_balance)


def _well_exposed(stepper: Stepper, take: Callable[[], np.ndarray], allowed: float) -> np.ndarray:
    """Retake until the frame neither clips nor, as far as the camera can help it, is dim."""
    camera, sensor = stepper.bench.camera, stepper.sensor
    has_clipped = False
    for _ in range(TRIALS):
        pixels = take()
        peak_dn, dose_us = peak_of(pixels, allowed), _dose(camera.exposure)
        level = (peak_dn - sensor.black_dn) / sensor.range_dn
        if peak_dn >= clip_level_dn(sensor.white_dn):
            has_clipped = True
            if _dose(_apply(stepper, dose_us / 3)) > 0.99 * dose_us:
                break
            continue
        if level >= USABLE or has_clipped:
            return pixels
        brighter = _apply(stepper, dose_us * 0.6 / max(level, 0.03))
        if _dose(brighter) < 1.01 * dose_us:
            return pixels
    cause, remedy = SCENE_CLIPS
    raise InputError(cause, f"{remedy} To let small glints clip, raise sweep.clipped_share.")
