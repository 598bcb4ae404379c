"""Recognising an undescribed board in an image: its kind, its squares and its markers."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np

from .board import COUNT_LIMITS, MARKER_SHARE_LIMITS, Board, dictionary_named, parse_board
from .corners import map_points
from .sighting import detect_markers, grey_of, search_pictures

MARKER_FAMILIES = (
    *([f"DICT_{bits}X{bits}_{size}" for size in (50, 100, 250, 1000)] for bits in (4, 5, 6, 7)),
    ["DICT_ARUCO_ORIGINAL"],
    ["DICT_ARUCO_MIP_36H12"],
    *([f"DICT_APRILTAG_{code}"] for code in ("36H11", "36H10", "25H9", "16H5")),
)
"""Each dictionary of a family begins with the markers of the smaller ones."""
MIN_MARKERS, MIN_AGREEMENT = 6, 0.8
SQUARE_PX = 8
"""The side of a square in the straightened picture, in which the board's rim is sought."""
_OUTLINE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.float32) / 2


@dataclass(frozen=True)
class SeenBoard:
    """All that an image can tell of a board. The size of its squares is not among that."""

    columns: int
    """Squares across."""
    rows: int
    """Squares down."""
    dictionary: str = ""
    """The smallest of OpenCV's dictionaries that holds its markers; empty on a chessboard."""
    marker_share: float = 0.0
    """A marker's side over a square's."""
    first_id: int = 0
    """The number of the marker in the top left square."""
    is_inverted: bool = False
    """Whether the markers are printed white on black."""
    is_whole: bool = True
    """False if a rim was out of view, so that the board may have more squares than counted."""

    @property
    def description(self) -> str:
        """The board in words, such as "a ChArUco board of 11 × 7 squares with DICT_4X4_50"."""
        squares = f"{'' if self.is_whole else 'at least '}{self.columns} × {self.rows} squares"
        if not self.dictionary:
            return f"a chessboard of {squares} ({self.columns - 1} × {self.rows - 1} inner corners)"
        words = f"a ChArUco board of {squares} with {self.dictionary}"
        words += f", whose markers start at {self.first_id}" if self.first_id else ""
        return words + (", printed white on black" if self.is_inverted else "")

    def sized(self, square_mm: float) -> Board:
        """The board with these squares and markers, once a square has been measured in mm."""
        marker_mm = round(self.marker_share * square_mm, 2)
        markers = self.dictionary, self.first_id, self.is_inverted
        return parse_board(Board(self.columns, self.rows, square_mm, marker_mm, *markers).text)

    def differences(self, board: Board) -> list[str]:
        """How the described `board` differs from this one, as clauses; none if it fits."""
        if bool(self.dictionary) != bool(board.dictionary):
            return ["it has markers" if self.dictionary else "it has no markers"]
        found = []
        seen, described = (self.columns, self.rows), (board.columns, board.rows)
        if not self.dictionary:  # a chessboard may be held either way up
            fits = np.subtract(sorted(described), sorted(seen))
            differs = fits.any() if self.is_whole else fits.min() < 0
        else:
            is_lower = self.rows != board.rows if self.is_whole else self.rows > board.rows
            differs = self.columns != board.columns or is_lower
        if differs and seen == described[::-1]:
            found.append("its sides are swapped: it is {}x{}, columns first".format(*seen))
        elif differs:
            found.append("it has {} × {} squares, not {} × {}".format(*seen, *described))
        if self.dictionary and not are_one_family(self.dictionary, board.dictionary):
            found.append(f"its markers are of {self.dictionary}, not of {board.dictionary}")
        if self.first_id != board.first_id:
            found.append(f"its markers start at {self.first_id}, not at {board.first_id}")
        if self.is_inverted != board.is_inverted:
            inks = "white on black" if self.is_inverted else "black on white"
            found.append(f"it is printed {inks}")
        return found


def are_one_family(*dictionaries: str) -> bool:
    """Whether these dictionaries differ only in how many markers they hold."""
    return any(set(dictionaries) <= set(family) for family in MARKER_FAMILIES)


def recognise_board(image: np.ndarray, quickly: bool = False) -> SeenBoard | None:
    """The chessboard or ChArUco board in an (H, W) or (H, W, C) image of any level, or None.

    `quickly` searches at one scale only, and so may miss a small or blurred board.
    """
    if min(image.shape[:2]) < 24:
        return None
    for picture in islice(search_pictures(grey_of(image)), 1 if quickly else None):
        for is_inverted in (False, True):
            if seen := _charuco_in(255 - picture if is_inverted else picture):
                return replace(seen, is_inverted=is_inverted)
        if seen := _chessboard_in(picture):
            return seen
    return None


