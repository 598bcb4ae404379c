"""The angles that a user gives: a list, a range, or a text file as people and programs write it."""

import csv
import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.angles import parse_angles
from ...core.errors import InputError
from ...core.wording import first_few
from ..shot_list.cells import read_text
from .options import ReadOptions
from .readers.contents import require_sane_count

_FILE_NAME = re.compile(r"(?i).*\.(txt|csv|tsv|dat|log|json|xlsx?)")
_NUMBER = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_DEGREES = re.compile(r"(?i)(?<=[0-9.]) *([°º˚]|deg(rees?)?\b)(?![\w.])")
_COMMENT = re.compile(r"(^|\s)(#|%|//)")
_ANGLE_HEADING = re.compile(r"(?i)(?<![a-z])(ang|deg|theta|phi|rad|rot|pol|analy|pos|winkel)|[°θ]")
_REACHED_HEADING = re.compile(r"(?i)actual|reached|measured")
_RADIANS_HEADING = re.compile(r"(?i)(?<![a-z])rad(ians?)?(?![a-z])")
_ONE_A_LINE = (
    "Write one angle a line, with a decimal point; or give the column the heading 'angle'."
)


@dataclass(frozen=True)
class GivenAngles:
    degrees: tuple[float, ...]
    stop_deg: float | None = None
    """The end of a range, if it would have been the next angle."""
    names: tuple[str, ...] = ()
    """The image that a file names beside each angle."""
    source: str = ""
    """The file or the array that they were read from."""

    @property
    def counts(self) -> tuple[int, ...]:
        """How many images they suit, the likelier first."""
        count = len(self.degrees)
        return (count,) if self.stop_deg is None else (count, count + 1)


def given_angles(options: ReadOptions) -> GivenAngles | None:
    if (text := options.angles) is None:
        return None if options.angles_deg is None else GivenAngles(options.angles_deg)
    if _FILE_NAME.fullmatch(text) or (len(text) < 200 and Path(text).is_file()):
        return read_angle_file(Path(text))
    degrees = parse_angles(text)
    if ":" not in text:
        return GivenAngles(degrees)
    (stop,), (step,) = map(parse_angles, text.split(":")[1:])
    return GivenAngles(degrees, stop if math.isclose(degrees[-1] + step, stop) else None)


def stated_angles(values: list[float], heading: str, source: str) -> GivenAngles:
    """A file's angles. They are radians if it says so, or if as degrees they would be no sweep."""
    is_small = max(map(abs, values)) < 6.3 and max(values) - min(values) > 1.5
    may_be_radians = (
        is_small and any(value % 1 for value in values) and "deg" not in heading.lower()
    )
    if may_be_radians or _RADIANS_HEADING.search(heading):
        return GivenAngles(tuple(map(math.degrees, values)), source=f"{source}, in radians")
    return GivenAngles(tuple(values), source=source)


def read_angle_file(path: Path) -> GivenAngles:
    """A list, or a table with a column of angles and perhaps one of the images' names."""
    text = _DEGREES.sub("", read_text(path, "a list of angles").replace("−", "-"))
    lines = dict(enumerate(text.replace("\xa0", " ").split("\n"), 1))
    said = {
        n: _COMMENT.split(line)[0].strip(" [](){}").rstrip(",;\t ") for n, line in lines.items()
    }
    said = {number: line for number, line in said.items() if re.search(r"\w", line)}
    separator = _separator(list(said.values()))
    rows = {number: _cells(line, separator) for number, line in said.items()}
    kinds = {n: tuple(bool(_NUMBER.fullmatch(cell)) for cell in row) for n, row in rows.items()}
    usual = Counter(kind for kind in reversed(kinds.values()) if any(kind))
    if not usual:
        if len(said) == 1 and ":" in (line := next(iter(said.values()))):
            return GivenAngles(parse_angles(line), source=path.name)
        raise InputError(f"{path} holds no angles.", _ONE_A_LINE)
    kind = max(usual, key=lambda each: usual[each] * sum(each))
    first = min(number for number in rows if kinds[number] == kind)
    for number in rows:
        if kinds[number] != kind and not (number < first and _is_title(rows[number], rows[first])):
            raise InputError(
                f"Line {number} of {path}, '{said[number]:.40}', is unlike line {first}.",
                _ONE_A_LINE,
            )
    table = [row for number, row in rows.items() if number >= first]
    require_sane_count(path, len(table))
    above = [
        line.strip("#%/ ") for n, line in lines.items() if n < first and re.search(r"\w", line)
    ]
    heading = above[-1] if above else ""
    if len(table) == 1:
        values = [_number(cell) for cell in table[0] if _NUMBER.fullmatch(cell)]
        return stated_angles(values, heading, path.name)
    return _from_table(path, table, heading, separator)


