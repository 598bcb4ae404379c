"""The `network` method: the classical estimate, corrected, with its detail judged."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....core.control import RunControl
from ....core.findings import Finding
from ..contrast import Analyzers
from ..detail.bands import Judge, Tile, weighted_sum
from ..estimate import Estimate
from .bounds import keep_what_agrees, yield_to_refined
from .cues import COARSE_PARTS, PARTS, Context
from .evidence import evidence_of
from .features import features_of
from .inference import Weights, load_detail_weights

NEW_LIGHT = 1.1
"""The error bars were learnt on scenes that both networks had seen, so they are widened by this."""


def corrected(
    estimate: Estimate, analyzers: Analyzers, range_dn: float, weights: Weights, control: RunControl
) -> Estimate:
    features = features_of(evidence_of(estimate, analyzers, range_dn))
    predicted = weights.predict(features, control)
    contrasts = np.tensordot(np.array(analyzers.rows, np.float32), predicted[:2], 1)
    changes = [new - old[..., 0] for new, old in zip(contrasts, estimate.contrasts, strict=True)]
    return replace(estimate, learned=np.dstack([*changes, predicted[2]]))


def detail_judge(estimate: Estimate, weights: Weights) -> Judge:
    """For an estimate that these weights have `corrected`."""
    context, session = Context(estimate), load_detail_weights()
    # What a lab's own weights have learnt of its rig must not be taken back as a mistake.
    barred = [] if weights.is_shipped else [PARTS.index(name) for name in COARSE_PARTS]

    def judge(tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        parts = context.parts(tile)
        said = session.run(None, {"cues": context.cues(tile, parts)[None]})[0][0]
        shares = said[:-2].reshape(len(parts), 2, *said.shape[1:])
        errors = NEW_LIGHT * np.exp(said[-2:])
        keep_what_agrees(tile, parts, shares, errors[0])
        yield_to_refined(tile, parts, shares)
        shares[barred] = 0
        return weighted_sum(parts, shares), errors

    return judge


def unfamiliar(analyzers_deg: Sequence[float], used: bool) -> Finding:
    outcome = "its maps may be wrong" if used else "the method refined was used"
    return Finding(
        code="unfamiliar-rig",
        severity="check" if used else "note",
        message="The network was not trained with analyzers at {:.0f}° and {:.0f}°, so {}.".format(
            *analyzers_deg, outcome
        ),
        remedy="Turn them to 0° and 45°, or train it on this rig's ground truth.",
    )
