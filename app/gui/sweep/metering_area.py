"""The rectangle on the live view that limits metering."""

from itertools import product
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtWidgets import QCheckBox

from ....core.findings import Box
from ..widgets.basic import tip
from ..widgets.image_view import ImageView

FIRST_AREA: Box = (0.25, 0.25, 0.75, 0.75)
LEAST_SHARE = 0.02
COLOUR = "#ffd23f"


def draggable_box(view: ImageView, colour: str) -> Any:
    """A rectangle on the view, to drag by its inside or its corners."""
    pen = pg.mkPen(colour, width=2)
    box: Any = pg.ROI((0, 0), pen=pen, handlePen=pen, rotatable=False)
    box.handleSize = 8
    for x, y in product((0, 1), repeat=2):
        box.addScaleHandle((x, y), (1 - x, 1 - y))
    box.setZValue(10)
    view.box.addItem(box, ignoreBounds=True)
    return box


class MeteringArea(QCheckBox):
    """A switch, and while it is on a rectangle to drag."""

    edited = Signal(object)
    """The `Box` that the user chose, or None for the whole frame."""

    def __init__(self, view: ImageView) -> None:
        super().__init__("Meter an area")
        tip(self, "Meter only inside the yellow rectangle. Drag it, or its corners.")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._view, self._area = view, FIRST_AREA
        self.outline = draggable_box(view, COLOUR)
        self.outline.sigRegionChangeFinished.connect(self._on_dragged)
        self.clicked.connect(self._on_clicked)
        self.place()

    def show_area(self, area: Box | None) -> None:
        self._area = area or self._area
        self.setChecked(area is not None)
        self.place()

    def place(self) -> None:
        """Draw the area on the view's image, whose size may have changed."""
        (height, width), (left, top, right, bottom) = self._view.shape, self._area
        self.outline.setVisible(self.isChecked() and height > 0)
        if height and not self.outline.isMoving:
            self.outline.maxBounds = QRectF(0, 0, width, height)
            self.outline.setPos((left * width, top * height), finish=False)
            self.outline.setSize(((right - left) * width, (bottom - top) * height), finish=False)

    def _on_clicked(self, is_on: bool) -> None:
        self.place()
        self.edited.emit(self._area if is_on else None)

    def _on_dragged(self) -> None:
        (height, width), drawn = self._view.shape, self.outline.parentBounds()
        left, right = _span(drawn.left() / width, drawn.right() / width)
        top, bottom = _span(drawn.top() / height, drawn.bottom() / height)
        self.show_area((left, top, right, bottom))
        self.edited.emit(self._area)


def _span(start: float, end: float) -> tuple[float, float]:
    """Two edges as shares of a side: inside the frame, and far enough apart to grasp."""
    start = min(max(start, 0), 1 - LEAST_SHARE)
    return round(start, 3), round(min(max(end, start + LEAST_SHARE), 1), 3)
