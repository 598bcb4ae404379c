"""Other labs' photographs, as they lie, against polanalyser and a published table."""

import re

import cv2
import h5py
import numpy as np
import pytest
from helpers import angle_error_deg

from stokeslab.storage import read_maps

pytestmark = pytest.mark.real_data

SETS = {
    "glass-beam-41-angles": (r"R(\d+)\.", 1000, 255),
    "underwater-12-angles": (r"(\d+)_c", 1, 255),
    "mirror-8-angles": (r"(\d+)_0_45", 1, 255),
    "nir-glass-4-angles-16bit": (r".*_(\d+)_aligned", 1, 65520),
    "fruit-4-angles-colour": (r"(\d+)_1", 1, 255),
    "bowl-4-angles-jpeg": (r"polarization_(\d+)", 1, 255),
}
WANDERING = "underwater-12-angles"


@pytest.mark.parametrize("name", SETS)
def test_agrees_with_polanalyser(run, real_data, name):
    polanalyser = pytest.importorskip("polanalyser")  # the Python under Wine has none
    pattern, per_degree, full_scale = SETS[name]
    matches = {p: m for p in (real_data / name).iterdir() if (m := re.match(pattern, p.name))}
    images = [np.atleast_3d(cv2.imread(str(p), cv2.IMREAD_UNCHANGED))[..., ::-1] for p in matches]
    angles_rad = np.radians([int(match[1]) / per_degree for match in matches.values()])
    flags = ["--no-correct"] if name == WANDERING else []  # the others stood still
    if name.endswith("jpeg"):  # polanalyser is given the stored values, and the frames unmoved
        flags += ["--linear", "--no-correct"]
    run("stokes", real_data / name, "-o", "maps.h5", "--no-pictures", *flags)
    with h5py.File("maps.h5") as maps:
        difference = np.moveaxis(maps["stokes"], 0, -1) - polanalyser.calcStokes(images, angles_rad)
    print(f"largest difference: {np.abs(difference).max() / full_scale:.1e} of full scale")
    assert np.abs(difference).max() < 1e-4 * full_scale


def test_real_wander_is_undone_by_default(run, real_data):
    def detail(angle_deg):
        image = cv2.imread(str(real_data / WANDERING / f"{angle_deg}_c.bmp"), cv2.IMREAD_GRAYSCALE)
        logs = np.log(image.astype(np.float32) + 5)
        return cv2.GaussianBlur(logs, (0, 0), 1.5) - cv2.GaussianBlur(logs, (0, 0), 8)

    start = np.eye(2, 3, dtype=np.float32)
    _, moved = cv2.findTransformECC(detail(0), detail(165), start, cv2.MOTION_TRANSLATION)
    run("stokes", real_data / WANDERING, "-o", "maps.h5", "--no-pictures")
    info = read_maps("maps.h5").info
    # The first and the last frame lie nearly opposite each other on the circle.
    assert 2 * info.corrections["movement_px"] == pytest.approx(np.hypot(*moved[:, 2]), rel=0.1)
    assert "wander" not in [finding.code for finding in info.findings]


def test_the_glass_beam_agrees_with_its_authors_azimuths(run, real_data):
    folder = real_data / "glass-beam-41-angles"
    lines = (folder / "MATR_AZ.DAT").read_text().splitlines()
    rows = [line.split()[1:] for line in lines if re.match(r"\s*\d+\s", line)]
    run("stokes", folder, "-o", "maps.h5", "--no-pictures")
    with h5py.File("maps.h5") as maps:
        aolp, dolp = maps["aolp"][::5, ::5], maps["dolp"][::5, ::5]
        usable = (maps["stokes"][0, ::5, ::5, 0] > 80) & (dolp > 0.2)
    errors = angle_error_deg(np.degrees(aolp), np.array(rows, float) + 90)[usable]
    print(f"median error: {np.median(errors):.2f}° over {len(errors)} points")
    assert len(errors) > 500
    assert np.median(errors) < 0.3


def test_the_shifted_bowl_is_aligned_and_the_mirror_is_kept(run, real_data):
    bowl, mirror = (
        run("stokes", real_data / name, "-o", f"{name}.h5", "--no-pictures", "--json")
        for name in ("bowl-4-angles-jpeg", "mirror-8-angles")
    )
    said = {finding["code"]: finding["message"] for finding in bowl["findings"]}
    assert "moved back by up to 3" in said["corrected"]  # whole cells correlate best at 36 px
    assert ("imbalance" in said, "wander" in said, mirror["verdict"]) == (True, False, "keep")
    assert bowl["applied"][0] == "sRGB curve undone"


def test_each_scene_in_the_sub_folders_agrees_with_polanalyser(run, real_data):
    polanalyser = pytest.importorskip("polanalyser")
    folder, angles_deg = real_data / "outdoors-in-subfolders", (0, 45, 90, 135)
    flags = "--all-scenes", "--no-correct", "--no-pictures", "--json"
    result = run("stokes", folder, "-o", "maps.h5", *flags)
    assert [scene["maps"] for scene in result["scenes"]] == ["maps-0_in.h5", "maps-4_in.h5"]
    images = [cv2.imread(str(folder / f"pol{a}/4_in_{a}.png"))[..., ::-1] for a in angles_deg]
    expected = polanalyser.calcStokes(images, np.radians(angles_deg))
    assert np.abs(np.moveaxis(read_maps("maps-4_in.h5").stokes, 0, -1) - expected).max() < 0.01
