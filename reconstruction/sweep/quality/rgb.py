"""The polarizer-off frame against the maps: is it in place, unclipped and really unpolarized?"""

from collections.abc import Iterator

import cv2
import numpy as np

from ....core.bayer import cell_places
from ....core.findings import Finding
from ....core.frames import clip_level_dn, dark_level_dn
from ....core.maps import Maps
from ....core.placement import Placement
from ....core.stack import ExtraFrames, StackInfo
from ...bad_pixels import find_bad_pixels
from ...binning import binned
from ...registration import CellImage, register, warp
from .correction_note import with_corrections

SIDE_CELLS = 400
MIN_CELLS = 24
SHIFT_CHECK_PX = 0.35
LEAST_ALIGNED_PX = 0.15
"""A frame that lies nearer than this everywhere is not resampled."""
GLASS_SCALE = 0.003
"""About the most by which a polarizer's glass rescales an image."""
POLARIZED_CHECK = 0.05
CHANGED_SHARE = 0.02
CLIPPED_SHARE_OF_VALID = 0.01
CLIPPED_SHARE_OF_IMAGE = 0.003
"""Metering lets glints clip, so a finding needs both shares."""
MISTAKEN_FOR_A_CHANGE = {"moved", "spoiled-frames", "unexplained"}
"""Faults of the sweep itself, which would pass for a polarized or a changed RGB frame."""
RESAMPLING_REACH_PX = 2
"""Beyond a pixel's nearest neighbours, Lanczos weights matter for this many more."""


def _placement_of(info: StackInfo) -> Placement:
    if info.rgb_placement is not None:
        return Placement(*info.rgb_placement)
    applied = info.corrections or {}  # the maps of version 0.1 hold only a shift
    return Placement(applied.get("rgb_right_px", 0.0), applied.get("rgb_down_px", 0.0))


def aligned_rgb(colour: np.ndarray, info: StackInfo, scale: float = 1.0) -> np.ndarray:
    """Move an (h, w, 3) RGB frame onto the maps, undoing their `info.rgb_placement`.

    `scale` is the frame's size over that of the maps. The values keep their unit.
    """
    if not any(placement := _placement_of(info)):
        return colour
    matrix = placement.matrix([side / scale for side in colour.shape[:2]], 1 / scale)
    return warp(colour, matrix, cv2.INTER_LANCZOS4)


def repaired_rgb(mosaic: np.ndarray, info: StackInfo) -> np.ndarray:
    """The (H, W) raw RGB frame, with its hot, stuck and dead pixels filled in."""
    if not info.is_raw or not info.white_dn:
        return mosaic
    return find_bad_pixels(mosaic, info.black_dn, info.white_dn).filled(mosaic)


