"""SOAP (Vyas and others, 2024): Adam along the principal axes of each weight matrix's gradients.

PyTorch has no SOAP. It stays because in a short trial it did a little better than AdamW in similar
processor time: 6.3° of AoLP error against 6.4° to 6.5°, from 6.6° untrained. See the model card.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from ..core import remedies
from ..core.errors import InputError

BETA1, BETA2, AXES_EVERY = 0.92, 0.98, 20
MAX_AXES = 150
"""A longer side of a matrix keeps its own axes, which saves much time."""


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], decay: float = 0.05) -> None:
        super().__init__(parameters, {"lr": 0.0, "decay": decay})

    def descend(self, loss: Tensor, rate: float, max_norm: float, step: int) -> None:
        """Take one step down the loss's gradient, which is clipped to `max_norm`."""
        (group,) = self.param_groups
        self.zero_grad()
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(group["params"], max_norm).isfinite():
            raise InputError(f"Training diverged at step {step}.", remedies.LOWER_RATE)
        group["lr"] = rate
        self.step()

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is None:  # they belong to another stage
                    continue
                if weights.ndim == 2:
                    weights.mul_(1 - group["lr"] * group["decay"])
                weights.sub_(_direction(weights.grad, self.state[weights]), alpha=group["lr"])


def _direction(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    if not state:
        state.update(count=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    state["count"] += 1
    mean = state["mean"].lerp_(gradient, 1 - BETA1)
    sides = [side for side, size in enumerate(mean.shape) if mean.ndim == 2 and size <= MAX_AXES]
    axes = {side: _axes(gradient.T if side else gradient, state, side) for side in sides}
    for side, basis in axes.items():
        gradient, mean = (x @ basis if side else basis.T @ x for x in (gradient, mean))
    size = state["square"].lerp_(gradient * gradient, 1 - BETA2).sqrt().add_(1e-9)
    count = state["count"]
    direction = mean / size * ((1 - BETA2**count) ** 0.5 / (1 - BETA1**count))
    for side, basis in axes.items():
        direction = direction @ basis.T if side else basis @ direction
    return direction


def _axes(gradient: Tensor, state: dict[str, Any], side: int) -> Tensor:
    """Those of the rows' covariance, followed by one step of the power method at a time."""
    if state["count"] == 1:
        state[f"axes{side}"] = torch.eye(len(gradient), device=gradient.device)
        state[f"spread{side}"] = torch.zeros_like(state[f"axes{side}"])
    covariance = state[f"spread{side}"].addmm_(gradient, gradient.T, beta=BETA2, alpha=1 - BETA2)
    axes = state[f"axes{side}"]
    if state["count"] % AXES_EVERY == 0 or 2 < state["count"] < 8:
        moved = covariance @ axes / (covariance.trace() + 1e-30) + 1e-7 * axes
        order = (axes * moved).sum(0).argsort(descending=True)
        state["square"] = state["square"].index_select(side, order)
        state[f"axes{side}"] = axes = torch.linalg.qr(moved[:, order]).Q
    return axes
