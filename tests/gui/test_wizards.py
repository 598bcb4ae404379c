"""Both wizards by mouse and keyboard, each with a restart halfway."""

from pathlib import Path

import numpy as np
import pytest
from helpers import COARSE_BOARD, angle_error_deg, patch_errors, quick_rig, rig_views, warm_up
from PySide6.QtCore import Qt

from stokeslab.acquisition.hooks import Prompt
from stokeslab.app.gui import launcher
from stokeslab.app.gui.devices.stations import RigStation, Station
from stokeslab.app.gui.widgets import dialogs
from stokeslab.calibration.steps import due
from stokeslab.calibration.steps.records import PLANS, solve_again
from stokeslab.drivers.simulated import sensor
from stokeslab.drivers.simulated.targets import even_scene
from stokeslab.reconstruction import reconstruct
from stokeslab.storage import Capture, Project, load_calibration


@pytest.fixture(autouse=True)
def slow_live_view(monkeypatch):
    monkeypatch.setattr(Station, "live_interval_s", 0.25)
    monkeypatch.setattr(RigStation, "live_interval_s", 0.25)


def press(operator, *commands):
    page = operator.window.calibrate
    for command in commands:
        # A whole step may lie before it, which takes long on a busy machine.
        operator.qtbot.waitUntil(lambda name=command: name in page.step.commands, timeout=300_000)
        operator.click(page.bar.buttons[command])


def open_wizard(operator, instrument):
    window = operator.start() if instrument == "rig" else operator.start_simulated()
    if instrument == "rig":
        window.show_page(window.rig)
        if window.rig.step.screen == "connect" and not window.rig.step.running:
            operator.click(window.rig.connection.simulate_button)
        operator.wait(lambda: window.rig_devices.is_ready)
    window.show_page(window.calibrate)
    operator.click(window.calibrate.choices[instrument])
    operator.wait(
        lambda: (
            window.wizards.wizard and window.wizards.wizard.record.setup.instrument == instrument
        )
    )
    return window.calibrate


def statuses(page):
    return [status.text() for status in page.panel.statuses.values()]


def test_the_rigs_wizard(operator, monkeypatch, tmp_path):
    # A pixel stands for many of the real rig's; and the noise differs with the live view's pace.
    for name in ("ELECTRONS_PER_US", "ELECTRONS_PER_DN"):
        monkeypatch.setattr(sensor, name, 25 * getattr(sensor, name))
    world = quick_rig(400, build=2)
    world.scene = even_scene()  # quicker to trace between the steps
    monkeypatch.setattr(launcher, "practice_rig", lambda *_: world)
    left, middle, right = world.serials
    project = Project.open(operator.folder)
    swapped = {"left_serial": right, "middle_serial": middle, "right_serial": left}
    type(project)(
        project.folder, project.record, project.settings.changed(rig=swapped)
    ).save_settings()
    page = open_wizard(operator, "rig")
    press(operator, "take", "done", "done", "roles", "take", "done", "done", "done", "next")
    press(operator, "take", "next", "take", "next", "board")
    dialog = operator.dialog()
    for box, value in ((dialog.columns, 8), (dialog.rows, 6), (dialog.span, 264)):
        box.setValue(value)
    dialog.marker.setValue(25)
    operator.click(dialog.accept_button)
    press(operator, "take")
    operator.wait(lambda: "enough" in page.step.commands and page.step.share > 0.2)
    operator.window.rig_devices.set_paused(True)
    assert operator.window.rig.step.running
    assert not operator.window.close()
    operator.click(operator.dialog().accept_button)
    assert operator.window.isHidden()
    operator.quit()

    page = open_wizard(operator, "rig")
    assert statuses(page) == ["done", "done", "done", "to do", "to do", "", "", ""]
    assert (page.step.title, page.board.text) == ("Geometry: unfinished", COARSE_BOARD)
    press(operator, "resume", "next", "take")
    operator.wait(lambda: page.panel.overlays[0].handles)
    page.panel.overlays[0].handles[0].setPos((5, 5))
    press(operator, "done")
    operator.wait(lambda: statuses(page)[4] == "failed")
    press(operator, "again", "take", "done", "next", "take", "done", "next", "take", "done")
    press(operator, "publish")
    operator.wait(lambda: operator.window.rig_flow.calibration.calibration_id.startswith("rig-"))
    found, true = (
        load_calibration(operator.window.session.settings.rig.calibration),
        world.calibration(),
    )
    for ours, planted in zip(found.cameras, true.cameras, strict=True):
        assert (ours.fx, ours.fy) == pytest.approx((planted.fx, planted.fy), rel=0.002)
        assert np.linalg.norm(ours.position_m) == pytest.approx(
            np.linalg.norm(planted.position_m), abs=1e-4
        )
        assert np.allclose(ours.rotation, planted.rotation, atol=3e-4)
        assert (ours.analyzer_deg or 0) == pytest.approx(planted.analyzer_deg or 0, abs=0.2)
    assert np.max(operator.window.wizards.wizard.record.steps["proof"].evidence["grey"]) < 0.01

    record = operator.window.wizards.wizard.record
    assert solve_again(record).results(PLANS["rig"]) == record.results(PLANS["rig"])
    twin = quick_rig(400, build=2)  # the window's cameras are still streaming
    aolp_deg, dolp, grey = patch_errors(twin, reconstruct(rig_views(twin), found, "refined"))
    assert (aolp_deg < 0.5, dolp < 0.01, grey < 0.01) == (True, True, True)

    operator.click(page.panel.step_buttons["daily"])
    press(operator, "take", "done")
    operator.wait(lambda: page.step.title == "Daily check: it holds")
    monkeypatch.setattr(dialogs, "ask_where_to_save", lambda *_: tmp_path / "report.pdf")
    operator.click(page.panel.report_button)
    operator.wait((tmp_path / "report.pdf").exists)
    operator.click(page.panel.step_buttons["flat"])
    press(operator, "again", "take")
    operator.wait(lambda: statuses(page) == [*["done"] * 4, *["stale"] * 4])


