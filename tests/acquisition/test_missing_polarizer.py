"""A missing polarizer is caught before the sweep, and an unpolarized scene is not refused."""

import cv2
import numpy as np
import pytest
from helpers import peak_dn, quick_rig, small_settings, small_world

from stokeslab.acquisition import (
    Bench,
    Hooks,
    meter,
    open_bench,
    open_rig,
    run_sweep,
    take_ground_truth,
)
from stokeslab.core import Faults, InputError, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import open_stack

TEXTURE = 1 + 2 * cv2.GaussianBlur(np.random.default_rng(0).normal(size=(64, 64)), (0, 0), 3)


class EvenlyPolarized(SimulatedBench):
    """A texture whose light has one DoLP everywhere."""

    def __init__(self, dolp):
        super().__init__(Simulation(size_px=64))
        self.dolp, self.random = dolp, np.random.default_rng(1)

    def expose(self, region, exposure):
        passed = 1.0
        if self.polarizer_fitted:
            malus = np.cos(np.radians(self.mount.true_angle_deg - 20)) ** 2
            passed = (1 - self.dolp) / 2 + self.dolp * malus
        electrons = self.random.poisson(0.3 * exposure.exposure_us * passed * TEXTURE)
        return np.minimum(64 + 0.4 * exposure.gain * electrons, 4095).astype(np.uint16)


def operator(world, asked, obeys=True):
    def ask(prompt):
        asked.append(prompt)
        if obeys:
            world.polarizer_fitted = prompt.action != "remove"
        return True

    return Hooks(ask=ask)


def sweep(folder, world, hooks, exposure_us=None, **options):
    settings = small_settings(rgb=False, **options).changed(camera={"exposure_us": exposure_us})
    with open_bench(settings, world) as bench:
        return run_sweep(bench, folder / "a.h5", settings, hooks=hooks)


@pytest.mark.parametrize("exposure_us", [None, 10_000])
@pytest.mark.parametrize("faults", [{}, {"flicker": 0.02}])
@pytest.mark.parametrize("answer", [True, False])
def test_no_sweep_starts_without_the_polarizer(tmp_path, exposure_us, faults, answer):
    world = SimulatedBench(Simulation(size_px=64, faults=Faults(**faults)))
    world.polarizer_fitted = False
    with pytest.raises(InputError, match="polarizer seems missing"):
        sweep(tmp_path, world, Hooks(ask=lambda _: answer), exposure_us)
    assert not any(tmp_path.iterdir())


def test_with_nobody_to_ask_a_missing_polarizer_is_refused():
    world = small_world()
    world.polarizer_fitted = False
    with open_bench(None, world) as opened, pytest.raises(InputError, match="polarizer"):
        opened.camera.set_region(opened.camera.limits.region_for(small_settings().camera))
        meter(Bench(opened.camera, opened.rotator, None, opened.clock), small_settings())


@pytest.mark.parametrize("make_world", [small_world, lambda: EvenlyPolarized(0)])
def test_a_polarizer_fitted_on_request_is_metered_anew(tmp_path, make_world):
    world, asked = make_world(), []
    world.polarizer_fitted = False
    capture = sweep(tmp_path, world, operator(world, asked), mains_hz=0).capture
    assert [prompt.action for prompt in asked] == ["refit"]
    assert "missing" in asked[0].complaint
    assert peak_dn(world, capture) > 0.6 * 4095


@pytest.mark.parametrize("dolp", [0.01, 0.1, 1])
def test_a_faintly_or_evenly_polarized_scene_asks_nothing(tmp_path, dolp):
    world, asked = EvenlyPolarized(dolp), []
    maps = sweep(tmp_path, world, operator(world, asked)).maps
    assert not asked
    assert np.median(maps.dolp) == pytest.approx(dolp, abs=0.006)


def test_an_unpolarized_scene_is_swept_once_removal_has_shown_the_polarizer(tmp_path):
    world, asked = EvenlyPolarized(0), []
    assert sweep(tmp_path, world, operator(world, asked)).capture.ending == "completed"
    assert [prompt.action for prompt in asked] == ["refit", "remove", "refit"]


@pytest.mark.parametrize("angles", [4, 12])
def test_without_the_check_the_verdict_names_the_polarizer(tmp_path, angles):
    world, asked = small_world(), []
    world.polarizer_fitted = False
    hooks = operator(world, asked)
    maps = sweep(tmp_path, world, hooks, angles=angles, check_polarizer=False).maps
    (finding,) = (finding for finding in maps.info.findings if finding.severity != "note")
    assert (finding.code, asked) == ("unpolarized", [])
    assert "polarizer were missing" in finding.message


def test_a_flickering_lamp_does_not_hide_a_missing_polarizer_from_the_verdict(tmp_path):
    random = np.random.default_rng(0)
    lamp = 1 + 0.02 * random.normal(size=(36, 1, 1)) + np.linspace(0, 0.05, 36)[:, None, None]
    np.save(tmp_path / "s.npy", random.poisson(2000 * lamp * TEXTURE).astype(np.uint16))
    stack = open_stack(tmp_path / "s.npy", angles_deg=np.arange(0, 180, 5), white_dn=4095)
    assert "unpolarized" in [finding.code for finding in fit_stack(stack).info.findings]


def test_no_ground_truth_is_swept_without_the_polarizer(tmp_path):
    world, asked = quick_rig(96), []
    with open_rig(simulator=world) as bench, pytest.raises(InputError, match="seems missing"):
        take_ground_truth(bench, tmp_path / "a.h5", hooks=operator(world, asked, obeys=False))
    assert [(prompt.action, bool(prompt.complaint)) for prompt in asked[:2]] == [
        ("fit", False),
        ("fit", True),
    ]
    assert not any(tmp_path.iterdir())


def test_a_polarizer_left_on_for_the_rgb_frame_is_named_at_once(tmp_path):
    world, asked, settings = small_world(), [], small_settings()
    with open_bench(settings, world) as bench, pytest.raises(InputError, match="still in place"):
        run_sweep(bench, tmp_path / "a.h5", settings, hooks=operator(world, asked, obeys=False))
    assert "still in place" in asked[1].complaint
