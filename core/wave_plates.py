"""Wave plates that turn in a polarizer's place, and the names that give them away."""

import re
from collections.abc import Iterable
from typing import Literal

HALF_WAVE_APPLIED = "a half-wave plate's angles doubled"
"""Among a stack's `applied`. Before a fixed analyzer, the plate at θ acts as a polarizer at 2θ."""
PLATE_WORDS: dict[Literal["half", "quarter"], str] = {
    "half": r"hwp|half[ _-]?wave([ _-]?plate)?",
    "quarter": r"qwp|quarter[ _-]?wave([ _-]?plate)?",
}


def turning_plate(names: Iterable[str]) -> Literal["half", "quarter"] | None:
    """The plate that these names give three or more angles.

    >>> turning_plate(["lp90-QWP-0.png", "lp90-QWP-10.png", "lp90-QWP-20.png"])
    'quarter'
    >>> turning_plate(["pol0_hwp45", "pol60_hwp45", "pol120_hwp45"]) is None
    True
    """
    text = "\n".join(names).lower()
    for plate, words in PLATE_WORDS.items():
        if len(set(re.findall(rf"(?<![a-z])(?:{words})[ _=-]*([0-9]+)", text))) >= 3:
            return plate
    return None
