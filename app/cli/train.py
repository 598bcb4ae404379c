"""stokeslab train"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..wording import MEASURE_WORDS, figure_text, held_out_text
from . import options as opt
from .terminal import ProgressLine, print_result, tell

if TYPE_CHECKING:
    from ...training.progress import RunProgress


def train(
    sets: list[Path] = opt.argument("SET...", "From stokeslab export or scenes."),
    output: Path = opt.output("DIR", "For checkpoints and the result."),
    task: str | None = opt.value("NAME", "rig, the default, or rgb for the predictor."),
    steps: int | None = opt.value("N", "In all, 4000; for rgb those of Stage I, 1500."),
    weights: Path | None = opt.value("FILE.onnx", "rig: start from these, not the shipped ones."),
    from_scratch: bool = opt.flag("--from-scratch", "rig: start from random weights."),
    backbone: str | None = opt.value("NAME", "rgb: dinov2, the default, or diffusion."),
    model: str | None = opt.value("NAME|DIR", "rgb: the backbone's hub name or folder."),
    target: str | None = opt.value("NAME", "rgb: circular, the default, weighted or stokes."),
    size: int | None = opt.value("PX", "rgb: Stage I's working size; 224, or 512 for diffusion."),
    refine_steps: int | None = opt.value("N", "rgb: the steps of Stage II; 500."),
    turns: bool = opt.flag("--turns", "rgb: also train on quarter turns, if up is anywhere."),
    width: int | None = opt.value("N", "The channels of a new network: 32, or 96 for rgb."),
    rate: float | None = opt.value(
        "RATE", "Of learning: 0.004; 0.0005 from the rig's weights; 0.00003 for diffusion."
    ),
    batch: int | None = opt.value("N", "Patches in a step: 6, or 8 for rgb, 2 for diffusion."),
    patch: int | None = opt.value("PX", "Their side: 128, a multiple of 32; 48 for Stage II."),
    flips: float | None = opt.value("SHARE", "The chance of each mirroring: 0.4, or 0.5 for rgb."),
    validate_every: int | None = opt.value("N", "Steps: 500, or 250 for rgb."),
    seed: int | None = opt.value("N", "Of the patches and of new weights."),
    device: str = opt.value("NAME", "cpu or cuda.", default="cpu"),
    resume: bool = opt.flag("--resume", "Go on from the checkpoint in DIR."),
    score: bool = opt.flag(
        "--score", "Then score the test split, and say if the result is better."
    ),
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Train the rig's network, or a predictor of polarization from one RGB image.

    The rig's network is fine-tuned on shots with ground truth, for stokeslab reconstruct
    --weights. With --task rgb, both stages of the predictor are trained on sweeps, for stokeslab
    predict. The weights that did best on the validation split are written as DIR/network.onnx.
    It needs the extra 'train'.

    \b
    Examples:
      stokeslab train my-set -o run --steps 2000
      stokeslab train my-set -o run --task rgb
      stokeslab train my-set -o run --resume --score
    """
    from ...training.plan import task_named
    from ...training.progress import WEIGHTS_NAME, require_extra

    require_extra()
    from ...export.sets import open_set
    from ...training.held_out import samples_to_score, score_test_split
    from ...training.procedure import carry_out
    from ...training.run import TrainingRun

    asked = {"width": width, "rate": rate, "batch": batch, "patch_px": patch, "seed": seed}
    asked |= {"flip_share": flips, "validate_every": validate_every, "steps": steps}
    asked |= {"backbone": backbone, "model": model, "target": target, "size_px": size}
    asked = opt.given(asked | {"refine_steps": refine_steps, "turns": turns or None})
    named, device = None if task is None else task_named(task), device.strip().lower()
    for folder in sets:  # before a backbone is downloaded for it
        open_set(folder)
    if resume:
        run = TrainingRun.resumed(output, asked, device, named)
    else:
        run = TrainingRun.begun(output, asked, device, weights, from_scratch, force, named or "rig")
    if score:  # an empty split is refused before the training, and not after it
        samples_to_score(sets, run.task.name)
    with ProgressLine() as line:
        end = carry_out(run, sets, _Watcher(line, len(run.history)))
        scoring = line.titled("Scoring")
        tested = score_test_split(output, sets, end.task, weights, scoring) if score else None
    path, validations = output / WEIGHTS_NAME, dict(end.validations)
    scores = {end.baseline_name: end.baseline, "start": validations[0]}
    if end.task == "rgb":
        first_stage = [entry for entry in run.history if entry[0] <= run.plan.steps]
        scores["stage_1"] = validations[run.task.kept(first_stage)[0]]
    scores["network"] = validations[end.kept_step]
    result: dict[str, Any] = {"kind": "training", "task": end.task, "weights": str(path)}
    result |= {"steps": run.step, "kept_step": end.kept_step}
    result |= {"train": end.samples[0], "validation": end.samples[1]}
    lines = ["On {validation} validation samples, after training on {train}:".format(**result)]
    lines += [f"  {name.replace('_', ' '):8} {_text(one)}" for name, one in scores.items()]
    lines.append(f"Saved the weights of step {end.kept_step} as {path}.")
    if tested:
        result["test"] = {"samples": tested.samples, "is_better": not tested.unbeaten}
        result["test"] |= {"simulated": tested.simulated, **tested.scores}
        lines.append(f"On {tested.samples} {'simulated ' * tested.simulated}test samples:")
        lines += [f"  {n.replace('_', ' '):8} {_text(one)}" for n, one in tested.scores.items()]
        lines.append(held_out_text(tested))
    if end.kept_step == 0:
        tell("Warning: No step did better than the starting weights, so those are kept.")
    elif end.task == "rgb" and scores["network"]["aolp_deg"] >= end.baseline["aolp_deg"]:
        tell("Warning: One constant angle does as well. Train on more objects, or for longer.")
    print_result(result | scores, lines, as_json)


def _text(figures: dict[str, float]) -> str:
    return ", ".join(f"{MEASURE_WORDS[m][0]} {figure_text(m, one)}" for m, one in figures.items())


class _Watcher:
    def __init__(self, line: ProgressLine, told: int) -> None:
        self._line, self._told, self._told_baseline = line, told, False

    def __call__(self, now: "RunProgress") -> None:
        news = [f"Step {step}: {_text(one)}" for step, one in now.validations[self._told :]]
        if now.baseline and not self._told_baseline:
            news.insert(0, f"{now.baseline_name}: {_text(now.baseline)}")
        self._told, self._told_baseline = len(now.validations), bool(now.baseline)
        for text in news:
            self._line.clear()
            tell(text)
        if now.phase in ("preparing", "training", "exporting"):
            left = "" if now.left_s is None else f"{now.left_s / 60:.0f} min left"
            self._line.show(now.title, now.done, now.total, left)
