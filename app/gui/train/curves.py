"""A run's loss, and its validation scores against the baseline."""

import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QGridLayout

from ....training.progress import RunProgress
from ...wording import CONTENDERS, MEASURE_WORDS, figure_text
from ..theme import theme
from ..widgets.basic import ElidedLabel, label
from ..widgets.layouts import Card, column
from ..widgets.plot import Plot


class RunCurves(Card):
    def __init__(self) -> None:
        super().__init__()
        self._progress: RunProgress | None = None
        self.plots = [Plot(90) for _ in range(3)]
        self.headings = [label(role="heading") for _ in self.plots]
        self.notes = [ElidedLabel("muted") for _ in self.plots]
        grid = QGridLayout()
        grid.setColumnStretch(1, 1)
        for index, plot in enumerate(self.plots):
            plot.item.getAxis("left").setWidth(48)
            self.notes[index].setAlignment(Qt.AlignmentFlag.AlignRight)
            grid.addWidget(self.headings[index], 2 * index, 0)
            grid.addWidget(self.notes[index], 2 * index, 1)
            grid.addWidget(plot, 2 * index + 1, 0, 1, 2)
            grid.setRowStretch(2 * index + 1, 1)
        self.setLayout(column(grid, margin=12))

    def show_progress(self, progress: RunProgress) -> None:
        if progress != self._progress:
            self._progress = progress
            self._draw()

    def changeEvent(self, event: QEvent, /) -> None:
        if event.type() == QEvent.Type.PaletteChange and hasattr(self, "notes"):
            self._draw()
        super().changeEvent(event)

    def _draw(self) -> None:
        if (progress := self._progress) is None:
            return
        ends = progress.stage_ends
        second = "dolp_psnr_db" if progress.task == "rig" else "dolp_mae"
        for plot in self.plots:
            plot.item.clear()
            plot.item.setXRange(0, ends[-1], padding=0.02)
            for end in set(ends) - {ends[-1]}:
                plot.item.addItem(pg.InfiniteLine(end, pen=theme().line), ignoreBounds=True)
        self._draw_losses(progress)
        for index, measure in enumerate(("aolp_deg", second), 1):
            self._draw_scores(progress, index, measure)

    def _draw_losses(self, progress: RunProgress) -> None:
        item, ends = self.plots[0].item, progress.stage_ends
        self.headings[0].setText("Training loss, by step")
        is_staged = len(set(ends)) > 1  # Stage II's loss is a twentieth of Stage I's
        self.notes[0].setText("As a share of each stage's first" * is_staged)
        item.getAxis("left").setStyle(showValues=bool(progress.losses))
        for start, end in zip((0, *ends), ends, strict=False):
            if losses := {step: loss for step, loss in progress.losses if start < step <= end}:
                unit = (is_staged and losses[min(losses)]) or 1
                values = [loss / unit for loss in losses.values()]
                item.plot(list(losses), values, pen=pg.mkPen(theme().link))

    def _draw_scores(self, progress: RunProgress, index: int, measure: str) -> None:
        item, colours = self.plots[index].item, theme()
        self.headings[index].setText(f"{MEASURE_WORDS[measure][0]} in validation")
        # An AoLP error of 0 stands for samples that are nowhere polarized.
        values = {step: one[measure] for step, one in progress.validations if one[measure]}
        item.getAxis("left").setStyle(showValues=bool(values))
        notes = []
        if values:
            dots = {"symbol": "o", "symbolSize": 6, "symbolPen": None}
            pen = pg.mkPen(colours.link, width=2)
            item.plot(
                list(values), list(values.values()), pen=pen, symbolBrush=colours.link, **dots
            )
        if kept := values.get(progress.kept_step):
            ring = {"symbolSize": 13, "symbolPen": pg.mkPen(colours.good, width=2)}
            item.plot([progress.kept_step], [kept], symbol="o", symbolBrush=None, **ring)
            notes.append(f"○ Kept: {figure_text(measure, kept)}")
        if baseline := progress.baseline.get(measure):
            dashes = pg.mkPen(colours.warn, style=Qt.PenStyle.DashLine)
            item.plot([0, progress.stage_ends[-1]], [baseline] * 2, pen=dashes)
            name = CONTENDERS[progress.baseline_name]
            notes.append(f"- - {name}: {figure_text(measure, baseline)}")
        self.notes[index].setText("     ".join(notes))
