"""With which calibrations and corrections a project's captures are processed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QWidget

from ....core.settings import Settings
from ....export.processing import Processing
from .basic import column, tip


class ProcessingChoice(QWidget):
    def __init__(self, settings: Settings, prefer_in_force: bool) -> None:
        super().__init__()
        named = settings.sweep.calibration, settings.rig.calibration
        self._in_force = [Path(name) for name in named if name]
        self.calibration = tip(
            QComboBox(), "Those in force suit only captures taken since a lens was last touched."
        )
        self.calibration.addItem("Each capture's own calibration")
        if self._in_force:
            self.calibration.addItem(f"In force: {', '.join(one.stem for one in self._in_force)}")
            self.calibration.setCurrentIndex(int(prefer_in_force))
        self.correct = QCheckBox("Correct the sweeps' faults")
        self.setLayout(column(self.calibration, self.correct, spacing=6))

    def loader(self) -> Callable[[], Processing]:
        """Reads the calibrations' files, so it is for a worker to call."""
        calibrations = self._in_force if self.calibration.currentIndex() else ()
        return partial(Processing.load, calibrations, self.correct.isChecked())
