from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import patch_errors, rig_views, small_rig

from stokeslab.acquisition import open_rig
from stokeslab.core import Exposure, InputError, RigCalibration, Settings
from stokeslab.core.control import VirtualClock
from stokeslab.core.frames import RawFrame, SensorFormat
from stokeslab.core.rig import FrameSet
from stokeslab.reconstruction import reconstruct
from stokeslab.reconstruction.rig.preview import QuickReconstruction
from stokeslab.reconstruction.rig.preview_size import LONGEST_S, PreviewSize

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


@pytest.mark.parametrize("maps_px, width_px", [(1024, 515), (512, 515), (256, 257)])
def test_the_preview_gives_back_what_was_planted(world, maps_px, width_px):
    maps = QuickReconstruction(world.calibration()).maps(streamed(world), maps_px)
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


def test_a_still_scene_keeps_its_match_but_not_its_light(world):
    quick = QuickReconstruction(world.calibration())
    first, second = (quick.maps(replace(streamed(world), time_s=0)) for _ in range(2))
    assert np.array_equal(first.disparity, second.disparity)
    assert not np.array_equal(first.stokes, second.stokes)


def test_the_range_is_searched_again_only_once_something_has_moved():
    searches = []
    quick = QuickReconstruction(RigCalibration.ideal((120, 320), 400, 0.04), defer=searches.append)
    counts = []
    for disparity_px, time_s in ((8, 0), (8, 6), (8, 12), (9, 13)):
        quick.maps(wall_at(disparity_px, time_s))
        counts.append(len(searches))
    assert counts == [0, 0, 0, 1]


def test_a_small_thing_that_moves_is_matched_at_once():
    quick = QuickReconstruction(RigCalibration.ideal((120, 320), 400, 0.04))
    quick.maps(far := wall_at(8, 0))
    for frame, near in zip(far.frames, wall_at(10, 0).frames, strict=True):
        frame.pixels[40:80, 130:190] = near.pixels[40:80, 130:190]
    disparity = quick.maps(replace(far, time_s=0.1)).disparity
    assert np.median(disparity[26:34, 76:84]) == pytest.approx(10, abs=0.3)
    assert np.median(disparity) == pytest.approx(8, abs=0.3)


def test_the_width_may_change_from_one_set_to_the_next():
    quick = QuickReconstruction(RigCalibration.ideal((120, 320), 400, 0.04))
    for width_px in (160, 80, 160):
        maps = quick.maps(wall_at(8, 0), width_px)
        assert maps.dolp.shape[1] == width_px
        assert np.median(maps.depth) == pytest.approx(2, rel=0.05)


def widths_over(duration_s, size, clock, usual_s):
    """The width of each map, on a machine that takes `usual_s(width)` for 512 × 375 pixels."""
    widths_px, end_s = [], clock.now_s() + duration_s
    while clock.now_s() < end_s:
        with size.timed() as width_px:
            clock.sleep(taken_s := usual_s(width_px) * (0.2 + 0.8 * (width_px / 512) ** 2))
        clock.sleep(1 / 15 - taken_s)
        widths_px.append(width_px)
    return widths_px


@pytest.mark.parametrize(
    "cores, usual_s, width_px",
    [
        (2, 0.005, 512),
        (4, 0.005, 682),
        (8, 0.005, 1024),
        (8, 0.02, 682),
        (8, 0.04, 512),
        (2, 0.08, 409),
        (8, 0.11, 341),
        (2, 1.0, 256),
    ],
)
def test_the_width_settles_at_what_the_machine_keeps_up_with(cores, usual_s, width_px):
    size = PreviewSize(clock := VirtualClock(), cores)
    widths_over(10, size, clock, lambda _: usual_s)
    assert set(widths_over(120, size, clock, lambda _: usual_s)) == {width_px}


def test_a_busy_spell_shrinks_the_maps_only_while_it_lasts():
    size = PreviewSize(clock := VirtualClock(), 2)
    widths_over(1, size, clock, lambda _: 5)  # one map waits for compiling
    assert set(widths_over(2, size, clock, lambda _: 0.03)) == {512}
    assert widths_over(1.5, size, clock, lambda _: 0.11)[-1] == 341
    assert widths_over(2, size, clock, lambda _: 0.03)[-1] == 512


def test_a_width_that_keeps_failing_is_tried_ever_less_often():
    size = PreviewSize(clock := VirtualClock(), 4)
    widths_px = widths_over(600, size, clock, lambda width: 0.02 if width == 512 else LONGEST_S)
    assert 0 < widths_px.count(682) < 0.005 * len(widths_px)


def test_a_set_of_another_size_is_refused():
    with pytest.raises(InputError, match="320 × 120 px"):
        QuickReconstruction(RigCalibration.ideal((120, 200), 400, 0.04)).maps(wall_at(8, 0))
