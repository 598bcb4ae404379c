"""The black and white level of a shot's views, where its files do not state them."""

from dataclasses import replace

import numpy as np

from ....core import remedies
from ....core.calibration import RigCalibration
from ....core.errors import InputError
from ....core.findings import Finding
from ....core.rig import MIDDLE, SIDES, Views
from ....core.stack import StackInfo
from ....core.white_level import infer_white
from ...binning import binned
from ..contrast import in_counts, level_of
from ..correction import correct_view
from ..estimate import Estimate
from ..filters import blurred

NEGLIGIBLE_DARK = 0.002
"""A dark level under this fraction of white is not checked."""
BELOW_DARK_SHARE = 0.002
"""If this fraction of a view lies far below the dark level, dead pixels cannot explain it."""


def with_levels(
    views: Views, calibration: RigCalibration
) -> tuple[StackInfo, RigCalibration, list[Finding]]:
    """Fill in the levels. The calibration loses its dark level if that was subtracted already."""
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
    measured_dn = calibration.black_dn_for(white_dn) or 0
    if not black_dn and measured_dn > NEGLIGIBLE_DARK * white_dn and _lie_below(views, measured_dn):
        note = Finding(
            code="dark-subtracted",
            severity="note",
            message=f"The views reach far below the calibration's dark level of {measured_dn:.0f}, "
            "so it was subtracted already, and was not subtracted again.",
        )
        calibration, findings = calibration.without_dark(), [*findings, note]
    black_dn = calibration.black_dn_for(white_dn) or black_dn  # the one that is subtracted
    if white_dn <= black_dn:
        raise InputError("The black level is not below the white level.", "Correct them.")
    info = views.info.model_copy(update={"white_dn": white_dn, "black_dn": black_dn})
    return info, calibration, findings


def _lie_below(views: Views, dark_dn: float) -> bool:
    """Whether the views reach far below dark. Means of a few pixels are used, as noise does too."""
    for image in views.images:
        colours = (np.ascontiguousarray(image[at::2, at::2], np.float32) for at in (0, 1))
        means = np.concatenate([binned(colour, 2) for colour in colours], axis=None)
        # Exact zeros alone are a mask or a border, such as rectifying leaves.
        below = np.mean((means < dark_dn / 2) & (means != 0))
        if below > BELOW_DARK_SHARE + np.mean(means == 0) / 4:
            return True
    return False


def require_dark_as_calibrated(
    views: Views, calibration: RigCalibration, estimate: Estimate
) -> None:
    """Refuse views of a bright scene that agree only if their dark level is gone already.

    Subtracting it twice takes the same counts from every pixel, and twice as many from the sides.
    """
    if not calibration.cameras[MIDDLE].dark_dn:
        return
    assert views.info.white_dn
    middle = blurred(estimate.middle.colour, 2)
    level = level_of(estimate.middle.colour, views.info.white_dn)
    unlit = replace(views, images=(np.zeros_like(middle),) * 3)
    unlit = replace(unlit, info=views.info.model_copy(update={"bayer": None}))
    taken = [correct_view(unlit, index, calibration).colour for index in range(3)]
    misses = [np.zeros(middle.shape[:2], np.float32) for _ in range(2)]
    sensitive = np.ones(middle.shape[:2], bool)
    for side, seen in zip(SIDES, estimate.aligned, strict=True):
        excess, shift = blurred(in_counts(seen.contrast, level), 2), taken[side] - taken[MIDDLE]
        size = np.abs(shift).sum(-1) + 1e-9
        sensitive &= ~seen.unseen & (size > 0.015 * middle.sum(-1))
        for miss, expected in zip(misses, (0, shift), strict=True):
            np.maximum(miss, np.abs(excess - expected).sum(-1) / size, out=miss)
    as_raw, as_subtracted = ((miss < 0.4)[sensitive].sum() / sensitive.size for miss in misses)
    if as_subtracted > max(0.05, 3 * as_raw):
        raise InputError(
            "The views agree only if their dark level was subtracted already, but no pixel is dark "
            "enough to be sure.",
            f"{remedies.GIVE_BLACK} It is 0 if it was, and {views.info.black_dn:.0f} if not.",
        )
