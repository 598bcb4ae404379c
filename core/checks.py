"""One line of a diagnosis."""

from typing import Literal

from .errors import StokeslabError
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
    def judged(cls, name: str, passed: bool, detail: str, remedy: str) -> "Check":
        if passed:
            return cls(name=name, status="ok", detail=detail)
        return cls(name=name, status="fail", detail=detail, remedy=remedy)
