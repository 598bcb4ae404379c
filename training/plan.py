"""The settings of a training run, and its schedule. They need no PyTorch."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from ..core.errors import InputError
from ..core.model import Model
from ..reconstruction.rig.network.inference import GRID_PX

TaskName = Literal["rig", "rgb"]
"""The rig's network, or the predictor of polarization from one RGB image."""
WARM_UP_STEPS = 50
FADING_SHARE = 0.5
RATE_FROM_SCRATCH, RATE_TO_FINE_TUNE, REFINER_RATE = 4e-3, 5e-4, 4e-3
DINOV2 = "facebook/dinov2-small"
DIFFUSION_DEFAULTS = {
    "model": "stable-diffusion-v1-5/stable-diffusion-v1-5",
    "size_px": 512,
    "batch": 2,
    "rate": 3e-5,
}


def _plain_word(word: Any) -> Any:
    return word.strip().lower() if isinstance(word, str) else word


def task_named(word: str) -> TaskName:
    if (name := _plain_word(word)) not in get_args(TaskName):
        raise InputError(f"'{word}' is not a task.", "Use rig or rgb.")
    return name


def _left(step: int, steps: int) -> float:
    return min((steps - step) / (FADING_SHARE * steps), 1)


def _rate_share(step: int, steps: int) -> float:
    return min((step + 1) / min(WARM_UP_STEPS, steps / 4), _left(step, steps))


class Schedule(Model):
    """What the plans of all tasks hold."""

    steps: int = Field(default=4000, ge=1, le=10**8)
    batch: int = Field(default=6, ge=1, le=256)
    rate: float = Field(default=RATE_FROM_SCRATCH, gt=0, le=0.1)
    validate_every: int = Field(default=500, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**63)

    @property
    def stage_ends(self) -> tuple[int, ...]:
        """The step at which each stage ends. Steps are counted on through the stages."""
        return (self.steps,)

    def stage_at(self, step: int) -> int:
        """The index of the stage that made the weights of this step."""
        return sum(step > end for end in self.stage_ends)

    def rate_at(self, step: int) -> float:
        """The learning rate, which warms up, holds, and fades to nothing over the last half.

        >>> [Schedule(steps=1000, rate=0.1).rate_at(step) for step in (24, 400, 750)]
        [0.05, 0.1, 0.05]
        """
        return self.rate * _rate_share(step, self.steps)


class TrainingPlan(Schedule):
    """The plan for the rig's network."""

    patch_px: int = Field(default=128, ge=GRID_PX, le=512, multiple_of=GRID_PX)
    flip_share: float = Field(default=0.4, ge=0, le=0.5)
    """The chance that a patch is mirrored, about each axis. It fades with the learning rate, so
    that the network ends on the rig as it is built."""
    width: int = Field(default=32, ge=4, le=256, multiple_of=4)
    start: str | None = None
    """The name of the starting weights; None for a run from scratch."""

    def flip_share_at(self, step: int) -> float:
        return self.flip_share * _left(step, self.steps)


class PredictorPlan(Schedule):
    """The plan for the predictor. `steps`, `batch` and `rate` are those of Stage I."""

    steps: int = Field(default=1500, ge=1, le=10**8)
    batch: int = Field(default=8, ge=1, le=256)
    validate_every: int = Field(default=250, ge=1)
    refine_steps: int = Field(default=500, ge=0, le=10**8)
    backbone: Annotated[Literal["dinov2", "diffusion"], BeforeValidator(_plain_word)] = "dinov2"
    model: str = Field(default=DINOV2, min_length=1)
    """The backbone's name on the Hugging Face hub, or its folder."""
    target: Annotated[Literal["circular", "weighted", "stokes"], BeforeValidator(_plain_word)] = (
        "circular"
    )
    size_px: int = Field(default=224, ge=16, le=1024)
    """The side of the squares that Stage I sees."""
    patch_px: int = Field(default=48, ge=16, le=512)
    """The side of Stage II's patches, which are at full resolution."""
    width: int = Field(default=96, ge=8, le=512, multiple_of=8)
    """The channels of the head on DINOv2."""
    flip_share: float = Field(default=0.5, ge=0, le=0.5)
    """The chance that a sample is mirrored left for right."""
    turns: bool = False
    """Whether samples also take quarter turns, which hides from the network where up is."""

    @property
    def stage_ends(self) -> tuple[int, ...]:
        return self.steps, self.steps + self.refine_steps

    def rate_at(self, step: int) -> float:
        if step < self.steps:
            return super().rate_at(step)
        return REFINER_RATE * _rate_share(step - self.steps, self.refine_steps)
