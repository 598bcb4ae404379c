"""Deciding which frames belong to one trigger. Nothing here touches a camera."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core import remedies
from ...core.errors import TransientDeviceError
from ...core.frames import RawFrame, SensorFormat
from ...core.rig import ROLES

CHECK_USB = (
    "Use short USB 3 cables straight into the computer, close SpinView, or lower "
    "rig.bandwidth_mb_per_s."
)
CHECK_SYNC = "Check the synchronization cable and its pull-up, and the lines in the settings."


@dataclass(frozen=True)
class Arrival:
    """A complete frame. `start_s` is when its exposure began, on the computer's clock."""

    frame: RawFrame
    sensor: SensorFormat
    start_s: float


Candidates = Sequence[Arrival | None]
"""One for each camera; None where it has no frame."""


def name_cameras(indices: Sequence[int]) -> str:
    """
    >>> name_cameras([0, 2])
    'left and right cameras'
    """
    *others, last = (ROLES[index] for index in indices)
    return f"{', '.join(others)} and {last} cameras" if others else f"{last} camera"


def require_all(candidates: Candidates, primary: int, damaged: Sequence[int]) -> list[Arrival]:
    """The three frames, or the reason why there are fewer. `damaged` sent incomplete ones."""
    missing = [index for index, arrival in enumerate(candidates) if arrival is None]
    if broken := [index for index in missing if index in damaged]:
        cause = f"An incomplete frame came from the {name_cameras(broken)}."
        raise TransientDeviceError(cause, CHECK_USB, [ROLES[index] for index in broken])
    if missing:
        raise TransientDeviceError(
            f"No frame came from the {name_cameras(missing)}.",
            CHECK_USB if primary in missing else f"{CHECK_SYNC} {CHECK_USB}",
            [ROLES[index] for index in missing],
        )
    return [arrival for arrival in candidates if arrival]


def start_offsets_us(arrivals: Sequence[Arrival], primary: int) -> tuple[float, ...]:
    return tuple(1e6 * (arrival.start_s - arrivals[primary].start_s) for arrival in arrivals)


def spread_us(arrivals: Sequence[Arrival]) -> float:
    starts_s = [arrival.start_s for arrival in arrivals]
    return 1e6 * (max(starts_s) - min(starts_s))


def require_together(arrivals: Sequence[Arrival], max_spread_us: float) -> None:
    if spread_us(arrivals) > max_spread_us:
        raise TransientDeviceError(
            f"The three exposures began {spread_us(arrivals):.0f} µs apart, where "
            f"{max_spread_us:g} is the limit.",
            f"If it persists, rig.edge may be wrong. {remedies.SELF_TEST}",
        )


def require_ids_in_step(ids: Sequence[int], earlier_ids: Sequence[int], primary: int) -> None:
    """Refuse a set if a camera has exposed more often than the primary since the last one.

    Less often is fine, since an ignored trigger leaves no gap in the ids.
    """
    steps = [(now - before) % 2**64 for now, before in zip(ids, earlier_ids, strict=True)]
    if wrong := [index for index, step in enumerate(steps) if not 1 <= step <= steps[primary]]:
        raise TransientDeviceError(
            f"The frame numbers of the {name_cameras(wrong)} do not follow the triggers.",
            f"The trigger line may be picking up noise. {CHECK_SYNC}",
        )


def nearest(queues: Sequence[Sequence[Arrival]], start_s: float) -> list[Arrival | None]:
    """Each camera's frame that began nearest to this time."""
    return [
        min(queue, key=lambda arrival: abs(arrival.start_s - start_s), default=None)
        for queue in queues
    ]


def whole_sets(
    queues: Sequence[Sequence[Arrival]], primary: int, max_spread_us: float
) -> list[list[Arrival]]:
    """The sets, oldest first, whose three frames began together."""
    sets = []
    for lead in queues[primary]:
        found = [arrival for arrival in nearest(queues, lead.start_s) if arrival]
        if len(found) == len(queues) and spread_us(found) <= max_spread_us:
            sets.append(found)
    return sets
