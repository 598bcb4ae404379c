"""Walking through a wizard: which step is shown, running it, and putting the result in force."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....acquisition.hooks import Hooks, Progress
from ....acquisition.wizards.opening import FOLDER_NAME, open_wizard
from ....acquisition.wizards.rig import RigWizard
from ....calibration.geometry.board import Board, board_pdf
from ....core.calibration import RigCalibration, SweepCalibration
from ....core.calibration_record import StepRecord
from ....core.errors import CancelledError, DeviceError, InputError, StokeslabError
from ....core.rig import ROLES
from ....storage.calibration_file import load_calibration
from ....storage.files import write_file
from ..devices.controller import Controller, Instrument
from ..devices.flow import prompt_tune
from ..remedies import in_window
from ..session import Session
from ..widgets import dialogs
from ..widgets.step_bar import Step
from .due import DueChecks
from .live_judge import EitherWizard
from .offers import next_step, offer_after, offer_before, offer_while_running, swapped_serials
from .page import NEEDS, CalibratePage
from .setting_up import SettingUp


class CalibrateFlow(QObject):
    instrument_wanted = Signal(str)
    """The operator asks for this instrument's own page."""
    wants_operator = Signal(str)
    told = Signal(str)
    failed = Signal(object)

    def __init__(
        self, page: CalibratePage, controllers: Mapping[Instrument, Controller], session: Session
    ) -> None:
        super().__init__(page)
        self.page, self.session = page, session
        self._controllers = controllers
        self.wizard: EitherWizard | None = None
        self.chosen = ""
        self._opened_for: object = None
        self._is_published = False
        self._checked_now: StepRecord | None = None
        self.due = DueChecks(controllers, session)
        self._wanted_step = ""
        self._visited: Instrument = page.instrument
        self._is_choosing = False
        self.setup = SettingUp(page)
        commands = {
            "connect": lambda: self.instrument_wanted.emit(page.instrument),
            "capture": lambda: self.instrument_wanted.emit(page.instrument),
            "stop": lambda: self._devices.stop(),
            "enough": lambda: isinstance(self.wizard, RigWizard) and self.wizard.enough.set(),
            "again": lambda: self._choose(self.chosen, at_setup=True),
            "afresh": lambda: self._take(afresh=True),
            "resume": self._take,
            "take": self._take,
            "hand": lambda: (self._devices if self.running else self.setup).lend_a_hand(),
            "board": self.setup.ask_for_board,
            "done": lambda: self._devices.answer(True),
            "roles": self._correct_roles,
            "next": self._choose_next,
            "publish": lambda: self.wizard and self._publish(self.wizard),
            "reopen": self._reopen,
        }
        page.bar.commanded.connect(lambda name: commands[name]())
        page.instrument_chosen.connect(self._refresh)
        page.tabs.currentChanged.connect(lambda tab: self._choose(self.chosen, at_setup=tab == 0))
        self.setup.print_wanted.connect(self._save_board)
        self.setup.targets_changed.connect(self._choose_again)
        session.project_changed.connect(self._refresh)
        self.due.changed.connect(self._show_steps)
        for panel in page.panels.values():
            panel.chosen.connect(self._choose)
            panel.report_button.clicked.connect(self._save_report)
            panel.other_button.clicked.connect(self._ask_for_calibration)
            panel.none_button.clicked.connect(lambda: self._use(self.page.instrument, None))
        for devices in controllers.values():
            devices.state_changed.connect(self.follow_operator)
            devices.state_changed.connect(self._refresh)
            devices.changed.connect(partial(self._show_running, devices))
            devices.state_changed.connect(partial(self._call_for_prompt, devices))
        self._refresh()

    @property
    def _devices(self) -> Controller:
        return self._controllers[self.page.instrument]

    @property
    def running(self) -> bool:
        return self._devices.owner is self

    def choose_instrument(self, instrument: Instrument) -> None:
        """If a check is due, go to its set-up as soon as the wizard is open."""
        if self.running:
            return
        self._is_choosing = True  # the page that is being left must not overrule this
        self.page.choose(instrument)
        self._visited, self._is_choosing = instrument, False
        if due := self.due.of(instrument):
            if self.wizard:
                self._choose(due.step, at_setup=True)
            else:
                self._wanted_step = due.step

    def follow_operator(self, visited: Instrument | None = None) -> None:
        """While out of sight, turn to a connected instrument: at best the one last `visited`."""
        if self._is_choosing:
            return
        self._visited = visited or self._visited
        likeliest: tuple[Instrument, ...] = self._visited, self.page.instrument, *self._controllers
        in_use: list[Instrument] = [name for name in likeliest if self._controllers[name].in_use]
        wanted = in_use[0] if in_use else self._visited
        if self.page.isHidden() and not self.running and wanted != self.page.instrument:
            self.page.choose(wanted)

    def _refresh(self) -> None:
        """Open the wizard for the devices, project and settings as they now are."""
        if self.running:
            return
        devices, project, name = self._devices, self.session.project, self.page.instrument
        if not (project and (bench := devices.bench) and devices.is_ready):
            self.wizard = self._opened_for = None
            self.setup.close_wizard()
            state = "is busy" if devices.bench else "is not connected"
            self.page.about.clear()
            self.page.show_step(Step("connect", f"The {name} {state}", "", ("connect",)))
            return
        settings = project.settings
        uncalibrated = settings.changed(sweep={"calibration": None}, rig={"calibration": None})
        if (wanted := (id(bench), project.folder, uncalibrated)) == self._opened_for:
            return
        self._opened_for = wanted
        if not (self.wizard and self.wizard.bench is bench):
            self.chosen = ""
        self.wizard = None  # its steps must not stay on offer while the disk is busy
        self.setup.close_wizard()
        self.page.show_step(Step("framing", "Opening the calibration…"))

        def open_it() -> EitherWizard:
            wizard = open_wizard(bench, project)
            self._is_published = wizard.is_in_force()
            return wizard

        def refuse(error: StokeslabError) -> None:
            if wanted == self._opened_for:
                title, detail = "The calibration's record does not open", in_window(error)
                self.page.show_step(Step("framing", title, detail, ("reopen",), "bad"))

        self.session.disk.submit(open_it, partial(self._adopt, wanted), refuse, key="wizard")

    def _reopen(self) -> None:
        self._opened_for = None
        self._refresh()

    def _adopt(self, opened_for: object, wizard: EitherWizard) -> None:
        if opened_for != self._opened_for:
            return
        setup = wizard.record.setup
        serials = ", ".join(setup.serials)
        self.page.about.setText(f"Devices {serials}; {setup.region}; gain {setup.gain:.3g}")
        if isinstance(wizard, RigWizard):
            self.page.suggest_targets(wizard.folder, wizard.recorded_board, wizard.film_dolp)
        self.wizard = wizard
        if (wanted := self._wanted_step) in wizard.plan:
            self._choose(wanted, at_setup=True)
        else:
            self._choose_next()
        self._wanted_step = ""

    def _choose_next(self) -> None:
        wizard = self.wizard
        assert wizard
        record, last = wizard.record, "daily"
        if not (self._is_published or "daily" in record.steps):  # its result goes with publishing
            last = max(record.steps, key=lambda name: record.steps[name].number, default=last)
        self._choose(next_step(wizard, self.chosen) or last)

    def _choose(self, name: str, at_setup: bool | None = None) -> None:
        """Show a step: by default its result if it has one that counts, and else its set-up."""
        if (wizard := self.wizard) is None or self.running:
            return
        self.chosen, record, panel = name, wizard.record, self.page.panel
        to_publish = record.is_complete(wizard.plan) and not self._is_published
        is_fresh = record.steps.get(name) is self._checked_now
        after = None if at_setup else offer_after(wizard, name, to_publish, is_fresh)
        named = getattr(self.session.settings, self.page.instrument).calibration
        has_its_own = isinstance(wizard, RigWizard) and bool(self._devices.simulator)
        panel.show_in_force(named and Path(named).stem, has_its_own)
        self._show_steps()
        panel.results.show_step(wizard, name)
        panel.show_verdicts(record, name, "" if record.steps else NEEDS[self.page.instrument])
        at_setup = after is None if at_setup is None else at_setup
        self.page.show_room(at_setup)
        self.setup.show_step(self._devices, wizard, name, live=at_setup)
        has_hand = bool(at_setup and self._devices.simulator and self.setup.staging.target)
        before = offer_before(wizard, name, to_publish, self.setup.lacks_board, has_hand)
        self.page.show_step(after or before)

    def _choose_again(self) -> None:
        self._choose(self.chosen, at_setup=self.page.tabs.currentIndex() == 0)

    def _show_steps(self) -> None:
        if self.wizard and self.chosen and not self.running:
            due = self.due.of(self.page.instrument)
            self.page.panel.show_record(self.wizard.record, self.chosen, False, due and due.step)

    def _take(self, afresh: bool = False) -> None:
        wizard, name, page = self.wizard, self.chosen, self.page
        assert wizard
        page.setFocus()  # commits a number that is still being typed
        self.setup.begin_step()

        def procedure(_: object, hooks: Hooks) -> StepRecord:
            if afresh:
                wizard.keep_unfinished({})
            return wizard.take(name, hooks)

        page.lock_instrument(True)
        page.show_room(at_setup=True)
        page.panel.show_record(wizard.record, name, running=True)
        self._devices.run(self, Progress("calibrating"), procedure, self._on_taken, self._on_failed)

    def _call_for_prompt(self, devices: Controller) -> None:
        if devices.owner is self and (tune := prompt_tune(devices)):
            self.wants_operator.emit(tune)

    def _show_running(self, devices: Controller) -> None:
        if devices.owner is self:
            self.setup.show_running()
            self.page.show_step(offer_while_running(devices))

    def _finish(self, error: StokeslabError | None = None) -> None:
        self.page.lock_instrument(False)
        self._choose(self.chosen, at_setup=True if error else None)
        if isinstance(error, DeviceError):
            self._devices.report_trouble(error)
        else:
            self._devices.rest()

    def _on_taken(self, taken: StepRecord) -> None:
        wizard, is_check = self.wizard, self.chosen == "daily"
        # The sweep's daily check corrects the zero. A large correction may mean that the fixed
        # patch has moved instead, so the operator must put that one in force.
        moves_zero = is_check and bool(taken.result)
        in_doubt = moves_zero and any(check.status != "ok" for check in taken.checks)
        self._is_published &= is_check and not in_doubt
        self._checked_now = taken
        self.due.refresh(self.page.instrument, again=True)
        self._finish()
        self.wants_operator.emit("done" if taken.passed and not in_doubt else "trouble")
        if wizard and moves_zero and not in_doubt:
            self._publish(wizard)

    def _on_failed(self, error: StokeslabError) -> None:
        self._finish(error)
        if isinstance(error, InputError) and self.wizard:
            title = f"{self.wizard.plan[self.chosen].title} could not be taken"
            step = replace(self.page.step, title=title, detail=in_window(error), tone="bad")
            self.page.show_step(step)
            self.wants_operator.emit("trouble")
        elif not isinstance(error, CancelledError):
            self.failed.emit(error)

    def _correct_roles(self) -> None:
        assert self.wizard
        found = zip(ROLES, swapped_serials(self.wizard) or (), strict=True)
        self.session.change_settings(rig={f"{role}_serial": serial for role, serial in found})
        self._devices.reconnect()

    def _publish(self, wizard: EitherWizard) -> None:
        instrument: Instrument = self.page.instrument

        def adopt(path: Path) -> None:
            self._is_published = True
            self._put_in_force(instrument, path)
            self._choose(self.chosen)
            detail = "New captures carry it. File > Reprocess applies it to earlier ones."
            title = f"The calibration {path.stem} is in force"
            self.page.show_step(Step("framing", title, detail, ("capture",)))

        def refuse(error: StokeslabError) -> None:
            self._choose(self.chosen)
            self.failed.emit(error)

        self.page.show_step(replace(self.page.step, commands=()))
        self.session.disk.submit(wizard.publish, adopt, refuse)

    def _put_in_force(self, instrument: Instrument, path: Path | None) -> None:
        self.session.change_settings(**{instrument: {"calibration": path and str(path)}})
        self.session.save()
        self._controllers[instrument].follow_settings(must_reopen=False)

    def _use(self, instrument: Instrument, path: Path | None) -> None:
        self._put_in_force(instrument, path)
        self._reopen()  # the wizard's own record may no longer be the one in force

    def _ask_for_calibration(self) -> None:
        assert self.session.project
        instrument, folder = self.page.instrument, self.session.project.folder / FOLDER_NAME
        kind = RigCalibration if instrument == "rig" else SweepCalibration
        kinds = f"Calibrations ({instrument}-*[0-9].json);;All files (*)"
        if path := dialogs.ask_for_file(self.page, "Put a calibration in force", folder, kinds):
            self.session.disk.submit(
                lambda: load_calibration(path, kind), lambda _: self._use(instrument, path)
            )

    def _save_pdf(self, name: str, make: Callable[[], bytes]) -> None:
        folder = self.session.project.folder if self.session.project else Path.home()
        if path := dialogs.ask_where_to_save(self.page, folder / name):
            self.told.emit(f"Saving {path.name}…")
            self.page.drawer.submit(
                lambda: write_file(path, make(), overwrite=True),
                lambda _: self.told.emit(f"Saved {path}"),
                self.failed.emit,
            )

    def _save_board(self, board: Board) -> None:
        self._save_pdf("board.pdf", partial(board_pdf, board))

    def _save_report(self) -> None:
        if wizard := self.wizard:
            name = f"{self.page.instrument}-calibration.pdf"
            self._save_pdf(name, wizard.report)
