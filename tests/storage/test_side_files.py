"""A capture keeps its side files under any name, and never takes another's."""

import os
import shutil
from pathlib import Path

import pytest
from doubles.projects import SAMPLES, sweep
from helpers import quick_rig, small_settings, small_world

from stokeslab.acquisition import open_bench, open_rig, retake_rgb, take_ground_truth
from stokeslab.export import verify_files
from stokeslab.export.jobs.captures import gather_captures
from stokeslab.storage import Capture, Project, Shot, listing, owners
from stokeslab.storage.review import change_review, read_review
from stokeslab.storage.side_files import maps_path_for, truth_sweep_path_for


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    change_review(sweep(folder / "a.h5"), decision="rejected")
    with open_bench(small_settings(64), small_world(size_px=64)) as bench:
        retake_rgb(bench, folder / "a.h5")
    sweep(folder / "b.h5", 1)
    with open_rig(simulator=quick_rig(96)) as bench:
        take_ground_truth(bench, folder / "s.h5")
        take_ground_truth(bench, folder / "t.h5")
    return folder


@pytest.fixture
def folder(made, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made, tmp_path / "p"))
    return Path.cwd()


def state(folder):
    """By capture id, all that its side files contribute."""
    found = {}
    for entry in Project.open(folder).entries():
        capture = entry.capture
        if isinstance(capture, Shot):
            raw = Capture(truth_sweep_path_for(entry.path)).header.capture_id
            extra = capture.read_truth().info, raw
        else:
            extra = capture.info.made_from
        found[capture.header.capture_id] = entry.status, entry.findings, extra
    return found


def rename(*pairs):
    for old, new in pairs:
        Path(f"{old}.h5").rename(f"{new}.h5")


@pytest.mark.parametrize(
    "pairs", [("ax", "sy"), ("ax", "ba", "xb", "sx", "ts", "xt"), ("ax", "sa", "ts")]
)
def test_renaming_captures_alone_loses_nothing(folder, pairs):
    before = state(folder)
    rename(*pairs)
    assert state(folder) == before
    assert len(gather_captures(folder).left_out["rejected"]) == 1
    found = verify_files(folder, workers=1)
    assert (found.problems, found.orphans) == ({}, {})
    for entry in Project.open(folder).entries():
        change_review(entry.capture, reason="looked at")
    assert state(folder) == before
    assert {owners.stem_of(path.name) for path in folder.glob("[!.]*.*.*")} == {
        path.stem for path in Project.open(folder).capture_paths()
    }


def test_the_stored_samples_survive_a_renaming(tmp_path):
    for path in SAMPLES.glob("sweep-v1*"):
        shutil.copy(path, tmp_path)
    before = state(tmp_path)
    (tmp_path / "sweep-v1.h5").rename(tmp_path / "cup.h5")
    assert state(tmp_path) == before
    assert Capture(tmp_path / "cup.h5").info.made_from


def test_a_side_file_without_its_capture_is_named_and_never_replaced(folder):
    Path("a.h5").rename(folder.parent / "a.h5")
    problems = verify_files(folder, workers=1).problems
    assert [path.name for path in problems] == ["a.review.json", "a.rgb.h5"]
    rename("ba")
    change_review(Capture("a.h5"), decision="kept")
    (folder.parent / "a.h5").rename("back.h5")
    assert [read_review(Capture(f"{name}.h5")).decision for name in ("a", "back")] == [
        "kept",
        "rejected",
    ]
    assert verify_files(folder, workers=1).summary.startswith("All is intact")


def test_maps_under_a_name_of_the_users_are_not_adopted(folder):
    Path("b.maps.h5").rename("trial.maps.h5")
    assert maps_path_for(Path("b.h5")) == Path("b.maps.h5")


def test_the_listing_follows_side_files_under_other_names(folder, monkeypatch):
    def status():
        found = listing.Listing(folder)
        found.scan()
        found.read(len(found.unread))
        return found.entries[folder / "x.h5"].status

    monkeypatch.setattr(listing, "SETTLING_S", 0)
    rename("ax")
    assert status() == status() == "rejected"
    Path("a.review.json").rename(folder.parent / "away")
    assert status() == "unreviewed"
    (folder.parent / "away").rename("a.review.json")
    assert status() == "rejected"


def test_a_large_folder_is_not_listed_again_for_each_capture(folder, monkeypatch):
    for number in range(100):
        shutil.copy("b.h5", f"copy-{number}.h5")
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or listdir(path))
    for number in range(100):
        assert maps_path_for(Path(f"copy-{number}.h5")).name == "b.maps.h5"
        Path(f"note-{number}.txt").touch()
    assert len(listed) < 20
    rename("ax")
    assert read_review(Capture("x.h5")).decision == "rejected"
