"""The angles of a wave plate that turned in the polarizer's place."""

from ...core import remedies
from ...core.angles import count_orientations
from ...core.errors import InputError
from ...core.wave_plates import turning_plate
from .listing import NamedAngles


def analyzer_angles(named: NamedAngles, half_wave: bool, are_given: bool) -> NamedAngles:
    """The angles of a polarizer that gives the same frames. Names of a plate's are no such."""
    plate, last = turning_plate(named), list(named)[-1]
    if plate == "quarter" and (half_wave or not are_given):
        raise InputError(
            f"Names such as {last} say that a quarter-wave plate turned, not a polarizer.",
            "Such stacks are not fitted. Turn a linear polarizer, or a half-wave plate.",
        )
    if plate == "half" and not (half_wave or are_given):
        raise InputError(
            f"Names such as {last} say that a half-wave plate turned, not a polarizer.",
            remedies.GIVE_HALF_WAVE,
        )
    if not half_wave:
        return named
    doubled = {name: 2 * angle_deg for name, angle_deg in named.items()}
    if count_orientations(doubled.values()) < 3:
        raise InputError(
            "A half-wave plate repeats itself every 90°, so these angles hold fewer than the three "
            "settings that a fit needs.",
            f"Turn it to 0, 22.5, 45 and 67.5°. Or was it a polarizer? {remedies.NO_HALF_WAVE}",
        )
    return doubled
