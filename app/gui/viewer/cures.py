"""The findings that another way of reading cures, and the buttons that offer it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QWidget

from ....core import remedies
from ....core.findings import Finding
from ....export.processing.inspection import Inspection
from ..widgets.basic import button
from ..widgets.layouts import column
from .import_draft import ImportDraft


@dataclass(frozen=True)
class Cure:
    text: str
    changes: Mapping[str, Any] = field(default_factory=dict)
    """To the draft's `ReadOptions`."""
    control: str = ""
    """The control of `ImportForm` at which the dialog opens; with none, the fit starts at once."""

    @property
    def is_rare(self) -> bool:
        return self.control not in ("", "instrument")


_NO_ANGLES = {"angles": None, "half_wave": False, "scene": None, "bayer": None}
CURES = {
    remedies.GIVE_HALF_WAVE: Cure("Read again as a half-wave plate's", {"half_wave": True}),
    remedies.NO_HALF_WAVE: Cure("Read again as a polarizer's", {"half_wave": False}),
    remedies.UNDO_SRGB: Cure("Read again with sRGB undone", {"undo_srgb": True, "linear": False}),
    remedies.AS_LINEAR: Cure("Read again as linear", {"undo_srgb": False, "linear": True}),
    remedies.SAME_EXPOSURE: Cure("Read again without scaling", {"same_exposure": True}),
    remedies.NO_BAYER: Cure("Read again without a Bayer pattern", {"bayer": None}),
    remedies.OTHER_MOSAIC: Cure("Read again as the other kind of mosaic", {"bayer": None}),
    remedies.GIVE_MOSAIC: Cure("Read again as a polarization camera's…", _NO_ANGLES, "instrument"),
    remedies.NO_MOSAIC: Cure(
        "Read again as no mosaic…", _NO_ANGLES | {"mosaic": None}, "instrument"
    ),
    remedies.GIVE_BLACK: Cure("Read again with a black level…", {"dark": None}, "black"),
    remedies.GIVE_DARK: Cure("Read again with a dark frame…", {"black_dn": None}, "dark"),
    remedies.GIVE_WHITE: Cure("Read again with a white level…", control="white"),
    remedies.GIVE_BAYER: Cure("Read again with a Bayer pattern…", control="bayer"),
    remedies.AS_REPEATS: Cure("Read again as repeats…", {"repeats": True}, "repeats"),
}
"""By the remedy that a finding or an error names."""


def cures_in(said: str) -> list[Cure]:
    return [cure for remedy, cure in CURES.items() if remedy in said]


def cured(draft: ImportDraft, cure: Cure, finding: Finding, fitted: Inspection) -> ImportDraft:
    """The draft with the cure, and with what the finding names: a kind of mosaic, or a file."""
    changes = dict(cure.changes)
    if cure is CURES[remedies.GIVE_MOSAIC]:
        changes["mosaic"] = "colour" if "colour" in finding.message else "mono"
    elif cure is CURES[remedies.OTHER_MOSAIC]:
        changes["mosaic"] = "colour" if draft.options.mosaic == "mono" else "mono"
    elif cure is CURES[remedies.GIVE_DARK]:
        info = fitted.maps.info
        for name in info.files_left_out:
            if any(found.message.startswith(f"{name} ") for found in info.findings):
                changes["dark"] = fitted.path.absolute() / name
    return replace(draft, options=draft.options.changed(**changes))


class CureButtons(QWidget):
    chosen = Signal(object, object)
    """The `Cure`, and the `Finding` that asked for it."""

    def __init__(self) -> None:
        super().__init__()
        self.buttons: list[QPushButton] = []
        self._column = column(spacing=4)
        self.setLayout(self._column)

    def offer(self, findings: tuple[Finding, ...]) -> None:
        for old in self.buttons:
            old.hide()
            old.deleteLater()
        offers = {
            cure.text: (cure, finding)
            for finding in findings
            for cure in cures_in(finding.remedy if finding.severity != "note" else "")
        }
        self.buttons = [
            button(text, lambda offer=offer: self.chosen.emit(*offer), offer[1].message)
            for text, offer in offers.items()
        ]
        for new in self.buttons:
            self._column.addWidget(new)
        self.setVisible(bool(offers))
