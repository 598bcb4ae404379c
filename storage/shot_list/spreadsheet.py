"""Reading a shot list from a spreadsheet: what its columns mean, and which rows are refused."""

import re
import string
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.capture import MAX_FIELDS
from ...core.errors import InputError
from ...core.wording import counted, folded
from ..files import PathLike
from .cells import NumberedRow, read_cells
from .rows import MAX_ROWS, TURNTABLE_FIELD, ShotList, ShotRow, plain_number, require_size

HEADINGS = {
    "object": ("object", "objects", "object name"),
    "pose": ("pose", "poses", "pose number"),
    "lighting": ("lighting", "light", "lights", "illumination"),
    "collection": ("collection",),
    "operator": ("operator", "photographer"),
    "notes": ("notes", "note", "comment", "comments", "remarks"),
    "instrument": ("instrument",),
    TURNTABLE_FIELD: ("turntable deg", "turntable", "turntable angle", "turntable angle deg"),
    "skip": ("skip", "skipped"),
}
"""The known columns, with their headings. Of two in one file, the later named is a field."""
NAMED_ROWS = 8
MAX_LETTERS = {"notes": 20_000, "field": 2000, "heading": 100, "name": 200}

_INSTRUMENTS = {"": "", "any": "", "either": "", "sweep": "sweep", "rig": "rig", "shot": "rig"}
_SKIPPED: dict[str, bool] = dict.fromkeys(("yes", "y", "x", "true", "1", "skip"), True)
_SKIPPED |= dict.fromkeys(("", "no", "n", "false", "0"), False)
_FORMULA_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])|Err:[0-9]{3}")
_ANGLE = re.compile(r"([-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[-+]?[0-9]+)?) ?(?:°|º|deg\w*)?")


class _RowError(Exception):
    """What is wrong with a row, as the rest of a sentence that begins with its number."""


def read_shot_list(path: PathLike) -> ShotList:
    """Read a CSV file that has a column `object`. Unknown columns become the scenes' `fields`.

    `InputError` names the bad rows by the numbers that a spreadsheet shows.
    """
    path = Path(path)
    table = read_cells(path, _heading_score)
    if (first := next(table, None)) is None:
        raise InputError(
            f"{path} has no column with the heading 'object'.",
            "Begin it with a row of headings, such as object, pose and lighting.",
        )
    columns, headings = _columns(*first, path), list(map(folded, first[1]))
    table = _without_total(table)
    rows: dict[str, tuple[int, ShotRow]] = {}
    problems: list[str] = []
    for number, cells in table:
        if list(map(folded, cells)) == headings:  # two lists were joined
            continue
        if len(rows) + len(problems) == MAX_ROWS:
            require_size(MAX_ROWS + 1 + sum(1 for _ in table), f"{path} has")
        try:
            row = _row(_by_column(cells, columns))
            if (earlier := rows.setdefault(row.id, (number, row))[0]) != number:
                raise _RowError(
                    f"repeats row {earlier} ({row.title}); to take it twice, tell the two apart "
                    "in a column such as 'take'"
                )
        except _RowError as error:
            problems.append(f"Row {number} {error}.")
    if problems:
        more = len(problems) - NAMED_ROWS
        named = problems[:NAMED_ROWS] + ([f"And {counted(more, 'more row')}."] if more > 0 else [])
        raise InputError(
            f"{path} cannot be used. {' '.join(named)}", "Correct that, and try again."
        )
    if not rows:
        raise InputError(f"{path} has headings, but no rows.", "Add a row for each capture.")
    return ShotList(rows=tuple(row for _, row in rows.values()))


