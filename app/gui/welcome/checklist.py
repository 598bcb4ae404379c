"""The steps from an empty window to a kept scene, each done or not as the project's data says."""

from collections.abc import Iterable
from dataclasses import dataclass

from ....core.wording import counted
from ....storage.entry import Entry
from ....storage.project import Project
from ..devices.controller import Instrument

_DEVICES = {"sweep": "the camera and the mount", "rig": "the three cameras"}
_WHY_CALIBRATE = {
    "sweep": "Five minutes, with a lens cap, a grey card and polarizing film.",
    "rig": "A quarter of an hour. Without it, shots have no maps.",
}
_HOW_TO_CAPTURE = {
    "sweep": "Frame and focus, then press Space. The polarizer turns by itself.",
    "rig": "Frame and focus, then press Space. The maps follow in the background.",
}


@dataclass(frozen=True)
class BenchFacts:
    """What the checklist must know of an instrument, beyond the project's files."""

    is_practice: bool
    is_connected: bool
    is_calibrated: bool
    has_shot_list: bool


@dataclass(frozen=True)
class ChecklistItem:
    name: str
    title: str
    is_done: bool
    detail: str
    action: str
    """The text of the button that leads there."""


def checklist(
    instrument: Instrument, project: Project | None, entries: Iterable[Entry], facts: BenchFacts
) -> list[ChecklistItem]:
    kind = "sweep" if instrument == "sweep" else "shot"
    ours = [
        entry
        for entry in entries
        if entry.summary and (entry.summary.kind, entry.simulated) == (kind, facts.is_practice)
    ]
    taken = sum(entry.summary.ending == "completed" for entry in ours if entry.summary)
    kept = sum(entry.status == "kept" for entry in ours)
    unfinished = [entry.path.stem for entry in ours if entry.status == "partial"]
    names = [entry.review.scene.object for entry in ours if entry.review]
    names.append(project.record.scene.object if project else "")
    named = next(filter(None, reversed(names)), "")
    rows = {
        "project": (
            "Start a project",
            project and project.folder.name,
            "A folder for your captures, with their settings and calibrations.",
            "New project…",
        ),
        "connect": (
            f"Connect {_DEVICES[instrument]}",
            facts.is_connected and ("Simulated" if facts.is_practice else "Connected"),
            "This project is for practice, so they are simulated."
            if facts.is_practice
            else "Plug them in, and close any other program that uses them.",
            "Connect",
        ),
        "calibrate": (
            f"Calibrate the {instrument}",
            facts.is_calibrated and "New captures are calibrated.",
            _WHY_CALIBRATE[instrument],
            "Calibrate",
        ),
        "describe": (
            "Name the object",
            "The shot list names it." if facts.has_shot_list else named,
            "Give every pose of one object the same name.",
            "Describe",
        ),
        "capture": (
            f"Take a {kind}",
            taken and f"{counted(taken, kind)} taken",
            f"{unfinished[-1]} is unfinished." if unfinished else _HOW_TO_CAPTURE[instrument],
            "Capture",
        ),
        "keep": (
            "Review it, and keep it",
            kept and f"{kept:,} kept",
            "The verdict says whether to retake it while the scene still stands.",
            "Review",
        ),
    }
    return [
        ChecklistItem(name, title, bool(done), done or advice, action)
        for name, (title, done, advice, action) in rows.items()
    ]
