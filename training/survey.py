"""What a set can train, and how its runs stand, from the files alone. No PyTorch."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError
from ..export.sets import open_set
from ..export.sets.dataset import SWEEP_ARRAYS
from ..export.sets.manifest import MANIFEST_NAME
from ..storage.files import reporting_read_errors
from ..storage.owners import stamp_of
from .held_out import HeldOutScores, digest_of, read_scores
from .plan import TaskName
from .progress import CHECKPOINT_NAME, SAMPLES_NAME, RunProgress, is_running, read_progress


@dataclass(frozen=True)
class SetSurvey:
    folder: Path
    counts: dict[TaskName, Counter[str]]
    """The samples in each split, for the tasks that have any; the one with most comes first."""
    simulated: bool


@dataclass(frozen=True)
class RunSurvey:
    folder: Path
    progress: RunProgress | None = None
    is_running: bool = False
    has_checkpoint: bool = False
    samples_png: bytes = b""
    scores: HeldOutScores | None = None
    """Those of a finished run, unless they set it against other weights than are in use now."""
    is_in_use: bool = False


def survey_set(folder: Path) -> SetSurvey:
    return _survey_set(folder, stamp_of(folder / MANIFEST_NAME))


@functools.lru_cache(1)
def _survey_set(folder: Path, _stamp: object) -> SetSurvey:
    samples = open_set(folder).samples
    counts: dict[TaskName, Counter[str]] = {
        "rig": Counter(one.split for one in samples if one.network_arrays),
        "rgb": Counter(one.split for one in samples if set(SWEEP_ARRAYS) <= set(one.files)),
    }
    held: list[TaskName] = [task for task in counts if counts[task]]
    if not held:
        raise InputError(
            f"{folder} holds nothing to train on.",
            "Export sweeps with their RGB frames, or shots with ground truth, in the layout "
            "stokeslab.",
        )
    held.sort(key=lambda task: -counts[task].total())
    simulated = any(one.simulated for one in samples)
    return SetSurvey(folder, {task: counts[task] for task in held}, simulated)


def has_test_samples(sets: Sequence[Path], task: TaskName) -> bool:
    return any(survey_set(folder).counts.get(task, Counter())["test"] for folder in sets)


def run_folder(training_set: Path, task: TaskName, is_new: bool = False) -> Path:
    """The latest of the folders SET-TASK-run-N beside a set, or else the one that comes next."""
    stem = f"{training_set.name}-{task}-run-"
    with reporting_read_errors(training_set.parent):
        names = [path.name for path in training_set.parent.iterdir()]
    found = (re.fullmatch(re.escape(stem) + "([0-9]{1,9})", name) for name in names)
    latest = max((int(match[1]) for match in found if match), default=0)
    return training_set.with_name(f"{stem}{max(latest + is_new, 1)}")


def survey_run(folder: Path, in_use: Path | None) -> RunSurvey:
    """`in_use` names the rig's present weights; None stands for the shipped ones."""
    running = is_running(folder)  # first, or a run that ends meanwhile would pass for killed
    if (progress := read_progress(folder)) is None:
        return RunSurvey(folder)
    picture = folder / SAMPLES_NAME
    with reporting_read_errors(picture):
        png = picture.read_bytes() if progress.validations and picture.exists() else b""
    scores = read_scores(folder) if progress.phase == "finished" and not running else None
    is_in_use = False
    if scores and scores.task == "rig":
        present = digest_of(in_use) if in_use is None or in_use.is_file() else ""
        is_in_use = present == scores.digest
        scores = scores if is_in_use or present == scores.in_use_digest else None
    has_checkpoint = (folder / CHECKPOINT_NAME).exists()
    return RunSurvey(folder, progress, running, has_checkpoint, png, scores, is_in_use)
