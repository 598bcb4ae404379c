import gc
import importlib
import os
import sys
import tempfile
import threading
from pathlib import Path

# The matrices here are small, and a second thread only spins while it waits for work.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from stokeslab.app.cli.main import COLLECT_AFTER_OBJECTS
from stokeslab.drivers.ids import library

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["PYTEST_QT_API"] = "pyside6"
try:
    importlib.import_module("PySide6.QtWidgets")
    pytest_plugins = ["pytestqt.plugin"]
except ImportError as error:
    if os.environ.get("CI"):
        raise
    collect_ignore = ["gui"]

    def pytest_terminal_summary(terminalreporter, cause=str(error)):
        terminalreporter.line(f"The window's tests were left out; see the README ({cause}).")


REAL_DATA = Path(__file__).parents[2] / "shared" / "data" / "real"


def pytest_collection_finish():
    """Collect garbage as rarely as the commands do, and not among the loaded modules."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(COLLECT_AFTER_OBJECTS)


@pytest.fixture(scope="session", autouse=True)
def isolated_environment():
    """No test reads the user's state, and none loads a transport layer that searches a network."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("STOKESLAB_HOME", home)
        patch.setitem(sys.modules, "PySpin", None)
        for name in ("GENICAM_GENTL32_PATH", "GENICAM_GENTL64_PATH"):
            patch.setenv(name, os.fspath(Path(home, "no-producers")))
        patch.setenv("PYLON_CAMEMU", "0")  # the Basler driver then opens only pylon's emulator
        yield


@pytest.fixture(autouse=True)
def no_leaked_threads():
    before = set(threading.enumerate())
    yield
    for thread in set(threading.enumerate()) - before:
        if not thread.daemon:
            thread.join(2)
            assert not thread.is_alive(), f"{thread.name} outlived its test"


@pytest.fixture
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("other labs' photographs are not at ../shared/data/real")
    return REAL_DATA


@pytest.fixture
def install_ids_double(monkeypatch):
    """Call it with a simulated bench; the real IDS driver then finds that bench's camera."""
    pytest.importorskip("ids_peak")
    from doubles.ids_camera import CameraFirmware
    from doubles.ids_peak import IdsPeakDouble

    def install(world, *others, **quirks):
        firmware = CameraFirmware(world, **quirks)
        firmware.sdk = IdsPeakDouble(*others, firmware)
        monkeypatch.setattr(library, "import_sdk", lambda: firmware.sdk)
        return firmware

    return install


@pytest.fixture
def emulate_basler(monkeypatch, tmp_path_factory):
    """Call it with a simulated bench; pylon's emulated camera then shows that bench's frames."""
    pytest.importorskip("pypylon.pylon")
    from doubles.basler_emulator import EmulatorFeed

    return lambda world: EmulatorFeed(world, tmp_path_factory.mktemp("feed"), monkeypatch)


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    """Installs plug-ins for one test; see `doubles.plug_ins`."""
    from doubles.plug_ins import Site

    return Site(tmp_path_factory.mktemp("site"), monkeypatch)
