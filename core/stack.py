"""A stack: images of one scene behind a polarizer at known angles, wherever they are stored."""

from typing import Protocol, runtime_checkable

import numpy as np
from pydantic import Field

from .bayer import BayerPattern
from .findings import Finding
from .frames import RawFrame
from .model import Model


class StackInfo(Model):
    """How to interpret a stack's values, and where they came from."""

    angles_deg: tuple[float, ...]
    bayer: BayerPattern | None = None
    black_dn: float = Field(default=0.0, ge=-1e16, le=1e16)
    white_dn: float | None = Field(default=None, ge=1e-16, le=1e16)
    """None leaves it to be inferred from the brightest value."""
    srgb_undone: bool = False
    source: str = ""
    frame_names: tuple[str, ...] = ()
    files_left_out: tuple[str, ...] = ()
    capture_id: str = ""
    calibration: str = "none"
    method: str = ""
    """Of the rig's reconstruction; empty for a sweep's fit."""
    weights: str = ""
    """Which network made the maps, if one did."""
    made_from: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    """Fingerprints of the inputs that can change under one name, which tell outdated maps."""
    simulated: bool = False
    corrections: dict[str, float] | None = None
    """What was corrected, and by how much; the names carry the units. None for the plain fit."""
    frames_left_out: tuple[int, ...] = ()
    """The places in `angles_deg` of the spoiled frames that a corrected fit did without."""
    residual_spectrum: tuple[float, ...] = ()
    """The residual's RMS amplitude at 1, 2, 3… cycles a half turn, over the mean intensity."""
    findings: tuple[Finding, ...] = ()


class Stack(Protocol):
    """Frames are (H, W) or (H, W, 3) in R, G, B order, and are read one at a time."""

    @property
    def info(self) -> StackInfo: ...

    @property
    def frame_shape(self) -> tuple[int, ...]: ...

    def read_frame(self, index: int) -> np.ndarray: ...


@runtime_checkable
class ExtraFrames(Protocol):
    """What our own sweeps hold besides: the first angle again, and the polarizer-off frame."""

    def read_repeat(self) -> RawFrame | None: ...

    def read_rgb(self) -> RawFrame | None: ...
