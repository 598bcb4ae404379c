"""A second exposure at each angle, and metering on a part of the frame."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import hooks_at_frame, malus_stack, quick_rig, small_settings, small_world, take_sweep

from stokeslab.acquisition import (
    Bench,
    open_bench,
    open_rig,
    resume_sweep,
    run_sweep,
    take_ground_truth,
)
from stokeslab.acquisition.sweep.run import sweep_bytes
from stokeslab.core import CancelledError, Faults, Imperfections, InputError, Settings
from stokeslab.core.errors import DamagedError, TransientDeviceError
from stokeslab.core.findings import box_window
from stokeslab.core.stack import Levels
from stokeslab.drivers.ids.camera import IdsCamera
from stokeslab.export.processing.inspection import inspect_file
from stokeslab.reconstruction import StreamingFit, fit_stack
from stokeslab.reconstruction.analysis.probes import pixel_curve
from stokeslab.reconstruction.sweep.bracket import merge_frames
from stokeslab.reconstruction.sweep.live_fit import LiveFit
from stokeslab.storage import Capture, load_settings, open_stack, save_settings
from stokeslab.storage.capture_writer import CaptureWriter
from stokeslab.storage.integrity import require_intact
from stokeslab.storage.packing import pack

SAMPLE = Path(__file__).parents[1] / "samples" / "bracketed" / "sweep-v2.h5"
LEVELS = Levels(bayer="RGGB", black_dn=64, white_dn=4095, bracket_ratio=8)


def cloth(**options):
    return small_world(layout="dark-cloth", imperfections=Imperfections(), **options)


def bracketed(**sweep):
    return small_settings(**{"bracket": 8, "rgb": False} | sweep)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    path = tmp_path_factory.mktemp("bracket") / "cloth.h5"
    return take_sweep(path, world=cloth(), settings=bracketed(angles=24))


def exposed(light_dn, random, black_dn=64.0):
    counts = random.poisson(2.4 * light_dn) / 2.4 + random.normal(black_dn, 0.8, light_dn.shape)
    return counts.round().clip(0, 4095).astype(np.uint16)


@pytest.mark.parametrize(("black_dn", "lamp"), [(64, 1), (67, 1), (61, 1.03)])
def test_merging_has_no_bias_and_no_seam_despite_black_and_lamp(black_dn, lamp):
    random, levels_dn = np.random.default_rng(0), np.arange(10.0, 610, 20)
    light_dn = np.repeat(levels_dn[:, None], 8000, 1)
    light_dn[:, ::500] += 300  # hot pixels gather their charge as light would
    pair = exposed(lamp * light_dn, random, black_dn), exposed(8 * light_dn, random, black_dn)
    error_dn = merge_frames(*pair, LEVELS) - 64 - light_dn
    assert np.all(np.abs(error_dn.mean(1)) < 0.15 + 4 * error_dn.std(1) / np.sqrt(8000))
    noise = error_dn.std(1) / np.sqrt(levels_dn / 2.4)
    assert noise[10] == pytest.approx(1 / 3, rel=0.1)
    assert noise[-1] == pytest.approx(1, rel=0.1)


def test_a_flat_or_black_pair_merges_to_its_level_and_what_clips_or_sticks_stays():
    random = np.random.default_rng(1)
    for level_dn in (0.0, 6.0, 200.0):
        light_dn = np.full((100, 100), level_dn)
        metered, long = exposed(light_dn, random), exposed(8 * light_dn, random)
        metered[0, :2] = long[0, :2] = 4095, 300
        frame = merge_frames(metered, long, LEVELS)
        assert frame[1:].mean() == pytest.approx(64 + level_dn, abs=0.3)
        assert frame[0, :2].tolist() == [4095, 300]


def test_error_bars_hold_where_the_long_sample_drops_out_at_some_angles():
    random, angles_deg, shape = np.random.default_rng(2), np.arange(0, 180, 5), (60, 100)
    polarized = np.full(shape, 380.0)
    fit = StreamingFit(shape)
    for angle_deg, light_dn in zip(
        angles_deg, malus_stack(angles_deg, 300, polarized, 20), strict=True
    ):
        pair = exposed(light_dn, random), exposed(8 * light_dn, random)
        fit.add(merge_frames(*pair, LEVELS)[None], [angle_deg])
    maps = fit.finish(LEVELS)
    dolp_held = np.abs(maps.dolp_unbiased - 380 / 680) <= 1.96 * maps.dolp_error
    aolp_held = np.abs(maps.aolp - np.radians(20)) <= 1.96 * maps.aolp_error
    assert (dolp_held.mean(), aolp_held.mean()) == pytest.approx((0.95, 0.95), abs=0.02)


def test_dark_surfaces_gain_and_the_stored_file_fits_as_the_live_one_did(swept, tmp_path):
    plain = take_sweep(tmp_path / "p.h5", world=cloth(), settings=bracketed(angles=24, bracket=1))
    maps, header = swept.maps, swept.capture.header
    dark = maps.valid & (maps.stokes[0].sum(-1) < np.quantile(maps.stokes[0].sum(-1), 0.3))
    assert np.median(maps.dolp_error[dark] / plain.maps.dolp_error[dark]) < 0.4
    assert maps.valid.sum() > plain.maps.valid.sum()
    assert (maps.verdict, swept.capture.frames_done) == ("keep", 24)
    assert header.long_exposure.exposure_us % 20_000 == 0
    assert maps.info.bracket_ratio == header.bracket_ratio == pytest.approx(8, rel=0.25)
    np.testing.assert_allclose(fit_stack(open_stack(swept.capture)).stokes, maps.stokes, atol=1e-2)


def test_the_pixel_curve_and_the_live_fit_show_merged_samples(swept):
    opened = inspect_file(swept.capture.path, lambda *_: None, None)
    curve = pixel_curve(opened.maps, 60, 4, opened.read_window)
    metered = pixel_curve(opened.maps, 60, 4, swept.capture.read_window)
    misfits = [(one.samples - curve.fitted(curve.angles_deg)).std() for one in (curve, metered)]
    assert misfits[0] < 0.6 * misfits[1]
    live = LiveFit(swept.capture.header.sensor, 8)
    for angle_deg in (0, 60, 120):
        live.add(np.full((8, 8), 64 + 20.25, np.float32), angle_deg)
    assert live.maps().valid.all()
    np.testing.assert_allclose(live.maps().stokes[0], 40.5, atol=0.01)


def test_a_drifting_lamp_is_corrected(tmp_path):
    world = small_world(faults=Faults(drift=0.1))
    hooks = hooks_at_frame(1, lambda _: world.script.start(2, 48))
    with open_bench(settings := bracketed(angles=24), world) as bench:
        maps = run_sweep(bench, tmp_path / "a.h5", settings, hooks=hooks).maps
    assert maps.info.corrections["lamp_range"] == pytest.approx(0.1, abs=0.02)
    assert maps.info.bracket_ratio > 1


def test_a_sweep_cut_between_two_frames_resumes_with_whole_pairs(tmp_path, monkeypatch):
    path, world, put = tmp_path / "a.h5", cloth(), CaptureWriter._put

    def die_before_the_long_frame(writer, name, index, value):
        if name == "long/frames" and index >= 5:
            raise CancelledError("Killed.")
        put(writer, name, index, value)

    with open_bench(bracketed(), world) as bench:
        with monkeypatch.context() as patch:
            patch.setattr(CaptureWriter, "_put", die_before_the_long_frame)
            with pytest.raises(CancelledError):
                run_sweep(bench, path, bracketed())
        assert bench.camera.exposure == Capture(path).header.exposure
        assert Capture(path).frames_done == 5
        require_intact(path)
        result = resume_sweep(bench, path)
    assert (result.capture.frames_done, result.maps.verdict) == (12, "keep")
    assert require_intact(path) == 2 * 13


def test_damage_to_a_long_frame_is_named_and_costs_one_angle(swept, tmp_path):
    pack(swept.capture.path, path := tmp_path / "packed.h5")
    assert np.array_equal(
        Capture(path).read_frame(3, long=True), swept.capture.read_frame(3, long=True)
    )
    with h5py.File(path, "r+") as file:
        file["long/frames"][3, 0, 0] ^= 1
    for read in (require_intact, lambda path: fit_stack(Capture(path))):
        with pytest.raises(DamagedError, match="long frame 3"):
            read(path)
    assert len(fit_stack(Capture.salvaged(path)).info.angles_deg) == 23


def test_the_version_2_sample(tmp_path):
    capture = Capture(shutil.copy(SAMPLE, tmp_path))
    assert (capture.frames_done, capture.bracket_ratio, require_intact(capture.path)) == (4, 4, 10)
    assert capture.read_repeat(long=True).exposure == capture.header.long_exposure
    assert fit_stack(capture).info.metering_area == (0.25, 0.25, 0.75, 0.75)
    with pytest.raises(InputError, match="no long frames"):
        Capture(SAMPLE.parents[1] / "sweep-v1.h5").read_frame(0, long=True)


def test_the_ids_driver_has_each_exposure_in_force(tmp_path, install_ids_double):
    world, settings = small_world(), bracketed(angles=6)
    install_ids_double(world)
    with IdsCamera(clock=world.clock) as camera, world.open_mount() as mount:
        capture = run_sweep(
            Bench(camera, mount, clock=world.clock), tmp_path / "a.h5", settings
        ).capture
    for index in range(6):
        metered, long = (capture.read_frame(index, long=flag) - 64.0 for flag in (False, True))
        dim = metered < 300
        assert long[dim].sum() / metered[dim].sum() == pytest.approx(
            capture.bracket_ratio, rel=0.05
        )
    assert not capture.log


def test_a_camera_that_only_claims_the_long_exposure_is_refused(tmp_path):
    world = small_world()
    expose, settings = world.expose, bracketed().changed(camera={"exposure_us": 20_000})
    world.expose = lambda at, asked: expose(at, asked.model_copy(update={"exposure_us": 20_000}))
    with pytest.raises(Exception, match="times as bright") as raised:
        take_sweep(tmp_path / "a.h5", world=world, settings=settings)
    assert isinstance(raised.value.__cause__ or raised.value, TransientDeviceError)


@pytest.mark.parametrize(("exposure_us", "ratio"), [(500_000, 4), (1_800_000, 1)])
def test_the_cameras_limit_shortens_the_bracket_and_is_noted(tmp_path, exposure_us, ratio):
    world = small_world()
    world.lamp = 20_000 / exposure_us
    settings = bracketed(angles=4).changed(camera={"exposure_us": exposure_us})
    maps = take_sweep(tmp_path / "a.h5", world=world, settings=settings).maps
    assert maps.info.bracket_ratio == ratio
    assert "short-bracket" in [finding.code for finding in maps.info.findings]


def test_metering_an_area_lets_the_rest_clip_without_spoiling_the_verdict(swept, tmp_path):
    area = 0.0, 0.85, 0.2, 1.0
    settings = bracketed(bracket=1, metering_area=area)
    result = take_sweep(tmp_path / "a.h5", world=cloth(), settings=settings)
    header, maps = result.capture.header, fit_stack(result.capture, correct=False)
    assert header.exposure.exposure_us > 3 * swept.capture.header.exposure.exposure_us
    assert maps.valid[box_window(area, maps.valid.shape)].all()
    assert [one.severity for one in maps.info.findings if one.code == "clipping"] == ["note"]
    assert result.maps.verdict == "keep"


def test_the_settings(tmp_path):
    settings = Settings().changed(sweep={"bracket": 8, "metering_area": "0.1, 0.2,0.5,1"})
    save_settings(tmp_path / "s.toml", settings)
    assert load_settings(tmp_path / "s.toml").sweep.metering_area == (0.1, 0.2, 0.5, 1)
    assert settings.changed(sweep={"metering_area": "all"}).sweep.metering_area is None
    assert sweep_bytes(settings) - sweep_bytes(Settings()) == 181 * 2 * 2500**2
    for wrong in ("0.5,0,0.5,1", "0,0,800,600", "0,0,1", "nan,0,1,1", 3):
        with pytest.raises(InputError, match="left, top, right and bottom"):
            settings.changed(sweep={"metering_area": wrong})
    for wrong in (0, 1.5, 65, True):
        with pytest.raises(InputError, match="bracket"):
            settings.changed(sweep={"bracket": wrong})


def test_a_ground_truth_is_bracketed_and_meters_its_whole_frame(tmp_path):
    settings = Settings().changed(sweep={"bracket": 4, "metering_area": (0, 0, 0.1, 0.1)})
    with open_rig(simulator=quick_rig(96)) as bench:
        assert take_ground_truth(bench, tmp_path / "a.h5", settings, angles=8).has_truth
    capture = Capture(tmp_path / "a.truth-sweep.h5")
    assert capture.bracket_ratio == pytest.approx(4, rel=0.25)
    assert capture.info.metering_area is None
