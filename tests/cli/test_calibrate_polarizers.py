import shutil
from pathlib import Path

import pytest
from helpers import COARSE_BOARD, angle_error_deg, quick_rig, small_settings, small_world, warm_up

from stokeslab.acquisition import open_bench, open_rig, run_sweep, take_shots
from stokeslab.calibration.geometry.board import parse_board
from stokeslab.calibration.steps.rig_geometry import board_target
from stokeslab.calibration.steps.rig_polarizers import film_target
from stokeslab.core.operator import Target
from stokeslab.drivers.simulated.hands import SimulatedHand
from stokeslab.storage import load_calibration, save_calibration

SAMPLES = Path(__file__).parents[1] / "samples"


def test_a_version_1_record_solves_to_its_calibration(run):
    record = shutil.copy(SAMPLES / "sweep-calibration-v1.record.json", "é record.json")
    run("calibrate", "solve", record, "-o", "again.json", "--report", "report.pdf")
    stored, again = map(load_calibration, (SAMPLES / "sweep-calibration-v1.json", "again.json"))
    assert again.zero_deg == stored.zero_deg == pytest.approx(12, abs=0.15)
    assert Path("report.pdf").read_bytes().startswith(b"%PDF")
    wrong = run("calibrate", "solve", "again.json", "-o", "b.json", exit_code=1)
    assert "is a sweep calibration" in wrong.stderr


def test_a_version_2_record_solves_on_the_calibration_that_it_extends(run):
    run("calibrate", "solve", SAMPLES / "sweep-recheck-v2.record.json", "-o", "again.json")
    again = load_calibration("again.json")
    assert (again.zero_deg, again.black_dn) == (pytest.approx(13.53, abs=0.01), 64.01)


def test_a_report_is_made_from_a_calibration_that_has_its_record(run):
    shutil.copy(SAMPLES / "sweep-calibration-v2.json", "a.json")
    assert "no record" in run("calibrate", "report", "a.json", "-o", "a.pdf", exit_code=1).stderr
    shutil.copy(SAMPLES / "sweep-recheck-v4.record.json", "a.record.json")
    assert ".pdf" in run("calibrate", "report", "a.json", "-o", "a.png", exit_code=1).stderr
    run("calibrate", "report", "a.json", "-o", "a.pdf")
    assert Path("a.pdf").read_bytes().count(b"/Type /Page ") == 3


def test_the_zero_from_saved_sweeps(run, solved_again):
    world, settings = small_world(), small_settings(rgb=False)
    world.zero_deg, world.clockwise, hand = 100, True, SimulatedHand(world)
    black_dn = warm_up(world)
    with open_bench(settings, world) as bench:
        for tilt_deg in (0, 25):
            hand.show(Target("film", tilt_deg=tilt_deg))
            run_sweep(bench, f"{tilt_deg}.h5", settings)
        hand.show(Target("card"))
        run_sweep(bench, "card.h5", settings)
        hand.show(Target("caps"))
        run_sweep(bench, "dark.h5", settings.changed(camera={"exposure_us": 20_000}))
        hand.show(Target("film", tilt_deg=25))
        world.zero_deg = 101.5
        run_sweep(bench, "now.h5", settings)
    more = "--card", "card.h5", "--dark", "dark.h5"
    found = run("calibrate", "zero", "0.h5", "25.h5", *more, "-o", "s.json", "--json")
    assert load_calibration("s.json").black_dn == pytest.approx(black_dn, abs=0.2)
    run("calibrate", "zero", "0.h5", "25.h5", "--dark", "card.h5", "-o", "t.json", exit_code=1)
    run("calibrate", "recheck", "25.h5", "now.h5", "--calibration", "s.json", "-o", "r.json")
    # Before the unpolarized card, the polarizer was taken out to show that it is there.
    assert angle_error_deg(load_calibration("r.json").zero_deg, world.true_zero_deg) < 0.3
    assert solved_again("r") == {"dark", "zero", "floor", "patch", "daily"}
    run("calibrate", "recheck", "now.h5", "25.h5", "--calibration", "r.json", "-o", "back.json")
    assert load_calibration("back.json").zero_deg == pytest.approx(-80, abs=0.3)
    assert solved_again("back") == {"patch", "daily"}
    assert (found["zero_deg"], found["clockwise"]) == (pytest.approx(-80, abs=0.15), True)
    assert found["dolp_floor"] < 0.003
    named = run(
        "stokes", "25.h5", "-o", "m.h5", "--calibration", "s.json", "--no-pictures", "--json"
    )
    assert named["calibration"] == found["calibration_id"]
    assert (
        "10° to 70°" in run("calibrate", "zero", "0.h5", "0.h5", "-o", "t.json", exit_code=1).stderr
    )


def test_the_analyzers_and_the_proof_from_saved_shots(run, solved_again):
    world, shots = quick_rig(400), [f"{number}.h5" for number in range(5)]
    hand, true = SimulatedHand(world), world.calibration()
    with open_rig(simulator=world) as bench:
        for number, name in enumerate(shots):
            hand.show(film_target(parse_board(COARSE_BOARD), number, number == 4))
            take_shots(bench, name)
        hand.show(board_target(parse_board(COARSE_BOARD), 105))
        take_shots(bench, "bare.h5")
        hand.show(Target("card"))
        take_shots(bench, "grey.h5")
    cameras = tuple(camera.model_copy(update={"analyzer_deg": None}) for camera in true.cameras)
    save_calibration("old.json", true.model_copy(update={"cameras": cameras}))
    film = "--flipped", 1, "--film-dolp", 0.95, "--board", COARSE_BOARD
    files = "--calibration", "old.json", "-o", "new.json"
    mounting_deg = run("calibrate", "analyzers", *shots, *film, *files, "--json")["mounting_deg"]
    found = [camera.analyzer_deg for camera in load_calibration("new.json").cameras[::2]]
    assert found == pytest.approx(world.analyzers_deg[::2], abs=0.2)
    assert solved_again("new") == {"analyzers"}
    assert "ok" in run("calibrate", "proof", "grey.h5", "--calibration", "new.json").stdout
    run("calibrate", "proof", "0.h5", "--calibration", "new.json", exit_code=1)
    words = "calibrate", "proof", "0.h5", "1.h5", "--board", COARSE_BOARD
    mounted = *words, "--mounting-deg", mounting_deg
    proved = run(*mounted, "--calibration", "new.json", "--json")["checks"]
    assert {one["status"] for one in proved} == {"ok"}
    assert [one["name"] for one in proved[-2:]] == ["Left analyzer", "Right analyzer"]
    run(*words, "--calibration", "new.json")

    def save_turned(*turns_deg):
        cameras = tuple(
            one.model_copy(update={"analyzer_deg": one.analyzer_deg + turn}) if turn else one
            for one, turn in zip(true.cameras, turns_deg, strict=True)
        )
        save_calibration("turned.json", true.model_copy(update={"cameras": cameras}), True)
        return "--calibration", "turned.json"

    assert "fail  Film" in run(*mounted, *save_turned(3, 0, 3), exit_code=1).stdout
    assert "fail  Analyzers" in run(*words, *save_turned(0, 0, 2), exit_code=1).stdout
    level = "calibrate", "proof", "0.h5", "--board", COARSE_BOARD, *save_turned(3, 0, 0)
    assert "by 45°" in run(*level, "--mounting-deg", mounting_deg, exit_code=1).stdout
    bare = "calibrate", "proof", "bare.h5", "--board", COARSE_BOARD, "--calibration", "new.json"
    assert "No polarizing film" in run(*bare, exit_code=1).stdout
    run(*bare, "--no-film")
