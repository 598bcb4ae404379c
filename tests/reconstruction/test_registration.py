"""Undoing what the polarizer's glass does to the image, in sweeps and in the rig's ground truth."""

import cv2
import numpy as np
import pytest
from helpers import quick_rig, small_settings, small_world, take_sweep

from stokeslab.acquisition import open_rig, take_ground_truth
from stokeslab.core import Imperfections, StackInfo
from stokeslab.core.control import NO_CONTROL, NO_PROGRESS
from stokeslab.export.processing.inspection import inspect_file
from stokeslab.reconstruction import aligned_rgb, fit_stack
from stokeslab.reconstruction.registration import CellImage, register
from stokeslab.storage import read_maps, write_maps

SIDE_PX = 160
GLASS = Imperfections.ideal(glass_scale=0.025, glass_shift_px=0.1, bad_pixel_share=1e-4)


def worst_px(world, info, step=1):
    """Aligns a frame whose pixels hold the place where the maps show the same point."""
    along = (np.arange(SIDE_PX // step) + 0.5) * step - SIDE_PX / 2
    places, glass = np.dstack(np.meshgrid(along, along)), world.unit.glass
    shown = (places + glass.shift_px) * (1 + glass.scale)
    errors = np.linalg.norm(aligned_rgb(shown, info, 1 / step) - places, axis=-1)
    return errors[4:-4, 4:-4].max()


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    world = small_world(1, SIDE_PX, imperfections=GLASS)
    path = tmp_path_factory.mktemp("glass") / "a.h5"
    return world, take_sweep(path, world=world, settings=small_settings(SIDE_PX))


def test_the_glass_is_undone_without_a_finding_in_corrected_and_plain_maps(swept):
    world, result = swept
    assert worst_px(world, StackInfo()) > 2.5
    for maps in (read_maps(result.maps_path), fit_stack(result.capture, correct=False)):
        assert max(worst_px(world, maps.info, step) for step in (1, 2)) < 0.3
        assert not [found for found in maps.info.findings if found.code.startswith("rgb-")]
        assert "rgb_right_px" not in (maps.info.corrections or {})


def test_maps_that_were_stored_without_a_placement_get_it_when_opened(swept):
    world, result = swept
    path = result.maps_path.with_name("older.maps.h5")
    write_maps(path, result.maps.with_info(rgb_placement=None))
    assert worst_px(world, inspect_file(path, NO_PROGRESS, NO_CONTROL).maps.info) < 0.3


def waves(scale, right_px, turn_deg, contrast, textured_px, noise_seed):
    """A 400 px image of a pattern that is known between the pixels, with noise and bad pixels."""
    random, along = np.random.default_rng(0), np.arange(400) - 199.5
    z = (along[None] - right_px - 1j * along[:, None]) / (1 + scale)
    z = z * np.exp(-1j * np.radians(turn_deg))
    pattern = sum(
        np.sin(kx * z.real + ky * z.imag + 9 * phase)
        for kx, ky, phase in random.uniform(-0.5, 0.5, (8, 3))
    )
    reach = np.clip((textured_px - 200 - np.maximum(z.real, z.imag)) / 8, 0, 1)
    level = 1000 * np.exp(contrast * pattern * reach / 2)
    level += np.random.default_rng(noise_seed).normal(0, 5, level.shape)
    level[tuple(random.integers(400, size=(2, 40)))] = 3000
    return CellImage(level.astype(np.float32), np.zeros(level.shape, np.float32))


@pytest.mark.parametrize(
    ("contrast", "textured_px", "right_px", "turn_deg"),
    [(0.01, 500, 0.3, 0), (0.3, 110, 0.3, 0), (0.3, 500, 14, 0.3)],
    ids=["faint", "one corner", "knocked"],
)
def test_scale_shift_and_turn_are_found(contrast, textured_px, right_px, turn_deg):
    pair = (
        (0, 0, 0, contrast, textured_px, 1),
        (-0.005, right_px, turn_deg, contrast, textured_px, 2),
    )
    found = register(*(waves(*each) for each in pair), (400, 400), 1)
    true = cv2.getRotationMatrix2D((199.5, 199.5), turn_deg, 0.995) + np.outer(
        [right_px, 0], [0, 0, 1]
    )
    corners = np.array([[0, 0, 1], [399, 0, 1], [0, 399, 1], [399, 399, 1]]).T
    assert np.hypot(*((found.matrix((400, 400)) - true) @ corners)).max() < 0.15


def test_noise_and_bad_pixels_alone_give_no_placement():
    assert register(waves(0, 0, 0, 0, 0, 1), waves(0, 0, 0, 0, 0, 2), (400, 400), 1) is None


def test_a_ground_truth_is_rescaled_onto_its_shot(tmp_path):
    world = quick_rig(200, imperfections=Imperfections.ideal(glass_scale=0.02))
    with open_rig(simulator=world) as bench:
        take_ground_truth(bench, tmp_path / "a.h5")
    truth = read_maps(tmp_path / "a.truth.h5")
    said = {finding.code: finding.message for finding in truth.info.findings}
    reach_px = float(said["registered"].split("up to ")[1].split()[0])
    assert reach_px == pytest.approx(0.01 * np.hypot(*truth.valid.shape), abs=0.3)
    assert "changed" not in said
