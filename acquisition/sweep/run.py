"""The sweep: from homing the mount to the maps beside the capture."""

import contextlib
import statistics
import time
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...core import remedies
from ...core.awake import staying_awake
from ...core.capture import SceneDescription, SweepHeader
from ...core.errors import CancelledError, InputError, StokeslabError, StorageError
from ...core.frames import Exposure
from ...core.maps import Maps
from ...core.settings import Settings
from ...storage import replacement
from ...storage.capture_reader import Capture
from ...storage.capture_writer import create_capture, sole_writer
from ...storage.choices import change_choices, read_choices
from ...storage.files import PathLike, require_free_space, require_writable
from ...storage.hdf import file_kind
from ...storage.maps_file import read_maps_info
from ...storage.owners import MAPS, RGB
from ...storage.side_files import beside, gather_side_files, maps_path_for
from ..bench import Bench, MiddleCamera, with_hand_defaults
from ..hooks import Hooks, Progress
from ..operators import Operators
from .bracketing import choose_long_exposure
from .comparisons import describe_change
from .history import note_removal, note_scene
from .lookout import Lookout
from .metering import calibrated_stepper, fitting_calibration, meter_behind_polarizer
from .moves import require_operator, stepper_for
from .polarizer import require_polarizer
from .recorder import Recorder
from .refit import refit_if_out
from .retakes import retake_spoiled
from .rgb import take_rgb
from .stepper import Stepper
from .stored_maps import fit_again
from .turning import RESETTING_DEG, require_someone_to_turn
from .zero import ZeroKeeper

MAPS_BYTES_PER_PIXEL = 73
SPARE_BYTES = 20 * 10**6  # the header, the pictures and the log


@dataclass(frozen=True)
class SweepResult:
    """What a finished sweep has left on the disk."""

    capture: Capture
    """The raw frames and their header."""
    maps: Maps
    """The fitted Stokes maps, with their findings."""
    maps_path: Path
    """The file of the maps, NAME.maps.h5."""


def sweep_bytes(settings: Settings, frames_done: int = 0) -> int:
    """The disk space that a sweep, or the rest of one, takes with its maps."""
    per_angle = 2 if settings.sweep.bracket > 1 else 1
    frames = per_angle * (len(with_hand_defaults(settings).sweep.angles_deg) + 1 - frames_done) + 1
    pixels = settings.camera.width_px * settings.camera.height_px
    return pixels * (2 * frames + MAPS_BYTES_PER_PIXEL) + SPARE_BYTES


def _require_space(path: Path, settings: Settings, frames_done: int = 0) -> None:
    """Refuse a disk with no room for the rest of a sweep.

    For a moment the maps are there twice: without the RGB frame's findings, and with them.
    """
    pixels = settings.camera.width_px * settings.camera.height_px
    second_maps_bytes = pixels * MAPS_BYTES_PER_PIXEL if settings.sweep.rgb else 0
    require_free_space(path, sweep_bytes(settings, frames_done) + second_maps_bytes)


def require_room_for_sweep(path: Path, settings: Settings, overwrite: bool) -> None:
    with contextlib.suppress(InputError):
        if not overwrite and (earlier := Capture(path)).ending != "completed":
            raise StorageError(
                f"{path} already exists, with {earlier.frames_done} frames of an unfinished sweep.",
                remedies.RESUME_SWEEP,
            )
    replacement.require_name(path, overwrite)
    for suffix in (MAPS, RGB):
        require_writable(beside(path, suffix), overwrite)
    _require_space(path, settings)


def capture_to_resume(path: Path) -> Capture:
    """The latest sweep that was begun to overwrite `path`, or else the unfinished one at `path`."""
    for attempt in reversed(replacement.attempts_at(path)):
        if attempt.exists() and file_kind(attempt) == "sweep":
            return Capture(attempt)
    if (capture := Capture(path)).ending == "completed":
        raise InputError(f"{path} is already complete.", remedies.FIT_AGAIN)
    return capture


@staying_awake()
def run_sweep(
    bench: Bench,
    path: PathLike,
    settings: Settings | None = None,
    *,
    scene: SceneDescription | None = None,
    hooks: Hooks | None = None,
    overwrite: bool = False,
    correct: bool = True,
) -> SweepResult:
    """Capture a sweep into `path`, and leave its maps beside it as NAME.maps.h5.

    However it ends, every finished frame is in the file, and `resume_sweep` can go on from there.
    With `overwrite`, the capture at `path` and its side files stay until the new one is complete.
    `correct=False` gives the plain fit, and is remembered as the capture's choice.
    """
    path, settings, hooks = Path(path), bench.suited(settings or Settings()), hooks or Hooks()
    require_someone_to_turn(bench, hooks)
    require_room_for_sweep(path, settings, overwrite)
    if settings.sweep.rgb:
        require_operator(bench, hooks)
    with sole_writer(path):  # from the start, so that nobody takes the name during the metering
        if overwrite:
            replacement.announce_replacement(path)
        stepper, header = _prepare(bench, settings, scene, hooks)
        with replacement.replacing(path, overwrite) as new:
            create_capture(new, header)
            if not correct:
                change_choices(Capture(new), correct=False)
            maps = _record(stepper, Capture(new))
        return _conclude(bench, path, maps, hooks)


