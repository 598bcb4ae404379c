"""Without a shot list: counting the pose on, and noticing one that was taken before."""

import re

from PySide6.QtCore import QObject

from ....core.capture import SceneDescription
from ....storage.shot_list import next_pose, repeats_of
from ..session import Session

_LAST_NUMBER = re.compile(r"[0-9]+(?=[^0-9]*$)")


class PoseCounter(QObject):
    """Changes the pose in the project's carried-over description, unless it has been typed over."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._counted: SceneDescription | None = None  # with the pose that was set here
        self._before: SceneDescription | None = None
        session.opened.connect(self._forget)
        session.project_changed.connect(self._follow_object)

    def advance(self, taken: SceneDescription) -> None:
        """Go on to the pose after that of a capture."""
        if (scene := self._scene) and _same_pose(scene, taken):
            self._before = taken
            self._count_on(scene)

    def take_back(self, taken: SceneDescription) -> None:
        """Return to the pose of a capture that no longer counts."""
        scene, before, counted = self._scene, self._before, self._counted
        if scene and before and counted and _same_pose(before, taken):
            self._forget()
            if _same_pose(scene, counted):
                self._session.change_record(scene=scene.model_copy(update={"pose": before.pose}))

    def repeat_warning(self) -> str:
        """Empty unless the object has been captured in this pose and lighting."""
        scene, entries = self._scene, self._session.entries.values()
        if not (scene and (earlier := repeats_of(scene, entries))):
            return ""
        more = f" and {len(earlier) - 1} more" if len(earlier) > 1 else ""
        return f"This object and pose were already taken, as {earlier[-1].path.stem}{more}."

    @property
    def _scene(self) -> SceneDescription | None:
        return self._session.project.record.scene if self._session.project else None

    def _forget(self) -> None:
        self._counted = self._before = None

    def _count_on(self, scene: SceneDescription) -> None:
        counted = next_pose(scene, self._session.entries.values())
        if counted != scene:
            self._counted = counted
            self._session.change_record(scene=counted)

    def _follow_object(self) -> None:
        """Another object starts at its own first free pose."""
        scene, counted = self._scene, self._counted
        if not (scene and counted):
            return
        if scene.pose != counted.pose:
            self._forget()
        elif scene.object and scene.object != counted.object:
            pose = _LAST_NUMBER.sub(lambda number: _zero_like(number[0]), scene.pose)
            self._before = None
            self._count_on(scene.model_copy(update={"pose": pose}))


def _zero_like(number: str) -> str:
    return "0".zfill(len(number) if number.startswith("0") else 1)


def _same_pose(one: SceneDescription, other: SceneDescription) -> bool:
    return (one.object, one.pose) == (other.object, other.pose)


def pose_counter(session: Session) -> PoseCounter:
    """The session's one counter, which both instruments share as they do the description."""
    return session.findChild(PoseCounter) or PoseCounter(session)
