"""An evaluation as a table to read, as CSV and as JSON."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from ...core import remedies
from ...core.version import VERSION
from ...core.wording import counted
from ...reconstruction.analysis.scores import IMAGES, MEASURES, Scores
from ...storage.files import PathLike, require_writable, write_file
from ..tables import csv_text
from .run import Evaluation

FILE_NAMES = ("scores.csv", "scores.json")
FORMAT_VERSION = 1
ABSENT = "-"
_GROUPS = (("AoLP error °", 2), ("DoLP", 3), *((image.upper(), 2) for image in IMAGES))
_HEADINGS = ("ρ>0.05", "any ρ", "MAE", *["PSNR", "SSIM"] * (1 + len(IMAGES)))
_CELL = 7


def require_room_for_evaluation(folder: Path, overwrite: bool) -> None:
    for name in FILE_NAMES:
        require_writable(folder / name, overwrite)


def as_record(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "kind": "evaluation",
        "format_version": FORMAT_VERSION,
        "software_version": VERSION,
        "simulated": evaluation.simulated,
        "predictions": str(evaluation.predictions),
        "truth": str(evaluation.truth),
        "splits": evaluation.splits,
        "all_pixels": evaluation.all_pixels,
        "true_s0": evaluation.true_s0,
        "overall": evaluation.overall,
        "samples_in_overall": {measure: len(evaluation.values(measure)) for measure in MEASURES},
        "samples": [
            {"sample": s.name, "split": s.split, "pixels": s.pixels, "read_as": s.form, **s.scores}
            for s in evaluation.samples
        ],
        "missing": evaluation.missing,
        "unmatched": evaluation.unmatched,
        "warnings": evaluation.warnings,
    }


def save_evaluation(evaluation: Evaluation, folder: PathLike, overwrite: bool = False) -> None:
    folder = Path(folder)
    require_room_for_evaluation(folder, overwrite)
    pixels = sum(sample.pixels for sample in evaluation.samples)
    rows = [
        ("sample", "split", "simulated", "pixels", *MEASURES),
        *(
            (s.name, s.split, int(s.simulated), s.pixels, *s.scores.values())
            for s in evaluation.samples
        ),
        (
            "(overall)",
            " ".join(evaluation.splits),
            int(evaluation.simulated),
            pixels,
            *evaluation.overall.values(),
        ),
    ]
    contents = (
        csv_text(rows).encode("utf-8-sig"),
        json.dumps(as_record(evaluation), indent=2) + "\n",
    )
    for name, content in zip(FILE_NAMES, contents, strict=True):
        write_file(folder / name, content, overwrite)


def table_lines(evaluation: Evaluation) -> list[str]:
    """Images that no sample can be scored on get a sentence, rather than columns of dashes."""
    count, overall = len(evaluation.samples), evaluation.overall
    with_images = any(overall[measure] is not None for measure in MEASURES[5:])
    shown = MEASURES if with_images else MEASURES[:5]
    width = max(len("Overall"), *(len(sample.name) for sample in evaluation.samples))

    def line(name: str, scores: Scores) -> str:
        cells = (
            ABSENT
            if scores[m] is None
            else f"{scores[m]:.{2 if m.endswith(('db', 'deg')) else 4}f}"
            for m in shown
        )
        return name.ljust(width) + "".join(f" {cell:>{_CELL}}" for cell in cells)

    groups = _GROUPS if with_images else _GROUPS[:2]
    forms = Counter(sample.form for sample in evaluation.samples)
    lines = [
        f"Scored {counted(count, 'sample')}"
        + f" of {' and '.join(evaluation.splits)}" * bool(evaluation.splits)
        + f", over {'all' if evaluation.all_pixels else 'the valid'} pixels. PSNR is in dB.",
        *(f"Read as {form}{f': {uses}' * (len(forms) > 1)}." for form, uses in forms.items()),
        "",
        " " * width + "".join(f"  {f' {t} ':-^{n * (_CELL + 1) - 2}}" for t, n in groups),
        "Sample".ljust(width) + "".join(f" {text:>{_CELL}}" for text in _HEADINGS[: len(shown)]),
        *(line(sample.name, sample.scores) for sample in evaluation.samples),
        line("Overall", overall),
    ]
    if evaluation.true_s0:
        lines.append(
            "I0, I45, S1 and S2 are made from the true S0 and the predicted DoLP and AoLP."
        )
    elif not with_images:
        lines.append(f"I0, I45, S1 and S2 are absent. {remedies.TRUE_S0}")
    if any(len(evaluation.values(measure)) < count for measure in shown):
        lines.append(f"A {ABSENT} is a measure that a sample cannot give; the mean leaves it out.")
    return lines
