"""Carrying the polarizer's zero from one sweep to the next, through every refit."""

import contextlib
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...calibration.polarizers.fixed_film import MAX_FILMS, FilmInView, find_films
from ...calibration.polarizers.turn import CellReading, measure_turn, read_cells, refine_mount_error
from ...core.calibration import SweepCalibration
from ...core.errors import InputError
from ...core.frames import Region
from ...core.operator import Target
from ...core.zero import CarriedZero, FixedFilm, Seat, ZeroEntry, ZeroSource, wrapped_deg
from ...storage.capture_reader import Capture
from ...storage.zero_history import new_seat
from .history import add_entry, present_state
from .metering import meter_across_angles
from .readings import FULL_TURN_DEG, WAY_BACK_DEG, mean_error_deg, read_capture, take_cells
from .stepper import Stepper

log = logging.getLogger(__name__)

HOMING_DEG = 0.2
"""How far the zero may move from one homing to the next."""
SAME_SEAT_DEG = 0.4
KNOWN_MOUNT_DEG = 0.1
LEVEL_FILM_DEG = 0.3
"""How level a person is taken to hold a film."""
HAND_READING_DEG = 0.6
"""What a hand's errors add to the AoLP of three angles."""
SHOW_FILM = (
    "Nothing in view shows how the polarizer now sits. Uncover the fixed film, or put the last "
    "scene back, or stand film before white paper with its axis exactly along the image's rows"
)
BACK_TO_SCENE = "The zero is measured. Set up the scene that is to be swept"


@dataclass(frozen=True)
class SeenSeat:
    """The polarizer's seat, as one source shows it."""

    seat: Seat
    error_deg: float
    source: ZeroSource

    def differs_from(self, seat: Seat, error_deg: float = 0.0) -> bool:
        turn_deg = self.seat.since(seat)
        limit_deg = SAME_SEAT_DEG + 3 * math.hypot(self.error_deg, error_deg)
        return turn_deg is None or abs(turn_deg) > limit_deg


