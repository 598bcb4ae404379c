"""A shot list, unattended, under faults, kills and a backup disk that comes and goes.

Linux: endurance_campaign.py [ROWS]
"""

import contextlib
import io
import os
import random
import select
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from endurance_work import SIDE_PX, leftovers
from report import finish, report

from stokeslab.app.cli.main import app
from stokeslab.drivers import MountFault, SimulatedBench, SimulatedRig
from stokeslab.export import verify_files
from stokeslab.storage import Capture, Project, Shot
from stokeslab.storage.entry import Entry

ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 200
ANGLES = 6
FAULTS_PER_FRAME = 0.03
KILL_AFTER_FRAMES = 300
"""A run is killed after up to so many frames and a random instant more."""
OUTAGE_SHARE = 0.4


def write_list(path: Path) -> list[tuple[str, str]]:
    """Objects of four poses: in turn set by hand, on the turntable, and shot by the rig."""
    rows = [(f"object {index // 4 + 1}", str(index % 4 + 1)) for index in range(ROWS)]
    lines = ["Object;Pose;Instrument;Turntable"]
    for index, (name, pose) in enumerate(rows):
        kind = ("hand", "table", "hand", "rig", "table")[index // 4 % 5]
        angle_deg = 90 * (int(pose) - 1) if kind == "table" else ""
        lines.append(f"{name};{pose};{'rig' if kind == 'rig' else 'sweep'};{angle_deg}")
    path.write_text("\r\n".join(lines), encoding="utf-8-sig")
    return rows


def run_command(words: list[str], events: int, seed: int) -> int:
    """Run the command, with bad luck at random frames. Each frame and fault goes to `events`."""
    luck = random.Random(seed)
    sweep_expose, rig_expose = SimulatedBench.expose, SimulatedRig.expose

    def plug_in_later(world: SimulatedBench | SimulatedRig) -> None:
        """All cables are checked again and again, since a stage's fault waits for its move."""
        if "sleep" in vars(world.clock):
            return
        sleep, back_s = world.clock.sleep, world.clock.now_s() + luck.uniform(2, 60)

        def sleep_and_plug_in(*args: object) -> None:
            nonlocal back_s
            sleep(*args)
            if world.clock.now_s() > back_s:
                world.camera_plugged_in = world.sync_cable_in = True
                world.mount.plugged_in = world.table.plugged_in = True
                getattr(world, "unplugged", set()).clear()
                back_s = world.clock.now_s() + luck.uniform(2, 60)

        world.clock.sleep = sleep_and_plug_in

    def is_unlucky(chance: float) -> bool:
        os.write(events, b"f" if (unlucky := luck.random() < chance) else b".")
        return unlucky

    def expose_sweep(world: SimulatedBench, *args: object) -> np.ndarray:
        if is_unlucky(FAULTS_PER_FRAME):
            if (dice := luck.random()) < 0.75:
                stage = world.mount if dice < 0.6 else world.table
                stage.inject(luck.choice(list(MountFault)), times=luck.choice((1, 1, 5)))
            else:
                world.camera_plugged_in = False
            plug_in_later(world)
        return sweep_expose(world, *args)

    def expose_rig(world: SimulatedRig, *args: object) -> np.ndarray:
        if is_unlucky(2 * FAULTS_PER_FRAME):
            if luck.random() < 0.5:
                world.sync_cable_in = False
            else:
                world.unplugged.add(luck.choice(("left", "middle", "right")))
            plug_in_later(world)
        return rig_expose(world, *args)

    with (
        patch.object(SimulatedBench, "expose", expose_sweep),
        patch.object(SimulatedRig, "expose", expose_rig),
    ):
        return app(words, standalone_mode=False) or 0


class Disk:
    """The backup's disk, which goes by being renamed."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._away, self.outages = folder, folder.with_name("away"), 0
        folder.mkdir()

    def set_present(self, is_present: bool) -> None:
        if is_present and self._away.exists():
            self._away.rename(self._folder)
        elif not is_present and not self._away.exists():
            self._folder.rename(self._away)
            self.outages += 1


def run_forked(words: list[str], disk: Disk, log: Path, frames: float, seen: Counter[str]) -> int:
    """Kill the command and its backup after so many frames. Return its exit status."""
    reading, writing = os.pipe()
    seed = random.getrandbits(32)
    if (child := os.fork()) == 0:
        try:
            os.setsid()
            sys.stdout = sys.stderr = log.open("a", buffering=1, encoding="utf-8")
            os._exit(run_command(words, writing, seed))
        finally:
            traceback.print_exc()
            os._exit(2)
    os.close(writing)
    while frames > 0:
        if not select.select([reading], [], [], 1)[0]:
            continue
        if not (events := os.read(reading, 4096)):
            break
        frames -= len(events)
        seen["faults"] += events.count(b"f")
        if frames < float("inf") and random.random() < len(events) / 150:
            disk.set_present(random.random() > OUTAGE_SHARE)
    else:
        time.sleep(random.uniform(0, 0.3))  # so that the fit, the maps and the review are met too
        os.killpg(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.close(reading)
    return status


def standing(folder: Path) -> list[Entry]:
    return [entry for entry in Project.open(folder).entries() if entry.status != "rejected"]


def contents(entry: Entry) -> tuple[object, ...]:
    """The review, the findings and every frame."""
    capture = entry.capture
    if isinstance(capture, Shot):
        frames = [frame.pixels for frame in capture.read_frames().frames]
    else:
        assert isinstance(capture, Capture)
        frames = [*map(capture.read_frame, range(capture.frames_done))]
        frames += [extra.pixels for extra in (capture.read_repeat(), capture.read_rgb()) if extra]
    return entry.review, entry.findings, [pixels.tobytes() for pixels in frames]


def is_whole(entry: Entry) -> bool:
    summary = entry.summary
    if not summary or entry.status not in ("kept", "unreviewed") or entry.findings is None:
        return False
    return summary.kind == "shot" or (summary.frames_done, summary.has_rgb) == (ANGLES, True)


def endure(scratch: Path) -> None:
    project, backup, log = scratch / "project", scratch / "disk" / "backup", scratch / "log"
    rows, disk, seen = write_list(scratch / "list.csv"), Disk(backup.parent), Counter[str]()
    words = ["run", str(scratch / "list.csv"), "-o", str(project), "--backup", str(backup)]
    words += ["--simulate", "--size", str(SIDE_PX), "--angles", str(ANGLES)]
    while status := run_forked(words, disk, log, random.uniform(1, KILL_AFTER_FRAMES), seen):
        if status != -signal.SIGKILL:
            sys.exit(f"The campaign failed by itself:\n{log.read_text('utf-8')[-3000:]}")
        seen["kills"] += 1
    captures_before = len(Project.open(project).capture_paths())
    disk.set_present(True)
    status = run_forked(words, disk, log, float("inf"), seen)

    entries, text = standing(project), log.read_text("utf-8")
    captures = len(Project.open(project).capture_paths())
    taken = Counter((e.review.scene.object, e.review.scene.pose) for e in entries if e.review)
    once = sum(taken[row] == 1 for row in rows)
    figure = (
        f"{once}, after {seen['faults']} device faults, {text.count('being opened again')} "
        f"reopenings, {seen['kills']} kills and {disk.outages} outages of the backup's disk"
    )
    report(f"Of {ROWS} rows, those taken exactly once", figure, "all", once == len(entries) == ROWS)
    whole, kept = sum(map(is_whole, entries)), sum(entry.status == "kept" for entry in entries)
    figure = f"{whole}; {kept} kept themselves, and {captures - len(entries)} others were rejected"
    report("Those with all their frames and maps", figure, "all", whole == ROWS)
    copies = {entry.path.name: contents(entry) for entry in standing(backup)}
    same = sum(copies.get(entry.path.name) == contents(entry) for entry in entries)
    problems = verify_files([backup], workers=1).problems
    figure = f"{same}, and {len(problems)} of its files fail their checksums"
    report("Those that the backup holds alike", figure, "all", same == ROWS and not problems)
    added, litter = captures - captures_before, leftovers(project)
    figure = f"{added} and {len(litter)} {litter[:3] or ''}".strip()
    name = "Captures that one more run took, and temporary files left"
    report(name, figure, "0", status == added == len(litter) == 0)


def warm_up(scratch: Path) -> None:
    """Import and compile everything once, and not in every run."""
    (scratch / "first.csv").write_text("object,instrument\na,sweep\nb,rig", encoding="utf-8")
    words = ["run", str(scratch / "first.csv"), "-o", str(scratch / "first"), "--simulate"]
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        app([*words, "--size", str(SIDE_PX), "--angles", str(ANGLES)], standalone_mode=False)


random.seed(1)
cv2.setNumThreads(0)  # a thread pool does not survive a fork
with tempfile.TemporaryDirectory() as folder:
    os.environ["STOKESLAB_HOME"] = str(Path(folder, "home"))
    warm_up(Path(folder))
    endure(Path(folder))
finish()
