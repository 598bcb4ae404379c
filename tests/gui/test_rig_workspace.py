import threading

import pytest
from helpers import small_rig
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QDoubleSpinBox, QLabel

from stokeslab.app.gui.devices.stations import RigStation
from stokeslab.app.gui.rig import method_choice, processing
from stokeslab.core.frames import DeviceInfo
from stokeslab.drivers.flir.driver import FlirDriver
from stokeslab.drivers.simulated.rig import SimulatedRig
from stokeslab.reconstruction.rig.network.inference import SHIPPED
from stokeslab.storage import Project, Shot, read_maps
from stokeslab.storage.calibration_file import save_calibration


def press(operator, *commands):
    page = operator.window.rig
    for command in commands:
        operator.wait(lambda command=command: command in page.step.commands)
        operator.click(page.bar.buttons[command])


def fill_dialog(operator, *values):
    dialog = operator.dialog()
    for box, value in zip(dialog.findChildren(QDoubleSpinBox), values, strict=True):
        box.setValue(value)
    operator.click(dialog.accept_button)


def names(operator):
    return [entry.path.stem for entry in Project.open(operator.folder).entries()]


def said(widgets):
    return " ".join(label.text() for widget in widgets for label in widget.findChildren(QLabel))


@pytest.fixture
def window(operator, monkeypatch):
    monkeypatch.setattr(RigStation, "live_interval_s", 0.25)  # each set costs a preview
    window = operator.start()
    window.commands["rig"].trigger()
    operator.click(window.rig.connection.simulate_button)
    operator.wait(lambda: window.rig.live.maps.preview and window.rig.live.views.shown_set)
    return window


@pytest.mark.usefixtures("kernels_compiled_ahead")
def test_from_the_live_view_to_a_kept_shot_and_back_after_a_restart(operator, window):
    screen = window.rig.live
    assert window.simulation_bar.isVisible()
    assert window.sweep_devices.station.bench is None
    assert "simulated rig's own" in screen.calibration.text()
    assert window.minimumSizeHint().width() <= 1366
    assert window.minimumSizeHint().height() <= 700
    operator.type_into(screen.exposure, "900")
    operator.wait(lambda: screen.histogram.clipped.property("tone") == "bad")
    curves = screen.histogram.plot.curves
    operator.wait(lambda: all(curve.yData.argmax() == len(curve.yData) - 1 for curve in curves))
    operator.click(screen.meter_button)
    operator.wait(lambda: window.rig_devices.is_ready and screen.exposure.value() < 200)
    metered_us = window.session.settings.rig.exposure_us
    operator.wait(lambda: screen.maps.preview.taken.frames[1].exposure.exposure_us == metered_us)

    view, film = screen.maps.panes[0].view, window.rig_devices.simulator.scene.patches[0]
    rows, columns = film.window(*view.shape)
    middle = QPointF(columns.start + columns.stop, rows.start + rows.stop) / 2
    view.scene().sigMouseMoved.emit(view.box.mapViewToScene(middle))
    assert float(screen.probe.text().split("DoLP ")[1][:5]) == pytest.approx(film.dolp, abs=0.05)

    operator.type_into(screen.scene.fields["object"], "<b>cup")
    assert window.sweep.framing.scene.fields["object"].text() == "<b>cup"
    operator.key(Qt.Key.Key_Space)
    operator.wait(screen.view_button.isEnabled)
    operator.wait(lambda: screen.thumbnail.pixmap.width() == 480)  # the view, beside its AoLP
    operator.wait(lambda: screen.figures.values["Maps"].text().endswith(("second", " s")))
    view.box.scaleBy((0.3, 0.3))
    view.box.sigRangeChangedManually.emit([True, True])
    assert screen.views.panes[0].view.visible_pixels()
    operator.click(screen.fit_button)
    assert not any(pane.view.visible_pixels() for pane in (*screen.views.panes, *screen.maps.panes))
    assert (screen.shot_name.text(), screen.verdict.verdict.text()) == (
        "scene-0001",
        "No flaw found",
    )
    assert (operator.folder / "scene-0001.maps.h5").exists()
    assert Shot(operator.folder / "scene-0001.h5").exposures[1].exposure_us == metered_us

    window.commands["library"].trigger()
    library = window.library
    operator.wait(lambda: any(jpeg for _, jpeg in library.sheet.thumbnails.jpegs.values()))
    operator.type_into(library.search, "shot cup")
    library.commands["all"].trigger()
    operator.click(library.buttons["keep"])
    assert operator.statuses() == ["kept"]
    operator.click(library.buttons["view"])
    operator.wait(lambda: window.viewer.document)
    assert "depth" in window.viewer.document.layer_names

    station = window.rig_devices.station
    operator.quit()
    assert station.bench is None
    window = operator.start()
    operator.wait(lambda: window.rig.step.title == "Ready for scene-0002")
    assert window.rig.isVisible()
    assert window.sweep_devices.station.bench is None


