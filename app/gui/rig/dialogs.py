"""What a series and a ground-truth shot ask before they start."""

from collections.abc import Callable

from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QWidget

from ....acquisition.rig.shot import MAX_INTERVAL_S, MAX_SHOTS
from ....core.errors import InputError
from ....core.settings import MountSettings
from ....drivers.registry import MOUNTS
from ..widgets.basic import label, number_box, tip
from ..widgets.device_choice import DriverChoice
from ..widgets.dialogs import FormDialog
from ..widgets.layouts import form


def ask_for_series(
    parent: QWidget, count: int, interval_s: float, start: Callable[[int, float], object]
) -> None:
    shots = number_box(2, MAX_SHOTS, 0, " shots", "Each gets the project's next name.", count)
    interval = number_box(0, MAX_INTERVAL_S, 1, " s", "From one shot to the next.", interval_s)
    about = "All are taken at one exposure. An interval of 0 is a burst, as fast as the rig can."
    FormDialog(
        parent,
        "Burst or series",
        "Start",
        lambda: start(int(_typed(shots)), _typed(interval)),
        label(about, wrap=True),
        form({"Count": shots, "Interval": interval}),
    ).open()


def ask_for_truth(
    parent: QWidget,
    angles: int,
    mount: MountSettings | None,
    frees_sweep: bool,
    start: Callable[[int, dict[str, str]], object],
) -> None:
    """`mount` is None for a simulated one. `start` gets the angles and the mount's new settings."""
    hint = "Under 15, the verdict cannot check for every fault. 180 give the least noise."
    count = number_box(3, 180, 0, "", hint, angles)
    driver, port = DriverChoice(MOUNTS), tip(QLineEdit(), "Such as COM3 or /dev/ttyUSB0.")
    fields: dict[str, QWidget] = {"Angles": count}
    if mount:
        driver.show_driver(mount.driver)
        port.setText(mount.port or "")
        fields |= {"Mount": driver, "Mount's port": port}

    def apply() -> None:
        chosen = {"driver": driver.currentData()} if mount else {}
        if typed := port.text().strip():
            chosen["port"] = typed
        elif mount and (make := MOUNTS.loaded(chosen["driver"])) and make.find() is not None:
            raise InputError("The mount's serial port has not been named.", "Type it above.")
        start(int(_typed(count)), chosen)

    about = (
        "You fit the mount's polarizer in front of the middle camera, which takes a sweep. Then "
        "you remove it, and the rig takes the shot. The scene must stand still throughout."
    )
    if frees_sweep:
        about += " The sweep's devices will be disconnected, to free the mount."
    FormDialog(parent, "Ground truth", "Start", apply, label(about, wrap=True), form(fields)).open()


def _typed(box: QDoubleSpinBox) -> float:
    """A click on a button leaves a number that is still being typed uncommitted."""
    box.interpretText()
    return box.value()
