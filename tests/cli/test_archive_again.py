"""After any change to a project, its next archive exports the same and has lost nothing."""

import gc
import os
import shutil
from pathlib import Path

import h5py
import pytest
from doubles.projects import SAMPLES, contents, sample_shot, sweep

from stokeslab.core import InputError
from stokeslab.export import archive_project, maps_for, reconstruct_shot, verify_files
from stokeslab.export.jobs.captures import gather_captures
from stokeslab.export.upkeep import archive
from stokeslab.storage import Capture, Shot, save_calibration, write_maps
from stokeslab.storage.choices import change_choices, read_choices
from stokeslab.storage.review import change_review


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    first, second, _ = (sweep(folder / f"{name}.h5", seed) for seed, name in enumerate("abc"))
    change_review(first, decision="rejected")
    change_choices(second, correct=False)
    return folder


@pytest.fixture
def again(made, tmp_path, monkeypatch):
    def archive_again():
        report = archive_project("p", "archive", workers=1)
        assert report.may_clear, report.problems
        assert not verify_files("archive", workers=1).problems
        return report

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(archive, "on_one_disk", lambda *_: False)
    shutil.copytree(made, "p")
    archive_again()
    return archive_again


def exported(folder):
    return {
        entry.path.name: (entry.review, read_choices(entry.capture))
        for entry in gather_captures(folder).entries
    }


def rename_and_keep():
    Path("p/a.h5").rename("p/x.h5")
    Path("p/a.review.json").unlink()
    change_review(Capture("p/x.h5"), decision="kept")


def swap_names():
    for old, new in ("ax", "ba", "xb"):
        Path(f"p/{old}.h5").rename(f"p/{new}.h5")


def edit_keeping_size_and_time():
    before = (path := Path("p/a.review.json")).stat()
    path.write_bytes(path.read_bytes().replace(b'"rejected"', b'"kept"    '))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def take_c_again():
    for path in Path("p").glob("c.*"):
        path.unlink()
    sweep("p/c.h5", 7)


@pytest.mark.parametrize(
    "change",
    [
        rename_and_keep,
        swap_names,
        edit_keeping_size_and_time,
        take_c_again,
        lambda: Path("p/a.review.json").unlink(),
        lambda: Path("p/b.choices.json").unlink(),
        lambda: Path("p/c.h5").unlink(),
        lambda: change_review(Capture("archive/c.h5"), decision="rejected"),
    ],
)
def test_the_archive_exports_what_the_project_does(again, made, change):
    change()
    again()
    assert exported("archive") == exported("p")
    held = [contents(path) for path in Path("archive").rglob("?.h5")]
    assert all(held.count(contents(path)) == 1 for path in made.glob("?.h5"))
    assert again().copied == 0


def test_a_deleted_capture_is_kept_whole_and_still_verified(again):
    for path in Path("p").glob("a.*"):
        path.unlink()
    (kept,) = (report := again()).removed
    assert str(kept.parent) in report.summary
    assert list(gather_captures(kept.parent).left_out) == ["rejected"]
    kept.unlink()
    assert list(verify_files("archive", workers=1).problems) == [kept]


def test_captures_from_before_the_disk_was_cleared_stay_in_place(again):
    before = exported("p")
    shutil.rmtree("p")
    for seed, name in enumerate("de"):
        sweep(f"p/{name}.h5", seed)
        assert again().cleared == 3
        assert exported("archive") == before | exported("p")
    sweep("p/a.h5")
    with pytest.raises(InputError, match="another capture"):
        again()


def test_a_calibration_that_only_the_maps_name_is_taken_along(again):
    shot = Shot(sample_shot("p/s.h5"))
    later = shot.header.calibration.model_copy(update={"calibration_id": "later"})
    save_calibration("rig.json", later)
    write_maps("p/s.maps.h5", reconstruct_shot(shot, later, method="prior"))
    again()
    Path("rig.json").unlink()
    shutil.rmtree("p")
    assert maps_for(Shot("archive/s.h5")).info.calibration == "later"


def test_a_deletion_during_the_run_bars_clearing(again):
    def delete(done, total):
        if done == total:
            Path("p/a.review.json").unlink()

    assert not archive_project("p", "archive", workers=1, on_progress=delete).may_clear


def test_no_file_stays_open(again, monkeypatch):
    monkeypatch.delattr(os, "posix_fadvise", raising=False)  # as on Windows
    gc.collect()
    gc.disable()
    try:
        archive_project("p", "another", workers=1)
        assert not h5py.h5f.get_obj_ids(types=h5py.h5f.OBJ_FILE)
    finally:
        gc.enable()


def test_a_version_2_record_of_an_archive(tmp_path):
    shutil.copy(SAMPLES / "archive-v2.json", tmp_path / "stokeslab-archive.json")
    (tmp_path / "notes.txt").write_bytes(b"first")
    found = verify_files(tmp_path, workers=1)
    assert (found.files, found.problems) == (1, {})
