"""A shot list in the window, and what it costs in keys and handlings of the polarizer."""

import pytest
from helpers import quick_rig, small_settings
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from stokeslab.app.gui import input_guard, launcher
from stokeslab.app.gui.devices.stations import RigStation, Station
from stokeslab.core.capture import Faults
from stokeslab.storage import Project
from stokeslab.storage.shot_list import import_shot_list, load_shot_list, read_shot_list

SPACE = Qt.Key.Key_Space


class Desk:
    """Counts the keys, sent as the window system sends them, and the moves of the polarizer."""

    def __init__(self, operator):
        self.operator, self.keys, self.handlings = operator, 0, 0

    def start(self, rows="", **settings):
        folder = self.operator.folder
        project = Project.open(folder)
        chosen = small_settings(96, 12).changed(**settings)
        Project(folder, project.record, chosen).save_settings()
        if rows:
            (folder.parent / "list.csv").write_text(rows)
            import_shot_list(folder, read_shot_list(folder.parent / "list.csv"))
        self.window = self.operator.start_simulated()
        self.page = self.window.sweep
        return self.window

    def tap(self, key):
        self.keys += 1
        QTest.keyClick(self.window.windowHandle(), key)

    def wait_for(self, title):
        self.operator.wait(lambda: self.page.step.title.startswith(title))

    def work(self, key=SPACE):
        """Press a key, and then only move the polarizer until the page wants another."""
        self.tap(key)
        world = self.window.sweep_devices.simulator

        def is_over():
            step = self.page.step
            fitted = {"Remove the polarizer": False, "Refit the polarizer": True}.get(step.title)
            if fitted is not None and world.polarizer_fitted != fitted:
                self.handlings += 1
                world.polarizer_fitted = fitted
            return not step.running or "keep" in step.commands

        self.operator.wait(is_over)

    def captures(self):
        self.operator.statuses()
        return [
            (
                entry.review.scene.object,
                entry.review.scene.pose,
                entry.status,
                entry.summary.has_rgb,
            )
            for entry in Project.open(self.operator.folder).entries()
        ]


@pytest.fixture
def desk(operator, monkeypatch):
    monkeypatch.setattr(Station, "live_interval_s", 0.02)
    monkeypatch.setattr(input_guard._Press, "is_just_before", lambda *_: False)  # quick scenes
    return Desk(operator)


def test_a_clean_scene_costs_one_key_and_rows_are_skipped_and_retaken(desk, operator):
    window = desk.start("object,pose,material\nmug,1,china\nmug,2,china\nbowl,1,glass\n")
    line, card = window.sweep_flow.campaign.controls.line.text, window.sweep.framing.row_card
    desk.wait_for("Set up mug, pose 1 of 2")
    assert "Material: china" in card.details.text()
    operator.type_into(card.operator, "night shift")
    desk.work()
    assert (desk.keys, desk.handlings) == (1, 2)
    assert desk.captures() == [("mug", "1", "kept", True)]
    assert operator.chimes == ["done", "step", "refit", "step", "next"]
    assert operator.step.title == "Set up mug, pose 2 of 2"
    assert line.text() == "Next: mug, pose 2 of 2 · 1 of 3 taken, 1 today"
    desk.tap(Qt.Key.Key_S)
    desk.work()
    assert [row.skipped for row in load_shot_list(operator.folder).rows] == [False, True, False]
    assert desk.captures()[1:] == [("bowl", "1", "kept", True)]
    first, second = (entry.capture.header for entry in Project.open(operator.folder).entries())
    assert first.scene.operator == "night shift"
    assert first.simulation.seed != second.simulation.seed
    desk.tap(Qt.Key.Key_R)
    desk.wait_for("Set up bowl")
    assert operator.statuses() == ["kept", "rejected"]
    window.sweep_flow.undo()
    operator.wait(lambda: line.text().startswith("The list is done"))
    assert "rejected" not in operator.step.detail
    assert window.minimumSizeHint().height() <= 700


def test_eight_poses_on_the_turntable_cost_one_key_and_two_handlings(desk, operator):
    rows = "".join(f"{name},{pose + 1}\n" for name in ("mug", "bowl", "cup") for pose in range(8))
    desk.start(f"object,pose\n{rows}", sweep={"angles": 6}, turntable={"address": "1"})
    desk.wait_for("Set up mug, pose 1 of 8")
    assert "7 more" in operator.step.detail
    lines, page = [], desk.page
    line = desk.window.sweep_flow.campaign.controls.line.text
    page.step_changed.connect(lambda: lines.append((page.step.title, line.text())))
    desk.work()
    assert dict(lines)["Refit the polarizer"].startswith("Now: mug")
    assert page.station.live_fit.frames == 6
    assert (desk.keys, desk.handlings) == (1, 2)
    assert desk.captures() == [("mug", str(pose), "kept", True) for pose in range(1, 9)]
    poses = [entry.capture.header.turntable for entry in Project.open(operator.folder).entries()]
    assert [pose.commanded_deg for pose in poses] == list(range(0, 360, 45))
    assert operator.step.title == "Set up bowl, pose 1 of 8"
    desk.tap(Qt.Key.Key_S)
    assert operator.step.title == "Set up cup, pose 1 of 8"


