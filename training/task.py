"""What the training loop needs of a network: its examples, its loss, its scores and its file."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ..core.control import OnProgress
from .plan import Schedule, TaskName
from .previews import SamplePrediction

History = list[tuple[int, Any]]
"""Each validation as (step, score), from step 0."""


class TrainingTask(ABC):
    """Examples are of the task's own type, with a length, and `keys` that tell them from others."""

    name: ClassVar[TaskName]
    plan_type: ClassVar[type[Schedule]]
    score_type: ClassVar[Callable[..., Any]]
    """A named tuple of floats, with units in their names."""
    inputs_version: ClassVar[int]
    """Changes whenever the inputs do, so that older checkpoints are refused."""
    stage_titles: ClassVar[tuple[str, ...]]
    baseline_name: ClassVar[str]
    network: nn.Module
    """Its frozen parameters are neither trained nor kept in checkpoints."""

    def __init__(self, plan: Any, device: torch.device) -> None:
        self.plan, self.device = plan, device
        self.notes: dict[str, Any] = {}
        """Plain values that the checkpoint keeps for the task."""

    @classmethod
    @abstractmethod
    def begun(
        cls, asked: dict[str, Any], device: torch.device, weights: Path | None, from_scratch: bool
    ) -> "TrainingTask":
        """The task of a new run. `asked` holds fields of its plan."""

    @abstractmethod
    def examples(self, sets: Sequence[Path], folder: Path, on_progress: OnProgress) -> list[Any]:
        """The examples to train on and to validate on. `folder` is their cache."""

    @abstractmethod
    def baseline(self, validation: Any) -> Any:
        """The score to beat: that of the best answer without a network."""

    @abstractmethod
    def loss_at(self, step: int, training: Any) -> Tensor:
        """The loss of a batch that follows from the plan's seed and the step alone."""

    @abstractmethod
    def validate(self, step: int, validation: Any) -> tuple[Any, list[SamplePrediction]]:
        """The network's score as it stands, and a few of its predictions."""

    @abstractmethod
    def kept(self, history: History) -> tuple[int, Any]:
        """The best validation so far, whose weights are the result."""

    @abstractmethod
    def export(self, path: Path, step: int, training: Any) -> None:
        """Write the network for ONNX Runtime."""

    def learned(self) -> dict[str, Tensor]:
        """A copy of the network's state, without what is frozen."""
        frozen = {name for name, one in self.network.named_parameters() if not one.requires_grad}
        state = self.network.state_dict()
        return {name: state[name].to("cpu", copy=True) for name in state if name not in frozen}

    def restore(self, learned: dict[str, Tensor]) -> None:
        self.network.load_state_dict(self.network.state_dict() | learned)
