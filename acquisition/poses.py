"""An object's poses on the turntable, with one removal of the polarizer for all of them."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ..core.awake import staying_awake
from ..core.capture import SceneDescription
from ..core.errors import InputError, StorageError
from ..core.settings import Settings
from ..storage.capture_reader import Capture
from ..storage.files import PathLike, require_free_space
from ..storage.shot_file import Shot
from ..storage.shot_list.rows import scene_key
from ..storage.side_files import maps_path_for
from .bench import Bench, RigBench
from .hooks import Hooks, Progress
from .rig.shot import take_shots
from .sweep.moves import require_operator, stepper_for
from .sweep.refit import refit_if_out
from .sweep.rgb import add_posed_rgb, examine_rgb, have_removed
from .sweep.run import SweepResult, resume_sweep, run_sweep, sweep_bytes
from .sweep.stored_maps import maps_beside

log = logging.getLogger(__name__)

CaptureT = TypeVar("CaptureT", Capture, Shot)


@dataclass(frozen=True)
class Pose:
    """One capture on the turntable."""

    path: PathLike
    """Its file. One that exists is finished, and never replaced."""
    scene: SceneDescription
    """What its header says about the scene."""
    angle_deg: float
    """The turntable's angle, in degrees from its home."""


def _ignore(*_: object) -> None:
    pass


@staying_awake()
def sweep_poses(
    bench: Bench,
    poses: Sequence[Pose],
    settings: Settings | None = None,
    *,
    hooks: Hooks | None = None,
    on_pose: Callable[[Pose], None] = _ignore,
    on_swept: Callable[[Pose, SweepResult], None] = _ignore,
    on_finished: Callable[[Pose, SweepResult], None] = _ignore,
) -> list[SweepResult]:
    """Sweep every pose, have the polarizer removed, take each RGB frame, and have it refitted.

    An RGB frame that does not show its sweep's pose has the finding `pose-moved`. After a stop or
    a kill, the same call takes only what is missing. `on_pose` is told before each sweep,
    `on_swept` after it, and `on_finished` once nothing more will be added to that capture.
    """
    settings, hooks = settings or Settings(), hooks or Hooks()
    _require_usable(poses)
    if not poses:
        return []
    begun = [_latest_attempt(pose) for pose in poses]
    swept = [one for one in begun if one and one.ending == "completed"]
    if settings.sweep.rgb:
        require_operator(bench, hooks)
    require_free_space(Path(poses[0].path), (len(poses) - len(swept)) * sweep_bytes(settings))
    bench.accessories.choose_table(settings, bench.simulator, hooks.control)
    if 0 < len(swept) < len(poses):
        refit_if_out(bench, swept[-1].path, hooks)
    results: list[SweepResult] = []
    lacking: list[int] = []
    for at, (pose, capture) in enumerate(zip(poses, begun, strict=True)):
        if capture and capture.ending == "completed":
            maps = examine_rgb(capture, maps_beside(capture, hooks))
            results.append(result := SweepResult(capture, maps, maps_path_for(capture.path)))
        else:
            on_pose(pose)
            results.append(result := _sweep(bench, pose, capture, settings, hooks))
            on_swept(pose, result)
        is_due = settings.sweep.rgb and not result.capture.has_rgb
        if is_due and (not hooks.on_verdict or hooks.on_verdict(result.maps)):
            # Backwards: the last pose still stands, and a long swing could make the object slide.
            lacking.insert(0, at)
    standing = results[lacking[0] if lacking else 0].capture
    if lacking and have_removed(stepper_for(bench, standing, hooks), standing):
        for done, at in enumerate(lacking):
            hooks.on_progress(Progress("turning", done, len(lacking)))
            stepper = stepper_for(bench, standing := results[at].capture, hooks)
            hooks.on_progress(Progress("rgb", done, len(lacking)))
            maps = add_posed_rgb(stepper, standing, results[at].maps)
            results[at] = SweepResult(Capture(standing.path), maps, results[at].maps_path)
    for pose, result in zip(poses, results, strict=True):
        on_finished(pose, result)
    refit_if_out(bench, standing.path, hooks)
    return results


@staying_awake()
def shoot_poses(
    bench: RigBench,
    poses: Sequence[Pose],
    settings: Settings | None = None,
    *,
    hooks: Hooks | None = None,
    on_pose: Callable[[Pose], None] = _ignore,
    on_finished: Callable[[Pose, Shot], None] = _ignore,
) -> list[Shot]:
    """Take one shot of the rig in each pose whose file does not exist yet."""
    settings, hooks = settings or Settings(), hooks or Hooks()
    _require_usable(poses)
    found = [_own(Shot(pose.path), pose) if Path(pose.path).exists() else None for pose in poses]
    shots: list[Shot] = []
    for pose, shot in zip(poses, found, strict=True):
        if shot is None:
            on_pose(pose)
            bench.turn_table(pose.angle_deg, settings, hooks.control)
            (shot,) = take_shots(bench, pose.path, settings, scene=pose.scene, hooks=hooks)
        shots.append(shot)
        on_finished(pose, shot)
    return shots


def _require_usable(poses: Sequence[Pose]) -> None:
    if not all(math.isfinite(pose.angle_deg) for pose in poses):
        raise InputError("A pose has no angle.", "Give a finite number of degrees.")
    if len({Path(pose.path).absolute() for pose in poses}) < len(poses):
        raise InputError("Two poses have the same file.", "Give each its own name.")


def _own(capture: CaptureT, pose: Pose) -> CaptureT:
    """A capture keeps the angle that it was taken at, though the list has been reordered since."""
    header = capture.header
    if not header.turntable or scene_key(header.scene) != scene_key(pose.scene):
        raise StorageError(
            f"{capture.path} already holds another scene, or one that no turntable set.",
            "Use another name.",
        )
    return capture


def _attempt_paths(pose: Pose) -> tuple[Path | None, Path]:
    """The last file that was begun for this pose, and the next name."""
    first = Path(pose.path)
    last, path, number = None, first, 0
    while path.exists():
        last, number = path, number + 1
        path = first.with_stem(f"{first.stem}-again{number}")
    return last, path


def _latest_attempt(pose: Pose) -> Capture | None:
    path, _ = _attempt_paths(pose)
    return _own(Capture(path), pose) if path else None


def _sweep(
    bench: Bench, pose: Pose, begun: Capture | None, settings: Settings, hooks: Hooks
) -> SweepResult:
    if begun:
        try:
            return resume_sweep(bench, begun.path, hooks=hooks)
        except InputError as error:
            log.warning("%s Its frames are kept, and the pose is swept anew.", error.cause)
    hooks.on_progress(Progress("turning"))
    bench.turn_table(pose.angle_deg, settings, hooks.control)
    _, path = _attempt_paths(pose)
    settings = settings.changed(sweep={"rgb": False})
    return run_sweep(bench, path, settings, scene=pose.scene, hooks=hooks)
