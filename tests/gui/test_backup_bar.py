"""The backup in the window: what is not yet safe, offloading, and the room on the disk."""

from doubles.projects import sweep

from stokeslab.app.gui.backup.keeper import backup_keeper
from stokeslab.app.gui.widgets import dialogs
from stokeslab.export.upkeep import offload, room


def test_an_absent_disk_is_shown_caught_up_and_offloaded_to(operator, tmp_path, monkeypatch):
    disk = tmp_path / "disk"
    monkeypatch.setattr(dialogs, "ask_for_folder", lambda *_: disk)
    monkeypatch.setattr(offload, "on_one_disk", lambda *_: False)
    monkeypatch.setattr(room, "free_bytes", lambda _: 10**6)
    sweep(operator.folder / "a.h5")
    window = operator.start_simulated()
    window.sweep.station.live = False
    bar, keeper = window.backup_bar, backup_keeper(window.session)
    assert bar.isHidden()  # practice needs no backup, and has no goal

    window.commands["backup"].trigger()
    operator.click(operator.dialog().accept_button)
    operator.wait(lambda: "is not at" in bar.problem.text())
    assert bar.state.text() == "Not yet backed up: a."
    assert not disk.exists()
    disk.mkdir()
    operator.wait(lambda: keeper.status.is_safe)
    assert bar.state.text().startswith("Everything is backed up")
    assert bar.problem.isHidden()

    window.session.change_record(goal=900)
    operator.wait(bar.room.isVisible)
    assert "of the 899 captures that are left" in bar.room.text()  # an export would take "a"
    operator.click(bar.offload)
    operator.click(operator.dialog().accept_button)
    operator.wait(lambda: keeper.mark(*window.session.entries.values()) == "offloaded")
    assert window.minimumSizeHint().height() <= 700
