"""How an input would be read, for those who ask before they fit."""

import contextlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from ...core.errors import InputError
from ...core.stack import StackInfo
from ..files import PathLike
from .array_frames import axis_orders, images_among
from .choosing import ChoiceField, OpenChoiceError
from .listing import StackListing, visible_files
from .mosaic_stack import OutsideMosaic
from .options import ReadOptions
from .series import read_plain_names
from .sources import READERS, read_contents
from .stack import OutsideStack, angles_of, list_stack


@dataclass(frozen=True)
class ReadPreview:
    """What `open_stack(path, options)` would make of another lab's files."""

    path: Path
    """The folder or the file of the stack."""
    options: ReadOptions
    """Those that were given, with the first value of every choice that they left open."""
    choices: dict[ChoiceField, tuple[str, ...]]
    """The values of `scene`, `array` and `angle_axis`, for each of which there are several."""
    images: dict[str, float | None] = field(default_factory=dict)
    """Every candidate in natural order, with its angle in degrees if it has one."""
    used: tuple[str, ...] = ()
    """The candidates that form the stack."""
    info: StackInfo | None = None
    """The levels, what would be applied, and the doubts; None if there is a `problem`."""
    frame_shape: tuple[int, ...] = ()
    """(H, W) or (H, W, 3); empty if there is a `problem`."""
    problem: InputError | None = None
    """Why it cannot be fitted with these options, such as that its angles are unknown."""


def preview_stack(path: PathLike, options: ReadOptions | None = None, **fields: Any) -> ReadPreview:
    """Say how another lab's stack would be read, and what is open, without fitting it.

    One image stands for the stack that it belongs to. `InputError` is raised only where no
    option could help, as for a format that is not read.
    """
    opened, options = Path(path), (options or ReadOptions()).changed(**fields)
    path = opened if options.mosaic else _stack_around(opened)
    if path != opened and options.scene is None:
        with contextlib.suppress(InputError):
            name = opened.absolute().relative_to(path).as_posix()
            options = options.changed(scene=name if scenes_of(path, options) else None)
    choices: dict[ChoiceField, tuple[str, ...]] = {}
    for name in options.given.keys() & get_args(ChoiceField):
        with contextlib.suppress(InputError):
            choices |= _listed(path, options.changed(**{name: None}))[2]
    listing, options, still_open = _listed(path, options)
    choices |= still_open
    options = options.changed(scene=listing.scene or None)
    reading = listing.reading
    used, angles = reading.names, dict(zip(reading.names, reading.angles_deg or (), strict=False))
    outcome: dict[str, Any]
    try:
        if options.mosaic:
            stack = OutsideMosaic(listing, options)
        else:
            angles = angles_of(listing, options)[0]
            used, stack = tuple(angles), OutsideStack(listing, options)
        outcome = {"info": stack.info, "frame_shape": stack.frame_shape}
    except InputError as problem:
        outcome = {"problem": problem}
    images = {name: angles.get(name) for name in listing.images}
    return ReadPreview(path, options, choices, images, used, **outcome)


def scenes_of(path: Path, options: ReadOptions) -> tuple[str, ...]:
    """The values of `scene`; none for an input of one scene."""
    try:
        list_stack(path, options.changed(scene=None))
    except OpenChoiceError as error:
        if error.field != "scene":
            raise
        return error.values
    return ()


def _listed(
    path: Path, options: ReadOptions
) -> tuple[StackListing, ReadOptions, dict[ChoiceField, tuple[str, ...]]]:
    """Take the first value of each choice that is open, or that names nothing here."""
    choices: dict[ChoiceField, tuple[str, ...]] = {}
    while True:
        try:
            return list_stack(path, options), options, choices
        except OpenChoiceError as error:
            if error.field in choices:
                raise
            choices[error.field] = error.values
            options = options.changed(**{error.field: error.values[0]})


def _stack_around(path: Path) -> Path:
    if not (path.is_file() and path.suffix.lower() in READERS):
        return path
    contents = read_contents(path)
    stacks = [each for each in contents.arrays if axis_orders(each.shape, ())]
    images = images_among(contents.arrays)
    if len(contents.images) > 1 or len(images) > 2 or any(each not in images for each in stacks):
        return path
    folder = path.absolute().parent
    with contextlib.suppress(InputError):
        if list_stack(folder, ReadOptions()).reading.angles_deg:
            return folder
    with contextlib.suppress(InputError):
        beside = read_plain_names(visible_files(folder.parent, of_folders=True) or [""])
        if beside.angles_deg and folder.name in beside.names:
            return folder.parent
    return folder
