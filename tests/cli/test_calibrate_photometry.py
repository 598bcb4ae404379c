import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import quick_rig, rig_views

from stokeslab.calibration.photometry.chart_colours import CHART_SIZE_M, chart_picture
from stokeslab.core.calibration_record import CalibrationRecord
from stokeslab.core.rig import ROLES
from stokeslab.drivers.simulated.targets import card_scene, even_scene
from stokeslab.reconstruction.binning import binned
from stokeslab.reconstruction.rig.correction import correct_view
from stokeslab.storage.calibration_file import load_calibration, save_calibration
from stokeslab.storage.records import load_record, save_record

SAMPLES = Path(__file__).parents[1] / "samples"
RAW = ("--bayer", "RGGB", "--white", 65520)


@pytest.fixture
def world(run):
    """A rig whose geometry alone is in geometry.json, and whose truth is in true.json."""
    world = quick_rig()
    truth = world.calibration()
    unknown = dict.fromkeys(("dark_dn", "flat", "colour_matrix"))
    cameras = tuple(camera.model_copy(update=unknown) for camera in truth.cameras)
    bare = truth.model_copy(update={"cameras": cameras, "white_dn": None})
    save_calibration("geometry.json", bare)
    save_calibration("true.json", truth)
    world.scene = card_scene(chart_picture(), CHART_SIZE_M, (0, 0, 0.7), (10, -15, 170))
    return world


def folders(world, name, count=1, exposure_us=35_000):
    for number in range(count):
        for role, image in zip(ROLES, rig_views(world, exposure_us).images, strict=True):
            Path(name, role).mkdir(parents=True, exist_ok=True)
            cv2.imwrite(f"{name}/{role}/{number}.png", image)
    return [f"{name}/{role}" for role in ROLES]


def calibrate(run, step, sources, old, *more, **options):
    words = (*sources, "--calibration", f"{old}.json", "-o", f"{step}.json", *more)
    return run("calibrate", step, *words, **options)


def test_after_the_three_steps_grey_is_unpolarized_across_the_field(run, world, solved_again):
    chart = folders(world, "chart", 2)
    world.scene = even_scene()
    even = folders(world, "even", 4, 55_000)
    world.capped = set(ROLES)
    calibrate(run, "dark", capped := folders(world, "capped"), "geometry", *RAW)
    assert "ok    right camera" in calibrate(run, "flat", even, "dark", *RAW).stdout
    result = calibrate(run, "colour", chart, "flat", *RAW, "--json")
    assert [check["status"] for check in result["checks"]] == ["ok", "ok"]
    found = load_calibration("colour.json")
    assert found.calibration_id != load_calibration("flat.json").calibration_id
    assert solved_again("colour") == {"dark", "flat", "colour"}
    late = run(
        "calibrate", "dark", *capped, "--calibration", "colour.json", "-o", "late.json", *RAW
    )
    assert "warn  flat step" in late.stdout and "warn  colour step" in late.stdout
    assert solved_again("late") == {"dark"}
    assert load_calibration("late.json").cameras[0].flat == found.cameras[0].flat

    world.capped, world.scene = set(), even_scene(0.3)
    shots = [rig_views(world, 80_000) for _ in range(4)]
    left, middle, right = (
        sum(binned(correct_view(views, index, found).colour, 18).sum(2) for views in shots)
        for index in range(3)
    )
    assert np.hypot(left / middle - 1, right / middle - 1).max() < 0.01


def test_a_cap_left_off_is_named_and_nothing_is_saved(run, world):
    world.capped = {"left", "middle"}
    capped = folders(world, "capped")
    options = *RAW, "--json", "--report", "failed.pdf"
    result = calibrate(run, "dark", capped, "geometry", *options, exit_code=1)
    assert Path("failed.pdf").read_bytes().count(b"/Type /Page ") == 2
    assert [check["status"] for check in result["checks"]] == ["ok", "ok", "fail"]
    assert "right camera" in result["error"]
    assert not list(Path().glob("dark.*"))


def test_the_geometrys_evidence_is_carried_into_the_next_record(run, world):
    record = CalibrationRecord.extending(load_calibration("geometry.json"))
    save_record(Path("geometry.record.json"), record.with_step("geometry", {"views": []}, {}, []))
    world.capped = set(ROLES)
    calibrate(run, "dark", folders(world, "capped"), "geometry", *RAW)
    steps = load_record(Path("dark.record.json"), CalibrationRecord).steps
    assert (list(steps), steps["geometry"].evidence) == (["geometry", "dark"], {"views": []})


