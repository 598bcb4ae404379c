"""The errors that stokeslab raises, sorted by what the caller can do about them."""

from collections.abc import Sequence

from . import remedies


class StokeslabError(Exception):
    """A failure with a plain `cause` and, where one is known, a `remedy`."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


class InputError(StokeslabError):
    """A file, setting, argument or scene cannot be used as it is."""


class DamagedError(InputError):
    """One of our files is cut short, or no longer holds what was written."""


class UnreadableError(InputError):
    """A file cannot be read here and now, though it may well be sound: it is in use, say."""


class NewerFormatError(UnreadableError):
    """A later stokeslab wrote the file, so it is neither damaged nor ours to make again."""


class OffloadedError(UnreadableError):
    """The file's pixels lie in a backup, whose disk is not connected."""


class StorageError(StokeslabError):
    """An output cannot be written: it exists, the disk is full, or access is denied."""


class DeviceError(StokeslabError):
    """A device failed in a way that needs a person. `roles` names the rig's cameras at fault."""

    def __init__(self, cause: str, remedy: str = "", roles: Sequence[str] = ()) -> None:
        super().__init__(cause, remedy)
        self.roles = tuple(roles)


class SdkMissingError(DeviceError):
    """The maker's software is not installed, or does not load."""


class DeviceNotFoundError(DeviceError):
    """The device is absent, busy or of the wrong kind."""


class DeviceLostError(DeviceError):
    """An open device went away; it must be opened again."""


class TransientDeviceError(DeviceError):
    """One step failed, and trying it again may work."""


class ConnectError(DeviceError):
    """Some devices could not be opened. `problems` holds each one's error, with its remedy."""

    def __init__(self, problems: Sequence[StokeslabError]) -> None:
        super().__init__(
            "\n".join(problem.cause for problem in problems),
            "\n".join(problem.remedy for problem in problems),
        )
        self.problems = tuple(problems)


class CancelledError(StokeslabError):
    """The operator stopped the work."""

    def __init__(self, cause: str = "Stopped.", remedy: str = "") -> None:
        super().__init__(cause, remedy)


def as_stokeslab_error(error: BaseException) -> StokeslabError:
    """Any failure, in words for the user."""
    if isinstance(error, StokeslabError):
        return error
    if isinstance(error, KeyboardInterrupt):
        return CancelledError()
    if isinstance(error, MemoryError):
        return StokeslabError("The computer ran out of memory.", "Use smaller images.")
    if isinstance(error, OSError) and error.filename is not None:
        return InputError(
            f"{error.filename} cannot be used ({error.strerror}).",
            "Check the name, and that you may use its folder.",
        )
    return StokeslabError(
        f"Unexpected {type(error).__name__}: {error}",
        f"This is a bug in stokeslab. {remedies.REPORT_BUG}",
    )
