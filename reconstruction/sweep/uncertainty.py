"""Standard errors of a fit, from each pixel's misfit.

A sample's variance is taken as gain × (its level + a floor). The floor, which stands for read
noise, is one figure for the image; the gain comes from the misfit of the pixel itself.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.compiling import kernel
from ..polarization import quotient

Z95 = 1.96
UNKNOWN_AOLP_ERROR_RAD = math.pi / math.sqrt(12)
"""The scatter of an angle that could be anything."""
WANTED_DEGREES_OF_FREEDOM = 36
"""With this many, ± 1.96 estimated errors hold the truth in over 94 % of cases."""
_BAYER_SAMPLES = 3  # the photosites that one pixel's sum over colours is worth
_STEEPEST_UNBIASING = 1.15


@dataclass(frozen=True)
class SampleNoise:
    """How a sweep's samples pass their noise on; `spare_samples` is N − 3."""

    spare_samples: int
    floor_dn: float
    """The S0 at which shot noise equals all other noise."""
    spare_weights: tuple[float, float]
    """How much S1 and S2 add to the expected misfit, which they do only at uneven angles."""
    covariances: np.ndarray
    """(3, 3, 3): of S0, S1, S2, for sample variances of 1, of cos 2θ and of sin 2θ."""

    @classmethod
    def of(cls, design: np.ndarray, floor_dn: float) -> "SampleNoise":
        """`design` is (N, 3), with rows of 1, cos 2θ and sin 2θ."""
        solver = np.linalg.pinv(design)
        _, with_cos, with_sin = (1 - np.einsum("ni,in->n", design, solver)) @ design
        covariances = 4 * np.einsum("in,jn,nk->kij", solver, solver, design, order="C")
        return cls(len(design) - 3, floor_dn, (float(with_cos), float(with_sin)), covariances)

    def variances(self, planes: np.ndarray, clipped: np.ndarray, is_mosaic: bool) -> np.ndarray:
        """The parts of a sample's variance that go with 1, cos 2θ and sin 2θ, as (3, h, W, C).

        `planes` is (4, h, W, C) of S0, S1, S2 and squared misfit; a mosaic's C is 1.
        """
        s0, s1, s2, misfit = planes
        parts = np.empty_like(planes[:3])
        level, expected, scratch = parts  # in place, so that all stays in the cache
        np.add(np.square(s1, out=level), np.square(s2, out=scratch), out=level)
        np.maximum(s0, np.sqrt(level, out=level), out=level)
        level += self.floor_dn
        np.multiply(level, self.spare_samples, out=expected)
        for weight, plane in zip(self.spare_weights, (s1, s2), strict=True):
            expected += np.multiply(plane, weight, out=scratch)
        gain = noise_gain(misfit, expected, clipped, self.spare_samples, is_mosaic)
        level *= gain
        np.multiply(planes[1:3], gain, out=parts[1:])
        return parts


def noise_gain(
    misfit: np.ndarray, expected: np.ndarray, clipped: np.ndarray, spare: int, is_mosaic: bool
) -> np.ndarray:
    """Each (h, W, C) squared misfit over that `expected` at a gain of 1, from `spare` samples."""
    own, shape = spare * (_BAYER_SAMPLES if is_mosaic else misfit.shape[-1]), misfit.shape
    if reach := math.ceil((math.sqrt(WANTED_DEGREES_OF_FREEDOM / own) - 1) / 2):
        # Too few spare samples: share the gain with unclipped neighbours of the same colour.
        step = 1 + is_mosaic
        taps = (np.arange(2 * reach * step + 1) % step == 0).astype(np.float32)
        trust = np.where(clipped, np.float32(1e-6), np.float32(1))
        misfit, expected = (
            cv2.sepFilter2D(values * trust, -1, taps, taps).reshape(shape)
            for values in (misfit, expected)
        )
    return quotient(misfit, expected)


def fill_errors(
    stokes: np.ndarray,
    variances: np.ndarray,
    covariances: np.ndarray,
    errors: dict[str, np.ndarray],
) -> None:
    """Fill the four error maps, from (3, h, W) Stokes values that are summed over channels.

    Their covariance is the sum of (k, h, W) `variances`, each times its (3, 3) of `covariances`.
    """
    aolp_error = errors["aolp_error"]
    outputs = errors["stokes_error"], errors["dolp_error"], errors["dolp_unbiased"], aolp_error
    _propagate(stokes, variances, covariances, *outputs)
    # Across the true direction lies pure noise, so this interval is exact where it exists.
    aolp_error_from_sine(aolp_error)


def aolp_error_from_sine(sine: np.ndarray) -> np.ndarray:
    """AoLP's standard error, in place, from 1.96 times the noise across (S1, S2) over its size."""
    unknown = sine >= 1
    np.arcsin(np.minimum(sine, 1, out=sine), out=sine)
    sine /= 2 * Z95
    return np.maximum(sine, unknown * sine.dtype.type(UNKNOWN_AOLP_ERROR_RAD), out=sine)


