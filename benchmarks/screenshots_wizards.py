"""The wizards' screenshots: xvfb-run python benchmarks/screenshots_wizards.py [FOLDER]"""

from photographer import EVERYTHING, SIZES, shoot, shoot_dialog
from window_driver import fresh_window, run_for, run_until

from stokeslab.app.gui.calibrate.board_dialog import BoardDialog
from stokeslab.app.gui.window import MainWindow


def press(window: MainWindow, *commands: str) -> None:
    for command in commands:
        run_until(lambda command=command: command in window.calibrate.step.commands)
        window.calibrate.bar.buttons[command].click()


def shoot_at(window: MainWindow, command: str, name: str) -> None:
    run_until(lambda: command in window.calibrate.step.commands)
    results = window.calibrate.panel.results
    shoot(window, name, ready=lambda: results.is_drawn or not results.isVisible())


def shoot_judged(window: MainWindow, command: str, name: str, ready: bool = False) -> None:
    """A set-up, once its live checks have spoken, or have all passed."""
    setup = window.wizards.setup
    run_until(lambda: command in window.calibrate.step.commands)
    if setup.staging.judge:
        run_until(lambda: (seen := setup.readiness) and (seen.is_ready or not ready))
        run_for(1)
    shoot(window, name)


def choose_board(window: MainWindow) -> None:
    shoot_judged(window, "board", "rig-geometry-no-board")
    press(window, "board")
    dialog = window.findChild(BoardDialog)
    assert dialog
    shoot(window, "board-form", dialog)
    dialog.recognise_button.click()
    run_until(lambda: "looks like" in dialog.seen.text())
    shoot(window, "board-held-up", dialog)
    run_until(lambda: not dialog.recognise_button.isChecked())
    shoot(window, "board-recognised", dialog)
    dialog.square.setValue(24)
    dialog.accept_button.click()


def set_up(window: MainWindow, name: str) -> None:
    run_until(lambda: "take" in window.calibrate.step.commands)
    if "hand" in window.calibrate.step.commands:
        shoot_judged(window, "take", f"{name}-not-yet")
        press(window, "hand")
    shoot_judged(window, "take", f"{name}-ready", ready=True)
    press(window, "take")


def save_report(window: MainWindow) -> None:
    if EVERYTHING and (wizard := window.wizards.wizard):
        path = EVERYTHING / f"{wizard.record.setup.instrument}-report.pdf"
        path.write_bytes(wizard.report())


def take(window: MainWindow, name: str, prompts: int = 0, then: str = "next") -> None:
    """One step, with a picture of its set-up, of each prompt and of its verdict."""
    if name.endswith("daily"):
        shoot_at(window, "capture", name.replace("daily", "in-force"))
        window.calibrate.panel.step_buttons["daily"].click()
    set_up(window, name)
    for number in range(prompts):
        shoot_judged(window, "done", f"{name}-prompt-{number + 1}")
        press(window, "done")
    shoot_at(window, then, name)
    press(window, then)


with fresh_window(SIZES["small"]) as (window, _):
    window.show_wizard("rig")
    shoot(window, "wizard-unconnected")
    window.rig.connection.simulate_button.click()
    run_until(lambda: window.calibrate.views.shown_set)
    take(window, "rig-roles", 3)
    take(window, "rig-dark")
    take(window, "rig-flat")
    choose_board(window)
    set_up(window, "rig-geometry")
    run_until(lambda: "Views so far: 3" in window.calibrate.step.detail)
    window.rig_devices.set_paused(True)
    run_until(lambda: window.wizards.setup.readiness)
    shoot(window, "wizard")
    window.close()
    shoot_dialog(window, "wizard-closing")
    press(window, "stop")
    shoot_at(window, "resume", "rig-geometry-unfinished")
    press(window, "resume")
    shoot_at(window, "next", "wizard-result")
    press(window, "next")
    take(window, "rig-colour", 1)
    take(window, "rig-analyzers", 1)
    take(window, "rig-proof", 1, "publish")
    take(window, "rig-daily", 1, "capture")
    save_report(window)
    window.sweep.connection.simulate_button.click()
    run_until(lambda: window.sweep_devices.is_ready)
    window.show_wizard("sweep")
    take(window, "sweep-dark")
    take(window, "sweep-zero", 1)
    take(window, "sweep-patch")
    take(window, "sweep-floor", 0, "publish")
    take(window, "sweep-daily", 0, "capture")
    save_report(window)
    run_for(1)
    shoot(window, "sweep-fixed-film")
