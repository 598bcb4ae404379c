"""The measures by which the DensePol and EasyPolar papers compare a prediction with the truth."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from ...core.maps import Maps
from ...core.zero import wrapped_deg
from ..polarization import through_analyzer
from .angle_study import MIN_DOLP_FOR_AOLP

MAX_PSNR_DB = 100.0
"""What a perfect prediction scores, so that means stay finite."""
IMAGES = ("i0", "i45", "s1", "s2")
MEASURES = (
    "aolp_error_deg",
    "aolp_error_all_deg",
    "dolp_mae",
    *(f"{image}_{measure}" for image in ("dolp", *IMAGES) for measure in ("psnr_db", "ssim")),
)
_RADIUS_PX = 5

Scores = dict[str, float | None]
"""By the names in `MEASURES`; None where one cannot be given."""


@dataclass(frozen=True)
class Polarimetry:
    """What is known or predicted of one image."""

    dolp: np.ndarray | None = None
    """(H, W)."""
    aolp: np.ndarray | None = None
    """(H, W) radians."""
    stokes: np.ndarray | None = None
    """(3, H, W, C), with 1 for the sensor's white."""
    images: dict[str, np.ndarray] = field(default_factory=dict)
    """(H, W, C) by the names in `IMAGES`, where there are too few to make Stokes values."""

    def image(self, name: str) -> np.ndarray | None:
        if self.stokes is None:
            return self.images.get(name)
        number = int(name[1:])
        return self.stokes[number] if name[0] == "s" else through_analyzer(self.stokes, number)


def polarimetry_of(maps: Maps) -> Polarimetry:
    info = maps.info
    if info.predicted:  # their S0 is the photograph, which has an exposure of its own
        return Polarimetry(maps.dolp, maps.aolp)
    stokes = maps.stokes / np.float32(info.white_dn - info.black_dn) if info.white_dn else None
    return Polarimetry(maps.dolp, maps.aolp, stokes)


def aolp_error_deg(predicted_rad: np.ndarray, true_rad: np.ndarray) -> np.ndarray:
    """The difference in degrees, the shorter way round a circle of 180°.

    >>> aolp_error_deg(np.radians([179.0, 90.0]), np.radians([2.0, 0.0])).round(6).tolist()
    [3.0, 90.0]
    """
    return np.abs(wrapped_deg(np.degrees(predicted_rad - true_rad)))


def psnr_db(predicted: np.ndarray, true: np.ndarray, mask: np.ndarray) -> float | None:
    """PSNR for a peak of 1, from the squared error of all channels together."""
    if (error := _mean(np.square(predicted - true), mask)) is None:
        return None
    return float(-10 * np.log10(max(error, 10 ** (-MAX_PSNR_DB / 10))))


def ssim(predicted: np.ndarray, true: np.ndarray, mask: np.ndarray) -> float | None:
    """SSIM of Wang et al. (2004), for a range of 1. Only the mask's pixels weigh in a window."""
    if predicted.ndim == 3:
        each = [ssim(predicted[..., c], true[..., c], mask) for c in range(predicted.shape[2])]
        return None if None in each else float(np.mean(np.array(each)))

    def blurred(plane: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(plane, (2 * _RADIUS_PX + 1,) * 2, 1.5)

    x, y = (np.where(mask, plane, 0).astype(np.float32, copy=False) for plane in (predicted, true))
    weight = np.maximum(blurred(mask.astype(np.float32)), np.float32(1e-3))
    mean_x, mean_y, squares, product = (blurred(p) / weight for p in (x, y, x * x + y * y, x * y))
    mean_squares, mean_product = mean_x**2 + mean_y**2, mean_x * mean_y
    brightness = (2 * mean_product + 0.01**2) / (mean_squares + 0.01**2)
    structure = (2 * (product - mean_product) + 0.03**2) / (squares - mean_squares + 0.03**2)
    inner = (slice(_RADIUS_PX, -_RADIUS_PX),) * 2
    return _mean((brightness * structure)[inner], mask[inner])


def score(predicted: Polarimetry, true: Polarimetry, mask: np.ndarray) -> Scores:
    """All `MEASURES` over the (H, W) bool mask. Both images must be finite, and of one size."""
    scores: Scores = dict.fromkeys(MEASURES)
    images = {}
    if predicted.aolp is not None and true.aolp is not None and true.dolp is not None:
        errors_deg = aolp_error_deg(predicted.aolp, true.aolp)
        scores["aolp_error_deg"] = _mean(errors_deg, mask & (true.dolp > MIN_DOLP_FOR_AOLP))
        scores["aolp_error_all_deg"] = _mean(errors_deg, mask)
    if predicted.dolp is not None and true.dolp is not None:
        scores["dolp_mae"] = _mean(np.abs(predicted.dolp - true.dolp), mask)
        images["dolp"] = predicted.dolp, true.dolp
    for name in IMAGES:
        if (ours := predicted.image(name)) is not None and (theirs := true.image(name)) is not None:
            images[name] = ours, theirs
    for name, (ours, theirs) in images.items():
        scores[f"{name}_psnr_db"] = psnr_db(ours, theirs, mask)
        scores[f"{name}_ssim"] = ssim(ours, theirs, mask)
    return scores


def score_maps(maps: Maps, reference: Maps, mask: np.ndarray) -> Scores:
    """`score` for two maps of one size. Grey and colour images are not scored on each other."""
    ours, theirs = polarimetry_of(maps), polarimetry_of(reference)
    if maps.stokes.shape != reference.stokes.shape:
        ours = Polarimetry(ours.dolp, ours.aolp)
    return score(ours, theirs, mask)


def _mean(values: np.ndarray, mask: np.ndarray) -> float | None:
    where = mask if values.ndim == 2 else mask[..., None]
    return float(np.mean(values, dtype=np.float64, where=where)) if mask.any() else None
