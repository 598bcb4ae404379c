"""One line of a diagnosis."""

from typing import Literal

from .errors import SdkMissingError, StokeslabError
from .model import Model


class Check(Model):
    """`absent` is something optional that is not there; `fail` is something broken."""

    name: str
    status: Literal["ok", "absent", "warn", "fail"]
    detail: str
    remedy: str = ""

    @classmethod
    def failed(cls, name: str, error: StokeslabError) -> "Check":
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
    def judged(cls, name: str, passed: bool, detail: str, remedy: str) -> "Check":
        if passed:
            return cls(name=name, status="ok", detail=detail)
        return cls(name=name, status="fail", detail=detail, remedy=remedy)
