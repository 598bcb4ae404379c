"""python -m stokeslab.training.detail: makes the shipped detail.onnx anew. It needs about 6 GB."""

import argparse
import contextlib
from pathlib import Path

import numpy as np
import torch

from ...core.errors import InputError
from ...reconstruction.rig.network.inference import load_weights
from ...storage.files import require_writable
from ..plan import TrainingPlan
from .examples import example_for
from .model import DetailNetwork
from .run import save_detail, train_detail

FIRST_SEED = 10_000
REPORT_EVERY = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--count", type=int, default=920, help="of scenes")
    parser.add_argument("--steps", type=int, default=16_000)
    asked = parser.parse_args()
    require_writable(asked.output, False)
    weights, examples = load_weights(), []
    for seed in range(FIRST_SEED, FIRST_SEED + asked.count):
        with contextlib.suppress(InputError):  # a made-up scene may look like a mistake
            examples.append(example_for(seed, weights))

    def report(step: int, terms: np.ndarray) -> None:
        if step % REPORT_EVERY == 0:
            print(f"Step {step}: loss {terms.sum():.3f}", flush=True)

    torch.manual_seed(0)
    network = DetailNetwork()
    train_detail(network, examples, TrainingPlan(steps=asked.steps, batch=20, patch_px=64), report)
    save_detail(network, asked.output)


if __name__ == "__main__":
    main()
