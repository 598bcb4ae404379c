"""Collecting the evidence of the rig's calibration."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from ...calibration.geometry.board import DEFAULT_BOARD, Board, parse_board
from ...calibration.geometry.coverage import ENOUGH_VIEWS, assess_coverage, is_new, is_still
from ...calibration.geometry.roles import find_roles
from ...calibration.geometry.sighting import Sighting, even_out_mosaic, find_board
from ...calibration.photometry.chart import find_chart
from ...calibration.photometry.colour import measure_patches
from ...calibration.photometry.fields import FieldSample, sample_field
from ...calibration.polarizers.film import FilmSample, measure_film
from ...calibration.polarizers.proof import measure_grey, shows_both_analyzers
from ...calibration.steps.rig import rig_calibration
from ...core.calibration_record import Setup
from ...core.checks import Check
from ...core.errors import InputError, TransientDeviceError
from ...core.rig import MIDDLE, ROLES, FrameSet, Views
from ...core.settings import Settings
from ...drivers.simulated.scene import FILM_DOLP
from ...reconstruction.rig.correction import correct_view
from ...storage.files import PathLike
from ..diagnostics.rig_selftest import check_synchronization
from ..rig.shot import meter_rig
from ..rig_bench import RigBench
from .hands import RigHand
from .wizard import Wizard

FIELD_FRAMES = 4
DARK_EXPOSURES_US = (1000, 200_000)
MAX_VIEWS = 40
PATIENCE_S = 300
"""How long a step waits for its next view."""
FILM_VIEWS, FLIPPED_VIEWS, FILM_SPACING_DEG = 4, 2, 28
COVER_REQUESTS = ("As seen from behind the rig, cover", "Now cover only")
Evidence = dict[str, Any]


class RigWizard(Wizard):
    """Set `enough` from any thread to solve the geometry with the views so far."""

    def __init__(self, bench: RigBench, folder: PathLike, settings: Settings | None = None) -> None:
        self.bench, self.settings = bench, settings or Settings()
        setup = Setup(
            instrument="rig",
            serials=bench.serials,
            region=bench.rig.limits.rig_region_for(self.settings.rig),
            gain=self.settings.rig.gain,
            sensor=bench.rig.sensor,
            simulated=bench.rig.info.simulated,
        )
        super().__init__(folder, setup, self.settings.rig.calibration)
        self.hand = RigHand(bench.simulator)
        gathered = [step.evidence for step in self.record.steps.values()]
        earlier = {
            key: value
            for evidence in (*gathered, *self.record.unfinished.values())
            for key, value in evidence.items()
        }
        self.board: Board = parse_board(earlier.get("board", DEFAULT_BOARD.text))
        self.film_dolp: float = earlier.get("film_dolp", FILM_DOLP if bench.simulator else 0.99)
        self.enough = threading.Event()

    @contextmanager
    def hand_at_work(self) -> Iterator[None]:
        self.bench.apply(self.settings.rig)
        before_us = self.bench.rig.exposures[MIDDLE].exposure_us
        try:
            yield
        finally:
            self.hand.clear()
        self.bench.expose_for(before_us, self.settings.rig)

    def _shoot(self) -> FrameSet:
        taken = self.bench.shoot(self.hooks.control)
        self.hooks.on_set(taken)
        return taken

    def _meter(self) -> None:
        meter_rig(self.bench, self.settings, self.hooks)

    def _levels(self) -> list[float]:
        taken = self._shoot()
        return [
            (float(frame.pixels[::3].mean()) - taken.sensor.black_dn) / frame.exposure.exposure_us
            for frame in taken.frames
        ]

    def _fields(self) -> list[FieldSample]:
        sets = [self._shoot() for _ in range(FIELD_FRAMES)]
        return [
            sample_field([s.frames[index].pixels for s in sets], sets[0].sensor)
            for index in range(3)
        ]

    def _collect_roles(self) -> Evidence:
        rig = self.bench.rig
        self._meter()
        evidence: Evidence = {"open": self._levels(), "covered": []}
        for role, opening in zip(ROLES, COVER_REQUESTS, strict=False):
            self.hand.cap(role)
            self.request(f"{opening} the {role} lens")
            evidence["covered"].append(self._levels())
        self.hand.cap()
        if find_roles(evidence["open"], evidence["covered"], self.bench.serials)[1].status == "ok":
            self.request(
                "Uncover it, and focus. Turn each lens until its sharpness peaks, and lock it"
            )
            self.say("Testing the synchronization")
            spread_us = self.settings.rig.max_spread_us
            evidence["synchronization"] = [
                check_synchronization(rig, self.hooks.control, spread_us)
            ]
            self._meter()
            evidence["levels"] = self._levels()
        return evidence

    def _collect_dark(self) -> Evidence:
        self.hand.cap(*ROLES)
        evidence = {}
        for name, exposure_us in zip(("short", "long"), DARK_EXPOSURES_US, strict=True):
            self.bench.expose_for(exposure_us, self.settings.rig)
            evidence[name] = self._fields()
        return evidence

    def _collect_flat(self) -> Evidence:
        self.hand.show_card()
        self._meter()
        return {"samples": self._fields()}

    def _watch(
        self,
        advice: Callable[[Sighting], str],
        waiting: str,
        move_on: Callable[[], None] = lambda: None,
        **shown: Any,
    ) -> FrameSet | None:
        """The first set with a still board that draws no advice; None once it is `enough`."""
        bench, before = self.bench, None
        deadline_s = bench.clock.now_s() + PATIENCE_S
        while not self.enough.is_set():
            if bench.clock.now_s() > deadline_s:
                raise InputError(
                    f"No usable view of the board {self.board.text} came in five minutes.",
                    "Check that it is that board, lit and in focus.",
                )
            try:
                taken = bench.rig.preview(self.hooks.control)
            except TransientDeviceError:
                continue
            self.hooks.on_set(taken)
            now = self._find(taken, MIDDLE)
            note = advice(now) if now else f"{waiting} The board is not in view."
            if now and not note and is_still(before, now, bench.rig.region.shape):
                return taken
            marks = np.zeros((0, 2)), np.array(now.corners_px if now else []).reshape(-1, 2)
            self.say(note or "Hold it still…", marks=marks, **shown)
            self.hooks.control.wait_while_paused()
            before = now
            if note:
                move_on()
        return None

    def _find(self, taken: FrameSet, index: int) -> Sighting | None:
        return find_board(even_out_mosaic(taken.frames[index].pixels), self.board)

    def _collect_geometry(self) -> Evidence:
        kept = self.record.unfinished.get("geometry", {})
        views = [
            [seen and Sighting.model_validate(seen) for seen in view]
            for view in (kept["views"] if kept.get("board") == self.board.text else ())
        ]
        evidence = {"board": self.board.text, "views": views}
        try:
            self._add_views(views)
        except BaseException:
            if views:
                self.keep_unfinished({"geometry": evidence})
            raise
        return evidence

    def _add_views(self, views: list[list[Sighting | None]]) -> None:
        shape, poses = self.bench.rig.region.shape, itertools.count(len(views))

        def move_on() -> None:
            self.hand.show_board(self.board, next(poses))

        def judge(seen: Sighting) -> str:
            earlier = [one for view in views if (one := view[MIDDLE])]
            return "" if is_new(seen, earlier, shape) else coverage.advice

        self.enough.clear()
        move_on()
        self._meter()
        while (
            len(views) < MAX_VIEWS
            and not (coverage := assess_coverage(views, self.board, shape)).enough
        ):
            planned = max(ENOUGH_VIEWS, len(views) + 1)
            shown = {"done": len(views), "planned": planned, "coverage": coverage.seen}
            if (taken := self._watch(judge, coverage.advice, move_on, **shown)) is None:
                break
            views.append([self._find(taken, index) for index in range(3)])

    def _collect_colour(self) -> Evidence:
        self.hand.show_chart()
        self._meter()
        views, so_far = Views.of(self._shoot()), rig_calibration(self.record, before="colour")
        corrected = [correct_view(views, index, so_far) for index in range(3)]
        found = [find_chart(view.colour) for view in corrected]
        missing = [role for role, corners in zip(ROLES, found, strict=True) if corners is None]
        if missing and self.hooks.ask is None:
            raise InputError(f"The {missing[0]} camera does not find the chart.", "Show all of it.")
        guess = (
            np.array([[0.3, 0.3], [0.7, 0.3], [0.7, 0.7], [0.3, 0.7]]) * views.images[0].shape[::-1]
        )
        handles = tuple(np.array(guess if corners is None else corners, float) for corners in found)
        lost = f"The chart was not found in the {' or '.join(missing)} view. " * bool(missing)
        self.request(
            f"Check the marks. {lost}Drag any that is not on the corner patch that it names",
            handles,
        )
        patches = []
        for index, (view, corners) in enumerate(zip(corrected, handles, strict=True)):
            undoubled = view.colour if index == MIDDLE else view.colour / 2
            patches.append(measure_patches(undoubled, view.clipped, corners))
        return {"patches": patches, "corners_px": [corners.tolist() for corners in handles]}

    def _film_shot(
        self, number: int, flipped: bool, advice: Callable[[float], str], **shown: Any
    ) -> tuple[FrameSet, float]:
        """The next view whose turn of the board, in degrees, draws no advice; and that turn."""
        turn_deg = 0.0

        def judge(seen: Sighting) -> str:
            nonlocal turn_deg
            points = np.c_[self.board.points_m[list(seen.ids), :2], np.ones(len(seen.ids))]
            across, down = np.linalg.lstsq(points, np.array(seen.corners_px), rcond=None)[0][0]
            turn_deg = float(np.degrees(np.arctan2(-down, across)))
            return advice(turn_deg)

        self.enough.clear()
        self.hand.show_film(self.board, number, flipped)
        self._watch(judge, "Face the board and its film to the rig.", **shown)
        self._meter()
        return self._shoot(), turn_deg

    def _read_film(self, taken: FrameSet, flipped: bool, step: str) -> FilmSample:
        so_far = rig_calibration(self.record, before=step)
        return measure_film(Views.of(taken), so_far, self.board, flipped)

    def _collect_analyzers(self) -> Evidence:
        samples, planned = [], FILM_VIEWS + FLIPPED_VIEWS
        self.hand.show_film(self.board, 0, False)
        self._meter()
        for flipped, count in ((False, FILM_VIEWS), (True, FLIPPED_VIEWS)):
            if flipped:
                self.request("Flip the film over, and tape the same edge along the same line")
            turns_deg: list[float] = []
            for _ in range(count):
                done = len(samples)
                advice = partial(_advise_new_turn, turns_deg)
                taken, turn_deg = self._film_shot(done, flipped, advice, done=done, planned=planned)
                samples.append(self._read_film(taken, flipped, "analyzers"))
                turns_deg.append(turn_deg)
        return {"samples": samples, "film_dolp": self.film_dolp}

    def _grey(self) -> list[list[float]]:
        self.hand.show_card()
        self._meter()
        return measure_grey(Views.of(self._shoot()), rig_calibration(self.record, before="proof"))

    def _two_film_shots(self) -> Iterator[FrameSet]:
        """Of the film as the analyzers' step left it, which is flipped."""
        self.hand.show_film(self.board, 0, True)
        self.request("Now show the board to all three cameras, with the film as you left it")
        self._meter()
        taken, first_deg = self._film_shot(0, True, lambda _: "", done=0, planned=2)
        yield taken

        def advise(turn_deg: float) -> str:
            is_apart = shows_both_analyzers(first_deg, turn_deg)
            return "" if is_apart else "Turn the board like a wheel, to 45° from the first view."

        yield self._film_shot(1, True, advise, done=1, planned=2)[0]

    def _collect_proof(self) -> Evidence:
        grey = self._grey()
        films = [self._read_film(taken, True, "proof") for taken in self._two_film_shots()]
        return {"grey": grey, "film": films[0], "films": films}

    def _collect_daily(self) -> Evidence:
        """A check that cannot be finished has failed: an earlier day's pass must not stand."""
        evidence: Evidence = {"board": self.board.text, "films": []}
        try:
            evidence["grey"] = self._grey()
            for taken in self._two_film_shots():
                if "view" not in evidence:
                    evidence["view"] = [self._find(taken, index) for index in range(3)]
                evidence["films"].append(self._read_film(taken, True, "daily"))
        except InputError as error:
            name = "Film" if "grey" in evidence else "Grey card"
            evidence["problem"] = Check.failed(name, error)
        return evidence


def _advise_new_turn(earlier_deg: list[float], turn_deg: float) -> str:
    is_taken = any(abs((turn_deg - a + 90) % 180 - 90) < FILM_SPACING_DEG for a in earlier_deg)
    return "Turn the board like a wheel, by another 45°." * is_taken
