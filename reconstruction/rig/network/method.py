"""The `network` method: one network corrects the estimate, and another filters its detail."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....core.control import RunControl
from ....core.findings import Finding
from ..contrast import Analyzers
from ..detail.bands import BandFilter, Tile, weighted_sum
from ..estimate import Estimate
from .bounds import keep_measured_detail, use_refined_where_even
from .cues import COARSE_PARTS, PARTS, DetailInputs
from .features import estimate_arrays, features_of
from .inference import Weights, load_detail_weights

ERROR_BAR_WIDENING = 1.1
"""The error bars were learnt on training scenes, and are too narrow for others by this factor."""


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


def unfamiliar_rig(analyzers_deg: Sequence[float], used: bool) -> Finding:
    outcome = "its maps may be wrong" if used else "the method refined was used"
    return Finding(
        code="unfamiliar-rig",
        severity="check" if used else "note",
        message="The network was not trained with analyzers at {:.0f}° and {:.0f}°, so {}.".format(
            *analyzers_deg, outcome
        ),
        remedy="Turn them to 0° and 45°, or train it on this rig's ground truth.",
    )
