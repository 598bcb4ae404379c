"""A training run, with the folder that holds its checkpoint and its result."""

import copy
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ...core import remedies
from ...core.awake import staying_awake
from ...core.control import NO_CONTROL, RunControl
from ...core.errors import InputError, StorageError
from ...core.formats import VERSION_KEY, Format
from ...core.version import VERSION
from ...reconstruction.rig.network.features import FEATURES_VERSION, FeaturePlanes
from ...reconstruction.rig.network.inference import Weights, WeightsInfo, in_tiles, load_weights
from ...storage.files import atomic_output, reporting_read_errors, require_writable
from ..optimizer import Soap
from ..plan import RATE_TO_FINE_TUNE, TrainingPlan
from .examples import StoredExamples, TrainingExample, analyzers_of
from .loss import loss_of, refined_of
from .model import Network, subsampled
from .patches import draw_batch
from .scores import Score, score
from .weights_file import InferenceNetwork, network_of, save_network

FORMAT = Format()
CHECKPOINT_NAME, WEIGHTS_NAME = "checkpoint.pt", "network.onnx"
CHECKPOINT_EVERY = 100


class TrainingRun:
    """A network in training. `history` holds each validation as (step, score), from step 0."""

    def __init__(
        self, folder: Path, plan: TrainingPlan, device: str, start: Weights | None = None
    ) -> None:
        self.folder, self.plan, self.device = folder, plan, _usable(device)
        torch.manual_seed(plan.seed)
        self.network = (network_of(start) if start else Network(plan.width)).to(self.device)
        self.optimizer = Soap(self.network.parameters())
        self.step = 0
        self.history: list[tuple[int, Score]] = []
        self.best = copy.deepcopy(self.network.state_dict())
        self.shots: list[list[str]] = []
        self.analyzers_deg = set(start.about.analyzers_deg if start else ())

    @classmethod
    def begun(
        cls,
        folder: Path,
        asked: dict[str, Any],
        device: str = "cpu",
        weights: Path | None = None,
        from_scratch: bool = False,
        overwrite: bool = False,
    ) -> "TrainingRun":
        """Start a new run. `asked` holds fields of `TrainingPlan`."""
        if weights if from_scratch else "width" in asked:
            raise InputError(
                "A network is either new, of any width, or starts from weights.",
                remedies.WIDTH_OR_WEIGHTS,
            )
        if (folder / CHECKPOINT_NAME).exists() and not overwrite:
            raise StorageError(f"{folder} holds a run.", remedies.RESUME_RUN)
        require_writable(folder / WEIGHTS_NAME, overwrite)
        start = None if from_scratch else load_weights(weights)
        if start:
            own = {"width": start.about.width, "start": start.name, "rate": RATE_TO_FINE_TUNE}
            asked = own | asked
        return cls(folder, TrainingPlan.checked(asked, "The options"), device, start)

    @classmethod
    def resumed(cls, folder: Path, asked: dict[str, Any], device: str = "cpu") -> "TrainingRun":
        """Load a run from its checkpoint. Of its plan, only the count of steps may change."""
        path = folder / CHECKPOINT_NAME
        try:
            with reporting_read_errors(path):
                saved: dict[str, Any] = torch.load(path, "cpu", weights_only=True)
            saved = FORMAT.upgraded(saved, saved[VERSION_KEY], str(path))
            features_version = saved["features_version"]
        except (RuntimeError, pickle.UnpicklingError, EOFError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged.", remedies.RESTART_RUN) from error
        if features_version != FEATURES_VERSION:
            raise InputError(f"{path} is of another stokeslab.", remedies.RESTART_RUN)
        plan = TrainingPlan.checked(saved["plan"] | asked, "The options")
        if plan.steps < saved["step"] or dict(plan) != saved["plan"] | {"steps": plan.steps}:
            raise InputError(
                f"The run in {folder} has other options, or is past that step.",
                f"{remedies.ONLY_STEPS} It has made {saved['step']}.",
            )
        run = cls(folder, plan, device)
        run.network.load_state_dict(saved["network"])
        run.optimizer.load_state_dict(saved["optimizer"])
        run.step, run.best, run.shots = saved["step"], saved["best"], saved["shots"]
        run.history = [(step, Score(*figures)) for step, *figures in saved["history"]]
        run.analyzers_deg = set(saved["analyzers_deg"])
        return run

    @property
    def kept(self) -> tuple[int, Score]:
        """The best validation so far, whose weights are the result."""
        return min(self.history, key=lambda entry: entry[1].cost)

    @staying_awake()
    def train(
        self,
        training: StoredExamples,
        validation: StoredExamples,
        on_step: Callable[["TrainingRun"], None] = lambda _: None,
        control: RunControl = NO_CONTROL,
    ) -> None:
        """Train to the plan's last step. A resumed run gives the weights of an unbroken one."""
        plan, shots = self.plan, [training.keys, validation.keys]
        if self.shots not in ([], shots):
            raise InputError(
                f"The run in {self.folder} was begun on other shots.",
                f"Name the same sets in the same order. {remedies.RUN_FROM_WEIGHTS}",
            )
        self.shots = shots
        self.analyzers_deg |= analyzers_of(training)
        while True:
            is_due = self.step % plan.validate_every == 0 or self.step >= plan.steps
            if is_due and self.step not in dict(self.history):
                self._validate(validation)
            if is_due or self.step % CHECKPOINT_EVERY == 0:
                self._save_checkpoint()
            on_step(self)
            control.check()
            if self.step >= plan.steps:
                return
            self._take_step(training)

    def export(self) -> Path:
        network = Network(self.plan.width)
        network.load_state_dict(self.best)
        about = WeightsInfo(
            software_version=VERSION,
            width=self.plan.width,
            steps=self.kept[0],
            analyzers_deg=tuple(sorted(self.analyzers_deg)),
        )
        save_network(network, about, self.folder / WEIGHTS_NAME)
        return self.folder / WEIGHTS_NAME

    def _take_step(self, examples: Sequence[TrainingExample]) -> None:
        plan, offset = self.plan, (self.step % 2, self.step // 2 % 2)
        seed = plan.seed, self.step
        batch = draw_batch(examples, plan.batch, plan.patch_px, plan.flip_share_at(self.step), seed)
        planes, rig, target = (part.to(self.device) for part in batch)
        predicted = self.network(planes, rig, offset)
        loss = loss_of(predicted, subsampled(planes, offset), subsampled(target, offset))
        self.optimizer.descend(loss, plan.rate_at(self.step), 1.0, self.step)
        self.step += 1

    @torch.no_grad()
    def _validate(self, examples: Sequence[TrainingExample]) -> None:
        network = InferenceNetwork(self.network)

        def run(*inputs: np.ndarray) -> np.ndarray:
            return network(*(torch.from_numpy(x).to(self.device) for x in inputs)).cpu().numpy()

        def predict(index: int) -> np.ndarray:
            return in_tiles(FeaturePlanes(examples[index].planes, examples[index].rig), run)

        self.history.append((self.step, score([example.target for example in examples], predict)))
        if self.kept[0] == self.step:
            self.best = copy.deepcopy(self.network.state_dict())

    def _save_checkpoint(self) -> None:
        saved = {
            VERSION_KEY: FORMAT.version,
            "features_version": FEATURES_VERSION,
            "plan": self.plan.model_dump(),
            "step": self.step,
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "best": self.best,
            "history": [(step, *figures) for step, figures in self.history],
            "shots": self.shots,
            "analyzers_deg": sorted(self.analyzers_deg),
        }
        with atomic_output(self.folder / CHECKPOINT_NAME, True) as path, path.open("wb") as file:
            torch.save(saved, file)


def score_of_refined(examples: Sequence[TrainingExample]) -> Score:
    def predict(index: int) -> np.ndarray:
        planes = torch.from_numpy(np.array(examples[index].planes)).float()
        return torch.stack(refined_of(planes)).numpy()

    return score([example.target for example in examples], predict)


def _usable(device: str) -> torch.device:
    if device not in ("cpu", "cuda"):
        raise InputError(f"'{device}' is not a device.", "Use cpu or cuda.")
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("This PyTorch finds no CUDA device.", remedies.USE_CPU)
    return torch.device(device)
