"""SOAP against AdamW on a small network, at three rates, for about equal processor time.

An argument gives the seconds for each of the six runs, 25 by default.
"""

import sys
import time
from pathlib import Path

import torch

from stokeslab.reconstruction.rig.inputs import training_sample
from stokeslab.training.network.examples import example_of
from stokeslab.training.network.loss import loss_of
from stokeslab.training.network.patches import draw_batch
from stokeslab.training.network.task import RigTask
from stokeslab.training.optimizer import BETA1, BETA2
from stokeslab.training.plan import TrainingPlan
from stokeslab.training.run import TrainingRun
from stokeslab.training.scenes.shots import make_scene

SECONDS = float(sys.argv[1]) if len(sys.argv) > 1 else 25


def adamw(network: torch.nn.Module) -> torch.optim.AdamW:
    """With SOAP's betas and its decay of matrices only."""
    matrices = [weights for weights in network.parameters() if weights.ndim == 2]
    others = [weights for weights in network.parameters() if weights.ndim != 2]
    groups = [{"params": matrices, "weight_decay": 0.05}, {"params": others, "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups, betas=(BETA1, BETA2), fused=True)
    first, second = optimizer.param_groups  # a run schedules only the first group's rate
    optimizer.register_step_pre_hook(lambda *_: second.update(lr=first["lr"]))
    return optimizer


def trained(name: str, rate: float, steps: int, examples: list) -> tuple[TrainingRun, float]:
    """The run, and its processor seconds."""
    plan = TrainingPlan(steps=steps, batch=4, patch_px=64, width=16, rate=rate)
    run, began_s = TrainingRun(Path(), RigTask(plan, torch.device("cpu"))), time.process_time()
    if name == "AdamW":
        run.optimizer = adamw(run.network)
    while run.step < steps:
        run._take_step(examples)
    return run, time.process_time() - began_s


if __name__ == "__main__":
    torch.set_num_threads(1)
    shots = (make_scene(seed, 160) for seed in range(32))
    examples = [example_of(training_sample(s.views, s.calibration, s.truth)) for s in shots]
    training, held_out = examples[:24], examples[24:]
    planes, rig, target = draw_batch(held_out, 48, 64, 0, (9, 9))
    for name in ("SOAP", "AdamW"):
        trained(name, 1e-3, 10, training)
        steps = round(SECONDS * 40 / trained(name, 1e-3, 40, training)[1])
        for rate in (1.5e-3, 4e-3, 1e-2):
            run, spent_s = trained(name, rate, steps, training)
            with torch.no_grad():
                score, _ = run.task.validate(steps, held_out)
            loss = loss_of(run.network(planes, rig), planes, target).item()
            print(f"{name} {rate}: {steps} steps, {spent_s:.0f} s, loss {loss:.3f}, {score}")
