"""The framing screen's right side: the histogram, the exposure and the region."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QWidget

from ....core.frames import Exposure, Region
from ....drivers.interfaces import CameraLimits
from ....reconstruction.display.framing import FramePreview
from ..devices.rate import NO_VALUE
from ..theme import CHANNEL_COLOURS
from ..widgets.basic import button, label, number_box, restyle, show_value, tip
from ..widgets.histogram import Histogram
from ..widgets.layouts import STRETCH, card, column, form, row
from .metering_area import MeteringArea

CLIPPING_SHOWN = 1e-4
GREY_CURVES = ("#b8bcc4",) * 3


class CameraPanel(QWidget):
    region_edited = Signal(bool)
    """True if the region is to be centred."""

    def __init__(self, area: MeteringArea) -> None:
        super().__init__()
        self.histogram = Histogram(70, CHANNEL_COLOURS, "Raw values of each colour")
        self.clipped = tip(label(), "The share of metered values at 98 % of white or above.")

        self.exposure = number_box(0, 1, 2, " ms", "The exposure time, in milliseconds.")
        self.exposure.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        self.gain = number_box(1, 1, 2, " ×", "The gain, as a factor. It adds no light.")
        self.gain.setSingleStep(0.25)
        hint = "Setting the exposure by hand turns this off."
        self.automatic = tip(QCheckBox("Meter before each sweep"), hint)
        hint = "Turn the polarizer, and choose the longest exposure at which no angle clips."
        self.meter_button = button("Meter (M)", hint=hint)
        self.look_button = button("Quick look at DoLP (D)")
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
        hint = "Drag the region on a picture of the whole sensor."
        self.choose_button = button("Choose…", hint=hint)
        self.misfit = restyle(label(wrap=True), tone="warn")
        hint = "As they were when calibrating."
        self.restore_button = button("Use its region and gain", hint=hint)
        self.show_misfit("")
        heading = row(label("Raw histogram", "heading"), STRETCH, self.clipped)
        chart = card(column(heading, self.histogram, margin=10, spacing=6))
        chart.setMaximumHeight(260)
        boxes = form({"Exposure": self.exposure, "Gain": self.gain, "Mount angle": self.angle})
        metering = self.automatic, row(area, STRETCH)
        buttons = row(self.meter_button, self.look_button, spacing=6)
        exposure = card(column(boxes, *metering, buttons, margin=10, spacing=5))
        heading = row(label("Region", "heading"), STRETCH, self.choose_button, centre, spacing=6)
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

    def clear(self) -> None:
        self.histogram.clear_curves()
        restyle(self.clipped, tone="").setText(NO_VALUE)

    def show_preview(self, preview: FramePreview) -> None:
        is_grey = (preview.histogram == preview.histogram[0]).all()
        self.histogram.set_colours(GREY_CURVES if is_grey else CHANNEL_COLOURS)
        self.histogram.show_shares(preview.histogram)
        self.clipped.setText(f"{100 * preview.clipped_share:.2f} % clipped")
        restyle(self.clipped, tone="bad" if preview.clipped_share > CLIPPING_SHOWN else "good")