def test_shots_do_not_wait_for_maps_and_a_stop_keeps_them(operator, window, monkeypatch):
    release, reconstruct = threading.Event(), processing.save_shot_maps
    monkeypatch.setattr(
        processing, "save_shot_maps", lambda *a, **k: release.wait(300) and reconstruct(*a, **k)
    )
    press(operator, "series")
    fill_dialog(operator, 2, 0)
    press(operator, "series")
    window.rig_devices.simulator.clock.pace = 0.2
    fill_dialog(operator, 5, 600)
    operator.wait(lambda: len(window.shooting.processor.waiting) == 3)
    for _ in range(2):  # live between shots
        seen = window.rig_devices.station.newest_set
        operator.wait(lambda seen=seen: window.rig_devices.station.newest_set is not seen)
    assert not window.close()
    operator.click(operator.dialog().cancel_button)
    press(operator, "stop")
    operator.wait(lambda: "1 of 5 shots are kept" in window.rig.step.detail)
    assert names(operator) == ["scene-0001", "scene-0002", "scene-0003"]
    release.set()
    operator.wait(lambda: not window.shooting.processor.waiting)
    assert len(list(operator.folder.glob("*.maps.h5"))) == 3


def test_ground_truth_asks_for_the_polarizer_and_checks_its_removal(operator, window):
    press(operator, "truth")
    operator.click(operator.dialog().accept_button)
    press(operator, "hand", "done")
    operator.wait(lambda: window.rig.step.tone == "bad")
    press(operator, "hand")
    operator.wait(lambda: any(entry.has_truth for entry in window.session.entries.values()))
    assert names(operator) == ["scene-0001"]
    operator.wait(lambda: "ground truth" in window.rig.live.verdict.findings.text().lower())
    assert "too few" not in window.rig.live.verdict.findings.text()


@pytest.mark.parametrize("trouble, words", [(0, "USB cable"), (3, "synchronization cable")])
def test_a_pulled_cable_is_named_and_can_be_reconnected(operator, window, trouble, words):
    window.simulation_bar.trouble_menu.actions()[trouble].trigger()
    operator.wait(lambda: words in window.rig.step.detail)
    assert window.status.devices.text() == "○ Not connected"
    press(operator, "reconnect", "shoot")
    operator.wait(lambda: window.session.entries)


def test_a_simulated_shot_takes_no_calibration_in_place_of_one_that_does_not_fit(operator, window):
    screen, other = window.rig.live, operator.folder / "other.json"
    save_calibration(other, small_rig(256, build=1).calibration())
    window.session.change_settings(rig={"calibration": str(other)})
    window.rig_flow.apply_settings()
    operator.wait(lambda: "was made for the cameras SIM1" in screen.misfit.text())
    press(operator, "shoot")
    operator.wait(lambda: "without maps" in screen.verdict.findings.text())
    assert Shot(operator.folder / "scene-0001.h5").header.calibration is None


