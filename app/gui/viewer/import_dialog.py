"""An outside stack's images, angles and options, shown for correction before the fit."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QHeaderView, QMenu, QTableWidget, QTableWidgetItem, QWidget

from ....core import remedies
from ....core.angles import parse_angles
from ....core.errors import InputError
from ....core.wording import counted
from ....storage.outside.preview import ReadPreview
from ..remedies import in_window
from ..widgets.basic import label, plain_tip, restyle, show_text
from ..widgets.dialogs import FormDialog
from ..widgets.layouts import STRETCH, column, row, side_panel
from ..widgets.pane import to_qimage
from ..workers import Worker
from .cures import cures_in
from .import_draft import DraftPreview, ImportDraft, for_all_scenes, look_at
from .import_form import ImportForm

_TICKED = Qt.CheckState.Checked
TYPING_PAUSE_MS = 300
PICTURE_PX = 360, 250
_OPEN_CHOICES = {
    "scene": "It holds {count} scenes. Choose one, or use All scenes.",
    "array": "{count} arrays could hold the images. Check which.",
    "angle_axis": "{count} axes could hold the angles. Check the picture.",
}


class ImportDialog(FormDialog):
    """Every change is previewed on `worker`."""

    maps_of_all_wanted = Signal(object, object)
    set_wanted = Signal(object, object)
    """Both with the stack's path, and its `ReadOptions` without a scene."""

    def __init__(
        self,
        parent: QWidget,
        shown: DraftPreview,
        worker: Worker,
        on_confirmed: Callable[[ImportDraft], object],
    ) -> None:
        draft, path = shown.draft, shown.preview.path.absolute()
        self.shown, self._worker, self._on_confirmed = shown, worker, on_confirmed
        self.is_current, self._changes = True, 0
        self._ticks = dict(draft.ticks)
        self._typed = {name: f"{angle:.10g}" for name, angle in draft.angles_deg.items()}
        self._rows: dict[str, tuple[QTableWidgetItem, QTableWidgetItem]] = {}
        self.form = ImportForm(draft.options, path if path.is_dir() else path.parent)
        self.table = _empty_table()
        self.picture = label(role="muted")
        self.picture.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.picture.setFixedHeight(PICTURE_PX[1])
        self.size_line, self.status = label(role="heading", wrap=True), label(wrap=True)
        self.applied = label(role="muted", wrap=True)
        texts = self.picture, self.size_line, self.status, self.applied, STRETCH
        report = side_panel(PICTURE_PX[0] + 16, *texts)
        left = column(self.form, self.table, grow={1: 1})
        body = row(left, report, spacing=16, grow={0: 5, 1: 4})
        super().__init__(parent, f"Fit {path.name}", "Fit", self._confirm, body)
        self.all_button = self.buttons.addButton("", self.buttons.ButtonRole.HelpRole)
        self.all_button.setAutoDefault(False)
        self.all_button.setMenu(menu := QMenu(self))
        self.save_all = menu.addAction("Save the maps of each…")
        self.save_all.triggered.connect(lambda: self._hand_over(self.maps_of_all_wanted.emit))
        self.export = menu.addAction("Export as a training set…")
        self.export.triggered.connect(lambda: self._hand_over(self.set_wanted.emit))
        self._pause = QTimer(self, singleShot=True, interval=TYPING_PAUSE_MS)
        self._pause.timeout.connect(self._look_again)
        self.form.angles.textChanged.connect(lambda: self._typed.clear())
        self.form.changed.connect(self._on_changed)
        self.table.itemChanged.connect(self._on_edited)
        self._show(shown)
        self.resize(900, 620)
        (self.form.angles if shown.preview.problem else self.accept_button).setFocus()

    def done(self, result: int, /) -> None:
        self._changes += 1  # so that no preview reaches a dialog that is gone
        self._pause.stop()
        super().done(result)

    def _draft(self) -> ImportDraft:
        angles_deg = {}
        for name, text in self._typed.items():
            if name in self._rows and self._rows[name][0].checkState() == _TICKED:
                try:
                    (angles_deg[name],) = parse_angles(text.replace(",", "."))
                except (InputError, ValueError):
                    raise InputError(f"{name} needs an angle.", "Type one, or untick it.") from None
        return ImportDraft(self.shown.draft.path, self.form.options(), {**self._ticks}, angles_deg)

    def _on_edited(self, item: QTableWidgetItem) -> None:
        name = list(self._rows)[item.row()]
        if item.column():
            self._typed[name] = item.text()
        else:
            self._ticks[name] = item.checkState() == _TICKED
        self._on_changed()

    def _on_changed(self) -> None:
        self.is_current, self._changes = False, self._changes + 1
        self.all_button.setEnabled(False)
        self._pause.start()

    def _look_again(self) -> None:
        def show(shown: DraftPreview) -> None:
            if changes == self._changes:
                self._show(shown)

        def ask() -> None:
            draft = self._draft()
            self.size_line.setText("Reading…")
            self._worker.submit(lambda: look_at(draft), show, key="preview")

        changes = self._changes
        self.attempt(ask)

    def _show(self, shown: DraftPreview) -> None:
        self.shown, self.is_current = shown, True
        preview, problem = shown.preview, str(shown.preview.problem or "")
        self.form.offer_choices(preview, remedies.CHOOSE_AXIS in problem)
        self._show_images(preview)
        if shown.picture is None:
            self.picture.setText("No picture yet")
        else:
            self.picture.setPixmap(self._fitted(QPixmap.fromImage(to_qimage(shown.picture))))
        self.size_line.setText(_size_text(preview))
        doubts = _doubts(preview)
        said = "\n\n".join(doubts) or "Ready. The fit will examine the images."
        restyle(self.status, tone="bad" if problem else "warn" if doubts else "").setText(said)
        show_text(self.applied, _applied_text(preview))
        if any(cure.is_rare for cure in cures_in(problem)):
            self.form.more.setChecked(True)
        has_scenes = "scene" in preview.choices
        self.all_button.setText("All scenes ▾" if has_scenes else "Export ▾")
        self.all_button.setEnabled(not problem)
        self.save_all.setVisible(has_scenes)

    def _fitted(self, pixmap: QPixmap) -> QPixmap:
        ratio = self.devicePixelRatioF()
        how = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        pixmap = pixmap.scaled(round(PICTURE_PX[0] * ratio), round(PICTURE_PX[1] * ratio), *how)
        pixmap.setDevicePixelRatio(ratio)
        return pixmap

    def _show_images(self, preview: ReadPreview) -> None:
        """Rows that stay are changed in place, since one of them may be open for typing."""
        used, has_angles = set(preview.used), not preview.options.mosaic
        with QSignalBlocker(self.table):
            if list(self._rows) != list(preview.images):
                self._rows = {name: _cells(name) for name in preview.images}
                self.table.setRowCount(len(self._rows))
                for index, cells in enumerate(self._rows.values()):
                    for place, cell in enumerate(cells):
                        self.table.setItem(index, place, cell)
            for name, (image, angle) in self._rows.items():
                image.setCheckState(_TICKED if name in used else Qt.CheckState.Unchecked)
                angle_deg = preview.images[name]
                angle.setText(
                    self._typed.get(name, "" if angle_deg is None else f"{angle_deg:.10g}")
                )
        self.table.setEnabled(has_angles)
        self.table.setColumnHidden(1, not has_angles)

    def _confirm(self) -> None:
        self.accept_button.setFocus()  # commits a cell that is still being edited
        draft, preview = self._draft(), self.shown.preview
        if self.is_current and preview.problem:
            raise preview.problem
        findings = preview.info.findings if self.is_current and preview.info else ()
        if any(finding.code == "angles-in-doubt" for finding in findings):  # seen, and accepted
            seen = {name: angle for name, angle in preview.images.items() if angle is not None}
            draft = replace(draft, angles_deg=seen)
        self._on_confirmed(draft)

    def _hand_over(self, emit: Callable[[Path, object], object]) -> None:
        if self.attempt(lambda: for_all_scenes(self.shown)):
            path, options = self.shown.preview.path, for_all_scenes(self.shown)
            self.reject()
            emit(path, options)


