"""The pictures to predict from: photographs, captures' RGB frames, or a set's samples."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from natsort import natsorted

from ...core import remedies
from ...core.errors import InputError
from ...reconstruction.demosaic import demosaic
from ...reconstruction.sweep.bracket import unclipped_range_dn
from ...storage.capture_reader import Capture
from ...storage.outside.linear_frames import LinearFrames
from ...storage.outside.listing import visible_files
from ...storage.outside.options import ReadOptions
from ...storage.outside.sources import IMAGE_SUFFIXES, open_image
from ...storage.shot_file import open_capture
from ...storage.stacks import is_own_file
from ..jobs.captures import gather_captures
from ..jobs.paths import holds_captures
from ..processing.inspection import own_maps
from ..processing.pictures import read_rgb_colour
from ..sets import SPLITS, Sample, TrainingSet, is_set, open_set

_PICTURE_ARRAYS = ("rgb", "RGB", "middle")
LitPicture = tuple[np.ndarray, dict[str, Any]]
"""(H, W, 3) linear light in which 1 is white, and the fields of `Provenance` that it sets."""


@dataclass(frozen=True)
class InputPicture:
    name: str
    """What its maps are named after."""
    path: Path
    read: Callable[[], LitPicture]
    part_of_frame: float = 1.0


def find_pictures(
    path: Path, split: str | None, reading: ReadOptions
) -> tuple[list[InputPicture], dict[Path, str]]:
    """The pictures at a path, and what is wrong with any damaged captures there."""
    if path.name in SPLITS and split in (None, path.name) and is_set(path.absolute().parent):
        path, split = path.absolute().parent, path.name
    if is_set(path) or (path.is_file() and is_own_file(path)):
        if reading.given:
            raise InputError(f"{path} holds linear light.", "Give no options for photographs.")
        if is_set(path):
            return _samples(open_set(path), split or "test"), {}
    if split:
        raise InputError(f"{path} is not an exported set, so it has no splits.", remedies.NO_SPLIT)
    files, problems = [path], {}
    if path.is_dir():
        files = [
            path / name for name in visible_files(path) if name.lower().endswith(IMAGE_SUFFIXES)
        ]
        if holds_captures(path):
            gathered = gather_captures(path)
            files += [one.path for one in gathered.entries if isinstance(one.capture, Capture)]
            problems = gathered.problems
        if not files:
            raise InputError(f"{path} holds no photograph and no sweep.", "Give their own folder.")
    pictures = [
        InputPicture(file.stem, file, partial(_read_file, file, reading))
        for file in natsorted(files, key=lambda file: file.name)
    ]
    uses = Counter(one.name.casefold() for one in pictures)  # such as a raw file and its JPEG
    named = [replace(p, name=p.path.name) if uses[p.name.casefold()] > 1 else p for p in pictures]
    return named, problems


def _samples(opened: TrainingSet, split: str) -> list[InputPicture]:
    def read(sample: Sample, array: str) -> LitPicture:
        about = {"source": sample.name, "simulated": sample.simulated}
        return opened.read(sample, [array])[array], about

    pictures = [
        InputPicture(
            sample.name,
            opened.folder / sample.files[array],
            partial(read, sample, array),
            opened.part_of_frame(sample),
        )
        for sample in opened.in_split(split)
        for array in _PICTURE_ARRAYS
        if array in sample.files
    ]
    if not pictures:
        held = {one.split for one in opened.samples if set(one.files) & set(_PICTURE_ARRAYS)}
        others = f"These splits have some: {', '.join(sorted(held))}. {remedies.CHOOSE_SPLIT}"
        raise InputError(
            f"{opened.folder} has no RGB frame in the split '{split}'.",
            others if held else "Export sweeps, in the layout stokeslab.",
        )
    return pictures


def _read_file(path: Path, reading: ReadOptions) -> LitPicture:
    return _read_rgb_frame(path) if is_own_file(path) else _read_photograph(path, reading)


def _read_rgb_frame(path: Path) -> LitPicture:
    """As an export gives it: on the pixels of the capture's maps, if those lie beside it."""
    if not isinstance(capture := open_capture(path), Capture):
        raise InputError(f"{path} is a shot, and has no RGB frame.", remedies.RECONSTRUCT_SHOT)
    measured = own_maps(capture, stride=64)
    info = measured.info if measured else capture.info
    if (colour := read_rgb_colour(capture, info)) is None:
        raise InputError(f"{path} has no frame without the polarizer.", "Give a sweep that has.")
    colour /= np.float32(unclipped_range_dn(info) or 1)
    return colour, {"source": path.name, "simulated": capture.header.simulated}


def _read_photograph(path: Path, reading: ReadOptions) -> LitPicture:
    image = open_image(path, reading.array)
    frames = LinearFrames([image], reading, path)
    is_unstated = not (
        image.stated.curve or reading.linear or reading.undo_srgb or frames.info.bayer
    )
    if is_unstated and frames.stored_type == np.uint8:  # eight linear bits would make no photograph
        frames = LinearFrames([image], reading.changed(undo_srgb=True), path)
    info, frame = frames.info, frames.read(0)
    if info.bayer:
        frame = demosaic(frame, info.bayer)
    colour = np.nan_to_num(frame.astype(np.float32), copy=False)
    colour = colour if colour.ndim == 3 else np.dstack([colour] * 3)
    white_dn = info.white_dn or max(1.01 * float(colour.max()), 1)  # unknown, so nothing clipped
    colour -= np.float32(info.black_dn)
    colour /= np.float32(white_dn - info.black_dn)
    applied = (*info.applied, *["taken as linear"] * (is_unstated and not info.srgb_undone))
    return colour, {"source": path.name, "applied": applied}
