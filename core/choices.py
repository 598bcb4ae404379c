"""What a user chose for processing one capture, in place of the way it was taken."""

from typing import Any, Literal

from pydantic import Field

from .bayer import BayerPattern
from .calibration import RigCalibration, SweepCalibration
from .errors import InputError
from .model import Model
from .rig import Method


class LostChoiceError(InputError):
    """A calibration or file that was chosen for a capture is gone, and nothing may stand in."""


class Fingerprint(Model):
    """A file or a calibration, known by its content wherever it has gone."""

    name: str
    digest: str = Field(pattern="^[0-9a-f]*$")


class Choices(Model):
    """A capture's processing choices; None stands for the value that it was taken with.

    Calibrations are held whole, so that their files may be moved or deleted.
    """

    kind: Literal["record of choices"] = "record of choices"
    capture_id: str
    correct: bool = True
    sweep_calibration: SweepCalibration | None = None
    """For a shot, its zero and sense are those of the ground truth's sweep."""
    rig_calibration: RigCalibration | None = None
    lost_calibration: Fingerprint | None = None
    """A rig calibration that stored maps name, and whose values were not found."""
    angles_deg: tuple[float, ...] | None = None
    bayer: BayerPattern | None = None
    black_dn: float | None = None
    white_dn: float | None = None
    method: Method | None = None
    weights: Fingerprint | None = None
    disparity: Fingerprint | None = None
    """Without a digest, it lies only in the shot's maps."""

    @property
    def is_empty(self) -> bool:
        return self == Choices(capture_id=self.capture_id)

    @property
    def reading(self) -> dict[str, Any]:
        """The options of `open_stack` with which a sweep is read."""
        levels = {name: getattr(self, name) for name in ("bayer", "black_dn", "white_dn")}
        return levels | {"angles_deg": self.angles_deg, "calibration": self.sweep_calibration}

    def changed(self, **changes: Any) -> "Choices":
        return Choices.checked(dict(self) | changes, "The choices")
