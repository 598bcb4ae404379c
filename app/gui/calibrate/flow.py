"""Walking through a wizard: which step is shown, running it, and putting the result in force."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from ....acquisition.hooks import PHASE_TEXT, Hooks, Progress, Prompt
from ....acquisition.wizards.rig import RigWizard
from ....acquisition.wizards.sweep import SweepWizard
from ....calibration.geometry.board import board_pdf, parse_board
from ....calibration.steps.report import report_pdf
from ....core.calibration import RigCalibration, SweepCalibration
from ....core.calibration_record import StepRecord
from ....core.checks import Check
from ....core.errors import CancelledError, DeviceError, InputError, StokeslabError
from ....core.rig import MIDDLE, ROLES
from ....storage.calibration_file import load_calibration
from ....storage.files import write_file
from ..rig.flow import RigFlow
from ..session import Session
from ..sweep.flow import SweepFlow
from ..widgets import dialogs
from ..widgets.step_bar import Step
from .page import NEEDS, CalibratePage

FOLDER_NAME = "calibrations"


class CalibrateFlow(QObject):
    page_wanted = Signal(object)
    wants_operator = Signal(str)
    told = Signal(str)
    failed = Signal(object)

    def __init__(
        self, page: CalibratePage, sweep: SweepFlow, rig: RigFlow, session: Session
    ) -> None:
        super().__init__(page)
        self.page, self.session = page, session
        self._rig = rig
        self._owners: dict[str, Any] = {"sweep": sweep, "rig": rig}
        self.wizard: RigWizard | SweepWizard | None = None
        self.chosen = ""
        self._opened_for: object = None
        self._running = False
        self._is_published = False
        self._checked_now: StepRecord | None = None
        commands = {
            "connect": lambda: self.page_wanted.emit(self._owner.page),
            "capture": lambda: self.page_wanted.emit(self._owner.page),
            "stop": lambda: self._owner.station.control.cancel(),
            "enough": lambda: isinstance(self.wizard, RigWizard) and self.wizard.enough.set(),
            "again": self._take,
            "afresh": lambda: self._take(afresh=True),
            "resume": self._take,
            "take": self._take,
            "done": self._confirm,
            "roles": self._correct_roles,
            "next": lambda: self._choose(self._first_left() or "daily"),
            "publish": lambda: self.wizard and self._publish(self.wizard),
            "reopen": self._reopen,
        }
        page.bar.commanded.connect(lambda name: commands[name]())
        page.instrument_chosen.connect(self._refresh)
        page.board_wanted.connect(self._save_board)
        sweep.previewer.previewed.connect(page.show_camera)
        session.project_changed.connect(self._refresh)
        for panel in page.panels.values():
            panel.chosen.connect(self._choose)
            panel.report_button.clicked.connect(self._save_report)
            panel.other_button.clicked.connect(self._ask_for_calibration)
            panel.none_button.clicked.connect(lambda: self._use(self.page.instrument, None))
        for owner in self._owners.values():
            owner.page.step_changed.connect(self._refresh)
            owner.station.prompted.connect(partial(self._on_prompt, owner))
        self._refresh()

    @property
    def _owner(self) -> Any:
        """The flow of the page that has this instrument's devices."""
        return self._owners[self.page.instrument]

    def show_wizard(self, instrument: str) -> None:
        if not self._running:
            self.page.choose(instrument)
        self.page_wanted.emit(self.page)

    def _refresh(self) -> None:
        """Open the wizard for the devices, project and settings as they now are."""
        if self._running:
            return
        connected = [name for name, owner in self._owners.items() if owner.is_ready]
        if self.page.isHidden() and connected and self.page.instrument not in connected:
            self.page.choose(connected[0])
        owner, project, name = self._owner, self.session.project, self.page.instrument
        if not (project and (bench := owner.station.bench) and owner.is_ready):
            self.wizard = self._opened_for = None
            state = "is busy" if owner.station.bench else "is not connected"
            self.page.about.clear()
            self.page.show_step(Step("connect", f"The {name} {state}", "", ("connect",)))
            return
        settings = project.settings
        uncalibrated = settings.changed(sweep={"calibration": None}, rig={"calibration": None})
        if (wanted := (id(bench), project.folder, uncalibrated)) == self._opened_for:
            return
        self._opened_for, kind = wanted, RigWizard if name == "rig" else SweepWizard
        if not (self.wizard and self.wizard.bench is bench):
            self.chosen = ""
        self.wizard = None  # its steps must not stay on offer while the disk is busy
        self.page.show_step(Step("framing", "Opening the calibration…"))

        def adopt(wizard: RigWizard | SweepWizard) -> None:
            if wanted == self._opened_for:
                self._adopt(wizard)

        def open_wizard() -> RigWizard | SweepWizard:
            wizard = kind(bench, project.folder / FOLDER_NAME, settings)
            self._is_published = wizard.is_in_force()
            return wizard

        def refuse(error: StokeslabError) -> None:
            if wanted == self._opened_for:
                title, detail = "The calibration's record does not open", str(error)
                self.page.show_step(Step("framing", title, detail, ("reopen",), "bad"))

        self.session.disk.submit(open_wizard, adopt, refuse, key="wizard")

    def _reopen(self) -> None:
        self._opened_for = None
        self._refresh()

    def _adopt(self, wizard: RigWizard | SweepWizard) -> None:
        self.wizard, setup = wizard, wizard.record.setup
        self.page.about.setText(
            f"Devices {', '.join(setup.serials)}; {setup.region}; gain {setup.gain:.3g}"
        )
        if isinstance(wizard, RigWizard):
            self.page.suggest_targets(wizard.folder, wizard.board.text, wizard.film_dolp)
        self._choose(self._first_left() or "daily")

    def _first_left(self) -> str | None:
        assert self.wizard
        record, plan = self.wizard.record, self.wizard.plan
        left = [name for name in plan if record.status(name, plan) != "done" and name != "daily"]
        # An optional step is offered in passing, but holds nobody up.
        ahead = list(plan)[list(plan).index(self.chosen) + 1 :] if self.chosen in plan else []
        return next((name for name in left if not plan[name].optional or name in ahead[:1]), None)

    def _choose(self, name: str) -> None:
        if self.wizard is None or self._running:
            return
        self.chosen, record, plan = name, self.wizard.record, self.wizard.plan
        status, step, panel = record.status(name, plan), plan[name], self.page.panel
        title, detail, tone = step.title, step.instruction, ""
        to_publish = record.is_complete(plan) and not self._is_published
        if not record.can_take(name, plan):
            detail = f"It needs {' and '.join(plan[need].title for need in step.needs)} first."
            commands = ("publish",) if to_publish else ("next",) * bool(self._first_left())
        elif kept := record.unfinished.get(name):
            title, commands = f"{title}: unfinished", ("afresh", "resume")
            detail = f"Views kept: {len(kept['views'])}. Go on, unless a camera was touched since."
        elif to_publish and name == "daily" and status == "done" and record.steps[name].result:
            title, commands, tone = "The new zero is not in force yet", ("again", "publish"), "warn"
            detail = "Put it in force only if the fixed patch has not been touched."
        elif to_publish and (status == "done" or (name == "daily" and status != "failed")):
            title, detail, commands = (
                "The calibration is complete",
                "Put it in force, so that new captures carry it.",
                ("again", "publish"),
            )
        elif status == "done" and name != "daily":
            title, detail, commands = f"{title}: passed", "", ("again", "next")
        elif status == "failed" and self._found_roles():
            title, detail, commands, tone = "The cameras are swapped", "", ("again", "roles"), "bad"
        else:
            commands, tone = ("take",), "bad" * (status == "failed")
            if status == "failed":
                title += ": failed"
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
        wizard, name, owner, page = self.wizard, self.chosen, self._owner, self.page
        assert wizard
        if isinstance(wizard, RigWizard):
            page.setFocus()  # commits a number that is still being typed
            try:
                wizard.board, wizard.film_dolp = (
                    parse_board(page.board.text()),
                    page.film_dolp.value(),
                )
            except InputError as error:
                self.failed.emit(error)
                return

        def procedure(_: object, hooks: Hooks) -> StepRecord:
            def report(progress: Progress) -> None:
                owner.station.post(lambda: self._show_progress(progress))

            if afresh:
                wizard.keep_unfinished({})
            return wizard.take(name, replace(hooks, on_progress=report))

        self._running = True
        owner.page.show_step(Step(owner.page.step.screen, "Calibrating…", running=True))
        owner.station.run(procedure, self._on_taken, self._on_failed)
        page.hold_choice(True)
        page.panel.show_checks(wizard.plan[name].title, (), wizard.plan[name].instruction)
        page.panel.show_record(wizard.record, name, running=True)
        self._show_progress(Progress("calibrating"))

    def _show_progress(self, progress: Progress) -> None:
        if not (self._running and self.wizard):
            return
        for index, overlay in enumerate(self.page.panel.overlays):
            overlay.show_marks(progress.marks[index] if index < len(progress.marks) else None)
            overlay.show_coverage(progress.coverage if index == MIDDLE else None)
        commands = ("stop", *("enough",) * (progress.coverage is not None))
        share = progress.frames_done / progress.frames_planned if progress.frames_planned else None
        title, _, rest = (progress.note or PHASE_TEXT[progress.phase]).partition(". ")
        if progress.coverage is not None:
            rest += f" Views so far: {progress.frames_done}. The tinted cells are still to visit."
        self.page.show_step(
            Step("framing", title.rstrip("."), rest.strip(), commands, running=True, share=share)
        )

    def _on_prompt(self, owner: object, prompt: Prompt) -> None:
        if not (self._running and owner is self._owner):
            return
        for overlay in self.page.panel.overlays:
            overlay.clear()
        for overlay, points_px in zip(self.page.panel.overlays, prompt.handles, strict=False):
            overlay.show_handles(points_px)
        title, _, rest = prompt.text.partition(". ")
        rest += " The simulated hand has done it." * bool(
            self._owner.simulator and not prompt.handles
        )
        self.page.show_step(
            Step("framing", title.rstrip("."), rest.strip(), ("stop", "done"), "warn", running=True)
        )

    def _confirm(self) -> None:
        for overlay in self.page.panel.overlays:
            overlay.clear()
        self._owner.station.answer(True)
        self._show_progress(Progress("calibrating"))

    def _finish(self, error: StokeslabError | None = None) -> None:
        for overlay in self.page.panel.overlays:
            overlay.clear()
        self.page.hold_choice(False)
        if isinstance(error, DeviceError):
            self._owner.show_trouble(error)
        else:
            self._owner.carry_on()
        self._running = False
        self._choose(self.chosen)
        self._refresh()

    def _on_taken(self, taken: StepRecord) -> None:
        wizard, is_check = self.wizard, self.chosen == "daily"
        # The sweep's recheck moves the zero; a large move may be the patch's own, so it waits.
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
        self._rig.connect_devices()

    def _publish(self, wizard: RigWizard | SweepWizard) -> None:
        section = self.page.instrument

        def adopt(path: Path) -> None:
            self._is_published = True
            self._put_in_force(section, path)
            self._choose(self.chosen)
            detail = "New captures carry it. File > Reprocess applies it to earlier ones."
            title = f"The calibration {path.stem} is in force"
            self.page.show_step(Step("framing", title, detail, ("capture",)))

        self.page.show_step(replace(self.page.step, commands=()))
        self.session.disk.submit(wizard.publish, adopt, self._on_failed)

    def _put_in_force(self, instrument: str, path: Path | None) -> None:
        self.session.change_settings(**{instrument: {"calibration": path and str(path)}})
        self.session.save()
        if (owner := self._owners[instrument]).is_ready:
            owner.carry_on()

    def _use(self, instrument: str, path: Path | None) -> None:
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

    def _save_pdf(self, name: str, make: Any) -> None:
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
            self._save_pdf(
                f"{self.page.instrument}-calibration.pdf", lambda: report_pdf(wizard.record)
            )
