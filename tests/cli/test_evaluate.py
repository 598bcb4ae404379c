"""Predictions with a planted error, saved as people save them."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from doubles.projects import SAMPLES
from helpers import quick_rig, small_world, take_sweep

from stokeslab.acquisition import open_rig, take_ground_truth
from stokeslab.export import reconstruct_shot
from stokeslab.export.sets import Recipe, export_set, open_set
from stokeslab.storage import Project, read_maps, write_maps

TURN_DEG, DOLP_ERROR = 5, 0.02


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    take_sweep(folder / "cup.h5", "cup", small_world(1))
    for layout in ("stokeslab", "polaranything"):
        recipe = Recipe(layout=layout, shares=(0, 0, 100))
        export_set(folder / "cup.h5", folder / layout, recipe, workers=1)
    return folder


def encoded(dolp, aolp):
    return np.dstack([dolp, np.cos(2 * aolp), np.sin(2 * aolp)])


def unit(dolp, aolp):
    return (encoded(dolp, aolp) + np.array([0, 1, 1])) / [1, 2, 2]


def png(path, values, white=65535, as_opencv_would=False):
    Path(path).parent.mkdir(exist_ok=True, parents=True)
    pixels = np.round(values * white).astype(np.uint8 if white == 255 else np.uint16)
    cv2.imwrite(str(path), pixels if as_opencv_would or pixels.ndim == 2 else pixels[..., ::-1])


def as_array(name, dolp, aolp):
    np.save(f"out/{name}.npy", encoded(dolp, aolp))


def predict(lab, save=as_array):
    """Saves a prediction of each quadrant, and returns their names."""
    Path("out").mkdir()
    maps, samples = read_maps(lab / "cup.maps.h5"), open_set(lab / "stokeslab").samples
    for sample in samples:
        top, left, height, width = sample.window
        dolp, aolp = (m[top : top + height, left : left + width] for m in (maps.dolp, maps.aolp))
        dolp = dolp + np.where(dolp < 0.5, DOLP_ERROR, -DOLP_ERROR)
        save(sample.name, dolp, aolp + np.radians(TURN_DEG))
    return [sample.name for sample in samples]


def in_two_files(name, dolp, aolp):
    png(f"out/DoLP/{name}.png", dolp)
    tifffile.imwrite(f"out/{name}_aolp_deg.tif", np.degrees(aolp))


def in_decoded_folders(name, dolp, aolp):
    signed_deg = np.degrees(np.arctan(np.tan(aolp)))
    png(f"out/AoLP_16bit/{name}_aolp.png", (signed_deg + 90) / 180)
    png(f"out/DOLP_16BIT/{name}.png", dolp)


def in_a_folder(name, dolp, aolp):
    Path("out", name).mkdir()
    np.save(f"out/{name}/target.npy", encoded(dolp, aolp).astype(np.float16))


def reversed_png(name, dolp, aolp):
    png(f"out/{name}.png", unit(dolp, aolp), as_opencv_would=True)


def unit_floats(name, dolp, aolp):
    np.save(f"out/{name}.npy", unit(dolp, aolp))


def sine_first(name, dolp, aolp):
    np.save(f"out/{name}.npy", encoded(dolp, aolp)[..., [0, 2, 1]])


FORMS = {
    "array": (as_array,),
    "batch of one": (lambda n, *p: np.save(f"out/{n}_pred", encoded(*p).transpose(2, 0, 1)[None]),),
    "not normalized": (lambda n, *p: np.save(f"out/{n}", encoded(*p) * [1, 0.4, 0.4]),),
    "16 bits": (lambda n, *p: png(f"out/test/Polarization_Encoding/{n}.png", unit(*p)),),
    "8 bits": (lambda n, *p: png(f"out/{n.upper()}.PNG", unit(*p), 255),),
    "npz": (lambda n, dolp, aolp: np.savez(f"out/{n}", DoP=dolp, AoP=aolp - np.pi),),
    "two files": (in_two_files,),
    "decoded folders": (in_decoded_folders,),
    "folder": (in_a_folder,),
    "reversed": (reversed_png, "--channels", "sin,cos,dolp"),
    "unit floats": (unit_floats, "--zero-to-one"),
    "sine first": (sine_first, "--channels", "DoLP sin cos"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_planted_errors(run, lab, form):
    save, *options = FORMS[form]
    predict(lab, save)
    result = run("evaluate", "out", lab / "stokeslab", *options, "--json")
    assert (len(result["samples"]), len(result["warnings"])) == (4, int(form == "8 bits"))
    overall = result["overall"]
    assert overall["aolp_error_deg"] == pytest.approx(TURN_DEG, abs=0.02)
    assert overall["dolp_mae"] == pytest.approx(DOLP_ERROR, abs=1e-4)
    assert overall["dolp_psnr_db"] == pytest.approx(33.98, abs=0.05)
    assert overall["i0_psnr_db"] is overall["s2_ssim"] is None


REFUSED = {
    "--channels sin,cos,dolp": reversed_png,
    "from 0 to 1.\nAdd --zero-to-one": unit_floats,
    "65535 stands for 1": lambda n, *p: png(f"out/{n}.png", unit(*p), 4095),
    "Divide by 255": lambda n, *p: np.save(f"out/{n}", 255 * unit(*p)),
    "nothing is resized": lambda n, *p: np.save(f"out/{n}", encoded(*p)[::2, ::2]),
    "NaN": lambda n, dolp, aolp: as_array(n, np.where(dolp > 0.1, np.nan, dolp), aolp),
    "one channel": lambda n, dolp, _: np.save(f"out/{n}", dolp),
    "not radians": lambda n, _, aolp: np.save(f"out/{n}_aolp", np.degrees(aolp)),
    "predicted twice": lambda n, *p: (as_array(n, *p), png(f"out/old/{n}.png", unit(*p))),
    "second time": lambda n, *p: (as_array(n, *p), np.save(f"out/{n}_dolp", p[0])),
    "is damaged": lambda n, *p: Path(f"out/{n}.npz").write_text("PK"),
    "not clear which": lambda n, *p: np.savez(f"out/{n}", *p),
    "Name each file after": lambda n, *p: as_array(f"x{n}", *p),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_would_be_misread_is_refused(run, lab, cause):
    predict(lab, REFUSED[cause])
    assert cause in run("evaluate", "out", lab / "stokeslab", exit_code=1).stderr


def test_arrays_past_the_limit_are_not_unpacked(run, lab, monkeypatch):
    predict(lab, lambda n, dolp, aolp: np.savez_compressed(f"out/{n}", dolp=dolp, aolp=aolp))
    monkeypatch.setattr("stokeslab.export.evaluation.decoding.MAX_NPZ_BYTES", 1000)
    assert "unpacks to over" in run("evaluate", "out", lab / "stokeslab", exit_code=1).stderr


@pytest.mark.parametrize(
    "save, warning", [(sine_first, "swapped"), (lambda n, d, a: as_array(n, d, -a), "other way")]
)
def test_another_convention_is_pointed_out(run, lab, save, warning):
    predict(lab, save)
    assert warning in run("evaluate", "out", lab / "stokeslab").stderr


def test_missing_and_extra_predictions_are_said(run, lab):
    first, *others = predict(lab)
    Path(f"out/{first}.npy").rename("out/stray.npy")
    message = run("evaluate", "out", lab / "stokeslab", exit_code=1).stderr
    assert first in message and "stray.npy" in message
    result = run("evaluate", "out", lab / "stokeslab", "--allow-missing", "--json")
    assert (result["missing"], result["unmatched"]) == ([first], ["stray.npy"])
    assert [sample["sample"] for sample in result["samples"]] == others
    assert (
        "test" in run("evaluate", "out", lab / "stokeslab", "--split", "Train", exit_code=1).stderr
    )


def test_table_csv_and_json_agree_and_are_not_overwritten(run, lab):
    predict(lab)
    words = "evaluate", "out", lab / "polaranything", "--split", "test", "--true-s0", "-o", "scores"
    table = run(*words).stdout
    saved = json.loads(Path("scores/scores.json").read_text())
    *rows, overall = csv.DictReader(Path("scores/scores.csv").read_text("utf-8-sig").splitlines())
    for name, value in saved["overall"].items():
        assert float(overall[name]) == pytest.approx(value, rel=1e-5)
        assert np.mean([float(row[name]) for row in rows]) == pytest.approx(value, rel=1e-5)
    assert f"{saved['overall']['s1_psnr_db']:.2f}" in table and "SIMULATED" in table
    assert "--force" in run(*words, exit_code=1).stderr


def test_layouts_and_maps_of_one_capture_agree(run, lab):
    shutil.copytree(lab / "polaranything/test", "plain")
    for said in (lab / "cup.maps.h5", lab / "polaranything", "plain"):
        overall = run("evaluate", said, lab / "stokeslab", "--json")["overall"]
        assert min(value for name, value in overall.items() if "psnr" in name) > 90
        assert overall["aolp_error_deg"] < 0.01


def test_a_project_scored_against_its_own_set_is_warned_of_that_alone(run, lab):
    shutil.copy(lab / "cup.maps.h5", Project.open("p").folder)
    (warning,) = run("evaluate", "p", lab / "stokeslab", "--json")["warnings"]
    assert "the truth itself" in warning


def test_i0_alone_gives_only_its_own_measures(run, lab):
    stokes = read_maps(lab / "cup.maps.h5").stokes / (4095 - 64)
    np.save("cup_I0.npy", (stokes[0] + stokes[1]) / 2 + 0.01)
    overall = run("evaluate", "cup_I0.npy", lab / "cup.maps.h5", "--json")["overall"]
    assert {name for name in overall if overall[name] is not None} == {"i0_psnr_db", "i0_ssim"}
    assert overall["i0_psnr_db"] == pytest.approx(40, abs=0.01)
    np.save("cup_I0.npy", (stokes[0] + stokes[1])[..., ::-1])
    warnings = run("evaluate", "cup_I0.npy", lab / "cup.maps.h5").stderr
    assert "red and blue swapped" in warnings and "their scale" in warnings
    png("cup_dolp.png", read_maps(lab / "cup.maps.h5").dolp, 4095)
    assert "12 bits stored as 16" in run("evaluate", "cup_dolp.png", lab / "cup.maps.h5").stderr


def test_a_shots_maps_score_alike_against_its_truth_in_every_form(run):
    with open_rig(simulator=quick_rig(200)) as bench:
        shot = take_ground_truth(bench, "rig/a.h5")
    write_maps("rig/a.maps.h5", reconstruct_shot(shot, method="prior"))
    export_set(Path("rig"), "set", Recipe(layout="easypolar"), workers=1)
    expected = run("evaluate", "rig/a.maps.h5", "rig/a.truth.h5", "--json")["overall"]
    assert 15 < expected["i0_psnr_db"] < 60
    assert run("evaluate", "rig", "rig", "--json")["overall"] == expected
    assert run("evaluate", "rig", "set", "--json")["overall"] == pytest.approx(expected, rel=2e-3)

    truth = read_maps("rig/a.truth.h5")
    np.savez("counts.npz", stokes=truth.stokes)
    result = run("evaluate", "counts.npz", "rig/a.truth.h5", "--json")
    assert (result["overall"]["dolp_psnr_db"], result["overall"]["s1_psnr_db"]) == (100, None)
    assert "in counts" in result["warnings"][0]
    write_maps("holes.h5", replace(truth, dolp=np.where(truth.valid, truth.dolp, np.nan)))
    assert run("evaluate", "holes.h5", "rig/a.truth.h5", "--json")["overall"]["dolp_mae"] == 0
    assert "NaN" in run("evaluate", "holes.h5", "rig", "--all-pixels", exit_code=1).stderr


def test_scores_keep_the_keys_of_version_1(run):
    maps = shutil.copy(SAMPLES / "sweep-v1.maps.h5", ".")
    run("evaluate", maps, maps, "-o", "out")
    old, new = (
        json.loads(path.read_text("utf-8"))
        for path in (SAMPLES / "scores-v1.json", Path("out/scores.json"))
    )
    assert (new["format_version"], new.keys()) == (old["format_version"], old.keys())
    assert new["overall"] == pytest.approx(old["overall"], abs=1e-4)
    assert new["samples"][0].keys() == old["samples"][0].keys()