class ZeroKeeper:
    """Measures the seat with `stepper`, and keeps the bench's history.

    `stated_deg` is the zero of the calibration in force, or else of the settings.
    """

    def __init__(
        self, stepper: Stepper, calibration: SweepCalibration | None, stated_deg: float
    ) -> None:
        self._stepper, self._calibration, self._stated_deg = stepper, calibration, stated_deg
        self._key = f"{stated_deg:g}°"
        if calibration:
            self._key += f" of {calibration.calibration_id} {calibration.created_utc}"
        self._jump_deg = 0.0
        self._hand_deg = HAND_READING_DEG if stepper.hand else 0.0
        self.state = present_state(stepper.bench)

    @classmethod
    def after(cls, stepper: Stepper, capture: Capture) -> "ZeroKeeper":
        header = capture.header
        stated_deg = header.zero.stated_deg if header.zero else header.settings.mount.zero_deg
        return cls(stepper, header.calibration, stated_deg)

    def before_sweep(self) -> tuple[float, CarriedZero]:
        """The zero of the sweep that is about to begin, once the exposure is locked."""
        self._learn_stated_zero()
        # A hand is not sent round for a routine check, but its metering shows as much.
        is_cheap = not self._stepper.hand or self._stepper.settings.camera.exposure_us is None
        if self.state.is_out or (is_cheap and (self.state.films or self.state.scene)):
            self._follow(self.read(), self._last_capture())
        if self.state.is_out and self._ask_for_film(self._last_capture()):
            self._stepper.operators.offer(BACK_TO_SCENE)
        self._learn_stated_zero()
        state = self._add("sweep")
        seat = state.seat.moved(
            -mean_error_deg(state.mount, self._stepper.settings.sweep.angles_deg)
        )
        zero_deg = self._zero_at(seat)
        return self._stated_deg if zero_deg is None else zero_deg, CarriedZero(
            seat=seat,
            stated_deg=self._stated_deg,
            source="lost" if zero_deg is None else state.source,
            error_deg=state.error_deg,
            jump_deg=self._jump_deg,
            by_hand=bool(self._stepper.hand),
        )

    def after_frames(self, capture: Capture) -> None:
        """Note the film in a sweep, and that the next refit is measured against it."""
        self._change(scene=str(capture.path.absolute()))
        self._add("film", note=self._fix_films(capture))

    def after_refit(self, capture: Capture) -> bool:
        """Measure the new seat, asking for film if need be. Return whether the zero is known."""
        if not self.measure_against(capture):
            self._ask_for_film(capture)
        return self.state.zero_deg is not None

    def measure_against(self, capture: Capture) -> bool:
        """Measure the seat against this sweep, or the film; False if neither shows it."""
        reading = self.read(full_turn=True)
        self._fix_films(capture)  # again, now that the mount's error is better known
        self._follow(reading, capture)
        return not self.state.is_out

    def has_turned_since(self, capture: Capture) -> bool | None:
        """Whether the polarizer sits otherwise than in an unfinished sweep; None if unknown."""
        if (zero := capture.header.zero) is None:
            return None
        reading = self.read()
        seen = self._by_scene(reading, capture) or self._by_film(reading, zero.seat.chain)
        if seen and seen.source == "scene":
            self._adopt(seen)
        elif seen:
            self._follow(reading, None)
        elif self.state.is_out or (self.state.stated and self.state.seat.chain != zero.seat.chain):
            return None
        elif not self.state.stated:  # another computer or user began it
            self._change(seat=zero.seat)
        self._learn_zero_of(capture)
        self._add("sweep", note="Resumed.")
        return (seen or SeenSeat(self.state.seat, 0, "stated")).differs_from(zero.seat)

    def keep_seat(self) -> None:
        """The polarizer has not been touched after all."""
        self._add("measured", is_out=False, note="The polarizer stayed in.")

    def read(self, full_turn: bool = False) -> CellReading:
        full_turn |= self.state.mount.error_deg > KNOWN_MOUNT_DEG
        cells, angles_deg = take_cells(self._stepper, FULL_TURN_DEG if full_turn else WAY_BACK_DEG)
        if full_turn and not self._stepper.hand:
            self._change(mount=refine_mount_error(self.state.mount, cells, angles_deg))
        return read_cells(cells, angles_deg + self.state.mount.at(angles_deg))

    def _follow(self, reading: CellReading, last: Capture | None) -> None:
        """Bring the seat up to date with what the last scene and the fixed film show."""
        state, by_scene = self.state, self._by_scene(reading, last)
        if by_scene and by_scene.seat.chain != state.seat.chain:  # an old capture's
            by_scene = None if self._zero_at(by_scene.seat) is None else by_scene
        if by_scene and state.is_out:
            self._adopt(by_scene)
        elif by_scene and by_scene.differs_from(state.seat) and not self._by_film(reading):
            self._jump_deg = by_scene.seat.since(state.seat) or 0.0
            self._adopt(by_scene)
        if not (film := self._by_film(reading)):
            return
        state = self.state
        if state.is_out or film.seat.chain != state.seat.chain:
            self._adopt(film)
        elif not film.differs_from(state.seat, state.error_deg):
            if film.error_deg < math.hypot(state.error_deg, HOMING_DEG):  # or the lamp flickers
                self._adopt(film)
        elif (rest := self._by_scene(reading, last, False)) and not rest.differs_from(state.seat):
            self._add("film", films=(), note="The fixed film has turned, and is read anew.")
        else:
            if rest is None or rest.differs_from(film.seat, film.error_deg):
                self._jump_deg = film.seat.since(state.seat) or 0.0
            self._adopt(film)

    def _by_scene(
        self, reading: CellReading, capture: Capture | None, with_film: bool = True
    ) -> SeenSeat | None:
        region = self._stepper.bench.camera.region
        if not capture or not (zero := capture.header.zero) or capture.header.region != region:
            return None
        if (before := self._read(capture)) is None:
            return None
        then, now = find_films(before, region), find_films(reading, region)
        within = np.ones(before.level.shape, bool)
        for film in (*then, *now):
            # Film that was turned or moved must not pass for a turn of the polarizer.
            stands = all(any(film.stands_as(other) for other in films) for films in (then, now))
            if not (with_film and stands):
                within &= ~film.cells
        if (turn := measure_turn(before, reading, within)) is None:
            return None
        in_seat_deg = math.hypot(zero.error_deg, turn.error_deg, self._hand_deg)
        return SeenSeat(zero.seat.moved(turn.deg), in_seat_deg, "scene")

    def _by_film(self, reading: CellReading, chain: str | None = None) -> SeenSeat | None:
        """The seat by the best known of the films that stand where they were, if most agree."""
        seen = [
            SeenSeat(
                fixed.seat.moved(film.aolp_deg - fixed.aolp_deg),
                math.hypot(fixed.error_deg, film.error_deg),
                "film",
            )
            for film in self._films_in(reading, self._stepper.bench.camera.region)
            for fixed in self.state.films
            if film.stands_as(fixed) and chain in (None, fixed.seat.chain)
        ]
        # Another chain's film serves only if the stated zero holds in that chain.
        useful = [one for one in seen if self._zero_at(one.seat) is not None]
        seen = useful or [one for one in seen if one.seat.chain == (chain or self.state.seat.chain)]
        if not seen:
            return None
        groups = ([one for one in seen if not one.differs_from(own.seat)] for own in seen)
        agreeing = max(groups, key=len)
        same_chain = sum(one.seat.chain == agreeing[0].seat.chain for one in seen)
        if 2 * len(agreeing) <= same_chain:
            return None
        best = min(agreeing, key=lambda one: one.error_deg)
        turns_deg = [one.seat.since(best.seat) for one in agreeing]
        weights = [max(one.error_deg, 1e-3) ** -2 for one in agreeing]
        mean_deg = float(np.average(np.array(turns_deg, float), weights=weights))
        return SeenSeat(best.seat.moved(mean_deg), best.error_deg, "film")

    def _films_in(self, reading: CellReading, region: Region) -> list[FilmInView]:
        films = find_films(reading, region)
        return [replace(one, error_deg=math.hypot(one.error_deg, self._hand_deg)) for one in films]

    def _fix_films(self, capture: Capture) -> str:
        """Add the films of a sweep to those that are known, and say what has changed."""
        header = capture.header
        if header.zero is None or (reading := self._read(capture)) is None:
            return ""
        seat, in_view = header.zero.seat, self._films_in(reading, header.region)
        films = [one for one in self.state.films if one.capture_id != header.capture_id]
        had_film, found = bool(films), 0
        for film in in_view:
            here = [one for one in films if one.seat.chain == seat.chain and film.overlaps(one)]
            turned = [one for one in here if _has_turned(one, film, seat)]
            films = [one for one in films if one not in turned]
            if same := [one for one in here if one not in turned and film.stands_as(one)]:
                outline = {"box_px": film.box_px, "is_outline": True}
                bare = [one for one in same if not one.is_outline]
                films = [one.model_copy(update=outline) if one in bare else one for one in films]
            else:
                films.append(film.fixed(seat, header.zero.error_deg, header.capture_id))
                found += 1
        films.sort(key=lambda one: not any(film.stands_as(one) for film in in_view))
        self._change(films=tuple(films[: 2 * MAX_FILMS]))
        if had_film and not in_view:
            return "The fixed film is hidden or gone."
        return "Film was found in a new place, or at a new angle." if found else ""

    def _ask_for_film(self, last: Capture | None) -> bool:
        """Have something polarized shown. If that fails, the zero is lost and a chain begins."""
        stepper, camera = self._stepper, self._stepper.bench.camera
        if self._zero_at(self.state.seat) is not None:  # else there is nothing left to lose
            locked, before = camera.exposure, find_films(self.read(), camera.region)
            try:
                stepper.operators.show(Target("film"))
                if stepper.operators.offer(SHOW_FILM):
                    stepper.forget_scene()
                    with contextlib.suppress(InputError):  # too dark or too bright: as it was
                        meter_across_angles(stepper)
                    self._follow(reading := self.read(full_turn=True), last)
                    if self.state.is_out:
                        self._take_as_level(find_films(reading, camera.region), before)
            finally:
                stepper.operators.show(Target("scene"))
                stepper.forget_scene()
                camera.set_exposure(locked)
            if not self.state.is_out:
                return True
            log.warning("The polarizer's zero is lost, so the next sweeps' AoLP may be turned.")
        self._add("lost", seat=new_seat(), is_out=False, source="lost", error_deg=0.0, scene="")
        return False

    def _take_as_level(self, films: Sequence[FilmInView], before: Sequence[FilmInView]) -> None:
        if new := [film for film in films if not any(film.stands_as(old) for old in before)]:
            # A chain of its own keeps this rougher zero from the captures before it.
            seat = new_seat()
            self._holds_at(seat.moved(self._stated_deg - new[0].aolp_deg))
            self._change(scene="")
            self._adopt(SeenSeat(seat, math.hypot(LEVEL_FILM_DEG, self._hand_deg), "level film"))

    def _learn_stated_zero(self) -> None:
        """Note the seat at which a calibration or a typed zero holds, when it is first in force."""
        state, calibration = self.state, self._calibration
        if self._key in state.stated:
            return
        if calibration and calibration.seat:
            self._holds_at(calibration.seat)
            if calibration.film:
                others = (one for one in state.films if one.seat.chain != calibration.seat.chain)
                self._change(films=(calibration.film, *others))
            if calibration.seat.chain == state.seat.chain:
                self._change(source="stated", error_deg=0.0)
        elif not (calibration or self._stated_deg):  # AoLP counts from the first sweep's seat
            self._holds_at(Seat(chain=state.seat.chain))
            self._change(is_out=state.is_out and bool(state.stated))
        elif not state.stated:  # stated before the history began, and so before any removal in it
            self._holds_at(state.seat)
        elif not state.is_out:
            self._holds_at(state.seat)
            self._change(source="stated", error_deg=0.0)

    def _learn_zero_of(self, capture: Capture) -> None:
        zero = capture.header.zero
        if zero and zero.source != "lost" and self._zero_at(zero.seat) is None:
            moved_deg = capture.header.settings.mount.zero_deg - zero.stated_deg
            self._holds_at(zero.seat.moved(-moved_deg))

    def _holds_at(self, seat: Seat) -> None:
        seats = *self.state.stated.get(self._key, ())[-MAX_FILMS:], seat
        self._change(stated=self.state.stated | {self._key: seats})

    def _zero_at(self, seat: Seat) -> float | None:
        for stated in self.state.stated.get(self._key, ()):
            if (turn_deg := seat.since(stated)) is not None:
                return wrapped_deg(self._stated_deg + turn_deg) if turn_deg else self._stated_deg
        return None

    def _last_capture(self) -> Capture | None:
        with contextlib.suppress(InputError):
            return Capture(self.state.scene) if self.state.scene else None

    def _read(self, capture: Capture) -> CellReading | None:
        with contextlib.suppress(InputError):  # a damaged sweep must not stop the next one
            return read_capture(capture, self.state.mount)

    def _adopt(self, seen: SeenSeat) -> None:
        self._add("measured", is_out=False, **vars(seen))

    def _change(self, **changes: Any) -> None:
        self.state = self.state.model_copy(update=changes)

    def _add(self, event: str, note: str = "", **changes: Any) -> ZeroEntry:
        self._change(**changes)
        zero_deg = None if self.state.is_out else self._zero_at(self.state.seat)
        self.state = add_entry(self._stepper.bench, self.state, event, note=note, zero_deg=zero_deg)
        return self.state


def _has_turned(fixed: FixedFilm, film: FilmInView, seat: Seat) -> bool:
    by_film = fixed.seat.moved(film.aolp_deg - fixed.aolp_deg)
    return SeenSeat(by_film, film.error_deg, "film").differs_from(seat, fixed.error_deg)
