"""The index gives what reading every capture would."""

import os
import shutil
import time

import psutil
import pytest
from helpers import take_sweep

from stokeslab.core import background
from stokeslab.core.errors import InputError
from stokeslab.storage import Capture, Project, listing
from stokeslab.storage.capture_writer import CaptureWriter
from stokeslab.storage.review import change_review


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = Project.open(tmp_path_factory.mktemp("made")).folder
    for name in ("a", "b é"):
        change_review(take_sweep(folder / f"{name}.h5").capture, decision="kept")
    return folder


@pytest.fixture
def folder(made, tmp_path, monkeypatch):
    monkeypatch.setenv("STOKESLAB_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(listing, "SETTLING_S", 0)
    folder = shutil.copytree(made, tmp_path / "project")
    assert names_read(folder) == {"a", "b é"}
    time.sleep(0.02)  # a step of the file system's clock
    return folder


def names_read(folder):
    found = listing.Listing(folder)
    found.scan()
    unread = {path.stem for path in found.unread}
    assert not unread & {path.stem for path in found.entries}
    found.read(len(unread))
    assert list(found.entries.values()) == Project.open(folder).entries()
    return unread


def rewrite_keeping_size_and_time(folder):
    path = folder / "a.review.json"
    before, spare = path.stat(), folder / "spare"
    spare.write_bytes(path.read_bytes().replace(b'"kept"', b'"kapt"'))
    os.utime(spare, ns=(before.st_atime_ns, before.st_mtime_ns))
    spare.replace(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: change_review(Capture(folder / "a.h5"), decision="rejected"),
        lambda folder: (folder / "a.review.json").unlink(),
        lambda folder: (folder / "a.maps.h5").unlink(),
        lambda folder: (folder / "a.rgb.h5").write_text("damaged"),
        lambda folder: shutil.copy2(folder / "b é.h5", folder / "a.h5"),
        lambda folder: os.truncate(folder / "a.h5", 5000),
        rewrite_keeping_size_and_time,
    ],
)
def test_only_the_capture_that_changed_is_read(folder, change):
    assert names_read(folder) == set()
    change(folder)
    assert names_read(folder) == {"a"}


def test_what_may_change_unseen_is_never_indexed(folder, monkeypatch):
    writer = CaptureWriter(folder / "a.h5")
    writer.set_ending("unfinished")
    writer.close()
    assert names_read(folder) == names_read(folder) == {"a"}
    (folder / "a.h5").unlink()
    monkeypatch.setattr(listing, "SETTLING_S", 600)
    (folder / "b é.h5").touch()
    assert names_read(folder) == names_read(folder) == {"b é"}


def test_a_damaged_index_is_ignored(folder):
    (index,) = (folder.parent / "home" / "indexes").iterdir()
    index.write_bytes(index.read_bytes().replace(b'"kept"', b'"rejected"'))
    assert names_read(folder) == {"a", "b é"}
    assert names_read(folder) == set()


def test_an_entry_never_opens_another_capture_than_it_shows(folder):
    found = listing.Listing(folder)
    found.scan()
    entry = found.entries[folder / "a.h5"]
    assert entry.capture.frames_done == entry.summary.frames_done == 12
    shutil.copy(folder / "b é.h5", entry.path)
    with pytest.raises(InputError, match="another capture"):
        _ = entry.capture


@pytest.fixture
def assisted(folder, monkeypatch):
    """A listing of six unread captures, one of them damaged, and the names that it reads itself."""
    for name in "cde":
        shutil.copy(folder / "a.h5", folder / f"{name}.h5")
    (folder / "f.h5").write_text("damaged")
    shutil.rmtree(folder.parent / "home")
    settled = (
        f"{background._PRELUDE}from stokeslab.storage import listing; listing.SETTLING_S = 0\n"
    )
    monkeypatch.setattr(background, "_PRELUDE", settled)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(listing, "CAPTURES_PER_ASSISTANT", 3)
    monkeypatch.setattr(listing, "PATIENCE_S", 120)
    found, read_here, read_entry = listing.Listing(folder), [], listing.read_entry
    monkeypatch.setattr(
        listing, "read_entry", lambda path: read_here.append(path.stem) or read_entry(path)
    )
    found.scan()
    return found, read_here


def test_assistants_give_what_reading_would_even_if_a_file_changes_meanwhile(assisted, folder):
    found, read_here = assisted
    found.read(0)
    while found._assistants.are_working:
        time.sleep(0.02)
    os.truncate(folder / "d.h5", 5000)
    found.read(6)
    assert sorted(read_here) == ["d", "f"]
    assert list(found.entries.values()) == Project.open(folder).entries()
    assert names_read(folder) == {"d", "f"}


def test_a_listing_ends_its_assistants_and_does_without_them(assisted, folder, monkeypatch):
    (found, read_here), before = assisted, psutil.Process().children()
    found.read(0)
    assert psutil.Process().children() != before
    found.save()
    assert psutil.Process().children() == before
    monkeypatch.setattr("sys.executable", str(folder / "no python"))
    found.read(6)
    assert len(read_here) == len(found.entries) == 6
