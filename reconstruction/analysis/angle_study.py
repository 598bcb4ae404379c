"""How one stack's fit settles as the number of angles grows, by the DensePol paper's method."""

from collections.abc import Sequence

import numpy as np

from ...core import remedies
from ...core.angles import SAME_ORIENTATION_DEG
from ...core.errors import InputError
from ...core.frames import clip_level_dn, dark_level_dn
from ..polarization import design_matrix, dolp_and_aolp

DENSE_COUNT = 180
COUNTS = (4, 8, 16, 32, 90, DENSE_COUNT)
METRICS = (
    "qu_deviation",
    "dolp_deviation",
    "aolp_deviation_deg",
    "qu_disagreement",
    "dolp_disagreement",
    "aolp_disagreement_deg",
    "held_out_nrmse",
)
LATTICE_STRIDE_PX = 32
MIN_DOLP_FOR_AOLP = 0.05
BLOCK_PIXELS = 2048


def dense_frames(angles_deg: Sequence[float]) -> np.ndarray:
    """The indices of 180 frames that lie 1° apart, in rising order.

    Of a finer or longer sweep, the whole degrees of its first half turn are taken.
    """
    angles = np.asarray(angles_deg, float)
    rising = np.argsort(angles, kind="stable")
    turned_deg = angles[rising] - angles[rising[:1]]
    whole = np.abs(turned_deg - turned_deg.round()) < SAME_ORIENTATION_DEG
    found, firsts = np.unique(turned_deg[whole].round() % DENSE_COUNT, return_index=True)
    if len(found) < DENSE_COUNT:
        raise InputError(
            f"Its {len(angles)} frames hold {len(found)} of the 180 angles, 1° apart, that the "
            "study needs.",
            remedies.STUDY_ANGLES,
        )
    return rising[whole][firsts]


def lattice_lines(size_px: int) -> np.ndarray:
    """The rows or columns of the lattice. They come in pairs, to keep every Bayer colour.

    >>> lattice_lines(70).tolist()
    [0, 1, 32, 33, 64, 65]
    """
    return np.flatnonzero(np.arange(size_px) % LATTICE_STRIDE_PX < 2)


def usable_samples(
    lattice_dn: np.ndarray, black_dn: float, white_dn: float, bracket_ratio: float = 1.0
) -> np.ndarray:
    """(180, pixels) above black, from (180, h, w[, 3]) counts, without dark or clipped pixels."""
    channels = lattice_dn.reshape(len(lattice_dn), np.prod(lattice_dn.shape[1:3]), -1)
    unclipped = (np.isfinite(channels) & (channels < clip_level_dn(white_dn))).all((0, 2))
    samples = channels[:, unclipped].mean(2, dtype=np.float32) - np.float32(black_dn)
    dark_dn = dark_level_dn(black_dn, white_dn) / bracket_ratio
    samples = samples[:, samples.mean(0, dtype=float) >= dark_dn]
    if white_dn <= black_dn or not samples.size:
        raise InputError(
            f"Every pixel of the lattice is clipped or too dark, for black {black_dn:g} and "
            f"white {white_dn:g}.",
            "Check the exposure, and an outside stack's black and white levels.",
        )
    return samples


def rotations(count: int) -> np.ndarray:
    """(rotations, count) indices of nearly even angles, in every distinct whole-degree phase.

    >>> rotations(8).shape, rotations(8)[1].tolist()
    ((45, 8), [1, 23, 46, 68, 91, 113, 136, 158])
    """
    phases = np.arange(DENSE_COUNT // np.gcd(DENSE_COUNT, count))
    return (DENSE_COUNT * np.arange(count) // count + phases[:, None]) % DENSE_COUNT


def score_samples(samples: np.ndarray, angles_deg: Sequence[float] | np.ndarray) -> np.ndarray:
    """(COUNTS, METRICS): the mean over pixels, then the median over rotations.

    `samples` is (180, pixels), in the order of `dense_frames`. NaN stands for AoLP without a
    polarized pixel, and for two disjoint fits of 180 angles.
    """
    design = design_matrix(angles_deg)
    totals = [np.zeros((len(rotations(count)), len(METRICS))) for count in COUNTS]
    polarized_pixels = 0
    for start in range(0, samples.shape[1], BLOCK_PIXELS):
        block = _Block(samples[:, start : start + BLOCK_PIXELS], design)
        polarized_pixels += int(block.polarized.sum())
        for total, count in zip(totals, COUNTS, strict=True):
            total += block.sums(count)
    for_aolp = polarized_pixels or np.nan
    pixels = [for_aolp if "aolp" in name else samples.shape[1] for name in METRICS]
    return np.array([np.median(total, 0) for total in totals]) / pixels


class _Block:
    """Some pixels, with the fit to all 180 angles that the sparser ones are compared with."""

    def __init__(self, samples: np.ndarray, design: np.ndarray) -> None:
        self._design = design
        self._relative = samples / samples.mean(0, dtype=float)
        self._dense = np.linalg.pinv(design) @ self._relative
        self._residual = self._relative - design @ self._dense
        self._reference = _polarization(self._dense[None])
        self.polarized = self._reference[2, 0] > MIN_DOLP_FOR_AOLP

    def sums(self, count: int) -> np.ndarray:
        """(rotations, METRICS), summed over the pixels."""
        if count == DENSE_COUNT:
            return np.array([[0, 0, 0, np.nan, np.nan, np.nan, self._leave_one_out().sum()]])
        chosen = rotations(count)
        fits = np.linalg.pinv(self._design[chosen]) @ self._relative[chosen]
        state = _polarization(fits)
        # The rotation half a step on shares no frame with this one.
        partner = np.roll(state, -(DENSE_COUNT // count // 2), axis=1)
        columns = self._differences(state, self._reference) + self._differences(state, partner)
        return np.column_stack([*columns, self._held_out(chosen, fits).sum(1)])

    def _differences(self, state: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
        q, u, dolp, aolp = np.abs(state - other)
        circular_deg = np.degrees(np.minimum(aolp, np.pi - aolp)[:, self.polarized])
        return [np.sqrt(q * q + u * u).sum(1), dolp.sum(1), circular_deg.sum(1)]

    def _held_out(self, chosen: np.ndarray, fits: np.ndarray) -> np.ndarray:
        """RMS error at the unused angles: that at all, known from the dense fit, less the used."""
        step = fits - self._dense
        added = (step * (self._design.T @ self._design @ step)).sum(1)
        used = ((self._relative[chosen] - self._design[chosen] @ fits) ** 2).sum(1)
        squares = (self._residual**2).sum(0) + added - used
        return np.sqrt(squares.clip(0) / (DENSE_COUNT - chosen.shape[1]))

    def _leave_one_out(self) -> np.ndarray:
        leverage = np.diag(self._design @ np.linalg.pinv(self._design))
        return np.sqrt(((self._residual / (1 - leverage[:, None])) ** 2).mean(0))


def _polarization(fits: np.ndarray) -> np.ndarray:
    """(4, fits, pixels): q, u, DoLP and AoLP, from (fits, 3, pixels) coefficients."""
    stokes = fits.transpose(1, 0, 2)
    q, u = np.divide(stokes[1:], stokes[0], out=np.zeros_like(stokes[1:]), where=stokes[0] > 0)
    return np.stack([q, u, *dolp_and_aolp(stokes)])
