import cv2
import numpy as np
import pytest

from stokeslab.calibration.photometry.chart import find_chart, patch_centres
from stokeslab.calibration.photometry.chart_colours import REFLECTANCES, chart_picture
from stokeslab.calibration.photometry.patches import measure_patches
from stokeslab.storage.outside.sources import read_image

CORNERS = np.array([(29.5, 27.5), (249.5, 27.5), (249.5, 159.5), (29.5, 159.5)])
# Dark skin, bluish green, black and white, as checked on overlays.
REAL = {
    "linear/color_target_sun.tif": [(48, 50), (548, 50), (549, 347), (50, 349)],
    "passport/referenceStrobo.png": [(188, 120), (389, 127), (393, 200), (177, 192)],
    "plantcv/source1_img.png": [(233, 166), (231, 272), (168, 271), (170, 165)],
    "plantcv/target_img.png": [(234, 170), (231, 276), (168, 274), (170, 169)],
}


def posed(picture, corners, turn_deg, scale=1.0, slant=0.0, side_px=400, background=0.2):
    turn = np.vstack([cv2.getRotationMatrix2D((0, 0), turn_deg, scale), (0, 0, 1)])
    centred = np.array([[1, 0, -picture.shape[1] / 2], [0, 1, -picture.shape[0] / 2], [0, 0, 1]])
    lean = np.array([[1, slant / 2, 0], [0, 1 - slant, 0], [0, slant / 300, 1]])
    warp = np.array([[1, 0, side_px / 2], [0, 1, side_px / 2], [0, 0, 1]]) @ turn @ lean @ centred
    image = cv2.warpPerspective(picture, warp, (side_px,) * 2, borderValue=(background,) * 3)
    return image, cv2.perspectiveTransform(np.array([corners], float), warp)[0]


@pytest.mark.parametrize(
    ("turn_deg", "scale", "slant"),
    [(0, 1, 0), (90, 0.3, 0), (180, 1, 0.4), (45, 0.6, 0.2), (250, 0.8, 0.5)],
)
def test_turned_and_slanted_charts_are_found(turn_deg, scale, slant):
    image, corners = posed(chart_picture(), CORNERS, turn_deg, scale, slant)
    assert np.abs(find_chart(image) - corners).max() < 1.5


@pytest.mark.parametrize(
    "render",
    [
        lambda image: (255 * image ** (1 / 2.2)).astype(np.uint8),
        lambda image: np.random.default_rng(0).poisson(image * (30, 90, 20)) + 64,
        lambda image: (image * 4).clip(0, 1).astype(np.float32),
        lambda image: (0.6 * image + 0.4 * image.mean(2, keepdims=True)) * 1e-4,
    ],
    ids=["gamma", "dim and green", "clipped", "washed out"],
)
def test_the_encoding_does_not_matter(render):
    image, corners = posed(chart_picture(), CORNERS, 200)
    assert np.abs(find_chart(render(image)) - corners).max() < 3


def test_other_grids_are_no_chart():
    random = np.random.default_rng(0)
    shuffled = chart_picture()
    for (x, y), colour in zip(
        patch_centres(CORNERS).astype(int), random.permutation(REFLECTANCES), strict=True
    ):
        shuffled[y - 19 : y + 21, x - 19 : x + 21] = colour
    chessboard = np.kron(np.indices((7, 9)).sum(0) % 2, np.ones((20, 20)))
    for image in (shuffled, np.dstack([chessboard] * 3), np.zeros((50, 70, 3))):
        assert find_chart(image) is None


def test_patches_are_measured_and_bad_ones_named():
    image = chart_picture()
    image[105:116, 60:85] += 0.2
    image[50:93, 184:226] = np.random.default_rng(0).normal(0, 0.005, (43, 42, 3))
    image[27, 29] = 50
    patches = measure_patches(image[:, :245], image[:, :245, 2] > 0.85, CORNERS)
    assert {at: reason for at, reason in enumerate(patches.rejected) if reason} == {
        **dict.fromkeys((5, 11, 17, 23), "outside the image"),
        10: "too dark",
        13: "glare or uneven",
        18: "clipped",
    }
    assert np.allclose(np.array(patches.means)[patches.usable], REFLECTANCES[patches.usable])


@pytest.mark.parametrize(
    "corners",
    [
        CORNERS[[2, 3, 0, 1]],
        CORNERS[[0, 2, 1, 3]],
        np.add(CORNERS, (44, 0)),
        np.add(CORNERS, 20),
        CORNERS * 0,
    ],
)
def test_corners_that_fit_no_chart_leave_no_usable_patch(corners):
    patches = measure_patches(chart_picture(), np.zeros((190, 280)), corners)
    assert not patches.usable.any()
    assert "the corners do not fit a chart" in patches.rejected


@pytest.mark.real_data
@pytest.mark.parametrize("name", REAL)
def test_real_charts_are_found_in_order_however_turned(real_data, name):
    image = np.ascontiguousarray(read_image(real_data / f"colorchecker-{name}"))
    found = find_chart(image)
    assert np.abs(found - REAL[name]).max() < 3
    greys = np.array(measure_patches(image, image[..., 0] * 0, found).means)[18:].sum(1)
    assert (np.diff(greys) < 0).all()
    for turn_deg in (90, 180, 305):
        turned, corners = posed(image, REAL[name], turn_deg, side_px=740)
        assert np.abs(find_chart(turned) - corners).max() < 4


@pytest.mark.real_data
def test_the_cut_chart_is_used_in_part(real_data):
    image = read_image(real_data / "colorchecker-plantcv/source2_img.png")
    found = find_chart(image)
    assert np.abs(found[[0, 3]] - [(256, 167), (135, 166)]).max() < 3
    patches = measure_patches(image, image.max(2) >= 250, found)
    assert np.flatnonzero(~patches.usable).tolist() == [5, 11, 17, 23]


@pytest.mark.real_data
def test_a_small_slanted_chart_is_placed_precisely(real_data):
    name = "plantcv/source1_img.png"
    image = np.ascontiguousarray(read_image(real_data / f"colorchecker-{name}"))
    small, corners = posed(image, REAL[name], 310, 0.65, 0.32, side_px=900, background=220)
    assert np.abs(find_chart(small) - corners).max() < 1.2
