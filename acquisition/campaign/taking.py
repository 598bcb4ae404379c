"""Taking one row, from wherever it was left, until its capture is decided on."""

import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from ...core.errors import InputError, UnreadableError
from ...core.findings import Finding
from ...core.maps import Maps
from ...core.settings import Settings
from ...storage.entry import Entry
from ...storage.shot_file import open_capture
from ...storage.shot_list import RowState
from .agenda import lacks_rgb, set_up_scene, show_scene
from .attendant import Attendant, Doubt, Ruling
from .devices import Devices
from .instruments import Instrument
from .rows import LEFT, NOT_RESUMED, RETAKEN, RETAKEN_UNATTENDED, Rows, decide, is_unreviewed

log = logging.getLogger(__name__)

NO_RGB = Finding(
    code="no-rgb",
    severity="check",
    message="It has no RGB frame.",
    remedy="Take one while the scene stands.",
)


class RowTaker:
    def __init__(
        self,
        devices: Devices,
        instrument: Instrument,
        rows: Rows,
        attendant: Attendant,
        settings: Settings,
        keep_clean: bool,
        retakes: int,
        seed: int,
    ) -> None:
        self._devices, self._instrument, self._rows = devices, instrument, rows
        self._attendant, self._usual = attendant, settings
        self._keep_clean, self._retakes, self._seed = keep_clean, retakes, seed
        self._rgb_asked: set[Path] = set()
        self._accepted: dict[Path, tuple[Ruling, set[str]]] = {}  # before their RGB frames
        self.kept: list[Path] = []
        self.doubtful: list[Doubt] = []

    @property
    def settings(self) -> Settings:
        return self._attendant.settings(self._usual)

    def settled_without_scene(self, state: RowState) -> bool:
        """Keep a clean capture that lacked only its maps or its review. Return whether it did."""
        agenda = self._rows.agenda
        entry = agenda.begun(state)
        if not entry or agenda.needs_scene(state, self.settings, self._keep_clean):
            return False
        if is_clean := (doubt := self._doubt_about(state, entry)).verdict == "keep":
            self._carry_out("keep", doubt)
        return is_clean

    def show_scene(self, state: RowState) -> None:
        if entry := self._rows.agenda.begun(state):
            self._show_scene_of(entry.path)
        else:
            set_up_scene(self._devices.bench, state, self._seed)

    def take(self, state: RowState) -> None:
        while self._devices.surviving(partial(self._step, state.row.id)):
            pass

    def have_polarizer_back(self) -> None:
        """Its zero is measured against the last sweep, so this comes before any other scene."""

        def refit() -> None:
            if path := self._instrument.scene_to_refit_against():
                self._show_scene_of(path)
                self._instrument.refit(path)

        self._devices.surviving(refit)

    def _step(self, row_id: str) -> bool:
        """Do the next thing that the row's files lack. Return False if the row is done with."""
        agenda = self._rows.look()
        if not (state := agenda.rows.get(row_id)):
            return False
        if not (entry := agenda.begun(state)):
            self._begin(state)
        elif entry.status == "partial":
            self._resume(state, entry.path)
        else:
            return self._settle(state, entry)
        return True

    def _begin(self, state: RowState) -> None:
        self.have_polarizer_back()
        self.show_scene(state)
        with self._rows.project.claim_names() as (path,):
            self._attendant.on_row(state, path)
            try:
                on_verdict = partial(self._is_worth_rgb, state, path)
                self._rgb_asked.add(path)
                self._instrument.take(path, state.scene, self.settings, on_verdict)
            finally:
                if path.exists():
                    self._attendant.on_capture(path)

    def _resume(self, state: RowState, path: Path) -> None:
        self._show_scene_of(path)
        self._attendant.on_row(state, path)
        try:
            self._rgb_asked.add(path)
            self._instrument.resume(path, partial(self._is_worth_rgb, state, path))
        except UnreadableError:
            raise
        except InputError as error:
            log.warning("%s is taken anew. %s", state.title, error.cause)
            decide(path, "rejected", f"{NOT_RESUMED}: {error.cause}")
        finally:
            self._attendant.on_capture(path)

    def _is_worth_rgb(self, state: RowState, path: Path, maps: Maps) -> bool:
        """The polarizer stays in until a doubtful sweep has been ruled on."""
        if maps.verdict == "keep":
            return True
        doubt = Doubt(state, path, maps.info.findings)
        if not self._attendant.is_present and self._rule_unattended(doubt) != "retake":
            return True
        self._rgb_asked.discard(path)
        return False

    def _add_rgb(self, state: RowState, path: Path) -> None:
        self._show_scene_of(path)
        self._attendant.on_row(state, path)
        self._rgb_asked.discard(path)
        try:
            self._instrument.add_rgb(path)
        except InputError as error:
            log.warning("%s gets no RGB frame. %s", state.title, error.cause)
        self._rgb_asked.add(path)
        self._attendant.on_capture(path)

    def _doubt_about(self, state: RowState, entry: Entry) -> Doubt:
        findings = self._instrument.findings(entry.path, self.settings)
        if lacks_rgb(entry, self.settings) and entry.path in self._rgb_asked:
            findings += (NO_RGB,)
        if any("rgb" in code for code in _codes(findings)):
            return Doubt(state, entry.path, findings, ("keep", "retake", "rgb", "later"))
        return Doubt(state, entry.path, findings)

    def _settle(self, state: RowState, entry: Entry) -> bool:
        path, doubt = entry.path, self._doubt_about(state, entry)
        is_rgb_due = lacks_rgb(entry, self.settings) and path not in self._rgb_asked
        ruling, accepted = self._accepted.get(path, (None, set()))
        if doubt.verdict == "keep" and is_rgb_due:
            ruling = "rgb"
        elif ruling is None or not _codes(doubt.findings) <= accepted:
            ruling = self._ruling_on(doubt)
        if not is_unreviewed(path):  # decided in the library meanwhile
            return False
        if is_rgb_due and ruling in ("keep", "later"):
            self._accepted[path], ruling = (ruling, _codes(doubt.findings)), "rgb"
        self._carry_out(ruling, doubt)
        return ruling in ("retake", "rgb")

    def _ruling_on(self, doubt: Doubt) -> Ruling:
        if self._keep_clean and doubt.verdict == "keep":
            return "keep"
        if not self._attendant.is_present:
            return self._rule_unattended(doubt)
        self._attendant.on_capture(doubt.path)
        return self._attendant.judge(doubt)

    def _rule_unattended(self, doubt: Doubt) -> Ruling:
        """A mild doubt that a retake has repeated is the scene's own, and would only come again."""
        earlier = self._rows.retaken(doubt.state)
        is_repeated = doubt.verdict == "check" and _codes(doubt.findings) in map(_codes, earlier)
        is_over = doubt.verdict == "keep" or is_repeated or len(earlier) >= self._retakes
        return "later" if is_over else "retake"

    def _carry_out(self, ruling: Ruling, doubt: Doubt) -> None:
        path = doubt.path
        if ruling == "rgb":
            self._add_rgb(doubt.state, path)
        elif ruling == "keep":
            decide(path, "kept")
            self.kept.append(path)
            self._attendant.on_kept(doubt.state, path)
        elif ruling == "reject":
            decide(path, "rejected", self._attendant.reason(doubt))
        elif ruling == "retake":
            why = f"{RETAKEN_UNATTENDED}: {', '.join(sorted(_codes(doubt.findings)))}"
            decide(path, "rejected", RETAKEN if self._attendant.is_present else why)
        else:
            decide(path, "unreviewed", LEFT)
            self.doubtful.append(doubt)
        self._attendant.on_capture(path)

    def _show_scene_of(self, path: Path) -> None:
        bench = self._devices.bench
        if bench.simulation and (scene := open_capture(path).header.simulation):
            show_scene(bench, scene.seed)


def _codes(findings: Iterable[Finding]) -> set[str]:
    return {finding.code for finding in findings if finding.severity != "note"}