def _conclude(bench: Bench, path: Path, maps: Maps, hooks: Hooks) -> SweepResult:
    """A device refits the polarizer at once, while the scene that shows its zero still stands."""
    if (capture := Capture(path)).header.zero:
        note_scene(bench, path)  # a replacement was swept under another name
        if Operators(bench.operator, hooks).is_automatic:
            refit_if_out(bench, path, hooks)
    return SweepResult(capture, maps, maps_path_for(path))


def _prepare(
    bench: Bench, settings: Settings, scene: SceneDescription | None, hooks: Hooks
) -> tuple[Stepper, SweepHeader]:
    """Set the region, home the mount and lock the exposure; return the capture's header too."""
    camera = bench.camera
    camera.set_region(camera.limits.region_for(settings.camera))
    calibration = fitting_calibration(bench, settings)
    stepper = calibrated_stepper(bench, settings, calibration, hooks)
    settings = stepper.settings
    stepper.operators.set_scene(scene)
    pose = bench.accessories.standing_pose(hooks.control)
    stepper.operators.fit_polarizer_if_automatic()
    _home(stepper, Progress("homing"))
    if settings.camera.exposure_us is None:
        meter_behind_polarizer(stepper)
    else:
        _lock_given_exposure(bench, settings.camera.exposure_us, settings.camera.gain)
        require_polarizer(stepper)
    zero = None
    if isinstance(camera, MiddleCamera):  # a ground truth gets its zero from the rig
        note_removal(bench)
    else:
        zero_deg, zero = ZeroKeeper(stepper, calibration, settings.mount.zero_deg).before_sweep()
        settings = settings.changed(mount={"zero_deg": zero_deg})
    return stepper, SweepHeader(
        zero=zero,
        calibration=calibration,
        camera=camera.info,
        mount=bench.rotator.info,
        region=camera.region,
        sensor=stepper.sensor,
        exposure=camera.exposure,
        long_exposure=choose_long_exposure(camera, settings.sweep),
        camera_readback=camera.readback(),
        settings=settings,
        scene=scene or SceneDescription(),
        simulation=bench.simulation,
        turntable=pose,
        angles_by_hand=bench.rotator.is_turned_by_hand,
    )


@staying_awake()
def resume_sweep(
    bench: Bench,
    path: PathLike,
    *,
    hooks: Hooks | None = None,
    overwrite: bool = False,
    correct: bool | None = None,
) -> SweepResult:
    """Finish a sweep by the plan in its file, if a repeated angle shows the scene unchanged.

    Maps made from this capture are replaced; others beside it only with `overwrite`. A sweep that
    was begun with `overwrite` is finished, and then replaces the capture at `path`.
    `correct` changes the choice with which the sweep was begun.
    """
    path, hooks = Path(path), hooks or Hooks()
    capture_to_resume(path)  # nothing is locked for a name that is refused
    with sole_writer(path):
        capture = capture_to_resume(path)
        if correct is not None:
            change_choices(capture, correct=correct)
        if capture.path == path:
            gather_side_files(path)
            maps = _resume(bench, Capture(path), hooks, overwrite)
        else:
            replacement.require_name(path, overwrite=True)
            replacement.announce_replacement(path, capture.path)
            if capture.ending == "completed":
                maps = fit_again(capture, hooks)
            else:
                maps = _resume(bench, capture, hooks, overwrite=True)
            replacement.put_in_place(capture.path, path)
        return _conclude(bench, path, maps, hooks)


def _resume(bench: Bench, capture: Capture, hooks: Hooks, overwrite: bool) -> Maps:
    header, maps_path = capture.header, maps_path_for(capture.path)
    with contextlib.suppress(InputError):
        overwrite = overwrite or read_maps_info(maps_path)[0].capture_id == header.capture_id
    require_writable(maps_path, overwrite)
    _require_space(capture.path, header.settings, capture.frames_done)
    if header.settings.sweep.rgb:
        require_operator(bench, hooks)
    stepper = stepper_for(bench, capture, hooks)
    _home(stepper, Progress("homing", capture.frames_done, capture.frames_planned))
    _require_unchanged(stepper, capture)
    has_no_overrides = all(value is None for value in read_choices(capture).reading.values())
    maps = _record(stepper, capture)
    return maps if has_no_overrides else fit_again(Capture(capture.path), hooks)


def _home(stepper: Stepper, progress: Progress) -> None:
    stepper.hooks.on_progress(replace(progress, note="Starting") if stepper.hand else progress)
    stepper.bench.rotator.home(stepper.hooks.control)


def _lock_given_exposure(bench: Bench, exposure_us: float, gain: float) -> None:
    locked = bench.camera.set_exposure(Exposure(exposure_us=exposure_us, gain=gain))
    if not np.allclose((locked.exposure_us, locked.gain), (exposure_us, gain), rtol=0.25):
        limits = *bench.camera.limits.exposure_us, *bench.camera.limits.gain
        raise InputError(
            f"The camera cannot expose for {exposure_us:g} µs at gain {gain:g}.",
            "It takes {:g} to {:g} µs, at gains of {:g} to {:g}.".format(*limits),
        )


