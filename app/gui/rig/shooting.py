"""The Rig page's commands: exposure, shots, series and ground truth, into the project."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QAbstractSpinBox

from ....acquisition.bench import RigBench
from ....acquisition.campaign import CampaignResult
from ....acquisition.campaign.agenda import table_angle_deg
from ....acquisition.hooks import Hooks, Progress
from ....acquisition.rig.ground_truth import TRUTH_ANGLES, take_ground_truth
from ....acquisition.rig.shot import meter_rig, take_shots
from ....core.capture import SceneDescription
from ....core.control import NO_CONTROL, Clock, RunControl
from ....core.errors import DeviceNotFoundError, InputError
from ....core.frames import Exposure
from ....core.rig import MIDDLE
from ....core.settings import Settings
from ..devices.controller import SweepController
from ..devices.stations import RigStation
from ..widgets.scene_form import bind_to_project
from .dialogs import ask_for_series, ask_for_truth
from .flow import RigFlow
from .processing import ShotProcessor

QUIET_BEFORE_SHOT_S = 2.0
"""The stream ends this long before a timed shot, so that it cannot make the shot late."""


class _LiveViewClock(Clock):
    """Keeps the live view going through the waits of a series."""

    def __init__(self, clock: Clock, station: RigStation) -> None:
        self._clock, self._station = clock, station

    def now_s(self) -> float:
        return self._clock.now_s()

    def sleep(self, duration_s: float, control: RunControl = NO_CONTROL) -> None:
        due_s, took_s = self.now_s() + duration_s, 0.0
        while due_s - self.now_s() > QUIET_BEFORE_SHOT_S + 2 * took_s:
            start_s = time.perf_counter()
            self._station.grab_live(control)
            took_s = time.perf_counter() - start_s
            self._clock.sleep(max(self._station.live_interval_s - took_s, took_s / 2), control)
        self._clock.sleep(due_s - self.now_s(), control)


class Shooting(QObject):
    def __init__(self, flow: RigFlow, sweep: SweepController) -> None:
        super().__init__(flow)
        self._flow, self._sweep, self._session = flow, sweep, flow.session
        self._screen = screen = flow.page.live
        self._series = 10, 0.0
        self._truth_angles = TRUTH_ANGLES
        self.processor = ShotProcessor(screen, flow.session, self)
        flow.commands.update(
            meter=self._meter,
            shoot=lambda: self._take_row() if flow.campaign.call else self.shoot(),
            resume=self._take_row,
            keep=flow.rulings.command("keep", flow.last_shots.keep),
            reject=flow.rulings.command("reject", flow.last_shots.reject),
            retake=flow.rulings.command("retake", lambda: None),
            series=lambda: ask_for_series(flow.page, *self._series, self._start_series),
            truth=self._ask_for_truth,
        )
        flow.rulings.asked.connect(lambda doubt: self.processor.show(doubt.path, doubt.findings))
        flow.campaign.began.connect(
            lambda path: flow.last_shots.set_shots([path], is_listed=True, by_campaign=True)
        )
        screen.meter_button.clicked.connect(self._meter)
        screen.exposure.valueChanged.connect(lambda: self._hold_exposure(True))
        screen.automatic.clicked.connect(lambda automatic: self._hold_exposure(not automatic))
        bind_to_project(screen.scene, flow.session, flow.devices.failed.emit)

    @property
    def _scene(self) -> SceneDescription | None:
        if call := self._flow.campaign.call:  # a burst or a ground truth can stand for a row too
            return call.state.scene
        return self._session.project.record.scene if self._session.project else None

    def _take_row(self) -> None:
        self._commit_typing()
        settings, campaign = self._session.settings, self._flow.campaign.procedure()

        def procedure(bench: RigBench, hooks: Hooks) -> CampaignResult:
            bench, usable = _with_usable_calibration(bench, settings)
            return campaign(bench, usable, hooks)

        def show(result: CampaignResult) -> None:
            if result.kept and (entry := self._session.entries.get(result.kept[-1])):
                self.processor.show(entry.path, entry.findings)

        self._flow.run(Progress("shooting"), procedure, show)

    def _commit_typing(self) -> None:
        if isinstance(focused := self._flow.page.focusWidget(), QAbstractSpinBox):
            focused.clearFocus()  # commits the number; in a text field, typing may go on

    def shoot(self, count: int = 1, interval_s: float = 0.0) -> None:
        def procedure(bench: RigBench, paths: list[Path], settings: Settings, hooks: Hooks) -> None:
            watched = replace(bench, clock=_LiveViewClock(bench.clock, self._flow.page.station))
            take_shots(watched, paths, settings, interval_s=interval_s, scene=scene, hooks=hooks)

        scene = self._scene
        self._capture(Progress("shooting", 0, count), count, procedure)

    def _start_series(self, count: int, interval_s: float) -> None:
        self._series = count, interval_s
        if self._flow.devices.is_ready:
            self.shoot(count, interval_s)

    def _ask_for_truth(self) -> None:
        real = self._flow.devices.simulator is None
        mount = self._session.settings.mount if real else None
        frees_sweep = real and self._sweep.bench is not None
        ask_for_truth(self._flow.page, self._truth_angles, mount, frees_sweep, self._start_truth)

    def _start_truth(self, angles: int, mount: dict[str, str]) -> None:
        """The sweep gives up the mount's port first, if it holds it."""
        self._truth_angles = angles
        self._session.change_settings(mount=mount)
        if self._flow.devices.simulator or self._sweep.bench is None:
            self._take_truth()
        elif self._sweep.is_busy:
            raise InputError("A sweep is using the mount.", "Let it finish, or stop it.")
        else:
            self._sweep.disconnect_devices(self._take_truth)

    def _take_truth(self) -> None:
        def procedure(bench: RigBench, paths: list[Path], settings: Settings, hooks: Hooks) -> None:
            try:
                take_ground_truth(
                    bench, paths[0], settings, angles=angles, scene=scene, hooks=hooks
                )
            except DeviceNotFoundError as error:  # the mount: no reason to close the cameras
                raise InputError(error.cause, error.remedy) from error

        def say_unfinished() -> str:
            world = self._flow.devices.simulator
            in_doubt = world.polarizer_fitted if world else True
            return "Before a shot, make sure that the mount's polarizer is off." if in_doubt else ""

        angles, scene = self._truth_angles, self._scene
        if self._flow.devices.is_ready:
            on_done = self.processor.add_truth
            self._capture(Progress("homing"), 1, procedure, say_unfinished, on_done)

    def _capture(
        self,
        progress: Progress,
        count: int,
        procedure: Callable[[RigBench, list[Path], Settings, Hooks], None],
        say_unfinished: Callable[[], str] | None = None,
        on_done: Callable[[Path], None] = lambda _: None,
    ) -> None:
        self._commit_typing()
        scene, call = self._scene, self._flow.campaign.call
        project, station = self._session.project, self._flow.page.station
        assert project
        stored: list[Path] = []

        def on_stored(path: Path) -> None:
            stored.append(path)
            station.post(partial(add, stored.copy()))

        def add(so_far: list[Path]) -> None:
            self.processor.add(so_far[-1])
            self._flow.last_shots.set_shots(so_far, is_listed=bool(call))

        def run(bench: RigBench, hooks: Hooks) -> None:
            bench, settings = _with_usable_calibration(bench, project.settings)
            if call and (angle_deg := table_angle_deg(bench, call.state, settings)) is not None:
                bench.turn_table(angle_deg, settings, hooks.control)
            with project.claim_names(count) as paths:
                procedure(bench, paths, settings, replace(hooks, on_stored=on_stored))

        def say_kept() -> str:
            if not stored:
                return "No shot was taken."
            return f"{len(stored)} of {count} shots are kept, up to {stored[-1].stem}."

        def finish(_: object) -> None:
            self._session.refresh(stored[-1])  # its ground truth comes after it
            on_done(stored[-1])
            if scene and not call:
                self._flow.poses.advance(scene)

        self._flow.run(progress, run, finish, say_unfinished or say_kept)

    def _meter(self) -> None:
        settings = self._session.settings

        def adopt(exposures: tuple[Exposure, ...]) -> None:
            if settings.rig.exposure_us is not None:
                self._session.change_settings(rig={"exposure_us": exposures[MIDDLE].exposure_us})

        self._flow.run(Progress("exposing"), lambda b, h: meter_rig(b, settings, h), adopt)

    def _hold_exposure(self, held: bool) -> None:
        exposure_us = self._screen.exposure.value() * 1000 if held else None
        self._session.change_settings(rig={"exposure_us": exposure_us})
        self._flow.apply_settings()


def _with_usable_calibration(bench: RigBench, settings: Settings) -> tuple[RigBench, Settings]:
    """Leave out a calibration that does not fit: the page says so, and raw shots are of use."""
    try:
        bench.calibration_in_force(settings.rig)
    except InputError:
        return replace(bench, lends_truth=False), settings.changed(rig={"calibration": None})
    return bench, settings
