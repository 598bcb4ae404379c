"""The polarizer-off frame against the maps: is it in the same place, and really unpolarized?"""

import dataclasses
from collections.abc import Iterator

import cv2
import numpy as np

from ....core.bayer import cell_channels
from ....core.findings import Finding
from ....core.frames import clip_level_dn
from ....core.maps import Maps
from ....core.stack import StackInfo
from .correction_note import with_corrections

SIDE_CELLS = 400
MIN_CELLS = 24
SHIFT_CHECK_PX = 0.35
LEAST_ALIGNED_PX = 0.1
POLARIZED_CHECK = 0.05
CHANGED_SHARE = 0.02


def _shift_image(
    image: np.ndarray, right: float, down: float, how: int = cv2.INTER_LINEAR
) -> np.ndarray:
    matrix = np.array([[1, 0, right], [0, 1, down]])
    size, border = image.shape[1::-1], cv2.BORDER_REPLICATE
    return cv2.warpAffine(image, matrix, size, flags=how, borderMode=border)


def aligned_rgb(colour: np.ndarray, info: StackInfo, scale: float = 1.0) -> np.ndarray:
    """Shift an (h, w, 3) RGB frame onto the maps, by what their `info.corrections` record.

    `scale` is the frame's size over that of the maps. The values keep their unit.
    """
    applied = info.corrections or {}
    right, down = (applied.get(f"rgb_{way}_px", 0.0) * scale for way in ("right", "down"))
    return _shift_image(colour, -right, -down, cv2.INTER_LANCZOS4) if right or down else colour


def rgb_coverage(shape: tuple[int, ...], info: StackInfo) -> np.ndarray:
    """False along the border that aligning the RGB frame has only filled in."""
    applied = info.corrections or {}
    rows, columns = (
        np.abs(np.arange(size) + applied.get(f"rgb_{way}_px", 0.0) - (size - 1) / 2) <= size / 2
        for size, way in zip(shape, ("down", "right"), strict=True)
    )
    return rows[:, None] & columns


@dataclasses.dataclass(frozen=True)
class RgbFit:
    shift_px: tuple[float, float]
    """To the right and down, from the maps."""
    polarized: float
    """1 for a frame behind a perfect polarizer."""
    changed_share: float


def _robust_sigma(left: np.ndarray) -> float:
    return 1.5 * float(np.median(np.abs(left))) + 1e-6


