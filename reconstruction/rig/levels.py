"""The black and white level of a shot's views, where its files do not state them."""

import numpy as np

from ...core.calibration import RigCalibration
from ...core.errors import InputError
from ...core.findings import Finding
from ...core.rig import MIDDLE, Views
from ...core.stack import StackInfo
from ..assessment import infer_white


def with_levels(views: Views, calibration: RigCalibration) -> tuple[StackInfo, list[Finding]]:
    white_dn, black_dn, findings = views.info.white_dn, views.info.black_dn, []
    dark_dn = calibration.cameras[MIDDLE].dark_dn
    if white_dn is None:
        peak = np.fmax.reduce([image[::2].astype(np.float32) for image in views.images])
        white_dn, note = infer_white(peak, views.images[MIDDLE].dtype.kind in "ui")
        if dark_dn and (scale := calibration.dark_scale(white_dn)) != 1:
            note = Finding(
                code=note.code,
                severity="check",
                message=f"{note.message} That is another bit depth than the calibration's, whose "
                f"dark level was therefore multiplied by {scale:g}.",
                remedy="Give the white level: if this one is wrong, so is DoLP.",
            )
        findings.append(note)
    black_dn = calibration.black_dn_for(white_dn) or black_dn  # the one that is subtracted
    if white_dn <= black_dn:
        raise InputError("The black level is not below the white level.", "Correct them.")
    return views.info.model_copy(update={"white_dn": white_dn, "black_dn": black_dn}), findings
