"""Pulls the station's newest frame and fit on a timer, and turns them into pictures."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from ....core.findings import Box
from ....reconstruction.display.framing import FramingAids, PixelWindow, preview_frame
from ....reconstruction.display.layers import Layer, map_layer
from ....reconstruction.sweep.live_fit import LiveFit
from ..workers import Worker
from .stations import SweepStation

POLL_MS, IDLE_POLL_MS = 10, 100


class Previewer(QObject):
    previewed = Signal(object)
    """A `FramePreview`."""
    converged = Signal(object, object)
    """The DoLP and AoLP layers so far, and the full frame's shape."""

    def __init__(
        self,
        station: SweepStation,
        visible: Callable[[], PixelWindow | None],
        aids: Callable[[], FramingAids],
    ) -> None:
        super().__init__(station)
        self.mark_clipping = True
        self.metering_area: Box | None = None
        self._station, self._visible, self._aids = station, visible, aids
        self._shown_frame: object = None
        self._shown_fit: tuple[LiveFit, int] | None = None
        self.worker = Worker("preview", self)
        self.worker.failed.connect(station.failed)
        self._timer = QTimer(self, interval=POLL_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._pull)
        self._timer.start()

    def repeat(self) -> None:
        """Draw the newest frame again, since the next may be a long exposure away."""
        self._shown_frame = None

    def _pull(self) -> None:
        station = self._station
        frame, sensor, fit = station.newest_frame, station.sensor, station.live_fit
        if self._timer.interval() != (interval_ms := POLL_MS if station.bench else IDLE_POLL_MS):
            self._timer.setInterval(interval_ms)
        if self.worker.busy or sensor is None:
            return
        if frame is not None and frame is not self._shown_frame:
            self._shown_frame = frame
            shown = frame.pixels, sensor, self._visible(), self.mark_clipping
            area, aids = self.metering_area, self._aids()
            self.worker.submit(
                lambda: preview_frame(*shown, area=area, aids=aids), self.previewed.emit
            )
        if fit and fit.frames and (fit, fit.frames) != self._shown_fit:
            self._shown_fit = fit, fit.frames

            def deliver(layers: list[Layer]) -> None:
                if layers and fit is self._station.live_fit:
                    self.converged.emit(layers, fit.frame_shape)

            self.worker.submit(lambda: _polarization_layers(fit), deliver)


def _polarization_layers(fit: LiveFit) -> list[Layer]:
    maps = fit.maps()
    return [map_layer(maps, name) for name in ("dolp", "aolp")] if maps else []
