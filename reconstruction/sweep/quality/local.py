"""Changes in one part of the image: an object that moved, or a shadow that passed."""

from typing import NamedTuple

import cv2
import numpy as np

from ....core.findings import Box
from .curves import CORRELATED_CELLS, CellCurves, box_of, gaussian_windows
from .fault_limits import FaultLimits
from .statistics import chi2_by_chance, share_by_chance
from .whole_frame import MIN_SPARE_TO_TELL, WholeFrameFaults

WINDOWS_CELLS = (1.5, 4.0)
FALSE_ALARM = 1e-8
"""The chance per test. An image takes up to 100,000 tests, so one clean sweep in 1,000 fails."""
SLOW_TERMS = 4
STEP_TIMES = 36
NOISE_MARGIN = 1.8
"""Allows for cells of one brightness differing in noise, as their colours differ."""
GROSS_SHARE = 0.005


class LocalChange(NamedTuple):
    false_dolp: float
    box: Box | None
    image_share: float


def _time_patterns(curves: CellCurves) -> tuple[np.ndarray, np.ndarray]:
    """(k, T) unit series that stay in the residual: orthogonal slow waves, and sudden steps."""
    time = (curves.indices - curves.indices[0] + 0.5) / (np.ptp(curves.indices) + 1)
    waves = curves.misfit(np.cos(np.pi * np.outer(time, np.arange(1, SLOW_TERMS + 3))))
    slow = np.linalg.svd(waves, full_matrices=False)[0][:, :SLOW_TERMS]
    steps = curves.misfit(1.0 * (time[:, None] > np.linspace(time[1], time[-3], STEP_TIMES)))
    return slow.T.astype(np.float32), (steps / np.linalg.norm(steps, axis=0)).T.astype(np.float32)


def _subtle_changes(curves: CellCurves, whole: WholeFrameFaults, limits: FaultLimits) -> np.ndarray:
    """(h, w) false DoLP of windows whose brightness or position changes slowly, or in one step.

    Noise is independent from frame to frame, so a window's quick changes measure it, and say how
    large a slow change may be by chance, whatever the camera. Among few frames they say
    little, and the noise of other cells of the same level says more.
    """
    count, spare = len(curves.indices), curves.spare
    scale = 1 / np.sqrt(np.maximum(curves.model, 0) + 0.1 * curves.level)
    remainder = whole.remainder * scale
    removed = np.square(whole.by_faults * scale).sum(0)
    # A model of the whole frame leaves a share of its fault behind in any one place.
    allowed = curves.image(removed) * (0.1 + 3 / np.sqrt(count)) ** 2
    slow, steps = _time_patterns(curves)
    slow_share = share_by_chance(SLOW_TERMS, spare, FALSE_ALARM)
    step_share = share_by_chance(1, spare, FALSE_ALARM / 10)
    slow_chi2 = chi2_by_chance(SLOW_TERMS, FALSE_ALARM)
    step_chi2 = chi2_by_chance(1, FALSE_ALARM / 10)
    noise = CORRELATED_CELLS * curves.noise_variance(whole.remainder) / curves.level
    gain, right, down = curves.responses[:3].mean(1) / np.sqrt(1.1 * curves.level)
    root_two = np.sqrt(2, dtype="f4")
    moves = right, down, (right + down) / root_two, (right - down) / root_two
    harm, most = np.zeros((2, *curves.used.shape))
    for response, per_unit in ((gain, 1), *((move, limits.edge_per_px) for move in moves)):
        pulls = curves.image(remainder * response)
        for sigma in WINDOWS_CELLS:
            rows, columns = (gaussian_windows(side, sigma) for side in curves.used.shape)
            strength = rows @ curves.image(response**2) @ columns.T
            strength += 1e-3 * strength.max() + 1e-30
            amounts = rows @ pulls @ columns.T / strength
            in_all = np.einsum("thw,thw->hw", amounts, amounts)
            in_slow = np.square(np.tensordot(slow, amounts, 1)).sum(0)
            in_step = np.square(np.tensordot(steps, amounts, 1)).max(0)
            usual = rows**2 @ curves.image(noise * response**2) @ columns.T**2 / strength**2
            is_slow = in_slow > np.minimum(slow_share * in_all, slow_chi2 * usual)
            is_step = in_step > np.minimum(step_share * in_all, step_chi2 * usual)
            sure = np.maximum(in_slow * is_slow, in_step * is_step)
            explained = sure * strength * (sure * strength > rows @ allowed @ columns.T)
            # Such a change hides in the fit about half as much again as it shows in the residual.
            size = per_unit * 1.5 * np.sqrt(sure / count)
            harm, most = np.where(explained > most, size, harm), np.maximum(explained, most)
    return harm * curves.used


def _gross_changes(curves: CellCurves, whole: WholeFrameFaults) -> np.ndarray:
    """(h, w) false DoLP of cells that misfit far more than others of their level."""
    misfit_dn = np.sqrt(np.square(whole.remainder).sum(0) / curves.spare)
    removed_dn = np.sqrt(np.square(whole.by_faults).sum(0) / curves.spare)
    nearby_dn = cv2.dilate(curves.image(removed_dn), np.ones((5, 5), np.uint8))[curves.used]
    noise_dn = np.sqrt(curves.noise_variance(whole.remainder))
    by_chance = np.sqrt(chi2_by_chance(curves.spare, FALSE_ALARM) / curves.spare)
    least_dn = np.maximum(NOISE_MARGIN * by_chance * noise_dn, GROSS_SHARE * curves.level)
    return curves.image((misfit_dn > least_dn + 2 * nearby_dn) * 2 * misfit_dn / curves.level)


def find_local_change(whole: WholeFrameFaults, limits: FaultLimits) -> LocalChange | None:
    curves = whole.curves
    harm = _gross_changes(curves, whole)
    if curves.spare >= MIN_SPARE_TO_TELL:
        harm = np.maximum(harm, _subtle_changes(curves, whole, limits))
    if not limits.matters(worst := float(harm.max())):
        return None
    changed = harm > max(worst / 4, limits.limit_dolp)
    return LocalChange(
        min(worst, max(limits.most_dolp, 2 * limits.limit_dolp)),
        box_of(changed),
        float(changed.mean()),
    )
