"""Bringing frames to one exposure, by the time, ISO speed and aperture that their files state."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core import remedies
from ...core.errors import InputError
from ...core.findings import Finding
from ...core.wording import first_few
from .readers.contents import StoredImage

# Each setting's name, its field, the power by which it brightens, and how its range is written.
_SETTINGS = (
    ("exposure time", "exposure_s", 1, "{:.3g} to {:.3g} s"),
    ("ISO speed", "iso", 1, "ISO {:g} to {:g}"),
    ("aperture", "f_number", -2, "f/{:.3g} to f/{:.3g}"),
)
SAME_SETTING = 1e-3
_BY_HAND = "Best set time, ISO and aperture by hand."


@dataclass(frozen=True)
class ExposureScales:
    factors: np.ndarray
    """(N,), at most 1: what brings each frame's light to the least of the exposures."""
    applied: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


def exposure_scales(images: Sequence[StoredImage], path: Path) -> ExposureScales:
    exposures, ranges, findings = np.ones(len(images)), [], []
    for setting, field, power, form in _SETTINGS:
        values = [getattr(image.stated, field) for image in images]
        stated = [value for value in values if value]
        silent = [image.name for image, value in zip(images, values, strict=True) if not value]
        varies = bool(stated) and max(stated) > min(stated) * (1 + SAME_SETTING)
        if varies and silent:
            raise InputError(
                f"The {setting} differs among the images of {path} "
                f"({form.format(min(stated), max(stated))}), but is not stated for "
                f"{first_few(silent, 3)}.",
                f"Use the camera's own files, or leave those out. {remedies.SAME_EXPOSURE}",
            )
        if varies:
            exposures *= np.array(stated) ** power
            ranges.append(form.format(min(stated), max(stated)))
        elif stated and silent and not findings:
            message = (
                f"The {setting} is not stated for {first_few(silent, 3)}, and was taken to be "
                "that of the other images."
            )
            findings.append(_check(message, "Use the files as the camera wrote them."))
    if exposures.max() <= exposures.min() * (1 + SAME_SETTING):
        return ExposureScales(np.ones(len(images)), findings=tuple(findings))
    message = (
        f"The exposure changes from image to image, by a factor of up to "
        f"{exposures.max() / exposures.min():.3g}, and was undone as the files state it. Cameras "
        "round these numbers, and 5 % of error fakes a DoLP of about 0.03."
    )
    findings.append(_check(message, f"{_BY_HAND} {remedies.SAME_EXPOSURE}"))
    applied = f"scaled to the least exposure ({', '.join(ranges)})"
    return ExposureScales(exposures.min() / exposures, (applied,), tuple(findings))


def _check(message: str, remedy: str) -> Finding:
    return Finding(code="exposures-differ", severity="check", message=message, remedy=remedy)
