import numpy as np
import pytest
from helpers import angle_error_deg, malus_stack, small_world

from stokeslab.core import Exposure, InputError, Region
from stokeslab.core.stack import Levels
from stokeslab.drivers.simulated.scene import FOCAL_PER_SIDE
from stokeslab.reconstruction import StreamingFit, fit_frames, shape_cues
from stokeslab.reconstruction.sweep import fit
from stokeslab.reconstruction.sweep.fit import RefittedValues

UNEVEN_DEG = [0, 10, 25, 45, 70, 80, 120]


def even(count):
    return np.arange(count) * 180 / count


def counted(angles_deg, shape, dolp, light=3000.0):
    """Photons as they are counted, of light polarized at 20°."""
    level = np.full(shape, light)
    mean = malus_stack(angles_deg, (1 - dolp) * level, dolp * level, 20)
    return np.random.default_rng(1).poisson(mean).astype(np.uint16)


def held(difference, error):
    return np.mean(np.abs(difference) <= 1.96 * error)


@pytest.mark.parametrize("angles_deg", [even(4), even(5), UNEVEN_DEG, even(40)])
@pytest.mark.parametrize("channels, bayer", [((), None), ((3,), None), ((), "GRBG")])
@pytest.mark.parametrize("dolp", [0.2, 0.9])
def test_intervals_hold_the_truth(angles_deg, channels, bayer, dolp):
    maps = fit_frames(counted(angles_deg, (130, 100, *channels), dolp), angles_deg, bayer=bayer)
    truth = 3000 * np.array([1, dolp * np.cos(np.radians(40)), dolp * np.sin(np.radians(40))])
    shares = [
        held((maps.stokes[index] - truth[index]).sum(-1), maps.stokes_error[..., index])
        for index in range(3)
    ]
    shares.append(held(maps.dolp_unbiased - dolp, maps.dolp_error))
    shares.append(held(angle_error_deg(np.degrees(maps.aolp), 20), np.degrees(maps.aolp_error)))
    assert shares == pytest.approx([0.95] * 5, abs=0.02)


def test_noise_that_does_not_grow_with_light_is_told_from_shot_noise():
    light = np.tile(np.linspace(500, 3500, 100), (100, 1))
    frames = malus_stack(even(24), 0.1 * light, 0.9 * light, 20)
    frames += np.random.default_rng(0).normal(0, 6, frames.shape)
    maps = fit_frames(frames, even(24), white_dn=4095)
    assert held(maps.dolp_unbiased - 0.9, maps.dolp_error) == pytest.approx(0.95, abs=0.02)


def test_the_border_of_a_mosaic_has_its_own_larger_errors():
    maps = fit_frames(counted(even(24), (2, 4000), 0.3), even(24), bayer="RGGB")
    assert held(maps.stokes[0].sum(-1) - 9000, maps.stokes_error[..., 0]) == pytest.approx(
        0.95, abs=0.02
    )


def test_weak_polarization_loses_its_bias_and_none_has_no_angle():
    noise = np.sqrt(2 / 24 / 1500)
    weak = fit_frames(counted(even(24), (100, 100), 2 * noise), even(24))
    assert weak.dolp.mean() > 2.2 * noise
    assert weak.dolp_unbiased.mean() == pytest.approx(2 * noise, rel=0.03)
    none = fit_frames(counted(even(24), (100, 100), 0), even(24))
    assert held(none.dolp_unbiased, none.dolp_error) == pytest.approx(0.95, abs=0.02)
    assert np.median(np.degrees(none.aolp_error)) > 45


def test_three_angles_give_no_errors():
    assert set(fit_frames(counted(even(3), (4, 4), 0.3), even(3)).planes) == {
        *("dolp", "aolp", "valid", "residual")
    }


def test_a_clipped_pixel_does_not_widen_its_neighbours_errors():
    frames = counted(even(4), (20, 20), 0.3)
    before = fit_frames(frames, even(4), white_dn=4095).dolp_error[10, 11]
    frames[1, 10, 10] = 4095
    after = fit_frames(frames, even(4), white_dn=4095).dolp_error[10, 11]
    assert after == pytest.approx(before, rel=0.2)


