"""A set of samples that have no capture behind them, such as rendered scenes."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...storage.files import PathLike
from .arrays import save_array
from .layouts import own
from .manifest import Manifest, Sample
from .reader import TrainingSet
from .splits import Split, group_of
from .staging import staging


@dataclass(frozen=True)
class NewSample:
    """A sample for `write_set`."""

    name: str
    """A name that is unique in the set, and fit for a folder."""
    split: Split
    """"train", "validation" or "test"."""
    simulated: bool
    """Whether it shows no real scene."""
    arrays: dict[str, np.ndarray]
    """Arrays of any shape, by name. With `target`, `mask` and `stokes` it has ground truth."""
    object: str = ""
    """The name of the object that it shows."""


def write_set(
    folder: PathLike, samples: Iterable[NewSample], *, overwrite: bool = False
) -> TrainingSet:
    """Write samples as a set in our own layout, holding only one in memory at a time."""
    written: dict[str, Sample] = {}
    with staging(Path(folder), overwrite) as stage:
        for new in samples:
            if new.name.casefold() in written:
                raise InputError(f"Two samples are named {new.name}.", "Give each its own name.")
            about = {
                "name": new.name,
                "split": new.split,
                "object": new.object,
                "group": group_of(new.object, new.name),
                "simulated": new.simulated,
                "has_truth": {"target", "mask", "stokes"} <= set(new.arrays),
                "files": {
                    name: f"{new.split}/{own.LAYOUT.path_of(new.name, name)}" for name in new.arrays
                },
            }
            written[new.name.casefold()] = sample = Sample.checked(about, f"The sample {new.name}")
            for name, values in new.arrays.items():
                save_array(stage.files / sample.files[name], values)
        simulated = any(sample.simulated for sample in written.values())
        return stage.publish(Manifest(simulated=simulated, samples=tuple(written.values())))
