"""The zero and sense of the sweep's polarizer, from film, and its DoLP floor, from a card."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...core.checks import Check
from ...core.errors import InputError
from ...core.frames import Region
from ...core.maps import Maps
from ...core.measure import Measure
from ...core.model import Model
from ...core.zero import FixedFilm, Seat, ZeroEntry, wrapped_deg
from ...reconstruction.analysis.probes import region_statistics
from ...reconstruction.display.layers import downscale
from ...reconstruction.polarization import sum_channels

SEARCH_SIDE_PX = 200
MIN_FILM_DOLP = 0.7
WINDOW_SHARE = 0.6
"""The side of the window that is read, over that of the largest square within the film."""
FLOOR_LIMIT, FLOOR_CELLS = 0.01, (6, 6)
RECHECK_LIMIT_DEG = 10.0
TILTS_DEG = (10, 70)


class FilmReading(Model):
    """The film's polarization in one sweep, with `aolp_deg` in the mount's own angles."""

    window_px: tuple[int, int, int, int]
    """Top, bottom, left, right."""
    aolp_deg: float
    dolp: float
    seat: Seat | None = None
    """How the polarizer sat, if that was followed."""

    @property
    def strength(self) -> Measure:
        return Measure(name="The film's DoLP", value=self.dolp, low=MIN_FILM_DOLP)

    def in_seat(self, seat: Seat | None) -> "FilmReading":
        return self.model_copy(update={"seat": seat}) if seat else self

    def refitted_since(self, earlier: Seat | None) -> float:
        """How far measured refits have moved the zero since then, in degrees."""
        return (self.seat and self.seat.since(earlier)) or 0.0

    def as_fixed(self, region: Region | None) -> FixedFilm | None:
        if not (self.seat and region):
            return None
        y, x, (top, bottom, left, right) = region.top_px, region.left_px, self.window_px
        return FixedFilm(
            box_px=(y + top, y + bottom, x + left, x + right),
            is_outline=False,
            dolp=self.dolp,
            aolp_deg=self.aolp_deg,
            seat=self.seat,
        )


def read_film(maps: Maps, window_px: Sequence[int] | None = None) -> FilmReading:
    """Read the film in a known window, or in the largest square of strong, even polarization."""
    top, bottom, left, right = window_px or _find_film(maps)
    values = region_statistics(maps, slice(top, bottom), slice(left, right))
    if values.get("dolp", 0) < MIN_FILM_DOLP:
        raise InputError(
            "The patch of film is no longer where it was, or the polarizer is out.",
            "Uncover it and refit the polarizer; if it has moved, repeat the zero and the patch.",
        )
    window = top, bottom, left, right
    return FilmReading(window_px=window, aolp_deg=values["aolp_deg"], dolp=values["dolp"])


def outline_around(box_px: Sequence[int], is_window: bool = True) -> np.ndarray:
    """(4, 2) x, y of a box's corners; for a window that was read, those of the film around it."""
    top, bottom, left, right = box_px
    corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]]) - 0.5
    return corners.mean(0) + (corners - corners.mean(0)) / (WINDOW_SHARE if is_window else 1)


def _find_film(maps: Maps) -> tuple[int, int, int, int]:
    small = downscale(maps, SEARCH_SIDE_PX)
    directions = np.dstack([np.cos(2 * small.aolp), np.sin(2 * small.aolp)])
    is_even = np.linalg.norm(cv2.blur(directions, (3, 3)), axis=-1) > 0.995
    found = np.pad(small.valid & (small.dolp > MIN_FILM_DOLP) & is_even, 1).view(np.uint8)
    room = cv2.distanceTransform(found, cv2.DIST_C, 3)[1:-1, 1:-1]
    if room.max() < 3:
        raise InputError(
            "No polarizing film shows in the image.",
            "Face it to the camera before something white, and see that the polarizer is fitted.",
        )
    scale = maps.dolp.shape[1] / small.dolp.shape[1]
    row, column = ((at + 0.5) * scale for at in np.unravel_index(room.argmax(), room.shape))
    reach = WINDOW_SHARE * float(room.max()) * scale
    return round(row - reach), round(row + reach), round(column - reach), round(column + reach)


