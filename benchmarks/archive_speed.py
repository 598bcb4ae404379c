"""What checksums, verifying and archiving cost, in processor time, on 12 × 2500² frames."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from report import finish, report

from stokeslab.acquisition import open_bench, run_sweep
from stokeslab.core import Settings
from stokeslab.drivers import SimulatedBench
from stokeslab.export import archive_project, run_batch, verify_files
from stokeslab.storage.checksums import checksum


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start_s = time.process_time()
    return call(), time.process_time() - start_s


with tempfile.TemporaryDirectory() as folder:
    project, copy = Path(folder, "project"), Path(folder, "archive")
    settings = Settings().changed(sweep={"angles": 12})
    with open_bench(settings, SimulatedBench()) as bench:
        capture = run_sweep(bench, project / "a.h5", settings).capture
    frame = capture.read_frame(0)
    frame_ms = 50 * timed(lambda: [checksum(frame) for _ in range(20)])[1]
    report("A frame's checksum", f"{frame_ms:.1f} ms", "under 20 ms", frame_ms < 20)
    skipped, skip_s = timed(lambda: run_batch(project, workers=1))
    redo_s = timed(lambda: run_batch(project, force=True, workers=1))[1]
    figure = f"{skip_s:.2f} s, against {redo_s:.1f} s to make them"
    report("Skipping maps", figure, "less", skip_s < redo_s and not skipped.maps[0].reason)
    (project / "a.maps.h5").unlink()
    found, verify_s = timed(lambda: verify_files(project, workers=1))
    size_mb = capture.path.stat().st_size / 1e6
    report("Verifying", f"{size_mb / verify_s:.0f} MB/s", "intact", not found.problems)
    made, archive_s = timed(lambda: archive_project(project, copy, workers=1))
    figure = f"{size_mb / archive_s:.0f} MB/s, to {made.archive_bytes / made.source_bytes:.0%}"
    report("Archiving", figure, "verified", not made.problems)
finish()
