"""The `network` method: the classical estimate, corrected."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.control import RunControl
from ...core.findings import Finding
from ..rig.contrast import Analyzers
from ..rig.estimate import Estimate
from .evidence import evidence_of
from .features import features_of
from .inference import Weights


def corrected(
    estimate: Estimate, analyzers: Analyzers, range_dn: float, weights: Weights, control: RunControl
) -> Estimate:
    features = features_of(evidence_of(estimate, analyzers, range_dn))
    predicted = weights.predict(features, control)
    contrasts = np.tensordot(np.array(analyzers.rows, np.float32), predicted[:2], 1)
    changes = [new - old[..., 0] for new, old in zip(contrasts, estimate.contrasts, strict=True)]
    return replace(estimate, learned=np.dstack([*changes, predicted[2]]))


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
