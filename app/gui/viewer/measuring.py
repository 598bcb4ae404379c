"""Keeping the viewer's numbers up to date: the pixel, the region, the line, details and scores."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject

from ....reconstruction.analysis.probes import PixelCurve, pixel_curve, region_statistics
from ....reconstruction.analysis.profiles import LineProfile, line_profile
from ..remedies import in_window
from ..workers import OnFailed, Worker
from .details import details_of
from .panes import PaneGrid
from .profile_card import ProfileCard
from .showing import Showing
from .side_panel import NumbersPanel

T = TypeVar("T")


class Measurer(QObject):
    def __init__(self, grid: PaneGrid, numbers: NumbersPanel, profile: ProfileCard) -> None:
        super().__init__(grid)
        # Two threads, so that a click never waits behind the scores.
        self.worker, self.scorer = Worker("probe", self), Worker("scores", self)
        self.curve: PixelCurve | None = None
        self._showing: Showing | None = None
        self._grid, self._numbers, self._profile = grid, numbers, profile
        grid.pixel_clicked.connect(self.probe)
        grid.region_changed.connect(self._measure_region)
        grid.line_changed.connect(self._measure_line)
        profile.pixel_clicked.connect(self.probe)

    def show(self, showing: Showing) -> None:
        """The probe, the region and the line stay where they are."""
        self._showing, numbers = showing, self._numbers
        numbers.follow(showing)
        if self.curve:
            self.probe(self.curve.row, self.curve.column)
        else:
            self._grid.mark_pixel(None)
            numbers.show_curves([], showing)
        self._measure_region()
        self._measure_line()
        self._measure(
            "details",
            lambda seen: [details_of(one) for one in seen.documents if not one.is_truth],
            numbers.details.show_details,
            lambda error: numbers.details.show_details([{"Unreadable": in_window(error)}]),
        )
        self._measure(
            "scores", Showing.scores, lambda got: got and numbers.scores.show_scores(*got)
        )

    def probe(self, row_px: int, column_px: int) -> None:
        def read(showing: Showing) -> list[PixelCurve | None]:
            return [
                (at := showing.own_pixel(side, row_px, column_px))
                and pixel_curve(one.maps, *at, one.opened.read_window)
                for side, one in enumerate(showing.documents)
            ]

        def show(curves: list[PixelCurve | None]) -> None:
            assert self._showing
            self.curve = curves[0]
            self._numbers.show_curves(curves, self._showing)

        self._grid.mark_pixel((row_px, column_px))
        self._measure("pixel", read, show)

    def place_region(self, wanted: bool) -> None:
        self._grid.show_region(self._grid.middle(0.25) if wanted else None)
        if wanted:
            self._numbers.open_tab("Measure")

    def place_line(self, wanted: bool) -> None:
        """Across the view, through the probe if that is in it."""
        rows, columns = self._grid.middle(0.9)
        y = (rows.start + rows.stop) // 2 + 0.5
        if self.curve and rows.start <= self.curve.row < rows.stop:
            y = self.curve.row + 0.5
        ends = (columns.start + 0.5, y), (columns.stop - 0.5, y)
        self._grid.show_line(ends if wanted else None)

    def _measure_region(self) -> None:
        window = self._grid.region()

        def read(showing: Showing) -> list[dict[str, float]]:
            return [
                region_statistics(one.maps, *showing.own_window(side, window))
                for side, one in enumerate(showing.documents)
                if window
            ]

        self._measure("region", read, self._numbers.show_statistics)

    def _measure_line(self) -> None:
        ends, scales = self._grid.line(), self._showing.scales if self._showing else []

        def read(showing: Showing) -> list[LineProfile]:
            return [
                line_profile(one.maps, *((x / scale, y / scale) for x, y in ends))
                for one, scale in zip(showing.documents, scales, strict=True)
                if ends
            ]

        self._measure("line", read, partial(self._profile.show_profiles, scales=scales))

    def _measure(
        self,
        key: str,
        read: Callable[[Showing], T],
        show: Callable[[T], object],
        on_failed: OnFailed | None = None,
    ) -> None:
        """Read on a worker, and show the result unless something else is on screen by then."""

        def deliver(found: T) -> None:
            if showing is self._showing:
                show(found)

        if showing := self._showing:
            worker = self.scorer if key == "scores" else self.worker
            worker.submit(partial(read, showing), deliver, on_failed, key)
