"""Splits, captures that are left out, and exports that stop, fail or replace a set."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from doubles.projects import flip_bit
from doubles.sets import export
from helpers import small_settings, small_world, take_sweep

from stokeslab.core import (
    CancelledError,
    InputError,
    RunControl,
    SceneDescription,
    StorageError,
)
from stokeslab.export.sets import (
    NewSample,
    Recipe,
    export_set,
    jobs,
    open_set,
    write_set,
)
from stokeslab.export.sets.splits import group_of, split_of
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import Capture
from stokeslab.storage.review import read_review, write_review


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def review(path, **changes):
    write_review(Capture(path), read_review(Capture(path)).model_copy(update=changes))


@pytest.fixture(scope="module")
def three_sweeps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three")
    for seed, name in enumerate(("Café mug", " cafe  MUG", "")):
        take_sweep(folder / f"scene-{seed}.h5", name, small_world(seed))
    return folder


@pytest.fixture
def project(three_sweeps, tmp_path):
    return shutil.copytree(three_sweeps, tmp_path / "project")


def test_splits_keep_their_shares_and_follow_the_seed():
    groups = [group_of(f"Thing {number}", "") for number in range(3000)]
    first, second = ([split_of(group, seed, (70, 20, 10)) for group in groups] for seed in (0, 1))
    shares = [first.count(split) / 3000 for split in ("train", "validation", "test")]
    assert shares == pytest.approx([0.7, 0.2, 0.1], abs=0.025)
    assert np.mean(np.array(first) == second) == pytest.approx(0.54, abs=0.04)
    assert (
        "".join(split[1] for split in first[:24]) == "arrrrrararrrrrrrreearrre"
    )  # on every computer


def test_an_object_shares_a_split_and_new_captures_move_nothing(project, tmp_path):
    def splits(made):
        return {sample.name: sample.split for sample in made.samples}

    before = export(project, tmp_path / "set", shares=(1, 1, 1))
    assert len({(sample.group, sample.split) for sample in before.samples[:8]}) == 1
    assert "No object is named in 1 of the 3" in (before.folder / "DATA_CARD.md").read_text("utf-8")
    take_sweep(tmp_path / "other" / "scene-0.h5", "vase")
    review(project / "scene-2.h5", scene=SceneDescription(pose="as before, with no object"))
    after = export([tmp_path / "other", project], tmp_path / "set", True, shares=(1, 1, 1))
    assert len(splits(after)) == 16
    assert splits(before).items() <= splits(after).items()
    review(project / "scene-2.h5", scene=SceneDescription(object="CAFE-MUG"))
    assert len({sample.group for sample in export(project, tmp_path / "renamed").samples}) == 1


def test_what_is_left_out_is_counted(project, tmp_path):
    review(project / "scene-0.h5", decision="rejected")
    shutil.copy(project / "scene-1.h5", project / "scene-1 copy.h5")
    (project / "cut.h5").write_bytes((project / "scene-2.h5").read_bytes()[:5000])
    take_sweep(project / "bare.h5", settings=small_settings(rgb=False))
    world = small_world()
    world.lamp = 8
    take_sweep(
        project / "blown.h5", "", world, small_settings().changed(camera={"exposure_us": 1e5})
    )
    assert fit_stack(Capture(project / "blown.h5")).verdict == "retake"
    exported = export_set(project, tmp_path / "set", workers=1)
    manifest = exported.set.manifest
    assert {why: len(paths) for why, paths in manifest.left_out.items()} == dict.fromkeys(
        ("rejected", "repeated", "damaged", "without RGB frame", "retake"), 1
    )
    assert (len(manifest.captures), list(exported.problems)) == (2, [project / "cut.h5"])
    with pytest.raises(InputError, match=r"1 retake.*include retakes"):
        export(project / "blown.h5", tmp_path / "none")
    review(project / "blown.h5", decision="kept")
    assert export(project / "blown.h5", tmp_path / "none").manifest.captures[0].verdict == "retake"


def test_a_stopped_export_goes_on_and_gives_the_same_files(project, tmp_path, monkeypatch):
    def stop_after_two(recipe):
        control = RunControl()
        options = {"on_progress": lambda done, _: done == 2 and control.cancel(), "workers": 1}
        with pytest.raises(CancelledError):
            export_set(project, tmp_path / "stopped", recipe, control=control, **options)
        with pytest.raises(InputError, match="run it again"):
            open_set(tmp_path / "stopped")

    export(sorted(project.glob("scene-?.h5"), reverse=True), tmp_path / "backwards")
    stop_after_two(Recipe(shares=(0, 0, 1), cut="whole"))
    stop_after_two(Recipe())
    fitted, maps_for = [], jobs.maps_for
    monkeypatch.setattr(jobs, "maps_for", lambda *given: fitted.append(1) or maps_for(*given))
    export(project, tmp_path / "stopped")
    assert len(fitted) == 1
    assert contents(tmp_path / "stopped") == contents(tmp_path / "backwards")


def test_replacing_a_set_leaves_nothing_of_it_but_what_a_person_added(
    project, tmp_path, monkeypatch
):
    folder, moved, rename = tmp_path / "set", [], Path.replace
    project = project / "scene-0.h5"
    export(project, folder, shares=(0, 0, 1))
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(StorageError, match="allow overwriting"):
        export(project, folder)
    with pytest.raises(StorageError, match="other things"):
        export(project, project.parent, overwrite=True)

    def die_while_publishing(path, target):
        moved.extend({folder / "validation"} & set(target.parents))
        if len(moved) == 5:
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", die_while_publishing)
        export(project, folder, overwrite=True, shares=(0, 1, 0))
    export(project, folder, shares=(1, 0, 0))
    export(project, tmp_path / "fresh", shares=(1, 0, 0))
    assert contents(folder) == contents(tmp_path / "fresh") | {Path("notes.txt"): b"mine"}
    assert not (folder / "test").exists()


def test_a_full_disk_stops_the_export_and_keeps_the_old_set(project, tmp_path, monkeypatch):
    export(project / "scene-0.h5", tmp_path / "set")
    before = contents(tmp_path / "set")

    def fill_up(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", fill_up)
    with pytest.raises(StorageError, match="filled up"):
        export(project, tmp_path / "set", overwrite=True, seed=1)
    assert before.items() <= contents(tmp_path / "set").items()


def test_samples_without_a_capture_are_written_as_they_are(tmp_path):
    arrays = {"network_target": np.ones((4, 5, 3), np.float16), "scale": np.float32(2)}
    new = NewSample("studio-1", "test", True, arrays)
    write_set(tmp_path / "set", [new])
    made = open_set(tmp_path / "set")
    read = made.read(*made.in_split("test"))
    assert [(v.dtype, v.shape) for v in read.values()] == [
        (np.float16, (4, 5, 3)),
        (np.float32, ()),
    ]
    with pytest.raises(InputError, match="inside the set"):
        write_set(tmp_path / "other", [replace(new, name="../a")])


def test_fresh_maps_do_not_vouch_for_the_rgb_frame(project, tmp_path):
    flip_bit(project / "scene-1.h5", "rgb/frames")
    ((path, problem),) = export_set(project, tmp_path / "set", workers=1).problems.items()
    assert (path.name, "the RGB frame changed" in problem) == ("scene-1.h5", True)


def test_copies_of_a_capture_must_agree_on_its_object(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    review(copy / "scene-0.h5", scene=SceneDescription(object="vase"))
    with pytest.raises(InputError, match="'Café mug' in one and 'vase' in the other"):
        export([project, copy], tmp_path / "set")
