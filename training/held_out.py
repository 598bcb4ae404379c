"""Scoring a run's weights on the test split, and deciding whether they are better. No PyTorch."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from ..core.awake import staying_awake
from ..core.control import NO_PROGRESS, OnProgress
from ..core.errors import CancelledError, InputError
from ..core.model import Model
from ..export.evaluation import evaluate
from ..export.prediction import predict_files
from ..export.sets import Sample, TrainingSet
from ..reconstruction.rig.network.features import COMPRESSION, PLANES, FeaturePlanes
from ..reconstruction.rig.network.inference import SHIPPED, Weights, load_weights
from ..storage.chosen_files import copy_into_project, fingerprint_of
from ..storage.records import load_record, save_record
from .network import scores as rig_scores
from .network.examples import TrainingExample
from .plan import TaskName
from .predictor.scores import constant_score
from .progress import STOP_NAME, WEIGHTS_NAME, Figures, running_in
from .sets import pairs_in, prepare, shots_with_truth

SCORES_NAME = "test.json"
MIN_GAIN_DB = 0.2
"""Summed over the measures: 0.2 dB of DoLP PSNR, or 2.3 % of an error."""
MIN_GAIN_OVER_SHIPPED_DB = 1.0
"""The detail network corrects coarse errors of the shipped weights alone, which was worth up to
0.6 dB on rendered shots. Scores at the working size do not see that."""
Contender = Literal["network", "in_use", "refined", "constant"]
_Samples = Sequence[tuple[TrainingSet, Sample]]


class HeldOutScores(Model):
    """The contents of a run's `test.json`."""

    kind: Literal["record of test scores"] = "record of test scores"
    task: TaskName
    samples: int
    simulated: bool
    """Whether any test sample is."""
    scores: dict[Contender, Figures]
    """The run's `network`, and its rivals on the same samples."""
    digest: str
    in_use_digest: str = ""
    """The digests of the run's weights, and of the rig's that they were compared with."""
    in_use_is_shipped: bool = False

    @property
    def unbeaten(self) -> list[Contender]:
        """The rivals that do as well as the run's weights. Those are better if there is none."""
        margins_db = {"in_use": MIN_GAIN_OVER_SHIPPED_DB} if self.in_use_is_shipped else {}
        return [
            name
            for name, old in self.scores.items()
            if name != "network"
            and not beats(self.scores["network"], old, margins_db.get(name, MIN_GAIN_DB))
        ]


def beats(new: Figures, old: Figures, margin_db: float = MIN_GAIN_DB) -> bool:
    """Whether a score is worse in no measure, and better by the margin in all together.

    >>> old = {"aolp_deg": 5.0, "dolp_psnr_db": 30.0}
    >>> [beats({"aolp_deg": a, "dolp_psnr_db": d}, old) for a, d in [(4, 30), (5, 30.1), (6, 35)]]
    [True, False, False]
    """
    new_db, old_db = _errors_db(new), _errors_db(old)
    gains_db = [old_db[name] - new_db[name] for name in old_db]
    return min(gains_db) >= 0 and sum(gains_db) >= margin_db


def _errors_db(figures: Figures) -> Figures:
    return {
        name: -value if name.endswith("_db") else float(20 * np.log10(value + 1e-6))
        for name, value in figures.items()
    }


def digest_of(weights: Path | None) -> str:
    """That of a weights file, or of the shipped one."""
    return fingerprint_of(weights or SHIPPED).digest


def read_scores(folder: Path) -> HeldOutScores | None:
    """The test scores of the weights that the run's folder holds now, if they have any."""
    if not ((folder / SCORES_NAME).exists() and (folder / WEIGHTS_NAME).exists()):
        return None
    found = load_record(folder / SCORES_NAME, HeldOutScores)
    return found if found.digest == digest_of(folder / WEIGHTS_NAME) else None


def adopt_weights(folder: Path, project: Path) -> Path:
    """Copy a run's weights into a project, where later training leaves them alone."""
    scores = read_scores(folder)
    if not scores or scores.task != "rig" or scores.unbeaten:
        raise InputError(
            f"The weights in {folder} are not known to be better.", "Score them again."
        )
    return copy_into_project(project, folder / WEIGHTS_NAME, f"{folder.name}.onnx")


def samples_to_score(sets: Sequence[Path], task: TaskName) -> _Samples:
    """The task's samples in the test split. It is an error if there is none."""
    return (shots_with_truth if task == "rig" else pairs_in)(sets, "test")


