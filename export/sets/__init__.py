"""Training sets: making them from captures, and reading them."""

from .dataset import PolarizationDataset
from .layouts.layout import Truth
from .making import Exported, export_set
from .manifest import Manifest, Recipe, Sample, Source
from .planning import SetPlan, plan_set
from .reader import TrainingSet, is_set, open_set
from .splits import SPLITS
from .writer import NewSample, write_set

__all__ = [
    "SPLITS",
    "Exported",
    "Manifest",
    "NewSample",
    "PolarizationDataset",
    "Recipe",
    "Sample",
    "SetPlan",
    "Source",
    "TrainingSet",
    "Truth",
    "export_set",
    "is_set",
    "open_set",
    "plan_set",
    "write_set",
]
