"""Reading an interactive terminal without blocking, so that the image can be watched meanwhile."""

import contextlib
import sys
from collections.abc import Callable

from .terminal import is_confirming, ring, tell

if sys.platform == "win32":
    import msvcrt

    def _has_input() -> bool:
        return msvcrt.kbhit()

    def _discard_input() -> None:
        while msvcrt.kbhit():
            msvcrt.getwch()

else:
    import select
    import termios

    def _has_input() -> bool:
        return bool(select.select([sys.stdin], [], [], 0)[0])

    def _discard_input() -> None:
        with contextlib.suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)


def is_interactive() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def discard_early_keys() -> None:
    """A key that came too late for the last step is not meant for the next."""
    if is_interactive():
        _discard_input()


def confirm_or_see(instruction: str, look: Callable[[], bool]) -> bool:
    """True on Enter, or once `look` has seen it done; False on 's'."""
    discard_early_keys()
    tell(f"{instruction}\nIt goes on once the image shows that. Enter confirms; s and Enter skips.")
    while not _has_input():
        if look():
            ring()
            tell("Seen in the image.")
            return True
    return is_confirming(sys.stdin.readline())
