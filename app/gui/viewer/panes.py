"""The viewer's linked panes, with the probe's mark, the region and the line drawn on each."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QGridLayout, QSizePolicy, QWidget

from ....core.findings import Box
from ....reconstruction.analysis.profiles import Point
from ....reconstruction.display.framing import PixelWindow
from ....reconstruction.display.layers import Layer
from ..widgets.basic import ElidedLabel, tip
from ..widgets.image_view import link_views
from ..widgets.layouts import row
from ..widgets.pane import Pane
from .colour_range import RangeButton
from .document import TITLES

DEFAULT_LAYERS = ("rgb", "dolp", "aolp", "residual")
STAND_INS = {"residual": "depth", "depth": "residual"}
FRAME_PX = 20, 66
"""The width and height that a pane takes besides its image."""


class LayerPane(Pane):
    def __init__(self, name: str) -> None:
        self.tag = ElidedLabel("heading")
        self.choice = tip(QComboBox(), "What this pane shows.")
        self.range = RangeButton()
        super().__init__(header=row(self.tag, self.choice, self.range, spacing=6, grow={1: 1}))
        self.tag.setMaximumWidth(130)
        self.tag.hide()
        self.choice.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.choice.setMaxVisibleItems(len(TITLES))
        self.choice.setMinimumWidth(70)
        self.choice.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.choice.view().setMinimumWidth(300)
        self.wanted = name
        """What was last chosen, which comes back with the next file that has it."""
        self.strokes: Any = pg.PlotCurveItem(
            pen=pg.mkPen("w", width=1.3), shadowPen=pg.mkPen(0, 0, 0, 170, width=3), antialias=True
        )
        self.strokes.setSegmentedLineMode("on")  # many times faster than one path
        self.mark: Any = pg.ScatterPlotItem(symbol="+", size=17, pen="k", brush="w")
        pens: Any = {"pen": pg.mkPen("w", width=2), "handlePen": pg.mkPen("#ff7a00", width=3)}
        self.region: Any = pg.RectROI((0, 0), (1, 1), scaleSnap=True, translateSnap=True, **pens)
        self.region.addScaleHandle((0, 0), (1, 1))
        self.line: Any = pg.LineSegmentROI(((0, 0), (1, 0)), **pens | {"pen": pens["handlePen"]})
        start = pg.TextItem("0", "w", anchor=(0.5, 1.3), fill=(0, 0, 0, 170))
        self.line_start: Any = start
        for item in (self.strokes, self.mark, self.region, self.line, start):
            self.view.box.addItem(item, ignoreBounds=True)
        for item in (self.region, self.line, start):
            item.hide()

    @property
    def layer_name(self) -> str:
        return self.choice.currentData()

    def offer(self, names: Sequence[str], wanted: str, is_short: bool) -> None:
        with QSignalBlocker(self.choice):
            self.choice.clear()
            for name in names:
                self.choice.addItem(TITLES[name].split(",")[0] if is_short else TITLES[name], name)
            shown = next(n for n in (wanted, STAND_INS.get(wanted), "s0") if n in names)
            self.choice.setCurrentIndex(names.index(shown))

    def choose(self, name: str) -> None:
        self.choice.setCurrentIndex(self.choice.findData(name))

    def show_strokes(self, strokes: np.ndarray | None) -> None:
        self.strokes.setVisible(strokes is not None and len(strokes) > 0)
        if strokes is not None:
            self.strokes.setData(*strokes.reshape(-1, 2).T, connect="pairs")

    def show_layer(self, layer: Layer, shape: Sequence[int]) -> None:
        super().show_layer(layer, shape)
        self.view.box.childGroup.setOpacity(1)

    def clear(self, placeholder: str) -> None:
        super().clear(placeholder)
        self.view.box.childGroup.setOpacity(0)  # the marks would cover the words
        self.range.show_layer(None)


class PaneGrid(QWidget):
    """In a comparison the panes are A, B and their difference, and show one layer."""

    layers_changed = Signal()
    pixel_clicked = Signal(int, int)
    region_changed = Signal()
    line_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.panes = [LayerPane(name) for name in DEFAULT_LAYERS]
        self.count, self.is_comparing = 3, False
        self.outlined: Box | None = None
        self._compared_count, self._compared_layer = 3, "dolp"
        self._shape: Sequence[int] = (1, 1)
        self._arranged: tuple[int, int] | None = None
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(6)
        for pane in self.panes:
            pane.choice.currentIndexChanged.connect(lambda _, pane=pane: self._on_chosen(pane))
            pane.view.clicked.connect(self.pixel_clicked)
        _link_shapes([pane.region for pane in self.panes], self.region_changed)
        _link_shapes([pane.line for pane in self.panes], self.line_changed)
        self.line_changed.connect(self._mark_line_start)
        link_views([pane.view for pane in self.panes])
        self._arrange()

    @property
    def shown(self) -> list[LayerPane]:
        return self.panes[: self._compared_count if self.is_comparing else self.count]

    def set_count(self, count: int) -> None:
        if self.is_comparing:
            self._compared_count = count
        else:
            self.count = count
        self._arrange()
        self.layers_changed.emit()

    def offer(self, names: Sequence[str], shape: Sequence[int], tags: Sequence[str]) -> None:
        """The layers of images of this shape. `tags` name the sides of a comparison."""
        self.is_comparing, self._shape = bool(tags), shape
        for pane, tag in zip(self.panes, (*tags, *[""] * 4), strict=False):
            pane.offer(names, self._compared_layer if tags else pane.wanted, is_short=bool(tags))
            pane.view.set_shape(shape)
            tip(pane.tag, tag).setText(tag)
            pane.tag.setVisible(bool(tag))
        self._arrange()
        self.layers_changed.emit()

    def bring_up(self, name: str) -> None:
        """Show a layer in the first pane, unless one has it."""
        if all(pane.layer_name != name for pane in self.shown):
            self.panes[0].choose(name)

    def fit(self) -> None:
        for pane in self.panes:
            pane.view.fit()

    def mark_pixel(self, pixel: tuple[int, int] | None) -> None:
        for pane in self.panes:
            pane.mark.setData(*(([pixel[1] + 0.5], [pixel[0] + 0.5]) if pixel else ([], [])))

    def outline(self, box: Box | None) -> None:
        """Mark where a finding lies, with the whole image in view."""
        self.outlined = box
        for pane in self.panes:
            pane.show_outline(box)
        if box:
            self.fit()

    def middle(self, share: float) -> PixelWindow:
        """This share of the width and of the height that are in view."""
        seen = self.panes[0].view.visible_pixels() or [slice(0, size) for size in self._shape]
        spans = []
        for span, size in zip(seen, self._shape, strict=True):
            start, stop = min(max(span.start, 0), size - 1), max(min(span.stop, size), 1)
            margin = int((1 - share) * (stop - start) / 2)
            spans.append(slice(start + margin, stop - margin))
        return spans[0], spans[1]

    def show_region(self, window: PixelWindow | None) -> None:
        for pane in self.panes:
            pane.region.setVisible(window is not None)
        if window:
            rows, columns = window
            region = self.panes[0].region
            region.setPos((columns.start, rows.start), update=False)
            region.setSize((columns.stop - columns.start, rows.stop - rows.start))
        self.region_changed.emit()

    def region(self) -> PixelWindow | None:
        region = self.panes[0].region
        if not region.isVisible():
            return None
        (left, top), (width, height) = region.pos(), region.size()
        rows = slice(max(round(top), 0), max(round(top + height), 0))
        return rows, slice(max(round(left), 0), max(round(left + width), 0))

    def show_line(self, ends: tuple[Point, Point] | None) -> None:
        for pane in self.panes:
            pane.line.setVisible(ends is not None)
            pane.line_start.setVisible(ends is not None)
        if ends:
            self.panes[0].line.setState({"pos": (0, 0), "size": (1, 1), "angle": 0, "points": ends})
        self.line_changed.emit()

    def line(self) -> tuple[Point, Point] | None:
        line = self.panes[0].line
        start, end = (line.mapToParent(handle.pos()).toTuple() for handle in line.endpoints)
        return (start, end) if line.isVisible() else None

    def resizeEvent(self, event: QResizeEvent, /) -> None:
        self._arrange()

    def _mark_line_start(self) -> None:
        if ends := self.line():
            for pane in self.panes:
                pane.line_start.setPos(*ends[0])

    def _on_chosen(self, chosen: LayerPane) -> None:
        if self.is_comparing:
            self._compared_layer = chosen.layer_name
            for pane in self.panes:
                pane.choose(chosen.layer_name)
        else:
            chosen.wanted = chosen.layer_name
        self.layers_changed.emit()

    def _arrange(self) -> None:
        """In as many columns as make the images largest."""
        count, (height, width) = len(self.shown), self._shape

        def zoom(columns: int) -> float:
            across = self.width() / columns - FRAME_PX[0]
            return min(across / width, (self.height() * columns / count - FRAME_PX[1]) / height)

        columns = max((n for n in range(count, 0, -1) if count % n == 0), key=zoom)
        if self._arranged == (count, columns):
            return
        self._arranged = count, columns
        for index, pane in enumerate(self.panes):
            self._grid.addWidget(pane, *divmod(index, columns))
            pane.setVisible(index < count)
            pane.view.follow(self.panes[0].view)
            self._grid.setColumnStretch(index, int(index < columns))
            self._grid.setRowStretch(index, int(index < math.ceil(count / columns)))


def _link_shapes(shapes: Sequence[Any], changed: Any) -> None:
    """Dragging one region or line moves those of the other panes."""

    def follow(moved: Any) -> None:
        for shape in shapes:
            if shape is not moved:
                with QSignalBlocker(shape):
                    shape.setState(moved.getState())
        changed.emit()

    for shape in shapes:
        shape.sigRegionChanged.connect(follow)
