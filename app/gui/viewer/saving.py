"""The viewer's Save menu."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from ....core.maps import Maps
from ....export.processing.pictures import write_tiff
from ....export.processing.points import save_points
from ....export.tables import curve_columns, pixel_columns, profile_columns, save_table
from ....reconstruction.analysis.probes import PixelCurve, region_statistics
from ....reconstruction.analysis.profiles import LineProfile
from ....reconstruction.analysis.scores import Scores
from ....reconstruction.display.framing import PixelWindow
from ....reconstruction.display.pictures import picture_png
from ....storage.files import write_file
from ....storage.maps_file import write_maps
from ..widgets import dialogs
from ..workers import Worker
from .document import TITLES, WHOLE
from .drawing import PaneRequest
from .showing import LETTERS, Showing

LARGEST_PICTURE_PX = 2500
_SIDE_ENDINGS = "a-", "b-", "difference-"


@dataclass(frozen=True)
class OnScreen:
    """What the viewer shows as the menu opens. Another fit may arrive before it closes."""

    showing: Showing
    panes: Sequence[PaneRequest]
    curve: PixelCurve | None
    region: PixelWindow | None
    profiles: Sequence[LineProfile]
    scores: Scores | None


class SaveMenu(QMenu):
    """A menu that saves what is on screen. It overwrites, since the file dialog has asked."""

    told = Signal(str)

    def __init__(self, page: QWidget, on_screen: Callable[[], OnScreen | None]) -> None:
        super().__init__("&Save from the viewer", page)
        self.worker = Worker("save", page)
        self._page, self._on_screen, self._named = page, on_screen, Path()
        self.entries: dict[str, QAction] = {}
        """By the ending of the name that they suggest."""
        self.aboutToShow.connect(self.fill)

    def fill(self) -> None:
        self.clear()
        self.entries.clear()
        if (seen := self._on_screen()) is None:
            self.addAction("Nothing is open in the viewer").setEnabled(False)
            return
        maps, opened = seen.showing.a.maps, seen.showing.a.opened
        source = opened.path.absolute()
        how = "corrected" if maps.info.corrections else maps.info.method
        self._named = source.with_name(f"{source.stem}-{how}" if how else source.stem)
        self._add_layers(seen)
        self._add_tables(seen)
        self.addSeparator()
        of_a = " of A" if seen.showing.b else ""
        if shot := opened.shot:
            self._add(
                f"The points{of_a} (PLY)…",
                "points.ply",
                lambda path: save_points(maps, path, shot, True),
            )
        elif maps.depth is not None:
            self._add("The points (PLY) need the shot beside these maps", "points.ply", None)
        self._add(f"All maps{of_a} (HDF5)…", "maps.h5", lambda path: write_maps(path, maps, True))

    def save_profile(self) -> None:
        self.fill()
        self.entries["profile.csv"].trigger()

    def _add_layers(self, seen: OnScreen) -> None:
        showing, caption = seen.showing, seen.showing.caption
        panes = {(pane.side, pane.look.name): pane for pane in seen.panes}
        shown = [pane for pane in panes.values() if not showing.absence(pane.side, pane.look)]
        side_px = min(max(*showing.a.shape, 800), LARGEST_PICTURE_PX)

        def save_picture(chosen: Sequence[PaneRequest], path: Path) -> None:
            layers = [pane.whole_layer() for pane in chosen]
            png = picture_png(layers, caption, side_px if len(chosen) == 1 else 800)
            write_file(path, png, overwrite=True)

        def save_values(chosen: Sequence[PaneRequest], path: Path) -> None:
            layer = chosen[0].layer(WHOLE)
            label = layer.scale.label if layer.scale else ""
            title = layer.title.replace("−", "-") + (f" ({label})" if label else "")
            write_tiff(path, layer.values, f"{title}; {caption}", overwrite=True)

        if len(shown) > 1:
            self._add("All panes with legends (PNG)…", "panes.png", partial(save_picture, shown))
        for kind, suffix, save in (
            ("with legend (PNG)", "png", save_picture),
            ("as values (TIFF)", "tif", save_values),
        ):
            for pane in shown:
                text, ending = TITLES[pane.look.name].split(",")[0], f"{pane.look.name}.{suffix}"
                if showing.b:
                    text = f"{LETTERS[pane.side]}: {text}"
                    ending = _SIDE_ENDINGS[pane.side] + ending
                self._add(f"{text} {kind}…", ending, partial(save, [pane]))
            self.addSeparator()

    def _add_tables(self, seen: OnScreen) -> None:
        showing, region = seen.showing, seen.region
        maps, the = showing.a.maps, "A: the" if showing.b else "The"

        def add(
            text: str, name: str, of: Any, columns: Callable[[Any], Any], source: Maps = maps
        ) -> None:
            def save(path: Path) -> None:
                save_table(path, columns(of), source, True)

            self._add(f"{text} (CSV)…", f"{name}.csv", save if of else None)

        add(f"{the} pixel's curve", "curve", seen.curve, curve_columns)
        add(f"{the} region's statistics", "region", region, lambda at: region_statistics(maps, *at))
        add(f"{the} region's pixels", "pixels", region, lambda at: pixel_columns(maps, *at))
        a, b, *_ = *seen.profiles, None, None
        add(f"{the} profile", "profile", a, partial(profile_columns, maps=maps))
        if other := showing.b and showing.b.maps:
            add("B: the profile", "b-profile", b, partial(profile_columns, maps=other), other)
            simulated = other if other.info.simulated else maps
            add("The scores", "scores", seen.scores, _score_columns, simulated)

    def _add(self, text: str, ending: str, save: Callable[[Path], Any] | None) -> None:
        def ask_and_save() -> None:
            path = dialogs.ask_where_to_save(self._page, Path(f"{self._named}-{ending}"))
            if path and save:
                self.worker.submit(partial(save, path), lambda _: self.told.emit(f"Saved {path}"))

        self.entries[ending] = self.addAction(text, ask_and_save)
        self.entries[ending].setEnabled(save is not None)


def _score_columns(scores: Scores) -> dict[str, float]:
    return {name: math.nan if value is None else value for name, value in scores.items()}