def agreed_board(sightings: Iterable[SeenBoard | None]) -> tuple[SeenBoard | None, int]:
    """The board that several images agree on, and how many do. Whole views outvote the others."""
    seen = [one for one in sightings if one]
    voters = [one for one in seen if one.is_whole] or seen
    if not voters:
        return None, 0
    votes = Counter(replace(one, marker_share=0) for one in voters)
    best = max(votes, key=lambda one: (one.is_whole * votes[one], one.columns * one.rows))
    shares = [one.marker_share for one in seen if one.columns == best.columns]
    return replace(best, marker_share=round(float(np.median(shares)), 2)), votes[best]


def _charuco_in(picture: np.ndarray) -> SeenBoard | None:
    for family in MARKER_FAMILIES:
        ids, quads, candidates = detect_markers(picture, dictionary_named(family[-1]))
        if candidates < MIN_MARKERS:  # the squares that could be markers are alike in all
            return None
        if len(ids) >= MIN_MARKERS and (seen := _layout_of(picture, ids, quads, family)):
            return seen
    return None


def _layout_of(
    picture: np.ndarray, ids: np.ndarray, quads: np.ndarray, family: list[str]
) -> SeenBoard | None:
    """The markers' numbers give the columns; the rows and the first number need the rim."""
    members, squares = _marker_lattice(quads)
    ids, quads = ids[members], quads[members]
    if len(ids) < MIN_MARKERS or np.ptp(squares, axis=0).min() < 2:
        return None
    # Along the rows, a marker's number rises by one with every second square.
    across, down = np.moveaxis(squares[:, None] - squares, -1, 0)
    pairs = (down > 0) & (down % 2 == 0)
    widths = (2 * (ids[:, None] - ids) - across)[pairs] / down[pairs]
    columns = round(_commonest(widths)) if pairs.any() else 0
    homography = cv2.findHomography(squares + 0.5, quads.mean(1))[0]
    if homography is None or not COUNT_LIMITS[0] <= columns <= COUNT_LIMITS[1]:
        return None
    straight = map_points(np.linalg.pinv(homography), quads)
    share = float(np.median(np.linalg.norm(straight - np.roll(straight, 1, 1), axis=-1)))
    chequer = _Chequer(picture, homography, squares.min(0), squares.max(0), int(squares[0].sum()))
    (left, top), (right, bottom), rims = chequer.extent()
    if rims[0] and rims[2] and right + 1 - left != columns:  # blur or a hand has passed for a rim
        rims = [False] * 4

    def first_id_from(corner: tuple[int, int]) -> int | None:
        column, row = (squares - corner).T
        firsts = ids - (row * columns + column) // 2
        agree = (firsts == _commonest(firsts)) & (column >= 0) & (column < columns) & (row >= 0)
        return int(_commonest(firsts)) if agree.mean() >= MIN_AGREEMENT else None

    # Where a rim is out of view, the board is placed as if its markers started at 0.
    lefts = range(right + 1 - columns, left + 1)
    lefts = lefts[-1:] if rims[0] else lefts[:1] if rims[2] else lefts
    tops = [top] if rims[1] else range(top, top - COUNT_LIMITS[1], -1)
    placed = [(n, y) for x in lefts for y in tops if (n := first_id_from((x, y))) is not None]
    placed = [one for one in placed if one[0] == 0 or (one[0] > 0 and len(lefts) == len(tops) == 1)]
    if not placed:
        return None
    first_id, top = placed[0]
    rows = bottom + 1 - top
    needed = first_id + columns * rows // 2
    large = (name for name in family if len(dictionary_named(name).bytesList) >= needed)
    share = round(float(np.clip(share, *MARKER_SHARE_LIMITS)), 2)
    return SeenBoard(columns, rows, next(large, family[-1]), share, first_id, is_whole=rims[3])


def _commonest(values: np.ndarray) -> float:
    return Counter(values.tolist()).most_common(1)[0][0]


