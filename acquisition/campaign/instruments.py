"""What a campaign does with the sweep, and what with the rig."""

import contextlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.capture import SceneDescription
from ...core.control import RunControl
from ...core.errors import InputError
from ...core.findings import Finding
from ...core.maps import Maps
from ...core.settings import RigSettings, Settings
from ...reconstruction.rig.shot import reconstruct
from ...storage.capture_reader import Capture
from ...storage.entry import findings_beside
from ...storage.shot_file import Shot
from ..bench import Bench, RigBench
from ..hooks import Hooks, Progress
from ..poses import Pose, shoot_poses, sweep_poses
from ..rig.shot import prepare_shots, take_shots
from ..sweep.history import present_state
from ..sweep.metering import fitting_calibration
from ..sweep.moves import require_operator
from ..sweep.refit import confirm_refitted
from ..sweep.rgb import examine_rgb, retake_rgb
from ..sweep.run import SweepResult, resume_sweep, run_sweep
from ..sweep.stored_maps import maps_beside
from ..sweep.turning import require_someone_to_turn
from .devices import Devices

log = logging.getLogger(__name__)

ExamineShot = Callable[[Shot, RigSettings, RunControl], tuple[Finding, ...]]
OnVerdict = Callable[[Maps], bool]


@dataclass(frozen=True)
class Order:
    """One capture to take. `angle_deg` is the turntable's, or None if a person sets the pose."""

    path: Path
    scene: SceneDescription
    angle_deg: float | None
    settings: Settings


class CaptureTaker(ABC):
    def __init__(self, devices: Devices, hooks: Hooks) -> None:
        self._devices, self._hooks = devices, hooks

    @abstractmethod
    def check(self, settings: Settings) -> None:
        """Refuse, before anything moves, what would fail for every row."""

    @abstractmethod
    def take(self, order: Order, on_verdict: OnVerdict) -> None: ...

    @abstractmethod
    def findings(self, path: Path, settings: Settings) -> tuple[Finding, ...]:
        """Those of a finished capture. Its maps are made if they are missing."""

    def resume(self, path: Path, on_verdict: OnVerdict) -> None:
        raise InputError(f"{path} cannot be resumed.")

    def add_rgb(self, paths: Sequence[Path], settings: Settings) -> None:
        raise InputError("Only a sweep takes an RGB frame.")

    def scene_to_refit_against(self) -> Path | None:
        """The last sweep, while the polarizer is out and has not been asked for."""
        return None

    def refit(self, path: Path) -> None:
        raise InputError(f"{path} shows no zero.")


