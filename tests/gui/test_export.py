import threading

from helpers import take_sweep

from stokeslab.app.gui.library.export_dialog import ExportDialog
from stokeslab.export.sets import jobs, open_set


def test_a_project_is_exported_from_the_library(operator, monkeypatch):
    take_sweep(operator.folder / "cup.h5", "<b>cup")
    window = operator.start()
    window.open_path(operator.folder)
    window.show_page(window.library)
    operator.wait(window.library.export_button.isEnabled)
    operator.click(window.library.export_button)
    dialog = window.findChild(ExportDialog)

    def export():
        operator.click(dialog.accept_button)
        operator.wait(lambda: not dialog.running)
        return dialog.problem.text() if dialog.problem.isVisible() else dialog.outcome.text()

    dialog.layout_choice.setCurrentIndex(2)
    assert "for the rig's shots" in export()
    dialog.layout_choice.setCurrentIndex(0)
    go_on, maps_for = threading.Event(), jobs.maps_for
    monkeypatch.setattr(jobs, "maps_for", lambda *given: go_on.wait(30) and maps_for(*given))
    operator.click(dialog.accept_button)
    assert window._unfinished_work() == "export"
    operator.click(dialog.cancel_button)
    go_on.set()
    operator.wait(lambda: not dialog.running)
    assert "Stopped" in dialog.outcome.text()

    assert "4 samples from 1 capture" in export()
    folder = operator.folder.with_name("Practice project-set")
    assert (open_set(folder).samples[0].object, (folder / "audit").is_dir()) == ("<b>cup", True)
    assert "tick Replace" in export()
    dialog.replace.click()
    dialog.cut.setCurrentText("Whole")
    assert "1 sample from" in export()
    operator.click(dialog.cancel_button)
    assert not dialog.isVisible()


def test_every_capture_that_is_missing_from_the_set_is_named_and_can_be_read(operator):
    take_sweep(operator.folder / "cup.h5", "cup")
    whole = (operator.folder / "cup.h5").read_bytes()
    for number in range(12):
        (operator.folder / f"cut-{number}.h5").write_bytes(whole[:2000])
    window = operator.start()
    window.open_path(operator.folder)
    window.show_page(window.library)
    operator.wait(window.library.export_button.isEnabled)
    operator.click(window.library.export_button)
    dialog = window.findChild(ExportDialog)
    operator.click(dialog.accept_button)
    operator.wait(lambda: not dialog.running)
    outcome = dialog.outcome
    assert all(f"cut-{number}.h5" in outcome.text() for number in range(12))
    operator.wait(lambda: outcome.height() >= outcome.heightForWidth(outcome.width()))
    operator.click(dialog.cancel_button)
