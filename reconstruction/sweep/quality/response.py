"""Values that are not proportional to light, although nothing says so: a pedestal, or gamma.

Gamma bends the polarizer's curve. A pedestal leaves it a perfect curve of too low a DoLP, and
shows only in the noise, which grows with the light and not with the pedestal.
"""

from typing import NamedTuple

import numpy as np

from ....core import remedies
from ....core.findings import Finding
from ....core.frames import clip_level_dn
from ....core.stack import StackInfo
from ...polarization import design_matrix
from .binned_stack import BinnedStack
from .curves import CellCurves
from .fault_limits import two_digits
from .measurements import Measurements
from .sensor_noise import ROUNDING_VARIANCE
from .statistics import chi2_by_chance, least_nonnegative_misfit

GAMMAS = np.geomspace(0.3, 3.6, 28)
SLIGHT_GAMMAS = 0.75, 1.35
"""Between these, a bend is left to the linear models of whole frames."""
USUAL_GAMMAS = 1.6, 2.9
LEFT_SHARE = 0.3
LEAST_MISFIT = 0.001
GROUP_EDGES = (0, 0.01, 0.025, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.92, 1)
LEAST_GROUP = 16
MODEL_ERROR = 0.05
"""How far a real sensor's variance may lie off any smooth curve."""
CLEAR_CHI2 = 30.0
LEAST_PEDESTAL_SHARE = 0.02
FALLING_NOISE = 1.25


class NoiseCurve(NamedTuple):
    """The variance of groups of pixels, from the darkest to the brightest."""

    levels_dn: np.ndarray
    variances: np.ndarray
    errors: np.ndarray
    """Of the variances, as shares of them."""

    def misfit(self, pedestal_dn: float) -> float:
        """The χ² of read noise, shot noise and noise in the gain, above this pedestal."""
        light = np.maximum(self.levels_dn - pedestal_dn, 0) / self.levels_dn[-1]
        terms = light[:, None] ** np.arange(3) / (self.variances * self.errors)[:, None]
        return least_nonnegative_misfit(terms / terms.max(), 1 / self.errors)


def _typical(variances: np.ndarray, spare: int) -> float:
    """Their mean, with those of edges held down. Among few whole counts, a median is too coarse."""
    times, mean = chi2_by_chance(spare, 0.02) / spare, variances.mean()
    for _ in range(5):
        mean = np.minimum(variances, times * mean).mean()
    return float(mean)


def measure_noise_curve(binned: BinnedStack, levels_dn: tuple[float, float]) -> NoiseCurve | None:
    """From contrasts between neighbouring pixels, less what follows the pixels' own curve."""
    quads = np.stack(list(binned.quads.values()), 1).astype(float)
    quads = quads[..., (np.abs(quads) < 0.9 * clip_level_dn(levels_dn[1])).all((0, 1))]
    curve, contrast = quads.mean(0) - levels_dn[0], (quads[0] - quads[1] - quads[2] + quads[3]) / 2
    if (spare := len(curve) - 3) > 0:
        design = design_matrix(list(binned.angles_deg.values()))
        contrast -= design @ (np.linalg.pinv(design) @ contrast)
    else:  # texture changes with the level, which leaves two values of three
        spare = 2
        contrast -= curve * (curve * contrast).sum(0) / (np.square(curve).sum(0) + 1e-30)
    levels, variances = curve.mean(0), np.square(contrast).sum(0) / spare
    ends = np.round(np.multiply(GROUP_EDGES[1:-1], len(levels))).astype(int)
    groups = np.split(np.argsort(levels), ends[ends >= LEAST_GROUP])
    if len(levels) < 20 * LEAST_GROUP:
        return None
    typical = [_typical(variances[group], spare) for group in groups]
    found = np.maximum(typical, ROUNDING_VARIANCE * binned.whole_numbers)
    if found.min() <= 0 or levels.mean() <= 0:
        return None
    errors = np.hypot(MODEL_ERROR, np.sqrt([2 / (spare * len(group)) for group in groups]))
    return NoiseCurve(np.array([levels[group].mean() for group in groups]), found, errors)


