"""Planted faults, from the simulated bench through a real sweep to the verdict and its cure."""

import cv2
import numpy as np
import pytest
from helpers import malus_stack

from stokeslab.acquisition import open_bench, retake_rgb, run_sweep
from stokeslab.core import Faults, Imperfections, Settings, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.reconstruction import aligned_rgb, demosaic, fit_stack
from stokeslab.reconstruction.sweep.quality.rgb import repaired_rgb
from stokeslab.storage import open_stack, read_maps


def sweep(path, angles=36, exposure_us=30_000, bench=None, **faults):
    camera = {"width_px": 112, "height_px": 112, "exposure_us": exposure_us}
    unmended = {"stop_early": False, "retake_spoiled": False}
    settings = Settings().changed(camera=camera, sweep={"angles": angles, **unmended})
    simulation = Simulation(
        seed=3, size_px=112, faults=Faults(**faults), imperfections=bench or Imperfections()
    )
    with open_bench(settings, SimulatedBench(simulation)) as devices:
        return run_sweep(devices, path, settings)


def codes(maps):
    return [finding.code for finding in maps.info.findings if finding.severity != "note"]


def false_dolp(maps, reference):
    qu, true_qu = (s[1:] / s[0] for s in (m.stokes.sum(-1) for m in (maps, reference)))
    return np.sqrt(np.square(qu - true_qu).sum(0)[maps.valid & reference.valid].mean())


def outside(tmp_path, frames, angles_deg, **options):
    np.save(tmp_path / "stack.npy", frames)
    return open_stack(tmp_path / "stack.npy", angles_deg=angles_deg, white_dn=4095, **options)


def textured(angles_deg, dolp=0.3, side=72):
    """Noisy frames of a texture that is polarized alike everywhere."""
    random = np.random.default_rng(0)
    texture = 2400 + 3000 * cv2.GaussianBlur(random.normal(size=(side, side)), (0, 0), 2.5)
    curve = 0.5 + 0.5 * dolp * np.cos(2 * np.radians(np.asarray(angles_deg) - 20))
    frames = curve[:, None, None] * texture
    return frames + random.normal(0, 4, frames.shape)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("clean") / "clean.h5")


def test_a_healthy_bench_is_kept_and_has_only_its_mounts_error_corrected(clean):
    assert clean.maps.info.findings == fit_stack(clean.capture, correct=False).info.findings == ()
    assert set(clean.maps.info.corrections) == {"angle_error_span_deg"}


def test_a_perfect_sweep_is_kept_and_correcting_leaves_it_alone(tmp_path):
    clean = sweep(tmp_path / "s.h5", bench=Imperfections.ideal())
    plain, passes = fit_stack(clean.capture, correct=False), []
    corrected = fit_stack(clean.capture, on_progress=lambda *counts: passes.append(counts))
    assert (clean.maps.info.findings, clean.maps.info.corrections) == ((), {})
    assert (plain.info.findings, plain.info.corrections) == ((), None)
    assert np.array_equal(corrected.stokes, plain.stokes)
    assert passes[-1] == (36, 36)
    assert false_dolp(plain, clean.maps) < 1e-5
    assert max(clean.maps.info.residual_spectrum) < 0.002


@pytest.mark.parametrize(
    ("faults", "code", "said"),
    [
        ({"flicker": 0.03}, "flicker", "from frame to frame"),
        ({"moved_px": 0.3}, "moved", "moved"),
        ({"shadow": 0.05}, "moved", "shadow"),
        ({"slip": 0.02}, "not-turning", "off by up to"),
        ({"slip": 0.02, "bench": Imperfections.ideal()}, "not-turning", "off by up to 3."),
        ({"slip": 1}, "unpolarized", "turns"),
        ({"compression": 0.1}, "non-linear", "not linear"),
        ({"rgb_polarized": 0.25}, "rgb-polarized", "still polarized"),
    ],
)
def test_each_fault_is_named_alone(tmp_path, faults, code, said):
    result = sweep(tmp_path / "s.h5", **faults)
    assert codes(result.maps) == codes(read_maps(result.maps_path)) == [code]
    assert said in str(result.maps.info.findings[0])


def test_a_moved_ball_is_found_where_it_lies(tmp_path, clean):
    maps = sweep(tmp_path / "s.h5", moved_px=1).maps
    row, column = np.unravel_index(np.argmax(np.abs(maps.dolp - clean.maps.dolp)), (112, 112))
    left, top, right, bottom = maps.info.findings[0].region
    assert left < column / 112 < right
    assert top < row / 112 < bottom
    assert (right - left) * (bottom - top) < 0.3


@pytest.mark.parametrize(
    ("faults", "code", "applied", "amount", "cut"),
    [
        ({"wander_px": 1}, "wander", "movement_px", 1, 5),
        ({"wander_px": 2}, "wander", "movement_px", 2, 8),
        ({"drift": 0.05}, "drift", "lamp_range", 0.05, 20),
        ({"spoiled": 0.9}, "spoiled-frames", "frames_left_out", 1, 5),
    ],
)
def test_correcting_undoes_what_was_planted(tmp_path, clean, faults, code, applied, amount, cut):
    result = sweep(tmp_path / "s.h5", **faults)
    raw = result.capture.path.read_bytes()
    plain, corrected = fit_stack(result.capture, correct=False), read_maps(result.maps_path)
    assert (codes(plain)[0], corrected.verdict) == (code, "keep")
    assert "Correcting undoes it" in plain.info.findings[0].remedy
    assert "rgb-polarized" not in codes(plain)
    again = fit_stack(result.capture)
    assert corrected.info.findings == again.info.findings == result.maps.info.findings
    assert false_dolp(corrected, again) < 1e-5
    assert corrected.info.corrections[applied] == pytest.approx(amount, rel=0.05)
    assert false_dolp(plain, clean.maps) > cut * false_dolp(corrected, clean.maps)
    assert result.capture.is_source_of(corrected.info)
    assert result.capture.path.read_bytes() == raw


