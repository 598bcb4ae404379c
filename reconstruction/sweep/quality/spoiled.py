"""Single frames that do not belong: copies of another, and ones that stand out from the rest."""

from typing import NamedTuple

import numpy as np

from ....core.angles import count_orientations
from ....core.dark_frames import is_dark_frame
from ....core.findings import Box
from ...polarization import design_matrix
from .binned_stack import MIN_FRAMES, BinnedStack
from .curves import CORRELATED_CELLS, CellCurves, box_of
from .fault_limits import FaultLimits
from .statistics import running_median

MAX_SHARE = 0.3
LOCAL_FACTOR = 3.5
"""A frame is spoiled if its worst misfit is this many times that of the median frame."""
SPIKE_SIGMAS = 8.0
ALONE_SHARE = 0.9
MAX_ROUNDS = 6
MISSING_SHARE = 0.2


class SpoiledFrames(NamedTuple):
    indices: list[int]
    false_dolp: float = 0.0
    box: Box | None = None


def find_copies(binned: BinnedStack, white_dn: float) -> list[int]:
    """The indices of frames that equal an earlier one, though the angle should change them."""
    first_with: dict[bytes, int] = {}
    means = list(binned.means.values())
    firsts = [first_with.setdefault(m.tobytes(), i) for i, m in enumerate(means)]
    if len(first_with) == len(firsts):
        return []
    design = design_matrix(list(binned.angles_deg.values()))
    planes = np.linalg.pinv(design) @ np.reshape(means, (len(design), -1))
    least_dn = 1.0 if binned.whole_numbers else 1e-4 * white_dn
    return [
        index
        for index, row, first in zip(binned.means, design, firsts, strict=True)
        if np.abs((row - design[first]) @ planes).max() > least_dn
    ]


def find_dark_frames(binned: BinnedStack, black_dn: float) -> list[int]:
    """The indices of frames that show nothing, where the others say that there is light."""
    lit = np.mean(list(binned.means.values()), 0)
    dark = [index for index, cells in binned.means.items() if is_dark_frame(cells, lit)]
    rest = [index for index in binned.means if index not in dark]
    angles_deg = [binned.angles_deg[index] for index in rest]
    if not dark or count_orientations(angles_deg) < 3:
        return dark if len(dark) == 1 else []
    # Fully polarized light is dark at one angle too, and the other frames foretell that.
    means_dn = {index: cells.mean() - black_dn for index, cells in binned.means.items()}
    terms = np.linalg.pinv(design_matrix(angles_deg)) @ [means_dn[index] for index in rest]
    foretold_dn = design_matrix([binned.angles_deg[index] for index in dark]) @ terms
    return [
        index
        for index, level_dn in zip(dark, foretold_dn, strict=True)
        if level_dn - means_dn[index] > MISSING_SHARE * (lit.mean() - black_dn - means_dn[index])
    ]


def _outliers(curves: CellCurves) -> np.ndarray:
    """(T,) scores of how far each frame stands out; above 1 it counts as spoiled."""
    rough = np.median(np.abs(curves.residual) / np.sqrt(curves.level))
    weights = (1 / np.sqrt(curves.level)) / (1.5 * rough + 1e-6 * np.sqrt(curves.range_dn))
    amounts, _ = curves.per_frame(curves.residual, weights)
    misfit = np.abs(curves.residual - curves.change(amounts)) * weights
    worst = np.partition(misfit, -3)[:, -3]
    local = worst / (LOCAL_FACTOR * max(np.median(worst), 2.0))

    # A flash or a knock changes a whole frame, but not its neighbours in time.
    strengths = np.sqrt(np.square(curves.responses * weights).sum(2).T / CORRELATED_CELLS)
    spikes = (amounts - running_median(amounts, 3)) * strengths
    usual = np.median(np.abs(np.diff(amounts, axis=0)) * strengths[1:], 0)
    ends = np.abs(np.diff(amounts, axis=0))[[1, 1, -2, -2]] * strengths[[0, 1, -2, -1]]
    allowed = np.tile(SPIKE_SIGMAS * (1 + 8 / curves.spare) * np.maximum(usual, 1), (len(worst), 1))
    allowed[[0, 1, -2, -1]] += 3 * np.minimum(ends, allowed[0])  # a trend is steepest at the ends

    # Among few frames a bad one bends all residuals, but leaving it out removes nearly all of them.
    energies = np.square(curves.residual * weights).sum(1)
    freedom = 1 - np.einsum("tk,kt->t", curves.design, np.linalg.pinv(curves.design))
    alone = energies / np.maximum(freedom, 0.1) / (ALONE_SHARE * energies.sum() + 1e-30)
    return np.max([local, (np.abs(spikes) / allowed).max(1), alone], 0)


def find_spoiled(binned: BinnedStack, frames: list[int], limits: FaultLimits) -> SpoiledFrames:
    """Among `frames`, those that stand out by enough to matter."""
    kept, found = list(frames), SpoiledFrames([])
    for _ in range(MAX_ROUNDS):
        if len(kept) < MIN_FRAMES:
            break
        curves = CellCurves(binned, kept, *limits.levels_dn, with_flashes=True)
        if curves.level.size < 3:
            break
        scores = _outliers(curves)
        # A gross frame bends the fit of all the others, so those wait for the next round.
        worst = np.flatnonzero(scores > max(1, scores.max() * min(12 / len(kept) + 0.1, 0.99)))
        shares = np.abs(curves.residual[worst]) / curves.level
        matters = limits.matters(4 * shares.max(1, initial=0) / curves.spare)
        worst, shares = worst[matters], shares[matters]
        rest = np.delete(kept, worst).tolist()
        too_many = len(frames) - len(rest) > MAX_SHARE * len(frames)
        orientations = count_orientations(np.delete(curves.angles_deg, worst))
        if not len(worst) or too_many or orientations < 3:
            break
        alone = np.zeros_like(curves.residual)
        alone[worst] = curves.residual[worst]
        harm = curves.false_dolp(alone) * len(kept) / curves.spare
        box = found.box if found.indices else box_of(curves.image(harm) > harm.max() / 4)
        spoiled = sorted(set(frames) - set(rest))
        found, kept = SpoiledFrames(spoiled, max(found.false_dolp, float(harm.max())), box), rest
    return found
