import re

import cv2
import numpy as np
import pytest
from helpers import small_rig

from stokeslab.calibration.geometry.board import DEFAULT_BOARD as BOARD
from stokeslab.calibration.geometry.board import parse_board
from stokeslab.calibration.geometry.coverage import assess_coverage, is_new, is_still
from stokeslab.calibration.geometry.pose import board_pose, project_points
from stokeslab.calibration.geometry.sighting import Sighting
from stokeslab.calibration.geometry.solve import check_view, solve_geometry
from stokeslab.core.errors import InputError

SHAPE = (584, 800)
POSES = [  # the board's centre in metres and its turn in degrees, with y up
    ((0, 0, 0.6), (30, 0, 5)),
    ((0, 0, 0.6), (-30, 0, -5)),
    ((0, 0, 0.62), (0, 32, 0)),
    ((0, 0, 0.62), (0, -32, 0)),
    ((-0.12, 0.1, 0.7), (20, 20, 0)),
    ((0.12, 0.1, 0.7), (20, -20, 0)),
    ((-0.12, -0.1, 0.7), (-20, 20, 0)),
    ((0.12, -0.1, 0.7), (-20, -20, 0)),
    ((-0.12, 0, 0.62), (0, -25, 80)),
    ((0.12, 0, 0.62), (0, 25, -80)),
    ((0, 0.06, 0.55), (-25, 10, 10)),
    ((0, -0.06, 0.55), (25, -10, -10)),
]


@pytest.fixture(scope="module")
def truth():
    return small_rig(800).calibration().cameras


def sight(cameras, poses=POSES, board=BOARD, seed=0, noise_px=0.1):
    """Noisy corners without images."""
    random, views = np.random.default_rng(seed), []
    centred = board.points_m - board.points_m.mean(0)
    for centre_m, turn_deg in poses:
        turn = cv2.Rodrigues(np.radians(turn_deg) * (-1, 1, -1))[0]
        points = centred @ turn.T + np.multiply(centre_m, (1, -1, 1))
        views.append([])
        for camera in cameras:
            places = project_points(
                camera, (points - camera.position_m) @ np.transpose(camera.rotation)
            )
            places += random.normal(0, noise_px, places.shape)
            ids = np.flatnonzero(((places > 0) & (places < SHAPE[::-1])).all(1))
            views[-1].append(Sighting(ids=ids.tolist(), corners_px=places[ids].tolist()))
    return views


def turned(cameras, index, turn_deg):
    turn = cv2.Rodrigues(np.radians(turn_deg))[0] @ cameras[index].rotation
    moved = cameras[index].model_copy(update={"rotation": turn.tolist()})
    return [*cameras[:index], moved, *cameras[index + 1 :]]


def assert_recovered(result, cameras):
    assert {check.status for check in result.checks} == {"ok"}
    for found, true in zip(result.cameras, cameras, strict=True):
        assert (found.fx, found.fy) == pytest.approx((true.fx, true.fy), rel=0.002)
        baseline_m = np.linalg.norm(true.position_m)
        assert np.linalg.norm(found.position_m) == pytest.approx(baseline_m, abs=1e-4)


def failures(result):
    return " ".join(check.detail for check in result.checks if check.status == "fail")


def test_the_pose_of_the_board(truth):
    rotation, translation_m = board_pose(sight(truth)[4][1], BOARD, truth[1])
    centre_m = rotation @ BOARD.points_m.mean(0) + translation_m
    assert centre_m == pytest.approx((-0.12, -0.1, 0.7), abs=3e-4)


def test_false_corners_and_spoilt_views_are_dropped(truth):
    views = sight(truth)
    views[5][1] = None
    clean = solve_geometry(views[:3] + views[4:6] + views[7:], BOARD, SHAPE)
    views[3][0] = views[8][0]
    views[6][2] = sight(turned(truth, 2, (0, 0.1, 0)))[6][2]
    places = np.array(views[1][1].corners_px)
    places[::9] += 6
    views[1][1] = Sighting(ids=views[1][1].ids, corners_px=places.tolist())
    result = solve_geometry(views, BOARD, SHAPE)
    assert_recovered(result, clean.cameras)
    assert "Dropped as outliers: 4, 7." in result.checks[0].detail
    assert result.cameras[1].rms_px < 0.15


def test_stated_uncertainty_matches_the_scatter(truth):
    scores = []
    for seed in range(10):
        result = solve_geometry(sight(truth[1:], seed=seed, noise_px=0.3), BOARD, SHAPE)
        assert len(result.used) == len(POSES)
        assert not failures(result)
        error_px = float(result.checks[-1].detail.split("± ")[1].split()[0])
        scores.append((result.cameras[0].fx - truth[1].fx) / error_px)
    assert 0.4 < np.sqrt(np.mean(np.square(scores))) < 1.6


