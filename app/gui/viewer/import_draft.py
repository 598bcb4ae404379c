"""What a person has said about another lab's images, and what it comes to. Meant for a worker."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ....core import remedies
from ....core.angles import require_three_orientations
from ....core.bayer import split_cells
from ....core.errors import InputError
from ....reconstruction.display.layers import light_layer, white_of
from ....storage.outside.angle_file import given_angles
from ....storage.outside.mosaic_stack import mosaic_seen_in
from ....storage.outside.options import ReadOptions
from ....storage.outside.preview import ReadPreview, preview_stack
from ....storage.stacks import open_stack

PICTURE_SIDE_PX = 640
_CURABLE = remedies.CHOOSE_AXIS, remedies.CHOOSE_IMAGES, remedies.AS_REPEATS


@dataclass(frozen=True)
class ImportDraft:
    path: Path
    """What was opened, which may be one image of the stack."""
    options: ReadOptions = field(default_factory=ReadOptions)
    ticks: Mapping[str, bool] = field(default_factory=dict)
    """The images that were ticked or unticked by hand."""
    angles_deg: Mapping[str, float] = field(default_factory=dict)
    """The angles that were typed for single images."""


@dataclass(frozen=True)
class DraftPreview:
    draft: ImportDraft
    preview: ReadPreview
    picture: np.ndarray | None
    """The first image as (h, w, 3) uint8, if it can be read."""


def path_standing_for(dropped: Sequence[Path]) -> Path:
    """Any of several images stands for their stack, and the sub-folders of one for their parent."""
    are_siblings = len({path.parent for path in dropped}) == 1
    if len(dropped) > 2 and are_siblings and all(path.is_dir() for path in dropped):
        return dropped[0].parent
    return dropped[0]


def first_look(path: Path) -> DraftPreview:
    """How the files read by themselves. `InputError` if no option could help."""
    draft = ImportDraft(path)
    if problem := (preview := resolved(draft)).problem:
        if kind := mosaic_seen_in(path, draft.options):
            return look_at(ImportDraft(path, ReadOptions(mosaic=kind)))
        if not (preview.images or any(remedy in problem.remedy for remedy in _CURABLE)):
            raise problem
    return DraftPreview(draft, preview, _picture(preview))


def look_at(draft: ImportDraft) -> DraftPreview:
    preview = resolved(draft)
    return DraftPreview(draft, preview, _picture(preview))


def resolved(draft: ImportDraft) -> ReadPreview:
    """The preview with the table's edits. Its `path` and `options` are those to fit."""
    found = ReadPreview(draft.path, draft.options, {})
    try:
        found = preview_stack(draft.path, draft.options)
        if draft.options.mosaic or not found.images.keys() & {*draft.ticks, *draft.angles_deg}:
            return found
        used = tuple(name for name in found.images if draft.ticks.get(name, name in found.used))
        given, angles_deg = given_angles(draft.options), dict(found.images)
        is_for_ticked = given and not given.names and len(given.degrees) == len(used)
        if given and is_for_ticked:
            angles_deg = dict(zip(used, given.degrees, strict=True))
        angles_deg |= draft.angles_deg
        images = {name: angles_deg.get(name) for name in found.images}
        found = replace(found, images=images, used=used)
        if given and found.problem and not is_for_ticked:
            return found
        chosen = _angles_of_used(found)
        checked = preview_stack(found.path, found.options.changed(images=chosen))
        return replace(checked, images=images, used=used, choices=found.choices)
    except InputError as problem:
        return replace(found, info=None, problem=problem)


def for_all_scenes(shown: DraftPreview) -> ReadOptions:
    """The options of one scene for every scene, with its typed angles in their order."""
    options = shown.preview.options.changed(scene=None)
    if options.images is None:
        return options
    if shown.draft.ticks.keys() & shown.preview.images:
        raise InputError(
            "The ticks hold for this scene alone.",
            "To choose among the images of all scenes, use Only names like, under More options.",
        )
    return options.changed(images=None, angles=None, angles_deg=tuple(options.images.values()))


def _angles_of_used(preview: ReadPreview) -> dict[str, float]:
    angles_deg = {}
    for name in preview.used:
        if (angle_deg := preview.images[name]) is None:
            raise InputError(f"{name} needs an angle.", "Type one, or untick it.")
        angles_deg[name] = angle_deg
    require_three_orientations(angles_deg.values())
    return angles_deg


def _picture(preview: ReadPreview) -> np.ndarray | None:
    options = preview.options
    if preview.problem and not options.mosaic:  # any angles will do for a look at the first image
        stand_ins = dict(zip(preview.used, (0.0, 60.0, 120.0), strict=False))
        if len(stand_ins) < 3:
            return None
        options = options.changed(images=stand_ins, half_wave=False)
    with contextlib.suppress(InputError):
        stack = open_stack(preview.path, options)
        frame, info = stack.read_frame(0), stack.info
        stride = math.ceil(max(frame.shape[:2]) / PICTURE_SIDE_PX)
        if info.bayer and frame.ndim == 2:
            light = split_cells(frame, info.bayer, math.ceil(stride / 2))
        else:
            light = np.atleast_3d(frame[::stride, ::stride]).astype(np.float32)
        light = np.nan_to_num(light - np.float32(info.black_dn), posinf=0, neginf=0)
        white = white_of(light, is_raw=light.shape[2] == 3 and bool(info.bayer or options.mosaic))
        return light_layer("frame", "", light, white, None).image
    return None
