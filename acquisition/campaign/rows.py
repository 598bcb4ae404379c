"""A project's rows on the disk: looking at them, claiming them, and ruling on their captures."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ...core.errors import InputError, StorageError
from ...core.findings import Finding
from ...core.operator import Operator
from ...storage.capture_writer import sole_writer
from ...storage.entry import Entry
from ...storage.listing import Listing
from ...storage.project import Project
from ...storage.review import change_review, read_review
from ...storage.shot_file import open_capture
from ...storage.shot_list import RowState, list_progress, load_shot_list
from .agenda import Agenda
from .devices import Devices

RETAKEN = "Retaken"
RETAKEN_UNATTENDED = "Retaken unattended"
NOT_RESUMED = "Could not be resumed"
STOPPED_EARLY = "Stopped early"
LEFT = "Left for review"
"""The reason of an unreviewed capture that a campaign is done with."""


def read_entries(listing: Listing) -> list[Entry]:
    listing.scan()
    listing.read(len(listing.unread))
    return list(listing.entries.values())


def require_no_real_captures(folder: Path, entries: Collection[Entry]) -> None:
    if any(entry.summary and not entry.simulated for entry in entries):
        raise InputError(
            f"{folder} holds real captures, which simulated ones must not join.",
            "Rehearse the list in another folder.",
        )


class Rows:
    """A project's list and captures, as they are on the disk."""

    def __init__(self, folder: Path, devices: Devices, operator: Operator | None) -> None:
        self.folder, self._devices, self._operator = folder, devices, operator
        self._listing = Listing(folder)
        self.look()

    def look(self) -> Agenda:
        """Take in what has changed, here or in another program."""
        self.entries = read_entries(self._listing)
        self.project, bench = Project.open(self.folder), self._devices.bench
        shots, carried = load_shot_list(self.folder), self.project.record.scene
        progress = list_progress(shots, self.entries, bench.is_simulated, carried)
        self.agenda = Agenda(progress, bench, self._operator)
        return self.agenda

    def retaken(self, state: RowState) -> list[tuple[Finding, ...]]:
        """The findings of each capture of a row that was rejected with nobody attending."""
        return [
            entry.findings or ()
            for entry in self.entries
            if entry.review and entry.status == "rejected" and entry.review.scene == state.scene
            if entry.review.reason.startswith(RETAKEN_UNATTENDED)
        ]

    @contextlib.contextmanager
    def claim(self, states: Sequence[RowState]) -> Iterator[list[RowState]]:
        """Keep other programs from these rows, and yield those that are still open.

        There are none if another program has any of them, since they share a scene.
        """
        ids = [state.row.id for state in states]
        with contextlib.ExitStack() as held:
            # Named like a capture's lock, so that opening the project clears what a kill leaves.
            if not all(_could_lock(held, self.folder / f"row-{one}.h5") for one in sorted(ids)):
                yield []
                return
            agenda = self.look()
            states = [agenda.rows[one] for one in ids if one in agenda.rows]
            with contextlib.ExitStack() as probe:  # a sweep that was started outside a campaign
                begun = filter(None, map(agenda.begun, states))
                is_free = all(_could_lock(probe, entry.path) for entry in begun)
            yield states if is_free else []


def _could_lock(stack: contextlib.ExitStack, path: Path) -> bool:
    try:
        stack.enter_context(sole_writer(path))
    except StorageError as error:
        if error.__cause__:  # the disk refuses, and not another program
            raise
        return False
    return True


def decide(path: Path, decision: str, reason: str = "") -> None:
    change_review(open_capture(path), decision=decision, reason=reason[:2000])


def is_unreviewed(path: Path) -> bool:
    return read_review(open_capture(path)).decision == "unreviewed"
