"""A set's captures as small pictures, each joined again from those of its samples.

A tile of bare backdrop has twins in every split and leaks nothing, so captures are compared whole.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.errors import InputError
from ...storage.outside.sources import read_image
from .likeness import SIDE_PX
from .manifest import Sample
from .reader import TrainingSet


@dataclass(frozen=True, eq=False)
class CapturePicture:
    name: str
    """The capture's file, or the sample's name where there is no capture."""
    samples: tuple[Sample, ...]
    picture: np.ndarray
    """(SIDE_PX, SIDE_PX, 3) uint8."""
    aspect: float
    """Its width over its height, before it was made square."""
    sha256: bytes
    """The hash of every pixel of its samples' pictures."""

    @property
    def split(self) -> str:
        return self.samples[0].split

    @property
    def group(self) -> str:
        return self.samples[0].group or self.name


def samples_by_capture(training_set: TrainingSet) -> list[list[Sample]]:
    """The samples that have a picture, in one list for each capture."""
    captures: dict[tuple[str, str], list[Sample]] = {}
    for sample in training_set.samples:
        if sample.picture:
            captures.setdefault((sample.capture_id or sample.name, sample.split), []).append(sample)
    return list(captures.values())


def read_capture_picture(training_set: TrainingSet, samples: Sequence[Sample]) -> CapturePicture:
    pictures = [_read_picture(training_set, sample) for sample in samples]
    pairs = zip(samples, pictures, strict=True)
    windows = np.array([sample.window or (0, 0, *picture.shape[:2]) for sample, picture in pairs])
    starts = windows[:, :2] - windows[:, :2].min(0)
    ends = starts + windows[:, 2:]
    size = ends.max(0)
    # Twice as fine at first, so that rounding the tiles' places moves them little.
    joined = np.zeros((2 * SIDE_PX, 2 * SIDE_PX, 3), np.uint8)
    boxes = np.round(np.hstack([starts / size, ends / size]) * len(joined)).astype(int).tolist()
    sha256 = hashlib.sha256()
    for (top, left, bottom, right), picture in zip(boxes, pictures, strict=True):
        sha256.update(picture.tobytes())
        if bottom > top and right > left:
            joined[top:bottom, left:right] = _resized(picture, right - left, bottom - top)
    source = training_set.source_of(samples[0])
    name = source.path if source else samples[0].name
    picture = _resized(joined, SIDE_PX, SIDE_PX)
    return CapturePicture(name, tuple(samples), picture, float(size[1] / size[0]), sha256.digest())


def _resized(picture: np.ndarray, width_px: int, height_px: int) -> np.ndarray:
    method = cv2.INTER_AREA if width_px < picture.shape[1] else cv2.INTER_LINEAR
    return cv2.resize(picture, (width_px, height_px), interpolation=method)


def _read_picture(training_set: TrainingSet, sample: Sample) -> np.ndarray:
    picture = read_image(path := training_set.folder / sample.picture)
    if picture.dtype != np.uint8:
        raise InputError(f"{path} is not the 8-bit picture it was.", "Export the set again.")
    return np.ascontiguousarray(picture if picture.ndim == 3 else np.dstack([picture] * 3))
