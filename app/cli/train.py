"""stokeslab train"""

import time
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from . import options as opt
from .terminal import ProgressLine, print_result, tell

if TYPE_CHECKING:
    from ...training.network.run import TrainingRun


def train(
    sets: list[Path] = opt.argument("SET...", "From stokeslab export or scenes."),
    output: Path = opt.output("DIR", "For checkpoints and the result."),
    steps: int | None = opt.value("N", "In all; 4000 by default."),
    weights: Path | None = opt.value("FILE.onnx", "Start from these rather than the shipped ones."),
    from_scratch: bool = opt.flag("--from-scratch", "Start from random weights."),
    width: int | None = opt.value("N", "The channels of a new network; 32 by default."),
    rate: float | None = opt.value("RATE", "Of learning: 0.0005, or 0.004 from scratch."),
    batch: int | None = opt.value("N", "Patches in a step; 6 by default."),
    patch: int | None = opt.value("PX", "Their side, a multiple of 32; 128."),
    flips: float | None = opt.value("SHARE", "The chance of each mirroring; 0.4."),
    validate_every: int | None = opt.value("N", "Steps; 500 by default."),
    seed: int | None = opt.value("N", "Of the patches and of new weights."),
    device: str = opt.value("NAME", "cpu or cuda.", default="cpu"),
    resume: bool = opt.flag("--resume", "Go on from the checkpoint in DIR."),
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Train the rig's network on shots with ground truth.

    It fine-tunes the shipped weights, and writes those that did best on the validation split as
    DIR/network.onnx, for stokeslab reconstruct --weights. It needs the extra 'train'.

    \b
    Examples:
      stokeslab train my-set -o run --steps 2000
      stokeslab train my-set -o run --resume
    """
    from ...core.errors import CancelledError, InputError

    if not all(map(find_spec, ("torch", "onnx"))):
        raise InputError(
            "Training needs PyTorch and ONNX, which are not installed.",
            'Run pip install ".[train]" in stokeslab\'s folder.',
        )
    from ...training.network.run import TrainingRun, score_of_refined
    from ...training.sets import prepare, shots_with_truth

    asked = {"width": width, "rate": rate, "batch": batch, "patch_px": patch, "seed": seed}
    asked |= {"flip_share": flips, "validate_every": validate_every, "steps": steps}
    asked = opt.given(asked)
    shots = [shots_with_truth(sets, split) for split in ("train", "validation")]
    device = device.strip().lower()
    if resume:
        run = TrainingRun.resumed(output, asked, device)
    else:
        run = TrainingRun.begun(output, asked, device, weights, from_scratch, force)
    with ProgressLine() as progress:
        shown = progress.titled("Preparing shots")
        training, validation = (
            prepare(split, output / "inputs", run.plan.patch_px, shown) for split in shots
        )
        refined = score_of_refined(validation)
        progress.clear()
        tell(f"refined: {refined}")
        try:
            run.train(training, validation, _Watcher(run, progress))
        except KeyboardInterrupt:
            raise CancelledError(remedy="Add --resume to go on from the checkpoint.") from None
        progress.show("Exporting")
        path = run.export()
    step, kept = run.kept
    result = {"kind": "training", "weights": str(path), "steps": run.step, "kept_step": step}
    result |= {"train": len(training), "validation": len(validation)}
    scores = {"refined": refined, "start": run.history[0][1], "network": kept}
    lines = [f"On {len(validation)} validation shots, after training on {len(training)}:"]
    lines += [f"  {name:8} {figures}" for name, figures in scores.items()]
    lines.append(f"Saved the weights of step {step} as {path}.")
    if step == 0:
        tell("Warning: No step did better than the starting weights, so those are kept.")
    print_result(result | {name: s._asdict() for name, s in scores.items()}, lines, as_json)


class _Watcher:
    def __init__(self, run: "TrainingRun", progress: ProgressLine) -> None:
        self._progress, self._told = progress, len(run.history)
        self._first_step, self._began_s = run.step, time.monotonic()

    def __call__(self, run: "TrainingRun") -> None:
        for step, figures in run.history[self._told :]:
            self._progress.clear()
            tell(f"Step {step}: {figures}")
        self._told, left = len(run.history), ""
        if taken := run.step - self._first_step:
            step_s = (time.monotonic() - self._began_s) / taken
            left = f"{step_s * (run.plan.steps - run.step) / 60:.0f} min left"
        self._progress.show("Training", run.step, run.plan.steps, left)
