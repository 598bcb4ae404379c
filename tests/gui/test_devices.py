"""The choice among installed drivers, the controller's states, and the window's remedies."""

from helpers import small_settings, small_world
from PySide6.QtWidgets import QLabel

from stokeslab.core import remedies
from stokeslab.core.errors import as_stokeslab_error
from stokeslab.storage import Capture, Project


def real_project(operator, **sections):
    folder = operator.folder.with_name("Lab")
    Project.open(folder, small_settings(96, 12).changed(sweep={"rgb": False}, **sections))
    window = operator.start(path=folder)
    operator.wait(lambda: window.session.project)
    return window, window.sweep.connection


def said(screen):
    return " ".join(x.text() for card in screen.problems for x in card.findChildren(QLabel))


def test_a_plug_ins_camera_and_mount_are_chosen_and_sweep(operator, site):
    sdk = site.install_acme(small_world(seed=4, size_px=96))
    window, screen = real_project(operator)
    screen.camera_driver.setCurrentText("Acme camera")
    screen.mount_driver.setCurrentText("Acme stage")
    operator.wait(lambda: not screen.port.isEnabled())
    operator.click(screen.connect_button)
    operator.press("start", "keep")
    assert "serial A-17" in window.status.devices.toolTip()
    folder = window.session.project.folder
    operator.quit()
    capture = Capture(folder / "scene-0001.h5")
    assert (capture.ending, capture.frames_done) == ("completed", 12)
    assert (sdk.frames > 12, sdk.is_open) == (True, False)
    settings = Project.open(folder).settings
    assert (settings.camera.driver, settings.mount.driver) == ("acme", "stage")


def test_a_missing_or_broken_driver_is_named_and_no_other_make_opens(operator, site):
    site.install("lab", "import nope", {"stokeslab.cameras": {"bad": "lab:Driver"}})
    window, screen = real_project(operator, camera={"driver": "gone"})
    assert screen.camera_driver.currentText() == "gone (not installed)"
    operator.click(screen.connect_button)
    operator.wait(lambda: "No camera driver named 'gone'" in said(screen))
    screen.camera_driver.show_driver("bad")
    operator.click(screen.connect_button)
    operator.wait(lambda: "'bad' of lab 1.0 does not load" in said(screen))
    assert "Choose it under Mount's port" in said(screen)
    assert not window.sweep_devices.in_use


def test_the_devices_are_never_ready_between_the_parts_of_a_sweep(operator):
    devices, states = operator.start_simulated().sweep_devices, []
    devices.state_changed.connect(lambda: states.append(devices.state.name))
    operator.press("start", "hand", "hand", "keep")
    operator.world.camera_plugged_in = False
    operator.press("reconnect")
    operator.wait_for("start")
    sweep = ["RUNNING", "PROMPTING", "RUNNING", "PROMPTING", "RUNNING", "REVIEWING", "READY"]
    assert states == [*sweep, "TROUBLE", "RECONNECTING", "READY"]


def test_remedies_name_the_windows_menus_and_never_a_flag(operator):
    notice = operator.start().notice
    notice.complain(as_stokeslab_error(ZeroDivisionError()))
    assert "Help > Save a bug report" in notice.text.text()
    assert remedies.REPORT_BUG not in notice.text.text()