def rgb_mask(repaired: np.ndarray, info: StackInfo) -> np.ndarray:
    """(H, W) bool on the maps' pixels: where the demosaiced and aligned RGB frame is true.

    It is False where a clipped value of any colour reaches, and along a border that was filled in.
    """
    assert info.white_dn
    unclipped = np.where(repaired < clip_level_dn(info.white_dn), np.uint8(255), np.uint8(0))
    moved = any(placement := _placement_of(info))
    reach_px = 1 + (RESAMPLING_REACH_PX if moved else 0)
    unclipped = cv2.erode(unclipped, np.ones((2 * reach_px + 1,) * 2, np.uint8))
    if not moved:
        return unclipped == 255
    matrix = placement.matrix(repaired.shape)
    covered = warp(np.ones_like(unclipped), matrix, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
    return (warp(unclipped, matrix) == 255) & (covered == 1)


class RgbComparison:
    """The RGB frame and the maps in green, which has the most pixels, one value to a Bayer cell."""

    def __init__(self, mosaic: np.ndarray, maps: Maps) -> None:
        info, self._shape = maps.info, maps.valid.shape
        assert info.white_dn
        height, width = (side - side % 2 for side in self._shape)
        # Of a monochrome cell, a diagonal serves as well as the two green pixels do.
        first, *_, second = (np.s_[y:height:2, x:width:2] for y, x in cell_places(info.bayer, 1))

        def green(plane: np.ndarray) -> np.ndarray:
            mean = np.add(plane[first], plane[second], dtype=np.float32)
            mean *= 0.5
            return mean if np.isfinite(mean).all() else np.nan_to_num(mean)

        floor_dn = np.float32(0.01 * (info.white_dn - info.black_dn))
        s0, s1, s2 = (green(plane[..., plane.shape[-1] // 2]) for plane in maps.stokes)
        s0, rgb = np.maximum(s0, 0), np.maximum(green(mosaic) - np.float32(info.black_dn), 0)
        self._clipped = green(mosaic >= clip_level_dn(info.white_dn))
        self._invalid = green(~maps.valid)
        # A dark pixel has no DoLP, but a dark ground gives the outline of what lies on it.
        self._unmeasured = self._invalid * (s0 > 4 * dark_level_dn(info.black_dn, info.white_dn))
        both = (self._clipped + self._unmeasured)[::3, ::3] == 0
        sums = [float(image[::3, ::3][both].sum()) + 1e-6 for image in (s0, rgb)]
        self._s0, self._rgb = s0 + floor_dn, rgb * np.float32(sums[0] / sums[1]) + floor_dn
        self._stokes = s1, s2

    def placement(self) -> Placement:
        maps, frame = CellImage(self._s0, self._unmeasured), CellImage(self._rgb, self._clipped)
        shading = [plane / self._s0 for plane in self._stokes]
        return register(maps, frame, self._shape, 2, shading) or Placement()

    def aligned(self, placement: Placement, factor: int) -> list[np.ndarray]:
        """S0, the frame moved onto it, and the share that neither measured, in binned cells."""
        matrix = placement.matrix(self._shape, 2)
        unclipped = warp(1 - self._clipped, matrix, border=cv2.BORDER_CONSTANT)
        planes = self._s0, warp(self._rgb, matrix), self._unmeasured + 1 - unclipped
        return [binned(plane, factor) for plane in planes]

    def polarized_and_changed(self, placement: Placement) -> tuple[float, float]:
        """How polarized the frame is, 1 behind a perfect polarizer, and the share that differs."""
        side = max(round(max(self._s0.shape) / SIDE_CELLS), 1)

        def smooth(image: np.ndarray) -> np.ndarray:
            return cv2.GaussianBlur(binned(image, side), (0, 0), 1.5)

        if min(self._s0.shape) // side < MIN_CELLS:
            return 0, 0
        s0, s1, s2 = map(smooth, (self._s0, *self._stokes))
        matrix = placement.matrix(self._shape, 2 * side)
        wanted, found = np.log(s0), warp(np.log(smooth(self._rgb)), matrix)
        unclipped = warp(1 - smooth(self._clipped), matrix, border=cv2.BORDER_CONSTANT)
        inside = (smooth(self._invalid) < 0.01) & (unclipped > 0.99)
        inside[:4] = inside[-4:] = inside[:, :4] = inside[:, -4:] = False
        if np.count_nonzero(inside) < 100:
            return 0, 0
        slopes = [cv2.Sobel(wanted, -1, x, 1 - x, ksize=1) / 2 for x in (1, 0)]
        terms = np.stack([s1 / s0, s2 / s0, *slopes, np.ones_like(s0)], -1)
        some = np.s_[:: 1 + inside.size // 40_000]
        values, errors, left = _robust_fit(terms[inside][some], (found - wanted)[inside][some])
        polarized = float(np.hypot(*values[:2]))
        changed = np.abs(left) > max(0.2, 6 * min(_robust_sigma(left), 0.04))
        return polarized if polarized > 4 * np.hypot(*errors[:2]) else 0, float(changed.mean())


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


def _nudge_px(placement: Placement, shape: tuple[int, ...]) -> float:
    """How far the frame is shifted and turned; 0 if removing the glass explains it.

    The glass rescales about the lens's axis, which need not be the centre of the region.
    """
    reach_px = placement._replace(scale=0).reach_px(shape)
    glass_px = min(abs(placement.scale), GLASS_SCALE) * max(shape) / 2
    return reach_px if reach_px > max(SHIFT_CHECK_PX, glass_px) else 0


def _finding(code: str, message: str, remedy: str) -> Finding:
    return Finding(code=code, severity="check", message=message, remedy=remedy, frames=("rgb",))


def _clipping(mosaic: np.ndarray, maps: Maps, placement: Placement) -> Iterator[Finding]:
    assert maps.info.white_dn
    clipped = (mosaic >= clip_level_dn(maps.info.white_dn)).view(np.uint8)
    clipped = cv2.dilate(clipped, np.ones((2, 2), np.uint8))  # one colour spoils the whole pixel
    clipped = warp(clipped, placement.matrix(mosaic.shape), cv2.INTER_NEAREST)
    lost, valid = np.count_nonzero(clipped & maps.valid), np.count_nonzero(maps.valid)
    if lost > max(CLIPPED_SHARE_OF_VALID * valid, CLIPPED_SHARE_OF_IMAGE * mosaic.size):
        message = f"The RGB frame is clipped at {lost / valid:.0%} of the maps' valid pixels."
        remedy = (
            "A training set's mask leaves them out. Retake the RGB frame, with less light if it "
            "clips again."
        )
        yield _finding("rgb-clipped", message, remedy)


def _differences(polarized: float, changed_share: float) -> Iterator[Finding]:
    if polarized > POLARIZED_CHECK:
        message = (
            f"The RGB frame is still polarized, {min(polarized, 1):.0%} as much as behind the "
            "polarizer, so a network could read its target from it."
        )
        remedy = "Retake the RGB frame with the polarizer wholly out of the path."
        yield _finding("rgb-polarized", message, remedy)
    elif changed_share > CHANGED_SHARE:
        message = f"{changed_share:.0%} of the RGB frame shows something else than the sweep."
        remedy = "Retake the RGB frame with hands and shadows out of the scene."
        yield _finding("rgb-changed", message, remedy)


class RgbExamination:
    """The RGB frame, made ready for maps whose own findings may come later."""

    def __init__(self, maps: Maps, mosaic: np.ndarray) -> None:
        info = maps.info
        self._mosaic, self._comparison = repaired_rgb(mosaic, info), None
        self._placement: Placement | None = None
        if info.is_raw and info.white_dn and min(maps.valid.shape) >= 2 * MIN_CELLS:
            self._comparison = RgbComparison(self._mosaic, maps)

    def register(self) -> Placement:
        """Find the frame's place, once. It is the slow part, and takes the most memory."""
        if self._placement is None:
            self._placement = self._comparison.placement() if self._comparison else Placement()
        return self._placement

    def added_to(self, maps: Maps) -> Maps:
        """The maps, with the frame's placement and findings in place of an earlier frame's.

        What the glass does is always undone. A nudge is a fault, which only corrected maps undo.
        """
        info, shape, comparison = maps.info, maps.valid.shape, self._comparison
        undone = placement = self.register()
        nudge_px = _nudge_px(placement, shape)
        found = list(_clipping(self._mosaic, maps, placement)) if info.white_dn else []
        if info.corrections is not None:
            applied = {
                name: by for name, by in info.corrections.items() if not name.startswith("rgb_")
            }
            if nudge_px:
                applied |= {"rgb_right_px": placement.right_px, "rgb_down_px": placement.down_px}
            maps = with_corrections(maps, applied)
        elif nudge_px:
            undone = Placement(scale=placement.scale)
            message = f"The RGB frame lies {nudge_px:.1f} px off the maps, so their edges disagree."
            remedy = "Correcting aligns it. Remove the polarizer without touching the camera."
            found.append(_finding("rgb-shifted", message, remedy))
        kept = [finding for finding in maps.info.findings if not finding.code.startswith("rgb-")]
        codes = {finding.code for finding in kept}
        grave = {finding.code for finding in kept if finding.severity == "retake"}
        if codes & {"unpolarized", "not-turning"} or grave & {"wander", "darkness"}:
            # Such maps are no reference for the frame's place or polarization.
            found = [finding for finding in found if finding.code == "rgb-clipped"]
        elif comparison and not codes & MISTAKEN_FOR_A_CHANGE:
            found += _differences(*comparison.polarized_and_changed(placement))
        if undone.reach_px(shape) < LEAST_ALIGNED_PX:
            undone = Placement()
        rounded = tuple(round(value, 7) for value in undone)
        return maps.with_info(rgb_placement=rounded, findings=(*kept, *found))


def with_rgb_findings(maps: Maps, mosaic: np.ndarray) -> Maps:
    """The maps, with the (H, W) RGB frame examined."""
    return RgbExamination(maps, mosaic).added_to(maps)


def with_rgb_examined(maps: Maps, capture: ExtraFrames) -> Maps:
    """Stored maps, with their capture's RGB frame examined if it never was in this way."""
    frame = capture.read_rgb() if maps.info.rgb_placement is None else None
    if frame and frame.pixels.shape == maps.valid.shape:
        return with_rgb_findings(maps, frame.pixels)
    return maps
