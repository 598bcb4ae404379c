"""Fine polarization, hard matches and error bars, planted in views made by Malus's law."""

import cv2
import h5py
import numpy as np
import pytest
from helpers import rig_views, small_rig, two_planes

from stokeslab.core import RigCalibration, StackInfo, Views
from stokeslab.core.errors import DamagedError
from stokeslab.reconstruction import demosaic, reconstruct
from stokeslab.reconstruction.analysis.probes import pixel_curve
from stokeslab.reconstruction.rig import estimate
from stokeslab.reconstruction.rig.correction import correct_view
from stokeslab.reconstruction.rig.detail import full_size
from stokeslab.reconstruction.rig.detail.noise import measure_noise
from stokeslab.reconstruction.rig.resampling import sample_finely
from stokeslab.reconstruction.rig.shot import Reconstruction
from stokeslab.storage import read_maps, write_maps

METHODS = "refined", "network"
SHAPE = 192, 384
INSIDE = np.s_[24:-24, 48:-48]
ROWS, COLUMNS = np.indices(SHAPE)


def clouds(size_px, seed=0, shape=SHAPE):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), size_px)
    return noise / noise.std()


def wall(polarization, disparity_px=12, paint=None, left_light=0):
    """Noisy mosaics of a wall whose q + iu is given, and their calibration."""
    paint = 1800 + 200 * clouds(2) + 200 * clouds(6, 1) if paint is None else paint
    shares = np.atleast_3d(polarization) + 0j
    random, images = np.random.default_rng(5), []
    for way, passed in ((1, (1 + shares.real) / 2), (0, 1), (-1, (1 + shares.imag) / 2)):
        light = paint[..., None] * (0.8, 1, 0.6) * passed + (way == 1) * np.atleast_3d(left_light)
        light = np.roll(light, way * disparity_px, 1)
        mosaic = light[ROWS, COLUMNS, ROWS % 2 + COLUMNS % 2]
        images.append((random.poisson(2.4 * mosaic.clip(0)) / 2.4).round().astype(np.uint16))
    info = StackInfo(white_dn=4095, bayer="RGGB")
    return Views(tuple(images), info), RigCalibration.ideal(SHAPE, 600, 0.04)


def polarization_of(maps):
    return maps.dolp * np.exp(2j * maps.aolp)


