"""The viewer's Save menu."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from ....export.processing.pictures import caption_for, write_tiff
from ....export.tables import curve_columns, pixel_columns, save_table
from ....reconstruction.analysis.probes import PixelCurve, region_statistics
from ....reconstruction.display.layers import LAYER_TITLES
from ....reconstruction.display.pictures import picture_png
from ....storage.files import write_file
from ....storage.maps_file import write_maps
from ..widgets import dialogs
from ..workers import Worker
from .document import Document
from .panes import PaneGrid
from .side_panel import NumbersPanel

LARGEST_PICTURE_PX = 2500


class SaveMenu(QMenu):
    """A menu that saves what is on screen. It overwrites, since the file dialog has asked."""

    told = Signal(str)

    def __init__(self, page: QWidget, grid: PaneGrid, numbers: NumbersPanel, saver: Worker) -> None:
        super().__init__("&Save from the viewer", page)
        self._page, self._grid, self._numbers, self._saver = page, grid, numbers, saver
        self._named = Path()

    def fill(self, document: Document | None, curve: PixelCurve | None) -> None:
        self.clear()
        if document is None:
            self.addAction("Nothing is open in the viewer").setEnabled(False)
            return
        # Another fit may arrive while the menu is open, so the name is fixed with the data.
        source = document.opened.path.absolute()
        suffix = "-corrected" if document.maps.info.corrections else ""
        self._named = source.with_name(source.stem + suffix)
        self._add_layers(document)
        self._add_tables(document, curve)
        self.addSeparator()
        self._add("All maps (HDF5)…", "maps.h5", lambda path: write_maps(path, document.maps, True))

    def _add_layers(self, document: Document) -> None:
        names = list(dict.fromkeys(pane.layer_name for pane in self._grid.shown))
        angle_deg, caption = self._numbers.polarizer.value(), caption_for(document.maps)
        index = self._numbers.shape.index.value()
        side_px = min(max(*document.maps.dolp.shape, 800), LARGEST_PICTURE_PX)

        def save_picture(path: Path, shown: list[str]) -> None:
            layers = [document.layer(name, angle_deg, index) for name in shown]
            png = picture_png(layers, caption, side_px if len(shown) == 1 else 800)
            write_file(path, png, overwrite=True)

        def save_values(path: Path, name: str) -> None:
            layer = document.layer(name, angle_deg, index)
            unit = f" ({layer.scale.label})" if layer.scale and layer.scale.label else ""
            write_tiff(path, layer.values, f"{layer.title}{unit}; {caption}", overwrite=True)

        if len(names) > 1:
            save_all = partial(save_picture, shown=names)
            self._add("All panes with legends (PNG)…", "panes.png", save_all)
        for kind, suffix, save in (
            ("with legend (PNG)", "png", lambda path, name: save_picture(path, [name])),
            ("as values (TIFF)", "tif", save_values),
        ):
            for name in names:
                short = LAYER_TITLES[name].split(",")[0]
                self._add(f"{short} {kind}…", f"{name}.{suffix}", lambda p, n=name, s=save: s(p, n))
            self.addSeparator()

    def _add_tables(self, document: Document, curve: PixelCurve | None) -> None:
        maps, region = document.maps, self._grid.region()

        def add(text: str, name: str, of: object, columns: Callable[[Any], Any]) -> None:
            def save(path: Path) -> None:
                save_table(path, columns(of), maps, True)

            self._add(f"{text} (CSV)…", f"{name}.csv", save, enabled=of is not None)

        add("The pixel's curve", "curve", curve, curve_columns)
        add("The region's statistics", "region", region, lambda at: region_statistics(maps, *at))
        add("The region's pixels", "pixels", region, lambda at: pixel_columns(maps, *at))

    def _add(
        self, text: str, ending: str, save: Callable[[Path], Any], enabled: bool = True
    ) -> None:
        def ask_and_save() -> None:
            path = dialogs.ask_where_to_save(self._page, Path(f"{self._named}-{ending}"))
            if path:
                self._saver.submit(partial(save, path), lambda _: self.told.emit(f"Saved {path}"))

        self.addAction(text, ask_and_save).setEnabled(enabled)
