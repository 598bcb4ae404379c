import numpy as np
import pytest
from helpers import LANDING_DEG, hooks_at_frame, small_settings, small_world
from hypothesis import given
from hypothesis import strategies as st

from stokeslab.acquisition import open_bench, resume_sweep, run_sweep
from stokeslab.core import CancelledError, InputError
from stokeslab.reconstruction import fit_frames, fit_stack
from stokeslab.reconstruction.sweep.quality.assessment import assess_angles
from stokeslab.storage import Capture


def plan(angles, order="interleaved"):
    return small_settings(angles=angles, order=order).sweep.angles_deg


@given(st.integers(3, 400) | st.sampled_from([3600, "0:360:2", "90,-45,0,0,22.5,300,7,8,9"]))
def test_every_planned_angle_is_taken_once(angles):
    assert sorted(plan(angles)) == sorted(plan(angles, "sequential"))


def test_the_order_is_read_in_any_case_and_a_wrong_one_is_named():
    assert plan(180, " Interleaved") == plan(180) != plan(180, "sequential")
    with pytest.raises(InputError, match=r"sweep\.order.*'sequential' or 'interleaved'"):
        plan(180, "random")


@pytest.mark.parametrize("angles", [12, 36, 50, 180, 360, "0:360:2"])
def test_any_early_stop_covers_the_half_turn(angles):
    taken = plan(angles)
    for count in range(4, len(taken) + 1):
        orientations = np.sort(np.mod(taken[:count], 180))
        assert np.diff([*orientations, orientations[0] + 180]).max() <= 52
        assert not assess_angles(taken[:count])


@pytest.mark.parametrize(("angles", "gain"), [(36, 5), (180, 20)])
def test_drift_fakes_far_less_polarization(angles, gain):
    for change in (np.linspace(0, 1, angles), 1 - np.exp(-np.linspace(0, 3, angles))):
        frames = (1000 + 50 * change).reshape(-1, 1, 1)
        before, after = (
            fit_frames(frames, plan(angles, order), white_dn=4095).dolp[0, 0]
            for order in ("sequential", "interleaved")
        )
        assert after < before / gain


def test_a_stopped_sweep_is_usable_and_resumes_in_time_order(tmp_path):
    settings, world = small_settings(angles=36, order="interleaved", rgb=False), small_world()
    stop = hooks_at_frame(6, lambda hooks: hooks.control.cancel())
    with open_bench(settings, world) as bench:
        with pytest.raises(CancelledError):
            run_sweep(bench, tmp_path / "a.h5", settings, hooks=stop)
        early = fit_stack(Capture(tmp_path / "a.h5"))
        result = resume_sweep(bench, tmp_path / "a.h5")
    header = result.capture.header
    assert result.capture.reached_deg == pytest.approx(plan(36), abs=LANDING_DEG)
    assert abs(result.capture.drift) < 0.002
    assert world.mount.driven_s / world.clock.now_s() < 0.43
    truth = world.truth(header.region, header.exposure)
    assert len(early.info.angles_deg) == 6
    for maps, limit in ((early, 0.02), (result.maps, 0.01)):
        assert np.median(np.abs(maps.dolp - truth.dolp)[maps.valid]) < limit
