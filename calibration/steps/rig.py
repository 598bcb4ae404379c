"""The rig's calibration, step by step: what each step needs, and how its evidence is solved."""

from collections.abc import Callable
from typing import Any

from ...core.calibration import IDENTITY, RigCalibration
from ...core.calibration_record import CalibrationRecord, Plan, WizardStep
from ...core.checks import Check
from ...core.rig import LEFT, MIDDLE, RIGHT, ROLES
from ..geometry.board import parse_board
from ..geometry.roles import find_roles, judge_levels
from ..geometry.sighting import Sighting
from ..geometry.solve import check_view, solve_geometry
from ..photometry.colour import Patches, fit_colour
from ..photometry.fields import FieldSample, solve_dark, solve_flat
from ..polarizers.film import AnalyzerFit, FilmSample, film_error_deg, fit_analyzers
from ..polarizers.proof import judge_analyzers, judge_film, judge_grey

Evidence = dict[str, Any]
Solved = tuple[dict[str, Any], list[Check]]
"""A result, in which `cameras` holds fields of each camera's calibration, and its verdicts."""
CAMERAS = [f"{role.capitalize()} camera" for role in ROLES]
GEOMETRY_FIELDS = {
    "fx",
    "fy",
    "cx",
    "cy",
    "distortion",
    "rotation",
    "position_m",
    "distance_mm",
    "rms_px",
}

RIG_PLAN: Plan = {
    "roles": WizardStep(
        "Roles, sync and focus",
        "Aim the rig at a lit, matte scene at your working distance. You will cover two lenses "
        "in turn, and then focus.",
    ),
    "dark": WizardStep("Dark frames", "Cap all three lenses.", ("roles",)),
    "flat": WizardStep(
        "Flat fields",
        "Uncap the lenses. Fill all three views with a plain, matte, evenly lit card.",
        ("dark",),
    ),
    "geometry": WizardStep(
        "Geometry",
        "Print the board at 100 % and glue it flat. Hold it still wherever you are asked to: "
        "each view is taken by itself.",
        ("roles",),
    ),
    "colour": WizardStep(
        "Colour",
        "Stand the ColorChecker before all three cameras, facing them, lit from beside the rig.",
        ("flat",),
    ),
    "analyzers": WizardStep(
        "Analyzers",
        "Tape polarizing film to the board's white margin, with its axis along the long side. "
        "You will turn the board like a wheel, and flip the film once. It then stays on the "
        "board, for the daily check.",
        ("geometry", "colour"),
    ),
    "proof": WizardStep(
        "Proof",
        "Fill all three views with the grey card. The board with its film comes next.",
        ("analyzers",),
    ),
    "daily": WizardStep(
        "Daily check",
        "Fill all three views with the grey card. The board with its film comes next, at two "
        "turns.",
        ("proof",),
        optional=True,
    ),
}


def rig_calibration(
    record: CalibrationRecord, name: str = "draft", before: str | None = None
) -> RigCalibration:
    """What the steps that hold amount to; with `before`, only those ahead of that step."""
    setup = record.setup
    nominal = RigCalibration.ideal(setup.region.shape, setup.region.width_px, 0.04)
    unmeasured = {"flat": None, "colour_matrix": None, "analyzer_deg": None}
    cameras = [
        dict(camera) | unmeasured | {"serial": serial}
        for camera, serial in zip(nominal.cameras, setup.serials, strict=True)
    ]
    for result in record.results(RIG_PLAN, before).values():
        for camera, fields in zip(cameras, result.get("cameras", ()), strict=False):
            camera |= fields
    about = {"calibration_id": name, "simulated": setup.simulated, "region": setup.region}
    about |= {"gain": setup.gain, "white_dn": setup.sensor.white_dn, "cameras": cameras}
    return RigCalibration.model_validate(dict(nominal) | about)


def _sightings(view: list[Any]) -> list[Sighting | None]:
    return [seen and Sighting.model_validate(seen) for seen in view]


