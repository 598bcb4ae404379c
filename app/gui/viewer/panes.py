"""The viewer's linked panes, with the probe's mark and the region drawn on each."""

from collections.abc import Sequence
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QWidget

from ....core.findings import Box
from ....reconstruction.display.framing import PixelWindow
from ....reconstruction.display.layers import LAYER_TITLES
from ..widgets.basic import tip
from ..widgets.image_view import link_views
from ..widgets.pane import Pane

DEFAULT_LAYERS = ("rgb", "dolp", "aolp", "residual")
STAND_INS = {"residual": "depth", "depth": "residual"}


class LayerPane(Pane):
    def __init__(self, name: str) -> None:
        self.choice = tip(QComboBox(), "What this pane shows.")
        super().__init__(header=self.choice)
        self.choice.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.choice.setMaxVisibleItems(len(LAYER_TITLES))
        self.wanted = name
        """What was last chosen, which comes back with the next file that has it."""
        self.choice.activated.connect(lambda _: setattr(self, "wanted", self.layer_name))
        self.mark: Any = pg.ScatterPlotItem(symbol="+", size=17, pen="k", brush="w")
        pens: Any = {"pen": pg.mkPen("w", width=2), "handlePen": pg.mkPen("#ff7a00", width=3)}
        self.region: Any = pg.RectROI((0, 0), (1, 1), scaleSnap=True, translateSnap=True, **pens)
        self.region.addScaleHandle((0, 0), (1, 1))
        self.region.hide()
        for item in (self.mark, self.region):
            self.view.box.addItem(item, ignoreBounds=True)

    @property
    def layer_name(self) -> str:
        return self.choice.currentData()

    def offer(self, names: Sequence[str]) -> None:
        with QSignalBlocker(self.choice):
            self.choice.clear()
            for name in names:
                self.choice.addItem(LAYER_TITLES[name], name)
            shown = next(n for n in (self.wanted, STAND_INS.get(self.wanted), "s0") if n in names)
            self.choice.setCurrentIndex(names.index(shown))

    def choose(self, name: str) -> None:
        self.wanted = name
        self.choice.setCurrentIndex(self.choice.findData(name))


class PaneGrid(QWidget):
    layers_changed = Signal()
    pixel_clicked = Signal(int, int)
    region_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.panes = [LayerPane(name) for name in DEFAULT_LAYERS]
        self.count = 4
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(8)
        for index, pane in enumerate(self.panes):
            self._grid.addWidget(pane, index // 2, index % 2)
            pane.choice.currentIndexChanged.connect(self.layers_changed)
            pane.view.clicked.connect(self.pixel_clicked)
            pane.region.sigRegionChanged.connect(self._on_region_moved)
        link_views([pane.view for pane in self.panes])
        self.set_count(self.count)

    @property
    def shown(self) -> list[LayerPane]:
        return self.panes[: self.count]

    def set_count(self, count: int) -> None:
        self.count = count
        for index, pane in enumerate(self.panes):
            pane.setVisible(index < count)
        for index in range(2):
            self._grid.setColumnStretch(index, int(count > index))
            self._grid.setRowStretch(index, int(count > 2 * index))
        self.layers_changed.emit()

    def fit(self) -> None:
        for pane in self.panes:
            pane.view.fit()

    def mark_pixel(self, pixel: tuple[int, int] | None) -> None:
        for pane in self.panes:
            pane.mark.setData(*(([pixel[1] + 0.5], [pixel[0] + 0.5]) if pixel else ([], [])))

    def outline(self, box: Box | None) -> None:
        """Mark where a finding lies, with the whole image in view."""
        for pane in self.panes:
            pane.show_outline(box)
        if box:
            self.fit()

    def show_region(self, window: PixelWindow | None) -> None:
        for pane in self.panes:
            pane.region.setVisible(window is not None)
        if window:
            rows, columns = window
            region = self.panes[0].region
            region.setPos((columns.start, rows.start), update=False)
            region.setSize((columns.stop - columns.start, rows.stop - rows.start))

    def region(self) -> PixelWindow | None:
        region = self.panes[0].region
        if not region.isVisible():
            return None
        (left, top), (width, height) = region.pos(), region.size()
        rows = slice(max(round(top), 0), max(round(top + height), 0))
        return rows, slice(max(round(left), 0), max(round(left + width), 0))

    def _on_region_moved(self, moved: Any) -> None:
        for pane in self.panes:
            if pane.region is not moved:
                with QSignalBlocker(pane.region):
                    pane.region.setState(moved.getState())
        self.region_changed.emit()
