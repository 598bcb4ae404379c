"""The `network` method: one network corrects the estimate, and another filters its detail."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ....core.control import RunControl
from ....core.findings import Finding
from ..contrast import Analyzers
from ..detail.bands import NOISE_SHARES, BandFilter, Tile, in_cells, weighted_sum
from ..estimate import Estimate
from ..filters import blurred
from .cues import COARSE_PARTS, PARTS, DetailInputs
from .features import estimate_arrays, features_of
from .inference import Weights, load_detail_weights

ERROR_BAR_WIDENING = 1.1
"""The error bars were learnt on training scenes, and are too narrow for others by this factor."""
AGREED_ERROR, RELIEF_SHARE, COARSE_SHARE = 0.03, 0.8, 0.7
SMALL_CORRECTION = 0.015
"""A larger correction by the first network is kept as glare, which can also be uniform."""
POOLED_CELLS = 1.5
"""The sigma of the local averages, in cells of 8 × 8 pixels."""


def corrected_by_network(
    estimate: Estimate, analyzers: Analyzers, range_dn: float, weights: Weights, control: RunControl
) -> Estimate:
    features = features_of(estimate_arrays(estimate, analyzers, range_dn))
    predicted = weights.predict(features, control)
    contrasts = np.tensordot(np.array(analyzers.rows, np.float32), predicted[:2], 1)
    changes = [new - old[..., 0] for new, old in zip(contrasts, estimate.contrasts, strict=True)]
    return replace(estimate, learned=np.dstack([*changes, predicted[2]]))


def network_band_filter(estimate: Estimate, weights: Weights) -> BandFilter:
    """The detail network as a band filter, for an estimate that `weights` have corrected."""
    inputs, session = DetailInputs(estimate), load_detail_weights()
    # The shipped detail network must not undo what a lab's own weights have learnt of its rig.
    coarse_parts = [] if weights.is_shipped else [PARTS.index(name) for name in COARSE_PARTS]

    def band_filter(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        parts = inputs.parts(tile)
        output = session.run(None, {"cues": inputs.cues(tile, parts)[None]})[0][0]
        shares = output[:-2].reshape(len(parts), 2, *output.shape[1:])
        errors = ERROR_BAR_WIDENING * np.exp(output[-2:])
        keep_measured_detail(tile, parts, shares, errors[0])
        use_refined_where_even(tile, parts, shares)
        shares[coarse_parts] = 0
        return weighted_sum(parts, shares), errors

    return band_filter


def keep_measured_detail(
    tile: Tile, parts: np.ndarray, shares: np.ndarray, errors: np.ndarray
) -> None:
    """Move the `shares` towards the measurement where the network's `errors` are small."""
    agreed = (1 - blurred(tile.cell_unseen.max(0), 1.5)) / (1 + ((errors / AGREED_ERROR) ** 2) ** 2)
    # Embossing polarizes along edges, and so mimics a shift. Small images are seldom shifted.
    shifted = shares[PARTS.index("shifted")]
    shifted += RELIEF_SHARE / tile.factor**2 * agreed * np.maximum(1 - shifted, 0)
    if tile.factor == 1:  # the first network has already worked at this resolution
        return
    (left, right), coarse = parts[PARTS.index("band3"), :, ::2, ::2], shares[PARTS.index("band3")]
    noise = NOISE_SHARES[3] * tile.cell_noise.sum(0)
    wiener = 1 - 4 * noise / (left * left + right * right + 1e-12)
    coarse += COARSE_SHARE * agreed * np.maximum(wiener - coarse, 0)
    for name in ("estimate", "to_refined"):
        shares[PARTS.index(name)] *= 1 - COARSE_SHARE * agreed


def use_refined_where_even(tile: Tile, parts: np.ndarray, shares: np.ndarray) -> None:
    """Change the `shares`, so that even surfaces come out as in `refined`, which has no bias."""
    named = dict(zip(PARTS, parts, strict=True))
    noise = _pooled(in_cells(tile.cell_noise.sum(0), 4))
    fine, gradual, correction = (np.zeros_like(noise) for _ in range(3))
    for side in range(2):
        fine += _pooled(in_cells(named["band2"][side] ** 2, 8))
        measured = in_cells(named["estimate"][side] + named["band3"][side], 8)
        gradual += _pooled((measured - blurred(measured, 2 * POOLED_CELLS)) ** 2)
        correction += _pooled(in_cells(named["to_refined"][side], 8) ** 2)
    excess = np.maximum(fine / NOISE_SHARES[2], gradual / NOISE_SHARES[3]) / noise
    even = (3 - excess).clip(0, 1) * (2 - correction / SMALL_CORRECTION**2).clip(0, 1)
    even = cv2.resize(even, shares.shape[:1:-1]) * (1 - tile.cell_unseen.max(0))
    for share, name in zip(shares, PARTS, strict=True):
        if name not in ("band0", "band1"):  # too fine for the pooled test above
            share += even * ((name == "to_refined") - share)


def _pooled(plane: np.ndarray) -> np.ndarray:
    return blurred(plane, POOLED_CELLS)


def unfamiliar_rig(analyzers_deg: Sequence[float], used: bool) -> Finding:
    outcome = "its maps may be wrong" if used else "the method refined was used"
    angles = " and ".join(f"{angle_deg:.0f}°" for angle_deg in analyzers_deg)
    return Finding(
        code="unfamiliar-rig",
        severity="check" if used else "note",
        message=f"The network was not trained with analyzers at {angles}, so {outcome}.",
        remedy="Turn them to 0° and 45°, or train it on this rig's ground truth.",
    )
