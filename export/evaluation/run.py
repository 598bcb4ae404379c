"""Scoring every prediction, one at a time."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...core import remedies
from ...core.awake import staying_awake
from ...core.control import NO_CONTROL, NO_PROGRESS, OnProgress, RunControl
from ...core.errors import InputError
from ...core.wording import first_few
from ...reconstruction.analysis.angle_study import MIN_DOLP_FOR_AOLP
from ...reconstruction.analysis.scores import (
    MEASURES,
    Polarimetry,
    Scores,
    aolp_error_deg,
    polarimetry_of,
    score,
)
from ...reconstruction.display.colours import subsample
from ...storage.files import PathLike
from ...storage.maps_file import read_maps
from ..sets import open_set
from .decoding import Decoder, Reading, require_finite, stokes_from, wrong_size
from .matching import PredictionFiles, match_predictions
from .truths import TrueSample, find_truths, read_sample

DEFAULT_READING = Reading()
MAX_BRIGHTNESS_RATIO = 1.3
MAX_LEVEL = 3
"""A sweep's S0 may reach twice the sensor's white."""
_MISREADINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "with cosine and sine swapped": lambda aolp: np.pi / 4 - aolp,
    "if it turned the other way; ours is counter-clockwise as the image is shown": np.negative,
    "turned by 90°": lambda aolp: aolp + np.pi / 2,
    "if its range from 0 to 1 stood for 0 to 180°": lambda aolp: aolp * np.pi,
}


@dataclass(frozen=True)
class SampleScores:
    name: str
    split: str
    simulated: bool
    pixels: int
    """How many pixels were scored."""
    form: str
    """How the prediction was read."""
    scores: Scores
    cautions: tuple[str, ...]


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`."""

    predictions: Path
    """The file or folder that was scored."""
    truth: Path
    """The set, maps file or folder that it was scored against."""
    samples: tuple[SampleScores, ...]
    """Each sample's `name`, `split`, `pixels` and `scores`, which are keyed like `overall`."""
    missing: tuple[str, ...]
    """The names of the samples that have no prediction."""
    unmatched: tuple[str, ...]
    """The names of the predictions that match no sample."""
    all_pixels: bool
    """Whether pixels outside the truth's mask were scored too."""
    true_s0: bool
    """Whether I0, I45, S1 and S2 were made with the truth's S0."""
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """By reason, the maps files in the truth's folder that are no truth to score against."""

    def values(self, measure: str) -> list[float]:
        """The measure's value for each sample that has it."""
        return [value for s in self.samples if (value := s.scores[measure]) is not None]

    @property
    def overall(self) -> Scores:
        """Each measure's mean over the samples, or None. Names end in their units: _deg, _db."""
        return {m: float(np.mean(found)) if (found := self.values(m)) else None for m in MEASURES}

    @property
    def simulated(self) -> bool:
        """Whether any truth is simulated."""
        return any(sample.simulated for sample in self.samples)

    @property
    def splits(self) -> list[str]:
        """The splits that were scored."""
        return list(dict.fromkeys(sample.split for sample in self.samples if sample.split))

    @property
    def warnings(self) -> list[str]:
        """Sentences on what was left out, and on what may have been misread."""
        concerned: dict[str, Sequence[str]] = {
            "Not predicted, and left out of the means": self.missing,
            "Not scored, since they are no prediction of these samples": self.unmatched,
        }
        concerned |= {f"Left out, since {why}": names for why, names in self.left_out.items()}
        for caution in Counter(text for sample in self.samples for text in sample.cautions):
            concerned[caution] = [s.name for s in self.samples if caution in s.cautions]
        texts = [f"{text}: {first_few(names, 3)}." for text, names in concerned.items() if names]
        if len({sample.simulated for sample in self.samples}) > 1:
            texts.append("The means mix simulated and real samples.")
        if len(self.splits) > 1:
            texts.append(f"The means mix {' and '.join(self.splits)}. {remedies.CHOOSE_SPLIT}")
        return texts


