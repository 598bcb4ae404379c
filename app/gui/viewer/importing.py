"""The way of another lab's images into the viewer: the dialog, the fit, and reading them again."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from weakref import WeakKeyDictionary

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ....core.control import NO_PROGRESS, OnProgress, RunControl
from ....core.errors import InputError, StokeslabError
from ....core.findings import Finding
from ....core.stack import Stack
from ....core.wording import counted, first_few
from ....export.processing.inspection import Inspection, inspect_stack
from ....export.processing.maps_output import MapsOutput
from ....export.processing.scenes import fit_scenes, scene_outputs
from ....storage.maps_file import read_maps
from ....storage.outside.options import ReadOptions
from ....storage.stacks import is_own_file, open_stack
from ..remedies import in_window
from ..widgets import dialogs
from ..workers import Worker
from .cures import Cure, cured
from .document import Document
from .import_dialog import ImportDialog
from .import_draft import DraftPreview, ImportDraft, first_look, look_at, resolved
from .loading import Loading, ShowDocument
from .side_panel import NumbersPanel

NAMED_SCENES = 4


class Importer(QObject):
    told = Signal(str)
    set_wanted = Signal(object, object)
    """A stack's path and its `ReadOptions`, to be exported."""

    def __init__(
        self, page: QWidget, loading: Loading, numbers: NumbersPanel, show_new: ShowDocument
    ) -> None:
        super().__init__(page)
        self._page, self._loading, self._numbers, self._show_new = page, loading, numbers, show_new
        self.worker = Worker("import", self)
        self._drafts: WeakKeyDictionary[Stack, ImportDraft] = WeakKeyDictionary()
        self._document: Document | None = None
        numbers.read_again.clicked.connect(lambda: self._ask(self._draft_on_screen(), show_new))
        numbers.cures.chosen.connect(self._cure)

    def open(self, path: Path, show: ShowDocument, open_own: Callable[[], object]) -> None:
        """Ask how to read the images; for one of our own files, call `open_own`."""
        self.worker.submit(
            lambda: None if is_own_file(path) else first_look(path),
            lambda shown: self._dialog(shown, show) if shown else open_own(),
        )

    def follow(self, document: Document) -> None:
        self._document, is_imported = document, document.outside is not None
        self._numbers.read_again.setVisible(is_imported)
        self._numbers.cures.offer(document.maps.info.findings if is_imported else ())

    def _draft_on_screen(self) -> ImportDraft:
        assert self._document and self._document.outside
        return self._drafts[self._document.outside]

    def _dialog(self, shown: DraftPreview, show: ShowDocument) -> ImportDialog:
        dialog = ImportDialog(self._page, shown, self.worker, lambda draft: self._fit(draft, show))
        dialog.maps_of_all_wanted.connect(self._save_all_scenes)
        dialog.set_wanted.connect(self.set_wanted)
        dialog.open()
        return dialog

    def _ask(
        self, draft: ImportDraft, show: ShowDocument, problem: object = None, control: str = ""
    ) -> None:
        def open_dialog(shown: DraftPreview) -> None:
            dialog = self._dialog(shown, show)
            if problem and str(problem) != str(shown.preview.problem):
                dialog.show_problem(problem)
            if control:
                dialog.form.point_at(control)

        self.worker.submit(lambda: look_at(draft), open_dialog, key="dialog")

    def _fit(self, draft: ImportDraft, show: ShowDocument) -> None:
        def read(on_progress: OnProgress, control: RunControl) -> Document:
            if (preview := resolved(draft)).problem:
                raise preview.problem
            stack = open_stack(preview.path, preview.options)
            return Document(inspect_stack(preview.path, stack, on_progress, control), stack)

        def keep_and_show(document: Document) -> None:
            assert document.outside
            self._drafts[document.outside] = draft
            show(document)

        def ask_again(error: StokeslabError) -> None:
            self._ask(draft, show, error)

        self._loading.start(f"Opening {draft.path.name}…", read, keep_and_show, ask_again)

    def _cure(self, cure: Cure, finding: Finding) -> None:
        assert self._document
        draft = cured(self._draft_on_screen(), cure, finding, self._document.opened)
        if cure.control:
            # What has to be typed is often in the finding, which the dialog would cover.
            hint = finding.message if cure.is_rare and not draft.options.dark else None
            self._ask(draft, self._show_new, hint, cure.control)
        else:
            self._fit(draft, self._show_new)

    def _save_all_scenes(self, source: Path, reading: ReadOptions) -> None:
        source = source.absolute()
        suggested = source.with_name(f"{source.stem}-maps.h5")
        if not (path := dialogs.ask_where_to_save(self._page, suggested)):
            return
        verdicts: dict[str, str] = {}
        problems: dict[str, InputError] = {}

        def fit(on_progress: OnProgress, control: RunControl) -> Document:
            places = scene_outputs(source, reading, MapsOutput(path))
            fits = fit_scenes(source, reading, places, lambda _: NO_PROGRESS, control=control)
            for done, (scene, outcome) in enumerate(fits, 1):
                if isinstance(outcome, InputError):
                    problems[scene] = outcome
                else:
                    verdicts[scene] = outcome.verdict
                on_progress(done, len(places))
            if not verdicts:
                raise next(iter(problems.values()), InputError(f"{source} holds one scene."))
            first = places[next(iter(verdicts))].path
            return Document(Inspection(first, read_maps(first)))

        def show(document: Document) -> None:
            self._show_new(document)
            self.told.emit(_report(path, verdicts, problems))

        self._loading.start(f"Fitting every scene of {source.name}…", fit, show)


def _report(path: Path, verdicts: dict[str, str], problems: dict[str, InputError]) -> str:
    said = [f"Saved the maps of {counted(len(verdicts), 'scene')} in {path.parent}."]
    for verdict, count in Counter(verdicts.values()).items():
        if verdict != "keep":
            names = [scene for scene in verdicts if verdicts[scene] == verdict]
            said.append(f"{count} to {verdict}: {first_few(names, NAMED_SCENES)}.")
    if problems:
        first = in_window(next(iter(problems.values())))
        said.append(f"Not fitted: {first_few(list(problems), NAMED_SCENES)}. {first}")
    return " ".join(said)
