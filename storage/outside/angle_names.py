"""Finding polarizer angles in file names, and refusing numbers that could be anything else."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from ...core.angles import count_orientations
from ...core.wave_plates import PLATE_WORDS

_NUMBER = re.compile(r"([-+]?[0-9]+(?:[.,p][0-9]+)?)")
_DEGREES_FOLLOW = re.compile(r"[ _-]?(deg|°|º|grad)")
_OTHER_UNIT_FOLLOWS = re.compile(r"[ _-]?([mµun]?s|sec|[nmcµu]m|db|k?hz|fps|px|%)(?![a-z])")
_PLATE = "|".join(PLATE_WORDS.values())
_ANGLE_WORD_PRECEDES = re.compile(
    rf"(ang(le)?|theta|phi|deg|rot\w*|pol\w*|analy[sz]er|{_PLATE})[ _=-]*$"
)
_OTHER_WORD_PRECEDES = re.compile(
    r"(?<![a-z])(exp(osure)?|gain|iso|time|temp|retarder|waveplate)[ _=-]*$"
)
_PHOTO_WORD_PRECEDES = re.compile(r"(dsc\w?|img|image|photo|pic)[ _-]*$")
_MINUS_WORD_PRECEDES = re.compile(r"(?<![a-z])(m|n|neg|minus)[ _]?$")
_COUNTER_WORD_PRECEDES = re.compile(r"(?<![a-z])(frame|step|pos(ition)?|t|no|nr|idx)[ _=-]*$")


@dataclass(frozen=True)
class NameReading:
    """The files that form the stack and, if their names plainly hold them, their angles."""

    names: tuple[str, ...]
    angles_deg: tuple[float, ...] | None
    doubt: str = ""
    """Why there are no angles, or what is assumed about the ones given."""


def read_names(names: Sequence[str]) -> NameReading:
    """Pick the files that are named alike, in the given order, and read their angles.

    >>> read_names(["0_c.bmp", "60_c.bmp", "120_c.bmp", "clear.bmp"]).angles_deg
    (0.0, 60.0, 120.0)
    >>> read_names(["img1.png", "img2.png", "img3.png"]).angles_deg is None
    True
    """
    families: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for name in names:
        families[tuple(split_name(name)[::2])].append(name)
    readings = [_read_family(words, family) for words, family in families.items()]
    readings.sort(key=lambda reading: (-len(reading.names), reading.angles_deg is None))
    if len(readings[0].names) < 3:
        return NameReading(tuple(names), None, "fewer than three files are named alike")
    plain = [reading for reading in readings if reading.angles_deg]
    if len(plain) > 1:
        first, second = (reading.names[0] for reading in plain[:2])
        return NameReading(tuple(names), None, f"{first} and {second} belong to different series")
    best = readings[0]
    prefix = split_name(best.names[0])[0]
    strays = [name for other in readings[1:] for name in other.names if len(split_name(name)) > 1]
    # Without a prefix, the series starts with its number.
    similar = [
        n
        for n in strays
        if split_name(n)[0].startswith(prefix) and (prefix or not split_name(n)[0])
    ]
    if best.angles_deg and similar:
        return replace(best, doubt=best.doubt or f"{similar[0]} is named almost alike and left out")
    return best


def split_name(name: str) -> list[str]:
    """Words at even places, numbers at odd ones."""
    return _NUMBER.split(PurePath(name).stem.lower().replace("−", "-"))


def _read_family(words: tuple[str, ...], names: list[str]) -> NameReading:
    def unreadable(doubt: str) -> NameReading:
        return NameReading(tuple(names), None, doubt)

    columns = list(zip(*(split_name(name)[1::2] for name in names), strict=True))
    values = [_values(column, words[place], place) for place, column in enumerate(columns)]
    varying = [place for place, column in enumerate(values) if np.ptp(column) > 0]
    candidates = {
        place: angles
        for place in varying
        if (angles := _as_angles(values[place], words[place], words[place + 1])) is not None
    }
    marked = [place for place in candidates if _DEGREES_FOLLOW.match(words[place + 1])]
    uncounted = [place for place in candidates if not _is_counter(values[place])]
    chosen = marked or uncounted or list(candidates)
    if not chosen:
        return unreadable(f"the numbers in {names[0]} … {names[-1]} are not plainly degrees")
    if len(chosen) > 1:
        return unreadable(f"more than one number in {names[-1]} could be the angle")
    angles = candidates[chosen[0]]
    if len(set(angles)) < len(names):
        twins = [
            name for name, angle in zip(names, angles, strict=True) if sum(angles == angle) > 1
        ]
        return unreadable(f"several files, such as {twins[0]}, name the same angle")
    # A number that differs in every name is a counter or a time; any other may mark a scene.
    if any(len(set(values[place])) < len(names) for place in varying):
        return unreadable(f"a second number changes between {names[0]} and {names[-1]}")
    word = words[chosen[0]]
    from_zero = 0 in angles and not _COUNTER_WORD_PRECEDES.search(word)
    certain = marked or (uncounted and (from_zero or _ANGLE_WORD_PRECEDES.search(word)))
    assumed = "" if certain else "the numbers could also be a counter, a time or a position"
    if _MINUS_WORD_PRECEDES.search(word):
        assumed = f"the letters before the number in {names[-1]} could stand for a minus"
    if _may_be_hyphens(columns[chosen[0]], word):
        assumed = f"the dash in {names[-1]} could be a minus or a hyphen"
    return NameReading(tuple(names), tuple(angles.tolist()), assumed)


def _values(numbers: Sequence[str], word_before: str, place: int) -> np.ndarray:
    values = np.array([float(re.sub("[,p]", ".", number)) for number in numbers])
    if not all(number.startswith("-") for number in numbers):
        return values
    if word_before[-1:] in (" ", "-"):
        is_separator = 0 in values
    else:
        is_separator = word_before[-1] not in "_=" if word_before else place > 0
    return np.abs(values) if is_separator else values


def _may_be_hyphens(numbers: Sequence[str], word_before: str) -> bool:
    """As in `cup -0, cup -45` or `pol0, pol-45`: the wrong reading would mirror every AoLP."""
    zeros = [number for number in numbers if not re.search("[1-9]", number)]
    if not zeros or any(number[0] != "-" for number in numbers if number not in zeros):
        return False
    last = word_before[-1:]
    return last in (" ", "_", "-", "=") if zeros[0][0] == "-" else last.isalpha()


def _is_counter(values: np.ndarray) -> bool:
    return bool(np.all(values % 1 == 0) and np.median(np.diff(np.unique(values))) == 1)


def _as_angles(values: np.ndarray, word_before: str, word_after: str) -> np.ndarray | None:
    distinct = np.unique(values)
    if _OTHER_UNIT_FOLLOWS.match(word_after) or _OTHER_WORD_PRECEDES.search(word_before):
        return None
    if np.abs(distinct).max() > 360:  # perhaps tenths, hundredths or thousandths of a degree
        scale = next((scale for scale in (10, 100, 1000) if distinct[-1] <= 360 * scale), 0)
        ends = {distinct[-1], distinct[-1] + np.diff(distinct).min()}
        whole_turn = distinct[0] == 0 and ends & {180 * scale, 360 * scale}
        plain = scale and whole_turn and _is_regular(distinct) and _covers(distinct / scale)
        return values / scale if plain else None
    if _DEGREES_FOLLOW.match(word_after):
        return values
    if _is_counter(distinct):
        whole_sweep = distinct[0] == 0 and distinct[-1] in (179, 180, 359, 360)
        return values if whole_sweep else None
    if _PHOTO_WORD_PRECEDES.search(word_before) and 0 not in distinct:
        return None
    is_quarter_turn = len(distinct) > 3 and distinct[0] == 0 and distinct[-1] + distinct[1] == 90
    if _is_regular(distinct) and (_covers(distinct) or is_quarter_turn):  # of a half-wave plate
        return values
    named = _ANGLE_WORD_PRECEDES.search(word_before)
    return values if named and np.ptp(distinct) >= 40 else None


def _is_regular(distinct: np.ndarray) -> bool:
    """On one grid, perhaps with gaps, or evenly spaced but for rounding to whole numbers."""
    steps = np.diff(distinct)
    on_grid = np.allclose(steps / steps.min(), np.round(steps / steps.min()), atol=0.01)
    mostly_filled = np.ptp(distinct) / steps.min() <= 2 * len(steps)
    return bool((on_grid and mostly_filled) or np.ptp(steps) <= 1 or np.all(distinct % 5 == 0))


def _covers(angles_deg: np.ndarray) -> bool:
    """Spread over the half turn, as the angles of any stack meant for a fit are."""
    orientations = np.sort(angles_deg % 180)
    gaps = np.diff(orientations, append=orientations[0] + 180)
    return count_orientations(angles_deg.tolist()) >= 3 and bool(gaps.max() <= 90)
