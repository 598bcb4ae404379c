"""The polarizer's return after the RGB frame."""

from ...storage.capture_reader import Capture
from ...storage.files import PathLike
from ..bench import Bench
from ..hooks import Hooks
from .moves import confirm_polarizer_move


def confirm_refitted(bench: Bench, capture_path: PathLike, hooks: Hooks | None = None) -> bool:
    """Have the polarizer refitted, and check it in the image; False if the operator skips.

    The capture's scene must still stand, since the image is compared with its frames.
    """
    return confirm_polarizer_move(bench, Capture(capture_path), hooks or Hooks(), "refit")
