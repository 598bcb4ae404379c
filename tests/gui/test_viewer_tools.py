"""The viewer's frames, ranges, strokes, profile and comparisons."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import meshio
import numpy as np
import pytest
from doubles.predictors import painted_pair
from helpers import angle_error_deg, malus_stack
from PySide6.QtCore import QPoint, QPointF, Qt

from stokeslab.app.gui.sweep.result_screens import prepare_review
from stokeslab.app.gui.widgets import dialogs
from stokeslab.core import Finding
from stokeslab.export import reconstruct_shot
from stokeslab.export.evaluation import evaluate
from stokeslab.reconstruction import fit_frames, fit_stack
from stokeslab.reconstruction.display.colours import CHECK_GREYS, colour_table
from stokeslab.reconstruction.predictor.inference import Predictor
from stokeslab.storage import Capture, Shot, write_maps

SAMPLES = Path(__file__).parents[1] / "samples"
ANGLES = np.arange(0, 180, 10)


def frames_of(axis_deg, dolp=0.5, shape=(48, 64)):
    level = np.linspace(1000, 2000, shape[0])[:, None] * np.ones(shape)
    frames = malus_stack(ANGLES, level * (1 - dolp), level * dolp, axis_deg)
    return np.random.default_rng(0).poisson(frames).astype(np.uint16)


def maps_file(path, frames, white_dn=4095, **info):
    write_maps(path, fit_frames(frames, ANGLES, white_dn=white_dn).with_info(**info))
    return path


def settle(operator):
    viewer = operator.window.viewer
    for _ in range(2):  # a worker's result may ask for more work
        operator.wait(
            lambda: (
                viewer.document
                and not (viewer.loading.is_busy or viewer.drawer.is_busy)
                and not any(worker.busy for worker in viewer.workers)
            )
        )
        operator.qtbot.wait(5)
    return viewer


def on_screen(pane, row, column, side_px=1):
    """The colours that are painted in a square at a pixel's centre."""
    view = pane.view
    at = view.mapFromScene(view.box.mapViewToScene(QPointF(column + 0.5, row + 0.5)))
    image, steps = view.viewport().grab().toImage(), range(side_px)
    return {image.pixelColor(at + QPoint(x, y)).getRgb()[:3] for x in steps for y in steps}


def save(operator, monkeypatch, folder, ending):
    monkeypatch.setattr(dialogs, "ask_where_to_save", lambda *_: folder / ending)
    menu = operator.window.viewer.save_menu
    menu.fill()
    menu.entries[ending].trigger()
    operator.wait((folder / ending).exists)
    return folder / ending


def compare(operator, text):
    menu = operator.window.viewer.toolbar.compare_menu
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if text in action.text()).trigger()
    operator.wait(lambda: operator.window.viewer.showing.b)
    settle(operator)


def test_a_finding_jumps_to_its_frame_of_an_outside_stack(operator, tmp_path):
    frames = frames_of(30)
    frames[11, :20, :20] //= 4
    for angle_deg, frame in zip(ANGLES, frames, strict=True):
        cv2.imwrite(str(tmp_path / f"a&b pol_{angle_deg}.png"), frame)
    operator.start(path=tmp_path / "a&b pol_0.png")
    operator.click(operator.dialog().accept_button)
    viewer = settle(operator)
    box, sliders, pane = viewer.numbers.findings, viewer.sliders, viewer.grid.panes[0]
    assert ">frame a&amp;b pol_110.png</a>" in box.findings.text()
    box.findings.linkActivated.emit(str([key for _, key in box.links].index(11)))
    settle(operator)
    assert (pane.layer_name, sliders.frames.value(), sliders.frames.marks) == ("frame", 11, [11])
    assert sliders.frame_name.text() == "12/18:  a&b pol_110.png, 110°, left out"
    spoiled = pane.view.coarse.image[5, 5, 0]
    for index in (3, 17, 0, 12):
        sliders.frames.setValue(index)
    settle(operator)
    assert "pol_120" in pane.title.text()
    assert pane.view.coarse.image[5, 5, 0] > 1.5 * spoiled
    operator.qtbot.mouseClick(sliders.frames, Qt.MouseButton.LeftButton, pos=QPoint(2, 9))
    assert sliders.frames.value() == 0
    operator.click(sliders.play)
    operator.wait(lambda: sliders.frames.value() > 0)


