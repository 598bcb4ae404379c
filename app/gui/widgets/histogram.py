"""The histogram of a live view's raw values."""

from collections.abc import Iterable, Sequence

import numpy as np

from ....reconstruction.display.framing import HISTOGRAM_BINS
from .basic import tip
from .plot import Plot

_LEVELS_PERCENT = (np.arange(HISTOGRAM_BINS) + 0.5) * 100 / HISTOGRAM_BINS


class Histogram(Plot):
    def __init__(self, height: int, colours: Sequence[str], subject: str) -> None:
        super().__init__(height)
        tip(self, f"{subject}, in percent of white; heights are logarithmic.")
        self.item.hideAxis("left")
        self.item.setRange(xRange=(-4, 110), yRange=(0, 5), padding=0)
        self.item.getAxis("bottom").setTicks([[(0, "0"), (50, "50 %"), (100, "white")]])
        self._colours = colours
        self.curves = [self.item.plot(pen=colour) for colour in colours]

    def show_shares(self, shares: Iterable[np.ndarray]) -> None:
        """Draw each curve's (bins,) shares of the values."""
        for curve, own in zip(self.curves, shares, strict=True):
            curve.setData(_LEVELS_PERCENT, np.log10(1 + 1e5 * own))

    def set_colours(self, colours: Sequence[str]) -> None:
        if colours != self._colours:
            self._colours = colours
            for curve, colour in zip(self.curves, colours, strict=True):
                curve.setPen(colour)

    def clear_curves(self) -> None:
        for curve in self.curves:
            curve.clear()
