"""Least squares of a stack's residual on any choice of models, beside a healthy bench's own."""

import math
from typing import NamedTuple

import numpy as np

from .curves import CORRELATED_CELLS, KINDS, CellCurves
from .tolerances import BOUNDS_SIGMAS


class ModelFit(NamedTuple):
    slots: list[int]
    values: np.ndarray
    inverse: np.ndarray
    """Of the terms' Gram matrix."""
    energy: float
    """The sum of squares that they explain."""


class Regression:
    """`changes` holds each model's (T, n) terms. Those of `BOUNDS_SIGMAS` are in every fit."""

    def __init__(
        self, curves: CellCurves, changes: dict[str, list[np.ndarray]], weights: np.ndarray
    ) -> None:
        terms = {id(change): change for model in changes.values() for change in model}
        order = list(terms)
        self.slots = {name: [order.index(id(c)) for c in model] for name, model in changes.items()}
        self.columns: np.ndarray = np.empty((len(terms) + 1, *curves.residual.shape), np.float32)
        """Weighted misfits of the terms; the last is the residual itself."""
        for slot, change in enumerate((*terms.values(), curves.residual)):
            self.columns[slot] = curves.misfit(change)
        self._always = [slot for name in BOUNDS_SIGMAS for slot in self.slots[name]]
        self._bounded = [
            (np.array([self._always.index(slot) for slot in self.slots[name]]), bound)
            for name, bound in BOUNDS_SIGMAS.items()
        ]
        self._curves, self._weights = curves, np.ones_like(weights)
        self.weigh(weights, np.zeros(KINDS))

    def weigh(self, weights: np.ndarray, scatters: np.ndarray) -> None:
        """Set each cell's weight, and how much each of the five responses scatters by frame.

        Flicker or shaking is then noise that all cells share, which no model may claim.
        """
        self.columns *= weights / self._weights
        self._weights, self._kinds = weights, np.flatnonzero(scatters)
        by_frame = self.columns.transpose(1, 0, 2)
        products = np.asarray(sum((frame @ frame.T).astype(float) for frame in by_frame))
        if len(self._kinds):
            products = products - self._explained_by_scatter(scatters[self._kinds])
        gram, self._right = products[:-1, :-1], products[-1, :-1]
        ridge = 1e-7 * np.diag(gram) + 1e-12 * gram.max(initial=0) + 1e-30
        ridge[self._always] += CORRELATED_CELLS  # a prior of one sigma
        self._gram = gram + np.diag(ridge)
        self._fits: dict[tuple[str, ...], ModelFit] = {}

    def _explained_by_scatter(self, scatters: np.ndarray) -> np.ndarray:
        """The part of the columns' products that an amount for each frame and kind explains."""
        count, kinds = self.columns.shape[1], len(scatters)
        responses = self._curves.responses[self._kinds] * self._weights
        flat = responses.reshape(kinds * count, -1).astype(float)
        gram = flat @ flat.T * np.tile(self._curves.misfit(np.eye(count)), (kinds, kinds))
        gram += np.diag(np.repeat(CORRELATED_CELLS / scatters**2, count) + 1e-4 * np.diag(gram))
        shared = np.einsum("ktn,ctn->ktc", responses, self.columns).reshape(len(flat), -1)
        self._scatter_of_columns = np.linalg.solve(gram, shared)
        return shared.T @ self._scatter_of_columns

    def solve(self, names: list[str]) -> ModelFit:
        if (key := tuple(names)) not in self._fits:
            self._fits[key] = self._solve(names)
        return self._fits[key]

    def _solve(self, names: list[str]) -> ModelFit:
        slots = self._always + [slot for name in names for slot in self.slots[name]]
        gram, right = self._gram.take(slots, 0).take(slots, 1), self._right.take(slots)
        inverse = np.linalg.inv(gram)
        values, free = inverse @ right, np.ones(len(slots), bool)
        for own, bound in 2 * self._bounded:  # holding one may push the other out
            if free[own[0]] and (size := math.hypot(*values[own].tolist())) > bound:
                values[own] *= bound / size
                free[own] = False
                rest = right[free] - gram[free][:, ~free] @ values[~free]
                values[free] = np.linalg.solve(gram[free][:, free], rest)
        return ModelFit(slots, values, inverse, float(values @ (2 * right - gram @ values)))

    def explained(self, names: list[str]) -> float:
        """The energy that these models explain beyond a healthy bench's."""
        return self.solve(names).energy - self.solve([]).energy

    def remainder(self, names: list[str]) -> np.ndarray:
        """(T, n): the residual without these models."""
        return np.tensordot(self._mix(names), self.columns, 1) / self._weights

    def scatter(self, names: list[str]) -> np.ndarray:
        """(T, 5): the likeliest amounts in that remainder, of the kinds that scatter."""
        amounts = np.zeros((KINDS, self.columns.shape[1]))
        if len(self._kinds):
            found = self._scatter_of_columns @ self._mix(names)
            amounts[self._kinds] = found.reshape(len(self._kinds), -1)
        return amounts.T

    def _mix(self, names: list[str]) -> np.ndarray:
        fit = self.solve(names)
        mix = np.zeros(len(self.columns), np.float32)
        mix[fit.slots], mix[-1] = -fit.values, 1
        return mix
