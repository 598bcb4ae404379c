"""The wizards' screenshots: xvfb-run python benchmarks/screenshots_wizards.py [FOLDER]"""

from photographer import SIZES, shoot
from window_driver import fresh_window, run_for, run_until

from stokeslab.app.gui.window import MainWindow


def press(window: MainWindow, *commands: str) -> None:
    for command in commands:
        run_until(lambda command=command: command in window.calibrate.step.commands)
        window.calibrate.bar.buttons[command].click()


def shoot_at(window: MainWindow, command: str, name: str) -> None:
    run_until(lambda: command in window.calibrate.step.commands)
    run_for(1)
    shoot(window, name)


with fresh_window(SIZES["small"]) as (window, _):
    window.show_page(window.calibrate)
    shoot(window, "wizard-unconnected")
    window.rig.connection.simulate_button.click()
    shoot_at(window, "take", "wizard-start")
    press(window, "take")
    shoot_at(window, "done", "wizard-cover")
    press(window, "done", "done", "done", "next", "take", "next", "take", "next", "take")
    run_until(lambda: window.calibrate.step.title.startswith("3 views"))
    window.rig.station.control.set_paused(True)
    shoot(window, "wizard")
    window.rig.station.control.set_paused(False)
    shoot_at(window, "next", "wizard-geometry")
    press(window, "next", "take")
    shoot_at(window, "done", "wizard-chart")
    press(window, "done", "next", "take", "done", "next", "take", "done")
    shoot_at(window, "publish", "wizard-complete")
    press(window, "publish")
    window.capture.connection.simulate_button.click()
    run_until(lambda: window.flow.is_ready)
    window.wizards.show_wizard("sweep")
    press(window, "take", "next", "take")
    shoot_at(window, "done", "wizard-tilt")
