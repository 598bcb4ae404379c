"""What a wizard draws over a live view: found corners, cells to visit, and marks to drag."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF

from ..widgets.image_view import ImageView

HANDLE_NAMES = ("brown", "turquoise", "black", "white")
_UNVISITED_RGBA = (255, 150, 0, 70)


class WizardOverlay:
    def __init__(self, view: ImageView) -> None:
        self._view = view
        self._coverage: Any = pg.ImageItem(axisOrder="row-major")
        self._marks: Any = pg.ScatterPlotItem(size=6, pen="k", brush="#3dff8a")
        self.handles: list[Any] = []
        for item in (self._coverage, self._marks):
            view.box.addItem(item, ignoreBounds=True)

    def show_marks(self, points_px: np.ndarray | None) -> None:
        self._marks.setData(pos=np.zeros((0, 2)) if points_px is None else points_px + 0.5)

    def show_coverage(self, seen: np.ndarray | None) -> None:
        """The cells that the board has yet to visit are tinted."""
        self._coverage.setVisible(seen is not None)
        if seen is not None:
            tint = np.where(seen[..., None], 0, _UNVISITED_RGBA).astype(np.uint8)
            self._coverage.setImage(tint.repeat(32, 0).repeat(32, 1), autoLevels=False, levels=None)
            self._coverage.setRect(QRectF(0, 0, self._view.shape[1], self._view.shape[0]))

    def show_handles(self, points_px: np.ndarray | None) -> None:
        """Dragging one changes `points_px` in place."""
        for handle in self.handles:
            self._view.box.removeItem(handle)
        self.handles = []
        if points_px is None:
            return
        for point, name in zip(points_px, HANDLE_NAMES, strict=False):
            # Each name stands outside the chart, so that it hides no patch.
            above = point[1] < np.mean(points_px, 0)[1]
            place = {"anchor": (0.5, 1.5 if above else -0.5), "offset": (0, 0)}
            words = {"color": "w", "fill": (0, 0, 0, 170), **place}
            handle: Any = pg.TargetItem(
                point + 0.5, size=12, pen="#ff7a00", label=name, labelOpts=words
            )
            handle.sigPositionChanged.connect(
                lambda moved, point=point: np.copyto(point, np.array(moved.pos().toTuple()) - 0.5)
            )
            self._view.box.addItem(handle, ignoreBounds=True)
            self.handles.append(handle)
