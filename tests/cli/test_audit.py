"""Leaks are planted among scenes that all share the simulated bench's table and backdrop."""

import csv
import shutil
import sys
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import small_settings, small_world

from stokeslab.acquisition import open_bench, run_sweep
from stokeslab.core import SceneDescription
from stokeslab.export.audit import audit_set
from stokeslab.export.sets import NewSample, Recipe, export_set, open_set, write_set
from stokeslab.export.sets.likeness import SIDE_PX, same_scene
from stokeslab.export.sets.splits import group_of, split_of
from stokeslab.training.picture_features import load_dinov2

SIZE_PX = 128
SCENES = 7


def sweep(path, split, seed, take=0, **camera):
    names = (f"=<b>{path.stem} {number}" for number in count())
    name = next(n for n in names if split_of(group_of(n, ""), 0, Recipe().shares) == split)
    settings = small_settings(SIZE_PX, angles=4).changed(camera=camera)
    with open_bench(settings, small_world(seed, SIZE_PX, take=take)) as bench:
        run_sweep(bench, path, settings, scene=SceneDescription(object=name))


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    for seed in range(SCENES):
        sweep(folder / f"clean/scene-{seed}.h5", "train" if seed < 4 else "test", seed)
    sweep(folder / "leaks/copy.h5", "test", 0)
    sweep(folder / "leaks/retaken.h5", "validation", 1, take=1, gain=2)
    sweep(folder / "leaks/shifted.h5", "test", 2, take=1, left_px=2198, top_px=2188)
    sweep(folder / "leaks/recompressed.h5", "validation", 3)
    export_set(folder / "clean", folder / "clean-set", workers=1)
    return folder


@pytest.fixture
def clean(lab, tmp_path):
    return open_set(shutil.copytree(lab / "clean-set", tmp_path / "set"))


def pictures(found, capture):
    return [found.picture_path(s) for s in found.samples if s.name.startswith(f"{capture}_")]


def found_pairs(rows):
    sides = "first_capture", "second_capture"
    return {(*(Path(row[side]).stem for side in sides), row["reason"]) for row in rows}


def test_planted_leaks_are_found_and_nothing_else(run, lab):
    overlapping = Recipe(layout="polaranything", cut="tiles", tile_px=80)
    found = export_set([lab / "clean", lab / "leaks"], "set", overlapping, workers=1).set
    for path in pictures(found, "recompressed"):
        _, jpeg = cv2.imencode(".jpg", cv2.imread(str(path)), [cv2.IMWRITE_JPEG_QUALITY, 75])
        cv2.imwrite(str(path), cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    rows = run("audit", "set", "--strict", "--json", exit_code=3)["pairs"]
    assert found_pairs(rows) == {
        ("scene-0", "copy", "copy"),
        ("scene-1", "retaken", "near copy"),
        ("scene-2", "shifted", "shifted"),
        ("scene-3", "recompressed", "near copy"),
    }
    assert rows[-1]["shift_share"] == pytest.approx(np.hypot(6, 4) / SIZE_PX, abs=0.003)
    listed = list(csv.DictReader(Path("set/audit/audit.csv").read_text("utf-8-sig").splitlines()))
    assert found_pairs(listed) == found_pairs(rows)
    assert listed[0]["first_object"].startswith("'=<b>")
    page = Path("set/audit/audit.html").read_text("utf-8")
    assert "=&lt;b&gt;" in page and "=<b>" not in page
    for row in rows:
        assert row["picture"] in page
        assert cv2.imread(f"set/audit/{row['picture']}").shape[1] > 2 * SIDE_PX


def test_a_shared_or_blank_quadrant_is_no_leak_and_old_findings_go(run, clean):
    shutil.copy(pictures(clean, "scene-0")[0], pictures(clean, "scene-6")[0])
    for level, capture in enumerate(("scene-1", "scene-5")):
        for path in pictures(clean, capture):
            cv2.imwrite(str(path), np.full((64, 64, 3), level, np.uint8))
    Path("set/audit").mkdir(exist_ok=True)
    Path("set/audit/pair-0001.png").touch()
    result = run("audit", "set", "--strict", "--json")
    assert (result["pairs"], result["captures"], len(result["blank"])) == ([], SCENES, 2)
    assert not list(Path("set/audit").glob("*.png"))
    run("audit", "set", "-o", "report")
    assert "--force" in run("audit", "set", "-o", "report", exit_code=1).stderr


def test_a_capture_parted_by_hand_is_found(clean):
    manifest = clean.folder / "manifest.json"
    text = manifest.read_text("utf-8")
    manifest.write_text(text.replace('"split": "test"', '"split": "train"', 1), "utf-8")
    assert [pair.reason for pair in audit_set(clean.folder).pairs] == ["object"]


def test_what_cannot_be_compared_is_said(run):
    write_set("set", [NewSample(name, name, True, {"a": np.ones(1)}) for name in ("train", "test")])
    assert "not compared: 2" in run("audit", "set").stdout
    assert "not a training set" in run("audit", ".", exit_code=1).stderr


def test_a_small_object_tells_two_scenes_on_one_backdrop_apart():
    random = np.random.default_rng(0)
    backdrop = cv2.resize(random.integers(60, 200, (24, 24, 3), np.uint8), (SIDE_PX, SIDE_PX))
    red, blue = (
        cv2.circle(backdrop.copy(), (90, 99), 8, c, -1) for c in ((220, 0, 0), (0, 0, 220))
    )
    assert same_scene(red, blue) is None
    assert same_scene(red, np.roll(red, (9, -15), (0, 1))).shift == pytest.approx(0.091, abs=0.002)


@pytest.mark.real_data
def test_a_real_camera_that_moved_is_found_despite_parallax(real_data):
    views = (cv2.imread(str(real_data / f"middlebury-cones/im{n}.ppm")) for n in (2, 4))
    small = (cv2.resize(view, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA) for view in views)
    assert same_scene(*small).parallax


def test_features_count_only_where_they_stand_out(clean):
    vectors = 1 + np.random.default_rng(0).normal(0, 0.1, (SCENES, 64))
    vectors[4] = vectors[2] + 0.01
    each = iter(vectors)
    (pair,) = audit_set(clean.folder, lambda picture: next(each)).pairs
    assert (Path(pair.first.name).stem, Path(pair.second.name).stem) == ("scene-2", "scene-4")


def test_without_the_extra_dinov2_says_how_to_get_it(run, clean, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert ".[audit]" in run("audit", "set", "--dinov2", exit_code=1).stderr


def test_dinov2_finds_a_mirrored_view_that_hashes_miss(clean):
    pytest.importorskip("transformers", reason="the extra [audit] is not installed")
    scene = np.full((SIZE_PX, SIZE_PX, 3), 230, np.uint8)
    cv2.fillPoly(scene, [np.array([[10, 110], [70, 110], [25, 20]])], (40, 90, 200))
    cv2.circle(scene, (95, 45), 20, (40, 160, 30), -1)
    for capture, picture in (("scene-0", scene), ("scene-6", scene[:, ::-1])):
        quadrants = [part for half in np.vsplit(picture, 2) for part in np.hsplit(half, 2)]
        for path, quadrant in zip(pictures(clean, capture), quadrants, strict=True):
            cv2.imwrite(str(path), quadrant)
    assert not audit_set(clean.folder).pairs
    (pair,) = audit_set(clean.folder, load_dinov2()).pairs
    assert (Path(pair.first.name).stem, Path(pair.second.name).stem) == ("scene-0", "scene-6")
