"""Live DoLP, AoLP, depth and confidence, made from the station's newest set."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from ....core.calibration import RigCalibration
from ....core.errors import StokeslabError
from ....core.maps import Maps
from ....core.rig import MIDDLE, FrameSet
from ....reconstruction.display.layers import Layer, downscale, map_layer
from ....reconstruction.rig.preview import QuickReconstruction, SetBinner
from ..devices.stations import RigStation
from ..remedies import in_window
from ..widgets.pane import CompactPane
from ..workers import Worker
from .feed import SetFeed

TITLES = {"dolp": "DoLP", "aolp": "AoLP", "depth": "Depth", "confidence": "Confidence"}
RESCALE_EVERY_S = 3.0
"""Colour scales that followed every set would flicker."""
SCALES_FROM_PX = 128


@dataclass(frozen=True)
class LivePreview:
    taken: FrameSet
    maps: Maps
    layers: list[Layer]


class _MapMaker:
    """What the worker keeps between the sets of one calibration."""

    def __init__(self, calibration: RigCalibration, binner: SetBinner, background: Worker) -> None:
        self.calibration = calibration
        defer = partial(background.submit, key="range")
        self._quick = cache(lambda: QuickReconstruction(calibration, binner, defer))
        self._scaled: tuple[float, Maps] | None = None

    def begin(self, taken: FrameSet) -> Callable[[], LivePreview]:
        """Returns the rest of the work, which a second thread does while the next set begins."""
        finish = self._quick().matched(taken)  # built here, off the window's thread
        return lambda: self._coloured(taken, finish())

    def _coloured(self, taken: FrameSet, maps: Maps) -> LivePreview:
        if self._scaled is None or abs(taken.time_s - self._scaled[0]) > RESCALE_EVERY_S:
            self._scaled = taken.time_s, downscale(maps, SCALES_FROM_PX)
        layers = [map_layer(maps, name, scaled_like=self._scaled[1]) for name in TITLES]
        return LivePreview(taken, maps, layers)


class LiveMaps(QWidget):
    previewed = Signal(object)
    """A `LivePreview`."""

    def __init__(self, station: RigStation) -> None:
        super().__init__()
        self.preview: LivePreview | None = None
        self._maker: _MapMaker | None = None
        self._binner, self._background = station.binner, Worker("maps-background", station)
        self._station = station
        station.froze.connect(self._mark_frozen)
        self._colourer = Worker("colours", station)
        self._background.failed.connect(station.failed)
        self.panes = [CompactPane(title) for title in TITLES.values()]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(8)
        for index, pane in enumerate(self.panes):
            grid.addWidget(pane, *divmod(index, 2))
        for index in range(2):
            grid.setRowStretch(index, 1)
            grid.setColumnStretch(index, 1)
        self.feed = SetFeed("maps", self, station, self._work_for, on_failed=self._on_failed)

    def set_calibration(self, calibration: RigCalibration | None, placeholder: str = "") -> None:
        if calibration and self._maker and calibration == self._maker.calibration:
            return
        self._maker = calibration and _MapMaker(calibration, self._binner, self._background)
        self._clear("Starting the preview…" if calibration else placeholder)

    def describe_pixel(self, row_px: int, column_px: int) -> str:
        """The values under a pixel of the middle camera's full frame."""
        if self.preview is None:
            return ""
        maps, shape = self.preview.maps, self.preview.taken.frames[MIDDLE].pixels.shape
        at = tuple(
            min(place * small // full, small - 1)
            for place, small, full in zip((row_px, column_px), maps.dolp.shape, shape, strict=True)
        )
        values = {name: float(maps.planes[name][at]) for name in TITLES}
        return (
            f"x {column_px}, y {row_px}:  DoLP {values['dolp']:.3f}  ·  "
            f"AoLP {np.degrees(values['aolp']):.1f}°  ·  {values['depth']:.3f} m  ·  "
            + (f"confidence {values['confidence']:.2f}" if maps.valid[at] else "not valid")
        )

    def _mark_frozen(self) -> None:
        for pane in self.panes:
            pane.view.mark_frozen()

    def _clear(self, placeholder: str) -> None:
        self.preview = None
        for pane in self.panes:
            pane.clear(placeholder)

    def _work_for(self, taken: FrameSet) -> Callable[[], object] | None:
        if (maker := self._maker) is None:
            return None
        shape = maker.calibration.height_px, maker.calibration.width_px
        if taken.frames[MIDDLE].pixels.shape != shape:  # of another region
            return None
        show = partial(self._show, maker)
        return lambda: self._colourer.submit(maker.begin(taken), show, self._on_failed, "newest")

    def _show(self, maker: _MapMaker, preview: LivePreview) -> None:
        if maker is self._maker:
            self.preview = preview
            for pane, layer in zip(self.panes, preview.layers, strict=True):
                pane.show_layer(layer, preview.taken.frames[MIDDLE].pixels.shape)
                if self._station.bench:
                    pane.view.mark_live()
            self.previewed.emit(preview)

    def _on_failed(self, error: StokeslabError) -> None:
        self._maker = None
        self._clear(in_window(error))
