"""The window with a monochrome camera, and a mount that is turned by hand."""

from PySide6.QtCore import Qt

from stokeslab.storage import Capture


def test_the_space_bar_takes_a_monochrome_sweep_by_hand(operator):
    window = operator.start()
    operator.click(window.welcome.rows["connect"].button)
    screen = window.sweep.connection
    for choice, names in (
        (screen.camera_driver, ("flir", "basler")),
        (screen.mount_driver, ["hand"]),
    ):
        assert min(map(choice.findData, names)) > 0
    screen.monochrome.setChecked(True)
    screen.by_hand.setChecked(True)
    operator.click(screen.simulate_button)
    operator.wait_for("start")
    window.session.change_settings(sweep={"angles": 180, "rgb": False})
    assert "9 angles, turned by hand" in operator.step.detail
    assert not window.sweep.framing.camera.angle.isEnabled()
    operator.press("start")
    for angle_deg in (120, 60, 0, 20):
        operator.wait(lambda at=angle_deg: operator.step.title == f"Turn the polarizer to {at}°")
        operator.key(Qt.Key.Key_Space)
    operator.wait(lambda: "40°" in operator.step.title)
    assert ("2 of 9 frames" in operator.step.detail, operator.chimes) == (True, [])
    operator.press("stop", "resume")
    while "keep" not in operator.step.commands:
        operator.wait(lambda: {"done", "keep"} & set(operator.step.commands))
        if "done" in operator.step.commands:
            operator.press("done")
    operator.press("keep")
    assert operator.statuses() == ["kept"]
    capture = Capture(next(operator.folder.glob("*[0-9].h5")))
    assert (capture.header.sensor.bayer, capture.header.angles_by_hand) == (None, True)
    assert "polarizer is fitted" not in operator.step.detail
