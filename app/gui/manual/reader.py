"""The manual's window: contents or search results, the page, and the way back."""

from collections.abc import Mapping

from PySide6.QtCore import QEvent, Qt, QUrl
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QTreeWidget, QTreeWidgetItem, QWidget

from ....core.wording import counted
from ..widgets.basic import button, label, show_text
from ..widgets.layouts import column, row
from .pages import AT_THE_BENCH, excerpt, search, sections_of
from .view import MarkdownView

LINK_ROLE = Qt.ItemDataRole.UserRole
LISTED_RESULTS = 60
SIZE_PX = 1100, 820


class ManualReader(QWidget):
    """A window of its own, so that it can stand beside the screen that it explains."""

    def __init__(self, parent: QWidget, pages: Mapping[str, str]) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Manual – stokeslab")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._pages, self._sections = pages, sections_of(pages)
        self.link = ""
        """The place that was last opened, as page.md#anchor."""
        self._behind: list[tuple[str, int]] = []  # each with how far it was scrolled
        self._ahead: list[tuple[str, int]] = []
        self.view = MarkdownView()
        self.view.anchorClicked.connect(self._follow)
        self.search = QLineEdit(clearButtonEnabled=True, placeholderText="Search the manual")
        self.search.setMinimumHeight(28)
        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(self._open_next_result)
        self.found = label(role="muted")
        self.entries = QTreeWidget()
        self.entries.setHeaderHidden(True)
        self.entries.setIndentation(14)
        self.entries.setProperty("role", "page")
        self.entries.setFixedWidth(290)
        for signal in (self.entries.itemClicked, self.entries.currentItemChanged):
            signal.connect(lambda item, _: item and self._open_entry(item))
        self.back_button = button("← Back", self.back, "Alt+Left")
        self.forward_button = button("Forward →", self.forward, "Alt+Right")
        moves = row(self.back_button, self.forward_button)
        side = column(moves, self.search, self.found, self.entries)
        self.setLayout(row(side, self.view, margin=8, grow={1: 1}))
        keys = QKeySequence.StandardKey
        for key, slot in {
            keys.Back: self.back,
            keys.Forward: self.forward,
            keys.Find: self._begin_search,
            keys.Cancel: self.close,
        }.items():
            QShortcut(key, self, slot)
        room = parent.screen().availableGeometry()
        self.resize(min(SIZE_PX[0], room.width() - 40), min(SIZE_PX[1], room.height() - 60))
        self._fill()

    def open_link(self, link: str) -> None:
        if self.link and link != self.link:
            self._behind.append(self._place())
            self._ahead.clear()
        self._show(link)

    def back(self) -> None:
        self._travel(self._behind, self._ahead)

    def forward(self) -> None:
        self._travel(self._ahead, self._behind)

    def changeEvent(self, event: QEvent, /) -> None:
        """The page's colours are part of its text, so another theme renders it again."""
        if event.type() == QEvent.Type.PaletteChange and self.isVisible() and self.link:
            (link, scrolled), self.link = self._place(), ""
            self._show(link, scrolled)

    def _place(self) -> tuple[str, int]:
        return self.link, self.view.verticalScrollBar().value()

    def _travel(self, source: list[tuple[str, int]], other: list[tuple[str, int]]) -> None:
        if source:
            other.append(self._place())
            self._show(*source.pop())

    def _follow(self, url: QUrl) -> None:
        self.open_link(f"{url.path() or _page_of(self.link)}#{url.fragment()}")

    def _show(self, link: str, scrolled: int | None = None) -> None:
        page, _, anchor = link.partition("#")
        if page != _page_of(self.link):
            self.view.show_markdown(self._pages[page], self._pages)
        self.link, start = link, self.view.headings.get(anchor, 0)
        self.view.scroll_to(start)
        self.view.mark(self.search.text().split(), start)
        if scrolled is not None:
            self.view.verticalScrollBar().setValue(scrolled)
        self.back_button.setEnabled(bool(self._behind))
        self.forward_button.setEnabled(bool(self._ahead))
        self._select_entry()

    def _begin_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _open_entry(self, item: QTreeWidgetItem) -> None:
        if link := item.data(0, LINK_ROLE):
            self.open_link(link)

    def _open_next_result(self) -> None:
        current, first = self.entries.currentItem(), self.entries.topLevelItem(0)
        if self.search.text().strip() and first:
            self.entries.setCurrentItem((current and self.entries.itemBelow(current)) or first)

    def _fill(self) -> None:
        self.entries.blockSignals(True)
        self.entries.clear()
        self.entries.blockSignals(False)
        words = self.search.text().split()
        self.entries.setRootIsDecorated(not words)
        if words:
            self._list_results(words)
        else:
            self._list_contents()
            self.view.setExtraSelections([])

    def _list_results(self, words: list[str]) -> None:
        results = search(self._sections, words)
        count = f"Found in {counted(len(results), 'section')}" if results else "Nothing was found"
        more = f"; the first {LISTED_RESULTS}" if len(results) > LISTED_RESULTS else ""
        show_text(self.found, count + more)
        for one in results[:LISTED_RESULTS]:
            place = " · ".join(dict.fromkeys((one.title, one.page_title)))
            _entry(self.entries, f"{place}\n{excerpt(one, words[0])}", one.link)

    def _list_contents(self) -> None:
        self.found.hide()
        groups: dict[bool, QTreeWidgetItem] = {}
        page = None
        for one in self._sections:
            if one.level == 1:
                leads = one.link.startswith(AT_THE_BENCH)
                if leads not in groups:
                    groups[leads] = _entry(self.entries, "At the bench" if leads else "Reference")
                    groups[leads].setFlags(Qt.ItemFlag.NoItemFlags)
                    (bold := self.entries.font()).setBold(True)
                    groups[leads].setFont(0, bold)
                page = _entry(self.entries, one.title, one.link)
            elif one.level == 2 and page:
                _entry(page, one.title, one.link)
        self._select_entry()

    def _select_entry(self) -> None:
        """In the contents, select the open section, or else its page."""
        if self.search.text().strip() or not self.link:
            return
        every = Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive
        items = {item.data(0, LINK_ROLE): item for item in self.entries.findItems("", every)}
        page = next(one for link, one in items.items() if _page_of(link) == _page_of(self.link))
        self.entries.blockSignals(True)
        page.setExpanded(True)
        self.entries.setCurrentItem(items.get(self.link, page))
        self.entries.blockSignals(False)


def _page_of(link: str) -> str:
    return link.partition("#")[0]


def _entry(parent: QTreeWidget | QTreeWidgetItem, text: str, link: str = "") -> QTreeWidgetItem:
    item = QTreeWidgetItem(parent)
    item.setText(0, text)
    item.setData(0, LINK_ROLE, link)
    return item
