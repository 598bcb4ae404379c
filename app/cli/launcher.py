"""stokeslab launcher"""

from . import options as opt
from .terminal import print_result


def launcher(
    remove: bool = opt.flag("--remove", "Take the launcher away again."),
    force: bool = opt.FORCE,
    as_json: bool = opt.AS_JSON,
) -> None:
    """Put stokeslab on the desktop and in the system's menu, for this user.

    The launcher opens the window of this installation, so make it anew if that moves.

    \b
    Example:
      stokeslab launcher
    """
    from ...core.errors import StorageError
    from ...core.remedies import OVERWRITE
    from ..desktop import install_launcher, remove_launcher

    try:
        places = remove_launcher() if remove else install_launcher(force)
    except StorageError as error:
        if error.remedy != OVERWRITE:
            raise
        raise StorageError(error.cause, "Add --force to replace it.") from error
    lines = [f"{'Removed' if remove else 'Installed'} {place}" for place in places]
    result = {"kind": "launcher", "removed" if remove else "installed": list(map(str, places))}
    print_result(result, lines or ["No launcher is installed."], as_json)