def pedestal(noise: NoiseCurve | None, info: StackInfo) -> Finding | None:
    if noise is None or info.srgb_undone or (floor_dn := noise.levels_dn[0]) < 2:
        return None
    tried_dn = np.linspace(0, floor_dn, 41)
    misfits = np.array([noise.misfit(each) for each in tried_dn])
    if misfits[0] < misfits.min() + CLEAR_CHI2 or misfits.min() > misfits[0] / 3:
        return None
    least_dn = tried_dn[np.argmax(misfits < misfits.min() + 4)]
    light_dn = float(noise.levels_dn[-3])
    if least_dn < LEAST_PEDESTAL_SHARE * light_dn:
        return None
    least, most = (float(info.black_dn + each) for each in (least_dn, floor_dn))
    size = f"about {most:.4g}" if least > 0.9 * most else f"between {least:.3g} and {most:.4g}"
    message = (
        f"The values seem to lie on a pedestal: by their noise, the black level is {size}, not "
        f"{info.black_dn:g}. That makes DoLP too low, by {least_dn / light_dn:.0%} of itself or "
        "more."
    )
    remedy = f"{remedies.GIVE_BLACK} {remedies.GIVE_DARK}"
    return Finding(code="pedestal", severity="check", message=message, remedy=remedy)


def _misfit(curves: CellCurves, gamma: float, with_gains: bool = False) -> float:
    """The mean square misfit, as a share of the stored values, once `gamma` is undone."""
    stored = np.maximum((curves.model + curves.residual)[:, ::3] / curves.level[::3], 0.02)
    linear = stored**gamma
    misfit = curves.misfit(linear) / gamma
    if with_gains:  # an amount for each frame, of which the residual shows a part
        model = linear - misfit
        gram = curves.misfit(np.eye(len(model))) * (model @ model.T)
        gains = np.linalg.lstsq(gram, (misfit * model).sum(1), rcond=1e-5)[0]
        misfit = misfit - curves.misfit(gains[:, None] * model)
    # Cells on edges mix different curves, which no gamma straightens, so they count less.
    return float(np.sqrt(np.square(misfit).sum(0) / np.square(linear / stored).mean(0)).mean() ** 2)


def _bent(evidence: str, info: StackInfo, is_encoded: bool) -> Finding:
    message = (
        f"The response is not linear: {evidence}. That makes DoLP far too "
        f"{'low' if is_encoded else 'high'}."
    )
    remedy = "Switch off the camera's gamma and tone curves, or use its raw frames."
    if info.srgb_undone and not is_encoded:
        remedy = f"A tone curve was undone. {remedies.AS_LINEAR}"
    elif is_encoded and not info.srgb_undone:
        remedy = f"Photographs are usually sRGB-encoded. {remedies.UNDO_SRGB} {remedy}"
    return Finding(code="non-linear", severity="check", message=message, remedy=remedy)


def gamma_in_curves(seen: Measurements) -> Finding | None:
    """A power law that explains the misfit better than a gain for each frame does."""
    if not seen.whole or seen.info.capture_id:
        return None
    curves = seen.whole.curves
    plain = _misfit(curves, 1)
    if plain < len(curves.indices) * LEAST_MISFIT**2:
        return None
    left, gamma = min((_misfit(curves, gamma), float(gamma)) for gamma in GAMMAS)
    is_slight = SLIGHT_GAMMAS[0] < gamma < SLIGHT_GAMMAS[1]
    if is_slight or gamma in GAMMAS[[0, -1]] or left > LEFT_SHARE * plain:
        return None
    evidence = f"the frames fit a polarizer's curve once a gamma of {two_digits(gamma)} is undone"
    if curves.spare < 3 and left > _misfit(curves, 1, with_gains=True) / 2:
        # Where all is polarized alike, few frames cannot tell. But 8-bit files often have gamma.
        is_photograph = seen.limits.levels_dn[1] <= 255 and not seen.info.srgb_undone
        if not (is_photograph and USUAL_GAMMAS[0] < gamma < USUAL_GAMMAS[1]):
            return None
        evidence += ", though frames that differ in exposure could do the same"
    return _bent(evidence, seen.info, gamma > 1)


def gamma_in_noise(noise: NoiseCurve | None, info: StackInfo) -> Finding | None:
    """No linear sensor is noisier in the dark than in the light."""
    if noise is None or info.srgb_undone:
        return None
    levels_dn, variances, errors = noise
    if (lit := levels_dn > 0.1 * levels_dn[-1]).sum() < 5 or np.ptp(levels_dn[lit]) <= 0:
        return None
    across, up = np.log(levels_dn[lit]), np.log(variances[lit])
    terms, covariance = np.polyfit(across, up, 1, w=1 / errors[lit], cov="unscaled")
    scatter = np.square((up - np.polyval(terms, across)) / errors[lit]).sum() / (len(up) - 2)
    falls = -terms[0] > 4 * np.sqrt(covariance[0, 0] * max(scatter, 1))
    if not falls or -terms[0] * np.ptp(across) < np.log(FALLING_NOISE):
        return None
    return _bent("bright pixels have less noise than dim ones, as gamma makes them", info, True)
