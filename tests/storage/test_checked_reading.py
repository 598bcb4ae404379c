"""Every reader holds a file to its checksums, and calls it damaged only if it is."""

import shutil
from pathlib import Path

import cv2
import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image

from stokeslab.core import InputError
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import Capture, Shot, open_stack, read_maps
from stokeslab.storage.capture_reader import salvaging
from stokeslab.storage.integrity import require_intact
from stokeslab.storage.outside.sources import read_image

SAMPLES = Path(__file__).parents[1] / "samples"
SWEEP, MAPS, SHOT = "sweep-v1.h5", "sweep-v1.maps.h5", "rig/shot-v1.h5"


def with_flipped_bit(sample, folder, dataset):
    path = Path(shutil.copy(SAMPLES / sample, folder))
    with h5py.File(path) as file:
        offset = file[dataset].id.get_offset()
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    "sample, dataset, read",
    [
        (SWEEP, "frames", lambda path: Capture(path).read_frame(0)),
        (SWEEP, "reached_deg", lambda path: Capture(path).read_frame(0)),
        (SWEEP, "done", Capture),
        (SWEEP, "frames", lambda path: Capture(path).read_window(slice(2), slice(2))),
        (SWEEP, "frames", lambda path: fit_stack(open_stack(path))),
        (SWEEP, "repeat/frames", lambda path: Capture(path).read_repeat()),
        (SHOT, "left", lambda path: Shot(path).read_views()),
        (SHOT, "exposure_us", Shot),
        (MAPS, "dolp", read_maps),
        (MAPS, "stokes", lambda path: read_maps(path, 2)),
    ],
)
def test_a_flipped_bit_is_refused(tmp_path, sample, dataset, read):
    read(SAMPLES / sample)
    with pytest.raises(InputError, match=f"{Path(sample).name} is damaged"):
        read(with_flipped_bit(sample, tmp_path, dataset))


def test_a_retaken_rgb_frame_and_a_header_are_checked(tmp_path):
    path = Path(shutil.copy(SAMPLES / SWEEP, tmp_path))
    with_flipped_bit("sweep-v1.rgb.h5", tmp_path, "rgb/frames")
    with pytest.raises(InputError, match=r"rgb\.h5 is damaged: the RGB frame"):
        Capture(path).read_rgb()
    with h5py.File(path, "r+") as file:
        file.attrs["created_utc"] = "2001-01-01T00:00:00+00:00"
    with pytest.raises(InputError, match="its attributes changed"):
        Capture(path)


def test_what_a_damaged_sweep_still_holds_can_be_had(tmp_path):
    path, sound = with_flipped_bit(SWEEP, tmp_path, "frames"), Capture(SAMPLES / SWEEP)
    assert np.count_nonzero(Capture(path, verify=False).read_frame(0) != sound.read_frame(0)) == 1
    np.testing.assert_array_equal(Capture(path).read_frame(1), sound.read_frame(1))
    salvaged = Capture.salvaged(path)
    assert salvaged.info.angles_deg == sound.info.angles_deg[1:]
    assert [(one.code, one.severity) for one in salvaged.info.findings] == [("damaged", "retake")]


def test_a_sweep_is_salvaged_only_once_a_frame_fails_in_the_fit(tmp_path):
    path, sound = Path(shutil.copy(SAMPLES / SWEEP, tmp_path)), Capture(SAMPLES / SWEEP)
    attempts = []

    def fit(capture):
        attempts.append(capture.frames_done)
        return fit_stack(capture)

    assert "damaged" not in {one.code for one in salvaging(path, fit).info.findings}
    with h5py.File(path, "r+") as file:
        file["frames"][-1, 0, 0] ^= 1
    maps = salvaging(path, fit)
    assert attempts == [sound.frames_done, sound.frames_done, sound.frames_done - 1]
    assert maps.info.angles_deg == sound.info.angles_deg[:-1]
    assert "damaged" in {one.code for one in maps.info.findings}


