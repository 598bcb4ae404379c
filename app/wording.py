"""Numbers in words, the same in the terminal and in the window."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..core.capture import SweepHeader
    from ..training.held_out import HeldOutScores

LISTED = 12
MEASURE_WORDS = {
    "aolp_deg": ("AoLP error", "{:.2f}°"),
    "dolp_psnr_db": ("DoLP PSNR", "{:.2f} dB"),
    "dolp_mae": ("DoLP error", "{:.4f}"),
}
"""The name and the form of each figure of a training run."""
CONTENDERS = {
    "network": "New weights",
    "in_use": "Weights in use",
    "refined": "Refined, with no network",
    "constant": "Best constant answer",
}
_RIVALS = {
    "in_use": "those in use",
    "refined": "the method refined",
    "constant": "the best constant answer",
}


def duration_text(duration_s: float) -> str:
    """A time in minutes and seconds.

    >>> duration_text(8.4), duration_text(95)
    ('8 s', '1 min 35 s')
    """
    minutes, seconds = divmod(round(duration_s), 60)
    return f"{minutes} min {seconds:02d} s" if minutes else f"{seconds} s"


def shortened(items: Sequence[str]) -> str:
    """A list, with the middle of a long one left out."""
    if len(items) <= LISTED:
        return ", ".join(items)
    return f"{', '.join(items[:4])}, … {', '.join(items[-2:])}"


def degrees_text(angle_deg: float, decimals: int = 2) -> str:
    return f"{round(angle_deg, decimals) + 0.0:g}°"


def zero_text(header: "SweepHeader") -> str:
    """A sweep's zero and its source; empty if no refit has moved it."""
    if (zero := header.zero) is None or zero.source == "stated":
        return ""
    if zero.source == "lost":
        return "not known"
    source = {"scene": "the last scene", "film": "the fixed film"}.get(zero.source, zero.source)
    error_deg = max(zero.error_deg, 0.01)
    return f"{degrees_text(header.settings.mount.zero_deg)} ± {error_deg:.2f}°, from {source}"


def figure_text(measure: str, value: float) -> str:
    return MEASURE_WORDS[measure][1].format(value)


def held_out_text(found: "HeldOutScores") -> str:
    """Whether a run's weights beat their rivals on the test split, as a sentence."""
    if unbeaten := found.unbeaten:
        return f"The new weights do not clearly beat {_RIVALS[unbeaten[0]]}."
    return f"The new weights beat {_RIVALS['in_use' if found.task == 'rig' else 'constant']}."


def reworded(text: str, own_words: Mapping[str, str]) -> str:
    """`text`, with each sentence of `core/remedies.py` in a front end's own words."""
    for plain, own in own_words.items():
        text = text.replace(plain, own)
    return text


def local_time(iso_utc: str) -> str:
    return f"{datetime.fromisoformat(iso_utc).astimezone():%Y-%m-%d %H:%M}"