def _empty_table() -> QTableWidget:
    table = QTableWidget(0, 2)
    table.setHorizontalHeaderLabels(["Images to fit", "Angle in degrees"])
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(24)
    table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    table.setColumnWidth(1, 130)
    table.setEditTriggers(QTableWidget.EditTrigger.AllEditTriggers)
    table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    return table


def _cells(name: str) -> tuple[QTableWidgetItem, QTableWidgetItem]:
    image = QTableWidgetItem(name)
    image.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsUserCheckable)
    image.setToolTip(plain_tip(name))
    return image, QTableWidgetItem()


def _size_text(preview: ReadPreview) -> str:
    if not preview.info:
        return "Not ready to fit"
    height, width, *colours = preview.frame_shape
    kind = "colour" if colours else "raw colour" if preview.info.bayer else "grey"
    count = len(preview.used if preview.options.mosaic else preview.info.angles_deg)
    return f"{counted(count, f'{kind} image')} of {width} × {height} px"


def _doubts(preview: ReadPreview) -> list[str]:
    """The problem, the choices that were open, and what reading the files has found."""
    findings = preview.info.findings if preview.info else ()
    said = [preview.problem] if preview.problem else []
    said += [finding for finding in findings if finding.severity != "note"]
    choices = preview.choices.items()
    open_choices = [_OPEN_CHOICES[name].format(count=len(values)) for name, values in choices]
    # The title names the folder, whose whole path would only push the cause out of sight.
    texts = (in_window(one).replace(str(preview.path), preview.path.name) for one in said)
    return [*texts, *open_choices]


def _applied_text(preview: ReadPreview) -> str:
    if not (info := preview.info):
        return ""
    white = "is read from the values" if info.white_dn is None else f"{info.white_dn:g}"
    lines = [f"Black {info.black_dn:.6g}, white {white}."]
    return "\n".join(lines + [f"• {text}" for text in info.applied])
