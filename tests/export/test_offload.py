"""An offloaded capture stays in its project, and nothing ever takes its placeholder for it."""

import gzip
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from doubles.projects import SAMPLES, contents, flip_bit, sample_shot, sweep

from stokeslab.core import InputError
from stokeslab.core.errors import OffloadedError
from stokeslab.export import Processing, archive_project, run_batch, verify_files
from stokeslab.export.processing.thumbnails import thumbnail_jpeg
from stokeslab.export.sets import Recipe, export_set
from stokeslab.export.upkeep import offload
from stokeslab.export.upkeep.backup_folder import choose_backup
from stokeslab.export.upkeep.backup_pass import back_up
from stokeslab.export.upkeep.offload import bring_back, offload_captures
from stokeslab.storage import Capture, Project, Shot, read_maps
from stokeslab.storage.offloaded import offload_of
from stokeslab.storage.review import change_review

FILES = "a.h5", "a.maps.h5", "b.h5"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = Project.open(tmp_path_factory.mktemp("made")).folder
    change_review(sweep(folder / "a.h5"), decision="kept")
    sample_shot(folder / "b.h5")
    return folder


@pytest.fixture(autouse=True)
def project(made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STOKESLAB_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(offload, "on_one_disk", lambda *_: False)
    shutil.copytree(made, "p")
    choose_backup("p", "safe")


def is_whole(folder, made):
    return all(contents(Path(folder, name)) == contents(made / name) for name in FILES)


def test_cards_stay_while_the_disk_is_away_and_readers_say_where_it_lies(made):
    cards = Project.open("p").entries()
    report = offload_captures("p")
    assert len(report.captures) == 2 and not report.problems
    assert Path("p/a.maps.h5").stat().st_size < (made / "a.maps.h5").stat().st_size / 5
    with h5py.File("p/a.h5") as file, pytest.raises(OSError):
        file["frames"][0]
    Path("safe").rename("away")
    now = Project.open("p").entries()
    assert [(e.review, e.findings) for e in now] == [(e.review, e.findings) for e in cards]
    assert all(thumbnail_jpeg(entry.capture) for entry in now)
    with pytest.raises(OffloadedError, match=r"offloaded to .*safe, which is not there"):
        export_set("p/a.h5", "set", workers=1)
    for found in (run_batch("p/a.h5", workers=1), verify_files("p", workers=1)):
        assert found.problems and all("offloaded to" in why for why in found.problems.values())
    report = archive_project("p", "second", workers=1)
    assert len(report.problems) == 3 and not list(Path("second").glob("*.h5"))
    choose_backup("p", "away")  # as when the disk comes back under another letter
    frame = Capture(made / "a.h5").read_frame(2)
    np.testing.assert_array_equal(Capture("p/a.h5").read_frame(2), frame)


def test_every_reader_takes_the_pixels_from_the_backup(made):
    offload_captures("p")
    stokes = read_maps(made / "a.maps.h5").stokes
    np.testing.assert_array_equal(read_maps("p/a.maps.h5").stokes, stokes)
    ours, theirs = (Shot(Path(one, "b.h5")).read_frames().frames[2] for one in ("p", made))
    np.testing.assert_array_equal(ours.pixels, theirs.pixels)
    assert not verify_files("p", workers=1).problems
    assert not export_set("p/a.h5", "set", Recipe(), workers=1).problems
    assert not archive_project("p", "second", workers=1).problems and is_whole("second", made)
    assert [maps.reason for maps in run_batch("p/a.h5", workers=1).maps] == [""]
    assert not run_batch("p/a.h5", Processing(correct=False), workers=1).problems
    assert offload_of(Path("p/a.h5")) and not offload_of(Path("p/a.maps.h5"))


def test_later_runs_neither_drop_nor_overwrite_the_only_copy(made):
    offload_captures("p")
    assert back_up("p").is_safe
    shutil.rmtree("home")
    shutil.copy("p/a.h5", "again.h5")  # with another time, as after moving the project
    Path("again.h5").replace("p/a.h5")
    assert back_up("p").is_safe
    report = archive_project("p", "safe", workers=1)
    assert (report.copied, report.removed, report.problems) == (0, (), {})
    Path("p/a.h5").rename("bin.h5")
    assert back_up("p").is_safe and not Path("safe/a.h5").exists()
    Path("bin.h5").rename("p/c.h5")
    assert back_up("p").is_safe
    Path("p/c.h5").rename("p/a.h5")
    assert back_up("p").is_safe and is_whole("safe", made)
    assert len(bring_back("p").captures) == 2
    shutil.rmtree("safe")
    assert is_whole("p", made)


def test_a_copy_that_decayed_is_made_again_and_a_damaged_capture_stays(made):
    assert back_up("p").is_safe
    flip_bit("safe/a.h5", "frames")
    flip_bit("p/b.h5", "left")
    report = offload_captures("p")
    assert [path.name for path in (*report.captures, *report.problems)] == ["a.h5", "b.h5"]
    assert is_whole("safe", made) and not offload_of(Path("p/b.h5"))
    flip_bit("safe/a.h5", "frames")
    assert str(Path("safe/a.h5")) in verify_files("p/a.h5", workers=1).problems.popitem()[1]


def test_another_state_of_the_capture_is_not_taken_for_its_copy():
    offload_captures("p/a.h5")
    with h5py.File("safe/a.h5", "r+") as file:
        file["crc32"][-1] = 0  # as before its last frame was taken
    with pytest.raises(InputError, match="missing or damaged"):
        Capture("p/a.h5", verify=False).read_frame(0)


def test_nothing_goes_to_the_same_disk_or_to_none(made, monkeypatch):
    with h5py.File("p/a.h5", "r+") as file:
        file["ending"][()] = b"cancelled"
    assert offload_captures("p/a.h5").unfinished
    monkeypatch.setattr(offload, "on_one_disk", lambda *_: True)
    with pytest.raises(InputError, match="own disk"):
        offload_captures("p")
    Path("safe").rename("away")
    with pytest.raises(offload.BackupAbsentError):
        offload_captures("p")
    assert not any(offload_of(Path("p", name)) for name in FILES)


def test_the_first_version_of_a_placeholder_opens():
    shutil.copytree(SAMPLES / "offloaded", "old")
    Path("old/a.h5").write_bytes(gzip.decompress(Path("old/sweep-v1.h5.gz").read_bytes()))
    assert "moved or copied" in back_up("old").problem
    choose_backup("old", "its-backup")
    whole = Capture(shutil.copy(SAMPLES / "sweep-v1.h5", "its-backup"))
    np.testing.assert_array_equal(Capture("old/a.h5").read_frame(1), whole.read_frame(1))
