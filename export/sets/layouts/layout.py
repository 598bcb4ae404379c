"""What a layout must say about itself, and what it is given to make its arrays from."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from ....core.maps import Maps
from ....reconstruction.rig.shot import Reconstruction

CaptureKind = Literal["sweep", "shot", "shot with truth"]
NamedArrays = Iterator[tuple[str, np.ndarray | str]]
"""A sample's arrays or texts, made one at a time, since they are large."""
ReadArrays = Callable[..., Iterable[np.ndarray]]
"""Takes the names of a sample's arrays, and gives them in that order."""


@dataclass(frozen=True)
class Truth:
    """A sample's measured polarization, the same whichever layout it was read from."""

    stokes: np.ndarray
    """(3, H, W, C) float32, with 1 for the sensor's white."""
    dolp: np.ndarray
    """(H, W), from 0 to 1."""
    aolp: np.ndarray
    """(H, W) radians in [0, π)."""
    mask: np.ndarray
    """(H, W) bool: where the others hold."""


class SweepPart(NamedTuple):
    """The `part` (rows, columns) of a sweep that becomes one sample."""

    maps: Maps
    colour: np.ndarray
    """The whole (H, W, 3) frame without the polarizer, in counts above black."""
    part: tuple[slice, slice]
    range_dn: float


class WholeShot(NamedTuple):
    """A shot, which becomes one sample. Making its arrays may use up the `reconstruction`."""

    reconstruction: Reconstruction
    prior_mask: np.ndarray
    disparity: np.ndarray
    truth: Maps | None
    range_dn: float


@dataclass(frozen=True)
class Layout:
    """One way of keeping samples in files. Exactly those with ground truth hold an array `mask`."""

    name: str
    title: str
    takes: str
    """Completes "The layout is for …", when no capture suits it."""
    bytes_per_pixel: Mapping[CaptureKind, int]
    """The disk that a sample needs. Captures of a kind that is not listed are left out."""
    path_of: Callable[[str, str], str]
    """From the names of a sample and an array, its file in the split: .npy, .png or .txt."""
    read_truth: Callable[[ReadArrays], Truth]
    card: str
    """The data card's paragraph on the files, in Markdown."""
    sweep_arrays: Callable[[SweepPart], NamedArrays] | None = None
    shot_arrays: Callable[[WholeShot], NamedArrays] | None = None
    array_notes: Mapping[str, str] = field(default_factory=dict)
    """The card lists those of the arrays that the set holds."""
    tolerated_findings: frozenset[str] = frozenset()
    """The codes of findings that falsify nothing that this layout's loaders read."""
    with_rays: bool = False
    """Whether shots share one file of camera rays for each calibration."""
    without_truth_caution: str = ""
    """If given, shots without truth lie in folders apart. It may hold {count} and {total}."""

    def why_unfit(self, kind: CaptureKind) -> str:
        """The reason under which such a capture is left out; empty if the layout takes it."""
        if kind in self.bytes_per_pixel:
            return ""
        if kind == "sweep":
            return "not a shot"
        return "without truth" if self.shot_arrays else "not a sweep"

    def folder_of(self, split: str, has_truth: bool) -> str:
        return f"{split}-without-truth" if self.without_truth_caution and not has_truth else split
