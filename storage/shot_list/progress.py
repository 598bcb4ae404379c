"""How far a shot list has got. Only the captures say so, and no count is kept beside them."""

import itertools
import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from ...core.capture import SceneDescription
from ...core.wording import folded
from ..entry import Entry
from ..review import change_review
from .rows import (
    TURNTABLE_FIELD,
    SceneKey,
    ShotList,
    ShotRow,
    differing_fields,
    folded_fields,
    scene_key,
)

RETAKEN = "To be retaken"
PACE_DAYS = 7
"""The finishing date follows the pace of this many of the latest days with a capture."""
WORKING_DAY = timedelta(hours=6)
"""On the first day, the pace is that of so long at the usual time between two captures."""
_INSTRUMENTS = {"sweep": "sweep", "shot": "rig"}
_DEGREES = re.compile(r"(-?[0-9]{1,3}(?:\.[0-9]+)?) ?(?:°|deg|degrees)")


@dataclass(frozen=True)
class RowState:
    """A row of a shot list, with the captures that were taken for it."""

    row: ShotRow
    """The row."""
    scene: SceneDescription
    """The description to capture it with, by which the capture will count for this row."""
    taken: tuple[Entry, ...]
    """Its kept captures and the finished ones that await review, oldest first."""
    unfinished: tuple[Entry, ...]
    """Its sweeps that were cut short and not rejected, oldest first. They can be resumed."""
    pose_number: int
    """Its pose's place among those of its object under that lighting, from 1."""
    pose_count: int
    """How many poses the object has under that lighting."""
    pose_deg: float | None
    """The turntable's angle that its pose implies, in degrees; None for a name like "upright"."""

    @property
    def status(self) -> Literal["taken", "skipped", "missing"]:
        """A campaign takes the rows that are "missing"."""
        return "taken" if self.taken else "skipped" if self.row.skipped else "missing"

    @property
    def title(self) -> str:
        """Such as "mug, pose 3 of 8", or "mug, pose 2 of 3 (upside down), window light"."""
        scene = self.row.scene
        if self.pose_count == 1:
            return self.row.title
        pose = f"pose {self.pose_number} of {self.pose_count}" if scene.pose else ""
        if scene.pose not in ("", str(self.pose_number)):
            pose += f" ({scene.pose})"
        return ", ".join(filter(None, (scene.object, pose, scene.lighting)))


@dataclass(frozen=True)
class ListProgress:
    """The state of every row of a shot list."""

    states: tuple[RowState, ...]
    """One for each row, in the list's order."""
    today: date
    """The local date."""

    def missing(self, instrument: str = "") -> list[RowState]:
        """The rows still to take, in order; with "sweep" or "rig", those that it may take."""
        return [
            state
            for state in self.states
            if state.status == "missing"
            and (not instrument or state.row.instrument in ("", instrument))
        ]

    def next(self, instrument: str = "") -> RowState | None:
        """The first of `missing`; None if there is none."""
        return next(iter(self.missing(instrument)), None)

    @property
    def taken_count(self) -> int:
        """How many rows are taken."""
        return sum(state.status == "taken" for state in self.states)

    @property
    def today_count(self) -> int:
        """How many rows were taken today."""
        return self._rows_by_day()[self.today]

    @property
    def finishing_date(self) -> date | None:
        """When the last row will be taken at the recent pace; None if too few are taken to tell.

        Weekends are passed over, unless a recent capture was taken on that day of the week.
        """
        by_day, left = self._rows_by_day(), len(self.missing())
        if not (by_day and left):
            return None
        earlier = sorted(day for day in by_day if day < self.today)[-PACE_DAYS:]
        # Today is not over, so it can only raise the pace.
        today_count = by_day[self.today]
        pace = sum(by_day[day] for day in earlier) / len(earlier) if earlier else self._first_pace()
        if not pace:
            return None
        pace = max(pace, today_count)
        worked = {day.weekday() for day in (*earlier, *([self.today] if today_count else ()))}
        worked |= set(range(5))
        if self.today.weekday() in worked:
            left -= pace - today_count
        day = self.today
        for _ in range(math.ceil(left / pace)):
            day += timedelta(1)
            while day.weekday() not in worked:
                day += timedelta(1)
        return day

    def line(self, instrument: str = "") -> str:
        """Such as "Next: mug, pose 3 of 8 · 18 of 500 taken, 12 today · finishing on 4 March"."""
        if upcoming := self.next(instrument):
            return f"Next: {upcoming.title} · {self.tally}"
        end = f"Nothing left for the {instrument}" if self.missing() else "The list is done"
        return f"{end} · {self.tally}"

    @property
    def tally(self) -> str:
        """Such as "18 of 500 taken, 12 today · finishing on 4 March"."""
        skipped = sum(state.status == "skipped" for state in self.states)
        count = f"{self.taken_count:,} of {len(self.states):,} taken, {self.today_count:,} today"
        parts = [count + (f", {skipped:,} skipped" if skipped else "")]
        if (day := self.finishing_date) == self.today:
            parts.append("finishing today")
        elif day:
            year = "" if day.year == self.today.year else f" {day.year}"
            parts.append(f"finishing on {day.day} {day:%B}{year}")
        return " · ".join(parts)

    def _rows_by_day(self) -> Counter[date]:
        return Counter(time.date() for time in self._times_taken())

    def _first_pace(self) -> float:
        """Rows a day, while no day is over; 0 with fewer than two taken."""
        gaps_s = [(b - a).total_seconds() for a, b in itertools.pairwise(self._times_taken())]
        return WORKING_DAY.total_seconds() / max(statistics.median(gaps_s), 1) if gaps_s else 0

    def _times_taken(self) -> list[datetime]:
        return sorted(filter(None, (_local_time(s.taken[0]) for s in self.states if s.taken)))


