"""The Viewer page: opening a file, and keeping its panes and numbers up to date."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QProgressBar, QSplitter, QStackedWidget, QWidget

from ....core.control import OnProgress, RunControl
from ....core.errors import CancelledError, StokeslabError
from ....core.stack import StackInfo
from ....export.processing.inspection import inspect_file, inspect_stack
from ....export.processing.pictures import caption_for
from ....reconstruction.analysis.probes import PixelCurve, pixel_curve, region_statistics
from ....reconstruction.analysis.shape import CUE_NAMES
from ....reconstruction.display.layers import Layer
from ....storage.outside.listing import StackListing, list_stack_around
from ....storage.outside.stack import OutsideStack
from ....storage.stacks import is_hdf
from ..session import Session
from ..widgets.basic import ElidedLabel, button, label, make_exclusive, tip
from ..widgets.layouts import card, column, placeholder_card, row, side_panel
from ..workers import OnFailed, Worker
from .document import Document
from .import_dialog import ImportDialog
from .panes import LayerPane, PaneGrid
from .review_bar import ReviewBar
from .saving import SaveMenu
from .side_panel import NumbersPanel

LayerRequest = tuple[Document, str, int, float]
"""What a pane shows: a document's layer, the polarizer's angle and the refractive index."""
CORRECT_HINT = (
    "Undo the wander, drift, spoiled frames and partial clipping that the frames bear out; "
    "otherwise show the plain fit. No file changes; Save keeps the result."
)


class ViewerPage(QWidget):
    failed = Signal(object)
    told = Signal(str)
    file_wanted = Signal()
    folder_wanted = Signal()

    def __init__(self, session: Session, library_order: Callable[[], list[Path]]) -> None:
        super().__init__()
        self.document: Document | None = None
        self.curve: PixelCurve | None = None
        self._loading = RunControl()
        self._drawn: dict[LayerPane, LayerRequest] = {}
        self._other_fit: Document | None = None  # so that comparing the two never waits
        # Separate threads, so that a click or the slider never waits behind a full-size picture.
        self.loader, self.prober, self.coarse_drawer, self.saver = self.workers = [
            Worker(name, self) for name in ("viewer", "probe", "coarse", "save")
        ]
        for worker in self.workers:
            worker.failed.connect(self.failed)
        self.grid = PaneGrid()
        self.numbers = NumbersPanel()
        self.save_menu = SaveMenu(self, self.grid, self.numbers, self.saver)
        self.save_menu.aboutToShow.connect(lambda: self.save_menu.fill(self.document, self.curve))
        self.save_menu.told.connect(self.told)
        self.title = ElidedLabel("heading")
        self.progress = QProgressBar(textVisible=False)
        self.progress.setFixedWidth(200)
        self.cancel_button = button("Cancel", lambda: self._loading.cancel())
        self.correct = QCheckBox("Correct")
        self.correct.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.correct.clicked.connect(self._set_corrected)
        self._show_loading(False)
        self.splitter = QSplitter(childrenCollapsible=False, handleWidth=8)
        self.splitter.addWidget(self.grid)
        self.splitter.addWidget(side_panel(330, self.numbers))
        self.splitter.setStretchFactor(0, 1)
        self.splitter.setSizes([1000, 340])
        self._body = QStackedWidget()
        kinds = label("A capture, a maps file, or another lab's stack of images.", "muted")
        invitation = label("Drop a file or a folder here", "title")
        self._body.addWidget(placeholder_card(invitation, kinds))
        self._body.addWidget(self.splitter)
        self.review = ReviewBar(session, library_order)
        self.review.stepped.connect(self.open_path)
        self.numbers.polarizer.installEventFilter(self.review)
        self.setLayout(column(self._toolbar(), self._body, self.review, grow={1: 1}))

        self.grid.layers_changed.connect(self._draw)
        self.grid.pixel_clicked.connect(self.probe)
        self.grid.region_changed.connect(self._measure_region)
        self.numbers.polarizer.valueChanged.connect(self._on_polarizer_turned)
        self.numbers.shape.index.valueChanged.connect(self._draw)
        self.numbers.findings.outlined.connect(self.grid.outline)
        self.numbers.use_region.toggled.connect(self._place_region)

    def _toolbar(self) -> QWidget:
        self.count_buttons = {
            count: button(str(count), partial(self.grid.set_count, count), "Panes shown at once.")
            for count in (1, 2, 4)
        }
        make_exclusive(self, self.count_buttons.values())
        self.count_buttons[self.grid.count].setChecked(True)
        save = button("Save ▾", hint="Pictures, values and tables of what is shown.")
        save.setMenu(self.save_menu)
        fit = button("Fit", self.grid.fit, "Show the whole image.")
        folder_hint = "A folder with an image for each angle."
        opening = (
            button("Open…", self.file_wanted.emit, "A capture, maps, a TIFF stack or an .npy."),
            button("Open folder…", self.folder_wanted.emit, folder_hint),
        )
        status = self.title, self.progress, self.cancel_button, self.correct
        panes = label("Panes", "muted"), *self.count_buttons.values()
        return card(row(*opening, *status, *panes, fit, save, margin=8, grow={2: 1}))

    def showEvent(self, event: QShowEvent, /) -> None:
        self.setFocus()  # not a button, which a space bar pressed from habit would click

    def open_path(self, path: Path) -> None:
        def on_examined(listing: StackListing | None) -> None:
            if listing is None:
                self._load(f"Opening {path.name}…", lambda *run: Document(inspect_file(path, *run)))
            else:
                self._import_dialog(listing).open()

        self.review.expect(path)
        self.prober.submit(lambda: None if is_hdf(path) else list_stack_around(path), on_examined)

    def _import_dialog(self, listing: StackListing) -> ImportDialog:
        def fit(angles_deg: dict[str, float], info: StackInfo) -> None:
            def read(on_progress: OnProgress, control: RunControl) -> Document:
                stack = OutsideStack(listing, angles_deg, info)
                return Document(inspect_stack(listing.path, stack, on_progress, control), stack)

            def ask_again(error: StokeslabError) -> None:
                self._import_dialog(listing).open_as_left(angles_deg, info, error)

            self._load(f"Opening {listing.path.name}…", read, refuse=ask_again)

        return ImportDialog(self, listing, fit)

    def probe(self, row_px: int, column_px: int) -> None:
        if (document := self.document) is None:
            return
        self.grid.mark_pixel((row_px, column_px))

        def show(curve: PixelCurve) -> None:
            if document is self.document:
                self.curve = curve
                self.numbers.show_curve(curve, document.maps)

        read_window = document.opened.read_window
        self.prober.submit(
            lambda: pixel_curve(document.maps, row_px, column_px, read_window), show, key="pixel"
        )

    def close_workers(self) -> None:
        self._loading.cancel()
        for worker in self.workers:
            worker.close(finish_jobs=worker is self.saver)

    def _set_corrected(self, wanted: bool) -> None:
        if self._other_fit:
            self._show_other_fit(self._other_fit)
        elif document := self.document:
            doing = "Correcting…" if wanted else "Fitting without corrections…"
            self._load(doing, lambda *run: document.refitted(wanted, *run), self._show_other_fit)

    def _load(
        self,
        doing: str,
        read: Callable[[OnProgress, RunControl], Document],
        show: Callable[[Document], None] | None = None,
        refuse: OnFailed | None = None,
    ) -> None:
        self._loading.cancel()
        control = self._loading = RunControl()
        self.title.setText(doing)
        self.progress.setValue(0)
        self._show_loading(True)

        def on_progress(done: int, total: int) -> None:
            self.loader.post(lambda: self.progress.setValue(100 * done // total))

        def on_loaded(document: Document | None) -> None:
            if control is self._loading:
                if document and not control.cancelled:
                    (show or self._show)(document)
                self._show_loading(False)

        def on_failed(error: StokeslabError) -> None:
            on_loaded(None)
            if not isinstance(error, CancelledError):
                (refuse or self.failed.emit)(error)

        self.loader.submit(lambda: read(on_progress, control), on_loaded, on_failed, "load")

    def _show_loading(self, loading: bool) -> None:
        self.progress.setVisible(loading)
        self.cancel_button.setVisible(loading)
        document = self.document
        has_frames = bool(document and document.has_frames)
        self.correct.setEnabled(has_frames and not loading)
        self.correct.setVisible(bool(document and not document.maps.info.method))
        tip(self.correct, CORRECT_HINT if has_frames else "The capture is not beside these maps.")
        if not loading:
            self.correct.setChecked(bool(document and document.is_corrected))
            self.title.setText(caption_for(document.maps) if document else "")

    def _show_other_fit(self, document: Document) -> None:
        """Swap the plain and the corrected fit, keeping the zoom, the probe and the region."""
        self.document, self._other_fit = document, self.document
        self._show_loading(False)
        self.numbers.show_maps(document.maps)
        for pane in self.grid.panes:
            pane.offer(document.layer_names)
        if self.curve:
            self.probe(self.curve.row, self.curve.column)
        self._measure_region()
        self._draw()

    def _show(self, document: Document) -> None:
        self.document, self.curve, self._other_fit = document, None, None
        self._drawn.clear()
        opened = document.opened
        self.review.follow(opened.capture.path if opened.capture else opened.path)
        self._body.setCurrentWidget(self.splitter)
        self.numbers.show_maps(document.maps)
        self.numbers.show_curve(None, document.maps)
        self.numbers.use_region.setChecked(False)
        self.grid.mark_pixel(None)
        for pane in self.grid.panes:
            pane.offer(document.layer_names)
            pane.clear("")
            pane.view.fit()
        self._draw()

    def _draw(self) -> None:
        if (document := self.document) is None:
            return
        shape = self.numbers.shape
        shape.setVisible(any(pane.layer_name in CUE_NAMES for pane in self.grid.shown))
        for pane in self.grid.shown:
            index = shape.index.value() if pane.layer_name in CUE_NAMES else 0
            angle_deg = self.numbers.polarizer.value() if pane.layer_name == "polarizer" else 0
            request = document, pane.layer_name, angle_deg, index
            if self._drawn.get(pane) != request:
                self._drawn[pane] = request
                self._draw_pane(pane, request)

    def _draw_pane(self, pane: LayerPane, request: LayerRequest) -> None:
        """The coarse picture comes at once, and the full one follows unless it is outdated."""
        document, name, angle_deg, index = request

        def show_coarse(layer: Layer) -> None:
            if document is self.document:
                pane.show_layer(layer, document.maps.dolp.shape)
                pane.view.follow(self.grid.panes[0].view)
            if document.has_detail and self._drawn.get(pane) == request:
                self.loader.submit(
                    lambda: document.layer(name, angle_deg, index), show_detail, key=id(pane)
                )

        def show_detail(layer: Layer) -> None:
            if self._drawn.get(pane) == request:
                pane.view.set_detail(layer.image)

        self.coarse_drawer.submit(
            lambda: document.layer(name, angle_deg, index, coarse=True), show_coarse, key=id(pane)
        )

    def _on_polarizer_turned(self) -> None:
        if all(pane.layer_name != "polarizer" for pane in self.grid.shown):
            self.grid.panes[0].choose("polarizer")
        self._draw()

    def _place_region(self, wanted: bool) -> None:
        window = None
        if wanted and self.document:
            height, width = self.document.maps.dolp.shape
            seen = self.grid.panes[0].view.visible_pixels() or (slice(0, height), slice(0, width))
            window = _middle_of(seen[0], height), _middle_of(seen[1], width)
        self.grid.show_region(window)
        self._measure_region()

    def _measure_region(self) -> None:
        document, window = self.document, self.grid.region()
        self.prober.submit(
            lambda: region_statistics(document.maps, *window) if document and window else None,
            self.numbers.show_statistics,
            key="region",
        )


def _middle_of(span: slice, size: int) -> slice:
    start, stop = min(max(span.start, 0), size - 1), max(min(span.stop, size), 1)
    margin = 3 * (stop - start) // 8
    return slice(start + margin, stop - margin)
