"""The rig's steps that find which camera is which, their lenses and where they stand."""

import itertools
from collections.abc import Sequence
from functools import partial

from ...core.calibration import CameraCalibration, RigCalibration
from ...core.checks import Check
from ...core.model import Model
from ...core.operator import Target
from ...core.rig import MIDDLE, ROLES
from ..figures.geometry import geometry_figures, roles_figure
from ..figures.parts import StepFigure
from ..geometry.board import Board, board_image, parse_board
from ..geometry.coverage import ENOUGH_VIEWS, assess_coverage, is_new
from ..geometry.roles import find_roles, judge_levels
from ..geometry.sighting import Sighting
from ..geometry.solve import solve_geometry
from ..polarizers.proof import find_board_in_each
from ..staging.fields import judge_lit
from ..staging.glimpse import Staging
from ..staging.rig import judge_board_seen, judge_covered, judge_focus, levels_of
from .step import RigAccess, RigEarlier, RigStep, Solved

MAX_VIEWS = 40
BoardSightings = tuple[Sighting | None, ...]
"""One pose of the board, as each camera saw it."""


def unmeasured_rig(shape: Sequence[int], serials: Sequence[str]) -> RigCalibration:
    """One camera for each serial, in images of (H, W) pixels, with placeholders for its lens."""
    height, width = shape
    lens = {"fx": width, "fy": width, "cx": (width - 1) / 2, "cy": (height - 1) / 2}
    values = {"calibration_id": "draft", "width_px": width, "height_px": height}
    cameras = [lens | {"serial": serial} for serial in serials]
    return RigCalibration.checked(values | {"cameras": cameras}, "The calibration")


def board_target(board: Board, pose: int) -> Target:
    return Target("board", pose=pose, size_m=board.size_m, draw=partial(board_image, board))


class RolesEvidence(Model):
    """Each camera's mean level above black, in DN per µs."""

    open: tuple[float, ...]
    covered: tuple[tuple[float, ...], ...]
    """With the left lens covered, and then the middle one."""
    synchronization: tuple[Check, ...] = ()
    levels: tuple[float, ...] = ()
    """After focusing. Like `synchronization`, it is measured only if the roles are right."""


class RolesResult(Model):
    serials: tuple[str, ...]
    """From left to right."""


class RolesStep(RigStep[RolesEvidence, RolesResult]):
    name, title = "roles", "Roles, sync and focus"
    instruction = (
        "Aim the rig at a lit, matte scene at your working distance. You will cover two lenses "
        "in turn, and then focus."
    )

    def staging(self, wizard: RigAccess, so_far: RigCalibration) -> Staging:
        return Staging("rig-scene", judge_lit)

    def collect(self, wizard: RigAccess, so_far: RigCalibration) -> RolesEvidence:
        wizard.meter()
        lit = wizard.shoot()
        uncovered, covered = levels_of(lit), ()
        shares = [level / (lit.info.white_dn or 1) for level in uncovered]
        openings = "As seen from behind the rig, cover", "Now cover only"
        for role, opening in zip(ROLES, openings, strict=False):
            wizard.show(Target("caps", capped=(role,)))
            wizard.stage(Staging(f"rig-cover-{role}", partial(judge_covered, shares, role)))
            wizard.request(f"{opening} the {role} lens")
            covered += (levels_of(wizard.shoot()),)
        wizard.show(Target("scene"))
        if find_roles(uncovered, covered, wizard.record.setup.serials)[1].status != "ok":
            return RolesEvidence(open=uncovered, covered=covered)
        wizard.stage(Staging("rig-focus", partial(judge_focus, [])))
        wizard.request(
            "Uncover it, and focus. Turn each lens until its sharpness peaks, and lock it"
        )
        timing = (wizard.check_synchronization(),)
        wizard.meter()
        levels = levels_of(wizard.shoot())
        return RolesEvidence(open=uncovered, covered=covered, synchronization=timing, levels=levels)

    def solve(self, evidence: RolesEvidence, earlier: RigEarlier) -> Solved[RolesResult]:
        serials, check = find_roles(evidence.open, evidence.covered, earlier.record.setup.serials)
        checks = [check, *evidence.synchronization]
        if evidence.levels:
            checks.append(judge_levels(evidence.levels))
        return RolesResult(serials=tuple(serials)), checks

    def figures(self, evidence: RolesEvidence, earlier: RigEarlier) -> list[StepFigure]:
        return [roles_figure(evidence.open, evidence.covered, evidence.levels)]


class GeometryEvidence(Model):
    board: str
    views: tuple[BoardSightings, ...]
    names: tuple[str, ...] = ROLES
    labels: tuple[str, ...] = ()
    """What the checks call each view, if not by its number."""
    in_a_row: bool = True


class SolvedGeometry(Model):
    cameras: tuple[CameraCalibration, ...]
    views_used: int = 0


class GeometryStep(RigStep[GeometryEvidence, SolvedGeometry]):
    name, title, needs = "geometry", "Geometry", ("roles",)
    instruction = (
        "Glue the board flat on white card, with 5 cm to spare along a long side. Hold it still "
        "wherever you are asked to: each view is taken by itself."
    )

    def staging(self, wizard: RigAccess, so_far: RigCalibration) -> Staging:
        board = wizard.board
        return Staging("rig-board", partial(judge_board_seen, board), board_target(board, 0))

    def collect(self, wizard: RigAccess, so_far: RigCalibration) -> GeometryEvidence:
        board, views = wizard.board.text, []
        if (kept := wizard.record.unfinished.get(self.name)) and kept["board"] == board:
            views += GeometryEvidence.model_validate(kept).views
        try:
            _add_views(wizard, views, (so_far.height_px, so_far.width_px))
        except BaseException:
            if views:
                wizard.keep_unfinished({self.name: {"board": board, "views": views}})
            raise
        return GeometryEvidence(board=board, views=tuple(views))

    def solve(self, evidence: GeometryEvidence, earlier: RigEarlier) -> Solved[SolvedGeometry]:
        solved = solve_geometry(
            evidence.views,
            parse_board(evidence.board),
            earlier.calibration.shape,
            names=evidence.names,
            labels=evidence.labels,
            in_a_row=evidence.in_a_row,
        )
        return SolvedGeometry(cameras=solved.cameras, views_used=len(solved.used)), [*solved.checks]

    def figures(self, evidence: GeometryEvidence, earlier: RigEarlier) -> list[StepFigure]:
        board, shape = parse_board(evidence.board), earlier.calibration.shape
        return geometry_figures(evidence.views, board, shape, evidence.names, evidence.labels)


def _add_views(wizard: RigAccess, views: list[BoardSightings], shape: tuple[int, int]) -> None:
    """Add to `views` until they cover the image, or the operator has had enough."""
    board, poses = wizard.board, itertools.count(len(views))

    def next_pose() -> None:
        wizard.show(board_target(board, next(poses)))

    def advise(seen: Sighting) -> str:
        earlier = [one for view in views if (one := view[MIDDLE])]
        return "" if is_new(seen, earlier, shape) else coverage.advice

    wizard.enough.clear()
    next_pose()
    wizard.meter()
    while len(views) < MAX_VIEWS and not (coverage := assess_coverage(views, board, shape)).enough:
        progress = {"done": len(views), "planned": max(ENOUGH_VIEWS, len(views) + 1)}
        taken = wizard.watch(advise, coverage.advice, next_pose, coverage=coverage.seen, **progress)
        if taken is None:
            break
        views.append(find_board_in_each(taken, board))
