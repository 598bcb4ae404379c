"""What was typed or decided holds, whatever else the window is doing meanwhile."""

import threading
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from helpers import quick_rig, small_settings
from PySide6.QtCore import Qt

from stokeslab.app.gui import launcher
from stokeslab.app.gui.devices import controller
from stokeslab.app.gui.devices.stations import RigStation, Station
from stokeslab.app.gui.library.export_dialog import ExportDialog
from stokeslab.calibration import parse_board
from stokeslab.drivers.flir.driver import FlirDriver
from stokeslab.drivers.simulated.targets import even_scene
from stokeslab.storage import Project


@pytest.fixture(autouse=True)
def world(monkeypatch):
    monkeypatch.setattr(Station, "live_interval_s", 0.25)
    monkeypatch.setattr(RigStation, "live_interval_s", 0.25)
    monkeypatch.setattr(FlirDriver, "find", lambda _: [])
    world = quick_rig(128)
    world.scene = even_scene()
    monkeypatch.setattr(launcher, "practice_rig", lambda: world)
    return world


@contextmanager
def busy(worker):
    free = threading.Event()
    worker.submit(lambda: free.wait(60))
    try:
        yield
    finally:
        free.set()


def press(operator, *commands):
    page = operator.window.calibrate
    for command in commands:
        operator.wait(lambda command=command: command in page.step.commands)
        operator.click(page.bar.buttons[command])


def open_wizard(operator, instrument):
    window = operator.window
    window.show_wizard(instrument)
    operator.wait(lambda: "take" in window.calibrate.step.commands)
    return window.calibrate


def add_rig(operator):
    operator.window.launcher.simulate(["rig"])
    operator.wait(lambda: operator.window.rig_devices.is_ready)


def test_no_step_is_on_offer_while_another_wizard_opens(operator):
    window = operator.start_simulated()
    add_rig(operator)
    page = open_wizard(operator, "sweep")
    for change, title in (
        (lambda: window.session.change_settings(sweep={"settle_ms": 77}), "Dark level"),
        (lambda: operator.click(page.choices["rig"]), "Roles, sync and focus"),
    ):
        with busy(window.session.disk):
            change()
            assert not page.step.commands
        operator.wait(lambda title=title: page.step.title == title)


def test_corrected_roles_and_typed_targets_outlast_a_reconnection(operator, world, monkeypatch):
    open_rig = controller.open_rig
    monkeypatch.setattr(controller, "open_rig", lambda settings, _: open_rig(settings, world))
    window = operator.start()
    window.show_page(window.rig)
    for box, serial in zip(
        window.rig.connection.serials.values(), world.serials[::-1], strict=True
    ):
        box.setCurrentText(serial)
    operator.click(window.rig.connection.connect_button)
    page = open_wizard(operator, "rig")
    page.show_board(parse_board("chessboard:9x6:24.6"))
    page.film_dolp.setValue(0.9)
    press(operator, "take", "done", "done", "roles")
    operator.wait(lambda: "take" in page.step.commands)
    assert (page.board.text, page.film_dolp.value()) == ("chessboard:9x6:24.6", 0.9)
    window.commands["devices"].trigger()
    window.show_page(window.rig)
    operator.click(window.rig.connection.connect_button)
    operator.wait(lambda: window.rig_devices.is_ready)
    assert window.session.settings.rig.serials == tuple(world.serials)


def test_a_sweeps_prompt_leaves_the_rigs_wizard_alone(operator):
    window = operator.start_simulated()
    add_rig(operator)
    page = open_wizard(operator, "rig")
    press(operator, "take")
    operator.wait(lambda: "done" in page.step.commands)
    waiting = page.step
    window.show_page(window.sweep)
    operator.press("start", "skip", "keep")
    assert page.step == waiting
    window.show_page(page)
    press(operator, "stop")
    operator.wait(lambda: not page.step.running)


def test_no_sweep_resumes_into_a_calibration_and_a_damaged_record_is_no_dead_end(operator):
    operator.start_simulated()
    page = open_wizard(operator, "sweep")
    press(operator, "take", "next", "take")
    operator.wait(lambda: "done" in page.step.commands)
    assert not operator.window.sweep.offer.action_button.isEnabled()
    press(operator, "stop")
    operator.wait(operator.window.sweep.offer.action_button.isEnabled)
    operator.quit()
    (draft,) = (operator.folder / "calibrations").glob("*draft*")
    draft.write_text("{")
    window = operator.start_simulated()
    window.show_page(window.calibrate)
    operator.wait(lambda: draft.name in window.calibrate.step.detail)
    draft.unlink()
    press(operator, "reopen")
    operator.wait(lambda: window.calibrate.step.title == "Dark level")


