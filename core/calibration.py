"""The two instruments' calibrations: the constants that reconstruction needs."""

import hashlib
import uuid
from typing import Annotated, Literal, NoReturn

import numpy as np
from pydantic import AfterValidator, Field, NonNegativeInt

from .errors import InputError
from .formats import Format, only_added
from .frames import Region, full_scale_dn
from .model import Model
from .rig import MIDDLE, NOMINAL_ANALYZERS_DEG, ROLES
from .settings import MAX_SIDE_PX, Settings
from .zero import FixedFilm, Seat

GAIN_TOLERANCE = 0.01
Bounded = Annotated[float, Field(ge=-1e7, le=1e7)]
Triple = tuple[Bounded, Bounded, Bounded]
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
    """One camera of the rig. What has not been measured is None.

    The geometry is OpenCV's: x right, y down, z ahead, and pixel centres at whole numbers.
    """

    serial: str = ""
    """The serial number; empty if the images stated none."""
    fx: float = Field(gt=0, le=1e7)
    """The focal length along x, in pixels."""
    fy: float = Field(gt=0, le=1e7)
    """The focal length along y, in pixels."""
    cx: Bounded
    """The principal point's x, in pixels."""
    cy: Bounded
    """The principal point's y, in pixels."""
    distortion: tuple[float, float, float, float, float] = (0, 0, 0, 0, 0)
    """OpenCV's k1, k2, p1, p2, k3."""
    rotation: Annotated[Matrix, AfterValidator(_require_rotation)] = IDENTITY
    """(3, 3). A point X of the rig's frame lies at `rotation @ (X - position_m)` in this one's."""
    position_m: Triple = (0, 0, 0)
    """The centre of projection in the rig's frame, in metres."""
    distance_mm: float | None = None
    """The distance from the first camera, in mm. No calculation uses it."""
    rms_px: float | None = None
    """The RMS reprojection error of the board's corners, in pixels."""
    dark_dn: Grid | None = None
    """The dark field: (rows, columns, 3) counts, evenly spaced from corner to corner."""
    bad_pixels: tuple[tuple[NonNegativeInt, NonNegativeInt], ...] = ()
    """The x and y of each hot or stuck pixel that the dark frames showed."""
    flat: Grid | None = None
    """The flat field, laid out like `dark_dn`: the response to even light, 1 in the centre."""
    colour_matrix: Matrix | None = None
    """(3, 3). At equal exposures it makes a side camera read half the middle one on grey."""
    analyzer_deg: float | None = None
    """The analyzer's axis in this camera's image, in degrees counter-clockwise from the rows."""
    efficiency: float = Field(default=1.0, gt=0, le=1.1)
    """The analyzer's contrast, as a share of an ideal one's."""

    @property
    def matrix(self) -> np.ndarray:
        """The (3, 3) camera matrix, in pixels."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])


def new_calibration_id() -> str:
    return uuid.uuid4().hex[:12]


class Calibration(Model):
    """What both instruments' calibrations state."""

    calibration_id: str
    """The name by which maps refer to it."""
    created_utc: str = ""
    """When it was made, in ISO 8601."""
    simulated: bool = False
    """Whether it was made from simulated images."""
    region: Region | None = None
    """The part of the sensor that it holds for; None for any."""
    gain: float | None = None
    """The linear gain that it holds for; None for any."""

    @property
    def digest(self) -> str:
        """A hash of its values, which tells apart two calibrations of the same name."""
        values = self.model_validate(self.model_dump()).model_dump_json(exclude={"created_utc"})
        values = values.replace('"bad_pixels":[],', "")  # as stored before there was such a list
        return hashlib.sha256(values.encode()).hexdigest()[:16]

    def _refuse(self, made_for: str, used: str, remedy: str) -> NoReturn:
        raise InputError(
            f"The calibration '{self.calibration_id}' was made for {made_for}, not {used}.",
            f"{remedy}, or calibrate again.",
        )

    def _require_region_and_gain(self, region: Region | None, gain: float | None) -> None:
        if region and self.region and region != self.region:
            self._refuse(f"a region of {self.region}", str(region), "Use its region")
        if gain and self.gain and abs(gain / self.gain - 1) > GAIN_TOLERANCE:
            self._refuse(f"a gain of {self.gain:.3g}", f"{gain:.3g}", "Use its gain")


