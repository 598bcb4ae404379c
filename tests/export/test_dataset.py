"""A mirrored or turned sample against what the simulators record of a mirrored or turned world."""

import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
from helpers import quick_rig, small_settings, take_sweep

from stokeslab.acquisition import open_rig, take_shots
from stokeslab.core import Faults, InputError, Settings, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.export.sets import PolarizationDataset, Recipe, export_set
from stokeslab.export.sets.transforms import mirror, turn
from stokeslab.storage import save_calibration

SIZE_PX = 128
RECIPE = Recipe(cut="whole", shares=(1, 0, 0), with_retakes=True)
MIRROR = np.diag([-1.0, 1, 1])
UPSIDE_DOWN = np.diag([1.0, -1, 1])
QUARTER = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
"""What lay to the right is now above."""


def exported(path):
    made = export_set(path, path.with_suffix(""), RECIPE).set
    (sample,) = made.samples
    arrays = made.read(sample, [name for name in sample.files if not name.startswith("network_")])
    source = made.source_of(sample)
    if source.kind == "sweep":  # each RGB frame was metered anew
        arrays["rgb"] = arrays["rgb"] / source.rgb_exposure.exposure_us
    else:
        arrays["analyzers_deg"] = np.array(source.analyzers_deg) % 180
        arrays["baselines_m"] = np.array(source.baselines_m)
    return arrays


def swept(path, change):
    """The ray tracer sees the world through `change`; the polarizer and the sensor stay put."""
    # With a lens that blurs, it does not matter that a mirror moves the colours to other pixels.
    world = SimulatedBench(Simulation(size_px=SIZE_PX, faults=Faults(lens_blur_px=1.5)))
    world.sensor.optics = replace(world.sensor.optics, axes=change, samples=1)
    # The simulated polarizer's zero is known, and half a turn from it is the same axis.
    known = {"camera": {"exposure_us": 3e4}, "mount": {"zero_deg": 180}}
    take_sweep(path, "balls", world, small_settings(SIZE_PX).changed(**known))
    return exported(path)


