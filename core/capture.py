"""What a capture file, of a sweep or of a shot, says about itself."""

import re
import uuid
from typing import Annotated, Any, Literal

from pydantic import Field

from .calibration import RigCalibration, SweepCalibration
from .control import now_utc
from .findings import Finding
from .formats import Format, Values, only_added
from .frames import DeviceInfo, Exposure, Region, SensorFormat
from .model import Model
from .settings import MAX_SIDE_PX, RecordedSettings
from .version import VERSION
from .zero import CarriedZero

Ending = Literal["unfinished", "completed", "cancelled", "failed"]
"""`unfinished` stands while the sweep runs, and stays if its process is killed."""

MAX_FIELDS = 50
FieldName = Annotated[str, Field(min_length=1, max_length=100)]
FieldText = Annotated[str, Field(max_length=2000)]
_PRIVATE_FIELD = re.compile(
    r"(?i)(?<![^\W_])(private|owner|lender|lent|person|contact|e-?mail|phone|address|operator"
    r"|photographer|by|note|comment|remark)s?(?![^\W_])"
)


class SceneDescription(Model):
    """What the user says about a captured scene, as free text."""

    FORMAT = Format(only_added)

    collection: str = Field(default="", max_length=200)
    """The group of scenes that this one belongs to."""
    object: str = Field(default="", max_length=200)
    """Names the physical thing, so that all its poses can share one data split."""
    pose: str = Field(default="", max_length=200)
    """How the object stands."""
    operator: str = Field(default="", max_length=200)
    """Who took the capture."""
    notes: str = Field(default="", max_length=20_000)
    """Anything else."""
    lighting: str = Field(default="", max_length=200)
    """How the scene is lit."""
    fields: dict[FieldName, FieldText] = Field(default_factory=dict, max_length=MAX_FIELDS)
    """Further texts by name, such as a shot list's own columns."""

    def __hash__(self) -> int:
        return hash(frozenset(self.texts().items()))

    def texts(self) -> dict[str, str]:
        """Every text by its name, with those of `fields` last."""
        names = "collection", "object", "pose", "lighting", "operator", "notes"
        own = {name: getattr(self, name) for name in names}
        return own | {name: text for name, text in self.fields.items() if name not in own}

    def public(self) -> "SceneDescription":
        """Without operator, notes, and fields that their name marks as such, or as a person's."""
        fields = {
            name: text for name, text in self.fields.items() if not _PRIVATE_FIELD.search(name)
        }
        return self.model_copy(update={"operator": "", "notes": "", "fields": fields})


class Faults(Model):
    """What goes wrong in a simulated sweep, and how strongly."""

    wander_px: float = Field(default=0, ge=0, le=20)
    """The radius of the circle that a wedged polarizer moves the image round."""
    drift: float = Field(default=0, gt=-1, le=1)
    """The lamp's steady change from the first frame to the last, as a share of its brightness."""
    flicker: float = Field(default=0, ge=0, le=0.25)
    """The standard deviation of the lamp from frame to frame, as a share of its brightness."""
    moved_px: float = Field(default=0, ge=0, le=100)
    """How far one of the balls jumps during the sweep."""
    shadow: float = Field(default=0, ge=0, le=1)
    """The depth of a shadow that passes over part of the scene; 1 is black."""
    spoiled: float = Field(default=0, ge=0, le=1)
    """How much something in front of the lens darkens part of one frame; 1 is black."""
    repeated_frames: int = Field(default=0, ge=0)
    """How many times the camera sends its last frame again."""
    slip: float = Field(default=0, ge=0, le=1)
    """The share of the mount's turn that the polarizer loses; at 1 it stands still."""
    compression: float = Field(default=0, ge=-0.45, le=0.45)
    """How far the sensor's response falls short of linear at white, as a share of the range."""
    rgb_shift_px: float = Field(default=0, ge=0, le=100)
    """How far removing the polarizer nudges the camera."""
    rgb_polarized: float = Field(default=0, ge=0, le=1)
    """The share of the lens that the removed polarizer still covers."""
    lens_blur_px: float = Field(default=1.0, ge=0.3, le=10)
    """The width of the lens's Gaussian blur, which makes movements under a pixel visible."""
    warm_up: float = Field(default=0, gt=-1, le=1)
    """The lamp's change as it warms, fast at first, as a share of its brightness."""
    swing: float = Field(default=0, ge=0, le=0.5)
    """The amplitude of the lamp's 1.5 to 5 swings in a sweep, as a share of its brightness."""
    lamp_step: float = Field(default=0, gt=-1, le=1)
    """A sudden, lasting change of the lamp, as a share of its brightness."""
    jerks_deg: float = Field(default=0, ge=0, le=90)
    """The angle that the polarizer loses in three jerks."""
    creep_px: float = Field(default=0, ge=0, le=100)
    """How far the camera sags in a sweep, ever more slowly."""
    roll_px: float = Field(default=0, ge=0, le=100)
    """How far the corners move in a sweep as the camera turns about its axis."""
    jolt_px: float = Field(default=0, ge=0, le=100)
    """How far one knock moves the camera."""
    shake_px: float = Field(default=0, ge=0, le=20)
    """The standard deviation of the camera's place from frame to frame."""
    knee: float = Field(default=0, ge=0, le=0.2)
    """Like `compression`, for a response that is linear up to 60 % of the range."""