def test_real_cameras_without_a_fitting_calibration_still_give_views_and_shots(
    operator, window, monkeypatch, qtbot
):
    world, connection, screen = small_rig(128), window.rig.connection, window.rig.live
    window.commands["devices"].trigger()
    operator.wait(lambda: "PySpin" in connection.found.text())
    assert not connection.problems
    operator.click(connection.refresh_button)
    operator.wait(lambda: "PySpin" in said(connection.problems))
    found = [DeviceInfo(model="Blackfly S", serial=serial) for serial in world.serials]
    monkeypatch.setattr(FlirDriver, "find", lambda _: found)
    monkeypatch.setattr("stokeslab.drivers.flir.driver.FlirRig", world.open_rig)
    operator.click(connection.refresh_button)
    operator.wait(
        lambda: [box.currentText() for box in connection.serials.values()] == sorted(world.serials)
    )
    connection.serials["left"].setCurrentText(connection.serials["right"].currentText())
    operator.click(connection.connect_button)
    operator.wait(lambda: "two roles" in said(connection.problems))
    for box, serial in zip(connection.serials.values(), world.serials, strict=True):
        box.setCurrentText(serial)
    operator.click(connection.connect_button)
    operator.wait(lambda: "not calibrated" in screen.calibration.text())
    operator.wait(lambda: screen.views.panes[0].view.shape[1] == 128)
    assert not window.simulation_bar.isVisible()
    operator.click(window.calibration_alert.bands["rig"].action_button)
    assert (window.calibrate.isVisible(), window.calibrate.instrument) == (True, "rig")
    window.show_page(window.rig)
    with qtbot.waitSignal(window.rig.live.calibrate_wanted):
        operator.click(screen.calibrate_button)

    window.show_page(window.rig)
    other = operator.folder / "other.json"
    save_calibration(other, SimulatedRig(world.simulation, build=1).calibration())
    window.session.change_settings(rig={"calibration": str(other)})
    window.rig_flow.apply_settings()
    operator.wait(lambda: "was made for the cameras SIM1" in screen.misfit.text())
    press(operator, "shoot")
    operator.wait(lambda: "without maps" in screen.verdict.findings.text())
    assert screen.maps.preview is None
    operator.wait(lambda: window.session.entries)
    assert names(operator) == []  # of the practice project

    operator.wait(
        lambda: window.rig_devices.is_ready
    )  # a verdict may come before the shot has ended
    window.commands["sweep"].trigger()
    operator.click(window.sweep.connection.simulate_button)
    operator.wait_for("start")
    operator.wait(lambda: window.rig_devices.station.bench is None)
    assert window.session.project.folder == operator.folder


def test_the_method_and_own_weights_are_chosen_and_kept(operator, window, monkeypatch):
    screen, path = window.rig.live, operator.folder / "lab.onnx"

    def choose(index):
        screen.method.setCurrentIndex(index)
        screen.method.activated.emit(index)

    def shoot(name):
        operator.wait(lambda: window.rig_devices.is_ready)
        operator.key(Qt.Key.Key_Space)
        operator.wait(lambda: screen.shot_name.text() == name)
        return read_maps(operator.folder / f"{name}.maps.h5").info

    choose(screen.method.findText("Prior"))
    assert shoot("scene-0001").method == "prior"
    monkeypatch.setattr(method_choice, "ask_for_file", lambda *_: path)
    failures = []
    window.session.failed.disconnect()
    window.session.failed.connect(failures.append)
    path.write_text("no weights")
    choose(screen.method.count() - 1)
    operator.wait(lambda: failures)
    assert screen.method.currentText() == "Prior"
    path.write_bytes(SHIPPED.read_bytes())
    choose(screen.method.count() - 1)
    operator.wait(lambda: screen.method.currentText() == "lab.onnx")
    assert shoot("scene-0002").weights.startswith("lab.onnx")
    operator.quit()
    assert Project.open(operator.folder).settings.rig.weights == str(path)


def test_new_wiring_reconnects_and_new_ratios_reach_the_cameras(operator, window):
    station, before = window.rig.station, window.rig.station.bench
    window.commands["settings"].trigger()
    dialog = operator.dialog()
    dialog.editors["rig.left_exposure_ratio"].show(2)
    dialog.editors["rig.strobe_line"].show("Line2")
    operator.click(dialog.accept_button)
    assert "both strobe and supply" in dialog.problem.text()
    dialog.editors["rig.supply_3v3"].show(False)
    operator.click(dialog.accept_button)
    operator.wait(lambda: station.bench not in (None, before) and window.rig_devices.is_ready)
    operator.wait(lambda: station.newest_set)
    left, middle, _ = (frame.exposure.exposure_us for frame in station.newest_set.frames)
    assert left == pytest.approx(2 * middle, rel=0.01)
    operator.quit()
    assert Project.open(operator.folder).settings.rig.strobe_line == "Line2"
