"""The processing of one capture: what is asked for now, over what was chosen before."""

import contextlib
from pathlib import Path
from typing import Any

from ...core import remedies
from ...core.calibration import RigCalibration, SweepCalibration
from ...core.choices import Choices, LostChoiceError
from ...core.errors import InputError
from ...core.rig import Method
from ...storage.choices import read_choices, write_choices
from ...storage.chosen_files import (
    chosen_disparity,
    chosen_weights,
    fingerprint_of,
    keep_disparity,
    keep_weights,
)
from ...storage.recovered_choices import find_calibration, rig_settings_in
from ...storage.shot_file import AnyCapture, Shot
from ...storage.side_files import beside, maps_path_for
from .options import AS_CHOSEN, Processing


def choices_for(capture: AnyCapture, options: Processing = AS_CHOSEN) -> Choices:
    """The capture's remembered choices, overridden by `options`. Nothing is written."""
    blank = Choices(capture_id=capture.header.capture_id)
    choices = blank if options.as_taken else read_choices(capture)
    changes: dict[str, Any] = {} if options.correct is None else {"correct": options.correct}
    if isinstance(capture, Shot):  # its ground truth has its zero from the rig
        return choices.changed(**changes, **_for_shot(capture, choices, options))
    if calibration := options.calibration_of(SweepCalibration):
        is_own = calibration == capture.header.calibration
        changes |= {"sweep_calibration": None if is_own else calibration, "angles_deg": None}
        if calibration.black_dn is not None:
            changes["black_dn"] = None
    return choices.changed(**changes)


def _for_shot(shot: Shot, choices: Choices, options: Processing) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    calibration = options.calibration_of(RigCalibration)
    if not calibration and choices.lost_calibration:
        calibration = find_calibration(shot.path.parent, choices.lost_calibration)
    if calibration:
        is_own = calibration == shot.header.calibration
        changes = {"rig_calibration": None if is_own else calibration, "lost_calibration": None}
    if options.weights:
        changes |= {"method": options.method, "weights": fingerprint_of(Path(options.weights))}
    elif options.method:
        weights = choices.weights if options.method == "network" else None
        changes |= {"method": options.method, "weights": weights}
    return changes


def remember(capture: AnyCapture, choices: Choices, given_weights: Path | None = None) -> None:
    """Write the choices down, with copies of the files that they name."""
    follows_project = False
    if isinstance(capture, Shot):
        if choices.disparity and not choices.disparity.digest:
            disparity = chosen_disparity(capture, choices.disparity)
            choices = choices.changed(disparity=keep_disparity(capture, disparity))
        if choices.weights:
            with contextlib.suppress(LostChoiceError):  # their fingerprint is still worth keeping
                keep_weights(capture, given_weights or chosen_weights(capture, choices.weights))
        # Without a record, the project's method in the shot's maps would later pass for a choice.
        follows_project = choices.is_empty and any(method_in_project(capture, choices, None))
    write_choices(capture, choices, follows_project)


def is_own_maps_path(capture: AnyCapture, output: Path) -> bool:
    """Whether maps saved there become the capture's, so that their choices must be remembered."""
    own = maps_path_for(capture.path), beside(capture.path, ".maps.h5")
    return output.resolve() in [path.resolve() for path in own]


def calibration_of(shot: Shot, choices: Choices) -> RigCalibration | None:
    """The rig calibration that is in force for a shot; None if it never had one."""
    if lost := choices.lost_calibration:
        raise LostChoiceError(
            f"The calibration '{lost.name}', which was chosen for {shot.path}, is not in its "
            "project.",
            f"{remedies.GIVE_CALIBRATION} {remedies.AS_TAKEN}",
        )
    return choices.rig_calibration or shot.header.calibration


def require_calibration(shot: Shot, choices: Choices) -> RigCalibration:
    if calibration := calibration_of(shot, choices):
        return calibration
    raise InputError(
        f"{shot.path} was taken with no calibration in force.",
        f"Calibrate the rig. {remedies.GIVE_CALIBRATION}",
    )


def weights_of(shot: Shot, choices: Choices, given: Path | None) -> Path | None:
    return given or (choices.weights and chosen_weights(shot, choices.weights))


def method_in_project(
    shot: Shot, choices: Choices, given_weights: Path | None
) -> tuple[Method | None, Path | None]:
    """The method and weights chosen for the shot, or else those of its project's settings."""
    if choices.method or choices.weights:
        return choices.method, weights_of(shot, choices, given_weights)
    rig = rig_settings_in(shot.path.parent)
    return rig.method, Path(rig.weights) if rig.weights else None
