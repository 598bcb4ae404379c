"""What only the data of another lab's stack can tell: levels, movement, and what was turned."""

import re

import cv2
import numpy as np
import pytest
from scipy import ndimage

from stokeslab.core import InputError
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import open_stack

FOUR = [0, 45, 90, 135]
SHAPE, MARGIN = (96, 120), 12
Y, X = np.indices(np.add(SHAPE, 2 * MARGIN))
INNER = np.s_[:, MARGIN:-MARGIN, MARGIN:-MARGIN]


def texture(seed=0, blur_px=2.0):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=X.shape), blur_px)
    return smooth / smooth.std()


S0 = 3000 / (1 + np.exp(-texture()))


def spread(count):
    return np.arange(count) * 180 / count


def light(angles_deg, s0=S0, dolp=0.4, aolp=0.5):
    """By Malus's law."""
    passed = np.cos(np.radians(angles_deg)[:, None, None] - aolp + 0 * X) ** 2
    return s0 * (dolp * passed + (1 - dolp) / 2)


def exposed(frames):
    """Two electrons a count, and three of read noise."""
    random = np.random.default_rng(1)
    electrons = random.poisson(2 * frames[INNER].clip(0))
    return (electrons + random.normal(0, 3, electrons.shape)) / 2


@pytest.fixture
def fit(tmp_path):
    def fitted(frames, angles_deg, dtype=np.uint16, correct=True, **options):
        np.save(tmp_path / "a.npy", frames.clip(0).round().astype(dtype) if dtype else frames)
        stack = open_stack(tmp_path / "a.npy", angles_deg=angles_deg, **options)
        return fit_stack(stack, correct=correct)

    return fitted


def said(maps):
    return {f.code: str(f) for f in maps.info.findings if f.severity != "note"}


@pytest.mark.parametrize("white_dn", [None, 4095])
def test_a_plateau_is_the_white_level_even_below_a_stated_one(fit, white_dn):
    frames = np.minimum(exposed(light(FOUR)), 1700).round()
    frames[:, 5, 5] = 4000  # a hot pixel
    maps = fit(frames, FOUR, white_dn=white_dn)
    assert (maps.info.white_dn, list(said(maps))) == (1700, ["clipping"])
    assert not maps.valid[(frames >= 1700).any(0)].any()


def test_each_colour_has_its_own_plateau(fit):
    ceilings = np.array([3300, 1700, 9000])
    frames = np.minimum(exposed(light(FOUR))[..., None] * [2, 1, 0.5], ceilings).round()
    maps = fit(frames, FOUR)
    assert not maps.valid[(frames == ceilings).any((0, 3))].any()
    assert maps.valid[(frames < 0.95 * ceilings).all((0, 3)) & (S0[INNER[1:]] > 400)].all()
    assert "3300 and 1700" in maps.info.findings[0].message


@pytest.mark.parametrize("count", [3, 12])
def test_a_pedestal_is_named_until_it_is_given(fit, count):
    frames = exposed(light(spread(count), S0 * (X > 30))) + 256
    message = said(fit(frames, spread(count)))["pedestal"]
    assert float(re.search(r"about ([\d.]+)", message)[1]) == pytest.approx(256, abs=3)
    assert "pedestal" not in said(fit(frames, spread(count), black_dn=256))


@pytest.mark.parametrize("count", [4, 12])
def test_a_dark_frame_among_the_angles_is_named_and_left_out(fit, count):
    maps = fit(
        exposed(light(spread(count)) * (np.arange(count) != 1)[:, None, None]), spread(count)
    )
    assert (list(said(maps)), maps.info.frames_left_out) == (["dark-frame"], (1,))
    assert np.median(maps.dolp) == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize("count", [3, 4, 12])
def test_gamma_that_nothing_states_is_named(fit, count):
    aolp = texture(2, 12) if count > 3 else 0.5  # three frames show it only in their noise
    linear = exposed(light(spread(count), S0**2 / 2500, 0.6, aolp)).clip(0)
    found = said(fit(4095 * (linear / 4095) ** (1 / 2.2), spread(count)))
    assert list(found) == ["non-linear"]
    assert ("gamma of 2." if count > 3 else "gamma") in found["non-linear"]


