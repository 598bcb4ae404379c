"""One line of a diagnosis."""

from typing import Literal

from .errors import SdkMissingError, StokeslabError
from .model import Model


class Check(Model):
    """One test of a device or a calibration, with its measured `detail`.

    The status `absent` is for something optional that is not there, and `fail` for a fault.
    """

    name: str
    status: Literal["ok", "absent", "warn", "fail"]
    detail: str
    remedy: str = ""

    @classmethod
    def failed(cls, name: str, error: StokeslabError) -> "Check":
        """A failed check, in the words of an error."""
        return cls(name=name, status="fail", detail=error.cause, remedy=error.remedy)

    @classmethod
    def unavailable(cls, name: str, error: StokeslabError) -> "Check":
        """A make whose devices cannot be listed, which is no failure in a lab that has none."""
        status = "absent" if isinstance(error, SdkMissingError) else "warn"
        return cls(name=name, status=status, detail=error.cause, remedy=error.remedy)

    @classmethod
    def left_out(cls, name: str) -> "Check":
        """A part of a self-test that the operator declined."""
        return cls(name=name, status="absent", detail="Left out: it needs a hand at the bench.")

    @classmethod
    def judged(
        cls, name: str, passed: bool, detail: str, remedy: str, only_warns: bool = False
    ) -> "Check":
        """A check that is `ok` if it `passed`, and else fails, or only warns, with the remedy."""
        if passed:
            return cls(name=name, status="ok", detail=detail)
        return cls(name=name, status="warn" if only_warns else "fail", detail=detail, remedy=remedy)
