"""The training loop of every task, with the checkpoint that lets it go on."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from ..core import remedies
from ..core.awake import staying_awake
from ..core.control import NO_CONTROL, RunControl
from ..core.errors import InputError, StorageError
from ..core.formats import VERSION_KEY, Format, Values
from ..storage.files import atomic_output, reporting_read_errors, require_writable, write_file
from .network.task import RigTask
from .optimizer import Soap
from .plan import Schedule, TaskName
from .predictor.task import PredictorTask
from .previews import previews_png
from .progress import CHECKPOINT_NAME, SAMPLES_NAME, WEIGHTS_NAME
from .task import History, TrainingTask

TASKS: dict[TaskName, type[TrainingTask]] = {"rig": RigTask, "rgb": PredictorTask}
CHECKPOINT_EVERY = 100
LOSS_POINTS = 400
"""About as many means of the loss are kept, however long the run."""


def _with_task(saved: Values) -> Values:
    """Upgrade version 1, which knew only the rig's network and kept no losses."""
    notes = {"analyzers_deg": saved["analyzers_deg"]}
    return saved | {"task": "rig", "notes": notes, "losses": [], "recent_losses": []}


FORMAT = Format(_with_task)


class TrainingRun:
    """A task in training. Each of its stages starts from the best weights of the one before."""

    def __init__(self, folder: Path, task: TrainingTask) -> None:
        self.folder, self.task, self.network = folder, task, task.network
        self.plan: Schedule = task.plan
        self.optimizer = Soap(one for one in self.network.parameters() if one.requires_grad)
        self.step = 0
        self.history: History = []
        self.losses: list[tuple[int, float]] = []
        self.best = task.learned()
        self._recent_losses: list[float] = []
        self._keys: list[list[str]] = []

    @classmethod
    def begun(
        cls,
        folder: Path,
        asked: dict[str, Any],
        device: str = "cpu",
        weights: Path | None = None,
        from_scratch: bool = False,
        overwrite: bool = False,
        task: TaskName = "rig",
    ) -> "TrainingRun":
        """Start a new run. `asked` holds fields of the task's plan."""
        _require_own_options(TASKS[task], asked)
        if (folder / CHECKPOINT_NAME).exists() and not overwrite:
            raise StorageError(f"{folder} holds a run.", remedies.RESUME_RUN)
        require_writable(folder / WEIGHTS_NAME, overwrite)
        return cls(folder, TASKS[task].begun(asked, _usable(device), weights, from_scratch))

    @classmethod
    def resumed(
        cls, folder: Path, asked: dict[str, Any], device: str = "cpu", task: TaskName | None = None
    ) -> "TrainingRun":
        """Load a run from its checkpoint. Of its plan, only the steps still to come may change."""
        path = folder / CHECKPOINT_NAME
        try:
            with reporting_read_errors(path):
                saved: dict[str, Any] = torch.load(path, "cpu", weights_only=True)
            saved = FORMAT.upgraded(saved, saved[VERSION_KEY], str(path))
            kind, inputs_version = TASKS[saved["task"]], saved["features_version"]
        except (RuntimeError, pickle.UnpicklingError, EOFError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged.", remedies.RESTART_RUN) from error
        if inputs_version != kind.inputs_version:
            raise InputError(f"{path} is of another stokeslab.", remedies.RESTART_RUN)
        if task not in (None, kind.name):
            raise InputError(f"The run in {folder} has the task {kind.name}.", remedies.ONLY_STEPS)
        _require_own_options(kind, asked)
        old, plan = (
            kind.plan_type.checked(saved["plan"] | new, "The options") for new in ({}, asked)
        )
        step, stage = saved["step"], old.stage_at(saved["step"])
        if (
            any(value != dict(old)[name] for name, value in plan if not name.endswith("steps"))
            or plan.stage_ends[:stage] != old.stage_ends[:stage]
            or plan.stage_ends[stage] < step
        ):
            raise InputError(
                f"The run in {folder} has other options, or is past that step.",
                f"{remedies.ONLY_STEPS} It has made {step}.",
            )
        run = cls(folder, kind(plan, _usable(device)))
        run.task.restore(saved["network"])
        run.task.notes = saved["notes"]
        run.optimizer.load_state_dict(saved["optimizer"])
        run.step, run.best, run._keys = step, saved["best"], saved["shots"]
        run.history = [(step, kind.score_type(*figures)) for step, *figures in saved["history"]]
        run.losses, run._recent_losses = saved["losses"], saved["recent_losses"]
        return run

    @property
    def kept(self) -> tuple[int, Any]:
        """The best validation so far, whose weights are the result."""
        return self.task.kept(self.history)

    @staying_awake()
    def train(
        self,
        training: Any,
        validation: Any,
        on_step: Callable[["TrainingRun"], None] = lambda _: None,
        control: RunControl = NO_CONTROL,
    ) -> None:
        """Train to the plan's last step. A resumed run gives the weights of an unbroken one."""
        plan, keys = self.plan, [training.keys, validation.keys]
        if self._keys not in ([], keys):
            raise InputError(
                f"The run in {self.folder} was begun on other samples.",
                "Name the same sets in the same order."
                + (f" {remedies.RUN_FROM_WEIGHTS}" if self.task.name == "rig" else ""),
            )
        self._keys = keys
        while True:
            is_due = self.step % plan.validate_every == 0 or self.step in plan.stage_ends
            if is_due and self.step not in dict(self.history):
                self._validate(validation)
            on_step(self)
            is_stopped = control.cancelled
            if is_due or is_stopped or self.step % CHECKPOINT_EVERY == 0:
                self._save_checkpoint()
            if is_stopped:
                control.check()
            if self.step >= plan.stage_ends[-1]:
                return
            if self.step in plan.stage_ends:
                self.task.restore(self.best)
                self.optimizer.state.clear()
            self._take_step(training)

    def export(self, training: Any) -> Path:
        """Write the best weights, which the network then has."""
        self.task.restore(self.best)
        self.task.export(self.folder / WEIGHTS_NAME, self.kept[0], training)
        return self.folder / WEIGHTS_NAME

    def _take_step(self, training: Any) -> None:
        loss, ends = self.task.loss_at(self.step, training), self.plan.stage_ends
        self.optimizer.descend(loss, self.plan.rate_at(self.step), 1.0, self.step)
        self.step += 1
        recent = self._recent_losses = [*self._recent_losses, loss.item()]
        if len(recent) >= ends[-1] / LOSS_POINTS or self.step in ends:
            self.losses.append((self.step, sum(recent) / len(recent)))
            self._recent_losses = []

    @torch.no_grad()
    def _validate(self, validation: Any) -> None:
        score, samples = self.task.validate(self.step, validation)
        self.history.append((self.step, score))
        if self.kept[0] == self.step:
            self.best = self.task.learned()
        write_file(self.folder / SAMPLES_NAME, previews_png(samples), True)

    def _save_checkpoint(self) -> None:
        saved = {
            VERSION_KEY: FORMAT.version,
            "task": self.task.name,
            "features_version": self.task.inputs_version,
            "plan": self.plan.model_dump(),
            "step": self.step,
            "network": self.task.learned(),
            "optimizer": self.optimizer.state_dict(),
            "best": self.best,
            "history": [(step, *figures) for step, figures in self.history],
            "losses": self.losses,
            "recent_losses": self._recent_losses,
            "shots": self._keys,
            "notes": self.task.notes,
        }
        with atomic_output(self.folder / CHECKPOINT_NAME, True) as path, path.open("wb") as file:
            torch.save(saved, file)


def _require_own_options(task: type[TrainingTask], asked: dict[str, Any]) -> None:
    if foreign := [name for name in asked if name not in task.plan_type.model_fields]:
        raise InputError(
            f"The task {task.name} has no option {', '.join(foreign)}.",
            remedies.TRAIN_PREDICTOR if task.name == "rig" else "Leave that out.",
        )


def _usable(device: str) -> torch.device:
    if device not in ("cpu", "cuda"):
        raise InputError(f"'{device}' is not a device.", "Use cpu or cuda.")
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("This PyTorch finds no CUDA device.", remedies.USE_CPU)
    return torch.device(device)
