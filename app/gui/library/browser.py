"""Finding captures: the search, filters, order and groups, shown as cards or as a table."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import (
    QEvent,
    QItemSelectionModel,
    QModelIndex,
    QObject,
    QSignalBlocker,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractItemView, QApplication, QLineEdit, QStackedWidget

from ..preferences import Preferences
from ..widgets.basic import button, choice_box, label, make_exclusive, tip
from .arranging import GroupHeading, Grouping, group_key, in_groups, in_order
from .cards import COLUMNS, CaptureCard, columns_of, search_terms
from .model import LibraryModel
from .sheet import Sheet
from .table import CaptureTable

FILTERS = ("all", "kept", "rejected", "partial", "unreviewed", "damaged")
GROUPINGS = {"No groups": "none", "By object": "object", "By burst": "burst"}
SEARCH_HINT = (
    "Words from the cards and the table: a name, object, field or date, or clipping, no RGB, "
    'retake, not exported. "Quotes" keep words together, and pose:3 looks in one column.'
)


class Browser(QStackedWidget):
    """The sheet and the table, with one selection. The page lays out their controls."""

    changed = Signal()
    """Other captures are shown, or selected."""

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self._cards: list[CaptureCard] = []
        self._if_empty = ""
        self.model = LibraryModel(self)
        self.sheet, self.table = self.views = Sheet(self.model), CaptureTable(self.model)
        self.empty = label(role="muted")
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        for view in self.views:
            self._adopt(view)
        # Or the header would ask every row whether it is selected, for each column.
        self.table.horizontalHeader().setSelectionModel(QItemSelectionModel(self.model, self))
        self.addWidget(self.empty)
        self._make_controls()
        self.model.selection.selectionChanged.connect(self.changed)
        self.table.horizontalHeader().sectionClicked.connect(self._sort_by_column)

    def _adopt(self, view: QAbstractItemView) -> None:
        view.setModel(self.model)
        view.setSelectionModel(self.model.selection)
        view.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        view.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        view.clicked.connect(self.select_under_heading)
        view.installEventFilter(self)
        self.addWidget(view)

    def _make_controls(self) -> None:
        recall = self._preferences.get
        search = QLineEdit(
            clearButtonEnabled=True, placeholderText="Search: mug, clipping, no RGB, pose:3"
        )
        self.search = tip(search, SEARCH_HINT)
        self.search.setMinimumSize(160, 28)
        self.search.setMaximumWidth(340)
        self.search.textChanged.connect(self._rearrange)
        self.search.returnPressed.connect(self.take_focus)
        self.filters = {
            name: button("", self._rearrange, f"Show {name} captures.") for name in FILTERS
        }
        self.looks = {
            "cards": button("Cards", self._change_look, "T changes between cards and table."),
            "table": button("Table", self._change_look, "T changes between cards and table."),
        }
        for choices, chosen in ((self.filters, "all"), (self.looks, recall("library/look", ""))):
            make_exclusive(self, choices.values())
            choices.get(chosen, self.looks["cards"]).setChecked(True)
        hint = "A click on a group's heading selects all its captures."
        self.grouping = choice_box(GROUPINGS, hint, recall("library/groups", "none"))
        self.order = choice_box(_orders(COLUMNS), "The order of the captures.", "taken")
        self.order.setMaximumWidth(180)
        self._is_descending = True
        self.reverse = button("⇅", self._reverse, "Reverse the order.")
        self.grouping.currentIndexChanged.connect(self._rearrange)
        self.order.currentIndexChanged.connect(self._on_order_chosen)
        for box in (self.grouping, self.order):
            box.setMinimumHeight(28)
            box.activated.connect(self.take_focus)  # or K and X would go to the box

    @property
    def view(self) -> QAbstractItemView:
        return self.table if self.looks["table"].isChecked() else self.sheet

    def take_focus(self) -> None:
        (self.currentWidget() or self).setFocus()

    def show_cards(self, cards: Mapping[Path, CaptureCard], if_empty: str) -> None:
        """If the selected captures all leave the view, the one that followed them is selected."""
        self._cards, self._if_empty = list(cards.values()), if_empty
        before, selected = self.model.cards, self.model.selected
        scrolled = self.view.verticalScrollBar().value()
        if self._arrange():
            if selected and not self.model.selected:
                shown, place = {c.entry.path for c in self.model.cards}, before.index(selected[0])
                nearest = (card.entry.path for card in (*before[place:], *before[:place][::-1]))
                if path := next((path for path in nearest if path in shown), None):
                    self.model.go_to(path)
            if self.isVisible() or scrolled:
                self.view.doItemsLayout()
                self.view.verticalScrollBar().setValue(scrolled)
        self.changed.emit()

    def select_groups(self, grouping: Grouping) -> None:
        """Widen the selection to the whole bursts or objects that it touches."""
        keys = {group_key(card, grouping) for card in self.model.selected} - {""}
        cards = (card for card in self.model.cards if group_key(card, grouping) in keys)
        self.model.select({card.entry.path for card in cards}, adding=True)

    def swap_look(self) -> None:
        self.looks["cards" if self.view is self.table else "table"].click()

    def eventFilter(self, watched: QObject, event: QEvent, /) -> bool:
        """A letter would jump to a name that begins with it, and so change the selection."""
        if not (isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress):
            return False
        is_chord = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        return event.text().isalnum() and not is_chord

    def select_under_heading(self, index: QModelIndex) -> None:
        if index.isValid() and isinstance(row := self.model.rows[index.row()], GroupHeading):
            adding = bool(QApplication.keyboardModifiers() & Qt.KeyboardModifier.ControlModifier)
            self.model.select({card.entry.path for card in row.cards}, adding)

    def _on_order_chosen(self) -> None:
        self._is_descending = self.order.currentData() == "taken"
        self._rearrange()

    def _reverse(self) -> None:
        self._is_descending = not self._is_descending
        self._rearrange()

    def _sort_by_column(self, place: int) -> None:
        if place == self.order.currentIndex():
            self._reverse()
        else:
            self.order.setCurrentIndex(place)

    def _change_look(self) -> None:
        self._rearrange()
        self.take_focus()
        self.view.scrollTo(self.model.selection.currentIndex().siblingAtColumn(0))

    def _rearrange(self) -> None:
        self._preferences.set("library/look", "table" if self.view is self.table else "cards")
        self._preferences.set("library/groups", self.grouping.currentData())
        if self._arrange():
            self.view.scrollToTop()
        self.changed.emit()

    def _arrange(self) -> bool:
        """Filter, sort and group the cards. Returns whether any row has moved."""
        wanted = next(name for name, choice in self.filters.items() if choice.isChecked())
        cards = [card for card in self._cards if wanted == "all" or card.entry.status == wanted]
        for term in search_terms(self.search.text()):
            cards = [card for card in cards if card.matches(term)]
        if (columns := columns_of(self._cards)) != self.model.columns:
            self._offer_orders(columns)
        grouping = self.grouping.currentData()
        cards = in_order(cards, self.order.currentData(), self._is_descending)
        self.sheet.setUniformItemSizes(grouping == "none")
        has_moved = self.model.show_rows(in_groups(cards, grouping), columns)
        way = Qt.SortOrder.DescendingOrder if self._is_descending else Qt.SortOrder.AscendingOrder
        self.table.horizontalHeader().setSortIndicator(self.order.currentIndex(), way)
        if self.view is self.table:
            self.table.fit()
        self.view.viewport().update()
        self.empty.setText("No capture matches." if self._cards else self._if_empty)
        self.setCurrentWidget(self.view if cards else self.empty)
        return has_moved

    def _offer_orders(self, columns: list[str]) -> None:
        chosen = self.order.currentData()
        with QSignalBlocker(self.order):
            self.order.clear()
            for text, column in _orders(columns).items():
                self.order.addItem(text, column)
            self.order.setCurrentIndex(columns.index(chosen if chosen in columns else "taken"))


def _orders(columns: Sequence[str]) -> dict[str, str]:
    return {f"Sort by: {name}": name for name in columns}
