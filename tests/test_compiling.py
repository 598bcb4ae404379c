"""Machine code is kept for the next run, and never inside the installed package."""

import os
import subprocess
import sys

import numba
import pytest

from stokeslab.core.compiling import kernel

PACKAGE = """
from stokeslab.core.compiling import kernel

@kernel()
def twice(value):
    return 2 * value
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")


def run_installed(folder, cache):
    folder.mkdir(exist_ok=True)
    if not (folder / "installed.py").exists():
        (folder / "installed.py").write_text(PACKAGE)
    environment = {**os.environ, "XDG_CACHE_HOME": str(cache)}
    environment.pop("NUMBA_CACHE_DIR", None)
    script = "from installed import twice; print(twice(21), len(twice.stats.cache_hits))"
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).split()


@on_linux
def test_machine_code_is_reused_from_outside_the_package(tmp_path):
    assert run_installed(tmp_path / "site", tmp_path / "cache") == ["42", "0"]
    assert run_installed(tmp_path / "site", tmp_path / "cache") == ["42", "1"]
    assert [path.name for path in (tmp_path / "site").iterdir()] == ["installed.py"]


@on_linux
def test_a_user_without_a_writable_cache_compiles_each_time(tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    assert run_installed(tmp_path / "site", tmp_path / "cache") == ["42", "0"]
    assert [path.name for path in (tmp_path / "site").iterdir()] == ["installed.py"]


def test_the_users_own_numba_setting_is_left_alone():
    before = numba.config.CACHE_DIR
    kernel()(run_installed)
    assert before == numba.config.CACHE_DIR
