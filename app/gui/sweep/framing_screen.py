"""Framing: the scene's description, the live view, and the camera's controls."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QSplitter

from ....reconstruction.display.framing import FramePreview
from ..widgets.basic import button, label, tip
from ..widgets.image_view import ImageView
from ..widgets.layouts import STRETCH, card, column, row, side_panel
from ..widgets.scene_form import SceneForm
from .camera_panel import CameraPanel


class FramingScreen(QSplitter):
    def __init__(self) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=8)
        self.scene = SceneForm()
        self.camera = CameraPanel()
        self.view = ImageView()
        self.clear()
        self.clipping = tip(QCheckBox("Clipping"), "Paint clipped pixels pink.")
        self.quadrants = tip(
            QCheckBox("Quadrants"), "Show where the frame is cut into four training images."
        )
        self.sharpness = tip(
            label(),
            "The strength of edges in the middle of what you see, in percent of the brightness. "
            "Focus for the highest number. Zooming or panning resets the best.",
        )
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
            STRETCH,
            self.sharpness,
            button("Fit", self.view.fit, "Show the whole frame."),
            spacing=12,
        )
        carried = label("These carry over to the next scene.", "muted", wrap=True)
        described = column(label("Scene", "heading"), self.scene, carried, margin=10, grow={1: 1})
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
        if preview.shape != self.view.shape:
            height, width = preview.shape
            self._lines.setData(
                [width / 2, width / 2, 0, width], [0, height, height / 2, height / 2]
            )
        self.view.show_preview(preview)
        self._best_sharpness = max(self._best_sharpness, preview.sharpness)
        self.sharpness.setText(
            f"Sharpness {preview.sharpness:.1f} (best {self._best_sharpness:.1f})"
        )
        self.camera.show_preview(preview)
