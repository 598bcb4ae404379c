"""What the library says about each capture: on its card, in its table row, and to the search."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ....core.wording import folded
from ....export.sets.grouping import burst_predecessors
from ....export.sets.planning import SetPlan
from ....export.tables import csv_text
from ....storage.entry import Entry
from ...wording import local_time
from ..remedies import in_window

COLUMNS = (
    "name", "status", "verdict", "remarks", "exported", "object", "pose", "lighting", "collection",
    "taken", "kind", "burst", "backup", "reason", "operator", "notes", "simulated",
)  # fmt: skip
"""The table's own columns. The scenes' extra fields follow them."""
VERDICT_WORDS = {"keep": "no flaw", "check": "check", "retake": "retake", None: ""}
_SEARCH_TERM = re.compile(r'"([^"]+)"?|((?:no|not|without) \S+|[^\s"]+)')


@dataclass(frozen=True, eq=False)
class CaptureCard:
    entry: Entry
    left_out: str
    """Why a set would not take it; empty if it would."""
    burst: str
    """The name of its burst's first shot; empty outside a burst."""
    backup: str

    @property
    def what(self) -> str:
        if self.entry.review is None:
            return "Cannot be read"
        scene = self.entry.review.scene
        named = filter(None, (scene.object, scene.pose, scene.lighting, scene.collection))
        return " · ".join(named) or "No description"

    @cached_property
    def remarks(self) -> str:
        """What is wrong with the capture or missing from it, and whether it has ground truth."""
        entry, capture = self.entry, self.entry.summary
        if capture is None:
            return in_window(entry.problem).replace(str(entry.path), "The file")
        findings = (*(entry.findings or ()), *capture.truth_findings)
        codes = (finding.code for finding in findings if finding.severity != "note")
        remarks = [code.replace("-", " ") for code in dict.fromkeys(codes)]
        if capture.kind == "shot":
            remarks += [] if capture.calibrated else ["not calibrated"]
            remarks += ["with ground truth"] if entry.has_truth else []
        elif entry.status == "partial" or capture.frames_done < capture.frames_planned:
            remarks.insert(0, f"{capture.frames_done} of {capture.frames_planned} frames")
        elif not capture.has_rgb:
            remarks.insert(0, "no RGB frame")
        return ", ".join(remarks)

    @property
    def last_line(self) -> str:
        entry, cells = self.entry, self.cells
        if entry.status == "rejected" and cells["reason"]:
            return cells["reason"]
        kind = "burst" if self.burst else "shot" if cells.get("kind") == "shot" else ""
        return " · ".join(filter(None, (kind, self.remarks or cells["taken"])))

    @property
    def lacks_rgb(self) -> bool:
        capture = self.entry.summary
        is_whole_sweep = capture and (capture.kind, capture.ending) == ("sweep", "completed")
        return bool(capture and is_whole_sweep and not capture.has_rgb)

    @property
    def is_missed(self) -> bool:
        """Whether a set leaves it out although its status does not say so."""
        return bool(self.left_out) and self.entry.status in ("kept", "unreviewed")

    @cached_property
    def cells(self) -> dict[str, str]:
        """Its texts, by the table's columns."""
        entry = self.entry
        cells = {
            "name": entry.path.stem,
            "status": entry.status,
            "verdict": VERDICT_WORDS[entry.verdict],
            "remarks": self.remarks,
            "exported": f"no: {self.left_out}" if self.left_out else "yes",
            "burst": self.burst,
            "backup": self.backup,
        }
        if entry.summary and entry.review:
            scene = entry.review.scene
            cells |= {
                "taken": local_time(entry.summary.created_utc),
                "kind": entry.summary.kind,
                "reason": entry.review.reason,
                "simulated": "yes" if entry.simulated else "no",
            }
            cells |= scene.model_dump(exclude={"fields"})
            for name, text in scene.fields.items():
                cells[f"{name} (scene)" if name.casefold() in COLUMNS else name] = text
        return cells

    def matches(self, term: str) -> bool:
        """Whether it says this. A term such as "pose:3" asks for whole words of one column."""
        column, colon, words = term.partition(":")
        if colon and (text := self._folded_cells.get(column)):
            return f" {words} " in f" {text} " or not words
        return term in self._searched

    @cached_property
    def _folded_cells(self) -> dict[str, str]:
        return {folded(name): folded(text) for name, text in self.cells.items()}

    @cached_property
    def _searched(self) -> str:
        """All that the search looks through. No phrase runs on from one text into the next."""
        unsaid = "exported", "simulated", "burst"
        texts = [text for name, text in self.cells.items() if name not in unsaid]
        texts += [self.entry.path.name, self.what, self.last_line]
        texts += [found.code for found in self.entry.findings or () if found.severity != "note"]
        texts += [f"not exported: {self.left_out}"] if self.left_out else []
        texts += ["simulated"] if self.entry.simulated else []
        texts += ["burst"] if self.burst else []
        return "\n".join(map(folded, filter(None, texts)))

    @property
    def tooltip(self) -> str:
        entry, cells = self.entry, self.cells
        lines = [entry.path.name, self.what, self.last_line]
        lines += (finding.message for finding in entry.findings or ())
        lines += [f"Not exported: {self.left_out}."] if self.is_missed else []
        lines += (f"{name}: {text[:200]}" for name, text in cells.items() if name not in COLUMNS)
        return "\n".join(filter(None, (*lines, cells.get("notes", "")[:500])))


def cards_of(
    entries: Mapping[Path, Entry],
    plan: SetPlan,
    backup_mark: Callable[[Entry], str],
    earlier: Mapping[Path, CaptureCard],
) -> dict[Path, CaptureCard]:
    """A card for each entry. Those of `earlier` that still hold are reused, with their texts."""
    bursts, cards = _burst_names(list(entries.values())), {}
    for path, entry in entries.items():
        burst = bursts.get(entry.review.capture_id, "") if entry.review else ""
        facts, card = (plan.reasons.get(path, ""), burst, backup_mark(entry)), earlier.get(path)
        holds = card and card.entry is entry and facts == (card.left_out, card.burst, card.backup)
        cards[path] = card if card and holds else CaptureCard(entry, *facts)
    return cards


def _burst_names(entries: Sequence[Entry]) -> dict[str, str]:
    """The name of each burst's first shot, by the id of each of its shots."""
    paths = {entry.review.capture_id: entry.path for entry in entries if entry.review}
    names: dict[str, str] = {}
    for later, earlier in burst_predecessors(entries).items():
        names[later] = names.setdefault(earlier, paths[earlier].stem)
    return names


def search_terms(typed: str) -> list[str]:
    """The words that must all be found. Quotes bind words together, and so does a negation.

    >>> search_terms('Mug no  RGB "side light"')
    ['mug', 'no rgb', 'side light']
    """
    return [quoted or word for quoted, word in _SEARCH_TERM.findall(folded(typed))]


def columns_of(cards: Sequence[CaptureCard]) -> list[str]:
    """The table's columns, with the extra fields of these cards' scenes."""
    scenes = (card for card in cards if card.entry.review and card.entry.review.scene.fields)
    return list(dict.fromkeys((*COLUMNS, *(name for card in scenes for name in card.cells))))


def table_csv(cards: Sequence[CaptureCard]) -> bytes:
    """The cards as CSV, with the byte order mark by which a spreadsheet knows UTF-8."""
    columns = columns_of(cards)
    rows = ([card.cells.get(name, "") for name in columns] for card in cards)
    return csv_text([columns, *rows]).encode("utf-8-sig")
