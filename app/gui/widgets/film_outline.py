"""The outline of a piece of film in a live image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg

from .image_view import ImageView


class FilmOutline:
    def __init__(self, view: ImageView) -> None:
        self.outlines_px: Sequence[np.ndarray] = ()
        self._line: Any = pg.PlotCurveItem()
        self._name: Any = pg.TextItem(color="w", fill=(0, 0, 0, 170), anchor=(0, 0))
        for item in (self._line, self._name):
            item.hide()
            view.box.addItem(item, ignoreBounds=True)

    def show_outlines(
        self, outlines_px: Sequence[np.ndarray], name: str = "", colour: str = "#3dff8a"
    ) -> None:
        """Draw a line round each (n, 2) pixel positions (x, y), with a name under the first."""
        self.outlines_px = outlines_px
        self._line.setVisible(bool(outlines_px))
        self._name.setVisible(bool(outlines_px and name))
        if outlines_px:
            line = np.vstack([[*one, one[0], (np.nan, np.nan)] for one in outlines_px]) + 0.5
            pen = pg.mkPen(colour, width=2)
            self._line.setData(*line.T, pen=pen, antialias=True, connect="finite")
            self._name.setText(name)
            self._name.setPos(max(outlines_px[0][:, 0].min(), 0), outlines_px[0][:, 1].max() + 1)