def measure_tilt(level: FilmReading, tilted: FilmReading) -> Measure:
    """How far the film seems to have turned, in the mount's degrees, of either sign."""
    turn_deg = wrapped_deg(tilted.aolp_deg - level.aolp_deg - tilted.refitted_since(level.seat))
    low, high = sorted(math.copysign(limit_deg, turn_deg) for limit_deg in TILTS_DEG)
    return Measure(name="Tilt", value=turn_deg, low=low, high=high, unit="°")


def solve_zero(level: FilmReading, tilted: FilmReading) -> tuple[float, bool, Check]:
    """The zero, and whether the mount turns clockwise. The tilt was counter-clockwise."""
    zero_deg, tilt = wrapped_deg(level.aolp_deg), measure_tilt(level, tilted)
    clockwise = tilt.value < 0
    sense = "clockwise" if clockwise else "counter-clockwise"
    check = Check.judged(
        "Zero and sense",
        tilt.holds,
        f"The polarizer lies along the rows at {zero_deg:.2f}°. The film was tilted by "
        f"{abs(tilt.value):.0f}°, and rising angles turn {sense}.",
        "Only a tilt of 10° to 70° shows the sense; aim for 30°.",
    )
    return zero_deg, clockwise, check


def measure_drift(then: FilmReading, now: FilmReading) -> Measure:
    """How far the fixed patch seems to have turned, besides the refits that were measured."""
    turn_deg = wrapped_deg(now.aolp_deg - then.aolp_deg - now.refitted_since(then.seat))
    drift = Measure.around("Unexplained turn", turn_deg, RECHECK_LIMIT_DEG, "°")
    return drift.model_copy(update={"warns_within": (-90, 90)})


def solve_recheck(then: FilmReading, now: FilmReading) -> tuple[float, Check]:
    """How far the zero has moved since the fixed patch was first read."""
    drift = measure_drift(then, now)
    detail = f"The zero has moved by {drift.value:+.2f}°"
    detail += ", besides the refits that were measured." if now.refitted_since(then.seat) else "."
    remedy = "That is much. If the patch itself was turned, repeat the zero and the patch."
    check = Check.judged("Zero", drift.holds, detail, remedy, only_warns=True)
    return wrapped_deg(now.aolp_deg - then.aolp_deg), check


def tells_zero(entry: ZeroEntry) -> bool:
    """Whether a line of the history gives the zero as it then stood, or says that it was lost."""
    return entry.event in ("sweep", "measured", "lost") and not entry.is_out


def measure_floor(maps: Maps) -> list[float]:
    """A matte card's DoLP in 36 cells, from mean Stokes values so that noise does not raise it."""
    if maps.valid.mean() < 0.9:
        raise InputError("The card is too dark or clips.", "Let it fill the view, evenly lit.")
    s0, s1, s2 = (
        cv2.resize(plane, FLOOR_CELLS, interpolation=cv2.INTER_AREA)
        for plane in sum_channels(maps.stokes)
    )
    return (np.hypot(s1, s2) / s0).astype(float).round(5).ravel().tolist()


def measure_median_floor(dolp: Sequence[float]) -> Measure:
    return Measure(name="DoLP floor", value=float(np.median(dolp)), high=FLOOR_LIMIT)


def judge_floor(dolp: Sequence[float]) -> Check:
    return measure_median_floor(dolp).judged(
        f"The card reads {np.median(dolp):.4f} (limit {FLOOR_LIMIT}), at worst {max(dolp):.4f}.",
        "Face the card to the camera and light it from beside the lens; let the lamp warm up.",
    )
