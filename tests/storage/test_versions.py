"""Each kind of record changes on its own, and captures outlive changes to the settings."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from stokeslab.core import InputError, Settings
from stokeslab.core.calibration import RigCalibration, SweepCalibration
from stokeslab.core.capture import SweepHeader
from stokeslab.core.errors import NewerFormatError
from stokeslab.core.formats import Format, only_added
from stokeslab.storage import Capture, Shot, load_calibration, load_settings, save_calibration
from stokeslab.storage.checksums import checksum_of_attributes
from stokeslab.storage.project import ProjectRecord
from stokeslab.storage.records import load_record, save_record
from stokeslab.storage.shot_file import write_shot

SAMPLES = Path(__file__).parents[1] / "samples"


def with_step(monkeypatch, model, step):
    monkeypatch.setattr(model, "FORMAT", Format(*model.FORMAT.upgrades, step))


def sweep_with_settings(tmp_path, **sections):
    """As a stokeslab with other settings would have stored it."""
    path = Path(shutil.copy(SAMPLES / "sweep-v1.h5", tmp_path))
    with h5py.File(path, "r+") as file:
        settings = json.loads(file.attrs["settings"])
        for name, change in sections.items():
            settings[name] = change(settings.get(name))
        file.attrs["settings"] = json.dumps(settings)
        file.attrs["crc32"] = np.uint32(checksum_of_attributes(file.attrs))
    return path


def test_a_step_upgrades_its_own_kind_once_and_no_other(tmp_path, monkeypatch):
    goal = load_record(SAMPLES / "project-v1.json", ProjectRecord).goal
    with_step(monkeypatch, ProjectRecord, lambda old: old | {"goal": 2 * old["goal"]})
    save_record(tmp_path / "project.json", load_record(SAMPLES / "project-v1.json", ProjectRecord))
    assert load_record(tmp_path / "project.json", ProjectRecord).goal == 2 * goal
    save_calibration(tmp_path / "c.json", load_calibration(SAMPLES / "sweep-calibration-v1.json"))
    stored = json.loads((tmp_path / "c.json").read_text())
    assert stored["format_version"] == SweepCalibration.FORMAT.version
    monkeypatch.undo()
    with pytest.raises(NewerFormatError, match="made by a newer stokeslab"):
        load_record(tmp_path / "project.json", ProjectRecord)


def test_an_embedded_record_is_upgraded_once_too(tmp_path, monkeypatch):
    gain = Shot(SAMPLES / "rig" / "shot-v1.h5").header.calibration.gain
    with_step(monkeypatch, RigCalibration, lambda old: old | {"gain": old["gain"] + 1})
    shot = Shot(SAMPLES / "rig" / "shot-v1.h5")
    write_shot(tmp_path / "shot.h5", shot.header, shot.read_frames())
    assert Shot(tmp_path / "shot.h5").header.calibration.gain == gain + 1
    monkeypatch.undo()
    with pytest.raises(NewerFormatError, match=r"shot\.h5 was made by a newer stokeslab"):
        Shot(tmp_path / "shot.h5")


def test_a_header_is_upgraded(monkeypatch):
    with_step(monkeypatch, SweepHeader, lambda old: old | {"capture_id": old["kind"]})
    assert Capture(SAMPLES / "sweep-v1.h5").header.capture_id == "sweep"


def test_a_capture_outlives_keys_that_came_and_went_and_tighter_limits(tmp_path):
    path = sweep_with_settings(
        tmp_path,
        lamp=lambda _: {"watts": 60},
        camera=lambda old: old | {"binning": 2},
        sweep=lambda old: {"angles": old["angles"], "retries": 99, "order": "random"},
        mount=lambda old: old | {"duty_cycle": 0.9, "zero_deg": 12.0},
        rig=lambda _: {"strobe_line": "Line2", "supply_3v3": True},
    )
    capture = Capture(path)
    settings = capture.header.settings
    assert (settings.sweep.retries, settings.mount.duty_cycle) == (99, 0.9)
    assert settings.sweep.settle_ms == Settings().sweep.settle_ms
    np.testing.assert_allclose(capture.info.angles_deg, capture.reached_deg - 12)
    assert settings.changed(mount={"zero_deg": "3"}).mount.zero_deg == 3
    with pytest.raises(InputError, match="retries"):
        settings.changed(sweep={"retries": 98})


def test_one_step_renames_a_key_in_captures_and_in_settings_files(tmp_path, monkeypatch):
    def rename(old):
        old["mount"]["zero_deg"] = old["mount"].pop("offset_deg")
        return old

    with_step(monkeypatch, Settings, rename)
    path = sweep_with_settings(tmp_path, mount=lambda _: {"offset_deg": 7.0})
    (tmp_path / "settings.toml").write_text("format_version = 1\n[mount]\noffset_deg = 7")
    assert Capture(path).header.settings.mount.zero_deg == 7
    assert load_settings(tmp_path / "settings.toml").mount.zero_deg == 7


def test_settings_of_a_newer_version_or_of_the_wrong_type_are_not_guessed_at(tmp_path):
    newer = Format(*Settings.FORMAT.upgrades, only_added).version
    with pytest.raises(NewerFormatError):
        Capture(sweep_with_settings(tmp_path, format_version=lambda _: newer))
    with pytest.raises(InputError, match="damaged"):
        Capture(sweep_with_settings(tmp_path, mount=lambda _: {"zero_deg": "left"}))
