import pytest
from doubles.projects import flip_bit, sample_shot, sweep
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from stokeslab.app.gui.widgets import dialogs
from stokeslab.app.gui.widgets.processing_choice import ProcessingChoice
from stokeslab.core import SweepCalibration
from stokeslab.export import run_batch
from stokeslab.export.jobs.runner import run_jobs
from stokeslab.export.upkeep import archive, archive_update, batch, verification
from stokeslab.storage import read_maps, save_calibration


def test_an_operator_archives_and_verifies(operator, tmp_path, monkeypatch):
    for module in (archive_update, verification):  # processes are slow to start
        monkeypatch.setattr(module, "run_jobs", lambda *a, **k: run_jobs(*a, **k | {"workers": 1}))
    monkeypatch.setattr(archive, "on_one_disk", lambda *_: False)
    monkeypatch.setattr(dialogs, "ask_for_folder", lambda *_: tmp_path / "disk")
    capture = sweep(operator.folder / "a.h5")
    window = operator.start(simulate=True)
    operator.wait(window.commands["archive"].isEnabled)

    def outcome(command):
        window.commands[command].trigger()
        dialog = window.project_tasks.dialog
        operator.wait(dialog.accept_button.isVisible)
        return dialog

    assert "may be cleared" in outcome("archive").headline.text()
    assert (tmp_path / "disk" / operator.folder.name / "a.h5").exists()
    flip_bit(capture.path, "frames")
    window.commands["verify"].trigger()
    operator.click(window.project_tasks.dialog.cancel_button)
    assert "frame 3" in outcome("verify").problems.toPlainText()


def test_reprocessing_takes_the_calibration_in_force_only_when_it_is_picked(operator, monkeypatch):
    monkeypatch.setattr(batch, "run_jobs", lambda *a, **k: run_jobs(*a, **k | {"workers": 1}))
    sweep(operator.folder / "a.h5")
    sample_shot(operator.folder / "b.h5")
    path = operator.folder / "new.json"
    save_calibration(path, SweepCalibration(calibration_id="new", zero_deg=30))
    before = read_maps(operator.folder / "a.maps.h5").info
    window = operator.start_simulated()
    window.session.change_settings(sweep={"calibration": str(path)}, rig={"method": "prior"})

    def turned_deg(picked=None):
        window.commands["reprocess"].trigger()
        if picked:
            box = operator.dialog().findChild(ProcessingChoice).calibration
            box.setCurrentIndex(box.findText(picked, Qt.MatchFlag.MatchStartsWith))
        operator.click(operator.dialog().accept_button)
        operator.wait(window.project_tasks.dialog.accept_button.isVisible)
        return before.angles_deg[2] - read_maps(operator.folder / "a.maps.h5").info.angles_deg[2]

    turns_deg = [turned_deg(picked) for picked in (None, "In force", None, "As taken")]
    assert turns_deg == pytest.approx([0, 30, 30, 0])
    assert read_maps(operator.folder / "b.maps.h5").info.made_from["method"] == "prior"
    assert [one.reason for one in run_batch(operator.folder / "b.h5", dry_run=True).maps] == [""]


def test_a_calibration_can_be_picked_for_one_capture_or_one_day(operator, monkeypatch):
    monkeypatch.setattr(batch, "run_jobs", lambda *a, **k: run_jobs(*a, **k | {"workers": 1}))
    for name in "ab":
        sweep(operator.folder / f"{name}.h5")
    path = operator.folder / "calibrations" / "today.json"
    save_calibration(path, SweepCalibration(calibration_id="today", zero_deg=8))
    window = operator.start_simulated()
    window.session.change_settings(sweep={"calibration": str(path)})
    operator.wait(lambda: len(window.session.entries) == 2)

    def recalibrated(scope):
        window.commands["reprocess"].trigger()
        dialog = operator.dialog()
        for box, text in (
            (dialog.findChild(QComboBox, "scope"), scope),
            (dialog.findChild(ProcessingChoice).calibration, "In force"),
        ):
            box.setCurrentIndex(box.findText(text, Qt.MatchFlag.MatchStartsWith))
        operator.click(dialog.accept_button)
        operator.wait(window.project_tasks.dialog.accept_button.isVisible)
        infos = {name: read_maps(operator.folder / f"{name}.maps.h5").info for name in "ab"}
        return [name for name, info in infos.items() if info.calibration == "today"]

    assert recalibrated("Only b.h5") == ["b"]
    assert recalibrated("The captures of") == ["a", "b"]
