"""Regenerate the manual's screenshots: xvfb-run python benchmarks/screenshots.py

With a folder as argument, every screen is saved there instead, in both themes and at both sizes.
"""

from pathlib import Path

import cv2
import numpy as np
from photographer import SIZES, calibrate_sweep, shoot, shoot_dialog
from window_driver import fresh_window, press, run_for, run_until

from stokeslab.acquisition import Progress
from stokeslab.app.gui.library.export_dialog import ExportDialog
from stokeslab.app.gui.shot_list.dialog import open_shot_list
from stokeslab.app.gui.shot_list.making import MakingDialog
from stokeslab.app.gui.window import MainWindow


def frames_done(window: MainWindow) -> float:
    return 180 * (window.sweep.step.share or 0)


def has_thumbnails(window: MainWindow) -> bool:
    run_for(1)  # they are asked for as the cards are painted
    return not window.library.sheet.thumbnails.worker.busy


def first_start(window: MainWindow, home: Path) -> None:
    window.preferences.set("project/real", str(home / "Project 1"))
    shoot(window, "welcome")
    window.commands["new_project"].trigger()
    shoot_dialog(window, "new-project")
    for name in ("Kitchen objects", "Tabletop"):
        window.launcher.switch_project(home / name)
        run_until(lambda name=name: window.status.project_name.text() == name)
    shoot(window, "checklist")
    for page in ("tutorial", "keys"):
        reader = window.manual.open_link(f"{page}.md")
        shoot(window, f"manual-{page}", reader)
    window.manual.close()
    window.welcome.rows["connect"].button.click()


def calibrate(window: MainWindow, home: Path) -> None:
    devices = window.sweep_devices
    devices.run(
        None,
        Progress("calibrating"),
        lambda bench, _: calibrate_sweep(bench, home / "calibrations", window.session.settings),
        lambda path: window.session.change_settings(sweep={"calibration": path}),
        window.notice.complain,
    )
    run_until(lambda: devices.is_ready)


def show_aids(window: MainWindow) -> None:
    screen = window.sweep.framing
    screen.peaking.click()
    screen.loupe_switch.click()
    screen.view.clicked.emit(300, 400)
    run_for(1)
    shoot(window, "framing", ready=lambda: not screen.loupe.pixels.image.isNull())
    screen.peaking.click()
    screen.loupe_switch.click()
    screen.camera.look_button.click()
    run_until(screen.look.isVisible)
    shoot(window, "quick-look")
    screen.look.clear()
    screen.camera.choose_button.click()
    shoot_dialog(window, "region")


def first_scene(window: MainWindow) -> None:
    world = window.sweep_devices.simulator
    assert world
    press(window, "start")
    run_until(lambda: frames_done(window) > 100)
    world.clock.pace = 1  # as slow as the real devices, for an honest time left
    run_until(lambda: frames_done(window) > 116)
    shoot(window, "sweep")
    world.clock.pace = 0
    run_until(lambda: "hand" in window.sweep.step.commands)
    shoot(window, "remove")
    press(window, "done")
    run_until(lambda: window.sweep.step.tone == "bad")
    shoot(window, "complaint")
    press(window, "hand")
    run_until(lambda: "Refit" in window.sweep.step.title)
    shoot(window, "refit")
    press(window, "hand")
    run_until(lambda: "keep" in window.sweep.step.commands and window.sweep.review.facts.text())
    shoot(window, "review")
    press(window, "reject")
    shoot_dialog(window, "reject")
    press(window, "keep")


def more_scenes(window: MainWindow) -> None:
    for number in range(2, 8):
        window.simulation_bar.scene_button.click()
        window.sweep.framing.scene.fields["pose"].setText(f"layout {number}")
        for command in ("start", "hand", "hand"):
            press(window, command)
        press(window, "retake" if number == 4 else "keep")
        for command in ("hand", "hand", "keep") if number == 4 else ():
            press(window, command)


def trouble(window: MainWindow) -> None:
    press(window, "start")
    run_until(lambda: frames_done(window) > 40)
    window.simulation_bar.trouble_menu.actions()[0].trigger()
    run_until(lambda: "recover" in window.sweep.step.commands)
    shoot(window, "trouble")
    press(window, "leave")
    window.sweep.connection.simulate_button.click()
    run_until(lambda: "resume" in window.sweep.step.commands)
    shoot(window, "offer")


def make_a_list(window: MainWindow) -> None:
    dialog = open_shot_list(window, window.session)
    shoot(window, "shot-list-empty", dialog)
    dialog.commands["make"].click()
    making = dialog.findChild(MakingDialog)
    assert making
    making.objects.setPlainText("mug\nglass bottle\nteapot")
    making.poses.setText("4")
    making.collection.setText("tabletop")
    shoot(window, "shot-list-making", making)
    making.accept_button.click()
    dialog.accept()
    for command in ("start", "hand", "hand") * 2:
        press(window, command)
    run_until(lambda: "start" in window.sweep.step.commands)
    shoot(window, "listed")
    window.commands["shot_list"].trigger()
    shoot_dialog(window, "shot-list")


with fresh_window(SIZES["small"]) as (window, home):
    first_start(window, home)
    window.sweep.connection.connect_button.click()
    run_until(lambda: window.sweep.connection.problems)
    shoot(window, "missing")
    window.sweep.connection.simulate_button.click()
    run_until(lambda: window.sweep.framing.view.coarse.image is not None)
    for name, text in {
        "collection": "tabletop",
        "object": "five balls",
        "pose": "layout 1",
    }.items():
        window.sweep.framing.scene.fields[name].setText(text)
    window.sweep.framing.camera.exposure.setValue(72)
    run_for(0.5)
    window.sweep.framing.camera.automatic.click()
    shoot(window, "not-calibrated")
    calibrate(window, home)
    show_aids(window)
    window.edit_settings("Rig's cables")
    shoot_dialog(window, "wiring")
    window.edit_settings("Sweep")
    shoot_dialog(window, "settings")
    first_scene(window)
    window.session.change_settings(sweep={"angles": 36})  # enough to fill the library
    more_scenes(window)
    make_a_list(window)
    trouble(window)
    window.show_page(window.library)
    window.library.model.go_to(window.library.shown_paths()[2])
    shoot(window, "library", ready=lambda: has_thumbnails(window))
    window.library.commands["look"].trigger()
    shoot(window, "table")
    window.library.commands["look"].trigger()
    window.library.export()
    for export in window.findChildren(ExportDialog):
        shoot(window, "export", export)
        export.reject()
    window.library.buttons["describe"].click()
    shoot_dialog(window, "describe")
    window.show_page(window.viewer)
    shoot(window, "empty-viewer")
    window.library.buttons["view"].click()
    run_until(lambda: window.viewer.document)
    (home / "photos").mkdir()
    for name in ("pol_0", "pol_45", "pol_90", "pol_135", "overview"):
        cv2.imwrite(str(home / "photos" / f"{name}.png"), np.zeros((8, 8), np.uint8))
    window.open_path(home / "photos")
    shoot_dialog(window, "import")
