"""Choosing the metered area on the live view, and the bracket among the project's settings."""

import pytest
from PySide6.QtCore import QPointF, Qt

from stokeslab.app.gui.settings.dialog import SettingsDialog


def test_an_area_is_dragged_on_the_live_view_and_kept(operator, qtbot):
    window = operator.start_simulated()
    screen, session = window.sweep.framing, window.session
    view = screen.view
    operator.wait(lambda: view.shape == (96, 96))

    def drag(start, end):
        start, end = (
            view.mapFromScene(view.box.mapViewToScene(QPointF(*at))) for at in (start, end)
        )
        qtbot.mouseMove(view.viewport(), start)
        qtbot.mousePress(view.viewport(), Qt.MouseButton.LeftButton, pos=start)
        qtbot.wait(20)  # the view drops mouse moves that come too quickly
        qtbot.mouseMove(view.viewport(), end)
        qtbot.mouseRelease(view.viewport(), Qt.MouseButton.LeftButton, pos=end)

    operator.click(screen.area)
    assert session.settings.sweep.metering_area == (0.25, 0.25, 0.75, 0.75)
    drag((48, 48), (36, 60))
    assert session.settings.sweep.metering_area == pytest.approx(
        (0.125, 0.375, 0.625, 0.875), abs=0.01
    )
    drag((60, 36), (84, 48))
    assert session.settings.sweep.metering_area == pytest.approx(
        (0.125, 0.5, 0.875, 0.875), abs=0.01
    )
    operator.click(screen.area)
    assert (session.settings.sweep.metering_area, screen.area.outline.isVisible()) == (None, False)

    dialog = SettingsDialog(window, session)
    dialog.editors["sweep.bracket"].show(8)
    dialog.accept()
    assert session.settings.sweep.bracket == 8
