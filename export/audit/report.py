"""The audit's findings as a page, a table and a picture of each pair."""

from html import escape
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np

from ...storage.files import PathLike, reporting_write_errors, write_file
from ..folders import require_all_writable
from ..sets.likeness import SIDE_PX
from ..tables import csv_text
from .search import REASONS, Audit, Pair

PAGE_NAME, TABLE_NAME = "audit.html", "audit.csv"
COLUMNS = (
    "reason",
    *(f"{side}_{what}" for side in ("first", "second") for what in ("split", "capture", "object")),
    "hash_bits",
    "shift_share",
    "changed_share",
    "feature_similarity",
    "simulated",
    "picture",
)
REMEDY = (
    "If a pair shows one object, give both captures the same object name or reject one of them, "
    "and export again."
)
_STYLE = "body{font:15px sans-serif;margin:2em}td{padding:0 1.5em 1.5em 0;vertical-align:top}"


def pair_rows(audit: Audit) -> list[dict[str, Any]]:
    rows = []
    for number, pair in enumerate(audit.pairs, 1):
        views = pair.first, pair.second
        values = (
            pair.reason,
            *(text for view in views for text in (view.split, view.name, view.samples[0].object)),
            pair.hash_bits,
            pair.overlay and round(pair.overlay.shift, 4),
            pair.overlay and round(pair.overlay.changed, 4),
            pair.feature_similarity,
            any(view.samples[0].simulated for view in views),
            f"pair-{number:04d}.png",
        )
        rows.append(dict(zip(COLUMNS, values, strict=True)))
    return rows


def require_room_for_audit(folder: Path, overwrite: bool) -> None:
    old_pictures = (path.name for path in _old_pictures(folder))
    require_all_writable(folder, (PAGE_NAME, TABLE_NAME, *old_pictures), overwrite)


def save_audit(audit: Audit, folder: PathLike, overwrite: bool = False) -> Path:
    """Save audit.html, audit.csv and a picture of each pair, and return the page's path."""
    folder, rows = Path(folder), pair_rows(audit)
    require_room_for_audit(folder, overwrite)
    with reporting_write_errors(folder):
        for stale in _old_pictures(folder):
            stale.unlink()
    for pair, row in zip(audit.pairs, rows, strict=True):
        write_file(folder / row["picture"], _side_by_side(pair), overwrite)
    table = csv_text([COLUMNS, *(list(row.values()) for row in rows)])
    write_file(folder / TABLE_NAME, table.encode("utf-8-sig"), overwrite)
    write_file(folder / PAGE_NAME, _page(audit, rows), overwrite)
    return folder / PAGE_NAME


def _old_pictures(folder: Path) -> list[Path]:
    return [path for path in folder.glob("pair-*.png") if path.stem[5:].isdigit()]


def _side_by_side(pair: Pair) -> bytes:
    left, right = (
        cv2.resize(view.picture, (round(SIDE_PX * np.clip(view.aspect, 0.25, 4)), SIDE_PX))
        for view in (pair.first, pair.second)
    )
    gap = np.full((SIDE_PX, 8, 3), 255, np.uint8)
    return bytes(imagecodecs.png_encode(np.hstack([left, gap, right]), level=1))


def _page(audit: Audit, rows: list[dict[str, Any]]) -> str:
    title = "Leak audit of the training set"
    notes = [audit.summary, REMEDY] if rows else [audit.summary]
    notes += [f"Blank: {name}" for name in audit.blank]
    if audit.simulated:
        notes.insert(0, "The set holds SIMULATED data.")
    lines = ["<!doctype html>", '<meta charset="utf-8">', f"<title>{title}</title>"]
    lines += [f"<style>{_STYLE}</style>", f"<h1>{title}</h1>"]
    lines += [*(f"<p>{escape(note)}</p>" for note in notes), "<table>"]
    for row in rows:
        facts = [
            f"{place}, in {row[f'{side}_split']}: {row[f'{side}_capture']}"
            + f" ({row[f'{side}_object'] or 'no object named'})"
            for place, side in (("Left", "first"), ("Right", "second"))
        ]
        facts.append(f"Perceptual hashes differ in {row['hash_bits']} of 64 bits.")
        if row["shift_share"] is not None:
            facts.append(
                f"Moved by {row['shift_share']:.1%} of the side, "
                f"they differ in {row['changed_share']:.1%} of the area."
            )
        if row["feature_similarity"] is not None:
            facts.append(f"DINOv2 similarity: {row['feature_similarity']:.3f}")
        lines.append(
            f'<tr><td><img src="{row["picture"]}" alt="Both captures" loading="lazy"></td>'
            f"<td><b>{row['reason'].capitalize()}</b>: {REASONS[row['reason']]}<br>"
            f"{'<br>'.join(map(escape, facts))}</td></tr>"
        )
    return "\n".join([*lines, "</table>\n"])
