"""Lists of polarizer angles: reading and ordering them, and whether they determine a fit."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from .errors import InputError
from .wording import counted

MAX_ANGLES = 3600
MAX_ANGLE_DEG = 1e6
# Above a mount's landing scatter, so that 0° and 180° as reached count once.
SAME_ORIENTATION_DEG = 0.25
MIN_PASS_ANGLES = 4
MAX_PASSES = 15  # each costs a half turn of travel
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?")


def count_orientations(angles_deg: Iterable[float]) -> int:
    """How many different orientations the angles hold; θ and θ + 180° are the same one.

    >>> count_orientations([0, 90, 180.01, 269.99])
    2
    """
    distinct: list[float] = []
    for orientation in sorted(angle % 180 for angle in angles_deg):
        if not distinct or orientation - distinct[-1] > SAME_ORIENTATION_DEG:
            distinct.append(orientation)
    wraps = len(distinct) > 1 and distinct[0] + 180 - distinct[-1] <= SAME_ORIENTATION_DEG
    return len(distinct) - wraps


def require_three_orientations(angles_deg: Iterable[float]) -> None:
    count = count_orientations(angles_deg)
    if count < 3:
        raise InputError(
            f"The angles hold {counted(count, 'distinct polarizer orientation')}, and a "
            "fit needs three (angles 180° apart are the same orientation).",
            "Use at least three, such as 0, 60 and 120°.",
        )


def interleave(angles_deg: Iterable[float]) -> tuple[float, ...]:
    """The same angles in coarse passes over the half turn, which go up and down in turn.

    Going both ways saves the trip back, and what a steady drift fakes in one pass it undoes in
    the next. An unfinished capture is resumed by this order, so it is part of the file format.

    >>> interleave(range(0, 180, 15))
    (0, 45, 90, 135, 165, 120, 75, 30, 15, 60, 105, 150)
    """
    passes = _passes(sorted(angles_deg, key=lambda angle: (angle % 180, angle)))
    return tuple(
        angle for number, taken in enumerate(passes) for angle in taken[:: -1 if number % 2 else 1]
    )


def _passes(rising_deg: Sequence[float]) -> list[Sequence[float]]:
    count = min(len(rising_deg) // MIN_PASS_ANGLES, MAX_PASSES)
    if count < 2:
        return [rising_deg]
    # In bit-reversed order, each pass falls into the widest gaps that the earlier ones left.
    starts = sorted(range(count), key=lambda start: f"{start:08b}"[::-1])
    first, *others = (rising_deg[start::count] for start in starts)
    return [*_passes(first), *others]  # split again, so that the very first frames span 180°


def parse_angles(text: str) -> tuple[float, ...]:
    """Degrees from a list, or from START:STOP:STEP with STOP left out.

    >>> parse_angles("0, 22.5; 45°")
    (0.0, 22.5, 45.0)
    >>> parse_angles("0:180:60")
    (0.0, 60.0, 120.0)
    """
    remedy = "Write degrees with a decimal point, as in 0,22.5,45, or a range such as 0:180:15."
    plain = re.sub(r"[°º˚]|deg(rees?)?", " ", text.lower()).replace("−", "-").strip().strip("[]()")
    text = text if len(text) < 80 else f"{text[:60]}…"
    if re.search(r"\d,\d", plain) and re.search(r";|\d\s+[-+\d]", plain):
        raise InputError(f"The commas in '{text}' could be decimal marks or separators.", remedy)
    is_range = ":" in plain
    words = plain.split(":") if is_range else re.findall(r"[^,;\s]+", plain)
    # Not float() alone, which reads 22_5 as 225.
    numbers = [float(word) if _NUMBER.fullmatch(word.strip()) else math.inf for word in words]
    if not numbers or max(map(abs, numbers)) > MAX_ANGLE_DEG:
        raise InputError(f"'{text}' is not a list of angles.", remedy)
    if is_range and (
        len(numbers) != 3 or not numbers[2] or (numbers[1] - numbers[0]) / numbers[2] < 1
    ):
        raise InputError(f"'{text}' is not a range START:STOP:STEP.", remedy)
    count = (numbers[1] - numbers[0]) / numbers[2] if is_range else len(numbers)
    if count > MAX_ANGLES:
        raise InputError(f"More than {MAX_ANGLES} angles were given.", "Use a larger step.")
    if is_range:
        numbers = (numbers[0] + numbers[2] * np.arange(math.ceil(count - 1e-9))).tolist()
    return tuple(numbers)
