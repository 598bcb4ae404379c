"""The predictor's scores, by the measures that evaluate a set."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...reconstruction.analysis.angle_study import MIN_DOLP_FOR_AOLP
from ...reconstruction.analysis.scores import aolp_error_deg

MaskedTruth = tuple[np.ndarray, np.ndarray, np.ndarray]
"""(H, W) DoLP, AoLP and mask."""
_DOLP_BINS, _AOLP_BINS = 1000, 360


class PredictorScore(NamedTuple):
    """Mean absolute errors over samples. The AoLP error is 0 if none of them is polarized."""

    aolp_deg: float
    dolp_mae: float


def score_of(samples: Iterable[tuple[Sequence[np.ndarray], MaskedTruth]]) -> PredictorScore:
    """For each sample's predicted DoLP and AoLP, and its truth."""
    angles_deg, degrees = [], []
    for (dolp, aolp), (true_dolp, true_aolp, mask) in samples:
        degrees.append(np.abs(dolp - true_dolp)[mask].mean())
        if (polarized := mask & (true_dolp > MIN_DOLP_FOR_AOLP)).any():
            angles_deg.append(aolp_error_deg(aolp[polarized], true_aolp[polarized]).mean())
    return PredictorScore(float(np.mean(angles_deg or 0)), float(np.mean(degrees)))


def constant_score(truths: Iterable[MaskedTruth]) -> PredictorScore:
    """The score of the one DoLP and the one AoLP that suit these very truths best."""
    degrees, angles = [], []
    for dolp, aolp, mask in truths:
        degrees.append(np.histogram(dolp[mask].clip(0, 1), _DOLP_BINS, (0, 1))[0] / mask.sum())
        if (polarized := mask & (dolp > MIN_DOLP_FOR_AOLP)).any():
            angles.append(
                np.histogram(aolp[polarized], _AOLP_BINS, (0, np.pi))[0] / polarized.sum()
            )
    dolps, aolps = np.arange(_DOLP_BINS) / _DOLP_BINS, np.arange(_AOLP_BINS) * np.pi / _AOLP_BINS
    dolp_errors = np.abs(dolps[:, None] - dolps) @ np.mean(degrees, 0)
    shares = np.mean(angles or [np.zeros(_AOLP_BINS)], 0)
    aolp_errors = aolp_error_deg(aolps[:, None], aolps) @ shares
    return PredictorScore(float(aolp_errors.min()), float(dolp_errors.min()))
