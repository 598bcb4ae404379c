"""Ground truth's usual count of angles is one that its own verdict accepts."""

import pytest
from helpers import command_tree, small_rig

from stokeslab.acquisition import open_rig, take_ground_truth
from stokeslab.storage import Capture, Shot


def test_the_api_and_the_command_take_enough_angles_for_the_verdict(run):
    with open_rig(simulator=small_rig(160)) as bench:
        take_ground_truth(bench, "a.h5")
    run("shot", "--ground-truth", "-o", "b.h5", "--simulate", "--size", 160)
    (option,) = (one for one in command_tree()["shot"].params if one.name == "ground_truth")
    for name in "ab":
        truth = Shot(f"{name}.h5").read_truth()
        assert truth.verdict == "keep"
        assert "few-angles" not in {finding.code for finding in truth.info.findings}
        assert f"default {Capture(f'{name}.truth-sweep.h5').frames_done} angles" in option.help


@pytest.mark.parametrize(("words", "angles"), [((), 16), (("6",), 6), (("-3",), -3)])
def test_a_count_after_the_flag_is_still_taken(words, angles):
    parsed = command_tree()["shot"].make_context("shot", ["-o", "a.h5", "--ground-truth", *words])
    assert parsed.params["ground_truth"] == angles