def _local_time(entry: Entry) -> datetime | None:
    try:
        return datetime.fromisoformat(_created_utc(entry)).astimezone()
    except (ValueError, OverflowError, OSError):  # a camera computer whose clock was never set
        return None


def _created_utc(entry: Entry) -> str:
    return entry.summary.created_utc if entry.summary else ""


def standing_captures(
    entries: Iterable[Entry], simulated: bool | None
) -> Iterator[tuple[Entry, SceneDescription]]:
    """Those neither rejected nor damaged, oldest first. A rehearsal counts for no real bench."""
    entries = [entry for entry in entries if entry.summary]
    if simulated is None:
        simulated = all(entry.simulated for entry in entries)
    for entry in sorted(entries, key=_created_utc):
        if entry.review and entry.status != "rejected" and (simulated or not entry.simulated):
            yield entry, entry.review.scene


def list_progress(
    shots: ShotList,
    entries: Iterable[Entry],
    simulated: bool | None = None,
    carried: SceneDescription | None = None,
    today: date | None = None,
) -> ListProgress:
    """Find each row's captures among a project's entries, without opening any file.

    `simulated` says whether the bench at work is. Simulated captures count only then, or, if it
    is None, while the project has no real one. `carried` is as for `ShotList.scene_for`.
    """
    namesakes: dict[SceneKey, list[int]] = defaultdict(list)
    keys = [scene_key(row.scene) for row in shots.rows]
    for index, key in enumerate(keys):
        namesakes[key].append(index)
    binding = {TURNTABLE_FIELD, *shots.all_telling_fields()}
    finders: dict[SceneKey, _RowFinder] = {}
    captures: dict[int, list[Entry]] = defaultdict(list)
    for entry, scene in standing_captures(entries, simulated):
        if (key := scene_key(scene)) in namesakes and entry.summary:
            if key not in finders:
                finders[key] = _RowFinder(shots.rows, namesakes[key], binding)
            if indexes := finders[key].indexes_of(scene, _INSTRUMENTS[entry.summary.kind]):
                free = (at for at in indexes if all(e.status == "partial" for e in captures[at]))
                captures[next(free, indexes[0])].append(entry)
    # Moving a row must not change the number by which the operator knows its pose.
    places = {row_id: place for place, row_id in enumerate(shots.ids_as_first_listed())}
    numbers = _pose_numbers(
        sorted(namesakes, key=lambda key: min(places[shots.ids[at]] for at in namesakes[key]))
    )
    states = (
        RowState(
            row,
            shots.scene_for(row, carried),
            tuple(entry for entry in captures[index] if entry.status != "partial"),
            tuple(entry for entry in captures[index] if entry.status == "partial"),
            *numbers[keys[index]],
        )
        for index, row in enumerate(shots.rows)
    )
    return ListProgress(tuple(states), today or datetime.now().astimezone().date())


