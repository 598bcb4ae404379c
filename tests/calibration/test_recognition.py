"""Recognising boards that OpenCV drew, and other labs' photographs."""

import cv2
import numpy as np
import pytest

from stokeslab.calibration import parse_board
from stokeslab.calibration.geometry.as_printed import board_as_printed
from stokeslab.calibration.geometry.board import board_image
from stokeslab.calibration.geometry.recognition import SeenBoard, agreed_board, recognise_board
from stokeslab.calibration.geometry.sighting import find_board
from stokeslab.core.errors import InputError


def charuco(columns, rows, dictionary, first_id=0, legacy=False, share=0.7):
    markers = cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, dictionary))
    ids = np.arange(columns * rows // 2, dtype=np.int32) + first_id
    board = cv2.aruco.CharucoBoard((columns, rows), 1, share, markers, ids)
    board.setLegacyPattern(legacy)
    return board.generateImage((80 * columns, 80 * rows))


def photographed(pattern, turn_deg=20, shift_px=0, width_px=400):
    """A tilted print with a narrow margin, before a grey wall."""
    sheet = cv2.GaussianBlur(np.pad(pattern, 40, constant_values=255), (0, 0), 1)
    height, width = sheet.shape
    centred = np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, width]]) / width
    axes = (
        cv2.Rodrigues(np.radians([0, 0, turn_deg]))[0] @ cv2.Rodrigues(np.array([0.3, 0.2, 0]))[0]
    )
    lens = np.array([[2 * width_px, 0, 300], [0, 2 * width_px, 260 + shift_px], [0, 0, 1]])
    warp = lens @ np.c_[axes[:, :2], (0, 0, 2)] @ centred
    image = cv2.warpPerspective(sheet, warp, (600, 520), borderValue=110)
    return 20 + 0.7 * image + np.random.default_rng(0).normal(0, 2, image.shape)


@pytest.mark.parametrize(
    ("drawn", "turn_deg", "dictionary"),
    [
        ((11, 7, "DICT_4X4_50"), 20, "DICT_4X4_50"),
        ((5, 7, "DICT_6X6_250"), 100, "DICT_6X6_50"),
        ((8, 6, "DICT_5X5_100", 0, True), 200, "DICT_5X5_50"),
        ((8, 6, "DICT_4X4_100", 32), -15, "DICT_4X4_100"),  # as if eight rows were missing
        ((7, 5, "DICT_4X4_50", 3), 10, "DICT_4X4_50"),
    ],
)
def test_a_charuco_board_is_recognised(drawn, turn_deg, dictionary):
    width_px = 400 if drawn[0] > drawn[1] else 280
    seen = recognise_board(photographed(charuco(*drawn), turn_deg, width_px=width_px))
    first_id = (*drawn, 0)[3]
    assert seen == SeenBoard(*drawn[:2], dictionary, pytest.approx(0.7, abs=0.03), first_id)


def test_what_differs_from_the_described_board_is_named():
    seen = recognise_board(255 - photographed(charuco(8, 6, "DICT_4X4_100", 30)))
    assert seen.differences(parse_board("charuco:6x8:25:18:DICT_5X5_100")) == [
        "its sides are swapped: it is 8x6, columns first",
        "its markers are of DICT_4X4_100, not of DICT_5X5_100",
        "its markers start at 30, not at 0",
        "it is printed white on black",
    ]
    plain = SeenBoard(8, 6, "DICT_4X4_50", 0.72)
    assert plain.differences(parse_board("charuco:8x6:25:18:DICT_4X4_1000")) == []
    assert plain.differences(parse_board("chessboard:7x5:25")) == ["it has markers"]
    assert plain.sized(25).text == "charuco:8x6:25:18:DICT_4X4_50"


@pytest.mark.parametrize(
    ("first_id", "is_inverted", "markers"),
    [
        (0, True, "DICT_4X4_50:inverted"),
        (1, False, "DICT_4X4_50:from1"),
        (8, False, "DICT_4X4_50:from8"),  # passes for the lower rows of the described board
        (40, True, "DICT_4X4_100:from40:inverted"),
    ],
)
def test_the_first_marker_and_the_polarity_are_taken_from_the_images(
    first_id, is_inverted, markers
):
    pattern = charuco(8, 6, "DICT_4X4_100", first_id)
    image = 255 - photographed(pattern) if is_inverted else photographed(pattern)
    board = board_as_printed(parse_board("charuco:8x6:20:14:DICT_4X4_50"), [image])
    assert board.text == f"charuco:8x6:20:14:{markers}"
    assert parse_board(board.text.upper()) == board
    assert len(find_board(image, board).ids) == 35
    assert np.mean(board_image(board, 80) == (255 - pattern if is_inverted else pattern)) > 0.98


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("charuco:6x8:20:14:DICT_5X5_250", "sides are swapped"),
        ("charuco:8x6:20:14:DICT_4X4_50", "not of DICT_4X4_50"),
    ],
)
def test_another_board_is_refused_with_its_description(text, cause):
    image = photographed(charuco(8, 6, "DICT_5X5_250", 200))
    with pytest.raises(InputError, match=cause) as refusal:
        board_as_printed(parse_board(text), [image])
    assert "charuco:8x6:20:14:DICT_5X5_250:from200" in refusal.value.remedy


def test_a_board_that_the_frame_cuts_is_not_called_whole():
    pattern = charuco(8, 6, "DICT_4X4_50")
    cut, whole = (recognise_board(photographed(pattern, 0, shift_px)) for shift_px in (230, 0))
    assert (cut.columns, cut.rows < 6, cut.is_whole) == (8, True, False)
    assert cut.differences(parse_board("charuco:8x6:25:18:DICT_4X4_50")) == []
    best, votes = agreed_board([cut, None, cut, whole])
    assert (best.rows, best.is_whole, votes) == (6, True, 1)


def test_a_chessboard_is_recognised_and_unreadable_markers_make_none():
    squares = np.indices((6, 9)).sum(0) % 2 * 255
    pattern = np.kron(squares, np.ones((80, 80))).astype(np.uint8)
    seen = recognise_board(photographed(pattern, 80))
    assert seen == SeenBoard(9, 6)
    assert seen.differences(parse_board("chessboard:5x8:20")) == []
    assert seen.differences(parse_board("chessboard:9x6:20")) == [
        "it has 9 × 6 squares, not 10 × 7"
    ]
    blots = np.kron(squares, np.pad(np.ones((30, 30)), 25)).astype(np.uint8)
    assert recognise_board(photographed(pattern - blots), quickly=True) is None


@pytest.mark.real_data
def test_other_labs_boards_are_recognised(real_data):
    def seen_in(name):
        return recognise_board(cv2.imread(str(real_data / name), cv2.IMREAD_GRAYSCALE))

    assert seen_in("chessboard-stereo/left/left01.jpg") == SeenBoard(10, 7)
    seen = seen_in("charuco-three-cameras/1/cal6.jpg")
    assert seen.differences(parse_board("charuco:20x20:4:3.2:DICT_4X4_1000")) == []
    assert (seen.rows, seen.marker_share) == (20, pytest.approx(0.8, abs=0.02))
