"""How captures are cut into samples, and what those are called."""

import math
import re
import unicodedata
from itertools import pairwise, product

import numpy as np

from .manifest import Recipe, SampleWindow


def plain_name(stem: str, capture_id: str) -> str:
    """A sample name that any loader can open, and that no other project's capture shares.

    >>> plain_name("Café 1.b", "1f0c2a9e-77aa")
    'Cafe-1-b_1f0c2a9e'
    """
    letters = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode()
    words = "-".join(re.findall(r"\w+", letters))[:40] or "capture"
    return f"{words}_{re.sub(r'[^0-9a-zA-Z]', '', capture_id)[:8]}"


def windows_of(shape: tuple[int, ...], recipe: Recipe) -> dict[str, SampleWindow]:
    """Each sample's window, by the ending of its name. Tiles cover all, so they may overlap.

    >>> windows_of((4, 5), Recipe())["_q1"]
    (0, 2, 2, 3)
    >>> list(windows_of((16, 40), Recipe(cut="tiles", tile_px=16)).items())[1:]
    [('_r0c1', (0, 12, 16, 16)), ('_r0c2', (0, 24, 16, 16))]
    """
    height, width = shape[:2]
    if recipe.cut == "whole":
        return {"": (0, 0, height, width)}
    if recipe.cut == "quadrants":
        halves = product(*(pairwise((0, size // 2, size)) for size in (height, width)))
        return {
            f"_q{number}": (top, left, bottom - top, right - left)
            for number, ((top, bottom), (left, right)) in enumerate(halves)
        }
    side = recipe.tile_px
    if side > min(height, width):
        return {}
    tops, lefts = (
        enumerate(np.linspace(0, size - side, math.ceil(size / side), dtype=int).tolist())
        for size in (height, width)
    )
    return {
        f"_r{row}c{column}": (top, left, side, side)
        for (row, top), (column, left) in product(tops, lefts)
    }
