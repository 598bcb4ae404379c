"""Refusing views that a reconstruction would misread."""

import cv2
import numpy as np

from ....core import remedies
from ....core.bayer import BAYER_PATTERNS, cell_channels
from ....core.calibration import RigCalibration
from ....core.errors import InputError
from ....core.rig import LEFT, MIDDLE, RIGHT, Views
from ..geometry import RigGeometry

MIN_SIDE_PX = 16
MOSAIC_CONTRAST = 0.03
"""The relative difference within 2 × 2 cells that marks a mosaic; no lens is so sharp."""
_BLOCK_CELLS = 16


def require_usable(views: Views, calibration: RigCalibration) -> tuple[int, int]:
    """Refuse views that fit neither each other nor the calibration; give their height and width."""
    shapes = [image.shape for image in views.images]
    if len(shapes) != 3 or len(set(shapes)) > 1:
        raise InputError(f"The views have the shapes {shapes}.", "Give three of one size.")
    shape, allowed = shapes[0], [()] if views.info.bayer else [(), (1,), (3,)]
    if len(shape) < 2 or shape[2:] not in allowed or min(shape[:2]) < MIN_SIDE_PX:
        kind = "mosaics" if views.info.bayer else "grey or RGB images"
        raise InputError(
            f"Views of shape {shape} are not {kind} of {MIN_SIDE_PX} px or more.",
            "Give larger images of that kind.",
        )
    calibration.require_fits(shape, views.serials, views.region, views.gain)
    positions_m = [lens.position_m for lens in RigGeometry.of(calibration).lenses]
    if not all(
        sign * positions_m[side][0] > 0.9 * np.linalg.norm(positions_m[side])
        for side, sign in ((LEFT, -1), (RIGHT, 1))
    ):
        raise InputError(
            f"The cameras of the calibration '{calibration.calibration_id}' do not stand in a row "
            "in the order left, middle, right.",
            "Calibrate again with them in that order, as seen from behind.",
        )
    if views.serials is None:  # a shot's cameras state their own pattern
        _require_true_pattern(views, calibration)
    return shape[0], shape[1]


def _require_true_pattern(views: Views, calibration: RigCalibration) -> None:
    middle, stated = views.images[MIDDLE], views.info.bayer
    seen = _patterns_seen(middle if middle.ndim == 2 else middle[..., 0])
    if seen and stated not in seen:
        raise InputError(
            f"The views are Bayer mosaics, {' or '.join(seen)}, but were given as "
            f"{stated or 'plain images'}.",
            f"{remedies.GIVE_BAYER} Give one plane each. The rig's cameras are RGGB.",
        )
    mixings = [np.array(each.colour_matrix) for each in calibration.cameras if each.colour_matrix]
    is_for_colour = any(np.ptp(mixing.sum(1)) > 0.01 * mixing.max() for mixing in mixings)
    if is_for_colour and not stated and middle.shape[2:] != (3,):
        raise InputError(
            f"The views have one plane, and the calibration '{calibration.calibration_id}' "
            "corrects each colour differently.",
            f"Give RGB views, unless these are mosaics. {remedies.GIVE_BAYER}",
        )


def _patterns_seen(plane: np.ndarray) -> list[str]:
    """The Bayer patterns whose greens fit the plane, if any. Red and blue cannot be told apart."""
    rows, columns = (min(side, 1024) // 2 for side in plane.shape)
    top, left = ((side - min(side, 1024)) // 4 * 2 for side in plane.shape)
    part = plane[top : top + 2 * rows, left : left + 2 * columns].astype(np.float32)
    part = np.nan_to_num(part, posinf=0, neginf=0)
    finest = part - cv2.GaussianBlur(part, (3, 3), 0)
    blocks = max(columns // _BLOCK_CELLS, 1), max(rows // _BLOCK_CELLS, 1)
    planes = (finest[y::2, x::2] for y, x in np.ndindex(2, 2))
    cell = np.array([cv2.resize(each, blocks, interpolation=cv2.INTER_AREA) for each in planes])
    if not np.ptp(cell, axis=0).mean() > MOSAIC_CONTRAST * np.abs(part).mean():
        return []
    falling, rising = np.abs(cell[0] - cell[3]).mean(), np.abs(cell[1] - cell[2]).mean()
    if min(falling, rising) > np.ptp(cell, axis=0).mean() / 4:
        return []  # noise: a mosaic's two greens agree
    return [
        pattern
        for pattern in BAYER_PATTERNS
        if (falling < 4 * rising if cell_channels(pattern)[0, 0] == 1 else rising < 4 * falling)
    ]
