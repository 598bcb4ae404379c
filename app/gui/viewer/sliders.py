"""The line under the panes: the raw frames, the virtual polarizer, and the invalid pixels' mark."""

from collections.abc import Callable

from PySide6.QtCore import QRectF, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QHideEvent, QIcon, QMouseEvent, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QCheckBox, QSlider

from ....core.findings import FrameKey
from ....reconstruction.display.colours import checks
from ..theme import theme
from ..widgets.basic import ElidedLabel, button, label, tip
from ..widgets.layouts import Card, row
from ..widgets.pane import INVALID_HINT, to_qimage
from .document import Document

HANDLE_PX = 16
PLAY_S = 4.0
"""How long playing takes to go through the frames, as far as they can be read that fast."""
_FRAMES_HINT = "Drag it, or click it and use the arrow keys. Ticks mark the frames of findings."


class MarkedSlider(QSlider):
    """A slider whose handle jumps to a click, with a tick at each of its `marks`."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.marks: list[int] = []
        self.setMinimumSize(80, 22)

    def mousePressEvent(self, event: QMouseEvent, /) -> None:
        self.setSliderDown(True)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent, /) -> None:
        if self.isSliderDown():
            share = (event.position().x() - HANDLE_PX / 2) / (self.width() - HANDLE_PX)
            self.setValue(round(share * self.maximum()))

    def mouseReleaseEvent(self, event: QMouseEvent, /) -> None:
        self.setSliderDown(False)

    def paintEvent(self, event: QPaintEvent, /) -> None:
        with QPainter(self) as painter:
            for mark in self.marks:
                x = HANDLE_PX / 2 + (self.width() - HANDLE_PX) * mark / max(self.maximum(), 1)
                painter.fillRect(QRectF(x - 1.5, 0, 3, self.height()), QColor(theme().warn))
        super().paintEvent(event)


class SliderBar(Card):
    frame_chosen = Signal()

    def __init__(self, is_drawing: Callable[[], bool]) -> None:
        super().__init__()
        self._document: Document | None = None
        self._keys: list[FrameKey | str] = []
        self._is_drawing = is_drawing
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._advance)
        self.play = button("Play", hint="Run through the frames, to see what moves or flickers.")
        self.play.setCheckable(True)
        self.play.setStyleSheet("QPushButton { padding: 2px 10px; }")
        self.play.toggled.connect(self._set_playing)
        self.frames = MarkedSlider()
        self.frames.valueChanged.connect(self._on_frame)
        self.frames.sliderPressed.connect(lambda: self.go_to(self.frame))
        self.frame_name = ElidedLabel()
        self.frame_name.setFixedWidth(190)
        hint = "The angle of an ideal polarizer, in degrees counter-clockwise from the rows."
        self.polarizer = tip(MarkedSlider(), hint)
        self.polarizer.setMaximum(179)
        angle = label("0°")
        angle.setFixedWidth(36)
        self.polarizer.valueChanged.connect(lambda value: angle.setText(f"{value}°"))
        hint = f"{INVALID_HINT} Untick it to see the values that were estimated there."
        self.invalid = tip(QCheckBox("Mark invalid"), hint)
        self.invalid.setChecked(True)
        self.invalid.setIcon(QIcon(QPixmap.fromImage(to_qimage(checks((16, 16))))))
        self.invalid.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        frames = label("Frames", "muted"), self.play, self.frames, self.frame_name
        polarizer = label("Virtual polarizer", "muted"), self.polarizer, angle
        layout = row(*frames, *polarizer, self.invalid, grow={2: 2, 5: 1})
        layout.setContentsMargins(10, 4, 10, 4)
        self.setLayout(layout)

    @property
    def frame(self) -> FrameKey | str:
        return self._keys[self.frames.value()] if self._keys else 0

    def show_document(self, document: Document) -> None:
        """The frame stays the same one, if this document has it."""
        before, info = self.frame, document.maps.info
        self._document, self._keys = document, list(document.frames)
        named = {*info.frames_left_out, *(key for one in info.findings for key in one.frames)}
        self.frames.marks = [index for index, key in enumerate(self._keys) if key in named]
        self.play.setChecked(False)
        with QSignalBlocker(self.frames):
            self.frames.setMaximum(max(len(self._keys) - 1, 0))
            self.frames.setValue(self._keys.index(before) if before in self._keys else 0)
        hint = _FRAMES_HINT if self._keys else "The capture is not beside these maps."
        tip(self.frames, hint).update()
        for widget in (self.play, self.frames):
            widget.setEnabled(bool(self._keys))
        self._name_frame()

    def go_to(self, key: FrameKey | str) -> None:
        if key in self._keys:
            self.play.setChecked(False)
            self.frames.setValue(self._keys.index(key))
            self._on_frame()

    def hideEvent(self, event: QHideEvent, /) -> None:
        self.play.setChecked(False)

    def _on_frame(self) -> None:
        self._name_frame()
        self.frame_chosen.emit()

    def _name_frame(self) -> None:
        text = "not at hand"
        if self._document and self._keys:
            place = f"{self.frames.value() + 1}/{len(self._keys)}"
            text = f"{place}:  {self._document.frame_title(self.frame)}"
        tip(self.frame_name, text).setText(text)

    def _set_playing(self, wanted: bool) -> None:
        if wanted:
            self._timer.start(round(1000 * min(max(PLAY_S / len(self._keys), 0.03), 0.5)))
        else:
            self._timer.stop()

    def _advance(self) -> None:
        """No frame is skipped, but for the RGB frame, which would flash."""
        if not self._is_drawing():
            count = len(self._keys) - ("rgb" in self._keys)
            self.frames.setValue((min(self.frames.value(), count - 1) + 1) % count)