@pytest.mark.parametrize(("count", "bayer"), [(3, None), (4, None), (4, "RGGB"), (10, None)])
def test_frames_moved_by_hand_are_aligned(fit, count, bayer):
    random, aolp = np.random.default_rng(count), texture(2, 12)
    frames = light(spread(count), aolp=aolp)
    still = fit(exposed(frames), spread(count), bayer=bayer)
    for frame in frames[1:]:
        turned = ndimage.rotate(frame, random.uniform(-1.5, 1.5), reshape=False, mode="nearest")
        frame[:] = ndimage.shift(turned, random.uniform(-6, 6, 2), mode="nearest")
    plain, maps = (
        fit(exposed(frames), spread(count), correct=flag, bayer=bayer) for flag in (False, True)
    )
    assert "Correcting undoes it" in said(plain)["wander"]
    assert said(maps) == {}
    assert 0.7 < maps.valid.mean() < 0.97
    before, after = (np.abs(m.dolp - still.dolp)[maps.valid].mean() for m in (plain, maps))
    assert after < min(0.025, before / 8)


RADIUS = np.hypot(X - 70, Y - 60) / 40
HEALTHY = {
    "fringes that seem to move": {"s0": 2000, "dolp": 0.9, "aolp": X / 6 + Y / 11},
    "fringes on a texture": {"s0": 2000 + 150 * texture(), "dolp": 0.5, "aolp": X / 6},
    "a pattern of polarization alone": {"s0": 2000, "dolp": 0.6, "aolp": texture(3, 4)},
    "a ball that is polarized at its rim": {
        "s0": 600 + 1500 * (RADIUS < 1),
        "dolp": 0.6 * RADIUS**4 * (RADIUS < 1),
        "aolp": np.arctan2(Y - 60, X - 70),
    },
    "birefringent grains": {
        "s0": 2000 + 400 * np.sign(texture(4, 4)),
        "dolp": 0.6,
        "aolp": np.round(1.5 * texture(3, 4)),
    },
    "an even field": {"s0": 2000},
    "a screen": {"s0": S0 + 500, "dolp": 0.97, "aolp": 0},
}


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize("scene", HEALTHY)
def test_polarization_is_no_symptom(fit, scene, count):
    maps = fit(exposed(light(spread(count), **HEALTHY[scene])), spread(count))
    assert (said(maps), maps.info.corrections, maps.info.white_dn) == ({}, {}, 4095)


@pytest.mark.parametrize("noise", [0, 8, 0.01 * light(FOUR)[INNER]], ids=["none", "even", "gain"])
def test_noise_that_no_sensor_has_is_no_symptom(fit, noise):
    frames = light(FOUR)[INNER] + noise * np.random.default_rng(0).normal(size=(4, *SHAPE))
    assert said(fit(frames, FOUR)) == said(fit(frames, FOUR, dtype=None)) == {}


@pytest.mark.parametrize("seeds", [(1, 2, 3), (1, 1, 2), (1, 2, 1, 1)])
def test_unrelated_frames_are_to_be_retaken(fit, seeds):
    frames = np.array([1500 + 200 * texture(seed, 3) for seed in seeds])
    maps = fit(exposed(frames), spread(len(seeds)))
    assert (maps.verdict, list(said(maps))) == ("retake", ["unrelated-frames"])


@pytest.mark.parametrize("repeats", [1, 2])
def test_four_angles_give_their_two_sums_and_blame_no_lamp(fit, repeats):
    gains = np.tile([1, 1.03, 1, 1.03], repeats)[:, None, None]
    found = said(fit(exposed(light(FOUR * repeats) * gains), FOUR * repeats))
    assert list(found) == ["imbalance"]
    assert re.search(r"I0 \+ I90 and I45 \+ I135 .* (2\.9|3\.0)% smaller", found["imbalance"])
    assert "channel gains" in found["imbalance"]


def behind_plate(angles_deg, retardance_deg, circular=0.0):
    """Jones calculus, for polarized light and an analyzer at 0°."""
    turned = np.radians(angles_deg)[:, None, None]
    along, across = np.cos(texture(2, 12) - turned), np.sin(texture(2, 12) - turned)
    fast, slow = along - 1j * circular * across, across + 1j * circular * along
    field = fast * np.cos(turned) - np.exp(1j * np.radians(retardance_deg)) * slow * np.sin(turned)
    return exposed(S0 * (0.3 + 0.4 * np.abs(field) ** 2 / (1 + circular**2)))


