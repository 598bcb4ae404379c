"""A share that has no locks."""

import errno
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import take_sweep

from stokeslab.core import StorageError
from stokeslab.export.sets.staging import staging
from stokeslab.storage import Capture, locks
from stokeslab.storage.capture_writer import sole_writer
from stokeslab.storage.integrity import require_intact
from stokeslab.storage.sharing import taking_turns

fcntl = pytest.importorskip("fcntl")


@pytest.fixture(autouse=True, params=[errno.ENOLCK, errno.EOPNOTSUPP])
def no_locks(request, monkeypatch):
    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", refuse)


def test_a_sweep_is_taken_and_read_and_leaves_no_claim(tmp_path):
    take_sweep(tmp_path / "a.h5")
    assert Capture(tmp_path / "a.h5").ending == "completed"
    assert require_intact(tmp_path / "a.h5") >= 12
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("lock", [sole_writer, lambda path: staging(path, False)])
def test_a_second_writer_is_still_kept_out(tmp_path, lock):
    with lock(tmp_path / "a"), pytest.raises(StorageError, match="Another"), lock(tmp_path / "a"):
        pass
    with lock(tmp_path / "a"):
        pass


def test_programs_still_take_turns(tmp_path):
    inside = threading.Lock()

    def is_alone(_):
        with taking_turns(tmp_path):
            if alone := inside.acquire(blocking=False):
                time.sleep(0.003)
                inside.release()
            return alone

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_alone, range(16)))


def test_another_computers_claim_holds_until_it_falls_silent(tmp_path):
    claim, busy = tmp_path / "a.claims" / ".00000000-1-00000000.lock", StorageError("Busy.", "")
    claim.parent.mkdir()
    claim.touch()
    with pytest.raises(StorageError, match="Busy"), locks.holding(tmp_path / "a.lock", 0, busy):
        pass
    os.utime(claim, (0, time.time() - locks.SILENT_S - 1))
    with locks.holding(tmp_path / "a.lock", 0, busy):
        assert not claim.exists()
