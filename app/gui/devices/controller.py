"""The device controller: one instrument's connection, procedures, prompts and trouble."""

from collections.abc import Callable, Hashable
from enum import Enum, auto
from typing import Generic, Literal, TypeVar

from PySide6.QtCore import QObject, Signal

from ....acquisition.bench import Bench, RigBench, open_bench, open_rig
from ....acquisition.hooks import Hooks, Progress, Prompt
from ....core.control import RunControl
from ....core.errors import CancelledError, ConnectError, DeviceError, StokeslabError
from ....core.settings import Settings
from ....drivers.simulated.bench import SimulatedBench
from ....drivers.simulated.hands import SimulatedHand
from ....drivers.simulated.rig import SimulatedRig
from ..session import Session
from ..workers import OnFailed
from .stations import BenchT, Station

T = TypeVar("T")
WorldT = TypeVar("WorldT", SimulatedBench, SimulatedRig)
Instrument = Literal["sweep", "rig"]


class DeviceState(Enum):
    """What an instrument's devices are doing. The pages derive their buttons from it."""

    DISCONNECTED = auto()
    CONNECTING = auto()
    RECONNECTING = auto()
    READY = auto()
    """Idle with a live view, and free for any procedure."""
    REVIEWING = auto()
    """Idle, but the scene must stand until the operator has decided on its capture."""
    RUNNING = auto()
    PROMPTING = auto()
    """A procedure waits for the operator's answer."""
    TROUBLE = auto()
    """Something failed, and the operator has yet to choose how to go on."""


