"""The Viewer page: opening files, comparing them, and tying its parts together."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from ....core.control import OnProgress, RunControl
from ....core.findings import Finding, FrameKey
from ....export.processing.inspection import inspect_file
from ....reconstruction.analysis.shape import CUE_NAMES
from ....reconstruction.display.frames import FRAME
from ..session import Session
from ..widgets import dialogs
from ..widgets.basic import label
from ..widgets.layouts import column, placeholder_card
from .document import Document
from .drawing import Drawer
from .import_form import FILE_KINDS
from .importing import Importer
from .loading import Loading, ShowDocument
from .measuring import Measurer
from .panes import PaneGrid
from .profile_card import ProfileCard
from .review_bar import ReviewBar
from .saving import OnScreen, SaveMenu
from .showing import Showing
from .side_panel import NumbersPanel
from .sliders import SliderBar
from .toolbar import ViewerToolbar, variant_text


class ViewerPage(QWidget):
    failed = Signal(object)
    told = Signal(str)
    file_wanted = Signal()
    folder_wanted = Signal()

    def __init__(self, session: Session, library_order: Callable[[], list[Path]]) -> None:
        super().__init__()
        self.showing: Showing | None = None
        self._other_variant: Document | None = None  # so that going back to it never waits
        self._opened_before: Path | None = None
        self.loading, self.grid, self.numbers = Loading(), PaneGrid(), NumbersPanel()
        self.drawer, self.profile = Drawer(self.grid), ProfileCard()
        self.measurer = Measurer(self.grid, self.numbers, self.profile)
        self.probe = self.measurer.probe
        self.sliders = SliderBar(lambda: self.drawer.is_busy)
        self.save_menu = SaveMenu(self, self._on_screen)
        self.toolbar = ViewerToolbar(self.loading, self.grid, self.save_menu)
        self.count_buttons = self.toolbar.count_buttons
        self.review = ReviewBar(session, library_order)
        self.importer = Importer(self, self.loading, self.numbers, self._show_new)
        owners = self.importer, self.loading, self.drawer, self.measurer, self.save_menu
        self.workers = [self.measurer.scorer, *(owner.worker for owner in owners)]
        self._lay_out()
        self._connect()

    @property
    def document(self) -> Document | None:
        return self.showing and self.showing.a

    def _lay_out(self) -> None:
        images = QWidget()
        parts = self.grid, self.profile, self.sliders
        images.setLayout(column(*parts, spacing=6, grow={0: 5, 1: 2}))
        self.splitter = QSplitter(childrenCollapsible=False, handleWidth=6)
        self.splitter.addWidget(images)
        self.splitter.addWidget(self.numbers)
        self.splitter.setStretchFactor(0, 1)
        self.splitter.setSizes([1000, 330])
        self._body = QStackedWidget()
        kinds = label("A capture, a maps file, or another lab's stack of images.", "muted")
        invitation = label("Drop a file or a folder here", "title")
        self._body.addWidget(placeholder_card(invitation, kinds))
        for line in (invitation, kinds):
            self.loading.changed.connect(lambda line=line: line.setHidden(self.loading.is_busy))
        self._body.addWidget(self.splitter)
        self.setLayout(column(self.toolbar, self._body, self.review, spacing=6, grow={1: 1}))

    def _connect(self) -> None:
        toolbar, sliders, numbers = self.toolbar, self.sliders, self.numbers
        for worker in self.workers:
            worker.failed.connect(self.failed)
        self.save_menu.told.connect(self.told)
        self.importer.told.connect(self.told)
        self.review.stepped.connect(self.open_path)
        for control in (sliders.frames, sliders.polarizer, numbers.tabs):
            control.installEventFilter(self.review)
        toolbar.open_menu.addAction("A capture, maps or a stack…", lambda: self.file_wanted.emit())
        toolbar.open_menu.addAction("A folder of images…", lambda: self.folder_wanted.emit())
        toolbar.compare_menu.aboutToShow.connect(self._fill_compare_menu)
        toolbar.stop_comparing.clicked.connect(lambda: self.compare_with(None))
        toolbar.variant_wanted.connect(self._choose_variant)
        toolbar.region.toggled.connect(self.measurer.place_region)
        toolbar.profile.toggled.connect(self.measurer.place_line)
        sliders.frame_chosen.connect(lambda: self.grid.bring_up(FRAME))
        sliders.polarizer.valueChanged.connect(lambda: self.grid.bring_up("polarizer"))
        for signal in (
            sliders.frame_chosen,
            sliders.polarizer.valueChanged,
            sliders.invalid.toggled,
            toolbar.strokes.toggled,
            numbers.shape.index.valueChanged,
            self.grid.layers_changed,
        ):
            signal.connect(self._follow_controls)
        self.profile.save_wanted.connect(self.save_menu.save_profile)
        numbers.findings.followed.connect(self._follow_finding)
        numbers.pixel.frame_clicked.connect(sliders.go_to)

    def showEvent(self, event: QShowEvent, /) -> None:
        self.setFocus()  # not a button, which a space bar pressed from habit would click

    def close_workers(self) -> None:
        self.loading.cancel()
        for worker in self.workers:
            worker.close(finish_jobs=worker is self.save_menu.worker)

    def open_path(self, path: Path) -> None:
        self.review.expect(path)
        self._open(path, self._show_new)

    def compare_with_path(self, path: Path | None) -> None:
        if path:
            self._open(path, self.compare_with)

    def compare_with(self, other: Document | None) -> None:
        if self.document:
            self._show(Showing(self.document, other))
            self.numbers.open_tab("Scores" if other else "Findings")

    def _open(self, path: Path, show: ShowDocument) -> None:
        def read(on_progress: OnProgress, control: RunControl) -> Document:
            return Document(inspect_file(path, on_progress, control))

        self.importer.open(
            path, show, lambda: self.loading.start(f"Opening {path.name}…", read, show)
        )

    def _fill_compare_menu(self) -> None:
        menu, document = self.toolbar.compare_menu, self.document
        menu.clear()
        if document is None:
            return
        if document.has_truth:
            menu.addAction("With its ground truth", self._compare_with_truth)
        for variant in document.variants if document.frames else ():
            if variant != document.variant:
                compare = partial(self._make_variant, variant, self.compare_with)
                menu.addAction(f"With {variant_text(variant)}", compare)
        menu.addSeparator()
        if before := self._opened_before:
            text = f"With {before.name.replace('&', '&&')}, which was open before"
            menu.addAction(text, lambda: self.compare_with_path(before))
        asking = self, "Compare with", document.opened.path.absolute().parent
        menu.addAction(
            "With another file…",
            lambda: self.compare_with_path(dialogs.ask_for_file(*asking, FILE_KINDS)),
        )
        menu.addAction(
            "With a folder of images…",
            lambda: self.compare_with_path(dialogs.ask_for_folder(*asking)),
        )

    def _compare_with_truth(self) -> None:
        assert self.document
        self.loading.start("Opening the ground truth…", self.document.truth, self.compare_with)

    def _make_variant(self, variant: str, show: ShowDocument) -> None:
        def keep_and_show(made: Document) -> None:
            self._other_variant = made
            show(made)

        assert self.document
        if self._other_variant and self._other_variant.variant == variant:
            show(self._other_variant)
        elif variant != self.document.variant:
            make = partial(self.document.remade, variant)
            self.loading.start(f"Applying {variant_text(variant)}…", make, keep_and_show)

    def _choose_variant(self, variant: str) -> None:
        def swap(made: Document) -> None:
            assert self.showing
            before, other = self.showing.a, self.showing.b
            self._other_variant = before
            self._show(Showing(made, before if other is made else other))

        self._make_variant(variant, swap)

    def _show_new(self, document: Document) -> None:
        opened = document.opened
        if self.document and self.document.opened.path != opened.path:
            self._opened_before = self.document.opened.path
        self.measurer.curve = self._other_variant = None
        self.review.follow((opened.capture or opened.shot or opened).path)
        self._body.setCurrentWidget(self.splitter)
        for tool in (self.toolbar.region, self.toolbar.profile):
            tool.setChecked(False)
        for pane in self.grid.panes:
            pane.clear("")
        self.grid.outline(None)
        self.grid.fit()
        self._show(Showing(document))
        if document.has_truth:
            self._compare_with_truth()

    def _show(self, showing: Showing) -> None:
        self.showing = showing
        self.drawer.show(showing)
        self.sliders.show_document(showing.a)
        self.grid.offer(showing.a.layer_names, showing.a.shape, showing.tags)
        self.toolbar.follow(showing)
        self.importer.follow(showing.a)
        self.measurer.show(showing)

    def _follow_controls(self) -> None:
        drawer, sliders, shape = self.drawer, self.sliders, self.numbers.shape
        drawer.frame, drawer.polarizer_deg = sliders.frame, sliders.polarizer.value()
        drawer.marks_invalid = sliders.invalid.isChecked()
        drawer.has_strokes = self.toolbar.strokes.isChecked()
        drawer.refractive_index = shape.index.value()
        drawer.draw()
        names = {pane.layer_name for pane in self.grid.shown}
        has_cues = not names.isdisjoint(CUE_NAMES)
        if has_cues and shape.isHidden():
            self.numbers.open_tab("Measure")
        shape.setVisible(has_cues)
        frame = self.document.frames.get(sliders.frame) if self.document else None
        self.numbers.pixel.mark_frame(frame.angle_deg if frame and FRAME in names else None)

    def _follow_finding(self, finding: Finding, key: FrameKey | None) -> None:
        """A second click on a place takes its outline away."""
        is_outlined = self.grid.outlined == finding.region and key is None
        self.grid.outline(None if is_outlined else finding.region)
        if key is not None:
            self.sliders.go_to(key)

    def _on_screen(self) -> OnScreen | None:
        if self.showing is None:
            return None
        panes = [self.drawer.request(pane) for pane in self.grid.shown]
        measured = self.grid.region(), self.profile.profiles, self.numbers.scores.scores
        return OnScreen(self.showing, panes, self.measurer.curve, *measured)
