"""What is known about the rig's cameras: all that reconstruction needs of a calibration."""

from typing import Annotated, Literal, NoReturn

import numpy as np
from pydantic import AfterValidator, Field

from .errors import InputError
from .frames import Region
from .model import Model
from .rig import NOMINAL_ANALYZERS_DEG, ROLES
from .settings import MAX_SIDE_PX

GAIN_TOLERANCE = 0.01
Triple = tuple[float, float, float]
Matrix = tuple[Triple, Triple, Triple]
IDENTITY: Matrix = ((1, 0, 0), (0, 1, 0), (0, 0, 1))


def _require_rotation(matrix: Matrix) -> Matrix:
    rows = np.array(matrix)
    if not np.allclose(rows @ rows.T, np.eye(3), atol=1e-4) or np.linalg.det(rows) < 0:
        raise ValueError("it is not a rotation matrix")
    return matrix


def _require_rectangle(grid: tuple[tuple[Triple, ...], ...]) -> tuple[tuple[Triple, ...], ...]:
    if len({len(row) for row in grid}) != 1 or not grid[0]:
        raise ValueError("its rows must be of one length")
    return grid


Grid = Annotated[tuple[tuple[Triple, ...], ...], AfterValidator(_require_rectangle)]
"""(rows, columns, RGB) values at even steps from the image's first pixel to its last."""


class CameraCalibration(Model):
    """The geometry is OpenCV's: x right, y down, z ahead, and pixel centres at whole numbers."""

    serial: str = ""
    fx: float = Field(gt=0)
    fy: float = Field(gt=0)
    cx: float
    cy: float
    distortion: tuple[float, float, float, float, float] = (0, 0, 0, 0, 0)
    """k1, k2, p1, p2, k3."""
    rotation: Annotated[Matrix, AfterValidator(_require_rotation)] = IDENTITY
    position_m: Triple = (0, 0, 0)
    """A point X of the rig's frame lies at `rotation @ (X - position_m)` in this camera's."""
    distance_mm: float | None = None
    """From the first camera; like `rms_px`, it is only for the reader."""
    rms_px: float | None = None
    dark_dn: Grid | None = None
    """None takes the black level that the camera states."""
    flat: Grid | None = None
    """The response to even light, 1 in the image's centre."""
    colour_matrix: Matrix | None = None
    """At equal exposures, it makes a side camera read half the middle one on unpolarized light."""
    analyzer_deg: float | None = None
    """The polarizer's axis in this camera's own image."""
    efficiency: float = Field(default=1.0, gt=0, le=1.1)

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])


class RigCalibration(Model):
    """The rig's cameras are left, middle, right. What was not measured is None."""

    kind: Literal["rig calibration"] = "rig calibration"
    calibration_id: str
    created_utc: str = ""
    simulated: bool = False
    width_px: int = Field(ge=2, le=MAX_SIDE_PX)
    height_px: int = Field(ge=2, le=MAX_SIDE_PX)
    region: Region | None = None
    gain: float | None = None
    white_dn: float | None = Field(default=None, gt=0)
    """The white level of the counts that `dark_dn` is in."""
    cameras: tuple[CameraCalibration, ...] = Field(min_length=2, max_length=3)

    @classmethod
    def ideal(cls, shape: tuple[int, ...], focal_px: float, baseline_m: float) -> "RigCalibration":
        """Rectified views of (H, W) pixels, whose sides already read half the middle one."""
        if not (0 < focal_px < np.inf and 0 < baseline_m < 5):
            raise InputError(
                f"{focal_px:g} px and {baseline_m:g} m are no focal length and baseline.",
                "Give them above 0, and the baseline in metres: 40 mm is 0.04.",
            )
        height, width = shape[:2]
        lens = {"fx": focal_px, "fy": focal_px, "cx": (width - 1) / 2, "cy": (height - 1) / 2}
        cameras = [
            lens
            | {"position_m": (place * baseline_m, 0, 0), "analyzer_deg": angle_deg}
            | {"colour_matrix": IDENTITY, "flat": [[(1, 1, 1)]]}
            for place, angle_deg in zip((-1, 0, 1), NOMINAL_ANALYZERS_DEG, strict=True)
        ]
        name = f"ideal: focal length {focal_px:g} px, baseline {baseline_m:g} m"
        values = {"calibration_id": name, "width_px": width, "height_px": height}
        return cls.checked(values | {"cameras": cameras}, "The focal length and baseline")

    def require_fits(
        self,
        shape: tuple[int, ...],
        serials: tuple[str, ...] | None = None,
        region: Region | None = None,
        gain: float | None = None,
    ) -> None:
        """Refuse a calibration of other cameras, another region or another gain, by name."""

        def refuse(made_for: str, used: str, remedy: str) -> NoReturn:
            raise InputError(
                f"The calibration '{self.calibration_id}' was made for {made_for}, not {used}.",
                f"{remedy}, or calibrate again.",
            )

        if len(self.cameras) != len(ROLES):
            refuse("two cameras", "the rig's three", "Give the rig's calibration")
        own = tuple(camera.serial for camera in self.cameras)
        if serials and all(own) and own != serials:
            swapped = sorted(own) == sorted(serials)
            refuse(
                f"the cameras {', '.join(own)} from left to right",
                ", ".join(serials),
                "Correct the roles" if swapped else "Give these cameras' calibration",
            )
        if shape[:2] != (self.height_px, self.width_px):
            size = f"images of {self.width_px} × {self.height_px} px"
            refuse(size, f"{shape[1]} × {shape[0]} px", "Use its region")
        if region and self.region and region != self.region:
            corners = [f"({at.left_px}, {at.top_px})" for at in (self.region, region)]
            refuse(f"a region that starts at {corners[0]}", corners[1], "Use its region")
        if gain and self.gain and abs(gain / self.gain - 1) > GAIN_TOLERANCE:
            refuse(f"a gain of {self.gain:.3g}", f"{gain:.3g}", "Use its gain")
