"""The rig's steps that make its cameras read alike: dark frames, flat fields and colour."""

from collections.abc import Sequence
from functools import partial
from typing import Generic, TypeVar

import numpy as np

from ...core import remedies
from ...core.calibration import IDENTITY, Grid, Matrix, RigCalibration
from ...core.errors import InputError
from ...core.frames import SensorFormat
from ...core.model import Model
from ...core.operator import Target
from ...core.rig import MIDDLE, ROLES, SIDES, Views
from ...reconstruction.bad_pixels import list_hot_pixels
from ...reconstruction.rig.correction import correct_view
from ..figures.parts import StepFigure
from ..figures.photometry import colour_figures, dark_figure, flat_figures
from ..photometry.channel_order import require_true_colours
from ..photometry.chart import find_chart
from ..photometry.chart_colours import CHART_SIZE_M, chart_picture
from ..photometry.colour import fit_colour
from ..photometry.fields import FieldSample, sample_field, solve_dark, solve_flat
from ..photometry.patches import Patches, measure_patches
from ..staging.fields import judge_capped
from ..staging.glimpse import Staging
from ..staging.rig import judge_card, judge_chart_seen
from .step import DARK_EXPOSURES_US, FIELD_FRAMES, RigAccess, RigEarlier, RigStep, Solved

FieldsT = TypeVar("FieldsT", bound=Model)
Pixels = tuple[tuple[int, int], ...]
CAPS = Target("caps", capped=ROLES)
CHART = Target("chart", size_m=CHART_SIZE_M, draw=lambda _: chart_picture())


def card_staging(so_far: RigCalibration) -> Staging:
    return Staging("rig-card", partial(judge_card, so_far), Target("card"))


class PerCamera(Model, Generic[FieldsT]):
    """A result that sets some fields of each camera's calibration."""

    cameras: tuple[FieldsT, ...]


class CamerasEvidence(Model):
    names: tuple[str, ...] = tuple(f"{role.capitalize()} camera" for role in ROLES)
    """What the checks call the cameras."""


def sample_cameras(inputs: Sequence[Views]) -> tuple[FieldSample, ...]:
    """Each camera's cell means, over shots at one exposure."""
    return tuple(sample_camera(inputs, index) for index in range(3))


def sample_camera(inputs: Sequence[Views], index: int) -> FieldSample:
    info = inputs[0].info
    assert info.white_dn
    # Images that are no mosaics come out the same under any pattern.
    sensor = SensorFormat(
        bayer=info.bayer or "RGGB", black_dn=info.black_dn, white_dn=info.white_dn
    )
    return sample_field([views.images[index] for views in inputs], sensor)


def hot_pixels_of(inputs: Sequence[Views]) -> tuple[Pixels, ...]:
    """Each camera's hot and stuck pixels in its longest dark frames, if they are mosaics."""
    info, found = inputs[0].info, []
    assert info.white_dn
    for index in range(3):
        longest = max(views.doses[index] for views in inputs)
        frames = [views.images[index] for views in inputs if views.doses[index] == longest]
        found.append(list_hot_pixels(frames, info.black_dn, info.white_dn) if info.bayer else ())
    return tuple(found)


class DarkEvidence(CamerasEvidence):
    """The capped cameras at a short and at a long exposure."""

    short: tuple[FieldSample, ...]
    long: tuple[FieldSample, ...]
    bad_pixels: tuple[Pixels, ...] = ((), (), ())


class DarkField(Model):
    dark_dn: Grid
    bad_pixels: Pixels = ()


class DarkResult(PerCamera[DarkField]):
    white_dn: float | None = None
    """The white level of the counts that the dark fields are in."""


class DarkStep(RigStep[DarkEvidence, DarkResult]):
    name, title, needs = "dark", "Dark frames", ("roles",)
    instruction = "Cap all three lenses."

    def staging(self, wizard: RigAccess, so_far: RigCalibration) -> Staging:
        return Staging("rig-caps", judge_capped, CAPS)

    def collect(self, wizard: RigAccess, so_far: RigCalibration) -> DarkEvidence:
        wizard.show(CAPS)
        samples, shots = [], []
        for exposure_us in DARK_EXPOSURES_US:
            wizard.expose_for(exposure_us)
            shots = [wizard.shoot() for _ in range(FIELD_FRAMES)]
            samples.append(sample_cameras(shots))
        return DarkEvidence(short=samples[0], long=samples[1], bad_pixels=hot_pixels_of(shots))

    def solve(self, evidence: DarkEvidence, earlier: RigEarlier) -> Solved[DarkResult]:
        solved = list(map(solve_dark, evidence.short, evidence.long, evidence.names))
        cameras = tuple(
            DarkField(dark_dn=grid, bad_pixels=pixels)
            for (grid, _), pixels in zip(solved, evidence.bad_pixels, strict=True)
        )
        white_dn = evidence.short[0].sensor.white_dn
        return DarkResult(cameras=cameras, white_dn=white_dn), [check for _, check in solved]

    def figures(self, evidence: DarkEvidence, earlier: RigEarlier) -> list[StepFigure]:
        frames = evidence.short, evidence.long, evidence.bad_pixels
        return [dark_figure(*frames, earlier.calibration.shape, evidence.names)]


class FlatEvidence(CamerasEvidence):
    samples: tuple[FieldSample, ...]


class FlatField(Model):
    flat: Grid


