"""Deciding on many captures: in the library, and from one to the next in the viewer."""

from helpers import take_sweep
from PySide6.QtCore import Qt

Key, CTRL = Qt.Key, Qt.KeyboardModifier.ControlModifier


def open_library(operator, count):
    window = operator.start()
    window.open_path(operator.folder)
    window.show_page(window.library)
    operator.wait(lambda: len(window.session.entries) == count and not window.session.disk.busy)
    return window


def test_the_viewer_decides_with_one_key_and_goes_on(operator):
    for name in "abc":
        take_sweep(operator.folder / f"{name}.h5", name)
    window = open_library(operator, 3)
    bar = window.viewer.review

    def wait_until_shown(name):
        viewer = window.viewer
        operator.wait(lambda: viewer.document and viewer.document.opened.path.stem == name)
        operator.wait(bar.commands["keep"].isEnabled)

    window.library.filters["unreviewed"].click()
    window.open_path(operator.folder / "c.h5")
    wait_until_shown("c")
    operator.key(Key.Key_K)
    assert not bar.commands["keep"].isEnabled()  # b is not on the screen yet
    wait_until_shown("b")
    operator.key(Key.Key_X)
    operator.type_into(operator.dialog().focusWidget(), "Dust")
    wait_until_shown("a")
    assert (operator.statuses(), bar.place.text()) == (["unreviewed", "rejected", "kept"], "3 of 3")
    assert window.session.undo_text == "rejecting b"
    window.activateWindow()
    operator.wait(window.isActiveWindow)
    operator.key(Key.Key_Z, CTRL)
    wait_until_shown("b")
    operator.key(Key.Key_Left)
    wait_until_shown("c")
    assert (operator.statuses(), bar.status.text()) == (["unreviewed"] * 2 + ["kept"], "Kept")
