"""Holding a board's description against images of the board."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...core.errors import InputError
from .board import Board
from .recognition import SeenBoard, agreed_board, are_one_family, recognise_board
from .sighting import find_board


def board_as_printed(board: Board, images: Iterable[np.ndarray]) -> Board:
    """The `board`, with the first marker and the polarity that a few of its `images` show.

    Neither bears on a length. If the images show another board, `InputError` describes that.
    """
    tried, counts = [], []
    for image in images:
        counts.append(_corner_count(image, board))
        if counts[-1] == len(board.grid):
            return board
        tried.append(image)
    sightings = [seen for image in tried if (seen := recognise_board(image))]
    # A board whose first row is out of view passes for one that starts at 0.
    seen = agreed_board([one for one in sightings if one.first_id] or sightings)[0]
    if seen is None or not seen.differences(board):
        return board
    best = board
    if (printed := _with_print_of(seen, board)) != board:
        theirs = [_corner_count(image, printed) for image in tried]
        if sum(theirs) > sum(counts):
            best, counts = printed, theirs
    if 2 * np.count_nonzero(counts) < len(sightings) and (differences := seen.differences(best)):
        raise _another_board(seen, board, differences)
    return best


def _corner_count(image: np.ndarray, board: Board) -> int:
    sighting = find_board(image, board)
    return len(sighting.ids) if sighting else 0


def _with_print_of(seen: SeenBoard, board: Board) -> Board:
    if not are_one_family(seen.dictionary, board.dictionary):
        return board
    printed = replace(board, first_id=seen.first_id, is_inverted=seen.is_inverted)
    fits = seen.first_id + len(board.white_squares()) <= len(board.markers.bytesList)
    return printed if fits else replace(printed, dictionary=seen.dictionary)


def _another_board(seen: SeenBoard, board: Board, differences: list[str]) -> InputError:
    likely = seen.sized(board.square_mm)
    if seen.dictionary and board.dictionary:
        may_be_cut = not seen.is_whole and seen.columns == board.columns
        rows = max(seen.rows, board.rows) if may_be_cut else seen.rows
        likely = replace(likely, rows=rows, marker_mm=board.marker_mm)
    if are_one_family(seen.dictionary, board.dictionary):
        larger = max(likely, board, key=lambda one: len(one.markers.bytesList))
        likely = replace(likely, dictionary=larger.dictionary)
    doubt = "" if seen.is_whole else " Its rim was not seen, so count the squares."
    return InputError(
        f"The images show {seen.description}, and not {board.text}: {'; '.join(differences)}.",
        f"If its squares measure {board.square_mm:g} mm, describe it as {likely.text}.{doubt}",
    )
