"""Choosing how each shot's maps are made."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from ....core.rig import Method
from ....reconstruction.rig.network.inference import load_weights
from ..session import Session
from ..widgets.basic import tip
from ..widgets.dialogs import ask_for_file

METHODS: dict[str, Method | None] = {
    "Most accurate": None,
    "Network": "network",
    "Refined": "refined",
    "Prior": "prior",
}
OWN = "Own weights…"


class MethodChoice(QComboBox):
    def __init__(self) -> None:
        super().__init__()
        tip(self, "For the maps of the shots that follow. The live view has a quicker method.")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # the space bar is the trigger
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(8)
        self.addItems([*METHODS, OWN])

    def keep_in(self, session: Session) -> None:
        self._session = session
        session.project_changed.connect(self._show)
        self.activated.connect(self._choose)
        self._show()

    def _show(self) -> None:
        chosen = self._session.settings.rig
        self.setItemText(len(METHODS), Path(chosen.weights).name if chosen.weights else OWN)
        methods = list(METHODS.values())
        self.setCurrentIndex(len(METHODS) if chosen.weights else methods.index(chosen.method))

    def _choose(self, index: int) -> None:
        session = self._session
        if index < len(METHODS):
            session.change_settings(rig={"method": METHODS[self.itemText(index)], "weights": None})
            return
        self._show()
        start = Path(session.settings.rig.weights or Path.home())
        if path := ask_for_file(self, "Your own network", start, "Weights (*.onnx)"):
            own = {"method": "network", "weights": str(path)}
            session.disk.submit(
                lambda: load_weights(path), lambda _: session.change_settings(rig=own)
            )
