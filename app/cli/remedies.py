"""The engine's remedies, with the flags and commands that carry them out."""

from ...core import remedies

IN_TERMINAL = {
    remedies.OVERWRITE: "Choose another name, or add --force.",
    remedies.RESUME_SWEEP: "Add --resume to finish it, or choose another name.",
    remedies.FIT_AGAIN: "To fit it again, use stokeslab stokes.",
    remedies.NAME_PORT: "Name it with --port, or in a settings file.",
    remedies.SELF_TEST: "Run stokeslab doctor --hardware, which saves a report.",
    remedies.REPORT_BUG: "Please report it, with the log that stokeslab doctor names.",
    remedies.GIVE_OPERATOR: (
        "Leave out --unattended, or name a polarizer changer as the setting operator.driver."
    ),
    remedies.NO_RGB: "Or add --no-rgb.",
    remedies.GIVE_ANGLES: (
        "Give one angle for each image with --angles, as in --angles 0,45,90,135."
    ),
    remedies.NO_ANGLES: "Leave out --angles: a capture holds the angles that the mount reached.",
    remedies.CHOOSE_IMAGES: "--glob chooses among the images of a folder.",
    remedies.NO_IMAGE_OPTIONS: (
        "Of the options for images, give it only --angles, --bayer, --black and --white."
    ),
    remedies.GIVE_BAYER: "Give their pattern with --bayer.",
    remedies.NO_BAYER: "Leave out --bayer.",
    remedies.GIVE_MOSAIC: "Fit one frame at a time, with --mosaic mono or --mosaic colour.",
    remedies.OTHER_MOSAIC: "Give --mosaic the other kind: mono or colour.",
    remedies.NO_MOSAIC: "Leave out --mosaic.",
    remedies.GIVE_BLACK: "Give their black level with --black.",
    remedies.GIVE_WHITE: "Give their white level with --white.",
    remedies.UNDO_SRGB: "If these are, add --srgb to undo it.",
    remedies.AS_LINEAR: "If the values are linear after all, add --linear.",
    remedies.GIVE_DARK: "Give a dark frame, taken with the lens covered, as --dark FILE.",
    remedies.SAME_EXPOSURE: "If the values are on one scale already, add --same-exposure.",
    remedies.CHOOSE_SCENE: "Choose one with --scene, or fit each with stokes --all-scenes.",
    remedies.AS_REPEATS: "If they are repeats of one scene, add --repeats.",
    remedies.CHOOSE_ARRAY: "Choose one with --array.",
    remedies.CHOOSE_AXIS: "Choose the axis of the angles with --angle-axis.",
    remedies.GIVE_HALF_WAVE: "If it is a half-wave plate, add --half-wave.",
    remedies.NO_HALF_WAVE: "Leave out --half-wave.",
    remedies.SHOW_CHART: (
        "Show the whole chart, larger and well lit but not clipped, or give --corners."
    ),
    remedies.STUDY_ANGLES: (
        "Sweep with --angles 180, or give an outside stack's angles as --angles 0:180:1."
    ),
    remedies.FIT_SWEEP: "stokeslab stokes fits a sweep.",
    remedies.RECONSTRUCT_SHOT: "stokeslab reconstruct takes a shot.",
    remedies.REPROCESS: "stokeslab batch makes maps again.",
    remedies.GIVE_CALIBRATION: "Give that calibration to stokeslab batch as --calibration.",
    remedies.GIVE_WEIGHTS: "Give them to stokeslab batch as --weights.",
    remedies.GIVE_DISPARITY: "Give it to stokeslab reconstruct again.",
    remedies.AS_TAKEN: "Or go back with stokeslab batch --as-taken.",
    remedies.WORKERS_OR_CLUSTER: "Give --workers or --scheduler.",
    remedies.VERIFY: "Run stokeslab verify on it.",
    remedies.ARCHIVE_AGAIN: "Run stokeslab archive again.",
    remedies.CHOOSE_BACKUP: "Choose one on another disk, with stokeslab backup PROJECT -o DIR.",
    remedies.NEW_DISK: "To fill another disk in its place, give stokeslab backup --new-disk.",
    remedies.WITH_RETAKES: (
        "To use a flawed capture as it is, keep it in the window's library, or add --with-retakes."
    ),
    remedies.WITH_SIMULATED: "Simulated captures join real ones only with --with-simulated.",
    remedies.GIVE_SET: "Give the folder that stokeslab export wrote.",
    remedies.CHOOSE_SPLIT: "Choose one with --split.",
    remedies.NO_SPLIT: "Drop --split.",
    remedies.GIVE_CHANNELS: "State their order, as in --channels",
    remedies.ZERO_TO_ONE: "Add --zero-to-one.",
    remedies.TRUE_S0: "Predict intensities, or add --true-s0.",
    remedies.ALLOW_MISSING: "Predict them too, or add --allow-missing to score the others.",
    remedies.GIVE_NETWORK: "Give the network.onnx that stokeslab train wrote.",
    remedies.GIVE_PREDICTOR: "Give the network.onnx that stokeslab train --task rgb wrote.",
    remedies.TRAIN_PREDICTOR: "To train the predictor on sweeps, add --task rgb.",
    remedies.RENDER_PAIRS: "A set from stokeslab scenes --task rgb can be added.",
    remedies.GO_ON_TRAINING: "Add --resume to go on from the checkpoint.",
    remedies.GIVE_MODEL: "Or give --model a folder that holds it.",
    remedies.RENDER_SCENES: "A set from stokeslab scenes can be added.",
    remedies.WIDTH_OR_WEIGHTS: "Give --width with --from-scratch, and --weights without it.",
    remedies.RESUME_RUN: "Add --resume, or --force to start again.",
    remedies.RESTART_RUN: "Start again, with --force.",
    remedies.ONLY_STEPS: "With --resume, give no option but --steps or --refine-steps.",
    remedies.RUN_FROM_WEIGHTS: "Or begin a new run with --weights.",
    remedies.LOWER_RATE: "Use a lower --rate.",
    remedies.SMALLER_PATCH: "Give a smaller --patch, or larger shots.",
    remedies.USE_CPU: "Install its CUDA build, or use --device cpu.",
}
