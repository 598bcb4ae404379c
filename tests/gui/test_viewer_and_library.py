import csv
import dataclasses
import re

import cv2
import numpy as np
import pytest
import tifffile
from helpers import angle_error_deg, malus_stack, small_rig, small_settings, small_world
from PySide6.QtCore import QMimeData, QPointF, QRectF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from stokeslab.acquisition import open_bench, open_rig, run_sweep, take_shots
from stokeslab.app.gui.viewer import document
from stokeslab.app.gui.viewer.document import WHOLE, LayerLook
from stokeslab.app.gui.widgets import dialogs
from stokeslab.core import Finding, SceneDescription
from stokeslab.storage import Capture, read_maps, write_maps

FILM_AT_30 = (12, 26)


def capture_scene(path, name=""):
    with open_bench(simulator=small_world(size_px=96)) as bench:
        run_sweep(bench, path, small_settings(96, 18), scene=SceneDescription(object=name))
    return path


@pytest.fixture
def viewer(operator, tmp_path, monkeypatch):
    monkeypatch.setattr(document, "COARSE_SIDE_PX", 48)
    viewer = operator.start(path=capture_scene(tmp_path / "cup.h5")).viewer
    viewer.count_buttons[4].click()
    operator.wait(lambda: all(pane.view.fine.image is not None for pane in viewer.grid.panes))
    return viewer


def click_pixel(operator, viewer, row, column):
    view, viewer.measurer.curve = viewer.grid.panes[1].view, None
    at = view.mapFromScene(view.box.mapViewToScene(QPointF(column + 0.5, row + 0.5)))
    operator.qtbot.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=at)
    operator.wait(lambda: viewer.measurer.curve)
    return viewer.measurer.curve


def test_a_click_plots_the_samples_that_were_fitted(operator, viewer):
    assert operator.window.sweep_devices.station.bench is None
    click_pixel(operator, viewer, *FILM_AT_30)
    assert "the curve is corrected" in viewer.numbers.pixel.text.text()  # for the mount's error
    viewer.toolbar.correct.click()
    operator.wait(lambda: "corrected" not in viewer.numbers.pixel.text.text())
    curve = click_pixel(operator, viewer, *FILM_AT_30)
    assert (curve.row, curve.column, curve.samples.shape) == (*FILM_AT_30, (18, 3))
    assert angle_error_deg(curve.aolp_deg, 30) < 1
    misfit = curve.samples - curve.fitted(curve.angles_deg)
    assert np.abs(misfit.mean(0)).max() < 0.01 < misfit.std()
    assert len(viewer.numbers.pixel.plot.item.listDataItems()) == 6
    dolp, error = map(
        float, re.match(r"DoLP (\S+) ± (\S+)", viewer.numbers.pixel.text.text()).groups()
    )
    assert abs(dolp - 0.95) < 4 * error < 0.05


def drawn(pane, top, left):
    """The 12 × 12 pixels that the finer image puts there."""
    fine = pane.view.fine
    corner = fine.mapFromParent(QPointF(left, top)).toPoint()
    return None if fine.image is None else fine.image[corner.y() :, corner.x() :][:12, :12, :3]


def test_zoom_is_linked_and_every_layer_can_be_shown(operator, viewer):
    first, *others = viewer.grid.panes
    first.view.box.setRange(QRectF(10, 20, 16, 16))
    first.view.box.sigRangeChangedManually.emit([True, True])
    for pane in others:
        np.testing.assert_allclose(pane.view.box.viewRange(), first.view.box.viewRange(), atol=0.3)
    assert len(viewer.document.layer_names) == 20
    for name in viewer.document.layer_names:
        first.choose(name)
        expected = viewer.document.layer(LayerLook(name), WHOLE).image[22:34, 12:24]
        operator.wait(lambda expected=expected: np.array_equal(drawn(first, 22, 12), expected))
    assert first.view.fine.image.shape[1] < 48
    assert first.view.visible_pixels() is not None


def test_the_virtual_polarizer_and_glare_removal_darken_the_film(operator, viewer):
    view = viewer.grid.panes[0].view

    def film():
        return None if view.fine.image is None else view.fine.image[FILM_AT_30][:3].mean()

    viewer.sliders.polarizer.setValue(120)
    operator.wait(lambda: film() and film() < 70)
    viewer.sliders.polarizer.setValue(30)
    operator.wait(lambda: film() and film() > 180)
    viewer.grid.panes[0].choose("unpolarized")
    operator.wait(lambda: film() and film() < 70)