def test_undo_takes_back_the_latest_and_reopens_only_the_scene_that_stands(operator):
    window = operator.start_simulated()
    operator.press("start", "skip", "keep", "start", "skip")
    operator.wait_for("keep")
    with busy(window.session.disk):
        operator.press("keep", "undo")
        assert operator.step.title == "Review scene-0002"
    assert operator.statuses() == ["kept", "unreviewed"]
    operator.press("keep")
    first = window.session.entries[operator.folder / "scene-0001.h5"]
    window.session.review(first, decision="rejected")
    operator.press("undo")
    assert operator.step.screen == "framing"
    assert operator.statuses() == ["kept", "kept"]


def test_simulated_devices_never_get_the_real_project(operator):
    window = operator.start_simulated()
    Project.open(window.preferences.project_folder("real"))
    with busy(window.session.disk):
        window.commands["devices"].trigger()
        operator.click(window.sweep.connection.simulate_button)
    operator.press("start", "skip", "keep")
    assert window.session.project.folder == operator.folder
    assert operator.statuses() == ["kept"]


def test_a_duty_cycle_saved_during_a_review_reaches_the_mount(operator):
    window = operator.start_simulated()
    operator.press("start", "skip")
    operator.wait_for("keep")
    before = window.sweep_devices.station.bench
    window.commands["settings"].trigger()
    operator.dialog().editors["mount.duty_cycle"].show(0.1)
    operator.dialog().accept()
    operator.wait(lambda: window.sweep_devices.station.bench not in (None, before))
    operator.press("keep")
    assert operator.statuses() == ["kept"]


def test_the_library_ignores_enter_on_nothing_and_exports_the_open_project(operator, tmp_path):
    window = operator.start_simulated()
    operator.press("start", "skip", "keep")
    window.show_page(window.library)
    operator.wait(window.library.shown_paths)
    window.library.sheet.setFocus(Qt.FocusReason.TabFocusReason)
    operator.qtbot.keyClick(window.library.sheet, Qt.Key.Key_Return)
    window.commands["export"].trigger()
    window.open_path(Project.open(tmp_path / "other", small_settings(96, 12)).folder)
    operator.wait(lambda: window.session.project.folder.name == "other")
    window.commands["export"].trigger()
    dialogs = window.findChildren(ExportDialog)
    assert dialogs[-1].project.name == "other"
    for dialog in dialogs:
        dialog.reject()


def test_a_failed_fit_gives_back_what_was_typed(operator, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for number in range(1, 5):
        cv2.imwrite(str(folder / f"img{number}.png"), np.full((8, 8 + number // 4), 90, np.uint8))
    window = operator.start()
    window.open_path(folder)
    dialog = operator.dialog()
    dialog.form.angles.setText("0, 60, 120, 150")
    dialog.form.black.setText("7")
    dialog.accept()
    again = operator.dialog()
    assert "img4.png" in again.problem.text()
    again.table.item(3, 0).setCheckState(Qt.CheckState.Unchecked)
    again.accept()
    operator.wait(lambda: window.viewer.document)
    info = window.viewer.document.maps.info
    assert (info.angles_deg, info.black_dn) == ((0, 60, 120), 7)


def test_closing_at_a_ground_truths_prompt_asks_first(operator):
    window = operator.start()
    add_rig(operator)
    window.show_page(window.rig)
    operator.click(window.rig.bar.buttons["truth"])
    operator.dialog().accept()
    operator.wait(lambda: "hand" in window.rig.step.commands)
    assert not window.close()
    operator.dialog().reject()
    operator.click(window.rig.bar.buttons["stop"])
    operator.wait(lambda: window.rig_devices.is_ready)


def test_devices_that_a_second_connection_will_close_are_not_offered(operator):
    devices, first_done = operator.start().rig_devices, []
    add_rig(operator)
    devices.reconnect()
    devices.station.submit(lambda: None, first_done.append)
    with busy(devices.station):
        devices.reconnect()
        operator.wait(lambda: first_done)
        assert not devices.is_ready
        first = devices.station.bench
    operator.wait(lambda: devices.is_ready)
    assert devices.station.bench is not first
