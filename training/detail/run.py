"""Training the detail network on generated scenes, and writing it for ONNX Runtime."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from ...reconstruction.rig.network.cues import CUES
from ...storage.files import write_file
from ..network.weights_file import traced
from ..optimizer import Soap
from ..plan import TrainingPlan
from .examples import DetailExample, draw_batch
from .loss import losses_of
from .model import DetailNetwork


def train_detail(
    network: DetailNetwork,
    examples: Sequence[DetailExample],
    plan: TrainingPlan,
    on_step: Callable[[int, np.ndarray], None] = lambda *_: None,
) -> None:
    """`on_step` is given the count of steps, and the terms of the last one's loss."""
    optimizer, random = Soap(network.parameters(), decay=0.02), np.random.default_rng(plan.seed)
    for step in range(plan.steps):
        cues, *rest = draw_batch(examples, plan.batch, plan.patch_px // 2, random)
        terms = losses_of(network(cues.permute(0, 3, 1, 2)), *rest)
        optimizer.descend(terms.sum(), plan.rate_at(step), 0.5, step)
        on_step(step + 1, terms.detach().numpy())


def save_detail(network: DetailNetwork, path: Path) -> None:
    example = {"cues": torch.zeros(1, CUES, 8, 8)}
    write_file(path, traced(network, example, "shares_and_errors", [2, 3], folded=True), True)
