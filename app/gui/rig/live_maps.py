"""Live DoLP, AoLP, depth and confidence, made from the station's newest set."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QWidget

from ....core.calibration import RigCalibration
from ....core.errors import StokeslabError
from ....core.maps import Maps
from ....core.rig import MIDDLE, FrameSet
from ....reconstruction.display.layers import Layer, bar_layer, downscale, map_layer
from ....reconstruction.rig.preview import QuickReconstruction, SetBinner
from ....reconstruction.rig.preview_size import PreviewSize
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
        self._size = PreviewSize()
        self._scaled: tuple[float, list[Layer]] | None = None

    def preview(self, taken: FrameSet) -> LivePreview:
        with self._size.timed() as width_px:
            maps = self._quick().maps(taken, width_px)  # built here, off the window's thread
            return LivePreview(taken, maps, self._layers(maps, taken.time_s))

    def _layers(self, maps: Maps, time_s: float) -> list[Layer]:
        if self._scaled is None or abs(time_s - self._scaled[0]) > RESCALE_EVERY_S:
            small = downscale(maps, SCALES_FROM_PX)
            self._scaled = time_s, [map_layer(small, name) for name in TITLES]
        return [_coloured_like(layer, maps) for layer in self._scaled[1]]


def _coloured_like(like: Layer, maps: Maps) -> Layer:
    if like.scale is None or like.scale.kind != "bar":
        return map_layer(maps, like.name)
    layer = bar_layer(like.name, like.title, maps.planes[like.name], like.scale)
    return replace(layer, invalid=~maps.valid)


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
        self.feed = SetFeed("maps", self, station, self._work_for, self._show, self._on_failed)

    def set_calibration(self, calibration: RigCalibration | None, placeholder: str = "") -> None:
        if calibration and self._maker and calibration == self._maker.calibration:
            return
        self._maker = calibration and _MapMaker(calibration, self._binner, self._background)
        self._clear("Starting the preview…" if calibration else placeholder)

    def can_map(self, taken: FrameSet) -> bool:
        """Whether there is a calibration, and the set is of its region."""
        found = self._maker and self._maker.calibration
        shape = taken.frames[MIDDLE].pixels.shape
        return found is not None and shape == (found.height_px, found.width_px)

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
        if (maker := self._maker) is None or not self.can_map(taken):
            return None
        return lambda: (maker, maker.preview(taken))

    def _show(self, made: tuple[_MapMaker, LivePreview]) -> None:
        maker, preview = made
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
