"""The cells of a CSV file, however a spreadsheet saved it, with the spreadsheet's row numbers."""

import codecs
import contextlib
import csv
import io
import itertools
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from ...core.errors import InputError
from ..records import read_limited

MAX_BYTES = 8 * 2**20
HEADING_WITHIN_ROWS = 100
CODE_PAGE = "mbcs" if sys.platform == "win32" else "cp1252"
"""What a spreadsheet's plain "CSV" is saved in: on Windows, this computer's own code page."""
SAVE_AGAIN = 'In the spreadsheet, save it as "CSV UTF-8", and give that file.'

_NO_SEPARATOR, _END = "\x1f", "\x1e"
_STATED_SEPARATOR = re.compile(r'(?i)\s*"?sep *= *([^\n])"?[,;\t ]*\n')
_NOT_WESTERN = re.compile(
    r"(?i)[À-ÿ]{3}|[šžýðþ]|[a-z][¹¿£¥¯¾]|[a-lo-z]³|[³£¥¯ìòù][a-zà-ÿ]|[a-z]º[a-z]|œ[clmrw]"
    r"|[áíú][èøæ]|[èøæ][áíú]|è[aeiou]|ê[dk]|õ(?!e)|[^çhlm]ã\b"
)
"""What other code pages' words look like in cp1252: "hrníèek", "jab³ko", "ìÿ÷". A file does not
name its code page, and lists are too short for a statistical guess."""
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\x1a" + _NO_SEPARATOR + _END))

NumberedRow = tuple[int, list[str]]


def read_cells(path: Path, heading_score: Callable[[list[str]], int]) -> Iterator[NumberedRow]:
    """The rows that are not empty, from the headings on; none if no row has a `heading_score`.

    The separator is the one under which a row scores highest. Titles above that row are left out.
    """
    text, tries = read_text(path, "a shot list"), [",;\t|", ": "]
    if stated := _STATED_SEPARATOR.match(text):
        text, tries = text[stated.end() :], [stated[1].strip('"') + tries[0], tries[1]]
    for separators in tries:
        found = [
            (score, sum(map(bool, cells)), -number, len(cells), -rank, separator)
            for rank, separator in enumerate(separators)
            for number, cells in _first_rows(text, separator, path)
            if (score := heading_score(cells))
        ]
        if found:
            _, _, heading, width, _, separator = max(found)
            # In a single column, a comma or a semicolon is part of a name.
            rows = _rows(text, separator if width > 1 else _NO_SEPARATOR, path)
            return (row for row in rows if row[0] >= -heading)
    return (row for row in _rows(text, ",", path) if heading_score(row[1]))


def read_text(path: Path, wanted: str) -> str:
    """A file as a spreadsheet or an editor saved it, with plain line ends."""
    content = read_limited(path, MAX_BYTES, wanted)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook, not a CSV file.", SAVE_AGAIN)
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encodings = ["utf-16"] if is_wide else ["utf-8"]
    if not (is_wide or content.startswith(codecs.BOM_UTF8)):
        encodings.append(CODE_PAGE)
    for encoding in encodings:
        with contextlib.suppress(UnicodeError):
            text = content.decode(encoding)
            if "\0" in text:
                continue
            if encoding == "cp1252" and (odd := _NOT_WESTERN.search(text)):
                near = " ".join(text[max(odd.start() - 10, 0) : odd.end() + 10].split())
                raise InputError(
                    f"{path} does not say which code page it is in, and as Western European it "
                    f"would read '…{near}…'.",
                    SAVE_AGAIN,
                )
            text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
            return re.sub(r"\r*\n|\r", "\n", text)
    raise InputError(f"{path} is not text, or is in another country's code page.", SAVE_AGAIN)


def _first_rows(text: str, separator: str, path: Path) -> Iterator[NumberedRow]:
    with contextlib.suppress(InputError):  # under a wrong separator, quotes need not match
        yield from itertools.islice(_rows(text, separator, path), HEADING_WITHIN_ROWS)


def _rows(text: str, separator: str, path: Path) -> Iterator[NumberedRow]:
    # The csv module lets an open quote swallow the rest of a file, and with it this last line.
    lines = io.StringIO(f"{text}\n{_END}")
    number = 0
    with contextlib.suppress(csv.Error):
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                break
            number += 1
            if separator == _NO_SEPARATOR:
                cells = [cell.rstrip(",;\t ") for cell in cells]
            if any(cells := [_plain(cell) for cell in cells]):
                yield number, cells
    raise InputError(
        f"Row {number + 1} of {path} opens a quotation mark and does not close it.",
        "Close it, or remove it.",
    )


def _plain(cell: str) -> str:
    """Without the marks that make a spreadsheet take a cell for text: ="007" and '=1."""
    return re.sub(r"""^="(.*)"$|^'(?=[-+=@])""", r"\1", cell.replace("\xa0", " ").strip())
