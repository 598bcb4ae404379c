"""Which history of zeros a bench has, and noting in it that the polarizer may be out."""

import contextlib
import hashlib
import os
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from ...calibration.polarizers.turn import refine_mount_error
from ...core.control import now_utc
from ...core.errors import StorageError
from ...core.zero import MountError, Seat, ZeroEntry
from ...storage.files import require_writable
from ...storage.zero_history import ZeroHistory, histories_of_mount, history_path, new_seat
from ..bench import Bench, MiddleCamera, SimulatedBench

FIRST_SIMULATED_SEAT = Seat(chain="simulated")
"""Every new simulated bench has its polarizer in the same seat."""
_simulated: "weakref.WeakKeyDictionary[object, ZeroHistory]" = weakref.WeakKeyDictionary()


def zero_history(bench: Bench) -> ZeroHistory:
    """The history of this camera and mount. A simulated bench has its own, which ends with it."""
    if bench.is_simulated:
        return _simulated.setdefault(bench.simulator or bench.rotator, ZeroHistory())
    return ZeroHistory(history_path(bench.rotator.info.serial, bench.camera.info.serial))


def continue_simulated(world: SimulatedBench, folder: Path | None = None) -> SimulatedBench:
    """Make `world` the bench that last worked for this folder, with its seat and its history."""
    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:12] if folder else "practice"
    history = ZeroHistory(history_path("simulated", name))
    with contextlib.suppress(StorageError):  # then each process has a new bench
        require_writable(history.path or Path(), overwrite=True)
        if last := history.last():
            world.refit(last.simulated_turn_deg or 0.0)
        _simulated[world] = history
    return world


def present_state(bench: Bench) -> ZeroEntry:
    first = FIRST_SIMULATED_SEAT if bench.is_simulated else new_seat()
    return zero_history(bench).last() or ZeroEntry(seat=first)


def add_entry(bench: Bench, state: ZeroEntry, event: str, **changes: Any) -> ZeroEntry:
    turn_deg = bench.simulation.polarizer_turn_deg if bench.simulation else None
    fresh = {"time_utc": now_utc(), "event": event, "note": "", "simulated_turn_deg": turn_deg}
    entry = state.model_copy(update=fresh | changes)
    zero_history(bench).add(entry)
    return entry


def note_removal(bench: Bench) -> None:
    """Call it before anybody is asked to touch the polarizer, so that a kill cannot hide that."""
    if not isinstance(bench.camera, MiddleCamera):
        if not (state := present_state(bench)).is_out:
            add_entry(bench, state, "removed", is_out=True, zero_deg=None)
    elif not bench.is_simulated:  # the mount has left the sweep's camera for the rig
        for history in histories_of_mount(bench.rotator.info.serial):
            if (last := history.last()) and not last.is_out:
                gone = {"time_utc": now_utc(), "event": "removed", "note": "Used on the rig."}
                history.add(last.model_copy(update=gone | {"is_out": True, "zero_deg": None}))


def note_scene(bench: Bench, capture_path: Path) -> None:
    if (state := present_state(bench)).scene not in ("", scene := str(capture_path.absolute())):
        add_entry(bench, state, "sweep", scene=scene, note="Renamed.")


def mount_error_with(bench: Bench, cells: np.ndarray, angles_deg: np.ndarray) -> MountError:
    """The mount's error, once the (T, h, w) cells of a wizard's full turn are taken into it."""
    state = present_state(bench)
    mount = refine_mount_error(state.mount, cells, angles_deg)
    return add_entry(bench, state, "calibrating", mount=mount).mount


def seat_for_calibration(bench: Bench, forget_films: bool) -> Seat:
    """The seat at which a wizard measures. After an unmeasured refit it begins a new chain."""
    state = present_state(bench)
    changes: dict[str, Any] = {"films": ()} if forget_films else {}
    if state.is_out:
        changes |= {"seat": new_seat(), "is_out": False, "source": "lost", "error_deg": 0.0}
    return add_entry(bench, state, "calibrating", scene="", **changes).seat
