"""Faults of whole frames: the lamp, the image's position, the polarizer's angle, the response.

Whatever varies at exactly twice the angle is taken for polarization, so the residual shows only a
part of each fault. The hidden part follows from the simplest model that explains the visible one.
"""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from . import tolerances
from .curves import CORRELATED_CELLS, DOWN, GAIN, KINDS, OFFSET, RIGHT, TURN, CellCurves
from .regression import Regression

SIGMAS = 5.0
BEND_SIGMAS = 4.0
"""A bend has one term, and no healthy bench's error looks like it."""
PATH_SIGMAS, PATH_TIMES_SCATTER = 3.0, 4.0
"""Enough for a path with that many times the energy of a clear scatter about it: the image surely
moved, and the scatter is what the model misses of the path."""
MIN_SPARE_TO_TELL = 5
"""With fewer spare frames, faults show but cannot be told apart over time."""
MIN_SPARE_FOR_STEPS = 8
MIN_SPARE_FOR_SHAPES = 12
SHAPE_SHARE = 0.7
"""A richer model of the lamp must explain this share of what the straight line leaves."""

CROSSTALK_SHARE = 0.01
"""One fault shows in the models of the others, with up to this share of its energy."""
LEADING_SHARE = 0.2
"""Scatter with this share of the strongest one's energy is fitted together with the models."""
MODEL_ERROR = 0.002
"""The share of a fault's energy that its model misses, and that another may pick up by chance."""
SLIP_CROSSTALK = 0.3
"""On edges, wander mimics a polarizer that turns too slowly, up to this share of its energy."""
PENALTIES = {
    "lamp": {"line": 1, "parabola": 2, "step": 3, "cubic": 3},
    "motion": {"circle": 1, "clockwise circle": 1.1, "creep": 2, "roll": 2, "bump": 3},
    "slip": {"slip": 2},
    "bend": {"compression": 1.5, "gamma": 1.6, "shoulder": 1.7},
}
"""The models of each fault, and the energy that each must explain, in units of chance's."""


@dataclass(frozen=True)
class FaultModel:
    """A fault's fitted model: its (T, 5) `amounts`, and the (T, n) `change` that they cause.

    `energy` is the sum of squares that it explains in the residual, in units of the noise.
    """

    name: str
    amounts: np.ndarray
    change: np.ndarray
    size: float
    energy: float
    sigmas: float
    least_sigmas: float = SIGMAS

    @property
    def significant(self) -> bool:
        return self.sigmas > self.least_sigmas


@dataclass(frozen=True)
class WholeFrameFaults:
    """The models of the four faults, fitted together to the residual of `curves`."""

    curves: CellCurves
    lamp: FaultModel
    motion: FaultModel
    slip: FaultModel
    bend: FaultModel
    mount: FaultModel
    black: FaultModel
    """This and `mount` are within a healthy bench's tolerances, and are always fitted."""
    scatter: np.ndarray
    """(T, 5): what the models leave in each frame; zero for a kind that is within the noise."""
    scatter_energy: np.ndarray
    remainder: np.ndarray
    """(T, n): the residual without all of these."""
    weights: np.ndarray
    """(n,): 1 over each cell's noise."""

    @property
    def crosstalk_energy(self) -> float:
        """A fault with no more energy than this may be only a trace of the strongest one."""
        models = self.lamp, self.motion, self.slip, self.bend
        energies = (model.energy for model in models if model.significant)
        # A changing lamp bends the fit that the responses come from.
        bent = min(25 * float((self.lamp.amounts + self.scatter)[:, GAIN].var()), 0.3)
        return (CROSSTALK_SHARE + bent) * max(*energies, *self.scatter_energy)

    @property
    def distinct_scatter(self) -> np.ndarray:
        return self.scatter * (self.scatter_energy > self.crosstalk_energy)

    @property
    def by_faults(self) -> np.ndarray:
        """(T, n): what the models took from the residual, but for a healthy bench's."""
        healthy = self.curves.misfit(self.mount.change + self.black.change)
        return self.curves.residual - self.remainder - healthy

    @property
    def angle_errors_deg(self) -> np.ndarray:
        """(T,): all that the angles are off by. A slip and a mount's error look much alike."""
        return np.degrees((self.slip.amounts + self.mount.amounts + self.distinct_scatter)[:, TURN])

    @property
    def has_sound_angles(self) -> bool:
        smooth_deg = np.degrees((self.slip.amounts + self.mount.amounts)[:, TURN])
        scatter_deg = np.degrees(self.distinct_scatter[:, TURN].std())
        is_small = np.ptp(smooth_deg) < tolerances.MOUNT_SPAN_DEG
        return bool(is_small and scatter_deg < tolerances.MOUNT_SCATTER_DEG)

    @property
    def offsets_dn(self) -> np.ndarray:
        """(T,): all that was added to the frames, by the black level or by stray light."""
        return (self.black.amounts + self.distinct_scatter)[:, OFFSET]

    @property
    def has_sound_black(self) -> bool:
        return bool(np.ptp(self.offsets_dn) < tolerances.BLACK_SPAN_SHARE * self.curves.range_dn)

    def is_distinct(self, model: FaultModel) -> bool:
        return model.significant and model.energy > self.crosstalk_energy


