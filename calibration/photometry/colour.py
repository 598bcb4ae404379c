"""The colour matrix that makes a side camera read half the middle one."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...core.calibration import IDENTITY, Matrix
from ...core.checks import Check
from ...core.measure import Measure
from .chart_colours import IS_GREY, PATCH_NAMES
from .patches import CLIPPED, MISPLACED, TOO_DARK, Patches

MIN_PATCHES, ADVISED_PATCHES, MIN_GREYS, MAX_CLIPPED = 12, 18, 3, 3
MIN_OUTLIER_MISFIT = 0.015
MAX_FALSE_DOLP, MAX_GREY_DOLP = 0.025, 0.01
GLARE = "glare, seen as a mismatch between the cameras"
_GLARE_REMEDY = (
    "Light the chart evenly from the sides and tilt it away from reflections; if that does not "
    "help, take the dark and flat fields again."
)


@dataclass(frozen=True)
class ColourFit:
    """One side camera against the middle one. If the check fails, the matrix must not be used."""

    matrix: Matrix
    check: Check
    used: np.ndarray
    """(24,) whether each patch was usable."""
    false_dolp: np.ndarray | None = None
    """(24,) signed, of each used patch while it is held out; None if no matrix was fitted."""
    errors: tuple[Measure, ...] = ()
    """The RMS of `false_dolp` over all patches, and over the greys."""


def fit_colour(side: Patches, middle: Patches, name: str) -> ColourFit:
    """The (3, 3) matrix that takes `side` to half of `middle`, at equal exposures."""

    def refused(detail: str, remedy: str) -> ColourFit:
        return ColourFit(IDENTITY, Check.judged(name, False, detail, remedy), reasons == "")

    source, target = np.array(side.means), np.array(middle.means) / 2
    pairs = zip(side.rejected, middle.rejected, strict=True)
    reasons = np.array([CLIPPED if CLIPPED in pair else max(pair) for pair in pairs], object)
    reasons[(reasons == "") & (np.minimum(source.sum(1), target.sum(1)) <= 0)] = TOO_DARK
    clipped = int(np.sum(reasons == CLIPPED))
    if clipped > MAX_CLIPPED:
        where = "the middle" if CLIPPED in middle.rejected else "this"
        return refused(
            f"The chart is clipped in {clipped} of its 24 patches, in {where} camera.",
            "Shorten the exposure until the white patch no longer clips.",
        )
    if are_enough_patches(used := reasons == ""):
        singular = np.linalg.svd(source[used] / np.abs(source[used]).max(0).clip(1e-30))[1]
        if singular[2] < 0.01 * singular[0]:
            return refused(
                "The chart shows no colours.",
                "Use white light and colour images; for raw mosaics, state the Bayer pattern.",
            )
        reasons[used & ~_inliers(source, target, used)] = GLARE
    if not are_enough_patches(used := reasons == ""):
        counts = Counter(reasons[~used]).most_common()
        return refused(
            f"Too few usable patches: {used.sum()}, {(used & IS_GREY).sum()} of them grey, where "
            f"{MIN_PATCHES} and {MIN_GREYS} are needed ("
            + "; ".join(f"{reason}: {count}" for reason, count in counts)
            + ").",
            "Put the corners on the centres of dark skin, bluish green, black and white."
            if counts[0][0] == MISPLACED
            else "Show the whole chart to all cameras, well exposed and free of reflections.",
        )
    false_dolp, overall, grey = _held_out_dolp(source, target, used)
    detail = (
        f"False DoLP on held-out patches: {overall.value:.4f} (limit {overall.high}), on greys "
        f"{grey.value:.4f} (limit {grey.high}), from {used.sum()} patches."
    )
    if not used.all():
        left_out = (f"{PATCH_NAMES[at]} ({reasons[at]})" for at in np.flatnonzero(~used))
        detail += f" Left out: {', '.join(left_out)}."
    red, green, blue = ((a, b, c) for a, b, c in _fit_matrix(source, target, used).tolist())
    fits, remedy = overall.holds and grey.holds, _GLARE_REMEDY
    if fits and clipped:
        remedy = "A shorter exposure would keep the clipped patches."
    passed = fits and not clipped and measure_patch_count(used).holds
    check = Check.judged(name, passed, detail, remedy, only_warns=fits)
    return ColourFit((red, green, blue), check, used, false_dolp, (overall, grey))


def measure_patch_count(used: np.ndarray) -> Measure:
    fewer = MIN_PATCHES, ADVISED_PATCHES
    return Measure(name="Usable patches", value=used.sum(), low=ADVISED_PATCHES, warns_within=fewer)


def are_enough_patches(used: np.ndarray) -> bool:
    return measure_patch_count(used).status != "fail" and (used & IS_GREY).sum() >= MIN_GREYS


def _fit_matrix(source: np.ndarray, target: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The matrix by least squares, weighted for shot noise and exact for the sum of the greys."""
    weights = target[used].sum(1, keepdims=True) ** -0.5
    rows = np.vstack([source[used] * weights, source[used & IS_GREY].sum(0) * weights.max() * 1e3])
    aims = np.vstack([target[used] * weights, target[used & IS_GREY].sum(0) * weights.max() * 1e3])
    return np.linalg.lstsq(rows, aims, rcond=None)[0].T


def _inliers(source: np.ndarray, target: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The patches that one matrix explains, by least median over all triples of patches."""
    levels = np.abs(target).sum(1)
    scales = levels + 0.03 * levels[used].max()  # dark patches are noisier

    def misfits(transposed: np.ndarray) -> np.ndarray:
        return np.abs(source @ transposed - target).sum(-1) / scales

    triples = np.array(list(combinations(np.flatnonzero(used), 3)))
    trials = misfits(np.linalg.pinv(source[triples]) @ target[triples])
    rank = int(used.sum()) // 2 + 1
    misfit = trials[np.sort(trials[:, used])[:, rank].argmin()]
    kept = used
    for _ in range(3):
        kept = used & (misfit <= max(MIN_OUTLIER_MISFIT, 3.5 * np.median(misfit[used])))
        misfit = misfits(_fit_matrix(source, target, kept).T)
    return kept


def _held_out_dolp(
    source: np.ndarray, target: np.ndarray, used: np.ndarray
) -> tuple[np.ndarray, Measure, Measure]:
    """The false DoLP of patches left out one by one, its RMS, and that of greys by brightness."""
    errors = np.zeros(24)
    for index in np.flatnonzero(used):
        matrix = _fit_matrix(source, target, used & (np.arange(24) != index))
        errors[index] = (matrix @ source[index]).sum() / target[index].sum() - 1
    greys = used & IS_GREY
    grey = np.average(errors[greys] ** 2, weights=target[greys].sum(1))
    overall = np.mean(errors[used] ** 2)
    return (
        errors,
        Measure(name="False DoLP of all patches", value=overall**0.5, high=MAX_FALSE_DOLP),
        Measure(name="False DoLP of the greys", value=grey**0.5, high=MAX_GREY_DOLP),
    )
