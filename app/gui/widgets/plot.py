"""A fixed plot that follows the theme."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QSize, Qt

from ..theme import font_of_size, theme


class Plot(pg.GraphicsView):
    def __init__(self, height: int) -> None:
        super().__init__()
        self.item: Any = pg.PlotItem(enableMenu=False)
        self.item.setMouseEnabled(False, False)
        self.item.hideButtons()
        self.item.layout.setContentsMargins(1, 6, 1, 1)  # or the top tick's number is cut
        self.setCentralItem(self.item)
        self.setMinimumHeight(height)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self._follow_theme()

    def set_axis(self, side: str, axis: pg.AxisItem) -> None:
        self.item.setAxisItems({side: axis})
        self._follow_theme()

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def changeEvent(self, event: QEvent, /) -> None:
        if event.type() == QEvent.Type.PaletteChange and hasattr(self, "item"):
            self._follow_theme()
        super().changeEvent(event)

    def _follow_theme(self) -> None:
        self.setBackground(theme().panel)
        for side in ("left", "bottom"):
            axis = self.item.getAxis(side)
            axis.setPen(theme().line)
            axis.setTextPen(theme().muted)
            axis.setTickFont(font_of_size(self.font(), 11))