def test_a_region_and_everything_that_can_be_saved(operator, viewer, tmp_path, monkeypatch):
    click_pixel(operator, viewer, *FILM_AT_30)
    viewer.toolbar.region.click()
    region = viewer.grid.panes[2].region
    region.setPos((23, 9))
    region.setSize((6, 5))
    operator.wait(lambda: "6 × 5 px at x 23, y 9" in viewer.numbers.region.text())
    out = tmp_path / "saved"
    monkeypatch.setattr(dialogs, "ask_where_to_save", lambda _, suggested: out / suggested.name)
    viewer.save_menu.aboutToShow.emit()
    for action in viewer.save_menu.actions():
        action.trigger()
    operator.wait(lambda: not viewer.save_menu.worker.busy)
    assert len(list(out.iterdir())) == 13

    def table(name):
        return list(csv.DictReader((out / f"cup-corrected-{name}.csv").read_text().splitlines()))

    maps = read_maps(out / "cup-corrected-maps.h5")
    assert np.array_equal(tifffile.imread(out / "cup-corrected-dolp.tif"), maps.dolp)
    assert cv2.imread(str(out / "cup-corrected-aolp.png")).shape[1] > 900
    (statistics,) = table("region")
    assert (float(statistics["aolp_deg"]), statistics["simulated"]) == (
        pytest.approx(30, abs=0.3),
        "1",
    )
    assert (len(table("curve")), len(table("pixels"))) == (18, 30)
    last = table("pixels")[-1]
    assert float(last["dolp"]) == pytest.approx(maps.dolp[int(last["y_px"]), int(last["x_px"])])
    assert float(last["dolp_error"]) == pytest.approx(maps.dolp_error[13, 28])


def test_the_refractive_index_changes_the_zenith(operator, viewer):
    pane, shape = viewer.grid.panes[0], viewer.numbers.shape
    assert not shape.isVisible()
    pane.choose("zenith_specular_low")
    click_pixel(operator, viewer, *FILM_AT_30)
    assert "Too polarized to be diffuse.\nSpecular: azimuth 120°, zenith 50°" in (
        shape.candidates.text()
    )
    operator.type_into(shape.index, "2")
    expected = viewer.document.layer(LayerLook("zenith_specular_low", 0, 2), WHOLE).see_through()
    usual = viewer.document.layer(LayerLook("zenith_specular_low"), WHOLE).see_through()
    assert not np.array_equal(expected, usual)
    operator.wait(lambda: np.array_equal(pane.view.fine.image, expected))
    assert "zenith 57°" in shape.candidates.text()


def test_a_findings_place_and_the_spectrum_are_shown(operator, viewer, tmp_path):
    first = viewer.document
    finding = Finding(code="moved", severity="check", message="", region=(0.25, 0, 0.5, 0.75))
    update = {"findings": (finding,), "residual_spectrum": (0, 0.02, 0.01), "source": ""}
    maps = dataclasses.replace(first.maps, info=first.maps.info.model_copy(update=update))
    write_maps(tmp_path / "other.h5", maps)
    operator.window.open_path(tmp_path / "other.h5")
    operator.wait(lambda: viewer.document is not first)
    assert not viewer.toolbar.correct.isEnabled()
    (bars,) = viewer.numbers.spectrum.plot.item.items
    assert np.array(bars.getData()).tolist() == [[2, 4, 6], [0, 2, 1]]
    outline = viewer.grid.panes[3].outline
    viewer.numbers.findings.findings.linkActivated.emit("0")
    assert (outline.isVisible(), outline.rect()) == (True, QRectF(24, 0, 24, 72))
    operator.window.open_path(tmp_path / "cup.h5")
    operator.wait(viewer.toolbar.correct.isEnabled)
    assert not outline.isVisible()


