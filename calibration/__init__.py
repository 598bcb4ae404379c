"""Calibration: finding boards and charts in images, and solving for the cameras' constants."""

from typing import TYPE_CHECKING

from ..core.public_names import on_first_use

if TYPE_CHECKING:
    from .geometry.board import Board, board_pdf, parse_board
    from .geometry.sighting import find_board
    from .geometry.solve import solve_geometry
    from .photometry.chart import find_chart
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = ["Board", "board_pdf", "find_board", "find_chart", "parse_board", "solve_geometry"]
