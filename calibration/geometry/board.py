"""Calibration boards: their descriptions, their corners, and how to print them."""

import io
import re
from dataclasses import dataclass

import cv2
import numpy as np

from ...core.errors import InputError

COUNT_LIMITS = (3, 60)
SQUARE_LIMITS_MM = (0.1, 1000.0)
MARKER_SHARE_LIMITS = (0.3, 0.95)
PAPERS_MM = {
    "A4": (297, 210),
    "A3": (420, 297),
    "A2": (594, 420),
    "A1": (841, 594),
    "A0": (1189, 841),
}
MARGIN_MM, FOOTER_MM, RULER_MM, BLACK_RIM_MM = 12, 14, 100, 6
DICTIONARIES = {
    name.upper(): getattr(cv2.aruco, name) for name in dir(cv2.aruco) if name.startswith("DICT_")
}
_COUNTS, _LENGTH = r"([0-9]{1,6})x([0-9]{1,6})", r"([0-9]{1,9}\.?[0-9]*|\.[0-9]+)(?:mm)?"
_MARKERS = r"(?:dict_)?(\w+)(?::from\s*([0-9]{1,6}))?(:inverted)?"
_FORMS = (
    "Write chessboard:9x6:25 (inner corners, square in mm) or charuco:11x7:24:17:DICT_4X4_50 "
    "(squares, square and marker in mm, dictionary)."
)


def dictionary_named(name: str) -> cv2.aruco.Dictionary:
    return cv2.aruco.getPredefinedDictionary(DICTIONARIES[name])


@dataclass(frozen=True)
class Board:
    """A printed chessboard or ChArUco board, as `parse_board` returns it."""

    columns: int
    """Squares across."""
    rows: int
    """Squares down."""
    square_mm: float
    """The side of a square."""
    marker_mm: float = 0.0
    """The side of an ArUco marker; 0 on a plain chessboard."""
    dictionary: str = ""
    """OpenCV's name for the markers, such as `DICT_4X4_50`; empty on a plain chessboard."""
    first_id: int = 0
    """The number of the first marker; the others count up from it."""
    is_inverted: bool = False
    """Whether a ChArUco board is printed white on black."""

    @property
    def text(self) -> str:
        """The board's description, which `parse_board` reads."""
        if not self.dictionary:
            return f"chessboard:{self.columns - 1}x{self.rows - 1}:{self.square_mm:.12g}"
        lengths = f"{self.square_mm:.12g}:{self.marker_mm:.12g}"
        markers = self.dictionary + (f":from{self.first_id}" if self.first_id else "")
        markers += ":inverted" if self.is_inverted else ""
        return f"charuco:{self.columns}x{self.rows}:{lengths}:{markers}"

    @property
    def size_m(self) -> tuple[float, float]:
        """The width and height of the pattern, in metres."""
        return self.columns * self.square_mm / 1000, self.rows * self.square_mm / 1000

    @property
    def grid(self) -> np.ndarray:
        """(n, 2) inner corners by id, in squares from the top left outer corner."""
        places = np.meshgrid(np.arange(1.0, self.columns), np.arange(1.0, self.rows))
        return np.dstack(places).reshape(-1, 2)

    @property
    def points_m(self) -> np.ndarray:
        """(n, 3) inner corners by id, in metres: x right, y down, z = 0."""
        return np.pad(self.grid * self.square_mm / 1000, ((0, 0), (0, 1)))

    @property
    def markers(self) -> cv2.aruco.Dictionary:
        """OpenCV's marker dictionary, for a ChArUco board."""
        return dictionary_named(self.dictionary)

    def white_squares(self, legacy: bool = False) -> np.ndarray:
        """(m, 2) column and row of each marker's square. `legacy` is OpenCV's layout before 4.6."""
        rows, columns = np.indices((self.rows, self.columns))
        is_white = (rows + columns) % 2 != (legacy and self.rows % 2 == 0)
        return np.argwhere(is_white)[:, ::-1]

    def renumberings(self) -> list[np.ndarray]:
        """(n,) new corner ids, for each rotation under which the board looks the same."""
        ids = np.arange(len(self.grid)).reshape(self.rows - 1, self.columns - 1)
        quarters = (0,) if self.dictionary else range(4) if self.rows == self.columns else (0, 2)
        return [np.rot90(ids, count).ravel() for count in quarters]


DEFAULT_BOARD = Board(11, 7, 24.0, 17.0, "DICT_4X4_50")


def parse_board(text: str) -> Board:
    """The board that `chessboard:9x6:25` or `charuco:11x7:24:17:DICT_4X4_50` describes.

    A chessboard counts inner corners, a ChArUco board squares. Lengths are in millimetres.
    After the dictionary, `:from30` numbers the markers from 30, and `:inverted` is white on black.

    >>> parse_board(" Chessboard: 9 × 6 : 24,5").text
    'chessboard:9x6:24.5'
    """
    plain = re.sub(r"\s*([:x]|mm)\s*", r"\1", text.strip().lower().replace("×", "x"))
    plain = plain.replace(",", ".")
    if found := re.fullmatch(f"chessboard:{_COUNTS}:{_LENGTH}", plain):
        board = Board(int(found[1]) + 1, int(found[2]) + 1, round(float(found[3]), 6))
    elif found := re.fullmatch(f"charuco:{_COUNTS}:{_LENGTH}:{_LENGTH}:{_MARKERS}", plain):
        square_mm, marker_mm = (round(float(length), 6) for length in found.group(3, 4))
        markers = f"DICT_{found[5].upper()}", int(found[6] or 0), bool(found[7])
        board = Board(int(found[1]), int(found[2]), square_mm, marker_mm, *markers)
    else:
        raise InputError(f"'{text}' does not describe a board.", _FORMS)
    least, most = COUNT_LIMITS
    if not all(least <= int(count) <= most for count in found.group(1, 2)):
        raise InputError(
            f"A board of {found[1]} × {found[2]} cannot be used.",
            f"Give counts from {least} to {most}.",
        )
    least, most = SQUARE_LIMITS_MM
    if not least <= board.square_mm <= most:
        raise InputError(
            f"Squares of {board.square_mm:g} mm cannot be used.",
            f"Give their side in millimetres, from {least:g} to {most:g}.",
        )
    if board.dictionary:
        _require_markers(board)
    return board


