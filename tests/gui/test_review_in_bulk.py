"""Deciding on many captures: in the library, and from one to the next in the viewer."""

import csv
import gzip
import shutil

import pytest
from doubles.projects import SAMPLES
from helpers import quick_rig, small_settings, small_world, take_sweep
from PySide6.QtCore import QPoint, Qt

from stokeslab.acquisition import open_rig, take_shots
from stokeslab.app.gui.library.export_dialog import ExportDialog
from stokeslab.app.gui.widgets import dialogs
from stokeslab.app.gui.widgets.scene_form import SceneForm
from stokeslab.core import SceneDescription
from stokeslab.export.sets import open_set
from stokeslab.storage import Capture, Project
from stokeslab.storage.review import change_review

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier
SHIFT, PLAIN = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.NoModifier
FORMULA = "=HYPERLINK(1)"


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    """Two sound sweeps, one without RGB frame, one that clips, and a burst of 3 without maps."""
    folder, usual = tmp_path_factory.mktemp("captures"), small_settings(angles=6)
    for name, scene, settings in (
        ("a", {"object": "Mug", "pose": "3", "collection": "china"}, usual),
        ("b", {"object": "mug", "pose": "13", "fields": {"Größe": FORMULA}}, usual),
        ("c", {"object": "vase"}, usual.changed(sweep={"rgb": False})),
        ("d", {"object": "lamp"}, usual.changed(camera={"exposure_us": 900_000})),
    ):
        taken = take_sweep(folder / f"{name}.h5", "", small_world(), settings)
        change_review(taken.capture, scene=scene)
    with open_rig(simulator=quick_rig(48)) as bench:
        paths = [folder / f"s{number}.h5" for number in (1, 2, 3)]
        take_shots(bench, paths, scene=SceneDescription(object="ball"))
    return folder


@pytest.fixture
def library(operator, captures):
    shutil.copytree(captures, operator.folder, dirs_exist_ok=True)
    return open_library(operator, 7).library


def shown(library):
    return " ".join(path.stem for path in library.shown_paths())


def selected(library):
    return " ".join(card.entry.path.stem for card in library.model.selected)


def click_row(operator, row, modifier=PLAIN):
    library = operator.window.library
    view, index = library.browser.view, library.model.index(row, 0)
    view.scrollTo(index)
    place = view.visualRect(index).topLeft() + QPoint(20, 10)
    operator.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, modifier, place)


def close_dialog(operator, button):
    operator.click(button)
    operator.window.activateWindow()
    operator.wait(operator.window.isActiveWindow)


def open_library(operator, count):
    window = operator.start()
    window.open_path(operator.folder)
    window.show_page(window.library)
    operator.wait(lambda: len(window.session.entries) == count and not window.session.disk.busy)
    return window


def test_a_burst_is_kept_with_two_keys_and_a_range_is_undone_with_one(operator, library):
    session = operator.window.session
    assert shown(library) == "s3 s2 s1 d c b a"
    click_row(operator, 1)
    operator.key(Key.Key_B)
    operator.key(Key.Key_K)
    before = ["unreviewed"] * 4 + ["kept"] * 3
    assert (selected(library), operator.statuses()) == ("s3 s2 s1", before)

    click_row(operator, 2)
    click_row(operator, 5, SHIFT)
    click_row(operator, 4, CTRL)
    assert selected(library) == "s1 d b"
    operator.key(Key.Key_X)
    operator.dialog().focusWidget().setText("Dust")
    close_dialog(operator, operator.dialog().accept_button)
    assert operator.statuses().count("rejected") == 3
    assert library.commands["undo"].text() == "Undo rejecting 3 captures"
    change_review(Capture(operator.folder / "d.h5"), reason="Another window's")
    with operator.qtbot.waitSignal(session.failed) as failure:
        operator.key(Key.Key_Z, CTRL)
    assert "1 of 3 captures" in str(failure.args[0])
    assert operator.statuses() == [*before[:3], "rejected", *before[4:]]

    click_row(operator, 6)
    operator.key(Key.Key_O)
    operator.key(Key.Key_E)
    fields = operator.dialog().findChild(SceneForm).fields
    fields["lighting"].setText("side")
    close_dialog(operator, operator.dialog().accept_button)
    operator.statuses()
    scenes = [entry.review.scene for entry in Project.open(operator.folder).entries()[:3]]
    assert [(one.pose, one.lighting, len(one.fields)) for one in scenes] == [
        ("3", "side", 0),
        ("13", "side", 1),
        ("", "", 0),
    ]