def _without_total(table: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    if (last := next(table, None)) is None:
        return
    for row in table:
        yield last
        last = row
    if _words(next(filter(None, last[1]))) not in ("total", "totals", "grand total"):
        yield last


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", heading.casefold()))


def _heading_score(cells: list[str]) -> int:
    words = set(map(_words, cells))
    known = [name for name, headings in HEADINGS.items() if words.intersection(headings)]
    return len(known) if "object" in known else 0


def _columns(number: int, headings: list[str], path: Path) -> list[str]:
    """Each column's name: a key of `HEADINGS`, a field's, or empty."""
    words = list(map(_words, headings))
    known = {
        next((one for one in spellings if one in words), None): name
        for name, spellings in HEADINGS.items()
    }
    names = [
        known.get(plain) or " ".join(heading.lower().split())
        for plain, heading in zip(words, headings, strict=True)
    ]
    where = f"Row {number} of {path}"
    if len(set(names) - {"", *HEADINGS}) >= MAX_FIELDS:
        raise InputError(
            f"{where} has more than {MAX_FIELDS - 1} headings of its own.", "Remove some columns."
        )
    for index, name in enumerate(names):
        if len(name) > MAX_LETTERS["heading"]:
            raise InputError(
                f"{where} has a heading of over {MAX_LETTERS['heading']} letters, in column "
                f"{_letter(index)}.",
                "Shorten it.",
            )
        if name and (other := names.index(name)) != index:
            raise InputError(
                f"{where} has the heading '{name}' twice, in columns {_letter(other)} and "
                f"{_letter(index)}.",
                "Rename or remove one of them.",
            )
    return names


def _letter(index: int) -> str:
    """
    >>> _letter(0), _letter(27)
    ('A', 'AB')
    """
    return (_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _by_column(cells: list[str], columns: list[str]) -> dict[str, str]:
    texts = {}
    for index, cell in enumerate(cells):
        if cell and index < len(columns) and columns[index]:
            texts[columns[index]] = cell
        elif cell and not (index == 0 and cell.isdecimal()):  # pandas and R number the rows there
            raise _RowError(
                f"has '{cell:.40}' in column {_letter(index)}, which has no heading; give it one, "
                "or put a text that holds the separator in quotes"
            )
    return texts


def _row(texts: dict[str, str]) -> ShotRow:
    if not texts.get("object", "").strip(string.punctuation):
        raise _RowError("names no object")
    scene: dict[str, Any] = {"fields": {}}
    for name, text in texts.items():
        kind = "notes" if name == "notes" else "name" if name in HEADINGS else "field"
        if len(text) > MAX_LETTERS[kind]:
            raise _RowError(f"has more than {MAX_LETTERS[kind]:,} letters under '{name}'")
        if kind == "name" and re.search(r"\n.*[,;\t]", text):
            raise _RowError(f"has several rows in one cell under '{name}'; look for a stray quote")
        if kind == "name" and _FORMULA_ERROR.fullmatch(text):
            raise _RowError(f"has the formula's error {text} under '{name}'")
        if kind == "field":
            scene["fields"][name] = text
        else:
            scene[name] = text if kind == "notes" else " ".join(text.split())
    instrument, skip = scene.pop("instrument", ""), scene.pop("skip", "")
    if folded(instrument) not in _INSTRUMENTS:
        raise _RowError(f"has the instrument '{instrument:.40}', which is neither sweep nor rig")
    if (skipped := _SKIPPED.get(plain_number(folded(skip)))) is None:
        raise _RowError(f"has '{skip:.40}' under 'skip', which is neither yes nor no")
    angle_deg = _angle_deg(scene.pop(TURNTABLE_FIELD, ""))
    by_angle = "" if angle_deg is None else f"{angle_deg:g}°"
    scene["pose"] = plain_number(scene.get("pose", by_angle))
    values = {"instrument": _INSTRUMENTS[folded(instrument)], "turntable_deg": angle_deg}
    return ShotRow.checked(values | {"scene": scene, "skipped": skipped}, "A row")


def _angle_deg(text: str) -> float | None:
    if not text:
        return None
    found = _ANGLE.fullmatch(folded(text).replace("\N{MINUS SIGN}", "-"))
    if not found or abs(angle_deg := float(found[1].replace(",", "."))) > 360:
        raise _RowError(f"has the turntable at '{text:.40}', which is no angle from -360° to 360°")
    return angle_deg + 0.0
