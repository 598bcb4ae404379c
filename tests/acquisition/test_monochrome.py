"""A sweep with a camera that has no colour filters, or a smaller sensor than the default region."""

import numpy as np
import pytest
from helpers import angle_error_deg, small_settings, small_world

from stokeslab.acquisition import Hooks, SweepWizard, confirm_refitted, open_bench, run_sweep
from stokeslab.core import Faults, Imperfections, Settings
from stokeslab.drivers import CameraLimits
from stokeslab.export.processing.pictures import save_pictures
from stokeslab.export.processing.thumbnails import thumbnail_jpeg
from stokeslab.export.sets import Recipe, export_set, open_set
from stokeslab.reconstruction.display.framing import FramingAids, preview_frame
from stokeslab.storage import load_calibration


def errors(world, result):
    """The median errors of DoLP and, in degrees, of AoLP."""
    maps, header = result.maps, result.capture.header
    true = world.truth(header.region, header.exposure)
    off_deg = angle_error_deg(np.degrees(maps.aolp), np.degrees(true.aolp))
    off = np.abs(maps.dolp - true.dolp)
    return np.median(off[maps.valid]), np.median(off_deg[maps.valid & (true.dolp > 0.5)])


def test_sweeps_recover_the_scene_hands_free_through_a_refit_and_export(tmp_path):
    imperfections = Imperfections(bad_pixel_share=0.002)
    world = small_world(size_px=96, monochrome=True, imperfections=imperfections)
    settings, seen = small_settings(96), []

    def follow(prompt):
        world.polarizer_fitted = prompt.action != "remove"
        seen.append(any(prompt.look() for _ in range(60)))
        return True

    with open_bench(settings, world) as bench:
        first = run_sweep(bench, tmp_path / "a.h5", settings, hooks=Hooks(ask=follow))
        assert confirm_refitted(bench, tmp_path / "a.h5", Hooks(ask=follow))
        assert abs(world.simulation.polarizer_turn_deg) > 5
        second = run_sweep(bench, tmp_path / "b.h5", settings)
    assert seen == [True, True]
    bad = world.sensor.bad_pixels(first.capture.header.region)
    for result in (first, second):
        assert (result.maps.stokes.shape, result.maps.verdict) == ((3, 96, 96, 1), "keep")
        assert np.less(errors(world, result), (0.01, 0.5)).all()
        assert result.maps.valid[bad].mean() < 0.3 < result.maps.valid.mean()
    save_pictures(first.maps, tmp_path / "pictures", first.capture)
    assert (tmp_path / "pictures" / "rgb.png").exists()
    assert thumbnail_jpeg(first.capture)
    export_set([first.capture.path], tmp_path / "set", Recipe(), workers=1)
    sample = (made := open_set(tmp_path / "set")).read(made.samples[0])
    assert (sample["rgb"].shape, sample["stokes"].shape) == ((48, 48, 3), (3, 48, 48, 3))
    assert not np.ptp(sample["rgb"], axis=2).any()


def test_a_nudged_frame_without_the_polarizer_is_aligned(tmp_path):
    world = small_world(size_px=96, monochrome=True, faults=Faults(rgb_shift_px=2))
    with open_bench(settings := small_settings(96, 8), world) as bench:
        placement = run_sweep(bench, tmp_path / "a.h5", settings).maps.info.rgb_placement
    assert np.hypot(*placement[:2]) == pytest.approx(2, abs=0.3)


def test_the_wizard_finds_the_zero(tmp_path):
    world = small_world(size_px=96, monochrome=True)
    world.zero_deg = 25
    with open_bench(settings := small_settings(96), world) as bench:
        wizard = SweepWizard(bench, tmp_path, settings)
        checks = [one for name in ("dark", "zero", "floor") for one in wizard.take(name).checks]
        assert {check.status for check in checks} == {"ok"}
        zero_deg = load_calibration(wizard.publish()).zero_deg
    assert angle_error_deg(zero_deg, world.true_zero_deg) < 0.5


@pytest.mark.parametrize("side_px", [64, 1000])
def test_the_live_view_is_grey(side_px):
    sensor = small_world(monochrome=True).open_camera().sensor
    pixels = np.random.default_rng(0).integers(64, 4000, (side_px, side_px), np.uint16)
    aids = FramingAids(loupe=(slice(0, 16), slice(0, 16)))
    preview = preview_frame(pixels, sensor, None, False, aids=aids)
    assert not np.ptp(preview.image, axis=2).any()
    assert not np.ptp(preview.loupe, axis=2).any()


def test_the_default_region_ends_with_a_smaller_sensor():
    region = CameraLimits(3841, 2161, (1, 1e6), (1, 1)).region_for(Settings().camera)
    assert (region.shape, region.top_px, region.left_px) == ((2160, 2500), 0, 670)
