from dataclasses import replace

import numpy as np
import pytest
from helpers import angle_error_deg, patch_errors, small_rig

from stokeslab.core.errors import CancelledError, InputError
from stokeslab.drivers.simulated.studio import layout
from stokeslab.drivers.simulated.studio.camera import photograph
from stokeslab.reconstruction import reconstruct
from stokeslab.training.scenes.shots import make_scene, studio_shot
from stokeslab.training.sets import write_scenes


def shares(light):
    xx, yy, xy = light.sum(-1)
    return (xx - yy + 2j * xy) / (xx + yy)


def black_table(roll_deg):
    """Smooth, under an even sky, and seen at Brewster's angle."""
    studio = layout.arrange_studio(1)
    table, lamps = studio.things[:1].copy(), studio.lamps.copy()
    table["material"], table["colours"], table["index"] = layout.PLASTIC, 0, 1.5
    table["roughness"], lamps["light"] = 0.01, 0
    ahead, roll = np.array([0, -1, 1.5]), np.radians(roll_deg)
    right, up, ahead = layout.facing(ahead)
    axes = [np.cos(roll) * right + np.sin(roll) * up, np.cos(roll) * up - np.sin(roll) * right]
    studio = replace(studio, things=table, lamps=lamps, sky=np.ones((2, 3), np.float32))
    return photograph(studio, -ahead / 2, np.array([*axes, ahead]), (16, 16), 4000)[:, 8, 8]


@pytest.mark.parametrize("roll_deg", [0, 20])
def test_glare_at_brewsters_angle_swings_along_the_table(roll_deg):
    light = black_table(roll_deg)
    assert abs(shares(light)) > 0.99
    assert angle_error_deg(np.angle(shares(light), True) / 2, -roll_deg) < 0.3
    assert light[0] + light[1] == pytest.approx((1.25 / 3.25) ** 2 / 2, rel=0.02)


@pytest.mark.parametrize("seed", [10_001, 10_013])
def test_the_classical_method_recovers_a_scenes_truth(seed):
    shot = make_scene(seed, 160)
    maps, truth = reconstruct(shot.views, shot.calibration, "refined"), shot.truth
    polarized = truth.valid & maps.valid & (truth.dolp > 0.15)
    assert polarized.sum() > 300
    assert np.median(angle_error_deg(*np.degrees([maps.aolp, truth.aolp]))[polarized]) < 3
    assert np.median(np.abs(maps.dolp - truth.dolp)[polarized]) < 0.04


def test_the_simulated_rigs_scene_carries_its_films_truth():
    shot, world = make_scene(19, 160), small_rig(160, seed=19)
    assert max(patch_errors(world, shot.truth)) < 0.5
    aolp_deg, dolp, grey = patch_errors(world, reconstruct(shot.views, shot.calibration, "refined"))
    assert (aolp_deg < 2, dolp < 0.05, grey < 0.03) == (True,) * 3, (aolp_deg, dolp, grey)


def test_a_seed_fixes_the_scene_and_the_baseline_moves_only_the_sides():
    first, again, wider = (studio_shot(7, 64, baseline_m) for baseline_m in (0.036, 0.036, 0.044))
    assert np.array_equal(first.views.images, again.views.images)
    assert np.array_equal(first.truth.stokes, wider.truth.stokes)
    assert not np.array_equal(first.views.images[0], wider.views.images[0])


def test_a_set_survives_a_bad_scene_and_an_interrupt(tmp_path):
    def make(seed):
        if seed in (17, 19):
            raise InputError("No texture.") if seed == 17 else CancelledError
        return make_scene(seed, 64)

    made = write_scenes(tmp_path / "set", range(16, 30), make)
    assert [(sample.name, sample.split, sample.simulated) for sample in made.samples] == [
        ("scene-16", "validation", True),
        ("scene-18", "train", True),
    ]


def test_mitsuba_sees_the_same_scene_and_the_same_polarization():
    pytest.importorskip("mitsuba", reason="Mitsuba comes with the extra 'render'")
    from stokeslab.training.scenes.mitsuba_camera import MitsubaCamera

    studio = layout.arrange_studio(1)
    studio.things["colours"] = studio.things["colours"].mean(1, keepdims=True)
    view = studio, studio.eye, studio.axes, (24, 32), 40
    ours, theirs = photograph(*view), MitsubaCamera("scalar_spectral_polarized", 128)(*view)
    levels = [(light[0] + light[1]).sum(-1) for light in (ours, theirs)]
    assert np.median(np.abs(np.log(levels[0] / levels[1]))) < 0.15
    polarized = np.abs(shares(theirs)) > 0.1
    assert np.median(np.abs(np.angle(shares(ours) / shares(theirs), True))[polarized]) / 2 < 2
    assert np.median(np.abs(shares(ours) - shares(theirs))) < 0.03
