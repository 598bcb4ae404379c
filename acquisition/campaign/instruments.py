"""What a campaign does with the sweep, and what with the rig."""

import contextlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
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
from ...storage.maps_file import read_maps
from ...storage.shot_file import Shot
from ...storage.side_files import maps_path_for
from ..bench import Bench, RigBench
from ..hooks import Hooks, Progress
from ..rig.shot import prepare_shots, take_shots
from ..sweep.history import present_state
from ..sweep.moves import require_operator
from ..sweep.refit import confirm_refitted
from ..sweep.rgb import examine_rgb, retake_rgb
from ..sweep.run import fit_again, resume_sweep, run_sweep
from .devices import Devices

log = logging.getLogger(__name__)

ExamineShot = Callable[[Shot, RigSettings, RunControl], tuple[Finding, ...]]
OnVerdict = Callable[[Maps], bool]


class Instrument(ABC):
    def __init__(self, devices: Devices, hooks: Hooks) -> None:
        self._devices, self._hooks = devices, hooks

    @abstractmethod
    def check(self, settings: Settings) -> None:
        """Refuse, before anything moves, what would fail for every row."""

    @abstractmethod
    def take(
        self, path: Path, scene: SceneDescription, settings: Settings, on_verdict: OnVerdict
    ) -> None: ...

    @abstractmethod
    def findings(self, path: Path, settings: Settings) -> tuple[Finding, ...]:
        """Those of a finished capture. Its maps are made if they are missing."""

    def resume(self, path: Path, on_verdict: OnVerdict) -> None:
        raise InputError(f"{path} cannot be resumed.")

    def add_rgb(self, path: Path) -> None:
        raise InputError(f"{path} takes no RGB frame.")

    def scene_to_refit_against(self) -> Path | None:
        """The last sweep, while the polarizer is out and has not been asked for."""
        return None

    def refit(self, path: Path) -> None:
        raise InputError(f"{path} shows no zero.")


class Sweeping(Instrument):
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
        self._bench.camera.limits.region_for(settings.camera)
        if settings.sweep.rgb:
            require_operator(self._bench, self._hooks)

    def take(
        self, path: Path, scene: SceneDescription, settings: Settings, on_verdict: OnVerdict
    ) -> None:
        hooks = self._hooks_with(on_verdict)
        run_sweep(self._bench, path, settings, scene=scene, hooks=hooks)
        self._examined.add(path)

    def resume(self, path: Path, on_verdict: OnVerdict) -> None:
        resume_sweep(self._bench, path, hooks=self._hooks_with(on_verdict))
        self._examined.add(path)

    def add_rgb(self, path: Path) -> None:
        self._examined.discard(path)
        retake_rgb(self._bench, path, self._hooks)

    def findings(self, path: Path, settings: Settings) -> tuple[Finding, ...]:
        capture = Capture(path)
        found, maps_path = findings_beside(capture), maps_path_for(path)
        if found is None:
            found = examine_rgb(capture, fit_again(capture, self._hooks)).info.findings
        elif path not in self._examined:  # a kill may have come between the RGB frame and its check
            found = examine_rgb(capture, read_maps(maps_path)).info.findings
        self._examined.add(path)
        return found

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


class Shooting(Instrument):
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

    def take(
        self, path: Path, scene: SceneDescription, settings: Settings, on_verdict: OnVerdict
    ) -> None:
        take_shots(self._bench, path, settings, scene=scene, hooks=self._hooks)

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
