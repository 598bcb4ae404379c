"""How far a simulated sweep's AoLP is turned from the truth."""

import numpy as np

from stokeslab.acquisition import SweepResult
from stokeslab.drivers import SimulatedBench


def aolp_turn_deg(result: SweepResult, world: SimulatedBench) -> float:
    """The mean over valid pixels, each weighted by the square of its DoLP."""
    maps, header = result.maps, result.capture.header
    truth = world.truth(header.region, header.exposure)
    turns = maps.dolp * truth.dolp * np.exp(2j * (maps.aolp - truth.aolp))
    return float(np.degrees(np.angle(turns[maps.valid].sum())) / 2)
