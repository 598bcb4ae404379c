"""A pane's button for its colour range, which is dragged over a histogram or typed."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPoint, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFrame, QPushButton

from ....reconstruction.display.colours import subsample
from ....reconstruction.display.layers import Layer
from ..theme import theme
from ..widgets.basic import button, label, number_box, restyle, show_value, tip
from ..widgets.layouts import column, row
from ..widgets.plot import Plot

BINS = 96


class RangeButton(QPushButton):
    """It is highlighted while the range is the user's own."""

    changed = Signal(object)
    """The new `ColourRange`, or None for the automatic one."""

    def __init__(self) -> None:
        super().__init__("Range")
        tip(self, "Set the values at the ends of this layer's colours.")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setStyleSheet("QPushButton { padding: 3px 7px; }")
        self.popup: RangePopup | None = None
        self._layer: Layer | None = None
        self.clicked.connect(self._open)

    def show_layer(self, layer: Layer | None, is_own: bool = False) -> None:
        self._layer = layer if layer and layer.scale and layer.scale.limits else None
        self.setEnabled(self._layer is not None)
        restyle(self, role="primary" if is_own else "")
        if self.popup and self.popup.isVisible() and self._layer and not is_own:
            self.popup.show_layer(self._layer)

    def _open(self) -> None:
        if self._layer is None:
            return
        popup = self.popup = self.popup or RangePopup(self)
        popup.show_layer(self._layer)
        popup.adjustSize()
        # At the pane's foot, where it leaves most of the image in view.
        pane, window = self.parentWidget() or self, self.window()
        corner = pane.mapTo(window, QPoint(0, pane.height() - 24))
        corner.setX(min(corner.x(), window.width() - popup.width()))
        corner.setY(min(corner.y(), window.height() - popup.height()))
        popup.move(window.mapToGlobal(corner))
        popup.show()


class RangePopup(QFrame):
    def __init__(self, owner: RangeButton) -> None:
        super().__init__(owner, Qt.WindowType.Popup)
        self.setFrameShape(QFrame.Shape.StyledPanel)
        self.setFixedWidth(340)
        self._changed = owner.changed
        self._is_signed, self._limits = False, (0.0, 1.0)
        self.heading = label(role="heading")
        self.plot = Plot(84)
        self.plot.item.hideAxis("left")
        self.span: Any = pg.LinearRegionItem()
        self.span.sigRegionChanged.connect(lambda: self._choose(*self.span.getRegion()))
        self.boxes = [number_box(-1e15, 1e15, 3, "", f"The {end} end.") for end in ("low", "high")]
        for box in self.boxes:
            box.setMinimumWidth(90)
            box.valueChanged.connect(lambda _, box=box: self._on_typed(box is self.boxes[0]))
        hint = "Let the range follow the image again."
        self.automatic = button("Automatic", lambda: self._changed.emit(None), hint)
        ends = row(self.boxes[0], label("to"), self.boxes[1], self.automatic, grow={0: 1, 2: 1})
        self.setLayout(column(self.heading, self.plot, ends, margin=8, spacing=6))

    def show_layer(self, layer: Layer) -> None:
        assert layer.scale and layer.scale.limits and layer.levels is not None
        scale, (low, high) = layer.scale, layer.scale.limits
        self._is_signed = scale.table == "RdBu_r"
        what = "DoLP, from black to full colour" if scale.kind == "wheel" else scale.label
        self.heading.setText(f"Range: {what}")
        values = subsample(layer.levels)
        values = values if layer.invalid is None else values[~subsample(layer.invalid)]
        values = np.append(values[np.isfinite(values)], (low, high))
        least, most = np.percentile(values, (0.2, 99.8)).tolist()
        least, most = min(least, low), max(most, high)
        counts, edges = np.histogram(values, BINS, (least, most))
        plot, tint = self.plot.item, QColor(theme().accent)
        plot.clear()
        plot.plot(
            edges, np.sqrt(counts), stepMode="center", fillLevel=0, brush=theme().muted, pen=None
        )
        tint.setAlpha(60)
        self.span.setBrush(tint)
        self.span.setHoverBrush(tint)
        for line in self.span.lines:
            line.setPen(theme().accent, width=3)
            line.setHoverPen(theme().text, width=3)
        plot.addItem(self.span)
        plot.setRange(xRange=(least, most), yRange=(0, math.sqrt(counts.max())), padding=0.05)
        decade = math.floor(math.log10(high - low))
        for box in self.boxes:
            with QSignalBlocker(box):
                box.setDecimals(min(max(3 - decade, 0), 18))
                box.setSingleStep(10.0 ** (decade - 1))
        self._show_limits(low, high)

    def _on_typed(self, is_low: bool) -> None:
        """An end that is typed past the other pushes that one along."""
        low, high = (box.value() for box in self.boxes)
        if low >= high and not self._is_signed:
            step = self.boxes[0].singleStep()
            low, high = (low, low + step) if is_low else (high - step, high)
        self._choose(low, high)

    def _choose(self, low: float, high: float) -> None:
        if self._is_signed:  # white stays at zero, so the other end mirrors the one that moved
            is_low = abs(low - self._limits[0]) > abs(high - self._limits[1])
            high = abs(low if is_low else high)
            low = -high
        if high - low > 1e-6 * max(abs(low), abs(high)):
            self._show_limits(low, high)
            self._changed.emit((low, high))

    def _show_limits(self, low: float, high: float) -> None:
        self._limits = low, high
        for box, value in zip(self.boxes, (low, high), strict=True):
            show_value(box, value)
        if self.span.getRegion() != (low, high):
            with QSignalBlocker(self.span):
                self.span.setRegion((low, high))
