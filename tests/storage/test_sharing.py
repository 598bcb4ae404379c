"""Several programs in one project, and what a killed one leaves there."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import small_rig, small_settings, small_world, take_sweep

from stokeslab.acquisition import Hooks, open_bench, open_rig, run_sweep, take_shots
from stokeslab.core.errors import InputError, StorageError
from stokeslab.storage import Project, files
from stokeslab.storage.review import change_review, read_review, undo_review


def with_settings(project, **sections):
    return replace(project, settings=project.settings.changed(**sections))


def test_each_program_saves_only_its_own_changes(tmp_path):
    opened = Project.open(tmp_path)
    with_settings(opened.changed(goal=7), camera={"gain": 2}).save_changes(opened)
    with opened.claim_names() as (path,):
        path.touch()
    with_settings(opened.changed(name_prefix="cup"), camera={"width_px": 64}).save_changes(opened)
    now = Project.open(tmp_path)
    assert (now.record.goal, now.record.name_prefix, now.record.next_number) == (7, "cup", 2)
    assert (now.settings.camera.gain, now.settings.camera.width_px) == (2, 64)


def test_changes_that_contradict_each_other_leave_the_settings_readable(tmp_path):
    opened = Project.open(tmp_path)
    with_settings(opened, rig={"left_serial": "1"}).save_changes(opened)
    with pytest.raises(InputError, match="two roles"):
        with_settings(opened, rig={"right_serial": "1"}).save_changes(opened)
    assert Project.open(tmp_path).settings.rig.serials == ("1", None, None)


def test_a_name_is_claimed_once_and_given_back_if_unused(tmp_path):
    def claim(_):
        with Project.open(tmp_path).claim_names(2) as paths:
            for path in paths:
                path.touch(exist_ok=False)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(claim, range(6)))
    one, other = Project.open(tmp_path), Project.open(tmp_path)
    with one.claim_names(5) as paths:
        assert other.next_capture()[0] == 18
        paths[0].touch()
    paths[0].unlink()  # a name that was used is never used again
    assert other.next_capture()[0] == 14


def test_a_sweep_holds_its_name_while_it_meters(tmp_path):
    project, seen = Project.open(tmp_path), []
    path = project.next_capture()[1]

    def meanwhile(progress):
        if progress.phase == "homing":
            seen.append(project.next_capture()[0])
            with pytest.raises(StorageError, match="Another stokeslab"):
                take_sweep(path)

    with open_bench(simulator=small_world()) as bench:
        run_sweep(bench, path, small_settings(), hooks=Hooks(on_progress=meanwhile))
    assert seen == [2]


def test_a_shot_whose_name_is_taken_meanwhile_is_kept(tmp_path):
    paths = [tmp_path / "a.h5", tmp_path / "b.h5"]
    with open_rig(simulator=small_rig(32)) as bench:
        shots = take_shots(bench, paths, hooks=Hooks(on_set=lambda _: paths[0].write_text("ours")))
    assert paths[0].read_text() == "ours"
    assert [shot.path.stem for shot in shots] == [f"a-{shots[0].header.capture_id[:8]}", "b"]


def test_reviews_from_two_sides_add_up_and_undo_spares_the_other(tmp_path):
    capture = take_sweep(tmp_path / "a.h5").capture
    first = change_review(capture, scene={"pose": "up"})
    second = change_review(capture, decision="kept", scene={"object": "cup"})
    with pytest.raises(InputError, match="changed elsewhere"):
        undo_review(capture, *first)
    review = read_review(capture)
    assert (review.decision, review.scene.object, review.scene.pose) == ("kept", "cup", "up")
    undo_review(capture, *second)
    assert read_review(capture) == first[1]


def test_a_folder_that_cannot_be_written_opens(tmp_path, monkeypatch):
    take_sweep(tmp_path / "a.h5")
    monkeypatch.setattr(os, "access", lambda *_, **__: False)  # an administrator may write anywhere
    assert [entry.status for entry in Project.open(tmp_path).entries()] == ["unreviewed"]
    assert not (tmp_path / "project.json").exists()
    with pytest.raises(StorageError):
        Project.open(tmp_path / "new")


def test_a_file_that_appears_at_the_last_instant_is_not_replaced(tmp_path, monkeypatch):
    path = tmp_path / "a"

    def arriving_first(publish):
        def late(*arguments):
            path.write_text("theirs")
            return publish(*arguments)

        return late

    for name in ("hardlink_to", "replace"):
        monkeypatch.setattr(Path, name, arriving_first(getattr(Path, name)))
    with pytest.raises(StorageError, match="already exists"):
        files.write_file(path, "ours", overwrite=False)
    assert [one.read_text() for one in tmp_path.iterdir()] == ["theirs"]


@pytest.mark.parametrize(("free", "cause"), [(0, "disk filled up"), (10**9, "992 written")])
def test_a_short_write_is_blamed_on_the_disk_if_that_is_full(tmp_path, monkeypatch, free, cause):
    monkeypatch.setattr(files, "free_bytes", lambda _: free)
    with pytest.raises(StorageError, match=cause), files.atomic_output(tmp_path / "a.npy", False):
        raise OSError("1728 requested and 992 written")


KILLED = """
import os, pathlib, sys
from stokeslab.storage.capture_writer import sole_writer
from stokeslab.storage.files import atomic_output
first, second = map(pathlib.Path, sys.argv[1:])
with sole_writer(first), atomic_output(first, False) as one, atomic_output(second, False) as other:
    one.touch(), other.touch(), os._exit(0)
"""


def test_what_a_killed_writer_left_is_cleared_but_not_a_live_writers_file(tmp_path):
    project, plain = tmp_path / "project", tmp_path / "plain"
    subprocess.run([sys.executable, "-c", KILLED, project / "a.h5", plain / "a.png"], check=True)
    assert len(list(tmp_path.glob("*/.*.part"))) == 2
    (plain / ".download.part").touch()
    with files.atomic_output(plain / "b.png", False) as live:
        live.touch()
        files.remove_leftovers(plain)
        assert {path.name for path in plain.iterdir()} == {live.name, ".download.part"}
    Project.open(project)
    assert {path.name for path in project.glob(".*")} <= {".project.lock"}