def _per_camera(field: str, solved: list[tuple[Any, Check]]) -> Solved:
    return {"cameras": [{field: value} for value, _ in solved]}, [check for _, check in solved]


def _roles(evidence: Evidence, record: CalibrationRecord) -> Solved:
    serials, check = find_roles(evidence["open"], evidence["covered"], record.setup.serials)
    checks = [check, *map(Check.model_validate, evidence.get("synchronization", ()))]
    checks += [judge_levels(evidence["levels"])] if "levels" in evidence else []
    return {"serials": serials}, checks


def _dark(evidence: Evidence, _: CalibrationRecord) -> Solved:
    short, long = (map(FieldSample.model_validate, evidence[key]) for key in ("short", "long"))
    return _per_camera("dark_dn", list(map(solve_dark, short, long, CAMERAS)))


def _flat(evidence: Evidence, record: CalibrationRecord) -> Solved:
    darks = [camera.dark_dn for camera in rig_calibration(record, before="flat").cameras]
    samples = map(FieldSample.model_validate, evidence["samples"])
    return _per_camera("flat", list(map(solve_flat, samples, darks, CAMERAS)))


def _geometry(evidence: Evidence, record: CalibrationRecord) -> Solved:
    views, board = list(map(_sightings, evidence["views"])), parse_board(evidence["board"])
    solved = solve_geometry(views, board, record.setup.region.shape, names=ROLES, in_a_row=True)
    cameras = [camera.model_dump(include=GEOMETRY_FIELDS) for camera in solved.cameras]
    return {"cameras": cameras}, list(solved.checks)


def _colour(evidence: Evidence, _: CalibrationRecord) -> Solved:
    patches = list(map(Patches.model_validate, evidence["patches"]))
    (left, left_check), (right, right_check) = (
        fit_colour(patches[side], patches[MIDDLE], CAMERAS[side]) for side in (LEFT, RIGHT)
    )
    return {"cameras": [{"colour_matrix": m} for m in (left, IDENTITY, right)]}, [
        left_check,
        right_check,
    ]


def _analyzers(evidence: Evidence, _: CalibrationRecord) -> Solved:
    samples = list(map(FilmSample.model_validate, evidence["samples"]))
    fit, checks = fit_analyzers(samples, evidence["film_dolp"])
    return {"cameras": fit.camera_fields, "fit": fit.model_dump()}, checks


def _judge_films(evidence: Evidence, record: CalibrationRecord) -> list[Check]:
    if "films" not in evidence:  # a record from before the film was read at two turns
        return [Check(name="Analyzers", status="absent", detail="They were not checked.")]
    samples = list(map(FilmSample.model_validate, evidence["films"]))
    mounting_deg = record.steps["analyzers"].result.get("fit", {}).get("mounting_deg")
    return judge_analyzers(samples, rig_calibration(record), mounting_deg)


def _proof(evidence: Evidence, record: CalibrationRecord) -> Solved:
    fit = AnalyzerFit.model_validate(record.steps["analyzers"].result["fit"])
    error_deg = film_error_deg(FilmSample.model_validate(evidence["film"]), fit)
    checks = [judge_grey(evidence["grey"]), judge_film(error_deg)]
    return {}, checks + _judge_films(evidence, record)


def _daily(evidence: Evidence, record: CalibrationRecord) -> Solved:
    """`problem` is what ended the check early; what was gathered before it is still judged."""
    checks = [judge_grey(evidence["grey"])] if "grey" in evidence else []
    if "view" in evidence:
        view, board = _sightings(evidence["view"]), parse_board(evidence["board"])
        checks.append(check_view(view, board, rig_calibration(record).cameras))
    if "problem" in evidence:
        return {}, [*checks, Check.model_validate(evidence["problem"])]
    return {}, checks + _judge_films(evidence, record)


RIG_SOLVERS: dict[str, Callable[[Evidence, CalibrationRecord], Solved]] = dict(
    zip(
        RIG_PLAN,
        (_roles, _dark, _flat, _geometry, _colour, _analyzers, _proof, _daily),
        strict=True,
    )
)
