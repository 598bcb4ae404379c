"""A shot list and its rows. A row is known by what it says, never by its position."""

import functools
import hashlib
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Literal

from pydantic import Field, model_validator

from ...core.capture import SceneDescription
from ...core.errors import InputError
from ...core.model import Model
from ...core.wording import folded

MAX_ROWS = 10_000
TURNTABLE_FIELD = "turntable_deg"
ROW_NUMBER_FIELDS = frozenset({"#", "no", "no.", "nr", "nr.", "row", "index", "order"})
"""These change when rows are inserted, so they say nothing of which row is which."""
_NUMBER = re.compile(r"0*([0-9]+)(?:[.,](?:0*|([0-9]+)))?")

SceneKey = tuple[str, str, str]


def plain_number(text: str) -> str:
    """A number without what spreadsheets add to it. Any other text stays as it is.

    >>> [plain_number(text) for text in ("3.0", "03", "22,5", "1.10", "3a")]
    ['3', '3', '22.5', '1.10', '3a']
    """
    found = _NUMBER.fullmatch(text) if len(text) < 40 else None
    return ".".join(filter(None, found.groups())) if found else text


def scene_key(scene: SceneDescription) -> SceneKey:
    """Object, pose and lighting, whatever their letter case and spaces."""
    return folded(scene.object), plain_number(folded(scene.pose)), folded(scene.lighting)


def folded_fields(scene: SceneDescription) -> dict[str, str]:
    fields = {folded(name): plain_number(folded(text)) for name, text in scene.fields.items()}
    return {name: text for name, text in fields.items() if text and name not in ROW_NUMBER_FIELDS}


def differing_fields(fields: Collection[dict[str, str]]) -> set[str]:
    names = {name for one in fields for name in one}
    return {name for name in names if len({one.get(name) for one in fields}) > 1}


