"""The Sweep page's commands, and the step that its bar shows in each state of the devices."""

from dataclasses import replace
from pathlib import Path

from ....acquisition.bench import Bench
from ....acquisition.hooks import Hooks, Progress
from ....acquisition.sweep.metering import meter
from ....acquisition.sweep.quick_look import quick_look
from ....acquisition.sweep.region import survey_sensor
from ....core.frames import Exposure
from ....storage.entry import Entry
from ..devices.controller import DeviceState, SweepController
from ..devices.flow import InstrumentFlow
from ..session import Session
from ..widgets.scene_form import ask_reason
from ..widgets.step_bar import Step
from . import steps
from .deciding import Decisions
from .framing import Framing
from .look_pane import Look, prepare_look
from .page import SweepPage
from .polarizer import PolarizerState
from .review import SweepReview
from .running import SweepRunner
from .unfinished import UnfinishedOffer, lacking_rgb


class SweepFlow(InstrumentFlow[SweepController]):
    review_screen = "review"

    def __init__(self, page: SweepPage, devices: SweepController, session: Session) -> None:
        super().__init__(page, page.connection, page.framing.row_card, devices, session)
        self.page = page
        self.review = SweepReview(page)
        self.framing = Framing(page, devices, session)
        self.polarizer = PolarizerState(devices)
        self.runner = SweepRunner(self, page, self.review)
        self._decisions = decisions = Decisions(self, self.runner, self.review, self.polarizer)
        self._unfinished = UnfinishedOffer(page.offer, session)
        self._recovering = False  # whether the sweep resumes once the devices are open again
        ruling = self.rulings.command
        self.commands |= {
            "meter": self._meter,
            "look": self._look,
            "undo": self.undo,
            "start": self._start,
            "pause": lambda: devices.set_paused(True),
            "continue": lambda: devices.set_paused(False),
            "skip": lambda: devices.answer(False),
            "reject": ruling("reject", lambda: ask_reason(page, decisions.reject)),
            "retake_rgb": ruling("rgb", decisions.retake_rgb),
            "retake": ruling("retake", decisions.retake),
            "keep": ruling("keep", decisions.keep),
            "add_rgb": self._add_last_rgb,
            "recover": self._recover,
            "resume": self._resume_offered,
        }
        page.framing.camera.meter_button.clicked.connect(self._meter)
        page.framing.camera.choose_button.clicked.connect(self._choose_region)
        devices.changed.connect(self._follow_devices)
        devices.connected.connect(self._on_connected)
        devices.answered.connect(self._on_answered)
        devices.rested.connect(self._on_rested)
        self.review.worker.failed.connect(devices.failed)
        self.review.changed.connect(self.refresh_idle)
        self.polarizer.changed.connect(self.refresh_idle)
        self.runner.began.connect(self._on_began)
        self.rulings.asked.connect(lambda doubt: self.review.show(doubt.path, None, doubt.findings))
        self._unfinished.accepted.connect(self.resume)
        self._unfinished.withdrawn.connect(self.refresh_idle)
        session.entries_changed.connect(self.refresh_idle)

    def resume(self, path: Path) -> None:
        self.runner.resume(path)

    def add_rgb(self, entry: Entry) -> None:
        self._decisions.add_rgb(entry)

    @property
    def is_capturing(self) -> bool:
        """Whether closing the window would cut a sweep short."""
        return self.devices.is_busy and (self.page.step.screen == "sweep" or bool(self.runner.path))

    def undo(self) -> None:
        """Undoing the last scene's decision while framing the next reopens its review."""
        is_last = self.session.undo() is self._decisions.last
        if is_last and self.devices.is_ready and self.page.isVisible():
            self._decisions.reopen_last()

    def _idle_step(self) -> Step:
        if self.review.capture:
            return self.review.step()
        step = self._for_next_scene(self._framing_step())
        if self.runner.complaint and not self.campaign.call:
            return replace(step, detail=self.runner.complaint, tone="bad")
        return step

    def _framing_step(self) -> Step:
        call, warnings = self.campaign.call, self.polarizer.warnings
        # The campaign itself adds the RGB frames of a scene that it has begun.
        bare = None if call and call.is_resumed else self._lacking_rgb
        step = steps.framing_step(self.session, self.devices, warnings, bare)
        if not (unfinished := self._unfinished.advised) or call:
            return step
        path = self.session.next_path
        title = f"Resume {unfinished.stem}, or start {path.stem if path else 'a new sweep'}"
        return replace(step, title=title, commands=(*step.commands, "resume"), advised="resume")

    def _running_step(self) -> Step:
        row, path = self.campaign.at_work, self.runner.path
        if row and (step := steps.revisiting_step(self.devices.progress, row.scene.object)):
            return step
        names = [row.title if row else "", path.stem if path else ""]
        return steps.running_step(self.devices, self.page.step.screen, names)

    def _prompt_step(self) -> Step:
        is_retaken = self.devices.prompt.action == "remove" and self.review.capture
        screen = "review" if self.review.is_shown and not is_retaken else "sweep"
        return steps.prompt_step(super()._prompt_step(), self.devices, screen)

    def _trouble_step(self) -> Step:
        usual, partial = super()._trouble_step(), self.runner.partial
        return steps.interrupted_step(usual, self.devices.trouble, partial) if partial else usual

    def _follow_devices(self) -> None:
        devices, runner = self.devices, self.runner
        if devices.state is DeviceState.DISCONNECTED:
            self._decisions.last = None
            runner.forget()
            self.review.clear()
            self._unfinished.withdraw()
            self.page.framing.clear()
        elif devices.state is DeviceState.PROMPTING and devices.prompt.action == "refit":
            if runner.is_listed and runner.path and devices.progress.phase != "metering":
                self.review.show(runner.path, None)  # now with its RGB frame
                self.show_state()
        elif devices.state is DeviceState.RUNNING and devices.progress.angle_deg is not None:
            self.framing.show_angle(devices.progress.angle_deg)

    def _on_connected(self) -> None:
        self.framing.show_connected()
        if self._recovering and self.runner.partial:
            self._resume_offered()
            return
        if self.runner.is_listed and self.runner.path:  # its scene still shows the refit's zero
            self.runner.take_row(takes_scene=False)
            return
        if self.review.capture is None and not ((call := self.campaign.call) and call.is_resumed):
            self._unfinished.make(simulated=bool(self.devices.simulator))
        self.polarizer.look_up()
        self.framing.home_mount()

    def _on_rested(self) -> None:
        self.runner.forget()
        if self.devices.is_ready:
            self.review.clear()
            self.polarizer.look_up()
            self.page.framing.reset_sharpness()
            self.framing.apply_settings()

    def _on_began(self) -> None:
        self._recovering = False
        self._unfinished.withdraw()
        self.page.framing.look.clear()  # the next framing is of another scene

    def _on_answered(self, done: bool) -> None:
        # A campaign has it refitted by itself, and the zero's history tells the rest.
        if done and self.devices.prompt.action == "remove" and not self.runner.is_listed:
            self.polarizer.may_be_out = True

    def _start(self) -> None:
        self.polarizer.may_be_out = False
        self.runner.start()

    def _recover(self) -> None:
        self._recovering = True
        self.devices.reconnect()

    def _resume_offered(self) -> None:
        partial = self.runner.partial
        if self.runner.is_listed or (self.campaign.call and not partial):
            self.runner.take_row()
        elif path := partial.path if partial else self._unfinished.advised:
            self.resume(path)

    def _meter(self) -> None:
        settings = self.session.settings

        def on_metered(exposure: Exposure) -> None:
            self.polarizer.may_be_out = False
            self.framing.adopt_metered(exposure)

        progress = Progress("metering")
        self.runner.run("framing", progress, lambda b, h: meter(b, settings, h), on_metered)

    def _look(self) -> None:
        settings = self.session.settings

        def look(bench: Bench, hooks: Hooks) -> Look:
            return prepare_look(quick_look(bench, settings, hooks))

        self.runner.run("framing", Progress("looking"), look, self.page.framing.look.show_look)

    def _choose_region(self) -> None:
        self.page.setFocus()  # commits a number that is still being typed
        settings, show = self.session.settings, self.framing.choose_region
        progress = Progress("looking", note="Taking a picture of the whole sensor…")
        self.runner.run("framing", progress, lambda b, h: survey_sensor(b, settings, h), show)

    @property
    def _lacking_rgb(self) -> Entry | None:
        return lacking_rgb(self.session, bool(self.devices.simulator))

    def _add_last_rgb(self) -> None:
        if entry := self._lacking_rgb:
            self.add_rgb(entry)
