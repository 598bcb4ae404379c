"""Files that are damaged, edited, of an odd kind, or past the limits."""

import shutil
import struct
import zlib
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image

from stokeslab.core import InputError
from stokeslab.export.sets import open_set
from stokeslab.storage import open_stack
from stokeslab.storage.calibration_file import load_calibration
from stokeslab.storage.integrity import require_intact
from stokeslab.storage.maps_file import read_maps
from stokeslab.storage.outside.sources import read_image
from stokeslab.storage.project import Project
from stokeslab.storage.shot_file import open_capture

SAMPLES = Path(__file__).parents[1] / "samples"
GREY = np.random.default_rng(0).integers(0, 256, (24, 20), np.uint8)


def test_palettes_and_alpha_do_not_turn_grey_into_colour(tmp_path):
    Image.fromarray(GREY).convert("LA").save(tmp_path / "alpha.png")
    assert np.array_equal(read_image(tmp_path / "alpha.png"), GREY)
    indexed = Image.fromarray(255 - GREY)
    indexed.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    indexed.save(tmp_path / "grey.png")
    assert np.array_equal(read_image(tmp_path / "grey.png"), GREY)
    indexed.putpalette([part for level in range(256) for part in (level, 0, 255 - level)])
    for name in ("false.png", "false.bmp"):
        indexed.save(tmp_path / name)
        with pytest.raises(InputError, match="palette of colours"):
            read_image(tmp_path / name)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".pgm", ".tif"])
def test_a_small_file_that_claims_a_huge_image(tmp_path, suffix):
    path, side = tmp_path / f"a{suffix}", 20_000
    content = bytearray(cv2.imencode(suffix, GREY)[1])
    if suffix == ".png":
        content[16:24] = struct.pack(">II", side, side)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    elif suffix == ".jpg":
        struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, side, side)
    elif suffix == ".bmp":
        struct.pack_into("<II", content, 18, side, side)
    elif suffix == ".pgm":
        content = content.replace(b"20 24", b"20000 20000", 1)
    path.write_bytes(content)
    if suffix == ".tif":
        with tifffile.TiffFile(path, mode="r+") as tiff:
            for tag in ("ImageWidth", "ImageLength"):
                tiff.pages[0].tags[tag].overwrite(side)
    with pytest.raises(InputError, match="268 megapixels"):
        read_image(path)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".pgm", ".tif", ".npy"])
def test_a_mangled_header_is_read_or_refused(tmp_path, suffix):
    path, chance, refused = tmp_path / f"a{suffix}", np.random.default_rng(0), 0
    np.save(path, GREY) if suffix == ".npy" else path.write_bytes(cv2.imencode(suffix, GREY)[1])
    whole = np.fromfile(path, np.uint8)
    for _ in range(40):
        content = whole.copy()
        content[chance.integers(0, 60, 2)] = chance.choice([0, 57, 255], 2)
        content.tofile(path)
        try:
            assert read_image(path).ndim in (2, 3)
        except InputError as error:
            refused += path.name in error.cause
    assert refused


def test_too_many_frames(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((3601, 1, 1), np.uint8))
    with pytest.raises(InputError, match="more than 3600 frames"):
        open_stack(tmp_path / "a.npy")


@pytest.mark.parametrize(
    "sample, name, shape",
    [
        ("sweep-v1.h5", "done", (3,)),
        ("sweep-v1.h5", "frames", (4, 10**5, 10**5)),
        ("sweep-v1.h5", "log", (10**10,)),
        ("sweep-v1.h5", "rgb/frames", (1, 16, 15)),
        ("rig/shot-v1.h5", "left", (10**5, 10**5)),
        ("rig/shot-v1.h5", "frame_id", (2,)),
        ("sweep-v1.maps.h5", "stokes", (3, 10**5, 10**5, 3)),
        ("sweep-v1.maps.h5", "dolp", (16, 15)),
    ],
)
def test_datasets_that_do_not_fit_are_refused_unread(tmp_path, sample, name, shape):
    path = Path(shutil.copy(SAMPLES / sample, tmp_path))
    with h5py.File(path, "r+") as file:
        file.create_dataset(name, shape, file.pop(name).dtype, chunks=True)
    for read in (read_maps if "maps" in sample else open_capture, require_intact):
        with pytest.raises(InputError, match=r"damaged.*shape"):
            read(path)


@pytest.mark.parametrize(
    "edit, cause",
    [
        (lambda text: text.replace('"fx"', '"fx": 9, "fx"', 1), "sets 'fx' twice"),
        (lambda text: text.replace('"fx": ', '"fx": -', 1), r"cameras\.0\.fx"),
        (lambda text: text[:200], "restore it"),
        (lambda text: f"[{text}]", "holds no keys"),
        (lambda text: "[" * 100_000, "no JSON file"),
        (lambda text: text + " " * 2**23, "over 8 MB"),
    ],
)
def test_edited_calibrations(tmp_path, edit, cause):
    (tmp_path / "c.json").write_text(edit((SAMPLES / "rig/calibration-v1.json").read_text()))
    with pytest.raises(InputError, match=cause):
        load_calibration(tmp_path / "c.json")


def test_a_prefix_of_names_is_letters_and_never_a_path(tmp_path):
    project = Project.open(tmp_path)
    assert project.changed(name_prefix="cafe\u0301 杯_2").record.name_prefix.endswith("杯_2")
    for prefix in ("", "../up", "a\\b", "-a", "a\n", "<b>", "a" * 41):
        with pytest.raises(InputError, match="up to 40 letters"):
            project.changed(name_prefix=prefix)


@pytest.mark.parametrize("name", ["target", "stokes"])
@pytest.mark.parametrize(
    "edit", [np.ravel, lambda v: v[:-1], lambda v: v * np.nan, lambda v: v * 1j]
)
def test_a_set_whose_truth_was_replaced(tmp_path, name, edit):
    found = open_set(shutil.copytree(SAMPLES / "set-v1", tmp_path / "set"))
    path = found.folder / found.samples[0].files[name]
    np.save(path, edit(np.load(path)))
    with pytest.raises(InputError, match=path.name):
        found.read_truth(found.samples[0])
