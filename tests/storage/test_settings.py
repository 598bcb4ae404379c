import pytest

from stokeslab.core import InputError, Settings
from stokeslab.storage import load_settings, save_settings
from stokeslab.storage.sharing import merged


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "s.toml").write_bytes(text.encode(encoding))
    return load_settings(tmp_path / "s.toml")


def test_settings_survive_saving(tmp_path):
    settings = Settings().changed(mount={"port": r"\\.\COM12"}, sweep={"angles": [0, 60.5, 120]})
    save_settings(tmp_path / "s.toml", settings)
    assert load_settings(tmp_path / "s.toml") == settings


def test_drivers_options_survive_saving_and_the_changes_of_two_programs(tmp_path):
    def with_options(**options):
        return Settings().changed(camera={"options": options})

    before = with_options(a={"bin": 1, "old": True})
    theirs = with_options(a={"bin": 1, "old": True, "fan": False}, b={"mode": "Fast"})
    both = merged(theirs, before, with_options(a={"bin": 2}, c={"lag_s": 0.5}), "The settings")
    assert both == with_options(a={"bin": 2, "fan": False}, b={"mode": "Fast"}, c={"lag_s": 0.5})
    save_settings(tmp_path / "s.toml", both)
    assert load_settings(tmp_path / "s.toml") == both


def test_a_file_as_windows_users_type_it(tmp_path):
    text = (
        '[Camera]\r\nSerial = 4104\r\n[MOUNT]\r\naddress = 2\r\n[sweep]\r\nangles = "0:180:60"\r\n'
    )
    settings = load(tmp_path, text, "utf-8-sig")
    assert (settings.camera.serial, settings.mount.address) == ("4104", "2")
    assert settings.sweep.angles_deg == (0, 60, 120)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("[camera]\nexposure_ms = 5", "did you mean 'camera.exposure_us'"),
        ("[camra]\ngain = 2", "did you mean 'camera'"),
        ("port = 'COM3'", "did you mean 'mount.port'"),
        ("[camera]\ngain = 1,5", "line 2"),
        ("[camera]\ngain = nan", "camera.gain"),
        ("[camera]\ngain = 2\nGain = 3", "twice"),
        ("[mount]\nduty_cycle = 40", "mount.duty_cycle"),
        ("[sweep]\nangles = [0, 90, 180]", "2 distinct"),
        ("[sweep]\nangles = 1000000000", "between 3 and"),
        ("[sweep]\nangles = 4.5", "whole count"),
        ("format_version = 2", "Update stokeslab"),
        ('format_version = "1"', "should be the number 1"),
        ("[camera]\nexposure_us = true", "not true or false"),
        ("[camera]\ngain = 1e30", "camera.gain"),
        ("[sweep]\nangles = [0, 60, 1e30]", "in degrees"),
        ('[rig]\ncalibration = "C:\\new\\rig.json"', "rig.calibration: .* single quotes"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="nested"),
        pytest.param("#" * 2**20 + "\n", "over 1 MB", id="large"),
    ],
)
def test_mistakes_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, text)


def test_stray_spaces_and_a_name_that_begins_with_a_tilde(tmp_path):
    settings = load(tmp_path, "[mount]\nport = 'COM3 '\n[rig]\ncalibration = '~rig.json'")
    assert settings.mount.port == "COM3"
    assert settings.rig.calibration.endswith("rig.json")
