"""The plots of a line profile."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal
from PySide6.QtGui import QColor

from ....reconstruction.analysis.profiles import LineProfile, aolp_around, central_aolp_deg
from ..theme import CHANNEL_COLOURS
from ..widgets.basic import ElidedLabel, button, label, tip
from ..widgets.layouts import Card, column, row
from ..widgets.plot import Plot

QUANTITIES = {
    "s0": ("S0, counts", "s0_error"),
    "dolp": ("DoLP", "dolp_error"),
    "aolp_deg": ("AoLP", "aolp_error_deg"),
    "depth_m": ("Depth, m", ""),
}
SIDE_COLOURS = CHANNEL_COLOURS[2], "#e8790c"
"""Of A and B, in either theme."""
_HINT = (
    "Against the distance in pixels from the end marked 0. Bars are one standard error each way, "
    "and gaps are invalid pixels. Click for the pixel's values."
)


class _AolpAxis(pg.AxisItem):
    """It may run through 0° = 180°, and names every angle as the maps do."""

    def tickSpacing(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, float]]:
        steps = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 45, 90)
        return [(next((step for step in steps if (maxVal - minVal) / step <= 5), 90), 0)]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        return [f"{round(value, 3) % 180:g}°" for value in values]


class ProfileCard(Card):
    pixel_clicked = Signal(int, int)
    save_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.profiles: list[LineProfile] = []
        self.titles = {name: label(title, "heading") for name, (title, _) in QUANTITIES.items()}
        self.about = ElidedLabel("muted")
        self.sides = [label(f"━ {letter}", "heading") for letter in "AB"]
        for side, colour in zip(self.sides, SIDE_COLOURS, strict=True):
            side.setStyleSheet(f"color: {colour}")
        self.save = button("Save CSV…", self.save_wanted.emit, "Every value along the line.")
        self.save.setStyleSheet("QPushButton { padding: 1px 8px; }")
        self._plots_row = row()
        foot = row(self.about, *self.sides, self.save, grow={0: 1})
        self.setLayout(column(self._plots_row, foot, margin=6, spacing=0, grow={0: 1}))
        self.setMaximumHeight(260)
        self.hide()

    @cached_property
    def plots(self) -> dict[str, Plot]:
        """Made for the first profile, since they would add a tenth to building the window."""
        plots = {name: tip(Plot(90), _HINT) for name in QUANTITIES}
        plots["aolp_deg"].set_axis("left", _AolpAxis("left"))
        for name, plot in plots.items():
            self._plots_row.addLayout(column(self.titles[name], plot, spacing=0))
            plot.item.getAxis("left").setWidth(42)
            scene: Any = plot.scene()
            scene.sigMouseClicked.connect(partial(self._on_click, plot))
        return plots

    def show_profiles(self, profiles: Sequence[LineProfile], scales: Sequence[float]) -> None:
        """A's, and B's if there is one. `scales` are the sides of their pixels, in A's."""
        self.profiles = list(profiles)
        self.setVisible(bool(profiles))
        if not profiles:
            return
        first, centre_deg = profiles[0], central_aolp_deg(profiles)
        for side in self.sides:
            side.setVisible(len(profiles) > 1)
        about = "The line lies outside the image."
        if len(first.rows):
            ends = (f"x {first.columns[at]}, y {first.rows[at]}" for at in (0, -1))
            about = "Pixels from {} to {}, ± one standard error. Drag the line or its ends.".format(
                *ends
            )
        self.about.setText(about)
        for index, (name, plot) in enumerate(self.plots.items()):
            plot.item.clear()
            for widget in (plot, self.titles[name]):
                widget.setVisible(name in first.values)
            self._plots_row.setStretch(index, int(name in first.values))
            shown = [
                _draw(plot, profile, scale, name, centre_deg, colour)
                for profile, scale, colour in zip(profiles, scales, SIDE_COLOURS, strict=False)
                if name in profile.values
            ]
            if len(values := np.concatenate([[], *shown])):
                low, high = float(values.min()), float(values.max())
                low = min(low, 0) if name in ("s0", "dolp") else low
                plot.item.setYRange(low, max(high, low + 1e-3 * abs(low) + 1e-9), padding=0.1)
                plot.item.setXRange(0, max(first.distance_px.max(initial=0), 1), padding=0.03)

    def _on_click(self, plot: Plot, event: Any) -> None:
        if self.profiles and len((first := self.profiles[0]).rows):
            distance_px = plot.item.vb.mapSceneToView(event.scenePos()).x()
            at = np.argmin(np.abs(first.distance_px - distance_px))
            self.pixel_clicked.emit(int(first.rows[at]), int(first.columns[at]))


def _draw(
    plot: Plot, profile: LineProfile, scale: float, name: str, centre_deg: float, colour: str
) -> np.ndarray:
    """Draw one quantity with its error bars, and return the values that were drawn."""
    distance_px, values, joined = profile.distance_px * scale, profile.values[name], "finite"
    if name == "aolp_deg":
        values, joined = aolp_around(values, centre_deg)
    known = np.isfinite(values)
    if not known.any():
        return values[known]
    if (errors := profile.values.get(QUANTITIES[name][1])) is not None:
        faint = QColor(colour)
        faint.setAlpha(70)
        bars = {"x": distance_px[known], "y": values[known], "height": 2 * errors[known]}
        plot.item.addItem(pg.ErrorBarItem(**bars, pen=faint))
    plot.item.addItem(pg.PlotCurveItem(distance_px, values, connect=joined, pen=colour))
    return values[known]
