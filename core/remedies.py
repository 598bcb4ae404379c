"""The remedies that turn on an option or a command, in words that suit any caller.

The engine names no flag and no menu. Each front end replaces these sentences with its own as it
shows a text. Being sentences, they survive a worker process, a report and a stored finding.
"""

# Outputs
OVERWRITE = "Choose another name, or allow overwriting."
RESUME_SWEEP = "Resume it, or choose another name."
FIT_AGAIN = "Its frames can be fitted again."

# Devices
NAME_PORT = "Name it as the setting mount.port."
SELF_TEST = "Run the hardware self-test, which saves a report."
REPORT_BUG = "Please report it, with the log."
GIVE_OPERATOR = "Give Hooks(ask=...) or Hooks(operator=...)."
NO_RGB = "Or set sweep.rgb to false."

# Other labs' images
GIVE_ANGLES = "Give one angle for each image."
NO_ANGLES = "Give no angles: a capture holds those that the mount reached."
CHOOSE_IMAGES = "A pattern of names chooses among the images of a folder."
NO_IMAGE_OPTIONS = "Of the options for images, give it only angles, a Bayer pattern and levels."
GIVE_BAYER = "State their Bayer pattern."
NO_BAYER = "State no Bayer pattern."
GIVE_MOSAIC = "Fit one frame at a time, and state its kind of polarization mosaic."
OTHER_MOSAIC = "State the other kind of mosaic."
NO_MOSAIC = "State no polarization mosaic."
GIVE_BLACK = "State their black level."
GIVE_WHITE = "State their white level."
UNDO_SRGB = "If these are, have sRGB undone."
AS_LINEAR = "If the values are linear after all, say so."
GIVE_DARK = "Give a dark frame, taken with the lens covered."
SAME_EXPOSURE = "If the values are on one scale already, have the stated exposures ignored."
CHOOSE_SCENE = "Choose a scene."
AS_REPEATS = "If they are repeats of one scene, say so."
CHOOSE_ARRAY = "Choose an array."
CHOOSE_AXIS = "Choose the axis of the angles."
GIVE_HALF_WAVE = "If it is a half-wave plate, have the angles read as such a plate's."
NO_HALF_WAVE = "Do not have the angles read as a half-wave plate's."
SHOW_CHART = "Show the whole chart, larger and well lit but not clipped."
STUDY_ANGLES = "Sweep 180 angles, or state an outside stack's angles."

# Processing
FIT_SWEEP = "A sweep is fitted."
RECONSTRUCT_SHOT = "A shot is reconstructed."
REPROCESS = "Reprocessing makes maps again."
GIVE_CALIBRATION = "Reprocess with that calibration."
GIVE_WEIGHTS = "Reprocess with those weights."
GIVE_DISPARITY = "Reconstruct the shot with that disparity again."
AS_TAKEN = "Or reprocess it as it was taken."
WORKERS_OR_CLUSTER = "Give a count of workers or a scheduler, not both."
VERIFY = "Verify the capture."
ARCHIVE_AGAIN = "Archive the project again."
CHOOSE_BACKUP = "Choose a backup for it, on another disk."
NEW_DISK = "If another disk is to take its place, choose the backup anew."

# Training sets and scores
WITH_RETAKES = "To use a flawed capture as it is, keep it, or include retakes."
WITH_SIMULATED = "Simulated captures join real ones only when asked to."
GIVE_SET = "Give the folder of an exported set."
CHOOSE_SPLIT = "Choose a split."
NO_SPLIT = "Choose no split."
GIVE_CHANNELS = "State the order of the channels, such as"
"""An order follows."""
ZERO_TO_ONE = "State that cosine and sine run from 0 to 1."
TRUE_S0 = "Predict intensities, or score with the true S0."
ALLOW_MISSING = "Predict them too, or allow missing predictions."

# Training
GIVE_NETWORK = "Give the network.onnx of a training run."
GIVE_MODEL = "Or name a folder that holds the model."
RENDER_SCENES = "A set of rendered scenes can be added."
WIDTH_OR_WEIGHTS = "Give a width only to train from scratch, and weights only otherwise."
RESUME_RUN = "Resume it, or allow overwriting."
RESTART_RUN = "Start again, and allow overwriting."
ONLY_STEPS = "On resuming, only the count of steps can change."
RUN_FROM_WEIGHTS = "Or begin a new run from its weights."
LOWER_RATE = "Use a lower learning rate."
SMALLER_PATCH = "Use smaller patches, or larger shots."
USE_CPU = "Install its CUDA build, or train on the CPU."
