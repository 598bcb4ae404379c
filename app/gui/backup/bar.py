"""The line at the window's foot that says what is not yet safe, and when the disk will not do."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from ..remedies import in_window
from ..widgets.basic import ElidedLabel, button, restyle, show_text, tip
from ..widgets.layouts import column, row
from .keeper import BackupKeeper


class BackupBar(QFrame):
    """Hidden while there is neither a backup, nor a real capture that needs one, nor a warning."""

    def __init__(self, keeper: BackupKeeper, choose: Callable[[], object]) -> None:
        super().__init__()
        self._keeper = keeper
        self.state, self.problem = ElidedLabel(), restyle(ElidedLabel(), tone="bad")
        self.room = restyle(ElidedLabel(), tone="warn")
        self.choose = button("Backup…", choose, "Choose where the project is backed up.")
        hint = "Free the disk of what the backup holds."
        self.offload = button("Offload…", lambda: keeper.offload_wanted.emit(None), hint)
        lines = column(self.state, self.problem, self.room, spacing=2)
        layout = row(lines, self.offload, self.choose, grow={0: 1})
        layout.setContentsMargins(14, 0, 8, 6)
        self.setLayout(layout)
        keeper.changed.connect(self._show)
        keeper.session.entries_changed.connect(self._show)
        self.hide()

    def _show(self) -> None:
        status, warning = self._keeper.status, self._keeper.room_warning
        if status.problem or status.same_disk or not status.folder:
            restyle(self.state, tone="warn")
        else:
            restyle(self.state, tone="good" if status.is_safe else "")
        problem = " ".join(in_window(status.problem).split())
        for line, text in (
            (self.state, status.state),
            (self.problem, problem),
            (self.room, warning),
        ):
            show_text(tip(line, text), text)
        self.offload.setVisible(bool(warning and status.folder))
        entries = self._keeper.session.entries.values()
        is_real = any(entry.summary and not entry.simulated for entry in entries)
        self.setVisible(bool(status.folder or status.problem or warning or is_real))
