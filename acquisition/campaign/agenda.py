"""What is left to do for each row. Only the project's files say so, so a kill loses nothing."""

import hashlib
from collections.abc import Sequence

from ...core.operator import Operator
from ...core.settings import Settings
from ...core.wording import folded
from ...storage.entry import Entry
from ...storage.shot_list import ListProgress, RowState
from ...storage.shot_list.rows import folded_fields, scene_key
from ..bench import Bench, RigBench
from .attendant import Call


class Agenda:
    """The rows on which a bench has work, those that were begun first: their scene may stand."""

    def __init__(
        self, progress: ListProgress, bench: Bench | RigBench, operator: Operator | None = None
    ) -> None:
        self.progress, self._bench = progress, bench
        self._has_lamp = any(map(_sets_scenes, (operator, bench.accessories.operator)))
        is_sweep = isinstance(bench, Bench)
        self._made = "sweep" if is_sweep else "shot", bench.is_simulated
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

    def together_with(self, state: RowState, settings: Settings) -> list[RowState]:
        """`state`, and the other open rows that need no hand once its scene stands."""
        own = self._set_up_of(state, settings)
        others = (one for one in self.rows.values() if one.row != state.row)
        return [state, *(one for one in others if self._set_up_of(one, settings) == own)]

    def call_for(self, states: Sequence[RowState], settings: Settings, complaint: str = "") -> Call:
        first, is_resumed = states[0], any(map(self.begun, states))
        is_by_hand = table_angle_deg(self._bench, first, settings) is None
        by_hand_deg = first.row.turntable_deg if is_by_hand else None
        return Call(first, self.progress, complaint, is_resumed, len(states), by_hand_deg)

    def _set_up_of(self, state: RowState, settings: Settings) -> object:
        """What only a person can change. Any column of the list's own may say such a thing."""
        name, pose, lighting = scene_key(scene := state.row.scene)
        by_hand = pose if table_angle_deg(self._bench, state, settings) is None else None
        light = None if self._has_lamp else lighting
        return name, folded(scene.collection), by_hand, light, folded_fields(scene)


def _sets_scenes(operator: Operator | None) -> bool:
    return operator is not None and type(operator).set_scene is not Operator.set_scene


def table_angle_deg(bench: Bench | RigBench, state: RowState, settings: Settings) -> float | None:
    """None if a person sets the row's pose."""
    if (listed_deg := state.row.turntable_deg) is not None:
        return listed_deg if settings.turntable.is_named or bench.simulator else None
    return state.pose_deg if settings.turntable.is_named else None


def lacks_rgb(entry: Entry, settings: Settings) -> bool:
    summary = entry.summary
    return bool(settings.sweep.rgb and summary and summary.kind == "sweep" and not summary.has_rgb)


def upcoming_call(
    progress: ListProgress, bench: Bench | RigBench, settings: Settings, keep_clean: bool = True
) -> Call | None:
    """What `run_campaign` would ask for first. It opens no file and moves nothing."""
    agenda = Agenda(progress, bench)
    wanted = (one for one in agenda.rows.values() if agenda.needs_scene(one, settings, keep_clean))
    state = next(wanted, None)
    return agenda.call_for(agenda.together_with(state, settings), settings) if state else None


def set_up_scene(
    bench: Bench | RigBench, state: RowState, seed: int = 0, settings: Settings | None = None
) -> None:
    """Give a simulated bench the row's own scene, which is the same in every run.

    On the turntable it is the object's, so that its poses show one scene from several sides.
    """
    is_turned = table_angle_deg(bench, state, settings or Settings()) is not None
    name = folded(state.row.scene.object) if is_turned else state.row.id
    digest = hashlib.sha256(f"{seed} {name}".encode()).digest()
    show_scene(bench, int.from_bytes(digest[:4], "big"))


def show_scene(bench: Bench | RigBench, seed: int) -> None:
    if (world := bench.simulator) and world.simulation.seed != seed:
        world.change(seed=seed)
