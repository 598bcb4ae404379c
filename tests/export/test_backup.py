"""A backup follows its project, and is an ordinary archive."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from doubles.projects import contents, flip_bit, sample_shot, sweep

from stokeslab.core import InputError
from stokeslab.core.zero import ZeroEntry
from stokeslab.export import archive_project, verify_files
from stokeslab.export.upkeep import (
    archive_copying,
    archive_update,
    backup,
    backup_folder,
    backup_process,
)
from stokeslab.export.upkeep.backup_folder import choose_backup
from stokeslab.export.upkeep.backup_pass import back_up
from stokeslab.export.upkeep.room import room_warning
from stokeslab.storage import Capture, Project, zero_history
from stokeslab.storage.capture_writer import sole_writer
from stokeslab.storage.review import change_review, read_review


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = Project.open(tmp_path_factory.mktemp("made")).folder
    sweep(folder / "a.h5")
    sample_shot(folder / "b.h5")
    return folder


@pytest.fixture(autouse=True)
def project(made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STOKESLAB_HOME", str(tmp_path / "home"))
    shutil.copytree(made, "p")
    choose_backup("p", "safe")


def caught_up():
    status = back_up("p")
    assert status.is_safe and not status.problem, status
    assert not verify_files("safe", workers=1).problems
    return status


def test_only_what_changed_is_read_and_every_decision_arrives(monkeypatch):
    assert "own disk" in caught_up().summary
    assert contents("safe/a.h5") == contents("p/a.h5")
    stored = []
    store = archive_copying.store
    monkeypatch.setattr(archive_update, "store", lambda job: stored.append(job.name) or store(job))
    monkeypatch.setattr(archive_update, "plan_moves", None)  # which opens every file
    change_review(Capture("p/a.h5"), decision="rejected")
    history = zero_history.ZeroHistory(zero_history.history_path("m", "c"))
    history.add(ZeroEntry(seat=zero_history.new_seat(), source="lost"))
    caught_up()
    assert stored == ["a.review.json", "zeros/m_c.zeros.jsonl"]
    assert read_review(Capture("safe/a.h5")).decision == "rejected"


def test_renamed_deleted_and_replaced_captures_are_never_lost():
    caught_up()
    sweep_contents = contents("p/a.h5")
    Path("p/a.h5").rename("p/c.h5")
    caught_up()
    assert sorted(Path("safe").glob("?.h5")) == [Path("safe/b.h5"), Path("safe/c.h5")]
    sweep(Path("other.h5"), seed=1).path.replace("p/c.h5")
    caught_up()
    assert [contents(path) for path in Path("safe").glob("removed-*/c.h5")] == [sweep_contents]
    assert archive_project("p", "safe", workers=1).copied == 0


def test_a_capture_waits_until_its_sweep_lets_go():
    with sole_writer(Path("p/a.h5")):
        assert back_up("p").unsafe_captures == {"a"}
    assert not Path("safe/a.h5").exists()
    caught_up()


@pytest.mark.parametrize("in_its_place", ["nothing", "mount point", "another backup"])
def test_only_its_own_disk_is_filled(in_its_place):
    Path("safe").rename("away")
    if in_its_place == "mount point":
        Path("safe").mkdir()
    elif in_its_place == "another backup":
        choose_backup(Project.open("q").folder, "safe")
    before = sorted(Path().glob("safe/**/*")), Path("safe").exists()
    choose_backup("p", "safe")  # as every run does that names it
    status = back_up("p")
    assert status.unsafe_captures == {"a", "b"} and "not at" in status.problem
    assert (sorted(Path().glob("safe/**/*")), Path("safe").exists()) == before
    shutil.rmtree("safe", ignore_errors=True)
    Path("away").rename("safe")
    caught_up()


def test_a_disk_that_leaves_during_a_pass_is_not_made_again(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive_copying, "require_intact", lambda _: Path("safe").rename("away"))
        assert "not at" in back_up("p").problem
    assert not Path("safe").exists()
    Path("away").rename("safe")
    caught_up()


def test_a_disk_that_was_never_seen_is_waited_for(tmp_path, monkeypatch):
    Path("fstab").write_text(f"# a comment\nUUID=1 {tmp_path}/mnt ext4 noauto 0 0\n")
    monkeypatch.setattr(backup_folder, "FSTAB", tmp_path / "fstab")
    Path("mnt").mkdir()
    for folder in ("mnt/p", "disk/p"):
        choose_backup("p", folder)
        assert not back_up("p").is_safe and not Path(folder).exists()
    Path("disk").mkdir()
    assert back_up("p").is_safe


def test_a_copy_of_the_project_leaves_the_backup_alone():
    caught_up()
    shutil.copytree("p", "copy")
    Path("copy/a.h5").unlink()
    assert "moved or copied" in back_up("copy").summary
    with pytest.raises(InputError, match="belongs to the project"):
        choose_backup("copy", "safe")
    assert Path("safe/a.h5").exists() and back_up("safe").folder is None
    Path("p").rename("moved")
    choose_backup("moved", "safe")
    assert back_up("moved").is_safe


@pytest.mark.parametrize("moves", range(5))
def test_a_pass_that_is_cut_off_is_made_good(moves, monkeypatch):
    change_review(Capture("p/a.h5"), decision="kept")
    caught_up()
    change_review(Capture("p/a.h5"), decision="rejected")
    allowed, replace = iter(range(moves)), Path.replace

    def replace_until_killed(source, target):
        if next(allowed, None) is None:
            raise SystemExit
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", replace_until_killed)
        back_up("p")
    caught_up()
    assert read_review(Capture("safe/a.h5")).decision == "rejected"


def test_damage_is_named_and_a_lost_copy_is_made_again():
    caught_up()
    Path("safe/b.h5").unlink()
    flip_bit("p/a.h5", "frames")
    status = back_up("p")
    assert status.unsafe == ("a.h5",) and "damaged" in status.problem
    assert not verify_files(["safe/a.h5", "safe/b.h5"], workers=1).problems


def test_full_disks_are_named(monkeypatch):
    each_bytes = sum(path.stat().st_size for path in Path("p").glob("a.*"))
    free = SimpleNamespace(free=10)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: free)
        assert "too full" in back_up("p").problem
        Path("p/b.h5").unlink()
        free.free = 7 * each_bytes
        assert not room_warning("p", 7) and "room for 7 of the 8" in room_warning("p", 8)
        assert "room for 1 of the 2" in room_warning("new", 2, 4 * each_bytes)
    caught_up()


@pytest.mark.skipif(os.name == "nt", reason="a named pipe stands for the disk")
def test_a_hanging_disk_is_named_and_holds_nobody(monkeypatch):
    impatient = (
        f"import {backup_process.__name__} as p; p.SILENT_S = p.LOOK_EVERY_S = 0.1; p.main()"
    )
    monkeypatch.setattr(backup, "_PROGRAM", impatient)
    os.mkfifo("pipe")  # opening it never returns
    Path("pipe").replace("safe/stokeslab-backup.json")
    with backup.Backup("p") as running:
        status = running.finish()
    assert "does not answer" in status.problem and status.unsafe_captures == {"a", "b"}
