"""The task loss of the DensePol paper, which names its terms. The weights are our own choice."""

import torch
from torch import Tensor

WEIGHTS = {"encoded": 0.5, "dolp": 4.0, "aolp": 1.0, "unit": 0.05, "gradient": 0.5}
REFINER_GRADIENT_WEIGHT = 2.0
ANGLE_FROM_DOLP = 0.02, 0.05
"""An angle does not count below the first DoLP, where it is noise, and fully above the second."""


def masked_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.sum() + 1e-6)


def task_terms(predicted: Tensor, truth: Tensor, target: str) -> dict[str, Tensor]:
    """The terms for (batch, 3, h, w) DoLP and vector. `truth` is ρ, cos 2φ, sin 2φ and the mask."""
    dolp, direction, valid = truth.split([1, 2, 1], 1)
    degree, vector = predicted.split([1, 2], 1)
    low, high = ANGLE_FROM_DOLP
    angled = valid * (dolp if target == "weighted" else ((dolp - low) / (high - low)).clamp(0, 1))
    is_stokes = target == "stokes"
    # The floor keeps the gradient of a short vector's direction finite.
    length = ((vector * vector).sum(1, keepdim=True) + (1e-4 if is_stokes else 1e-2)).sqrt()
    # The chord grows with the angle's error, which the score is; 1 − cos grows with its square.
    chord = (((vector / length - direction) ** 2).sum(1, keepdim=True) + 1e-4).sqrt()
    miss, vector_miss = degree - dolp, vector - (dolp * direction if is_stokes else direction)
    misses = [(miss, valid), (vector_miss, angled)]
    if is_stokes:
        # The error of the length alone would keep a vector from turning round through zero.
        miss = ((vector_miss * vector_miss).sum(1, keepdim=True) + 1e-8).sqrt()
        misses = [(vector_miss, valid)]
    return {
        "encoded": sum(masked_mean(error.abs(), weights) for error, weights in misses),
        "dolp": masked_mean(miss.abs(), valid),
        "aolp": masked_mean(chord, angled),
        "unit": masked_mean((length - 1) ** 2, valid) * (not is_stokes),
        "gradient": sum(_gradient_term(*pair) for pair in misses),
    }  # pyright: ignore[reportReturnType]


def task_loss(predicted: Tensor, truth: Tensor, target: str) -> Tensor:
    terms = task_terms(predicted, truth, target)
    return torch.stack([WEIGHTS[name] * term for name, term in terms.items()]).sum()


def refiner_loss(predicted: Tensor, dolp: Tensor, valid: Tensor) -> Tensor:
    """Stage II's loss, for (batch, h, w) planes.

    Stage I's broad errors cannot be mended from a patch, and only the gradients are free of them.
    """
    miss, valid = (predicted - dolp)[:, None], valid[:, None]
    return masked_mean(miss.abs(), valid) + REFINER_GRADIENT_WEIGHT * _gradient_term(miss, valid)


def _gradient_term(error: Tensor, weights: Tensor) -> Tensor:
    down = masked_mean(error.diff(dim=2).abs(), weights[:, :, 1:].minimum(weights[:, :, :-1]))
    across = masked_mean(error.diff(dim=3).abs(), weights[..., 1:].minimum(weights[..., :-1]))
    return (down + across) / 2
