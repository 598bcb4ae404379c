"""The project's settings in the window."""

import pytest
from PySide6.QtWidgets import QWidget

from stokeslab.app.gui.remedies import in_window
from stokeslab.app.gui.session import Session
from stokeslab.app.gui.settings.dialog import SettingsDialog
from stokeslab.app.gui.settings.fields import PAGES
from stokeslab.core import Settings
from stokeslab.storage import Project

ODD = Settings().changed(
    mount={"zero_deg": 400.123456, "address": "a", "port": "COM3"},
    sweep={"angles": [0, 60, 120.123456789012], "clipped_share": 1.234e-7},
)


@pytest.fixture
def session(qtbot, tmp_path):
    qtbot.addWidget(parent := QWidget())
    session = Session(parent)
    session.project = Project.open(tmp_path, ODD)
    session._saved = [session.project]
    yield session
    session.close()


def opened(session, **values):
    dialog = SettingsDialog(session.parent(), session)
    dialog.open()
    for key, value in values.items():
        dialog.editors[key.replace("__", ".")].show(value)
    return dialog


def test_only_what_was_edited_changes(session):
    opened(session, rig__max_exposure_us=20_000).accept()
    assert session.settings == ODD.changed(rig={"max_exposure_us": 20_000})


def test_every_preset_is_saved_and_recognised_again(session):
    assert opened(session).presets["Sweep"].currentText() == ""
    for page in PAGES:
        for number, name in enumerate(page.presets):
            dialog = opened(session)
            dialog.presets[page.title].setCurrentIndex(number)
            dialog.presets[page.title].activated.emit(number)
            dialog.accept()
            assert opened(session).presets[page.title].currentText() == name
    sweep, rig = session.settings.sweep, session.settings.rig
    assert (sweep.angles, sweep.bracket, rig.strobe_line, rig.supply_3v3) == (
        180,
        8,
        "Line2",
        False,
    )


def test_every_error_is_named_by_its_label_and_nothing_is_saved(session):
    wrong = {"project__name_prefix": "../x", "sweep__bracket": 1.5, "rig__strobe_line": "Line2"}
    dialog = opened(session, project__goal=7, sweep__angles="2", **wrong)
    dialog.show_page("Turntable")
    dialog.accept()
    assert [line.partition(":")[0] for line in dialog.problem.text().splitlines()] == [
        "Project > Names start with",
        "Sweep > Angles",
        "Sweep > Bracket",
        "Rig's cables > Line2 supplies 3.3 V",
    ]
    assert "_" not in dialog.problem.text()
    assert dialog.editors["project.name_prefix"].widget.isVisible()
    assert (session.settings, session.project.record.goal) == (ODD, 500)


def test_one_tick_adds_and_removes_the_turntable(session):
    dialog = opened(session, turntable__is_named=True, turntable__address="A")
    dialog.accept()
    assert dialog.problem.text().startswith("Turntable > Bus address: The turntable and the mount")
    dialog.reject()
    opened(session, turntable__is_named=True).accept()
    assert session.settings.turntable.address == "1"
    opened(session, turntable__is_named=False).accept()
    assert session.settings == ODD


def test_a_remedy_names_a_setting_by_its_label_but_a_file_keeps_its_words():
    said = in_window("Or set sweep.rgb to false.")
    assert said == "Or set “Take an RGB frame” to off under File > Project settings > Sweep."
    for text in ("Open sweep.rgb.h5 again.", "lab.toml cannot be used: sweep.angles: too few."):
        assert in_window(text) == text
