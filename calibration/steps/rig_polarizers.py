"""The rig's steps that measure its analyzers, prove the calibration and check it each day."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.calibration import RigCalibration
from ...core.checks import Check
from ...core.errors import InputError
from ...core.measure import Measure
from ...core.model import Model
from ...core.operator import Target
from ...core.rig import Views
from ..figures.parts import StepFigure
from ..figures.polarizers import analyzers_figure, card_figure
from ..geometry.board import Board, parse_board
from ..geometry.sighting import Sighting
from ..geometry.solve import check_view, measure_view
from ..polarizers import proof
from ..polarizers.film import AnalyzerFit, FilmSample, film_error_deg, fit_analyzers, measure_film
from ..staging.fields import judge_card_in_view
from ..staging.glimpse import Staging
from ..staging.rig import judge_film_seen, judge_flipped_film
from .rig_geometry import BoardSightings, board_target
from .step import NoResult, RigAccess, RigEarlier, RigStep, Solved

FILM_VIEWS, FLIPPED_VIEWS, FILM_SPACING_DEG = 4, 2, 28
CARD_STAGING = Staging("rig-card", judge_card_in_view, Target("card"))


def film_target(board: Board, pose: int, flipped: bool) -> Target:
    return replace(board_target(board, pose), kind="film", flipped=flipped)


def _film_staging(drawing: str, wizard: RigAccess, so_far: RigCalibration) -> Staging:
    return Staging(drawing, partial(judge_film_seen, so_far, wizard.board))


class AnalyzersEvidence(Model):
    samples: tuple[FilmSample, ...]
    film_dolp: float


class AnalyzersResult(Model):
    cameras: tuple[dict[str, float], ...]
    fit: AnalyzerFit


class AnalyzersStep(RigStep[AnalyzersEvidence, AnalyzersResult]):
    name, title, needs = "analyzers", "Analyzers", ("geometry", "colour")
    instruction = (
        "Tape polarizing film to the board's white margin, with its axis along the long side. "
        "See that the film's DoLP is stated as its maker gives it. The film then stays on the "
        "board, for the daily check."
    )

    def staging(self, wizard: RigAccess, so_far: RigCalibration) -> Staging:
        target = film_target(wizard.board, 0, flipped=False)
        return replace(_film_staging("rig-film", wizard, so_far), target=target)

    def collect(self, wizard: RigAccess, so_far: RigCalibration) -> AnalyzersEvidence:
        samples, planned = [], FILM_VIEWS + FLIPPED_VIEWS
        wizard.show(film_target(wizard.board, 0, flipped=False))
        wizard.meter()
        for flipped, count in ((False, FILM_VIEWS), (True, FLIPPED_VIEWS)):
            if flipped:
                judge = partial(judge_flipped_film, so_far, wizard.board)
                wizard.stage(Staging("rig-film-flip", judge))
                wizard.request("Flip the film over, and tape the same edge along the same line")
            wizard.stage(_film_staging("rig-film-turn", wizard, so_far))
            turns_deg: list[float] = []
            for _ in range(count):
                advise = partial(_advise_new_turn, turns_deg)
                views, turn_deg = _shoot_film(wizard, len(samples), planned, flipped, advise)
                samples.append(measure_film(views, so_far, wizard.board, flipped))
                turns_deg.append(turn_deg)
        return AnalyzersEvidence(samples=tuple(samples), film_dolp=wizard.film_dolp)

    def solve(self, evidence: AnalyzersEvidence, earlier: RigEarlier) -> Solved[AnalyzersResult]:
        fit, checks = fit_analyzers(evidence.samples, evidence.film_dolp)
        pairs = zip(fit.angles_deg, fit.efficiencies, strict=True)
        left, right = ({"analyzer_deg": angle, "efficiency": share} for angle, share in pairs)
        return AnalyzersResult(cameras=(left, {}, right), fit=fit), checks

    def figures(self, evidence: AnalyzersEvidence, earlier: RigEarlier) -> list[StepFigure]:
        return [analyzers_figure(evidence.samples, evidence.film_dolp)]


class ProofEvidence(Model):
    grey: list[list[float]]
    """The grey card's DoLP in each cell of the image."""
    film: FilmSample
    films: tuple[FilmSample, ...] | None = None
    """The film at two turns, of which `film` is the first. Early records lack them."""


