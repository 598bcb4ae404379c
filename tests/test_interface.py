"""What users rely on. Add to these lists freely; removing from them breaks users' scripts."""

import importlib
import re
from pathlib import Path

from helpers import command_tree, flags_of

NAMES = """
core: CameraCalibration CancelledError Check ConnectError DeviceError DeviceInfo DeviceLostError
    DeviceNotFoundError Exposure Faults Finding FrameSet Imperfections InputError Maps RawFrame
    Region RigCalibration RunControl SceneDescription SdkMissingError SensorFormat Settings
    ShotHeader Simulation Stack StackInfo StokeslabError StorageError SweepCalibration SweepHeader
    TransientDeviceError VERSION Views
drivers: Camera CameraLimits Ell14 FlirRig IdsCamera MountFault Rig Rotator SimulatedBench
    SimulatedRig CameraDriver MountDriver RigDriver SerialPort NO_CONTROL OperatorDriver
    TurntableDriver BaslerCamera FlirSweepCamera HandMount
storage: Capture Project Shot load_calibration load_settings open_stack read_maps read_views
    save_calibration save_settings write_maps ListProgress RowState ShotList ShotRow
    import_shot_list list_progress load_shot_list make_shot_list read_shot_list
    OpenChoiceError ReadOptions ReadPreview preview_stack
reconstruction: ShapeCues StreamingFit aligned_rgb angles_needed demosaic dolp_and_aolp fit_frames
    fit_stack network_inputs reconstruct shape_cues through_analyzer
calibration: Board board_pdf find_board find_chart parse_board solve_geometry
acquisition: Bench Hooks Progress Prompt RigBench RigWizard SweepResult SweepWizard confirm_refitted
    meter meter_rig open_bench open_rig resume_sweep retake_rgb run_sweep take_ground_truth
    take_shots Operator Target
    Pose shoot_poses sweep_poses Attendant Call CampaignResult Doubt run_campaign
export: Processing Study archive_project maps_for reconstruct_shot run_batch run_study
    save_pictures save_points save_study save_tiffs truth_for verify_files Backup BackupStatus
    bring_back choose_backup offload_captures
export.sets: Exported Manifest NewSample PolarizationDataset Recipe SPLITS Sample Source TrainingSet
    Truth export_set is_set open_set write_set SetPlan plan_set
export.audit: Audit Pair audit_set save_audit
export.prediction: PredictedFiles Predictor predict_files
export.evaluation: Evaluation Reading evaluate save_evaluation
"""
COMMANDS = """
window: --simulate
launcher: --remove --force --json
demo: --force --json
doctor: --hardware --report --settings --port --serial --simulate --force --json --camera --mount
    --rig
sweep: --output -o --settings --port --serial --angles --order --size --exposure-us --gain
    --calibration --rgb --no-rgb --collection --object --pose --operator --notes --resume --simulate
    --realtime --seed --fault --correct --no-correct --pictures --no-pictures --force --json
    --camera --mount --bracket --monochrome --metering-area
stokes: --output -o --angles --glob --calibration --correct --bayer --black --white --srgb --tiff
    --no-correct --as-taken --pictures --no-pictures --force --json
    --all-scenes --mosaic --scene --repeats --array --angle-axis --dark --linear --same-exposure
    --half-wave
study: --output -o --dolp --aolp-deg --angles --glob --black --white --srgb --force --json
    --with-retakes --with-simulated
    --scene --repeats --array --angle-axis --dark --linear --same-exposure --half-wave
shot: --output -o --settings --serials --calibration --count --interval-s --ground-truth --port
    --exposure-us --gain --collection --object --pose --operator --notes --simulate --realtime
    --seed --size --force --json --rig --mount
run: --output -o --backup --instrument --settings --port --serial --camera --mount --rig --angles
    --size --rgb --no-rgb --retakes --unattended --simulate --realtime --seed --force --json
    --monochrome
reconstruct: --output -o --method --weights --calibration --focal-px --baseline-m --disparity
    --as-taken --bayer --black --white --srgb --tiff --ply --pictures --no-pictures --force --json
    --linear
scenes: --output -o --count --sweeps --seed --size --mitsuba --rays --variant --force --json
    --task
train: --output -o --steps --weights --from-scratch --width --rate --batch --patch --flips
    --validate-every --seed --device --resume --force --json
    --task --backbone --model --target --size --refine-steps --turns --score
predict: --output -o --weights --split --srgb --linear --bayer --black --refine --no-refine
    --pictures --no-pictures --tiff --force --json
info: --json
export: --output -o --layout --whole --tile --splits --seed --with-retakes --audit --no-audit
    --with-simulated --with-private --calibration --correct --no-correct --as-taken --workers
    --scheduler --force --json --only-kept --collection --dry-run
    --angles --half-wave --glob --scene --repeats --array --angle-axis --bayer --mosaic --black
    --white --dark --srgb --linear --same-exposure
audit: --output -o --dinov2 --model --strict --force --json
evaluate: --output -o --split --channels --zero-to-one --true-s0 --all-pixels --allow-missing
    --force --json
batch: --calibration --correct --method --weights --workers --scheduler --dry-run --force --json
    --no-correct --as-taken
verify: --workers --json
archive: --output -o --workers --json
backup: --output -o --new-disk --stop --json
offload: --undo --json
calibrate board: --output -o --board --force --json
calibrate dark: --report --calibration --output -o --bayer --black --white --force --json
calibrate flat: --report --calibration --output -o --bayer --black --white --force --json
calibrate geometry: --report --board --output -o --bayer --in-a-row --force --json
calibrate colour: --report --calibration --output -o --corners --bayer --black --white
    --force --json
calibrate chart: --bayer --black --white --json
calibrate analyzers: --report --flipped --board --film-dolp --calibration --output -o --bayer
    --black --white --force --json
calibrate proof: --calibration --board --mounting-deg --no-film --bayer --black --white --json
calibrate zero: --report --output -o --card --dark --black --force --json
calibrate recheck: --report --calibration --output -o --force --json
calibrate report: --output -o --force --json
calibrate solve: --output -o --report --force --json
"""


def listed(text):
    entries = (line.partition(":") for line in text.strip().replace("\n ", " ").splitlines())
    return {key: set(words.split()) for key, _, words in entries}


def test_the_public_names_are_these_and_the_manual_lists_them():
    page = (Path(__file__).parents[1] / "docs" / "api-reference.md").read_text("utf-8")
    parts = page.split("\n## stokeslab.")[1:]
    in_manual = {part.split()[0]: set(re.findall(r"(?m)^### (\w+)", part)) for part in parts}
    assert in_manual == listed(NAMES)
    for package, names in listed(NAMES).items():
        module = importlib.import_module(f"stokeslab.{package}")
        assert {name for name in module.__all__ if hasattr(module, name)} == names


def test_the_commands_and_their_flags_are_these():
    found = {name: set(flags_of(command)) for name, command in command_tree().items()}
    assert found == listed(COMMANDS)
