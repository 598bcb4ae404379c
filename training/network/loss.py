"""Equations 18 to 24 of the EasyPolar paper, with its weights, over the valid pixels."""

import torch
from torch import Tensor

from ...reconstruction.rig.network.features import PLANES
from .blocks import pooled
from .model import Prediction, expanded

CONFIDENCE_WEIGHT, GRADIENT_WEIGHT, DOLP_FOCUS, LOW_CONFIDENCE_FOCUS = 0.5, 0.1, 5.0, 2.0
SQUARED_WEIGHT = 40.0
"""The weight of our own squared DoLP error: PSNR is ruled by a few large errors."""
HALF_CONFIDENCE_ERROR = 0.04
"""The error of (q, u) at which the true confidence is ½."""
TYPICAL_ERROR = 0.05
_REFINED = [PLANES.index("refined_q"), PLANES.index("refined_u")]


def refined_of(planes: Tensor) -> tuple[Tensor, Tensor]:
    q, u = (planes[..., index].contiguous() for index in _REFINED)
    return expanded(q), expanded(u)


def _true_confidence(miss_q: Tensor, miss_u: Tensor) -> Tensor:
    return 1 / (1 + (miss_q * miss_q + miss_u * miss_u) / HALF_CONFIDENCE_ERROR**2)


def _confidence_loss(predicted: Tensor, true: Tensor, valid: Tensor) -> Tensor:
    return ((predicted - true).abs() * ((1 + LOW_CONFIDENCE_FOCUS * (1 - true)) * valid)).mean()


def loss_of(predicted: Prediction, planes: Tensor, target: Tensor) -> Tensor:
    """The loss of a batch. `target` is (batch, height, width, 3): q, u and the mask."""
    q, u, valid = target.movedim(-1, 0).contiguous()
    dolp = torch.sqrt(q * q + u * u + 1e-12)
    # Unpolarized light has no angle to learn.
    angled = valid * ((dolp - 0.02) / 0.04).clamp(0, 1)
    misses = torch.stack([predicted.cos - q / dolp, predicted.sin - u / dolp])
    angle = (misses.abs().sum(0) * angled).mean()
    for axis in (-1, -2):
        both = angled.narrow(axis, 1, angled.shape[axis] - 1)
        both = both * angled.narrow(axis, 0, both.shape[axis])
        angle = angle + GRADIENT_WEIGHT * (misses.diff(dim=axis).abs() * both).sum(0).mean()
    prior_q, prior_u = refined_of(planes)
    prior_error = (((prior_q - q) ** 2 + (prior_u - u) ** 2) * valid).mean((1, 2), True).sqrt()
    # Hard patches count less, or the few where the views disagree wildly would dominate.
    counted = valid * (1.5 * TYPICAL_ERROR / (prior_error + 0.5 * TYPICAL_ERROR))
    miss = (predicted.dolp - dolp).abs()
    degree = ((miss * (1 + DOLP_FOCUS * dolp) + SQUARED_WEIGHT * miss * miss) * counted).mean()

    miss_q, miss_u = predicted.dolp * predicted.cos - q, predicted.dolp * predicted.sin - u
    grey = torch.exp(planes[..., PLANES.index("level")] - 0.7) / 3
    intensity = ((miss_q.abs() + miss_u.abs()) * (grey * valid / 2)).mean()

    prior = torch.stack([_true_confidence(prior_q - q, prior_u - u) * valid, valid], -1)
    summed, share = pooled(prior, len(q[0]) // len(predicted.prior_confidence[0])).unbind(-1)
    confidence = _confidence_loss(predicted.prior_confidence, summed / (share + 1e-6), share)
    own = _true_confidence(miss_q.detach(), miss_u.detach())
    confidence = (confidence + _confidence_loss(predicted.confidence, own, valid)) / 2
    return angle + degree + CONFIDENCE_WEIGHT * confidence + intensity
