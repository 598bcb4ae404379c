"""What a training set says about itself."""

from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ...core.capture import SceneDescription
from ...core.findings import Verdict
from ...core.frames import Exposure
from ...core.model import Model
from ...core.version import VERSION
from ...storage.records import load_record
from .splits import Split

MANIFEST_NAME = "manifest.json"
CARD_NAME = "DATA_CARD.md"
MAX_SAMPLES = 200_000
MAX_MANIFEST_BYTES = 512 * 2**20
DOLP_BINS = (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1)
AOLP_BINS_DEG = tuple(range(0, 181, 15))
MEANINGFUL_DOLP = 0.05

Layout = Literal["stokeslab", "polaranything", "easypolar"]
Cut = Literal["quadrants", "whole", "tiles"]
Window = tuple[int, int, int, int]
"""Top, left, height and width, in the capture's pixels."""
Share = Annotated[float, Field(ge=0)]


def _inside(relative: str) -> str:
    path = PurePosixPath(relative)
    if path.is_absolute() or ".." in path.parts or set(relative) & set("\\:"):
        raise ValueError(f"'{relative}' does not lie inside the set")
    return relative


Relative = Annotated[str, AfterValidator(_inside)]


class Recipe(Model):
    """How captures become samples. Shots are never cut."""

    layout: Layout = "stokeslab"
    cut: Cut = "quadrants"
    tile_px: int = Field(default=512, ge=16)
    seed: int = Field(default=0, ge=0)
    shares: tuple[Share, Share, Share] = (80, 10, 10)
    """Of the objects, for train, validation and test."""
    with_retakes: bool = False
    """Whether an unreviewed capture with the verdict retake is exported."""


class Source(Model):
    """A capture, and how it was processed."""

    capture_id: str
    path: str
    kind: Literal["sweep", "shot"]
    created_utc: str
    software_version: str
    """That took the capture; the manifest's own is that which processed it."""
    scene: SceneDescription
    simulated: bool
    calibration: str
    corrections: dict[str, float] | None = None
    verdict: Verdict
    findings: tuple[str, ...] = ()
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
    window: Window | None = None
    has_truth: bool = False
    picture: Relative = ""
    files: dict[str, Relative]
    """By the name of the array."""

    @property
    def paths(self) -> list[str]:
        return [*self.files.values(), *filter(None, [self.picture])]


class Manifest(Model):
    kind: Literal["training set"] = "training set"
    layout: Layout = "stokeslab"
    software_version: str = VERSION
    simulated: bool
    """Whether any sample is."""
    recipe: Recipe | None = None
    """None if the samples were not made from captures."""
    left_out: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Captures, by the reason."""
    captures: tuple[Source, ...] = ()
    samples: tuple[Sample, ...]

    @property
    def paths(self) -> set[str]:
        return {path for sample in self.samples for path in sample.paths}


def load_manifest(path: Path) -> Manifest:
    return load_record(path, Manifest, MAX_MANIFEST_BYTES)
