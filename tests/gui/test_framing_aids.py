"""The framing screen's aids, and the region that is dragged on the whole sensor."""

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from stokeslab.reconstruction.display.framing import NO_AIDS, PEAKING_RGB

LEFT = Qt.MouseButton.LeftButton


def point(view, x_px, y_px):
    return view.mapFromScene(view.box.mapViewToScene(QPointF(x_px, y_px)))


def test_a_quick_look_peaking_the_loupe_and_the_ghost(operator, qtbot):
    window = operator.start_simulated()
    screen, view = window.sweep.framing, window.sweep.framing.view
    assert "36 angles, about 2" in operator.step.detail
    operator.wait(lambda: view.shape == (96, 96))
    assert screen.aids() == NO_AIDS
    operator.key(Qt.Key.Key_D)
    operator.wait(screen.look.isVisible)
    film = operator.world.sensor.scene.patches[0]
    assert np.median(screen.look.look.layer.values[film.window(96)]) == pytest.approx(
        0.95, abs=0.03
    )
    assert operator.statuses() == []

    for switch in (screen.peaking, screen.loupe_switch, screen.ghost):
        operator.click(switch)
    operator.wait(lambda: (view.coarse.image == PEAKING_RGB).all(-1).any())
    screen.loupe.zoom.setCurrentText("4 : 1")
    qtbot.mouseClick(view.viewport(), LEFT, pos=point(view, 90, 2))
    operator.wait(lambda: screen.loupe.outline.rect().topRight() == QPointF(96, 0))
    assert window.minimumSizeHint().width() <= 1366
    assert screen.ghost.caption.text() == "No earlier sweep to show"

    operator.press("start")
    assert screen.aids() == NO_AIDS
    operator.press("skip", "keep")
    operator.wait(lambda: screen.ghost.caption.text() == "Ghost of scene-0001")
    assert not screen.look.isVisible()
    earlier = screen.ghost.ghost.image[..., 1].ravel()

    def likeness():
        return np.corrcoef(view.coarse.image[..., 1].ravel(), earlier)[0, 1]

    operator.world.capped = True
    for switch in (screen.peaking, screen.ghost):
        operator.click(switch)
    operator.wait(lambda: likeness() < 0.2)
    operator.click(screen.ghost)
    operator.wait(lambda: likeness() > 0.7)
    window.session.review(next(iter(window.session.entries.values())), decision="rejected")
    operator.wait(lambda: likeness() < 0.2)


def test_a_region_is_dragged_on_the_whole_sensor(operator, qtbot, monkeypatch):
    monkeypatch.setattr("stokeslab.drivers.simulated.bench.SENSOR_SIDE_PX", 200)
    window = operator.start_simulated()
    screen, camera = window.sweep.framing, window.sweep_devices.bench.camera
    operator.click(screen.area)
    operator.click(screen.camera.choose_button)
    dialog = operator.dialog()
    view = dialog.view
    qtbot.waitExposed(dialog)
    assert (view.shape, camera.region) == ((200, 200), dialog.region)

    def drag(start, end):
        qtbot.mouseMove(view.viewport(), point(view, *start))
        qtbot.mousePress(view.viewport(), LEFT, pos=point(view, *start))
        qtbot.wait(20)  # the view drops mouse moves that come too quickly
        qtbot.mouseMove(view.viewport(), point(view, *end))
        qtbot.mouseRelease(view.viewport(), LEFT, pos=point(view, *end))

    drag((100, 100), (80, 110))
    assert str(dialog.region) == "96 × 96 px at (32, 62)"
    drag((128, 158), (140, 182))
    assert str(dialog.region) == "120 × 120 px at (32, 62)"  # it stays square
    operator.click(dialog.accept_button)
    operator.wait(lambda: screen.view.shape == (120, 120))
    assert str(camera.region) == "120 × 120 px at (32, 62)"
    area = window.session.settings.sweep.metering_area
    on_sensor_px = np.add(np.multiply(area, 120), (32, 62, 32, 62))
    assert on_sensor_px == pytest.approx((76, 76, 124, 124), abs=0.1)
