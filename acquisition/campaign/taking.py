"""Taking the rows of one scene, from wherever they were left, until each is ruled on."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from ...core.errors import InputError, UnreadableError
from ...core.findings import Finding
from ...core.maps import Maps
from ...core.settings import Settings
from ...storage.capture_reader import Capture
from ...storage.entry import Entry
from ...storage.shot_file import open_capture
from ...storage.shot_list import RowState
from .agenda import lacks_rgb, set_up_scene, show_scene, table_angle_deg
from .attendant import Attendant, Doubt, Ruling
from .devices import Devices
from .instruments import CaptureTaker, Order
from .rows import (
    LEFT,
    NOT_RESUMED,
    RETAKEN,
    RETAKEN_UNATTENDED,
    STOPPED_EARLY,
    Rows,
    decide,
    is_unreviewed,
)

log = logging.getLogger(__name__)

Outcome = Literal["done", "unfinished", "wants rgb"]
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
        instrument: CaptureTaker,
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
        self._last_taken: dict[str, Path] = {}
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
            set_up_scene(self._devices.bench, state, self._seed, self.settings)

    def take(self, states: Sequence[RowState]) -> dict[str, InputError]:
        """All are swept and ruled on before the RGB frames that they lack. Return the failures."""
        failures: dict[str, InputError] = {}
        pending = [state.row.id for state in states]
        while pending:
            waiting = []
            for row_id in pending:
                step = partial(self._step, row_id)
                try:
                    while (outcome := self._devices.surviving(step)) == "unfinished":
                        pass
                except InputError as error:
                    failures[row_id] = error
                else:
                    waiting += [row_id] if outcome == "wants rgb" else []
            if pending := waiting:
                self._devices.surviving(partial(self._add_rgb, pending))
        return failures

    def have_polarizer_back(self) -> None:
        """Its zero is measured against the last sweep, so this comes before any other scene."""

        def refit() -> None:
            if path := self._instrument.scene_to_refit_against():
                self._show_scene_of(path)
                self._instrument.refit(path)

        self._devices.surviving(refit)

    def _step(self, row_id: str) -> Outcome:
        """Do the next thing that the row's files lack."""
        agenda = self._rows.look()
        if not (state := agenda.rows.get(row_id)):
            return "done"
        if not (entry := agenda.begun(state)):
            self._begin(state)
        elif entry.status == "partial":
            self._resume(state, entry.path)
        else:
            return self._settle(state, entry)
        return "unfinished"

    def _begin(self, state: RowState) -> None:
        last = self._last_taken.pop(state.row.id, None)
        if last and last.exists() and is_unreviewed(last):  # or it would be taken without end
            raise InputError(f"{last} was taken for this row, but does not count for it.")
        self.have_polarizer_back()
        self.show_scene(state)
        settings = self.settings
        angle_deg = table_angle_deg(self._devices.bench, state, settings)
        with self._rows.project.claim_names() as (path,):
            self._attendant.on_row(state, path)
            try:
                order = Order(path, state.scene, angle_deg, settings)
                self._instrument.take(order, partial(self._is_worth_rgb, state, path))
                self._last_taken[state.row.id] = path
            except InputError as error:
                capture = open_capture(path) if path.exists() else None
                if isinstance(capture, Capture) and not capture.has_repeat:  # it was hopeless
                    decide(path, "rejected", f"{STOPPED_EARLY}: {error.cause}")
                raise
            finally:
                if path.exists():
                    self._attendant.on_capture(path)

    def _resume(self, state: RowState, path: Path) -> None:
        self._show_scene_of(path)
        self._attendant.on_row(state, path)
        try:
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
        doubt, is_attended = Doubt(state, path, maps.info.findings), self._attendant.is_present
        if doubt.verdict != "keep" and (is_attended or self._rule_unattended(doubt) == "retake"):
            return False
        self._rgb_asked.add(path)
        return True

    def _add_rgb(self, row_ids: Sequence[str]) -> None:
        agenda = self._rows.look()
        states = [agenda.rows[one] for one in row_ids if one in agenda.rows]
        due = {entry.path: state for state in states if (entry := agenda.begun(state))}
        if not due:
            return
        path, state = list(due.items())[-1]
        self._show_scene_of(path)
        self._attendant.on_row(state, path)
        try:
            self._instrument.add_rgb(list(due), self.settings)
        except InputError as error:
            log.warning("The RGB frame of %s was not taken. %s", state.title, error.cause)
        finally:
            for path in due:
                self._attendant.on_capture(path)
        self._rgb_asked |= set(due)

    def _doubt_about(self, state: RowState, entry: Entry) -> Doubt:
        findings = self._instrument.findings(entry.path, self.settings)
        if lacks_rgb(entry, self.settings) and entry.path in self._rgb_asked:
            findings += (NO_RGB,)
        if any("rgb" in code for code in _codes(findings)):
            return Doubt(state, entry.path, findings, ("keep", "retake", "rgb", "later"))
        return Doubt(state, entry.path, findings)

    def _settle(self, state: RowState, entry: Entry) -> Outcome:
        path, doubt = entry.path, self._doubt_about(state, entry)
        is_rgb_due = lacks_rgb(entry, self.settings) and path not in self._rgb_asked
        ruling: Ruling | None
        ruling, accepted = self._accepted.get(path, (None, set()))
        if doubt.verdict == "keep" and is_rgb_due:
            ruling = "rgb"
        elif ruling is None or not _codes(doubt.findings) <= accepted:
            ruling = self._ruling_on(doubt)
        if not is_unreviewed(path):  # decided in the library meanwhile
            return "done"
        if is_rgb_due and ruling in ("keep", "later"):
            self._accepted[path] = ruling, _codes(doubt.findings)
            return "wants rgb"
        if ruling == "rgb":
            return "wants rgb"
        self._carry_out(ruling, doubt)
        return "unfinished" if ruling == "retake" else "done"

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
        if ruling == "keep":
            decide(path, "kept")
            self.kept.append(path)
            self._attendant.on_kept(doubt.state, path)
        elif ruling == "reject":
            decide(path, "rejected", self._attendant.reason(doubt))
        elif ruling == "retake" and self._attendant.is_present:
            decide(path, "rejected", RETAKEN)
        elif ruling == "retake":
            log.warning("%s is retaken. %s", path.stem, doubt.text)
            codes = ", ".join(sorted(_codes(doubt.findings)))
            decide(path, "rejected", f"{RETAKEN_UNATTENDED}: {codes}")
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
