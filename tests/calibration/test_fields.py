import numpy as np
import pytest
from helpers import quick_rig

from stokeslab.calibration.photometry.fields import (
    FieldSample,
    sample_field,
    solve_dark,
    solve_flat,
)
from stokeslab.core.errors import InputError
from stokeslab.core.frames import Exposure, SensorFormat
from stokeslab.drivers.simulated.targets import card_scene, even_scene


@pytest.fixture
def world():
    world = quick_rig()
    world.scene = even_scene()
    return world


def frame(world, exposure_us=50_000, index=0):
    return world.expose(index, world.whole, Exposure(exposure_us=exposure_us))


def sample(world, exposure_us=50_000, index=0, count=2):
    frames = [frame(world, exposure_us, index) for _ in range(count)]
    return sample_field(frames, world.sensor_format)


def test_the_dark_level_is_recovered_despite_hot_pixels(world):
    world.capped = {"left"}
    pixels = frame(world)
    pixels[np.random.default_rng(0).random(pixels.shape) < 0.005] = 65520
    hot = sample_field([pixels], world.sensor_format)
    grid, check = solve_dark(sample(world, 100), hot, "left")
    assert check.status == "ok"
    for found in (grid, solve_dark(hot, hot, "left")[0]):
        assert np.abs(np.array(found) - world.calibration().cameras[0].dark_dn[0][0]).max() < 2


def test_a_sloping_dark_level_reaches_the_edges_and_leaves_the_flat():
    sensor = SensorFormat(bayer="GBRG", black_dn=100, white_dn=4095)
    slope = np.tile(np.linspace(96, 104, 200), (150, 1))
    capped = sample_field([slope], sensor)
    dark, _ = solve_dark(capped, capped, "left")
    assert np.array(dark)[:, [0, -1]].mean((0, 2)) == pytest.approx([96, 104], abs=0.05)
    flat, _ = solve_flat(sample_field([slope + 500], sensor), dark, "left")
    assert np.abs(np.array(flat) - 1).max() < 1e-3


def test_a_cap_left_off_and_a_faint_leak_are_named(world):
    lit = sample(world, 10_000)
    check = solve_dark(lit, lit, "left camera")[1]
    assert check.status == "fail"
    assert "left camera" in check.detail
    assert "cap seems to be off" in check.detail
    world.lamp = 0.001
    check = solve_dark(sample(world, 100), sample(world, 500_000), "left camera")[1]
    assert check.status == "fail"
    assert "light leaks" in check.detail


def test_a_leak_in_one_corner_shows_in_a_single_exposure(world):
    world.capped = {"left"}
    pixels = frame(world)
    pixels[:40, :40] += 400
    leaky = sample_field([pixels], world.sensor_format)
    assert "uneven" in solve_dark(leaky, leaky, "left")[1].detail


@pytest.mark.parametrize("index", range(3))
def test_the_flat_is_right_to_the_corners(world, index):
    truth = world.calibration().cameras[index]
    frames = [frame(world, index=index) for _ in range(4)]
    for pixels in frames:
        pixels[::17, ::19] = 65520
    flat, check = solve_flat(sample_field(frames, world.sensor_format), truth.dark_dn, "one")
    assert check.status == "ok"
    assert flat[12][16] == (1, 1, 1)
    assert np.abs((np.array(flat) / truth.flat).mean(2) - 1).max() < 0.004


def test_colour_shading_stays_in_its_own_channel():
    pixels = np.full((120, 160), 2000.0)
    pixels[1::2, 1::2] *= np.linspace(0.9, 1.1, 80)
    sensor = SensorFormat(bayer="BGGR", black_dn=0, white_dn=4095)
    flat, _ = solve_flat(sample_field([pixels], sensor), None, "one")
    assert flat[0][-1] == pytest.approx((1.1, 1, 1), abs=0.002)


@pytest.mark.parametrize(
    ("exposure_us", "scene", "words"),
    [
        (300_000, even_scene(), "clipped"),
        (2000, even_scene(), "too dark"),
        (50_000, card_scene(np.full((2, 2), 0.5), (2, 2), (0.8, 0, 1)), "not even"),
        (50_000, card_scene(np.random.default_rng(0).uniform(0.3, 0.6, (99, 99)), (1, 1)), "even"),
    ],
)
def test_bad_flat_fields_are_refused(world, exposure_us, scene, words):
    world.scene = scene
    check = solve_flat(sample(world, exposure_us), None, "left camera")[1]
    assert check.status == "fail"
    assert words in check.detail


def test_a_sample_is_small_and_survives_json(world):
    taken = sample(world)
    text = taken.model_dump_json()
    assert len(text) < 40_000
    assert FieldSample.model_validate_json(text) == taken
    with pytest.raises(InputError, match="one size"):
        sample_field([frame(world), frame(world)[2:]], world.sensor_format)
