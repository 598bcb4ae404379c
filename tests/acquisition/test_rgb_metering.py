"""The RGB frame's exposure, with and without a camera's automatics."""

import numpy as np
import pytest
from helpers import small_settings, small_world, take_sweep

from stokeslab.acquisition import open_bench, retake_rgb
from stokeslab.core import Imperfections
from stokeslab.storage import Capture


def dark_cloth(auto_exposure=True, **others):
    imperfections = Imperfections.ideal(auto_exposure=auto_exposure, **others)
    return small_world(layout="dark-cloth", fixed_film=False, imperfections=imperfections)


@pytest.mark.parametrize("auto_exposure", [True, False])
def test_a_bright_object_on_dark_cloth_is_well_exposed_in_every_colour(tmp_path, auto_exposure):
    world = dark_cloth(auto_exposure, bad_pixel_share=1e-4)
    capture = take_sweep(tmp_path / "a.h5", world=world, settings=small_settings(angles=4)).capture
    frame = capture.read_rgb()
    assert max(frame.exposure.white_balance) > 1.3
    assert 0.4 * 4095 < frame.pixels[~world.sensor.bad_pixels(capture.header.region)].max() < 4014


def test_the_automatics_exposure_is_cut_to_whole_periods_of_mains_flicker(tmp_path):
    world = small_world(layout="unpolarized", imperfections=Imperfections.ideal(auto_exposure=True))
    world.lamp, settings = 0.3, small_settings(angles=4, mains_hz=60)
    settings = settings.changed(camera={"exposure_us": 50_000})
    frame = take_sweep(tmp_path / "a.h5", world=world, settings=settings).capture.read_rgb()
    half_periods = frame.exposure.exposure_us * 120e-6
    assert half_periods >= 1 and half_periods == pytest.approx(round(half_periods), abs=0.01)


def test_a_frame_that_clips_at_the_shortest_exposure_is_kept(tmp_path):
    world = dark_cloth()
    path = take_sweep(
        tmp_path / "a.h5", world=world, settings=small_settings(angles=4)
    ).capture.path
    world.lamp = 1e4
    with open_bench(simulator=world) as bench:
        assert retake_rgb(bench, path)
    frame = Capture(path).read_rgb()
    assert frame.exposure.exposure_us == 30 and np.mean(frame.pixels == 4095) > 0.02
