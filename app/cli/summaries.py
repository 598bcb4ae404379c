"""Captures and maps, described as JSON and as lines of text."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..wording import degrees_text, shortened
from .terminal import tell

if TYPE_CHECKING:
    from ...core.capture import SceneDescription
    from ...core.stack import StackInfo
    from ...storage.capture_reader import Capture
    from ...storage.shot_file import Shot

Summary = tuple[dict[str, Any], list[str]]
SIMULATED = "SIMULATED data, not a measurement"


def _aligned(rows: dict[str, object]) -> list[str]:
    return [f"{name + ':':<13}{value}" for name, value in rows.items() if value]


def _scene_rows(scene: "SceneDescription") -> dict[str, str]:
    """The user's own fields share one row, since they may be named like any other."""
    known = scene.model_copy(update={"fields": {}}).texts()
    fields = "; ".join(f"{name}: {text}" for name, text in scene.fields.items() if text)
    return {name.capitalize(): text for name, text in known.items()} | {"Fields": fields}


def summarize_capture(capture: "Capture") -> Summary:
    from ...core.findings import verdict_of
    from ...core.wording import counted
    from ...storage.entry import findings_beside
    from ...storage.review import read_review
    from ..wording import zero_text

    header, exposure, review = capture.header, capture.header.exposure, read_review(capture)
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
    long, area = header.long_exposure, header.settings.sweep.metering_area
    retries = f"{counted(len(capture.log), 'line')}, the last: "
    rows = {
        "Capture": capture.path,
        "Data": header.simulated and SIMULATED,
        "Taken": header.created_utc,
        "Frames": f"{capture.frames_done} of {capture.frames_planned}, "
        f"{header.region.width_px} × {header.region.height_px} px, {header.sensor.bayer}; "
        f"{'with' if capture.has_rgb else 'no'} RGB frame",
        "Ending": f"{capture.ending}. {capture.ending_detail}".strip(". ")
        + ("" if capture.ending == "completed" else "; sweep --resume finishes it"),
        "Exposure": f"{exposure.exposure_us / 1000:g} ms at gain {exposure.gain:g}",
        "Bracket": long
        and f"a second frame of {long.exposure_us / 1000:g} ms at each angle, "
        f"{capture.bracket_ratio:.3g} times as long",
        "Metered": area and "from {:.0%} across and {:.0%} down to {:.0%} and {:.0%}".format(*area),
        "Drift": capture.drift is not None and f"{capture.drift:+.2%} at the repeated angle",
        "Zero": zero_text(header),
        "Verdict": result["verdict"],
        "Devices": "; ".join(f"{d.model} {d.serial}" for d in (header.camera, header.mount)),
        "Turntable": header.turntable and f"{header.turntable.reached_deg:.2f}°",
        **_scene_rows(review.scene),
        "Review": review.decision != "unreviewed" and f"{review.decision} {review.reason}",
        "Log": capture.log and retries + capture.log[-1],
    }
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
    times_ms = ", ".join(f"{exposure.exposure_us / 1000:g}" for exposure in shot.exposures)
    rows = {
        "Shot": shot.path,
        "Data": header.simulated and SIMULATED,
        "Taken": header.created_utc,
        "Frames": f"3 of {header.region.width_px} × {header.region.height_px} px, "
        f"{header.sensor.bayer}, begun within {spread_us:.0f} µs"
        + ("; with ground truth" if shot.has_truth else ""),
        "Exposure": f"{times_ms} ms at gain {shot.exposures[1].gain:.3g}",
        "Cameras": f"{', '.join(header.serials)} from left to right",
        "Calibration": calibration or "none",
        "Turntable": header.turntable and f"{header.turntable.reached_deg:.2f}°",
        **_scene_rows(review.scene),
        "Review": review.decision != "unreviewed" and f"{review.decision} {review.reason}",
    }
    return result, _aligned(rows)


def summarize_maps(path: Path, info: "StackInfo", shape: tuple[int, ...]) -> Summary:
    from ...core.findings import verdict_of

    height_px, width_px, channels = shape
    verdict = verdict_of(info.findings)
    result = {"kind": "maps", "maps": str(path), "shape": list(shape), "verdict": verdict}
    angles = [degrees_text(angle) for angle in info.angles_deg]
    if info.frame_names and not info.method:
        angles = [f"{name} = {angle}" for name, angle in zip(info.frame_names, angles, strict=True)]
    uncalibrated = "none: angles are the mount's own" if info.capture_id else ""
    rows = {
        "Maps": f"{path} ({width_px} × {height_px} px, {'colour' if channels == 3 else 'grey'})",
        "Data": info.simulated and SIMULATED,
        "Source": info.source,
        "Method": info.method,
        "Weights": info.weights,
        "Analyzers" if info.method else "Angles": f"{len(angles)} used: {shortened(angles)}",
        "Left out": shortened(info.files_left_out),
        "Levels": f"black {info.black_dn:g}, white {info.white_dn:g}"
        + ("; sRGB gamma undone" if info.srgb_undone else ""),
        "Calibration": uncalibrated if info.calibration == "none" else info.calibration,
        "Verdict": verdict,
    }
    return result | info.model_dump(mode="json"), _aligned(rows)


def announce_maps(summary: Summary, info: "StackInfo", folders: dict[str, Path]) -> Summary:
    """Tell the findings, and add what was saved beside the maps, by its name in the JSON."""
    for finding in info.findings:
        tell(f"{'Note' if finding.severity == 'note' else 'Warning'}: {finding}")
    result, lines = summary
    lines = lines + _aligned({name.capitalize(): path for name, path in folders.items()})
    return result | {name: str(path) for name, path in folders.items()}, lines
