"""Words that messages in every folder share."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path


def counted(count: int, noun: str) -> str:
    """A count with its noun, in the singular or the plural.

    >>> counted(1, "frame"), counted(1200, "frame")
    ('1 frame', '1,200 frames')
    """
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def first_few(items: Sequence[str], limit: int) -> str:
    """A list in words, cut after `limit` items.

    >>> first_few("abc", 3), first_few("abcde", 3)
    ('a, b, c', 'a, b, c and 2 more')
    """
    listed = ", ".join(items[:limit])
    return f"{listed} and {len(items) - limit} more" if len(items) > limit else listed


def folded(text: str) -> str:
    """A text as it is compared, whatever its letter case, spaces and way of writing accents.

    >>> folded(" Blue  MUG ")
    'blue mug'
    """
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def about_file(path: Path, problem: str) -> str:
    """The problem, with the file's name before it unless it holds that already."""
    return problem if str(path) in problem else f"{path}: {problem}"
