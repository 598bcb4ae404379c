"""Raw frames of polarization cameras, as people save them."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from doubles.polarization_camera import photograph

from stokeslab.storage import open_stack, read_maps

Y, X = np.indices((67, 97))
LIGHT = 3000 + 800 * np.sin(X / 9) * np.cos(Y / 11)
COLOURS = LIGHT[..., None] * (0.8, 1, 0.4)
OUTPUT = "-o", "maps.h5", "--no-pictures", "--force", "--json"


def assert_planted(path="maps.h5", aolp_deg=30):
    maps = read_maps(path)
    assert maps.valid.mean() > 0.99
    assert np.median(maps.dolp) == pytest.approx(0.4, abs=0.005)
    assert np.degrees(np.median(maps.aolp)) == pytest.approx(aolp_deg, abs=0.5)
    return maps


@pytest.mark.parametrize(
    ("name", "save", "options"),
    [
        ("12 bits.PNG", cv2.imwrite, ()),
        ("16 bits.tif", lambda name, raw: tifffile.imwrite(name, raw * 16 + 800), ("--black", 800)),
        ("grey.bmp", lambda name, raw: cv2.imwrite(name, np.uint8(np.dstack([raw] * 3) / 16)), ()),
        ("floats.npy", lambda name, raw: np.save(name, raw / 4095), ()),
    ],
)
def test_a_mono_frame_gives_the_planted_maps(run, name, save, options):
    save(name, photograph(LIGHT, 0.4, 30))
    assert run("stokes", name, "--mosaic", "Mono", *options, *OUTPUT)["verdict"] == "keep"
    assert_planted()


@pytest.mark.parametrize(("left_px", "options"), [(0, ()), (2, ("--bayer", "grbg"))])
def test_a_colour_frame_keeps_its_colours(run, left_px, options):
    cv2.imwrite("raw.png", photograph(COLOURS, 0.4, 30)[:, left_px:])
    assert run("stokes", "raw.png", "--mosaic", "color", *options, *OUTPUT)["verdict"] == "keep"
    assert assert_planted().stokes[0].mean((0, 1)) == pytest.approx(COLOURS.mean((0, 1)), rel=0.01)
    stack = open_stack("raw.png", mosaic="colour")
    assert stack.read_frame(3).shape == stack.frame_shape == (67, 97 - left_px, 3)


def test_the_frames_of_a_folder_are_scenes_or_repeats(run):
    Path("in").mkdir()
    for seed, (name, aolp_deg) in enumerate((("cup", 120), ("mug_1", 30), ("mug_2", 30))):
        cv2.imwrite(f"in/{name}.png", photograph(LIGHT, 0.4, aolp_deg, seed))
    command = "stokes", "in", "--mosaic", "mono", *OUTPUT
    assert "cup, mug_1, mug_2" in run(*command, exit_code=1)["error"]
    run(*command, "--all-scenes")
    assert_planted("maps-cup.h5", 120)
    run(*command, "--glob", "mug*", "--repeats")
    single = np.median(assert_planted("maps-mug_1.h5").aolp_error)
    averaged = np.median(assert_planted().aolp_error)
    assert averaged / single == pytest.approx(0.5**0.5, abs=0.07)


def test_a_missing_or_wrong_kind_is_named(run):
    cv2.imwrite("mono.png", photograph(LIGHT, 0.4, 30))
    cv2.imwrite("colour.png", photograph(COLOURS, 0.4, 30))
    cv2.imwrite("bayer.png", np.uint16(COLOURS[Y, X, Y % 2 + X % 2]))
    cv2.imwrite("developed.png", np.uint16(COLOURS))
    for kind in ("mono", "colour"):
        refusal = run("stokes", f"{kind}.png", *OUTPUT, exit_code=1)
        assert f"{kind} polarization camera" in refusal["error"] and "--mosaic" in refusal["remedy"]
    for name, kind, verdict, words in (
        ("colour", "mono", "retake", "is a colour mosaic"),
        ("mono", "colour", "check", "no colour filters"),
        ("bayer", "mono", "retake", "Bayer mosaic"),
    ):
        result = run("stokes", f"{name}.png", "--mosaic", kind, *OUTPUT)
        assert (result["verdict"], words in result["findings"][-1]["message"]) == (verdict, True)
    # A real sensor's diagonals differ a little, which is all that shows in unpolarized light.
    cv2.imwrite("dim.png", photograph(LIGHT / 20 * (1 + 0.04 * ((X + Y) % 2)), 0, 0))
    assert run("stokes", "dim.png", "--mosaic", "mono", *OUTPUT)["verdict"] == "keep"
    for words, cause in (
        (("developed.png", "--mosaic", "colour"), "no raw mosaic"),
        (("mono.png", "--mosaic", "mono", "--angles", "0,45,90,135"), "own four angles"),
        (("mono.png", "--mosaic", "sony"), "'mono' or 'colour'"),
    ):
        assert cause in run("stokes", *words, *OUTPUT, exit_code=1)["error"]


@pytest.mark.real_data
def test_a_headlamp_reflects_light_polarized_along_its_ridge(run, real_data):
    """The ridge rises to the right by about 20°, which clockwise angles would turn into 160°."""
    path = real_data / "polarization-camera-mosaics" / "carlight.png"
    assert run("stokes", path, "--mosaic", "colour", *OUTPUT)["verdict"] == "keep"
    _, s1, s2 = read_maps("maps.h5").stokes[:, 255:280, 150:260].sum((1, 2, 3))
    assert np.degrees(np.arctan2(s2, s1)) / 2 == pytest.approx(20, abs=10)
