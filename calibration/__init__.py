"""Images in; constants and a verdict out."""

from .board import Board, board_pdf, parse_board
from .chart import find_chart
from .geometry import solve_geometry
from .sighting import find_board

__all__ = ["Board", "board_pdf", "find_board", "find_chart", "parse_board", "solve_geometry"]
