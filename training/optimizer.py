"""SOAP (Vyas and others, 2024): Adam along the principal axes of each weight matrix's gradients.

It needs far fewer steps than Adam, and for so small a network its own work hardly counts.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM, MEMORY, AXES_EVERY = 0.92, 0.98, 20


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], decay: float = 0.03) -> None:
        super().__init__(parameters, {"lr": 0.0, "decay": decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.ndim == 2:
                    weights.mul_(1 - group["lr"] * group["decay"])
                weights.sub_(_direction(weights.grad, self.state[weights]), alpha=group["lr"])


def _direction(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    if not state:
        state.update(count=0, mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
    state["count"] += 1
    mean = state["mean"].lerp_(gradient, 1 - MOMENTUM)
    if is_matrix := gradient.ndim == 2:
        left, right = _axes(gradient, state, 0), _axes(gradient.T, state, 1)
        gradient, mean = left.T @ gradient @ right, left.T @ mean @ right
    size = state["square"].lerp_(gradient * gradient, 1 - MEMORY).sqrt().add_(1e-9)
    direction = (
        mean / size * ((1 - MEMORY ** state["count"]) ** 0.5 / (1 - MOMENTUM ** state["count"]))
    )
    return state["axes0"] @ direction @ state["axes1"].T if is_matrix else direction


def _axes(gradient: Tensor, state: dict[str, Any], side: int) -> Tensor:
    """Those of the rows' covariance, followed by one step of the power method at a time."""
    if state["count"] == 1:
        state[f"axes{side}"] = torch.eye(len(gradient), device=gradient.device)
        state[f"spread{side}"] = torch.zeros_like(state[f"axes{side}"])
    spread = state[f"spread{side}"].addmm_(gradient, gradient.T, beta=MEMORY, alpha=1 - MEMORY)
    axes = state[f"axes{side}"]
    if state["count"] % AXES_EVERY == 0 or 2 < state["count"] < 8:
        moved = spread @ axes / (spread.trace() + 1e-30) + 1e-7 * axes
        order = (axes * moved).sum(0).argsort(descending=True)
        state["square"] = state["square"].index_select(side, order)
        state[f"axes{side}"] = axes = torch.linalg.qr(moved[:, order]).Q
    return axes