def shot(path, change):
    """The same of a rig that is itself built as the mirror image of the usual one."""
    world = quick_rig(200)
    angles_deg = [a and a * np.linalg.det(change) % 180 for a in world.analyzers_deg]
    order = slice(None, None, int(change[0, 0]))
    world.sensors, world.analyzers_deg = world.sensors[order], tuple(angles_deg[order])
    middle_px = (np.array(world.whole.shape[::-1]) - 1) / 2
    for sensor in world.sensors:
        usual, bad = sensor.optics, sensor.defects
        places = np.column_stack([bad.columns, bad.rows])
        columns, rows = (middle_px + change.diagonal()[:2] * (places - middle_px)).astype(int).T
        sensor.defects = replace(bad, rows=rows, columns=columns)
        sensor.optics = replace(
            usual,
            axes=change @ usual.axes @ change,
            position_m=tuple(change @ usual.position_m),
            centre_px=tuple(middle_px + change.diagonal()[:2] * (usual.centre_px - middle_px)),
        )
    save_calibration(path.with_suffix(".json"), world.calibration())
    for sensor in world.sensors:
        built = sensor.optics
        position_m = tuple(change @ built.position_m)
        sensor.optics = replace(built, axes=built.axes @ change, position_m=position_m)
    rig = {"calibration": str(path.with_suffix(".json")), "exposure_us": 40_000}
    with open_rig(simulator=world) as bench:
        take_shots(bench, path, Settings().changed(rig=rig))
    return exported(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("upright")


@pytest.fixture(scope="module")
def upright(folder):
    return swept(folder / "sweep.h5", np.eye(3))


@pytest.fixture(scope="module")
def upright_shot(folder):
    return shot(folder / "shot.h5", np.eye(3))


def polarization(encoded):
    return encoded[..., 0] * (encoded[..., 1] + 1j * encoded[..., 2])


def miss(ours, theirs):
    """The typical difference, as a share of the values."""
    return np.median(np.abs(ours - theirs)) / np.abs(theirs).mean()


@pytest.mark.parametrize(
    "change, transform",
    [
        (MIRROR, mirror),
        (UPSIDE_DOWN, lambda arrays: mirror(arrays, upside_down=True)),
        (QUARTER, lambda arrays: turn(arrays, 1)),
        (QUARTER @ QUARTER, lambda arrays: turn(arrays, 2)),
        (QUARTER.T, lambda arrays: turn(arrays, 3)),
        (QUARTER @ MIRROR, lambda arrays: turn(mirror(arrays), 1)),
    ],
)
def test_a_changed_sample_is_the_capture_of_the_changed_scene(change, transform, upright, tmp_path):
    ours, theirs = transform(upright), swept(tmp_path / "changed.h5", change)
    assert miss(ours["rgb"], theirs["rgb"]) < 0.03
    strong = ours["mask"] & theirs["mask"] & (theirs["target"][..., 0] > 0.5)
    errors = np.abs(polarization(ours["target"]) - polarization(theirs["target"]))[strong]
    assert (len(errors) > 500, errors.mean() < 0.02) == (True, True)
    for index in range(3):
        values = (arrays["stokes"][index].sum(-1)[strong] for arrays in (ours, theirs))
        assert miss(*values) < 0.03


@pytest.mark.parametrize("change", [MIRROR, UPSIDE_DOWN])
def test_a_mirrored_shot_is_that_of_the_mirrored_rig(change, upright_shot, tmp_path):
    ours, theirs = mirror(upright_shot, change is UPSIDE_DOWN), shot(tmp_path / "a.h5", change)
    for name in ("analyzers_deg", "baselines_m", "rays"):
        assert np.abs(ours[name] - theirs[name]).max() < 1e-4, name
    for name in ("left", "middle", "right", "left_aligned", "right_aligned"):
        # The rig's lenses are sharp, and a mirror moves the colours to other pixels.
        assert miss(*(cv2.blur(arrays[name], (4, 4)) for arrays in (ours, theirs))) < 0.03, name
    assert miss(ours["disparity"], theirs["disparity"]) < 0.01
    strong = ours["prior_mask"] & theirs["prior_mask"] & (theirs["prior"][..., 0] > 0.8)
    apart = (polarization(ours["prior"]) - polarization(theirs["prior"])) * strong
    apart = np.hypot(*(cv2.blur(part, (2, 2)) for part in (apart.real.copy(), apart.imag.copy())))
    assert apart[strong].mean() < 0.08
    for axis in range(2):
        assert np.corrcoef(*(a["normals"][..., axis].ravel() for a in (ours, theirs)))[0, 1] > 0.5
    with pytest.raises(InputError, match="quarter turn"):
        turn(upright_shot, 1)


def test_items_are_seeded_crops_in_all_eight_positions(upright, folder):
    options = {"arrays": ("target", "stokes", "mask"), "flips": True, "turns": True}
    data, seen = PolarizationDataset(folder / "sweep", **options), set()
    positions = [turn(a, q)["target"] for a in (upright, mirror(upright)) for q in range(4)]
    for epoch in range(40):
        data.set_epoch(epoch)
        target = np.moveaxis(data[0]["target"], 0, -1)
        seen.add([np.array_equal(target, one) for one in positions].index(True))
    assert len(seen) == 8
    data = PolarizationDataset(folder / "sweep", crop_px=40, seed=3, **options)
    (item,) = data
    assert [item[name].shape for name in data.arrays] == [(3, 40, 40), (3, 3, 40, 40), (1, 40, 40)]
    s0, s1, s2 = item["stokes"].sum(1)
    wanted = polarization(np.moveaxis(item["target"], 0, -1))
    assert np.median(np.abs((s1 + 1j * s2) / s0 - wanted)) < 1e-6
    assert np.array_equal(pickle.loads(pickle.dumps(data))[0]["target"], item["target"])
    with pytest.raises(InputError, match="1 to 128"):
        PolarizationDataset(folder / "sweep", crop_px=129)
    with pytest.raises(InputError, match="No sample in test"):
        PolarizationDataset(folder / "sweep", "test")


def test_one_side_of_a_shot_comes_with_its_analyzer(upright_shot, folder):
    data, seen = (
        PolarizationDataset(folder / "shot", arrays=["left"], flips=True, turns=True),
        set(),
    )
    for epoch in range(24):
        data.set_epoch(epoch)
        item = data[0]
        nominal_deg = round(item["analyzers_deg"][0] / 45) * 45 % 180
        view = upright_shot["left" if nominal_deg == 0 else "right"]
        assert item["left"].sum() == pytest.approx(view.sum(), rel=1e-5)
        seen.add(nominal_deg)
    assert seen == {0, 45, 135}
