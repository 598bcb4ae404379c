"""Calibration: finding boards and charts in images, and solving for the cameras' constants."""

from .geometry.board import Board, board_pdf, parse_board
from .geometry.sighting import find_board
from .geometry.solve import solve_geometry
from .photometry.chart import find_chart

__all__ = ["Board", "board_pdf", "find_board", "find_chart", "parse_board", "solve_geometry"]
