"""The manual in the window."""

from pathlib import Path

import tomlkit
from PySide6.QtCore import QPoint, Qt, QUrl
from PySide6.QtGui import QAction

from stokeslab.app.gui.manual.opener import TOPICS
from stokeslab.app.gui.manual.pages import FOLDER, read_pages, search, sections_of
from stokeslab.app.gui.manual.reader import ManualReader
from stokeslab.app.gui.manual.view import MarkdownView


def top_line(reader):
    return reader.view.cursorForPosition(QPoint(30, 25)).block().text()


def test_qt_renders_every_heading_and_picture_and_every_topic_is_among_them(qtbot):
    pages, rendered = read_pages(), set()
    qtbot.addWidget(view := MarkdownView())
    for name, text in pages.items():
        view.show_markdown(text, pages)
        rendered |= {name, *(f"{name}#{anchor}" for anchor in view.headings)}
        assert not any(picture.isNull() for _, picture in view._pictures), name
    assert {one.link for one in sections_of(pages)} == rendered - set(pages)
    assert set(TOPICS.values()) <= rendered


def test_the_wheel_takes_every_page_and_picture():
    root = Path(__file__).parents[2]
    setup = tomlkit.loads((root / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    source = root / setup["package-dir"]["stokeslab.docs"]
    assert source.name == FOLDER.name
    packed = {
        path for one in setup["package-data"]["stokeslab.docs"] for path in source.glob(str(one))
    }
    assert packed == {path for path in source.rglob("*.*") if path.suffix not in (".py", ".pyc")}


def test_search_wants_every_word_and_takes_no_comment_for_a_heading():
    text = "# Lamps\nA Zebra.\n## Zebra stripes\n```\n# a zebra\n```\n## Other\n[stripes](zebra.md)"
    sections = sections_of({"a.md": text})
    assert [one.link for one in search(sections, ["ZEBRA"])] == ["a.md#zebra-stripes", "a.md#lamps"]
    assert [one.title for one in search(sections, ["zebra", "stripes"])] == ["Zebra stripes"]


def test_f1_opens_the_screens_page_and_links_search_and_back_work(operator):
    window = operator.start()
    window.library.addAction(QAction("Planted | <b>", window.library, shortcut="Ctrl+J"))
    window.show_page(window.library)
    operator.key(Qt.Key.Key_F1)
    reader = window.findChild(ManualReader)
    assert top_line(reader) == "The library"
    reader.view.anchorClicked.emit(QUrl("hardware.md#wiring"))
    assert top_line(reader) == "Wiring"
    operator.type_into(reader.search, "HIROSE")
    assert reader.view.extraSelections()[0].cursor.selectedText() == "Hirose"
    reader.search.clear()
    operator.click(reader.back_button)
    assert top_line(reader) == "The library"
    window.commands["keys"].trigger()
    keys = reader.view.toPlainText()
    assert all(row in keys for row in ("Ctrl+J\nPlanted | <b>", "P\nPause", "Ctrl+Z\nUndo"))
    reader.close()
    with operator.qtbot.waitActive(window):
        window.activateWindow()
    window.commands["new_project"].trigger()
    dialog = operator.dialog()
    operator.wait(dialog.isActiveWindow)
    operator.key(Qt.Key.Key_F1)
    assert dialog.findChild(ManualReader).link == "operator-guide.md#projects"
    dialog.reject()