def test_ranges_strokes_the_profile_and_invalid_pixels(operator, tmp_path, monkeypatch):
    frames = frames_of(np.linspace(150, 213, 64))
    frames[0, :12, :12] = 4095
    wordy = (Finding(code="long", severity="check", message="Something is wrong. " * 9),) * 12
    operator.start(path=maps_file(tmp_path / "ramp.h5", frames, findings=wordy))
    viewer = settle(operator)
    assert not viewer.sliders.frames.isEnabled()
    checks = {(grey,) * 3 for grey in CHECK_GREYS}
    assert all(on_screen(pane, 4, 4, 8) == checks for pane in viewer.grid.shown)
    assert all(pane.legend.has_key for pane in viewer.grid.shown)
    pane = viewer.grid.panes[1]
    operator.click(pane.range)
    pane.range.popup.span.setRegion((0.1, 0.2))
    pane.range.popup.boxes[0].setValue(0.3)  # past the high end
    viewer.sliders.invalid.click()
    settle(operator)
    assert pane.legend.scale.limits == pytest.approx((0.3, 0.4))
    assert on_screen(pane, 30, 30) == {tuple(colour_table("viridis")[-1])}
    assert not on_screen(pane, 4, 4, 8) & checks
    operator.click(pane.range.popup.automatic)
    pane.range.popup.hide()
    viewer.probe(40, 10)
    operator.click(viewer.toolbar.strokes)
    settle(operator)
    assert pane.legend.scale.limits == (0, 1)
    xs, ys = (values.reshape(-1, 2) for values in pane.strokes.getData())
    shown_deg = np.degrees(np.arctan2(ys[:, 0] - ys[:, 1], xs[:, 1] - xs[:, 0]))
    assert len(xs) > 100
    assert angle_error_deg(shown_deg, 149.5 + xs.mean(1)).max() < 3
    operator.click(viewer.toolbar.profile)
    line = viewer.grid.panes[2].line
    line.movePoint(line.endpoints[1], QPointF(63.5, 40.5))
    settle(operator)
    _, curve = viewer.profile.plots["aolp_deg"].item.items
    assert np.abs(np.diff(curve.getData()[1]) - 1).max() < 5
    path = save(operator, monkeypatch, tmp_path, "profile.csv")
    last = list(csv.DictReader(path.read_text().splitlines()))[-1]
    assert (last["x_px"], last["y_px"], last["distance_px"]) == ("63", "40", "60")
    assert abs(float(last["aolp_deg"]) - 33) < 4 * float(last["aolp_error_deg"]) < 4
    text = viewer.numbers.pixel.text
    assert text.visibleRegion().boundingRect() == text.rect()
    assert operator.window.height() == 700


def test_two_captures_are_compared_and_unlike_ones_explained(operator, tmp_path):
    window = operator.start(path=maps_file(tmp_path / "b.h5", frames_of(176, 0.4)))
    viewer = settle(operator)
    window.open_path(maps_file(tmp_path / "a.h5", frames_of(3, 0.6)))
    operator.wait(lambda: viewer.document.opened.path.name == "a.h5")
    compare(operator, "b.h5")
    a, b, difference = viewer.grid.shown
    assert a.legend.scale == b.legend.scale
    scores = viewer.numbers.scores.scores
    assert (scores["aolp_error_deg"], scores["dolp_mae"]) == pytest.approx((7, 0.2), rel=0.02)
    b.choose("aolp")
    viewer.probe(47, 5)
    settle(operator)
    assert [pane.layer_name for pane in viewer.grid.shown] == ["aolp"] * 3
    red, _, blue = difference.view.coarse.image[..., :3].mean((0, 1))
    assert red > 2 * blue
    assert float(viewer.numbers.pixel.text.text().split()[-1][:-1]) == pytest.approx(7, abs=2)
    operator.click(difference.range)
    difference.range.popup.span.lines[1].setValue(30)
    difference.range.popup.hide()
    operator.wait(lambda: difference.legend.scale.limits == (-30, 30))
    other = frames_of(np.arange(32.0), shape=(24, 32)) * 16
    viewer.compare_with_path(maps_file(tmp_path / "small.h5", other, 65535))
    operator.wait(lambda: viewer.showing.b.shape == (24, 32))
    viewer.probe(46, 41)
    settle(operator)
    assert "A is 64 × 48 px and B 32 × 24 px" in difference.view.placeholder
    assert difference.view.coarse.image is viewer.numbers.scores.scores is None
    assert "unlike white levels" in viewer.numbers.scores.cautions.text()
    assert float(viewer.numbers.pixel.text.text().split("\n")[1].split()[-3]) == pytest.approx(
        20, abs=2
    )
    operator.click(viewer.toolbar.stop_comparing)
    assert [pane.layer_name for pane in viewer.grid.shown] == ["s0", "dolp", "aolp"]


