"""The commands with other cameras, and with a mount that is turned by hand."""

import re
from pathlib import Path

from helpers import small_world

from stokeslab.app.cli import hooks
from stokeslab.storage import Capture, read_maps

SWEEP = "sweep", "-o", "a.h5", "--size", 64, "--no-pictures"
BASLER = "--camera", "Basler", "--mount", "hand"


def test_a_basler_camera_sweeps_by_hand_with_a_stop_and_a_resume(run, emulate_basler, monkeypatch):
    world, confirm = emulate_basler(small_world()).world, hooks.confirm

    def turn_first(text, *others):
        world.hand_deg = float(re.findall(r"to ([\d.]+)°", text)[0])
        return confirm(text, *others)

    monkeypatch.setattr(hooks, "confirm", turn_first)
    said = run(*SWEEP, *BASLER, "--no-rgb", keys="\n" * 6 + "s\n", exit_code=130).stderr
    assert "Turn the polarizer to 80°.\nPress Enter when that is done, or type s" in said
    assert ("4 of 9 frames are kept" in said, "Homing" in said) == (True, False)
    said = run("sweep", "-o", "a.h5", "--resume", "--no-pictures", keys="\n" * 10).stdout
    assert "by hand, so the angles were not measured" in said
    assert read_maps("a.maps.h5").verdict == "keep"


def test_doctor_finds_and_tests_the_emulated_basler_camera(run, emulate_basler):
    emulate_basler(small_world())
    Path("s.toml").write_text("[camera]\nwidth_px = 64\nheight_px = 64")
    result = run("doctor", "--hardware", "--settings", "s.toml", *BASLER, "--json")
    checks = {check["name"]: check for check in result["checks"]}
    assert "0815-0000" in checks["Basler camera"]["detail"]
    assert {checks[name]["status"] for name in ("Mount", "One frame per trigger", "Linearity")} == {
        "ok"
    }


def test_a_list_is_rehearsed_in_monochrome_by_hand_and_archived(run):
    Path("list.csv").write_text("object,pose\ncup,upright\ncup,lying\n")
    rehearsal = "--simulate", "--size", 96, "--monochrome", "--mount", "hand"
    assert run("run", "list.csv", "-o", "p", *rehearsal, "--json")["taken"] == 2
    run("archive", "p", "-o", "packed")
    packed = Capture(sorted(Path("packed").glob("*[0-9].h5"))[0])
    assert (packed.frames_done, packed.header.sensor.bayer, packed.has_rgb) == (9, None, True)
    assert "monochrome" in run("info", packed.path).stdout


def test_an_unattended_list_is_refused_a_mount_without_a_motor(run, emulate_basler):
    emulate_basler(small_world())
    Path("list.csv").write_text("object\ncup\n")
    said = run("run", "list.csv", "-o", "p", *BASLER, "--unattended", exit_code=1).stderr
    assert "someone to turn it" in said
