"""Framing: the scene's description, the live view, and the camera's controls."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QSplitter, QWidget

from ....reconstruction.display.framing import NO_AIDS, FramePreview, FramingAids
from ..devices.rate import NO_VALUE
from ..widgets.basic import button, label, tip
from ..widgets.image_view import ImageView, link_views
from ..widgets.layouts import STRETCH, card, column, row, side_panel
from ..widgets.row_card import RowCard
from ..widgets.scene_form import SceneForm
from .camera_panel import CameraPanel
from .ghost import GhostSwitch
from .look_pane import LookPane
from .loupe import Loupe
from .metering_area import MeteringArea


def _switch(text: str, hint: str, is_on: bool = False) -> QCheckBox:
    switch = tip(QCheckBox(text), hint)
    switch.setChecked(is_on)
    switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return switch


class FramingScreen(QSplitter):
    aids_changed = Signal()

    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=8)
        self.scene = SceneForm()
        self.view = ImageView()
        self.area = MeteringArea(self.view)
        self.camera = CameraPanel(self.area)
        self.loupe, self.look = Loupe(self.view), LookPane()
        self._beside = QWidget()
        self._beside.setLayout(column(self.look, self.loupe, grow={0: 2, 1: 1}))
        self._pictures = row(self.view, self._beside, grow={0: 6})
        self.look.shown_changed.connect(self._share_room)
        link_views([self.view, self.look.pane.view])
        self._best_sharpness = 0.0
        pen = pg.mkPen((255, 255, 255, 170), style=Qt.PenStyle.DashLine)
        self._lines: Any = pg.PlotCurveItem(pen=pen, connect="pairs")
        self.view.box.addItem(self._lines, ignoreBounds=True)
        tools = self._tools()
        self.clear()

        carried = label("These carry over to the next scene.", "muted", wrap=True)
        self.row_card = RowCard(self.scene, carried)
        items = label("Scene", "heading"), self.scene, self.row_card, carried
        described = column(*items, margin=10, grow={1: 1, 2: 1})
        self.addWidget(side_panel(230, card(described)))
        self.addWidget(card(column(tools, self._pictures, margin=8, spacing=6, grow={1: 1})))
        self.addWidget(side_panel(300, self.camera))
        self.setStretchFactor(1, 1)
        self.setSizes([250, 800, 310])

    def _tools(self) -> QHBoxLayout:
        self.clipping = _switch("Clipping", "Paint clipped pixels pink.", True)
        hint = "Show where the frame is cut into four training images."
        self.quadrants = _switch("Quadrants", hint, True)
        self.quadrants.toggled.connect(self._lines.setVisible)
        hint = "Focus peaking: paint edges green that are sharp on the sensor's own pixels."
        self.peaking = _switch("Peaking", hint)
        self.loupe_switch = _switch("Loupe", "Show the sensor's own pixels where you click.")
        self.loupe_switch.toggled.connect(self.loupe.set_shown)
        self.loupe_switch.toggled.connect(self._share_room)
        self.ghost = GhostSwitch(self.view)
        for signal in (self.view.moved, self.loupe.moved):
            signal.connect(self.reset_sharpness)
        for signal in (self.peaking.toggled, self.loupe.moved, self.ghost.changed):
            signal.connect(lambda *_: self.aids_changed.emit())
        self.sharpness = tip(
            label(),
            "The strength of edges in the loupe, or else in the middle of what you see, in percent "
            "of the brightness. Focus for the highest number. Moving either resets the best.",
        )
        switches = self.clipping, self.quadrants, self.peaking, self.loupe_switch, self.ghost
        fit = button("Fit", self._fit, "Show the whole frame.")
        return row(*switches, STRETCH, self.sharpness, fit, spacing=10)

    def aids(self) -> FramingAids:
        """None while another screen or page shows the camera."""
        if not self.isVisible():
            return NO_AIDS
        return FramingAids(self.peaking.isChecked(), self.ghost.ghost, self.loupe.pixel_window())

    def clear(self) -> None:
        self.view.clear("Waiting for the first frame…")
        self.sharpness.setText(f"Sharpness {NO_VALUE}")
        self.camera.clear()
        self.loupe.show_pixels(None)
        self.look.clear()

    def _fit(self) -> None:
        self.view.fit()
        self.view.moved.emit()

    def _share_room(self) -> None:
        """A quick look gets as much as the live view, and the loupe alone less."""
        self._beside.setVisible(bool(self.look.look) or self.loupe_switch.isChecked())
        self._pictures.setStretch(1, 6 if self.look.look else 4)
        self.look.pane.view.follow(self.view)
        self.reset_sharpness()  # it is measured in the loupe, whose size has changed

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
        self.loupe.show_pixels(preview.loupe)
