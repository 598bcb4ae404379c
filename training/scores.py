"""How well a network does on whole shots that it was not trained on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

LEAST_DOLP = 0.05
"""AoLP counts where the true DoLP is over this."""
LEAST_PIXELS = 100


class Score(NamedTuple):
    """Means over the shots. The AoLP error is 0 if none of them is polarized."""

    aolp_deg: float
    dolp_psnr_db: float

    @property
    def cost(self) -> float:
        """It weighs a fifth less AoLP error as about 2 dB."""
        return float(20 * np.log10(self.aolp_deg + 0.01) - self.dolp_psnr_db)

    def __str__(self) -> str:
        return f"AoLP error {self.aolp_deg:.2f}°, DoLP PSNR {self.dolp_psnr_db:.2f} dB"


def score(targets: Sequence[np.ndarray], predict: Callable[[int], np.ndarray]) -> Score:
    """`targets` are (h, w, 3) q, u and the mask; `predict` gives the (2, h, w) q and u of each."""
    angles_deg, psnrs_db = [], []
    for index, target in enumerate(targets):
        valid = target[..., 2] > 0
        q, u = target[valid][:, :2].astype(np.float32).T
        said_q, said_u = predict(index)[:2, valid]
        true, said = q + 1j * u, said_q + 1j * said_u
        misses = np.minimum(np.abs(said), 1) - np.minimum(np.abs(true), 1)
        psnrs_db.append(-10 * np.log10(np.mean(misses**2) + 1e-10))
        if (polarized := np.abs(true) > LEAST_DOLP).sum() >= LEAST_PIXELS:
            angles_deg.append(np.abs(np.angle(said * true.conj(), True))[polarized].mean() / 2)
    return Score(float(np.mean(angles_deg or 0)), float(np.mean(psnrs_db)))