def _require_unchanged(stepper: Stepper, capture: Capture) -> None:
    """All frames of a sweep share one zero. Only its RGB frame can follow a refit."""
    if capture.has_repeat or stepper.operators.has_changer:  # after the repeat it was coming out
        stepper.operators.fit_polarizer_if_automatic()
    if not capture.frames_done:
        require_polarizer(stepper)
    has_turned = capture.header.zero and ZeroKeeper.after(stepper, capture).has_turned_since(
        capture
    )
    if capture.frames_done and not has_turned:
        _require_same_scene(stepper, capture)
    lacks_frames = not (capture.has_repeat and capture.done.all())
    if capture.header.zero and has_turned is not False and lacks_frames:
        raise InputError(
            f"The polarizer has been refitted since {capture.path} was begun, so new frames would "
            "not share the zero of the old.",
            "Start a new sweep.",
        )


def _require_same_scene(stepper: Stepper, capture: Capture) -> None:
    stepper.hooks.on_progress(Progress("checking", capture.frames_done, capture.frames_planned))
    angle_deg = float(capture.reached_deg[-1])
    fresh, again = (stepper.take_at(angle_deg).frame.pixels for _ in range(2))
    slack_deg = RESETTING_DEG if stepper.hand else 0.0
    if change := describe_change(capture.read_frame(-1), fresh, again, stepper.sensor, slack_deg):
        raise InputError(
            f"The frame at {angle_deg:.0f}° no longer matches the one in {capture.path}: {change}.",
            "Put the polarizer, the light and the scene back as they were, or start a new sweep.",
        )


def _record(stepper: Stepper, capture: Capture) -> Maps:
    """Take what the capture lacks (frames, the repeated angle, the RGB frame), and its maps."""
    hooks, path, planned = stepper.hooks, capture.path, capture.frames_planned
    first_deg = stepper.settings.sweep.angles_deg[0]
    stepper.operators.begin_sweep(capture.frames_done, planned)
    recorder = Recorder(capture, hooks.on_fitted, read_choices(capture).correct)
    stepper.report_to(recorder.log)
    try:
        with stepper.bracketing(capture.header.long_exposure):
            with contextlib.closing(Lookout(stepper, recorder)) as lookout:
                _take_missing_frames(stepper, capture, recorder, lookout)
            saved = recorder.start_saving(maps_path_for(path))
            if not capture.has_repeat:
                hooks.on_progress(Progress("repeating", planned, planned, first_deg))
                recorder.record("repeat/", 0, stepper.take_at(first_deg))
        recorder.flush()
        recorder.examine(Capture(path))
        if not capture.has_repeat:  # or else the polarizer may have been out since
            retake_spoiled(stepper, capture, recorder)
        recorder.finish_saving(capture := Capture(path))
        if capture.header.zero:
            ZeroKeeper.after(stepper, capture).after_frames(capture)
        wants_rgb = stepper.settings.sweep.rgb and not capture.has_rgb
        if wants_rgb and hooks.on_verdict and not saved.exception():
            wants_rgb = hooks.on_verdict(saved.result())
            if not wants_rgb:
                recorder.log("The RGB frame was left out after the verdict.")
        if wants_rgb or capture.has_rgb:
            saved = recorder.start_saving_with_rgb(maps_path_for(path), saved)
        if wants_rgb and (taken := take_rgb(stepper, capture)):
            recorder.record("rgb/", 0, taken)
            recorder.flush()
        hooks.on_progress(Progress("saving", planned, planned))
    except BaseException as error:
        stopped = isinstance(error, CancelledError | KeyboardInterrupt)
        detail = error.cause if isinstance(error, StokeslabError) else repr(error)
        with contextlib.suppress(StorageError):  # the first failure is the one to report
            recorder.close("cancelled" if stopped else "failed", "" if stopped else detail)
        raise
    recorder.close("completed")
    try:
        return saved.result()
    except StorageError as error:
        remedy = f"The capture itself is complete. {error.remedy} Then fit it again."
        raise StorageError(error.cause, remedy) from error


def _take_missing_frames(
    stepper: Stepper, capture: Capture, recorder: Recorder, lookout: Lookout
) -> None:
    angles_deg, planned = stepper.settings.sweep.angles_deg, capture.frames_planned
    step_times_s: deque[float] = deque(maxlen=21)
    missing = np.flatnonzero(~capture.done).tolist()
    for done, index in enumerate(missing, capture.frames_done + 1):
        start_s = time.perf_counter()
        taken = stepper.take_at(angles_deg[index])
        recorder.record("", index, taken)
        step_times_s.append(time.perf_counter() - start_s)
        # The median ignores pauses, retries and the long first move.
        left_s = statistics.median(step_times_s) * (planned - done + 2)
        known_s = left_s if len(step_times_s) >= 3 else None
        stepper.hooks.on_progress(Progress("sweeping", done, planned, taken.reached_deg, known_s))
        if not stepper.hand:  # looking back would send it to and fro, for a sweep soon done
            lookout.add(index, taken)
