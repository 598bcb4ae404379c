"""What a backup costs as its project grows, and what it costs a sweep that runs meanwhile."""

import os
import shutil
import tempfile
import time
import uuid
from pathlib import Path

from report import finish, report

from stokeslab.acquisition import open_bench, run_sweep
from stokeslab.core import Settings, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.export import Backup, choose_backup
from stokeslab.export.upkeep.backup_pass import BackupCopier
from stokeslab.storage import Project, Shot
from stokeslab.storage.review import change_review
from stokeslab.storage.shot_file import write_shot

SHOT = Shot(Path(__file__).parents[1] / "tests" / "samples" / "rig" / "shot-v1.h5")


def decision_cost_s(folder: Path, captures: int) -> float:
    project, frames = Project.open(folder / f"project-{captures}").folder, SHOT.read_frames()
    for number in range(captures):
        header = SHOT.header.model_copy(update={"capture_id": uuid.uuid4().hex})
        write_shot(project / f"{number}.h5", header, frames)
    choose_backup(project, folder / f"backup-{captures}")
    (copier := BackupCopier(project)).catch_up()
    change_review(Shot(project / "0.h5"), decision="kept")
    start_s = time.process_time()
    copier.catch_up()
    assert not copier.problem and (folder / f"backup-{captures}" / "0.review.json").exists()
    return time.process_time() - start_s


def sweep_s(path: Path) -> float:
    settings = Settings().changed(sweep={"angles": 36}, camera={"width_px": 256, "height_px": 256})
    with open_bench(settings, SimulatedBench(Simulation(size_px=256), realtime=True)) as bench:
        start_s = time.perf_counter()
        run_sweep(bench, path, settings)
        return time.perf_counter() - start_s


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    os.environ["STOKESLAB_HOME"] = name
    few_s, many_s = decision_cost_s(folder, 10), decision_cost_s(folder, 500)
    figure = f"{1e3 * few_s:.0f} ms among 10 captures, {1e3 * many_s:.0f} ms among 500"
    report("Backing up one decision", figure, "under 0.5 s", many_s < 0.5)
    project = Project.open(folder / "busy").folder
    sweep_s(project / "first.h5")  # compiles the fit
    alone_s = sweep_s(project / "alone.h5")
    for number in range(150):
        shutil.copy(project / "first.h5", project / f"copy-{number}.h5")
    choose_backup(project, folder / "busy-backup")
    with Backup(project) as backup:
        while not backup.status.is_known:
            time.sleep(0.1)
        beside_s = sweep_s(project / "beside.h5")
        is_busy = len(backup.status.unsafe_captures) > 1
    figure = f"{beside_s:.1f} s, against {alone_s:.1f} s alone"
    report(
        "A sweep beside a busy backup", figure, "within 5 %", is_busy and beside_s < 1.05 * alone_s
    )
finish()
