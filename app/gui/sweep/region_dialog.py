"""Dragging the camera's region on a picture of the whole sensor."""

from collections.abc import Callable

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtWidgets import QCheckBox, QGraphicsRectItem, QWidget

from ....acquisition.sweep.region import SensorSurvey, centred, region_near
from ....core.frames import Region
from ..widgets.basic import button, label, restyle
from ..widgets.dialogs import FormDialog
from ..widgets.image_view import ImageView
from ..widgets.layouts import STRETCH, row, side_panel
from .metering_area import draggable_box

_HOW = "Drag the blue rectangle, or its corners. Scroll to zoom."


class RegionDialog(FormDialog):
    def __init__(
        self, parent: QWidget, survey: SensorSurvey, use: Callable[[Region], object]
    ) -> None:
        limits, view = survey.limits, ImageView()
        sensor = limits.sensor_width_px, limits.sensor_height_px
        view.set_image(survey.image, sensor[::-1])
        outline = draggable_box(view, "#35a7ff")
        outline.maxBounds = QRectF(0, 0, *sensor)
        readout, cautions = label(role="heading"), restyle(label(wrap=True), tone="warn")
        square = QCheckBox("Keep it square")
        whole = region_near(limits, 0, 0, *sensor)
        buttons = [
            button("Centre it", lambda: self._place(centred(limits, self.region))),
            button("The whole sensor", lambda: self._place(whole)),
        ]
        if calibrated := survey.calibrated:
            buttons.append(button("As calibrated", lambda: self._place(calibrated)))
            left, top, width, height = dict(calibrated).values()
            _mark(view, QRectF(left, top, width, height), "white", "calibrated")
        for place, (top, bottom, left, right) in enumerate(survey.films):
            box = QRectF(left, top, right - left, bottom - top)
            _mark(view, box, "#ff9f43", "" if place else "fixed film")
        side = side_panel(250, label(_HOW, wrap=True), readout, square, *buttons, cautions, STRETCH)
        side.setFixedWidth(250)
        body = row(view, side, spacing=14, grow={0: 1})
        super().__init__(parent, "The camera's region", "Use it", lambda: use(self.region), body)
        self.view, self.outline, self.square, self.cautions = view, outline, square, cautions
        self._survey, self._readout, self.region = survey, readout, survey.region
        for one in buttons:
            one.setAutoDefault(False)  # Enter stays with "Use it"
        self._place(survey.region)
        outline.sigRegionChanged.connect(self._follow_drag)
        outline.sigRegionChangeFinished.connect(lambda: self._place(self.region))
        square.clicked.connect(self._on_square_clicked)
        height = round(0.88 * parent.window().height())
        self.resize(min(height + 240, parent.window().width()), height)

    def _place(self, region: Region) -> None:
        self.outline.setPos((region.left_px, region.top_px), update=False)
        self.outline.setSize((region.width_px, region.height_px), finish=False)
        self._show(region)
        if region.width_px != region.height_px or region is self._survey.region:
            self.square.setChecked(region.width_px == region.height_px)
        self.outline.aspectLocked = self.square.isChecked()

    def _follow_drag(self) -> None:
        self._show(region_near(self._survey.limits, *self.outline.pos(), *self.outline.size()))

    def _show(self, region: Region) -> None:
        self.region = region
        self._readout.setText(str(region))
        self.cautions.setText("\n\n".join(self._survey.cautions(region)))

    def _on_square_clicked(self, is_square: bool) -> None:
        left, top, width, height = dict(self.region).values()
        if is_square:
            side = min(width, height)
            corner = left + (width - side) / 2, top + (height - side) / 2
            self._place(region_near(self._survey.limits, *corner, side, side))
        self.outline.aspectLocked = is_square


def _mark(view: ImageView, box: QRectF, colour: str, name: str) -> None:
    outline = QGraphicsRectItem(box)
    outline.setPen(pg.mkPen(colour, style=Qt.PenStyle.DashLine))
    view.box.addItem(outline, ignoreBounds=True)
    if name:
        is_above = name == "fixed film"
        text = pg.TextItem(name, colour, anchor=(0, int(is_above)), fill=(0, 0, 0, 150))
        text.setPos(box.topLeft() if is_above else box.bottomLeft())
        view.box.addItem(text, ignoreBounds=True)