class FlatStep(RigStep[FlatEvidence, PerCamera[FlatField]]):
    name, title, needs = "flat", "Flat fields", ("dark",)
    instruction = "Uncap the lenses. Fill all three views with a plain, matte, evenly lit card."

    def staging(self, wizard: RigAccess, so_far: RigCalibration) -> Staging:
        return card_staging(so_far)

    def collect(self, wizard: RigAccess, so_far: RigCalibration) -> FlatEvidence:
        wizard.show(Target("card"))
        wizard.meter()
        return FlatEvidence(samples=sample_cameras([wizard.shoot() for _ in range(FIELD_FRAMES)]))

    def solve(self, evidence: FlatEvidence, earlier: RigEarlier) -> Solved[PerCamera[FlatField]]:
        darks = _dark_fields(evidence, earlier.calibration)
        solved = list(map(solve_flat, evidence.samples, darks, evidence.names))
        cameras = tuple(FlatField(flat=grid) for grid, _ in solved)
        return self.result_type(cameras=cameras), [check for _, check in solved]

    def figures(self, evidence: FlatEvidence, earlier: RigEarlier) -> list[StepFigure]:
        darks = _dark_fields(evidence, earlier.calibration)
        return flat_figures(evidence.samples, darks, earlier.calibration.shape, evidence.names)


def _dark_fields(evidence: FlatEvidence, so_far: RigCalibration) -> list[Grid | None]:
    """Each camera's dark field, in the counts of the flat frames."""
    scale = so_far.dark_scale(evidence.samples[0].sensor.white_dn)
    return [one.dark_dn and (np.array(one.dark_dn) * scale).tolist() for one in so_far.cameras]


class ColourEvidence(CamerasEvidence):
    patches: tuple[Patches, ...]
    corners_px: tuple[tuple[tuple[float, float], ...], ...]
    """For each camera, the centres of the chart's four corner patches in the last shot."""


class ColourMatrix(Model):
    colour_matrix: Matrix


class ColourStep(RigStep[ColourEvidence, PerCamera[ColourMatrix]]):
    name, title, needs = "colour", "Colour", ("flat",)
    instruction = (
        "Stand the ColorChecker before all three cameras, facing them, lit from beside the rig."
    )

    def staging(self, wizard: RigAccess, so_far: RigCalibration) -> Staging:
        return Staging("rig-chart", judge_chart_seen, CHART)

    def collect(self, wizard: RigAccess, so_far: RigCalibration) -> ColourEvidence:
        wizard.show(CHART)
        wizard.meter()
        views = wizard.shoot()
        if not wizard.has_person:
            return measure_chart([views], so_far, [None] * 3)
        found = [find_chart(correct_view(views, index, so_far).colour) for index in range(3)]
        square = np.array([[0.3, 0.3], [0.7, 0.3], [0.7, 0.7], [0.3, 0.7]])
        guess = square * (so_far.width_px, so_far.height_px)
        handles = tuple(np.array(guess if corners is None else corners, float) for corners in found)
        missing = [role for role, corners in zip(ROLES, found, strict=True) if corners is None]
        lost = f"The chart was not found in the {' or '.join(missing)} view. " if missing else ""
        wizard.stage(Staging("rig-chart-marks"))
        wizard.request(
            f"Check the marks. {lost}Drag any that is not on the corner patch that it names",
            handles,
        )
        return measure_chart([views], so_far, handles)

    def solve(
        self, evidence: ColourEvidence, earlier: RigEarlier
    ) -> Solved[PerCamera[ColourMatrix]]:
        patches, names = evidence.patches, evidence.names
        left, right = (fit_colour(patches[side], patches[MIDDLE], names[side]) for side in SIDES)
        matrices = left.matrix, IDENTITY, right.matrix
        cameras = tuple(ColourMatrix(colour_matrix=matrix) for matrix in matrices)
        return self.result_type(cameras=cameras), [left.check, right.check]

    def figures(self, evidence: ColourEvidence, earlier: RigEarlier) -> list[StepFigure]:
        return colour_figures(evidence.patches, evidence.names)


def measure_chart(
    inputs: Sequence[Views], calibration: RigCalibration, corners_px: Sequence[np.ndarray | None]
) -> ColourEvidence:
    """The chart's patches, averaged over the shots, at the middle camera's exposure.

    `corners_px` holds each camera's (4, 2) centres of the corner patches, or None to find them.
    """
    cameras = tuple(one.model_copy(update={"colour_matrix": None}) for one in calibration.cameras)
    uncoloured, patches, used_px = calibration.model_copy(update={"cameras": cameras}), [], []
    for index, given in enumerate(corners_px):
        shots = [_measure_view(views, index, uncoloured, given) for views in inputs]
        means = np.mean([measured.means for measured, _ in shots], 0)
        reasons = zip(*(measured.rejected for measured, _ in shots), strict=True)
        undoubled = means if index == MIDDLE else means / 2  # `correct_view` doubles the sides
        patches.append(Patches.of(undoubled, [next(filter(None, each), "") for each in reasons]))
        used_px.append(shots[-1][1].tolist())
    return ColourEvidence(patches=tuple(patches), corners_px=tuple(used_px))


def _measure_view(
    views: Views, index: int, calibration: RigCalibration, given: np.ndarray | None
) -> tuple[Patches, np.ndarray]:
    view = correct_view(views, index, calibration)
    corners = find_chart(view.colour) if given is None else given
    source = f" of {views.info.source}" if views.info.source else ""
    subject = f"the {ROLES[index]} view{source}"
    require_true_colours(views.images[index], views.info.bayer, corners, subject)
    if corners is None:
        share = view.clipped.mean()
        clipping = f", of which {share:.0%} is clipped" if share > 0.02 else ""
        raise InputError(
            f"No colour chart was found in {subject}{clipping}.",
            remedies.SHOW_CHART,
        )
    return measure_patches(view.colour, view.clipped, corners), corners
