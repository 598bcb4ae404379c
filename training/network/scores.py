"""How well a network does on whole shots that it was not trained on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...reconstruction.analysis.angle_study import MIN_DOLP_FOR_AOLP
from ...reconstruction.analysis.scores import aolp_error_deg, psnr_db
from ...reconstruction.polarization import dolp_and_aolp

MIN_POLARIZED_PIXELS = 100
"""A shot with fewer polarized pixels does not count towards the AoLP error."""


class Score(NamedTuple):
    """Mean errors over shots. The AoLP error is 0 if none of them is polarized."""

    aolp_deg: float
    dolp_psnr_db: float

    @property
    def cost(self) -> float:
        """One figure to minimize, in which a fifth less AoLP error counts as about 2 dB."""
        return float(20 * np.log10(self.aolp_deg + 0.01) - self.dolp_psnr_db)

    def __str__(self) -> str:
        return f"AoLP error {self.aolp_deg:.2f}°, DoLP PSNR {self.dolp_psnr_db:.2f} dB"


def polarization_of(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """DoLP and AoLP of planes whose first two are q and u."""
    return dolp_and_aolp(np.stack([np.ones(planes.shape[1:], np.float32), *planes[:2]]))


def score(targets: Sequence[np.ndarray], predict: Callable[[int], np.ndarray]) -> Score:
    """Score whole shots with the measures that evaluate a set.

    `targets` are (h, w, 3) q, u and the mask; `predict` gives the (2, h, w) q and u of each.
    """
    angles_deg, psnrs_db = [], []
    for index, target in enumerate(targets):
        valid = target[..., 2] > 0
        true_dolp, true_aolp = polarization_of(np.moveaxis(target, -1, 0))
        dolp, aolp = polarization_of(predict(index))
        psnrs_db.append(psnr_db(dolp, true_dolp, valid))
        if (polarized := valid & (true_dolp > MIN_DOLP_FOR_AOLP)).sum() >= MIN_POLARIZED_PIXELS:
            angles_deg.append(aolp_error_deg(aolp, true_aolp)[polarized].mean())
    return Score(float(np.mean(angles_deg or 0)), float(np.mean(psnrs_db)))
