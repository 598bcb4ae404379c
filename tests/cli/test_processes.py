"""What only a process of its own can show: kills, Ctrl-C, and what gets imported."""

import os
import signal
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest
from helpers import LANDING_DEG

from stokeslab.storage import read_maps

COMMAND = (sys.executable, "-m", "stokeslab.app.cli")
SWEEP = ("sweep", "-o", "a.h5", "--no-pictures")


def start_sweep(*flags, **options):
    """Returns once some frames are done; it would go on for seconds."""
    command = [*COMMAND, *SWEEP, "--simulate", "--size", "128", "--seed", "5", *flags]
    process = subprocess.Popen(
        command, stderr=subprocess.PIPE, encoding="utf-8", errors="replace", **options
    )
    assert any(line.startswith("Sweeping") for line in process.stderr)
    return process


@pytest.mark.parametrize("delay_s", [0.02, 0.15])
def test_a_killed_sweep_opens_in_plain_h5py_and_resumes(run, delay_s):
    with start_sweep("--angles", "900") as process:
        time.sleep(delay_s)
        process.kill()
    with h5py.File("a.h5") as file:
        done = file["done"][:] == 1
        frames = file["frames"][:][done]
        assert file["ending"][()] == b"unfinished"
        misses_deg = np.abs(file["reached_deg"][:] - file["commanded_deg"][:])
        assert misses_deg[done].max(initial=0) < LANDING_DEG
    assert frames.min(initial=64) > 50  # unwritten space would read 0
    assert run("info", "a.h5", "--json")["frames_done"] == len(frames) < 900
    assert run(*SWEEP, "--resume", "--json")["frames_done"] == 900
    with h5py.File("a.h5") as file:
        assert np.array_equal(file["frames"][:][done], frames)


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_keeps_the_frames_and_says_how_to_go_on(run):
    def heed():  # a suite that is run in the background hands down an ignored Ctrl-C
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with start_sweep("--realtime", preexec_fn=heed) as process:
        process.send_signal(signal.SIGINT)
        message = process.stderr.read()
    assert process.returncode == 130
    assert "--resume" in message
    assert "Traceback" not in message
    result = run("info", "a.h5", "--json")
    assert (result["ending"], result["frames_done"] >= 1) == ("cancelled", True)


@pytest.mark.parametrize(
    "imports, unwanted",
    [
        ("app.cli", "numpy pydantic PySide6"),
        ("acquisition export", "PySide6 ids_peak matplotlib torch"),
        ("export.upkeep.verification export.upkeep.archive", "numba cv2 tifffile"),
        ("app.gui.window", "torch"),
    ],
)
def test_heavy_packages_load_only_when_needed(tmp_path, imports, unwanted):
    code = "".join(f"from stokeslab.{name} import *; " for name in imports.split())
    code += "import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path).split()
    assert not set(loaded) & set(unwanted.split())


def test_a_refit_with_stored_kernels_starts_no_compiler_and_no_plotting(run):
    run("sweep", "--simulate", "--size", 64, "--angles", 12, "-o", "a.h5", "--no-pictures")
    run("stokes", "a.h5", "-o", "compiled.h5")
    words = ["-X", "importtime", "-m", "stokeslab.app.cli", "stokes", "a.h5", "-o", "b.h5"]
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numba" in loaded
    assert not loaded & {"numba.np.linalg", "scipy.linalg", "scipy.special", "matplotlib", "rich"}
    assert np.array_equal(read_maps("b.h5").stokes, read_maps("compiled.h5").stokes)