def _require_markers(board: Board) -> None:
    least, most = MARKER_SHARE_LIMITS
    if not least <= board.marker_mm / board.square_mm <= most:
        raise InputError(
            f"Markers of {board.marker_mm:g} mm do not suit squares of {board.square_mm:g} mm.",
            f"Give the square first, then a marker of {least:g} to {most:g} times its side.",
        )
    if board.dictionary not in DICTIONARIES:
        raise InputError(
            f"{board.dictionary} is not a dictionary of markers.",
            f"Use one of {', '.join(DICTIONARIES)}.",
        )
    needed, held = board.first_id + len(board.white_squares()), len(board.markers.bytesList)
    if needed > held:
        raise InputError(
            f"The board needs {needed} markers, and {board.dictionary} holds {held}.",
            "Name a larger dictionary, such as DICT_4X4_1000, or fewer squares.",
        )


def _black_boxes(board: Board) -> np.ndarray:
    """(n, 4) left, top, right and bottom of all that is black unless inverted, in squares."""
    boxes = [
        (column, row, column + 1, row + 1)
        for row in range(board.rows)
        for column in range(row % 2, board.columns, 2)
    ]
    if board.dictionary:
        markers, share = board.markers, board.marker_mm / board.square_mm
        cells = markers.markerSize + 2
        steps = (1 - share) / 2 + share * np.arange(cells + 1) / cells
        for marker, (column, row) in enumerate(board.white_squares(), board.first_id):
            xs, ys = column + steps, row + steps
            black = np.argwhere(markers.generateImageMarker(marker, cells) == 0)
            boxes += [(xs[x], ys[y], xs[x + 1], ys[y + 1]) for y, x in black]
    return np.array(boxes, float)


def board_image(board: Board, px_per_square: int) -> np.ndarray:
    """An (h, w) uint8 image of the board, covering exactly `board.size_m`, without a margin."""
    image = np.full((board.rows * px_per_square, board.columns * px_per_square), 255, np.uint8)
    for left, top, right, bottom in np.rint(_black_boxes(board) * px_per_square).astype(int):
        image[top:bottom, left:right] = 0
    return 255 - image if board.is_inverted else image


def paper_for(board: Board) -> tuple[str, int, int]:
    """The smallest paper from A4 up: its name, and its width and height in mm."""
    width_mm, height_mm = 1000 * np.array(board.size_m) + 2 * MARGIN_MM + (0, FOOTER_MM)
    for name, sides in PAPERS_MM.items():
        for across_mm, down_mm in (sides, sides[::-1]):
            if width_mm <= across_mm and height_mm <= down_mm:
                return name, across_mm, down_mm
    raise InputError(f"{board.text} does not fit on A0 paper.", "Use fewer or smaller squares.")


def board_pdf(board: Board) -> bytes:
    """A one-page PDF of the board at true scale, with a ruler and the board's description."""
    from matplotlib.figure import Figure
    from matplotlib.patches import PathPatch, Rectangle
    from matplotlib.path import Path

    _, width_mm, height_mm = paper_for(board)
    figure = Figure(figsize=(width_mm / 25.4, height_mm / 25.4))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width_mm), ylim=(height_mm, 0))
    axes.set_axis_off()
    origin_mm = ((width_mm, height_mm - FOOTER_MM) - 1000 * np.array(board.size_m)) / 2
    outlines = _black_boxes(board)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    # One path, so that no hairlines show between the cells of a marker.
    path = Path.make_compound_path_from_polys(origin_mm + outlines * board.square_mm)
    if board.is_inverted:
        left_mm, top_mm = origin_mm - BLACK_RIM_MM
        across_mm, down_mm = 1000 * np.array(board.size_m) + 2 * BLACK_RIM_MM
        axes.add_artist(Rectangle((left_mm, top_mm), across_mm, down_mm, facecolor="black"))
    ink = "white" if board.is_inverted else "black"
    axes.add_artist(PathPatch(path, facecolor=ink, linewidth=0, snap=False))
    base_mm = height_mm - MARGIN_MM
    ticks_mm = MARGIN_MM + np.arange(0, RULER_MM + 1, 10)
    axes.vlines(ticks_mm, base_mm - 3, base_mm, "black", linewidth=0.5)
    axes.hlines(base_mm, ticks_mm[0], ticks_mm[-1], "black", linewidth=0.5)
    caption = f"Print at 100 %: the ruler must measure {RULER_MM} mm.\n{board.text}"
    axes.text(ticks_mm[-1] + 5, base_mm, caption, fontsize=8)
    pdf = io.BytesIO()
    figure.savefig(pdf, format="pdf", metadata={"Title": board.text, "CreationDate": None})
    return pdf.getvalue()
