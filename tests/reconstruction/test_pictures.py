import cv2
import matplotlib
import numpy as np
import pytest
from helpers import angle_error_deg, malus_stack

from stokeslab.reconstruction import fit_frames
from stokeslab.reconstruction.display.canvas import Canvas, drawable
from stokeslab.reconstruction.display.colours import colour_table
from stokeslab.reconstruction.display.layers import downscale, layer_names, map_layer
from stokeslab.reconstruction.display.pictures import aolp_wheel, bar_ticks, picture_png

ANGLES = [0, 45, 90, 135]


@pytest.mark.parametrize("axis_deg", [10, 45, 100, 160])
def test_the_wheel_shows_each_angle_in_its_own_direction(axis_deg):
    maps = fit_frames(malus_stack(ANGLES, np.zeros((2, 2)), 100, axis_deg), ANGLES)
    row = round(100 - 97 * np.sin(np.radians(axis_deg)))
    column = round(100 + 97 * np.cos(np.radians(axis_deg)))
    on_wheel = aolp_wheel(201)[row, column, :3].astype(int)
    assert np.abs(map_layer(maps, "aolp").image[0, 0] - on_wheel).max() < 12


def test_shrinking_averages_stokes_values_not_angles():
    axes_deg = np.tile([2.0, 178.0], (4, 2))
    maps = fit_frames(malus_stack(ANGLES, np.zeros((4, 4)), 100, axes_deg), ANGLES)
    assert angle_error_deg(np.degrees(downscale(maps, 2).aolp), 0).max() < 0.01


@pytest.mark.parametrize("shape", [(1, 1), (3, 400), (300, 2, 3)])
def test_any_shape_and_a_black_scene_can_be_drawn(shape):
    maps = fit_frames(np.zeros((4, *shape), np.uint8), ANGLES)
    png = picture_png([map_layer(maps, name) for name in layer_names(maps)], r"$\bad{", 150)
    assert cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR).std() > 10


@pytest.mark.parametrize("name", ["viridis", "magma", "cividis", "plasma", "turbo_r", "RdBu_r"])
def test_the_colour_maps_are_those_that_matplotlib_knows(name):
    known = matplotlib.colormaps[name](np.arange(256), bytes=True)[:, :3]
    assert np.abs(colour_table(name).astype(int) - known).max() <= 1


def test_a_png_holds_the_canvas_exactly_and_text_may_leave_it():
    canvas = Canvas(1, 0.5, 100)
    canvas.paste(np.random.default_rng(0).integers(0, 256, (30, 200, 3), np.uint8), 0.1, 0.1)
    canvas.write("Past both of its edges", 0.5, 0.02, 20, "mm")
    decoded = cv2.imdecode(np.frombuffer(canvas.png(), np.uint8), cv2.IMREAD_COLOR)
    assert np.array_equal(decoded[..., ::-1], canvas.pixels)
    assert canvas.pixels[:5].min() == 0
    assert drawable("é 45° ± µ\n杯") == "é 45° ± µ??"


@pytest.mark.parametrize(
    ("low", "high"),
    [(0, 1), (0, 0.002), (-1073, 1073), (0.61, 0.6161), (0, 4e12), (-3e-11, 3e-11), (0, 0.2)],
)
def test_a_bars_labels_stand_at_their_values(low, high):
    ticks = bar_ticks(low, high, 9)
    assert 4 <= len(ticks) <= 10
    for share, label in ticks.items():
        assert (float(label.replace("−", "-")) - low) / (high - low) == pytest.approx(share)