def test_captures_are_found_sorted_grouped_and_saved(operator, library, tmp_path, monkeypatch):
    browser = library.browser
    for words, found in {
        "clipping": "d",
        "No RGB": "c",
        "hyperlink": "b",
        "pose:3": "a",
        "größe:": "b",
        "not exported sweep": "d c",
        "burst": "s3 s2 s1",
        "": "s3 s2 s1 d c b a",
    }.items():
        library.search.setText(words)
        assert shown(library) == found, words
    for look in ("cards", "table"):
        operator.click(browser.looks[look])
        browser.grouping.setCurrentText("By object")
        titles = [row.title for row in library.model.rows if hasattr(row, "title")]
        assert titles == ["ball", "lamp", "vase", "mug"]
        click_row(operator, 8)
        assert selected(library) == "b a"
        click_row(operator, 5)
        operator.key(Key.Key_Down)
        assert selected(library) == "c"  # and not all that lie under the heading in between
        browser.grouping.setCurrentText("By burst")
        click_row(operator, 0)
        assert selected(library) == "s3 s2 s1"
    browser.grouping.setCurrentIndex(0)
    header = browser.table.horizontalHeader()
    pose = QPoint(header.sectionViewportPosition(library.model.columns.index("pose")) + 15, 8)
    for order in ("a b", "b a"):
        operator.qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=pose)
        assert (shown(library)[:3], len(library.model.selected)) == (order, 3)

    library.search.setText("mug")
    monkeypatch.setattr(dialogs, "ask_where_to_save", lambda *_: tmp_path / "table.csv")
    with operator.qtbot.waitSignal(library.told):
        operator.click(library.table_button)
    rows = csv.DictReader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines())
    assert [(row["name"], row["Größe"]) for row in rows] == [("b", f"'{FORMULA}"), ("a", "")]

    placeholder = gzip.decompress((SAMPLES / "offloaded" / "sweep-v1.h5.gz").read_bytes())
    (operator.folder / "away.h5").write_bytes(placeholder)
    operator.window.session.rescan()
    library.search.setText("offloaded")
    operator.wait(lambda: shown(library) == "away")
    click_row(operator, 0)
    browser.view.customContextMenuRequested.emit(QPoint(20, 10))
    offered = [action.text() for action in library.menu.actions() if action.isEnabled()]
    assert (library.menu.isVisible(), "Offload or bring back…" in offered) == (True, True)
    library.menu.close()
    assert "1 offloaded capture" in operator.window.session.set_plan.cautions[-1]


def test_the_count_is_what_the_export_takes(operator, library):
    window = operator.window
    window.session.review(
        *(window.session.entries[operator.folder / f"{n}.h5"] for n in "ac"), decision="kept"
    )
    operator.wait(lambda: window.session.counts()["kept"] == 2)
    assert window.status.count.text() == "5 of 500 ready to export"
    assert "5 captures (1 kept, 4 unreviewed), with 3 yet to be judged" in library.count.text()
    operator.click(library.export_button)
    dialog = window.findChild(ExportDialog)
    assert "11 samples, about" in dialog.headline.text()
    assert "1 without RGB frame: c" in dialog.preview.text()
    dialog.collection.setCurrentText("Only “china”")
    assert "1 capture (1 kept)" in dialog.headline.text()
    dialog.collection.setCurrentIndex(0)
    dialog.statuses.setCurrentText("Only kept")
    promised = dialog.plan.split_lines
    operator.click(dialog.accept_button)
    operator.wait(lambda: not dialog.running)
    assert all(line in dialog.outcome.text() for line in promised)
    assert [one.path for one in open_set(dialog.folder.text()).manifest.captures] == ["a.h5"]
    operator.click(dialog.cancel_button)


def test_the_library_leads_to_a_missing_rgb_frame(operator):
    window = operator.start_simulated()
    operator.press("start", "skip", "keep")
    window.show_page(window.library)
    operator.wait(lambda: window.session.counts()["kept"])
    assert window.status.count.text().startswith("0 of 500")
    click_row(operator, 0)
    operator.wait(window.library.buttons["add_rgb"].isEnabled)
    operator.click(window.library.buttons["add_rgb"])
    operator.press("hand")
    operator.wait(lambda: window.sweep_devices.prompt.action == "refit")
    operator.press("hand")
    operator.wait(lambda: window.status.count.text().startswith("1 of 500"))


def test_the_viewer_decides_with_one_key_and_goes_on(operator, captures):
    for path in captures.glob("[abc].*"):
        shutil.copy(path, operator.folder)
    window = open_library(operator, 3)
    bar = window.viewer.review

    def wait_until_shown(name):
        viewer = window.viewer
        operator.wait(lambda: viewer.document and viewer.document.opened.path.stem == name)
        operator.wait(bar.commands["keep"].isEnabled)

    window.library.filters["unreviewed"].click()
    window.open_path(operator.folder / "c.h5")
    wait_until_shown("c")
    operator.key(Key.Key_K)
    assert not bar.commands["keep"].isEnabled()  # b is not on the screen yet
    wait_until_shown("b")
    operator.key(Key.Key_X)
    operator.type_into(operator.dialog().focusWidget(), "Dust")
    wait_until_shown("a")
    assert (operator.statuses(), bar.place.text()) == (["unreviewed", "rejected", "kept"], "3 of 3")
    assert window.session.undo_text == "rejecting b"
    window.activateWindow()
    operator.wait(window.isActiveWindow)
    operator.key(Key.Key_Z, CTRL)
    wait_until_shown("b")
    operator.key(Key.Key_Left)
    wait_until_shown("c")
    assert (operator.statuses(), bar.status.text()) == (["unreviewed"] * 2 + ["kept"], "Kept")
