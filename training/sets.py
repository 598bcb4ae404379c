"""Writing generated scenes as a training set, and reading exported sets for training."""

import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from ..core import remedies
from ..core.control import NO_PROGRESS, OnProgress
from ..core.errors import CancelledError, InputError
from ..export.sets import NewSample, Sample, TrainingSet, open_set, write_set
from ..export.sets.dataset import SWEEP_ARRAYS
from ..export.sets.splits import Split
from ..reconstruction.rig.inputs import training_sample
from ..reconstruction.rig.network.features import RAY_STEP_PX, EstimateArrays
from ..storage.files import require_free_space
from .network.examples import StoredExamples
from .scenes.readout import ShotWithTruth

log = logging.getLogger(__name__)
HELD_OUT_EVERY = 16
"""About one seed in this many goes to validation, even and odd ones in turn."""
_CHANNELS = {"colour": 3, "measured": 6, "refined": 6, "trust": 5, "surface": 3, "target": 3}
_FEATURE_BYTES_PER_SAMPLE_BYTE = 2.4


def _split_by_seed(seed: int) -> Split:
    return "validation" if seed % (2 * HELD_OUT_EVERY) in (1, HELD_OUT_EVERY) else "train"


def write_scenes(
    folder: Path,
    seeds: range,
    make: Callable[[int], ShotWithTruth | dict[str, np.ndarray]],
    overwrite: bool = False,
    on_progress: OnProgress = NO_PROGRESS,
    split_of: Callable[[int], Split] = _split_by_seed,
) -> TrainingSet:
    """Write a set of the scenes `make(seed)`: shots, or the arrays of pairs.

    An interrupt keeps those that are finished.
    """

    def samples() -> Iterator[NewSample]:
        made = 0
        for done, seed in enumerate(seeds):
            try:
                on_progress(done, len(seeds))
                if isinstance(scene := make(seed), ShotWithTruth):
                    scene = training_sample(scene.views, scene.calibration, scene.truth)
            except InputError as error:
                log.warning("Scene %d is left out. %s", seed, error.cause)
                continue
            except (KeyboardInterrupt, CancelledError):
                if not made:
                    raise
                log.warning("Stopped. The set holds the %d scenes that were made.", made)
                return
            yield NewSample(f"scene-{seed}", split_of(seed), True, scene)
            made += 1
        if not made:
            raise InputError("No scene could be made.", "The warnings above say why.")

    return write_set(folder, samples(), overwrite=overwrite)


def samples_in(folders: Sequence[Path], split: str) -> list[tuple[TrainingSet, Sample]]:
    sets = map(open_set, dict.fromkeys(folder.resolve() for folder in folders))
    return [(opened, sample) for opened in sets for sample in opened.in_split(split)]


def shots_with_truth(folders: Sequence[Path], split: str) -> list[tuple[TrainingSet, Sample]]:
    held = samples_in(folders, split)
    if found := [(opened, sample) for opened, sample in held if sample.network_arrays]:
        return found
    remedy = f"Export such shots of more objects, in the layout stokeslab. {remedies.RENDER_SCENES}"
    if any("rgb" in sample.files for _, sample in held):
        remedy = remedies.TRAIN_PREDICTOR
    raise InputError(f"There is no shot with ground truth in the split '{split}'.", remedy)


def pairs_in(folders: Sequence[Path], split: str) -> list[tuple[TrainingSet, Sample]]:
    """The samples that hold an RGB frame and its polarization."""
    held = samples_in(folders, split)
    if found := [pair for pair in held if set(SWEEP_ARRAYS) <= set(pair[1].files)]:
        return found
    raise InputError(
        f"There is no RGB frame with its polarization in the split '{split}'.",
        f"Export sweeps of more objects, in the layout stokeslab. {remedies.RENDER_PAIRS}",
    )


def prepare(
    shots: Sequence[tuple[TrainingSet, Sample]],
    folder: Path,
    patch_px: int,
    on_progress: OnProgress,
) -> StoredExamples:
    """Compute the network's inputs for the shots, and cache them in `folder`."""
    examples = StoredExamples(folder)
    for done, (opened, sample) in enumerate(shots):
        on_progress(done, len(shots))
        arrays = opened.read(sample, sample.network_arrays)
        _require_usable(sample.name, arrays, patch_px)
        if not done and not folder.exists():
            size = len(shots) * sum(array.nbytes for array in arrays.values())
            require_free_space(folder, int(_FEATURE_BYTES_PER_SAMPLE_BYTE * size))
        if arrays["network_target"][..., 2].any():
            examples.add(arrays, opened.may_flip(sample))
        else:
            log.warning("%s is left out, since its truth holds nowhere.", sample.name)
    if not examples:
        raise InputError("The truth of no shot holds anywhere.", "Take ground truth again.")
    return examples


def _require_usable(name: str, arrays: EstimateArrays, patch_px: int) -> None:
    height, width = arrays["network_target"].shape[:2]
    shapes = {key: (height, width, channels) for key, channels in _CHANNELS.items()}
    shapes |= {"rays": (height // RAY_STEP_PX, width // RAY_STEP_PX, 18), "analyzers": (2, 2)}
    if {key.removeprefix("network_"): array.shape for key, array in arrays.items()} != shapes:
        raise InputError(f"The arrays of {name} do not fit together.", "Export the set again.")
    if min(height, width) < patch_px:
        raise InputError(
            f"{name} has {width} × {height} px, too few for patches of {patch_px} px.",
            remedies.SMALLER_PATCH,
        )
