import numpy as np
import pytest
from helpers import angle_error_deg, malus_stack

from stokeslab.core import InputError
from stokeslab.reconstruction import angles_needed, fit_frames
from stokeslab.reconstruction.analysis import angle_study
from stokeslab.reconstruction.analysis.angle_study import (
    COUNTS,
    METRICS,
    dense_frames,
    score_samples,
    usable_samples,
)
from stokeslab.reconstruction.analysis.study_summary import summarize_scores

ANGLES = np.arange(180.0)


def noisy(dolp, angles=ANGLES, noise=20):
    random = np.random.default_rng(0)
    clean = malus_stack(angles, 2000 * (1 - dolp), 2000 * dolp, random.uniform(0, 180, dolp.shape))
    return clean + random.normal(0, noise, clean.shape)


def test_scores_match_the_definition_written_out(monkeypatch):
    monkeypatch.setattr(angle_study, "BLOCK_PIXELS", 5)
    angles = ANGLES + np.random.default_rng(1).uniform(-0.2, 0.2, 180)
    samples = noisy(np.linspace(0, 0.3, 12), angles)
    double = np.radians(2 * angles)
    design = np.stack([np.ones(180), np.cos(double), np.sin(double)], 1)

    def fit(used):
        return np.linalg.lstsq(design[used], samples[used], rcond=None)[0]

    def apart(one, other):
        a, b = ((f[1] + 1j * f[2]) / f[0] for f in (one, other))
        aolp = angle_error_deg(np.angle(a, True) / 2, np.angle(b, True) / 2)[polarized]
        return [abs(a - b).mean(), abs(abs(a) - abs(b)).mean(), aolp.mean()]

    def nrmse(misses):
        return (np.sqrt(np.mean(np.square(misses), 0)) / samples.mean(0)).mean()

    dense = fit(np.arange(180))
    polarized = np.hypot(*dense[1:]) / dense[0] > 0.05
    expected = []
    for count, phases, shift in ((4, 45, 22), (8, 45, 11), (16, 45, 5), (32, 45, 2), (90, 2, 1)):
        rows = []
        for phase in range(phases):
            used = np.array([(180 * j // count + phase) % 180 for j in range(count)])
            other = (used + shift) % 180
            assert not set(used) & set(other)
            held_out = nrmse(np.delete(samples - design @ fit(used), used, 0))
            rows.append([*apart(fit(used), dense), *apart(fit(used), fit(other)), held_out])
        expected.append(np.median(rows, 0))
    misses = [samples[k] - design[k] @ fit(np.delete(np.arange(180), k)) for k in range(180)]
    expected.append([0, 0, 0, np.nan, np.nan, np.nan, nrmse(misses)])
    np.testing.assert_allclose(score_samples(samples, angles), expected, rtol=1e-7)


@pytest.mark.parametrize("dolp", [0.0, 0.3])
def test_noise_falls_as_theory_says_and_the_advised_count_is_enough(dolp):
    scores = score_samples(noisy(np.full(1000, dolp)), ANGLES)
    assert scores[0, 0] / scores[4, 0] == pytest.approx(np.sqrt(44), rel=0.05)
    assert np.isnan(scores[0, 2]) == (dolp == 0)
    count = angles_needed(scores[:, METRICS.index("qu_disagreement")], 0.005)
    angles = np.arange(count) * 180 / count
    maps = fit_frames(noisy(np.full((50, 50), dolp), angles), angles, white_dn=4095)
    assert 0.003 < np.abs(maps.dolp - dolp).mean() < 0.00525


def test_angles_needed_at_the_ends():
    disagreement = np.sqrt(2) * 0.1 / np.sqrt(COUNTS)
    assert [angles_needed(disagreement, at) for at in (1, 0.0201, 1e-4)] == [4, 25, None]
    for wanted in (0, -1, np.nan):
        with pytest.raises(InputError, match="precision"):
            angles_needed(disagreement, wanted)


def test_the_180_angles_are_found_in_any_order_zero_and_sense():
    shuffled = np.random.default_rng(0).permutation(180)
    for angles in (shuffled + 0.01 * np.sin(shuffled), 17.5 - shuffled, np.arange(0, 360, 0.5)):
        chosen = angles[dense_frames(angles)]
        assert chosen - angles.min() == pytest.approx(ANGLES, abs=0.03)
    for angles, held in ((np.arange(0, 360, 2), 90), (ANGLES[1:], 179), (np.radians(ANGLES), 4)):
        with pytest.raises(InputError, match=f"hold {held} of the 180"):
            dense_frames(angles)


def test_the_masks_scale_with_the_levels():
    lattice = np.empty((180, 1, 5))
    lattice[:] = 64 + 78, 64 + 80, 2000, 1000, 500
    lattice[7, 0, 2:] = 4015, 4014, np.nan
    assert usable_samples(lattice, 64, 4095)[0].tolist() == [80, 936]


def test_poses_of_one_object_are_resampled_together():
    levels = np.random.default_rng(0).normal(10, 1, 40)
    scores = np.repeat(levels, 9)[:, None, None] * np.ones((len(COUNTS), len(METRICS)))
    scores[9:, :, 2] = np.nan
    curves = summarize_scores(scores, np.repeat(np.arange(40), 9).tolist())
    curve, lone = curves["qu_deviation"], curves["aolp_deviation_deg"]
    assert curve.mean == pytest.approx(levels.mean())
    assert curve.high - curve.low == pytest.approx(2 * 1.96 * levels.std() / 40**0.5, rel=0.07)
    assert lone.mean == pytest.approx(levels[0])
    assert np.isnan(lone.low).all()
