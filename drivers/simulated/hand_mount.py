"""A mount that a simulated person turns, a little off each time."""

import numpy as np

from ...core.control import NO_CONTROL, RunControl
from ..hand import HandMount
from .bench import SimulatedWorld

SETTING_ERROR_DEG = 0.7
"""The standard deviation with which a scale of 2° marks is set."""


class SimulatedHandMount(HandMount):
    def __init__(self, world: SimulatedWorld) -> None:
        super().__init__()
        self.info = self.info.model_copy(update={"simulated": True})
        self._world, self._random = world, np.random.default_rng((*world.noise_seed, 11))
        world.hand_deg = world.hand_deg or 0.0

    def move_to(self, angle_deg: float, control: RunControl = NO_CONTROL) -> float:
        is_ideal = self._world.simulation.imperfections.landing_deg == 0
        if angle_deg != self.angle_deg:
            off_deg = 0.0 if is_ideal else self._random.normal(0, SETTING_ERROR_DEG)
            self._world.hand_deg = angle_deg + off_deg
        return super().move_to(angle_deg, control)
