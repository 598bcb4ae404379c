"""What the Help menu does, beyond the manual."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from ...core.version import VERSION
from ..bug_report import save_bug_report
from ..desktop import install_launcher
from ..log import log_path
from .session import Session
from .widgets.basic import label
from .widgets.dialogs import FormDialog
from .widgets.notice import Notice

_ABOUT = (
    f"stokeslab {VERSION}: polarization imaging for the lab.\n\n"
    "The drivers are proven against emulators, and have not yet met a device. Begin with the "
    "manual's page “First day with real hardware”.\n\n"
    "It uses Qt (LGPL-3.0), and elliptec and plyfile (GPL-3.0)."
)


def help_commands(
    window: QWidget, session: Session, notice: Notice
) -> dict[str, Callable[[], object]]:
    """The slots of the commands, by their names in the menus."""

    def offer_report(path: Path) -> None:
        text = f"The log and the settings are bundled in {path}"
        notice.offer(text, "Show the folder", lambda: _show(path.parent))

    def report() -> None:
        session.save()
        folder = session.project.folder if session.project else None
        session.disk.submit(lambda: save_bug_report(folder), offer_report)

    def launcher() -> None:
        session.disk.submit(
            lambda: install_launcher(overwrite=True),
            lambda places: notice.tell(f"Installed {' and '.join(map(str, places))}"),
        )

    def about() -> None:
        text = label(_ABOUT, wrap=True)
        dialog = FormDialog(window, "About stokeslab", "Close", lambda: None, text)
        dialog.cancel_button.hide()
        dialog.open()

    return {
        "report": report,
        "launcher": launcher,
        "about": about,
        "log": lambda: _show(log_path()),
    }


def _show(path: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))