def _amounts(frames: int, **kinds: np.ndarray) -> np.ndarray:
    amounts = np.zeros((frames, KINDS))
    for kind, values in kinds.items():
        amounts[:, ("gain", "right", "down", "turn", "offset").index(kind)] = values
    return amounts


def _step_at_largest_jump(series: np.ndarray) -> np.ndarray:
    jump = np.argmax(np.square(np.diff(series, axis=0)).sum(1))
    step = (np.arange(len(series)) > jump) * 1.0
    return step - step.mean()


def _models(curves: CellCurves, seen: np.ndarray) -> dict[str, list[np.ndarray]]:
    """Each model's terms, as (T, 5) amounts of the curves' responses."""
    count, turned = len(curves.indices), np.radians(curves.angles_deg)
    time = (curves.indices - curves.indices.mean()) / np.ptp(curves.indices)
    cos, sin = np.cos(turned), np.sin(turned)
    drifts_dn = tolerances.black_terms(curves.indices, curves.range_dn)
    models = {
        "mount": [_amounts(count, turn=term) for term in tolerances.mount_terms(curves.angles_deg)],
        "black": [_amounts(count, offset=term) for term in drifts_dn],
        "landing": [_amounts(count, turn=tolerances.landing_term(curves.angles_deg))],
        "line": [_amounts(count, gain=time)],
        "circle": [_amounts(count, right=cos, down=-sin), _amounts(count, right=sin, down=cos)],
    }
    if curves.spare >= MIN_SPARE_TO_TELL:
        # An outside stack's angles may run clockwise.
        models["clockwise circle"] = [term * [0, 1, -1, 0, 0] for term in models["circle"]]
        models["creep"] = [_amounts(count, right=time), _amounts(count, down=time)]
        models["slip"] = [_amounts(count, turn=turned - turned.mean())]
    if curves.spare >= MIN_SPARE_FOR_SHAPES:
        powers = models["line"] + [_amounts(count, gain=time**n - np.mean(time**n)) for n in (2, 3)]
        models["parabola"], models["cubic"] = powers[:2], powers
    if curves.spare >= MIN_SPARE_FOR_STEPS:
        step = _amounts(count, gain=_step_at_largest_jump(seen[:, :1]))
        models["step"] = [*models["line"], step]
        bump = _step_at_largest_jump(seen[:, RIGHT : DOWN + 1])
        models["bump"] = [_amounts(count, right=bump), _amounts(count, down=bump)]
    return models


def _choose(regression: Regression, curves: CellCurves, weights: np.ndarray) -> dict[str, str]:
    """For each fault, the model of the best joint choice, since one fault can mimic another."""
    options = {
        kind: {name: penalty for name, penalty in penalties.items() if name in regression.slots}
        for kind, penalties in PENALTIES.items()
    }
    unit = SIGMAS**2 * CORRELATED_CELLS / 2
    moving = max(regression.explained([name]) for name in options["motion"])
    unit += MODEL_ERROR * (moving + regression.explained(["line"]) / 10)
    for name in options["slip"]:
        options["slip"][name] += SLIP_CROSSTALK * moving / unit

    def best() -> dict[str, str]:
        choices = [
            {kind: name for kind, name in zip(options, names, strict=True) if name}
            for names in itertools.product(*(("", *penalties) for penalties in options.values()))
        ]
        return max(
            choices,
            key=lambda choice: (
                regression.explained(list(choice.values()))
                - unit * sum(options[kind][name] for kind, name in choice.items())
            ),
        )

    chosen = best()
    while (shape := chosen.get("lamp", "line")) != "line":
        plain = list((chosen | {"lamp": "line"}).values())
        unexplained, still = (
            curves.per_frame(regression.remainder(names), weights)[1][GAIN]
            for names in (plain, list(chosen.values()))
        )
        if unexplained - still > SHAPE_SHARE * (unexplained - CORRELATED_CELLS * curves.spare):
            break
        del options["lamp"][shape]
        chosen = best()
    return chosen


