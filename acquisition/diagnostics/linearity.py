"""Testing that equal steps of exposure give equal steps of signal, under a lamp on the mains."""

from collections.abc import Callable, Sequence

import numpy as np

from ...core.bayer import split_cells
from ...core.checks import Check
from ...core.control import Clock
from ...core.frames import RawFrame, SensorFormat
from ..exposure import whole_mains_periods

TOLERANCE = 0.03
ROUNDS = 4
MAX_ERROR = 0.01
"""With a larger standard error, the light is too unsteady for the ratio to mean anything."""
FIRST_STEP_US, SHORTEST_STEP_US, LONGEST_STEP_US = 20_000, 150, 160_000
LEAST_USABLE_SHARE = 0.01
SIDE_CELLS = 400
_GOLDEN = 0.618034

Take = Callable[[float], Sequence[RawFrame]]
"""Exposes each camera for about so many microseconds, and returns one frame of each."""


def check_linearity(
    name: str, take: Take, sensor: SensorFormat, mains_hz: int, clock: Clock
) -> Check:
    """Compare two steps of exposure, whatever the black level. The worst camera is reported.

    Steps are whole periods of the lamp's flicker where the scene allows. Repeats tell whether the
    light was steady, so that a flickering lamp is never taken for a bent response.
    """
    step_us = _choose_step_us(take, sensor, mains_hz)
    cells, times_us = [], []
    for index in range(3 * ROUNDS):
        if mains_hz and step_us < 5e5 / mains_hz - 1:
            clock.sleep(index * _GOLDEN % 1 / mains_hz)  # or all could meet the flicker alike
        frames = take((1 + index % 3) * step_us)
        cells.append([_shares(frame, sensor) for frame in frames])
        times_us.append([frame.exposure.exposure_us for frame in frames])
    ratios = []
    for camera, own_us in enumerate(np.transpose(times_us[:3])):
        levels = np.reshape([each[camera] for each in cells], (ROUNDS, 3, -1))
        usable = _is_usable(middle := levels[:, 1].mean(0))
        if usable.mean() < LEAST_USABLE_SHARE or np.diff(own_us).min() <= 0:
            detail = f"Too {'bright' if np.median(middle) > 0.5 else 'dark'} to tell."
            remedy = "Change the light or the aperture, and run the test again."
            return Check(name=name, status="warn", detail=detail, remedy=remedy)
        ratios.append(_step_ratio(levels[..., usable].mean(-1, float), own_us))
    ratio, error = max(ratios, key=lambda pair: abs(pair[0] - 1))
    if error > MAX_ERROR:
        return _unsteady(name, step_us, mains_hz)
    return Check.judged(
        name,
        abs(ratio - 1) < TOLERANCE,
        f"The second step of exposure adds {ratio:.3f} times what the first did.",
        "Gamma or a look-up table reaches the raw values, or the sensor's response is bent.",
    )


def _shares(frame: RawFrame, sensor: SensorFormat) -> np.ndarray:
    """Some of a frame's values, from 0 at black to 1 at white."""
    stride = 1 + len(frame.pixels) // (2 * SIDE_CELLS)
    return (split_cells(frame.pixels, sensor.bayer, stride) - sensor.black_dn) / sensor.range_dn


def _is_usable(middle: np.ndarray) -> np.ndarray:
    """Which values of the middle exposure are well lit, and will not clip in the longest."""
    return (middle > 0.05) & (middle < 0.6)


def _choose_step_us(take: Take, sensor: SensorFormat, mains_hz: int) -> float:
    """A step at which the median pixel is well exposed, or else the darker ones over a flicker."""
    step_us = whole_mains_periods(FIRST_STEP_US, mains_hz)
    flicker_us = 5e5 / mains_hz if mains_hz else 0

    def look() -> np.ndarray:
        return np.stack([_shares(frame, sensor) for frame in take(step_us)])

    levels = look()
    while np.median(levels) < 0.06 and 2 * step_us <= LONGEST_STEP_US:
        step_us *= 2
        levels = look()
    while np.median(levels) > 0.25 and step_us / 2 >= SHORTEST_STEP_US:
        has_enough = _is_usable(2 * levels).mean((1, 2, 3)).min() > 3 * LEAST_USABLE_SHARE
        if has_enough and step_us / 2 < flicker_us - 1 <= step_us:
            break
        step_us /= 2
        levels = look()
    return step_us


def _step_ratio(levels: np.ndarray, times_us: np.ndarray) -> tuple[float, float]:
    """The second step's slope over the first's, and its standard error, from (rounds, 3) levels.

    The times are those that the camera reports, since it rounds them to whole rows.
    """
    means = levels.mean(0)
    early, late = np.diff(means) / np.diff(times_us)
    variances = levels.var(0, ddof=1) / len(levels)
    rise = max((means[2] - means[0]) / 2, 1e-6)
    return float(late / max(early, 1e-12)), float(np.sqrt(variances @ (1, 4, 1)) / rise)


def _unsteady(name: str, step_us: float, mains_hz: int) -> Check:
    detail = "The light changes too much from frame to frame to tell."
    if mains_hz and step_us < 5e5 / mains_hz - 1:
        remedy = "Close the aperture or dim the lamp, so that exposures outlast its flicker."
    else:
        remedy = f"Use a steady lamp, and check that sweep.mains_hz = {mains_hz} is right."
    return Check(name=name, status="warn", detail=detail, remedy=remedy)
