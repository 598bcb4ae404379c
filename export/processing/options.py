"""How captures are to be processed, and whether stored maps were made in that way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, get_args

from ...core.calibration import Calibration
from ...core.errors import InputError
from ...core.rig import Method
from ...core.stack import StackInfo
from ...storage.calibration_file import load_calibration
from ...storage.files import PathLike
from ...storage.recovered_choices import same_angles

KindT = TypeVar("KindT", bound=Calibration)


@dataclass(frozen=True)
class Processing:
    """Options for processing captures. One that is left out is as last chosen for each capture."""

    calibration: Calibration | Sequence[Calibration] | None = None
    """A calibration of the sweep, of the rig, or both; each applies to captures of its kind."""
    correct: bool | None = None
    """Whether a sweep's faults are corrected. They are unless False is given, now or earlier."""
    method: Method | None = None
    """For shots: "prior", "refined" or "network"."""
    weights: Path | None = None
    """A weights file for the method "network"."""
    as_taken: bool = False
    """Whether to ignore earlier choices, and use each capture's own calibration."""

    def __post_init__(self) -> None:
        if not all(isinstance(one, Calibration) for one in self._calibrations()):
            raise InputError(
                "Processing takes calibrations that are loaded, not their files' names.",
                "Use Processing.load([...]), or load_calibration.",
            )

    @classmethod
    def load(
        cls,
        calibrations: Iterable[PathLike] = (),
        correct: bool | None = None,
        method: str | None = None,
        weights: PathLike | None = None,
        as_taken: bool = False,
    ) -> "Processing":
        """Build from file names and typed words, refusing what would fail for every capture."""
        loaded = tuple(map(load_calibration, calibrations))
        if len({type(one) for one in loaded}) < len(loaded):
            raise InputError(
                "Two calibrations of one instrument were given.",
                "Give at most the sweep's and the rig's.",
            )
        named = [name for name in get_args(Method) if name == (method or "").strip().lower()]
        if method is not None and not named:
            raise InputError(f"'{method}' is not a method.", "Use prior, refined or network.")
        if weights is not None and named not in ([], ["network"]):
            raise InputError(f"The method {method} uses no weights.", "Leave out one or the other.")
        path = None
        if weights is not None:  # imported here, since a sweep needs none of the rig's kernels
            from ...reconstruction.rig.network.inference import load_weights

            path = load_weights(weights).path.absolute()
        return cls(loaded, correct, named[0] if named else None, path, as_taken)

    def calibration_of(self, kind: type[KindT]) -> KindT | None:
        """The given `SweepCalibration` or `RigCalibration`, if there is one."""
        return next((one for one in self._calibrations() if isinstance(one, kind)), None)

    def _calibrations(self) -> Sequence[Calibration]:
        if self.calibration is None:
            return ()
        return self.calibration if isinstance(self.calibration, Sequence) else (self.calibration,)


AS_CHOSEN = Processing()


def how_made_differently(found: StackInfo, wanted: StackInfo, correct: bool) -> str:
    """How the making of the maps `found` differs from that `wanted`; empty if it does not."""

    def differs(*names: str) -> bool:
        return any(getattr(found, name) != getattr(wanted, name) for name in names)

    if differs("capture_id"):
        return "of another capture"
    if wanted.angles_deg and len(found.angles_deg) != len(wanted.angles_deg):
        return "other frames"
    is_turned = wanted.angles_deg and not same_angles(found.angles_deg, wanted.angles_deg)
    if differs("calibration", "black_dn") or is_turned:
        return "other calibration"
    for name in sorted({*found.made_from, *wanted.made_from}):
        if found.made_from.get(name) != wanted.made_from.get(name):
            return f"other {name}"
    if differs("white_dn", "bayer") or correct != (found.corrections is not None):
        return "other options"
    return ""
