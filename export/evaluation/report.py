"""An evaluation as a table to read, as CSV and as JSON."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from ...core import remedies
from ...core.version import VERSION
from ...core.wording import counted
from ...reconstruction.analysis.scores import IMAGES, MEASURES, Scores
from ...storage.files import PathLike
from ..folders import write_files
from ..tables import csv_text
from .run import Evaluation

FILE_NAMES = ("scores.csv", "scores.json")
FORMAT_VERSION = 1
ABSENT = "-"
_GROUPS = (("AoLP error °", 2), ("DoLP", 3), *((image.upper(), 2) for image in IMAGES))
_HEADINGS = ("ρ>0.05", "any ρ", "MAE", *["PSNR", "SSIM"] * (1 + len(IMAGES)))
_CELL = 7


def as_record(result: Evaluation) -> dict[str, Any]:
    return {
        "kind": "evaluation",
        "format_version": FORMAT_VERSION,
        "software_version": VERSION,
        "simulated": result.simulated,
        "predictions": str(result.predictions),
        "truth": str(result.truth),
        "splits": result.splits,
        "all_pixels": result.all_pixels,
        "true_s0": result.true_s0,
        "overall": result.overall,
        "samples_in_overall": {measure: len(result.values(measure)) for measure in MEASURES},
        "samples": [
            {"sample": s.name, "split": s.split, "pixels": s.pixels, "read_as": s.form, **s.scores}
            for s in result.samples
        ],
        "missing": result.missing,
        "unmatched": result.unmatched,
        "warnings": result.warnings,
    }


def save_evaluation(result: Evaluation, folder: PathLike, overwrite: bool = False) -> None:
    """Save each sample's scores and their means as scores.csv and scores.json."""
    pixels, splits = sum(sample.pixels for sample in result.samples), " ".join(result.splits)
    rows = [
        ("sample", "split", "simulated", "pixels", *MEASURES),
        *(
            (s.name, s.split, int(s.simulated), s.pixels, *s.scores.values())
            for s in result.samples
        ),
        ("(overall)", splits, int(result.simulated), pixels, *result.overall.values()),
    ]
    contents = csv_text(rows).encode("utf-8-sig"), json.dumps(as_record(result), indent=2) + "\n"
    write_files(Path(folder), dict(zip(FILE_NAMES, contents, strict=True)), overwrite)


def _cell(measure: str, value: float | None) -> str:
    return ABSENT if value is None else f"{value:.{2 if measure.endswith(('db', 'deg')) else 4}f}"


def table_lines(result: Evaluation) -> list[str]:
    """The scores as a table. Images that no sample is scored on get a sentence, not columns."""
    count, overall = len(result.samples), result.overall
    with_images = any(overall[measure] is not None for measure in MEASURES[5:])
    shown = MEASURES if with_images else MEASURES[:5]
    width = max(len("Overall"), *(len(sample.name) for sample in result.samples))

    def line(name: str, scores: Scores) -> str:
        cells = (_cell(measure, scores[measure]) for measure in shown)
        return name.ljust(width) + "".join(f" {cell:>{_CELL}}" for cell in cells)

    groups = _GROUPS if with_images else _GROUPS[:2]
    forms = Counter(sample.form for sample in result.samples)
    lines = [
        f"Scored {counted(count, 'sample')}"
        + (f" of {' and '.join(result.splits)}" if result.splits else "")
        + f", over {'all' if result.all_pixels else 'the valid'} pixels. PSNR is in dB.",
        *(f"Read as {form}{f': {n}' if len(forms) > 1 else ''}." for form, n in forms.items()),
        "",
        " " * width + "".join(f"  {f' {t} ':-^{n * (_CELL + 1) - 2}}" for t, n in groups),
        "Sample".ljust(width) + "".join(f" {text:>{_CELL}}" for text in _HEADINGS[: len(shown)]),
        *(line(sample.name, sample.scores) for sample in result.samples),
        line("Overall", overall),
    ]
    if result.true_s0:
        lines.append(
            "I0, I45, S1 and S2 are made from the true S0 and the predicted DoLP and AoLP."
        )
    elif not with_images:
        lines.append(f"I0, I45, S1 and S2 are absent. {remedies.TRUE_S0}")
    if any(len(result.values(measure)) < count for measure in shown):
        lines.append(f"A {ABSENT} is a measure that a sample cannot give; the mean leaves it out.")
    return lines
