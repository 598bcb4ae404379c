"""The classical estimate of a shot as plain arrays, which can be stored and trained on."""

import numpy as np

from ..contrast import Analyzers
from ..estimate import Estimate
from ..geometry import plucker_rays

Evidence = dict[str, np.ndarray]
RAY_STEP_PX = 8


def evidence_of(estimate: Estimate, analyzers: Analyzers, range_dn: float) -> Evidence:
    """At the working size of about 700 px. Pairs are left, right.

    - `network_colour` (h, w, 3): the middle view, with 1 for white;
    - `network_measured`, `network_refined` (h, w, 6): each side's contrast, raw and smoothed;
    - `network_trust` (h, w, 5): where each side is unseen, the trust in each, and the confidence;
    - `network_surface` (h, w, 3): the disparity, and x and y of each pixel's ray;
    - `network_rays` (h / 8, w / 8, 18): Plücker rays; `network_analyzers` (2, 2): their rows.
    """
    sides = estimate.aligned
    halves = {
        "colour": estimate.middle.colour / np.float32(range_dn),
        "measured": np.dstack([side.contrast for side in sides]).clip(-4, 4),
        "refined": np.dstack(estimate.contrasts).clip(-4, 4),
        "trust": np.dstack([*(s.unseen for s in sides), *estimate.trusts, estimate.confidence]),
    }
    arrays = {name: planes.clip(-1e4, 1e4).astype(np.float16) for name, planes in halves.items()}
    arrays["surface"] = np.dstack([estimate.disparity, *estimate.rays])
    arrays["rays"] = plucker_rays(estimate.geometry.binned(RAY_STEP_PX))
    arrays["analyzers"] = np.array(analyzers.rows, np.float32)
    return {f"network_{name}": array for name, array in arrays.items()}
