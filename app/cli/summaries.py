"""Captures and maps, described as JSON and as lines of text."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..details import maps_rows, shot_rows, sweep_rows
from .terminal import tell

if TYPE_CHECKING:
    from ...core.stack import StackInfo
    from ...storage.capture_reader import Capture
    from ...storage.shot_file import Shot

Summary = tuple[dict[str, Any], list[str]]


def _aligned(rows: dict[str, object]) -> list[str]:
    return [f"{name + ':':<13}{value}" for name, value in rows.items() if value]


def summarize_capture(capture: "Capture") -> Summary:
    from ...core.findings import verdict_of
    from ...storage.entry import findings_beside
    from ...storage.review import read_review

    header, review = capture.header, read_review(capture)
    result = {
        "kind": "sweep",
        "capture": str(capture.path),
        "frames_done": capture.frames_done,
        "frames_planned": capture.frames_planned,
        "ending": capture.ending,
        "ending_detail": capture.ending_detail,
        "has_repeat": capture.has_repeat,
        "has_rgb": capture.has_rgb,
        "bracket_ratio": capture.bracket_ratio,
        "drift": capture.drift,
        "simulated": header.simulated,
        "log": capture.log,
    }
    result |= header.model_dump(mode="json") | review.model_dump(mode="json")
    result["calibration"] = capture.info.calibration
    findings = findings_beside(capture)
    result["verdict"] = None if findings is None else verdict_of(findings)
    result["findings"] = [finding.model_dump(mode="json") for finding in findings or ()]
    rows = sweep_rows(capture, review, result["verdict"])
    if capture.ending != "completed":
        rows["Ending"] = f"{rows['Ending']}; sweep --resume finishes it"
    return result, _aligned(rows)


def summarize_shot(shot: "Shot") -> Summary:
    from ...storage.review import read_review

    header, review = shot.header, read_review(shot)
    spread_us = max(shot.start_offsets_us) - min(shot.start_offsets_us)
    calibration = header.calibration and header.calibration.calibration_id
    result = {"kind": "shot", "shot": str(shot.path), "simulated": header.simulated}
    result |= header.model_dump(mode="json") | review.model_dump(mode="json")
    result |= {"calibration": calibration, "spread_us": spread_us, "has_truth": shot.has_truth}
    result["exposures"] = [exposure.model_dump(mode="json") for exposure in shot.exposures]
    rows = shot_rows(shot, review)
    return result, _aligned(rows)


def summarize_maps(path: Path, info: "StackInfo", shape: tuple[int, ...]) -> Summary:
    from ...core.findings import verdict_of

    verdict = verdict_of(info.findings)
    result = {"kind": "maps", "maps": str(path), "shape": list(shape), "verdict": verdict}
    rows = maps_rows(path, info, shape)
    return result | info.model_dump(mode="json"), _aligned(rows)


def announce_maps(summary: Summary, info: "StackInfo", folders: dict[str, Path]) -> Summary:
    """Tell the findings, and add what was saved beside the maps, by its name in the JSON."""
    for finding in info.findings:
        tell(f"{'Note' if finding.severity == 'note' else 'Warning'}: {finding}")
    result, lines = summary
    lines = lines + _aligned({name.capitalize(): path for name, path in folders.items()})
    return result | {name: str(path) for name, path in folders.items()}, lines
