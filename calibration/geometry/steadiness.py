"""What to do about a camera that moved while the board's views were taken."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.checks import Check
from ...core.errors import InputError
from .bundle import Bundle, Observation
from .screening import worst_shift

MIN_SHARED_VIEWS = 3
MAX_CREEP_PX = 1.0
MAX_BUMPS, MAX_CREEPS = 2, 8


@dataclass(frozen=True)
class CameraMovement:
    camera: int
    view: int | None
    """The view just before which it moved; None if it moved by degrees."""
    size_px: float
    """How far that moved the board's corners in its image, in all."""

    @property
    def is_bump(self) -> bool:
        return self.size_px >= MAX_CREEP_PX

    def check(self, names: Sequence[str], labels: Sequence[str]) -> Check:
        # Of two cameras, either may be the one that moved.
        who = f"'{names[self.camera]}'" if len(names) == 3 else f"'{names[0]}' or '{names[1]}'"
        when = "over the views" if self.view is None else f"just before view {labels[self.view]}"
        remedy = "Tighten its mount and relieve its cable"
        if self.is_bump:
            cause = "is loose" if self.view is None else "was bumped"
            detail = f"Camera {who} {cause}: it moved by {self.size_px:.1f} px {when}."
            return Check.judged(
                "Steadiness", False, detail, f"{remedy}, then take the views again."
            )
        detail = f"Camera {who} crept by {self.size_px:.2f} px {when}. "
        detail += "The calibration is for where it stood last."
        remedy += ", since it may go on creeping."
        return Check.judged("Steadiness", False, detail, remedy, only_warns=True)


def fewest_views(observations: Sequence[Observation], cameras: int) -> int:
    return min(sum(seen.camera == camera for seen in observations) for camera in range(cameras))


def settle(
    bundle: Bundle, observations: Sequence[Observation]
) -> tuple[Bundle, list[Observation], CameraMovement | None]:
    """The bundle and the observations that agree with it, and the movement found on the way.

    A spoilt view is dropped, and so are those on the shorter side of a bump. Creep is undone.
    """
    kept, creeps, bumps, crept = list(observations), 0, [], None
    while True:
        bundle = bundle.adjusted(kept, soft_px=max(3 * bundle.noise_px, 0.1))
        if (shift := worst_shift(bundle, kept, bundle.noise_px)) is None:
            return bundle, kept, bumps[0] if bumps else crept
        steadied, view = shift.undone(bundle, kept), shift.first_view
        step = CameraMovement(shift.camera, view, _moved_px(kept, steadied))
        if shift.kind == "spoilt view":
            kept = [seen for seen in kept if seen.view != view]
        elif shift.kind == "step" and step.is_bump:
            kept, bumps = _longer_side(kept, view), [*bumps, step]
        else:
            kept, creeps = steadied, creeps + 1
            is_sudden = shift.kind == "step" and not crept
            size_px = _moved_px(observations, kept)
            crept = CameraMovement((crept or step).camera, view if is_sudden else None, size_px)
        is_loose = len(bumps) > MAX_BUMPS or creeps > MAX_CREEPS
        if is_loose or fewest_views(kept, len(bundle.cameras)) < MIN_SHARED_VIEWS:
            raise InputError(
                "The cameras disagree on where the board was in most views.",
                "Check that views of one number were taken together, and that no camera is loose.",
            )


def _moved_px(before: Sequence[Observation], after: Sequence[Observation]) -> float:
    """The RMS movement of corners, in the views that moved by about the most."""
    places = {(seen.view, seen.camera): seen.corners_px for seen in before}
    by_view: dict[int, float] = {}
    for seen in after:
        squares = np.square(seen.corners_px - places[seen.view, seen.camera]).sum(1)
        by_view[seen.view] = by_view.get(seen.view, 0) + float(np.sqrt(squares.mean()))
    sizes_px = np.array(list(by_view.values()))
    return float(sizes_px[sizes_px >= 0.85 * sizes_px.max()].mean())


def _longer_side(observations: Sequence[Observation], first_view: int) -> list[Observation]:
    """Those of the views before `first_view`, or from it on, whichever are more."""
    views = {seen.view for seen in observations}
    later = {view for view in views if view >= first_view}
    kept = max(later, views - later, key=len)
    return [seen for seen in observations if seen.view in kept]
