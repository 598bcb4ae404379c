"""Causes that make the models of all other faults meaningless, and so are reported alone."""

from ....core import remedies
from ....core.findings import Finding
from .faults import frames_text
from .measurements import Measurements
from .response import gamma_in_curves
from .wave_plates import wrong_element


def mosaic_frames(seen: Measurements) -> Finding | None:
    if not seen.mosaic:
        return None
    message = (
        f"Each frame is the raw mosaic of a {seen.mosaic} polarization camera, and holds all four "
        "angles by itself."
    )
    remedy = remedies.GIVE_MOSAIC
    return Finding(code="mosaic-frames", severity="retake", message=message, remedy=remedy)


def unrelated_frames(seen: Measurements) -> Finding | None:
    if not (indices := seen.unrelated) or seen.displacement_px:
        return None
    message = "The frames have no detail in common, as if each showed another scene."
    if len(indices) < len(seen.info.angles_deg):
        frames = frames_text(indices, seen.info)
        message = f"{frames}: no detail in common with the rest, as if of another scene."
    return Finding(
        code="unrelated-frames",
        severity="retake",
        message=message,
        remedy="Give frames of one still scene, taken from one place.",
        frames=tuple(indices),
    )


ROOT_CAUSES = mosaic_frames, wrong_element, unrelated_frames, gamma_in_curves
"""The first that gives a finding stands."""
