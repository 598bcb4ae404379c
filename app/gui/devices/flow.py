"""What the Sweep and Rig pages have in common: a step bar that follows the devices' state."""

from collections.abc import Callable
from dataclasses import replace
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, Signal

from ....acquisition.hooks import PHASE_TEXT, Progress
from ....core.errors import CancelledError, DeviceError
from ...wording import degrees_text, duration_text
from ..remedies import in_window
from ..session import Session
from ..shot_list.controls import ListControls
from ..shot_list.dialog import open_shot_list
from ..widgets.device_choice import ConnectScreen
from ..widgets.row_card import RowCard
from ..widgets.step_bar import Screen, Step, StepPage
from .controller import Controller, DeviceState, RigController, SweepController
from .list_runner import ListRunner
from .pose_counter import pose_counter
from .rulings import Rulings

ControllerT = TypeVar("ControllerT", SweepController, RigController)
GOES_ON = "It goes on by itself once the image is steady."


class InstrumentFlow(QObject, Generic[ControllerT]):
    """Shows each `DeviceState` on a page. A subclass adds its commands and words its own steps."""

    review_screen: Screen = "framing"
    """Where a doubtful capture is shown."""
    wants_operator = Signal(str)
    """The operator, who may stand away, is needed; the name of the chime says why."""

    def __init__(
        self,
        page: StepPage,
        connection: ConnectScreen,
        card: RowCard,
        devices: ControllerT,
        session: Session,
    ) -> None:
        super().__init__(page)
        self._page, self._connection, self.session = page, connection, session
        self.devices: ControllerT = devices
        instrument = "sweep" if isinstance(devices, SweepController) else "rig"
        self.rulings = Rulings(page, devices)
        controls = ListControls(page, card, session, instrument)
        self.campaign = ListRunner(controls, self.rulings, devices, session)
        self.poses = pose_counter(session)
        self.commands: dict[str, Callable[[], object]] = {
            "shot_list": lambda: open_shot_list(page, session),
            "skip_row": self.campaign.skip,
            "retake_row": self.campaign.retake_last,
            "anew": self.campaign.abandon,
            "stop": devices.stop,
            "hand": devices.lend_a_hand,
            "done": lambda: devices.answer(True),
            "leave": devices.rest,
            "reconnect": devices.reconnect,
        }
        page.bar.commanded.connect(lambda name: self.commands[name]())
        devices.changed.connect(self.show_state)
        devices.state_changed.connect(self._on_state_changed)
        devices.went_on.connect(self._on_went_on)
        devices.refused.connect(connection.show_problems)
        session.project_changed.connect(self.refresh_idle)
        self.campaign.changed.connect(self.refresh_idle)
        page.step_changed.connect(self.campaign.show_row)
        self.campaign.finished.connect(
            lambda is_taken: self.wants_operator.emit("next" if is_taken else "trouble")
        )
        self.rulings.asked.connect(
            lambda doubt: self.wants_operator.emit("trouble" if doubt.text else "done")
        )

    def show_state(self) -> None:
        for widget in self._page.controls:
            widget.setEnabled(self.devices.is_ready)
        self._page.show_step(replace(self._step(), running=self.devices.is_busy))

    def refresh_idle(self) -> None:
        if self.devices.is_idle:
            self.show_state()

    def _step(self) -> Step:
        devices, screen = self.devices, self._page.step.screen
        match devices.state:
            case DeviceState.DISCONNECTED:
                return Step("connect", "")
            case DeviceState.CONNECTING | DeviceState.RECONNECTING:
                return Step(screen, "Connecting…", commands=("stop",))
            case DeviceState.READY | DeviceState.REVIEWING:
                return self._idle_step()
            case DeviceState.TROUBLE:
                return self._trouble_step()
            case _ if devices.owner is not self:  # that page has the buttons
                return Step(screen, f"{PHASE_TEXT[devices.progress.phase]}…")
            case DeviceState.PROMPTING if self.rulings.is_open:
                return self.rulings.step(self.review_screen)
            case DeviceState.PROMPTING if devices.prompt.action == "turn":
                return self._turn_step()
            case DeviceState.PROMPTING:
                return self._prompt_step()
            case _ if devices.progress.note:
                return Step(screen, devices.progress.note, commands=("stop",))
            case _:
                return self._running_step()

    def _idle_step(self) -> Step:
        raise NotImplementedError

    def _for_next_scene(self, step: Step) -> Step:
        """An idle step, with what the shot list or the typed description adds to it."""
        project, usual = self.session.project, step
        if self.campaign.call:
            return self.campaign.idle_step(step)
        if project and not project.record.scene.object:
            usual = replace(step, detail=f"{step.detail}  ·  the object has no name yet")
        elif repeat := self.poses.repeat_warning():
            usual = replace(step, detail=f"{repeat}  {step.detail}", tone="warn")
        return self.campaign.idle_step(usual)

    def _running_step(self) -> Step:
        raise NotImplementedError

    def _prompt_step(self) -> Step:
        prompt = self.devices.prompt
        return Step(
            self._page.step.screen,
            f"{prompt.action.capitalize()} the polarizer",
            prompt.complaint or f"{prompt.text} {GOES_ON if prompt.look else ''}".strip(),
            ("stop", "hand", "done") if self.devices.simulator else ("stop", "done"),
            "bad" if prompt.complaint else "warn",
        )

    def _turn_step(self) -> Step:
        prompt, progress = self.devices.prompt, self.devices.progress
        done, planned = progress.frames_done, progress.frames_planned
        phase = progress.note or PHASE_TEXT[progress.phase]
        facts = phase, f"{done} of {planned} frames" if planned else ""
        detail = "  ·  ".join(filter(None, ("Then take your hand away", *facts)))
        return Step(
            self._page.step.screen,
            prompt.text.rstrip("."),
            prompt.complaint or detail,
            ("stop", "done"),
            "bad" if prompt.complaint else "warn",
            share=done / planned if planned else None,
        )

    def _trouble_step(self) -> Step:
        screen, detail = self._page.step.screen, " ".join(in_window(self.devices.trouble).split())
        if isinstance(self.devices.trouble, DeviceError):
            return Step(screen, "A device needs attention", detail, ("leave", "reconnect"), "bad")
        return Step(screen, "That did not work", detail, ("leave",), "bad")

    def _on_went_on(self) -> None:
        if self.devices.owner is self:
            self.wants_operator.emit("step")

    def _on_state_changed(self) -> None:
        devices, state = self.devices, self.devices.state
        if state is DeviceState.CONNECTING:
            self._connection.show_problems([])
        elif state is DeviceState.TROUBLE and not isinstance(devices.trouble, CancelledError):
            self.wants_operator.emit("trouble")
        elif devices.owner is self and (tune := prompt_tune(devices)):
            self.wants_operator.emit(tune)


def prompt_tune(devices: Controller) -> str | None:
    """The chime for an open prompt that may find the operator away."""
    if devices.state is not DeviceState.PROMPTING:
        return None
    if devices.prompt.complaint:
        return "trouble"
    if devices.prompt.action == "refit" and devices.prompt.look:
        return "refit"
    return "done" if devices.prompt.action == "remove" and not devices.under_review else None


def progress_title(progress: Progress) -> str:
    """The phase, with the mount's angle and the time left where they are known."""
    title = PHASE_TEXT[progress.phase]
    if progress.angle_deg is not None:
        title += f": {degrees_text(progress.angle_deg, 1)}"
    if progress.left_s is not None:
        title += f"  ·  {duration_text(progress.left_s)} left"
    return title
