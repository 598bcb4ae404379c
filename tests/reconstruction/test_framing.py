import cv2
import numpy as np
import pytest

from stokeslab.core import Region, SensorFormat
from stokeslab.reconstruction.display.framing import FramingAids, preview_frame, sharpness
from stokeslab.reconstruction.display.ghost import Ghost
from stokeslab.reconstruction.display.peaking import sharp_edges

SENSOR = SensorFormat(bayer="RGGB", black_dn=64, white_dn=4095)


def test_one_clipped_value_shows_in_a_reduced_frame_and_in_its_detail():
    mosaic = np.tile(np.array([[500, 1000], [1000, 2000]], np.uint16), (1000, 1001))
    mosaic[1203, 301] = 4095
    preview = preview_frame(mosaic, SENSOR, (slice(1190, 1230), slice(-20, 340)), True)
    assert np.argwhere(preview.image[..., 1] == 0).tolist() == [[300, 75]]
    assert np.argwhere(preview.detail[..., 1] == 0).tolist() == [[1203 - 1188, 301]]
    assert preview.clipped_share == 1 / mosaic.size
    assert preview.histogram.argmax(1).tolist() == [15, 31, 62]


def test_sharpness_follows_focus_and_not_brightness():
    squares = 200.0 + 1500 * (np.add.outer(np.arange(200) // 25, np.arange(200) // 25) % 2)

    def measured(blur_px, light=1.0):
        image = light * cv2.GaussianBlur(squares, (0, 0), blur_px)
        return sharpness((64 + np.random.default_rng(0).poisson(image)).astype(np.uint16), SENSOR)

    assert measured(1) > 1.2 * measured(2) > 1.44 * measured(4)
    assert measured(2, light=0.3) == pytest.approx(measured(2), rel=0.03)


def exposed(light_dn, gain=1.0):
    counts = 64 + gain * np.random.default_rng(0).poisson(light_dn / gain)
    return counts.clip(0, 4095).astype(np.uint16)


def disc(blur_px, step_dn):
    inside = np.hypot(*np.mgrid[-100:100, -100:100]) < 60
    return 400 + cv2.GaussianBlur(step_dn * inside.astype(float), (0, 0), blur_px)


def test_peaking_marks_a_faint_sharp_edge_all_round_and_no_strong_blurred_one():
    y, x = np.nonzero(sharp_edges(exposed(disc(1, 300)), SENSOR) > 200) - np.array([[49.5]])
    assert np.abs(np.hypot(y, x) - 30).max() < 2
    assert len(np.unique(np.degrees(np.arctan2(y, x)) // 10)) == 36
    for step_dn in (3000, 30_000):  # the second clips
        assert sharp_edges(exposed(disc(4, step_dn)), SENSOR).max() < 30


@pytest.mark.parametrize(("light_dn", "gain"), [(0, 1), (20, 1), (300, 16), (9000, 1)])
def test_peaking_marks_neither_noise_nor_hot_pixels(light_dn, gain):
    mosaic = exposed(np.full((300, 300), light_dn), gain)
    mosaic[::37, ::41] = 3000
    assert not sharp_edges(mosaic, SENSOR).any()


def test_a_reduced_picture_shows_the_focus_and_the_loupe_the_pixels_of_the_full_frame():
    light = np.full((1000, 2000), 400.0)
    light[400:600, 200:400], light[400:600, 1200:1400] = disc(1, 900), disc(4, 900)
    mosaic = exposed(light)
    mosaic[905, 1803] = 3900
    aids = FramingAids(peaking=True, loupe=(slice(900, 940), slice(1780, 1840)))
    preview = preview_frame(mosaic, SENSOR, None, True, aids=aids)
    is_green = (preview.image == (60, 255, 60)).all(-1)
    assert (is_green[100:150, 50:100].sum() > 80, is_green[:, 100:].any()) == (True, False)
    assert preview.loupe.shape == (40, 60, 3)
    assert np.argwhere(preview.loupe[..., 2] > 230).tolist() == [[5, 23]]


@pytest.mark.parametrize("visible", [None, (slice(200, 600), slice(100, 500))])
def test_a_ghost_stays_where_it_lay_on_the_sensor(visible):
    earlier = np.full((1000, 1000), 64, np.uint16)
    earlier[400:440, 600:640] = 3000
    taken = Region(left_px=100, top_px=300, width_px=1000, height_px=1000)
    live = Region(left_px=400, top_px=200, width_px=2000, height_px=1200)
    ghost = Ghost(preview_frame(earlier, SENSOR, None, False).image, taken, live)
    dark = np.full(live.shape, 64, np.uint16)
    preview = preview_frame(dark, SENSOR, visible, False, aids=FramingAids(ghost=ghost))
    image, scale, corner = (preview.detail, 1, (200, 100)) if visible else (preview.image, 4, 0)
    centre = (np.argwhere(image[..., 1] > 40).mean(0) + 0.5) * scale + corner
    assert centre == pytest.approx((520, 320), abs=0.6)
