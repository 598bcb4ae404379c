"""Moving aside what an archive holds and its project no longer does. Nothing is deleted."""

from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError
from ...storage.archive_record import REMOVED, SUPERSEDED, files_below, is_set_aside
from ...storage.files import move_file, reporting_write_errors
from ...storage.owners import CAPTURE, owner_of, suffix_of
from ...storage.project import RECORD_NAME, SETTINGS_NAME


@dataclass(frozen=True)
class ArchiveMoves:
    """The moves within an archive. Names are relative to it, with forward slashes."""

    moves: list[tuple[str, str]]
    """Old and new names, in the order in which the moves must be made."""
    removed: dict[str, str]
    """The new names of deleted captures and their side files, by their old."""
    cleared_ids: set[str]
    """The captures that stay where they are, since the whole project was cleared after them."""

    def carry_out(self, folder: Path) -> None:
        for old, new in self.moves:
            with reporting_write_errors(folder / new):
                (folder / new).parent.mkdir(parents=True, exist_ok=True)
            move_file(folder / old, folder / new)


def plan_moves(
    project: Path, names: list[str], folder: Path, cleared_ids: set[str], run: str
) -> ArchiveMoves:
    """The moves after which the archive exports what the project does. `run` names folders."""
    ours = {name: owner_of(project / name) for name in names if affects_exports(name)}
    archived = (path.relative_to(folder).as_posix() for path in files_below(folder))
    held = {name: owner_of(folder / name) for name in archived if affects_exports(name)}
    # A damaged file is taken for what its earlier copy was.
    ours |= {name: held[name] for name, owner in ours.items() if not owner and name in held}
    our_captures, held_captures = _captures(ours), _captures(held)
    if not held_captures.keys() & our_captures.keys():
        cleared_ids = cleared_ids | held_captures.keys()
    cleared_ids = cleared_ids - our_captures.keys()
    moves, renames, removed = [], [], {}
    for name, owner in held.items():
        if name in ours and owner in ("", ours[name]):
            continue
        if owner in cleared_ids:
            if name in ours:
                raise InputError(
                    f"The archive holds another capture under the name {name}.",
                    "Give this project an archive of its own.",
                )
        elif owner in held_captures and owner not in our_captures:
            removed[name] = f"{REMOVED}{run}/{name}"
        elif owner or not cleared_ids:
            moves.append((name, f"{SUPERSEDED}/{run}/{name}"))
            new_name = our_captures[owner] if held_captures.get(owner) == name else None
            if new_name and held.get(new_name) not in ("", owner):  # or it were stored twice
                renames.append((moves[-1][1], new_name))
    return ArchiveMoves([*removed.items(), *moves, *renames], removed, cleared_ids)


def affects_exports(name: str) -> bool:
    last = name.rpartition("/")[2]
    is_ours = suffix_of(last) is not None or last in (RECORD_NAME, SETTINGS_NAME)
    return is_ours and not is_set_aside(name)


def _captures(owners: dict[str, str]) -> dict[str, str]:
    """A name for each capture id."""
    captures = (name for name in owners if suffix_of(name.rpartition("/")[2]) == CAPTURE)
    return {owners[name]: name for name in captures if owners[name]}
