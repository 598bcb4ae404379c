"""Listing a stack that lies in one file: its pages, one array, or an array for each angle."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from natsort import natsorted, ns

from ...core import remedies
from ...core.errors import InputError
from ...core.wording import first_few
from .angle_file import GivenAngles, stated_angles
from .angle_names import NameReading
from .array_frames import axis_orders, frames_of, image_of, images_among
from .choosing import choose
from .listing import StackListing
from .options import ReadOptions
from .readers.contents import StoredArray, StoredImage, require_sane_count
from .series import read_plain_names
from .sources import TIFF_SUFFIXES, read_contents

_ANGLES_NAME = re.compile(r"(?i)(angles?|thetas?|winkel)(_?(deg(rees)?|rad(ians)?|list))?$")


def list_file(path: Path, options: ReadOptions, given: GivenAngles | None) -> StackListing:
    contents = read_contents(path)
    pages, arrays = contents.images, contents.arrays
    own = _own_angles(arrays)
    counts = angles.counts if (angles := given or own) else ()
    if len(pages) > 1 and options.angle_axis is None:
        is_turned = counts and len(pages) not in counts
        if not (is_turned and any(axis_orders(array.shape, counts) for array in arrays)):
            return _listing(path, pages)
    if pages and not arrays:
        if len(pages) > 1:
            raise InputError(f"{path} holds pages, and no array.", "Choose no axis of the angles.")
        cut = ", or is cut short" if path.suffix.lower() in TIFF_SUFFIXES else ""
        raise InputError(
            f"{path} is not a stack: it holds a single image{cut}.",
            "Give the folder that holds one image for each angle.",
        )
    for suited in (*((count,) for count in counts), ()):
        if listing := _list_arrays(path, arrays, options, suited):
            return replace(listing, own_angles=own)
    shapes = first_few([f"{array.name} of shape {array.shape}".strip() for array in arrays], 6)
    raise InputError(
        f"{path} holds no stack of images" + (f", only an array {shapes}." if shapes else "."),
        "Save it as (N, H, W) or (H, W, N); in colour, with one more axis of length 3."
        + (f" {remedies.CHOOSE_AXIS}" if any(len(array.shape) > 2 for array in arrays) else ""),
    )


def _listing(path: Path, frames: Sequence[StoredImage], *applied: str) -> StackListing:
    names = tuple(frame.name for frame in frames)
    if names[0].startswith(("page 1", "frame 0")):
        reading = NameReading(names, None, "its frames have no names")
    else:
        reading = read_plain_names(names)
    by_name = dict(zip(names, frames, strict=True))
    return StackListing(path, names, reading, frames=by_name, applied=applied)


def _own_angles(arrays: Sequence[StoredArray]) -> GivenAngles | None:
    lists = [
        array
        for array in arrays
        if _ANGLES_NAME.search(array.name) and 3 <= math.prod(array.shape) == max(array.shape)
    ]
    if len(lists) != 1:
        return None
    values = lists[0].whole().ravel().astype(float).tolist()
    if not all(map(math.isfinite, values)):
        return None
    return stated_angles(values, lists[0].name, f"the array {lists[0].name}")


def _list_arrays(
    path: Path, arrays: Sequence[StoredArray], options: ReadOptions, counts: Sequence[int]
) -> StackListing | None:
    """None if no array, and no series of arrays, suits one of these counts of angles."""
    stacks = {
        array.name: array
        for array in arrays
        if axis_orders(array.shape, counts, options.angle_axis)
    }
    images = {array.name: array for array in images_among(arrays)}
    in_order, series = natsorted(images, alg=ns.IGNORECASE), ""
    if len(images) > 2:
        reading = read_plain_names(in_order)
        are_alike = len({re.sub(r"[-0-9.]+", "", name) for name in reading.names}) == 1
        suits = not counts or {len(reading.names), len(images)} & set(counts)
        series = f"{reading.names[0]}…" if suits and (are_alike or not stacks) else ""
        if series and (reading.angles_deg or 3 not in counts):  # else each may hold three angles
            stacks = {name: array for name, array in stacks.items() if name not in reading.names}
    if not (names := [*stacks, *[series] * bool(series)]):
        return None
    if options.array in {array.name for array in arrays} - set(names):
        return None
    name = choose(path, "array", names, options.array)
    if name == series and series:
        return _listing(path, [image_of(path, images[each]) for each in in_order])
    return _list_array(path, stacks[name], options, counts)


def _list_array(
    path: Path, array: StoredArray, options: ReadOptions, counts: Sequence[int]
) -> StackListing:
    subject = f"{array.name and array.name + ' in '}{path}, of shape {array.shape},"
    orders = axis_orders(array.shape, counts, options.angle_axis)
    at = orders[int(choose(subject, "angle_axis", [str(axis) for axis in orders], None))]
    applied = [f"array {array.name}"] if array.name else []
    applied += [f"angles along axis {at['N']} of {array.shape}"] if at["N"] else []
    if "C" not in at:
        return _listing(path, frames_of(path, array, at), *applied)
    scenes = range(array.shape[at["C"]])
    if options.repeats and options.scene is None:
        require_sane_count(path, len(scenes) * array.shape[at["N"]])
        frames = [
            replace(frame, name=f"{frame.name}, repeat {repeat}")
            for repeat in scenes
            for frame in frames_of(path, array, at, repeat)
        ]
        positions = tuple(range(array.shape[at["N"]])) * len(scenes)
        return replace(_listing(path, frames, *applied), positions=positions)
    subject, names = f"Axis {at['C']} of {subject}", list(map(str, scenes))
    scene = choose(subject, "scene", names, options.scene, remedies.AS_REPEATS)
    return replace(_listing(path, frames_of(path, array, at, int(scene)), *applied), scene=scene)
