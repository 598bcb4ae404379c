"""The side panel's tables: a capture's details, and the scores of a comparison."""

import html
import re

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from ....export.processing.pictures import caption_for
from ....reconstruction.analysis.angle_study import MIN_DOLP_FOR_AOLP
from ....reconstruction.analysis.scores import IMAGES, Scores
from ....storage.review import read_review
from ...details import DetailRows, maps_rows, shot_rows, sweep_rows
from ...wording import local_time
from ..widgets.basic import label, show_text, tip
from ..widgets.layouts import column
from ..widgets.verdict import VerdictBox
from .document import Document
from .showing import Showing

_SHOWN_ELSEWHERE = ("Review", "Verdict", "Source")
_ERRORS = {
    "aolp_error_deg": (f"AoLP error, DoLP > {MIN_DOLP_FOR_AOLP}", "{:.2f}°"),
    "aolp_error_all_deg": ("AoLP error, any DoLP", "{:.2f}°"),
    "dolp_mae": ("DoLP error", "{:.4f}"),
}


def details_of(document: Document) -> DetailRows:
    """What `stokeslab info` says of the capture and of its maps, and more. It reads files."""
    opened, maps = document.opened, document.maps
    rows: DetailRows = {}
    if sweep := opened.capture:
        rows = sweep_rows(sweep, read_review(sweep))
        rows |= {"Capture": sweep.path.name, "Log": "\n".join(sweep.log)}
    elif shot := opened.shot:
        rows = shot_rows(shot, read_review(shot)) | {"Shot": shot.path.name}
    rows |= maps_rows(opened.path.name, maps.info, maps.stokes.shape[1:])
    rows["Valid"] = f"{100 * maps.valid.mean():.2f} % of the pixels"
    rows["Folder"] = opened.path.absolute().parent
    if source := opened.capture or opened.shot:
        header = source.header
        rows["Taken"] = f"{local_time(header.created_utc)}, by stokeslab {header.software_version}"
        rows["Read back"] = "\n".join(map(": ".join, header.camera_readback.items()))
    return {name: text for name, text in rows.items() if text and name not in _SHOWN_ELSEWHERE}


class DetailsTable(QLabel):
    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(1)

    def show_details(self, sides: list[DetailRows]) -> None:
        lines = []
        for letter, rows in zip("AB", sides, strict=False):
            lines += [f"<tr><td><h3>{letter}</h3></td></tr>"] if len(sides) > 1 else []
            lines += (
                f"<tr><td><b>{name}&nbsp;</b></td><td>{_as_html(text)}</td></tr>"
                for name, text in rows.items()
            )
        self.setText(f"<table>{''.join(lines)}</table>")


def _as_html(text: object) -> str:
    """Long names and paths may break anywhere, or they would widen the table."""
    broken = re.sub(r"\S{22}(?=\S)", "\\g<0>\u200b", str(text))
    return html.escape(broken).replace("\n", "<br>")


class ScoresCard(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.scores: Scores | None = None
        self._is_truth = False
        self.about, self.cautions = label(role="muted", wrap=True), label(wrap=True)
        self.cells: dict[str, QLabel] = {}
        self._table = tip(QWidget(), "The papers' measures. Errors are mean absolute ones.")
        grid = QGridLayout(self._table)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(2)
        for line, (measure, (title, _)) in enumerate(_ERRORS.items()):
            grid.addWidget(label(title), line, 0, 1, 4)
            grid.addWidget(self._cell(measure), line, 4, 1, 2)
        for line, title in enumerate(("PSNR, dB", "SSIM"), 4):
            grid.addWidget(label(title), line, 0)
        for place, image in enumerate(("dolp", *IMAGES), 1):
            title = label("DoLP" if image == "dolp" else image.upper(), "muted")
            grid.addWidget(title, 3, place, Qt.AlignmentFlag.AlignRight)
            for line, measure in enumerate(("psnr_db", "ssim"), 4):
                grid.addWidget(self._cell(f"{image}_{measure}"), line, place)
        self.other_title, self.other = label(role="heading", wrap=True), VerdictBox()
        items = self._table, self.about, self.cautions, self.other_title, self.other
        self.setLayout(column(*items, spacing=6))

    def begin(self, showing: Showing) -> None:
        """Everything but the scores, which take a while."""
        assert showing.b
        self.scores, self._is_truth = None, showing.b.is_truth
        self._table.setVisible(showing.is_one_size)
        for cell in self.cells.values():
            cell.setText("…")
        show_text(self.about, "")
        show_text(self.cautions, "\n".join(showing.cautions()))
        self.other_title.setText(
            "B: ground truth" if self._is_truth else f"B: {caption_for(showing.b.maps)}"
        )
        self.other.show_findings(showing.b.maps.info.findings, quiet="")

    def show_scores(self, scores: Scores, pixels: int) -> None:
        self.scores = scores
        for measure, cell in self.cells.items():
            form = _ERRORS.get(measure, ("", "{:.1f}" if measure.endswith("db") else "{:.3f}"))[1]
            cell.setText("–" if scores[measure] is None else form.format(scores[measure]))
        where = "valid in the truth" if self._is_truth else "valid in both, with B as the truth"
        show_text(self.about, f"Over the {pixels:,} pixels that are {where}.")

    def _cell(self, measure: str) -> QLabel:
        cell = self.cells[measure] = label(role="heading" if measure in _ERRORS else "")
        cell.setAlignment(Qt.AlignmentFlag.AlignRight)
        cell.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        return cell
