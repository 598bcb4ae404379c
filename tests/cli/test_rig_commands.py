from pathlib import Path

import cv2
import h5py
import meshio
import numpy as np
import pytest
import tifffile
from helpers import small_rig, two_planes

from stokeslab.storage import Shot, read_maps, save_calibration

IDEAL = ("--focal-px", 200, "--baseline-m", 0.04, "--no-pictures")


@pytest.fixture
def views(run):
    names = ["gauche é.TIF", "m.png", "r.npy"]
    (left, middle, right), card = two_planes()
    tifffile.imwrite(names[0], left, photometric="rgb")
    cv2.imwrite(names[1], middle[..., ::-1])
    np.save(names[2], right)
    cv2.imwrite("d.pfm", np.where(card, 14, 6).astype(np.float32))
    return names


def test_from_a_burst_to_the_documented_maps(run):
    taken = run(
        "shot", "-o", "a.h5", "--simulate", "--size", 160, "--count", 2, "--pose", "up", "--json"
    )
    assert taken["shots"] == ["a-0001.h5", "a-0002.h5"]
    described = run("info", "a-0002.h5", "--json")
    assert (described["kind"], described["scene"]["pose"], described["simulated"]) == (
        "shot",
        "up",
        True,
    )
    result = run("reconstruct", "a-0002.h5", "-o", "maps.h5", "--tiff", "--ply", "a.ply", "--json")
    depth_m, valid = (read_maps("maps.h5").planes[name] for name in ("depth", "valid"))
    assert np.array_equal(meshio.read(result["points"]).points[:, 2], -depth_m[valid])
    assert result["capture_id"] == described["capture_id"]
    with h5py.File("maps.h5") as file:
        assert {name: data.shape for name, data in file.items()} == {
            "stokes": (3, 116, 160, 3),
            **dict.fromkeys(("normals", "fused_normals"), (116, 160, 3)),
            **dict.fromkeys(("dolp_error", "aolp_error"), (116, 160)),
            **dict.fromkeys(
                ("dolp", "aolp", "valid", "disparity", "depth", "confidence"), (116, 160)
            ),
        }
    assert all(Path(f"maps-pictures/{kind}normals.png").exists() for kind in ("", "fused_"))
    fused, points = read_maps("maps.h5").planes["fused_normals"], meshio.read(result["points"])
    assert np.array_equal(points.point_data["ny"], fused[valid][:, 1])
    assert b"nx, ny, nz: normals by stereo and polarization" in Path("a.ply").read_bytes()
    assert np.array_equal(tifffile.imread("maps-tiff/depth.tif"), read_maps("maps.h5").depth)
    assert "stokeslab reconstruct" in run("stokes", "a-0001.h5", "-o", "b.h5", exit_code=1).stderr
    save_calibration("other.json", small_rig(160, build=1).calibration())
    wrong = run(
        "reconstruct", "a-0001.h5", "-o", "b.h5", "--calibration", "other.json", exit_code=1
    )
    assert "made for the cameras SIM1-C" in wrong.stderr


@pytest.mark.parametrize("more", [(), ("--method", "PRIOR", "--disparity", "d.pfm")])
def test_three_images_of_any_kind(run, views, more):
    run("reconstruct", *views, "-o", "maps.h5", *IDEAL, *more)
    maps = read_maps("maps.h5")
    assert np.median(maps.dolp[32:64, 68:92]) == pytest.approx(np.hypot(0.3, 0.2), abs=0.005)
    assert maps.info.white_dn == 4095


def test_mistakes_are_named_and_leave_nothing(run, views):
    cv2.imwrite("small.png", np.zeros((20, 20, 3), np.uint16))
    Path("rig.json").write_text("[1, 2]")
    for words, cause in (
        ((*views,), "carry no calibration"),
        ((*views, "--focal-px", 200), "both --focal-px and --baseline-m"),
        ((*views, "--focal-px", 200, "--baseline-m", 40), "in metres"),
        ((*views, "--calibration", "rig.json"), "rig.json is damaged"),
        ((*views[:2], *IDEAL), "2 inputs"),
        ((*views[:2], "small.png", *IDEAL), "small.png is 20 × 20"),
        ((*views[:2], "none.png", *IDEAL), "none.png does not exist"),
        ((*views[::-1], *IDEAL), "wrong order"),
        ((*views, *IDEAL, "--method", "best"), "not a method"),
        ((*views, *IDEAL, "--disparity", "m.png"), "one plane of floats"),
    ):
        assert cause in run("reconstruct", *words, "-o", "maps.h5", exit_code=1).stderr
    assert "PySpin" in run("shot", "-o", "a.h5", "--serials", "1,2,3", exit_code=1).stderr
    assert not list(Path().glob("*.h5"))


def test_the_dark_level_holds_however_the_levels_are_given(run):
    run("shot", "-o", "a.h5", "--simulate", "--size", 128, "--exposure-us", 18000)
    shot, names = Shot("a.h5"), ["l.npy", "m.npy", "r.npy"]
    save_calibration("rig.json", shot.header.calibration)

    def dolp(*words):
        run("reconstruct", *words, "-o", "m.h5", "--method", "prior", "--no-pictures", "--force")
        return np.quantile(read_maps("m.h5").dolp, 0.2)

    def saved(change):
        for name, image in zip(names, shot.read_views().images, strict=True):
            np.save(name, change(image.astype(np.float32)))
        return *names, "--calibration", "rig.json", "--bayer", "RGGB"

    true = pytest.approx(dolp("a.h5"), abs=0.01)
    assert dolp("a.h5", "--white", 30000) == true
    assert dolp(*saved(lambda counts: counts)) == true
    assert read_maps("m.h5").info.black_dn == pytest.approx(1024, abs=30)
    assert dolp(*saved(lambda counts: counts), "--black", 3000) == true
    assert read_maps("m.h5").info.black_dn == pytest.approx(1024, abs=30)
    assert dolp(*saved(lambda counts: counts - 1020), "--black", 0) == true
    assert dolp(*saved(lambda counts: counts / 16)) == true
    assert "another bit depth" in str(read_maps("m.h5").info.findings)
    refused = run("reconstruct", "a.h5", "-o", "n.h5", "--white", 4095, exit_code=1)
    assert "another bit depth" in refused.stderr