def _robust_fit(rows: np.ndarray, gap: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Least squares that resists outliers: the terms' values, their errors, and the residual."""

    def solve(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gram = (rows.T * weight) @ rows
        inverse = np.linalg.inv(gram + 1e-6 * np.trace(gram) / len(gap) * np.eye(len(gram)))
        return inverse @ ((rows.T * weight) @ gap), inverse

    left = gap - rows @ solve(np.ones_like(gap))[0]
    values, inverse = solve(1 / (1 + np.square(left / (3 * _robust_sigma(left)))))
    left = gap - rows @ values
    # Five times the formal error, since smoothed cells share their noise.
    return values, 5 * _robust_sigma(left) * np.sqrt(np.diag(inverse)), left


def compare_rgb(mosaic: np.ndarray, maps: Maps) -> RgbFit | None:
    """Fit the RGB frame to the maps in green, which white balance leaves alone, if enough shows."""
    info, (height, width) = maps.info, maps.valid.shape
    cell_px = 2 * max(round(max(height, width) / SIDE_CELLS / 2), 1)
    size = width // cell_px, height // cell_px
    if not info.bayer or not info.white_dn or maps.stokes.shape[3] != 3 or min(size) < MIN_CELLS:
        return None
    greens = np.argwhere(cell_channels(info.bayer) == 1)

    def cells(plane: np.ndarray) -> np.ndarray:
        cut = plane[: size[1] * cell_px, : size[0] * cell_px]
        both = sum(cut[y::2, x::2].astype(np.float32) for y, x in greens)
        return cv2.resize(np.asarray(both) / 2, size, interpolation=cv2.INTER_AREA)

    def smooth(image: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(image, (0, 0), 1.5)

    floor_dn = 0.01 * (info.white_dn - info.black_dn)
    s0, s1, s2 = (smooth(cells(plane[..., 1])) for plane in maps.stokes)
    s0 = np.maximum(s0, 0) + floor_dn
    rgb = np.maximum(smooth(cells(mosaic)) - info.black_dn, 0)
    rgb = rgb * np.float32(np.median(s0 - floor_dn) / max(np.median(rgb), 1e-6)) + floor_dn
    wanted, found = np.log(s0), np.log(rgb)
    clipped = smooth(cells(mosaic >= clip_level_dn(info.white_dn)))
    usable = smooth(cells(~maps.valid)) < 0.01
    usable[:4] = usable[-4:] = usable[:, :4] = usable[:, -4:] = False
    slopes = [-cv2.Sobel(wanted, -1, x, 1 - x, ksize=1) / 2 for x in (1, 0)]
    terms = np.stack([*slopes, s1 / s0, s2 / s0, np.ones_like(s0)], -1)

    def refine(shift: np.ndarray, rounds: int = 5) -> tuple[float, RgbFit] | None:
        inside = usable & (_shift_image(clipped, *-shift) < 0.01)
        if np.count_nonzero(inside) < 100:
            return None
        some = np.s_[:: 1 + inside.size // 40_000]
        gap = (_shift_image(found, *-shift) - wanted)[inside][some]
        values, errors, left = _robust_fit(terms[inside][some], gap)
        shift = shift + values[:2] * (errors[:2] < 0.3)
        if rounds > 1:
            return refine(shift, rounds - 1)
        spread, polarized = _robust_sigma(left), float(np.hypot(*values[2:4]))
        right_px, down_px = np.where(np.abs(shift) > 3 * errors[:2], shift * cell_px, 0).tolist()
        return spread, RgbFit(
            (right_px, down_px),
            polarized * (polarized > 4 * np.hypot(*errors[2:4])),
            float(np.mean(np.abs(left) > max(0.2, 6 * min(spread, 0.04)))),
        )

    window = cv2.createHanningWindow(size, cv2.CV_32F)
    far = np.array(cv2.phaseCorrelate(wanted - wanted.mean(), found - found.mean(), window)[0])
    starts = [np.zeros(2), far] if np.hypot(*far) > 1.5 else [np.zeros(2)]
    fits = [fit for start in starts if (fit := refine(start))]
    return min(fits, key=lambda fit: fit[0])[1] if fits else None


def _findings(fit: RgbFit, info: StackInfo) -> Iterator[Finding]:
    shift_px = float(np.hypot(*fit.shift_px))
    if shift_px > SHIFT_CHECK_PX and "rgb_right_px" not in (info.corrections or {}):
        message = f"The RGB frame lies {shift_px:.1f} px off the maps, so their edges disagree."
        remedy = "Correcting aligns it. Remove the polarizer without touching the camera."
        yield Finding(code="rgb-shifted", severity="check", message=message, remedy=remedy)
    if any(finding.code in ("moved", "spoiled-frames") for finding in info.findings):
        return  # those faults would pass for a polarized or a changed RGB frame
    if fit.polarized > POLARIZED_CHECK:
        message = (
            f"The RGB frame is still polarized, {min(fit.polarized, 1):.0%} as much as behind the "
            "polarizer, so a network could read its target from it."
        )
        remedy = "Retake the RGB frame with the polarizer wholly out of the path."
        yield Finding(code="rgb-polarized", severity="check", message=message, remedy=remedy)
    elif fit.changed_share > CHANGED_SHARE:
        message = f"{fit.changed_share:.0%} of the RGB frame shows something else than the sweep."
        remedy = "Retake the RGB frame with hands and shadows out of the scene."
        yield Finding(code="rgb-changed", severity="check", message=message, remedy=remedy)


def with_rgb_findings(maps: Maps, mosaic: np.ndarray) -> Maps:
    """The maps, with what was found about an earlier RGB frame replaced.

    Corrected maps also record the shift that aligns the frame with them.
    """
    fit = compare_rgb(mosaic, maps)
    if (earlier := maps.info.corrections) is not None:
        applied = {name: amount for name, amount in earlier.items() if not name.startswith("rgb_")}
        if fit and np.hypot(*fit.shift_px) > LEAST_ALIGNED_PX:
            applied["rgb_right_px"], applied["rgb_down_px"] = fit.shift_px
        maps = with_corrections(maps, applied)
    kept = [finding for finding in maps.info.findings if not finding.code.startswith("rgb-")]
    if any(finding.code in ("unpolarized", "not-turning") for finding in kept):
        fit = None
    return maps.with_info(findings=(*kept, *(_findings(fit, maps.info) if fit else ())))
