"""The processor time that a shot list of 2,000 rows costs, with a capture for all but one."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from report import finish, report

from stokeslab.core.control import now_utc
from stokeslab.storage import import_shot_list, list_progress, load_shot_list, read_shot_list
from stokeslab.storage.entry import CaptureSummary, Entry
from stokeslab.storage.review import Review
from stokeslab.storage.shot_list import change_shot_list

OBJECTS, POSES = 250, 8


def measure(name: str, work: Callable[[], object], target_s: float) -> None:
    times_s = []
    for _ in range(5):
        start_s = time.process_time()
        work()
        times_s.append(time.process_time() - start_s)
    median_s = sorted(times_s)[2]
    report(name, f"{median_s:.2f} s", f"{target_s} s", median_s <= target_s)


def main(folder: Path) -> None:
    rows = (f"thing {n},{pose + 1},clay\n" for n in range(OBJECTS) for pose in range(POSES))
    (path := folder / "list.csv").write_text("object,pose,material\n" + "".join(rows))
    measure("read and import", lambda: import_shot_list(folder, read_shot_list(path)), 1)
    shots = load_shot_list(folder)
    summary = CaptureSummary(
        kind="sweep", created_utc=now_utc(), simulated=True, calibrated=False, ending="completed"
    )
    entries = [
        Entry(folder / f"{number}.h5", summary, Review(capture_id=str(number), scene=row.scene))
        for number, row in enumerate(shots.rows[:-1])
    ]
    assert [state.row for state in list_progress(shots, entries).missing()] == [shots.rows[-1]]
    measure("find the next row", lambda: list_progress(shots, entries).line(), 0.2)
    measure(
        "move a row and save",
        lambda: change_shot_list(folder, lambda now: now.with_moved(now.ids[:1], None)),
        1,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
