"""The rig's calibration wizard."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from ...calibration.geometry.board import DEFAULT_BOARD, Board, parse_board
from ...calibration.geometry.coverage import is_still
from ...calibration.geometry.sighting import Sighting, even_out_mosaic, find_board
from ...calibration.staging.glimpse import Glimpse
from ...calibration.steps.due import DueCheck, rig_check_due
from ...core.calibration_record import Setup, StepRecord
from ...core.checks import Check
from ...core.errors import InputError, StorageError, TransientDeviceError
from ...core.rig import MIDDLE, Views
from ...core.settings import Settings
from ...storage.calibration_file import record_path_for
from ...storage.files import PathLike
from ...storage.records import save_record
from ..bench import RigBench
from ..diagnostics.rig_selftest import check_synchronization
from ..hooks import Hooks
from ..rig.shot import meter_rig
from .glimpses import RigGlimpseTaker
from .wizard import Wizard, record_beside

VIEW_TIMEOUT_S = 300


class RigWizard(Wizard):
    """The rig's calibration: call `take` for each name in `plan`, then `publish`.

    The draft and the calibrations are kept in `folder`.
    """

    def __init__(self, bench: RigBench, folder: PathLike, settings: Settings | None = None) -> None:
        self.bench, self.settings = bench, settings or Settings()
        setup = Setup(
            instrument="rig",
            serials=bench.serials,
            region=bench.rig.limits.rig_region_for(self.settings.rig),
            gain=self.settings.rig.gain,
            sensor=bench.rig.sensor,
            simulated=bench.rig.info.simulated,
        )
        super().__init__(folder, setup, self.settings.rig.calibration, bench.operator)
        self.glimpses = RigGlimpseTaker(bench, self.settings)
        last_used = {"board": "", "film_dolp": bench.operator.film_dolp}
        taken = [step.evidence for step in self.record.steps.values()]
        for evidence in (*taken, *self.record.unfinished.values()):
            last_used |= evidence
        self.board: Board = parse_board(last_used["board"] or DEFAULT_BOARD.text)
        """The printed board that the steps look for."""
        self.recorded_board = self.board if last_used["board"] else None
        """The board that the record named when the wizard opened, if any."""
        self.film_dolp: float = last_used["film_dolp"]
        """The DoLP of the polarizing film, from 0 to 1, as its maker states it."""
        self.enough = threading.Event()
        """Set it from any thread to solve the geometry with the views so far."""

    def take(self, name: str, hooks: Hooks | None = None) -> StepRecord:
        taken = super().take(name, hooks)
        if name == "daily":
            self._report_daily_check(taken)
        return taken

    def due_check(self, now: datetime | None = None) -> DueCheck | None:
        if (theirs := record_beside(self._in_force)) is None:
            return None  # no wizard made it, so none can check it
        is_ours, now = self._has_results_of(theirs), now or datetime.now()
        due = rig_check_due([theirs, self.record] if is_ours else [theirs], now)
        if due is None or is_ours:
            return due
        other = "The wizard holds another calibration: finish that one, and put it in force."
        return replace(
            due,
            step=next(iter(self.record.lacking(self.plan)), "proof"),
            text=f"{due.text} {other}",
        )

    def _report_daily_check(self, step: StepRecord) -> None:
        """Put the check beside the calibration, where shots and other projects find it."""
        for path in {*self._published, *([Path(self._in_force)] if self._in_force else [])}:
            theirs = record_beside(path)
            if not (theirs and self._has_results_of(theirs)):
                continue
            checked = theirs.with_step("daily", step.evidence, step.result, step.checks)
            try:
                save_record(record_path_for(path), checked.with_history(self.record.history))
            except StorageError:
                # Another's folder may be read-only. A pass that ends no failure changes no shot.
                if not step.passed or theirs.status("daily", self.plan) == "failed":
                    raise

    @contextmanager
    def _devices_set(self) -> Iterator[None]:
        self.bench.apply(self.settings.rig)
        before_us = self.bench.rig.exposures[MIDDLE].exposure_us
        yield
        self.expose_for(before_us)

    def meter(self) -> None:
        """Choose exposures at which no view clips."""
        meter_rig(self.bench, self.settings, self.hooks)

    def expose_for(self, middle_us: float) -> None:
        """Set the middle camera's exposure in µs, and the others' in their ratios to it."""
        self.bench.expose_for(middle_us, self.settings.rig)

    def shoot(self) -> Views:
        """Take one shot at full bit depth."""
        self.hooks.on_set(taken := self.bench.shoot(self.hooks.control))
        return Views.of(taken)

    def check_synchronization(self) -> Check:
        """Test that the three exposures begin together."""
        self.say("Testing the synchronization")
        spread_us = self.settings.rig.max_spread_us
        return check_synchronization(self.bench.rig, self.hooks.control, spread_us)

    def watch(
        self,
        advise: Callable[[Sighting], str],
        waiting: str,
        on_advice: Callable[[], None] = lambda: None,
        **progress: Any,
    ) -> Views | None:
        """Preview until the board is still and `advise` returns no advice on it; return that set.

        `waiting` is the advice while no board is in view. Returns None once `enough` is set.
        """
        bench, before = self.bench, None
        deadline_s = bench.clock.now_s() + VIEW_TIMEOUT_S
        while not self.enough.is_set():
            if bench.clock.now_s() > deadline_s:
                raise InputError(
                    f"No usable view of the board {self.board.text} came in five minutes.",
                    "Check that it is that board, lit and in focus.",
                )
            try:
                taken = bench.rig.preview(self.hooks.control)
            except TransientDeviceError:
                continue
            self.hooks.on_set(taken)
            if staging := self.glimpses.staging:
                self.glimpses.offer(staging, Glimpse(taken.frames, taken.sensor))
            now = find_board(even_out_mosaic(taken.frames[MIDDLE].pixels), self.board)
            advice = advise(now) if now else f"{waiting} The board is not in view."
            if now and not advice and is_still(before, now, bench.rig.region.shape):
                return Views.of(taken)
            marks = np.zeros((0, 2)), np.array(now.corners_px if now else []).reshape(-1, 2)
            self.say(advice or "Hold it still…", marks=marks, **progress)
            self.hooks.control.wait_while_paused()
            before = now
            if advice:
                on_advice()
        return None