def test_a_shot_opens_beside_its_truth_with_the_scores_of_evaluate(operator, tmp_path, monkeypatch):
    shot = Shot(shutil.copy(SAMPLES / "rig" / "shot-v1.h5", tmp_path / "s.h5"))
    maps = reconstruct_shot(shot, method="refined")
    write_maps(tmp_path / "s.maps.h5", maps)
    turned = (maps.aolp + np.radians(4, dtype=np.float32)) % np.pi
    truth = replace(maps, aolp=turned, stokes=maps.stokes * np.float32(1.1), residual=0 * turned)
    write_maps(tmp_path / "s.truth.h5", replace(truth, depth=None).with_info(method=""))
    viewer = operator.start(path=tmp_path / "s.maps.h5").viewer
    operator.wait(lambda: viewer.numbers.scores.scores)
    card = viewer.numbers.scores
    assert card.cells["aolp_error_all_deg"].text() == "4.00°"
    assert card.scores == evaluate(tmp_path / "s.maps.h5", tmp_path / "s.truth.h5").overall
    assert [pane.tag.text() for pane in viewer.grid.shown] == ["A: refined", "B: truth", "A − B"]
    assert "sample é" in viewer.numbers.details.text()
    viewer.sliders.go_to("right")
    settle(operator)
    assert "Right camera" in viewer.grid.panes[0].title.text()
    assert "ground truth lacks" in viewer.grid.panes[1].view.placeholder
    viewer.toolbar.method.setCurrentIndex(0)
    viewer.toolbar.method.activated.emit(0)
    operator.wait(lambda: viewer.document.variant == "prior" and card.scores)
    assert viewer.showing.b.is_truth
    assert card.scores["dolp_mae"] > 0
    compare(operator, "refined")
    assert [pane.tag.text() for pane in viewer.grid.shown][:2] == ["A: prior", "B: refined"]
    cloud = meshio.read(save(operator, monkeypatch, tmp_path, "points.ply"))
    assert np.array_equal(cloud.point_data["dolp"], viewer.document.maps.dolp[maps.valid])


def test_the_review_gives_its_images_the_room_and_shows_a_findings_frame(operator):
    window, capture = operator.start_simulated(), Capture(SAMPLES / "sweep-v1.h5")
    screen, maps = window.sweep.review, fit_stack(capture).with_info(findings=())
    screen.parentWidget().setCurrentWidget(screen)
    screen.show_content(prepare_review(capture, maps))
    view, fourth = screen.panes["dolp"].view, screen.panes["residual"]
    operator.wait(lambda: min(view.width(), view.height()) > screen.height() - 140)
    assert not fourth.isVisible()
    finding = Finding(code="spoiled-frames", severity="check", message="<b>", frames=(2,))
    screen.show_content(prepare_review(capture, maps.with_info(findings=(finding,))))
    assert (fourth.isVisible(), fourth.title.text()) == (True, "Residual of the fit")
    assert "&lt;b&gt;" in screen.verdict.findings.text()
    screen.verdict.findings.linkActivated.emit("0")
    assert fourth.title.text() == f"Raw frame: {maps.info.frame_name(2)}"


def test_a_prediction_gets_no_verdict_and_can_be_measured(operator, tmp_path, monkeypatch):
    maps = Predictor(SAMPLES / "predictor-v1.onnx").predict(painted_pair(0)["rgb"])
    write_maps(path := tmp_path / "photo.h5", maps)
    operator.start().open_path(path)
    viewer = settle(operator)
    assert viewer.numbers.verdict.text() == "Predicted, not measured"
    viewer.measurer.probe(5, 7)
    viewer.measurer.place_region(True)
    numbers = settle(operator).numbers
    assert numbers.pixel.text.text().startswith(f"DoLP {maps.dolp[5, 7]:.3f}")
    assert "Predicted" in numbers.pixel.text.text()
    assert "100 % valid" in numbers.region.text()
    curve = save(operator, monkeypatch, tmp_path, "curve.csv")
    assert np.loadtxt(curve, delimiter=",", skiprows=1)[:, 2].tolist() == list(range(180))
    viewer.compare_with_path(shutil.copy(path, tmp_path / "other.h5"))
    assert settle(operator).showing.tags[1] == "B: PREDICTED"
