"""The commands on a bracketed capture."""

from pathlib import Path

import numpy as np

from stokeslab.export import run_study
from stokeslab.export.sets import open_set
from stokeslab.storage import Capture


def test_a_bracketed_sweep_is_described_archived_exported_and_studied(run):
    words = "sweep", "--simulate", "--size", 34, "--no-pictures", "-o"
    run(*words, "plain/a.h5")
    taken = run(*words, "p/a.h5", "--bracket", 8, "--metering-area", "0,0,1,0.9", "--json")
    assert (taken["frames_done"], taken["verdict"]) == (180, "keep")
    assert taken["settings"]["sweep"]["metering_area"] == [0, 0, 1, 0.9]
    assert f"{taken['bracket_ratio']:.3g} times as long" in run("info", "p/a.h5").stdout
    assert "Raw frames: 363" in run("verify", "p", "--workers", 1).stdout
    run("export", "p", "-o", "set", "--workers", 1, "--whole", "--splits", "100/0/0")
    assert len(open_set("set").samples) == 1
    plain, bracketed = (run_study(Path(name)).curves["dolp_deviation"] for name in ("plain", "p"))
    assert bracketed.mean[0] < 0.8 * plain.mean[0]
    run("archive", "p", "-o", "copy", "--workers", 1)
    frames = (Capture(f"{name}/a.h5").read_frame(179, long=True) for name in ("p", "copy"))
    assert np.array_equal(*frames)
    assert "from 2 to 64" in run(*words, "b.h5", "--bracket", 1.5, exit_code=1).output
