"""A wizard's set-up: its drawing, its live checks, and the choice of the board."""

from dataclasses import replace

from helpers import COARSE_BOARD, quick_rig

from stokeslab.app.gui import launcher
from stokeslab.app.gui.calibrate.drawing import has_drawing
from stokeslab.app.gui.devices.stations import RigStation
from stokeslab.app.gui.widgets import dialogs
from stokeslab.calibration import parse_board
from stokeslab.calibration.staging.glimpse import Staging
from stokeslab.calibration.steps.records import PLANS
from stokeslab.calibration.steps.sweep import FloorStep
from stokeslab.drivers.simulated.targets import even_scene


def test_a_step_is_drawn_and_judged_before_it_starts_and_leaves_no_trace(operator, monkeypatch):
    window = operator.start_simulated()
    page, camera = window.calibrate, window.sweep_devices.bench.camera
    exposure, guide = camera.exposure, page.panels["sweep"].guide
    window.show_wizard("sweep")
    operator.wait(lambda: guide.headline.text() == "Not yet")
    assert (guide.drawing.name, guide.drawing.isVisible()) == ("sweep-cap", True)
    assert "Camera: light still gets in" in guide.lines[0].text()
    operator.click(page.bar.buttons["hand"])
    operator.wait(lambda: guide.headline.text() == "Ready")
    assert camera.exposure != exposure
    window.show_page(window.sweep)
    operator.wait(lambda: not window.sweep_devices.station.busy)
    assert (camera.exposure, operator.world.capped) == (exposure, False)

    wizard = window.wizards.wizard
    assert all(has_drawing(wizard.staging_of(name).drawing) for name in PLANS["sweep"])
    monkeypatch.setattr(FloorStep, "staging", lambda *_: Staging())  # as a lab's own step has it
    window.show_page(page)
    operator.click(page.panel.step_buttons["floor"])
    assert (guide.drawing.isVisible(), guide.headline.isVisible()) == (False, False)
    assert (guide.instruction.isVisible(), guide.instruction.text()) == (
        True,
        FloorStep.instruction,
    )


def test_a_board_is_recognised_but_its_size_must_be_typed(operator, monkeypatch, tmp_path):
    monkeypatch.setattr(RigStation, "live_interval_s", 0.25)
    world = quick_rig(400)
    world.scene = even_scene()  # quicker to trace
    monkeypatch.setattr(launcher, "practice_rig", lambda *_: world)
    monkeypatch.setattr(dialogs, "ask_where_to_save", lambda *_: tmp_path / "board.pdf")
    window, board = operator.start(), parse_board(f"{COARSE_BOARD}:from7:inverted")
    window.launcher.simulate(["rig"])
    window.show_wizard("rig")
    page = window.calibrate
    operator.wait(lambda: "take" in page.step.commands)
    wizard = window.wizards.wizard
    assert all(has_drawing(wizard.staging_of(name).drawing) for name in PLANS["rig"])
    page.show_board(board)  # the one that the simulated hand holds up
    operator.click(page.board_button)
    dialog = operator.dialog()
    dialog.kind.setCurrentIndex(1)
    dialog.columns.setValue(12)
    dialog.first_id.setValue(0)
    dialog.inverted.setChecked(False)
    operator.click(dialog.recognise_button)
    operator.wait(lambda: not dialog.recognise_button.isChecked())
    assert "8 × 6 squares with DICT_4X4_50" in dialog.seen.text()
    operator.click(dialog.accept_button)
    assert "Measure it" in dialog.problem.text()
    operator.qtbot.keyClicks(dialog.square, "20")
    operator.click(dialog.print_button)
    operator.wait((tmp_path / "board.pdf").exists)
    operator.click(dialog.accept_button)
    assert replace(wizard.board, marker_mm=0) == replace(board, square_mm=20, marker_mm=0)
    assert abs(wizard.board.marker_mm / 20 - 25 / 33) < 0.05