def find_whole_frame_faults(curves: CellCurves) -> WholeFrameFaults:
    count = len(curves.indices)
    weights = curves.weights(curves.residual)
    seen, _ = curves.per_frame(curves.residual, weights)
    weights = curves.weights(curves.residual - curves.misfit(curves.change(seen)))
    models = _models(curves, seen)
    known = {id(term): curves.change(term) for model in models.values() for term in model}
    changes = {name: [known[id(term)] for term in model] for name, model in models.items()}
    if curves.spare >= MIN_SPARE_TO_TELL:
        changes["roll"] = [curves.roll() * models["line"][0][:, [GAIN]].astype(np.float32)]
        changes |= {
            name: [bend] for name, bend in zip(PENALTIES["bend"], curves.bends(), strict=True)
        }
    regression = Regression(curves, changes, weights)
    by_chance = CORRELATED_CELLS * (2 * curves.spare + SIGMAS**2)
    for again in (True, False):  # noise and scatter are known better once the faults are out
        chosen = _choose(regression, curves, weights)
        scatter = regression.scatter(list(chosen.values()))
        left = regression.remainder(list(chosen.values())) - curves.misfit(curves.change(scatter))
        further, scatter_energy = curves.per_frame(left, weights)
        remainder = left - curves.misfit(curves.change(further))
        for kind in np.flatnonzero(scatter.any(0)):
            alone = curves.misfit(curves.change(scatter * (np.arange(KINDS) == kind)))
            scatter_energy[kind] += np.square(alone * weights).sum()
        scatter = scatter + further
        if again:
            weights = curves.weights(remainder)
            leading = scatter_energy > max(by_chance, LEADING_SHARE * scatter_energy.max())
            regression.weigh(
                weights, scatter.std(0) * leading * (curves.spare >= MIN_SPARE_TO_TELL)
            )

    slots, values, inverse, _ = regression.solve(list(chosen.values()))
    covariance = CORRELATED_CELLS * inverse
    real = scatter_energy > by_chance
    if curves.spare >= MIN_SPARE_TO_TELL and real.any():
        # Flicker and jitter shake every cell alike, so frames are the independent samples.
        pulls = inverse @ np.einsum("ktn,tn->kt", regression.columns, left * weights)[slots]
        covariance = covariance / 2 + pulls @ pulls.T * count / max(curves.spare - 2, 1)

    def fitted(name: str | None) -> FaultModel:
        if name is None:
            return FaultModel("", np.zeros((count, KINDS)), 0 * left, 0.0, 0.0, 0.0)
        own = [slots.index(slot) for slot in regression.slots[name]]
        value = values[own]
        chi2 = value @ np.linalg.solve(covariance[np.ix_(own, own)], value)
        amounts = (
            np.tensordot(value, models[name], 1) if name in models else np.zeros((count, KINDS))
        )
        change = np.tensordot(value.astype(np.float32), changes[name], 1)
        energy = float(np.square(curves.misfit(change) * weights).sum())
        size = float(value[0] if len(own) == 1 else np.linalg.norm(value))
        return FaultModel(name, amounts, change, size, energy, abs(float(chi2)) ** 0.5)

    scatter, scatter_energy = scatter * real, scatter_energy * real
    lamp, motion, slip, bend = (fitted(chosen.get(kind)) for kind in PENALTIES)
    bend = replace(bend, least_sigmas=BEND_SIGMAS)
    if 0 < PATH_TIMES_SCATTER * scatter_energy[[RIGHT, DOWN]].sum() < motion.energy:
        motion = replace(motion, least_sigmas=PATH_SIGMAS)
    healthy = fitted("mount"), fitted("black")
    unmodelled = scatter, scatter_energy, remainder
    return WholeFrameFaults(curves, lamp, motion, slip, bend, *healthy, *unmodelled, weights)
