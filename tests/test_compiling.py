"""Machine code is made ahead and kept for the next run, but never inside the installed package."""

import importlib
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numba
import psutil
import pytest
from numba.core.sigutils import normalize_signature

from stokeslab.app.kernels import WINDOW_USES, listed_kernels
from stokeslab.core.compiling import Kernel, kernel

ROOT = Path(__file__).parents[1]
PACKAGE = """
from stokeslab.core.compiling import kernel

@kernel()
def add(one, other):
    return one + other

@kernel()
def twice(value):
    return add(value, value)
"""
AHEAD = """
from stokeslab.core.compiling_ahead import Compilers, KernelVariant
compilers = Compilers({"all": [KernelVariant("installed", "twice", "i8")]}, 1)
print(compilers.are_working)
"""
CALL = "from installed import twice; print(twice(21), len(twice.stats.cache_hits))\n"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")


@pytest.fixture
def run_installed(tmp_path):
    """Runs a script beside a package of two kernels, and returns the words that it prints."""
    site, temporary = tmp_path / "site", tmp_path / "temporary"
    site.mkdir()
    temporary.mkdir()
    (site / "installed.py").write_text(PACKAGE)
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache"), "TMPDIR": str(temporary)}
    places = filter(None, (str(site), os.environ.get("PYTHONPATH")))
    environment |= {"PYTHONPATH": os.pathsep.join(places), "PYTHONDONTWRITEBYTECODE": "1"}
    environment.pop("NUMBA_CACHE_DIR", None)
    if sys.platform != "linux":
        environment["NUMBA_CACHE_DIR"] = str(tmp_path / "cache")
    yield lambda script: subprocess.check_output(
        [sys.executable, "-c", script], env=environment, text=True
    ).split()
    assert [path.name for path in site.iterdir()] == ["installed.py"]
    assert not any(temporary.iterdir())


def test_another_process_compiles_ahead_and_on_demand_and_only_once(run_installed):
    unlisted = "print(twice(0.25), len(twice.stats.cache_misses))"
    assert run_installed(AHEAD + CALL + unlisted) == ["True", "42", "1", "0.5", "0"]
    assert run_installed(AHEAD + CALL) == ["False", "42", "1"]


def test_damaged_or_outdated_code_is_compiled_again(run_installed, tmp_path):
    assert run_installed(CALL) == ["42", "0"]
    (stored,) = tmp_path.rglob("*.code")
    stored.write_bytes(stored.read_bytes()[:-100] + bytes(100))
    assert run_installed(CALL) == ["42", "0"]
    (tmp_path / "site" / "installed.py").write_text(PACKAGE.replace("one + ", "2 * one + "))
    assert run_installed(CALL) == ["63", "0"]
    assert stored not in (now := list(tmp_path.rglob("*.code")))
    assert len(now) == 1


@on_linux
def test_a_user_without_a_writable_cache_compiles_each_time(run_installed, tmp_path):
    (tmp_path / "cache").write_text("not a folder")
    assert run_installed(CALL) == ["42", "0"]
    assert run_installed(AHEAD + CALL) == ["True", "42", "1"]


def test_a_kernel_is_compiled_in_place_if_its_compiler_dies(run_installed):
    kill = "import psutil\nfor child in psutil.Process().children(): child.kill()\n"
    assert run_installed(AHEAD + kill + CALL) == ["True", "42", "0"]


@pytest.mark.parametrize("ending", ["", "os._exit(0)"])
def test_a_compiler_ends_with_its_parent(run_installed, ending):
    script = "import os, psutil; print(psutil.Process().children()[0].pid, flush=True)\n"
    child_id, deadline_s = int(run_installed(AHEAD + script + ending)[1]), time.monotonic() + 60
    with pytest.raises(psutil.NoSuchProcess):
        while time.monotonic() < deadline_s:
            if psutil.Process(child_id).status() == psutil.STATUS_ZOMBIE:
                raise psutil.NoSuchProcess(child_id)
            time.sleep(0.05)


def test_every_kernel_is_listed_or_called_by_another():
    kernels = {}
    for folder in (path.parent for path in ROOT.glob("*/__init__.py")):
        for path in folder.rglob("*.py"):
            if re.search(r"^@\w*(kernel|compiled)", path.read_text("utf-8"), re.MULTILINE):
                name = ".".join(("stokeslab", *path.relative_to(ROOT).with_suffix("").parts))
                found = vars(importlib.import_module(name)).values()
                kernels |= {(k.__module__, k.__name__): k for k in found if isinstance(k, Kernel)}
    loops = [one.py_func for one in kernels.values()]
    callees = {id(loop.__globals__.get(name)) for loop in loops for name in loop.__code__.co_names}
    groups = listed_kernels()
    listed = {variant[:2] for group in groups.values() for variant in group}
    assert not [key for key, one in kernels.items() if key not in listed and id(one) not in callees]
    assert groups.keys() == {*WINDOW_USES, "never ahead"}
    for variant in (one for use in WINDOW_USES for one in groups[use]):
        types, one = normalize_signature(f"({variant.signature},)")[0], kernels[variant[:2]]
        assert one.variant(types) == variant
        assert len(types) == one.py_func.__code__.co_argcount, variant


def test_the_users_own_numba_setting_is_left_alone():
    before = numba.config.CACHE_DIR
    kernel()(test_every_kernel_is_listed_or_called_by_another)
    assert before == numba.config.CACHE_DIR
