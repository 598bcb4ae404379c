"""The same planted stack, saved as other labs save theirs."""

import cv2
import h5py
import numpy as np
import pytest
import tifffile
from helpers import angle_error_deg, malus_stack

from stokeslab.core import InputError
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import open_stack

ANGLES = (0, 45, 90, 135)
S0 = np.full((10, 12, 3), (30_000.0, 20_000.0, 10_000.0))
COLOUR = np.round(malus_stack(ANGLES, 0.6 * S0, 0.4 * S0, 25)).astype(np.uint16)
GREY = COLOUR[..., 0].copy()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "mesure é [1]").mkdir()
    return tmp_path / "mesure é [1]"


def save(path, image):
    image = image[..., [2, 1, 0, 3][: image.shape[2]]] if image.ndim == 3 else image
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1])


def save_all(folder, pattern, frames=GREY, labels=ANGLES):
    for label, frame in zip(labels, frames, strict=True):
        save(folder / pattern.format(label), frame)


def assert_planted(stack):
    maps = fit_stack(stack)
    assert maps.stokes[0] == pytest.approx(S0[..., : maps.stokes.shape[-1]], abs=2)
    assert maps.dolp == pytest.approx(0.4, abs=1e-3)
    assert angle_error_deg(np.degrees(maps.aolp), 25).max() < 0.05
    return maps


@pytest.mark.parametrize("suffix", [".png", ".TIF", ".tiff"])
@pytest.mark.parametrize("frames", [GREY, COLOUR], ids=["grey", "colour"])
def test_a_folder_with_stray_files(folder, suffix, frames):
    save_all(folder, "pol {}" + suffix, frames)
    save(folder / "preview.jpg", np.zeros((3, 3), np.uint8))
    for stray in ("Thumbs.db", f"._pol 0{suffix}"):
        (folder / stray).write_text("x")
    (folder / "old.png").mkdir()
    for angles_deg in (None, ANGLES):
        maps = assert_planted(open_stack(folder, angles_deg=angles_deg))
        assert (maps.info.files_left_out, maps.verdict) == (("preview.jpg", "Thumbs.db"), "keep")


def test_alpha_is_dropped_and_planar_tiffs_are_read(folder):
    save_all(folder, "{}.png", np.concatenate([COLOUR, COLOUR[..., :1]], -1))
    assert_planted(open_stack(folder))
    for angle, frame in zip(ANGLES, COLOUR, strict=True):
        planes = np.moveaxis(frame, -1, 0)
        tifffile.imwrite(
            folder / f"{angle}.tif", planes, photometric="rgb", planarconfig="separate"
        )
    assert_planted(open_stack(folder, glob="*.TIF"))


@pytest.mark.parametrize(
    "frames, options",
    [
        (GREY, {"photometric": "minisblack"}),
        (GREY, {"photometric": "minisblack", "compression": "lzw", "byteorder": ">"}),
        (GREY, {"imagej": True, "truncate": True, "metadata": {"axes": "TYX"}}),
        (GREY, {"photometric": "rgb", "planarconfig": "separate"}),
        (COLOUR, {"photometric": "rgb"}),
    ],
)
def test_multi_page_tiffs(folder, frames, options):
    tifffile.imwrite(folder / "stack.tif", frames, **options)
    assert_planted(open_stack(folder / "stack.tif", angles_deg=ANGLES))


@pytest.mark.parametrize(
    "frames",
    [GREY, GREY[..., None], COLOUR.astype(float), np.asfortranarray(COLOUR), GREY.astype(">i4")],
)
def test_numpy_stacks(folder, frames):
    np.save(folder / "stack.npy", frames)
    assert_planted(open_stack(folder / "stack.npy", angles_deg=ANGLES))


def test_given_angles_follow_natural_order_and_counters_need_them(folder):
    save_all(folder, "img{}.png", labels=(8, 9, 10, 11))
    with pytest.raises(InputError, match="one angle for each image"):
        open_stack(folder)
    assert_planted(open_stack(folder, angles_deg=ANGLES))


