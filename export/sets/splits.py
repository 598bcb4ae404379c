"""Which split a group belongs to. That depends on its name and the seed, and on nothing else."""

import hashlib
import re
import unicodedata
from typing import Literal

from ...core.errors import InputError

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, Split, Split] = ("train", "validation", "test")
"""The names of a set's three splits."""
Shares = tuple[float, float, float]
_UNNAMED = "capture "


def group_of(object_name: str, capture_id: str) -> str:
    """The group that all spellings of an object's name share; without a name, the capture's own.

    Merging two objects is harmless and splitting one is a leak, so punctuation is ignored.

    >>> group_of(" Café  Mug ", "1") == group_of("cafe_mug", "2"), group_of(" ", "3")
    (True, 'capture 3')
    """
    plain = unicodedata.normalize("NFKD", object_name).casefold()
    letters = "".join(letter for letter in plain if unicodedata.category(letter)[0] in "LNS")
    return letters or _UNNAMED + capture_id


def is_unnamed(group: str) -> bool:
    return group.startswith(_UNNAMED)


def split_of(group: str, seed: int, shares: Shares) -> Split:
    digest = hashlib.sha256(f"{seed}:{group}".encode()).digest()
    place = int.from_bytes(digest[:6], "big") / 2**48 * sum(shares)
    # Test comes first, so that another share for validation leaves the test objects alone.
    if place < shares[2]:
        return "test"
    return "train" if place < shares[2] + shares[0] else "validation"


def parse_shares(text: str) -> Shares:
    """The percentages for train, validation and test, from what a person typed.

    >>> parse_shares("80/10/10"), parse_shares("0.9, 0, 0.1")
    ((80.0, 10.0, 10.0), (90.0, 0.0, 10.0))
    """
    try:
        numbers = [float(word) for word in re.split(r"[\s,;:/%]+", text) if word]
    except ValueError:
        numbers = []
    for scale in (1, 100):
        if len(numbers) == 3 and min(numbers) >= 0 and abs(sum(numbers) * scale - 100) < 1e-6:
            train, validation, test = (round(number * scale, 6) for number in numbers)
            return train, validation, test
    raise InputError(
        f"'{text}' is not three shares that add up to 100.",
        "Give them for train, validation and test, as in 80,10,10.",
    )
