"""The sweep's steps: its dark level, its polarizer's zero and sense, and its DoLP floor."""

from functools import partial

import numpy as np

from ...core.calibration import SweepCalibration
from ...core.checks import Check
from ...core.measure import Measure
from ...core.model import Model
from ...core.operator import Target
from ...core.zero import FixedFilm, Seat
from ..figures.parts import StepFigure
from ..figures.photometry import dark_figure
from ..figures.polarizers import card_figure, films_figure, patch_figure
from ..photometry.fields import FieldSample, solve_dark
from ..polarizers import zero
from ..polarizers.zero import FilmReading
from ..staging.fields import judge_capped, judge_card_in_view
from ..staging.glimpse import Staging
from ..staging.sweep import judge_level_film, judge_patch, judge_tilted_film
from .step import DARK_EXPOSURES_US, Solved, SweepAccess, SweepEarlier, SweepStep

TILT_DEG = 30


class DarkLevelEvidence(Model):
    """The capped camera at a short and at a long exposure."""

    short: FieldSample
    long: FieldSample


class DarkLevel(Model):
    black_dn: float


class DarkLevelStep(SweepStep[DarkLevelEvidence, DarkLevel]):
    name, title, instruction = "dark", "Dark level", "Cap the lens."

    def staging(self, wizard: SweepAccess, so_far: SweepCalibration) -> Staging:
        return Staging("sweep-cap", judge_capped, Target("caps"))

    def collect(self, wizard: SweepAccess, so_far: SweepCalibration) -> DarkLevelEvidence:
        wizard.show(Target("caps"))
        short, long = map(wizard.sample_at, DARK_EXPOSURES_US)
        return DarkLevelEvidence(short=short, long=long)

    def solve(self, evidence: DarkLevelEvidence, earlier: SweepEarlier) -> Solved[DarkLevel]:
        grid, check = solve_dark(evidence.short, evidence.long, "Camera")
        return DarkLevel(black_dn=round(float(np.mean(grid)), 2)), [check]

    def figures(self, evidence: DarkLevelEvidence, earlier: SweepEarlier) -> list[StepFigure]:
        return [dark_figure([evidence.short], [evidence.long], [()], _shape(earlier), ["Camera"])]


class ZeroEvidence(Model):
    level: FilmReading
    tilted: FilmReading


class Zero(Model):
    zero_deg: float
    clockwise: bool = False
    seat: Seat | None = None


class FixedPatch(Model):
    film: FixedFilm | None = None


class RecheckedZero(Zero, FixedPatch):
    pass


class ZeroStep(SweepStep[ZeroEvidence, Zero]):
    name, title, needs = "zero", "Zero and sense", ("dark",)
    instruction = (
        "Uncap the lens. Stand polarizing film before white paper, facing the camera, with its "
        "axis exactly along the dashed line. You will then tilt it."
    )

    def staging(self, wizard: SweepAccess, so_far: SweepCalibration) -> Staging:
        return Staging("sweep-level", judge_level_film, Target("film"), turns_polarizer=True)

    def collect(self, wizard: SweepAccess, so_far: SweepCalibration) -> ZeroEvidence:
        wizard.show(Target("film"))
        wizard.seat(forget_films=True)
        level = _read_film(wizard, so_far, "level film")
        wizard.show(Target("film", tilt_deg=TILT_DEG))
        wizard.stage(Staging("sweep-tilt", partial(judge_tilted_film, level), turns_polarizer=True))
        wizard.request(
            f"Tilt the film by about {TILT_DEG}°, so that its right end rises in the image"
        )
        return ZeroEvidence(level=level, tilted=_read_film(wizard, so_far, "tilted film"))

    def solve(self, evidence: ZeroEvidence, earlier: SweepEarlier) -> Solved[Zero]:
        zero_deg, clockwise, check = zero.solve_zero(evidence.level, evidence.tilted)
        return Zero(zero_deg=zero_deg, clockwise=clockwise, seat=evidence.level.seat), [check]

    def figures(self, evidence: ZeroEvidence, earlier: SweepEarlier) -> list[StepFigure]:
        films = {"level": evidence.level, "tilted": evidence.tilted}
        caption = (
            "The level film is brightest at the zero. The tilted film's peak must lie within the "
            "band, and its side shows the sense."
        )
        tilt, shape = zero.measure_tilt(*films.values()), _shape(earlier, *films.values())
        return [films_figure(self.title, caption, films, tilt, shape)]


