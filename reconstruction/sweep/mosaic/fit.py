"""Maps from one raw frame of a polarization camera: the sweep's fit, with masks and errors."""

from dataclasses import replace

import cv2
import numpy as np

from ....core import remedies
from ....core.bayer import BayerPattern
from ....core.errors import InputError
from ....core.findings import Finding
from ....core.frames import clip_level_dn, dark_level_dn
from ....core.maps import Maps
from ....core.polarization_mosaic import SITES, TILE_PX, filter_pattern
from ....core.stack import StackInfo
from ....core.white_level import infer_white
from ...bad_pixels import find_bad_pixels
from ...polarization import design_matrix, sum_channels
from ..fit import StreamingFit
from ..quality.assessment import assess_masks
from ..uncertainty import SampleNoise, empty_error_maps, fill_errors
from .interpolation import interpolate

NOISE_REACH_PERIODS = 1.5
"""Interpolated pixels share their noise, so its estimate needs more of them than in a sweep."""
UNRESOLVED_PER_DETAIL = 2
MAX_IMBALANCE = 0.035
"""Of I0 + I90 against I45 + I135, over their sum. Real sensors show about 0.01."""


def fit_mosaic(mosaic: np.ndarray, cell_colours: BayerPattern | None, info: StackInfo) -> Maps:
    """Full-size maps of an (H, W) frame in counts, with the levels of `info`."""
    findings, light = list(info.findings), mosaic.astype(np.float32)
    if (white_dn := info.white_dn) is None:
        white_dn, note = infer_white(light, mosaic.dtype.kind != "f")
        findings.append(note)
    if white_dn <= info.black_dn:
        raise InputError(
            f"The black level {info.black_dn:g} is not below the white level {white_dn:g}.",
            "Give both in the images' own counts.",
        )
    period_px, is_missing = 4 if cell_colours else 2, ~np.isfinite(light)
    light[is_missing] = info.black_dn
    is_bad = _fill_in_bad_pixels(light, period_px // 2, info.black_dn, white_dn)
    # Interpolation spreads a value as far as the next photosite of its kind.
    footprint = np.ones((2 * period_px - 1,) * 2, np.uint8)
    clipped = is_missing | (light >= clip_level_dn(white_dn))
    clipped = cv2.dilate(clipped.view(np.uint8), footprint) > 0
    light -= np.float32(info.black_dn)
    found = interpolate(light, cell_colours, clipped, dark_level_dn(info.black_dn, white_dn))
    found.frames[...] += np.float32(info.black_dn)
    fit = StreamingFit(found.frames.shape[1:])
    fit.add(found.frames, list(SITES))
    doubt = found.doubt
    del found  # solving needs the memory
    maps = fit.finish(info.model_copy(update={"white_dn": white_dn}))
    when = "or are NaN nearby" if is_missing.any() else "at some angle"
    findings += assess_masks(clipped, ~maps.valid, when)
    maps = replace(maps, valid=maps.valid & ~clipped & ~is_bad)
    maps = replace(maps, **_errors(maps, doubt, period_px))
    if maps.valid.any() and min(light.shape) >= 2 * TILE_PX:
        findings += _pattern_findings(light, cell_colours)
    return maps.with_info(findings=tuple(findings))


def _fill_in_bad_pixels(
    light: np.ndarray, step_px: int, black_dn: float, white_dn: float
) -> np.ndarray:
    """(H, W) bool: where they were. In colour, each angle's photosites form a Bayer mosaic."""
    is_bad = np.zeros(light.shape, bool)
    for row, column in np.ndindex(step_px, step_px):
        own = np.s_[row::step_px, column::step_px]
        bad = find_bad_pixels(light[own], black_dn, white_dn)
        bad.fill_in(light[own])
        is_bad[own][bad.rows, bad.columns] = True
    return is_bad


def _errors(maps: Maps, doubt: np.ndarray, period_px: int) -> dict[str, np.ndarray]:
    """The fit's errors, which come from I0 + I90 − I45 − I135, and what edges add to them."""
    assert maps.stokes_error is not None
    stokes = sum_channels(maps.stokes)
    level = np.maximum(stokes[0], np.hypot(stokes[1], stokes[2]))
    # At these four angles S0 has the variance of one sample.
    variance, usual = (
        cv2.GaussianBlur(values * maps.valid, (0, 0), NOISE_REACH_PERIODS * period_px)
        for values in (maps.stokes_error[..., 0] ** 2, level)
    )
    own = np.divide(maps.stokes_error[..., 0] ** 2, level, np.zeros_like(level), where=level > 0)
    gain = np.divide(variance, usual, own, where=maps.valid & (usual > 0))
    # Detail of the polarization that one more blur would change has been blurred already.
    shares = np.moveaxis(stokes[1:] / np.maximum(level, np.float32(1e-20)), 0, -1)
    detail = np.square(shares - cv2.GaussianBlur(shares, (0, 0), 0.4 * period_px))
    unresolved = cv2.GaussianBlur(sum_channels(detail), (0, 0), period_px / 2) * level**2
    of_edges = np.maximum(doubt * level**2, UNRESOLVED_PER_DETAIL * unresolved - 2 * gain * level)
    variances = np.stack([gain * level, gain * stokes[1], gain * stokes[2], of_edges])
    of_noise = SampleNoise.of(design_matrix(list(SITES)), 0).covariances
    errors = empty_error_maps(*level.shape)
    fill_errors(stokes, variances, np.concatenate([of_noise, [np.diag([0.0, 1, 1])]]), errors)
    return errors


def _imbalance(light: np.ndarray) -> float:
    """The usual difference between I0 + I90 and I45 + I135 in a tile, over their sum."""
    tiles = light.shape[1] // TILE_PX, light.shape[0] // TILE_PX
    i0, i45, i90, i135 = (
        cv2.resize(light[row::2, column::2], tiles, interpolation=cv2.INTER_AREA)
        for row, column in SITES.values()
    )
    total = np.maximum(i0 + i45 + i90 + i135, 1e-20)
    return float(np.median(np.abs(i0 + i90 - i45 - i135) / total))


def _pattern_findings(light: np.ndarray, cell_colours: BayerPattern | None) -> list[Finding]:
    """Whether the frame shows the pattern of the sensor that it is said to be from."""
    seen, severity, remedy = filter_pattern(light), "retake", remedies.OTHER_MOSAIC
    if seen in ("bayer", "other") and _imbalance(light) > MAX_IMBALANCE:
        kind = "an ordinary colour camera's Bayer mosaic" if seen == "bayer" else "another mosaic"
        message = f"The frame looks like {kind}: in its cells, I0 + I90 and I45 + I135 differ."
        remedy = "Only Sony's layout is read, with 90° and 45° above 135° and 0°."
    elif seen == "colour" and not cell_colours:
        message = "The frame is a colour mosaic, and was read as mono, which mixes up its colours."
    elif seen != "colour" and cell_colours:
        severity = "check"
        message = "The frame shows no colour filters, so it may be a mono mosaic."
    elif seen is None:
        severity, remedy = "note", "Check that it is the camera's raw frame, and was not resized."
        message = "The frame shows no mosaic: it is hardly polarized, or not a raw frame."
    else:
        return []
    return [Finding(code="mosaic-kind", severity=severity, message=message, remedy=remedy)]
