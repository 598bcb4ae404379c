"""Following and stopping a training run from any process, through its folder. No PyTorch."""

import contextlib
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from ..core.errors import InputError, StorageError
from ..core.model import Model
from ..storage.files import remove_files, reporting_write_errors, write_file
from ..storage.locks import holding
from ..storage.records import load_record
from .plan import TaskName

CHECKPOINT_NAME, WEIGHTS_NAME = "checkpoint.pt", "network.onnx"
PROGRESS_NAME, SAMPLES_NAME, STOP_NAME = "progress.json", "samples.png", "stop"
_LOCK_NAME = ".training.lock"
RunPhase = Literal["preparing", "training", "exporting", "finished", "stopped", "failed"]
Figures = dict[str, float]
"""A score: `aolp_deg`, and the rig's `dolp_psnr_db` or the predictor's `dolp_mae`."""


class RunProgress(Model):
    """The contents of a run's `progress.json`, which is rewritten about once a second."""

    kind: Literal["training progress"] = "training progress"
    task: TaskName
    sets: tuple[str, ...]
    """The absolute paths of the sets, which resuming needs again."""
    plan: dict[str, Any]
    phase: RunPhase = "preparing"
    """A run that was killed keeps its last phase; `is_running` tells."""
    title: str = "Preparing samples"
    """What is being done, such as the stage."""
    done: int = 0
    total: int = 0
    """Samples while preparing, and then the steps of all stages."""
    step: int = 0
    """The steps made so far, in any phase."""
    left_s: float | None = None
    """The time that the present stage will still take."""
    stage_ends: tuple[int, ...]
    """The step at which each stage ends. Losses of different stages do not compare."""
    samples: tuple[int, int] = (0, 0)
    """How many are trained on, and validated on."""
    baseline_name: str
    baseline: Figures = {}  # noqa: RUF012 (pydantic copies it)
    """The validation score to beat: the rig's `refined`, or the predictor's best `constant`."""
    losses: tuple[tuple[int, float], ...] = ()
    """(step, the mean loss since the entry before)."""
    validations: tuple[tuple[int, Figures], ...] = ()
    """(step, score). `samples.png` shows the predictions of the last."""
    kept_step: int = 0
    """The best of those, whose weights are the result; 0 if training gained nothing."""
    problem: str = ""
    """Why it failed, with the remedy."""


def require_extra(*more: str) -> None:
    """Say what to install, unless PyTorch, ONNX and `more` packages are there."""
    if missing := [name for name in ("torch", "onnx", *more) if not find_spec(name)]:
        extra = "train,diffusion" if "diffusers" in missing else "train"
        raise InputError(
            f"Training needs packages that are not installed: {', '.join(missing)}.",
            f'Run pip install ".[{extra}]" in stokeslab\'s folder.',
        )


def read_progress(folder: Path) -> RunProgress | None:
    """How far the run in a folder has come; None if none has begun there."""
    path = folder / PROGRESS_NAME
    return load_record(path, RunProgress) if path.exists() else None


def request_stop(folder: Path) -> None:
    """Have the run save its checkpoint and stop, after the step or validation that it is at."""
    write_file(folder / STOP_NAME, b"", True)


def is_running(folder: Path) -> bool:
    if not (folder / PROGRESS_NAME).exists():
        return False
    busy = StorageError("")
    try:
        with holding(folder / _LOCK_NAME, 0, busy):
            return False
    except StorageError as error:
        return error is busy


@contextlib.contextmanager
def running_in(folder: Path) -> Iterator[None]:
    """Hold the folder for one run, which no earlier request stops."""
    with reporting_write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
    busy = StorageError(f"A run is training in {folder}.", "Stop it, or choose another folder.")
    with holding(folder / _LOCK_NAME, 1, busy):
        remove_files(folder / STOP_NAME)
        try:
            yield
        finally:
            remove_files(folder / STOP_NAME)
