"""With which calibrations and corrections a project's captures are processed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ....core.settings import Settings
from ....export.processing.options import Processing
from .basic import choice_box
from .layouts import column

_CORRECTIONS = {
    "Correct the sweeps' faults, unless the plain fit was chosen": None,
    "Correct the faults of every sweep": True,
    "The plain fit of every sweep": False,
}


class ProcessingChoice(QWidget):
    """The choice of calibration and correction. Its defaults keep each capture's own choices."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        named = settings.sweep.calibration, settings.rig.calibration
        in_force = [Path(name) for name in named if name]
        options: dict[str, Callable[..., Processing]] = {
            "Each capture's own calibration, or the one chosen for it": Processing.load
        }
        if in_force:
            names = ", ".join(path.stem for path in in_force)
            options[f"In force: {names}"] = partial(Processing.load, in_force)
        options["As taken: set aside all earlier choices"] = partial(Processing.load, as_taken=True)
        hint = "Those in force suit only captures taken since a lens was last touched."
        self.calibration = choice_box(options, hint)
        self.correct = choice_box(
            _CORRECTIONS, "Wander, drift, spoiled frames and partial clipping."
        )
        self.setLayout(column(self.calibration, self.correct, spacing=6))

    def loader(self) -> Callable[[], Processing]:
        """A function that makes the chosen `Processing`. It reads files, so call it on a worker."""
        return partial(self.calibration.currentData(), correct=self.correct.currentData())
