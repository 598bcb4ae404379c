"""Two windows on one project, and a project that is read while the window is in use."""

import shutil

from helpers import take_sweep

from stokeslab.app.gui import session
from stokeslab.core.errors import StorageError
from stokeslab.storage import Project


def test_a_window_keeps_and_shows_what_others_do(operator):
    window = operator.start_simulated()
    other = type(operator)(operator.qtbot, operator.folder)
    try:
        second = other.start_simulated().session
        window.session.change_settings(sweep={"angles": 4, "rgb": False})
        second.change_settings(sweep={"settle_ms": 5})
        second.change_record(goal=9)
        with second.project.claim_names():  # its sweep is still metering
            take_sweep(operator.folder / "scene-0002.h5")
            operator.press("start", "keep")
    finally:
        other.quit()
    operator.wait(lambda: window.session.counts()["kept"])
    window.show_page(window.library)
    operator.wait(lambda: len(window.library.shown_paths()) == 2)
    operator.quit()
    project = Project.open(operator.folder)
    assert {entry.path.stem: entry.status for entry in project.entries()} == {
        "scene-0002": "unreviewed",
        "scene-0003": "kept",
    }
    sweep = project.settings.sweep
    assert (sweep.angles, sweep.settle_ms, project.record.goal) == (4, 5, 9)


def test_a_change_that_could_not_be_saved_is_saved_later(operator, monkeypatch):
    def refuse(*_):
        raise StorageError("The disk is full.")

    window = operator.start_simulated()
    with monkeypatch.context() as patch, operator.qtbot.waitSignal(window.session.failed):
        patch.setattr(Project, "save_changes", refuse)
        window.session.change_record(goal=9)
    operator.quit()
    assert Project.open(operator.folder).record.goal == 9


def test_a_project_without_an_index_fills_in_and_says_so(operator, monkeypatch):
    monkeypatch.setattr(session, "READ_AT_ONCE", 2)
    first = take_sweep(operator.folder / "a1.h5").capture.path
    for number in (3, 2, 10, 4):
        shutil.copy(first, first.with_stem(f"a{number}"))
    window, seen = operator.start(), []
    shown = window.library.shown_paths
    window.session.entries_changed.connect(
        lambda: seen.append((len(shown()), window.status.count.text()))
    )
    window.open_path(operator.folder)
    operator.wait(lambda: len(shown()) == 5)
    assert [(count, "so far" in text) for count, text in seen] == [(2, True), (4, True), (5, False)]
    assert [path.stem for path in shown()] == ["a10", "a4", "a3", "a2", "a1"]
