"""Who is asked to move the polarizer: a lab's device, a person, or nobody."""

import pytest
from helpers import hooks_at_frame, small_settings, small_world

from stokeslab.acquisition import Bench, Hooks, Operator, open_bench, resume_sweep, run_sweep
from stokeslab.core import CancelledError, Imperfections, InputError


class Changer(Operator):
    """It sticks the first time that it is to take the polarizer out."""

    moves_polarizer = True

    def __init__(self, world):
        self.world, self.calls = world, []

    def move_polarizer(self, action, complaint, control):
        self.calls.append((action, "still in place" in complaint))
        self.world.polarizer_fitted = action != "remove" or not complaint
        return True


class Lamp(Operator):
    def __init__(self):
        self.sweeps = []

    def begin_sweep(self, frames_done, frames_planned):
        self.sweeps.append((frames_done, frames_planned))


def sweep_without_a_hand(folder, world, hooks):
    with open_bench(simulator=world) as opened:
        bench = Bench(opened.camera, opened.rotator, None, opened.clock)
        return run_sweep(bench, folder / "a.h5", small_settings(angles=4), hooks=hooks).capture


def test_a_changer_spares_the_person_and_is_checked_in_the_image(tmp_path):
    world, asked = small_world(), []
    world.polarizer_fitted, changer = False, Changer(world)
    assert sweep_without_a_hand(tmp_path, world, Hooks(ask=asked.append, operator=changer)).has_rgb
    assert changer.calls == [("fit", False), ("remove", False), ("remove", True), ("refit", False)]
    assert not asked


def test_a_lamp_leaves_the_polarizer_to_the_person(tmp_path):
    world, lamp, asked = small_world(), Lamp(), []

    def ask(prompt):
        asked.append(prompt.action)
        world.polarizer_fitted = False
        return True

    assert sweep_without_a_hand(tmp_path, world, Hooks(ask=ask, operator=lamp)).has_rgb
    assert (asked, lamp.sweeps) == (["remove"], [(0, 4)])


def test_a_lamp_alone_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="needs someone"):
        sweep_without_a_hand(tmp_path, small_world(), Hooks(operator=Lamp()))
    assert not any(tmp_path.iterdir())


def test_a_changer_puts_the_polarizer_back_for_a_resumed_sweep(tmp_path):
    world = small_world(imperfections=Imperfections(refit_deg=0))
    stop = hooks_at_frame(2, lambda hooks: hooks.control.cancel())
    with open_bench(simulator=world) as bench:
        with pytest.raises(CancelledError):
            run_sweep(bench, tmp_path / "a.h5", small_settings(angles=4, rgb=False), hooks=stop)
        world.polarizer_fitted, changer = False, Changer(world)
        result = resume_sweep(bench, tmp_path / "a.h5", hooks=Hooks(operator=changer))
    assert (result.capture.frames_done, changer.calls) == (4, [("fit", False)])
