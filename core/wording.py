"""Words that messages in every folder share."""

from pathlib import Path


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "frame"), counted(1200, "frame")
    ('1 frame', '1,200 frames')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def about_file(path: Path, problem: str) -> str:
    """The problem, with the file's name before it unless it holds that already."""
    return problem if str(path) in problem else f"{path}: {problem}"
