import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import LANDING_DEG, hooks_at_frame, malus_stack, small_settings, small_world

from stokeslab.acquisition import open_bench, run_sweep
from stokeslab.core import CancelledError, SceneDescription
from stokeslab.export import run_study
from stokeslab.storage import Capture
from stokeslab.storage.review import read_review, write_review


def sweep(path, angles=180, name="", seed=0, hooks=None, **options):
    settings = small_settings(34, angles, rgb=False, **options)
    with open_bench(settings, small_world(seed, 34)) as bench:
        scene = SceneDescription(object=name)
        return run_sweep(bench, path, settings, scene=scene, hooks=hooks).capture


def test_a_project_is_studied_and_what_is_left_out_is_counted(run):
    sweep("p/a.h5", name="=Tasse é")
    renamed = sweep("p/b.h5", name="typo", seed=1, order="interleaved")
    scene = SceneDescription(object="=TASSE  É ")
    write_review(renamed, read_review(renamed).model_copy(update={"scene": scene}))
    rejected = sweep("p/c.h5", 4)
    write_review(rejected, read_review(rejected).model_copy(update={"decision": "rejected"}))
    with pytest.raises(CancelledError):
        sweep("p/d.h5", hooks=hooks_at_frame(2, lambda hooks: hooks.control.cancel()))
    run("sweep", "-o", "p/e.h5", "--simulate", "--size", 64, "--angles", 8, "--order",
        "interleaved", "--no-rgb", "--no-pictures")  # fmt: skip
    assert Capture("p/e.h5").reached_deg[4] == pytest.approx(157.5, abs=LANDING_DEG)
    Path("p/f.h5").write_text("junk")
    shutil.copy("p/a.h5", "p/g.h5")
    before = set(Path("p").iterdir())
    result = run("study", "p", "-o", "out", "--json")
    assert set(Path("p").iterdir()) == before
    assert (len(result["stacks"]), result["objects"], result["simulated"]) == (2, 1, True)
    reasons = [reason for reason, paths in result["left_out"].items() for _ in paths]
    assert reasons == ["rejected", "partial", "unsuitable", "damaged", "repeated"]
    table = result["table"]
    assert 5 < table[0]["qu_deviation"] / table[4]["qu_deviation"] < 8.5
    assert table[0]["qu_deviation_low"] is None
    assert 4 < result["angles_needed"]["dolp"]["angles"] < 180
    rows = list(csv.DictReader(Path("out/study.csv").read_text().splitlines()))
    assert float(rows[1]["held_out_nrmse"]) == pytest.approx(table[1]["held_out_nrmse"], 1e-5)
    assert ",'=Tasse é," in Path("out/stacks.csv").read_text("utf-8-sig")
    assert "--force" in run("study", "p", "-o", "out", exit_code=1).stderr
    assert "hold 4 of the 180" in run("study", "p/e.h5", "-o", "x", exit_code=1).stderr
    assert "does not exist" in run("study", "p", "q", "-o", "x", exit_code=1).stderr

    np.save("b.npy", [renamed.read_frame(index) for index in range(180)])
    outside = run_study("b.npy", angles_deg=renamed.info.angles_deg, black_dn=64, white_dn=4095)
    np.testing.assert_allclose(outside.stacks[0].scores, run_study("p/b.h5").stacks[0].scores)


def test_outside_stacks_without_polarization(run):
    clean = malus_stack(range(181), np.full((33, 65, 3), 4000.0), 0, 0)
    for seed in range(2):
        np.save(f"{seed}.npy", np.random.default_rng(seed).poisson(clean).astype(np.uint16))
    assert "--angles" in run("study", "0.npy", "-o", "out", exit_code=1).stderr
    result = run("study", "0.npy", "1.npy", "-o", "out", "--angles", "0:181:1", "--dolp", 0.001)
    assert "2 stacks of 2 objects" in result.stdout
    assert "extrapolated" in result.stdout
    assert "no pixel has a DoLP over 0.05" in result.stdout
    assert "white level was taken as 4095" in result.stderr
