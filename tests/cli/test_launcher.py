"""The desktop's launcher starts this Python, whatever its folder is called."""

import configparser
import os
import plistlib
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from PIL import Image
from typer.testing import CliRunner

from stokeslab.app import desktop
from stokeslab.app.cli.main import app

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="runs the launchers with sh")
ODD_NAME = 'Zoë\'s "lab" 100%f $HOME `id` a=b \\n;&\nx'


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An oddly named home, whose Python prints its arguments."""
    home = tmp_path / ODD_NAME
    (home / "Desktop").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("STOKESLAB_HOME", str(home / "state"))
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        monkeypatch.delenv(name)
    (home / "python").write_text("#!/bin/sh\nprintf '[%s]' \"$@\"\n")
    (home / "python").chmod(0o755)
    monkeypatch.setattr(
        desktop, "sys", SimpleNamespace(platform="linux", executable=str(home / "python"))
    )
    return home


def printed(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout


def test_the_command_installs_once_and_removes_only_its_own(home):
    def run(*flags):
        return CliRunner().invoke(app, ["launcher", *flags])

    places = home / ".local/share/applications", home / "Desktop"
    (home / "Desktop" / "other.desktop").touch()
    assert run().exit_code == 0
    for place in places:
        entry = configparser.RawConfigParser()
        entry.read(place / "stokeslab.desktop", "utf-8")
        assert entry["Desktop Entry"]["Icon"].endswith("state/stokeslab.png")
    with Image.open(home / "state" / "stokeslab.png") as icon:
        assert icon.size == (256, 256)
    again = run()
    assert (again.exit_code, "Add --force" in again.output) == (1, True)
    assert (run("--force").exit_code, run("--remove").exit_code) == (0, 0)
    assert [path.name for place in places for path in place.iterdir()] == ["other.desktop"]


@pytest.mark.skipif(not shutil.which("gio"), reason="needs GLib's gio")
def test_gnomes_own_library_runs_the_entry(home):
    entry = desktop.install_launcher()[0]
    assert printed("gio", "launch", entry) == "[-m][stokeslab.app.cli]"


def test_the_bundle_for_macos_names_its_program_and_icon(home):
    desktop.sys.platform = "darwin"
    (bundle,) = desktop.install_launcher()
    values = plistlib.loads((bundle / "Contents" / "Info.plist").read_bytes())
    program = bundle / "Contents" / "MacOS" / values["CFBundleExecutable"]
    assert printed(program) == "[-m][stokeslab.app.cli]"
    with Image.open(bundle / "Contents" / "Resources" / values["CFBundleIconFile"]) as icon:
        assert icon.format == "ICNS"
    assert (desktop.remove_launcher(), bundle.exists()) == ([bundle], False)
