"""Saving the rig's points as PLY."""

from pathlib import Path

from plyfile import PlyData, PlyElement

from ...core.calibration import RigCalibration
from ...core.errors import StorageError
from ...core.maps import CONVENTIONS, Maps
from ...core.version import VERSION
from ...reconstruction.display.layers import LAYER_TITLES, best_normals
from ...reconstruction.rig.points import point_cloud
from ...storage.files import PathLike, atomic_output, require_writable
from ...storage.shot_file import Shot
from .choosing import choices_for, require_calibration


def require_ply_writable(path: Path, overwrite: bool) -> None:
    """Refuse a name before the work is done. The suffix keeps points from replacing a capture."""
    if path.suffix.lower() != ".ply":
        raise StorageError(f"Points are PLY, so {path} is no name for them.", "End it in .ply.")
    require_writable(path, overwrite)


def save_points(
    maps: Maps, path: PathLike, source: Shot | RigCalibration, overwrite: bool = False
) -> int:
    """Save the valid pixels of a shot's maps as binary PLY, and return the count of points.

    `source` is the shot, or the calibration that the maps were made with. `x`, `y` and `z` are
    metres from the middle camera: x right, y up, z towards the camera. Each point has a unit
    normal, an sRGB colour, `dolp`, `aolp` in radians, their errors, `confidence`, and its pixel.
    The normals are `fused_normals`, or stereo's for maps without them; the header says which.
    """
    require_ply_writable(path := Path(path), overwrite)
    if isinstance(source, Shot):
        own = source.header.calibration
        is_as_taken = own and own.calibration_id == maps.info.calibration
        source = own if own and is_as_taken else require_calibration(source, choices_for(source))
    points = point_cloud(maps, source)
    comments = [
        f"stokeslab {VERSION}, {maps.info.method} method",
        *(["SIMULATED data, not a measurement"] if maps.info.simulated else []),
        f"metres from the middle camera: {CONVENTIONS['normal_frame']}",
        f"nx, ny, nz: {LAYER_TITLES[best_normals(maps)].lower()}",
        "aolp and aolp_error in radians, counter-clockwise from +x in the middle camera's image",
    ]
    ply = PlyData([PlyElement.describe(points, "vertex")], byte_order="<", comments=comments)
    with atomic_output(path, overwrite) as temporary:
        ply.write(str(temporary))
    return len(points)
