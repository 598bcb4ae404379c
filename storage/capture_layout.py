"""Where each of the files beside a capture lies, or may be written."""

from pathlib import Path

from .owners import CHOICES, MAPS, REVIEW, RGB, TRUTH, TRUTH_SWEEP
from .side_files import side_path


def maps_path_for(capture_path: Path) -> Path:
    return side_path(capture_path, MAPS)


def review_path_for(capture_path: Path) -> Path:
    return side_path(capture_path, REVIEW)


def choices_path_for(capture_path: Path) -> Path:
    """How the capture is to be processed."""
    return side_path(capture_path, CHOICES)


def rgb_path_for(sweep_path: Path) -> Path:
    """A retaken RGB frame."""
    return side_path(sweep_path, RGB)


def truth_path_for(shot_path: Path) -> Path:
    """A shot's ground truth, which is a maps file."""
    return side_path(shot_path, TRUTH)


def truth_sweep_path_for(shot_path: Path) -> Path:
    """The raw sweep behind a shot's ground truth."""
    return side_path(shot_path, TRUTH_SWEEP)


def lock_path_for(path: Path) -> Path:
    return path.with_name(f".{path.name}.lock")
