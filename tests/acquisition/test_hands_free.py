"""Going on when the image shows the polarizer out or back, and the verdict before that."""

import numpy as np
import pytest
from helpers import small_settings, small_world

from stokeslab.acquisition import Hooks, confirm_refitted, open_bench, retake_rgb, run_sweep
from stokeslab.acquisition.sweep.stepper import Stepper
from stokeslab.acquisition.sweep.watch import PolarizerWatch
from stokeslab.core.errors import CancelledError
from stokeslab.storage import Capture


@pytest.fixture
def swept(tmp_path):
    """A bench on which a scene has just been swept, with its polarizer still in."""
    world = small_world(size_px=64)
    with open_bench(settings := small_settings(64, 6, rgb=False), world) as bench:
        yield world, bench, run_sweep(bench, tmp_path / "a.h5", settings).capture


def waited_s(world, prompt, limit_s=5, meanwhile=lambda: None):
    """How long the prompt takes to answer itself; None if it does not."""
    start_s = world.clock.now_s()
    while (spent_s := world.clock.now_s() - start_s) < limit_s:
        meanwhile()
        if prompt.look():
            return spent_s
    return None


def disturbed(world, patch, change):
    """Pass each frame through `change`, which also gets one with the polarizer the other way."""
    expose = type(world).expose

    def exposed(region, exposure):
        usual = expose(world, region, exposure)
        world._fitted ^= True
        other = expose(world, region, exposure)
        world._fitted ^= True
        return change(usual, other).astype(np.uint16)

    patch.setattr(world, "expose", exposed)


def left_third(pixels, other):
    return np.where(np.arange(64) < 20, other, pixels)


HINDRANCES = {
    "a hand": lambda pixels, _: left_third(pixels, pixels.min() + 60),
    "a sharp edge of the polarizer": left_third,
    "a blurred edge": lambda pixels, other: 0.75 * pixels + 0.25 * other,
}


@pytest.mark.parametrize("action", ["remove", "refit"])
def test_a_move_counts_only_once_it_is_whole_and_steady(swept, monkeypatch, action):
    world, bench, capture = swept
    world.polarizer_fitted, asked, frames = action == "remove", [], []

    def ask(prompt):
        asked.append(prompt.action)
        assert waited_s(world, prompt, 2.5) is None
        assert len(frames) > 20  # the live view
        world.polarizer_fitted = action == "refit"
        for name, change in HINDRANCES.items():
            with monkeypatch.context() as patch:
                disturbed(world, patch, change)
                assert waited_s(world, prompt, 2.5) is None, name
        if action == "refit":
            turns_deg = iter(range(0, 720, 2))
            assert waited_s(world, prompt, 3, lambda: world.refit(next(turns_deg))) is None
            world.refit(-37)
        assert waited_s(world, prompt) == pytest.approx(1 + (action == "refit"), abs=0.25)
        return True

    step = retake_rgb if action == "remove" else confirm_refitted
    assert step(bench, capture.path, Hooks(ask=ask, on_frame=frames.append))
    assert asked == [action]
    assert bench.camera.exposure == capture.header.exposure


def test_a_first_fit_is_seen_without_a_sweep_to_compare_with(swept):
    world, bench, capture = swept
    world.polarizer_fitted = False

    def ask(prompt):
        world.capped = True
        assert waited_s(world, prompt, 2.5) is None
        world.capped = False
        assert waited_s(world, prompt, 2.5) is None
        world.refit(70)
        return waited_s(world, prompt) is not None

    assert PolarizerWatch(Stepper(bench, capture.header.settings, Hooks(ask=ask)), "fit").ask()


def test_the_wait_can_be_cancelled_and_leaves_the_exposure_as_it_was(swept):
    world, bench, capture = swept

    def ask(prompt):
        prompt.look()
        hooks.control.cancel()
        return bool(waited_s(world, prompt))

    with pytest.raises(CancelledError):
        retake_rgb(bench, capture.path, hooks := Hooks(ask=ask))
    assert bench.camera.exposure == capture.header.exposure


@pytest.mark.parametrize("goes_on", [True, False])
def test_the_verdict_comes_before_the_polarizer_is_touched(tmp_path, goes_on):
    world, seen = small_world(size_px=48), []

    def on_verdict(maps):
        seen.append((maps.stokes, world.polarizer_fitted))
        return goes_on

    with open_bench(settings := small_settings(48, 6), world) as bench:
        result = run_sweep(bench, tmp_path / "a.h5", settings, hooks=Hooks(on_verdict=on_verdict))
    ((stokes, was_fitted),) = seen
    assert was_fitted
    np.testing.assert_array_equal(stokes, result.maps.stokes)
    capture = Capture(tmp_path / "a.h5")
    assert (capture.ending, capture.has_rgb) == ("completed", goes_on)
