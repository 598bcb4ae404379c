"""The self-tests' linearity check, under lamps that flicker with the mains."""

import pytest
from doubles.lamp import bend, flicker
from helpers import small_rig, small_settings, small_world

from stokeslab.acquisition.diagnostics.rig_selftest import self_test_rig
from stokeslab.acquisition.diagnostics.sweep_selftest import self_test


def linearity(instrument, lamp, lamp_hz, set_hz, gamma=1.0, phase=0.0):
    world = small_world() if instrument == "sweep" else small_rig(48)
    world.lamp, settings = lamp, small_settings(mains_hz=set_hz)
    flicker(world, lamp_hz, 0.5, phase)
    bend(world, *((64, 4095) if instrument == "sweep" else (1024, 65520)), gamma)
    if instrument == "sweep":
        openers = world.open_camera, world.open_mount
        checks = self_test(settings, lambda _: False, *openers, world.clock)
    else:
        rig = settings.rig
        checks = self_test_rig(rig, lambda _: False, lambda: world.open_rig(rig), set_hz)
    return next(check for check in checks if check.name.lower().endswith("linearity"))


@pytest.mark.parametrize("instrument", ["sweep", "rig"])
@pytest.mark.parametrize("mains_hz", [50, 60])
@pytest.mark.parametrize("lamp", [0.3, 2, 6])
def test_flicker_passes_and_a_bent_response_under_it_fails(instrument, mains_hz, lamp):
    for phase in (0, 2, 4):
        assert linearity(instrument, lamp, mains_hz, mains_hz, phase=phase).status == "ok"
    assert linearity(instrument, lamp, mains_hz, mains_hz, gamma=0.9).status == "fail"


@pytest.mark.parametrize("lamp, set_hz, remedy", [(60, 60, "aperture"), (2, 50, "mains_hz")])
def test_flicker_that_cannot_be_cancelled_is_not_called_a_bent_response(lamp, set_hz, remedy):
    check = linearity("sweep", lamp, 60, set_hz)
    assert check.status == "warn"
    assert remedy in check.remedy
