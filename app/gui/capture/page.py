"""The Capture page: one of four stages, above the step bar."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from ....reconstruction.framing import FramePreview, Window
from ..widgets.basic import column
from ..widgets.notice import Notice
from .connect_stage import ConnectStage
from .framing_stage import FramingStage, show_frame
from .result_stages import ReviewStage, SweepStage
from .step_bar import Step, StepBar


class CapturePage(QWidget):
    step_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.connection = ConnectStage()
        self.framing = FramingStage()
        self.sweep = SweepStage()
        self.review = ReviewStage()
        self.bar = StepBar()
        self.offer = Notice()
        self._stages: dict[str, QWidget] = {
            "connect": self.connection,
            "framing": self.framing,
            "sweep": self.sweep,
            "review": self.review,
        }
        self._stack = QStackedWidget()
        for stage in self._stages.values():
            self._stack.addWidget(stage)
        layout = column(self.offer, self._stack, self.bar)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.step = Step("connect", "")
        self.show_step(self.step)

    def show_step(self, step: Step) -> None:
        arrived, self.step = step.stage != self.step.stage, step
        self._stack.setCurrentWidget(self._stages[step.stage])
        self.framing.camera.setEnabled("start" in step.commands)
        self.connection.setEnabled(not step.running)
        self.bar.setVisible(bool(step.title))
        self.bar.show_step(step, self.isVisible())
        if arrived:
            self.setFocus()  # not a text field, which would swallow the space bar
        self.step_changed.emit()

    def show_preview(self, preview: FramePreview) -> None:
        if self.step.stage == "framing":
            self.framing.show_preview(preview)
        elif self.step.stage == "sweep":
            show_frame(self.sweep.camera.view, preview)

    def visible_window(self) -> Window | None:
        view = self.framing.view if self.step.stage == "framing" else self.sweep.camera.view
        return view.visible_window()

    def showEvent(self, event: QShowEvent, /) -> None:
        self.bar.show_step(self.step, True)
        self.setFocus()

    def hideEvent(self, event: QHideEvent, /) -> None:
        """On another page, the space bar must not start a sweep, nor Esc stop one."""
        self.bar.show_step(self.step, False)