class SweepCalibration(Calibration):
    """The sweep's dark level, and the zero and sense of its polarizer."""

    FORMAT = Format(only_added)

    kind: Literal["sweep calibration"] = "sweep calibration"
    serials: tuple[str, ...] = ()
    """The serial numbers of the camera and the mount; empty for any."""
    black_dn: float | None = None
    """The dark level in counts; None takes the one that the camera states."""
    zero_deg: float = 0.0
    """The mount's angle, in degrees, at which the polarizer's axis lies along the rows."""
    clockwise: bool = False
    """Whether the mount's rising angles turn the polarizer clockwise in the image."""
    dolp_floor: float | None = None
    """The DoLP that a matte card reads. A lower one means nothing."""
    seat: Seat | None = None
    """How the polarizer sat when the zero was measured; None for as it sits on first use."""
    film: FixedFilm | None = None
    """The fixed patch of film, if a wizard or a recheck has read it."""

    def require_fits(self, serials: tuple[str, ...], region: Region, gain: float) -> None:
        """Raise `InputError` unless it was made for these devices, this region and this gain."""
        if self.serials and self.serials != serials:
            own, used = (" with the mount ".join(pair) for pair in (self.serials, serials))
            self._refuse(f"the camera {own}", used, "Give these devices' calibration")
        self._require_region_and_gain(region, gain)

    def applied_to(self, settings: Settings) -> Settings:
        """The settings with this calibration's zero, sense and dark level."""
        mount = {"zero_deg": self.zero_deg, "clockwise": self.clockwise}
        camera = {} if self.black_dn is None else {"black_dn": self.black_dn}
        return settings.changed(mount=mount, camera=camera)


class RigCalibration(Calibration):
    """The geometry, dark and flat fields, colour matrices and analyzers of the rig's cameras."""

    FORMAT = Format(only_added)

    kind: Literal["rig calibration"] = "rig calibration"
    width_px: int = Field(ge=2, le=MAX_SIDE_PX)
    """The images' width, in pixels."""
    height_px: int = Field(ge=2, le=MAX_SIDE_PX)
    """The images' height, in pixels."""
    white_dn: float | None = Field(default=None, gt=0)
    """The white level of the counts that `dark_dn` is in."""
    cameras: tuple[CameraCalibration, ...] = Field(min_length=2, max_length=3)
    """Left, middle and right. A calibration of the geometry alone may hold two."""

    @classmethod
    def ideal(cls, shape: tuple[int, ...], focal_px: float, baseline_m: float) -> "RigCalibration":
        """A calibration for rectified (H, W) views whose sides already read half the middle one."""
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

    @property
    def shape(self) -> tuple[int, int]:
        """The images' height and width, in pixels."""
        return self.height_px, self.width_px

    def dark_scale(self, white_dn: float) -> float:
        """The factor that takes `dark_dn` to the counts of images with this white level."""
        return full_scale_dn(white_dn) / full_scale_dn(self.white_dn or white_dn)

    def black_dn_for(self, white_dn: float) -> float | None:
        """The middle camera's mean dark level in such images' counts, if it was measured."""
        dark_dn = self.cameras[MIDDLE].dark_dn
        return float(np.mean(dark_dn)) * self.dark_scale(white_dn) if dark_dn else None

    def without_dark(self) -> "RigCalibration":
        """A copy that takes the images' stated black level in place of the dark fields."""
        cameras = tuple(camera.model_copy(update={"dark_dn": None}) for camera in self.cameras)
        return self.model_copy(update={"cameras": cameras})

    def require_fits(
        self,
        shape: tuple[int, ...],
        serials: tuple[str, ...] | None = None,
        region: Region | None = None,
        gain: float | None = None,
    ) -> None:
        """Raise `InputError` unless it was made for this (H, W), and whatever else is given."""
        if len(self.cameras) != len(ROLES):
            self._refuse("two cameras", "the rig's three", "Give the rig's calibration")
        own = tuple(camera.serial for camera in self.cameras)
        if serials and all(own) and own != serials:
            swapped = sorted(own) == sorted(serials)
            self._refuse(
                f"the cameras {', '.join(own)} from left to right",
                ", ".join(serials),
                "Correct the roles" if swapped else "Give these cameras' calibration",
            )
        if shape[:2] != (self.height_px, self.width_px):
            size = f"images of {self.width_px} × {self.height_px} px"
            self._refuse(size, f"{shape[1]} × {shape[0]} px", "Use its region")
        self._require_region_and_gain(region, gain)


EitherCalibration = Annotated[RigCalibration | SweepCalibration, Field(discriminator="kind")]
"""A stored field that holds either. Its `kind` decides, since each has versions of its own."""