@pytest.fixture
def large(monkeypatch):
    """The shot is four times the working size."""
    monkeypatch.setattr(estimate, "WORKING_WIDTH_PX", SHAPE[1] // 4)


@pytest.mark.parametrize(
    "method, period_px, least",
    [("network", 8, 0.6), ("network", 24, 0.88), ("refined", 8, 0.5), ("refined", 24, 0.75)],
)
def test_stripes_that_only_the_sides_show_survive(large, method, period_px, least):
    true = (0.08 + 0.06j) * np.sin(2 * np.pi * (0.6 * ROWS + 0.8 * COLUMNS) / period_px)
    true *= ROWS < 110
    got = polarization_of(reconstruct(*wall(true), method))
    striped = np.s_[16:96, 48:-48]
    assert np.vdot(true[striped], got[striped]).real / np.sum(np.abs(true[striped]) ** 2) > least
    assert np.abs(got[140:, 48:-48]).mean() < 0.005


@pytest.mark.parametrize("factor", [1, 4])
@pytest.mark.parametrize("true", [0.03j, 0.3 - 0.2j, -0.9])
def test_the_network_reads_an_even_film_as_exactly_as_refined(factor, true, monkeypatch):
    monkeypatch.setattr(estimate, "WORKING_WIDTH_PX", SHAPE[1] // factor)
    refined, network = (polarization_of(reconstruct(*wall(true), way))[INSIDE] for way in METHODS)
    assert abs(network.mean() - true) < 0.002
    assert np.abs(network - true).mean() < np.abs(refined - true).mean() + 0.001


def test_tiles_leave_no_seams(large, monkeypatch):
    shot = wall(0.1 * clouds(3, 2))
    whole = reconstruct(*shot)
    monkeypatch.setattr(full_size, "TILE_PX", 100)
    apart = np.abs(polarization_of(reconstruct(*shot)) - polarization_of(whole))
    assert (apart < whole.dolp_error / 2).all()


@pytest.mark.parametrize("method", ["prior", *METHODS])
def test_error_bars_hold_the_truth_and_widen_where_glare_moves(method):
    true, glare = (
        0.2 + 0.05 * clouds(8, 3),
        900 * np.exp(-((np.hypot(ROWS - 96, COLUMNS - 280) / 9) ** 2)),
    )
    # The middle camera sees a highlight where the left one sees none, and the other way round.
    paint = 1800 + 200 * clouds(2) + glare
    moved = (np.roll(glare, 14, 1) - glare)[..., None] * (0.8, 1, 0.6) * 0.6
    maps = reconstruct(*wall(true, paint=paint, left_light=moved), method)
    calm, glaring = np.s_[16:-16, 32:220], np.s_[90:102, 274:300]
    misses = np.abs(maps.dolp - true), np.abs(np.sin(maps.aolp))
    for miss, errors in zip(misses, (maps.dolp_error, maps.aolp_error), strict=True):
        assert np.mean((miss < 2 * errors)[calm]) > 0.9
        assert np.median(errors[calm]) < 4 * np.sqrt(np.mean(miss[calm] ** 2))
        assert errors[glaring].mean() > 1.5 * errors[calm].mean()


@pytest.mark.parametrize("method", METHODS)
def test_error_bars_widen_where_the_match_fails(method):
    disparity = np.where(COLUMNS < 192, 12.0, 17.0)
    maps = reconstruct(*wall(0.2), method, disparity=disparity)
    assert maps.dolp_error[:, 220:340].mean() > 3 * maps.dolp_error[:, 40:160].mean()


def test_stress_fringes_on_a_blank_surface_are_matched():
    delays = clouds(14, 4)[..., None] * (2.5, 3, 3.5)
    fringes = 0.9 * (np.cos(delays) + 1j * np.sin(delays) * np.cos(2 * clouds(20, 5))[..., None])
    rims = np.abs(clouds(25, 6)) < 0.04
    maps = reconstruct(*wall(fringes, 15, cv2.GaussianBlur(2000 - 700.0 * rims, (0, 0), 1)))
    assert np.mean(np.abs(maps.disparity - 15)[INSIDE] < 1.5) > 0.9
    true = fringes @ (0.8, 1, 0.6) / 2.4
    assert np.abs(polarization_of(maps) - true)[INSIDE].mean() < 0.04


def test_a_subject_past_a_third_of_the_width_is_matched():
    shift_px = 154
    texture = 1500 + 300 * clouds(2, 7, (SHAPE[0], SHAPE[1] + 2 * shift_px))
    images = [
        passed * texture[:, index * shift_px :][:, : SHAPE[1]]
        for index, passed in enumerate((0.65, 1, 0.5))
    ]
    views = Views(tuple(images), StackInfo(white_dn=4095))
    maps = reconstruct(views, RigCalibration.ideal(SHAPE, 600, 0.04))
    assert np.median(maps.disparity[maps.valid]) == pytest.approx(shift_px, abs=0.2)
    assert np.median(maps.dolp[maps.valid]) == pytest.approx(0.3, abs=0.02)
    assert [finding.code for finding in maps.info.findings] == ["too-near"]


def test_converging_cameras_are_matched_and_not_too_near():
    shape, focal_px, depth_m, baseline_m = (128, 192), 1000, 0.3, 0.045
    ideal, texture = RigCalibration.ideal(shape, focal_px, baseline_m), clouds(2, 8, (400, 400))
    rows, columns = np.indices(shape)
    rays = np.dstack([columns - 95.5, rows - 63.5, np.full(shape, focal_px)])
    images, cameras = [], []
    for camera, passed in zip(ideal.cameras, (0.6, 1, 0.5), strict=True):
        x_m = camera.position_m[0]
        turn = cv2.Rodrigues(np.array([0, np.arctan(x_m / depth_m), 0]))[0]
        x, y, z = np.moveaxis(rays @ turn, -1, 0)
        at = [(200 + 3000 * m).astype("f4") for m in (x_m + depth_m * x / z, depth_m * y / z)]
        images.append(passed * (1500 + 300 * cv2.remap(texture, *at, cv2.INTER_LANCZOS4)))
        cameras.append(camera.model_copy(update={"rotation": tuple(map(tuple, turn.tolist()))}))
    views = Views(tuple(images), StackInfo(white_dn=4095))
    maps = reconstruct(views, ideal.model_copy(update={"cameras": tuple(cameras)}))
    assert np.median(maps.depth) == pytest.approx(depth_m, rel=0.005)
    assert np.median(maps.dolp) == pytest.approx(0.2, abs=0.01)
    assert (maps.valid.mean() > 0.9, maps.info.findings) == (True, ())


@pytest.mark.parametrize("bayer", ["RGGB", "GRBG", "GBRG", "BGGR"])
def test_the_demosaic_follows_edges(bayer):
    rows, columns = ROWS[:131, :97], COLUMNS[:131, :97]
    grey = cv2.GaussianBlur(500.0 + 2000 * (clouds(5)[:131, :97] > 0), (0, 0), 0.8)
    true = grey[..., None] * (0.5, 1, 0.7)
    channels = np.array(["RGB".index(letter) for letter in bayer])[2 * (rows % 2) + columns % 2]
    mosaic = true[rows, columns, channels]
    views = Views((mosaic,) * 3, StackInfo(white_dn=4095, bayer=bayer))
    got = correct_view(views, 1, RigCalibration.ideal(grey.shape, 200, 0.04)).colour
    assert np.abs(got - true).mean() < 0.3 * np.abs(demosaic(mosaic, bayer) - true).mean()


def test_resampling_does_not_move_a_ramp():
    places = np.random.default_rng(0).uniform(2, 100, (2, 20, 20)).astype("f4")
    sampled = sample_finely(COLUMNS + 2.0 * ROWS, tuple(places))
    np.testing.assert_allclose(sampled, places[0] + 2 * places[1], atol=1e-3)


@pytest.mark.parametrize("power", [0, 1])
def test_the_noise_is_measured_beside_patterns(power):
    level = (200 + 15 * COLUMNS).astype("f4")
    variance = 0.02**2 * (level / 2000) ** -power
    residual = np.random.default_rng(0).normal(0, np.sqrt(variance))
    residual += 0.2 * np.sin(COLUMNS) * (ROWS < 60)
    noise = measure_noise(level, residual.astype("f4"), np.zeros(SHAPE, bool))
    np.testing.assert_allclose(np.sqrt(noise.at(level) / variance)[:, 30:], 1, atol=0.2)


def test_a_shots_errors_reach_the_file_and_the_probes(tmp_path):
    images, _ = two_planes()
    views = Views(tuple(images), StackInfo(white_dn=4095))
    maps = reconstruct(views, RigCalibration.ideal(images[0].shape, 200, 0.04))
    write_maps(tmp_path / "maps.h5", maps)
    extras = pixel_curve(read_maps(tmp_path / "maps.h5"), 48, 80, None).extras
    assert extras["dolp_error"] == maps.dolp_error[48, 80] > 0
    assert extras["aolp_error_deg"] == pytest.approx(np.degrees(maps.aolp_error[48, 80]))


def test_the_method_alone_decides_the_maps_and_prior_needs_no_band_filter():
    images, card = two_planes(q=0.3, u=0.1)
    views = Views(tuple(images), StackInfo(white_dn=4095))
    work = Reconstruction(views, RigCalibration.ideal(card.shape, 200, 0.04))
    prior, quick = (work.maps("prior", "rig", with_detail=asked) for asked in (True, False))
    assert quick.dolp_error is None
    assert np.median(quick.dolp[card]) == pytest.approx(np.hypot(0.3, 0.1), abs=0.02)
    assert all(np.array_equal(plane, prior.planes[name]) for name, plane in quick.planes.items())
    assert work.maps("network", "rig").info.weights
    again = work.maps("prior", "rig")
    assert not again.info.weights
    assert all(np.array_equal(plane, again.planes[name]) for name, plane in prior.planes.items())


def test_maps_that_take_over_the_views_memory_are_the_same():
    images, card = two_planes(q=0.3, u=0.1)
    views = Views(tuple(images), StackInfo(white_dn=4095))
    work = Reconstruction(views, RigCalibration.ideal(card.shape, 200, 0.04), min_factor=2)
    first, last = (work.maps("refined", "rig", is_last=is_last) for is_last in (False, True))
    assert first.stokes.shape[-1] == 3
    assert [np.shares_memory(m.stokes, work.views[0].colour) for m in (first, last)] == [
        False,
        True,
    ]
    assert np.array_equal(first.stokes, last.stokes)
    assert all(np.array_equal(plane, last.planes[name]) for name, plane in first.planes.items())


def test_a_shots_file_is_no_larger_for_its_error_bars_and_any_reader_opens_it(tmp_path):
    world, path = small_rig(400), tmp_path / "maps.h5"
    work = Reconstruction(rig_views(world), world.calibration(), min_factor=3)
    write_maps(path, maps := work.maps("refined", "rig"))
    added = ("dolp_error", "aolp_error", "fused_normals")
    with h5py.File(path) as file:
        assert all(np.array_equal(file[name], plane) for name, plane in maps.planes.items())
        assert {file[name].compression for name in file} == {None, "gzip"}
        stored = sum(file[name].id.get_storage_size() for name in file)
        assert stored < sum(file[name].nbytes for name in file if name not in added)
        damaged_at = file["depth"].id.get_chunk_info(0).byte_offset + 100
    content = bytearray(path.read_bytes())
    content[damaged_at] ^= 4
    path.write_bytes(content)
    with pytest.raises(DamagedError):
        read_maps(path)