def test_the_sweeps_wizard(operator, monkeypatch):
    made = launcher.practice_bench

    def reversed_bench(settings):
        world = made(settings)
        world.zero_deg, world.clockwise = -37.4, True
        warm_up(world)
        return world

    def zero_error_deg(offered):
        operator.wait(lambda: offered in page.step.commands and not window.session.disk.busy)
        found = load_calibration(window.session.settings.sweep.calibration)
        black_dn = warm_up(operator.world)
        assert (found.clockwise, found.black_dn) == (True, pytest.approx(black_dn, abs=0.1))
        return angle_error_deg(found.zero_deg, operator.world.true_zero_deg)

    monkeypatch.setattr(launcher, "practice_bench", reversed_bench)
    open_wizard(operator, "sweep")
    press(operator, "take", "next")
    operator.quit()

    page = open_wizard(operator, "sweep")
    window = operator.window
    assert statuses(page) == ["done", "to do", "", "to do", ""]
    results = page.panel.results
    operator.click(page.panel.step_buttons["dark"])
    operator.wait(lambda: results.is_drawn)
    assert [choice.text() for choice in results.buttons] == ["Dark frames"]
    assert results.canvas.image.size() == results.canvas.size()
    operator.click(page.panel.step_buttons["zero"])
    operator.key(Qt.Key.Key_Space)
    press(operator, "done", "next", "take", "next", "take", "publish")
    operator.wait(lambda: window.session.settings.sweep.calibration)
    first = window.session.settings.sweep.calibration
    assert zero_error_deg("capture") < 0.1

    window.show_page(window.sweep)
    band = window.calibration_alert.bands["sweep"]
    assert not band.isVisible()
    with monkeypatch.context() as weeks_later:
        weeks_later.setattr(due, "ZERO_HOLDS_DAYS", -1)
        operator.press("start", "hand", "hand", "keep")  # it homes, and the polarizer is refitted
        operator.wait(lambda: band.isVisible() and band.title.text() == "Check due")
        operator.click(band.action_button)
        operator.wait(lambda: statuses(page)[-1] == "due" and page.step.title == "Recheck the zero")
    assert Capture(operator.folder / "scene-0001.h5").header.calibration == load_calibration(first)
    operator.world.zero_deg += 1.7
    press(operator, "take")
    operator.wait(lambda: window.session.settings.sweep.calibration != first)
    assert zero_error_deg("capture") < 0.25
    operator.wait(lambda: results.is_drawn and statuses(page)[-1] == "done")
    assert [choice.text() for choice in results.buttons] == ["Fixed patch", "Over the days"]
    assert not window.calibration_alert.badges["sweep"].isVisible()

    operator.click(page.panel.none_button)
    operator.wait(lambda: "publish" in page.step.commands)
    assert window.session.settings.sweep.calibration is None
    monkeypatch.setattr(dialogs, "ask_for_file", lambda *_: Path(first))
    operator.click(page.panel.other_button)
    operator.wait(lambda: Path(first).stem in page.panel.in_force.text())
    assert window.session.settings.sweep.calibration == first


def test_a_steps_polarizer_prompt_chimes_and_offers_the_simulated_hand(operator, monkeypatch):
    def take(name, hooks):
        hooks.ask(Prompt("remove"))
        hooks.ask(Prompt("refit", "The polarizer is still off."))
        hooks.ask(Prompt("do", instruction="Cap the lens."))

    page, tunes = open_wizard(operator, "sweep"), []
    wizards, world = operator.window.wizards, operator.window.sweep_devices.simulator
    monkeypatch.setattr(wizards.wizard, "take", take)
    wizards.wants_operator.connect(tunes.append)
    press(operator, "take", "hand")
    assert not world.polarizer_fitted
    press(operator, "hand")
    assert world.polarizer_fitted
    operator.wait(lambda: page.step.title == "Cap the lens")
    assert page.step.commands == ("stop", "done")
    assert tunes == ["done", "trouble"]
    press(operator, "stop")
    operator.wait(lambda: not wizards.running)


def test_the_sweep_page_shows_the_exposure_that_a_wizard_has_put_back(operator):
    open_wizard(operator, "sweep")
    window = operator.window
    camera, box = window.sweep_devices.bench.camera, window.sweep.framing.camera.exposure
    press(operator, "hand")  # under the cap, the live check lengthens the exposure
    operator.wait(lambda: camera.exposure.exposure_us > 150_000)
    window.sweep_devices.rest()
    operator.wait(lambda: box.value() > 150)
    window.show_page(window.sweep)
    operator.wait(lambda: box.value() < 150)
    assert 1000 * box.value() == pytest.approx(camera.exposure.exposure_us, abs=10)


def test_the_calibrate_page_opens_at_the_instrument_that_was_last_visited(operator):
    page, window = open_wizard(operator, "sweep"), operator.window
    window.show_page(window.welcome)
    window.show_wizard("rig")
    assert page.step.title == "The rig is not connected"
    window.simulate("rig")
    operator.wait(lambda: window.rig_devices.is_ready)
    for name in ("sweep", "rig"):
        window.show_page(getattr(window, name))
        window.show_page(page)
        assert page.instrument == name
    window.show_page(window.rig)
    window.show_wizard("sweep")  # as the badge in the top bar does
    assert page.instrument == "sweep"