@pytest.mark.parametrize(
    ("angles_deg", "retardance_deg", "circular", "code"),
    [
        (spread(8), 180, 0, "wave-plate"),
        (spread(4) / 2, 180, 0, "wave-plate"),
        (spread(12), 90, 0, "wave-plate"),
        (spread(12), 90, 0.3, "quarter-wave"),
    ],
)
def test_a_wave_plate_is_named(fit, angles_deg, retardance_deg, circular, code):
    maps = fit(behind_plate(angles_deg, retardance_deg, circular), angles_deg)
    assert (maps.verdict, list(said(maps))) == ("retake", [code])


def test_a_polarization_cameras_raw_frames_are_named(fit):
    cell = np.array([[90, 45], [135, 0]])[Y % 2, X % 2]
    mosaic = S0 * (0.3 + 0.4 * np.cos(np.radians(cell) - 0.5) ** 2)
    maps = fit(exposed(np.array([mosaic] * 4)), FOUR)
    assert (maps.verdict, list(said(maps))) == ("retake", ["mosaic-frames"])


def test_a_lamp_that_swings_among_few_frames_is_not_taken_for_flicker(fit):
    lamp = 1 + 0.05 * np.sin(2 * np.pi * 3.6 * np.linspace(0, 1, 12))
    assert list(said(fit(exposed(light(spread(12)) * lamp[:, None, None]), spread(12)))) == [
        "drift"
    ]


def saved(folder, pattern, angles_deg, frames):
    for angle_deg, frame in zip(angles_deg, frames, strict=True):
        cv2.imwrite(str(folder / pattern.format(angle_deg)), frame.clip(0).astype(np.uint16))
    return folder


@pytest.mark.parametrize("pattern", ["HWP_{:g}.png", "{:g}.png"])
def test_a_half_wave_plate_is_fitted_when_asked(tmp_path, pattern):
    folder = saved(tmp_path, pattern, spread(4) / 2, behind_plate(spread(4) / 2, 180))
    maps = fit_stack(open_stack(folder, half_wave=True))
    assert (said(maps), np.median(maps.dolp)) == ({}, pytest.approx(0.4, abs=0.01))
    assert np.median(np.abs(np.sin(maps.aolp - texture(2, 12)[INNER[1:]]))) < 0.03


def test_the_names_of_a_plates_angles_are_not_read_as_a_polarizers(tmp_path):
    frames = behind_plate(spread(6), 90)
    for name, options in (("hwp", {}), ("qwp", {}), ("qwp", {"half_wave": True})):
        (tmp_path / name).mkdir(exist_ok=True)
        saved(tmp_path / name, name + "-{:g}.png", spread(6), frames)
        with pytest.raises(InputError, match={"hwp": "half", "qwp": "quarter"}[name] + "-wave"):
            open_stack(tmp_path / name, **options)


def test_other_elements_are_not_fitted_as_a_half_wave_plate(fit):
    angles_deg = spread(12)
    assert list(said(fit(exposed(light(angles_deg)), angles_deg, half_wave=True))) == [
        "not-half-wave"
    ]
    frames = behind_plate(angles_deg, 90, 0.3)
    assert list(said(fit(frames, angles_deg, half_wave=True))) == ["quarter-wave"]
    with pytest.raises(InputError, match="every 90°"):
        fit(exposed(light(FOUR)), FOUR, half_wave=True)


def test_a_dark_frame_beside_the_stack_is_named_by_its_data(tmp_path):
    saved(tmp_path, "pol_{}.png", FOUR, exposed(light(FOUR)) + 40)
    saved(tmp_path, "{}.png", ["background", "last"], exposed(np.array([S0 / 20, 0 * S0])) + 40)
    (finding,) = open_stack(tmp_path).info.findings
    assert (finding.code, finding.message.split()[0]) == ("dark-frame", "last.png")
    assert said(fit_stack(open_stack(tmp_path, dark=tmp_path / "last.png"))) == {}
