"""A rejection, a new calibration or a correction reaches everything that is made afterwards."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from doubles.projects import sweep

from stokeslab.export.sets import open_set
from stokeslab.storage import Shot, read_maps, save_calibration
from stokeslab.storage.review import change_review

HERE = "--workers", 1
TRUTH = "--simulate", "--size", 160, "--ground-truth", 4


def test_a_new_dark_level_reaches_the_ground_truth(run):
    run("shot", "-o", "true.h5", *TRUTH)
    good = Shot("true.h5").header.calibration
    cameras = [one.model_copy(update={"dark_dn": (((0.0,) * 3,),)}) for one in good.cameras]
    save_calibration("good.json", good)
    save_calibration("bad.json", good.model_copy(update={"cameras": tuple(cameras)}))
    run("shot", "-o", "p/a.h5", *TRUTH, "--calibration", "bad.json")
    assert not run(
        "batch", "p", "--calibration", "good.json", "--method", "prior", *HERE
    ).stderr.count("Warning")
    true, found = read_maps("true.truth.h5"), read_maps("p/a.truth.h5")
    strong = true.valid & (true.dolp > 0.1)
    assert np.median(found.dolp[strong] / true.dolp[strong]) == pytest.approx(1, abs=0.015)
    assert run("batch", "p", "--dry-run", *HERE, "--json")["up_to_date"] == 2


def test_a_truths_corrections_damage_and_rejection_are_noticed(run):
    for name in "ab":
        run("shot", "-o", f"p/{name}.h5", *TRUTH)
    run("batch", "p", "--correct", "--method", "prior", *HERE)
    change_review(Shot("p/b.h5"), decision="rejected")
    assert [one["sample"] for one in run("evaluate", "p", "p", "--json")["samples"]] == ["a"]
    words = "export", "p", "-o", "set", "--no-audit", "--force", *HERE
    run(*words)
    assert open_set("set").manifest.captures[0].corrections is not None
    Path("p/a.truth-sweep.h5").unlink()
    Path("p/a.truth.h5").write_text("cut")
    assert "a.truth.h5" in run(*words, exit_code=1).stderr


def test_a_rejection_holds_for_every_copy_and_a_damaged_one_is_not_archived(run):
    first, _ = sweep("p/a.h5"), sweep("p/b.h5", 1)
    shutil.copytree("p", "copy")
    change_review(first, decision="rejected")
    left_out = run("batch", "copy", "p", "--dry-run", *HERE, "--json")["left_out"]
    assert [Path(path).name for path in left_out["rejected"]] == ["a.h5", "a.h5"]
    run("archive", "p", "-o", "archive", *HERE)
    Path("p/a.review.json").write_text("")
    run("archive", "p", "-o", "archive", *HERE, exit_code=1)
    assert "rejected" in Path("archive/a.review.json").read_text()


def test_the_border_that_aligning_the_rgb_frame_fills_is_masked(run):
    shifted = "--simulate", "--size", 128, "--angles", 24, "--fault", "rgb_shift_px=8"
    run("sweep", "-o", "p/a.h5", *shifted, "--no-pictures")
    run("export", "p", "-o", "set", "--correct", "--whole", "--with-retakes", "--no-audit", *HERE)
    made = open_set("set")
    mask, moved = made.read(made.samples[0])["mask"], made.manifest.captures[0].corrections
    assert moved["rgb_down_px"] < -7
    assert not mask[:7].any() and mask[9:, 2:-2].mean() > 0.95
