"""A shot list is imported, made, skipped, reordered and retaken in the window."""

from doubles.projects import sample_shot
from PySide6.QtWidgets import QApplication, QLineEdit

from stokeslab.app.gui.shot_list.keeper import list_keeper
from stokeslab.app.gui.shot_list.line import ListLine
from stokeslab.app.gui.widgets import dialogs
from stokeslab.app.gui.widgets.scene_form import edit_scene
from stokeslab.core import SceneDescription, Settings
from stokeslab.storage import Shot
from stokeslab.storage.review import change_review
from stokeslab.storage.shot_list import load_shot_list


def test_a_list_in_the_window(operator, tmp_path, monkeypatch):
    shot = Shot(sample_shot(operator.folder / "old.h5"))
    change_review(shot, decision="kept", scene={"object": "mug", "pose": "1"})
    window = operator.start()
    line = ListLine(window.session, "sweep")
    window.statusBar().addWidget(line, 1)
    window.session.open(operator.folder, Settings(), lambda: None)
    operator.wait(lambda: list_keeper(window.session).is_ready)
    assert not line.isVisible()
    window.commands["shot_list"].trigger()
    dialog = operator.dialog()

    def act(place, command):
        dialog.view.selectRow(place)
        operator.click(dialog.commands[command])

    def upcoming():
        return line.text.text().partition(" · ")[0]

    path = tmp_path / "list.csv"
    monkeypatch.setattr(dialogs, "ask_for_file", lambda *_: path)
    path.write_text("object;pose\nmug;1\n;2\n")
    operator.click(dialog.commands["import"])
    operator.wait(dialog.problem.isVisible)
    assert "Row 3 names no object" in dialog.problem.text()
    path.write_text("object;pose;material\nmug;1;<b>clay\nmug;2;clay\nmug;3;clay\n")
    operator.click(dialog.commands["import"])
    operator.wait(dialog.news.isVisible)
    assert dialog.news.text() == "list.csv: 3 rows, 1 taken already."
    assert line.isVisible()
    assert upcoming() == "Next: mug, pose 2 of 3"

    operator.click(dialog.commands["make"])
    making = operator.dialog()
    making.objects.setPlainText("cup")
    making.poses.setText("top, side")
    assert making.count.text() == "That is 2 rows."
    operator.click(making.accept_button)
    act(1, "skip")
    assert upcoming() == "Next: mug, pose 3 of 3"
    act(4, "next")
    assert upcoming() == "Next: cup, pose 2 of 2 (side)"
    operator.click(dialog.commands["down"])  # the selection has followed its row
    act(4, "up")
    act(0, "retake")
    operator.click(operator.dialog().accept_button)
    operator.wait(lambda: upcoming() == "Next: mug, pose 1 of 3")
    assert operator.statuses() == ["rejected"]
    rows = load_shot_list(operator.folder).rows
    assert [row.scene.pose for row in rows] == ["1", "2", "3", "top", "side"]
    assert [row.scene.pose for row in rows if row.skipped] == ["2"]
    dialog.close()

    edited, scene = [], SceneDescription(object="mug", fields={"a": "one\ntwo", "b": "clay"})
    edit_scene(window, scene, edited.append)
    describing = QApplication.activeModalWidget()
    for field in describing.findChildren(QLineEdit):
        field.setText({"clay": "tin", "mug": "jug"}.get(field.text(), field.text()))
    describing.accept()
    assert edited == [SceneDescription(object="jug", fields={"a": "one\ntwo", "b": "tin"})]
