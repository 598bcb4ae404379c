"""The rig over cameras that expose for whole rows of 68 µs, and convert to 10 bits."""

import numpy as np
import pytest
from doubles.pyspin import install_pyspin_double
from helpers import patch_errors, quick_rig

from stokeslab.acquisition import RigBench, meter_rig
from stokeslab.core import Settings, Views
from stokeslab.core.frames import clip_level_dn
from stokeslab.drivers import FlirRig
from stokeslab.reconstruction import reconstruct


def over_the_double(monkeypatch, world, mains_hz=50, **rig):
    settings = Settings(rig=install_pyspin_double(monkeypatch, world).settings(**rig))
    bench = RigBench(FlirRig(settings.rig, world.clock), world, world.clock)
    return bench, settings.changed(sweep={"mains_hz": mains_hz})


@pytest.mark.parametrize("ratio", [1, 2.5])
def test_metering_never_clips_because_a_row_was_rounded_up(monkeypatch, ratio):
    world = quick_rig(48)
    bench, settings = over_the_double(monkeypatch, world, left_exposure_ratio=ratio)
    with bench:
        for world.lamp in np.geomspace(100, 400, 12):
            meter_rig(bench, settings)
            peak_dn = max(np.sort(frame.pixels, None)[-3] for frame in bench.shoot().frames)
            assert 0.35 * 65472 < peak_dn < clip_level_dn(65472)


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_metering_keeps_to_the_mains_within_half_a_row(monkeypatch, mains_hz):
    bench, settings = over_the_double(monkeypatch, quick_rig(48), mains_hz)
    with bench:
        periods = meter_rig(bench, settings)[1].exposure_us * mains_hz / 1e6
    assert abs(periods - round(periods)) <= 34 * mains_hz / 1e6


def test_rounded_ratios_and_a_12_bit_calibration_give_the_true_polarization(monkeypatch):
    world = quick_rig(240)
    world.lamp = 150
    ratios = {"left_exposure_ratio": 1.2, "right_exposure_ratio": 0.8}
    bench, settings = over_the_double(monkeypatch, world, exposure_us=214, **ratios)
    with bench:
        bench.apply(settings.rig)
        assert [exposure.exposure_us for exposure in bench.rig.exposures] == [282, 214, 146]
        views = Views.of(bench.shoot(), bench.serials, bench.rig.region)
    assert (views.info.white_dn, world.calibration().white_dn) == (65472, 65520)
    aolp_error_deg, dolp_error, grey_dolp = patch_errors(
        world, reconstruct(views, world.calibration(), "refined")
    )
    assert aolp_error_deg < 2 and dolp_error < 0.03 and grey_dolp < 0.03
