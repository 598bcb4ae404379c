"""The settings of a training run, and its schedule."""

from pydantic import Field

from ..core.model import Model
from ..reconstruction.rig.network.inference import GRID_PX

WARM_UP_STEPS = 50
FADING_SHARE = 0.5
RATE_FROM_SCRATCH, RATE_TO_FINE_TUNE = 4e-3, 5e-4


class TrainingPlan(Model):
    steps: int = Field(default=4000, ge=1, le=10**8)
    batch: int = Field(default=6, ge=1, le=256)
    patch_px: int = Field(default=128, ge=GRID_PX, le=512, multiple_of=GRID_PX)
    rate: float = Field(default=RATE_FROM_SCRATCH, gt=0, le=0.1)
    flip_share: float = Field(default=0.4, ge=0, le=0.5)
    """The chance that a patch is mirrored, about each axis. It fades with the learning rate, so
    that the network ends on the rig as it is built."""
    width: int = Field(default=32, ge=4, le=256, multiple_of=4)
    start: str | None = None
    """The name of the starting weights; None for a run from scratch."""
    validate_every: int = Field(default=500, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**63)

    def rate_at(self, step: int) -> float:
        """The learning rate, which warms up, holds, and fades to nothing over the last half.

        >>> [TrainingPlan(steps=1000, rate=0.1).rate_at(step) for step in (24, 400, 750)]
        [0.05, 0.1, 0.05]
        """
        return self.rate * min((step + 1) / min(WARM_UP_STEPS, self.steps / 4), self._left(step))

    def flip_share_at(self, step: int) -> float:
        return self.flip_share * self._left(step)

    def _left(self, step: int) -> float:
        return min((self.steps - step) / (FADING_SHARE * self.steps), 1)
