"""The framing controls: the raw histogram, exposure, the mount's angle and the region."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QWidget

from ....core.frames import Exposure, Region
from ....drivers.interfaces import CameraLimits
from ....reconstruction.display.framing import HISTOGRAM_BINS, FramePreview
from ..theme import CHANNEL_COLOURS
from ..widgets.basic import button, label, number_box, restyle, show_value, tip
from ..widgets.layouts import STRETCH, card, column, form, row
from ..widgets.plot import Plot

CLIPPING_SHOWN = 1e-4


class CameraPanel(QWidget):
    exposure_edited = Signal()
    metering_toggled = Signal(bool)
    meter_wanted = Signal()
    angle_edited = Signal(float)
    region_edited = Signal(bool)
    """True if the region is to be centred."""
    restore_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.histogram = tip(
            Plot(70),
            "Raw red, green and blue values, in percent of white; heights are logarithmic.",
        )
        plot = self.histogram.item
        plot.hideAxis("left")
        plot.setRange(xRange=(-4, 108), yRange=(0, 5), padding=0)
        plot.getAxis("bottom").setTicks([[(0, "0"), (50, "50 %"), (100, "white")]])
        self._curves = [plot.plot(pen=colour) for colour in CHANNEL_COLOURS]
        self.clipped = tip(label(), "The share of raw values at 98 % of white or above.")

        self.exposure = number_box(0, 1, 2, " ms", "The exposure time, in milliseconds.")
        self.exposure.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        self.gain = number_box(1, 1, 2, " ×", "The gain, as a factor. It adds no light.")
        self.gain.setSingleStep(0.25)
        self.automatic = tip(
            QCheckBox("Meter before each sweep"), "Setting the exposure by hand turns this off."
        )
        self.meter_button = button(
            "Meter across angles (M)",
            self.meter_wanted.emit,
            "Turn the polarizer, and choose the longest exposure at which no angle clips.",
        )
        self.angle = number_box(0, 359.9, 1, "°", "The mount's angle, in degrees from its home.")
        self.angle.setSingleStep(15)
        self.region = {
            name: number_box(0, 0, 0, " px", f"The region's {what}, in sensor pixels.")
            for name, what in (
                ("width_px", "width"),
                ("height_px", "height"),
                ("left_px", "left edge"),
                ("top_px", "top edge"),
            )
        }
        for box in (self.exposure, self.gain):
            box.valueChanged.connect(self.exposure_edited)
        for name, box in self.region.items():
            box.setSingleStep(50)
            resizes = name in ("width_px", "height_px")
            box.valueChanged.connect(
                lambda _, r=resizes: self.region_edited.emit(r and self.centred)
            )
        for box in (self.exposure, self.gain, self.angle, *self.region.values()):
            box.lineEdit().returnPressed.connect(box.clearFocus)  # gives the space bar back
        self.centred = True
        self.automatic.clicked.connect(self.metering_toggled)
        self.automatic.clicked.connect(self.automatic.clearFocus)
        self.angle.valueChanged.connect(self.angle_edited)
        width, height, left, top = self.region.values()
        centre = button("Centre", lambda: self.region_edited.emit(True), "Centre the region.")
        self.misfit = restyle(label(wrap=True), tone="warn")
        self.restore_button = button(
            "Use its region and gain", self.restore_wanted.emit, "As they were when calibrating."
        )
        self.show_misfit("")
        cards = (
            (row(label("Raw histogram", "heading"), STRETCH, self.clipped), self.histogram),
            (
                form({"Exposure": self.exposure, "Gain": self.gain, "Mount angle": self.angle}),
                self.automatic,
                self.meter_button,
            ),
            (
                row(label("Region", "heading"), STRETCH, centre),
                form({"Size": row(width, height), "Corner": row(left, top)}),
                self.misfit,
                self.restore_button,
            ),
        )
        layout = column(*(card(column(*items, margin=10, spacing=6)) for items in cards), STRETCH)
        layout.setStretch(0, 1000)
        if chart := self.histogram.parentWidget():
            chart.setMaximumHeight(260)
        self.setLayout(layout)

    def show_limits(self, limits: CameraLimits) -> None:
        width_px, height_px = limits.sensor_width_px, limits.sensor_height_px
        ranges = {
            self.exposure: (limits.exposure_us[0] / 1000, limits.exposure_us[1] / 1000),
            self.gain: (max(limits.gain[0], 1), limits.gain[1]),
            self.region["width_px"]: (16, width_px),
            self.region["height_px"]: (16, height_px),
            self.region["left_px"]: (0, width_px - 16),
            self.region["top_px"]: (0, height_px - 16),
        }
        for box, (low, high) in ranges.items():
            with QSignalBlocker(box):
                box.setRange(low, high)

    def show_camera(self, exposure: Exposure, region: Region) -> None:
        values = {self.exposure: exposure.exposure_us / 1000, self.gain: exposure.gain}
        values |= {box: getattr(region, name) for name, box in self.region.items()}
        for box, value in values.items():
            show_value(box, value)

    def show_misfit(self, text: str) -> None:
        self.misfit.setText(text)
        for widget in (self.misfit, self.restore_button):
            widget.setVisible(bool(text))

    def show_preview(self, preview: FramePreview) -> None:
        levels = (np.arange(HISTOGRAM_BINS) + 0.5) * 100 / HISTOGRAM_BINS
        for curve, shares in zip(self._curves, preview.histogram, strict=True):
            curve.setData(levels, np.log10(1 + 1e5 * shares))
        self.clipped.setText(f"{100 * preview.clipped_share:.2f} % clipped")
        restyle(self.clipped, tone="bad" if preview.clipped_share > CLIPPING_SHOWN else "good")
