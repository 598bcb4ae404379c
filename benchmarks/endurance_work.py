"""Small pieces of lab work that can be broken off, and what must hold when they are."""

import logging
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from stokeslab.acquisition import Hooks, open_bench, open_rig, resume_sweep, run_sweep, take_shots
from stokeslab.acquisition.wizards.sweep import SweepWizard
from stokeslab.core import Settings, Simulation
from stokeslab.core.calibration_record import CalibrationRecord
from stokeslab.drivers import SimulatedBench, SimulatedRig
from stokeslab.export.sets import Recipe, export_set, is_set, open_set
from stokeslab.storage import Capture, Project, Shot, load_calibration
from stokeslab.storage.capture_writer import CaptureWriter
from stokeslab.storage.integrity import require_intact
from stokeslab.storage.records import load_record
from stokeslab.storage.review import change_review

SIDE_PX = 48
Note = Callable[[str], object]
"""Called with each thing that is finished, and so must not be lost."""

logging.getLogger("stokeslab").setLevel(logging.ERROR)


def small_settings(side_px: int = SIDE_PX, angles: int = 6) -> Settings:
    return Settings().changed(
        camera={"width_px": side_px, "height_px": side_px}, sweep={"angles": angles}
    )


def small_world(side_px: int = SIDE_PX) -> SimulatedBench:
    return SimulatedBench(Simulation(size_px=side_px))


def small_rig() -> SimulatedRig:
    return SimulatedRig(Simulation(size_px=SIDE_PX))


def leftovers(folder: Path) -> list[str]:
    return [path.name for path in folder.rglob(".*") if path.name != ".project.lock"]


def _frame_name(path: Path, pixels: np.ndarray) -> str:
    return f"{path.name} {zlib.crc32(pixels.astype('<u2').tobytes())}"


class Work(ABC):
    title: str

    @abstractmethod
    def run(self, folder: Path, note: Note) -> None:
        """Do it, or go on with it as an operator would."""

    @abstractmethod
    def held(self, folder: Path) -> set[str]:
        """Read every file, which raises if one is unreadable, and name what is finished."""

    def is_whole(self, folder: Path) -> bool:
        return True


class Capturing(Work):
    """A sweep with its review, a burst of shots, and a change of the settings."""

    title = "capture"

    def run(self, folder: Path, note: Note) -> None:
        project, write_frame = Project.open(folder, small_settings()), CaptureWriter.write_frame

        def write_and_note(writer: CaptureWriter, group: Any, index: int, taken: Any) -> None:
            write_frame(writer, group, index, taken)
            note(_frame_name(writer.path, taken.frame.pixels))

        sweep = next((e.path for e in project.entries() if isinstance(e.capture, Capture)), None)
        with (
            patch.object(CaptureWriter, "write_frame", write_and_note),
            open_bench(project.settings, small_world()) as bench,
        ):
            if sweep is None:
                with project.claim_names() as (sweep,):
                    run_sweep(bench, sweep, project.settings)
            elif Capture(sweep).ending != "completed":
                resume_sweep(bench, sweep)
        change_review(Capture(sweep), decision="kept")
        note(f"{sweep.name} kept")
        with open_rig(simulator=small_rig()) as rig, project.claim_names(2) as paths:
            take_shots(rig, paths, hooks=Hooks(on_stored=lambda path: note(path.name)))
        project.changed(goal=7).save_changes(project)
        note("goal 7")

    def held(self, folder: Path) -> set[str]:
        project = Project.open(folder, small_settings())
        found = {f"goal {project.record.goal}"}
        for path in folder.glob("*.h5"):
            require_intact(path)
        for entry in project.entries():
            found |= {entry.path.name, f"{entry.path.name} {entry.status}"}
            if isinstance(capture := entry.capture, Capture):
                extras = capture.read_repeat(), capture.read_rgb()
                frames = [*map(capture.read_frame, range(capture.frames_done))]
                frames += [extra.pixels for extra in extras if extra]
                found |= {_frame_name(entry.path, pixels) for pixels in frames}
            elif not isinstance(capture, Shot):
                raise ValueError(entry.problem)
        return found

    def is_whole(self, folder: Path) -> bool:
        sweep, *shots = (entry.capture for entry in Project.open(folder).entries())
        return isinstance(sweep, Capture) and sweep.done.all() and sweep.has_rgb and len(shots) >= 2


class Calibrating(Work):
    """The sweep's wizard. The rig's saves through the same code."""

    title = "calibration"
    side_px = 96

    def run(self, folder: Path, note: Note) -> None:
        settings = small_settings(self.side_px)
        with open_bench(settings, small_world(self.side_px)) as bench:
            wizard = SweepWizard(bench, folder, settings)
            for name in ("dark", "zero", "floor"):
                if name not in wizard.record.steps:
                    wizard.take(name)
                    note(name)
            note(wizard.publish().name)

    def held(self, folder: Path) -> set[str]:
        found: set[str] = set()
        for path in folder.glob("*.json"):
            if path.name.endswith(".record.json"):
                found |= set(load_record(path, CalibrationRecord).steps)
            else:
                found.add(f"{load_calibration(path).calibration_id}.json")
        return found


class Exporting(Work):
    """A set is made and then replaced, so that both are broken off."""

    title = "export"

    def __init__(self, project: Path) -> None:
        self._project = project
        with open_bench(simulator=small_world()) as bench:
            for name in "ab":
                run_sweep(bench, project / f"{name}.h5", small_settings())
        self._export(project / "set")
        self._expected = self._contents(project / "set")

    def run(self, folder: Path, note: Note) -> None:
        if not is_set(folder):
            self._export(folder)
        self._export(folder)

    def held(self, folder: Path) -> set[str]:
        for path in self._project.glob("*.h5"):
            require_intact(path)
        if is_set(folder) and not self.is_whole(folder):
            raise ValueError(f"{folder} has a manifest, but not the samples of an unbroken export")
        return set()

    def is_whole(self, folder: Path) -> bool:
        return self._contents(folder) == self._expected

    def _export(self, folder: Path) -> None:
        recipe = Recipe(with_retakes=True)
        if problems := export_set(
            self._project, folder, recipe, workers=1, overwrite=True
        ).problems:
            raise ValueError(problems)

    def _contents(self, folder: Path) -> dict[str, bytes]:
        paths = open_set(folder).manifest.paths
        return {relative: (folder / relative).read_bytes() for relative in paths}


def all_work(scratch: Path) -> list[Work]:
    """Each has run once, so that nothing is left to import or compile."""
    works = [Capturing(), Calibrating(), Exporting(scratch / "source")]
    for work in works:
        work.run(scratch / f"first {work.title}", lambda _: None)
    return works


def faults_after_break(work: Work, folder: Path, finished: set[str]) -> list[str]:
    """What is lost or unreadable now, and what is wrong once the work has been taken up again."""
    try:
        lost = finished - work.held(folder)
        work.run(folder, finished.add)
        lost |= finished - work.held(folder)
        faults = [f"lost: {name}" for name in lost] + ["not finished"] * (not work.is_whole(folder))
    except Exception as error:
        return [repr(error)]
    return faults + [f"left behind: {name}" for name in leftovers(folder)]
