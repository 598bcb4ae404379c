"""The PLY file, read by another library than the one that writes it."""

from dataclasses import replace
from pathlib import Path

import cv2
import meshio
import numpy as np
import pytest
from helpers import two_planes

from stokeslab.core import InputError, RigCalibration, StackInfo, StorageError, Views
from stokeslab.export import save_points
from stokeslab.reconstruction import reconstruct
from stokeslab.storage import Shot, read_maps

SAMPLES = Path(__file__).parents[1] / "samples"


def test_a_planted_card_and_wall_stand_where_they_were_put(tmp_path):
    images, card = two_planes()  # at disparities of 14 and 6 px: 0.571 and 1.333 m
    rig = RigCalibration.ideal(card.shape, 200, 0.04)
    maps = reconstruct(Views(tuple(images), StackInfo(white_dn=4095)), rig, "refined")
    count = save_points(maps, tmp_path / "é.PLY", rig)
    cloud = meshio.read(tmp_path / "é.PLY", "ply")
    points, data = cloud.points, cloud.point_data
    assert len(points) == count == maps.valid.sum()
    on_card = card[data["row"], data["column"]]
    assert np.median(points[on_card, 2]) == pytest.approx(-8 / 14, rel=0.01)
    assert np.median(points[~on_card, 2]) == pytest.approx(-8 / 6, rel=0.02)
    corner = (data["row"] == 30) & (data["column"] == 66)  # of the card, at its top left
    expected = np.array([66 - 79.5, 47.5 - 30, -200]) * 0.04 / 14
    np.testing.assert_allclose(points[corner][0], expected, rtol=0.02)
    assert np.median(data["nz"]) > 0.95
    red, blue = (data[name].astype(np.uint8) for name in ("red", "blue"))
    assert red[on_card].mean() > blue[on_card].mean() + 40
    assert blue[~on_card].mean() > red[~on_card].mean()
    assert np.median(data["dolp"][on_card]) == pytest.approx(np.hypot(0.3, 0.2), abs=0.02)
    assert np.median(data["aolp"][on_card]) == pytest.approx(
        np.pi + np.arctan2(-2, 3) / 2, abs=0.03
    )


def test_points_project_back_through_a_distorting_lens_and_infinity_is_left_out(tmp_path):
    shot, maps = (
        Shot(SAMPLES / "rig" / "shot-v1.h5"),
        read_maps(SAMPLES / "rig" / "shot-v1.maps.h5"),
    )
    disparity = np.full_like(maps.disparity, 3)
    disparity[0] = 0.01
    maps = replace(maps, valid=np.ones_like(maps.valid), disparity=disparity)
    save_points(maps, tmp_path / "a.ply", shot)
    cloud, camera = meshio.read(tmp_path / "a.ply"), shot.header.calibration.cameras[1]
    assert any(camera.distortion)
    still, ahead = np.zeros(3), cloud.points.astype(float) * (1, -1, -1)
    seen = cv2.projectPoints(ahead, still, still, camera.matrix, np.array(camera.distortion))[0]
    pixels = np.c_[cloud.point_data["column"], cloud.point_data["row"]]
    assert np.abs(seen[:, 0] - pixels).max() < 0.05
    assert pixels[:, 1].min() == 1
    assert b"SIMULATED" in (tmp_path / "a.ply").read_bytes()[:200]
    for wrong, name, source, error, said in (
        (maps, "a.ply", shot, StorageError, "already exists"),
        (maps, "a.h5", shot, StorageError, "End it in"),
        (maps, "b.ply", RigCalibration.ideal(maps.valid.shape, 50, 0.04), InputError, "made with"),
        (read_maps(SAMPLES / "sweep-v1.maps.h5"), "b.ply", shot, InputError, "no depth"),
    ):
        with pytest.raises(error, match=said):
            save_points(wrong, tmp_path / name, source)
    assert [path.name for path in tmp_path.iterdir()] == ["a.ply"]