class Imperfections(Model):
    """How a healthy simulated bench differs from an ideal one. None is drawn for each `unit`.

    >>> only_the_mount = Imperfections.ideal(mount_error_deg=0.3)
    """

    unit: int = Field(default=0, ge=0, lt=2**63)
    """Seeds the sizes that are None, every direction, and the places of the bad pixels."""
    mount_error_deg: float | None = Field(default=None, ge=0, le=5)
    """The amplitude of the true angle less the encoder's, once a turn; drawn from 0.2° to 0.4°."""
    mount_ripple_deg: float | None = Field(default=None, ge=0, le=5)
    """The same, twice a turn; drawn from 0.02° to 0.05°."""
    landing_deg: float | None = Field(default=None, ge=0, le=5)
    """How far from its target a move may end, by the encoder; drawn from 0.06° to 0.08°."""
    black_drift_dn: float | None = Field(default=None, ge=-50, le=50)
    """How far the black level moves as a camera warms, of 4095; drawn from 1 to 2, either way."""
    warm_up_s: float = Field(default=30, gt=0)
    """The time constant of that drift, in seconds."""
    bad_pixel_share: float = Field(default=1e-4, ge=0, le=0.01)
    """The share of pixels that are stuck at white, hot or dead, a third each."""
    refit_deg: float = Field(default=180, ge=0, le=180)
    """How far from its first angle, either way, a refitted polarizer may sit."""
    glass_scale: float = Field(default=0.0017, ge=0, le=0.05)
    """The share by which the image is larger through the polarizer's glass."""
    glass_shift_px: float | None = Field(default=None, ge=0, le=100)
    """How far the glass moves the sweep's image; drawn from 0.01 % to 0.04 % of its side."""
    auto_exposure: bool = True
    """Whether the sweep's camera has automatics, which put 13 % of the pixels over their target."""

    @classmethod
    def ideal(cls, **kept: Any) -> "Imperfections":
        """A bench with no imperfection but those given."""
        sizes = cls.model_fields.keys() - {"unit", "warm_up_s"}
        return cls.model_validate(dict.fromkeys(sizes, 0) | kept)


SceneLayout = Literal["targets", "balls", "dark-cloth", "unpolarized"]


def _on_an_ideal_bench(old: Values) -> Values:
    return old | {"imperfections": dict(Imperfections.ideal()), "polarizer_turn_deg": 0}


class Simulation(Model):
    """The choice of a simulated scene, and of the bench that looks at it."""

    FORMAT = Format(_on_an_ideal_bench)

    seed: int = Field(default=0, ge=0, lt=2**63)
    """Arranges the objects."""
    size_px: int = Field(default=2500, ge=16, le=MAX_SIDE_PX)
    """The side of the sweep's scene, or the width of the rig's sensors, in pixels."""
    faults: Faults | None = None
    """What goes wrong during a sweep; None for a steady bench."""
    imperfections: Imperfections = Imperfections()
    """What even a healthy bench has; `Imperfections.ideal()` for none."""
    layout: SceneLayout = "targets"
    """Balls below a row of targets, balls alone, a bright ball on dark cloth, or a matte print."""
    fixed_film: bool = True
    """Whether polarizing film stays in view, at one place and angle in every scene."""
    polarizer_turn_deg: float | None = Field(default=None, ge=-360, le=360)
    """How far the last refit has turned the polarizer in its mount; None leaves it as it is."""
    monochrome: bool = False
    """Whether the sweep's camera has no colour filters."""


