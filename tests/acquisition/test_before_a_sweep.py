"""What framing asks of the engine: a sweep's length, a quick look, and another region."""

import numpy as np
import pytest
from helpers import small_settings, small_world, take_sweep

from stokeslab.acquisition import Hooks, open_bench, run_sweep
from stokeslab.acquisition.sweep.duration import sweep_duration_s
from stokeslab.acquisition.sweep.history import note_removal, zero_history
from stokeslab.acquisition.sweep.quick_look import quick_look
from stokeslab.acquisition.sweep.region import region_changes, region_near, survey_sensor
from stokeslab.core import CancelledError, Region, Settings, SweepCalibration
from stokeslab.drivers import CameraLimits
from stokeslab.storage import save_calibration

LIMITS = CameraLimits(4001, 3000, (30, 2e6), (1, 16))


@pytest.mark.parametrize(
    "changes",
    [
        {"sweep": {"angles": 90}},
        {"sweep": {"order": "interleaved"}, "mount": {"duty_cycle": 0.2}},
        {"sweep": {"settle_ms": 400}, "camera": {"exposure_us": 700_000}},
        {"sweep": {"bracket": 16}},
    ],
)
def test_the_expected_length_is_that_of_the_simulated_clock(changes, tmp_path):
    settings, world = small_settings(32, 36, rgb=False).changed(**changes), small_world(0, 32)
    world.lamp = 0.05 if settings.camera.exposure_us else 1
    with open_bench(settings, world) as bench:
        start_s = world.clock.now_s()
        header = run_sweep(bench, tmp_path / "a.h5", settings).capture.header
    expected_s = sweep_duration_s(settings, header.exposure.exposure_us)
    assert expected_s == pytest.approx(world.clock.now_s() - start_s, rel=0.1)


def test_a_quick_look_finds_the_dolp_and_leaves_no_trace():
    settings, world = small_settings(128), small_world(0, 128)
    with open_bench(settings, world) as bench:
        bench.camera.set_region(bench.camera.limits.region_for(settings.camera))
        maps = quick_look(bench, settings)
        for patch in world.sensor.scene.patches:
            assert np.median(maps.dolp[patch.window(128)]) == pytest.approx(patch.dolp, abs=0.03)
        assert (maps.verdict, maps.valid.mean() > 0.9) == ("keep", True)
        world.polarizer_fitted = False
        assert "polarizer is missing" in quick_look(bench, settings).info.findings[0].remedy
        hooks = Hooks(on_progress=lambda now: now.frames_done == 2 and hooks.control.cancel())
        with pytest.raises(CancelledError):
            quick_look(bench, settings, hooks)
        assert zero_history(bench).entries() == []


@pytest.mark.parametrize(
    ("drawn", "snapped"),
    [
        ((100.9, 51.2, 2500.4, 2499.3), (100, 52, 2500, 2500)),
        ((3000, -40, 2500, 3), (1500, 0, 2500, 16)),
        ((7, 7, 9000, 9000), (0, 0, 4000, 3000)),
    ],
)
def test_a_drawn_region_snaps_to_bayer_cells_on_the_sensor(drawn, snapped):
    assert tuple(dict(region_near(LIMITS, *drawn)).values()) == snapped


def test_the_metering_area_stays_on_its_part_of_the_scene():
    camera = {"left_px": 1000, "top_px": 1000, "width_px": 1000, "height_px": 500}
    settings = Settings().changed(camera=camera, sweep={"metering_area": (0.2, 0.2, 0.6, 0.8)})

    def moved_to(*drawn):
        return settings.changed(**region_changes(settings, LIMITS, region_near(LIMITS, *drawn)))

    assert moved_to(1000, 400, 2000, 1000).sweep.metering_area == (0.1, 0.7, 0.3, 1)
    assert moved_to(0, 0, 1000, 1000).sweep.metering_area is None
    assert moved_to(1500, 1000, 1000, 1000).camera.left_px is None  # centred


def test_a_survey_shows_the_whole_sensor_and_what_another_region_would_cost(tmp_path, monkeypatch):
    monkeypatch.setattr("stokeslab.drivers.simulated.bench.SENSOR_SIDE_PX", 200)
    settings, world = small_settings(96, metering_area=(0, 0, 0.5, 0.2)), small_world(0, 96)
    own = take_sweep(tmp_path / "a.h5", world=world, settings=settings).capture.header.region
    save_calibration(tmp_path / "c.json", SweepCalibration(calibration_id="c", region=own))
    settings = settings.changed(sweep={"calibration": str(tmp_path / "c.json")})
    with open_bench(settings, world) as bench:
        bench.camera.set_region(own)
        survey = survey_sensor(bench, settings, Hooks())
        assert (survey.image.shape, survey.cautions(own)) == ((200, 200, 3), [])
        (larger,) = survey.cautions(Region(left_px=0, top_px=0, width_px=200, height_px=200))
        assert "calibrate again" in larger
        note_removal(bench)
        lower = survey_sensor(bench, settings, Hooks()).cautions(
            own.model_copy(update={"top_px": 90})
        )
        for caution, word in zip(
            lower, ("calibrate", "fixed film", "zero", "metered"), strict=True
        ):
            assert word in caution
        (hooks := Hooks()).control.cancel()
        with pytest.raises(CancelledError):
            survey_sensor(bench, settings, hooks)
        assert bench.camera.region == own
