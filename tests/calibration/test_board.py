import random
import re
import zlib

import cv2
import numpy as np
import pytest

from stokeslab.calibration.geometry.board import DEFAULT_BOARD, board_image, board_pdf, parse_board
from stokeslab.calibration.geometry.sighting import find_board
from stokeslab.core.errors import InputError


def photograph(picture, board, turn_deg=8, zoom=1.0):
    """A 640 × 480 view (times `zoom`) of a picture of the board, and its true corners."""
    per_square = picture.shape[1] / board.columns
    height, width = picture.shape
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), turn_deg, zoom * 410 / width)
    warp[:, 2] += (320 * zoom - width / 2, 240 * zoom - height / 2)
    soft = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), 1.5)
    image = cv2.warpAffine(soft, warp, (int(640 * zoom), int(480 * zoom)), borderValue=255)
    return image, (board.grid * per_square - 0.5) @ warp[:, :2].T + warp[:, 2]


def worst_miss_px(image, truth, board):
    sighting = find_board(image, board)
    assert len(sighting.ids) == len(truth)
    return np.abs(np.array(sighting.corners_px) - truth[list(sighting.ids)]).max()


def test_board_strings_are_read_leniently():
    assert parse_board(" ChArUco : 11 × 7 : 24,0 mm: 17 : dict_4x4_50 ") == DEFAULT_BOARD
    board = parse_board("chessboard:9X6:25")
    assert (board.text, board.size_m) == ("chessboard:9x6:25", (0.25, 0.175))
    assert np.allclose(board.points_m[[0, 10]], [(0.025, 0.025, 0), (0.05, 0.05, 0)])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("chessboard:9x6", "does not describe"),
        ("chessboard:9x6:nan", "does not describe"),
        ("chessboard:9x6:2 5", "does not describe"),
        ("chessboard:2x6:25", "from 3 to 60"),
        ("chessboard:9x6:0.025", "millimetres"),
        ("charuco:9x6:20:25:DICT_4X4_50", "square first"),
        ("charuco:9x6:25:20:DICT_9X9_50", "DICT_4X4_1000"),
        ("charuco:20x20:4:3:DICT_4X4_50", "needs 200 markers"),
    ],
)
def test_wrong_board_strings_are_explained(text, words):
    with pytest.raises(InputError, match=words):
        parse_board(text)


def test_mangled_strings_are_refused_or_read_back():
    chance, accepted = random.Random(1), 0
    for _ in range(4000):
        letters = list(chance.choice([DEFAULT_BOARD.text, "chessboard:9x6:25.5"]))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(letters))
            letters[at : at + chance.randint(0, 1)] = chance.choice(["", *"0159x×:.,-e _²٣\0\n"])
        try:
            board = parse_board("".join(letters))
        except InputError as error:
            assert error.remedy
        else:
            accepted += 1
            assert parse_board(board.text) == board
    assert accepted > 100


@pytest.mark.parametrize(
    ("text", "paper_mm"), [(DEFAULT_BOARD.text, (297, 210)), ("chessboard:6x9:30", (297, 420))]
)
def test_pdf_is_true_to_scale(text, paper_mm):
    board = parse_board(text)
    pdf = board_pdf(board)
    page = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+)", pdf).groups()
    assert np.array(page, float) * 25.4 / 72 == pytest.approx(paper_mm)
    drawing = zlib.decompressobj().decompress(pdf.split(b"stream\n")[1])
    outlines = re.findall(rb"(\S+) (\S+) [ml]\n", drawing[drawing.index(b" re W n") :])
    points = np.array(outlines, float)[: 4 * ((board.rows * board.columns + 1) // 2)]
    assert np.ptp(points, axis=0) * 0.0254 / 72 == pytest.approx(board.size_m, abs=1e-5)


def test_a_board_past_a0_is_not_printed():
    with pytest.raises(InputError, match="A0"):
        board_pdf(parse_board("chessboard:9x6:200"))


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize("columns", [8, 9])
def test_both_layouts_of_opencv_are_found(columns, legacy):
    board = parse_board(f"charuco:{columns}x6:20:15:DICT_4X4_50")
    theirs = cv2.aruco.CharucoBoard((columns, 6), 20, 15, board.markers)
    theirs.setLegacyPattern(legacy)
    picture = theirs.generateImage((columns * 96, 6 * 96))
    assert np.array_equal(picture, board_image(board, 96)) != legacy
    assert worst_miss_px(*photograph(picture, board), board) < 0.05


def test_dim_noisy_and_unevenly_lit_images():
    image, truth = photograph(board_image(DEFAULT_BOARD, 96), DEFAULT_BOARD)
    noise = np.random.default_rng(0).normal(0, 1, (*image.shape, 3))
    dim = 200 + (image / 255 * np.linspace(12, 40, 640))[..., None] + noise
    assert worst_miss_px(dim.round().astype(np.uint16), truth, DEFAULT_BOARD) < 0.2
    assert worst_miss_px((image / 255) ** 0.45 * 1e-4, truth, DEFAULT_BOARD) < 0.05


def test_large_images_are_refined_at_full_size():
    image, truth = photograph(board_image(DEFAULT_BOARD, 96), DEFAULT_BOARD, zoom=4)
    assert worst_miss_px(image, truth, DEFAULT_BOARD) < 0.05


@pytest.mark.parametrize("turn_deg", [5, 95, 185, 265])
def test_a_chessboard_keeps_its_numbers_when_turned(turn_deg):
    board = parse_board("chessboard:9x6:25")
    assert worst_miss_px(*photograph(board_image(board, 64), board, turn_deg), board) < 0.05


def test_other_boards_and_empty_images_give_nothing():
    charuco = photograph(board_image(DEFAULT_BOARD, 96), DEFAULT_BOARD)[0]
    assert find_board(charuco, parse_board("charuco:7x11:24:17:DICT_4X4_50")) is None
    larger = parse_board("chessboard:9x6:25")
    chequered = photograph(board_image(larger, 64), larger)[0]
    assert find_board(chequered, parse_board("chessboard:8x6:25")) is None
    noise = np.random.default_rng(0).random((120, 160))
    for image in (noise, noise * 0, noise * np.nan, noise[:1]):
        assert find_board(image, DEFAULT_BOARD) is None
        assert find_board(image, larger) is None