@pytest.mark.parametrize("verify", [True, False])
def test_frames_are_still_found_once_their_file_is_compressed(tmp_path, verify):
    path = Path(shutil.copy(SAMPLES / SWEEP, tmp_path))
    capture = Capture(path, verify=verify)
    frames = [capture.read_frame(index) for index in range(capture.frames_done)]
    with h5py.File(path) as old, h5py.File(tmp_path / "new.h5", "w") as new:
        np.testing.assert_array_equal(frames, old["frames"])
        new.attrs.update(old.attrs)
        new.create_dataset("frames", data=frames, compression="gzip")
        for name in set(old) - {"frames"}:
            old.copy(name, new)
    (tmp_path / "new.h5").replace(path)
    for index in (1, 2):
        np.testing.assert_array_equal(capture.read_frame(index), frames[index])


def test_what_a_user_adds_is_no_damage(tmp_path):
    path = Path(shutil.copy(SAMPLES / MAPS, tmp_path))
    with h5py.File(path, "r+") as file:
        file["mask"], file.attrs["note"] = np.ones(3), "mine"
    require_intact(path)
    np.testing.assert_array_equal(read_maps(path).dolp, read_maps(SAMPLES / MAPS).dolp)


@pytest.mark.parametrize(
    "options", [{"mode": "r"}, {"mode": "r", "locking": False}, {"mode": "r+", "locking": False}]
)
def test_a_file_that_this_process_has_open_is_sound(tmp_path, options):
    path = Path(shutil.copy(SAMPLES / SWEEP, tmp_path))
    with h5py.File(path, **options) as file:
        np.testing.assert_array_equal(Capture(path).read_frame(0), file["frames"][0])
        assert require_intact(path) >= len(file["frames"])


def test_a_file_that_is_open_for_writing_is_read_or_said_to_be_in_use(tmp_path):
    path = Path(shutil.copy(SAMPLES / MAPS, tmp_path))
    with h5py.File(path, "r+") as file:
        file["mask"] = np.ones(3)
        try:
            outcome = str(read_maps(path).dolp.shape == file["dolp"].shape)
        except InputError as error:  # on Windows, HDF5's lock bars every reader
            outcome = str(error)
    assert outcome == "True" or ("program" in outcome and "damaged" not in outcome)


@pytest.mark.parametrize("shape", [(64, 48), (64, 48, 3)])
def test_a_jpeg_whose_decoder_complains_is_refused(tmp_path, shape):
    path = tmp_path / "a.jpg"
    content = cv2.imencode(".jpg", np.random.default_rng(0).integers(0, 256, shape, np.uint8))[1]
    path.write_bytes(content.tobytes() + b"a camera's trailer")
    decoded = cv2.imdecode(content, cv2.IMREAD_UNCHANGED)
    np.testing.assert_allclose(read_image(path), np.flip(decoded, range(2, len(shape))), atol=1)
    half = len(content) // 2
    for spoiled in (np.delete(content, range(half, half + 400)), content[:half]):
        path.write_bytes(spoiled.tobytes())
        with pytest.raises(InputError, match=r"a\.jpg"):
            read_image(path)


@pytest.mark.parametrize("shape", [(64, 48), (64, 48, 3)])
@pytest.mark.parametrize(
    "save",
    [
        lambda path, image: Image.fromarray(image).save(path, compression="jpeg"),
        lambda path, image: tifffile.imwrite(path, image, compression="jpeg", tile=(32, 32)),
    ],
)
def test_so_is_a_jpeg_inside_a_tiff(tmp_path, shape, save):
    path = tmp_path / "a.tif"
    save(path, np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    np.testing.assert_array_equal(read_image(path), tifffile.imread(path))
    with tifffile.TiffFile(path) as tiff:
        end = tiff.pages.first.dataoffsets[0] + tiff.pages.first.databytecounts[0]
    content = bytearray(path.read_bytes())
    content[end - 100 : end - 98] = b"\xff\xd9"
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"a\.tif is cut short or damaged"):
        read_image(path)