@staying_awake()
def score_test_split(
    folder: Path,
    sets: Sequence[Path],
    task: TaskName,
    in_use: Path | None = None,
    on_progress: OnProgress = NO_PROGRESS,
) -> HeldOutScores:
    """Score the finished run in `folder` on the sets that it was trained on, and save the scores.

    The rig's network is set against `in_use`, by default the shipped weights, and against the
    method refined; the predictor against the best constant answer. `request_stop` stops it.
    """
    samples = samples_to_score(sets, task)

    def report(done: int, total: int) -> None:
        on_progress(done, total)
        if (folder / STOP_NAME).exists():
            raise CancelledError

    with running_in(folder):
        if task == "rig":
            scores = _score_rig(folder, samples, in_use, report)
        else:
            scores = _score_predictor(folder, samples, report)
        found = HeldOutScores(
            task=task,
            samples=len(samples),
            simulated=any(sample.simulated for _, sample in samples),
            scores=scores,
            digest=digest_of(folder / WEIGHTS_NAME),
            in_use_digest=digest_of(in_use) if task == "rig" else "",
            in_use_is_shipped=task == "rig" and digest_of(in_use) == digest_of(None),
        )
        save_record(folder / SCORES_NAME, found)
    return found


def _pass_of(report: OnProgress, index: int, passes: int) -> OnProgress:
    """The progress of one of several passes over the same samples."""
    return lambda done, total: report(index * total + done, passes * total)


def _score_rig(
    folder: Path, shots: _Samples, in_use: Path | None, report: OnProgress
) -> dict[Contender, Figures]:
    rivals: dict[Contender, Weights | None] = {
        "network": load_weights(folder / WEIGHTS_NAME),
        "in_use": load_weights(in_use),
        "refined": None,
    }
    examples = prepare(shots, folder / "inputs", 0, _pass_of(report, 0, 4))

    def figures(weights: Weights | None, on_progress: OnProgress) -> Figures:
        def predict(index: int) -> np.ndarray:
            on_progress(index, len(examples))
            one = examples[index]
            return weights.predict(FeaturePlanes(one.planes, one.rig)) if weights else _refined(one)

        found = rig_scores.score([example.target for example in examples], predict)._asdict()
        return found if found["aolp_deg"] else {"dolp_psnr_db": found["dolp_psnr_db"]}

    return {
        name: figures(weights, _pass_of(report, index, 4))
        for index, (name, weights) in enumerate(rivals.items(), 1)
    }


def _refined(example: TrainingExample) -> np.ndarray:
    """(2, h, w): q and u by the method refined, which the inputs hold compressed."""
    held = np.stack([example.planes[..., PLANES.index(f"refined_{part}")] for part in "qu"])
    held = held.astype(np.float32)
    return held * (np.abs(held) + 0.5) / COMPRESSION


def _score_predictor(folder: Path, pairs: _Samples, report: OnProgress) -> dict[Contender, Figures]:
    """Predict and evaluate as the commands do. Of a set's samples, only the pairs count."""
    maps, scored = folder / "test-maps", []
    homes = list(dict.fromkeys(home for home, _ in pairs))
    for index, home in enumerate(homes):
        predicting, scoring = (_pass_of(report, 2 * index + n, 2 * len(homes)) for n in (0, 1))
        shutil.rmtree(maps, ignore_errors=True)
        try:
            made = predict_files(home.folder, maps, folder / WEIGHTS_NAME, on_progress=predicting)
            for problem in made.problems.values():
                raise InputError(problem)
            evaluation = evaluate(maps, home.folder, "test", on_progress=scoring)
        finally:
            shutil.rmtree(maps, ignore_errors=True)
        names = {sample.name for other, sample in pairs if other is home}
        scored += [one.scores for one in evaluation.samples if one.name in names]
    network = {
        name: float(np.mean(values))
        for name, measure in {"aolp_deg": "aolp_error_deg", "dolp_mae": "dolp_mae"}.items()
        if (values := [value for one in scored if (value := one[measure]) is not None])
    }
    if not network:
        raise InputError("The truth of no test sample holds anywhere.", "Sweep them again.")
    truths = filter(None, (home.read_truth(sample) for home, sample in pairs))
    constant = constant_score((one.dolp, one.aolp, one.mask) for one in truths if one.mask.any())
    return {"network": network, "constant": {name: getattr(constant, name) for name in network}}
