"""Stokes maps and the conventions that they follow."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from .findings import Verdict, verdict_of
from .stack import StackInfo

CONVENTIONS = {
    "angle_convention": "counter-clockwise from +x as the image is shown (up is +90 degrees); "
    "an imported stack keeps the frame of the angles it came with",
    "analyzer_model": "I(theta) = (S0 + S1 cos 2 theta + S2 sin 2 theta) / 2",
    "stokes_unit": "counts of the input above black",
    "aolp_unit": "radians in [0, pi)",
    "normal_frame": "x to the right, y up, z towards the camera",
}


@dataclass(frozen=True)
class Maps:
    """Per-pixel polarization. Every value is finite; `valid` says where to believe it."""

    stokes: np.ndarray
    """(3, H, W, C) float32: S0, S1, S2 in counts above black. C is 1, or 3 for R, G, B."""
    dolp: np.ndarray
    """(H, W) float32 in [0, 1], from the Stokes values summed over channels."""
    aolp: np.ndarray
    """(H, W) float32, radians in [0, π)."""
    valid: np.ndarray
    """(H, W) bool: false where clipped, too dark, or not measured by all of the rig's cameras."""
    residual: np.ndarray | None
    """A sweep's (H, W) float32 RMS misfit on N − 3 degrees of freedom, over the mean intensity."""
    info: StackInfo
    """The levels, provenance and findings of the maps."""
    disparity: np.ndarray | None = None
    """The rig's (H, W) float32 pixels to the right camera."""
    depth: np.ndarray | None = None
    """The rig's (H, W) float32 metres along the middle camera's axis."""
    confidence: np.ndarray | None = None
    """The rig's (H, W) float32 in [0, 1]."""
    normals: np.ndarray | None = None
    """The rig's (H, W, 3) float32 unit vectors by stereo: x right, y up, z to the camera."""
    stokes_error: np.ndarray | None = None
    """(H, W, 3) float32 standard errors of S0, S1, S2 summed over channels, in counts.

    Only a sweep of four frames or more has it, as also `dolp_unbiased`.
    """
    dolp_error: np.ndarray | None = None
    """(H, W) float32 in [0, 1]; the 95 % interval is ± 1.96 times this.

    The interval is centred on `dolp_unbiased`, or for a shot on `dolp`.
    """
    aolp_error: np.ndarray | None = None
    """(H, W) float32 radians; π / √12 where noise leaves the angle unknown."""
    dolp_unbiased: np.ndarray | None = None
    """(H, W) float32: DoLP less what noise adds to it."""
    fused_normals: np.ndarray | None = None
    """The rig's (H, W, 3) float16 unit vectors by stereo and polarization, framed as `normals`."""

    @property
    def planes(self) -> dict[str, np.ndarray]:
        """All of the arrays that are present, except `stokes`, by name."""
        return {name: plane for name in PLANE_NAMES if (plane := getattr(self, name)) is not None}

    def with_info(self, **changes: Any) -> "Maps":
        """The same arrays, with these fields of `info` changed."""
        return replace(self, info=self.info.model_copy(update=changes))

    @property
    def verdict(self) -> Verdict:
        """`keep`, `check` or `retake`: the most severe of the findings."""
        return verdict_of(self.info.findings)


PLANE_NAMES = tuple(field.name for field in fields(Maps) if field.name not in ("stokes", "info"))
