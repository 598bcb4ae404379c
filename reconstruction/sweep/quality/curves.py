"""The polarizer's curve fitted to each cell of a binned stack, and how faults would change it."""

from collections.abc import Sequence

import cv2
import numpy as np

from ....core.findings import Box
from ....core.frames import clip_level_dn, dark_level_dn
from ...polarization import design_matrix
from .binned_stack import BinnedStack

KINDS = 5
GAIN, RIGHT, DOWN, TURN, OFFSET = range(KINDS)
"""The ways in which a whole frame can differ from the fit: the `responses`, in order."""
BLUR_CELLS = 1.5
"""Smoothing makes a shift of up to about two cells linear in the image's gradient."""
STRIDE = 2
CORRELATED_CELLS = 4 * np.pi * BLUR_CELLS**2 / STRIDE**2
"""How many of the smoothed cells hold one independent sample of noise."""
_DERIVATIVE = np.array([[1, -8, 0, 8, -1]], np.float32) / 12


def gaussian_windows(side: int, sigma: float) -> np.ndarray:
    """(side, side): a window round each cell of a row, which sums to 1."""
    distances = np.abs(np.arange(side) - np.arange(side)[:, None]) / sigma
    bells = np.exp(-0.5 * distances**2) * (distances < 4)
    return (bells / bells.sum(1, keepdims=True)).astype(np.float32)


