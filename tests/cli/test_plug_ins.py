"""Drivers from other packages, found through real entry points."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from helpers import angle_error_deg, small_rig, small_world

from stokeslab.acquisition import Hooks, Pose, open_bench, sweep_poses
from stokeslab.core import SceneDescription
from stokeslab.drivers import Ell14
from stokeslab.storage import Capture, Shot, load_settings, read_maps

SWEEP = ("sweep", "-o", "a.h5", "--size", 96, "--angles", 8, "--no-rgb", "--no-pictures")
ACME = ("--camera", "Acme", "--mount", "stage")
DRIVER = """
from stokeslab.core import Check
from stokeslab.drivers import *
class Driver({}):
    title = "Lab's"
    {}
"""


@pytest.fixture
def acme(site):
    return site.install_acme(small_world(seed=4, size_px=96))


def checks_of(run, *words, exit_code=0):
    checks = run("doctor", "--json", *words, exit_code=exit_code)["checks"]
    return {check["name"]: check for check in checks}


def test_the_manuals_camera_sweeps_and_recovers_the_planted_films(run, acme):
    run(*SWEEP, *ACME)
    maps, header = read_maps("a.maps.h5"), Capture("a.h5").header
    assert (header.camera.serial, header.settings.camera.driver) == ("A-17", "acme")
    assert not acme.is_open
    for patch in acme.world.sensor.scene.patches:
        window = patch.window(96)
        assert maps.dolp[window].mean() == pytest.approx(patch.dolp, abs=0.02)
        if patch.dolp:
            assert angle_error_deg(np.degrees(maps.aolp[window]), patch.aolp_deg).mean() < 0.5


def test_a_sweep_that_lost_its_camera_resumes_with_the_plug_ins_and_their_options(
    run, acme, monkeypatch
):
    Path("s.toml").write_text("[camera]\ndriver = 'acme'\n[camera.options.ACME]\nTimeout_s = 7")
    trigger, timeouts_s = acme.trigger, []

    def fail_at_100_deg(timeout_s):
        timeouts_s.append(timeout_s)
        acme.world.camera_plugged_in = not 100 < acme.world.mount.true_angle_deg < 120
        return trigger(timeout_s)

    with monkeypatch.context() as patch:
        patch.setattr(acme, "trigger", fail_at_100_deg)
        failed = run(*SWEEP, "--settings", "s.toml", "--mount", "stage", exit_code=1)
    assert "no longer answers" in failed.stderr
    assert min(timeouts_s) > 7
    assert Capture("a.h5").frames_done == 5
    acme.world.camera_plugged_in = True
    run("sweep", "-o", "a.h5", "--resume", "--no-pictures")
    assert Capture("a.h5").frames_done == 8


def test_a_plug_ins_rig_shoots(run, site, acme):
    acme.world = small_rig(32)
    opening = "def open(self, settings, *_): import acme; return acme.world.open_rig(settings)"
    site.install(
        "lab", DRIVER.format("RigDriver", opening), {"stokeslab.rigs": {"l": "lab:Driver"}}
    )
    run("shot", "-o", "a.h5", "--rig", "l")
    assert tuple(camera.serial for camera in Shot("a.h5").header.cameras) == acme.world.serials


def test_doctor_lists_plug_ins_and_runs_their_own_checks(run, site, acme):
    own = (
        "def open(self, *_): import acme; return acme.world.open_mount()\n    def self_test"
        "(self, mount, *_): yield Check(name='Own', status='ok', detail=mount.info.model)"
    )
    site.install(
        "lab", DRIVER.format("MountDriver", own), {"stokeslab.mounts": {"l": "lab:Driver"}}
    )
    Path("s.toml").write_text("[camera]\nwidth_px = 96\nheight_px = 96")
    checks = checks_of(
        run, "--hardware", "--settings", "s.toml", "--camera", "acme", "--mount", "l"
    )
    assert "acme-stokeslab 1.0" in checks["Plug-in acme"]["detail"]
    assert "A-17" in checks["Acme camera"]["detail"]
    assert (checks["Linearity"]["status"], checks["Own"]["detail"]) == ("ok", "Thorlabs ELL14")
    assert "Power cycle" not in checks


@pytest.mark.parametrize(
    "source, cause",
    [
        ("import a_missing_sdk", "No module named 'a_missing_sdk'"),
        ("raise SystemExit('no licence')", "no licence"),
        ("Driver = 3", "not a subclass of CameraDriver"),
        (DRIVER.format("MountDriver", "open = print"), "not a subclass of CameraDriver"),
        (DRIVER.format("CameraDriver", ""), "abstract"),
        (DRIVER.format("CameraDriver", "open, title = print, None"), "no title"),
    ],
)
def test_a_broken_plug_in_is_named_and_hinders_no_other(run, site, acme, source, cause):
    site.install("lab", source, {"stokeslab.cameras": {"bad": "lab:Driver"}})
    checks = checks_of(run)
    assert [checks[f"Plug-in {name}"]["status"] for name in ("bad", "acme")] == ["warn", "ok"]
    assert "'bad' of lab 1.0" in checks["Plug-in bad"]["detail"]
    assert cause in checks["Plug-in bad"]["detail"]
    assert cause in run(*SWEEP, "--camera", "bad", "--mount", "stage", exit_code=1).stderr


@pytest.mark.parametrize(
    "body, cause",
    [
        ("def open(self, *_): return 1 / 0", "'bad' failed (ZeroDivisionError"),
        ("def open(self, *_): pass", "not a Camera"),
        (
            "def open(self, *given):\n        from acme_stokeslab import AcmeDriver\n"
            "        camera = AcmeDriver().open(given[0], {'timeout_s': 1}, None)\n"
            "        del camera.sensor\n        return camera",
            "does not set sensor",
        ),
    ],
)
def test_a_driver_that_opens_no_whole_camera_is_named(run, site, acme, body, cause):
    source = DRIVER.format("CameraDriver", body)
    site.install("lab", source, {"stokeslab.cameras": {"bad": "lab:Driver"}})
    assert cause in run(*SWEEP, "--camera", "bad", "--mount", "stage", exit_code=1).stderr
    assert not acme.is_open
    assert not any(Path().iterdir())


@pytest.mark.parametrize(
    "spoil", [lambda raw: raw / 1.5, lambda raw: raw[2:], lambda raw: np.dstack([raw] * 3)]
)
def test_frames_that_are_no_raw_mosaic_of_the_region_are_refused(run, acme, monkeypatch, spoil):
    expose = acme.world.expose
    monkeypatch.setattr(acme.world, "expose", lambda *given: spoil(expose(*given)))
    assert "driver of the Acme 20 gave" in run(*SWEEP, *ACME, exit_code=1).stderr


def test_a_name_that_is_taken_never_decides_by_the_order_of_packages(run, site, acme):
    names = dict.fromkeys(("ids", "acme"), "acme_stokeslab:AcmeDriver")
    site.install("lab", "", {"stokeslab.cameras": names})
    assert "same name" in run(*SWEEP, *ACME, exit_code=1).stderr
    checks = checks_of(run)
    assert ("IDS camera" in checks, checks["Plug-in ids"]["status"]) == (True, "warn")


@pytest.mark.parametrize(
    "settings, cause",
    [
        ("driver = 'acne'", "Choose one of: ids, flir, basler, acme"),
        ("driver = 'acme'\noptions.acme.timeout = 1", "did you mean 'timeout_s'"),
        ("driver = 'acme'\noptions.acme.timeout_s = 'long'", "timeout_s"),
        ("driver = 'acme'\noptions.acme.timeout_s = true", "timeout_s"),
        ("driver = 'acme'\noptions.acne.timeout_s = 1", "camera.options.acne"),
        ("driver = 'acme'\noptions.timeout_s = 1", "camera.options.timeout_s"),
    ],
)
def test_mistakes_in_the_settings_are_named(run, acme, settings, cause):
    Path("s.toml").write_text(f"[camera]\n{settings}")
    assert cause in run(*SWEEP, "--settings", "s.toml", "--mount", "stage", exit_code=1).stderr
    assert not acme.frames


def test_a_plug_in_is_never_silently_replaced_by_the_simulator(run):
    assert "real devices" in run(*SWEEP, *ACME, "--simulate", exit_code=1).stderr
    assert (
        "real devices" in run("shot", "-o", "a.h5", "--rig", "l", "--simulate", exit_code=1).stderr
    )


def test_doctor_fails_an_unknown_driver_and_lists_the_choices(run, acme):
    assert (
        "ell14, hand, stage"
        in checks_of(run, "--mount", "x", exit_code=1)["Mount driver"]["remedy"]
    )


@pytest.mark.parametrize("kind, name", [("camera", "acme"), ("mount", "stage")])
def test_an_error_that_a_plug_in_does_not_translate_names_it(run, acme, monkeypatch, kind, name):
    def fail(*_):
        raise RuntimeError("the maker's own words")

    monkeypatch.setattr(*((acme, "trigger") if kind == "camera" else (Ell14, "move_to")), fail)
    said = " ".join(run(*SWEEP, *ACME, exit_code=1).stderr.split())
    assert f"{kind} driver '{name}' failed (RuntimeError: the maker's own words)" in said
    assert "bug in stokeslab" not in said
    assert not acme.is_open


@pytest.mark.parametrize("reached", [None, float("nan")])
def test_a_mount_that_gives_no_angle_is_refused(run, acme, monkeypatch, reached):
    monkeypatch.setattr(Ell14, "move_to", lambda *_: reached)
    assert f"gave {reached}" in run(*SWEEP, *ACME, exit_code=1).stderr


@pytest.mark.parametrize(
    "spoil", [lambda raw: raw / 1.5, lambda raw: raw[2:], lambda raw: (raw >> 8).astype(np.uint8)]
)
def test_a_rigs_frames_that_are_no_raw_mosaics_are_refused(run, site, acme, monkeypatch, spoil):
    acme.world = small_rig(32)
    expose = acme.world.expose
    monkeypatch.setattr(acme.world, "expose", lambda *given: spoil(expose(*given)))
    opening = "def open(self, settings, *_): import acme; return acme.world.open_rig(settings)"
    site.install(
        "lab", DRIVER.format("RigDriver", opening), {"stokeslab.rigs": {"l": "lab:Driver"}}
    )
    assert "rig gave a" in run("shot", "-o", "a.h5", "--rig", "l", exit_code=1).stderr
    assert not Path("a.h5").exists()


def test_the_manuals_light_box_lights_each_pose_and_moves_the_polarizer(run, site, acme):
    site.install_lights()
    Path("s.toml").write_text(
        "[camera]\ndriver='acme'\nwidth_px=96\nheight_px=96\n[mount]\ndriver='stage'\n"
        "[sweep]\nangles=4\n[operator]\ndriver='lights'\n[turntable]\ndriver='table'\nsettle_ms=0"
    )
    checks = checks_of(run, "--settings", "s.toml")
    assert "Acme light box, an operator driver" in checks["Plug-in lights"]["detail"]
    scenes = SceneDescription(lighting="dim"), SceneDescription(fields={"power": "0.8"})
    poses = [Pose(f"{at}.h5", scene, 90 * at) for at, scene in enumerate(scenes)]
    settings, hooks = load_settings("s.toml"), Hooks(ask=lambda _: pytest.fail("a person is asked"))
    with open_bench(settings) as bench:
        results = sweep_poses(bench, poses, settings, hooks=hooks)
    assert [level for level, _ in itertools.groupby(acme.box.levels)] == [0.5, 0.8, 0.5]
    assert all(one.capture.has_rgb and not one.capture.rgb_findings for one in results)
    assert (acme.world.polarizer_fitted, acme.box.is_open) == (True, False)
