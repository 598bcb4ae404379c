"""A resumed sweep is fitted as was chosen for it."""

import pytest
from helpers import hooks_at_frame, small_settings, small_world

from stokeslab.acquisition import open_bench, resume_sweep, run_sweep
from stokeslab.core import CancelledError, SweepCalibration
from stokeslab.storage import Capture, read_maps
from stokeslab.storage.choices import change_choices


def test_resuming_keeps_the_plain_fit_and_a_calibration_chosen_meanwhile(tmp_path):
    path, settings = tmp_path / "a.h5", small_settings(rgb=False)
    stop = hooks_at_frame(5, lambda hooks: hooks.control.cancel())
    with open_bench(settings, small_world()) as bench:
        with pytest.raises(CancelledError):
            run_sweep(bench, path, settings, hooks=stop, correct=False)
        later = SweepCalibration(calibration_id="later", zero_deg=10)
        change_choices(Capture(path), sweep_calibration=later)
        info = read_maps(resume_sweep(bench, path).maps_path).info
    assert (info.corrections, info.calibration, len(info.angles_deg)) == (None, "later", 12)
