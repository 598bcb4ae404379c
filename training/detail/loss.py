"""The errors of AoLP and DoLP as the benchmarks count them, and those of the error bars."""

import torch
from torch import Tensor

from .examples import ESTIMATE, MIN_ERROR, POLARIZED_DOLP

SQUARED_WEIGHT, ABSOLUTE_WEIGHT, BAR_WEIGHT = 0.07, 0.08, 0.2
HELD_SHARE = 0.95
"""The fraction of errors within two error bars. They are not normal, so a quantile is learnt."""
FADING_DOLP = 0.006


def losses_of(output: Tensor, parts: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """The loss's four terms. `output` is the network's, and the rest are from `draw_batch`.

    The contrasts stand for q and u, which they are but for the few degrees that analyzers are off.
    """
    output = output.permute(0, 2, 3, 1)[..., None, :]
    shared = (parts * output[..., :-2]).unflatten(-1, (-1, 2)).sum(-2)
    estimate = parts[..., 2 * ESTIMATE : 2 * ESTIMATE + 2]
    got_q, got_u = (estimate + shared).movedim(-1, 0).contiguous()
    q, u, valid = target.movedim(-1, 0).contiguous()
    per_angle, per_error = weights.T[..., None, None, None]
    before = ((estimate - target[..., :2]) ** 2).sum(-1) * valid
    # Halfway to counting each patch alike, since most of a scene's error lies in a few of them.
    per_error = (per_error * torch.rsqrt(before.mean((1, 2, 3), True) + MIN_ERROR**2)).sqrt()
    true, got = torch.sqrt(q * q + u * u + 1e-10), torch.sqrt(got_q * got_q + got_u * got_u + 1e-10)
    angled = valid * ((true - POLARIZED_DOLP) / 0.02 + 0.5).clamp(0, 1)
    length = torch.sqrt(got * got + FADING_DOLP**2)
    turned = (got_q / length - q / true) ** 2 + (got_u / length - u / true) ** 2
    angle = (torch.sqrt(turned + 1e-5) * angled * per_angle).mean()
    along = got - true
    squared = ((along * per_error) ** 2 * valid).mean()
    absolute = (torch.sqrt((got_q - q) ** 2 + (got_u - u) ** 2 + 1e-8) * per_error * valid).mean()
    # An angle that is off by a quarter turn or more errs by all of the degree.
    across = torch.where(got_q * q + got_u * u > 0, (got_q * u - got_u * q).abs() / true, got)
    misses = torch.stack([along.abs(), across], -1).detach()
    over = torch.log(misses / 2 + 1e-4) - output[..., -2:]
    bars = (torch.maximum(HELD_SHARE * over, (HELD_SHARE - 1) * over) * valid[..., None]).mean()
    terms = angle, SQUARED_WEIGHT * squared, ABSOLUTE_WEIGHT * absolute, BAR_WEIGHT * bars
    return torch.stack(terms)
