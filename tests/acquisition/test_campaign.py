"""A shot list is taken exactly once, whatever comes between."""

import pytest
from helpers import angle_error_deg, small_rig, small_settings, small_world

from stokeslab.acquisition import Hooks, open_bench, open_rig
from stokeslab.acquisition.campaign import Attendant, run_campaign, upcoming_call
from stokeslab.acquisition.campaign.devices import REOPEN_S
from stokeslab.acquisition.sweep.history import present_state
from stokeslab.core import CancelledError, ConnectError, Faults, InputError
from stokeslab.storage import Capture, Project
from stokeslab.storage.review import change_review
from stokeslab.storage.shot_list import (
    ShotList,
    import_shot_list,
    load_shot_list,
    make_shot_list,
)
from stokeslab.storage.side_files import maps_path_for, review_path_for

SETTINGS = small_settings(48, angles=6)
NO_RGB = small_settings(48, angles=6, rgb=False)


class Person(Attendant):
    """Gives these answers and rulings, moves the polarizer, and notes all that is asked."""

    is_present = True

    def __init__(self, world, answers="", rulings=""):
        self.world, self.asked = world, []
        self._answers, self._rulings = iter(answers.split()), iter(rulings.split())
        self.hooks = Hooks(ask=self._move)

    def next_scene(self, call):
        self.asked.append(call.text)
        self.call = call
        return next(self._answers)

    def judge(self, doubt):
        self.asked.append(doubt.verdict)
        return next(self._rulings)

    def _move(self, prompt):
        self.asked.append(prompt.action)
        self.world.polarizer_fitted = prompt.action != "remove"
        return True


@pytest.fixture
def world():
    return small_world(size_px=48)


@pytest.fixture
def campaign(tmp_path, world):
    def run(poses=1, settings=SETTINGS, person=None, angles_deg=(), **options):
        rows = make_shot_list(["mug"], len(angles_deg) or poses).rows
        if angles_deg:
            pairs = zip(rows, angles_deg, strict=True)
            rows = tuple(row.model_copy(update={"turntable_deg": deg}) for row, deg in pairs)
        import_shot_list(tmp_path, ShotList(rows=rows))
        if person:
            options = {"attendant": person, "hooks": person.hooks} | options
        return run_campaign(lambda: open_bench(settings, world), tmp_path, settings, **options)

    return run


def captures(folder):
    entries = Project.open(folder).entries()
    return [(entry.review.scene.pose, entry.status, entry.summary.has_rgb) for entry in entries]


def at_phase(phase, action, count=1):
    """Hooks that call `action` when the phase is reported for the `count`-th time."""
    seen = []

    def watch(progress):
        seen.append(progress.phase)
        if progress.phase == phase and seen.count(phase) == count:
            action()

    return Hooks(on_progress=watch)


def stop():
    raise CancelledError


def test_a_clean_scene_costs_one_answer_and_a_second_run_takes_the_rest(campaign, world, tmp_path):
    person = Person(world, "take skip stop")
    first = campaign(3, person=person)
    asked = ["Next: mug, pose 1 of 3", "remove", "refit"]
    assert person.asked == [*asked, "Next: mug, pose 2 of 3", "Next: mug, pose 3 of 3"]
    assert first.stopped
    assert [row.skipped for row in load_shot_list(tmp_path).rows] == [False, True, False]
    with open_bench(SETTINGS, world) as bench:
        assert upcoming_call(first.progress, bench, SETTINGS).text == person.asked[-1]
    zero_deg, second = world.true_zero_deg, campaign(3)
    assert captures(tmp_path) == [("1", "kept", True), ("3", "kept", True)]
    one, three = (Capture(result.kept[0]).header for result in (first, second))
    assert one.simulation.seed != three.simulation.seed
    assert angle_error_deg(three.settings.mount.zero_deg, zero_deg) < 1
    assert campaign(3).kept == ()


@pytest.mark.parametrize("phase", ["sweeping", "rgb", "zeroing"])
def test_what_was_broken_off_is_finished_in_its_own_scene(campaign, world, tmp_path, phase):
    with pytest.raises(CancelledError):
        hooks = at_phase(phase, lambda: hooks.control.cancel())
        campaign(hooks=hooks)
    world.change(seed=99)
    campaign()
    assert captures(tmp_path) == [("1", "kept", True)]
    with open_bench(SETTINGS, world) as bench:
        assert angle_error_deg(present_state(bench).zero_deg, world.true_zero_deg) < 1


def test_missing_maps_and_reviews_are_made_without_asking(campaign, world, tmp_path):
    (path,) = campaign(settings=NO_RGB).kept
    maps_path_for(path).unlink()
    review_path_for(path).unlink()
    assert campaign(settings=NO_RGB, person=Person(world)).kept == (path,)
    assert maps_path_for(path).exists()


def test_a_sweep_whose_scene_has_changed_is_replaced(campaign, world, tmp_path):
    with pytest.raises(CancelledError):
        campaign(settings=NO_RGB, hooks=at_phase("sweeping", stop, 2))
    world.lamp = 0.5
    campaign(settings=NO_RGB)
    assert captures(tmp_path) == [("1", "rejected", False), ("1", "kept", False)]