class ShotRow(Model):
    """One capture that a shot list asks for."""

    scene: SceneDescription
    """What the list says about the scene."""
    instrument: Literal["", "sweep", "rig"] = ""
    """The instrument that must take it; empty for either."""
    turntable_deg: float | None = Field(default=None, ge=-360, le=360)
    """The turntable's angle for this pose, in degrees; None if the list gives none."""
    skipped: bool = False
    """Whether a campaign passes it over."""

    @property
    def described(self) -> SceneDescription:
        """The scene, with the turntable's angle among its fields."""
        if self.turntable_deg is None:
            return self.scene
        fields = self.scene.fields | {TURNTABLE_FIELD: f"{self.turntable_deg + 0.0:g}"}
        return self.scene.model_copy(update={"fields": fields})

    @property
    def id(self) -> str:
        """A digest of what the row says, but for operator and notes; unique in a list."""
        scene = self.described
        said = scene_key(scene), folded(scene.collection), self.instrument, folded_fields(scene)
        return hashlib.sha256(json.dumps(said, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def title(self) -> str:
        """Such as "mug, pose 3, window light"."""
        scene = self.scene
        pose = f"pose {scene.pose}" if scene.pose.isdecimal() else scene.pose
        return ", ".join(filter(None, (scene.object, pose, scene.lighting)))


class ShotList(Model):
    """The captures that a campaign is to take, in order."""

    rows: tuple[ShotRow, ...] = Field(default=(), max_length=MAX_ROWS)
    """No two are the same."""
    imported: dict[str, bool] = Field(default_factory=dict)
    """The id of each row of the last import, in its order, and whether the file skipped it."""
    first_order: tuple[str, ...] = ()
    """The rows' ids before any was moved. Named poses are numbered in this order."""
    telling_fields: tuple[str, ...] = ()
    """The fields that have told rows of one object, pose and lighting apart in this project."""

    @model_validator(mode="after")
    def _require_distinct_rows(self) -> "ShotList":
        if len(set(self.ids)) < len(self.rows):
            raise ValueError("two of its rows are the same")
        return self

    @property
    def ids(self) -> tuple[str, ...]:
        """Each row's `id`."""
        return self._ids

    @functools.cached_property
    def _ids(self) -> tuple[str, ...]:  # a public name would be stored with the fields
        return tuple(row.id for row in self.rows)

    @functools.cached_property
    def _names_collections(self) -> bool:
        return any(row.scene.collection for row in self.rows)

    def ids_as_first_listed(self) -> tuple[str, ...]:
        """`ids`, in the order in which the rows were imported or added."""
        present, ordered = set(self.ids), dict.fromkeys((*self.first_order, *self.ids))
        return tuple(row_id for row_id in ordered if row_id in present)

    def all_telling_fields(self) -> set[str]:
        """`telling_fields`, with those that tell the present rows apart."""
        namesakes: dict[SceneKey, list[ShotRow]] = defaultdict(list)
        for row in self.rows:
            namesakes[scene_key(row.scene)].append(row)
        telling = set(self.telling_fields)
        for rows in namesakes.values():
            if len(rows) > 1:
                telling |= differing_fields([folded_fields(row.described) for row in rows])
        return telling

    def scene_for(self, row: ShotRow, carried: SceneDescription | None = None) -> SceneDescription:
        """The description to capture a row with, by which the capture will count for that row.

        `carried` supplies the operator, and the collection if the list names none.
        """
        scene, carried = row.described, carried or SceneDescription()
        filled = {"operator": scene.operator or carried.operator}
        if not self._names_collections:
            filled["collection"] = carried.collection
        return scene.model_copy(update=filled)

    def with_skipped(self, ids: Collection[str], skipped: bool = True) -> "ShotList":
        """A copy in which those rows are skipped, or no longer are."""
        ids = set(ids)
        rows = (
            row.model_copy(update={"skipped": skipped}) if row_id in ids else row
            for row_id, row in zip(self.ids, self.rows, strict=True)
        )
        return self._with(rows)

    def with_moved(self, ids: Collection[str], before: str | None) -> "ShotList":
        """A copy with those rows, in their order, ahead of the row `before`; None is the end."""
        ids, pairs = set(ids), list(zip(self.ids, self.rows, strict=True))
        place = self.ids.index(before) if before in self.ids else len(pairs)
        ahead = [row for row_id, row in pairs[:place] if row_id not in ids]
        behind = [row for row_id, row in pairs[place:] if row_id not in ids]
        return self._with((*ahead, *(row for row_id, row in pairs if row_id in ids), *behind))

    def without(self, ids: Collection[str]) -> "ShotList":
        """A copy that lacks those rows."""
        ids, pairs = set(ids), zip(self.ids, self.rows, strict=True)
        return self._with(row for row_id, row in pairs if row_id not in ids)

    def with_added(self, other: "ShotList") -> "ShotList":
        """A copy that ends with those of `other`'s rows that it lacked."""
        rows = self.rows + other.without(self.ids).rows
        require_size(len(rows), "The list would have")
        return self._with(rows)

    def _with(self, rows: Iterable[ShotRow]) -> "ShotList":
        values = {"rows": tuple(rows), "first_order": self.ids_as_first_listed()}
        return ShotList.checked(dict(self) | values, "The shot list")


def require_size(count: int, subject: str) -> None:
    if count > MAX_ROWS:
        raise InputError(
            f"{subject} {count:,} rows, and a shot list holds at most {MAX_ROWS:,}.",
            "Divide it between several projects.",
        )


def make_shot_list(
    objects: Iterable[str],
    poses: int | Iterable[str] = 1,
    lighting: Iterable[str] = (),
    collection: str = "",
) -> ShotList:
    """Every object in every pose under every lighting. A number of `poses` counts from 1.

    An object is finished before the next, and all its poses are taken before the light changes.

    >>> [row.title for row in make_shot_list(["mug"], 2, ["soft", "hard"]).rows]
    ['mug, pose 1, soft', 'mug, pose 2, soft', 'mug, pose 1, hard', 'mug, pose 2, hard']
    """
    names, lights = _distinct(objects), _distinct(lighting) or [""]
    if not names:
        raise InputError("The list has no object.", "Name at least one.")
    if isinstance(poses, int):
        if poses < 1:
            raise InputError(f"An object cannot have {poses} poses.", "Give at least 1.")
        require_size(len(names) * len(lights) * poses, "The list would have")
        poses = map(str, range(1, poses + 1))
    stances = _distinct(plain_number(pose) for pose in _distinct(poses)) or [""]
    require_size(len(names) * len(lights) * len(stances), "The list would have")
    scenes = (
        {"collection": collection.strip(), "object": name, "pose": pose, "lighting": light}
        for name, light, pose in itertools.product(names, lights, stances)
    )
    rows = (ShotRow(scene=SceneDescription.checked(scene, "The list")) for scene in scenes)
    return ShotList(rows=tuple(rows))


def _distinct(texts: Iterable[str]) -> Sequence[str]:
    firsts: dict[str, str] = {}
    for text in [texts] if isinstance(texts, str) else texts:
        firsts.setdefault(folded(text), " ".join(text.split()))
    return list(filter(None, firsts.values()))
