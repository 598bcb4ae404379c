"""The engine's remedies, with the menus and controls that carry them out."""

from ...core import remedies
from ..wording import reworded
from .settings.fields import with_labels

_REPROCESS = "File > Reprocess the project"
_NEW_RUN = "Press New run, which takes another folder."
_RENDER = "The command line can add rendered scenes."

IN_WINDOW = {
    remedies.OVERWRITE: "Choose another name.",
    remedies.RESUME_SWEEP: "Resume it from the Library page.",
    remedies.FIT_AGAIN: f"To fit it again, choose {_REPROCESS}.",
    remedies.NAME_PORT: "Choose it under Mount's port, and connect.",
    remedies.SELF_TEST: "Run the self-test of “First day with real hardware”, in the manual (F1).",
    remedies.REPORT_BUG: "Please report it, with the file from Help > Save a bug report.",
    remedies.GIVE_ANGLES: "Type them under Angles, or one by one in the list.",
    remedies.CHOOSE_IMAGES: "Untick any image that does not belong.",
    remedies.GIVE_BAYER: "Read them with their Bayer pattern, under More options.",
    remedies.NO_BAYER: "Read them without a Bayer pattern, under More options.",
    remedies.GIVE_MOSAIC: "Read each frame as taken with a polarization camera.",
    remedies.OTHER_MOSAIC: "Read it as taken with the other kind of polarization camera.",
    remedies.NO_MOSAIC: "Read it as taken with a turning polarizer.",
    remedies.GIVE_BLACK: "Read them with their black level, under More options.",
    remedies.GIVE_WHITE: "Read them with their white level, under More options.",
    remedies.GIVE_DARK: "A dark frame, taken with the lens covered, goes under More options.",
    remedies.UNDO_SRGB: "If these are, read them with the tone curve sRGB.",
    remedies.AS_LINEAR: "If the values are linear after all, read them with the tone curve Linear.",
    remedies.SAME_EXPOSURE: (
        "If the values are on one scale already, tick Ignore the exposures, under More options."
    ),
    remedies.AS_REPEATS: "If they are repeats of one scene, tick that under More options.",
    remedies.CHOOSE_AXIS: "Or choose the angle axis.",
    remedies.GIVE_HALF_WAVE: "If it is a half-wave plate, read the images as taken with one.",
    remedies.NO_HALF_WAVE: "Read the images as taken with a turning polarizer.",
    remedies.REPROCESS: f"{_REPROCESS} makes maps again.",
    remedies.GIVE_CALIBRATION: f"Put it in force on the Calibrate page, and choose {_REPROCESS}.",
    remedies.AS_TAKEN: f"Or choose As taken in {_REPROCESS}.",
    remedies.VERIFY: "Choose File > Verify the project.",
    remedies.ARCHIVE_AGAIN: "Choose File > Archive the project again.",
    remedies.CHOOSE_BACKUP: "Choose one on another disk, with File > Back up as you go.",
    remedies.NEW_DISK: "To fill another disk in its place, choose File > Back up as you go.",
    remedies.WITH_RETAKES: (
        "To use a flawed capture as it is, keep it in the library, or tick Include unreviewed "
        "captures."
    ),
    remedies.WITH_SIMULATED: "To use those too, tick Let simulated captures join real ones.",
    remedies.GIVE_SET: "Choose the folder that File > Export a training set wrote.",
    remedies.TRAIN_PREDICTOR: "For sweeps, choose Polarization from RGB on the Train page.",
    remedies.RENDER_PAIRS: _RENDER,
    remedies.RENDER_SCENES: _RENDER,
    remedies.GIVE_MODEL: "Or choose a folder that holds it, under Backbone.",
    remedies.RESUME_RUN: _NEW_RUN,
    remedies.RESTART_RUN: _NEW_RUN,
    remedies.RUN_FROM_WEIGHTS: "Or press New run.",
    remedies.LOWER_RATE: "The command line can train at a lower rate.",
    remedies.SMALLER_PATCH: "Take larger shots. The command line can train on smaller patches.",
    remedies.USE_CPU: "Install its CUDA build, or choose On the processor.",
}
_IN_OLD_MAPS = {
    "If these are, add --srgb to undo it; linear raw frames are better still.": remedies.UNDO_SRGB,
    "; --angles goes by natural name order.": ".",
}
"""The findings in the maps of the first release hold these sentences."""


def in_window(said: object) -> str:
    """An error, a finding or a report, with its remedies and settings in the window's words."""
    return with_labels(reworded(str(said), _IN_OLD_MAPS | IN_WINDOW))
