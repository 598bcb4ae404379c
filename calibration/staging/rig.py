"""Live checks of the rig's stagings: a covered lens, focus, the board, the chart and the film."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from ...core.calibration import RigCalibration
from ...core.checks import Check
from ...core.errors import InputError
from ...core.rig import MIDDLE, FrameSet, Role, Views
from ...reconstruction.binning import bin_mosaic
from ...reconstruction.demosaic import demosaic
from ...reconstruction.display.framing import sharpness
from ...reconstruction.rig.correction import DROPPED_BITS_DN
from ..geometry.board import Board
from ..geometry.recognition import SeenBoard, agreed_board, recognise_board
from ..geometry.roles import judge_levels, measure_covering
from ..geometry.sighting import SEARCH_SIDE_PX, find_board
from ..photometry.chart import SEARCH_SIDES_PX, find_chart, patch_centres
from ..photometry.colour import are_enough_patches
from ..photometry.patches import measure_patches
from ..polarizers.film import measure_film
from .fields import camera_names, judge_even, judge_lit
from .glimpse import Glimpse, Readiness

PEAK_SHARE, TRIED_SHARE = 0.95, 0.85
"""Shares of the best sharpness: a lens in focus passes one, and has once been under the other."""
FOCUS_MEMORY = 200
"""Older glimpses are forgotten, since a hand in the view may have made a false peak."""
_NO_MARKS = np.zeros((0, 2))


def levels_of(views: Views) -> tuple[float, ...]:
    """Each camera's mean level above black, in DN per µs."""
    return tuple(
        (float(image[::3].mean()) - views.info.black_dn) * (views.gain or 1) / dose
        for image, dose in zip(views.images, views.doses, strict=True)
    )


def judge_covered(uncovered: Sequence[float], role: Role, glimpse: Glimpse) -> Readiness:
    """Whether one camera has gone dark. `uncovered` are earlier `levels_of`, as shares of white."""
    before = [level * glimpse.sensor.white_dn for level in uncovered]
    dark = [one.name for one in measure_covering(before, levels_of(_views(glimpse))) if one.holds]
    detail = f"the {dark[0]} view is dark" if len(dark) == 1 else f"{len(dark)} views are dark"
    remedy = f"Cover the {role} lens wholly, and no other."
    checks = [Check.judged("One lens covered", len(dark) == 1, detail, remedy)]
    if len(dark) == 1 and dark != [role]:
        remedy = f"If that is the {role} lens, go on: the step will correct swapped cameras."
        checks.append(Check.judged("Roles", False, f"not the {role} view", remedy, only_warns=True))
    return Readiness(tuple(checks))


def judge_focus(history: list[list[float]], glimpse: Glimpse) -> Readiness:
    """Each camera's sharpness against its best in `history`, which grows; and the apertures."""
    if not (lit := judge_lit(glimpse)).is_ready:
        return lit
    history.append([sharpness(frame.pixels, glimpse.sensor) for frame in glimpse.frames])
    checks = []
    for name, past in zip(
        camera_names(glimpse), np.transpose(history[-FOCUS_MEMORY:]), strict=True
    ):
        detail = f"sharpness {past[-1]:.1f}, best so far {past.max():.1f}"
        if past.min() > TRIED_SHARE * past.max():
            remedy = "Turn each focus ring to and fro, so that the best shows."
            checks.append(Check(name=name, status="absent", detail=detail, remedy=remedy))
        else:
            remedy = "Turn the focus ring back, until the sharpness is at its best again."
            checks.append(Check.judged(name, past[-1] > PEAK_SHARE * past.max(), detail, remedy))
    apertures = judge_levels(levels_of(_views(glimpse)))
    detail = "alike" if apertures.status == "ok" else apertures.detail
    checks.append(apertures.model_copy(update={"name": "Apertures", "detail": detail}))
    return Readiness(tuple(checks))


def judge_card(so_far: RigCalibration, glimpse: Glimpse) -> Readiness:
    scale = so_far.dark_scale(glimpse.sensor.white_dn)
    darks = [one.dark_dn and (np.array(one.dark_dn) * scale).tolist() for one in so_far.cameras]
    return judge_even(darks, glimpse)


def judge_board_seen(board: Board, glimpse: Glimpse) -> Readiness:
    """Whether every camera finds the board; if none does, whether another board is in view."""
    if not (lit := judge_lit(glimpse)).is_ready:
        return lit
    views, factor = _reduced(glimpse, SEARCH_SIDE_PX)
    checks, marks = [], []
    for name, image in zip(camera_names(glimpse), views.images, strict=True):
        seen = find_board(image, board)
        detail = f"finds {len(seen.ids)} of {len(board.grid)} corners" if seen else "finds no board"
        remedy = "Hold the board where all three cameras see it, lit and in focus."
        checks.append(Check.judged(name, seen is not None, detail, remedy))
        marks.append(_enlarged(np.array(seen.corners_px), factor) if seen else _NO_MARKS)
    other = None if len(marks[MIDDLE]) else recognise_board(views.images[MIDDLE], quickly=True)
    if other and (differences := other.differences(board)):
        detail, remedy = "; ".join(differences), "Choose this board, or show the chosen one."
        checks.insert(0, Check.judged("Another board is in view", False, detail, remedy))
    return Readiness(tuple(checks), tuple(marks))


