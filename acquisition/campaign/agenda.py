"""What is left to do for each row. Only the project's files say so, so a kill loses nothing."""

import hashlib

from ...core.settings import Settings
from ...storage.entry import Entry
from ...storage.shot_list import ListProgress, RowState
from ..bench import Bench, RigBench
from .attendant import Call


class Agenda:
    """The rows on which a bench has work, those that were begun first: their scene may stand."""

    def __init__(self, progress: ListProgress, bench: Bench | RigBench) -> None:
        self.progress, self._bench = progress, bench
        is_sweep = isinstance(bench, Bench)
        self._made = "sweep" if is_sweep else "shot", bool(bench.simulation)
        instrument = "sweep" if is_sweep else "rig"
        rows = [
            state
            for state in progress.states
            if not state.row.skipped and state.row.instrument in ("", instrument)
            if not state.taken or self.begun(state)
        ]
        self.rows = {state.row.id: state for state in sorted(rows, key=lambda s: not self.begun(s))}

    def begun(self, state: RowState) -> Entry | None:
        """The capture to go on with: a finished one that nobody has ruled on, or a partial one."""
        if any(entry.status == "kept" for entry in state.taken):
            return None
        last = next(reversed(state.taken or state.unfinished), None)
        if last and last.summary and last.review and not last.review.reason:
            return last if (last.summary.kind, last.summary.simulated) == self._made else None
        return None

    def needs_scene(self, state: RowState, settings: Settings, keep_clean: bool) -> bool:
        """False if only the maps or the review of a clean capture may be left to do."""
        if not (entry := self.begun(state)) or entry.status == "partial":
            return True
        if lacks_rgb(entry, settings) or not keep_clean:
            return True
        return entry.verdict not in (None, "keep")

    def call_for(self, state: RowState, settings: Settings, complaint: str = "") -> Call:
        return Call(state, self.progress, complaint, is_resumed=bool(self.begun(state)))


def lacks_rgb(entry: Entry, settings: Settings) -> bool:
    summary = entry.summary
    return bool(settings.sweep.rgb and summary and summary.kind == "sweep" and not summary.has_rgb)


def upcoming_call(
    progress: ListProgress, bench: Bench | RigBench, settings: Settings, keep_clean: bool = True
) -> Call | None:
    """What `run_campaign` would ask for first. It opens no file and moves nothing."""
    agenda = Agenda(progress, bench)
    wanted = (one for one in agenda.rows.values() if agenda.needs_scene(one, settings, keep_clean))
    return next((agenda.call_for(state, settings) for state in wanted), None)


def set_up_scene(bench: Bench | RigBench, state: RowState, seed: int = 0) -> None:
    """Give a simulated bench the row's own scene, which is the same in every run."""
    digest = hashlib.sha256(f"{seed} {state.row.id}".encode()).digest()
    show_scene(bench, int.from_bytes(digest[:4], "big"))


def show_scene(bench: Bench | RigBench, seed: int) -> None:
    if (world := bench.simulator) and world.simulation.seed != seed:
        world.change(seed=seed)
