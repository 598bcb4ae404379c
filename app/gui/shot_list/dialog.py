"""The dialog in which a shot list is imported, and its rows are skipped, moved and retaken."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt
from PySide6.QtWidgets import QAbstractItemView, QTableView, QWidget

from ....core.wording import counted
from ....storage.shot_list import RowState, ShotList, read_shot_list
from ....storage.shot_list.stored import after_import
from ..session import Session
from ..widgets import dialogs
from ..widgets.basic import button, label, show_text
from ..widgets.layouts import STRETCH, row
from .keeper import Change, ListKeeper, list_keeper
from .making import MakingDialog
from .table import RowTable

FILE_KINDS = "Shot lists (*.csv *.tsv *.txt);;All files (*)"
NO_LIST = (
    "This project has no shot list. Import a CSV file with a column 'object', or make one from "
    "objects, poses and lighting."
)
WIDEST_COLUMN_PX = 260


def progress_text(keeper: ListKeeper, instrument: str = "") -> str:
    if not keeper.is_ready:
        return "Reading the project…"
    return progress.line(instrument) if (progress := keeper.progress()) else NO_LIST


class ShotListDialog(dialogs.FormDialog):
    """Every change is saved at once."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        summary, news, view = label(role="heading", wrap=True), label(role="muted"), QTableView()
        top, bottom = row(summary, grow={0: 1}), row()
        super().__init__(parent, "Shot list", "Close", lambda: None, top, view, bottom, news)
        self.summary, self.news, self.view = summary, news, view
        self._keeper, self._ids, self.table = list_keeper(session), (), RowTable(self)
        self._shown: object = None
        self.commands = {
            "import": button("Import…", self._ask_for_file, "Replace the list with a CSV file's."),
            "make": button("Make…", self._make, "Add objects × poses × lighting."),
            "next": button("Take next", self._take_next, "Put these rows before all missing ones."),
            "up": button("Up", lambda: self._step(-1), "Move these rows up."),
            "down": button("Down", lambda: self._step(1), "Move these rows down."),
            "skip": button("Skip", self._skip, "Pass these rows over, or take them after all."),
            "retake": button("Retake…", self._retake, "Reject their captures, to take them again."),
            "remove": button("Remove…", self._remove, "Drop these rows. Their captures stay."),
        }
        for name, command in self.commands.items():
            command.setAutoDefault(False)
            (top if name in ("import", "make") else bottom).addWidget(command)
        bottom.addLayout(row(STRETCH), 1)
        view.setModel(self.table)
        view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        view.setWordWrap(False)
        view.setTabKeyNavigation(False)
        view.verticalHeader().setDefaultSectionSize(24)
        view.horizontalHeader().setStretchLastSection(True)
        view.horizontalHeader().setHighlightSections(False)
        view.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        view.horizontalHeader().setResizeContentsPrecision(50)
        view.selectionModel().selectionChanged.connect(self._enable)
        news.hide()
        self.cancel_button.hide()
        self.resize(900, 600)
        self._keeper.changed.connect(self._follow)
        self._follow()
        if self.table.states and (place := self._first_missing()) is not None:
            view.selectRow(place)

    def import_file(self, path: Path) -> None:
        def adopt(shots: ShotList) -> None:
            if self._change(lambda stored: after_import(stored, shots)):
                progress = self._keeper.progress()
                taken = f", {progress.taken_count:,} taken already" if progress else ""
                show_text(self.news, f"{path.name}: {counted(len(shots.rows), 'row')}{taken}.")

        self.news.hide()
        self.problem.hide()
        # The dialog may be closed before the file is read, and the list is then left as it is.
        is_open = [True]
        self.finished.connect(is_open.clear)
        self._keeper.session.disk.submit(
            lambda: read_shot_list(path),
            lambda shots: is_open and adopt(shots),
            lambda error: self.show_problem(error) if is_open else None,
        )

    def _ask_for_file(self) -> None:
        project = self._keeper.session.project
        start = project.folder if project else Path.home()
        if path := dialogs.ask_for_file(self, "Import a shot list", start, FILE_KINDS):
            self.import_file(path)

    def _make(self) -> None:
        MakingDialog(self, self._keeper).open()

    def _change(self, change: Change) -> bool:
        return self.attempt(lambda: self._keeper.change(change))

    def _places(self) -> list[int]:
        spans = self.view.selectionModel().selection()
        tops_and_bottoms = ((spans.at(i).top(), spans.at(i).bottom()) for i in range(spans.count()))
        return sorted({at for top, bottom in tops_and_bottoms for at in range(top, bottom + 1)})

    def _selected(self) -> list[RowState]:
        return [self.table.states[place] for place in self._places()]

    def _selected_ids(self) -> list[str]:
        return [self._ids[place] for place in self._places()]

    def _first_missing(self) -> int | None:
        states = self.table.states
        return next((at for at, state in enumerate(states) if state.status == "missing"), None)

    def _follow(self) -> None:
        self.summary.setText(progress_text(self._keeper))
        progress = self._keeper.progress() if self._keeper.is_ready else None
        if progress is None or progress is not self._shown:
            chosen, had_rows = set(self._selected_ids()), bool(self._ids)
            columns = self.table.columnCount()
            self._shown, self._ids = progress, self._keeper.shots.ids if progress else ()
            self.table.show_states(progress.states if progress else ())
            self._select([at for at, row_id in enumerate(self._ids) if row_id in chosen])
            if not had_rows or columns != self.table.columnCount():
                for at in range(self.table.columnCount() - 1):
                    wanted_px = self.view.sizeHintForColumn(at) + 16
                    title_px = self.view.horizontalHeader().sectionSizeHint(at)
                    self.view.setColumnWidth(
                        at, min(max(wanted_px, title_px, 90), WIDEST_COLUMN_PX)
                    )
        self._enable()

    def _select(self, places: list[int]) -> None:
        selection, members = QItemSelection(), set(places)
        firsts = [at for at in places if at - 1 not in members]
        lasts = [at for at in places if at + 1 not in members]
        for first, last in zip(firsts, lasts, strict=True):
            selection.select(self.table.index(first, 0), self.table.index(last, 0))
        flags, model = QItemSelectionModel.SelectionFlag, self.view.selectionModel()
        model.select(selection, flags.ClearAndSelect | flags.Rows)
        if places:
            model.setCurrentIndex(self.table.index(places[0], 0), flags.NoUpdate)

    def _enable(self) -> None:
        chosen = self._selected()
        for name in ("up", "down", "remove"):
            self.commands[name].setEnabled(bool(chosen))
        for name in ("import", "make"):
            self.commands[name].setEnabled(self._keeper.is_ready)
        waiting = [state for state in chosen if not state.taken]
        for name in ("next", "skip"):
            self.commands[name].setEnabled(bool(waiting))
        are_skipped = waiting and all(state.row.skipped for state in waiting)
        self.commands["skip"].setText("Do not skip" if are_skipped else "Skip")
        self.commands["retake"].setEnabled(any(one.taken or one.unfinished for one in chosen))

    def _move(self, place: int | None, also: Change = lambda shots: shots) -> None:
        ids = self._selected_ids()
        before = self._ids[place] if place is not None and place < len(self._ids) else None
        self._change(lambda shots: also(shots).with_moved(ids, before))

    def _step(self, rows: int) -> None:
        places = self._places()
        self._move(max(places[0] - 1, 0) if rows < 0 else places[-1] + 2)

    def _take_next(self) -> None:
        ids, first = self._selected_ids(), self._first_missing()
        self._move(first, lambda shots: shots.with_skipped(ids, False))

    def _skip(self) -> None:
        waiting = [state for state in self._selected() if not state.taken]
        are_skipped = all(state.row.skipped for state in waiting)
        self._keeper.skip([state.row.id for state in waiting], not are_skipped)

    def _retake(self) -> None:
        chosen = [state for state in self._selected() if state.taken or state.unfinished]
        captures = sum(len(state.taken) + len(state.unfinished) for state in chosen)
        text = f"This rejects {counted(captures, 'capture')}. Nothing is deleted."
        self._confirm("Retake", len(chosen), text, lambda: self._keeper.retake(chosen))

    def _remove(self) -> None:
        ids, text = self._selected_ids(), "No capture is changed."
        self._confirm("Remove", len(ids), text, lambda: self._change(lambda now: now.without(ids)))

    def _confirm(self, verb: str, rows: int, text: str, act: Callable[[], object]) -> None:
        title = f"{verb} {counted(rows, 'row')}?"
        dialogs.FormDialog(self, title, verb, act, label(f"{title} {text}", wrap=True)).open()


def open_shot_list(parent: QWidget, session: Session) -> ShotListDialog:
    dialog = ShotListDialog(parent.window(), session)
    dialog.open()
    return dialog