class SweepTaker(CaptureTaker):
    def __init__(self, devices: Devices, hooks: Hooks) -> None:
        super().__init__(devices, hooks)
        self._examined: set[Path] = set()
        self._asked_for = ""  # the sweep after which the refit was skipped, or not measured

    @property
    def _bench(self) -> Bench:
        bench = self._devices.bench
        assert isinstance(bench, Bench)
        return bench

    def check(self, settings: Settings) -> None:
        fitting_calibration(self._bench, settings)
        require_someone_to_turn(self._bench, self._hooks)
        if settings.sweep.rgb:
            require_operator(self._bench, self._hooks)

    def take(self, order: Order, on_verdict: OnVerdict) -> None:
        bench, hooks, settings = self._bench, self._hooks_with(on_verdict), order.settings
        if order.angle_deg is None:
            result = run_sweep(bench, order.path, settings, scene=order.scene, hooks=hooks)
        else:  # its RGB frame waits for the object's other poses
            pose, settings = (
                Pose(order.path, order.scene, order.angle_deg),
                settings.changed(sweep={"rgb": False}),
            )
            (result,) = sweep_poses(bench, [pose], settings, hooks=hooks)
        self._note(result)

    def resume(self, path: Path, on_verdict: OnVerdict) -> None:
        self._note(resume_sweep(self._bench, path, hooks=self._hooks_with(on_verdict)))

    def add_rgb(self, paths: Sequence[Path], settings: Settings) -> None:
        """The turntable's poses get theirs with one removal of the polarizer."""
        poses, hooks = [], replace(self._hooks, on_verdict=None)
        self._examined -= set(paths)
        for capture in map(Capture, paths):
            if (table := capture.header.turntable) and not capture.has_rgb:
                poses.append(Pose(capture.path, capture.header.scene, table.commanded_deg))
            else:
                retake_rgb(self._bench, capture.path, hooks)
        sweep_poses(self._bench, poses, settings, hooks=hooks)

    def findings(self, path: Path, settings: Settings) -> tuple[Finding, ...]:
        capture = Capture(path)
        # A kill may have come between the RGB frame and its check.
        if (found := findings_beside(capture)) is None or path not in self._examined:
            found = examine_rgb(capture, maps_beside(capture, self._hooks)).info.findings
        self._examined.add(path)
        return found

    def _note(self, result: SweepResult) -> None:
        self._examined.add(result.capture.path)
        if self._hooks.on_verdict and not result.capture.header.settings.sweep.rgb:
            self._hooks.on_verdict(result.maps)  # which a sweep calls only before an RGB frame

    def _hooks_with(self, on_verdict: OnVerdict) -> Hooks:
        """The caller's own `on_verdict` is shown the maps, but the campaign decides."""

        def show_and_decide(maps: Maps) -> bool:
            if self._hooks.on_verdict:
                self._hooks.on_verdict(maps)
            return on_verdict(maps)

        return replace(self._hooks, on_verdict=show_and_decide)

    def scene_to_refit_against(self) -> Path | None:
        state = present_state(self._bench)
        if state.is_out and state.scene not in ("", self._asked_for):
            with contextlib.suppress(InputError):
                return Capture(state.scene).path
        return None

    def refit(self, path: Path) -> None:
        try:
            if confirm_refitted(self._bench, path, self._hooks):
                self._asked_for = "" if not present_state(self._bench).is_out else str(path)
                return
        except InputError as error:
            log.warning("The refit was not measured. %s", error.cause)
        self._asked_for = str(path)
        log.warning("Refit the polarizer before the next sweep, which will look for its zero.")


class ShotTaker(CaptureTaker):
    def __init__(self, devices: Devices, hooks: Hooks, examine: ExamineShot | None) -> None:
        super().__init__(devices, hooks)
        self._examine = examine or _examine_unsaved

    @property
    def _bench(self) -> RigBench:
        bench = self._devices.bench
        assert isinstance(bench, RigBench)
        return bench

    def check(self, settings: Settings) -> None:
        prepare_shots(self._bench, [], settings, overwrite=False)

    def take(self, order: Order, on_verdict: OnVerdict) -> None:
        bench, hooks = self._bench, self._hooks
        if order.angle_deg is None:
            take_shots(bench, order.path, order.settings, scene=order.scene, hooks=hooks)
        else:
            pose = Pose(order.path, order.scene, order.angle_deg)
            shoot_poses(bench, [pose], order.settings, hooks=hooks)

    def findings(self, path: Path, settings: Settings) -> tuple[Finding, ...]:
        shot = Shot(path)
        if (found := findings_beside(shot)) is not None:
            return found
        if shot.header.calibration is None:  # nothing can be told without maps
            return ()
        self._hooks.on_progress(Progress("saving"))
        try:
            return self._examine(shot, settings.rig, self._hooks.control)
        except InputError as error:
            message = f"It has no maps. {error.cause}"
            return (Finding(code="no-maps", severity="check", message=message),)


def _examine_unsaved(shot: Shot, chosen: RigSettings, control: RunControl) -> tuple[Finding, ...]:
    calibration = shot.header.calibration
    assert calibration
    views = shot.read_views(calibration)
    maps = reconstruct(views, calibration, chosen.method, weights=chosen.weights, control=control)
    return maps.info.findings