def test_correct_refits_a_capture_and_leaves_its_files(operator, viewer, tmp_path, monkeypatch):
    corrected, before = viewer.document, {path: path.read_bytes() for path in tmp_path.glob("cup*")}
    click_pixel(operator, viewer, *FILM_AT_30)
    assert viewer.toolbar.correct.isChecked()
    viewer.toolbar.correct.click()
    operator.wait(lambda: viewer.document is not corrected)
    assert not viewer.toolbar.correct.isChecked()
    monkeypatch.setattr(dialogs, "ask_where_to_save", lambda _, suggested: suggested)
    viewer.save_menu.aboutToShow.emit()
    viewer.save_menu.actions()[-1].trigger()
    operator.wait(lambda: not viewer.save_menu.worker.busy)
    assert read_maps(tmp_path / "cup-maps.h5").info.corrections is None
    viewer.toolbar.correct.click()
    assert (viewer.document, viewer.toolbar.correct.isChecked()) == (corrected, True)
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_dropped_stack_shows_its_angles_for_correction(operator, tmp_path):
    frames = (
        malus_stack([0, 50, 90, 135], np.full((40, 40), 100.0), 100, 70).round().astype(np.uint8)
    )
    for name, frame in zip((0, 45, 90, 135), frames, strict=True):
        cv2.imwrite(str(tmp_path / f"pol_{name}.png"), frame)
    window, dropped = operator.start(), QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(tmp_path / "pol_90.png")])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, dropped, *buttons))
    dialog = operator.dialog()
    assert [dialog.table.item(row, 1).text() for row in range(4)] == ["0", "45", "90", "135"]
    dialog.table.item(1, 1).setText("fifty")
    operator.click(dialog.accept_button)
    assert "pol_45.png needs an angle" in dialog.problem.text()
    dialog.table.item(1, 1).setText("50,0")
    operator.click(dialog.accept_button)
    operator.wait(lambda: window.viewer.grid.panes[1].view.shape == (40, 40))
    curve = click_pixel(operator, window.viewer, 20, 20)
    assert curve.aolp_deg == pytest.approx(70, abs=0.3)
    assert curve.samples[:, 0].tolist() == frames[:, 20, 20].tolist()
    window.viewer.toolbar.correct.click()
    operator.wait(lambda: window.viewer.document.variant == "corrected")
    assert window.viewer.document.maps.info.angles_deg == (0, 50, 90, 135)


def test_maps_find_their_capture_and_a_foreign_file_is_named(operator, viewer, tmp_path):
    for has_capture in (True, False):
        shown = viewer.document
        operator.window.open_path(tmp_path / "cup.maps.h5")
        operator.wait(lambda shown=shown: viewer.document is not shown)
        assert (click_pixel(operator, viewer, *FILM_AT_30).samples is not None) == has_capture
        (tmp_path / "cup.h5").write_text("no longer a capture")
    operator.window.open_path(tmp_path / "cup.h5")
    operator.wait(operator.window.notice.isVisible)
    assert "not a stokeslab file" in operator.window.notice.text.text()


def test_the_library_counts_searches_and_corrects(operator):
    for name in ("cup", "bowl", "cup & <i>saucer"):
        path = capture_scene(operator.folder / f"{name[:4].strip()}-{len(name)}.h5", name)
    (operator.folder / "cut.h5").write_bytes(path.read_bytes()[:9000])
    before = path.read_bytes()
    window = operator.start_simulated()
    library = window.library
    window.commands["search"].trigger()

    def shown():
        return library.shown_paths()

    assert [library.filters[name].text()[-1] for name in ("all", "unreviewed", "damaged")] == [
        *"431"
    ]
    operator.wait(
        lambda: sum(bool(jpeg) for _, jpeg in library.sheet.thumbnails.jpegs.values()) == 3
    )
    operator.qtbot.keyClicks(library.search, "SAUCER cup")
    assert shown() == [path]
    assert "&lt;i&gt;" in library.model.index(0, 0).data(Qt.ItemDataRole.ToolTipRole)
    library.model.go_to(path)
    operator.click(library.buttons["keep"])
    operator.wait(lambda: library.filters["kept"].text().endswith("1"))
    operator.click(library.buttons["describe"])
    dialog = operator.dialog()
    dialog.findChild(type(window.sweep.framing.scene)).fields["object"].setText("plate")
    operator.click(dialog.accept_button)
    operator.wait(lambda: not shown())
    operator.click(library.buttons["undo"])
    operator.wait(shown)
    assert (path.read_bytes(), Capture(path).ending) == (before, "completed")


def test_a_shot_opens_with_depth_and_normals(operator, tmp_path):
    with open_rig(simulator=small_rig(200)) as bench:
        (shot,) = take_shots(bench, tmp_path / "shot.h5")
    viewer = operator.start(path=shot.path).viewer
    viewer.count_buttons[4].click()
    operator.wait(lambda: all(pane.view.coarse.image is not None for pane in viewer.grid.panes))
    assert [pane.layer_name for pane in viewer.grid.panes] == ["s0", "dolp", "aolp", "depth"]
    assert {"normals", "fused_normals", "confidence"} < set(viewer.document.layer_names)
    assert angle_error_deg(click_pixel(operator, viewer, 18, 67).aolp_deg, 30) < 2
    assert "Depth 1.0" in viewer.numbers.pixel.text.text()
