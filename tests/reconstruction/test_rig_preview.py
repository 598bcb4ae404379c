import cv2
import numpy as np
import pytest
from helpers import patch_errors, rig_views, small_rig

from stokeslab.acquisition import open_rig
from stokeslab.core import Exposure, InputError, RigCalibration, Settings
from stokeslab.core.frames import RawFrame, SensorFormat
from stokeslab.core.rig import FrameSet
from stokeslab.reconstruction import reconstruct
from stokeslab.reconstruction.rig import preview
from stokeslab.reconstruction.rig.preview import QuickReconstruction

EXPOSURE = Exposure(exposure_us=40_000)


@pytest.fixture(scope="module")
def world():
    return small_rig(1030)


def streamed(world, exposure_us=40_000):
    settings = Settings().changed(rig={"exposure_us": exposure_us, "left_exposure_ratio": 1.3})
    with open_rig(settings, world) as bench:
        bench.apply(settings.rig)
        return bench.rig.preview()


def wall_at(disparity_px, time_s):
    texture = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(120, 320)), (0, 0), 2)
    images = [
        passed * np.roll(120 + 200 * texture, way * disparity_px, 1).clip(20, 240)
        for way, passed in ((1, 0.5), (0, 1), (-1, 0.5))
    ]
    frames = tuple(RawFrame(image.astype(np.uint8), 0, 0, EXPOSURE) for image in images)
    return FrameSet(frames, SensorFormat(bayer="RGGB", black_dn=0, white_dn=255), (0, 0, 0), time_s)


@pytest.mark.parametrize("maps_px, width_px", [(512, 515), (256, 257)])
def test_the_preview_gives_back_what_was_planted(world, maps_px, width_px, monkeypatch):
    monkeypatch.setattr(preview, "MAPS_WIDTH_PX", maps_px)
    maps = QuickReconstruction(world.calibration()).maps(streamed(world))
    assert maps.dolp.shape[1] == width_px
    aolp_deg, dolp, grey = patch_errors(world, maps)
    assert (aolp_deg < 1, dolp < 0.02, grey < 0.02) == (True, True, True), (aolp_deg, dolp, grey)
    true_m = cv2.resize(world.truth(EXPOSURE).depth_m, maps.dolp.shape[::-1])
    assert np.median(np.abs(maps.depth / true_m - 1)) < 0.05
    assert not maps.confidence[~maps.valid].any()


def test_the_preview_and_the_shot_agree_on_even_surfaces(world):
    quick = QuickReconstruction(world.calibration()).maps(streamed(world))
    shot = reconstruct(rig_views(world), world.calibration())
    for patch in world.scene.patches:
        means = []
        for maps in (quick, shot):
            s0, s1, s2 = (plane[patch.window(*maps.dolp.shape)].mean() for plane in maps.stokes)
            means.append(complex(s1, s2) / s0)
        assert abs(means[0] - means[1]) < 0.01, (patch, means)


def test_the_bits_that_the_stream_drops_do_not_polarize_a_dim_scene(world):
    maps = QuickReconstruction(world.calibration()).maps(streamed(world, 12_000))
    grey = world.scene.patches[-1].window(*maps.dolp.shape)
    s0, s1, s2 = (plane[grey].mean() for plane in maps.stokes)
    assert s0 < 30
    assert np.hypot(s1, s2) / s0 < 0.01


def test_a_scene_that_leaves_the_range_is_found_again_before_the_regular_survey():
    quick = QuickReconstruction(RigCalibration.ideal((120, 320), 400, 0.04))
    found_px = [
        np.median(quick.maps(wall_at(disparity_px, time_s)).disparity)
        for disparity_px, time_s in ((8, 0), (48, 0.1), (48, 1.5))
    ]
    assert found_px[0] == pytest.approx(8, abs=0.3)
    assert found_px[1] < 30  # the range was kept
    assert found_px[2] == pytest.approx(48, abs=0.3)


def test_a_set_of_another_size_is_refused():
    with pytest.raises(InputError, match="320 × 120 px"):
        QuickReconstruction(RigCalibration.ideal((120, 200), 400, 0.04)).maps(wall_at(8, 0))
