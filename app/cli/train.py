"""stokeslab train"""

import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .terminal import AsJson, Force, ProgressLine, print_result, reporting_failures, tell

if TYPE_CHECKING:
    from ...training.network.run import TrainingRun


def _option(help_text: str, metavar: str = "N") -> Any:
    return typer.Option(metavar=metavar, help=help_text)


def train(
    sets: Annotated[
        list[Path], typer.Argument(metavar="SET...", help="From stokeslab export or scenes.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="For checkpoints and the result.")
    ],
    steps: Annotated[int | None, _option("In all; 4000 by default.")] = None,
    weights: Annotated[
        Path | None, _option("Start from these rather than the shipped ones.", "FILE.onnx")
    ] = None,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Start from random weights.")
    ] = False,
    width: Annotated[int | None, _option("The channels of a new network; 32 by default.")] = None,
    rate: Annotated[
        float | None, _option("Of learning: 0.0005, or 0.004 from scratch.", "RATE")
    ] = None,
    batch: Annotated[int | None, _option("Patches in a step; 6 by default.")] = None,
    patch: Annotated[int | None, _option("Their side, a multiple of 32; 128.", "PX")] = None,
    flips: Annotated[float | None, _option("The chance of each mirroring; 0.4.", "SHARE")] = None,
    validate_every: Annotated[int | None, _option("Steps; 500 by default.")] = None,
    seed: Annotated[int | None, _option("Of the patches and of new weights.")] = None,
    device: Annotated[str, _option("cpu or cuda.", "NAME")] = "cpu",
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from the checkpoint in DIR.")
    ] = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Train the rig's network on shots with ground truth.

    It fine-tunes the shipped weights, and writes those that did best on the validation split as
    DIR/network.onnx, for stokeslab reconstruct --weights. It needs the extra 'train'.

    \b
    Examples:
      stokeslab train my-set -o run --steps 2000
      stokeslab train my-set -o run --resume
    """
    with reporting_failures(as_json):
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
        asked = {name: value for name, value in asked.items() if value is not None}
        shots = [shots_with_truth(sets, split) for split in ("train", "validation")]
        device = device.strip().lower()
        if resume:
            run = TrainingRun.resumed(output, asked, device)
        else:
            run = TrainingRun.begun(output, asked, device, weights, from_scratch, force)
        with ProgressLine() as progress:
            shown = partial(progress.show, "Preparing shots")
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
