"""stokeslab run"""

import io
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import h5py
import pytest
from helpers import small_world

from stokeslab.acquisition import bench
from stokeslab.app.cli import hooks
from stokeslab.app.cli.attendant import TerminalAttendant
from stokeslab.app.cli.terminal import ProgressLine
from stokeslab.core import Settings
from stokeslab.export.upkeep import room
from stokeslab.storage import Project
from stokeslab.storage.entry import CaptureSummary, Entry

SMALL = "--simulate", "--size", 48, "--angles", 6, "--no-rgb"


def test_a_list_for_both_instruments_is_taken_once_and_backed_up(run, monkeypatch):
    Path("list.csv").write_text("Object;Instrument\nmug;sweep\n\ncup;rig\n", "utf-8-sig")
    monkeypatch.setattr(room, "free_bytes", lambda _: 1000)
    first = run("run", "list.csv", "-o", "p", "--backup", "b", *SMALL)
    assert "room for 0 of the 1 captures" in first.stderr
    assert "Everything is backed up and verified" in first.stdout
    assert Project.open("p").settings == Settings()
    names = sorted(path.name for path in Path("p").glob("scene-*"))
    again = run("run", "list.csv", "-o", "p", "--simulate", "--json")
    assert (again["taken"], again["kept"], again["backup"]["safe"]) == (2, [], True)
    for folder in "pb":
        assert sorted(path.name for path in Path(folder).glob("scene-*")) == names
    standing = [one for one in Project.open("p").entries() if one.status != "rejected"]
    assert [(one.summary.kind, one.findings is None) for one in standing] == [
        ("sweep", False),
        ("shot", False),
    ]
    Path("other.csv").write_text("object\nspoon\n", "utf-8")
    assert "another list" in run("run", "other.csv", "-o", "p", *SMALL, exit_code=1).stderr


@pytest.fixture
def lab(monkeypatch):
    """A simulated bench that the command takes for a real one, and a hand that obeys it."""
    world, open_bench = small_world(size_px=48), bench.open_bench

    def confirm(text):
        hooks.tell(text)
        world.polarizer_fitted = not text.startswith("Remove")
        return True

    def open_as_real(settings, _):
        return replace(open_bench(settings, world), simulator=None)

    monkeypatch.setattr(hooks, "confirm", confirm)
    monkeypatch.setattr(bench, "open_bench", open_as_real)


def test_an_operator_is_told_each_step_and_what_goes_wrong_meanwhile(run, lab, monkeypatch):
    Path("list.csv").write_text("object,pose,turntable\nmug,1,90\nmug,2,180\n", "utf-8")
    monkeypatch.setattr(room, "free_bytes", lambda at: 0 if any(at.glob("scene*")) else 10**12)
    words = "run", "list.csv", "-o", "p", "--backup", "disk/b", *SMALL[1:-1]
    said = run(*words, keys="\nq\n").stderr
    steps = "to 90°", "Verdict: keep", "Remove the", "Kept scene-0001", "room for 0", "Refit the"
    places = [said.index(step) for step in steps]
    assert places == sorted(places)
    assert said.count("Warning: The backup's disk is not at") == 1
    assert "or make the folder" in said


def test_unattended_rgb_frames_need_a_changer(run, lab):
    Path("list.csv").write_text("object\nmug\n", "utf-8")
    words = "run", "list.csv", "-o", "p", "--unattended", "--size", 48
    assert "--no-rgb" in run(*words, exit_code=1).stderr


def test_a_bad_row_is_refused_before_anything_is_made(run):
    Path("list.csv").write_text("object,pose\nmug,1\n,2\n", "utf-8")
    assert "ow 3" in run("run", "list.csv", "-o", "p", *SMALL, exit_code=1).stderr
    assert not Path("p").exists()


def test_a_rehearsal_leaves_a_real_project_alone(run, monkeypatch):
    summary = CaptureSummary(
        kind="sweep", created_utc="", simulated=False, calibrated=False, ending="completed"
    )
    monkeypatch.setattr("stokeslab.storage.listing.read_entry", lambda path: Entry(path, summary))
    Path("list.csv").write_text("object\nmug\n", "utf-8")
    Path("p").mkdir()
    h5py.File("p/real.h5", "w").close()
    assert "real captures" in run("run", "list.csv", "-o", "p", *SMALL, exit_code=1).stderr
    assert [path.name for path in Path("p").iterdir()] == ["real.h5"]


@pytest.mark.parametrize(
    ("keys", "answer"), [("\n", "take"), ("x\nS\n", "skip"), ("q\n", "stop"), ("", "stop")]
)
def test_the_next_scene_is_one_key_and_no_keyboard_is_no_yes(monkeypatch, keys, answer):
    monkeypatch.setattr("sys.stdin", io.StringIO(keys))
    progress = SimpleNamespace(tally="")
    call = SimpleNamespace(progress=progress, is_resumed=False, complaint="", text="Next: mug")
    assert TerminalAttendant(ProgressLine(), True).next_scene(call) == answer
