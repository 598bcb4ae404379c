"""stokeslab study"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..details import SIMULATED
from . import options as opt
from .reading import FROM_FLAGS, with_reading_flags
from .summaries import Summary
from .terminal import ProgressLine, print_result, tell

if TYPE_CHECKING:
    from ...export.study.run import Study
    from ...storage.outside.options import ReadOptions

FEW_OBJECTS = 10
HEADINGS = ("(q, u)", "DoLP", "AoLP °", "(q, u)", "DoLP", "AoLP °", "NRMSE")


@with_reading_flags("bayer", "mosaic")
def study(
    sources: list[Path] = opt.argument(
        "INPUT...", "Captures, project folders or outside stacks, of 180 angles."
    ),
    output: Path = opt.output("DIR", "For the tables and the figure."),
    dolp: float = opt.value("ERROR", "The mean DoLP error that you can accept.", default=0.01),
    aolp_deg: float = opt.value("ERROR", "The mean AoLP error that you can accept.", default=1.0),
    reading: "ReadOptions" = FROM_FLAGS,
    with_retakes: bool = opt.flag(
        "--with-retakes", "Also sweeps to retake, or with spoiled frames."
    ),
    with_simulated: bool = opt.flag("--with-simulated", "Also simulated sweeps beside real ones."),
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Find how many angles your scenes need.

    Refits 180-angle sweeps with 4 to 90 of their angles, as the DensePol paper does. Left out are
    rejected and partial captures, flawed ones that nobody kept, and simulated ones beside real
    ones. The options that say how to read images apply to outside stacks only.

    \b
    Examples:
      stokeslab study my-project -o study --dolp 0.005
      stokeslab study cup.npy bowl.npy -o study --angles 0:180:1 --black 64
    """
    from ...export.folders import require_all_writable
    from ...export.study.files import FILE_NAMES, save_study
    from ...export.study.run import run_study
    from ...reconstruction.analysis.study_summary import require_precision

    require_precision(dolp)
    require_precision(aolp_deg)
    require_all_writable(output, FILE_NAMES, force)
    with ProgressLine() as progress:
        found = run_study(
            sources,
            with_retakes=with_retakes,
            with_simulated=with_simulated,
            on_progress=progress.titled("Studying"),
            options=reading,
        )
        progress.show("Drawing the figure")
        save_study(found, output, force)
    result, lines = _summarize(found)
    needs = (
        # Two fits share the bias that noise gives a small DoLP; the error in (q, u) bounds it.
        _need(found, "qu_disagreement", dolp, f"DoLP within {dolp:g}"),
        _need(found, "aolp_disagreement_deg", aolp_deg, f"AoLP within {aolp_deg:g}°"),
    )
    result["angles_needed"] = {"dolp": needs[0][0], "aolp_deg": needs[1][0]}
    result["warnings"] = _warnings(found)
    result["files"] = [str(output / name) for name in FILE_NAMES]
    for warning in result["warnings"]:
        tell(f"Warning: {warning}")
    lines += ["", *needs[0][1], *needs[1][1], f"Saved in {output}: {', '.join(FILE_NAMES)}"]
    print_result(result, lines, as_json)


def _summarize(found: "Study") -> Summary:
    from ...export.study.files import describe_sample, table_rows
    from ...export.study.run import count_reasons

    rows = table_rows(found)
    left_out: dict[str, list[str]] = {}
    for item in found.left_out:
        left_out.setdefault(item.reason, []).append(str(item.path))
    result = {
        "kind": "study",
        "simulated": found.simulated,
        "stacks": [str(stack.path) for stack in found.stacks],
        "objects": found.objects,
        "left_out": left_out,
        "table": rows,
    }
    lines = [
        f"Studied {describe_sample(found)}; left out: {count_reasons(found.left_out) or 'none'}.",
        "",
        f"{'':6}{'against all 180 angles':>30}{'between two disjoint fits':>30}{'held out':>10}",
        "Angles" + "".join(f"{heading:>10}" for heading in HEADINGS),
    ]
    for row in rows:
        cells = ("-" if not row[name] else f"{row[name]:#.3g}" for name in found.curves)
        lines.append(f"{row['angles']:>6}" + "".join(f"{cell:>10}" for cell in cells))
    return result, [SIMULATED, *lines] if found.simulated else lines


def _need(found: "Study", metric: str, wanted: float, title: str) -> Summary:
    from ...core.angles import MAX_ANGLES
    from ...reconstruction.analysis.angle_study import COUNTS, MIN_DOLP_FOR_AOLP
    from ...reconstruction.analysis.study_summary import angles_needed

    curve = found.curves[metric]
    count, low, high = (angles_needed(at, wanted) for at in (curve.mean, curve.low, curve.high))
    measured = not math.isnan(curve.mean[0])
    beyond = measured and (count is None or count > COUNTS[-2])
    result: dict[str, Any] = {"wanted": wanted, "angles": count, "low": low, "high": high}
    too_many = f"over {MAX_ANGLES}"
    text = f"{count or too_many} angles"
    if not measured:
        text = f"unknown, since no pixel has a DoLP over {MIN_DOLP_FOR_AOLP}"
    elif low != high:
        text += f" (95 % interval: {low} to {high or too_many})"
    if beyond:
        text += f", extrapolated from {COUNTS[-2]}"
    return result | {"extrapolated": beyond}, [f"{title}: {text}."]


def _warnings(found: "Study") -> list[str]:
    from ...core.wording import first_few

    warnings = [f"{item.path} is left out. {item.detail}" for item in found.left_out if item.detail]
    concerned: dict[str, list[str]] = {}
    for stack in found.stacks:
        for finding in stack.findings:
            concerned.setdefault(str(finding), []).append(str(stack.path))
    warnings += [f"{first_few(paths, 1)}: {text}" for text, paths in concerned.items()]
    if found.objects == 1:
        warnings.append("There are no intervals, since they need at least two objects.")
    elif found.objects < FEW_OBJECTS:
        warnings.append(f"Intervals from only {found.objects} objects tend to be too narrow.")
    if len(found.stacks) > 1 and (unnamed := sum(not s.object.strip() for s in found.stacks)):
        warnings.append(f"Stacks that name no object count as one object each: {unnamed} here.")
    if len({stack.simulated for stack in found.stacks}) > 1:
        warnings.append("Simulated captures are averaged with other stacks.")
    return warnings