@staying_awake()
def evaluate(
    predictions: PathLike,
    truth: PathLike,
    split: str | None = None,
    reading: Reading = DEFAULT_READING,
    *,
    allow_missing: bool = False,
    all_pixels: bool = False,
    true_s0: bool = False,
    on_progress: OnProgress = NO_PROGRESS,
    control: RunControl = NO_CONTROL,
) -> Evaluation:
    """Score predictions against a set, a maps file or a folder of maps files.

    Without a `split`, a set's splits are those of which something is predicted. `all_pixels`
    ignores the truth's mask, and `true_s0` makes I0, I45, S1 and S2 with the truth's S0.
    """
    predictions, truth, _ = Path(predictions), Path(truth), reading.order
    truths, left_out = find_truths(truth, split)
    matches = match_predictions(predictions, truths)
    unmatched = first_few(matches.unmatched, 3)
    if not matches.files:
        raise InputError(
            f"Nothing in {predictions} is a prediction of a sample of {truth}"
            + (f" in {split}" if split else "")
            + (f"; it holds {unmatched}." if unmatched else "."),
            f"Name each file after its sample, such as {truths[0].name}.npy.",
        )
    splits = {true.split for true in matches.files}
    truths = [true for true in truths if true.split in splits]
    missing = [true.name for true in truths if true not in matches.files]
    if missing and not allow_missing:
        names = first_few(missing, 3)
        raise InputError(
            f"{len(missing)} of the {len(truths)} samples have no prediction: {names}."
            + (f" These match no sample: {unmatched}." if unmatched else ""),
            remedies.ALLOW_MISSING,
        )
    scorer, samples = _Scorer(reading, all_pixels, true_s0), []
    for true in filter(matches.files.__contains__, truths):
        control.check()
        on_progress(len(samples), len(matches.files))
        samples.append(scorer.score(true, matches.files[true]))
    lists = tuple(samples), tuple(missing), tuple(matches.unmatched)
    return Evaluation(predictions, truth, *lists, all_pixels, true_s0, left_out)


class _Scorer:
    def __init__(self, reading: Reading, all_pixels: bool, true_s0: bool) -> None:
        self._reading, self._all_pixels, self._true_s0 = reading, all_pixels, true_s0
        # One file may predict all the tiles of a capture.
        self._read_maps = functools.lru_cache(1)(read_maps)
        self._open_set = functools.lru_cache(1)(open_set)

    def score(self, truth: TrueSample, files: PredictionFiles) -> SampleScores:
        true, mask = truth.read()
        mask = mask | self._all_pixels
        if "maps" in files or "set" in files:
            predicted, form, cautions = self._read_ours(truth, files, mask, true)
        else:
            decoder = Decoder(mask, self._reading)
            predicted = decoder.decode(files)
            form, cautions = ", ".join(decoder.forms), decoder.cautions
        if why_not := _why_incomparable(predicted, true, mask, cautions):
            cautions.append(f"I0, I45, S1 and S2 are absent, since {why_not}")
            predicted = Polarimetry(predicted.dolp, predicted.aolp)
        dolp, aolp = predicted.dolp, predicted.aolp
        if self._true_s0 and not (true.stokes is None or dolp is None or aolp is None):
            predicted = replace(predicted, stokes=stokes_from(true.stokes[0], dolp, aolp))
        cautions += _misreadings(predicted, true, mask) if mask.any() else ["No pixel is valid"]
        if truth.flaw:
            cautions.append(f"Scored although {truth.flaw}")
        about = truth.name, truth.split, truth.simulated, int(mask.sum())
        return SampleScores(
            *about, form, score(predicted, true, mask), tuple(dict.fromkeys(cautions))
        )

    def _read_ours(
        self, truth: TrueSample, files: PredictionFiles, mask: np.ndarray, true: Polarimetry
    ) -> tuple[Polarimetry, str, list[str]]:
        """A prediction that is a maps file or another set, how it was read, and cautions."""
        ((kind, path),), cautions = files.items(), []
        part = slice(None), slice(None)
        if kind == "set":
            other, name = self._open_set(path), truth.name.casefold()
            sample = next(s for s in other.samples if s.name.casefold() == name)
            predicted, form = read_sample(other, sample)[0], "an exported set"
        else:
            maps = self._read_maps(path)
            predicted, form = polarimetry_of(maps), "maps"
            ids = {maps.info.capture_id, truth.capture_id}
            if len(ids - {""}) > 1:
                cautions.append("The maps are of another capture than the truth")
            elif all(ids) and truth.window and maps.dolp.shape != mask.shape:
                (top, left, *_), (height, width) = truth.window, mask.shape
                part = slice(top, top + height), slice(left, left + width)
        assert predicted.dolp is not None and predicted.aolp is not None
        if (whole := predicted.dolp)[part].shape != mask.shape:
            raise wrong_size(str(path), whole.shape, mask.shape, "maps of the same capture")
        dolp, aolp = np.array(predicted.dolp[part]), np.array(predicted.aolp[part])
        stokes = (
            None if predicted.stokes is None else np.array(predicted.stokes[:, part[0], part[1]])
        )
        for plane in (dolp, aolp, *(() if stokes is None else stokes)):
            require_finite(plane, mask, str(path))
        if kind == "maps" and true.dolp is not None and np.allclose(dolp, true.dolp, 0, 1e-4):
            cautions.append("These maps are the truth itself, and flatter the means")
        return Polarimetry(dolp, aolp, stokes), form, cautions


