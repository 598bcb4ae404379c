"""Keys, clicks and the wheel as the window system sends them: to the window, not to a widget."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QSlider, QTabBar

from stokeslab.app.gui import launcher
from stokeslab.core.calibration import SweepCalibration
from stokeslab.drivers.ell14.driver import Ell14Driver
from stokeslab.drivers.flir.driver import FlirDriver
from stokeslab.storage import save_calibration

SPACE, NO_MODIFIER = Qt.Key.Key_Space, Qt.KeyboardModifier.NoModifier
WORDS = "glass bowl, keep rig shots"
PAUSE_MS = 550


def tap(window, *keys):
    for key in keys:
        QTest.keyClick(window.windowHandle(), key)


def to_review(operator):
    window = operator.start_simulated()
    window.session.change_settings(sweep={"angles": 6, "rgb": False})
    operator.press("start")
    operator.wait_for("keep")
    operator.wait(window.sweep.review.facts.text)
    return window


def test_words_typed_into_the_search_stay_there_when_the_sweep_calls(operator):
    window = operator.start_simulated()
    operator.start_slow_sweep()
    window.search_library()
    operator.world.clock.pace = 0
    operator.wait_for("skip")
    tap(window, *WORDS)
    assert (window.library.search.text(), operator.step.title) == (WORDS, "Remove the polarizer")
    assert operator.chimes == ["done"]
    assert "Remove the polarizer" in window.operator_call.text.text()
    operator.click(window.operator_call.action_button)
    assert (window.sweep.isVisible(), window.operator_call.isVisible()) == (True, False)


def test_the_sweep_comes_to_the_front_for_an_operator_who_is_away(operator):
    window = operator.start_simulated()
    operator.press("start")
    window.show_page(window.viewer)
    operator.wait_for("skip")
    assert window.sweep.isVisible()


def test_the_rest_of_a_text_whose_field_is_taken_away_acts_as_no_key(operator):
    window = operator.start_simulated()
    window.sweep.framing.camera.exposure.setFocus()
    operator.world.camera_plugged_in = False
    while "reconnect" not in operator.step.commands:
        tap(window, Qt.Key.Key_Backspace)
        operator.qtbot.wait(20)
    tap(window, *"5 ms")
    assert "reconnect" in operator.step.commands


def test_notes_go_on_after_a_shot_by_f5(operator):
    window = operator.start_simulated()
    window.show_page(window.rig)
    operator.click(window.rig.connection.simulate_button)
    operator.wait(lambda: window.rig_devices.is_ready)
    notes = window.rig.live.scene.notes
    notes.setFocus()
    tap(window, *"big", Qt.Key.Key_F5)
    operator.wait(lambda: window.rig_devices.is_ready and window.session.entries)
    tap(window, *" mug")
    assert (notes.toPlainText(), window.rig.step.running) == ("big mug", False)


def test_a_double_click_on_keep_starts_no_sweep(operator):
    window = to_review(operator)
    keep = window.sweep.bar.buttons["keep"]
    place = keep.mapTo(window, keep.rect().center())
    for click in (QTest.mouseDClick, QTest.mouseClick):  # and a third click
        click(window.windowHandle(), Qt.MouseButton.LeftButton, NO_MODIFIER, place)
    assert (operator.step.title[:5], operator.statuses()) == ("Ready", ["kept"])
    operator.qtbot.wait(PAUSE_MS)
    QTest.mouseClick(window.windowHandle(), Qt.MouseButton.LeftButton, NO_MODIFIER, place)
    assert operator.step.running


def test_a_space_bar_that_is_pressed_twice_keeps_and_starts_no_sweep(operator):
    window = to_review(operator)
    tap(window, SPACE, SPACE)
    assert (operator.step.title[:5], operator.statuses()) == ("Ready", ["kept"])
    operator.qtbot.wait(PAUSE_MS)
    tap(window, SPACE)
    assert operator.step.running


@pytest.mark.parametrize("dismissed", [False, True])
def test_after_a_restart_the_space_bar_resumes_unless_that_is_declined(operator, dismissed):
    operator.start_simulated()
    operator.start_slow_sweep()
    operator.quit()
    window = operator.start_simulated()
    operator.key(Qt.Key.Key_M)
    operator.wait_for("start")
    if dismissed:
        operator.click(window.sweep.offer.dismiss_button)
    tap(window, SPACE)
    operator.press("skip", "keep")
    assert operator.statuses() == ["partial"] * dismissed + ["kept"]


def test_the_wheel_turns_only_the_control_that_has_the_focus(operator):
    def turn(widget, notches):
        place = QPointF(widget.rect().center())
        event = QWheelEvent(
            place, widget.mapToGlobal(place), QPoint(), QPoint(0, 120 * notches),
            Qt.MouseButton.NoButton, NO_MODIFIER, Qt.ScrollPhase.NoScrollPhase, False,
        )  # fmt: skip
        QApplication.sendEvent(widget, event)

    def state(widget):
        return widget.value() if hasattr(widget, "value") else widget.currentIndex()

    window = operator.start_simulated()
    width = window.sweep.framing.camera.region["width_px"]
    operator.wait(lambda: width.value() == 96)
    width.setFocus()
    turn(width, -1)
    assert width.value() == 46
    width.clearFocus()
    window.edit_settings()
    dialog = operator.dialog()
    kinds = QAbstractSpinBox, QComboBox, QSlider, QTabBar
    controls = [widget for kind in kinds for widget in window.findChildren(kind)]
    assert len(controls) > 30
    for widget in controls:
        widget.ensurePolished()
        before = state(widget)
        for notches in (1, -1):
            turn(widget, notches)
            assert state(widget) == before
        assert widget.focusPolicy() != Qt.FocusPolicy.WheelFocus
    dialog.reject()


def test_an_edit_while_the_mount_homes_leaves_the_other_side_of_the_region(operator, monkeypatch):
    monkeypatch.setattr(launcher, "PRACTICE_PACE", 1)
    window = operator.start(simulate=True)
    operator.wait_for("start")
    operator.type_into(window.sweep.framing.camera.region["width_px"], "64")
    camera = window.session.settings.camera
    assert (camera.width_px, camera.height_px) == (64, 96)


def test_a_simulation_searches_for_no_camera_and_no_port(operator, monkeypatch):
    searches = []
    monkeypatch.setattr(Ell14Driver, "find", lambda _: searches.append("ports") or [])
    monkeypatch.setattr(FlirDriver, "find", lambda _: searches.append("cameras") or [])
    window = operator.start_simulated()
    for page in (*window.titled_pages.values(), window.rig):
        window.show_page(page)
    window.commands["devices"].trigger()
    operator.wait(lambda: not (window.rig.station.busy or window.session.disk.busy))
    assert searches == []
    operator.click(window.rig.connection.refresh_button)
    operator.wait(lambda: searches == ["cameras"])


def test_a_region_that_has_left_the_calibrations_is_named_and_put_back(operator, tmp_path):
    window = operator.start_simulated()
    panel, region = window.sweep.framing.camera, window.sweep_devices.station.bench.camera.region
    made = SweepCalibration(calibration_id="then", region=region, gain=2)
    save_calibration(tmp_path / "then.json", made)
    window.session.change_settings(sweep={"calibration": str(tmp_path / "then.json")})
    operator.type_into(panel.region["width_px"], "64")
    operator.wait(lambda: "not 64 × 96" in panel.misfit.text())
    operator.click(panel.restore_button)
    operator.wait(panel.misfit.isHidden)
    assert window.sweep_devices.station.bench.camera.region == region
    for _ in range(2):
        panel.automatic.click()
    assert window.session.settings.camera.gain == 2
