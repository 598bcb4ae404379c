"""A stack: images of one scene behind a polarizer at known angles, wherever they are stored."""

from typing import Protocol, runtime_checkable

import numpy as np
from pydantic import Field

from .bayer import BayerPattern
from .findings import Box, Finding
from .frames import RawFrame
from .model import Model


class Levels(Model):
    """How pixel values relate to light: all that a fit needs besides frames and angles."""

    bayer: BayerPattern | None = None
    """The colour filter pattern of raw mosaics; None for grey or RGB images."""
    black_dn: float = Field(default=0.0, ge=-1e16, le=1e16)
    """The value of a pixel that gets no light, in counts."""
    white_dn: float | None = Field(default=None, ge=1e-16, le=1e16)
    """The value at which a pixel clips, in counts. None has it inferred from the brightest."""
    srgb_undone: bool = False
    """Whether the images were made linear by undoing a tone curve, sRGB's or another."""
    bracket_ratio: float = Field(default=1.0, ge=1, le=1e6)
    """How many times as long the second exposure is that was merged into each frame; 1 for none."""
    metering_area: Box | None = None
    """The part of the image that the exposure was chosen for; None for all of it."""


class Provenance(Model):
    """Where images came from, and what their maps were made with."""

    source: str = ""
    """The name of the file or folder."""
    frame_names: tuple[str, ...] = ()
    """The name of each imported image."""
    files_left_out: tuple[str, ...] = ()
    """Images in the source folder that are not part of the stack."""
    applied: tuple[str, ...] = ()
    """What was done to imported images as they were read, such as `sRGB curve undone`."""
    capture_id: str = ""
    """The unique id of the capture; empty for imported images."""
    calibration: str = "none"
    """Which calibration was applied."""
    method: str = ""
    """The rig's reconstruction method; empty for a sweep's fit."""
    weights: str = ""
    """Which network made the maps, if one did."""
    made_from: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    """Fingerprints of the inputs that can change under one name, which reveal outdated maps."""
    simulated: bool = False
    """Whether the images came from a simulator."""
    predicted: bool = False
    """Whether a network guessed the polarization from one RGB image. Such maps are never truth."""
    angles_by_hand: bool = False
    """Whether a person set a capture's angles, so that none of them was measured."""


class QualityReport(Model):
    """What was found wrong with images, and what was done about it."""

    corrections: dict[str, float] | None = None
    """What was corrected, and by how much; the names carry the units. None for the plain fit."""
    frames_left_out: tuple[int, ...] = ()
    """The indices into `angles_deg` of the spoiled frames that a corrected fit did without."""
    rgb_placement: tuple[float, float, float, float] | None = None
    """What `aligned_rgb` undoes: the RGB frame's shift right and down from the maps in pixels,
    the share by which it is larger, and its turn in degrees. None if no frame was examined."""
    residual_spectrum: tuple[float, ...] = ()
    """The residual's RMS amplitude at 1, 2, 3… cycles a half turn, over the mean intensity."""
    findings: tuple[Finding, ...] = ()
    """Every warning and note; the most severe sets the verdict."""


class StackInfo(QualityReport, Provenance, Levels):
    """The levels, provenance and findings of a stack, of the rig's views, or of their maps.

    The three parts share one flat record, as they do among the attributes of a maps file.
    """

    angles_deg: tuple[float, ...] = ()
    """The analyzer's angle for each frame, in degrees; empty for the rig."""

    @property
    def is_raw(self) -> bool:
        """Whether each value is one photosite's: in a mosaic, or from our own monochrome camera."""
        return bool(self.bayer or self.capture_id)

    def frame_name(self, index: int) -> str:
        """What messages call a frame: its file's name, or else its angle in degrees."""
        names = self.frame_names
        return names[index] if names else f"{round(self.angles_deg[index], 1):g}°"


class Stack(Protocol):
    """Linear frames of one scene at known analyzer angles, read one at a time."""

    @property
    def info(self) -> StackInfo:
        """The angles, levels and source of the frames."""
        ...

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """(H, W) for mosaics and grey images, or (H, W, 3) for R, G, B."""
        ...

    def read_frame(self, index: int) -> np.ndarray:
        """The frame at `info.angles_deg[index]`, in counts with black not subtracted."""
        ...


@runtime_checkable
class FillsFrames(Protocol):
    """A stack whose frames several threads may read at once, also by `read_frame`."""

    def fill_frame(self, index: int, out: np.ndarray) -> None:
        """`read_frame`, into a contiguous array of the first frame's shape and type."""
        ...


@runtime_checkable
class ExtraFrames(Protocol):
    """The two further frames of our own sweeps: the first angle again, and polarizer off."""

    def read_repeat(self) -> RawFrame | None: ...

    def read_rgb(self) -> RawFrame | None: ...


class BracketedStack(Stack, Protocol):
    """One of our own sweeps, which may hold a `long` frame beside each metered one."""

    @property
    def bracket_ratio(self) -> float: ...

    def read_frame(self, index: int, *, long: bool = False) -> np.ndarray: ...

    def read_window(self, rows: slice, columns: slice, *, long: bool = False) -> np.ndarray: ...

    def read_repeat(self, *, long: bool = False) -> RawFrame | None: ...

    def read_rgb(self) -> RawFrame | None: ...


@runtime_checkable
class MosaicStack(Stack, Protocol):
    """One raw frame of a polarization camera. Its four frames only repeat each photosite."""

    @property
    def cell_colours(self) -> BayerPattern | None:
        """The Bayer pattern of a colour sensor's 2 × 2 cells; None for a mono sensor."""
        ...

    def read_mosaic(self) -> np.ndarray:
        """The (H, W) frame in counts, black not subtracted."""
        ...
