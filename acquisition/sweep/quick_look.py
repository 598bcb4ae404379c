"""A look at a scene's DoLP before its sweep: a few angles through the sweep's own fit."""

import numpy as np

from ...core.findings import Finding
from ...core.maps import Maps
from ...core.settings import Settings
from ...core.stack import Levels
from ...reconstruction.sweep.fit import StreamingFit
from ...reconstruction.sweep.quality.modulation import coarse_cells, is_unmodulated
from ..bench import Bench
from ..hooks import Hooks, Progress
from .metering import calibrated_stepper, calibration_in_force, meter_across_angles
from .readings import WAY_BACK_DEG

_UNMODULATED = Finding(
    code="unpolarized",
    severity="check",
    message="Nothing in the image changes as the mount turns.",
    remedy="The polarizer is missing, or the scene is unpolarized.",
)


def quick_look(bench: Bench, settings: Settings, hooks: Hooks | None = None) -> Maps:
    """Maps of the camera's present region, metered first unless the settings hold the exposure.

    Nothing is stored, and nobody is asked. The zero is not measured, so the AoLP may be turned.
    """
    hooks = hooks or Hooks()
    stepper = calibrated_stepper(bench, settings, calibration_in_force(settings), hooks)
    area, sensor = settings.sweep.metering_area, stepper.sensor
    if settings.camera.exposure_us is None:
        meter_across_angles(stepper, area)
    fit, cells = StreamingFit(bench.camera.region.shape), []
    # A hand goes back the way that it came while metering.
    angles_deg = stepper.survey_angles(WAY_BACK_DEG)[:: -1 if stepper.hand else 1]
    for done, angle_deg in enumerate(angles_deg):
        hooks.on_progress(Progress("looking", done, len(angles_deg), angle_deg))
        taken = stepper.take_at(angle_deg)
        fit.add(taken.frame.pixels[None], [stepper.settings.mount.analyzer_deg(taken.reached_deg)])
        cells.append(coarse_cells(taken.frame.pixels))
    maps = fit.finish(Levels(**dict(sensor), metering_area=area))
    hooks.control.check()
    levels_dn = sensor.black_dn, sensor.white_dn
    if len(cells) > 3 and is_unmodulated(np.stack(cells), angles_deg, levels_dn):
        return maps.with_info(findings=(_UNMODULATED, *maps.info.findings))
    return maps
