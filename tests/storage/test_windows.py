"""Windows' refusals, staged on any system."""

import errno
import logging
import os
from pathlib import Path, PureWindowsPath

import pytest

from stokeslab.app import log
from stokeslab.core import StorageError
from stokeslab.storage import files, windows


@pytest.fixture
def on_windows(monkeypatch):
    monkeypatch.setattr(windows, "ON_WINDOWS", True)


def held_open(action, times):
    refusals = iter(range(times))

    def attempt(*arguments):
        if next(refusals, None) is not None:
            error = PermissionError(errno.EACCES, "in use")
            error.winerror = 32
            raise error
        return action(*arguments)

    return attempt


@pytest.mark.parametrize("name", ["NUL", "con.h5", "Com1 .h5", "cup 12:30.h5", "a?.h5", "a.", "a "])
def test_a_name_that_windows_misreads_is_refused_as_file_and_folder(on_windows, tmp_path, name):
    for path in (tmp_path / name, tmp_path / name / "cup.h5"):
        with pytest.raises(StorageError, match="does not allow"):
            files.require_writable(path, overwrite=True)


@pytest.mark.parametrize("path", [r"C:\Lab\con-0001.h5", r"..\null.h5", r"\\nas\lab\.é 1.b.h5"])
def test_ordinary_names_pass(on_windows, path):
    assert windows.refused_name(PureWindowsPath(path)) is None


def test_a_missing_drive_is_named(tmp_path, monkeypatch):
    for check in (files.require_writable, files.require_free_space):
        with monkeypatch.context() as patch, pytest.raises(StorageError, match="drive"):
            patch.setattr(Path, "exists", lambda _: False)
            check(tmp_path / "cup.h5", True)


def test_a_long_path_is_named_as_the_cause(on_windows):
    with pytest.raises(StorageError, match="too long"), files.reporting_write_errors(Path("a")):
        raise FileNotFoundError(errno.ENOENT, "No such file", "folder/" * 40)


def test_a_file_is_replaced_once_its_reader_lets_go(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "replace", held_open(Path.replace, 3))
    files.write_file(tmp_path / "a.txt", "new", overwrite=True)
    assert (tmp_path / "a.txt").read_bytes() == b"new"


def test_a_file_that_stays_open_is_kept_and_nothing_is_left(tmp_path, monkeypatch):
    files.write_file(tmp_path / "a.txt", "old", overwrite=False)
    monkeypatch.setattr(windows, "PATIENCE_S", 0.05)
    monkeypatch.setattr(Path, "replace", held_open(Path.replace, 1000))
    with pytest.raises(StorageError, match="has the file open"):
        files.write_file(tmp_path / "a.txt", "new", overwrite=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_log_that_cannot_be_rotated_loses_no_line(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKESLAB_HOME", str(tmp_path))
    log.log_path().write_bytes(b"x" * 2**21)
    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, held_open(getattr(os, name), 1000))
    with monkeypatch.context() as patch:
        patch.setattr(logging.getLogger(), "handlers", [])
        log.start_log()
        logging.getLogger("stokeslab").info("kept")
        logging.getLogger().handlers[0].close()
    assert b"kept" in log.log_path().read_bytes()
