"""The rig's maps as a cloud of points."""

import numpy as np

from ...core.calibration import RigCalibration
from ...core.errors import InputError
from ...core.maps import Maps
from ...core.rig import MIDDLE
from ..display.layers import best_normals, map_layer
from .geometry import RigGeometry

LEAST_DISPARITY_PX = 0.5
"""A point with less cannot be told from one at infinity, and would dwarf the others' extent."""
_CARRIED = ("dolp", "aolp", "dolp_error", "aolp_error", "confidence")


def point_cloud(maps: Maps, calibration: RigCalibration) -> np.ndarray:
    """A record for each valid pixel, whose fields have the names that PLY files use.

    Points are metres from the middle camera, in the frame of the normals: x right, y up and z
    towards the camera, so that the scene has negative z. Normals are the fused ones, if any.
    """
    if maps.depth is None or maps.disparity is None or maps.normals is None:
        raise InputError("These maps have no depth, and so no points.", "Give the maps of a shot.")
    if maps.info.calibration != calibration.calibration_id:
        raise InputError(
            f"The maps were made with the calibration '{maps.info.calibration}', not with "
            f"'{calibration.calibration_id}'.",
            "Give that calibration, or reconstruct the shot again.",
        )
    calibration.require_fits(maps.depth.shape)
    kept = maps.valid & (maps.disparity >= LEAST_DISPARITY_PX)
    right, down = RigGeometry.of(calibration).lenses[MIDDLE].rays(kept.shape)[:, kept]
    depth_m, (rows, columns) = maps.depth[kept], np.nonzero(kept)
    normals = maps.planes[best_normals(maps)][kept].astype(np.float32, copy=False)
    fields = {
        "x": right * depth_m,
        "y": -down * depth_m,
        "z": -depth_m,
        **dict(zip(("nx", "ny", "nz"), normals.T, strict=True)),
        **dict(zip(("red", "green", "blue"), map_layer(maps, "s0").image[kept].T, strict=True)),
        **{name: maps.planes[name][kept] for name in _CARRIED if name in maps.planes},
        "column": columns.astype(np.int32),
        "row": rows.astype(np.int32),
    }
    return np.rec.fromarrays(list(fields.values()), [(name, v.dtype) for name, v in fields.items()])
