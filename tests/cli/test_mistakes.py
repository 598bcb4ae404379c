"""Commands as they are mistyped, or given the wrong things."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from doubles.projects import sweep

from stokeslab.app.cli.terminal import print_result
from stokeslab.core.control import NO_CONTROL, NO_PROGRESS
from stokeslab.export.processing.inspection import inspect_file
from stokeslab.export.tables import csv_text
from stokeslab.reconstruction.display.layers import Layer
from stokeslab.reconstruction.display.pictures import picture_png
from stokeslab.storage import read_maps

SAMPLES = Path(__file__).parents[1] / "samples"
SHOT, RIG = SAMPLES / "rig/shot-v1.h5", SAMPLES / "rig/calibration-v1.json"


@pytest.mark.parametrize(
    "words, cause, exit_code",
    [
        (["stokes"], "INPUT", 2),
        (["shot", "-o", "a.h5", "--count", "many"], "--count", 2),
        (["calibrate", "dark", "--colour"], "--colour", 2),
        (["stokes", "x" * 300, "-o", "m.h5"], "xxx", 1),
        (["sweep", "--simulate", "-o", "."], "is a folder", 1),
        (["export", SAMPLES / "sweep-v1.maps.h5", "-o", "set"], "no capture", 1),
        (["reconstruct", SHOT, "-o", "m.h5", "--white", "1e25"], "white_dn", 1),
        (["reconstruct", SHOT, "-o", "m.h5", "--calibration", SHOT], "no JSON file", 1),
        (
            ["calibrate", "dark", SHOT, "--calibration", RIG, "-o", "c", "--white", "nan"],
            "white",
            1,
        ),
    ],
)
def test_a_mistake_gives_one_object_with_cause_and_remedy(run, words, cause, exit_code):
    result = run(*words, "--json", exit_code=exit_code)
    assert cause in result["error"]
    assert result["remedy"]
    assert not list(Path().iterdir())


def test_damaged_frames_are_never_used_silently(run):
    for sample, name in ((SAMPLES / "sweep-v1.h5", "frames"), (SHOT, "left")):
        with h5py.File(shutil.copy(sample, "."), "r+") as file:
            file[name][1] = 0
    maps = run("stokes", "sweep-v1.h5", "-o", "m.h5", "--no-pictures", "--json")
    assert maps["verdict"] == "retake"
    assert "frame 1 changed" in maps["findings"][0]["message"]
    assert "'left'" in run("reconstruct", SHOT.name, "-o", "n.h5", "--json", exit_code=1)["error"]
    assert "1 damaged" in run("study", "sweep-v1.h5", "-o", "s", "--json", exit_code=1)["error"]
    for name in ("sweep-v1.h5", SHOT.name):
        assert inspect_file(Path(name), NO_PROGRESS, NO_CONTROL).maps.verdict == "retake"


def test_the_viewer_names_damaged_maps_and_fits_their_capture_again(run):
    sweep("a.h5")
    dolp = read_maps("a.maps.h5").dolp
    with h5py.File("a.maps.h5", "r+") as file:
        file["dolp"][3] = 0.9
    opened = inspect_file(Path("a.maps.h5"), NO_PROGRESS, NO_CONTROL)
    assert "'dolp' changed" in opened.maps.info.findings[0].message
    refitted = inspect_file(Path("a.h5"), NO_PROGRESS, NO_CONTROL).maps
    np.testing.assert_allclose(refitted.dolp, dolp, atol=1e-5)


def test_json_holds_null_where_there_is_no_number(capsys):
    print_result({"a": [float("nan"), 1.5], "b": float("inf")}, [], as_json=True)
    assert json.loads(capsys.readouterr().out) == {"a": [None, 1.5], "b": None}


def test_notes_stay_text_in_the_terminal(run):
    notes = "[bold]a[/bold] \x1b]0;b\x07"
    run("shot", "--simulate", "--size", 32, "-o", "a.h5", "--notes", notes)
    assert "[bold]a[/bold] ?]0;b?" in run("info", "a.h5").stdout
    assert run("info", "a.h5", "--json")["scene"]["notes"] == notes


def test_any_file_name_can_be_drawn_and_tabled():
    layers = [Layer("black", "Black", np.zeros((8, 8, 3), np.uint8), np.zeros((8, 8)))]
    drawn = picture_png(layers, "$\\x{$ 杯 caf\udce9", 200)
    assert drawn == picture_png(layers, "$\\x{$ ? caf?", 200)
    assert csv_text([["=caf\udce9"]]).encode() == b"'=caf?\r\n"


def test_no_capture_is_left_where_it_would_be_missed(run):
    small = "--simulate", "--size", 32
    for command, name in (("sweep", "p/b"), ("shot", "p/b.maps.h5")):
        assert "not be taken for a capture" in run(command, "-o", name, *small, exit_code=1).stderr
    sweep("p/day 2/b.h5")
    assert "day 2" in run("batch", "p", exit_code=1).stderr
    Path("p/settings.toml").write_text("[rig]\ncalibration = 'rig.json'")
    assert "--settings" in run("shot", "-o", "p/a.h5", *small).stderr
    left_out = run("batch", "p", "--dry-run", "--workers", 1, "--json")["left_out"]
    assert [Path(path).name for path in left_out["in a subfolder"]] == ["b.h5"]


def test_a_replaced_capture_leaves_nothing_of_the_old_scene(run, monkeypatch):
    def names():
        return sorted(path.name for path in Path().rglob("[!.]*.*") if path.is_file())

    small = "--simulate", "--size", 64, "--force"
    for _ in range(2):
        run("shot", "-o", "a.h5", "--ground-truth", 4, *small)
        assert names() == ["a.h5", "a.truth-sweep.h5", "a.truth.h5"]
        run("reconstruct", "a.h5", "-o", "a.maps.h5", "--method", "prior")
    run("shot", "-o", "a.h5", *small)
    assert names() == ["a.h5"]

    run("sweep", "-o", "b.h5", "--angles", 6, *small)
    Path("b.rgb.h5").write_text("cut")
    assert "move it away" in run("info", "b.h5", exit_code=1).stderr
    with monkeypatch.context() as patch:
        patch.setattr("stokeslab.acquisition.sweep.run._take_missing_frames", stop)
        run("sweep", "-o", "b.h5", "--angles", 6, *small, exit_code=130)
    run("sweep", "-o", "b.h5", "--resume", "--no-pictures")
    assert names() == ["a.h5", "b.h5", "b.maps.h5"]


def stop(*_):
    raise KeyboardInterrupt
