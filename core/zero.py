"""Following the sweep's zero as the polarizer is taken out and refitted."""

from collections.abc import Sequence
from typing import Literal, TypeVar

import numpy as np
from pydantic import Field

from .control import now_utc
from .findings import Finding
from .model import Model

UNCERTAIN_DEG, UNCERTAIN_BY_HAND_DEG = 0.5, 2.0
ZeroSource = Literal["stated", "scene", "film", "level film", "lost"]
"""`stated` by a calibration or the settings; measured against the last `scene`, the fixed `film`
or a `level film`; or `lost` in a refit that nothing showed."""

_SET_AGAIN = "Calibrate the zero before the next refit, and reprocess with that calibration."
AnglesT = TypeVar("AnglesT", float, np.ndarray)
ZERO_UNKNOWN = Finding(
    code="zero-unknown",
    severity="check",
    message="The polarizer was refitted and its zero was not measured, so the AoLP may be turned "
    "by any angle. DoLP and intensity are right.",
    remedy=f"{_SET_AGAIN} A patch of film that stays in view prevents this.",
)


def wrapped_deg(angle_deg: AnglesT) -> AnglesT:
    """The same orientation, from -90° to 90°."""
    return (angle_deg + 90) % 180 - 90


class Seat(Model):
    """How the polarizer sits in its mount, among seats that were measured against each other."""

    chain: str
    """Names a run of measured refits. Seats of different chains cannot be compared."""
    offset_deg: float = 0.0
    """How far the zero has moved since the chain began, in the mount's degrees."""

    def since(self, earlier: "Seat | None") -> float | None:
        """How far the zero has moved from an earlier seat, in degrees; None if that is unknown."""
        if earlier is None or earlier.chain != self.chain:
            return None
        return wrapped_deg(self.offset_deg - earlier.offset_deg)

    def moved(self, turn_deg: float) -> "Seat":
        """The seat whose zero lies `turn_deg` further on."""
        return Seat(chain=self.chain, offset_deg=wrapped_deg(self.offset_deg + turn_deg))


class FixedFilm(Model):
    """A patch of film that stays in view, and so shows the polarizer's seat in every scene."""

    box_px: tuple[int, int, int, int]
    """Top, bottom, left and right, on the sensor."""
    is_outline: bool = True
    """False if the box only lies somewhere within the film."""
    dolp: float
    aolp_deg: float
    """In the mount's angles, with the polarizer in `seat`."""
    seat: Seat
    error_deg: float = 0.0
    capture_id: str = ""
    """The sweep in which it was first seen."""


class MountError(Model):
    """The mount's true angle less its encoder's: a cos θ + b sin θ, in degrees."""

    a_deg: float = 0.0
    b_deg: float = 0.0
    error_deg: float = 0.3
    """The standard error of each; unmeasured, it is what the maker allows."""

    def at(self, angles_deg: Sequence[float] | np.ndarray) -> np.ndarray:
        """Less its mean over the first half turn, which is part of every calibrated zero."""
        angles = np.radians(angles_deg)
        return self.a_deg * np.cos(angles) + self.b_deg * (np.sin(angles) - 2 / np.pi)


class CarriedZero(Model):
    """How a sweep came by its zero."""

    seat: Seat
    """The polarizer's seat during the sweep."""
    stated_deg: float
    """The zero of the calibration or the settings, in degrees, before refits moved it."""
    source: ZeroSource
    """What it was last measured against, or `stated`, or `lost`."""
    error_deg: float
    """Its standard error against the stated zero, in degrees, without the last homing's."""
    jump_deg: float = 0.0
    """A turn, in degrees, that came without a refit, and that nothing else could confirm."""
    by_hand: bool = False
    """Whether a person turns the mount, from whom less precision is expected."""

    def under(self, zero_deg: float, seat: Seat | None, own_deg: float) -> float | None:
        """The sweep's zero in degrees, under another that holds at `seat`; None if not linked.

        A zero without a seat stands in for the stated one. `own_deg` is the sweep's own zero.
        """
        moved_deg = self.seat.since(seat) if seat else own_deg - self.stated_deg
        return None if moved_deg is None else zero_deg + moved_deg

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What there is to doubt about the zero."""
        if self.source == "lost":
            return (ZERO_UNKNOWN,)
        if self.jump_deg:
            message = (
                f"Film or scene reads {self.jump_deg:+.1f}° off, with no refit asked for. "
                "The polarizer was taken to have turned, and the zero was moved with it."
            )
            remedy = f"If film, lamp or camera turned, the AoLP is off. {_SET_AGAIN}"
            return (Finding(code="zero-jumped", severity="check", message=message, remedy=remedy),)
        if self.error_deg > (UNCERTAIN_BY_HAND_DEG if self.by_hand else UNCERTAIN_DEG):
            message = f"After many refits, the zero is known only to {self.error_deg:.1f}°."
            remedy = "Calibrate the zero again, and fasten a patch of film where it stays in view."
            return (Finding(code="zero-vague", severity="check", message=message, remedy=remedy),)
        return ()


class ZeroEntry(Model):
    """One line of a bench's history: what happened, and all that was then known of its zero."""

    time_utc: str = Field(default_factory=now_utc)
    event: Literal["sweep", "removed", "measured", "lost", "film", "calibrating"] = "sweep"
    note: str = ""
    zero_deg: float | None = None
    """The zero under the calibration or settings that were in force; None if it is not known."""
    source: ZeroSource = "stated"
    error_deg: float = 0.0
    seat: Seat
    is_out: bool = False
    """Whether the polarizer may have left that seat."""
    scene: str = ""
    """The path of the last sweep, against which a refit is measured."""
    stated: dict[str, tuple[Seat, ...]] = Field(default_factory=dict)
    """For each calibration or typed zero that has been in force, the seats at which it holds."""
    films: tuple[FixedFilm, ...] = ()
    mount: MountError = MountError()
    simulated_turn_deg: float | None = None
    """The true seat on a simulated bench, which the next process takes up."""
