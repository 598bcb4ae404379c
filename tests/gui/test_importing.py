"""Other labs' images through the import dialog."""

from functools import partial

import cv2
import numpy as np
import pytest
from helpers import malus_stack

from stokeslab.app.gui.library import export_dialog
from stokeslab.app.gui.viewer import importing
from stokeslab.app.gui.viewer.import_draft import path_standing_for
from stokeslab.app.gui.viewer.import_form import ImportForm
from stokeslab.app.gui.widgets import dialogs
from stokeslab.export.processing.maps_output import MapsOutput
from stokeslab.export.sets import export_set, open_set
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import ReadOptions, open_stack, read_maps


def frames_of(angles_deg, axis_deg, black_dn=0):
    """DoLP is 0.4."""
    random = np.random.default_rng(axis_deg)
    light = 800 + 2400 * cv2.resize(random.random((6, 6)), (64, 64))
    frames = malus_stack(angles_deg, 0.6 * light, 0.4 * light, axis_deg) + black_dn
    return random.normal(frames, 2).round().astype(np.uint16)


def save(folder, names, frames):
    for name, frame in zip(names, frames, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / name), frame)


def measured_after(operator, action):
    viewer = operator.window.viewer
    before = viewer.document
    action()
    operator.wait(lambda: viewer.document is not before)
    maps = viewer.document.maps
    return np.median(maps.dolp), np.degrees(np.median(maps.aolp))


def truth(axis_deg):
    return pytest.approx((0.4, axis_deg), rel=0.01)


def cure(operator, words):
    (button,) = (one for one in operator.window.viewer.numbers.cures.buttons if words in one.text())
    return button


def test_the_form_gives_back_every_option(qtbot, tmp_path):
    options = [
        ReadOptions(angles="0:90:15", half_wave=True, glob="*.tif", scene="cup", repeats=True),
        ReadOptions(array="I", angle_axis=0, bayer="GRBG", black_dn=0, white_dn=0.004),
        ReadOptions(dark=tmp_path / "d.tif", undo_srgb=True, same_exposure=True),
        ReadOptions(mosaic="colour", linear=True),
    ]
    assert [ImportForm(one, tmp_path).options() for one in options] == options
    in_the_table = {"images", "angles_deg"}
    covered = {name for one in options for name in one.given}
    assert covered == ReadOptions.model_fields.keys() - in_the_table


def test_a_file_of_angles_is_found_beside_the_images(qtbot, tmp_path):
    (tmp_path / "log.txt").write_text("0\n60\n120\n")
    form = ImportForm(ReadOptions(), tmp_path)
    form.angles.setText("log.txt")
    assert form.options().angles == str(tmp_path / "log.txt")
    form.angles.setText(listed := ", ".join(map(str, range(180))))
    assert form.options().angles == listed


def test_one_scene_then_another_then_all(operator, tmp_path, monkeypatch):
    folder, angles_deg = tmp_path / "theirs", (0, 45, 90, 135)
    for scene, axis_deg in (("bowl", 20), ("cup", 70)):
        save(folder, [f"{a}/{scene}.png" for a in angles_deg], frames_of(angles_deg, axis_deg))
    window = operator.start()
    window.open_path(path_standing_for(sorted(folder.iterdir())))
    dialog = operator.dialog()
    assert "2 scenes" in dialog.status.text()
    assert measured_after(operator, dialog.accept) == truth(20)
    operator.click(window.viewer.numbers.read_again)
    dialog = operator.dialog()
    dialog.form.choices["scene"].textActivated.emit("cup")
    operator.wait(lambda: dialog.table.item(0, 0).text() == "0/cup.png")
    assert measured_after(operator, dialog.accept) == truth(70)

    monkeypatch.setattr(dialogs, "ask_where_to_save", lambda _, suggested: suggested)
    monkeypatch.setattr(importing, "MapsOutput", partial(MapsOutput, pictures=False))  # quicker
    window.open_path(folder)
    assert measured_after(operator, operator.dialog().save_all.trigger) == truth(20)
    assert np.degrees(np.median(read_maps(tmp_path / "theirs-maps-cup.h5").aolp)) == (
        pytest.approx(70, abs=0.3)
    )
    assert "2 scenes" in window.notice.text.text()

    window.open_path(folder / "45" / "cup.png")
    dialog = operator.dialog()
    assert dialog.form.choices["scene"].currentText() == "cup"
    dialog.export.trigger()
    export = window.findChild(export_dialog.ExportDialog)
    operator.wait(lambda: "2 captures" in export.headline.text())
    monkeypatch.setattr(export_dialog, "export_set", partial(export_set, workers=1))
    export.accept()
    operator.wait(lambda: not export.running)
    assert len(open_set(tmp_path / "theirs-set").samples) == 8
    export.reject()


def test_a_verdict_offers_the_half_wave_plate_and_the_dark_frame(operator, tmp_path):
    plate_deg = np.arange(0, 180, 15)
    frames = frames_of(2 * plate_deg, 30, black_dn=200)
    save(tmp_path / "plate", [f"{angle}deg.png" for angle in plate_deg], frames)
    dark = np.random.default_rng(0).normal(200, 2, (64, 64)).round().astype(np.uint16)
    save(tmp_path / "plate", ["lid.png"], [dark])
    window = operator.start()
    window.open_path(tmp_path / "plate")
    assert measured_after(operator, operator.dialog().accept)[0] < 0.1
    dolp, aolp_deg = measured_after(operator, cure(operator, "half-wave").click)
    assert (dolp < 0.36, round(aolp_deg)) == (True, 30)
    cure(operator, "dark frame").click()
    assert measured_after(operator, operator.dialog().accept) == truth(30)
    assert window.viewer.document.maps.verdict == "keep"
    assert not window.viewer.numbers.cures.isVisible()


def test_a_polarization_cameras_frame_is_recognised_and_fitted_as_by_the_engine(operator, tmp_path):
    frames, mosaic = frames_of((90, 45, 135, 0), 30), np.zeros((64, 64), np.uint16)
    for frame, (row, column) in zip(frames, np.ndindex(2, 2), strict=True):
        mosaic[row::2, column::2] = frame[row::2, column::2]
    save(tmp_path, ["camera/raw.png"], [mosaic])
    window = operator.start()
    window.open_path(path := tmp_path / "camera" / "raw.png")
    dialog = operator.dialog()
    assert dialog.form.instrument.currentText() == "A mono polarization camera"
    assert measured_after(operator, dialog.accept) == truth(30)
    engines = fit_stack(open_stack(path, mosaic="mono"))
    assert np.array_equal(window.viewer.document.maps.dolp, engines.dolp)
