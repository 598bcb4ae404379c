"""An earlier frame, shown through the live view where it lay on the sensor."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.frames import Region

OPACITY = 0.4


@dataclass(frozen=True)
class Ghost:
    image: np.ndarray
    """(h, w, 3) uint8 of the whole earlier frame, at any scale."""
    taken: Region
    """The region of the earlier frame."""
    live: Region
    """The region of the frames that it is laid over."""

    def over(self, image: np.ndarray, window: tuple[slice, slice]) -> np.ndarray:
        """Blend it into a picture of a live frame's `window`, wherever the two overlap."""
        rows, columns = window
        start_px = np.array([columns.start + self.live.left_px, rows.start + self.live.top_px])
        start_px -= self.taken.left_px, self.taken.top_px
        size = image.shape[1::-1]
        own_px = np.divide(self.taken.shape[::-1], self.image.shape[1::-1])
        scale = np.divide((columns.stop - columns.start, rows.stop - rows.start), size) / own_px
        matrix = np.column_stack([np.diag(scale), start_px / own_px + (scale - 1) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        placed = cv2.warpAffine(
            self.image, matrix, size, image.copy(), flags, cv2.BORDER_TRANSPARENT
        )
        return cv2.addWeighted(placed, OPACITY, image, 1 - OPACITY, 0)
