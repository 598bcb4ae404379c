"""Keeping the panes' pictures up to date. A worker makes them, and the newest request wins."""

import math
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QObject, QTimer

from ....core.errors import StokeslabError
from ....core.findings import FrameKey
from ....reconstruction.analysis.shape import CUE_NAMES, USUAL_REFRACTIVE_INDEX
from ....reconstruction.display.colours import USUAL_DIMMING, ColourRange
from ....reconstruction.display.frames import FRAME
from ....reconstruction.display.framing import PixelWindow
from ....reconstruction.display.layers import LAYERS_IN_COUNTS, Layer
from ..remedies import in_window
from ..workers import Worker
from .document import WHOLE, LayerLook
from .panes import LayerPane, PaneGrid
from .showing import DIFFERENCE, A, B, Showing

STROKE_SPACING_PX = 17
"""On the screen, at the most."""
STROKES_ACROSS_A_PICTURE = 48


@dataclass(frozen=True)
class PaneRequest:
    showing: Showing
    side: int
    look: LayerLook
    marks_invalid: bool
    stroke_dimming: ColourRange | None
    """None for no strokes."""

    def layer(self, window: PixelWindow | None = None) -> Layer:
        layer = self.showing.layer(self.side, self.look, window)
        return layer if self.marks_invalid else replace(layer, invalid=None)

    def strokes(self, cell_px: float, window: PixelWindow) -> np.ndarray | None:
        dimming = self.stroke_dimming
        return dimming and self.showing.strokes(self.side, self.look, cell_px, window, dimming)

    def whole_layer(self) -> Layer:
        """At full size and with its strokes, for saving."""
        cell_px = max(self.showing.a.shape) / STROKES_ACROSS_A_PICTURE
        return replace(self.layer(WHOLE), strokes=self.strokes(cell_px, WHOLE))


@dataclass(frozen=True)
class _Sight:
    """What is in view of a side's own pixels, in steps, so that small moves cost nothing."""

    window: PixelWindow
    zoom: float
    stroke_cell_px: float


class Drawer(QObject):
    """Set its attributes, and call `draw`."""

    def __init__(self, grid: PaneGrid) -> None:
        super().__init__(grid)
        self.worker = Worker("draw", self)
        self.showing: Showing | None = None
        self.polarizer_deg, self.refractive_index = 0.0, USUAL_REFRACTIVE_INDEX
        self.frame: FrameKey | str = 0
        self.marks_invalid, self.has_strokes = True, False
        self.ranges: dict[tuple[str, bool], ColourRange] = {}
        """The user's own, by the layer's name and whether it is a difference."""
        self._grid = grid
        self._asked: dict[LayerPane, tuple[PaneRequest, _Sight]] = {}
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._draw_panes)
        for pane in grid.panes:
            pane.view.box.sigRangeChanged.connect(self.draw)
            pane.view.box.sigResized.connect(self.draw)
            pane.range.changed.connect(lambda limits, pane=pane: self._set_range(pane, limits))

    @property
    def is_busy(self) -> bool:
        return self._timer.isActive() or self.worker.busy

    def show(self, showing: Showing) -> None:
        """Ranges stay from one file to the next, but for those in counts of another sensor."""
        if self.showing and not Showing(self.showing.a, showing.a).shares_counts:
            self.ranges = {
                k: span for k, span in self.ranges.items() if k[0] not in LAYERS_IN_COUNTS
            }
        self.showing = showing
        self._asked.clear()
        self.draw()

    def draw(self, *_: object) -> None:
        self._timer.start()

    def request(self, pane: LayerPane) -> PaneRequest:
        assert self.showing
        name, side = pane.layer_name, self._side_of(pane)
        look = LayerLook(
            name,
            self.polarizer_deg if name == "polarizer" else 0.0,
            self.refractive_index if name in CUE_NAMES else USUAL_REFRACTIVE_INDEX,
            self.frame if name == FRAME else 0,
            self.ranges.get((name, side == DIFFERENCE)),
        )
        dimming = self.ranges.get(("aolp", False), USUAL_DIMMING) if self.has_strokes else None
        return PaneRequest(self.showing, side, look, self.marks_invalid, dimming)

    def _side_of(self, pane: LayerPane) -> int:
        return self._grid.panes.index(pane) if self._grid.is_comparing else A

    def _set_range(self, pane: LayerPane, limits: ColourRange | None) -> None:
        key = pane.layer_name, self._side_of(pane) == DIFFERENCE
        self.ranges.pop(key, None)
        if limits:
            self.ranges[key] = limits
        self.draw()

    def _draw_panes(self) -> None:
        for pane in self._grid.shown if self.showing else ():
            request = self.request(pane)
            if pane.view.shape != (extent := request.showing.extent(request.side)):
                pane.view.set_shape(extent)
                pane.view.follow(self._grid.panes[0].view)
            asked = request, _sight_of(pane, request)
            if self._asked.get(pane) == asked:
                continue
            self._asked[pane] = asked
            if absence := request.showing.absence(request.side, request.look):
                pane.clear(absence)
            else:
                self._draw_pane(pane, *asked)

    def _draw_pane(self, pane: LayerPane, request: PaneRequest, sight: _Sight) -> None:
        """A coarse whole, and every pixel of the part in view if the zoom would show more."""
        showing, side = request.showing, request.side
        own = B if side == B else A
        extent, scale = showing.extent(side), showing.scales[own]

        def make() -> tuple[Layer, np.ndarray | None, np.ndarray | None]:
            layer = request.layer()
            is_coarse = showing.documents[own].has_detail and (
                sight.zoom * extent[1] > 1.3 * layer.image.shape[1]
            )
            in_view = all(span.stop - span.start > 1 for span in sight.window)
            detail = request.layer(sight.window).see_through() if is_coarse and in_view else None
            return layer, detail, request.strokes(sight.stroke_cell_px, sight.window)

        def is_wanted() -> bool:
            """An overtaken picture of the same layer is shown too, or a drag would show none."""
            newest = self._asked[pane][0] if pane in self._asked else None
            return bool(
                newest
                and (newest.showing, newest.look.name) == (showing, request.look.name)
                and not showing.absence(side, newest.look)
            )

        def show(made: tuple[Layer, np.ndarray | None, np.ndarray | None]) -> None:
            layer, detail, strokes = made
            if not is_wanted():
                return
            pane.show_layer(layer, extent)
            pane.range.show_layer(layer, request.look.limits is not None)
            pane.show_strokes(None if strokes is None else strokes * scale)
            if detail is not None:
                rows, columns = (slice(s.start * scale, s.stop * scale) for s in sight.window)
                pane.view.set_detail(detail, (rows, columns))

        def explain(error: StokeslabError) -> None:
            if is_wanted():
                pane.clear(in_window(error))

        self.worker.submit(make, show, explain, key=id(pane))


def _sight_of(pane: LayerPane, request: PaneRequest) -> _Sight:
    view = pane.view
    visible = view.visible_pixels() or (slice(0, view.shape[0]), slice(0, view.shape[1]))
    step = 2 ** max(math.ceil(math.log2(max(s.stop - s.start for s in visible) / 8)), 2)
    zoom = 2 ** (math.ceil(2 * math.log2(max(view.zoom, 1e-6))) / 2)
    window = request.showing.own_window(request.side, visible, step)
    return _Sight(window, zoom, STROKE_SPACING_PX * view.devicePixelRatioF() / zoom)