@pytest.mark.parametrize(
    ("index", "name", "at", "turn_deg"),
    [(0, "left", 6, 0.06), (1, "middle", 3, 0.3), (2, "right", 10, 4)],
)
def test_a_bumped_camera_is_named(truth, index, name, at, turn_deg):
    views = sight(truth)[:at] + sight(turned(truth, index, (turn_deg, turn_deg, 0)))[at:]
    expected = f"Camera '{name}' was bumped: it moved by (.+) px just before view {at + 1}."
    said = re.fullmatch(expected, failures(solve_geometry(views, BOARD, SHAPE)))
    planted_px = truth[index].fx * np.radians(turn_deg) * 2**0.5
    assert float(said[1]) == pytest.approx(planted_px, rel=0.15)


@pytest.mark.parametrize(
    ("count", "index", "shares"),
    [(3, 1, [0] * 8 + [1] * 4), (2, 0, [0] * 3 + [1] * 9), (3, 2, np.linspace(0, 1, 12))],
)
def test_creep_under_a_pixel_is_measured_and_only_warns(truth, count, index, shares):
    crept_px, cameras = 0.7, truth[:count]
    turn_deg = np.degrees(crept_px / truth[index].fx)
    stood = [turned(cameras, index, (share * turn_deg, 0, 0)) for share in shares]
    views = [sight(rig, [POSES[at]], seed=at)[0] for at, rig in enumerate(stood)]
    result = solve_geometry(views, BOARD, SHAPE)
    steadiness, *others = result.checks
    assert (steadiness.status, {check.status for check in others}) == ("warn", {"ok"})
    assert float(re.search("crept by (.+) px", steadiness.detail)[1]) == pytest.approx(
        crept_px, abs=0.1
    )
    assert len(result.used) == len(POSES)
    assert check_view(sight(stood[-1], seed=99)[2], BOARD, result.cameras).status == "ok"


def test_swapped_cameras_are_named(truth):
    views = sight([truth[1], truth[0], truth[2]])
    assert "middle, left, right" in failures(solve_geometry(views, BOARD, SHAPE, in_a_row=True))
    assert solve_geometry(views, BOARD, SHAPE).checks[0].status == "warn"


def test_views_without_an_answer_are_refused(truth):
    good = sight(truth)
    frontal = sight(truth, [(centre, (0, 0, turn[2])) for centre, turn in POSES])
    unpaired = [[a[0], b[1]] for a, b in zip(good, good[1:] + good[:1], strict=True)]
    for views, words in (
        ([], "too few"),
        (good[:3], "too few"),
        (frontal, "all frontal"),
        ([[*view[:2], None] for view in good], "'right' shows the board in 0"),
        ([[view[0], view[0]] for view in good], "same pictures"),
    ):
        with pytest.raises(InputError, match=words):
            solve_geometry(views, BOARD, SHAPE)
    with pytest.raises(InputError, match="disagree"):
        solve_geometry(unpaired, BOARD, SHAPE)


def test_a_symmetric_chessboard_is_numbered_alike_in_turned_cameras(truth):
    board, cameras = parse_board("chessboard:7x7:24"), turned(truth, 2, (0, 0, 120))
    views, random = sight(cameras, board=board, noise_px=0.03), np.random.default_rng(0)
    for view in views:
        for index, one in enumerate(view):
            ids = board.renumberings()[random.integers(4)][list(one.ids)]
            view[index] = Sighting(ids=ids.tolist(), corners_px=one.corners_px)
    result = solve_geometry(views, board, SHAPE)
    assert_recovered(result, cameras)
    assert len(result.used) == len(POSES)
    assert check_view(views[0], board, cameras).status == "ok"


def test_one_view_tells_whether_the_geometry_holds(truth):
    view = sight(truth)[0]
    assert check_view(view, BOARD, truth).status == "ok"
    bumped = check_view(sight(turned(truth, 2, (0.1, 0, 0)))[0], BOARD, truth)
    assert (bumped.status, "right camera" in bumped.detail) == ("fail", True)
    assert check_view(view[::-1], BOARD, truth).status == "fail"
    assert "not seen by: left" in check_view([None, *view[1:]], BOARD, truth).detail


def test_coverage_says_what_is_missing(truth):
    views = sight(truth)
    assert assess_coverage(views, BOARD, SHAPE).enough
    assert not assess_coverage([], BOARD, SHAPE).enough
    assert "top left" in assess_coverage(views[:4] + views[5:8], BOARD, SHAPE).advice
    # With y up and z ahead, a positive turn about x takes the top edge away.
    assert assess_coverage(views[:1], BOARD, SHAPE).missing_tilts == ("left", "right", "bottom")
    frontal = sight(truth, [(centre, (0, 0, turn[2])) for centre, turn in POSES])
    assert len(assess_coverage(frontal, BOARD, SHAPE).missing_tilts) == 4


def test_still_and_new_views(truth):
    first, other = (view[1] for view in sight(truth)[:2])
    again = sight(truth, seed=1)[0][1]
    crept = sight(truth, [((0.002, 0, 0.6), POSES[0][1])])[0][1]
    assert is_still(first, again, SHAPE)
    assert not is_still(first, crept, SHAPE)
    assert not is_still(None, first, SHAPE)
    assert is_new(other, [first], SHAPE)
    assert not is_new(crept, [other, first], SHAPE)
