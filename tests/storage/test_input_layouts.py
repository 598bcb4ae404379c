"""One planted stack in sub-folders, in arrays, with repeats, and with its angles in a file."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
from helpers import malus_stack

from stokeslab.core import InputError
from stokeslab.storage import OpenChoiceError, open_stack, preview_stack
from stokeslab.storage.outside.angle_file import read_angle_file

ANGLES = (0, 45, 90, 135)


def scene(seed, shape=(16, 24)):
    s0 = np.kron(np.random.default_rng(seed).uniform(1000, 4000, (2, 3)), np.ones((8, 8)))
    s0 = s0[: shape[0], : shape[1]]
    return np.uint16(malus_stack(ANGLES, 0.6 * s0, 0.4 * s0, 25))


CUP, BOWL = scene(0), scene(1)
COLOUR = np.stack([CUP, CUP // 2, CUP // 3], -1)
AGAIN = CUP + np.random.default_rng(0).integers(0, 20, CUP.shape, np.uint16)


def save(folder, pattern, frames, first=0):
    for index, (angle, frame) in enumerate(zip(ANGLES, frames, strict=True)):
        path = folder / pattern.format(a=angle, n=first + 2 * index)
        path.parent.mkdir(exist_ok=True)
        if path.suffix == ".npy":
            np.save(path, frame)
        elif path.suffix == ".mat":
            scipy.io.savemat(path, {"image": frame, "K": np.eye(3)})
        else:
            tifffile.imwrite(path, frame)


def assert_read(path, frames=CUP, angles_deg=ANGLES, /, **options):
    stack = open_stack(path, **options)
    assert stack.info.angles_deg == pytest.approx(tuple(angles_deg))
    assert np.array_equal([stack.read_frame(index) for index in range(len(frames))], frames)
    return stack.info


def choices_of(path, **options):
    with pytest.raises(OpenChoiceError) as raised:
        open_stack(path, **options)
    assert all(value in raised.value.cause for value in raised.value.values)
    return raised.value.field, raised.value.values


@pytest.mark.parametrize(
    "pattern", ["pol{a:03}/cup.tif", "{a}.0°/IMG_{n:04}.TIF", "I{a}/x.npy", "p_{a}.npy", "{a}.mat"]
)
def test_a_sub_folder_or_an_array_file_for_each_angle(tmp_path, pattern):
    save(tmp_path, pattern, CUP)
    (tmp_path / "rgb").mkdir()
    tifffile.imwrite(tmp_path / "rgb/cup.tif", BOWL[0])
    assert assert_read(tmp_path).findings == ()
    assert_read(tmp_path, CUP, (5, 50, 95, 140), angles="5:185:45")


@pytest.mark.parametrize(
    "pattern, names, scenes",
    [
        ("{a}/S.tif", ("cup", "Bowl"), ("cup", "bowl")),
        ("pol{a}/S_in_{a}.tif", ("0", "45"), ("0_in", "45_in")),
        ("pol{a}/{a}deg_S.tif", ("0", "1"), ("0", "1")),
        ("S/pol_{a}.tif", ("cup", "bowl"), ("cup", "bowl")),
        ("S_{a}.tif", ("cup", "bowl"), ("cup", "bowl")),
        ("{a}_S.tif", ("1", "2"), ("1", "2")),
    ],
)
def test_several_scenes_are_named_and_each_can_be_chosen(tmp_path, pattern, names, scenes):
    for name, frames in zip(names, (CUP, BOWL), strict=True):
        save(tmp_path, pattern.replace("S", name), frames)
    field, values = choices_of(tmp_path)
    assert (field, set(values)) == ("scene", set(scenes))
    assert assert_read(tmp_path, scene=names[0]).files_left_out == ()
    assert_read(tmp_path, BOWL, scene=names[1].upper(), angles_deg=ANGLES)
    assert len(open_stack(tmp_path, repeats=True).info.angles_deg) == 8
    with pytest.raises(InputError, match="'mug' does not name one of the scenes"):
        open_stack(tmp_path, scene="mug")


@pytest.mark.parametrize(
    "pattern",
    ["angle_{a}_sample_R.tif", "{a}_R.tif", "{a}/R.tif", "{a}/IMG_{n}.tif", "{n:02}_pol{a}.tif"],
)
def test_repeats_are_all_fitted(tmp_path, pattern):
    for repeat, frames in enumerate((CUP, AGAIN)):
        save(tmp_path, pattern.replace("R", str(repeat)), frames, repeat)
    both = np.stack([CUP, AGAIN], 1).reshape(8, 16, 24)
    assert "8 images at 4 angles" in assert_read(tmp_path, both, np.repeat(ANGLES, 2)).applied[0]
    assert_read(tmp_path, both, np.repeat((1, 46, 91, 136), 2), angles="1,46,91,136")


def test_repeats_as_pages_and_as_a_run_of_counted_files(tmp_path):
    both = np.stack([CUP, AGAIN], 1)
    save(tmp_path, "pages/{a}.tif", both)
    assert_read(tmp_path / "pages", both.reshape(8, 16, 24), np.repeat(ANGLES, 2))
    for repeat, frames in enumerate((CUP, AGAIN)):
        save(tmp_path, "run/img{n}.tif", frames, repeat)
    with pytest.raises(InputError, match=r"4 angles were given for the 8 images.*repeats"):
        open_stack(tmp_path / "run", angles_deg=ANGLES)
    options = {"angles_deg": ANGLES, "repeats": True}
    assert_read(tmp_path / "run", both.reshape(8, 16, 24), np.repeat(ANGLES, 2), **options)


def save_arrays(path, arrays):
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    elif path.name == "v5.mat":
        scipy.io.savemat(path, arrays, do_compression=True)
    else:
        is_matlab = path.suffix == ".mat"
        with h5py.File(path, "w", userblock_size=512 * is_matlab) as file:
            for name, values in arrays.items():
                file[name] = np.transpose(values) if is_matlab else values
    return path


FILES = ["a.npz", "v5.mat", "v73.mat", "a.h5"]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "frames, axes",
    [(CUP, (0, 1, 2)), (CUP, (1, 2, 0)), (COLOUR, (1, 2, 3, 0)), (COLOUR, (0, 3, 1, 2))],
)
def test_the_axis_of_the_angles_is_found(tmp_path, name, frames, axes):
    arrays = {"images": frames.transpose(axes), "mask": CUP[0], "theta": np.radians(ANGLES)}
    path = save_arrays(tmp_path / name, arrays)
    assert "angles from the array theta, in radians" in assert_read(path, frames).applied
    assert_read(path, frames, (0, 10, 20, 30), angles="0:40:10")


@pytest.mark.parametrize("name", FILES)
def test_an_array_for_each_angle_and_a_choice_of_arrays(tmp_path, name):
    named = {f"I{angle}": frame for angle, frame in zip(ANGLES, COLOUR, strict=True)}
    assert_read(save_arrays(tmp_path / name, named), COLOUR)
    path = save_arrays(tmp_path / name, {"bowl": BOWL, "cup": CUP, "rgb": COLOUR[0]})
    assert choices_of(path, angles_deg=ANGLES) == ("array", ("bowl", "cup"))
    assert_read(path, angles_deg=ANGLES, array="cup")


def test_matlabs_cells_and_structs_and_hdf5s_attributes(tmp_path):
    cells = np.empty(4, object)
    cells[:] = list(CUP)
    assert_read(save_arrays(tmp_path / "v5.mat", {"run": {"frames": cells, "theta": ANGLES}}))
    with h5py.File(tmp_path / "v73.mat", "w") as file:
        frames = [file.create_dataset(f"#refs#/{9 - n}", data=CUP[n].T).ref for n in range(4)]
        file["frames"] = np.array([frames], h5py.ref_dtype)
    assert_read(tmp_path / "v73.mat", angles_deg=ANGLES)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("scan/data", data=CUP).attrs["angles"] = ANGLES
    assert_read(tmp_path / "a.h5")


def test_an_open_axis_is_named(tmp_path):
    narrow = scene(0, (16, 4))
    np.save(path := tmp_path / "a.npy", narrow.transpose(1, 2, 0).swapaxes(0, 1))
    assert choices_of(path, angles_deg=ANGLES) == ("angle_axis", ("0", "2"))
    assert_read(path, narrow.swapaxes(1, 2), angles_deg=ANGLES, angle_axis=-1)
    with pytest.raises(InputError, match="3 angles were given for the 4 images"):
        open_stack(path, angles="0,60,120", angle_axis=0)
    tifffile.imwrite(path := tmp_path / "a.tif", np.stack([BOWL, CUP], 1), imagej=True)
    assert choices_of(path, angles_deg=ANGLES) == ("scene", ("0", "1"))
    assert_read(path, angles_deg=ANGLES, scene="1")
    assert_read(path, [*BOWL, *CUP], ANGLES * 2, angles_deg=ANGLES, repeats=True)
    for photometric in ("rgb", "minisblack"):
        tifffile.imwrite(path, CUP.transpose(1, 2, 0), photometric=photometric)
        assert_read(path, angles_deg=ANGLES)


def test_a_range_takes_its_end_only_for_one_image_more(tmp_path):
    save(tmp_path, "in/img{n}.tif", CUP)
    np.save(tmp_path / "a.npy", CUP.transpose(1, 2, 0))
    for path in (tmp_path / "in", tmp_path / "a.npy"):
        (finding,) = assert_read(path, angles="0:135:45").findings
        assert (finding.severity, "STOP" in finding.message) == ("check", True)
        with pytest.raises(InputError, match="3 angles were given for the 4 images"):
            open_stack(path, angles="0:130:45")


@pytest.mark.parametrize(
    "text",
    [
        "0\n22.5\n90\n135",
        "\ufeff0°\r\n22,5°\r\n\r\n90°\r\n135°\r\n",
        "0,0\n22,5\n90,0\n135,0\n",
        "[0, 22.5, 90, 135]",
        "angles: 0 22.5 90 135",
        "[\n 0,\n 22.5,\n 90,\n 135\n]",
        "# angle\n0.0e+00\n2.25e+01 # again\n9.0e+01\n1.35e+02\n",
        "Run 3 of 5 May\n\nAngle (deg)\n0\n22.5\n90\n135\n",
        "1,0\n2,22.5\n3,90\n4,135",
        "1  0\n2  22,5\n3  90\n4  135",
        "frame;Winkel;time\n2;22,5;7,1\n1;0;3,2\n3;90;9\n4;135;12\n",
        "target angle\tactual angle\n0\t0\n22\t22.5\n90\t90\n135\t135\n",
        ',"angle_rad","power"\n0,0,5.1\n1,0.39269908,4\n2,1.57079633,3\n3,2.35619449,4\n',
    ],
)
def test_angle_files_as_people_write_them(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_angle_file(tmp_path / "a.txt").degrees == pytest.approx((0, 22.5, 90, 135))


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "holds no angles"),
        ("0\n4S\n90\n135", "Line 2 .*'4S'"),
        ("file,angle\na1.tif,N/A\na2.tif,45\na3.tif,90", "Line 2"),
        ("frame,angle\n1,\n2,45\n3,90\n4,135", "Line 2"),
        ("0,0\n45,44\n90,91", "could be decimal marks"),
        ("0 5.1\n45 4.2\n90 3.3", "column 1, column 2"),
    ],
)
def test_unclear_angle_files_are_refused(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_angle_file(tmp_path / "a.txt")


def test_an_angle_file_may_name_the_images_and_lie_beside_them(tmp_path):
    save(tmp_path, "img{n}.tif", CUP)
    lines = "file,angle\nimg6.tif,135\nC:\\data\\IMG0.TIF,0\nimg2,45\nimg4.tif,90\n"
    (tmp_path / "angles.csv").write_text(lines)
    assert assert_read(tmp_path).applied == ("angles from angles.csv",)
    (tmp_path / "angles.csv").write_text(lines.replace("img2", "img3"))
    with pytest.raises(InputError, match="names img3, which is not in"):
        open_stack(tmp_path, angles=str(tmp_path / "angles.csv"))


@pytest.mark.parametrize("pattern", ["p{a}.FITS", "{a}/x.fits", "p{a}.raw", "{a}.avi", "{a}.xyz"])
def test_what_is_not_read_is_named(tmp_path, pattern):
    save(tmp_path, pattern, CUP)
    (tmp_path / "notes.txt").touch()
    suffix = pattern[pattern.index(".") :].lower()
    for path in (tmp_path, tmp_path / pattern.format(a=0)):
        with pytest.raises(InputError, match=rf"\{suffix} file.*does not read"):
            open_stack(path)


def test_a_note_in_a_folder_above_the_stack_is_not_taken_for_it(tmp_path):
    (tmp_path / "cup").mkdir()
    save(tmp_path, "cup/{a}/x.tif", CUP)
    (tmp_path / "notes.json").touch()
    with pytest.raises(InputError, match=r"holds no images.*one sub-folder, for each angle"):
        open_stack(tmp_path)


def test_a_scene_that_lacks_an_angle_is_doubted(tmp_path):
    save(tmp_path, "pol{a}/cup.tif", CUP)
    save(tmp_path, "pol{a}/bowl.tif", BOWL)
    (tmp_path / "pol90/cup.tif").rename(tmp_path / "pol90/cpu.tif")
    info = open_stack(tmp_path, scene="cup").info
    assert "no image at 90°" in info.findings[0].message
    assert info.files_left_out == ("pol90/cpu.tif",)
    assert_read(tmp_path, BOWL, glob="pol*/bowl.*")


def test_our_own_files_in_a_folder_are_no_images(tmp_path):
    shutil.copy(Path(__file__).parents[1] / "samples/sweep-v1.h5", tmp_path)
    with pytest.raises(InputError, match=r"holds no images.*one capture"):
        open_stack(tmp_path, angles_deg=ANGLES)


def test_a_preview_gives_the_choices_and_what_is_missing(tmp_path):
    save(tmp_path, "pol{a}/cup.tif", CUP)
    save(tmp_path, "pol{a}/bowl.tif", BOWL)
    preview = preview_stack(tmp_path / "pol45/cup.tif")
    assert (preview.path, preview.choices) == (tmp_path, {"scene": ("bowl", "cup")})
    assert preview.images == {f"pol{angle}/cup.tif": angle for angle in ANGLES}
    assert (preview.info.applied, preview.frame_shape) == (("scene cup",), (16, 24))
    preview = preview_stack(save_arrays(tmp_path / "a.h5", {"cup": CUP, "bowl": BOWL}))
    assert (preview.choices, preview.options.array) == ({"array": ("bowl", "cup")}, "bowl")
    assert "angles" in preview.problem.cause
    typed = dict(zip(preview.used[1:], ANGLES[1:], strict=True))
    assert_read(preview.path, BOWL[1:], ANGLES[1:], options=preview.options, images=typed)
