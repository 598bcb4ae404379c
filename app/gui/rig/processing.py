"""Making each shot's maps in the background, and saying its verdict."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ....core.control import RunControl
from ....core.errors import StokeslabError
from ....core.findings import Finding
from ....core.settings import RigSettings
from ....export.processing.shots import save_shot_maps
from ....storage.maps_file import read_maps_info
from ....storage.shot_file import Shot
from ....storage.side_files import truth_path_for
from ..session import Session
from ..workers import Worker
from .live_screen import LiveScreen

_LOOKED_FOR = "Clipping, darkness and the match between the views were checked."
_WITH_TRUTH = f"{_LOOKED_FOR} So was its ground truth."
_RAW_ONLY = Finding(
    code="no-calibration",
    severity="check",
    message="It is kept without maps, since no calibration is in force.",
    remedy="Calibrate, then choose File > Reprocess the project.",
)


class ShotProcessor(QObject):
    """Reconstructs shots in turn. Those left when the window closes are done when viewed."""

    view_wanted = Signal(object)

    def __init__(self, screen: LiveScreen, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._screen, self._session = screen, session
        self._control = RunControl()
        self._shown: Path | None = None
        self._findings: tuple[Finding, ...] = ()
        self.waiting: list[Path] = []
        self._worker = Worker("shots", self)
        screen.method.keep_in(session)
        screen.view_button.clicked.connect(lambda: self.view_wanted.emit(self._shown))

    def add(self, path: Path) -> None:
        def on_failed(error: StokeslabError) -> None:
            cause = f"It is kept, but has no maps. {error.cause}"
            failure = Finding(code="no-maps", severity="check", message=cause, remedy=error.remedy)
            self._show(path, (failure,))

        self._session.refresh(path)
        chosen = self._session.settings.rig
        self.waiting.append(path)
        self._show_backlog()
        show = partial(self._show, path)
        self._worker.submit(lambda: self._process(path, chosen), show, on_failed)

    def add_truth(self, path: Path) -> None:
        """Add the ground truth's findings to the verdict of its shot, which is queued before it."""

        def show(findings: tuple[Finding, ...]) -> None:
            about = tuple(
                one.model_copy(update={"message": f"Ground truth: {one.message}"})
                for one in findings
            )
            if self._shown == path:
                self._screen.verdict.show_findings((*self._findings, *about), _WITH_TRUTH)

        self._worker.submit(lambda: read_maps_info(truth_path_for(path))[0].findings, show)

    def close(self) -> None:
        self._control.cancel()
        self._worker.close()

    def _process(self, path: Path, chosen: RigSettings) -> tuple[Finding, ...]:
        shot = Shot(path)
        if shot.header.calibration is None:
            return (_RAW_ONLY,)
        return save_shot_maps(shot, chosen, self._control)

    def _show(self, path: Path, findings: tuple[Finding, ...]) -> None:
        self.waiting.remove(path)
        self.show(path, findings)
        self._session.refresh(path)

    def show(self, path: Path, findings: tuple[Finding, ...] | None) -> None:
        """Say a shot's verdict. Without `findings` it was taken with no calibration."""
        findings = (_RAW_ONLY,) if findings is None else findings
        has_maps = not {"no-maps", _RAW_ONLY.code} & {finding.code for finding in findings}
        self._shown, self._findings = path, findings
        self._screen.shot_name.setText(path.stem)
        self._screen.thumbnail.show_shot(path)
        self._screen.verdict.show_findings(findings, _LOOKED_FOR)
        self._screen.view_button.setEnabled(has_maps)
        self._show_backlog()

    def _show_backlog(self) -> None:
        text = f"Reconstructing {self.waiting[0].stem}" if self.waiting else ""
        if len(self.waiting) > 1:
            text += f", then {len(self.waiting) - 1} more"
        self._screen.backlog.setText(f"{text}…" if text else "")
        if self._shown is None:
            self._screen.shot_name.setText("Last shot")
