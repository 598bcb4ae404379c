"""What a project's library knows of each capture."""

import contextlib
import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from natsort import natsorted

from ..core.capture import Ending
from ..core.errors import InputError
from ..core.findings import Finding, Verdict, verdict_of
from ..core.model import Model
from ..core.rig import MIDDLE
from ..core.version import VERSION
from .capture_reader import Capture
from .files import reporting_read_errors
from .hdf import file_kind, open_hdf
from .offloaded import offload_of
from .owners import CAPTURE, suffix_of
from .review import Review, read_review
from .shot_file import AnyCapture, Shot, info_made_from, open_capture
from .side_files import maps_path_for, truth_path_for

Status = Literal["kept", "rejected", "partial", "unreviewed", "damaged"]


class ShotTrigger(Model):
    """What tells whether two shots are of one burst."""

    time_s: float
    frame_id: int
    """The middle camera's."""
    setup: str
    """A hash of what stays the same through a burst or a series."""


class CaptureSummary(Model):
    """Enough of a capture to list it without opening it."""

    kind: Literal["sweep", "shot"]
    created_utc: str
    simulated: bool
    calibrated: bool
    ending: Ending
    frames_done: int = 0
    frames_planned: int = 0
    has_rgb: bool = False
    offloaded: bool = False
    shape: tuple[int, int] = (0, 0)
    calibration_id: str = ""
    trigger: ShotTrigger | None = None
    truth_findings: tuple[Finding, ...] = ()
    has_old_maps: bool = False
    """Whether another version made its maps, so that this one may judge it otherwise."""


@dataclass(frozen=True)
class Entry:
    """One sweep or shot of a project. A damaged one has only its `problem`."""

    path: Path
    summary: CaptureSummary | None = None
    review: Review | None = None
    findings: tuple[Finding, ...] | None = None
    """None without maps that are up to date."""
    problem: str = ""
    has_truth: bool = False
    opened: AnyCapture | None = field(default=None, compare=False, repr=False)

    @property
    def capture(self) -> AnyCapture | None:
        """The opened capture. An entry from a `Listing` opens the file on every call."""
        if self.opened or self.review is None:
            return self.opened
        capture = open_capture(self.path)
        if capture.header.capture_id != self.review.capture_id:
            raise InputError(f"{self.path} is now another capture.", "Look at it again.")
        return capture

    @property
    def simulated(self) -> bool:
        """Whether a simulator took the capture. False for a damaged one."""
        return bool(self.summary and self.summary.simulated)

    @property
    def verdict(self) -> Verdict | None:
        return None if self.findings is None else verdict_of(self.findings)

    @property
    def status(self) -> Status:
        if self.summary is None or self.review is None:
            return "damaged"
        if self.review.decision == "unreviewed" and self.summary.ending != "completed":
            return "partial"
        return self.review.decision


def capture_paths(folder: Path) -> list[Path]:
    """The HDF5 files that may be captures, in natural name order."""
    with reporting_read_errors(folder):
        names = os.listdir(folder)  # noqa: PTH208 (a Path for every side file is slow)
    return [folder / name for name in natsorted(filter(may_be_capture, names))]


def may_be_capture(name: str) -> bool:
    return suffix_of(name) == CAPTURE


def read_entry(path: Path) -> Entry | None:
    """The entry of the capture at `path`; None for one of our files that is not a capture."""
    try:
        if (kind := file_kind(path)) not in ("sweep", "shot"):
            return None
        capture = Shot(path) if kind == "shot" else Capture(path)
        review = read_review(capture)
    except InputError as error:
        return Entry(path, problem=str(error))
    has_truth, findings = isinstance(capture, Shot) and capture.has_truth, findings_beside(capture)
    truth = info_made_from(capture, truth_path_for(path)) if has_truth else None
    summary = _summary(capture, truth.findings if truth else ())
    return Entry(path, summary, review, findings, "", has_truth, capture)


def _summary(capture: AnyCapture, truth_findings: tuple[Finding, ...]) -> CaptureSummary:
    sweep = capture if isinstance(capture, Capture) else None
    calibration = capture.header.calibration
    return CaptureSummary(
        kind="sweep" if sweep else "shot",
        created_utc=capture.header.created_utc,
        simulated=capture.header.simulated,
        calibrated=calibration is not None,
        # Only a damaged file has any other text, and that must not hide its frames.
        ending=capture.ending if capture.ending in get_args(Ending) else "failed",
        frames_done=sweep.frames_done if sweep else 0,
        frames_planned=sweep.frames_planned if sweep else 0,
        has_rgb=bool(sweep and sweep.has_rgb),
        offloaded=offload_of(capture.path) is not None,
        shape=capture.header.region.shape,
        calibration_id=calibration.calibration_id if calibration else "",
        trigger=_trigger(capture) if isinstance(capture, Shot) else None,
        truth_findings=truth_findings,
        has_old_maps=_is_old(maps_path_for(capture.path)),
    )


def _trigger(shot: Shot) -> ShotTrigger | None:
    """None for a damaged one, which reading its frames reports."""
    header = shot.header
    setup = header.serials, header.settings, header.scene, header.simulation, shot.exposures
    with contextlib.suppress(InputError), open_hdf(shot.path) as file:
        return ShotTrigger(
            time_s=float(file["time_s"][()]),
            frame_id=int(file["frame_id"][MIDDLE]),
            setup=hashlib.sha256(repr(setup).encode()).hexdigest()[:16],
        )
    return None


def _is_old(maps_path: Path) -> bool:
    with contextlib.suppress(InputError), open_hdf(maps_path, "maps") as file:
        return file.attrs["software_version"] != VERSION
    return False


def findings_beside(capture: AnyCapture) -> tuple[Finding, ...] | None:
    """The findings in a capture's maps; None unless those were made from all its frames."""
    info = info_made_from(capture, maps_path_for(capture.path))
    return info.findings if info else None
