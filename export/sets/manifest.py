"""What a training set says about itself."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ...core.capture import SceneDescription
from ...core.findings import Verdict
from ...core.formats import Format, Values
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

    layout: LayoutName = "stokeslab"
    cut: Cut = "quadrants"
    tile_px: int = Field(default=512, ge=16)
    seed: int = Field(default=0, ge=0)
    shares: tuple[Share, Share, Share] = (80, 10, 10)
    """Of the objects, for train, validation and test."""
    with_retakes: bool = False
    """Whether unreviewed captures are exported despite a flaw, or the verdict retake."""
    with_simulated: bool = False
    """Whether simulated captures join real ones. Without real ones they are always exported."""
    with_private: bool = False
    """Whether the set holds operators, notes, full paths and the names of captures left out."""


class Source(Model):
    """A capture, and how it was processed."""

    capture_id: str
    path: str
    """Only the file's name, unless the recipe is `with_private`."""
    kind: Literal["sweep", "shot"]
    created_utc: str
    software_version: str
    """That took the capture; the manifest's own is that which processed it."""
    scene: SceneDescription
    simulated: bool
    calibration: str
    zero_calibrated: bool = False
    """Whether AoLP counts from the image's rows, without which no mirror or turn of it is known."""
    corrections: dict[str, float] | None = None
    verdict: Verdict
    findings: tuple[str, ...] = ()
    flaws: tuple[str, ...] = ()
    """The codes of the findings that falsify it, and that were accepted."""
    range_dn: float
    """White less black: the counts that a value of 1 stands for."""
    exposure: Exposure | None = None
    """Of a sweep, and so of its Stokes values. Its RGB frame has `rgb_exposure`."""
    rgb_exposure: Exposure | None = None
    analyzers_deg: tuple[float, ...] = ()
    """Of a shot's left and right camera, as is `baselines_m`."""
    baselines_m: tuple[float, ...] = ()
    valid_share: float | None = None
    dolp_shares: tuple[float, ...] = ()
    """The valid target pixels in each of `DOLP_BINS`, as shares of all pixels."""
    aolp_shares: tuple[float, ...] = ()
    """Likewise for `AOLP_BINS_DEG`, of those above `MEANINGFUL_DOLP`."""


class Sample(Model):
    name: str
    split: Split
    object: str = ""
    group: str = ""
    """All samples of one group lie in one split."""
    capture_id: str = ""
    simulated: bool
    window: SampleWindow | None = None
    has_truth: bool = False
    picture: Relative = ""
    files: dict[str, Relative]
    """By the name of the array."""

    @property
    def network_arrays(self) -> list[str]:
        """The names of the arrays that the rig's network trains on; none without ground truth."""
        names = [name for name in self.files if name.startswith("network_")]
        return names if "network_target" in names else []

    @property
    def paths(self) -> list[str]:
        return [*self.files.values(), *filter(None, [self.picture])]


def names_a_zero(calibration: str) -> bool:
    """From the `calibration` of a sweep's maps: an id, a zero from the settings, or none."""
    return calibration != "none" and not calibration.startswith("settings: zero at 0°")


def _with_zero_calibrated(manifest: Values) -> Values:
    """Version 1 told it only by a sweep's calibration and a shot's findings, and hid nothing."""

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
    FORMAT = Format(_with_zero_calibrated)

    kind: Literal["training set"] = "training set"
    layout: LayoutName = "stokeslab"
    software_version: str = VERSION
    simulated: bool
    """Whether any sample is."""
    recipe: Recipe | None = None
    """None if the samples were not made from captures."""
    left_out: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Captures, by the reason. Each is `WITHHELD`, unless the recipe is `with_private`."""
    flaws_left_out: dict[str, int] = Field(default_factory=dict)
    """By a finding's code, how many captures it kept out."""
    captures: tuple[Source, ...] = ()
    samples: tuple[Sample, ...]

    @property
    def paths(self) -> set[str]:
        return {path for sample in self.samples for path in sample.paths}


def load_manifest(path: Path) -> Manifest:
    return load_record(path, Manifest, MAX_MANIFEST_BYTES)
