"""The order of the library's cards, and their groups."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from natsort import natsort_keygen, ns

from ....core.wording import counted
from ....export.sets.splits import group_of
from .cards import CaptureCard

Grouping = Literal["none", "object", "burst"]
_RANKS = {
    "verdict": ("retake", "check", "no flaw"),
    "status": ("unreviewed", "partial", "damaged", "kept", "rejected"),
}
"""The columns that sort by what needs attention first, and not by the alphabet."""
_natural_key = lru_cache(maxsize=20_000)(natsort_keygen(alg=ns.IGNORECASE))


@dataclass(frozen=True, eq=False)
class GroupHeading:
    """The row above a group. Its cards are the rows that follow."""

    title: str
    cards: Sequence[CaptureCard]

    @property
    def counts(self) -> str:
        statuses = Counter(card.entry.status for card in self.cards)
        parts = ", ".join(f"{count:,} {status}" for status, count in sorted(statuses.items()))
        return f"{counted(len(self.cards), 'capture')}: {parts}"


LibraryRow = CaptureCard | GroupHeading


def in_order(cards: Sequence[CaptureCard], column: str, descending: bool) -> list[CaptureCard]:
    """Sort by one column. Cards with an empty cell come last either way."""

    def key(card: CaptureCard) -> Any:
        if column == "taken":
            return card.entry.summary and card.entry.summary.created_utc
        if not (text := card.cells.get(column)):
            return None
        return (_RANKS[column].index(text),) if column in _RANKS else _natural_key(text)

    keyed = [(key(card), card) for card in cards]
    filled = sorted((pair for pair in keyed if pair[0]), key=lambda pair: pair[0])
    filled = filled[::-1] if descending else filled
    return [card for _, card in filled] + [card for value, card in keyed if not value]


def group_key(card: CaptureCard, grouping: Grouping) -> str:
    """What the cards of one group share; empty for a card of none. Objects are those of splits."""
    if grouping == "burst":
        return card.burst
    name = card.entry.review.scene.object if card.entry.review else ""
    return _object_key(name) if name.strip() else ""


@lru_cache(maxsize=20_000)
def _object_key(name: str) -> str:
    return group_of(name, name)


def in_groups(cards: Sequence[CaptureCard], grouping: Grouping) -> list[LibraryRow]:
    """Each group under its heading, in the order of their first cards."""
    if grouping == "none":
        return list(cards)
    groups: dict[str, list[CaptureCard]] = {}
    for card in cards:
        groups.setdefault(group_key(card, grouping), []).append(card)
    rows: list[LibraryRow] = []
    for key, members in sorted(groups.items(), key=lambda group: not group[0]):
        if grouping == "burst":
            title = f"Burst from {key} · {members[0].what}" if key else "Not in a burst"
        else:
            title = members[0].cells["object"] if key else "No object named"
        rows += GroupHeading(title, members), *members
    return rows