class ProofStep(RigStep[ProofEvidence, NoResult]):
    name, title, needs = "proof", "Proof", ("analyzers",)
    has_history = True
    instruction = "Fill all three views with the grey card. The board with its film comes next."

    def staging(self, wizard: RigAccess, so_far: RigCalibration) -> Staging:
        return CARD_STAGING

    def collect(self, wizard: RigAccess, so_far: RigCalibration) -> ProofEvidence:
        grey = _read_grey(wizard, so_far)
        films = [
            measure_film(views, so_far, wizard.board, True) for views in _two_turns(wizard, so_far)
        ]
        return ProofEvidence(grey=grey, film=films[0], films=tuple(films))

    def solve(self, evidence: ProofEvidence, earlier: RigEarlier) -> Solved[NoResult]:
        error_deg = film_error_deg(evidence.film, AnalyzersStep().result_in(earlier.record).fit)
        checks = [proof.judge_grey(evidence.grey), proof.judge_film(error_deg)]
        return NoResult(), checks + _judge_films(evidence.films, earlier)

    def figures(self, evidence: ProofEvidence, earlier: RigEarlier) -> list[StepFigure]:
        error_deg = film_error_deg(evidence.film, AnalyzersStep().result_in(earlier.record).fit)
        film = [proof.measure_film_error(error_deg)]
        return [_grey_figure(evidence.grey, film, evidence.films, earlier)]

    def history_measures(self, evidence: ProofEvidence, earlier: RigEarlier) -> list[Measure]:
        reading = _read_films(evidence.films, earlier)
        return [proof.measure_worst_grey(evidence.grey), *(reading.turns if reading else ())]


class DailyEvidence(Model):
    board: str
    grey: list[list[float]] | None = None
    view: BoardSightings | None = None
    films: tuple[FilmSample, ...] | None = None
    problem: Check | None = None
    """What ended the check early. Whatever was gathered before it is still judged."""


class DailyCheckStep(RigStep[DailyEvidence, NoResult]):
    name, title, needs, optional = "daily", "Daily check", ("proof",), True
    has_history = True
    instruction = (
        "Fill all three views with the grey card. The board with its film comes next, at two turns."
    )

    def staging(self, wizard: RigAccess, so_far: RigCalibration) -> Staging:
        return CARD_STAGING

    def collect(self, wizard: RigAccess, so_far: RigCalibration) -> DailyEvidence:
        board, grey, view, films, problem = wizard.board, None, None, (), None
        try:
            grey = _read_grey(wizard, so_far)
            for views in _two_turns(wizard, so_far):
                view = view or proof.find_board_in_each(views, board)
                films += (measure_film(views, so_far, board, flipped=True),)
        except InputError as error:
            # A check that cannot be finished has failed: an earlier day's pass must not stand.
            problem = Check.failed("Film" if grey else "Grey card", error)
        return DailyEvidence(board=board.text, grey=grey, view=view, films=films, problem=problem)

    def solve(self, evidence: DailyEvidence, earlier: RigEarlier) -> Solved[NoResult]:
        checks = [proof.judge_grey(evidence.grey)] if evidence.grey else []
        if view := evidence.view:
            cameras = earlier.calibration.cameras
            checks.append(check_view(view, parse_board(evidence.board), cameras))
        if evidence.problem:
            return NoResult(), [*checks, evidence.problem]
        return NoResult(), checks + _judge_films(evidence.films, earlier)

    def figures(self, evidence: DailyEvidence, earlier: RigEarlier) -> list[StepFigure]:
        if not evidence.grey:
            return []
        geometry = _measure_geometry(evidence, earlier)
        return [_grey_figure(evidence.grey, geometry, evidence.films, earlier)]

    def history_measures(self, evidence: DailyEvidence, earlier: RigEarlier) -> list[Measure]:
        grey = [proof.measure_worst_grey(evidence.grey)] if evidence.grey else []
        reading = _read_films(evidence.films, earlier)
        return [*grey, *_measure_geometry(evidence, earlier), *(reading.turns if reading else ())]


