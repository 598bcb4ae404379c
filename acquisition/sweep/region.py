"""Choosing the camera's region: a picture of the whole sensor, and what a change entails."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...calibration.polarizers.zero import outline_around
from ...core.calibration import SweepCalibration
from ...core.errors import DeviceError, InputError
from ...core.findings import Box
from ...core.frames import Region
from ...core.settings import Settings
from ...core.zero import FixedFilm
from ...drivers.interfaces import CameraLimits
from ...reconstruction.display.framing import preview_frame
from ..bench import Bench
from ..hooks import Hooks
from .history import present_state
from .metering import calibration_in_force
from .stepper import Stepper

LEAST_SIDE_PX = 16
SensorBox = tuple[int, int, int, int]
"""Top, bottom, left and right, in the sensor's pixels."""


@dataclass(frozen=True)
class SensorSurvey:
    """The whole sensor, and all on it that depends on the region."""

    image: np.ndarray
    """(h, w, 3) uint8, reduced."""
    limits: CameraLimits
    region: Region
    """The region in use."""
    metering_area: Box | None
    calibrated: Region | None
    """The only region that the calibration in force accepts."""
    films: tuple[SensorBox, ...]
    """The fixed patches of film that the zero is followed by."""
    is_zero_pending: bool
    """Whether a refit has yet to be measured against the last sweep."""

    def cautions(self, chosen: Region) -> list[str]:
        """What the operator should know before moving to the `chosen` region."""
        if chosen == self.region:
            return []
        cautions = []
        if self.calibrated and chosen != self.calibrated:
            cautions.append(
                f"The calibration holds for {self.calibrated} only: calibrate again before the "
                "next sweep."
            )
        had_film, has_film = (
            any(_holds(region, film) for film in self.films) for region in (self.region, chosen)
        )
        if had_film and not has_film:
            cautions.append(
                "This cuts off the fixed film, which shows the polarizer's zero after a refit."
            )
        if self.is_zero_pending:
            cautions.append(
                "The zero has not been measured since the polarizer was out, and the last sweep "
                "can show it only in its own region. You may be asked for film."
            )
        if self.metering_area and not carried_area(self.metering_area, self.region, chosen):
            cautions.append("The metered area lies outside, so the whole frame will be metered.")
        return cautions


def survey_sensor(bench: Bench, settings: Settings, hooks: Hooks) -> SensorSurvey:
    """Take one frame of the whole sensor. However that ends, the camera keeps its region."""
    camera, limits, region = bench.camera, bench.camera.limits, bench.camera.region
    stepper = Stepper(bench, settings, replace(hooks, on_frame=lambda _: None))
    try:
        camera.set_region(region_near(limits, 0, 0, np.inf, np.inf))
        pixels = stepper.take().pixels
    except BaseException:
        with contextlib.suppress(DeviceError):  # the first failure is the one to report
            camera.set_region(region)
        raise
    camera.set_region(region)
    calibration: SweepCalibration | None = None
    with contextlib.suppress(InputError):  # the sweep says what is wrong with the file
        calibration = calibration_in_force(settings)
    state = present_state(bench)
    return SensorSurvey(
        preview_frame(pixels, stepper.sensor, None, mark_clipping=False).image,
        limits,
        region,
        settings.sweep.metering_area,
        calibration.region if calibration else None,
        tuple(dict.fromkeys(film.box_px for film in _fixed_films(bench, calibration))),
        state.is_out and bool(state.scene),
    )


def film_outlines(bench: Bench, calibration: SweepCalibration | None) -> list[np.ndarray]:
    """(4, 2) x, y in the camera's present image, round each film that the zero is followed by."""
    region = bench.camera.region
    return [
        outline_around(film.box_px, not film.is_outline) - (region.left_px, region.top_px)
        for film in _fixed_films(bench, calibration)
        if _holds(region, film.box_px)
    ]


def _fixed_films(bench: Bench, calibration: SweepCalibration | None) -> tuple[FixedFilm, ...]:
    calibrated = (calibration.film,) if calibration and calibration.film else ()
    return present_state(bench).films or calibrated


def region_near(
    limits: CameraLimits, left_px: float, top_px: float, width_px: float, height_px: float
) -> Region:
    """The nearest region of whole Bayer cells that lies on the sensor. Its size comes first.

    Any such region will do, since a driver reads out on its camera's own grid, and crops.
    """

    def span(start_px: float, length_px: float, sensor_px: int) -> tuple[int, int]:
        cells = round(min(max(length_px, LEAST_SIDE_PX), sensor_px // 2 * 2) / 2)
        return 2 * min(max(round(start_px / 2), 0), sensor_px // 2 - cells), 2 * cells

    left, width = span(left_px, width_px, limits.sensor_width_px)
    top, height = span(top_px, height_px, limits.sensor_height_px)
    return Region(left_px=left, top_px=top, width_px=width, height_px=height)


def centred(limits: CameraLimits, region: Region) -> Region:
    size = {"width_px": region.width_px, "height_px": region.height_px}
    return limits.region_for(Settings().changed(camera=size).camera)


def carried_area(area: Box, old: Region, new: Region) -> Box | None:
    """A metering area that stays on its part of the scene; None if the new region lacks that."""
    start = np.array([old.left_px - new.left_px, old.top_px - new.top_px])
    corners_px = start + np.reshape(area, (2, 2)) * old.shape[::-1]
    (left, top), (right, bottom) = (corners_px / new.shape[::-1]).clip(0, 1).round(4).tolist()
    return (left, top, right, bottom) if min(right - left, bottom - top) >= 0.005 else None


def region_changes(
    settings: Settings, limits: CameraLimits, region: Region
) -> dict[str, dict[str, Any]]:
    """The changes to the settings that move the camera to `region`, with the metering area.

    A centred region is stored without its corner, so that it stays centred at another size.
    """
    corner = {"left_px": None, "top_px": None} if region == centred(limits, region) else {}
    area, old = settings.sweep.metering_area, limits.region_for(settings.camera)
    carried = carried_area(area, old, region) if area else None
    return {"camera": dict(region) | corner, "sweep": {"metering_area": carried}}


def _holds(region: Region, box: SensorBox) -> bool:
    top, bottom, left, right = np.subtract(box, np.repeat((region.top_px, region.left_px), 2))
    return bool(min(top, left) >= 0 and bottom <= region.height_px and right <= region.width_px)
