"""The viewer's top bar: what is open, how its maps are made, and the tools."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QMenu, QPushButton

from ....export.processing.pictures import caption_for
from ..widgets.basic import button, label, make_exclusive, tip
from ..widgets.layouts import Card, row
from .loading import Loading
from .panes import PaneGrid
from .showing import Showing

CORRECT_HINT = (
    "Undo the wander, drift, spoiled frames and partial clipping that the frames bear out; "
    "otherwise show the plain fit. No file changes; Save keeps the result."
)
METHOD_HINT = "Reconstruct the shot by another method. No file changes; Save keeps the result."


def variant_text(variant: str) -> str:
    return f"the {variant} {'fit' if variant in ('plain', 'corrected') else 'method'}"


def _toggle(text: str, hint: str) -> QPushButton:
    made = button(text, hint=hint)
    made.setCheckable(True)
    return made


def _menu_button(text: str, hint: str, menu: QMenu) -> QPushButton:
    made = button(f"{text} ▾", hint=hint)
    made.setMenu(menu)
    return made


class ViewerToolbar(Card):
    variant_wanted = Signal(str)

    def __init__(self, loading: Loading, grid: PaneGrid, save_menu: QMenu) -> None:
        super().__init__()
        self._loading, self._grid = loading, grid
        self._showing: Showing | None = None
        self.setStyleSheet("QPushButton { padding: 5px 8px; }")
        self.open_menu, self.compare_menu = QMenu(self), QMenu(self)
        self.correct = QCheckBox("Correct")
        self.correct.clicked.connect(
            lambda on: self.variant_wanted.emit("corrected" if on else "plain")
        )
        self.method = QComboBox()
        self.method.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.method.activated.connect(lambda: self.variant_wanted.emit(self.method.currentData()))
        for control in (self.correct, self.method):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.strokes = _toggle("Strokes", "Draw AoLP as strokes, longer where DoLP is higher.")
        self.profile = _toggle("Profile", "Plot the values along a line.")
        self.region = _toggle("Region", "The statistics of a rectangle.")
        self.stop_comparing = button("Stop comparing", hint="Show this capture alone.")
        self.count_buttons = {
            count: button(str(count), partial(grid.set_count, count), "Panes shown at once.")
            for count in (1, 2, 3, 4)
        }
        make_exclusive(self, self.count_buttons.values())
        compare = _menu_button("Compare", "With another capture or method.", self.compare_menu)
        fit = button("Fit", grid.fit, "Show the whole image.")
        save = _menu_button("Save", "Pictures, values, tables and points.", save_menu)
        tools = self.strokes, self.profile, self.region
        self._for_documents = *tools, compare, fit, save
        groups = (
            (self.stop_comparing, compare),
            tools,
            (label("Panes ", "muted"), *self.count_buttons.values(), fit),
        )
        opening = _menu_button("Open", "A capture, maps, or a stack of images.", self.open_menu)
        right = (row(*group, spacing=3) for group in groups)
        items = opening, loading, self.correct, self.method, *right, save
        self.setLayout(row(*items, margin=6, spacing=10, grow={1: 1}))
        loading.changed.connect(self._refresh)
        self._refresh()

    def follow(self, showing: Showing) -> None:
        self._showing = showing
        self._loading.set_caption(caption_for(showing.a.maps))
        self._refresh()

    def _refresh(self) -> None:
        document, grid = self._showing and self._showing.a, self._grid
        for control in self._for_documents:
            control.setEnabled(document is not None)
        for count, choice in self.count_buttons.items():
            choice.setEnabled(count in (2, 3) or not grid.is_comparing)
        self.count_buttons[len(grid.shown)].setChecked(True)
        self.stop_comparing.setVisible(grid.is_comparing)
        is_shot = bool(document and document.maps.info.method)
        self.correct.setVisible(bool(document and not is_shot and not document.maps.info.predicted))
        self.method.setVisible(is_shot)
        if document is None:
            return
        for control, hint in ((self.correct, CORRECT_HINT), (self.method, METHOD_HINT)):
            tip(control, hint if document.frames else "The capture is not beside these maps.")
            control.setEnabled(bool(document.frames) and not self._loading.is_busy)
        if not self._loading.is_busy:
            self.correct.setChecked(document.variant == "corrected")
            self.method.clear()
            for variant in document.variants:
                self.method.addItem(f"Method: {variant}", variant)
            self.method.setCurrentIndex(self.method.findData(document.variant))
