"""Files of every released format version open whole, and damaged ones are named."""

import errno
import os
import shutil
import threading
from pathlib import Path

import h5py
import numpy as np
import pytest

from stokeslab.core import InputError, Maps, StackInfo, StorageError
from stokeslab.export import reconstruct_shot
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import (
    Capture,
    Project,
    Shot,
    files,
    load_calibration,
    load_settings,
    read_maps,
    write_maps,
)
from stokeslab.storage.maps_file import write_maps_ahead
from stokeslab.storage.zero_history import ZeroHistory

SAMPLES = Path(__file__).parents[1] / "samples"


def test_version_1_samples():
    capture, maps = Capture(SAMPLES / "sweep-v1.h5"), read_maps(SAMPLES / "sweep-v1.maps.h5")
    assert (capture.frames_done, capture.ending) == (4, "completed")
    assert capture.header.scene.object == "sample é"
    assert capture.header.settings == load_settings(SAMPLES / "settings-v1.toml")
    assert capture.read_repeat().pixels.shape == (16, 16)
    with h5py.File(SAMPLES / "sweep-v1.rgb.h5") as retaken:
        assert np.array_equal(capture.read_rgb().pixels, retaken["rgb/frames"][0])
    assert maps.info.capture_id == capture.header.capture_id
    np.testing.assert_allclose(fit_stack(capture).stokes, maps.stokes, atol=1e-3)


def test_maps_have_the_documented_datasets(tmp_path):
    write_maps(tmp_path / "maps.h5", fit_stack(Capture(SAMPLES / "sweep-v1.h5")))
    with h5py.File(tmp_path / "maps.h5") as file:
        plane = ((16, 16), "float32")
        assert {name: (data.shape, data.dtype.name) for name, data in file.items()} == {
            "stokes": ((3, 16, 16, 3), "float32"),
            "valid": ((16, 16), "bool"),
            "stokes_error": ((16, 16, 3), "float32"),
            **dict.fromkeys(("dolp", "aolp", "residual"), plane),
            **dict.fromkeys(("dolp_error", "aolp_error", "dolp_unbiased"), plane),
        }
        assert (file.attrs["format_version"], file.attrs["simulated"]) == (1, True)
        assert "counter-clockwise" in file.attrs["angle_convention"]


def test_a_disk_failure_that_only_an_early_sync_hears_of_leaves_no_file(tmp_path, monkeypatch):
    maps, failed = read_maps(SAMPLES / "sweep-v1.maps.h5"), threading.Event()

    def fail_once(_):
        if not failed.is_set():
            failed.set()
            raise OSError(errno.EIO, "Input/output error")

    def late_info():
        assert failed.wait(60)
        return maps.info

    monkeypatch.setattr(files, "SYNC_FROM_BYTES", 0)
    monkeypatch.setattr(os, "fsync", fail_once)
    with pytest.raises(StorageError, match="cannot be written"):
        write_maps_ahead(tmp_path / "maps.h5", maps, late_info, overwrite=False)
    assert not list(tmp_path.iterdir())


def test_damaged_newer_and_wrong_files_are_named(tmp_path):
    copy = Path(shutil.copy(SAMPLES / "sweep-v1.h5", tmp_path))
    with pytest.raises(StorageError, match="never replace"):
        write_maps(copy, fit_stack(Capture(copy)), overwrite=True)
    with pytest.raises(InputError, match="is a sweep capture"):
        read_maps(copy)
    with h5py.File(copy, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match="newer stokeslab"):
        Capture(copy)
    copy.write_bytes(copy.read_bytes()[:-500])
    with pytest.raises(InputError, match="cut short"):
        Capture(copy)


def test_a_version_1_project(tmp_path):
    folder = Path(shutil.copytree(SAMPLES, tmp_path / "project"))
    (folder / "project-v1.json").rename(folder / "project.json")
    project = Project.open(folder)
    (entry,) = project.entries()
    assert (entry.status, entry.review.reason, entry.review.scene.pose) == (
        "rejected",
        "blur",
        "up",
    )
    assert project.next_capture() == (7, folder / "cup-0007.h5")
    (folder / "cup-0007.h5").touch()
    assert project.next_capture()[0] == 8


def test_version_2_findings_name_their_frames():
    findings = read_maps(SAMPLES / "findings" / "maps-v2.h5").info.findings
    assert [finding.frames for finding in findings] == [(1, 3), ("rgb",)]


def test_a_version_2_shot():
    shot = Shot(SAMPLES / "rig" / "shot-v2.h5")
    assert shot.header.failed_check.detail == "Left analyzer: It has turned."
    assert [finding.code for finding in shot.read_views().info.findings] == ["daily-check-failed"]
    assert Shot(SAMPLES / "rig" / "shot-v1.h5").header.failed_check is None


def test_a_version_1_shot_and_calibration():
    shot = Shot(SAMPLES / "rig" / "shot-v1.h5")
    assert shot.header.calibration == load_calibration(SAMPLES / "rig" / "calibration-v1.json")
    assert (shot.header.scene.object, shot.exposures[1].exposure_us) == ("sample é", 40_000)
    maps, stored = reconstruct_shot(shot), read_maps(SAMPLES / "rig" / "shot-v1.maps.h5")
    # The demosaic has changed since, so only each photosite's own colour is as it was.
    rows, columns = np.indices(maps.dolp.shape)
    own = rows, columns, rows % 2 + columns % 2
    np.testing.assert_allclose(maps.stokes[0][own], stored.stokes[0][own], atol=0.1)
    assert sorted(stored.planes) == [
        "aolp",
        "confidence",
        "depth",
        "disparity",
        "dolp",
        "normals",
        "valid",
    ]


def test_a_version_2_sweep_calibration_and_a_version_1_history_of_zeros():
    calibration = load_calibration(SAMPLES / "sweep-calibration-v2.json")
    (entry,) = ZeroHistory(SAMPLES / "v1.zeros.jsonl").entries()
    assert (calibration.seat.offset_deg, calibration.film.aolp_deg) == (30, 42)
    assert (entry.zero_deg, entry.seat, entry.films) == (12, calibration.seat, (calibration.film,))


def test_large_maps_open_whole_in_plain_h5py(tmp_path):
    rng = np.random.default_rng(0)
    stokes = rng.random((3, 400, 401, 3), np.float32)
    dolp, aolp, residual = rng.random((3, 401, 400), np.float32).transpose(0, 2, 1)
    maps = Maps(stokes, dolp, aolp, dolp > 0.5, residual, StackInfo(angles_deg=(0, 60, 120)))
    write_maps(tmp_path / "maps.h5", maps)
    with h5py.File(tmp_path / "maps.h5") as file:
        for name, values in ({"stokes": stokes} | maps.planes).items():
            assert file[name].dtype == values.dtype
            assert np.array_equal(file[name], values)
    assert np.array_equal(read_maps(tmp_path / "maps.h5").valid, maps.valid)