class _RowFinder:
    """Tells apart the rows of one object, pose and lighting, by the columns in which they differ.

    A capture must not contradict its row in the collection or a `binding` field. The other
    columns only describe the scene, so they can be edited without a row being lost.
    """

    def __init__(self, rows: Sequence[ShotRow], indexes: Sequence[int], binding: set[str]) -> None:
        fields = {index: folded_fields(rows[index].described) for index in indexes}
        self._telling = sorted(differing_fields(fields.values()))
        shared = fields[indexes[0]]
        self._bound = {
            name: shared[name] for name in binding.difference(self._telling) & shared.keys()
        }
        self._rows: dict[tuple[str | None, ...], dict[tuple[str, str], int]] = defaultdict(dict)
        for index, one in fields.items():
            place = folded(rows[index].scene.collection), rows[index].instrument
            self._rows[tuple(map(one.get, self._telling))][place] = index

    def indexes_of(self, scene: SceneDescription, instrument: str) -> list[int]:
        """The row that asks for this instrument, and the one that takes either."""
        fields = folded_fields(scene)
        if any(fields.get(name, text) != text for name, text in self._bound.items()):
            return []
        rows = self._rows.get(tuple(map(fields.get, self._telling)), {})
        collections = [folded(scene.collection), ""]
        if not scene.collection and len(named := {collection for collection, _ in rows}) == 1:
            collections += named  # taken before the list had that column
        for collection in collections:
            places = (collection, instrument), (collection, "")
            if indexes := [rows[place] for place in places if place in rows]:
                return indexes
        return []


def _pose_numbers(keys: Iterable[SceneKey]) -> dict[SceneKey, tuple[int, int, float | None]]:
    """Each pose's number, their count, and its angle.

    Poses named 1 to N keep those numbers, even with some gone. Others are counted in order.
    """
    poses: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, pose, lighting in keys:
        poses[name, lighting].append(pose)
    numbers = {}
    for (name, lighting), own in poses.items():
        stated = [int(pose) if pose.isdecimal() else 0 for pose in own]
        if min(stated) < 1 or max(stated) > 2 * len(own):  # names, or angles
            stated = list(range(1, len(own) + 1))
        count = max(stated)
        for number, pose, angle_deg in zip(stated, own, _implied_deg(own), strict=True):
            numbers[name, pose, lighting] = number, count, angle_deg
    return numbers


def _implied_deg(poses: Sequence[str]) -> list[float | None]:
    """Counted poses share a full turn. No turn of the table gives "upside down", or a bare "45".

    >>> _implied_deg(["1", "2", "4", "upside down", "22,5°"])
    [0.0, 90.0, 270.0, None, 22.5]
    >>> _implied_deg(["0", "1"]), _implied_deg(["0", "45", "90"]), _implied_deg(["1"])
    ([0.0, 180.0], [None, None, None], [None])
    """
    counted = {pose: int(pose) for pose in poses if pose.isdecimal()}
    first, last = min([1, *counted.values()]), max([0, *counted.values()])
    angles_deg: dict[str, float] = {}
    if first < last <= 2 * len(counted):
        angles_deg = {pose: 360 * (at - first) / (last - first + 1) for pose, at in counted.items()}
    for pose in poses:
        if stated := _DEGREES.fullmatch(pose.replace(",", ".")):
            angles_deg[pose] = float(stated[1])
    return [angles_deg.get(pose) for pose in poses]


def retake_row(state: RowState) -> None:
    """Reject a row's captures, so that it is missing again. They stay on the disk."""
    for entry in (*state.taken, *state.unfinished):
        if capture := entry.capture:
            change_review(capture, decision="rejected", reason=RETAKEN)
