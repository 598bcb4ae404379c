"""The side views as an ideal rig would have taken them."""

import cv2
import numpy as np

from ...core.rig import LEFT, MIDDLE
from .compiled import compiled
from .geometry import RigGeometry, sample


def idealized_view(
    view: np.ndarray, side: int, geometry: RigGeometry, disparity: np.ndarray
) -> np.ndarray:
    """Resample a side so that x in the middle lies at x + d (left) or x − d (right) of its row.

    Rectifying would not do: the real baselines differ, and the middle view is to keep its pixels.
    Only that small remainder depends on `disparity`, so its errors hardly show.
    """
    way, (height, width) = 1 if side == LEFT else -1, geometry.shape
    seen = _seen_from_side(np.ascontiguousarray(disparity, np.float32), way)
    columns = np.arange(width, dtype=np.float32) - way * seen
    rows = np.repeat(np.arange(height, dtype=np.float32)[:, None], width, 1)
    lens = geometry.lenses[MIDDLE]
    rays = np.stack([sample(ray, (columns, rows)) for ray in lens.rays(geometry.shape)])
    rays[0] += (columns - columns.clip(0, width - 1)) / np.float32(lens.focal_px[0])
    return sample(view, geometry.project_to(side, rays, seen), cv2.INTER_CUBIC)


@compiled
def _seen_from_side(disparity: np.ndarray, way: int) -> np.ndarray:
    """The disparity on the side view's pixels. The nearer point wins, and a gap is background."""
    height, width = disparity.shape
    seen = np.full((height, width), -1, np.float32)
    for y in range(height):
        row = seen[y]
        for x in range(width):
            place = round(x + way * disparity[y, x])
            if 0 <= place < width:
                row[place] = max(row[place], disparity[y, x])
        # Gaps open where this camera sees behind a near object, so fill from the background side.
        behind = disparity[y, 0 if way > 0 else width - 1]
        for step in range(width):
            x = step if way > 0 else width - 1 - step
            behind = row[x] = row[x] if row[x] >= 0 else behind
    return seen
