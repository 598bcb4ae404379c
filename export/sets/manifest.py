"""What a training set says about itself."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ...core.capture import SceneDescription
from ...core.findings import Verdict
from ...core.formats import Format, Values, only_added
from ...core.frames import Exposure
from ...core.model import Model
from ...core.version import VERSION
from ...storage.records import load_record
from .layouts import LAYOUTS
from .splits import Split

MANIFEST_NAME = "manifest.json"
CARD_NAME = "DATA_CARD.md"
MAX_SAMPLES = 200_000
MAX_MANIFEST_BYTES = 512 * 2**20
DOLP_BINS = (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1)
AOLP_BINS_DEG = tuple(range(0, 181, 15))
MEANINGFUL_DOLP = 0.05
WITHHELD = "(name withheld)"

Cut = Literal["quadrants", "whole", "tiles"]
SampleWindow = tuple[int, int, int, int]
"""Top, left, height and width, in the capture's pixels."""
Share = Annotated[float, Field(ge=0)]


def _inside(relative: str) -> str:
    path = PurePosixPath(relative)
    if path.is_absolute() or ".." in path.parts or set(relative) & set("\\:"):
        raise ValueError(f"'{relative}' does not lie inside the set")
    return relative


def _listed(layout: str) -> str:
    if layout not in LAYOUTS:
        raise ValueError(f"'{layout}' is none of {', '.join(LAYOUTS)}")
    return layout


Relative = Annotated[str, AfterValidator(_inside)]
LayoutName = Annotated[str, AfterValidator(_listed)]


class Recipe(Model):
    """How captures become samples. Shots are never cut."""

    FORMAT = Format(only_added)

    layout: LayoutName = "stokeslab"
    """How samples are stored: the name of one of `LAYOUTS`."""
    cut: Cut = "quadrants"
    """How a sweep is cut: "quadrants", "whole", or "tiles" whose side is `tile_px`."""
    tile_px: int = Field(default=512, ge=16)
    """The side of a tile, in pixels."""
    seed: int = Field(default=0, ge=0)
    """The seed from which each object's split is drawn."""
    shares: tuple[Share, Share, Share] = (80, 10, 10)
    """The odds that an object falls into train, validation and test."""
    with_retakes: bool = False
    """Whether unreviewed captures are exported despite a flaw, or the verdict retake."""
    with_simulated: bool = False
    """Whether simulated captures join real ones. Without real ones they are always exported."""
    with_private: bool = False
    """Whether the set holds private texts of scenes, full paths and the names of those left out."""
    only_kept: bool = False
    """Whether unreviewed captures are left out, even those without a flaw."""
    collection: str | None = None
    """The one collection to take, in any letter case; "" for captures of none, None for all."""


class Source(Model):
    """A capture that a set was made from, and how it was processed."""

    FORMAT = Format(only_added)

    capture_id: str
    """The id that the capture's samples carry."""
    path: str
    """Only the file's name, unless the recipe is `with_private`."""
    kind: Literal["sweep", "shot", "stack"]
    """"sweep", "shot", or "stack" for a scene of another lab's images."""
    created_utc: str
    """When the capture was taken, in ISO 8601; empty for a stack."""
    software_version: str
    """The version that took the capture. That which processed it is the manifest's."""
    scene: SceneDescription
    """The scene; only its `public()` part, unless the recipe is `with_private`."""
    simulated: bool
    """Whether a simulator took the capture."""
    calibration: str
    """The id of the calibration that was used, or "none"."""
    zero_calibrated: bool = False
    """Whether AoLP counts from the image's rows, without which no mirror or turn of it is known."""
    corrections: dict[str, float] | None = None
    """The size of each fault that was corrected; None if correction was off."""
    verdict: Verdict
    """The verdict on the capture's maps and, for a shot, on its ground truth."""
    findings: tuple[str, ...] = ()
    """The messages of the findings, without mere notes."""
    flaws: tuple[str, ...] = ()
    """The codes of the findings that make its samples untrue, and that were accepted."""
    range_dn: float
    """White less black: the counts that a value of 1 stands for."""
    input_derived: bool = False
    """Whether the input image is S0 / 2 of the target's own fit, and no frame of its own."""
    applied: tuple[str, ...] = ()
    """What was done to a stack's images as they were read, such as `sRGB curve undone`."""
    exposure: Exposure | None = None
    """The exposure of a sweep's frames, and so of its Stokes values."""
    rgb_exposure: Exposure | None = None
    """The exposure of a sweep's frame without the polarizer."""
    analyzers_deg: tuple[float, ...] = ()
    """The analyzer angles of a shot's left and right camera, in degrees."""
    baselines_m: tuple[float, ...] = ()
    """The distances of those cameras from the middle one, in metres."""
    valid_share: float | None = None
    """The share of the target's pixels that are valid; None without a target."""
    dolp_shares: tuple[float, ...] = ()
    """The valid target pixels in each of `DOLP_BINS`, as shares of all pixels."""
    aolp_shares: tuple[float, ...] = ()
    """The same for `AOLP_BINS_DEG`, of the pixels with a DoLP above `MEANINGFUL_DOLP`."""


