"""Sweeps and shots in one process, under random faults. Linux: endurance_faults.py [COUNT]"""

import random
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
from endurance_work import leftovers, small_rig, small_settings, small_world
from report import finish, report

from stokeslab.acquisition import Hooks, open_bench, open_rig, resume_sweep, run_sweep, take_shots
from stokeslab.acquisition.hooks import Progress
from stokeslab.core.errors import CancelledError, DeviceError
from stokeslab.drivers.simulated.ell14_emulator import MountFault
from stokeslab.storage import Capture
from stokeslab.storage.integrity import require_intact

COUNT = int(sys.argv[1]) if len(sys.argv) > 1 else 500
ANGLES = 6
BURST = 5
ANGLE_TOLERANCE_DEG = 0.3
settings, world, rig_world = small_settings(angles=ANGLES), small_world(), small_rig()
events: Counter[str] = Counter()


def until_done(attempt: Callable[[], None]) -> None:
    """After a failure the operator refits the polarizer, plugs everything in and reconnects."""
    for _ in range(20):
        try:
            return attempt()
        except (DeviceError, CancelledError):
            events["interruptions"] += 1
            world.clock.sleep(20)
        finally:
            world.camera_plugged_in = world.mount.plugged_in = rig_world.sync_cable_in = True
            world.polarizer_fitted = True
            world.mount.clear_faults()
            rig_world.unplugged.clear()
    sys.exit("The devices never recovered.")


def sweep(folder: Path) -> bool:
    """Whether every frame is there, at the angle at which the polarizer truly stood."""
    path, true_deg, promised = folder / "sweep.h5", {}, [0]

    def attempt() -> None:
        def bad_luck(progress: Progress) -> None:
            if progress.phase == "sweeping":
                promised[0] = progress.frames_done
            if (dice := random.random()) < 0.12:
                world.mount.inject(random.choice(list(MountFault)), times=random.choice((1, 1, 5)))
            elif dice < 0.135:
                world.camera_plugged_in = False
            elif dice < 0.15:
                hooks.control.cancel()
            events["faults"] += dice < 0.15

        hooks = Hooks(
            on_progress=bad_luck,
            on_frame=lambda frame: true_deg.update(
                {frame.pixels.tobytes(): world.mount.nominal_angle_deg}
            ),
        )
        with open_bench(settings, world) as bench:
            if path.exists():
                events["lost"] += max(promised[0] - Capture(path).frames_done, 0)
                resume_sweep(bench, path, hooks=hooks)
            else:
                run_sweep(bench, path, settings, hooks=hooks)

    until_done(attempt)
    capture = Capture(path)
    stood_deg = [true_deg[capture.read_frame(index).tobytes()] for index in range(ANGLES)]
    worst_deg = np.abs((capture.reached_deg - stood_deg + 180) % 360 - 180).max()
    return require_intact(path) == ANGLES + 2 and worst_deg < ANGLE_TOLERANCE_DEG


def burst(folder: Path) -> bool:
    paths = [folder / f"shot-{number}.h5" for number in range(BURST)]

    def attempt() -> None:
        missing, promised = [path for path in paths if not path.exists()], [0]

        def bad_luck(progress: Progress) -> None:
            promised[0] = progress.frames_done
            if (dice := random.random()) < 0.05:
                rig_world.sync_cable_in = False
            elif dice < 0.1:
                rig_world.unplugged.add(random.choice(("left", "middle", "right")))
            elif dice < 0.15:
                hooks.control.cancel()
            events["faults"] += dice < 0.15

        hooks = Hooks(on_progress=bad_luck)
        try:
            with open_rig(settings, rig_world) as bench:
                take_shots(bench, missing, settings, hooks=hooks)
        finally:
            events["lost"] += sum(not path.exists() for path in missing[: promised[0]])

    until_done(attempt)
    return all(require_intact(path) == 3 for path in paths)


random.seed(1)
process, samples, wrong = psutil.Process(), [], 0
with tempfile.TemporaryDirectory() as scratch:
    for index in range(COUNT):
        folder = Path(scratch, str(index))
        wrong += not (sweep(folder) and (index % BURST or burst(folder)) and not leftovers(folder))
        shutil.rmtree(folder)
        samples.append((process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()))

figure = (
    f"{wrong} and {events['lost']}, after {events['faults']} faults and stops, "
    f"which broke off {events['interruptions']} runs"
)
name = f"Of {COUNT} sweeps and {COUNT} shots, wrong or incomplete captures and lost frames"
report(name, figure, "0", wrong + events["lost"] == 0)
# The first fifth is left to the imports and the caches.
_, early, *_, late = (np.median(part, axis=0) for part in np.array_split(samples, 5))
for name, before, after, allowed in zip(
    ("Memory, MB", "Threads", "File handles"), early, late, (1.01, 1, 1), strict=True
):
    figure = f"{before:.4g} in the second fifth, {after:.4g} in the last"
    report(name, figure, "flat", after <= allowed * before)
finish()