class PatchStep(SweepStep[FilmReading, FixedPatch]):
    name, title, needs, optional = "patch", "Fixed patch", ("zero",), True
    instruction = (
        "Fasten a small piece of film, at any angle, where it will stay in view of every scene. "
        "Take the other film away, and leave the polarizer alone."
    )

    def staging(self, wizard: SweepAccess, so_far: SweepCalibration) -> Staging:
        return Staging("sweep-patch", partial(judge_patch, ()), turns_polarizer=True)

    def collect(self, wizard: SweepAccess, so_far: SweepCalibration) -> FilmReading:
        return _read_film(wizard, so_far, "fixed patch")

    def solve(self, evidence: FilmReading, earlier: SweepEarlier) -> Solved[FixedPatch]:
        top, bottom, left, right = evidence.window_px
        place = f"x {(left + right) // 2}, y {(top + bottom) // 2}"
        detail = f"Found at {place}, with DoLP {evidence.dolp:.2f}."
        patch = FixedPatch(film=evidence.as_fixed(earlier.calibration.region))
        return patch, [Check(name="Fixed patch", status="ok", detail=detail)]

    def figures(self, evidence: FilmReading, earlier: SweepEarlier) -> list[StepFigure]:
        return [patch_figure(evidence, _shape(earlier, evidence))]


class FloorEvidence(Model):
    dolp: list[float]
    """The card's DoLP in each cell of the image."""


class Floor(Model):
    dolp_floor: float


class FloorStep(SweepStep[FloorEvidence, Floor]):
    name, title, needs = "floor", "DoLP floor", ("dark",)
    instruction = "Fill the view with a matte card that faces the camera."

    def staging(self, wizard: SweepAccess, so_far: SweepCalibration) -> Staging:
        return Staging("sweep-card", judge_card_in_view, Target("card"))

    def collect(self, wizard: SweepAccess, so_far: SweepCalibration) -> FloorEvidence:
        wizard.show(Target("card"))
        maps = wizard.short_sweep("Reading the card", so_far.black_dn)
        return FloorEvidence(dolp=zero.measure_floor(maps))

    def solve(self, evidence: FloorEvidence, earlier: SweepEarlier) -> Solved[Floor]:
        return Floor(dolp_floor=float(np.median(evidence.dolp))), [zero.judge_floor(evidence.dolp)]

    def figures(self, evidence: FloorEvidence, earlier: SweepEarlier) -> list[StepFigure]:
        median = zero.measure_median_floor(evidence.dolp)
        cells = np.reshape(evidence.dolp, zero.FLOOR_CELLS)
        caption = "A scene's DoLP means nothing below the card's. The limit is for the median."
        return [card_figure(cells, median, _shape(earlier), [median], caption)]


class RecheckStep(SweepStep[FilmReading, RecheckedZero]):
    name, title, needs, optional = "daily", "Recheck the zero", ("patch",), True
    has_history = True
    instruction = (
        "Sweeps follow the zero by themselves; this checks it. See that the fixed patch is in view."
    )

    def staging(self, wizard: SweepAccess, so_far: SweepCalibration) -> Staging:
        record = wizard.record
        window_px = PatchStep().evidence_in(record).window_px if "patch" in record.steps else ()
        return Staging("sweep-patch", partial(judge_patch, window_px), turns_polarizer=True)

    def collect(self, wizard: SweepAccess, so_far: SweepCalibration) -> FilmReading:
        first = PatchStep().evidence_in(wizard.record)
        return _read_film(wizard, so_far, "fixed patch", first.window_px)

    def solve(self, evidence: FilmReading, earlier: SweepEarlier) -> Solved[RecheckedZero]:
        first, old = PatchStep().evidence_in(earlier.record), earlier.calibration
        shift_deg, check = zero.solve_recheck(first, evidence)
        zero_deg = old.zero_deg + first.refitted_since(old.seat) + shift_deg
        film = evidence.as_fixed(old.region)
        return RecheckedZero(zero_deg=zero_deg, seat=evidence.seat, film=film), [check]

    def figures(self, evidence: FilmReading, earlier: SweepEarlier) -> list[StepFigure]:
        films = {"at first": PatchStep().evidence_in(earlier.record), "now": evidence}
        caption = (
            "The fixed patch, less the refits that were measured. If its peak has left the band, "
            "the patch itself may have turned."
        )
        drift = zero.measure_drift(*films.values())
        return [films_figure("Fixed patch", caption, films, drift, _shape(earlier, evidence))]

    def history_measures(self, evidence: FilmReading, earlier: SweepEarlier) -> list[Measure]:
        return [zero.measure_drift(PatchStep().evidence_in(earlier.record), evidence)]


def _shape(earlier: SweepEarlier, *films: FilmReading) -> tuple[int, int]:
    """The image's height and width; if no region is stated, a square that holds the films."""
    region, side_px = earlier.calibration.region, max([1, *(max(f.window_px) for f in films)])
    return region.shape if region else (side_px, side_px)


def _read_film(
    wizard: SweepAccess, so_far: SweepCalibration, what: str, window_px: tuple[int, ...] = ()
) -> FilmReading:
    """Sweep, read the film, and mark where it was read."""
    note = f"Reading the {what}"
    reading = zero.read_film(wizard.short_sweep(note, so_far.black_dn), window_px)
    wizard.say(note, marks=(zero.outline_around(reading.window_px),))
    return reading.in_seat(wizard.seat())
