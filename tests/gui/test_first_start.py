"""A newcomer's way: the Welcome page, projects by name, the menus, and "Not calibrated"."""

import shutil

import pytest
from helpers import small_settings, small_world
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

from stokeslab.acquisition import open_bench, run_sweep
from stokeslab.app.gui.devices.stations import Station
from stokeslab.core import InputError
from stokeslab.storage import Project
from stokeslab.storage.project import new_project_folder


@pytest.fixture(autouse=True)
def slow_live_view(monkeypatch):
    monkeypatch.setattr(Station, "live_interval_s", 0.25)


def done(window):
    window.show_page(window.welcome)
    return [item.name for item in window.welcome.items if item.is_done]


def offered(window, title):
    (menu,) = (one for one in window.findChildren(QMenu) if one.title() == f"&{title}")
    shown = [one for one in menu.actions() if one.isVisible() and not one.isSeparator()]
    assert all(one.isEnabled() for one in shown)
    return {one.text(): one.shortcut().toString() for one in shown}


def create(operator, name):
    dialog = operator.dialog()
    dialog.name.setText(name)
    operator.click(dialog.accept_button)
    return dialog


def test_the_checklist_leads_to_a_kept_scene_and_a_restart_goes_straight_to_work(operator):
    Project(operator.folder, None, small_settings(96, 12)).save_settings()
    window = operator.start()
    page, alert = window.welcome, window.calibration_alert
    assert (page.isVisible(), done(window), page.step.title) == (True, [], "Start a project")
    operator.click(page.ways["simulate"])
    operator.wait_for("start")
    assert alert.bands["sweep"].isVisible()
    assert list(offered(window, "Sweep").values()).count("Space") == 1
    assert "Space" not in offered(window, "Rig").values()
    operator.click(alert.bands["sweep"].later_button)
    assert (alert.bands["sweep"].isVisible(), alert.badges["sweep"].isVisible()) == (False, True)
    assert done(window) == ["project", "connect"]
    operator.key(Qt.Key.Key_Space)
    assert (window.calibrate.isVisible(), window.calibrate.instrument) == (True, "sweep")
    window.session.change_settings(mount={"zero_deg": 12})
    assert (done(window)[-1], alert.badges["sweep"].isVisible()) == ("calibrate", False)
    operator.click(page.rows["describe"].button)
    field = window.sweep.framing.scene.fields["object"]
    assert field.hasFocus()
    operator.type_into(field, "mug")
    operator.press("start", "skip")
    operator.wait_for("keep")
    operator.wait(lambda: done(window)[-2:] == ["describe", "capture"])
    operator.click(page.rows["keep"].button)
    operator.press("keep")
    operator.wait_for("undo")
    assert window.sweep.bar.buttons["undo"].text() == "Undo keeping scene-0001 (Ctrl+Z)"
    operator.wait(lambda: len(done(window)) == 6)
    assert "Undo keeping scene-0001\tCtrl+Z" in offered(window, "Edit")
    operator.key(Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    operator.wait(lambda: page.step.title == "Review it, and keep it")
    operator.quit()
    window = operator.start()
    assert window.sweep.isVisible()
    operator.wait_for("start")
    assert len(done(window)) == 5


def test_a_project_that_was_simulated_in_a_terminal_opens_as_practice(operator, tmp_path):
    project = Project.open(tmp_path / "Elsewhere", small_settings(64, 6))
    with open_bench(simulator=small_world(size_px=64)) as bench:
        run_sweep(bench, project.folder / "scene-0001.h5", project.settings)
    window = operator.start(path=project.folder)
    operator.wait_for("start")
    assert window.session.project.folder == project.folder
    assert window.preferences.project_folder("simulated") == project.folder
    assert window.preferences.project_folder("real") != project.folder


def test_a_project_by_name_is_real_and_recent_ones_keep_their_kind(operator, tmp_path):
    last = Project.open(tmp_path / "disk" / "Old", small_settings(96, 12)).folder
    window = operator.start(path=last)
    operator.wait(lambda: window.session.project)
    window.session.change_settings(mount={"port": "COM7"})
    window.commands["simulate_sweep"].trigger()
    operator.wait_for("start")
    window.commands["new_project"].trigger()
    assert "exists already" in create(operator, "OLD").problem.text()
    create(operator, " Mugs & 100% ü ")
    operator.wait(lambda: window.session.project.folder == tmp_path / "disk" / "Mugs & 100% ü")
    assert (done(window), window.session.settings.mount.port) == (["project"], "COM7")
    operator.quit()

    window = operator.start()
    operator.wait(lambda: window.session.project)
    assert (window.welcome.isVisible(), window.sweep_devices.simulator) == (True, None)
    rows = {row.recent.folder.name: row for row in window.welcome.recent_rows}
    assert list(rows) == ["Mugs & 100% ü", "Practice project", "Old"]
    shutil.rmtree(last)
    operator.click(rows["Old"].open_button)
    operator.click(window.notice.action_button)
    assert (len(window.welcome.recent_rows), last.exists()) == (2, False)
    window.open_path(operator.folder)
    operator.wait(lambda: window.launcher.is_practice)
    assert window.preferences.project_folder("real").name == "Mugs & 100% ü"


@pytest.mark.parametrize(
    "name", [" ", "..", "a/b", "a\\b", "nul", "why?", "end.", "x" * 61, "file"]
)
def test_a_name_that_is_no_new_folder_everywhere_is_refused(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(InputError):
        new_project_folder(tmp_path, name)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
