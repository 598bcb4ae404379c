"""Live checks that serve both instruments: light, lens caps and the even card."""

from collections.abc import Sequence

import numpy as np

from ...core.calibration import Grid
from ...core.checks import Check
from ...core.frames import SensorFormat, dark_level_dn
from ...core.rig import ROLES
from ..photometry.fields import FieldSample, measure_flat, sample_field, solve_dark, solve_flat
from .glimpse import Glimpse, Readiness

UNLIT_SHARE = 0.08
"""A camera sees no light under this share of the brightest one's level. A side gets about 0.4."""
NO_CARD_RIPPLE = 0.1
"""Past this, the step's finer complaints, such as of darkness beside a glint, would mislead."""


def camera_names(glimpse: Glimpse) -> list[str]:
    return [f"{role.capitalize()} camera" for role in ROLES] if glimpse.frames[1:] else ["Camera"]


def peak_level(mosaic: np.ndarray, sensor: SensorFormat) -> float:
    """The level of all but glints and hot pixels, from 0 at black to 1 at white."""
    step = max(mosaic.shape) // 256 | 1  # odd, to meet every Bayer colour
    return float(np.percentile(mosaic[::step, ::step], 99.9) - sensor.black_dn) / sensor.range_dn


def judge_lit(glimpse: Glimpse) -> Readiness:
    """Whether light reaches every camera."""
    levels = [peak_level(frame.pixels, glimpse.sensor) for frame in glimpse.frames]
    least = max(dark_level_dn(0, 1), UNLIT_SHARE * max(levels))
    remedy = "Take the cap off, open the aperture, and switch the lamp on."
    return Readiness(
        tuple(
            Check.judged(name, level > least, "lit" if level > least else "dark", remedy)
            for name, level in zip(camera_names(glimpse), levels, strict=True)
        )
    )


def judge_capped(glimpse: Glimpse) -> Readiness:
    """The dark step's own check, at one exposure."""
    checks = []
    for name, frame in zip(camera_names(glimpse), glimpse.frames, strict=True):
        sample = sample_field([frame.pixels], glimpse.sensor)
        # In eight bits a dark frame has too little noise to average its rounding away.
        sample = sample.model_copy(update={"error_dn": max(sample.error_dn, 0.3)})
        is_dark = solve_dark(sample, sample, name)[1].status != "fail"
        detail = "dark" if is_dark else "light still gets in"
        checks.append(Check.judged(name, is_dark, detail, "Put the cap on firmly."))
    return Readiness(tuple(checks))


def judge_card_in_view(glimpse: Glimpse) -> Readiness:
    """Whether a card fills every view. To read its DoLP, it need not be as even as a flat field."""
    if not (lit := judge_lit(glimpse)).is_ready:
        return lit
    return Readiness(
        tuple(
            _check_filled(name, sample_field([frame.pixels], glimpse.sensor), None)
            for name, frame in zip(camera_names(glimpse), glimpse.frames, strict=True)
        )
    )


def judge_even(darks: Sequence[Grid | None], glimpse: Glimpse) -> Readiness:
    """The flat field's own check. `darks` are the cameras' dark fields, in the glimpse's counts."""
    if not (lit := judge_lit(glimpse)).is_ready:
        return lit
    checks = []
    for name, frame, dark in zip(camera_names(glimpse), glimpse.frames, darks, strict=True):
        sample = sample_field([frame.pixels], glimpse.sensor)
        if (filled := _check_filled(name, sample, dark)).status != "ok":
            checks.append(filled)
            continue
        check = solve_flat(sample, dark, name)[1]
        is_even = check.status == "ok"
        detail = "an even field fills the view" if is_even else check.detail.partition("): ")[2]
        checks.append(Check.judged(name, is_even, detail.rstrip("."), check.remedy))
    return Readiness(tuple(checks))


def _check_filled(name: str, sample: FieldSample, dark: Grid | None) -> Check:
    is_filled = measure_flat(sample, dark).ripple.value <= NO_CARD_RIPPLE
    detail = "the card fills the view" if is_filled else "no even card fills the view"
    remedy = "Bring the card nearer, until nothing else is in view."
    return Check.judged(name, is_filled, detail, remedy)
