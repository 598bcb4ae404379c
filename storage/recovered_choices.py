"""The choices that a capture's stored maps were made with, read back from those maps."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ..core.calibration import RigCalibration, SweepCalibration
from ..core.choices import Choices, Fingerprint
from ..core.errors import InputError
from ..core.rig import Method
from ..core.settings import RigSettings
from ..core.stack import StackInfo
from .calibration_file import load_calibration
from .capture_reader import Capture
from .owners import SIDE_SUFFIXES
from .settings_file import load_settings
from .shot_file import AnyCapture, Shot, info_made_from
from .side_files import maps_path_for, truth_path_for

SAME_ANGLE_DEG = 1e-6


def recover_choices(capture: AnyCapture) -> Choices:
    """Maps of the plain fit show no choice, since that was once the default."""
    maps = info_made_from(capture, maps_path_for(capture.path))
    if isinstance(capture, Capture):
        chosen = _sweep_reading(capture, maps) if maps else {}
    elif maps:
        chosen = _rig_calibration(capture, maps) | _reconstruction(capture, maps)
    else:
        truth = info_made_from(capture, truth_path_for(capture.path))
        chosen = _rig_calibration(capture, truth) if truth else {}
    return Choices(capture_id=capture.header.capture_id, **chosen)


def rig_settings_in(folder: Path) -> RigSettings:
    path = folder / "settings.toml"
    return load_settings(path).rig if path.exists() else RigSettings()


def find_calibration(folder: Path, wanted: Fingerprint) -> RigCalibration | None:
    """Among the files in and around a project; only the very values will do."""
    for path in files_around(folder, ".json"):
        with contextlib.suppress(InputError):
            if (found := load_calibration(path, RigCalibration)).digest == wanted.digest:
                return found
    return None


def files_around(folder: Path, suffix: str) -> Iterator[Path]:
    """Where people keep a project's calibrations and weights."""
    folder = folder.absolute()
    places = [folder, folder.parent, Path.cwd()]
    with contextlib.suppress(InputError):
        rig = rig_settings_in(folder)
        places += (Path(named).parent for named in (rig.calibration, rig.weights) if named)
    for place in dict.fromkeys([folder / "calibrations", *places]):
        yield from (p for p in place.glob(f"*{suffix}") if not p.name.endswith(SIDE_SUFFIXES))


def same_angles(first_deg: Any, second_deg: Any) -> bool:
    if len(first_deg) != len(second_deg):
        return False
    return bool(np.allclose(first_deg, second_deg, rtol=0, atol=SAME_ANGLE_DEG))


def _sweep_reading(capture: Capture, maps: StackInfo) -> dict[str, Any]:
    """A sweep's calibration is a zero, a sense and a black level, all of which its maps show."""
    own = capture.info
    levels = {name: getattr(maps, name) for name in ("bayer", "black_dn", "white_dn")}
    chosen = {name: value for name, value in levels.items() if value != getattr(own, name)}
    if maps.calibration == own.calibration and same_angles(maps.angles_deg, own.angles_deg):
        return chosen
    for sense in (1, -1):
        zero_deg = float(capture.reached_deg[0] - sense * maps.angles_deg[0])
        if same_angles(maps.angles_deg, sense * (capture.reached_deg - zero_deg)):
            if carried := capture.header.zero:  # reading it adds the refits again
                zero_deg -= capture.header.settings.mount.zero_deg - carried.stated_deg
            calibration = SweepCalibration(
                calibration_id=maps.calibration,
                zero_deg=(zero_deg + 720) % 1440 - 720 if abs(zero_deg) > 720 else zero_deg,
                clockwise=sense < 0,
                black_dn=chosen.pop("black_dn", None),
            )
            return chosen | {"sweep_calibration": calibration}
    return chosen | {"angles_deg": maps.angles_deg}


def _rig_calibration(shot: Shot, maps: StackInfo) -> dict[str, Any]:
    own, digest = shot.header.calibration, maps.made_from.get("calibration", "")
    if digest == (own.digest if own else ""):
        return {}
    if not digest and (not maps.method or (own and maps.calibration == own.calibration_id)):
        return {}
    wanted = Fingerprint(name=maps.calibration if maps.method else digest, digest=digest)
    found = find_calibration(shot.path.parent, wanted)
    return {"rig_calibration": found} if found else {"lost_calibration": wanted}


def _reconstruction(shot: Shot, maps: StackInfo) -> dict[str, Any]:
    chosen: dict[str, Any] = {}
    if maps.white_dn != shot.header.sensor.white_dn:
        chosen["white_dn"] = maps.white_dn
    if "disparity" in maps.made_from:
        chosen["disparity"] = Fingerprint(name="disparity.npy", digest="")
    method = named if (named := maps.made_from.get("method")) in get_args(Method) else None
    name = maps.weights.rpartition(", SHA-256")[0]
    weights = None
    if name not in ("", "shipped") and "weights" in maps.made_from:
        weights = Fingerprint(name=name, digest=maps.made_from["weights"])
    with contextlib.suppress(InputError):
        rig = rig_settings_in(shot.path.parent)
        if (method, weights and name) == (rig.method, rig.weights and Path(rig.weights).name):
            return chosen  # the project's, which they go on following
    return chosen | {"method": method, "weights": weights}
