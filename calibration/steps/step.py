"""The calibration step, and what it may ask of the instrument while it collects its evidence."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar, get_args

import numpy as np

from ...core.calibration import Calibration, RigCalibration, SweepCalibration
from ...core.calibration_record import CalibrationRecord, StepOutline
from ...core.checks import Check
from ...core.maps import Maps
from ...core.measure import Measure
from ...core.model import Model
from ...core.operator import Target
from ...core.rig import Views
from ...core.zero import Seat
from ..figures.parts import StepFigure
from ..geometry.board import Board
from ..geometry.sighting import Sighting
from ..photometry.fields import FieldSample
from ..staging.glimpse import Staging

FIELD_FRAMES = 4
DARK_EXPOSURES_US = (1000, 200_000)


class WizardAccess(Protocol):
    """What either wizard offers a step. The wizards' own methods say what each does."""

    record: CalibrationRecord

    def say(self, note: str, *, marks: tuple[np.ndarray, ...] = ()) -> None: ...
    def show(self, target: Target) -> None: ...
    def stage(self, staging: Staging) -> None: ...
    def request(self, instruction: str, handles: tuple[np.ndarray, ...] = ()) -> None: ...
    def keep_unfinished(self, evidence: dict[str, Any]) -> None: ...
    @property
    def has_person(self) -> bool: ...


class RigAccess(WizardAccess, Protocol):
    board: Board
    film_dolp: float
    enough: threading.Event

    def meter(self) -> None: ...
    def expose_for(self, middle_us: float) -> None: ...
    def shoot(self) -> Views: ...
    def check_synchronization(self) -> Check: ...
    def watch(
        self,
        advise: Callable[[Sighting], str],
        waiting: str,
        on_advice: Callable[[], None] = ...,
        **progress: Any,
    ) -> Views | None: ...


class SweepAccess(WizardAccess, Protocol):
    def sample_at(self, exposure_us: float) -> FieldSample: ...
    def short_sweep(self, note: str, black_dn: float | None) -> Maps: ...
    def seat(self, forget_films: bool = False) -> Seat: ...


AccessT = TypeVar("AccessT", bound=WizardAccess)
CalibrationT = TypeVar("CalibrationT", bound=Calibration)
EvidenceT = TypeVar("EvidenceT", bound=Model)
ResultT = TypeVar("ResultT", bound=Model)
Solved = tuple[ResultT, list[Check]]


class NoResult(Model):
    """The result of a step that only checks."""


@dataclass(frozen=True)
class Earlier(Generic[CalibrationT]):
    """The steps before the one that is being solved: what they amount to, and their record."""

    calibration: CalibrationT
    record: CalibrationRecord


class CalibrationStep(StepOutline, ABC, Generic[AccessT, CalibrationT, EvidenceT, ResultT]):
    """One step: its words, how its evidence is collected, and how that is solved and judged.

    A wizard calls `collect`; a command builds the same evidence from files. Both then call
    `solve` through `records.solve_step`. `so_far` is the calibration of the steps before this one.
    """

    evidence_type: type[EvidenceT]
    """Small enough to store, and enough to solve the step again without the images."""
    result_type: type[ResultT]
    """Its fields are copied into the calibration's fields of the same name, and those of the
    entries of a field `cameras` into each camera's. Other fields stay in the record."""
    has_history = False
    """Whether it checks a finished calibration, and so is followed over the days."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if bases := vars(cls).get("__orig_bases__"):  # such as RigStep[Evidence, Result]
            *_, cls.evidence_type, cls.result_type = get_args(bases[0])

    def staging(self, wizard: AccessT, so_far: CalibrationT) -> Staging:
        """How the bench must stand at the start; it holds until `collect` calls `wizard.stage`.

        By default there is no drawing and no live check, and the window shows the instruction.
        """
        return Staging()

    @abstractmethod
    def collect(self, wizard: AccessT, so_far: CalibrationT) -> EvidenceT:
        """Gather the evidence from the instrument."""

    @abstractmethod
    def solve(self, evidence: EvidenceT, earlier: Earlier[CalibrationT]) -> Solved[ResultT]:
        """Return the result and its checks; raise `InputError` if there can be no result."""

    def figures(self, evidence: EvidenceT, earlier: Earlier[CalibrationT]) -> list[StepFigure]:
        """The result as pictures, passed or not. Their limits are the `Measure`s of the checks."""
        return []

    def history_measures(
        self, evidence: EvidenceT, earlier: Earlier[CalibrationT]
    ) -> list[Measure]:
        """What is plotted over the days, if the step `has_history`."""
        return []

    def evidence_in(self, record: CalibrationRecord) -> EvidenceT:
        return self.evidence_type.model_validate(record.steps[self.name].evidence)

    def result_in(self, record: CalibrationRecord) -> ResultT:
        return self.result_type.model_validate(record.steps[self.name].result)


RigEarlier = Earlier[RigCalibration]
SweepEarlier = Earlier[SweepCalibration]
RigStep = CalibrationStep[RigAccess, RigCalibration, EvidenceT, ResultT]
SweepStep = CalibrationStep[SweepAccess, SweepCalibration, EvidenceT, ResultT]
