"""Shots of the rig: one, a burst, or a timed series."""

import logging
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ...calibration.steps.records import plan_of
from ...core.calibration import RigCalibration
from ...core.calibration_record import CalibrationRecord
from ...core.capture import FailedCheck, SceneDescription, ShotHeader
from ...core.errors import InputError, StorageError
from ...core.frames import Exposure
from ...core.rig import MIDDLE, FrameSet
from ...core.settings import Settings
from ...reconstruction.bad_pixels import without_bad_pixels
from ...storage.calibration_file import record_path_for
from ...storage.capture_writer import sole_writer
from ...storage.files import PathLike, require_free_space
from ...storage.records import load_record
from ...storage.replacement import announce_replacement, replacing, require_name
from ...storage.shot_file import Shot, write_shot
from .. import exposure
from ..bench import RigBench
from ..hooks import Hooks, Progress
from ..operators import Operators

log = logging.getLogger(__name__)

MAX_SHOTS = 100_000
MAX_INTERVAL_S = 7 * 86_400
BACKLOG_SETS = 8
"""When the disk falls this far behind, a burst waits: it never drops a shot."""
GLINT_SHARE = 0.001
"""The share of pixels that metering lets clip. Glints differ between the views anyway."""


def meter_rig(
    bench: RigBench, settings: Settings, hooks: Hooks | None = None
) -> tuple[Exposure, ...]:
    """Set and return the left, middle and right exposures at which no view clips.

    They keep the settings' ratios and gain. A scene too dark or too bright raises `InputError`.
    """
    hooks, chosen = hooks or Hooks(), settings.rig
    hooks.on_progress(Progress("exposing"))
    bench.apply(chosen)
    longest_us = chosen.max_exposure_us / max(chosen.exposure_ratios)
    sensor, shot_us = bench.rig.sensor, []

    def shoot() -> list[np.ndarray]:
        hooks.on_set(taken := bench.shoot(hooks.control))
        shot_us[:] = [frame.exposure.exposure_us for frame in taken.frames]
        return [without_bad_pixels(frame.pixels, taken.sensor)[::3] for frame in taken.frames]

    def expose_for(middle_us: float) -> float:
        return bench.expose_for(min(middle_us, longest_us), chosen)

    present_us = bench.rig.exposures[MIDDLE].exposure_us
    test = exposure.take_unclipped(shoot, expose_for, present_us, sensor, GLINT_SHARE)
    # Each camera rounds its own exposure to whole rows, so short ones are not in their ratios.
    peaks_dn = np.array([exposure.peak_of(view, GLINT_SHARE) for view in test.frames])
    levels_per_us = (peaks_dn - sensor.black_dn) / sensor.range_dn / shot_us
    level_per_us = max(*(levels_per_us * chosen.exposure_ratios).tolist(), 1e-12)
    wanted_us = min(exposure.PEAK_LEVEL / level_per_us, longest_us)
    if level_per_us * wanted_us < exposure.USABLE_LEVEL / 4:
        raise InputError(exposure.TOO_DARK, exposure.MORE_LIGHT)

    def level_at(middle_us: float) -> float:
        expose_for(exposure.whole_mains_periods(middle_us, settings.sweep.mains_hz))
        return max(levels_per_us * [each.exposure_us for each in bench.rig.exposures])

    exposure.expose_without_clipping(level_at, wanted_us)
    return bench.rig.exposures


def numbered_paths(path: PathLike, count: int) -> list[Path]:
    """The names of a burst or a series; a single shot keeps its own.

    >>> [path.name for path in numbered_paths("cup.h5", 2)]
    ['cup-0001.h5', 'cup-0002.h5']
    """
    if not 1 <= count <= MAX_SHOTS:
        raise InputError(f"{count} is no count of shots.", f"Give 1 to {MAX_SHOTS:,}.")
    path = Path(path)
    if count == 1:
        return [path]
    return [path.with_name(f"{path.stem}-{n:04d}{path.suffix}") for n in range(1, count + 1)]


def shot_bytes(pixels: int) -> int:
    """The size of a shot's file: three 16-bit frames of so many pixels, and the header."""
    return 3 * 2 * pixels + 300_000