class CellCurves:
    """The fit to the T frames at `indices`, over the n smoothed cells that have usable signal.

    `model` and `residual` are (T, n), and `spare` is the T − 3 degrees of freedom. Cells that clip
    are left out. `with_flashes` keeps those too dim on average for a polarizer's curve to reach
    white, since only a spoiled frame can have clipped them.
    """

    def __init__(
        self,
        binned: BinnedStack,
        indices: Sequence[int],
        black_dn: float,
        white_dn: float,
        with_flashes: bool = False,
    ) -> None:
        self.range_dn, self.cell_px = white_dn - black_dn, binned.cell_px
        self.values_per_cell = binned.values_per_cell * CORRELATED_CELLS * STRIDE**2
        """How many raw values a smoothed cell averages."""
        self.angles_deg = np.array([binned.angles_deg[index] for index in indices])
        self.indices = np.array(indices)
        self.spare = len(indices) - 3
        design = design_matrix(self.angles_deg)
        self.design = design.astype(np.float32)
        self._solver = np.linalg.pinv(design).astype(np.float32)

        cells = np.stack([binned.means[index] for index in indices]) - np.float32(black_dn)
        peaks_dn = np.stack([binned.peaks[index] for index in indices])
        clip_dn = clip_level_dn(white_dn)
        usable = peaks_dn.max(0) < clip_dn
        if with_flashes:
            usable |= np.minimum(peaks_dn, white_dn).mean(0) < clip_dn / 2
        mask = usable.astype(np.float32)
        planes = np.tensordot(self._solver, cells, 1)
        slopes = [
            np.stack([cv2.filter2D(plane, -1, kernel) for plane in planes]) / binned.cell_px
            for kernel in (_DERIVATIVE, _DERIVATIVE.T)
        ]
        if min(mask.shape) >= 16:  # the gradient is not known at the border
            mask[:2] = mask[-2:] = mask[:, :2] = mask[:, -2:] = 0

        self._mask, self._planes = mask, planes
        self._rows, self._columns = (gaussian_windows(n, BLUR_CELLS)[::STRIDE] for n in mask.shape)
        self._cover, lit_dn = self._smoothed(np.stack([mask, planes[0]]))
        lit = lit_dn > self._cover * dark_level_dn(black_dn, white_dn)
        self.used: np.ndarray = (self._cover > 0.5) & lit
        """(h, w): which of the smoothed cells the arrays hold."""
        values = self._gathered(cells)
        self.coefficients = self.fit(values)
        self.level = self.coefficients[0]
        self.model = self.design @ self.coefficients
        self.residual = values - self.model
        turning = np.stack([0 * self.level, self.coefficients[2], -self.coefficients[1]])
        shifting = [-self.design @ self._gathered(slope) for slope in slopes]
        turned, lifted = self.design @ (2 * turning), np.ones_like(self.model)
        self.responses = np.stack([self.model, *shifting, turned, lifted])
        """(5, T, n): the change for a unit of gain, a pixel right and down, a radian, a count."""

    def _smoothed(self, images: np.ndarray) -> np.ndarray:
        return self._rows @ (images * self._mask) @ self._columns.T

    def _gathered(self, images: np.ndarray) -> np.ndarray:
        flat = self._smoothed(images).reshape(len(images), -1)
        return flat.compress(self.used.ravel(), 1) / self._cover[self.used]

    def bends(self) -> list[np.ndarray]:
        """The (T, n) change for a response bent like a parabola, a power law, or near white."""
        # Before smoothing: the square of a mean is not the mean square, as at a film's edge.
        share = np.tensordot(self.design, self._planes / np.float32(self.range_dn), 1).clip(1e-3, 2)
        bends = share, np.log(share), np.square(share * share) * share
        return [self.range_dn * self._gathered(share * bend) for bend in bends]

    def roll(self) -> np.ndarray:
        """The (T, n) change as the image turns about its centre, by a pixel in the corners."""
        centre = (np.array(self.used.shape)[:, None] - 1) / 2
        down, right = (np.nonzero(self.used) - centre) / max(np.linalg.norm(centre), 1)
        return (right * self.responses[DOWN] - down * self.responses[RIGHT]).astype(np.float32)

    def fit(self, values: np.ndarray) -> np.ndarray:
        """The part of (…, T, n) values that the fit takes for light: (…, 3, n)."""
        return self._solver @ values

    def misfit(self, values: np.ndarray) -> np.ndarray:
        """The part of (…, T, n) values that shows in the residual."""
        return values - self.design @ self.fit(values)

    def false_dolp(self, change: np.ndarray) -> np.ndarray:
        """For each cell, how far a (T, n) change moves its (q, u)."""
        moved = self.fit(change)
        return np.hypot(*(moved[1:] - self.coefficients[1:] * moved[0] / self.level)) / self.level

    def noise_variance(self, residual: np.ndarray) -> np.ndarray:
        """For each cell, the residual variance that is usual at its level."""
        own = np.einsum("tn,tn->n", residual, residual) / self.spare
        groups = np.array_split(np.argsort(self.level), np.clip(len(own) // 60, 1, 10))
        levels = np.array([np.median(self.level[group]) for group in groups])
        median_of_chi2 = (1 - 2 / (9 * self.spare)) ** 3
        per_dn = np.array([np.median(own[group] / self.level[group]) for group in groups])
        # A fault in the few brightest or darkest cells must not pass for their noise.
        per_dn = np.minimum(per_dn, 3 * np.median(per_dn)) / median_of_chi2
        usual = np.interp(self.level, levels, per_dn) * self.level
        return (usual + (1e-6 * self.range_dn) ** 2).astype(np.float32)

    def weights(self, residual: np.ndarray) -> np.ndarray:
        """For each cell, 1 over its noise, and less where something else is going on in it."""
        own = np.einsum("tn,tn->n", residual, residual) / self.spare
        return 1 / np.sqrt(np.maximum(self.noise_variance(residual), own / (1.5 + 6 / self.spare)))

    def per_frame(self, residual: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's (T, 5) amounts of the `responses`, and the (5,) energies that they explain.

        What two responses explain equally well is put down to the earlier one.
        """
        weighted = (self.responses * weights).transpose(1, 0, 2)
        gram = (weighted @ weighted.transpose(0, 2, 1)).astype(float)
        own = np.einsum("tkk->tk", gram)
        ridge = own * [1e-6, 1e-3, 1e-3, 1e-2, 1e-2] + 1e-12 * own.max() + 1e-30
        lower = np.linalg.cholesky(gram + ridge[..., None] * np.eye(KINDS))
        projected = np.linalg.solve(lower, weighted @ (residual * weights)[..., None])
        amounts = np.linalg.solve(lower.transpose(0, 2, 1), projected)[..., 0]
        return amounts, np.square(projected[..., 0]).sum(0)

    def change(self, amounts: np.ndarray) -> np.ndarray:
        """What (T, 5) amounts of the `responses` add to the cells."""
        change = np.zeros_like(self.model)
        for kind in np.flatnonzero(amounts.any(0)):
            change += amounts[:, [kind]].astype(np.float32) * self.responses[kind]
        return change

    def image(self, values: np.ndarray) -> np.ndarray:
        """(…, n) values at their places in (…, h, w), with zero elsewhere."""
        image = np.zeros((*values.shape[:-1], *self.used.shape), values.dtype)
        image[..., self.used] = values
        return image


def box_of(mask: np.ndarray) -> Box | None:
    """The box round a mask, without stray points; None if it is empty or nearly the whole image."""
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return None
    (left, right), (top, bottom) = (
        (np.quantile(at, [0.01, 0.99], method="nearest") + np.array([0, 1])) / side
        for at, side in ((columns, mask.shape[1]), (rows, mask.shape[0]))
    )
    if (right - left) * (bottom - top) > 0.75:
        return None
    return round(left, 3), round(top, 3), round(right, 3), round(bottom, 3)
