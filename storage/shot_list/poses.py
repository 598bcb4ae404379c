"""Without a shot list: the pose that comes next, and noticing one that was taken before."""

import re
from collections.abc import Iterable

from ...core.capture import SceneDescription
from ...core.wording import folded
from ..entry import Entry
from .progress import standing_captures
from .rows import scene_key

_LAST_NUMBER = re.compile(r"(.*?)([0-9]{1,9})([^0-9]*)", re.DOTALL)
_ANGLE = re.compile(r"(?i)[0-9]\s*(°|deg)|[0-9][.,][0-9]")


def repeats_of(
    scene: SceneDescription, entries: Iterable[Entry], simulated: bool | None = None
) -> list[Entry]:
    """The kept or finished captures of this object, pose and lighting, oldest first.

    A scene without an object repeats none. `simulated` is as for `list_progress`.
    """
    key = scene_key(scene)
    return [entry for entry, other in _taken(scene, entries, simulated) if scene_key(other) == key]


def next_pose(
    scene: SceneDescription, entries: Iterable[Entry] = (), simulated: bool | None = None
) -> SceneDescription:
    """The description for the capture after that of `scene`: its pose counted on to a free one.

    A pose that is an angle or holds no number stays, as does that of an unnamed object.

    >>> poses = "3", "", "side 09", "upright", "45°"
    >>> [next_pose(SceneDescription(object="mug", pose=pose)).pose for pose in poses]
    ['4', '2', 'side 10', 'upright', '45°']
    """
    parts = _LAST_NUMBER.fullmatch(scene.pose.strip() or "1")
    if not (parts and scene.object.strip()) or _ANGLE.search(scene.pose):
        return scene
    taken = {scene_key(other) for _, other in _taken(scene, entries, simulated)}
    number = int(parts[2])
    while True:
        number += 1
        pose = f"{parts[1]}{number:0{len(parts[2])}d}{parts[3]}"
        advanced = SceneDescription.checked(dict(scene) | {"pose": pose}, "The next pose")
        if scene_key(advanced) not in taken:
            return advanced


def _taken(
    scene: SceneDescription, entries: Iterable[Entry], simulated: bool | None
) -> list[tuple[Entry, SceneDescription]]:
    """The object's captures, but for those of another collection."""
    name, collection = folded(scene.object), folded(scene.collection)
    return [
        (entry, other)
        for entry, other in standing_captures(entries, simulated)
        if name
        and entry.status != "partial"
        and folded(other.object) == name
        and (not collection or folded(other.collection) in ("", collection))
    ]
