"""Whole sessions on the simulated bench, by mouse and keyboard."""

import errno
import os
import threading
import zipfile

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

from stokeslab.drivers.ell14.line import Ell14Line
from stokeslab.drivers.simulated.bench import SimulatedCamera
from stokeslab.storage import Capture, Project


def test_the_first_start_lists_every_missing_device_and_never_falls_back(operator):
    window = operator.start()
    operator.click(window.welcome.rows["connect"].button)
    screen = window.sweep.connection
    screen.port.setCurrentText(str(operator.folder / "no-such-port"))
    operator.click(screen.connect_button)
    operator.wait(lambda: screen.problems)
    camera, mount = (" ".join(x.text() for x in p.findChildren(QLabel)) for p in screen.problems)
    assert "Install the IDS peak SDK" in camera
    assert "no-such-port cannot be opened" in mount
    assert not window.simulation_bar.isVisible()
    operator.click(screen.simulate_button)
    operator.wait_for("start")
    assert window.simulation_bar.isVisible()
    assert "SIMULATED" in window.windowTitle()
    assert window.session.project.folder == operator.folder


@pytest.mark.usefixtures("kernels_compiled_ahead")
def test_two_scenes_by_the_space_bar_with_no_device_call_on_the_windows_thread(
    operator, monkeypatch
):
    threads = set()
    for cls, name in (
        (SimulatedCamera, "grab"),
        (SimulatedCamera, "set_exposure"),
        (Ell14Line, "send"),
    ):
        original = getattr(cls, name)

        def noting(*arguments, original=original):
            threads.add(threading.current_thread().name)
            return original(*arguments)

        monkeypatch.setattr(cls, name, noting)
    window = operator.start_simulated()
    fields = window.sweep.framing.scene.fields
    operator.type_into(fields["object"], "<b>red</b> cup")
    for pose in ("upright", "on its side"):
        operator.wait_for("start")
        operator.type_into(fields["pose"], pose)
        operator.key(Qt.Key.Key_Space)
        for verb in ("Remove", "Refit"):
            operator.wait(lambda verb=verb: verb in operator.step.title)
            operator.key(Qt.Key.Key_Space)  # too soon: the polarizer has not been moved
            operator.wait(lambda: operator.step.tone == "bad")
            operator.click(window.simulation_bar.polarizer_button)
            operator.key(Qt.Key.Key_Space)
        operator.wait_for("keep")
        box = window.sweep.review.verdict
        operator.wait(box.verdict.text)
        assert box.verdict.text() == "No flaw found", box.findings.text()
        operator.key(Qt.Key.Key_Space)
    assert operator.statuses() == ["kept", "kept"]
    second = Capture(operator.folder / "scene-0002.h5")
    assert (second.header.scene.object, second.header.scene.pose) == ("<b>red</b> cup", pose)
    assert (second.frames_done, second.has_rgb) == (36, True)
    operator.wait(lambda: window.status.count.text() == "2 of 500 ready to export")
    assert operator.chimes.count("done") == 2
    assert threads == {"stokeslab-devices"}


def test_pause_stop_restart_and_resume(operator):
    window = operator.start_simulated()
    operator.type_into(window.sweep.framing.scene.fields["operator"], "night shift")
    operator.click(window.simulation_bar.scene_button)
    operator.start_slow_sweep()
    operator.wait(lambda: window.sweep.sweeping.aolp.view.coarse.image is not None)
    assert "left" in operator.step.title
    operator.press("pause")
    operator.qtbot.wait(700)
    share = operator.step.share
    operator.qtbot.wait(700)
    assert (operator.step.title, operator.step.share) == ("Paused", share)
    operator.press("continue", "stop")
    operator.wait_for("resume")
    assert "frames of scene-0001 are kept" in operator.step.title
    window.commands["light"].trigger()
    operator.quit()
    assert [entry.status for entry in Project.open(operator.folder).entries()] == ["partial"]

    window = operator.start()
    operator.wait(window.sweep.offer.isVisible)
    assert window.commands["light"].isChecked()
    assert window.sweep.framing.scene.fields["operator"].text() == "night shift"
    operator.click(window.sweep.offer.action_button)
    operator.press("hand", "hand", "keep")
    assert operator.statuses() == ["kept"]
    operator.wait(lambda: operator.step.title == "Ready for scene-0002")


@pytest.mark.parametrize("trouble, cause", [(0, "camera"), (1, "serial port"), (2, "stall")])
def test_a_device_fault_keeps_the_frames_and_offers_to_resume(operator, trouble, cause):
    window = operator.start_simulated()
    operator.start_slow_sweep()
    window.simulation_bar.trouble_menu.actions()[trouble].trigger()
    operator.world.clock.pace = 0
    operator.wait_for("recover")
    assert cause in operator.step.detail
    assert (operator.statuses(), operator.chimes) == (["partial"], ["trouble"])
    operator.press("recover", "skip", "keep")
    assert Capture(operator.folder / "scene-0001.h5").frames_done == 36


def test_a_cable_pulled_while_framing(operator):
    window = operator.start_simulated()
    operator.world.camera_plugged_in = False
    operator.wait_for("reconnect")
    assert "Not connected" in window.status.devices.text()
    operator.press("reconnect")
    operator.wait_for("start")


def test_a_disk_that_fills_keeps_the_frames_and_offers_to_resume(operator, monkeypatch):
    operator.start_simulated()
    operator.start_slow_sweep()

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        operator.world.clock.pace = 0
        operator.wait_for("resume")
    assert "disk filled up" in operator.step.detail
    operator.press("resume", "skip", "keep")
    assert operator.statuses() == ["kept"]