class TablePose(Model):
    """Where the turntable stood for a capture."""

    device: DeviceInfo
    """The stage's model and serial number."""
    commanded_deg: float
    """The pose's angle, in degrees from the stage's home."""
    reached_deg: float
    """The angle that its encoder confirmed, in degrees."""


class CaptureHeader(Model):
    """What the headers of a sweep and of a shot have in common."""

    capture_id: str = Field(default_factory=lambda: str(uuid.uuid4()))
    """A UUID, by which the files beside the capture name it."""
    created_utc: str = Field(default_factory=now_utc)
    """When the capture began, in ISO 8601."""
    software_version: str = VERSION
    """The version of stokeslab that took it."""
    region: Region
    """The part of the sensor that the frames show."""
    sensor: SensorFormat
    """The Bayer pattern, and the black and white levels in DN."""
    camera_readback: dict[str, str]
    """The cameras' own settings, by the maker's names."""
    settings: RecordedSettings
    """The settings that were in force."""
    scene: SceneDescription
    """The scene as it was described at the time."""
    simulation: Simulation | None
    """The simulated scene; None for a real one."""
    turntable: TablePose | None = None
    """The turntable's angle; None if no turntable set the pose."""


class SweepHeader(CaptureHeader):
    """The part of a sweep that is known before its first frame."""

    FORMAT = Format(only_added)

    camera: DeviceInfo
    """The camera's model and serial number."""
    mount: DeviceInfo
    """The rotation mount's model and serial number."""
    exposure: Exposure
    """The exposure of every frame but the RGB frame and the long ones."""
    long_exposure: Exposure | None = None
    """The exposure of a bracketed sweep's second frame at each angle, as read back."""
    calibration: SweepCalibration | None = None
    """The calibration in force. `settings` and `sensor` have its zero, sense and dark level."""
    zero: CarriedZero | None = None
    """How refits have moved that zero to the one in `settings`; None if they were not followed."""
    angles_by_hand: bool = False
    """Whether a person set the angles. Those that are stored as reached were then not measured."""

    @property
    def bracket_ratio(self) -> float:
        """The long exposure over the metered one, both as read back; 1 without bracketing."""
        return (self.long_exposure or self.exposure).exposure_us / self.exposure.exposure_us

    @property
    def serials(self) -> tuple[str, ...]:
        """The serial numbers of the camera and the mount."""
        return self.camera.serial, self.mount.serial

    @property
    def simulated(self) -> bool:
        """Whether either device was simulated."""
        return self.camera.simulated or self.mount.simulated


class FailedCheck(Model):
    """A daily check that the rig's calibration failed, and has not passed since."""

    taken_utc: str
    detail: str

    @property
    def finding(self) -> Finding:
        return Finding(
            code="daily-check-failed",
            severity="check",
            message=f"The rig failed its daily check on {self.taken_utc[:10]}, so its calibration "
            f"may not hold. {self.detail}",
            remedy="Put that right and repeat the check. Or calibrate again and, if the rig was "
            "not touched in between, reprocess the shot with the new calibration.",
        )


class ShotHeader(CaptureHeader):
    """What a shot of the rig stores beside its three frames."""

    FORMAT = Format(only_added)

    cameras: tuple[DeviceInfo, ...]
    """The left, middle and right cameras."""
    calibration: RigCalibration | None
    """The calibration in force, if there was one."""
    failed_check: FailedCheck | None = None
    """That calibration's last daily check, if it failed."""

    def findings_under(self, calibration: RigCalibration | None) -> tuple[Finding, ...]:
        """The failed daily check's finding, unless `calibration` is another one, made since."""
        if (failed := self.failed_check) is None:
            return ()
        if calibration and self.calibration and calibration.digest != self.calibration.digest:
            return (failed.finding,) if calibration.created_utc < failed.taken_utc else ()
        return (failed.finding,)

    @property
    def simulated(self) -> bool:
        """Whether any camera was simulated."""
        return any(camera.simulated for camera in self.cameras)

    @property
    def serials(self) -> tuple[str, ...]:
        """The serial numbers of the left, middle and right cameras."""
        return tuple(camera.serial for camera in self.cameras)