class Sample(Model):
    """One shot, or one part of a sweep, as the manifest lists it."""

    name: str
    """A name that is unique in the set."""
    split: Split
    """"train", "validation" or "test"."""
    object: str = ""
    """The object's name, as it was typed."""
    group: str = ""
    """The object or scene; all samples of one group lie in one split."""
    capture_id: str = ""
    """The id of its `Source`; empty if no capture lies behind it."""
    simulated: bool
    """Whether it shows no real scene."""
    window: SampleWindow | None = None
    """Its top, left, height and width, in the capture's pixels."""
    has_truth: bool = False
    """Whether it holds measured polarization."""
    picture: Relative = ""
    """The path in the set of a small picture of its input; empty without one."""
    files: dict[str, Relative]
    """Each array's path in the set, by the array's name."""

    @property
    def network_arrays(self) -> list[str]:
        """The names of the arrays that the rig's network trains on; none without ground truth."""
        names = [name for name in self.files if name.startswith("network_")]
        return names if "network_target" in names else []

    @property
    def paths(self) -> list[str]:
        """The paths in the set of all its files."""
        return [*self.files.values(), *filter(None, [self.picture])]


def names_a_zero(calibration: str) -> bool:
    """Whether the `calibration` of a sweep's maps is an id, or a zero from the settings."""
    return calibration != "none" and not calibration.startswith("settings: zero at 0°")


def _with_zero_calibrated(manifest: Values) -> Values:
    """Upgrade version 1, which held private text and had no `zero_calibrated`."""

    def is_calibrated(source: Values) -> bool:
        doubts = "no analyzer angles", "The sweep's AoLP"
        doubted = any(doubt in said for said in source.get("findings", ()) for doubt in doubts)
        return names_a_zero(source["calibration"]) and not doubted

    sources = [
        one | {"zero_calibrated": is_calibrated(one)} for one in manifest.get("captures", ())
    ]
    recipe = manifest.get("recipe")
    recipe = recipe and recipe | {"with_simulated": True, "with_private": True}
    return manifest | {"captures": sources, "recipe": recipe}


class Manifest(Model):
    """The contents of a set's `manifest.json`."""

    FORMAT = Format(_with_zero_calibrated)

    kind: Literal["training set"] = "training set"
    """The mark that tells this file from other JSON."""
    layout: LayoutName = "stokeslab"
    """How the samples are stored: the name of one of `LAYOUTS`."""
    software_version: str = VERSION
    """The version that wrote the set."""
    simulated: bool
    """Whether any sample is simulated."""
    recipe: Recipe | None = None
    """The export's options; None if the samples were not made from captures."""
    left_out: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """The captures left out, by reason. Each is `WITHHELD`, unless the recipe is `with_private`."""
    flaws_left_out: dict[str, int] = Field(default_factory=dict)
    """By a finding's code, how many captures it kept out."""
    captures: tuple[Source, ...] = ()
    """The captures that the samples were made from."""
    samples: tuple[Sample, ...]
    """The samples of all splits."""

    @property
    def paths(self) -> set[str]:
        """The paths in the set of all the samples' files."""
        return {path for sample in self.samples for path in sample.paths}


def load_manifest(path: Path) -> Manifest:
    return load_record(path, Manifest, MAX_MANIFEST_BYTES)
