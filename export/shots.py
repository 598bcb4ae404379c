"""A stored shot's maps."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.calibration import RigCalibration
from ..core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ..core.errors import InputError
from ..core.frames import full_scale_dn
from ..core.maps import Maps
from ..core.rig import Method
from ..core.stack import StackInfo
from ..reconstruction.network.inference import SHIPPED
from ..reconstruction.rig.shot import reconstruct
from ..storage.files import PathLike, file_sha256
from ..storage.shot_file import Shot


def calibration_for(shot: Shot, named: RigCalibration | None) -> RigCalibration:
    if calibration := named or shot.header.calibration:
        return calibration
    raise InputError(
        f"{shot.path} was taken with no calibration in force.",
        "Calibrate the rig. Then give --calibration RIG.json, or in the window choose File > "
        "Reprocess the project.",
    )


def made_from(
    calibration: RigCalibration, method: Method | None, weights: PathLike | None
) -> dict[str, str]:
    """What decides a shot's maps, besides its frames."""
    about = {"calibration": calibration.digest, "method": method or "best"}
    network = Path(weights or SHIPPED)
    if method in (None, "network") and network.is_file():
        about["weights"] = file_sha256(network)[:16]
    return about


def reconstruct_shot(
    shot: Shot,
    calibration: RigCalibration | None = None,
    method: Method | None = None,
    *,
    weights: PathLike | None = None,
    white_dn: float | None = None,
    disparity: np.ndarray | None = None,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> Maps:
    """With the calibration that the shot carries, unless another is given."""
    calibration = calibration_for(shot, calibration)
    views = shot.read_views()
    if white_dn is not None:
        if full_scale_dn(white_dn) != full_scale_dn(own_dn := shot.header.sensor.white_dn):
            raise InputError(
                f"The white level {white_dn:g} has another bit depth than the shot's {own_dn:g}.",
                "Give it in the shot's own counts, or leave it out.",
            )
        views = replace(
            views, info=StackInfo.checked(dict(views.info) | {"white_dn": white_dn}, "The options")
        )
    maps = reconstruct(
        views,
        calibration,
        method,
        weights=weights,
        disparity=disparity,
        on_progress=on_progress,
        control=control,
    )
    given = {} if disparity is None else {"disparity": "given"}
    return maps.with_info(made_from=made_from(calibration, method, weights) | given)
