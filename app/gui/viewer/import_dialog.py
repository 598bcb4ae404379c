"""An outside stack's images and angles, shown for correction before the fit."""

from collections.abc import Callable, Container

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QHeaderView,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from ....core.angles import parse_angles, require_three_orientations
from ....core.bayer import BAYER_PATTERNS
from ....core.errors import InputError, StokeslabError
from ....storage.outside.options import ReadOptions
from ....storage.outside.preview import ReadPreview
from ..widgets.basic import button, choice_box, label, number_box, restyle, tip
from ..widgets.dialogs import FormDialog
from ..widgets.layouts import form, row

_TICKED = Qt.CheckState.Checked


class ImportDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        preview: ReadPreview,
        on_confirmed: Callable[[ReadOptions], object],
    ) -> None:
        self._options = preview.options
        self._on_confirmed = on_confirmed
        named = {name: angle for name, angle in preview.images.items() if angle is not None}
        findings = preview.info.findings if preview.info else ()
        doubts = [finding.message for finding in findings if finding.code == "angles-in-doubt"]
        if preview.problem:
            text = preview.problem.cause + ("" if named else " Type them in.")
        elif doubts:
            text = f"{doubts[0]} Check them."
        else:
            text = "These angles were read from the files. Correct any that are wrong."
        tone = "warn" if preview.problem or doubts else ""
        explanation = restyle(label(text, wrap=True), tone=tone)

        self.table = QTableWidget(len(preview.images), 2)
        self.table.setHorizontalHeaderLabels(["Images to fit", "Angle in degrees"])
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(24)
        self.table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.table.setColumnWidth(1, 150)
        self.table.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers)
        self._rows: dict[str, tuple[QTableWidgetItem, QTableWidgetItem]] = {}
        for index, name in enumerate(preview.images):
            image, angle = self._rows[name] = QTableWidgetItem(name), QTableWidgetItem()
            image.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsUserCheckable)
            self.table.setItem(index, 0, image)
            self.table.setItem(index, 1, angle)
        self._show_angles(set(preview.used), named)

        self.listed = tip(QLineEdit(), "Degrees for the ticked images; a range leaves out its end.")
        self.listed.setPlaceholderText("0, 45, 90, 135  or  0:180:15")
        self.fill_button = button("Fill in", lambda: self.attempt(self._fill))
        self.fill_button.setAutoDefault(False)
        patterns = {"none: ordinary images": None} | {name: name for name in BAYER_PATTERNS}
        self.bayer = choice_box(patterns, "For raw mosaics: the top left 2 × 2 pixels, row by row.")
        self.black = number_box(0, 1e9, 2, " counts", "The value that no light gives.")
        self.white = number_box(0, 1e9, 2, " counts", "The value at which the sensor clips.")
        self.white.setSpecialValueText("from the images")
        self.srgb = tip(QCheckBox("Undo sRGB gamma"), "For images that do not state their curve.")
        options = {
            "All angles": row(self.listed, self.fill_button),
            "Bayer pattern": self.bayer,
            "Black level": self.black,
            "White level": self.white,
            "Encoding": self.srgb,
        }
        title = f"Fit {preview.path.absolute().name}"
        body = explanation, self.table, form(options)
        super().__init__(parent, title, "Fit", self._confirm, *body)
        self.resize(560, 560)

    def open_as_left(self, options: ReadOptions, error: StokeslabError) -> None:
        """After a fit that failed, so that nothing has to be typed twice."""
        self._show_angles(options.images or {}, options.images or {})
        self.bayer.setCurrentIndex((None, *BAYER_PATTERNS).index(options.bayer))
        self.black.setValue(options.black_dn or 0)
        self.white.setValue(options.white_dn or 0)
        self.srgb.setChecked(options.undo_srgb)
        self.show_problem(f"{error.cause} Untick an image, or correct the levels.")
        self.open()

    def _show_angles(self, ticked: Container[str], angles_deg: dict[str, float]) -> None:
        for name, (image, angle) in self._rows.items():
            image.setCheckState(_TICKED if name in ticked else Qt.CheckState.Unchecked)
            angle.setText(f"{angles_deg[name]:.10g}" if name in angles_deg else "")

    def _ticked(self) -> dict[str, QTableWidgetItem]:
        rows = self._rows.items()
        return {name: angle for name, (image, angle) in rows if image.checkState() == _TICKED}

    def _fill(self) -> None:
        angles_deg, cells = parse_angles(self.listed.text()), self._ticked().values()
        if len(angles_deg) != len(cells):
            raise InputError(f"That is {len(angles_deg)} angles, for {len(cells)} ticked images.")
        for cell, angle_deg in zip(cells, angles_deg, strict=True):
            cell.setText(f"{angle_deg:.10g}")
        self.listed.clear()

    def _confirm(self) -> None:
        self.accept_button.setFocus()  # commits a cell that is still being edited
        if self.listed.text().strip():
            self._fill()
        angles_deg = {}
        for name, cell in self._ticked().items():
            try:
                (angles_deg[name],) = parse_angles(cell.text().replace(",", "."))
            except (InputError, ValueError):
                raise InputError(f"{name} needs an angle.", "Type one, or untick it.") from None
        require_three_orientations(angles_deg.values())
        options = self._options.changed(
            images=angles_deg,
            bayer=self.bayer.currentData(),
            black_dn=self.black.value() or None,
            white_dn=self.white.value() or None,
            undo_srgb=self.srgb.isChecked(),
        )
        self._on_confirmed(options)
