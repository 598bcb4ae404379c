"""Parts of the viewer's side panel: the residual's spectrum, and shape cues."""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QWidget

from ....core.maps import Maps
from ....reconstruction.analysis import shape
from ..theme import theme
from ..widgets.basic import label, number_box, show_text, tip
from ..widgets.layouts import STRETCH, column, row
from ..widgets.plot import Plot


class SpectrumCard(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.plot = tip(
            Plot(90),
            "What the fit leaves over, by how often it repeats as the polarizer turns. Noise is "
            "level; a tall bar at 4 suggests a non-linear response or clipping, and a slope drift "
            "or movement. The fit itself takes all there is at 2.",
        )
        self.plot.setMaximumHeight(120)
        axes = label("% of the mean, by cycles a full turn", "muted")
        title = label("Spectrum of the residual", "heading")
        self.setLayout(column(title, self.plot, axes, spacing=5))

    def show_spectrum(self, spectrum: Sequence[float]) -> None:
        plot = self.plot.item
        plot.clear()
        self.setVisible(len(spectrum) > 1)
        if len(spectrum) > 1:
            percent = 100 * np.array(spectrum)
            cycles = 2 * np.arange(1, len(percent) + 1)
            plot.addItem(
                pg.BarGraphItem(x=cycles, height=percent, width=1.4, brush=theme().accent, pen=None)
            )
            plot.setRange(xRange=(1, cycles[-1] + 1), yRange=(0, percent.max() or 1), padding=0.04)
            labelled = cycles[1 :: math.ceil(len(cycles) / 9)].tolist()
            plot.getAxis("bottom").setTicks([[(tick, str(tick)) for tick in labelled]])


class ShapeCard(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._maps: Maps | None = None
        self._pixel: tuple[int, int] | None = None
        hint = "Water has 1.33; most plastics and glass about 1.5."
        low, high = shape.REFRACTIVE_INDEX_RANGE
        self.index = number_box(low, high, 2, "", hint, shape.USUAL_REFRACTIVE_INDEX)
        self.index.setSingleStep(0.05)
        self.index.valueChanged.connect(self._show_candidates)
        self.candidates = label(wrap=True)
        title = row(label("Shape cues", "heading"), STRETCH, label("Refractive index"), self.index)
        notes = label(shape.AMBIGUITIES, "muted", wrap=True)
        self.setLayout(column(title, self.candidates, notes, spacing=5))
        self.hide()

    def show_pixel(self, maps: Maps, pixel: tuple[int, int] | None) -> None:
        self._maps, self._pixel = maps, pixel
        self._show_candidates()

    def _show_candidates(self) -> None:
        maps, pixel, text = self._maps, self._pixel, ""
        if maps and pixel and maps.valid[pixel]:
            window = tuple(slice(at, at + 1) for at in pixel)
            diffuse, zenith, specular, low, high = (
                math.degrees(shape.shape_cue(maps, name, self.index.value(), window).item())
                for name in shape.CUE_NAMES
            )
            text = f"Diffuse: azimuth {diffuse:.0f}°, zenith {zenith:.0f}°"
            if math.isnan(zenith):
                text = "Too polarized to be diffuse."
            text += f"\nSpecular: azimuth {specular:.0f}°, zenith {low:.0f}° or {high:.0f}°"
        show_text(self.candidates, text)
