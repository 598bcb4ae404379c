"""The main window: its pages, and what ties them together."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6 import QtWidgets
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QCloseEvent, QDragEnterEvent, QDropEvent

from ...storage.project import RECORD_NAME
from . import chime
from .backup.bar import BackupBar
from .backup.keeper import backup_keeper
from .calibrate.flow import CalibrateFlow
from .calibrate.page import CalibratePage
from .calibration_alert import CalibrationAlert
from .closing import ask_before_closing
from .devices.controller import Controller, Instrument, RigController, SweepController
from .help_commands import help_commands
from .input_guard import InputGuard
from .launcher import Launcher
from .layout_memory import recall_layout, remember_layout
from .library.page import LibraryPage
from .manual.opener import ManualOpener
from .manual.pages import KEYS_PAGE
from .menus import build_menus, enable_commands
from .operator_call import OperatorCall
from .preferences import Preferences
from .project_tasks import ProjectTasks
from .rig.flow import RigFlow
from .rig.page import RigPage
from .rig.shooting import Shooting
from .session import Session
from .settings.dialog import edit_settings
from .shot_list.dialog import open_shot_list
from .shot_list.keeper import list_keeper
from .status_strip import StatusStrip
from .sweep.flow import SweepFlow
from .sweep.page import SweepPage
from .theme import THEMES, apply_theme
from .train.flow import TrainFlow
from .train.page import TrainPage
from .undo_command import UndoCommand
from .viewer.import_draft import path_standing_for
from .viewer.import_form import FILE_KINDS
from .viewer.page import ViewerPage
from .welcome.flow import WelcomeFlow
from .welcome.page import WelcomePage
from .welcome.projects import ProjectChooser
from .widgets import dialogs
from .widgets.basic import ElidedLabel
from .widgets.layouts import STRETCH, card, column, row
from .widgets.notice import Notice
from .widgets.simulation_bar import SimulationBar
from .widgets.step_bar import StepPage


class MainWindow(QtWidgets.QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.preferences = Preferences()
        self.session = Session(self)
        self.welcome = WelcomePage()
        self.sweep = SweepPage()
        self.rig = RigPage()
        self.library = LibraryPage(self.session, self.preferences)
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
        self.train = TrainPage()
        self.training = TrainFlow(self.train, self.session, self.preferences)
        self.project_tasks = ProjectTasks(self, self.session, self.preferences)
        self.backup_bar = BackupBar(backup_keeper(self.session), self.project_tasks.choose_backup)
        self.simulation_bar = SimulationBar()
        self.notice = Notice()
        self.operator_call = OperatorCall(self.show_page)
        self.projects = ProjectChooser(self, self.launcher, self.preferences, self.notice)
        self.calibration_alert = alert = CalibrationAlert(
            self.sweep_flow, self.rig_flow, self.session, self.wizards.due
        )
        self.welcome_flow = WelcomeFlow(
            self.welcome, self.controllers, self.session, self.launcher, alert, self.preferences
        )
        self._may_close = False
        self._lay_out()
        self.manual = ManualOpener(self, self.titled_pages)
        self.undo = UndoCommand(self.pages, self.session, self.sweep_flow.undo)
        self.commands = build_menus(self, self._slots(), self._own_actions())
        self._connect_pages()
        self._recall_layout()
        self._show_devices()
        self.setAcceptDrops(True)
        self.guard = InputGuard(self)  # last: filtering would add half to the time of building

    def _lay_out(self) -> None:
        self.tabs = QtWidgets.QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.pages = QtWidgets.QStackedWidget()
        self.titled_pages: dict[str, QtWidgets.QWidget] = {
            "Welcome": self.welcome,
            "Sweep": self.sweep,
            "Rig": self.rig,
            "Calibrate": self.calibrate,
            "Library": self.library,
            "Viewer": self.viewer,
            "Train": self.train,
        }
        for title, page in self.titled_pages.items():
            self.tabs.addTab(title)
            self.pages.addWidget(page)
        self.tabs.currentChanged.connect(self.pages.setCurrentIndex)
        self.activity = ElidedLabel("muted")
        badges = self.calibration_alert.badges.values()
        self.status = StatusStrip(self.session, self.sweep_devices, self.rig_devices, badges)
        top = row(self.tabs, self.activity, STRETCH, self.status, spacing=14)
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
            **{f"simulate_{name}": partial(self.simulate, name) for name in self.controllers},
            **{f"calibrate_{name}": partial(self.show_wizard, name) for name in self.controllers},
            **help_commands(self, self.session, self.notice),
            "sweep_settings": partial(self.edit_settings, "Sweep"),
            "rig_settings": partial(self.edit_settings, "Rig"),
            "open": self.ask_for_file,
            "open_folder": self.ask_for_folder,
            "new_project": self.projects.ask_for_new,
            "project": self.projects.ask_for_existing,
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
            "keys": partial(self.manual.open_link, KEYS_PAGE),
            "quit": self.close,
        }

    def _own_actions(self) -> dict[str, list[QAction]]:
        """The menus' entries that belong to a page or a part of the window."""
        return {
            "save": [self.viewer.save_menu.menuAction()],
            "undo": [self.undo],
            "manual": [self.manual.action],
            "sweep_steps": self.sweep.actions(),
            "rig_steps": self.rig.actions(),
            "calibrate_steps": self.calibrate.actions(),
            "train_steps": self.train.actions(),
        }

    def _connect_pages(self) -> None:
        for source in (self.session, self.launcher, self.viewer, self.wizards, self.training):
            source.failed.connect(self.notice.complain)
        self.session.project_changed.connect(self._show_activity)
        self.welcome.recent_chosen.connect(self.projects.open_recent)
        self.projects.forgot.connect(self.welcome_flow.refresh)
        self.welcome_flow.command_wanted.connect(lambda name: self.commands[name].trigger())
        self.welcome_flow.object_wanted.connect(self._name_object)
        self.calibration_alert.wizard_wanted.connect(self.show_wizard)
        for flow in (self.sweep_flow, self.rig_flow):
            flow.devices.failed.connect(self.notice.complain)
            flow.devices.state_changed.connect(self._show_devices)
            flow.wants_operator.connect(partial(self._call_operator, flow.page))
            flow.page.step_changed.connect(self._show_activity)
            flow.page.connection.folder_wanted.connect(self.projects.ask_for_new)
        self.tabs.currentChanged.connect(self._show_devices)
        self.calibrate.instrument_chosen.connect(self._show_devices)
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
        self.library.rgb_wanted.connect(lambda: self.show_page(self.sweep))
        self.library.rgb_wanted.connect(self.sweep_flow.add_rgb)
        self.library.told.connect(self.notice.tell)
        self.train.step_changed.connect(self._show_activity)
        self.training.export_wanted.connect(self.library.export)
        self.undo.told.connect(self.notice.tell)
        self.viewer.review.stepped.connect(self.library.model.go_to)
        self.viewer.told.connect(self.notice.tell)
        self.viewer.importer.set_wanted.connect(self.library.export_outside)
        self.viewer.file_wanted.connect(self.ask_for_file)
        self.viewer.folder_wanted.connect(self.ask_for_folder)

    def start(self, simulate: bool = False, path: Path | None = None) -> None:
        """Reopen the last project and its devices, if any. With a file, no real device opens."""
        if is_project := bool(path and (path / RECORD_NAME).exists()):
            assert path
            simulate |= self.preferences.devices_of(path) == "simulated"
            devices = "simulated" if simulate else "real"
            self.preferences.set(f"project/{devices}", str(path.absolute()))
            self.preferences.set("devices", "")
        if simulate:
            self.launcher.start_simulated()
        if simulate or self.launcher.resume_last(connect=path is None) or is_project:
            self.commands[self.launcher.last_instruments[0]].trigger()
        if path and not is_project:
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

    def edit_settings(self, page: str = "") -> None:
        edit_settings(self, self.session, self.sweep_devices, self.rig_devices, page)

    def simulate(self, instrument: Instrument) -> None:
        self.launcher.simulate([instrument])
        self.commands[instrument].trigger()

    def search_library(self) -> None:
        self.show_page(self.library)
        self.library.search.setFocus()

    def set_theme(self, name: str) -> None:
        apply_theme(name)
        self.commands[name].setChecked(True)
        self.preferences.set("theme", name)

    def dragEnterEvent(self, event: QDragEnterEvent, /) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent, /) -> None:
        if local := [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]:
            self.open_path(path_standing_for([Path(name) for name in local]))

    def closeEvent(self, event: QCloseEvent, /) -> None:
        if (work := self._unfinished_work()) and not self._may_close:
            event.ignore()
            ask_before_closing(self, work, lambda: setattr(self, "_may_close", True))
            return
        self._may_close = True
        self.preferences.set("sound", int(self.commands["sound"].isChecked()))
        remember_layout(self.preferences, self, self.sweep.framing, self.viewer)
        self.manual.close()
        self.hide()  # the workers finish out of sight
        self.sweep_devices.close()
        self.rig_devices.close()
        self.shooting.processor.close()
        self.viewer.close_workers()
        self.calibrate.drawer.close(finish_jobs=True)  # a report may be among them
        self.library.close_workers()
        self.project_tasks.close()
        self.training.close()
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
        if self.training.running:
            return "training"
        return "rig" if self.rig_devices.is_busy and self.rig_devices.bench else None

    def _last_folder(self) -> Path:
        return Path(self.preferences.get("last_folder", str(Path.home())))

    def _call_operator(self, page: StepPage, tune: str) -> None:
        # The Calibrate page uses the devices itself, and says what is wrong.
        if self.pages.currentWidget() not in (page, self.calibrate):
            if self.guard.operator_is_at_work:
                index = self.pages.indexOf(page)
                self.operator_call.call_to(page, self.tabs.tabText(index), f"Ctrl+{index}")
            else:
                self.show_page(page)
        QtWidgets.QApplication.alert(self)
        if self.commands["sound"].isChecked():
            chime.play(tune)

    def _name_object(self, instrument: Instrument) -> None:
        screen = self.sweep.framing if instrument == "sweep" else self.rig.live
        screen.scene.fields["object"].setFocus()

    def _show_devices(self) -> None:
        worlds = self.sweep_devices.simulator, self.rig_devices.simulator
        page = self.pages.currentWidget()
        if page in (self.sweep, self.rig):
            self.wizards.follow_operator("sweep" if page is self.sweep else "rig")
        on_sweep = (
            self.calibrate.instrument == "sweep" if page is self.calibrate else page is self.sweep
        )
        self.simulation_bar.show_world((None if on_sweep else worlds[1]) or worlds[0] or worlds[1])
        is_connected = self.sweep_devices.bench or self.rig_devices.bench
        list_keeper(self.session).set_simulated(any(worlds) if is_connected else None)
        self._show_activity()

    def _show_activity(self) -> None:
        project = self.session.project
        simulated = {name: bool(one.simulator) for name, one in self.controllers.items()}
        parts = ("SIMULATED" if any(simulated.values()) else "", project and project.folder.name)
        self.setWindowTitle(" – ".join(filter(None, (*parts, "stokeslab"))))
        elsewhere = [page for page in (self.sweep, self.rig, self.train) if page.isHidden()]
        activity = next((page.step.title for page in elsewhere if page.step.running), "")
        self.activity.setText("Calibrating…" if self.wizards.running else activity)
        self.library.set_can_resume(self.sweep_devices.is_ready)
        enable_commands(self.commands, project is not None, self.launcher.busy, simulated)
        self.undo.refresh()
        self.sweep.bar.reword("undo", self.undo.wording)

    def _recall_layout(self) -> None:
        preferences = self.preferences
        name = preferences.get("theme", "dark")
        self.set_theme(name if name in THEMES else "dark")
        self.commands["sound"].setChecked(bool(preferences.get("sound", 1)))
        recall_layout(preferences, self, self.sweep.framing, self.viewer)