def test_closing_during_a_sweep_asks_first_and_frees_the_devices(operator):
    window = operator.start_simulated()
    operator.start_slow_sweep()
    camera = window.sweep_devices.station.bench.camera
    window.close()
    operator.click(operator.dialog().cancel_button)
    assert window.isVisible()
    assert operator.step.running
    window.close()
    operator.click(operator.dialog().accept_button)
    assert not window.isVisible()
    assert camera._closed
    capture = Capture(operator.folder / "scene-0001.h5")
    assert (capture.ending, capture.frames_done > 3) == ("cancelled", True)


def test_every_decision_and_its_undoing(operator):
    window = operator.start_simulated()
    operator.press("start", "skip")
    path = operator.folder / "scene-0001.h5"
    operator.press("retake_rgb", "hand", "hand", "reject")
    assert Capture(path).has_rgb
    dialog = operator.dialog()
    operator.click(dialog.accept_button)
    assert dialog.problem.isVisible()
    operator.type_into(dialog.findChild(QLineEdit), "a fly")
    assert operator.statuses() == ["rejected"]
    assert Project.open(operator.folder).entries()[0].review.reason == "a fly"
    operator.press("undo")
    assert (operator.statuses(), operator.step.title) == (["unreviewed"], "Review scene-0001")
    operator.press("retake", "hand", "skip", "keep")
    assert operator.statuses() == ["rejected", "kept"]
    assert "polarizer is fitted" in operator.step.detail
    assert not window.notice.isVisible()
    window.notice.tell("A notice finds room in a small window.")
    QApplication.processEvents()
    assert window.minimumSizeHint().height() < 660


def test_the_space_bar_retakes_a_spoiled_sweep_and_keeping_it_takes_another_key(operator):
    window = operator.start_simulated()
    window.session.change_settings(sweep={"angles": 12, "rgb": False, "stop_early": False})
    flaws = {action.text(): action for action in window.simulation_bar.fault_menu.actions()}
    flaws["A ball that moves"].trigger()
    operator.press("start")
    operator.wait(window.sweep.review.panes["dolp"].outline.isVisible)
    operator.wait_for("keep")
    operator.key(Qt.Key.Key_Space)
    operator.wait(lambda: operator.step.title == "Review scene-0002")
    operator.key(Qt.Key.Key_K)
    flaws["No flaw"].trigger()
    operator.press("start")
    operator.wait_for("keep")
    operator.key(Qt.Key.Key_Space)
    assert operator.statuses() == ["rejected", "kept", "kept"]


def test_the_framing_controls_reach_the_devices_and_the_project(operator):
    window = operator.start_simulated()
    screen, panel = window.sweep.framing, window.sweep.framing.camera
    operator.wait(lambda: "more sweeps on the disk" in operator.step.detail)
    operator.type_into(panel.exposure, "900")
    operator.wait(lambda: panel.clipped.property("tone") == "bad")
    operator.wait(lambda: np.all(screen.view.coarse.image == (255, 0, 80), -1).mean() > 0.3)
    assert not panel.automatic.isChecked()
    operator.click(panel.meter_button)
    operator.wait(lambda: panel.exposure.value() < 100 and window.sweep_devices.is_ready)
    operator.wait(lambda: panel.clipped.text() == "0.00 % clipped")
    operator.type_into(panel.angle, "33")
    operator.wait(lambda: abs(operator.world.mount.nominal_angle_deg - 33) < 0.15)
    operator.type_into(panel.region["width_px"], "61")
    operator.wait(lambda: screen.view.shape == (96, 60))
    operator.type_into(panel.region["left_px"], "2210")
    metered_us = 1000 * panel.exposure.value()
    operator.press("start", "skip", "keep")
    header = Capture(operator.folder / "scene-0001.h5").header
    assert (header.region.left_px, header.exposure.exposure_us) == (2210, metered_us)
    operator.quit()
    assert Project.open(operator.folder).settings.camera.width_px == 60


def test_settings_are_checked_and_go_into_the_bug_report(operator):
    window = operator.start_simulated()
    window.commands["settings"].trigger()
    dialog = operator.dialog()
    for field, wrong, right in (
        (dialog.editors["sweep.angles"].widget, "0, 90", "0:180:30"),
        (dialog.editors["project.name_prefix"].widget, "../x", "cup"),
    ):
        field.setText(wrong)
        operator.click(dialog.accept_button)
        assert dialog.problem.isVisible()
        field.setText(right)
    dialog.editors["sweep.order"].widget.setCurrentText("Interleaved")
    operator.click(dialog.accept_button)
    operator.wait(lambda: operator.step.title == "Ready for cup-0001")
    assert window.session.settings.sweep.order == "interleaved"
    window.commands["report"].trigger()
    operator.wait(window.notice.isVisible)
    with zipfile.ZipFile(next(operator.folder.parent.glob("reports/*.zip"))) as bundle:
        assert "150.0" in bundle.read("settings.toml").decode()
        assert "numpy" in bundle.read("versions.txt").decode()


def test_the_window_fits_a_small_screen_and_keys_stay_on_their_page(operator):
    window = operator.start_simulated()
    window.show_page(window.viewer)
    operator.key(Qt.Key.Key_Space)
    assert not operator.step.running
    window.show_page(window.sweep)
    operator.press("start", "skip")
    operator.wait_for("keep")
    assert window.minimumSizeHint().width() <= 1366
    assert window.minimumSizeHint().height() <= 700