def test_a_doubtful_row_is_ruled_on_before_the_polarizer_and_resumed_after_trouble(desk, operator):
    window = desk.start("object\nmug\nbowl\n")
    desk.wait_for("Set up mug")
    operator.world.change(faults=Faults(moved_px=3))
    desk.work()
    assert (operator.step.title, operator.step.tone) == ("Set up mug", "bad")
    assert operator.step.detail.startswith("The sweep was stopped, since the scene was moved")
    assert (operator.statuses(), operator.chimes) == (["rejected"], ["trouble"])

    window.session.change_settings(sweep={"stop_early": False})
    desk.work()
    operator.wait(window.sweep.review.panes["dolp"].outline.isVisible)
    assert (operator.step.title, desk.handlings) == ("Review scene-0002: mug", 0)
    assert window.sweep.review.verdict.verdict.text() == "Better retake it"
    operator.world.change(faults=None)
    desk.tap(Qt.Key.Key_X)
    operator.type_into(operator.dialog().findChild(QLineEdit), "it rolled")
    desk.wait_for("Set up mug")
    assert Project.open(operator.folder).entries()[1].review.reason == "it rolled"

    operator.press("start")
    desk.wait_for("Remove")
    assert window.sweep.review.verdict.isVisible()
    assert window.sweep.review.verdict.verdict.text() == "No flaw found"
    operator.world.camera_plugged_in = False
    operator.press("recover")
    desk.wait_for("Remove")
    operator.quit()
    desk.window = operator.start(simulate=True)
    desk.page = desk.window.sweep
    desk.wait_for("Finish mug")
    operator.press("resume", "hand")
    desk.wait_for("Refit")
    operator.world.camera_plugged_in = False
    operator.press("reconnect")
    desk.wait_for("Refit")  # while the scene that shows the zero still stands
    operator.press("hand")
    desk.wait_for("Set up bowl")
    assert desk.captures()[1:] == [("mug", "", "rejected", False), ("mug", "", "kept", True)]

    operator.press("start", "skip")
    operator.wait(lambda: "no RGB frame" in desk.page.review.verdict.findings.text())


def test_a_list_made_in_the_window_is_the_goal_and_a_changer_spares_every_handling(desk, operator):
    window = desk.start(sweep={"angles": 6}, operator={"driver": "simulated"})
    desk.tap(Qt.Key.Key_L)
    operator.click(operator.dialog().commands["make"])
    making = operator.dialog()
    making.objects.setPlainText("mug")
    operator.type_into(making.poses, "2")
    operator.dialog().accept()
    assert window.session.project.record.goal == 2
    desk.wait_for("Set up mug")
    operator.press("start")
    desk.wait_for("Set up mug, pose 2")
    assert desk.captures() == [("mug", "1", "kept", True)]
    assert operator.chimes == ["next"]


def test_without_a_list_the_verdict_comes_first_and_the_pose_counts_on(desk, operator):
    window = desk.start()
    fields = window.sweep.framing.scene.fields
    operator.type_into(fields["object"], "mug")
    operator.type_into(fields["pose"], "1")
    operator.world.change(faults=Faults(moved_px=3))
    desk.work()
    assert operator.step.detail.startswith("The sweep was stopped, since the scene was moved")
    assert (operator.statuses(), operator.chimes) == (["rejected"], ["trouble"])
    assert "resume" not in operator.step.commands

    window.session.change_settings(sweep={"stop_early": False})
    desk.work()
    assert (operator.step.title, desk.handlings) == ("Review scene-0002", 0)
    desk.work(Qt.Key.Key_K)
    assert desk.captures()[1:] == [("mug", "1", "kept", True)]
    assert fields["pose"].text() == "2"

    operator.world.change(faults=None)
    operator.press("start", "skip", "keep")
    assert desk.captures()[2:] == [("mug", "2", "kept", False)]
    operator.wait_for("add_rgb")
    desk.work(Qt.Key.Key_G)
    window.session.change_record(keep_clean="always")
    desk.work()
    assert desk.captures()[2:] == [("mug", "2", "kept", True), ("mug", "3", "kept", True)]
    operator.type_into(fields["object"], "red bowl")
    assert (fields["object"].text(), fields["pose"].text()) == ("red bowl", "1")
    operator.type_into(fields["object"], "Mug")
    assert fields["pose"].text() == "4"
    operator.type_into(fields["pose"], "2")
    assert "already taken, as scene-0003" in operator.step.detail


def test_the_rig_takes_a_row_for_one_key_and_decides_on_a_burst_with_one(
    desk, operator, monkeypatch
):
    monkeypatch.setattr(RigStation, "live_interval_s", 0.5)
    monkeypatch.setattr(launcher, "practice_rig", lambda: quick_rig(256))
    window = desk.start("object,instrument,turntable_deg\nmug,rig,\ncup,rig,90\n")
    desk.page = window.rig
    window.show_page(window.rig)
    operator.click(window.rig.connection.simulate_button)
    desk.wait_for("Set up mug")
    desk.work()
    assert desk.captures() == [("mug", "", "kept", False)]
    assert window.rig.live.verdict.verdict.text() == "No flaw found"
    assert (operator.folder / "scene-0001.maps.h5").exists()

    window.shooting.shoot()  # as a burst or a ground truth is taken
    operator.wait(lambda: window.session.counts()["kept"] == 2)
    assert Project.open(operator.folder).entries()[1].capture.header.turntable.commanded_deg == 90

    fields = window.rig.live.scene.fields
    operator.type_into(fields["object"], "bowl")
    operator.type_into(fields["pose"], "1")
    window.shooting.shoot(2)
    operator.wait(lambda: "keep" in window.rig.step.aside)
    assert fields["pose"].text() == "2"
    desk.tap(Qt.Key.Key_K)
    assert operator.statuses() == ["kept"] * 4
    operator.wait(lambda: "kept" in window.rig.live.decision.text())
    operator.click(window.rig.live.reject_button)
    operator.type_into(operator.dialog().findChild(QLineEdit), "a fly")
    assert operator.statuses() == ["kept", "kept", "rejected", "rejected"]
    assert fields["pose"].text() == "1"