def _why_incomparable(
    predicted: Polarimetry, true: Polarimetry, mask: np.ndarray, cautions: list[str]
) -> str:
    """Why the intensities cannot be compared, or "". Mere doubts are added to `cautions`."""
    images = list(predicted.images.values()) if predicted.stokes is None else [predicted.stokes[0]]
    if not images or true.stokes is None:
        return ""
    if any(image.shape != true.stokes[0].shape for image in images):
        return "one of prediction and truth is grey, and the other in colour"
    if not mask.any():
        return ""

    def level(image: np.ndarray) -> np.ndarray:
        return np.abs(image).mean((0, 1), np.float64, where=mask[..., None]) + 1e-6

    if max(level(image).max() for image in images) > MAX_LEVEL:
        return "the predicted intensities are in counts, rather than 1 for the sensor's white"
    for ours, theirs in ((predicted.image(name), true.image(name)) for name in ("i0", "i45")):
        if ours is None or theirs is None:
            continue
        ours, theirs = level(ours), level(theirs)
        ratio = float(ours.sum() / theirs.sum())
        if max(ratio, 1 / ratio) > MAX_BRIGHTNESS_RATIO:
            cautions.append("The predicted intensities are over 30 % off; check their scale")
        if np.abs(ours[::-1] / ratio - theirs).sum() < np.abs(ours / ratio - theirs).sum() / 3:
            cautions.append("The colours would fit better with red and blue swapped")
    return ""


def _misreadings(predicted: Polarimetry, true: Polarimetry, mask: np.ndarray) -> Iterator[str]:
    """Warnings of another angle or channel convention, which only the truth can reveal."""
    assert true.dolp is not None and true.aolp is not None
    polarized = subsample(mask, 128) & (subsample(true.dolp, 128) > MIN_DOLP_FOR_AOLP)
    if predicted.aolp is not None and polarized.sum() >= 50:
        ours, theirs = (subsample(aolp, 128)[polarized] for aolp in (predicted.aolp, true.aolp))
        errors_deg = {
            text: aolp_error_deg(change(ours), theirs).mean()
            for text, change in _MISREADINGS.items()
        }
        best = min(errors_deg, key=errors_deg.__getitem__)
        if errors_deg[best] < aolp_error_deg(ours, theirs).mean() / 2 - 1:
            yield f"AoLP would fit far better {best}"
    if predicted.dolp is not None and np.abs(subsample(predicted.dolp - true.dolp))[
        subsample(mask)
    ].sum() > (0.3 * subsample(mask).sum()):
        yield "DoLP is off by over 0.3; check the order of the channels"