def _marker_lattice(quads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of (n, 4, 2) markers form the largest chequered group, and their (m, 2) squares."""
    centres = quads.mean(1)
    # (n, n, 2): where each marker lies as seen from each other one, in that one's sides.
    frames = (cv2.getPerspectiveTransform(quad.astype(np.float32), _OUTLINE) for quad in quads)
    offsets = np.stack([map_points(frame, centres) for frame in frames])
    reach = np.abs(offsets)
    is_diagonal = (reach.min(-1) > 0.7 * reach.max(-1)) & (reach.min(-1) > 0.8)
    pitch = np.median(np.where(is_diagonal, reach.mean(-1), 1e6).min(1))
    linked = np.abs(reach / pitch - 1).max(-1) < 0.3
    linked &= linked.T
    best: dict[int, np.ndarray] = {}
    left = set(range(len(quads)))
    while len(left) > len(best):
        group = {(start := left.pop()): np.zeros(2, int)}
        queue = [start]
        for one in queue:
            for other in left.intersection(np.flatnonzero(linked[one]).tolist()):
                group[other] = group[one] + np.sign(offsets[one, other]).astype(int)
                left.remove(other)
                queue.append(other)
        best = max(best, group, key=len)
    return np.array(list(best)), np.array(list(best.values()))


def _chessboard_in(picture: np.ndarray) -> SeenBoard | None:
    found, corners, kinds = cv2.findChessboardCornersSBWithMeta(
        picture, (3, 3), cv2.CALIB_CB_LARGER
    )
    if not found or min(kinds.shape) < 3 or kinds.size < 12:
        return None
    # OpenCV gives the counts in either order, so the corners' own steps must tell the rows.
    corners = corners.reshape(-1, 2)
    grids = (corners.reshape(*shape, 2) for shape in (kinds.shape, kinds.shape[::-1]))
    down, across, _ = min(grids, key=lambda grid: np.abs(np.diff(grid, 2, 1)).max()).shape
    homography = cv2.findHomography(Board(across + 1, down + 1, 1).grid, corners)[0]
    if homography is None:
        return None
    chequer = _Chequer(picture, homography, np.zeros(2, int), np.array([across, down]))
    if not chequer.is_plain():  # its markers are too small to read, or of no known dictionary
        return None
    first, last, rims = chequer.extent()
    rows, columns = sorted((np.subtract(last, first) + 1).tolist())
    return SeenBoard(columns, rows, is_whole=all(rims)) if rows > COUNT_LIMITS[0] else None


class _Chequer:
    """The grey level of every square in a board's plane, around the squares `first` to `last`."""

    def __init__(
        self,
        picture: np.ndarray,
        homography: np.ndarray,
        first: np.ndarray,
        last: np.ndarray,
        white_parity: int | None = None,
    ) -> None:
        spare = COUNT_LIMITS[1] // 2
        self._origin, count = first - spare, last - first + 1 + 2 * spare
        self._known = np.s_[spare:-spare, spare:-spare]
        steps = (np.arange(SQUARE_PX * n) / SQUARE_PX + 0.5 / SQUARE_PX for n in count)
        places = np.dstack(np.meshgrid(*steps)) + self._origin
        pixels = map_points(homography, places).clip(-9, 3e4).astype(np.float32)
        xs, ys = cv2.split(pixels)
        levels = cv2.remap(picture.astype(np.float32), xs, ys, cv2.INTER_LINEAR)
        levels[((pixels < 0) | (pixels > np.subtract(picture.shape[::-1], 1))).any(-1)] = np.nan
        squares = levels.reshape(count[1], SQUARE_PX, count[0], SQUARE_PX)[:, 1:-1, :, 1:-1]
        self._means, self._spreads = squares.mean((1, 3)), squares[:, 1:-1, :, 1:-1].std((1, 3))
        self._signs = (-1) ** ((np.indices(self._means.shape).sum(0) + self._origin.sum()) % 2)
        if white_parity is None:
            white_parity = int(np.nansum(self._steps(*self._known)) < 0)
        self._signs *= (-1) ** (white_parity % 2)
        self._contrast = float(np.median(np.nan_to_num(self._steps(*self._known))))

    def _steps(self, rows: slice, columns: slice, axis: int = 1) -> np.ndarray:
        """How much brighter each square that should be white is than its neighbour."""
        signs = np.delete(self._signs[rows, columns], 0, axis)
        return np.diff(self._means[rows, columns], axis=axis) * signs

    def is_plain(self) -> bool:
        """Whether the squares are even inside."""
        spreads, signs = np.nan_to_num(self._spreads[self._known]), self._signs[self._known]
        return max(np.median(spreads[signs == sign]) for sign in (1, -1)) < 0.12 * self._contrast

    def extent(self) -> tuple[list[int], list[int], list[bool]]:
        """The first and last chequered square, and if the left, top, right and bottom rim show."""
        (height, width), spare = self._means.shape, self._known[0].start
        box, rims = [spare, spare, width - spare - 1, height - spare - 1], [False] * 4
        is_growing = True
        while is_growing:
            is_growing = False
            for side, outwards in enumerate((-1, -1, 1, 1)):
                axis, at = side % 2, box[side] + outwards
                if not 0 <= at < (width, height)[axis]:
                    continue
                line = [slice(box[1], box[3] + 1), slice(box[0], box[2] + 1)]
                line[1 - axis] = slice(at, at + 1)
                steps = self._steps(line[0], line[1], axis)
                steps = steps[np.isfinite(steps)]
                rims[side] = len(steps) >= 2
                if rims[side] and np.mean(steps > 0.2 * self._contrast) >= 0.6:
                    box[side], rims[side], is_growing = at, False, True
        first, last = (np.reshape(box, (2, 2)) + self._origin).tolist()
        return first, last, rims
