"""The maps and the ground truth that belong beside a capture, given its choices."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from ...core.choices import Choices
from ...core.control import NO_PROGRESS, OnProgress, RunControl
from ...core.errors import DamagedError, InputError, NewerFormatError, OffloadedError
from ...core.maps import Maps
from ...core.stack import StackInfo
from ...core.version import VERSION
from ...reconstruction.rig.truth import register_truth, truth_made_from
from ...reconstruction.sweep.stack_fit import fit_stack
from ...storage.capture_reader import Capture
from ...storage.hdf import open_hdf, read_record
from ...storage.integrity import require_intact
from ...storage.maps_file import read_maps, read_maps_info
from ...storage.shot_file import AnyCapture, Shot
from ...storage.side_files import (
    maps_path_for,
    rgb_path_for,
    truth_path_for,
    truth_sweep_path_for,
)
from ...storage.stacks import open_stack
from .choosing import calibration_of, method_in_project, require_calibration
from .options import how_made_differently
from .shots import made_from, reconstruct_chosen

TRUTH_GAP_S = 3600
"""A sweep that began longer before a shot is not taken for its ground truth."""


@dataclass(frozen=True)
class DerivedFile:
    """A maps file that belongs beside a capture, with the means to check it and to make it."""

    path: Path
    wanted: StackInfo
    corrected: bool
    frame_files: tuple[Path, ...]
    """The sweep's files that `compute` reads, and checks as it goes."""
    compute: Callable[[], Maps]

    def why_outdated(self) -> str:
        """Why the maps there must be made again; empty if they are whole and as `wanted`."""
        if not self.path.exists():
            return "missing"
        try:
            with open_hdf(self.path, "maps") as file:
                found, version = read_record(file, StackInfo), file.attrs["software_version"]
            if reason := how_made_differently(found, self.wanted, self.corrected):
                return reason
            require_intact(self.path)
        except (NewerFormatError, OffloadedError):
            raise
        except InputError:
            return "damaged"
        return "" if version == VERSION else "other software version"

    def make(self) -> Maps:
        """Compute the maps, unless their frames fail their checksums. Nothing is saved."""
        try:
            return self.compute()
        except DamagedError:
            for path in self.frame_files:
                require_intact(path)  # to name every damaged frame, and not only the first
            raise

    def read_or_make(self) -> Maps:
        # Maps that are not outdated have just met their checksums.
        return self.make() if self.why_outdated() else read_maps(self.path, verify=False)


def maps_file_of(
    capture: AnyCapture,
    choices: Choices,
    given_weights: Path | None,
    control: RunControl,
    on_progress: OnProgress = NO_PROGRESS,
) -> DerivedFile:
    path = capture.path
    if isinstance(capture, Shot):
        rig, sensor = require_calibration(capture, choices), capture.header.sensor
        method, weights = method_in_project(capture, choices, given_weights)
        wanted = StackInfo(
            bayer=sensor.bayer,
            black_dn=rig.black_dn_for(sensor.white_dn) or sensor.black_dn,
            white_dn=choices.white_dn or sensor.white_dn,
            capture_id=capture.header.capture_id,
            calibration=rig.calibration_id,
            made_from=made_from(rig, method, weights, choices.disparity is not None),
        )
        compute = partial(
            reconstruct_chosen, capture, choices, method, weights, None, on_progress, control
        )
        return DerivedFile(maps_path_for(path), wanted, False, (), compute)

    def fit() -> Maps:
        checked = open_stack(Capture(path), **choices.reading)
        return fit_stack(checked, correct=choices.correct, on_progress=on_progress, control=control)

    stack = open_stack(Capture(path, verify=False), **choices.reading)
    return DerivedFile(
        maps_path_for(path),
        stack.info,
        choices.correct,
        (path, rgb_path_for(path)) if stack.info.made_from else (path,),
        fit,
    )


def truth_file_of(shot: Shot, choices: Choices, control: RunControl) -> DerivedFile | None:
    """The shot's ground truth; None unless the sweep that it is made from lies beside the shot."""
    if not truth_sweep_path_for(shot.path).exists():
        return None
    sweep = Capture(truth_sweep_path_for(shot.path))
    if not _taken_together(shot, sweep):
        return None
    rig = calibration_of(shot, choices)
    black_dn = rig.black_dn_for(sweep.header.sensor.white_dn) if rig else None
    stack = open_stack(sweep, black_dn=black_dn)
    about = truth_made_from(stack.info, rig)
    return DerivedFile(
        truth_path_for(shot.path),
        stack.info.model_copy(update={"capture_id": shot.header.capture_id, "made_from": about}),
        choices.correct,
        (sweep.path,),
        lambda: register_truth(
            fit_stack(stack, control=control, correct=choices.correct), shot.read_views(), rig
        ),
    )


def _taken_together(shot: Shot, sweep: Capture) -> bool:
    """Whether the sweep is this shot's. A retake that stopped halfway may have replaced either."""
    if sweep.ending != "completed":
        return False
    try:
        truth, _ = read_maps_info(truth_path_for(shot.path))
        return shot.is_source_of(truth) and truth.made_from.get("sweep") == sweep.header.capture_id
    except InputError:
        began, taken = (datetime.fromisoformat(one.header.created_utc) for one in (sweep, shot))
        in_time = 0 <= (taken - began).total_seconds() <= TRUTH_GAP_S
        return in_time and sweep.header.scene == shot.header.scene
