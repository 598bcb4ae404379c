"""A healthy bench's own errors are undone without blame, and a cause is named only if it fits."""

import re

import cv2
import numpy as np
import pytest

from stokeslab.reconstruction import fit_stack
from stokeslab.storage import open_stack

ANGLES_DEG = np.arange(0, 180, 7.5)
TIME = np.linspace(0, 1, len(ANGLES_DEG))
SIDE, MARGIN = 80, 40


def texture(seed, blur_px):
    noise = np.random.default_rng(seed).normal(size=(SIDE + MARGIN, SIDE + MARGIN))
    smooth = cv2.GaussianBlur(noise, (0, 0), blur_px)
    return smooth / smooth.std()


AOLP, DOLP = texture(1, 8), 0.7


def light(angles_deg=ANGLES_DEG, seed=0):
    """Noiseless frames, by Malus's law, of a scene with bright and dark parts."""
    level = 150 + 2800 / (1 + np.exp(-3 * texture(seed, 3)))
    passed = np.cos(np.radians(angles_deg)[:, None, None] - AOLP) ** 2
    return level * (DOLP * passed + (1 - DOLP) / 2)


@pytest.fixture
def fit(tmp_path):
    def fitted(frames, angles_deg=ANGLES_DEG, **options):
        frames = frames[:, :SIDE, :SIDE]
        np.save(tmp_path / "a.npy", frames + np.random.default_rng(0).normal(0, 0.1 * frames**0.5))
        stack = open_stack(tmp_path / "a.npy", angles_deg=angles_deg, white_dn=4095)
        return fit_stack(stack, **options)

    return fitted


def warnings(maps):
    return {f.code: f.message for f in maps.info.findings if f.severity != "note"}


def distance(maps, other):
    first, second = (m.stokes[1:] / m.stokes[0] for m in (maps, other))
    return np.sqrt(np.square(first - second).mean())


@pytest.mark.parametrize("phase_deg", [0, 50, 90])
def test_a_mount_that_is_off_once_a_turn_is_undone_in_one_pass(fit, phase_deg):
    error_deg = 0.4 * np.sin(np.radians(ANGLES_DEG + phase_deg))
    frames, passes = light(ANGLES_DEG + error_deg), []
    plain = fit(frames, correct=False)
    maps = fit(frames, on_progress=lambda *counts: passes.append(counts))
    assert (plain.info.findings, maps.info.findings, passes[-1]) == ((), (), (24, 24))
    span_deg = maps.info.corrections["angle_error_span_deg"]
    assert span_deg == pytest.approx(np.ptp(error_deg), rel=0.05)
    true = fit(light(ANGLES_DEG + error_deg.mean()), correct=False)  # the mean belongs to the zero
    assert distance(maps, true) < distance(plain, true) / 5


@pytest.mark.parametrize("drift_dn", [-2, 2])
def test_a_black_level_that_drifts_is_undone(fit, drift_dn):
    frames = light() + drift_dn * (1 - np.exp(-2 * TIME))[:, None, None]
    plain, maps, true = fit(frames, correct=False), fit(frames), fit(light())
    assert (plain.info.findings, maps.info.findings, true.info.corrections) == ((), (), {})
    assert maps.info.corrections["black_drift_dn"] == pytest.approx(1.73, rel=0.2)
    assert distance(maps, true) < distance(plain, true) / 3


def test_more_added_light_than_a_black_level_drifts_by_is_named(fit):
    said = warnings(fit(light() + 30 * (TIME > 0.4)[:, None, None]))
    assert list(said) == ["stray-light"]
    assert 25 < float(re.search(r"by (\S+) counts", said["stray-light"])[1]) < 35


@pytest.mark.parametrize("count", [4, 24])
def test_frames_40_px_apart_are_to_be_retaken(fit, count):
    angles_deg = np.arange(count) * 180 / count
    frames = light(angles_deg)
    frames[count // 2 :, :, :SIDE] = frames[count // 2 :, :, MARGIN:].copy()
    maps = fit(frames, angles_deg)
    assert (maps.verdict, set(warnings(maps)) - {"misfit"}) == ("retake", {"wander"})
    assert "40 px apart" in warnings(maps)["wander"]


@pytest.mark.parametrize("count", [4, 12, 24])
def test_unrelated_frames_are_named_as_such(fit, count):
    angles_deg = np.arange(count) * 180 / count
    maps = fit(np.concatenate([light(angles_deg[[n]], seed=n) for n in range(count)]), angles_deg)
    assert (maps.verdict, set(warnings(maps))) == ("retake", {"unrelated-frames"})


def test_shuffled_frames_are_blamed_on_no_cause(fit):
    maps = fit(np.random.default_rng(0).permutation(light()))
    assert (maps.verdict, set(warnings(maps)) - {"misfit"}) == ("retake", {"unexplained"})
    assert maps.info.corrections == {}


def test_a_lamp_that_swings_is_not_also_blamed_on_the_polarizer(fit):
    frames = light() * (1 + 0.08 * np.sin(15 * TIME))[:, None, None]
    assert list(warnings(fit(frames))) == ["drift"]
