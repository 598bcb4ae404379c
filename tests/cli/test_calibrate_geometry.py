from pathlib import Path

import cv2
import numpy as np
import pytest

from stokeslab.app.cli.main import with_default_command
from stokeslab.calibration.geometry.board import board_image, parse_board
from stokeslab.storage.calibration_file import load_calibration
from stokeslab.storage.outside.board_views import BoardViews

BOARD = "charuco:7x5:30:22:DICT_4X4_50"
TURNS = [(0.5, 0, 0), (-0.5, 0, 0.1), (0, 0.5, 0), (0, -0.5, 0.2), (0.3, 0.3, 0), (-0.3, 0.4, 0)]
COMMAND = ("calibrate", "geometry", "--board", BOARD, "-o", "rig.json")


@pytest.fixture
def mosaics(tmp_path):
    """Two cameras of 500 px focal length, 40 mm apart."""
    picture = cv2.GaussianBlur(board_image(parse_board(BOARD), 90), (0, 0), 1.5)
    centred = np.array([[1, 0, -315], [0, 1, -225], [0, 0, 3000]]) / 3000
    lens = np.array([[500, 0, 200], [0, 500, 150], [0, 0, 1]])
    gains = np.tile([[90, 200], [200, 60]], (150, 200))
    for camera, name in enumerate("ab"):
        (tmp_path / name).mkdir()
        for number, turn in enumerate(TURNS):
            axes = cv2.Rodrigues(np.array(turn, float))[0][:, :2]
            warp = lens @ np.c_[axes, (0.02 - 0.04 * camera, 0, 0.4)] @ centred
            image = cv2.warpPerspective(picture, warp, (400, 300), borderValue=255) * gains
            path = tmp_path / name / f"cam{camera}_{number:0{camera + 1}}_16bit.png"
            cv2.imwrite(str(path), image.astype(np.uint16))


def test_board_is_saved_once(run):
    assert "A4" in run("calibrate", "board", "-o", "board.pdf").stdout
    assert Path("board.pdf").read_bytes().startswith(b"%PDF")
    assert "--force" in run("calibrate", "board", "-o", "board.pdf", exit_code=1).stderr


def test_a_folder_named_calibrate_does_not_open_the_window(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("calibrate").mkdir()
    assert with_default_command(["calibrate", "board"]) == ["calibrate", "board"]


def test_mosaics_among_stray_files(run, mosaics, solved_again):
    strays = ["a/notes.txt", "a/cam0_2_16bit copy.png", "b/cam1_77_16bit.png", "b/dark.png"]
    for name in strays:
        Path(name).write_text("stray")
    result = run(*COMMAND, "a", "b", "--bayer", "rggb", "--json")
    assert sorted(map(Path, result["files_left_out"])) == sorted(map(Path, strays))
    assert [camera["fx"] for camera in result["cameras"]] == pytest.approx([500, 500], rel=0.005)
    distances_mm = [camera.distance_mm for camera in load_calibration("rig.json").cameras]
    assert distances_mm == pytest.approx([0, 40], abs=0.1)
    assert solved_again("rig") == {"geometry"}
    assert "--force" in run(*COMMAND, "a", "b", exit_code=1).stderr


def test_an_inverted_board_in_one_folder(run, mosaics, solved_again):
    Path("both").mkdir()
    for path in [*Path("a").iterdir(), *Path("b").iterdir()]:
        cv2.imwrite(f"both/{path.name}", 60000 - cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
    result = run(*COMMAND, "both", "--bayer", "rggb", "--json")
    assert result["board"] == f"{BOARD}:inverted"
    assert result["cameras"][1]["distance_mm"] == pytest.approx(40, abs=0.1)
    assert solved_again("rig") == {"geometry"}


@pytest.mark.parametrize(
    ("forms", "names"),
    [
        (["left{}.png", "RIGHT{}.PNG"], ["left", "right"]),
        (["{:02}_L.tif", "{:02}_C.tif", "{:02}_R.tif"], ["l", "c", "r"]),
        (["imgLeft-{}.jpg", "imgCentre-{}.jpg"], ["imgleft", "imgcentre"]),
        (["cam9_{}.png", "cam10_{}.png"], ["cam9", "cam10"]),
        (["2024_{}_1.png", "2024_{}_2.png", "2024_{}_3.png"], ["1", "2", "3"]),
        (["left/{}.png", "centre/{}.png", "right/{}.png"], ["left", "centre", "right"]),
    ],
)
def test_the_cameras_of_one_folder_are_told_apart(tmp_path, forms, names):
    paths = [tmp_path / form.format(pose) for form in forms for pose in range(7, 13)]
    stray = tmp_path / "preview 8.png"
    for path in (*paths[1:], stray):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    views = BoardViews([tmp_path])
    assert (views.names, views.labels[-5:]) == (names, ["8", "9", "10", "11", "12"])
    assert str(stray) in views.left_out


def test_nothing_is_saved_after_a_failure(run, mosaics):
    Path("empty").mkdir()
    for words, cause in (
        (["b", "a", "--in-a-row", "--bayer", "RGGB"], "swapped"),
        (["a"], "do not tell two or three cameras apart"),
        (["a", "b", "empty", "."], "number of folders"),
        (["a", "a"], "twice"),
        (["a", "nowhere"], "does not exist"),
        (["a", "empty"], "no numbered images"),
    ):
        assert cause in run(*COMMAND, *words, "--json", exit_code=1)["error"]
    cv2.imwrite("b/cam1_03_16bit.png", np.zeros((30, 40), np.uint8))
    assert "one size" in run(*COMMAND, "a", "b", exit_code=1).stderr
    assert not Path("rig.json").exists()


def test_times_in_names_are_not_taken_for_the_pose(tmp_path):
    for camera in (1, 2):
        (tmp_path / str(camera)).mkdir()
        for pose in (9, 10, 11):
            (tmp_path / str(camera) / f"c{camera}_{pose}_{pose * 700 + camera}.png").touch()
    assert BoardViews([tmp_path / "1", tmp_path / "2"]).labels == ["9", "10", "11"]


@pytest.mark.real_data
def test_published_chessboard(run, real_data):
    folders = [real_data / "chessboard-stereo" / name for name in ("left", "right")]
    options = "--board", "chessboard:9x6:25", "-o", "rig.json", "--json"
    left, right = run("calibrate", "geometry", *folders, *options)["cameras"]
    assert left["fx"] == pytest.approx(535.92, rel=0.01)
    assert right["distance_mm"] == pytest.approx(83.2, abs=0.5)


@pytest.mark.real_data
def test_published_charuco_rig(run, real_data):
    folders = [real_data / "charuco-three-cameras" / name for name in "123"]
    options = "--board", "charuco:20x20:4:3.2:DICT_4X4_1000", "-o", "rig.json", "--json"
    cameras = run("calibrate", "geometry", *folders, *options)["cameras"]
    assert [camera["fx"] for camera in cameras] == pytest.approx([2840, 2828, 2861], rel=0.05)
    assert [camera["distance_mm"] for camera in cameras] == pytest.approx([0, 38, 38], abs=1.5)
