"""What the rig's stream is doing: its rates and its timing, and how it is exposed."""

import time
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ....calibration.figures.parts import ROLE_COLOURS
from ....core.rig import ROLES
from ....reconstruction.display.framing import FramePreview
from ..devices.rate import NO_VALUE, Rate, rate_text
from ..devices.stations import RigStation
from ..widgets.basic import label, restyle, tip
from ..widgets.histogram import Histogram
from ..widgets.layouts import STRETCH, Card, column, form, row

FIGURES_MS = 500
HELD_UP_S = 1.2
HISTOGRAM_EVERY_S = 0.25
CLIPPING_WARNED = 0.002
_HINTS = {
    "Frames": "Sets of three frames that arrive each second.",
    "Maps": "Previews that are shown each second. They may skip sets.",
    "Sync spread": "From the first camera's start of exposure to the last one's.",
    "Dropped sets": "Sets that were incomplete, or not of one trigger.",
}


class StreamFigures(Card):
    def __init__(self, station: RigStation) -> None:
        super().__init__()
        self._station = station
        self.maps_rate = Rate()
        self._shown_s = time.monotonic()
        self.values = {name: tip(label(NO_VALUE), hint) for name, hint in _HINTS.items()}
        lines = form(self.values)
        lines.setVerticalSpacing(1)
        self.setLayout(column(lines, margin=8))
        timer = QTimer(self, interval=FIGURES_MS)
        timer.timeout.connect(self._show)
        timer.start()

    def showEvent(self, event: QShowEvent, /) -> None:
        self._begin_anew()  # out of sight, the cameras were hardly read and no maps were made
        self._show()

    def _begin_anew(self) -> None:
        self._station.sets_rate.clear()
        self.maps_rate.clear()

    def _show(self) -> None:
        then_s, self._shown_s = self._shown_s, time.monotonic()
        if (
            self._shown_s - then_s > HELD_UP_S
        ):  # as by a change of theme, which is not the rig's pace
            self._begin_anew()
        station, texts, dropped = self._station, [NO_VALUE] * len(_HINTS), 0
        if (bench := station.bench) and (newest := station.newest_set):
            sets, maps = (rate.per_s(self._shown_s) for rate in (station.sets_rate, self.maps_rate))
            if sets and maps:
                maps = min(maps, sets)  # each is of one set, though measured a moment later
            dropped = bench.rig.refused_sets
            texts = [rate_text(sets), rate_text(maps), f"{newest.spread_us:.0f} µs", str(dropped)]
        for value, text in zip(self.values.values(), texts, strict=True):
            value.setText(text)
        restyle(self.values["Dropped sets"], tone="warn" if dropped else "")


class ViewsHistogram(QWidget):
    """A curve for each camera, since one exposure has to suit all three."""

    def __init__(self) -> None:
        super().__init__()
        self.plot = Histogram(64, ROLE_COLOURS, "Each camera's raw values")
        hint = "The share of raw values at 98 % of white or above, in the worst view."
        self.clipped = tip(label(NO_VALUE), hint)
        key = [label(f"— {role.capitalize()}") for role in ROLES]
        for name, colour in zip(key, ROLE_COLOURS, strict=True):
            name.setStyleSheet(f"color: {colour}; font-size: 11px; font-weight: 600;")
        heading = row(label("Histogram", "heading"), STRETCH, self.clipped, spacing=4)
        self.setLayout(column(heading, self.plot, row(STRETCH, *key, STRETCH), spacing=2))
        self._drawn_s = -np.inf

    def clear(self) -> None:
        self.plot.clear_curves()
        restyle(self.clipped, tone="").setText(NO_VALUE)

    def show_previews(self, previews: Sequence[FramePreview]) -> None:
        shares = [preview.clipped_share for preview in previews]
        worst = max(shares)
        is_warned = worst > CLIPPING_WARNED
        text = f"{100 * worst:.1f} % of {ROLES[shares.index(worst)]} clips"
        restyle(self.clipped, tone="bad" if is_warned else "good")
        self.clipped.setText(text if is_warned else f"{100 * worst:.2f} % clipped")
        if (now_s := time.monotonic()) > self._drawn_s + HISTOGRAM_EVERY_S:
            self._drawn_s = now_s
            # Half of a mosaic's values are green.
            self.plot.show_shares((0.25, 0.5, 0.25) @ one.histogram for one in previews)
