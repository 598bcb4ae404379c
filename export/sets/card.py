"""The data card: a set's conventions, counts and distributions, for whoever is handed it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np

from ...core.wording import counted
from .layouts import LAYOUTS
from .manifest import AOLP_BINS_DEG, DOLP_BINS, MEANINGFUL_DOLP, Manifest, Sample
from .splits import SPLITS

CONVENTIONS = """\
- Angles run counter-clockwise from the image's +x axis as the image is shown: up is +90°. AoLP φ
  lies in [0, π), and DoLP ρ in [0, 1]. Both come from the Stokes values summed over R, G and B.
- An analyzer at θ passes I(θ) = (S0 + S1 cos 2θ + S2 sin 2θ) / 2.
- Intensities are linear, in the order R, G, B, with black subtracted and 1 for the sensor's white.
  Times the capture's `range_dn` in `manifest.json`, they are counts.
- The mask is false where the target is clipped, too dark or not measured, and where any colour of
  the input is clipped. A sweep's RGB frame is moved and rescaled onto its target.
- A mirror image negates S2 and sin 2φ. A quarter turn negates S1, S2, cos 2φ and sin 2φ.
  Neither holds for a capture whose `zero_calibrated` is false: do not flip or turn its samples.
- `manifest.json` gives each sample's files, its window (top, left, height, width) in its capture,
  and that capture's file, calibration and software version. `pictures/` is only for looking at."""


def cautions(manifest: Manifest) -> list[str]:
    """What a person must know before trusting the set."""
    sources, samples = manifest.captures, manifest.samples
    unnamed = {sample.capture_id for sample in samples if not sample.object}
    uncalibrated = sum(not source.zero_calibrated for source in sources)
    flawed = [source.flaws for source in sources if source.flaws]
    texts = []
    if manifest.simulated:
        count = sum(sample.simulated for sample in samples)
        texts.append(f"SIMULATED samples, which show no real scene: {count} of {len(samples)}.")
    if derived := sum(source.input_derived for source in sources):
        texts.append(
            f"The input image is DERIVED for {derived} of the {len(sources)} captures, which are "
            "outside stacks with no frame without the polarizer. It is S0 / 2 of their own fit, "
            "so it shares the target's noise. Their AoLP keeps the zero and the direction of "
            "their own angles."
        )
    if sources and unnamed:
        can_be_named = any(one.capture_id in unnamed and one.kind != "stack" for one in sources)
        texts.append(
            f"No object is named in {len(unnamed)} of the {len(sources)} captures. A burst or one "
            "view of a scene shares a split, but other poses of one thing may lie in different "
            "splits." + " Name their objects, and export again." * can_be_named
        )
    if uncalibrated:
        texts.append(
            f"The zero was never calibrated for {uncalibrated} of the {len(sources)} captures, so "
            "their AoLP has an unknown offset, and their samples are not flipped or turned."
        )
    if flawed:
        codes = ", ".join(sorted({code for flaws in flawed for code in flaws}))
        texts.append(
            f"{len(flawed)} of the {len(sources)} captures were accepted with a flaw ({codes})."
        )
    without_truth = sum(not sample.has_truth for sample in samples)
    if without_truth and (caution := LAYOUTS[manifest.layout].without_truth_caution):
        texts.append(caution.format(count=without_truth, total=len(samples)))
    if not (recipe := manifest.recipe):
        return texts
    if recipe.with_private:
        texts.append("The manifest holds private text: operators, notes and paths.")
    shares, used = zip(SPLITS, recipe.shares, strict=True), {sample.split for sample in samples}
    if empty := [split for split, share in shares if share and split not in used]:
        texts.append(f"No object fell into {' or '.join(empty)}. Add objects, or change the seed.")
    return texts


def split_counts(samples: Sequence[Sample]) -> dict[str, int]:
    return {
        "objects": len({sample.group for sample in samples}),
        "captures": len({sample.capture_id for sample in samples} - {""}),
        "samples": len(samples),
        "with_truth": sum(s.has_truth or bool(s.network_arrays) for s in samples),
        "simulated_samples": sum(sample.simulated for sample in samples),
    }


def left_out_text(left_out: Mapping[str, Sequence[object]]) -> str:
    return ", ".join(f"{len(paths)} {reason}" for reason, paths in sorted(left_out.items()))