def _measure_geometry(evidence: DailyEvidence, earlier: RigEarlier) -> list[Measure]:
    if not evidence.view:
        return []
    cameras = earlier.calibration.cameras
    measure, _ = measure_view(evidence.view, parse_board(evidence.board), cameras)
    return [measure] if measure else []


def _grey_figure(
    grey: list[list[float]],
    measures: list[Measure],
    films: tuple[FilmSample, ...] | None,
    earlier: RigEarlier,
) -> StepFigure:
    worst, reading = proof.measure_worst_grey(grey), _read_films(films, earlier)
    analyzers = [reading.weaker, *reading.turns] if reading else []
    caption = (
        "Grey is unpolarized, so every cell should read next to 0. A patch that is high means "
        "glare; a field that is high all over, a moved aperture ring."
    )
    shape = earlier.calibration.shape
    return card_figure(np.array(grey), worst, shape, [worst, *measures, *analyzers], caption)


def _read_films(
    films: tuple[FilmSample, ...] | None, earlier: RigEarlier
) -> proof.AnalyzerReading | None:
    fit = AnalyzersStep().result_in(earlier.record).fit
    return proof.read_analyzers(films or (), earlier.calibration, fit.mounting_deg)


def _judge_films(films: tuple[FilmSample, ...] | None, earlier: RigEarlier) -> list[Check]:
    if films is None:
        return [Check(name="Analyzers", status="absent", detail="They were not checked.")]
    fit = AnalyzersStep().result_in(earlier.record).fit
    return proof.judge_analyzers(films, earlier.calibration, fit.mounting_deg)


def _read_grey(wizard: RigAccess, so_far: RigCalibration) -> list[list[float]]:
    wizard.show(Target("card"))
    wizard.meter()
    return proof.measure_grey(wizard.shoot(), so_far)


def _two_turns(wizard: RigAccess, so_far: RigCalibration) -> Iterator[Views]:
    """Two shots of the film, which is still flipped from the analyzers' step."""
    wizard.show(film_target(wizard.board, 0, flipped=True))
    wizard.stage(_film_staging("rig-film-kept", wizard, so_far))
    wizard.request("Now show the board to all three cameras, with the film as you left it")
    wizard.meter()
    views, first_deg = _shoot_film(wizard, 0, 2, True, lambda _: "")
    yield views

    def advise(turn_deg: float) -> str:
        is_apart = proof.shows_both_analyzers(first_deg, turn_deg)
        return "" if is_apart else "Turn the board like a wheel, to 45° from the first view."

    wizard.stage(_film_staging("rig-film-turn", wizard, so_far))
    yield _shoot_film(wizard, 1, 2, True, advise)[0]


def _shoot_film(
    wizard: RigAccess, done: int, planned: int, flipped: bool, advise: Callable[[float], str]
) -> tuple[Views, float]:
    """Wait for a turn of the board that `advise` accepts; return a shot, and that turn in °."""
    turn_deg = 0.0

    def advise_on_turn(seen: Sighting) -> str:
        nonlocal turn_deg
        points = np.c_[wizard.board.points_m[list(seen.ids), :2], np.ones(len(seen.ids))]
        across, down = np.linalg.lstsq(points, np.array(seen.corners_px), rcond=None)[0][0]
        turn_deg = float(np.degrees(np.arctan2(-down, across)))
        return advise(turn_deg)

    wizard.enough.clear()
    wizard.show(film_target(wizard.board, done, flipped))
    waiting = "Face the board and its film to the rig."
    wizard.watch(advise_on_turn, waiting, done=done, planned=planned)
    wizard.meter()
    return wizard.shoot(), turn_deg


def _advise_new_turn(earlier_deg: list[float], turn_deg: float) -> str:
    is_taken = any(abs((turn_deg - a + 90) % 180 - 90) < FILM_SPACING_DEG for a in earlier_deg)
    return "Turn the board like a wheel, by another 45°." if is_taken else ""
