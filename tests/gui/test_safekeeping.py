from doubles.projects import flip_bit, sweep

from stokeslab.app.gui.widgets import dialogs
from stokeslab.export import archive, verification
from stokeslab.export.runner import run_jobs


def test_an_operator_archives_and_verifies(operator, tmp_path, monkeypatch):
    for module in (archive, verification):  # processes are slow to start
        monkeypatch.setattr(module, "run_jobs", lambda *a, **k: run_jobs(*a, **k | {"workers": 1}))
    monkeypatch.setattr(archive, "on_one_disk", lambda *_: False)
    monkeypatch.setattr(dialogs, "ask_for_folder", lambda *_: tmp_path / "disk")
    capture = sweep(operator.folder / "a.h5")
    window = operator.start(simulate=True)
    operator.wait(window.commands["archive"].isEnabled)

    def outcome(command):
        window.commands[command].trigger()
        dialog = window.safekeeping.dialog
        operator.wait(dialog.accept_button.isVisible)
        return dialog

    assert "may be cleared" in outcome("archive").headline.text()
    assert (tmp_path / "disk" / operator.folder.name / "a.h5").exists()
    flip_bit(capture.path, "frames")
    window.commands["verify"].trigger()
    operator.click(window.safekeeping.dialog.cancel_button)
    assert "frame 3" in outcome("verify").problems.toPlainText()
