"""The form in which the board is chosen, previewed, saved for printing, or recognised."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QLayout, QWidget

from ....calibration.geometry.board import (
    COUNT_LIMITS,
    DEFAULT_BOARD,
    DICTIONARIES,
    SQUARE_LIMITS_MM,
    Board,
    board_image,
    paper_for,
    parse_board,
)
from ....calibration.geometry.recognition import SeenBoard
from ....core.errors import InputError
from ..remedies import in_window
from ..widgets.basic import button, choice_box, label, number_box, restyle, show_value, tip
from ..widgets.dialogs import FormDialog
from ..widgets.image_view import ImageView
from ..widgets.layouts import column, form, row

PREVIEW_SIDE_PX = 900
_MEASURE = "Measure the print with a ruler. An error in its size goes straight into every distance."
_HOLD = "Hold the whole board before the middle camera, with its margin in view."


class _LengthBox(QDoubleSpinBox):
    """The length of up to so many `squares`, in mm. It is empty until that is known."""

    def __init__(self, hint: str, squares: int) -> None:
        super().__init__(decimals=3, maximum=squares * SQUARE_LIMITS_MM[1])
        self.setMinimumHeight(26)
        tip(self, hint).setKeyboardTracking(False)

    def textFromValue(self, value: float, /) -> str:
        return super().textFromValue(value) if value else ""

    def with_unit(self) -> QLayout:
        return row(self, label("mm"), spacing=6, grow={0: 1})


class BoardDialog(FormDialog):
    print_wanted = Signal(object)
    """This `Board` is to be saved as a PDF."""

    def __init__(self, parent: QWidget, board: Board, use: Callable[[Board], object]) -> None:
        kinds = {"ChArUco, with markers": True, "Plain chessboard": False}
        self.kind = choice_box(kinds, "A ChArUco board may be partly out of view.")
        hint = "Count black and white squares, not corners."
        self.columns, self.rows = (number_box(*COUNT_LIMITS, 0, "", hint) for _ in range(2))
        self.square = _LengthBox("The side of one square, as printed.", 1)
        self.span = _LengthBox("A longer stretch measures more truly.", COUNT_LIMITS[1])
        self.marker = _LengthBox("The side of a marker, with its black border.", 1)
        self.dictionary = choice_box({name: name for name in DICTIONARIES}, "The set of markers.")
        self.first_id = number_box(0, 9999, 0, "", "The number of the top left marker: mostly 0.")
        self.inverted = QCheckBox("White on black")
        self.preview, self.live = ImageView(), ImageView()
        self.preview.setMinimumSize(420, 300)
        self.live.hide()
        self.summary, self.seen = label(role="muted", wrap=True), label(wrap=True)
        hint = "The middle camera reads its squares and markers. It needs the rig connected."
        self.recognise_button = button("Recognise the board that I hold up", hint=hint)
        self.recognise_button.setCheckable(True)
        self.print_button = button("Save as PDF, to print at 100 %…", self._print)
        for made in (self.recognise_button, self.print_button):
            made.setAutoDefault(False)
        fields = {
            "Kind": self.kind,
            "Squares": row(self.columns, label("across"), self.rows, label("down"), spacing=6),
            "One square": self.square.with_unit(),
            "or a whole row": self.span.with_unit(),
            "Marker": self.marker.with_unit(),
            "Dictionary": self.dictionary,
            "First marker": row(self.first_id, self.inverted, spacing=12, grow={0: 1}),
        }
        left = column(form(fields), label(_MEASURE, "muted", wrap=True), self.print_button)
        for made in (self.recognise_button, self.seen):
            left.addWidget(made)
        left.addStretch()
        right = column(self.preview, self.live, self.summary, grow={0: 1, 1: 1})
        body = row(left, right, spacing=16, grow={0: 4, 1: 5})
        super().__init__(parent, "The board", "Use this board", lambda: use(self.board()), body)
        self.resize(840, 520)
        self._marker_share = DEFAULT_BOARD.marker_mm / DEFAULT_BOARD.square_mm
        self._fill(board, board.marker_mm / board.square_mm, board.square_mm)
        for box in (self.kind, self.dictionary):
            box.currentIndexChanged.connect(self._show_board)
        for box in (self.columns, self.rows, self.square, self.first_id):
            box.valueChanged.connect(self._show_board)
        self.inverted.clicked.connect(self._show_board)
        self.span.valueChanged.connect(lambda mm: self.square.setValue(mm / self.columns.value()))
        self.marker.valueChanged.connect(self._on_marker_typed)
        self.recognise_button.toggled.connect(self._show_live)

    def board(self) -> Board:
        """The board as the form has it. Raises `InputError` if there can be no such board."""
        for box in (self.columns, self.rows, self.span, self.square, self.marker, self.first_id):
            box.interpretText()  # a number that is still being typed
        if not self.square.value():
            self.square.setFocus()
            raise InputError("The size of a square cannot be seen.", "Measure it, and type it in.")
        return self._sized(self.square.value())

    def show_seen(self, seen: SeenBoard | None, is_settled: bool) -> None:
        """Say what the camera sees; once that is settled, fill the form in, all but the size."""
        if not (seen and self.recognise_button.isChecked()):
            return
        text, tone = f"This looks like {seen.description}.", ""
        if is_settled:
            self.recognise_button.setChecked(False)
            self._fill(seen, seen.marker_share, 0)
            self.square.setFocus()
            self.square.selectAll()
            count = "" if seen.is_whole else " Its rim was not seen, so count the squares."
            text, tone = f"This is {seen.description}.{count} Now measure a square.", "warn"
        restyle(self.seen, tone=tone).setText(text)

    def _sized(self, square_mm: float) -> Board:
        dictionary = self.dictionary.currentData() if self.kind.currentData() else ""
        counts = int(self.columns.value()), int(self.rows.value())
        marker_mm = round(self._marker_share * square_mm, 3)
        markers = dictionary, int(self.first_id.value()), self.inverted.isChecked()
        return parse_board(Board(*counts, square_mm, marker_mm, *markers).text)

    def _fill(self, board: Board | SeenBoard, marker_share: float, square_mm: float) -> None:
        self._marker_share = marker_share or self._marker_share
        show_value(self.columns, board.columns)
        show_value(self.rows, board.rows)
        show_value(self.square, square_mm)
        show_value(self.first_id, board.first_id)
        self.inverted.setChecked(board.is_inverted)
        with QSignalBlocker(self.kind), QSignalBlocker(self.dictionary):
            self.kind.setCurrentIndex(0 if board.dictionary else 1)
            self.dictionary.setCurrentText(board.dictionary or DEFAULT_BOARD.dictionary)
        self._show_board()

    def _on_marker_typed(self, marker_mm: float) -> None:
        self._marker_share = marker_mm / self.square.value() or self._marker_share
        self._show_board()

    def _show_board(self) -> None:
        square_mm, has_markers = self.square.value(), bool(self.kind.currentData())
        show_value(self.span, square_mm * self.columns.value())
        show_value(self.marker, square_mm * self._marker_share * has_markers)
        self.marker.setEnabled(has_markers and square_mm > 0)
        for field in (self.dictionary, self.first_id, self.inverted):
            field.setEnabled(has_markers)
        self.problem.hide()
        try:
            board = self._sized(square_mm or 100)  # its pattern does not depend on its size
        except InputError as error:
            self.preview.clear(in_window(error))
            self.summary.clear()
            return
        square_px = PREVIEW_SIDE_PX // max(board.columns, board.rows)
        paper = 0 if board.is_inverted else 255
        image = np.pad(board_image(board, square_px), square_px // 2, constant_values=paper)
        self.preview.set_image(np.dstack([image] * 3), image.shape)
        self.summary.setText(_summary(board) if square_mm else "Its size is still to be measured.")

    def _show_live(self, is_on: bool) -> None:
        self.preview.setVisible(not is_on)
        self.live.setVisible(is_on)
        restyle(self.seen, tone="").setText(_HOLD if is_on else "")

    def _print(self) -> None:
        if self.attempt(lambda: paper_for(self.board())):
            self.print_wanted.emit(self.board())


def _summary(board: Board) -> str:
    try:
        paper = f"fits on {paper_for(board)[0]}"
    except InputError:
        paper = "larger than A0"
    width_mm, height_mm = (1000 * side_m for side_m in board.size_m)
    return f"{width_mm:.4g} × {height_mm:.4g} mm, {paper}.  {board.text}"
