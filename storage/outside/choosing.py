"""Choosing among the scenes, arrays or axes of an input, and asking where that is open."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from ...core import remedies
from ...core.errors import InputError
from ...core.wording import first_few, folded

ChoiceField = Literal["scene", "array", "angle_axis"]
LISTED_CHOICES = 12
_WORDS: dict[ChoiceField, tuple[str, str]] = {
    "scene": ("scenes", remedies.CHOOSE_SCENE),
    "array": ("arrays that could hold the images", remedies.CHOOSE_ARRAY),
    "angle_axis": ("axes that could hold the angles", remedies.CHOOSE_AXIS),
}


class OpenChoiceError(InputError):
    """The input can be read in several ways. The option `field` takes one of the `values`."""

    field: ChoiceField
    """The field of `ReadOptions` that decides it."""
    values: tuple[str, ...]
    """What that field can be."""


def choose(
    subject: Path | str,
    field: ChoiceField,
    values: Sequence[str],
    wanted: str | None,
    remedy: str = "",
) -> str:
    """The `wanted` value or the only one. It may be typed in any case, or as a part of its name."""
    if wanted is None and len(values) == 1:
        return values[0]
    if wanted in values:
        return str(wanted)
    words = _words(wanted or "")
    same = [value for value in values if _words(value) == words]
    matches = same or [value for value in values if words in _words(value)]
    if wanted is not None and len(matches) == 1:
        return matches[0]
    noun, choosing = _WORDS[field]
    listed = first_few(values, LISTED_CHOICES)
    cause = f"{subject} has {len(values)} {noun}: {listed}."
    if wanted is not None:
        cause = f"'{wanted}' does not name one of the {noun} in {subject}: {listed}."
    error = OpenChoiceError(cause, f"{choosing} {remedy}".strip())
    error.field, error.values = field, tuple(values)
    raise error


def _words(name: str) -> str:
    return f" {folded(''.join(letter if letter.isalnum() else ' ' for letter in name))} "