def test_a_repair_widens_errors_and_finishing_changes_nothing(monkeypatch):
    monkeypatch.setattr(fit, "BAND_BYTES", 1)
    sums, info = StreamingFit((131, 8)), Levels(bayer="RGGB", white_dn=4095)
    sums.add(counted(even(40), (131, 8), 0.3), even(40))
    plain, widened = (
        RefittedValues(
            np.arange(480, 560), np.tile([1500, 0, 0], (80, 1)), np.full(80, 5e4), factor
        )
        for factor in (np.ones(80), np.full(80, 4))
    )
    kept = sums.maps(info, widened)
    ratio = kept.stokes_error / sums.maps(info, plain).stokes_error
    assert (ratio[61:69], ratio[:59]) == (pytest.approx(2), pytest.approx(1))
    for name, plane in sums.finish(info, widened).planes.items():
        np.testing.assert_array_equal(plane, kept.planes[name])
    with pytest.raises(RuntimeError, match="finished"):
        sums.maps(info)


def test_the_matte_balls_normals_are_among_the_diffuse_candidates():
    world, size_px = small_world(size_px=200), 200
    region = Region(left_px=2156, top_px=2156, width_px=size_px, height_px=size_px)
    exposure = Exposure(exposure_us=40_000)
    frames = np.stack([world.sensor.expose(region, exposure, angle, 1) for angle in even(60)])
    maps = fit_frames(frames, even(60), bayer="RGGB", black_dn=64, white_dn=4095)
    up, right = np.mgrid[99.5:-100:-1, -99.5:100] / (FOCAL_PER_SIDE * size_px)
    rays = np.dstack([right, up, np.ones_like(up)])
    *centre_m, radius_m = world.sensor.scene.spheres[0, :4]
    normals = (rays * world.truth(region, exposure).depth_m[..., None] - centre_m) / radius_m
    facing = -(normals * rays).sum(-1) / np.linalg.norm(rays, axis=-1)
    zenith_deg = np.degrees(np.arccos(facing.clip(-1, 1)))
    on_ball = (np.abs(np.linalg.norm(normals, axis=-1) - 1) < 1e-3) & maps.valid
    on_ball &= (zenith_deg > 35) & (zenith_deg < 65)
    sideways = normals + facing[..., None] * rays / np.linalg.norm(rays, axis=-1, keepdims=True)
    azimuth_deg = np.degrees(np.arctan2(sideways[..., 1], sideways[..., 0]))
    cues = shape_cues(maps, 1.5)
    assert on_ball.sum() > 500
    assert np.median(angle_error_deg(np.degrees(cues.azimuth_diffuse), azimuth_deg)[on_ball]) < 3
    assert np.median(np.abs(np.degrees(cues.zenith_diffuse) - zenith_deg)[on_ball]) < 2


@pytest.mark.parametrize("index", [1.33, 1.8])
@pytest.mark.parametrize("zenith_deg, branch", [(20, "low"), (50, "low"), (75, "high")])
def test_a_reflection_gives_back_its_normal(index, zenith_deg, branch):
    incident = np.radians(zenith_deg)
    refracted = np.arcsin(np.sin(incident) / index)
    across = (np.sin(incident - refracted) / np.sin(incident + refracted)) ** 2
    along = (np.tan(incident - refracted) / np.tan(incident + refracted)) ** 2
    frames = malus_stack(even(6), np.full((1, 1), 2 * along), across - along, 30 + 90)
    cues = shape_cues(fit_frames(frames, even(6), white_dn=1.1 * across), index)
    found = getattr(cues, f"zenith_specular_{branch}"), cues.azimuth_specular
    assert np.degrees(found).ravel() == pytest.approx([zenith_deg, 30], abs=0.05)
    assert np.isnan(cues.zenith_diffuse).item() == (zenith_deg > 20)


@pytest.mark.parametrize("index", [1, 15, np.nan])
def test_an_impossible_refractive_index_is_refused(index):
    with pytest.raises(InputError, match="refractive index"):
        shape_cues(fit_frames(np.ones((3, 2, 2)), even(3)), index)
