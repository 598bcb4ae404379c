"""Batch redoes exactly what is outdated."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from doubles.projects import flip_bit, sample_shot, sweep
from helpers import hooks_at_frame, quick_rig, small_settings, small_world

from stokeslab.acquisition import (
    Hooks,
    open_bench,
    open_rig,
    retake_rgb,
    run_sweep,
    take_ground_truth,
    take_shots,
)
from stokeslab.core import CancelledError, InputError, StorageError
from stokeslab.core.calibration import SweepCalibration
from stokeslab.export import Processing
from stokeslab.export.jobs import captures
from stokeslab.export.processing import derived_files, shots
from stokeslab.storage import Capture, Shot, read_maps, save_calibration, write_maps
from stokeslab.storage.review import read_review, write_review


@pytest.fixture
def redone(run):
    """Runs batch on the folder p, and returns why each maps file was made."""

    def batch(*flags):
        result = run("batch", "p", "--workers", 1, "--json", *flags)
        return {Path(one["path"]).name: one["reason"] for one in result["maps"] if one["reason"]}

    return batch


def test_what_outdates_a_sweeps_maps(run, redone, monkeypatch):
    sweep("p/a.h5")
    assert redone() == {}
    before = read_maps("p/a.maps.h5")
    for zero_deg in (10, 20):  # solved again under one name
        calibration = SweepCalibration(calibration_id="c", zero_deg=zero_deg)
        save_calibration("c.json", calibration, overwrite=True)
        for flags in (["--dry-run"], []):
            assert redone("--calibration", "c.json", *flags) == {"a.maps.h5": "other calibration"}
        assert redone("--calibration", "c.json") == {}
        turned = np.degrees(before.aolp - read_maps("p/a.maps.h5").aolp) % 180
        assert np.median(turned) == pytest.approx(zero_deg, abs=0.01)
    assert redone() == {}
    assert redone("--as-taken") == {"a.maps.h5": "other calibration"}

    assert redone("--no-correct") == {"a.maps.h5": "other options"}
    assert redone("--correct") == {"a.maps.h5": "other options"}
    assert redone("--correct", "--method", "prior") == {}
    with open_bench(small_settings(), small_world()) as bench:
        shutil.copy("p/a.maps.h5", "earlier.h5")
        assert retake_rgb(bench, "p/a.h5")  # which brings the maps up to date itself
    assert redone() == {}
    shutil.copy("earlier.h5", "p/a.maps.h5")
    assert redone() == {"a.maps.h5": "other RGB frame"}

    maps_path = Path("p/a.maps.h5")
    flip_bit(maps_path, "aolp")
    assert redone() == {"a.maps.h5": "damaged"}
    maps_path.write_bytes(maps_path.read_bytes()[:-100])
    assert redone() == {"a.maps.h5": "damaged"}
    sweep("q/a.h5")
    shutil.copy("q/a.maps.h5", maps_path)
    assert redone() == {"a.maps.h5": "of another capture"}
    assert redone("--force") == {"a.maps.h5": "forced"}
    monkeypatch.setattr(derived_files, "fit_stack", None)
    assert captures.maps_for(Capture("p/a.h5")).info == read_maps(maps_path).info
    monkeypatch.setattr(derived_files, "VERSION", "99")
    assert redone("--dry-run") == {"a.maps.h5": "other software version"}


def test_what_outdates_a_shots_maps_and_its_truth(run, redone):
    with open_rig(simulator=quick_rig(192)) as bench:
        shot = take_ground_truth(bench, Path("p/s.h5"))
    truth = shot.read_truth()
    assert redone("--method", "prior") == {"s.maps.h5": "missing"}
    assert redone("--method", " PRIOR") == {}
    assert redone("--method", "refined", "--dry-run") == {"s.maps.h5": "other method"}
    own = shot.header.calibration
    save_calibration("same.json", own)
    assert redone("--method", "prior", "--calibration", "same.json") == {}
    cameras = (own.cameras[0].model_copy(update={"efficiency": 0.9}), *own.cameras[1:])
    save_calibration("again.json", own.model_copy(update={"cameras": cameras}))
    assert redone("--method", "prior", "--calibration", "again.json", "--dry-run") == dict.fromkeys(
        ("s.maps.h5", "s.truth.h5"), "other calibration"
    )
    Path("p/s.truth.h5").unlink()
    assert redone("--method", "prior") == {"s.truth.h5": "missing"}
    np.testing.assert_allclose(shot.read_truth().dolp, truth.dolp, atol=1e-3)
    assert run("verify", "p/s.h5", "--workers", 1, "--json")["frames"] == 3 + 16 + 1

    sample_shot("p/s.h5")  # another shot under the name
    assert captures.truth_for(Shot("p/s.h5")) is None
    Path("p/s.truth.h5").unlink()
    assert captures.truth_for(Shot("p/s.h5"), Processing()) is None

    fingerprints = []
    for content in (b"first", b"trained again"):
        Path("network.onnx").write_bytes(content)
        fingerprints.append(shots.made_from(own, None, "network.onnx"))
    assert fingerprints[0] != fingerprints[1]


def test_a_truth_outlives_a_retake_that_stopped_and_goes_with_its_shot(redone):
    world = quick_rig(192)

    def fit_but_never_remove(prompt):
        world.polarizer_fitted = True
        return prompt.action == "fit"

    with open_rig(simulator=world) as bench:
        shot = take_ground_truth(bench, Path("p/s.h5"))
        before, hooks = shot.read_truth(), Hooks(ask=fit_but_never_remove)
        with pytest.raises(CancelledError):
            take_ground_truth(bench, shot.path, angles=6, hooks=hooks, overwrite=True)
    assert redone("--method", "prior") == {"s.maps.h5": "missing"}
    assert captures.truth_for(shot).info == before.info

    Path("p/s.truth.h5").write_bytes(Path("p/s.truth.h5").read_bytes()[:20_000])
    with pytest.raises(InputError, match="cut short"):
        shot.read_truth()
    with open_bench(small_settings(), small_world()) as bench:
        maps = run_sweep(bench, shot.path, small_settings(angles=4), overwrite=True).maps
        retake_rgb(bench, shot.path)
    assert {path.name for path in Path("p").glob("*.h5")} == {"s.h5", "s.maps.h5", "s.rgb.h5"}
    with pytest.raises(StorageError, match="never replace"):
        write_maps("p/s.rgb.h5", maps, overwrite=True)
    with open_rig(simulator=quick_rig(64)) as bench:
        take_shots(bench, shot.path, overwrite=True)
    assert [path.name for path in Path("p").glob("*.h5")] == ["s.h5"]


def test_maps_from_a_newer_version_are_left_as_they_are(run):
    sweep("p/a.h5")
    with h5py.File("p/a.maps.h5", "r+") as file:
        file.attrs["format_version"] = 99
    before = Path("p/a.maps.h5").read_bytes()
    for flags in ([], ["--force"]):
        assert "newer stokeslab" in run("batch", "p", "--workers", 1, *flags, exit_code=1).stderr
    assert Path("p/a.maps.h5").read_bytes() == before


def test_no_calibration_that_is_given_goes_unused():
    calibration = SweepCalibration(calibration_id="c")
    assert Processing([calibration]).calibration_of(SweepCalibration) is calibration
    for name in ("c.json", Path("c.json"), ["c.json"]):
        with pytest.raises(InputError, match="are loaded"):
            Processing(name)


def test_damaged_captures_are_listed_at_the_end(run):
    for name in "abcd":
        rejected = sweep(f"p/{name}.h5")
        Path(f"p/{name}.maps.h5").unlink()
    write_review(rejected, read_review(rejected).model_copy(update={"decision": "rejected"}))
    with pytest.raises(CancelledError):
        sweep("p/e.h5", hooks=hooks_at_frame(2, lambda hooks: hooks.control.cancel()))
    Path("p/a.h5").write_bytes(Path("p/a.h5").read_bytes()[:9000])
    flip_bit("p/b.h5", "frames", 0.55)
    result = run("batch", "p", "p/c.h5", "--workers", 1, exit_code=1)
    assert "Maps made: 1 (missing: 1)\nLeft out: 2 (rejected: 1, partial: 1)" in result.stdout
    cut, rotten = result.stderr.splitlines()[-2:]
    assert ("a.h5 is cut short" in cut, "b.h5 is damaged: frame 3 " in rotten) == (True, True)
    assert [path.name for path in Path("p").glob("*.maps.h5")] == ["c.maps.h5"]
    Path("empty").mkdir()
    for words, cause in (
        (["empty"], "holds no capture"),
        (["p", "--method", "best"], "not a method"),
        (["p", "--weights", "none.onnx"], "cannot be read"),
        (["p", "--workers", 0], "no count"),
    ):
        assert cause in run("batch", *words, exit_code=1).stderr
