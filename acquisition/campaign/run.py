"""The campaign: every row of a project's shot list, taken exactly once."""

import contextlib
import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...core.awake import staying_awake
from ...core.errors import InputError
from ...core.settings import Settings
from ...storage.files import PathLike
from ...storage.project import Project
from ...storage.shot_list import ListProgress, RowState, change_shot_list
from ..bench import Bench, RigBench
from ..hooks import Hooks
from .attendant import Attendant, Doubt
from .devices import Devices
from .instruments import ExamineShot, ShotTaker, SweepTaker
from .rows import Rows, require_no_real_captures
from .taking import RowTaker

log = logging.getLogger(__name__)

MAX_FAILED_IN_A_ROW = 3
"""With nobody attending, so many failed rows end the campaign: the lamp may have gone out."""


@dataclass(frozen=True)
class CampaignResult:
    """What one run of a campaign has done."""

    kept: tuple[Path, ...]
    """The captures that it kept."""
    doubtful: tuple[Doubt, ...]
    """Those that it left for review. Their rows count as taken."""
    problems: dict[str, str]
    """Why a row could not be taken, by its title."""
    progress: ListProgress
    """The state of the whole list at the end."""
    stopped: bool
    """Whether the attendant ended it early."""


@staying_awake()
def run_campaign(
    devices: Bench | RigBench | Callable[[], Bench | RigBench],
    project: PathLike,
    settings: Settings | None = None,
    *,
    hooks: Hooks | None = None,
    attendant: Attendant | None = None,
    keep_clean: bool = True,
    retakes: int = 2,
    seed: int = 0,
    examine_shot: ExamineShot | None = None,
) -> CampaignResult:
    """Take what is missing of the shot list in the folder `project`, and finish what was begun.

    `devices` is an open bench of either instrument, or a function that opens one, which is then
    called again after each device fault. `settings` default to the project's. A clean capture
    keeps itself if `keep_clean`. A doubtful one is put to the `attendant`; with none, it is retaken
    up to `retakes` times and then left for review. `seed` chooses a simulated bench's scenes.
    `examine_shot` returns a shot's findings; without it, no maps are saved beside shots.
    """
    opened, hooks = Project.open(project, settings), hooks or Hooks()
    with contextlib.closing(Devices(devices, hooks.control)) as held:
        is_sweep = isinstance(held.bench, Bench)
        instrument = SweepTaker(held, hooks) if is_sweep else ShotTaker(held, hooks, examine_shot)
        rows = Rows(opened.folder, held, hooks.operator)
        attendant, settings = attendant or Attendant(), settings or opened.settings
        _require_fit(rows, held, attendant, attendant.settings(settings))
        held.surviving(lambda: instrument.check(attendant.settings(settings)))
        taker = RowTaker(held, instrument, rows, attendant, settings, keep_clean, retakes, seed)
        campaign = _Campaign(rows, taker, attendant, hooks, retakes)
        stopped = not campaign.run()
        kept, doubtful = tuple(taker.kept), tuple(taker.doubtful)
        return CampaignResult(kept, doubtful, campaign.problems, rows.look().progress, stopped)


def _require_fit(rows: Rows, devices: Devices, attendant: Attendant, settings: Settings) -> None:
    if not rows.agenda.progress.states:
        raise InputError(f"{rows.folder} has no shot list.", "Import one first.")
    if devices.bench.is_simulated:
        require_no_real_captures(rows.folder, rows.entries)
    elif count := sum(entry.simulated for entry in rows.entries):
        log.warning("The project's %d simulated captures count for no row.", count)
    states = list(rows.agenda.rows.values())
    if attendant.is_present or devices.bench.simulator or not states:
        return
    if len(rows.agenda.together_with(states[0], settings)) < len(states):
        raise InputError(
            "The list has several scenes left, and nobody is there to change them.",
            "Unattended, only a turntable and a plug-in's lamp go from one row to the next.",
        )


class _Campaign:
    def __init__(
        self, rows: Rows, taker: RowTaker, attendant: Attendant, hooks: Hooks, retakes: int
    ) -> None:
        self._rows, self._taker, self._attendant, self._hooks = rows, taker, attendant, hooks
        self._retakes = retakes
        self._failures: Counter[str] = Counter()
        self._given_up_in_a_row = 0
        self.problems: dict[str, str] = {}

    def run(self) -> bool:
        """Return False if the attendant stops it."""
        while True:
            self._hooks.control.check()
            for state in filter(self._is_worth_trying, self._rows.look().rows.values()):
                agenda = self._rows.agenda
                together = agenda.together_with(state, self._taker.settings)
                with self._rows.claim(list(filter(self._is_worth_trying, together))) as states:
                    if states:
                        if not self._serve(states):
                            return False
                        break
            else:
                self._taker.have_polarizer_back()
                return True

    def _is_worth_trying(self, state: RowState) -> bool:
        return self._attendant.is_present or self._failures[state.row.id] <= self._retakes

    def _serve(self, states: list[RowState]) -> bool:
        taker, first = self._taker, states[0]
        if self._attendant.is_present:
            if taker.settled_without_scene(first):
                return True
            complaint = self.problems.get(first.title, "")
            call = self._rows.agenda.call_for(states, taker.settings, complaint)
            if not call.is_resumed:
                taker.have_polarizer_back()
            taker.show_scene(first)
            if (answer := self._attendant.next_scene(call)) == "skip":
                ids = [state.row.id for state in states]
                change_shot_list(self._rows.folder, lambda shots: shots.with_skipped(ids))
                for state in states:
                    self.problems.pop(state.title, None)
            if answer != "take":
                return answer != "stop"
        failures = taker.take(states)
        for state in states:
            if error := failures.get(state.row.id):
                self._note_failure(state, error)
            else:
                self._given_up_in_a_row = 0
                self.problems.pop(state.title, None)
        return True

    def _note_failure(self, state: RowState, error: InputError) -> None:
        """A person is asked for the scene again. Without one, the retakes are bounded."""
        self.problems[state.title] = str(error)
        if self._attendant.is_present:
            return
        log.warning("%s failed. %s", state.title, error)
        self._failures[state.row.id] += 1
        if not self._is_worth_trying(state):
            self._given_up_in_a_row += 1
        if self._given_up_in_a_row >= MAX_FAILED_IN_A_ROW:
            cause = f"{self._given_up_in_a_row} rows in succession have failed. {error.cause}"
            raise InputError(cause, error.remedy) from error
