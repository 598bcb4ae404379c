"""What a capture or maps say about themselves, the same in the terminal and in the window."""

from pathlib import Path
from typing import TYPE_CHECKING

from .wording import degrees_text, shortened, zero_text

if TYPE_CHECKING:
    from ..core.capture import SceneDescription
    from ..core.stack import StackInfo
    from ..storage.capture_reader import Capture
    from ..storage.review import Review
    from ..storage.shot_file import Shot

DetailRows = dict[str, object]
"""Texts by their labels. One that is empty or false is not shown."""
SIMULATED = "SIMULATED data, not a measurement"
_PREDICTED = "PREDICTED from one RGB image, not measured"


def _scene_rows(scene: "SceneDescription") -> dict[str, str]:
    """The user's own fields share one row, since they may be named like any other."""
    known = scene.model_copy(update={"fields": {}}).texts()
    fields = "; ".join(f"{name}: {text}" for name, text in scene.fields.items() if text)
    return {name.capitalize(): text for name, text in known.items()} | {"Fields": fields}


def sweep_rows(capture: "Capture", review: "Review", verdict: str | None = None) -> DetailRows:
    from ..core.wording import counted

    header, exposure = capture.header, capture.header.exposure
    long, area = header.long_exposure, header.settings.sweep.metering_area
    retries = f"{counted(len(capture.log), 'line')}, the last: "
    return {
        "Capture": capture.path,
        "Data": header.simulated and SIMULATED,
        "Taken": header.created_utc,
        "Frames": f"{capture.frames_done} of {capture.frames_planned}, "
        f"{header.region.width_px} × {header.region.height_px} px, {header.sensor.pattern_name}; "
        f"{'with' if capture.has_rgb else 'no'} RGB frame",
        "Turned": header.angles_by_hand and "by hand, so the angles were not measured",
        "Ending": f"{capture.ending}. {capture.ending_detail}".strip(". "),
        "Exposure": f"{exposure.exposure_us / 1000:g} ms at gain {exposure.gain:g}",
        "Bracket": long
        and f"a second frame of {long.exposure_us / 1000:g} ms at each angle, "
        f"{capture.bracket_ratio:.3g} times as long",
        "Metered": area and "from {:.0%} across and {:.0%} down to {:.0%} and {:.0%}".format(*area),
        "Drift": capture.drift is not None and f"{capture.drift:+.2%} at the repeated angle",
        "Zero": zero_text(header),
        "Verdict": verdict,
        "Devices": "; ".join(f"{d.model} {d.serial}" for d in (header.camera, header.mount)),
        "Turntable": header.turntable and f"{header.turntable.reached_deg:.2f}°",
        **_scene_rows(review.scene),
        "Review": review.decision != "unreviewed" and f"{review.decision} {review.reason}",
        "Log": capture.log and retries + capture.log[-1],
    }


def shot_rows(shot: "Shot", review: "Review") -> DetailRows:
    header, spread_us = shot.header, max(shot.start_offsets_us) - min(shot.start_offsets_us)
    calibration = header.calibration and header.calibration.calibration_id
    times_ms = ", ".join(f"{exposure.exposure_us / 1000:g}" for exposure in shot.exposures)
    return {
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


def maps_rows(path: Path | str, info: "StackInfo", shape: tuple[int, ...]) -> DetailRows:
    from ..core.findings import verdict_of

    height_px, width_px, channels = shape
    angles = [degrees_text(angle) for angle in info.angles_deg]
    if info.frame_names and not info.method:
        angles = [f"{name} = {angle}" for name, angle in zip(info.frame_names, angles, strict=True)]
    uncalibrated = "none: angles are the mount's own" if info.capture_id else ""
    return {
        "Maps": f"{path} ({width_px} × {height_px} px, {'colour' if channels == 3 else 'grey'})",
        "Data": "; ".join([_PREDICTED] * info.predicted + [SIMULATED] * info.simulated),
        "Source": info.source,
        "Method": info.method,
        "Weights": info.weights,
        "Analyzers" if info.method else "Angles": angles
        and f"{len(angles)} used: {shortened(angles)}",
        "Left out": shortened(info.files_left_out),
        "Levels": f"black {info.black_dn:g}, white {info.white_dn:g}",
        "Applied": "; ".join(info.applied or ["sRGB curve undone"] * info.srgb_undone),
        "Calibration": uncalibrated if info.calibration == "none" else info.calibration,
        "Verdict": not info.predicted and verdict_of(info.findings),
    }
