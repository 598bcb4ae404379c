"""Regenerate the manual's picture of the rig: xvfb-run python benchmarks/screenshots_rig.py

With a folder as argument, every screen is saved there instead, in both themes and at both sizes.
"""

from photographer import SIZES, shoot, shoot_dialog
from PySide6.QtWidgets import QApplication
from window_driver import fresh_window, press, run_for, run_until

from stokeslab.app.gui.devices.rate import RECENT_S
from stokeslab.app.gui.rig.live_screen import LiveScreen
from stokeslab.drivers import SimulatedRig
from stokeslab.storage.calibration_file import save_calibration


def is_streaming(screen: LiveScreen) -> bool:
    run_for(RECENT_S)  # so that the rates are measured after the change of theme
    return all(
        screen.figures.values[name].text().endswith("a second") for name in ("Frames", "Maps")
    )


with fresh_window(SIZES["small"]) as (window, home):
    page, screen = window.rig, window.rig.live
    window.show_page(page)
    run_until(lambda: page.connection.found.text() != "Looking…")
    shoot(window, "rig-connect")
    page.connection.simulate_button.click()
    run_until(lambda: screen.maps.preview)
    for name, text in {"collection": "tabletop", "object": "five balls"}.items():
        screen.scene.fields[name].setText(text)
    press(window, "shoot")
    run_until(screen.view_button.isEnabled)
    run_until(screen.thumbnail.isVisible)
    screen.maps.panes[0].view.hovered.emit((470, 200))
    shoot(window, "rig", ready=lambda: is_streaming(screen))
    press(window, "series")
    shoot_dialog(window, "rig-series")
    press(window, "truth")
    shoot(window, "rig-truth", dialog := QApplication.activeModalWidget())
    dialog.accept()
    run_until(lambda: "hand" in page.step.commands)
    shoot(window, "rig-fit")
    for command in ("hand", "hand"):
        press(window, command)
    run_until(lambda: window.rig_devices.is_ready)
    save_calibration(home / "other.json", SimulatedRig(build=1).calibration())
    window.session.change_settings(rig={"calibration": str(home / "other.json")})
    window.shooting.shoot(20, 30)
    run_until(lambda: page.step.share)
    window.simulation_bar.trouble_menu.actions()[0].trigger()
    run_until(lambda: "reconnect" in page.step.commands)
    shoot(window, "rig-trouble")
    press(window, "reconnect")
    run_until(lambda: screen.misfit.text())
    shoot(window, "rig-misfit")
    window.show_page(window.library)
    run_for(2)
    shoot(window, "rig-library")