def judge_film_seen(so_far: RigCalibration, board: Board, glimpse: Glimpse) -> Readiness:
    """The board in every view, and the film on it, as the analyzers' step reads it."""
    if not (seen := judge_board_seen(board, glimpse)).is_ready:
        return seen
    views, factor = _reduced(glimpse, SEARCH_SIDE_PX)
    try:
        measure_film(views, _binned_calibration(so_far, views, factor), board, flipped=False)
        film = Check(name="Film", status="ok", detail="seen on the board")
    except InputError as error:
        film = Check.judged("Film", False, "none shows on the board", error.remedy)
    return Readiness((*seen.checks, film), seen.marks)


def judge_flipped_film(so_far: RigCalibration, board: Board, glimpse: Glimpse) -> Readiness:
    """A flip changes nothing that one view could show, so this never says that all is ready."""
    seen = judge_film_seen(so_far, board, glimpse)
    flip = Check(name="Flip", status="absent", detail="it does not show, so confirm it yourself")
    return Readiness((*seen.checks, flip), seen.marks)


def judge_chart_seen(glimpse: Glimpse) -> Readiness:
    """Whether every camera finds the chart, with as many usable patches as the step needs."""
    if not (lit := judge_lit(glimpse)).is_ready:
        return lit
    views, factor = _reduced(glimpse, SEARCH_SIDES_PX[0])
    remedy = "Stand the whole chart before all three cameras, facing them, a third of a view wide."
    # A search in vain takes longest, so the sides wait for the middle.
    if (middle := find_chart(views.images[MIDDLE])) is None:
        return Readiness((Check.judged("Chart", False, "not in the middle view", remedy),))
    checks, marks = [], []
    for index, (name, image) in enumerate(zip(camera_names(glimpse), views.images, strict=True)):
        if (corners := middle if index == MIDDLE else find_chart(image)) is None:
            checks.append(Check.judged(name, False, "finds no chart", remedy))
            marks.append(_NO_MARKS)
            continue
        clipped = image.max(-1) >= glimpse.sensor.white_dn
        usable = measure_patches(image - glimpse.sensor.black_dn, clipped, corners).usable
        detail = f"{usable.sum()} of 24 patches are usable"
        glare = "Bring the chart nearer, light it evenly, and tilt it away from reflections."
        checks.append(Check.judged(name, are_enough_patches(usable), detail, glare))
        marks.append(_enlarged(patch_centres(corners)[usable], factor))
    return Readiness(tuple(checks), tuple(marks))


class BoardRecogniser:
    """A judge that recognises the board before the middle camera, over several glimpses."""

    def __init__(self) -> None:
        self._sightings: deque[SeenBoard] = deque(maxlen=8)
        self.outcome: tuple[SeenBoard | None, bool] = None, False
        """The likeliest board so far, and whether enough glimpses agree on it."""

    def __call__(self, glimpse: Glimpse) -> Readiness:
        if seen := recognise_board(_reduced(glimpse, SEARCH_SIDE_PX)[0].images[MIDDLE]):
            self._sightings.append(seen)
        best, votes = agreed_board(self._sightings)
        is_full = len(self._sightings) == self._sightings.maxlen
        self.outcome = best, bool(best and votes >= 2 and (best.is_whole or is_full))
        return Readiness(())


def _views(glimpse: Glimpse) -> Views:
    return Views.of(FrameSet(glimpse.frames, glimpse.sensor, (0, 0, 0), 0))


def _reduced(glimpse: Glimpse, side_px: int) -> tuple[Views, int]:
    """Colour views of at most `side_px`, white where they clip, and the factor of their binning."""
    views, sensor, images = _views(glimpse), glimpse.sensor, []
    for mosaic in views.images:
        if max(mosaic.shape) > side_px:
            colour, clipped = bin_mosaic(mosaic, sensor, side_px)
            colour[clipped > 0] = sensor.white_dn
        else:
            colour = demosaic(mosaic, sensor.bayer).astype(np.float32)
        images.append(colour + np.float32(DROPPED_BITS_DN * (sensor.white_dn == 255)))
    factor = views.images[MIDDLE].shape[1] // images[MIDDLE].shape[1]
    return Views(tuple(images), views.info.model_copy(update={"bayer": None}), views.doses), factor


def _enlarged(points_px: np.ndarray, factor: int) -> np.ndarray:
    return (points_px + 0.5) * factor - 0.5


def _binned_calibration(calibration: RigCalibration, views: Views, factor: int) -> RigCalibration:
    cameras = tuple(
        one.model_copy(
            update={"fx": one.fx / factor, "fy": one.fy / factor}
            | {"cx": (one.cx + 0.5) / factor - 0.5, "cy": (one.cy + 0.5) / factor - 0.5}
        )
        for one in calibration.cameras
    )
    height, width = views.images[MIDDLE].shape[:2]
    sizes = {"width_px": width, "height_px": height}
    return calibration.model_copy(update={"cameras": cameras} | sizes)