def _is_title(row: list[str], below: list[str]) -> bool:
    """Rather than a row like the one below, with a cell that is mistyped or empty."""
    forms, below_forms = ([_NUMBER.sub("0", cell) for cell in cells] for cells in (row, below))
    shares_a_number = len(row) == len(below) and ("0", "0") in zip(forms, below_forms, strict=True)
    return forms[0] != below_forms[0] and not shares_a_number


def _separator(lines: list[str]) -> str:
    """A comma between two digits is a decimal mark if anything else can separate the cells."""
    headings = [
        line for line in lines if _ANGLE_HEADING.search(line) and not re.search("[0-9]", line)
    ]
    lines = [line for line in lines if re.search("[0-9]", line)]
    data = lines[len(lines) // 2 :]  # below any titles
    data += [line for line in lines if re.fullmatch(r"[-+0-9.,]+", line)]
    for separator in "\t;|":
        if any(separator in line for line in data):
            return separator
    if any(re.search(r"\S,\S", line) for line in headings):
        return ","
    if any(re.search(r"[^0-9],|,[^0-9]|,[0-9]+[,.]|\.[0-9]+,", line) for line in data):
        is_spaced = all(re.search(r"[^,\s] +[^,\s]", line) for line in data)
        return (
            " " if is_spaced and not any(re.search(r"[^0-9],|, ", line) for line in data) else ","
        )
    return " "


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [plain for cell in cells if (plain := cell.strip(" '"))]


def _number(cell: str) -> float:
    return parse_angles(cell.replace(",", "."))[0]


def _from_table(path: Path, table: list[list[str]], heading: str, separator: str) -> GivenAngles:
    if len(table[0]) == 1 and all(re.fullmatch(r"[-+]?\d+,[-+]?\d+", row[0]) for row in table):
        pairs = [row[0].split(",") for row in table]
        is_fixed_point = len({len(second) for _, second in pairs}) == 1
        if len(_cells(heading, ",")) == 2:
            table, separator = pairs, ","
        elif _counts_up([float(first) for first, _ in pairs]) and not is_fixed_point:
            table = pairs
        elif not (is_fixed_point or _ANGLE_HEADING.search(heading)):
            raise InputError(
                f"The commas in {path}, as in '{table[-1][0]}', could be decimal marks or "
                "separators.",
                _ONE_A_LINE,
            )
    columns = list(zip(*table, strict=True))
    # A unit in brackets belongs to the word before it.
    titles = (
        _cells(re.sub(r" +(?=[(\[])", "", heading), separator) if len(columns) > 1 else [heading]
    )
    titles = ["", *titles][-len(columns) :] if len(columns) - len(titles) in (0, 1) else []
    numbers = {
        index: [float(cell.replace(",", ".")) for cell in column]
        for index, column in enumerate(columns)
        if _NUMBER.fullmatch(column[0])
    }
    counters = [index for index, values in numbers.items() if _counts_up(sorted(values))]
    candidates = [index for index, values in numbers.items() if len(set(values)) > 1] or [*numbers]
    for pattern in (_ANGLE_HEADING, _REACHED_HEADING) * bool(titles):
        candidates = [index for index in candidates if pattern.search(titles[index])] or candidates
    candidates = [index for index in candidates if index not in counters] or candidates[-1:]
    if len(candidates) > 1:
        listed = first_few([titles[i] if titles else f"column {i + 1}" for i in candidates], 6)
        raise InputError(
            f"More than one column of {path} could hold the angles: {listed}.",
            "Give only that column the heading 'angle', or remove the others.",
        )
    chosen = candidates[0]
    order = next((numbers[index] for index in counters if index != chosen), range(len(table)))
    table = [row for _, row in sorted(zip(order, table, strict=True))]
    texts = [i for i, column in enumerate(columns) if i not in numbers and len(set(column)) > 1]
    title = titles[chosen] if titles else ""
    angles = stated_angles([_number(row[chosen]) for row in table], title, path.name)
    return replace(angles, names=tuple(row[texts[0]] for row in table) if texts else ())


def _counts_up(values: list[float]) -> bool:
    return values == [values[0] + step for step in range(len(values))]
