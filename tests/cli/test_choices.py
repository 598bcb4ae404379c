"""What was chosen for a capture holds until it is chosen anew."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from doubles.projects import SAMPLES, sample_shot, sweep
from helpers import angle_error_deg, quick_rig

from stokeslab.acquisition import open_rig, take_ground_truth
from stokeslab.core import Imperfections, RunControl, Settings, SweepCalibration
from stokeslab.export import maps_for, reconstruct_shot
from stokeslab.export.processing.inspection import inspect_file
from stokeslab.export.sets import open_set
from stokeslab.reconstruction import fit_stack
from stokeslab.reconstruction.rig.network.inference import SHIPPED
from stokeslab.storage import (
    Capture,
    Shot,
    open_stack,
    read_maps,
    save_calibration,
    save_settings,
    write_maps,
)
from stokeslab.storage.choices import read_choices

HERE = "--workers", 1
SAME_SEAT = Imperfections.ideal()
TURNED = SweepCalibration(calibration_id="turned", zero_deg=8, clockwise=True, black_dn=60)


def made(run, *words, **options):
    return run("batch", *words, *HERE, "--json", **options)["made"]


def exported(run, *words):
    run("export", "p", "-o", "set", "--whole", "--no-audit", "--force", *HERE, *words)
    found = open_set("set")
    return found.read_truth(found.samples[0])


def assert_same_angles(first, second):
    assert np.median(angle_error_deg(np.degrees(first.aolp), np.degrees(second.aolp))) < 0.01


@pytest.fixture
def shot(run):
    Path("p").mkdir()
    return Shot(sample_shot("p/s.h5"))


def weaker_analyzer(shot):
    own = shot.header.calibration
    cameras = (own.cameras[0].model_copy(update={"efficiency": 0.8}), *own.cameras[1:])
    return own.model_copy(update={"cameras": cameras, "calibration_id": "weaker"})


def test_a_sweeps_choices_outlive_their_file_the_maps_a_rename_and_archiving(run):
    capture = sweep("p/a.h5")
    own = read_maps("p/a.maps.h5")
    assert made(run, "p") == 0
    assert not list(Path("p").glob("*.json"))
    save_calibration("c.json", TURNED)
    made(run, "p", "--calibration", "c.json", "--no-correct", "--dry-run")
    assert_same_angles(maps_for(capture), own)
    assert made(run, "p", "--calibration", "c.json", "--no-correct") == 1
    chosen = read_maps("p/a.maps.h5")
    assert chosen.info.angles_deg == pytest.approx(8 - capture.reached_deg)
    save_calibration("c.json", SweepCalibration(calibration_id="turned"), overwrite=True)
    assert made(run, "p") == 0

    Path("p/a.maps.h5").unlink()
    Path("p/a.h5").rename("p/b.h5")
    run("stokes", "p/b.h5", "-o", "elsewhere.h5", "--no-pictures")
    run("archive", "p", "-o", "archive", *HERE)
    assert made(run, "archive") == 1
    for maps in (
        read_maps("elsewhere.h5"),
        read_maps("archive/b.maps.h5"),
        inspect_file(Path("p/b.h5"), lambda *_: None, RunControl()).maps,
        maps_for(Capture("p/b.h5")),
    ):
        np.testing.assert_array_equal(maps.stokes, chosen.stokes)
    assert_same_angles(exported(run), chosen)
    assert_same_angles(exported(run, "--as-taken"), own)
    assert made(run, "p", "--as-taken") == 1
    assert made(run, "p") == 0
    np.testing.assert_array_equal(read_maps("p/b.maps.h5").stokes, own.stokes)


def test_stokes_chooses_only_when_it_writes_the_captures_own_maps(run):
    capture = sweep("p/a.h5")
    flags = "--black", 50, "--no-correct", "--no-pictures", "--force"
    run("stokes", "p/a.h5", "-o", "trial.h5", *flags)
    assert read_choices(capture).is_empty
    run("stokes", "p/a.h5", "-o", "p/a.maps.h5", *flags)
    assert made(run, "p", "--force") == 1
    info = read_maps("p/a.maps.h5").info
    assert (info.black_dn, info.corrections) == (50, None)


def test_a_calibration_that_does_not_fit_is_not_remembered(run, shot):
    capture = sweep("p/a.h5")
    save_calibration("sweep.json", TURNED.model_copy(update={"serials": ("other", "mount")}))
    save_calibration("rig.json", weaker_analyzer(shot).model_copy(update={"width_px": 999}))
    words = "--calibration", "sweep.json", "--calibration", "rig.json", *HERE, "--json"
    assert len(run("batch", "p", *words, exit_code=1)["problems"]) == 2
    assert read_choices(capture).is_empty and read_choices(shot).is_empty


def test_a_damaged_record_is_named_rather_than_dropped(run):
    sweep("p/a.h5")
    made(run, "p", "--no-correct")
    Path("p/a.choices.json").write_text("{")
    assert "a.choices.json is damaged" in run("batch", "p", *HERE, exit_code=1).stderr
    assert made(run, "p", "--as-taken") == 1


def test_a_shots_calibration_disparity_and_weights_outlive_their_files(run, shot):
    Path("mine").mkdir()
    save_calibration("mine/c.json", weaker_analyzer(shot))
    np.save("mine/d.npy", np.full(shot.header.region.shape, 2.5, np.float32))
    shutil.copy(SHIPPED, "mine/own.onnx")
    given = "--calibration", "mine/c.json", "--disparity", "mine/d.npy"
    run("reconstruct", "p/s.h5", "-o", "p/s.maps.h5", *given, "--no-pictures")
    assert made(run, "p", "--weights", "mine/own.onnx", "--force") == 1
    chosen = read_maps("p/s.maps.h5")
    assert (chosen.info.calibration, chosen.info.weights[:8]) == ("weaker", "own.onnx")
    assert (chosen.disparity == 2.5).all()
    shutil.rmtree("mine")
    assert made(run, "p") == 0
    Path("p/s.maps.h5").unlink()
    assert made(run, "p") == 1
    for maps in (read_maps("p/s.maps.h5"), reconstruct_shot(shot)):
        assert maps.info == chosen.info
        np.testing.assert_array_equal(maps.stokes, chosen.stokes)
    run("export", "p", "-o", "set", "--layout", "easypolar", "--with-retakes", "--no-audit", *HERE)
    assert (np.load(next(Path("set").rglob("dispM.npy"))) == 2.5).all()
    assert reconstruct_shot(shot, as_taken=True).info.calibration != "weaker"


def test_shots_follow_the_projects_method_until_one_is_chosen(run, shot):
    def method_after(in_project, *words):
        save_settings("p/settings.toml", Settings().changed(rig={"method": in_project}), True)
        made(run, "p", *words)
        return read_maps("p/s.maps.h5").info.method

    assert [method_after("prior"), method_after("refined")] == ["prior", "refined"]
    assert [method_after("refined", "--method", "prior"), method_after("refined")] == ["prior"] * 2


def test_choices_that_only_the_maps_hold_are_kept_but_for_the_plain_fit(run, shot):
    capture = sweep("p/a.h5")
    plain = fit_stack(open_stack(capture.path, calibration=TURNED), correct=False)
    write_maps("p/a.maps.h5", plain, overwrite=True)
    save_calibration("p/calibrations/old.json", weaker_analyzer(shot))
    disparity = np.full(shot.header.region.shape, 2.5, np.float32)
    before = reconstruct_shot(shot, weaker_analyzer(shot), "prior", disparity=disparity)
    write_maps("p/s.maps.h5", before)
    assert made(run, "p") == 1
    for path in ("p/a.maps.h5", "p/s.maps.h5", "p/calibrations/old.json"):
        Path(path).unlink()
    assert made(run, "p") == 2
    corrected = read_maps("p/a.maps.h5")
    assert corrected.info.corrections is not None
    assert (corrected.info.calibration, corrected.info.black_dn) == ("turned", 60)
    assert_same_angles(corrected, plain)
    np.testing.assert_array_equal(read_maps("p/s.maps.h5").stokes, before.stokes)


def test_maps_whose_calibration_is_gone_stay_until_it_is_given(run, shot):
    write_maps("p/s.maps.h5", reconstruct_shot(shot, weaker_analyzer(shot), "prior"))
    before = Path("p/s.maps.h5").read_bytes()
    assert "'weaker'" in run("batch", "p", *HERE).stderr
    assert "'weaker'" in run("batch", "p", "--force", *HERE, exit_code=1).stderr
    assert "'weaker'" in run("export", "p", "-o", "set", *HERE, exit_code=1).stderr
    assert Path("p/s.maps.h5").read_bytes() == before
    save_calibration("far/c.json", weaker_analyzer(shot))
    assert run("batch", "p", "--calibration", "far/c.json", *HERE, "--json")["warnings"] == []
    assert read_choices(shot).rig_calibration == weaker_analyzer(shot)


def test_the_sample_record_opens(run):
    shutil.copy(SAMPLES / "sweep-v1.h5", "a.h5")
    shutil.copy(SAMPLES / "choices-v1.json", "a.choices.json")
    info = maps_for(Capture("a.h5")).info
    assert (info.calibration, info.corrections) == ("turned", None)


def test_the_rigs_calibration_repairs_a_turned_truth_and_the_sweeps_turns_none(run):
    world = quick_rig(192)
    with open_rig(simulator=world) as bench:
        right = take_ground_truth(bench, Path("right/s.h5"))
        world.simulation = world.simulation.model_copy(update={"imperfections": SAME_SEAT})
        world.refit(30)
        turned = take_ground_truth(replace(bench, lends_truth=False), Path("p/s.h5"))
    true = right.read_truth()
    polarized = true.valid & (true.dolp > 0.2)

    def error_deg(truth):
        errors_deg = angle_error_deg(np.degrees(truth.aolp), np.degrees(true.aolp))
        return np.median(errors_deg[polarized])

    assert error_deg(turned.read_truth()) == pytest.approx(30, abs=1)
    assert turned.read_truth().verdict == "check"

    save_calibration("rig.json", right.header.calibration)
    run("batch", "p", "--calibration", "rig.json", "--method", "prior", *HERE)
    assert error_deg(turned.read_truth()) < 1
    assert turned.read_truth().verdict == "keep"
    Path("rig.json").unlink()
    Path("p/s.truth.h5").unlink()
    assert error_deg(exported(run)) < 1

    save_calibration("c.json", TURNED)
    run("batch", "right", "--calibration", "c.json", "--method", "prior", *HERE)
    assert error_deg(right.read_truth()) == 0


def test_a_truth_that_the_rig_cannot_give_a_zero_is_named_and_not_scored(run, monkeypatch):
    monkeypatch.setattr("stokeslab.reconstruction.rig.truth.LEAST_CELLS", 10**6)
    with open_rig(simulator=quick_rig(192)) as bench:
        take_ground_truth(bench, Path("p/s.h5"))
    assert "truth may be turned" in run("batch", "p", "--method", "prior", *HERE).stderr
    assert "truth is turned" in run("evaluate", "p", "p", exit_code=1).stderr


def test_plain_maps_that_nobody_chose_are_corrected_wherever_they_are_used(run):
    small = "--simulate", "--size", 128, "--angles", 36, "--no-pictures"
    run("sweep", "-o", "clean.h5", *small, "--no-rgb")
    run("sweep", "-o", "p/a.h5", *small, "--fault", "wander_px=2")
    capture, true = Capture("p/a.h5"), read_maps("clean.maps.h5")
    write_maps("p/a.maps.h5", fit_stack(capture, correct=False), overwrite=True)

    def error(maps):
        return np.abs(maps.dolp - true.dolp)[8:-8, 8:-8].mean()

    def viewed():
        return inspect_file(capture.path, lambda *_: None, RunControl()).maps

    plain = error(read_maps("p/a.maps.h5"))
    assert max(map(error, (viewed(), maps_for(capture), exported(run)))) < plain / 3
    assert made(run, "p") == 1
    assert error(read_maps("p/a.maps.h5")) < plain / 3
    assert made(run, "p", "--no-correct") == 1
    Path("p/a.maps.h5").unlink()
    assert error(viewed()) == error(maps_for(capture)) == plain
