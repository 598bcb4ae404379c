"""Walking through a wizard: which step is shown, running it, and putting the result in force."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....acquisition.bench import RigBench
from ....acquisition.hooks import PHASE_TEXT, Hooks, Progress
from ....acquisition.wizards.rig import RigWizard
from ....acquisition.wizards.sweep import SweepWizard
from ....calibration.geometry.board import board_pdf, parse_board
from ....calibration.steps.report import report_pdf
from ....core.calibration import RigCalibration, SweepCalibration
from ....core.calibration_record import StepRecord
from ....core.checks import Check
from ....core.errors import CancelledError, DeviceError, InputError, StokeslabError
from ....core.rig import ROLES
from ....storage.calibration_file import load_calibration
from ....storage.files import write_file
from ..devices.controller import Controller, DeviceState, Instrument
from ..devices.flow import prompt_tune
from ..remedies import in_window
from ..session import Session
from ..widgets import dialogs
from ..widgets.step_bar import Step
from .page import NEEDS, CalibratePage

FOLDER_NAME = "calibrations"
EitherWizard = RigWizard | SweepWizard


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
        commands = {
            "connect": lambda: self.instrument_wanted.emit(page.instrument),
            "capture": lambda: self.instrument_wanted.emit(page.instrument),
            "stop": lambda: self._devices.stop(),
            "enough": lambda: isinstance(self.wizard, RigWizard) and self.wizard.enough.set(),
            "again": self._take,
            "afresh": lambda: self._take(afresh=True),
            "resume": self._take,
            "take": self._take,
            "hand": lambda: self._devices.lend_a_hand(),
            "done": lambda: self._devices.answer(True),
            "roles": self._correct_roles,
            "next": lambda: self._choose(self._next_step() or "daily"),
            "publish": lambda: self.wizard and self._publish(self.wizard),
            "reopen": self._reopen,
        }
        page.bar.commanded.connect(lambda name: commands[name]())
        page.instrument_chosen.connect(self._refresh)
        page.board_wanted.connect(self._save_board)
        session.project_changed.connect(self._refresh)
        for panel in page.panels.values():
            panel.chosen.connect(self._choose)
            panel.report_button.clicked.connect(self._save_report)
            panel.other_button.clicked.connect(self._ask_for_calibration)
            panel.none_button.clicked.connect(lambda: self._use(self.page.instrument, None))
        for devices in controllers.values():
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
        if not self.running:
            self.page.choose(instrument)

    def _refresh(self) -> None:
        """Open the wizard for the devices, project and settings as they now are."""
        if self.running:
            return
        ready: list[Instrument] = [name for name, one in self._controllers.items() if one.is_ready]
        if self.page.isHidden() and ready and self.page.instrument not in ready:
            self.page.choose(ready[0])
        devices, project, name = self._devices, self.session.project, self.page.instrument
        if not (project and (bench := devices.bench) and devices.is_ready):
            self.wizard = self._opened_for = None
            state = "is busy" if devices.bench else "is not connected"
            self.page.about.clear()
            self.page.show_step(Step("connect", f"The {name} {state}", "", ("connect",)))
            return
        settings = project.settings
        uncalibrated = settings.changed(sweep={"calibration": None}, rig={"calibration": None})
        if (wanted := (id(bench), project.folder, uncalibrated)) == self._opened_for:
            return
        self._opened_for, folder = wanted, project.folder / FOLDER_NAME
        if not (self.wizard and self.wizard.bench is bench):
            self.chosen = ""
        self.wizard = None  # its steps must not stay on offer while the disk is busy
        self.page.show_step(Step("framing", "Opening the calibration…"))

        def open_wizard() -> EitherWizard:
            if isinstance(bench, RigBench):
                wizard = RigWizard(bench, folder, settings)
            else:
                wizard = SweepWizard(bench, folder, settings)
            self._is_published = wizard.is_in_force()
            return wizard

        def refuse(error: StokeslabError) -> None:
            if wanted == self._opened_for:
                title, detail = "The calibration's record does not open", in_window(error)
                self.page.show_step(Step("framing", title, detail, ("reopen",), "bad"))

        self.session.disk.submit(open_wizard, partial(self._adopt, wanted), refuse, key="wizard")

    def _reopen(self) -> None:
        self._opened_for = None
        self._refresh()

    def _adopt(self, opened_for: object, wizard: EitherWizard) -> None:
        if opened_for != self._opened_for:
            return
        self.wizard, setup = wizard, wizard.record.setup
        serials = ", ".join(setup.serials)
        self.page.about.setText(f"Devices {serials}; {setup.region}; gain {setup.gain:.3g}")
        if isinstance(wizard, RigWizard):
            self.page.suggest_targets(wizard.folder, wizard.board.text, wizard.film_dolp)
        self._choose(self._next_step() or "daily")

    def _next_step(self) -> str | None:
        assert self.wizard
        record, plan = self.wizard.record, self.wizard.plan
        left = [name for name in plan if record.status(name, plan) != "done" and name != "daily"]
        # An optional step is offered only when it directly follows the chosen one.
        ahead = list(plan)[list(plan).index(self.chosen) + 1 :] if self.chosen in plan else []
        return next((name for name in left if not plan[name].optional or name in ahead[:1]), None)

    def _choose(self, name: str) -> None:
        if self.wizard is None or self.running:
            return
        self.chosen, record, plan = name, self.wizard.record, self.wizard.plan
        status, step, panel = record.status(name, plan), plan[name], self.page.panel
        title, detail, tone = step.title, step.instruction, ""
        to_publish = record.is_complete(plan) and not self._is_published
        if not record.can_take(name, plan):
            detail = f"It needs {' and '.join(plan[need].title for need in step.needs)} first."
            onward = ("next",) if self._next_step() else ()
            commands = ("publish",) if to_publish else onward
        elif kept := record.unfinished.get(name):
            title, commands = f"{title}: unfinished", ("afresh", "resume")
            detail = f"Views kept: {len(kept['views'])}. Go on, unless a camera was touched since."
        elif to_publish and name == "daily" and status == "done" and record.steps[name].result:
            title, commands, tone = "The new zero is not in force yet", ("again", "publish"), "warn"
            detail = "Put it in force only if the fixed patch has not been touched."
        elif to_publish and (status == "done" or (name == "daily" and status != "failed")):
            title, commands = "The calibration is complete", ("again", "publish")
            detail = "Put it in force, so that new captures carry it."
        elif status == "done" and name != "daily":
            title, detail, commands = f"{title}: passed", "", ("again", "next")
        elif status == "failed" and self._found_roles():
            title, detail, commands, tone = "The cameras are swapped", "", ("again", "roles"), "bad"
        else:
            commands = ("take",)
            if status == "failed":
                title, tone = f"{title}: failed", "bad"
            elif status == "done" and record.steps[name] is self._checked_now:
                # An earlier day's check says nothing about today.
                title += ": done" if record.steps[name].result else ": it holds"
                detail, commands = "", ("again", "capture")
        named = getattr(self.session.settings, self.page.instrument).calibration
        panel.show_in_force(named and Path(named).stem)
        panel.show_record(record, name, running=False)
        panel.show_verdicts(record, name, "" if record.steps else NEEDS[self.page.instrument])
        self.page.show_step(Step("framing", title, detail, commands, tone))

    def _take(self, afresh: bool = False) -> None:
        wizard, name, page = self.wizard, self.chosen, self.page
        assert wizard
        if isinstance(wizard, RigWizard):
            page.setFocus()  # commits a number that is still being typed
            try:
                wizard.board = parse_board(page.board.text())
                wizard.film_dolp = page.film_dolp.value()
            except InputError as error:
                self.failed.emit(error)
                return

        def procedure(_: object, hooks: Hooks) -> StepRecord:
            if afresh:
                wizard.keep_unfinished({})
            return wizard.take(name, hooks)

        page.lock_instrument(True)
        page.panel.show_checks(wizard.plan[name].title, (), wizard.plan[name].instruction)
        page.panel.show_record(wizard.record, name, running=True)
        self._devices.run(self, Progress("calibrating"), procedure, self._on_taken, self._on_failed)

    def _call_for_prompt(self, devices: Controller) -> None:
        if devices.owner is self and (tune := prompt_tune(devices)):
            self.wants_operator.emit(tune)

    def _show_running(self, devices: Controller) -> None:
        if devices.owner is not self:
            return
        progress, prompt = devices.progress, devices.prompt
        step = Step("framing", "", commands=("stop",), running=True)
        if devices.state is DeviceState.PROMPTING:
            self.page.panel.show_overlays(handles=prompt.handles)
            hand = ("hand",) if devices.simulator and prompt.action != "do" else ()
            step = replace(step, commands=("stop", *hand, "done"), tone="warn")
            title, _, rest = prompt.text.partition(". ")
            if prompt.complaint:
                rest = prompt.complaint
            elif devices.simulator and prompt.action == "do" and not prompt.handles:
                rest += " The simulated hand has done it."
        else:
            self.page.panel.show_overlays(progress.marks, progress.coverage)
            done, planned = progress.frames_done, progress.frames_planned
            step = replace(step, share=done / planned if planned else None)
            title, _, rest = (progress.note or PHASE_TEXT[progress.phase]).partition(". ")
            if progress.coverage is not None:
                step = replace(step, commands=("stop", "enough"))
                rest += f" Views so far: {done}. The tinted cells are still to visit."
        self.page.show_step(replace(step, title=title.rstrip("."), detail=rest.strip()))

    def _finish(self, error: StokeslabError | None = None) -> None:
        self.page.panel.show_overlays()
        self.page.lock_instrument(False)
        self._choose(self.chosen)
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
        self._finish()
        self.wants_operator.emit("done" if taken.passed and not in_doubt else "trouble")
        if wizard and moves_zero and not in_doubt:
            self._publish(wizard)

    def _on_failed(self, error: StokeslabError) -> None:
        self._finish(error)
        if isinstance(error, InputError) and self.wizard:
            title = self.wizard.plan[self.chosen].title
            self.page.panel.show_checks("The step could not be taken", [Check.failed(title, error)])
            self.wants_operator.emit("trouble")
        elif not isinstance(error, CancelledError):
            self.failed.emit(error)

    def _found_roles(self) -> list[str] | None:
        """The serial numbers from left to right, if they are not as the settings have them."""
        assert self.wizard
        record = self.wizard.record
        found = record.steps["roles"].result.get("serials") if self.chosen == "roles" else None
        return found if found and tuple(found) != record.setup.serials else None

    def _correct_roles(self) -> None:
        found = zip(ROLES, self._found_roles() or (), strict=True)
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
        assert self.session.project
        if path := dialogs.ask_where_to_save(self.page, self.session.project.folder / name):
            self.session.disk.submit(
                lambda: write_file(path, make(), overwrite=True),
                lambda _: self.told.emit(f"Saved {path}"),
            )

    def _save_board(self) -> None:
        text = self.page.board.text()
        self._save_pdf("board.pdf", lambda: board_pdf(parse_board(text)))

    def _save_report(self) -> None:
        if wizard := self.wizard:
            name = f"{self.page.instrument}-calibration.pdf"
            self._save_pdf(name, lambda: report_pdf(wizard.record))
