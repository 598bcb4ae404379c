import cv2
import numpy as np
import pytest

from stokeslab.core import SensorFormat
from stokeslab.reconstruction.display.framing import preview_frame, sharpness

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
