"""stokeslab audit"""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ..details import SIMULATED
from . import options as opt
from .summaries import Summary
from .terminal import ProgressLine, print_result

if TYPE_CHECKING:
    from ...export.audit.search import FeatureExtractor

LISTED_PAIRS = 10
SUSPECTS_FOUND = 3


def audit(
    folder: Path = opt.argument("SET", "What stokeslab export wrote."),
    output: Path | None = opt.output("DIR", "For the report, in place of SET/audit.", default=None),
    dinov2: bool = opt.flag("--dinov2", "Also compare DINOv2 features; needs the extra [audit]."),
    model: str | None = opt.value(
        "NAME", "Another DINOv2 than facebook/dinov2-small, or a folder."
    ),
    strict: bool = opt.flag("--strict", "Exit with status 3 if a pair is suspect."),
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Look for one scene in two splits of a training set.

    Finds copies, recompressed copies and slightly shifted views, and writes a page with a picture
    of each suspect pair. The set's own report, in SET/audit, is always brought up to date.

    \b
    Examples:
      stokeslab audit my-set
      stokeslab audit my-set --dinov2 -o audit-with-features
    """
    from ...export.audit.report import require_room_for_audit
    from ...export.sets import open_set
    from ...training.picture_features import load_dinov2
    from ...training.plan import DINOV2

    simulated = open_set(folder).manifest.simulated
    overwrite = force or output is None
    require_room_for_audit(output or folder / "audit", overwrite)
    features = load_dinov2(model or DINOV2) if dinov2 or model else None
    with ProgressLine() as progress:
        result, lines = run_audit(folder, progress, features, output, overwrite)
    print_result(result, [SIMULATED, *lines] if simulated else lines, as_json)
    if strict and result["pairs"]:
        raise typer.Exit(SUSPECTS_FOUND)


def run_audit(
    folder: Path,
    progress: ProgressLine,
    features: "FeatureExtractor | None" = None,
    output: Path | None = None,
    overwrite: bool = True,
) -> Summary:
    from ...export.audit import audit_set, save_audit
    from ...export.audit.report import REMEDY, pair_rows

    found = audit_set(folder, features, on_progress=progress.titled("Auditing"))
    page = save_audit(found, output or folder / "audit", overwrite)
    result = {
        "kind": "audit",
        "simulated": found.simulated,
        "captures": found.captures,
        "splits": found.splits,
        "dinov2": found.with_features,
        "blank": found.blank,
        "samples_without_picture": found.without_picture,
        "pairs": pair_rows(found),
        "report": str(page),
    }
    lines = [found.summary]
    for pair in found.pairs[:LISTED_PAIRS]:
        first, second = (f"{view.name} ({view.split})" for view in (pair.first, pair.second))
        lines.append(f"  {pair.reason}: {first} and {second}")
    if found.pairs:
        them = "all of them" if len(found.pairs) > LISTED_PAIRS else "them"
        lines += [f"See {them} in {page}", REMEDY]
    return result, lines
