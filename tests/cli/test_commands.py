from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from helpers import small_world
from kernel_calls import lines_lacking, listed_for, recording_calls

from stokeslab.acquisition import bench
from stokeslab.app.cli import hooks as terminal_hooks
from stokeslab.app.cli.main import with_default_command
from stokeslab.app.kernels import DEMO_USES
from stokeslab.drivers import IdsCamera

SMALL = ("sweep", "-o", "a.h5", "--size", 48, "--angles", 8, "--no-pictures")


@pytest.mark.parametrize("command", ["window", "demo", "doctor", "sweep", "stokes", "info"])
def test_help_has_an_example(run, command):
    assert f"  stokeslab {command} " in run(command, "--help").stdout


def test_the_demo_ends_in_maps_and_pictures(run):
    with recording_calls() as calls:
        result = run("demo", "out", "--json")
    listed = listed_for(*DEMO_USES)
    assert not (lines := lines_lacking(calls, listed)), f"add to app/kernels.txt: {lines}"
    assert not (lines := lines_lacking(listed, calls)), f"move in app/kernels.txt: {lines}"
    assert (result["frames_done"], result["verdict"], result["simulated"]) == (180, "keep", True)
    assert {"overview", "rgb", "dolp", "aolp"} <= {
        p.stem for p in Path(result["pictures"]).iterdir()
    }
    assert "already exists" in run("demo", "out", exit_code=1).stderr


def test_flags_override_the_settings_file(run):
    Path("s.toml").write_text("[sweep]\nangles = 5\nrgb = false\n[camera]\nexposure_us = 9000")
    run(*SMALL, "--simulate", "--settings", "s.toml", "--object", "[red]cup")
    result = run("info", "a.h5", "--json")
    assert (result["kind"], result["frames_planned"], result["has_rgb"]) == ("sweep", 8, False)
    assert result["exposure"]["exposure_us"] == 9000
    assert "[red]cup" in run("info", "a.h5").stdout
    assert run("info", "a.maps.h5", "--json")["kind"] == "maps"


def test_stokes_writes_tiffs_and_overwrites_nothing_unasked(run):
    run(*SMALL, "--simulate")
    command = ("stokes", "a.h5", "-o", "new/m.h5", "--tiff", "--no-pictures")
    assert run(*command, "--json")["findings"] == []
    with h5py.File("new/m.h5") as maps:
        assert np.array_equal(tifffile.imread("new/m-tiff/s1.tif"), maps["stokes"][1])
    assert "--force" in run(*command, "--json", exit_code=1)["remedy"]
    run(*command[:4], "--no-pictures", "--force")
    assert not any(Path("new/m-tiff").iterdir())
    assert ".h5" in run("stokes", "a.h5", "-o", "m.tif", exit_code=1).stderr
    assert "input itself" in run("stokes", "a.h5", "-o", "a.h5", "--force", exit_code=1).stderr


@pytest.mark.parametrize(
    "words, cause",
    [
        (SMALL, "--port"),
        ((*SMALL, "--simulate", "--angles", "2"), "between 3 and"),
        ((*SMALL, "--simulate", "--size", "5000"), "does not fit"),
        ((*SMALL, "--simulate", "--exposure-us", "5"), "cannot expose"),
        ((*SMALL, "--simulate", "--gain", "100"), "no gain of 100"),
        ((*SMALL, "--seed", "3"), "--simulate"),
        ((*SMALL, "--resume"), "does not exist"),
        (("stokes", ".", "-o", "m.h5"), "no images"),
        (("info", "."), "cannot be read"),
    ],
)
def test_failures_name_the_cause_and_leave_nothing(run, words, cause):
    result = run(*words, exit_code=1)
    assert (cause in result.stderr, result.stdout) == (True, "")
    assert not any(Path().iterdir())


@pytest.mark.parametrize("keys, has_rgb", [("\n\n", True), ("s\n", False), ("", False)])
def test_the_operator_is_asked_at_the_keyboard(run, install_ids_double, monkeypatch, keys, has_rgb):
    world, confirm = small_world(size_px=48), terminal_hooks.confirm
    install_ids_double(world)
    monkeypatch.setattr(bench, "open_camera", lambda *_: IdsCamera(clock=world.clock))
    monkeypatch.setattr(bench, "open_rotator", lambda *_: world.open_mount())

    def obey_when_reminded(text):
        world.polarizer_fitted = "still in place" not in text
        return confirm(text)

    monkeypatch.setattr(terminal_hooks, "confirm", obey_when_reminded)
    assert "Remove the polarizer" in run(*SMALL, keys=keys).stderr
    assert run("info", "a.h5", "--json")["has_rgb"] is has_rgb


def test_doctor_gives_remedies_and_opens_no_port_unasked(run, monkeypatch):
    monkeypatch.setattr("serial.serial_for_url", lambda *_, **__: pytest.fail("a port was opened"))
    checks = run("doctor", "--json")["checks"]
    assert all(check["remedy"] for check in checks if check["status"] != "ok")
    assert "IDS camera" in {check["name"] for check in checks}
    report = Path(run("doctor", "--hardware", "--json", exit_code=1)["report"])
    assert "has not been named" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "words, first",
    [([], "window"), (["--simulate"], "window"), (["a.h5"], "window"), (["swep"], "swep")],
)
def test_the_window_is_the_default_command(words, first):
    assert with_default_command(words)[0] == first
