"""The main window: its pages, and what ties them together."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6 import QtWidgets
from PySide6.QtCore import QByteArray, Qt, QUrl
from PySide6.QtGui import QCloseEvent, QDesktopServices, QDragEnterEvent, QDropEvent

from ...storage.project import RECORD_NAME
from ..bug_report import save_bug_report
from . import chime
from .backup.bar import BackupBar
from .backup.keeper import backup_keeper
from .calibrate.flow import CalibrateFlow
from .calibrate.page import CalibratePage
from .devices.controller import Controller, Instrument, RigController, SweepController
from .input_guard import InputGuard
from .launcher import Launcher
from .library.page import LibraryPage
from .menus import build_menus
from .operator_call import OperatorCall
from .preferences import Preferences
from .project_tasks import ProjectTasks
from .rig.flow import RigFlow
from .rig.page import RigPage
from .rig.settings_form import needs_reconnecting
from .rig.shooting import Shooting
from .session import Session
from .settings_dialog import SettingsDialog
from .shot_list.dialog import open_shot_list
from .shot_list.keeper import list_keeper
from .sweep.flow import SweepFlow
from .sweep.page import SweepPage
from .theme import THEMES, apply_theme
from .viewer.page import ViewerPage
from .widgets import dialogs
from .widgets.basic import ElidedLabel, label, restyle, tip
from .widgets.layouts import STRETCH, card, column, row
from .widgets.notice import Notice
from .widgets.simulation_bar import SimulationBar
from .widgets.step_bar import StepPage

FILE_KINDS = "Captures, maps and stacks (*.h5 *.hdf5 *.tif *.tiff *.npy);;All files (*)"
KEPT_ON_CLOSING = {
    "sweep": "A sweep is running. Its frames so far are kept, and it can be resumed later.",
    "export": "A training set is being exported. The same export goes on from here next time.",
    "rig": "The rig is at work. The shots that it has taken are kept.",
    "work on the files": "The project is being reprocessed, verified, archived or offloaded. "
    "Stopping loses nothing: the same command goes on from here next time.",
    "calibration": "A calibration step is running. The finished steps and the geometry's views "
    "are kept, and the wizard goes on at this step next time.",
}


class MainWindow(QtWidgets.QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.guard = InputGuard(self)
        self.preferences = Preferences()
        self.session = Session(self)
        self.sweep = SweepPage()
        self.rig = RigPage()
        self.library = LibraryPage(self.session)
        self.viewer = ViewerPage(self.session, self.library.shown_paths)
        self.sweep_devices = SweepController(self.sweep.station, self.session)
        self.rig_devices = RigController(self.rig.station, self.session)
        self.controllers: dict[Instrument, Controller] = {
            "sweep": self.sweep_devices,
            "rig": self.rig_devices,
        }
        self.sweep_flow = SweepFlow(self.sweep, self.sweep_devices, self.session)
        self.rig_flow = RigFlow(self.rig, self.rig_devices, self.session)
        self.shooting = Shooting(self.rig_flow, self.sweep_devices)
        self.calibrate = CalibratePage(self.rig.station)
        self.wizards = CalibrateFlow(self.calibrate, self.controllers, self.session)
        self.launcher = Launcher(self.sweep_flow, self.rig_flow, self.session, self.preferences)
        self.project_tasks = ProjectTasks(self, self.session, self.preferences)
        self.backup_bar = BackupBar(backup_keeper(self.session), self.project_tasks.choose_backup)
        self.simulation_bar = SimulationBar()
        self.notice = Notice()
        self.operator_call = OperatorCall(self.show_page)
        self._may_close = False
        self._lay_out()
        self.commands = build_menus(self, self.titled_pages, self._slots(), self.viewer.save_menu)
        self._connect_pages()
        self._recall_layout()
        self._show_project()
        self._show_devices()
        self.setAcceptDrops(True)

    def _lay_out(self) -> None:
        self.tabs = QtWidgets.QTabBar(drawBase=False, expanding=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.pages = QtWidgets.QStackedWidget()
        self.titled_pages: dict[str, QtWidgets.QWidget] = {
            "Sweep": self.sweep,
            "Rig": self.rig,
            "Calibrate": self.calibrate,
            "Library": self.library,
            "Viewer": self.viewer,
        }
        for title, page in self.titled_pages.items():
            self.tabs.addTab(title)
            self.pages.addWidget(page)
        self.tabs.currentChanged.connect(self.pages.setCurrentIndex)
        self.activity = ElidedLabel("muted")
        self.project_name = ElidedLabel("heading")
        self.project_name.setMaximumWidth(300)
        self.kept = label(role="muted")
        self.goal = QtWidgets.QProgressBar(textVisible=False)
        tip(self.goal, "Kept captures, against the project's goal.")
        self.goal.setFixedWidth(90)
        self.devices = label()
        status = (self.project_name, self.kept, self.goal, self.devices)
        top = row(self.tabs, self.activity, STRETCH, *status, spacing=14)
        top.setContentsMargins(8, 0, 14, 0)
        body = column(self.notice, self.operator_call, self.pages, margin=8, grow={2: 1})
        central = QtWidgets.QWidget()
        bands = card(top, "bar"), self.simulation_bar, body, self.backup_bar
        central.setLayout(column(*bands, spacing=0, grow={2: 1}))
        self.setCentralWidget(central)

    def _slots(self) -> dict[str, Callable[[], object]]:
        pages = self.titled_pages.items()
        return {
            **{title.lower(): partial(self.show_page, page) for title, page in pages},
            **{name: partial(self.set_theme, name) for name in THEMES},
            "open": self.ask_for_file,
            "open_folder": self.ask_for_folder,
            "project": self.ask_for_project,
            "settings": self.edit_settings,
            "shot_list": lambda: open_shot_list(self, self.session),
            "reprocess": self.project_tasks.reprocess,
            "verify": self.project_tasks.verify,
            "archive": self.project_tasks.archive,
            "backup": self.project_tasks.choose_backup,
            "offload": lambda: self.project_tasks.offload(),
            "export": self.library.export,
            "devices": self.launcher.choose_devices,
            "search": self.search_library,
            "report": self.save_bug_report,
        }

    def _connect_pages(self) -> None:
        for source in (self.session, self.launcher, self.viewer, self.wizards):
            source.failed.connect(self.notice.complain)
        self.session.project_changed.connect(self._show_project)
        self.session.entries_changed.connect(self._show_project)
        for flow in (self.sweep_flow, self.rig_flow):
            flow.devices.failed.connect(self.notice.complain)
            flow.devices.state_changed.connect(self._show_devices)
            flow.wants_operator.connect(partial(self._call_operator, flow.page))
            flow.page.step_changed.connect(self._show_activity)
            flow.page.connection.folder_wanted.connect(self.ask_for_project)
        self.tabs.currentChanged.connect(self._show_devices)
        self.tabs.currentChanged.connect(self.operator_call.follow)
        for page in (self.sweep, self.rig, self.calibrate):
            page.step_changed.connect(self.operator_call.follow)
        self.shooting.processor.view_wanted.connect(self.open_path)
        self.wizards.told.connect(self.notice.tell)
        self.wizards.instrument_wanted.connect(lambda name: self.commands[name].trigger())
        self.sweep.previewer.previewed.connect(self.calibrate.show_camera)
        self.wizards.wants_operator.connect(partial(self._call_operator, self.calibrate))
        self.rig.live.calibrate_wanted.connect(lambda: self.show_wizard("rig"))
        self.library.view_wanted.connect(self.open_path)
        self.library.resume_wanted.connect(lambda: self.show_page(self.sweep))
        self.library.resume_wanted.connect(self.sweep_flow.resume)
        self.library.undo_wanted.connect(self.sweep_flow.undo)
        self.viewer.told.connect(self.notice.tell)
        self.viewer.file_wanted.connect(self.ask_for_file)
        self.viewer.folder_wanted.connect(self.ask_for_folder)

    def start(self, simulate: bool = False, path: Path | None = None) -> None:
        """Reopen the last project and its devices. With a file to view, no real device opens."""
        if path and (path / RECORD_NAME).exists():
            devices = "simulated" if simulate else "real"
            self.preferences.set(f"project/{devices}", str(path.absolute()))
            self.preferences.set("devices", "")
            path = None
        if simulate:
            self.launcher.start_simulated()
        else:
            self.launcher.resume_last(connect=path is None)
        if "sweep" not in self.launcher.last_instruments:
            self.show_page(self.rig)
        if path:
            self.open_path(path)

    def show_page(self, page: QtWidgets.QWidget) -> None:
        self.tabs.setCurrentIndex(self.pages.indexOf(page))

    def show_wizard(self, instrument: Instrument) -> None:
        self.wizards.choose_instrument(instrument)
        self.show_page(self.calibrate)

    def open_path(self, path: Path) -> None:
        self.notice.hide()
        if (path / RECORD_NAME).exists():
            self.launcher.switch_project(path)
            return
        self.preferences.set("last_folder", str(path.absolute().parent))
        self.show_page(self.viewer)
        self.viewer.open_path(path)

    def ask_for_file(self) -> None:
        if path := dialogs.ask_for_file(self, "Open", self._last_folder(), FILE_KINDS):
            self.open_path(path)

    def ask_for_folder(self) -> None:
        if path := dialogs.ask_for_folder(self, "Open a folder of images", self._last_folder()):
            self.open_path(path)

    def ask_for_project(self) -> None:
        start = self.session.project.folder.parent if self.session.project else Path.home()
        if folder := dialogs.ask_for_folder(self, "Choose or make the project's folder", start):
            self.launcher.switch_project(folder)

    def edit_settings(self) -> None:
        before, rig_before = self.session.settings.mount, self.session.settings.rig

        def apply() -> None:
            mount, rig = self.session.settings.mount, self.session.settings.rig
            self.rig_devices.follow_settings(needs_reconnecting(rig_before, rig))
            must_reopen = (mount.address, mount.duty_cycle) != (before.address, before.duty_cycle)
            self.sweep_devices.follow_settings(must_reopen)

        dialog = SettingsDialog(self, self.session)
        dialog.accepted.connect(apply)
        dialog.open()

    def search_library(self) -> None:
        self.show_page(self.library)
        self.library.search.setFocus()

    def save_bug_report(self) -> None:
        def offer(path: Path) -> None:
            folder = QUrl.fromLocalFile(path.parent)
            text = f"The log and the settings are bundled in {path}"
            self.notice.offer(text, "Show the folder", lambda: QDesktopServices.openUrl(folder))

        self.session.save()
        folder = self.session.project.folder if self.session.project else None
        self.session.disk.submit(lambda: save_bug_report(folder), offer)

    def set_theme(self, name: str) -> None:
        apply_theme(name)
        self.commands[name].setChecked(True)
        self.preferences.set("theme", name)

    def dragEnterEvent(self, event: QDragEnterEvent, /) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent, /) -> None:
        """Several dropped images are one stack, which any of them stands for."""
        if local := [url for url in event.mimeData().urls() if url.isLocalFile()]:
            self.open_path(Path(local[0].toLocalFile()))

    def closeEvent(self, event: QCloseEvent, /) -> None:
        if (work := self._unfinished_work()) and not self._may_close:
            event.ignore()
            self._ask_before_closing(work)
            return
        self._may_close = True
        self._remember_layout()
        self.hide()  # the workers finish out of sight
        self.sweep_devices.close()
        self.rig_devices.close()
        self.shooting.processor.close()
        self.viewer.close_workers()
        self.library.close_workers()
        self.project_tasks.close()
        self.session.close()
        backup_keeper(self.session).close()

    def _unfinished_work(self) -> str | None:
        if self.wizards.running:
            return "calibration"
        if self.sweep_flow.is_capturing:
            return "sweep"
        if self.project_tasks.busy:
            return "work on the files"
        if self.library.exporting:
            return "export"
        return "rig" if self.rig_devices.is_busy and self.rig_devices.bench else None

    def _ask_before_closing(self, work: str) -> None:
        dialog = dialogs.FormDialog(
            self,
            f"Stop the {work}?",
            "Stop and close",
            lambda: setattr(self, "_may_close", True),
            label(KEPT_ON_CLOSING[work], wrap=True),
        )
        dialog.cancel_button.setText("Keep sweeping" if work == "sweep" else "Keep going")
        dialog.cancel_button.setDefault(True)
        dialog.accepted.connect(self.close)
        dialog.open()
        dialog.cancel_button.setFocus()

    def _last_folder(self) -> Path:
        return Path(self.preferences.get("last_folder", str(Path.home())))

    def _call_operator(self, page: StepPage, tune: str) -> None:
        # The Calibrate page uses the devices itself, and says what is wrong.
        if self.pages.currentWidget() not in (page, self.calibrate):
            if self.guard.operator_is_at_work:
                index = self.pages.indexOf(page)
                self.operator_call.call_to(page, self.tabs.tabText(index), f"Ctrl+{index + 1}")
            else:
                self.show_page(page)
        QtWidgets.QApplication.alert(self)
        if self.commands["sound"].isChecked():
            chime.play(tune)

    def _show_project(self) -> None:
        project, kept = self.session.project, self.session.counts()["kept"]
        for widget in (self.project_name, self.kept, self.goal):
            widget.setVisible(project is not None)
        for name in ("shot_list", "backup", "offload"):
            self.commands[name].setEnabled(project is not None)
        if project:
            tip(self.project_name, str(project.folder)).setText(project.folder.name)
            so_far = " so far" if self.session.unread else ""
            self.kept.setText(f"{kept} of {project.record.goal} kept{so_far}")
            self.goal.setValue(min(100 * kept // project.record.goal, 100))
        simulated = bool(self.sweep_devices.simulator or self.rig_devices.simulator)
        parts = ("SIMULATED" if simulated else "", project and project.folder.name)
        self.setWindowTitle(" – ".join(filter(None, (*parts, "stokeslab"))))

    def _show_devices(self) -> None:
        bench, rig = self.sweep_devices.bench, self.rig_devices.bench
        worlds = self.sweep_devices.simulator, self.rig_devices.simulator
        on_sweep = self.pages.currentWidget() is self.sweep
        self.simulation_bar.show_world((None if on_sweep else worlds[1]) or worlds[0] or worlds[1])
        infos = [bench.camera.info, bench.rotator.info] if bench else []
        infos += rig.rig.cameras if rig else ()
        tip(self.devices, "\n".join(f"{info.model}, serial {info.serial}" for info in infos))
        if not infos:
            text, tone = "○ Not connected", ""
        else:
            text, tone = ("● Simulated", "warn") if any(worlds) else ("● Connected", "good")
        restyle(self.devices, tone=tone).setText(text)
        list_keeper(self.session).set_simulated(any(worlds) if infos else None)
        self._show_project()
        self._show_activity()

    def _show_activity(self) -> None:
        elsewhere = [page for page in (self.sweep, self.rig) if page.isHidden()]
        self.activity.setText(next((p.step.title for p in elsewhere if p.step.running), ""))
        self.library.set_can_resume(self.sweep_devices.is_ready)
        busy = self.launcher.busy
        for name in ("settings", "reprocess", "verify", "archive"):
            self.commands[name].setEnabled(self.session.project is not None and not busy)
        self.commands["export"].setEnabled(self.session.project is not None)
        for name in ("project", "devices"):
            self.commands[name].setEnabled(not busy)

    def _recall_layout(self) -> None:
        preferences = self.preferences
        name = preferences.get("theme", "dark")
        self.set_theme(name if name in THEMES else "dark")
        self.commands["sound"].setChecked(bool(preferences.get("sound", 1)))
        if not self.restoreGeometry(preferences.get("geometry", QByteArray())):
            room = self.screen().availableGeometry()
            self.resize(min(room.width(), 1600), min(room.height() - 30, 950))
        self.sweep.framing.restoreState(preferences.get("framing", QByteArray()))
        self.viewer.splitter.restoreState(preferences.get("viewer", QByteArray()))
        if choice := self.viewer.count_buttons.get(preferences.get("panes", 4)):
            choice.click()
        names = preferences.get("layers", "").split()
        for pane, layer in zip(self.viewer.grid.panes, names, strict=False):
            pane.wanted = layer

    def _remember_layout(self) -> None:
        for key, value in {
            "sound": int(self.commands["sound"].isChecked()),
            "geometry": self.saveGeometry(),
            "framing": self.sweep.framing.saveState(),
            "viewer": self.viewer.splitter.saveState(),
            "panes": self.viewer.grid.count,
            "layers": " ".join(pane.wanted for pane in self.viewer.grid.panes),
        }.items():
            self.preferences.set(key, value)
        self.preferences.sync()