def split_line(split: str, counts: Mapping[str, int]) -> str:
    samples, captures, objects = (
        counted(counts[f"{noun}s"], noun) for noun in ("sample", "capture", "object")
    )
    held = f"{samples} from {captures} of {objects}" if counts["samples"] else "empty"
    return f"  {split.capitalize()}: {held}"


def summary_lines(manifest: Manifest) -> list[str]:
    """The set's counts and cautions, as the terminal and the window both show them."""
    lines = [
        split_line(split, split_counts([one for one in manifest.samples if one.split == split]))
        for split in SPLITS
    ]
    if manifest.left_out:
        lines.append(f"  Left out: {left_out_text(manifest.left_out)}")
    return lines + cautions(manifest)


def data_card(manifest: Manifest) -> str:
    by_split = {split: [s for s in manifest.samples if s.split == split] for split in SPLITS}
    counts = [(split, *split_counts(samples).values()) for split, samples in by_split.items()]
    held = {name for sample in manifest.samples for name in sample.files}
    layout = LAYOUTS[manifest.layout]
    parts = [
        f"# Polarization training set{' (SIMULATED)' if manifest.simulated else ''}",
        f"Written by stokeslab {manifest.software_version}, in the layout {manifest.layout}.",
        *(f"> {caution}" for caution in cautions(manifest)),
        "## Counts",
        _table(("Split", "Objects", "Captures", "Samples", "With truth", "Simulated"), counts),
        *_origin(manifest),
        "## Conventions",
        CONVENTIONS,
        "## Files",
        layout.card,
    ]
    notes = [f"- `{name}`: {note}" for name, note in layout.array_notes.items() if name in held]
    parts += ["\n".join(notes)] if notes else []
    return "\n\n".join([*parts, *_distributions(manifest)]) + "\n"


def _origin(manifest: Manifest) -> list[str]:
    if not (recipe := manifest.recipe):
        return []
    sources = manifest.captures
    cut = f"in tiles of {recipe.tile_px} px" if recipe.cut == "tiles" else recipe.cut
    shares = " : ".join(f"{share:g}" for share in recipe.shares)
    tallies = {
        "Kinds": Counter(source.kind for source in sources),
        "Verdicts": Counter(source.verdict for source in sources),
        "Corrected": Counter("no" if source.corrections is None else "yes" for source in sources),
        "Calibrations": Counter(source.calibration for source in sources),
        "Collections": Counter(source.scene.collection.strip() or "none" for source in sources),
        "Left out": {reason: len(paths) for reason, paths in manifest.left_out.items()},
        "Flaws of those left out": manifest.flaws_left_out,
    }
    lines = [
        f"- {title}: "
        + (", ".join(f"{_escaped(name)} ({tally[name]})" for name in sorted(tally)) or "none")
        for title, tally in tallies.items()
    ]
    return [
        f"Each object's split is drawn from its name and the seed {recipe.seed}, with the odds "
        f"{shares}. Sweeps are {cut.replace('quadrants', 'in quadrants')}; shots are never cut.",
        "\n".join(["The captures:", "", *lines]),
    ]


def _distributions(manifest: Manifest) -> list[str]:
    splits = {sample.capture_id: sample.split for sample in manifest.samples}
    measured = [source for source in manifest.captures if source.valid_share is not None]
    if not measured:
        return []
    by_split = [[s for s in measured if splits[s.capture_id] == split] for split in SPLITS]

    def table(title: str, edges: Sequence[float], field: str) -> str:
        columns = []
        for sources in by_split:
            sums = sum((np.array(getattr(s, field)) for s in sources), np.zeros(len(edges) - 1))
            columns.append([f"{part / sums.sum():.1%}" if sums.any() else "–" for part in sums])
        ranges = (f"{low:g} to {high:g}" for low, high in pairwise(edges))
        return _table((title, *SPLITS), zip(ranges, *columns, strict=True))

    valid = np.mean([source.valid_share or 0 for source in measured])
    return [
        "## Distributions",
        f"Of the targets' pixels, {valid:.1%} are valid. The tables give shares of those, and for "
        f"AoLP of those with DoLP above {MEANINGFUL_DOLP}. Each capture weighs the same.",
        table("DoLP", DOLP_BINS, "dolp_shares"),
        table("AoLP (°)", AOLP_BINS_DEG, "aolp_shares"),
    ]


def _table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    rule = ["---", *["---:"] * (len(titles) - 1)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (titles, rule, *rows))


def _escaped(typed: str) -> str:
    """Typed text, escaped so that it is not read as Markdown or HTML."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(typed.split()))
