"""What the window shows when a polarizer, a cap or the light is not as a capture needs it."""

import pytest

from stokeslab.app.gui.devices.stations import RigStation
from stokeslab.core.calibration import SweepCalibration
from stokeslab.storage import Capture, save_calibration


@pytest.fixture
def bare(operator):
    """The Sweep page, with the polarizer left out."""
    window = operator.start_simulated()
    window.session.change_settings(sweep={"angles": 6, "rgb": False})
    operator.world.polarizer_fitted = False
    return window


def test_a_sweep_asks_for_its_polarizer_and_goes_on_once_it_is_fitted(operator, bare):
    operator.press("start")
    operator.wait(lambda: {"done", "keep"} & set(operator.step.commands))
    assert (operator.step.screen, operator.step.title) == ("sweep", "Fit the polarizer")
    assert (operator.chimes, operator.statuses()) == (["trouble"], [])
    operator.press("hand", "keep")
    assert operator.statuses() == ["kept"]
    assert "polarizer" not in operator.step.detail


def test_stopping_at_the_missing_polarizer_leaves_a_reminder_and_no_capture(operator, bare):
    bare.sweep.bar.commands["meter"].trigger()
    operator.wait(lambda: {"done", "start"} & set(operator.step.commands))
    assert (operator.step.screen, operator.step.title) == ("framing", "Fit the polarizer")
    operator.press("stop", "start", "done")
    operator.wait(lambda: "Remove" in operator.step.title)
    operator.press("stop")
    operator.wait_for("start")
    assert "polarizer is fitted" in operator.step.detail
    assert operator.statuses() == []


def test_a_gain_is_put_back_to_the_calibrations_and_stays_so_in_a_dim_scene(operator, tmp_path):
    window = operator.start_simulated()
    region = window.sweep_devices.station.bench.camera.region
    path = tmp_path / "then.json"
    save_calibration(path, SweepCalibration(calibration_id="then", region=region, gain=1))
    window.session.change_settings(
        sweep={"angles": 6, "rgb": False, "calibration": str(path)},
        camera={"max_exposure_us": 20_000, "gain": 2},
    )
    window.sweep_flow.framing.apply_settings()
    panel = window.sweep.framing.camera
    operator.wait(lambda: "a gain of 1, not 2" in panel.misfit.text())
    operator.click(panel.restore_button)
    operator.press("start")
    operator.wait(lambda: not operator.step.running)
    assert operator.step.title.startswith("Review")
    assert Capture(operator.folder / "scene-0001.h5").header.exposure.gain == 1


def test_the_ground_truths_polarizer_is_a_fault_only_once_it_is_left_behind(operator, monkeypatch):
    monkeypatch.setattr(RigStation, "live_interval_s", 0.25)
    window = operator.start()
    window.commands["rig"].trigger()
    operator.click(window.rig.connection.simulate_button)
    screen, buttons = window.rig.live, window.rig.bar.buttons
    operator.wait(lambda: screen.maps.preview and window.rig_devices.is_ready)
    operator.click(buttons["truth"])
    operator.dialog().accept()
    operator.wait(buttons["done"].isVisible)
    window.rig_devices.simulator.polarizer_fitted = True
    operator.wait(lambda: screen.maps.preview.maps.info.findings)
    assert not screen.fault.isVisible()
    operator.click(buttons["stop"])
    operator.wait(screen.fault.isVisible)
    assert "left before the middle camera" in screen.fault.text()


def test_a_refit_at_any_angle_costs_no_key_and_a_lost_zero_is_shown(operator):
    window = operator.start_simulated()
    window.session.change_settings(sweep={"angles": 6, "check_polarizer": False})
    operator.press("start", "hand")
    operator.wait(lambda: operator.step.title == "Refit the polarizer")
    operator.world.refit(30)
    operator.press("done", "keep")
    operator.wait_for("start")
    operator.world.change(layout="unpolarized", fixed_film=False)
    operator.press("start")
    operator.wait_for("keep")  # so bare a scene is doubted before the polarizer is asked for
    operator.wait(window.sweep.review.facts.text)
    assert "from the fixed film" in window.sweep.review.facts.text()
    operator.press("keep", "hand", "hand")
    operator.wait(lambda: operator.step.title == "Show the polarizer's zero")
    operator.press("skip")
    operator.wait(lambda: "zero is lost" in operator.step.detail)
    zero_deg = Capture(operator.folder / "scene-0002.h5").header.settings.mount.zero_deg
    assert zero_deg == pytest.approx(-30, abs=0.7)


def test_the_polarizers_moves_cost_no_key_and_each_has_its_sound(operator):
    window = operator.start_simulated()
    window.session.change_settings(sweep={"angles": 6})
    operator.press("start")
    for title in ("Remove the polarizer", "Refit the polarizer"):
        operator.wait(lambda title=title: operator.step.title == title)
        operator.world.polarizer_fitted ^= True
    operator.wait(lambda: len(operator.chimes) >= 4 and not operator.step.running)
    assert operator.chimes[:4] == ["done", "step", "refit", "step"]
    assert Capture(operator.folder / "scene-0001.h5").has_rgb