def test_a_doubtful_sweep_is_ruled_on_before_the_polarizer_comes_out(campaign, world, tmp_path):
    world.change(faults=Faults(moved_px=6))
    person = Person(world, "take", "retake later")
    result = campaign(person=person)
    assert [one for one in person.asked if one in ("remove", "refit")] == ["remove", "refit"]
    assert person.asked.index("remove") == 3
    assert captures(tmp_path) == [("1", "rejected", False), ("1", "unreviewed", True)]
    assert len(result.doubtful) == 1
    assert campaign(person=Person(world)).doubtful == ()


def test_unattended_retakes_are_bounded_also_over_several_runs(campaign, world, tmp_path):
    world.change(faults=Faults(moved_px=6))
    with pytest.raises(CancelledError):
        campaign(settings=NO_RGB, retakes=1, hooks=at_phase("homing", stop, 2))
    (doubt,) = campaign(settings=NO_RGB, retakes=1).doubtful
    assert doubt.verdict != "keep"
    assert captures(tmp_path) == [("1", "rejected", False), ("1", "unreviewed", False)]


def test_rows_that_fail_are_listed_and_three_end_the_campaign(campaign, world):
    world.capped = True
    assert list(campaign(retakes=0).problems) == ["mug, pose 1"]
    with pytest.raises(InputError, match="3 rows in succession"):
        campaign(4, retakes=0)


def test_lost_devices_are_waited_for_but_not_for_ever(world, tmp_path):
    import_shot_list(tmp_path, make_shot_list(["mug"]))
    back_s = float("inf")

    def open_devices():
        world.camera_plugged_in |= world.clock.now_s() > back_s
        return open_bench(NO_RGB, world)

    def run():
        hooks = at_phase("sweeping", lambda: setattr(world, "camera_plugged_in", False))
        return run_campaign(open_devices, tmp_path, NO_RGB, hooks=hooks)

    with pytest.raises(ConnectError):
        run()
    assert REOPEN_S < world.clock.now_s() < REOPEN_S + 60
    world.camera_plugged_in, back_s = True, world.clock.now_s() + 100
    run()
    assert world.clock.now_s() > back_s
    assert captures(tmp_path) == [("1", "kept", False)]


def test_poses_on_the_turntable_share_an_answer_and_a_removal(campaign, world, tmp_path):
    with pytest.raises(CancelledError):
        campaign(angles_deg=(0, 120, 240), hooks=at_phase("sweeping", stop, 8))
    person = Person(world, "take")
    result = campaign(angles_deg=(0, 120, 240), person=person)
    assert (person.call.count, person.call.is_resumed) == (3, True)
    assert person.asked[1:] == ["remove", "refit"]
    assert captures(tmp_path) == [(pose, "kept", True) for pose in "123"]
    assert [Capture(path).header.turntable.commanded_deg for path in result.kept] == [0, 120, 240]


def test_the_turntable_sets_counted_poses_but_not_named_ones(world, tmp_path):
    settings = NO_RGB.changed(turntable={"address": "1"})
    import_shot_list(tmp_path, make_shot_list(["mug"], ["1", "2", "upside down"]))
    person = Person(world, "take stop")
    with open_bench(settings, world) as bench:
        result = run_campaign(bench, tmp_path, settings, attendant=person, hooks=person.hooks)
    assert [Capture(path).header.turntable.commanded_deg for path in result.kept] == [0, 180]
    assert person.asked[-1] == "Next: mug, pose 3 of 3 (upside down)"


def test_a_calibration_that_cannot_serve_is_refused_before_the_first_scene(campaign, world):
    person = Person(world)
    with pytest.raises(InputError, match=r"gone\.json"):
        campaign(settings=SETTINGS.changed(sweep={"calibration": "gone.json"}), person=person)
    assert person.asked == []


def test_a_capture_that_counts_for_no_row_is_not_taken_without_end(campaign, tmp_path):
    class Misnaming(Attendant):
        def on_capture(self, path):
            change_review(Capture(path), scene={"object": "cup"})

    (problem,) = campaign(settings=NO_RGB, attendant=Misnaming(), retakes=0).problems.values()
    assert "does not count" in problem
    assert len(captures(tmp_path)) == 1


def test_two_programs_take_different_rows(campaign, tmp_path):
    def shoot():
        with open_rig(simulator=small_rig(64)) as rig:
            others.append(run_campaign(rig, tmp_path, examine_shot=lambda *_: ()))

    others = []
    campaign(2, NO_RGB, hooks=at_phase("homing", shoot))
    assert len(others[0].kept) == 1
    assert captures(tmp_path) == [("1", "kept", False), ("2", "kept", False)]


def test_a_decision_made_elsewhere_stands(campaign, world, tmp_path):
    class Rejecting(Person):
        def judge(self, doubt):
            change_review(Capture(doubt.path), decision="rejected", reason="dust")
            return "keep"

    person = Rejecting(world, "take stop")
    assert campaign(settings=NO_RGB, person=person, keep_clean=False).kept == ()
    assert person.asked == ["Next: mug, pose 1"] * 2
