"""--force keeps the old capture whole until the new one is, and says what goes."""

import errno
import itertools
import os
import shutil
import sys
from pathlib import Path

import h5py
import pytest
from doubles.projects import sweep
from helpers import hooks_at_frame, quick_rig, small_settings, small_world

from stokeslab.acquisition import Hooks, open_bench, open_rig, run_sweep, take_ground_truth
from stokeslab.core import CancelledError, StorageError
from stokeslab.export import verify_files
from stokeslab.storage import Capture, Shot, read_maps, replacement, side_files, windows
from stokeslab.storage.review import change_review, read_review
from stokeslab.storage.side_files import truth_sweep_path_for

SWEEP = "sweep", "-o", "a.h5", "--simulate", "--size", 64, "--angles", 6
SHOT = "shot", "-o", "a.h5", "--simulate", "--size", 96


@pytest.fixture
def old(run):
    change_review(capture := sweep("a.h5"), decision="kept")
    return capture


def stored(folder="."):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*") if path.is_file()}


def sweep_again(action):
    with open_bench(settings := small_settings(64, 6), small_world(1)) as bench:
        run_sweep(bench, "a.h5", settings, hooks=hooks_at_frame(3, action), overwrite=True)


@pytest.mark.parametrize("failure", [CancelledError, StorageError])
def test_a_stopped_sweep_replaces_nothing_until_it_is_resumed(old, run, monkeypatch, failure):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def stop(hooks):
        assert stored() == before  # which is what a kill would leave
        hooks.control.cancel() if failure is CancelledError else patch.setattr(os, "fsync", full)

    before = stored()
    for _ in range(2):
        with monkeypatch.context() as patch, pytest.raises(failure):
            sweep_again(stop)
        assert stored() == before
    said = run("sweep", "-o", "a.h5", "--resume", "--no-pictures").stderr
    assert "a.h5, a.maps.h5, a.review.json" in said
    assert sorted(path.name for path in Path().glob("[!.]*")) == ["a.h5", "a.maps.h5"]
    new = Capture("a.h5")
    assert (new.header.simulation.seed, new.frames_done) == (1, 6)
    assert new.is_source_of(info := read_maps("a.maps.h5").info) and info.source == "a.h5"


def test_a_stopped_sweep_never_replaces_a_later_capture_of_that_name(old, run):
    with pytest.raises(CancelledError):
        sweep_again(lambda hooks: hooks.control.cancel())
    Path("a.h5").rename("b.h5")
    sweep("a.h5", 2)
    assert "already complete" in run("sweep", "-o", "a.h5", "--resume", exit_code=1).stderr


def test_a_ground_truth_stays_until_the_next_is_complete_and_is_named(run):
    run(*SHOT, "--ground-truth", 4)
    before, world = stored(), quick_rig(96)

    def fit_but_never_remove(prompt):
        world.polarizer_fitted = True
        return prompt.action == "fit"

    with open_rig(simulator=world) as bench, pytest.raises(CancelledError):
        take_ground_truth(bench, "a.h5", hooks=Hooks(ask=fit_but_never_remove), overwrite=True)
    assert stored() == before
    for said in (run(*SHOT, exit_code=1).stderr, run(*SHOT, "--force").stderr):
        assert "a.truth.h5, a.truth-sweep.h5" in said
    assert [path.name for path in Path().glob("[!.]*")] == ["a.h5"]


def test_after_a_kill_at_any_move_the_shot_has_its_own_truth(run, monkeypatch):
    class KilledError(BaseException):
        pass

    def dying(source, target):
        if next(moves) >= survived:
            raise KilledError
        source.replace(target)

    for name in ("made/a.h5", "made/a.replacement/1-x/a.h5"):
        run("shot", "-o", name, *SHOT[3:], "--ground-truth", 4)
    for module in (replacement, side_files):
        monkeypatch.setattr(module, "move_file", dying)
    for survived in range(5):
        folder, moves = Path(shutil.copytree("made", f"p{survived}")), itertools.count()
        with pytest.raises(KilledError):
            replacement.put_in_place(folder / "a.replacement/1-x/a.h5", folder / "a.h5")
        truth = Shot(folder / "a.h5").read_truth()
        assert truth.info == Shot("made/a.h5").read_truth().info
        raw = Capture(truth_sweep_path_for(folder / "a.h5"))
        assert raw.header.capture_id == truth.info.made_from["sweep"]


def test_a_file_opened_meanwhile_keeps_both_captures(old, run, monkeypatch):
    def refuse_the_capture(source, target):
        if Path(target) == Path("a.h5") != source:
            raise PermissionError(errno.EACCES, "in use")
        return replace(source, target)

    before, replace = stored(), Path.replace
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", refuse_the_capture)
        assert "--resume" in run(*SWEEP, "--force", exit_code=1).stderr
    assert stored() == before
    run("sweep", "-o", "a.h5", "--resume", "--no-pictures")
    assert Capture("a.h5").header.capture_id != old.header.capture_id
    assert verify_files(".", workers=1).summary.startswith("All is intact. Files checked: 2")


@pytest.mark.skipif(sys.platform != "win32", reason="other systems replace a file that is open")
def test_open_maps_stop_a_forced_sweep_before_it_begins(old, run, monkeypatch):
    monkeypatch.setattr(windows, "PATIENCE_S", 0.1)
    before = stored()
    with Path("a.maps.h5").open("rb"):
        assert "a.maps.h5" in run(*SWEEP, "--force", exit_code=1).stderr
    assert stored() == before
    assert not Path("a.replacement").exists()


@pytest.mark.parametrize(("make_b", "flags"), [(os.rename, []), (shutil.copy, ["--force"])])
def test_the_files_of_a_renamed_or_copied_capture_follow_it(old, run, make_b, flags):
    make_b("a.h5", "b.h5")
    run(*SWEEP, "--no-pictures", *flags)
    assert sorted(stored()) == ["a.h5", "a.maps.h5", "b.h5", "b.maps.h5", "b.review.json"]
    assert read_review(Capture("b.h5")).decision == "kept"
    assert old.is_source_of(read_maps("b.maps.h5").info)


def test_a_renamed_capture_that_is_replaced_leaves_nothing_under_its_earlier_name(old, run):
    Path("a.maps-pictures").mkdir()
    Path("a.maps-pictures/dolp.png").touch()
    Path("a.h5").rename("b.h5")
    run("sweep", "-o", "b.h5", *SWEEP[3:], "--no-pictures", "--force")
    assert sorted(stored()) == ["b.h5", "b.maps.h5"]
    assert not list(Path().rglob("*.png"))


def test_maps_that_gain_the_users_own_dataset_only_make_way(old, run, caplog):
    def add_mask(_):
        with h5py.File("a.maps.h5", "r+") as file:
            file["my_mask"] = 1

    sweep_again(add_mask)
    (kept,) = Path().glob("a.*.maps.h5")
    with h5py.File(kept) as file:
        assert "my_mask" in file and kept.name in caplog.text