def test_partly_clipped_pixels_are_fitted_from_their_good_samples(tmp_path):
    angles_deg = np.arange(0, 180, 5)
    frames = 1.9 * textured(angles_deg, dolp=0.8)
    stack = outside(tmp_path, frames.clip(0, 4095).astype(np.uint16), angles_deg)
    plain, corrected = fit_stack(stack, correct=False), fit_stack(stack)
    assert (codes(plain), codes(corrected)) == (["clipping"], [])
    assert np.abs(corrected.dolp[~plain.valid] - 0.8).max() < 0.005
    assert corrected.valid.all()


def test_a_shifted_rgb_frame_is_aligned_and_retaking_it_clears_the_verdict(tmp_path, clean):
    result = sweep(tmp_path / "s.h5", rgb_shift_px=3)
    plain, corrected = fit_stack(result.capture, correct=False), result.maps
    assert (codes(plain), codes(corrected)) == (["rgb-shifted"], [])
    moved, true = (
        demosaic(repaired_rgb(r.capture.read_rgb().pixels, r.maps.info), "RGGB") - 64
        for r in (result, clean)
    )
    before, after = (
        np.std((image / image.mean() - true / true.mean())[8:-8, 8:-8])
        for image in (moved, aligned_rgb(moved, corrected.info))
    )
    assert after < before / 4
    header = clean.capture.header
    with open_bench(header.settings, SimulatedBench(header.simulation)) as bench:
        retake_rgb(bench, result.capture.path)
    retaken = read_maps(result.maps_path).info
    assert (retaken.findings, set(retaken.corrections)) == ((), {"angle_error_span_deg"})


@pytest.mark.parametrize("order", [1, -1])
def test_a_scene_polarized_alike_everywhere_keeps_its_polarization(tmp_path, order):
    angles_deg = np.arange(0, 180, 6)[::order]
    frames = textured(angles_deg) * np.linspace(1, 1.05, len(angles_deg))[:, None, None]
    stack = outside(tmp_path, frames, angles_deg)
    plain, corrected = fit_stack(stack, correct=False), fit_stack(stack)
    assert codes(plain) == ["drift"]
    assert abs(np.median(plain.dolp) - 0.3) > 0.008
    assert np.median(corrected.dolp) == pytest.approx(0.3, abs=0.001)


@pytest.mark.parametrize("slip", [0.98, 1.03])
def test_a_slipping_polarizer_before_a_screen_is_not_undone_as_drift(tmp_path, slip):
    angles_deg = np.arange(0, 180, 5)
    stack = outside(tmp_path, 0.8 * textured(slip * angles_deg, dolp=0.98), angles_deg)
    plain, default = fit_stack(stack, correct=False), fit_stack(stack)
    assert np.array_equal(default.stokes, plain.stokes)
    assert default.verdict != "keep"
    assert not any("Correcting" in finding.remedy for finding in default.info.findings)


def test_a_copied_frame_is_left_out_but_equal_frames_without_noise_are_not_copies(tmp_path):
    angles_deg = np.arange(0, 180, 10)
    frames = textured(angles_deg)
    frames[8] = frames[7]
    stack = outside(tmp_path, frames, angles_deg)
    assert codes(fit_stack(stack, correct=False)) == ["repeated-frames"]
    assert fit_stack(stack, correct=False).info.findings[0].frames == (8,)
    corrected = fit_stack(stack).info
    assert corrected.frames_left_out == corrected.findings[-1].frames == (8,)
    frames = textured(angles_deg)
    frames[5, :30, :30] //= 2
    (spoiled,) = fit_stack(outside(tmp_path, frames, angles_deg), correct=False).info.findings
    assert (spoiled.code, spoiled.frames) == ("spoiled-frames", (5,))
    level = np.linspace(500, 3000, 40 * 40).reshape(40, 40)
    symmetric = malus_stack(angles_deg, level / 2, level / 2, 0).round().astype(np.uint16)
    assert fit_stack(outside(tmp_path, symmetric, angles_deg)).info.findings == ()


def test_few_angles_are_said_to_be_too_few_but_a_gross_shift_shows(tmp_path):
    angles_deg = [0, 45, 90, 135]
    frames = textured(angles_deg)
    maps = fit_stack(outside(tmp_path, frames, angles_deg))
    assert (maps.verdict, maps.info.findings[0].code) == ("keep", "few-angles")
    frames[2] = np.roll(frames[2], 1, 1)
    stack = outside(tmp_path, frames, angles_deg)
    assert codes(fit_stack(stack, correct=False)) == ["wander"]
    assert fit_stack(stack).info.corrections["movement_px"] == pytest.approx(1, abs=0.05)


def test_a_knock_during_the_sweep_is_not_blamed_on_the_rgb_frame(tmp_path):
    plain = fit_stack(sweep(tmp_path / "a.h5", 12, jolt_px=40).capture, correct=False)
    assert "wander" in codes(plain)
    assert [code for code in codes(plain) if code.startswith("rgb-")] == []
