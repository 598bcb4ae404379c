"""Framing: the scene's description, the live view, and the camera's controls."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QSplitter, QWidget

from ....core.frames import Exposure, Region
from ....drivers.interfaces import CameraLimits
from ....reconstruction.display.framing import HISTOGRAM_BINS, FramePreview
from ..theme import CHANNEL_COLOURS
from ..widgets.basic import button, label, number_box, restyle, show_value, tip
from ..widgets.image_view import ImageView
from ..widgets.layouts import STRETCH, card, column, form, row, side_panel
from ..widgets.plot import Plot
from ..widgets.row_card import RowCard
from ..widgets.scene_form import SceneForm
from .metering_area import MeteringArea

CLIPPING_SHOWN = 1e-4


class CameraPanel(QWidget):
    region_edited = Signal(bool)
    """True if the region is to be centred."""

    def __init__(self) -> None:
        super().__init__()
        hint = "Raw red, green and blue values, in percent of white; heights are logarithmic."
        self.histogram = tip(Plot(70), hint)
        plot = self.histogram.item
        plot.hideAxis("left")
        plot.setRange(xRange=(-4, 108), yRange=(0, 5), padding=0)
        plot.getAxis("bottom").setTicks([[(0, "0"), (50, "50 %"), (100, "white")]])
        self._curves = [plot.plot(pen=colour) for colour in CHANNEL_COLOURS]
        self.clipped = tip(label(), "The share of metered values at 98 % of white or above.")

        self.exposure = number_box(0, 1, 2, " ms", "The exposure time, in milliseconds.")
        self.exposure.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        self.gain = number_box(1, 1, 2, " ×", "The gain, as a factor. It adds no light.")
        self.gain.setSingleStep(0.25)
        hint = "Setting the exposure by hand turns this off."
        self.automatic = tip(QCheckBox("Meter before each sweep"), hint)
        hint = "Turn the polarizer, and choose the longest exposure at which no angle clips."
        self.meter_button = button("Meter across angles (M)", hint=hint)
        self.angle = number_box(0, 359.9, 1, "°", "The mount's angle, in degrees from its home.")
        self.angle.setSingleStep(15)
        fields = {"width": "width", "height": "height", "left": "left edge", "top": "top edge"}
        self.region = {
            f"{name}_px": number_box(0, 0, 0, " px", f"The region's {what}, in sensor pixels.")
            for name, what in fields.items()
        }
        width, height, left, top = self.region.values()
        for box in (width, height):
            box.valueChanged.connect(lambda: self.region_edited.emit(self.centred))
        for box in (left, top):
            box.valueChanged.connect(lambda: self.region_edited.emit(False))
        for box in self.region.values():
            box.setSingleStep(50)
        for box in (self.exposure, self.gain, self.angle, *self.region.values()):
            box.lineEdit().returnPressed.connect(box.clearFocus)  # gives the space bar back
        self.centred = True
        self.automatic.clicked.connect(self.automatic.clearFocus)
        centre = button("Centre", lambda: self.region_edited.emit(True), "Centre the region.")
        self.misfit = restyle(label(wrap=True), tone="warn")
        hint = "As they were when calibrating."
        self.restore_button = button("Use its region and gain", hint=hint)
        self.show_misfit("")
        heading = row(label("Raw histogram", "heading"), STRETCH, self.clipped)
        chart = card(column(heading, self.histogram, margin=10, spacing=6))
        chart.setMaximumHeight(260)
        boxes = form({"Exposure": self.exposure, "Gain": self.gain, "Mount angle": self.angle})
        exposure = card(column(boxes, self.automatic, self.meter_button, margin=10, spacing=6))
        heading = row(label("Region", "heading"), STRETCH, centre)
        boxes = form({"Size": row(width, height), "Corner": row(left, top)})
        region = column(heading, boxes, self.misfit, self.restore_button, margin=10, spacing=6)
        self.setLayout(column(chart, exposure, card(region), STRETCH, grow={0: 1000}))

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
        show_value(self.exposure, exposure.exposure_us / 1000)
        show_value(self.gain, exposure.gain)
        for name, box in self.region.items():
            show_value(box, getattr(region, name))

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


class FramingScreen(QSplitter):
    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=8)
        self.scene = SceneForm()
        self.camera = CameraPanel()
        self.view = ImageView()
        self.clear()
        self.clipping = tip(QCheckBox("Clipping"), "Paint clipped pixels pink.")
        hint = "Show where the frame is cut into four training images."
        self.quadrants = tip(QCheckBox("Quadrants"), hint)
        self.sharpness = tip(
            label(),
            "The strength of edges in the middle of what you see, in percent of the brightness. "
            "Focus for the highest number. Zooming or panning resets the best.",
        )
        self.area = MeteringArea(self.view)
        self._best_sharpness = 0.0
        pen = pg.mkPen((255, 255, 255, 170), style=Qt.PenStyle.DashLine)
        self._lines: Any = pg.PlotCurveItem(pen=pen, connect="pairs")
        self.view.box.addItem(self._lines, ignoreBounds=True)
        for check in (self.clipping, self.quadrants):
            check.setChecked(True)
            check.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.quadrants.toggled.connect(self._lines.setVisible)
        self.view.moved.connect(self.reset_sharpness)

        tools = row(
            label("Live view", "heading"),
            self.clipping,
            self.quadrants,
            self.area,
            STRETCH,
            self.sharpness,
            button("Fit", self.view.fit, "Show the whole frame."),
            spacing=12,
        )
        carried = label("These carry over to the next scene.", "muted", wrap=True)
        self.row_card = RowCard(self.scene, carried)
        items = label("Scene", "heading"), self.scene, self.row_card, carried
        described = column(*items, margin=10, grow={1: 1, 2: 1})
        self.addWidget(side_panel(230, card(described)))
        self.addWidget(card(column(tools, self.view, margin=8, spacing=6)))
        self.addWidget(side_panel(300, self.camera))
        self.setStretchFactor(1, 1)
        self.setSizes([250, 800, 310])

    def clear(self) -> None:
        self.view.clear("Waiting for the first frame…")

    def reset_sharpness(self) -> None:
        self._best_sharpness = 0.0

    def show_preview(self, preview: FramePreview) -> None:
        if is_resized := preview.shape != self.view.shape:
            height, width = preview.shape
            x, y = width / 2, height / 2
            self._lines.setData([x, x, 0, width], [0, height, y, y])
        self.view.show_preview(preview)
        if is_resized:
            self.area.place()
        best = self._best_sharpness = max(self._best_sharpness, preview.sharpness)
        self.sharpness.setText(f"Sharpness {preview.sharpness:.1f} (best {best:.1f})")
        self.camera.show_preview(preview)
