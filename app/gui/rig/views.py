"""The rig's three live views, side by side."""

from collections.abc import Callable

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ....core.errors import DeviceError, StokeslabError
from ....core.findings import Finding
from ....core.rig import ROLES, FrameSet
from ....reconstruction.display.framing import FramePreview, preview_frame
from ....reconstruction.rig.preview import assess_uncalibrated
from ..devices.stations import RigStation
from ..widgets.image_view import link_views
from ..widgets.layouts import column, row
from ..widgets.pane import Pane
from .feed import SetFeed

_Viewed = tuple[FrameSet, tuple[FramePreview, ...], list[Finding]]


class ThreeViews(QWidget):
    """Linked panes, left to right, whose coordinates are the full frame's pixels."""

    previewed = Signal(object)
    """The three `FramePreview`s, as a tuple; `shown_set` is the set that they are of."""

    def __init__(
        self, station: RigStation, stacked: bool = False, figures_every_s: float = 0
    ) -> None:
        """Histograms, sharpness and findings are renewed no more often than `figures_every_s`."""
        super().__init__()
        self._figures_every_s = figures_every_s
        self._measured: _Viewed | None = None
        self._station, self._binner = station, station.binner
        station.froze.connect(self._mark_frozen)
        self.shown_set: FrameSet | None = None
        self.findings: list[Finding] = []
        self.panes = [Pane(role.capitalize()) for role in ROLES]
        for pane in self.panes:
            pane.legend.hide()
        self.setLayout((column if stacked else row)(*self.panes, grow=dict.fromkeys(range(3), 1)))
        link_views([pane.view for pane in self.panes])
        self.clear()
        self.feed = SetFeed("views", self, station, self._work_for, self._show)

    def clear(self) -> None:
        for pane in self.panes:
            pane.clear("Waiting for the cameras…")

    def _mark_frozen(self, error: StokeslabError) -> None:
        at_fault = error.roles if isinstance(error, DeviceError) else ()
        for role, pane in zip(ROLES, self.panes, strict=True):
            if role in at_fault:
                pane.view.mark_frozen("Frozen: this camera stopped sending", is_fault=True)
            else:
                pane.view.mark_frozen()

    def _work_for(self, taken: FrameSet) -> Callable[[], _Viewed]:
        window = self.panes[0].view.visible_pixels()

        def preview() -> _Viewed:
            cells, measured = self._binner.binned(taken), self._measured
            if measured and abs(taken.time_s - measured[0].time_s) >= self._figures_every_s:
                measured = None
            previews = tuple(
                preview_frame(
                    frame.pixels,
                    taken.sensor,
                    window,
                    True,
                    cells[index],
                    figures_of=measured[1][index] if measured else None,
                )
                for index, frame in enumerate(taken.frames)
            )
            if measured is None:
                measured = self._measured = taken, previews, assess_uncalibrated(taken, cells)
            return taken, previews, measured[2]

        return preview

    def _show(self, viewed: _Viewed) -> None:
        self.shown_set, previews, self.findings = viewed
        for pane, preview in zip(self.panes, previews, strict=True):
            pane.view.show_preview(preview)
            if self._station.bench:  # or it is a last set from before the fault
                pane.view.mark_live()
        self.previewed.emit(previews)
