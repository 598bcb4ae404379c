"""A stored shot's maps."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.calibration import RigCalibration
from ...core.choices import Choices
from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.errors import InputError
from ...core.findings import Finding
from ...core.frames import full_scale_dn
from ...core.maps import Maps
from ...core.rig import Method, Views
from ...core.settings import RigSettings
from ...core.stack import StackInfo
from ...reconstruction.rig.network.inference import SHIPPED
from ...reconstruction.rig.shot import reconstruct
from ...storage.chosen_files import chosen_disparity, fingerprint_of, keep_disparity
from ...storage.files import PathLike
from ...storage.maps_file import write_maps
from ...storage.shot_file import Shot
from ...storage.side_files import maps_path_for
from .choosing import choices_for, remember, require_calibration, weights_of
from .options import Processing


def made_from(
    calibration: RigCalibration,
    method: Method | None,
    weights: PathLike | None,
    disparity_given: bool = False,
) -> dict[str, str]:
    """What decides a shot's maps, besides its frames."""
    about = {"calibration": calibration.digest, "method": method or "best"}
    network = Path(weights or SHIPPED)
    if method in (None, "network") and network.is_file():
        about["weights"] = fingerprint_of(network).digest
    return about | ({"disparity": "given"} if disparity_given else {})


def reconstruct_shot(
    shot: Shot,
    calibration: RigCalibration | None = None,
    method: Method | None = None,
    *,
    weights: PathLike | None = None,
    white_dn: float | None = None,
    disparity: np.ndarray | None = None,
    as_taken: bool = False,
    keep_choices: bool = False,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> Maps:
    """The maps of a stored shot, on the middle camera's (H, W) pixels. They are not saved.

    `white_dn` is in the shot's counts, and `disparity` is (H, W) pixels to the right view. What is
    left out is as last chosen for the shot or, with `as_taken`, the shot's own. With
    `keep_choices`, what is given here is remembered for the shot.
    """
    options = replace(Processing.load((), None, method, weights, as_taken), calibration=calibration)
    choices = choices_for(shot, options)
    if white_dn is not None:
        choices = choices.changed(white_dn=white_dn)
    network = weights_of(shot, choices, options.weights)
    maps = reconstruct_chosen(
        shot, choices, choices.method, network, disparity, on_progress, control
    )
    if keep_choices:
        if disparity is not None:
            choices = choices.changed(disparity=keep_disparity(shot, disparity))
        remember(shot, choices, options.weights)
    return maps


def save_shot_maps(shot: Shot, chosen: RigSettings, control: RunControl) -> tuple[Finding, ...]:
    """Put a new shot's maps beside it, by the settings' method, and return their findings."""
    maps = reconstruct_shot(shot, None, chosen.method, weights=chosen.weights, control=control)
    remember(shot, choices_for(shot))
    write_maps(maps_path_for(shot.path), maps)
    return maps.info.findings


def reconstruct_chosen(
    shot: Shot,
    choices: Choices,
    method: Method | None,
    weights: PathLike | None,
    disparity: np.ndarray | None = None,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> Maps:
    views, calibration, disparity = shot_inputs(shot, choices, disparity)
    maps = reconstruct(
        views,
        calibration,
        method,
        weights=weights,
        disparity=disparity,
        on_progress=on_progress,
        control=control,
    )
    return maps.with_info(made_from=made_from(calibration, method, weights, disparity is not None))


def shot_inputs(
    shot: Shot, choices: Choices, disparity: np.ndarray | None = None
) -> tuple[Views, RigCalibration, np.ndarray | None]:
    """The views, calibration and disparity that `Reconstruction` takes, as chosen for the shot."""
    calibration = require_calibration(shot, choices)
    views = shot.read_views(calibration)
    if (white_dn := choices.white_dn) is not None:
        if full_scale_dn(white_dn) != full_scale_dn(own_dn := shot.header.sensor.white_dn):
            raise InputError(
                f"The white level {white_dn:g} has another bit depth than the shot's {own_dn:g}.",
                "Give it in the shot's own counts, or leave it out.",
            )
        views = replace(
            views, info=StackInfo.checked(dict(views.info) | {"white_dn": white_dn}, "The options")
        )
    if disparity is None and choices.disparity:
        disparity = chosen_disparity(shot, choices.disparity)
    return views, calibration, disparity