def test_given_angles_that_contradict_the_names_are_flagged(folder):
    save_all(folder, "{}.png")
    (finding,) = open_stack(folder, angles_deg=(0, 135, 45, 90)).info.findings
    assert "45.png was given 135°" in finding.message


def test_gamma_is_flagged_and_can_be_undone(folder):
    encoded = np.round(255 * (1.055 * (COLOUR / 30_000) ** (1 / 2.4) - 0.055)).astype(np.uint8)
    save_all(folder, "{}.png", encoded)
    plain, undone = (fit_stack(open_stack(folder, undo_srgb=undo)) for undo in (False, True))
    assert (plain.verdict, plain.info.findings[0].code, undone.verdict) == (
        "check",
        "gamma",
        "keep",
    )
    assert plain.dolp.mean() < 0.25
    assert undone.dolp.mean() == pytest.approx(0.4, abs=0.01)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp"])
def test_a_cut_image_is_named(folder, suffix):
    save_all(
        folder, "{}" + suffix, np.random.default_rng(0).integers(0, 255, (4, 60, 60), np.uint8)
    )
    cut = folder / f"90{suffix}"
    cut.write_bytes(cut.read_bytes()[:1500])
    with pytest.raises(InputError, match=f"90{suffix} is cut short"):
        fit_stack(open_stack(folder))


@pytest.mark.parametrize("odd", [GREY[0, :5], COLOUR[0], GREY[0].astype(np.uint8)])
def test_mixed_images_are_named(folder, odd):
    save_all(folder, "{}.png")
    save(folder / "90.png", odd)
    with pytest.raises(InputError, match=r"differ in size or type.*90\.png"):
        fit_stack(open_stack(folder))


def test_other_bad_stacks_are_named(folder):
    def refused(path, cause, **options):
        with pytest.raises(InputError, match=cause):
            fit_stack(open_stack(path, **options))

    refused(folder, "holds no images")
    refused(folder / "absent", "does not exist")
    save_all(folder, "{}.png", COLOUR)
    refused(folder, "3 angles were given for the 4 images", angles_deg=(0, 60, 120))
    refused(folder, "2 distinct", angles_deg=(0, 90, 180, 270))
    refused(folder, "not Bayer mosaics", bayer="RGGB")
    refused(folder, "finite", black_dn=float("nan"))
    refused(folder / "0.png", "not a stack")
    np.save(folder / "flat.npy", GREY[0])
    refused(folder / "flat.npy", "shape")
    np.save(folder / "cut.npy", GREY)
    refused(folder / "cut.npy", "are unknown: its frames have no names. Give one angle for each")
    (folder / "cut.npy").write_bytes((folder / "cut.npy").read_bytes()[:-9])
    refused(folder / "cut.npy", "cut short", angles_deg=ANGLES)
    tifffile.imwrite(folder / "negative.tif", GREY, photometric="miniswhite")
    refused(folder / "negative.tif", "miniswhite", angles_deg=ANGLES)
    tifffile.imwrite(folder / "hyper.tif", np.moveaxis(COLOUR, -1, 1), imagej=True)
    assert_planted(open_stack(folder / "hyper.tif", angles_deg=ANGLES))
    (folder / "hyper.tif").write_bytes((folder / "hyper.tif").read_bytes()[:6])
    refused(folder / "hyper.tif", "cut short", angles_deg=ANGLES)
    h5py.File(folder / "foreign.h5", "w").close()
    refused(folder / "foreign.h5", "holds no stack of images")
    (folder / "text.h5").write_text("hello")
    refused(folder / "text.h5", "not HDF5")


def test_the_black_of_srgb_images_is_decoded_with_them(tmp_path):
    light = 0.013 + 0.3 * (1 + 0.4 * np.cos(2 * np.radians([0, 45, 90, 135])))
    codes = np.round(255 * (1.055 * light ** (1 / 2.4) - 0.055))
    np.save(tmp_path / "a.npy", np.uint8(codes[:, None, None] * np.ones((4, 8, 8))))
    angles_deg = 0, 45, 90, 135
    stack = open_stack(tmp_path / "a.npy", angles_deg=angles_deg, undo_srgb=True, black_dn=30)
    assert fit_stack(stack).dolp.mean() == pytest.approx(0.4, abs=0.008)