def empty_error_maps(height: int, width: int) -> dict[str, np.ndarray]:
    names = "dolp_error", "aolp_error", "dolp_unbiased"
    maps = {name: np.empty((height, width), np.float32) for name in names}
    return maps | {"stokes_error": np.empty((height, width, 3), np.float32)}


def noise_floor_dn(s0: np.ndarray, misfit: np.ndarray, range_dn: float) -> float:
    """Estimate `floor_dn` from the darkest and brightest unclipped pixels of one colour.

    Where they are too few or too alike to tell, the noise is taken to be shot noise.
    """
    least_dn, most_dn = 1e-4 * range_dn, 100 * range_dn
    fifth = len(s0) // 5
    if fifth < 50:
        return least_dn
    order = np.argsort(s0)
    (dark, dark_noise), (bright, bright_noise) = (
        (float(np.median(s0[end])), float(np.median(misfit[end])))
        for end in (order[:fifth], order[-fifth:])
    )
    if bright <= 2 * max(dark, 0):
        return least_dn
    if bright_noise <= dark_noise:
        return most_dn
    floor_dn = dark_noise * (bright - dark) / (bright_noise - dark_noise) - dark
    return min(max(floor_dn, least_dn), most_dn)


@kernel(fastmath=True, error_model="numpy")
def _propagate(
    stokes: np.ndarray,
    variances: np.ndarray,
    covariances: np.ndarray,
    stokes_error: np.ndarray,
    dolp_error: np.ndarray,
    dolp_unbiased: np.ndarray,
    aolp_sine: np.ndarray,
) -> None:
    """`aolp_sine` is the sine of twice the half width of AoLP's 95 % interval, or 1."""
    width = stokes.shape[2]
    row = np.empty((3, 3, width))
    for y in range(stokes.shape[1]):
        plain, with_cos, with_sin = variances[0, y], variances[1, y], variances[2, y]
        for i in range(3):
            for j in range(i, 3):
                a, b, c = covariances[0, i, j], covariances[1, i, j], covariances[2, i, j]
                entry = row[i, j]
                for x in range(width):
                    entry[x] = a * plain[x] + b * with_cos[x] + c * with_sin[x]
                for part in range(3, len(variances)):
                    weight, further = covariances[part, i, j], variances[part, y]
                    if weight != 0:
                        for x in range(width):
                            entry[x] += weight * further[x]
        v00, v01, v02 = row[0, 0], row[0, 1], row[0, 2]
        v11, v12, v22 = row[1, 1], row[1, 2], row[2, 2]
        interleaved = stokes_error[y].reshape(-1)
        for x in range(width):
            interleaved[3 * x] = np.sqrt(np.float32(min(max(v00[x], 0.0), 1e38)))
            interleaved[3 * x + 1] = np.sqrt(np.float32(min(max(v11[x], 0.0), 1e38)))
            interleaved[3 * x + 2] = np.sqrt(np.float32(min(max(v22[x], 0.0), 1e38)))
        s0s, s1s, s2s = stokes[0, y], stokes[1, y], stokes[2, y]
        spread, unbiased, sine = dolp_error[y], dolp_unbiased[y], aolp_sine[y]
        for x in range(width):
            per_s0 = 1 / max(np.float64(s0s[x]), 1e-30)
            s1, s2 = np.float64(s1s[x]), np.float64(s2s[x])
            s1 = s1 if s1 != 0 else 1e-60  # unpolarized light still needs a direction
            square = s1 * s1 + s2 * s2
            per_length = 1 / np.sqrt(square)
            cos, sin = s1 * per_length, s2 * per_length
            dolp = min(square * per_length * per_s0, 1.0)
            along = cos * cos * v11[x] + 2 * cos * sin * v12[x] + sin * sin * v22[x]
            across = max(v11[x] + v22[x] - along, 0.0)
            along += dolp * (dolp * v00[x] - 2 * (cos * v01[x] + sin * v02[x]))
            noise_share = np.float32(min(across * per_length * per_length, 1.0))
            kept = np.sqrt(np.float32(1) - noise_share)
            # Removing the bias steepens the estimate, and so widens its scatter.
            error = np.sqrt(np.float32(min(max(along, 0.0) * per_s0 * per_s0, 1.0)))
            error /= max(kept, np.float32(1 / _STEEPEST_UNBIASING))
            lit = s0s[x] > 0
            spread[x] = min(error, np.float32(1)) if lit else np.float32(1)
            unbiased[x] = np.float32(dolp) * kept if lit else np.float32(0)
            reach = np.float32(Z95) * np.sqrt(noise_share)
            sine[x] = min(reach, np.float32(1)) if lit else np.float32(1)