def test_an_edited_calibration_is_extended_as_it_is_and_a_wizards_record_is_kept(
    run, world, solved_again
):
    world.scene = even_scene()
    even, world.capped = folders(world, "even", 4, 55_000), set(ROLES)
    calibrate(run, "dark", folders(world, "capped"), "geometry", *RAW)
    save_calibration("dark.json", load_calibration("dark.json").without_dark(), overwrite=True)
    calibrate(run, "flat", even, "dark", *RAW, "--black", 1024)
    assert load_calibration("flat.json").cameras[0].dark_dn is None
    assert solved_again("flat") == {"flat"}
    Path("flat.json").unlink()
    calibrate(run, "flat", even, "dark", *RAW, "--black", 1024)
    Path("flat.json").unlink()
    shutil.copy(SAMPLES / "sweep-calibration-v1.record.json", "flat.record.json")
    assert "--force" in calibrate(run, "flat", even, "dark", *RAW, exit_code=1).stderr


def test_a_clipped_chart_is_named(run, world):
    bright = folders(world, "chart", exposure_us=130_000)
    assert "chart is clipped" in calibrate(run, "colour", bright, "true", *RAW, exit_code=1).stderr


def test_a_wrong_bayer_pattern_is_named_with_the_right_one(run, world):
    chart, path = folders(world, "chart"), "chart/middle/0.png"
    mosaic = cv2.imread(path, cv2.IMREAD_UNCHANGED)
    cv2.imwrite("cropped.png", mosaic[:, 1:])
    for name, stated, right in (
        (path, "BGGR", "RGGB"),
        (path, "GBRG", "RGGB"),
        ("cropped.png", "RGGB", "GRBG"),
    ):
        refusal = run("calibrate", "chart", name, "--bayer", stated, exit_code=1)
        assert f"is {right}, not {stated}" in refusal.stderr
    refusal = calibrate(run, "colour", chart, "true", "--bayer", "BGGR", *RAW[2:], exit_code=1)
    assert "is RGGB, not BGGR" in refusal.stderr
    for code, cause in (
        (cv2.COLOR_BayerBGGR2BGR, "Red and blue"),
        (cv2.COLOR_BayerGRBG2BGR, "Green and magenta"),
    ):
        cv2.imwrite("developed.png", cv2.cvtColor(mosaic, code))
        assert cause in run("calibrate", "chart", "developed.png", exit_code=1).stderr


def test_corners_can_be_given_and_wrong_ones_are_refused(run, world):
    chart = folders(world, "chart")
    seen = run("calibrate", "chart", "chart/left/0.png", *RAW, "--black", 1024, "--json")
    assert np.argmax(np.sum(seen["means"], 1)) == seen["names"].index("white")
    right, wrong = (
        ("--corners", "left:" + ",".join(map(str, np.roll(seen["corners"], by, 0).ravel())))
        for by in (0, 2)
    )
    refusal = calibrate(run, "colour", chart, "true", *RAW, *wrong, exit_code=1)
    assert "the corners do not fit a chart" in refusal.stderr
    calibrate(run, "colour", chart, "true", *RAW, *right)
    found, truth = (load_calibration(f"{name}.json").cameras[0] for name in ("colour", "true"))
    assert np.abs(np.subtract(found.colour_matrix, truth.colour_matrix)).max() < 0.03


def test_shots_are_read_and_those_of_another_size_refused(run, world):
    for name, size_px in (("scene.h5", 320), ("small.h5", 64)):
        run("shot", "--simulate", "--size", size_px, "-o", name)
    assert "cap seems" in calibrate(run, "dark", ["scene.h5"], "true", exit_code=1).stderr
    assert "320 × 234" in calibrate(run, "flat", ["small.h5"], "true", exit_code=1).stderr


def test_unusable_inputs_give_cause_and_remedy(run, world):
    world.scene = even_scene()
    even = folders(world, "even")
    for step, sources, more, words in [
        ("flat", even[:2], RAW, "three images or folders"),
        ("flat", [*even[:2], "even"], RAW, "even has 0"),
        ("dark", even, (), "Give --white"),
        ("colour", even, RAW, "No colour chart was found in the left view"),
        ("colour", even, ("--corners", "left:1,2"), "eight numbers"),
        ("flat", even, (*RAW, "-o", "true.json"), "--force"),
    ]:
        assert words in calibrate(run, step, sources, "geometry", *more, exit_code=1).stderr
