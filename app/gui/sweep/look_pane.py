"""The quick look's DoLP, beside the live view."""

import time
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ....core.findings import box_window
from ....core.maps import Maps
from ....reconstruction.display.layers import Layer, downscale, map_layer
from ..remedies import in_window
from ..widgets.basic import button, label, restyle, show_text
from ..widgets.layouts import column, row
from ..widgets.pane import CompactPane

LOOK_SIDE_PX = 900


@dataclass(frozen=True)
class Look:
    layer: Layer
    valid: np.ndarray
    shape: tuple[int, ...]
    summary: str
    flaws: str


def prepare_look(maps: Maps) -> Look:
    """Make the picture on a worker, from shrunk maps so that the full ones are freed."""
    small, area = downscale(maps, LOOK_SIDE_PX), maps.info.metering_area
    window = box_window(area, small.dolp.shape)
    values, summary = (
        small.dolp[window][small.valid[window]],
        f"Quick look at {time.strftime('%H:%M')}",
    )
    if values.size:
        median, high = np.percentile(values, (50, 95))
        pixels = "the metered area" if area else "the image"
        summary += f": median {median:.2f}, and 5 % of {pixels} above {high:.2f}."
    flaws = (in_window(one) for one in maps.info.findings if one.severity != "note")
    return Look(map_layer(small, "dolp"), small.valid, maps.dolp.shape, summary, " ".join(flaws))


class LookPane(QWidget):
    shown_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.look: Look | None = None
        self.pane = CompactPane("DoLP")
        self.pane.setContentsMargins(0, 0, 0, 0)
        self.summary = label(wrap=True)
        self.summary.setMinimumHeight(2 * self.fontMetrics().lineSpacing() + 4)
        self.flaws = restyle(label(wrap=True), tone="warn")
        self.close_button = button("Close", self.clear, "Give the room back to the live view.")
        below = row(self.summary, self.close_button, grow={0: 1})
        self.setLayout(column(self.pane, self.flaws, below, spacing=4, grow={0: 1}))
        self.pane.view.hovered.connect(self._show_value)
        self.hide()

    def show_look(self, look: Look) -> None:
        self.look = look
        self.pane.show_layer(look.layer, look.shape)
        self.summary.setText(look.summary)
        show_text(self.flaws, look.flaws)
        self.show()
        self.shown_changed.emit()

    def clear(self) -> None:
        self.look = None
        self.hide()
        self.shown_changed.emit()

    def _show_value(self, pixel: tuple[int, int] | None) -> None:
        if (look := self.look) and pixel:
            at = tuple(np.multiply(pixel, look.valid.shape) // look.shape)
            value = f"DoLP {look.layer.values[at]:.3f}" if look.valid[at] else "clipped or too dark"
            self.summary.setText(f"x {pixel[1]}, y {pixel[0]}:  {value}")
        elif look:
            self.summary.setText(look.summary)