class DeviceController(QObject, Generic[BenchT, WorldT]):
    """The only way to an instrument's devices, for its own page and for any other.

    Every method is for the window's thread; the work is done on the thread of `station`.
    """

    changed = Signal()
    """`state`, `progress`, `prompt` or `trouble` is new."""
    state_changed = Signal()
    connected = Signal()
    """The devices have opened. They become ready next, unless a listener starts a procedure."""
    refused = Signal(list)
    """A first connection failed with these `StokeslabError`s."""
    rested = Signal()
    """The devices are idle again, and should be set as the project says."""
    answered = Signal(bool)
    """The prompt was followed or skipped, as a key or the image says."""
    went_on = Signal()
    """The image has answered the prompt."""
    failed = Signal(object)
    """A `StokeslabError` that leaves the state as it is."""

    def __init__(self, station: Station[BenchT], session: Session) -> None:
        super().__init__(station)
        self.station, self._session = station, session
        self.state = DeviceState.DISCONNECTED
        self.simulator: WorldT | None = None
        self.owner: object = None
        """Whoever started the running procedure, and shows its progress and prompts."""
        self.progress = Progress("homing")
        self.prompt = Prompt("do")
        """The latest prompt, which is open while the state is PROMPTING."""
        self.trouble = StokeslabError("")
        """The latest trouble, which is open while the state is TROUBLE."""
        self.under_review = False
        """While this is set, idle devices are REVIEWING rather than READY."""
        self._request: RunControl | None = None  # of the connection or procedure under way
        self._adjustment: object = None  # stands for the newest one
        station.lost.connect(self._on_adjustment_failed)
        station.failed.connect(self.failed)

    @property
    def is_ready(self) -> bool:
        return self.state is DeviceState.READY

    @property
    def is_idle(self) -> bool:
        return self.state in (DeviceState.READY, DeviceState.REVIEWING)

    @property
    def is_busy(self) -> bool:
        return not (self.is_idle or self.state in (DeviceState.DISCONNECTED, DeviceState.TROUBLE))

    @property
    def in_use(self) -> bool:
        """Whether the operator is working with this instrument, even if a cable is out."""
        return self.state not in (DeviceState.DISCONNECTED, DeviceState.CONNECTING)

    @property
    def bench(self) -> BenchT | None:
        return self.station.bench if self.in_use else None

    def connect_devices(self, simulator: WorldT | None) -> None:
        """Open the devices of `simulator`, or else the real ones, with the project's settings."""
        settings, was_in_use, control = self._session.settings, self.in_use, RunControl()
        self.simulator = simulator

        def on_opened(_: BenchT) -> None:
            if control.cancelled:  # by a Stop that the driver could not heed
                self.disconnect_devices()
            else:
                self.connected.emit()

        def on_failed(error: StokeslabError) -> None:
            if was_in_use:
                self.report_trouble(DeviceError(error.cause, error.remedy))
                return
            self._enter(DeviceState.DISCONNECTED)
            if not isinstance(error, CancelledError):
                problems = error.problems if isinstance(error, ConnectError) else [error]
                self.refused.emit(list(problems))

        self.station.open(
            lambda: self._open(settings, simulator, control),
            self._ending(control, on_opened),
            self._ending(control, on_failed),
        )
        self._request = control
        self._enter(DeviceState.RECONNECTING if was_in_use else DeviceState.CONNECTING)

    def reconnect(self) -> None:
        self.connect_devices(self.simulator)

    def disconnect_devices(self, on_done: Callable[[], object] = lambda: None) -> None:
        """Stop whatever runs, and call `on_done` once the devices are closed."""
        self.stop()
        self.station.release(on_done)
        self.simulator = self._request = self._adjustment = self.owner = None
        self.under_review = False
        self._enter(DeviceState.DISCONNECTED)

    def run(
        self,
        owner: object,
        progress: Progress,
        procedure: Callable[[BenchT, Hooks], T],
        on_done: Callable[[T], object],
        on_failed: OnFailed,
    ) -> None:
        """Run a procedure, showing `progress` until it reports its own.

        The devices then rest, unless the callback starts another or calls `report_trouble`.
        """
        control = self._request = RunControl()

        def enter(state: DeviceState, **news: Progress | Prompt) -> None:
            if self._request is control:
                vars(self).update(news)
                self._enter(state)

        def on_seen() -> None:
            if self._request is control and self.state is DeviceState.PROMPTING:
                self._close_prompt(True)
                self.went_on.emit()

        def ask(prompt: Prompt) -> bool:
            control.set_paused(False)
            return self.station.wait_for_answer(
                prompt, control, lambda: enter(DeviceState.PROMPTING, prompt=prompt), on_seen
            )

        def report(progress: Progress) -> None:
            self.station.post(lambda: enter(DeviceState.RUNNING, progress=progress))

        hooks = Hooks(ask=ask, on_progress=report, control=control)
        self.station.run(
            lambda bench: procedure(bench, self.station.with_display(bench, hooks)),
            self._ending(control, on_done),
            self._ending(control, on_failed),
        )
        self.owner, self.progress = owner, progress
        self._enter(DeviceState.RUNNING)

    def adjust(
        self, key: Hashable, change: Callable[[BenchT], T], on_done: Callable[[T], object] | None
    ) -> None:
        """Queue a quick change that leaves the state alone. It replaces a waiting one of `key`."""
        adjustment = self._adjustment = object()

        def deliver(read_back: T) -> None:
            if on_done and adjustment is self._adjustment:  # an older one would undo newer typing
                on_done(read_back)

        self.station.run(change, deliver, self._on_adjustment_failed, key)

    def answer(self, done: bool) -> None:
        """Tell the waiting procedure that its prompt has been followed, or is to be skipped."""
        self.station.answer(done)
        self._close_prompt(done)

    def _close_prompt(self, done: bool) -> None:
        self.answered.emit(done)
        note = "Checking the image…" if done else "Skipping…"
        has_note = self.prompt.action != "do"
        if self.prompt.action != "turn":  # the count of frames stays up between the turns
            self.progress = Progress(self.progress.phase, note=note if has_note else "")
        self._enter(DeviceState.RUNNING)

    def lend_a_hand(self) -> None:
        """Move the simulated polarizer as the prompt asks, and answer it."""
        assert self.simulator and self.prompt.action != "do"
        if self.prompt.action != "turn":  # a simulated mount turns as the prompt is answered
            SimulatedHand(self.simulator).move_polarizer(self.prompt.action)
        self.answer(True)

    @property
    def paused(self) -> bool:
        return self._request is not None and self._request.paused

    def set_paused(self, paused: bool) -> None:
        if self._request:
            self._request.set_paused(paused)
            self.changed.emit()

    def stop(self) -> None:
        if self._request:
            self._request.cancel()

    def report_trouble(self, error: StokeslabError) -> None:
        self.trouble = error
        self._enter(DeviceState.TROUBLE)

    def rest(self) -> None:
        """Become idle, or disconnected if trouble has closed the devices."""
        if self.state is DeviceState.TROUBLE and self.station.bench is None:
            self.disconnect_devices()
            return
        self._enter(DeviceState.REVIEWING if self.under_review else DeviceState.READY)
        self.rested.emit()

    def follow_settings(self, must_reopen: bool) -> None:
        """Bring changed settings to the devices, unless a procedure has them."""
        if must_reopen and self.bench and not self.is_busy:
            self.reconnect()
        elif self.is_ready:
            self.rest()

    def close(self) -> None:
        self.stop()
        self.station.close()

    def _open(self, settings: Settings, simulator: WorldT | None, control: RunControl) -> BenchT:
        """Open the devices, after plugging a simulator's cables back in."""
        raise NotImplementedError

    def _enter(self, state: DeviceState) -> None:
        is_new, self.state = state is not self.state, state
        self.changed.emit()
        if is_new:
            self.state_changed.emit()

    def _ending(self, control: RunControl, callback: Callable[[T], object]) -> Callable[[T], None]:
        """Wrap a request's callback. That of a request which another has replaced is dropped."""

        def end(outcome: T) -> None:
            if self._request is not control:
                return
            self._request = self.owner = None
            try:
                callback(outcome)
            finally:
                if self._request is None and self.is_busy:
                    self.rest()

        return end

    def _on_adjustment_failed(self, error: StokeslabError) -> None:
        is_known = isinstance(self.trouble, DeviceError)  # the first cause says the most
        if not isinstance(error, DeviceError):
            self.failed.emit(error)
        elif self.is_idle or (self.state is DeviceState.TROUBLE and not is_known):
            self.report_trouble(error)


class SweepController(DeviceController[Bench, SimulatedBench]):
    def _open(
        self, settings: Settings, simulator: SimulatedBench | None, control: RunControl
    ) -> Bench:
        if simulator:
            simulator.camera_plugged_in = simulator.mount.plugged_in = True
            simulator.mount.clear_faults()
        return open_bench(settings, simulator, control)


class RigController(DeviceController[RigBench, SimulatedRig]):
    def _open(
        self, settings: Settings, simulator: SimulatedRig | None, control: RunControl
    ) -> RigBench:
        if simulator:
            simulator.unplugged.clear()
            simulator.sync_cable_in = simulator.mount.plugged_in = True
            simulator.mount.clear_faults()
        return open_rig(settings, simulator)


Controller = SweepController | RigController