def take_shots(
    bench: RigBench,
    paths: PathLike | Sequence[PathLike],
    settings: Settings | None = None,
    *,
    interval_s: float = 0.0,
    scene: SceneDescription | None = None,
    hooks: Hooks | None = None,
    overwrite: bool = False,
) -> list[Shot]:
    """Take one shot for each path, `interval_s` seconds apart or, at 0, as fast as the rig can.

    All have one exposure. However the series ends, every shot that was taken is in its file.
    """
    files = list(map(Path, paths)) if isinstance(paths, list | tuple) else [Path(str(paths))]
    settings, hooks = settings or Settings(), hooks or Hooks()
    if not 0 <= interval_s <= MAX_INTERVAL_S:
        raise InputError(f"{interval_s:g} s is no interval.", "Give up to a week, in seconds.")
    calibration = prepare_shots(bench, files, settings, overwrite)
    if failed := _failed_daily_check(settings):
        log.warning("%s", failed.finding)
    if overwrite:
        for path in files:
            announce_replacement(path)
    Operators(bench.operator, hooks).set_scene(scene)
    pose = bench.accessories.standing_pose(hooks.control)
    if settings.rig.exposure_us is None:
        meter_rig(bench, settings, hooks)
    writes: deque[Future[Path]] = deque()
    stored: list[Path] = []
    readback, start_s, late = bench.rig.readback(), bench.clock.now_s(), 0
    with ThreadPoolExecutor(1, "stokeslab-disk") as disk:
        for index, path in enumerate(files):
            left_s = interval_s * (len(files) - index) or None
            hooks.on_progress(Progress("shooting", index, len(files), left_s=left_s))
            wait_s = start_s + index * interval_s - bench.clock.now_s()
            if index and interval_s and wait_s < -0.2 * interval_s:
                late += 1
            bench.clock.sleep(wait_s, hooks.control)
            hooks.control.wait_while_paused()
            hooks.on_set(taken := bench.shoot(hooks.control))
            header = ShotHeader(
                cameras=bench.rig.cameras,
                region=bench.rig.region,
                sensor=bench.rig.sensor,
                camera_readback=readback,
                settings=settings,
                scene=scene or SceneDescription(),
                simulation=bench.simulation,
                turntable=pose,
                calibration=calibration,
                failed_check=failed,
            )
            writes.append(disk.submit(_store, path, header, taken, overwrite, hooks))
            while writes and (writes[0].done() or len(writes) > BACKLOG_SETS):
                stored.append(writes.popleft().result())
        stored += (write.result() for write in writes)
    if late:
        log.warning("%d shots came late: the rig or the disk needs more than the interval.", late)
    return [Shot(path) for path in stored]


def prepare_shots(
    bench: RigBench, paths: Sequence[Path], settings: Settings, overwrite: bool
) -> RigCalibration | None:
    """Check the names and the disk space, set the cameras, and return the calibration in force."""
    for path in paths:
        require_name(path, overwrite)
    calibration = bench.calibration_in_force(settings.rig)
    bench.apply(settings.rig)
    height_px, width_px = bench.rig.region.shape
    if paths:
        require_free_space(paths[0], len(paths) * shot_bytes(height_px * width_px))
    if calibration is None:
        log.warning("No calibration is in force, so one must be named to reconstruct these shots.")
    return calibration


def _failed_daily_check(settings: Settings) -> FailedCheck | None:
    """The last daily check of the calibration in force, if it failed."""
    in_force = settings.rig.calibration
    if not in_force or not (path := record_path_for(in_force)).exists():
        return None
    try:
        record = load_record(path, CalibrationRecord)
    except InputError as error:  # no reason to lose a shot
        log.warning("Whether the rig passed its daily check is not known: %s", error.cause)
        return None
    if record.status("daily", plan_of(record)) != "failed":
        return None
    step = record.steps["daily"]
    failures = (f"{check.name}: {check.detail}" for check in step.checks if check.status == "fail")
    return FailedCheck(taken_utc=step.taken_utc, detail=" ".join(failures))


def _store(path: Path, header: ShotHeader, taken: FrameSet, overwrite: bool, hooks: Hooks) -> Path:
    try:
        if overwrite:
            with sole_writer(path), replacing(path, overwrite) as new:
                write_shot(new, header, taken)
        else:
            write_shot(path, header, taken)
    except StorageError:
        if overwrite or not path.exists():
            raise
        wanted, path = path, path.with_stem(f"{path.stem}-{header.capture_id[:8]}")
        write_shot(path, header, taken)
        log.warning("Another program took the name %s, so the shot is %s.", wanted.name, path.name)
    hooks.on_stored(path)
    return path
