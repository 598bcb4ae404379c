"""What a file states about its values is used: curve, exposure, levels, pattern and orientation."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from helpers import angle_error_deg, malus_stack
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from PIL.TiffImagePlugin import IFDRational

from stokeslab.core import InputError
from stokeslab.reconstruction import fit_stack
from stokeslab.storage import open_stack, read_maps, read_views, write_maps

ANGLES = (0, 45, 90, 135)
S0 = np.full((32, 48), 0.6)
LIGHT = malus_stack(ANGLES, 0.6 * S0, 0.4 * S0, 25)
"""(4, H, W), as shares of the full scale."""
TIME, F_NUMBER, ISO = 33434, 33437, 34855


def srgb_codes(light):
    return np.uint8(np.round(255 * (1.055 * np.minimum(light, 1) ** (1 / 2.4) - 0.055)))


def exif_of(tags=None, orientation=1):
    exif = Image.Exif()
    exif[274] = orientation
    exif[34665] = tags or {}
    return exif


def planted_maps(path, tolerance=0.01, **options):
    maps = fit_stack(open_stack(path, **options), correct=False)
    assert maps.valid.any()
    assert maps.dolp[maps.valid] == pytest.approx(0.4, abs=tolerance)
    assert angle_error_deg(np.degrees(maps.aolp[maps.valid]), 25).max() < 1
    return maps


def png_chunk(name, content):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(name, content)
    return {"pnginfo": chunks}


SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize(
    "suffix, gamma, stated, applied",
    [
        ("jpg", None, {}, "sRGB curve undone"),
        ("png", None, png_chunk(b"sRGB", b"\0"), "sRGB curve undone"),
        ("png", None, {"exif": exif_of({40961: 1})}, "sRGB curve undone"),
        ("tif", None, {"icc_profile": SRGB_PROFILE}, "sRGB curve undone"),
        ("png", 1.6, png_chunk(b"gAMA", (62_500).to_bytes(4, "big")), "gamma 1.6 undone"),
        ("png", 1, png_chunk(b"gAMA", (100_000).to_bytes(4, "big")), ""),
        ("jpg", 1, {"icc_profile": imagecodecs.cms_profile("gray", gamma=1.0)}, ""),
        (
            "tif",
            1.8,
            {"icc_profile": imagecodecs.cms_profile("gray", gamma=1.8)},
            "colour profile's curve undone",
        ),
    ],
)
def test_a_stated_curve_is_undone(tmp_path, suffix, gamma, stated, applied):
    codes = np.uint8(np.round(255 * LIGHT ** (1 / gamma))) if gamma else srgb_codes(LIGHT)
    for angle, image in zip(ANGLES, codes, strict=True):
        Image.fromarray(image).save(tmp_path / f"{angle}.{suffix}", **stated)
    write_maps(tmp_path / "maps.h5", planted_maps(tmp_path))
    assert "".join(read_maps(tmp_path / "maps.h5").info.applied) == applied
    assert np.array_equal(open_stack(tmp_path, linear=True).read_frame(1), codes[1])
    with pytest.raises(InputError, match="both sRGB and linear"):
        open_stack(tmp_path, linear=True, undo_srgb=True)


def save_jpegs(folder, frames, tags):
    for angle, light, own in zip(ANGLES, frames, tags, strict=True):
        image = Image.fromarray(srgb_codes(light))
        image.save(folder / f"pol_{angle}.jpg", exif=exif_of(own), quality=100)


def test_time_iso_and_aperture_are_undone_and_each_frame_clips_by_itself(tmp_path):
    settings = [(100, 100, 4), (50, 100, 4), (100, 400, 4), (100, 100, 2.8)]
    tags = [{TIME: IFDRational(1, t), ISO: iso, F_NUMBER: f} for t, iso, f in settings]
    frames = LIGHT * np.reshape([1, 2, 4, 2.04], (4, 1, 1))
    frames[:, :8] *= 1.32  # which clips in the second frame alone, at half the first one's white
    save_jpegs(tmp_path, frames, tags)
    maps = planted_maps(tmp_path)
    assert not maps.valid[:8].any()
    assert maps.valid[8:].all()
    assert "(0.01 to 0.02 s, ISO 100 to 400, f/2.8 to f/4)" in maps.info.applied[-1]
    assert open_stack(tmp_path, same_exposure=True).info.applied == ("sRGB curve undone",)


def test_an_exposure_that_only_some_files_state(tmp_path):
    save_jpegs(tmp_path, LIGHT, [{TIME: 0.01}, {TIME: 0.02}, {}, {TIME: 0.01}])
    with pytest.raises(InputError, match=r"exposure time differs.*not stated for pol_90\.jpg"):
        open_stack(tmp_path)
    save_jpegs(tmp_path, LIGHT, [{TIME: 0.01}, {TIME: 0.01}, {}, {TIME: 0.01}])
    assert planted_maps(tmp_path).verdict == "check"


def test_the_white_of_scaled_frames_is_found_before_they_are_scaled(tmp_path):
    for angle, light, time_ms in zip(ANGLES, LIGHT, (10, 20, 40, 20), strict=True):
        counts = light * 409.5 * time_ms
        counts[:8] *= 1.32
        tag = TIME, "2I", 1, (time_ms, 1000)
        tifffile.imwrite(
            tmp_path / f"{angle}.tif", np.uint16(counts.clip(0, 4095)), extratags=[tag]
        )
    maps = planted_maps(tmp_path)
    assert (maps.info.white_dn, maps.valid[:8].any(), maps.valid[8:].all()) == (4095, False, True)


def save_raw(path, light, blacks_dn, time_ms=10, orientation=1, is_dng=True):
    """A GRBG sensor that sees red twice and blue half as bright as green."""
    cells = len(light) // 2, light.shape[1] // 2
    colour, black_dn = (np.tile(np.reshape(v, (2, 2)), cells) for v in ([1, 2, 0.5, 1], blacks_dn))
    tags = [
        (274, "H", 1, orientation),
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (1, 0, 2, 1)),
        (TIME, "2I", 1, (time_ms, 1000)),
        (50713, "H", 2, (2, 2)),
        (50714, "2I", 4, [part for level in blacks_dn for part in (2 * level, 2)]),
        (50717, "H", 1, 3900),
        *[(50706, "B", 4, (1, 4, 0, 0))] * is_dng,
    ]
    counts = np.uint16(np.round(light * colour * 150 * time_ms + black_dn))
    tifffile.imwrite(path, counts, photometric="cfa", extratags=tags, metadata=None)


@pytest.mark.parametrize(
    "suffix, is_dng, orientation", [("DNG", True, 6), ("tif", True, 8), ("tif", False, 3)]
)
def test_raw_files_give_pattern_levels_and_exposure(tmp_path, suffix, is_dng, orientation):
    for angle, light, time_ms in zip(ANGLES, LIGHT, (10, 10, 20, 15), strict=True):
        blacks_dn = [250 + time_ms, 200, 300, 256]
        save_raw(tmp_path / f"{angle}.{suffix}", light, blacks_dn, time_ms, orientation, is_dng)
        Image.new("RGB", (8, 8)).save(tmp_path / f"{angle}.jpg")
    maps = planted_maps(tmp_path, 0.003)
    assert maps.dolp.shape == ((32, 48) if orientation == 3 else (48, 32))
    assert maps.stokes[0].mean((0, 1)) == pytest.approx([1800, 900, 450], rel=0.003)
    assert (maps.info.white_dn, len(maps.info.files_left_out)) == (3900, 4)


def test_the_rigs_views_are_read_as_their_files_state(tmp_path):
    paths = [tmp_path / f"{name}.dng" for name in "lmr"]
    for path, light in zip(paths, LIGHT, strict=False):
        save_raw(path, light, [256] * 4)
    views = read_views(*paths)
    assert (views.info.bayer, views.info.black_dn, views.info.white_dn) == ("GRBG", 256, 3900)
    assert [image[0, 0] for image in views.images] == pytest.approx(
        256 + 1500 * LIGHT[:3, 0, 0], abs=1
    )


def test_a_damaged_raw_file_is_named(tmp_path):
    for angle, light in zip(ANGLES, LIGHT, strict=True):
        save_raw(tmp_path / f"{angle}.dng", light, [0] * 4)
    whole = (tmp_path / "90.dng").read_bytes()
    for content in (whole[: len(whole) // 2], b"text"):
        (tmp_path / "90.dng").write_bytes(content)
        with pytest.raises(InputError, match=r"90\.dng is .*damaged"):
            fit_stack(open_stack(tmp_path))


TEXTURE = np.kron(np.random.default_rng(0).uniform(0.4, 1, (8, 12)), np.ones((8, 8)))
TEXTURED = np.uint16(60_000 * LIGHT[:, :1, :1] * TEXTURE)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_images_are_turned_as_a_viewer_shows_them(tmp_path, orientation):
    for angle, image in zip(ANGLES, TEXTURED, strict=True):
        Image.fromarray(image).save(tmp_path / f"{angle}.png", exif=exif_of(None, orientation))
    with Image.open(tmp_path / "45.png") as file:
        assert np.array_equal(open_stack(tmp_path).read_frame(1), ImageOps.exif_transpose(file))


@pytest.mark.parametrize("orientation, turns", [(3, 2), (6, 1), (3, 0), (8, 0)])
def test_an_odd_orientation_counts_only_if_the_pixels_are_turned(tmp_path, orientation, turns):
    for angle, image in zip(ANGLES, TEXTURED, strict=True):
        image, stated = (np.rot90(image, turns), orientation) if angle == 0 else (image, 1)
        Image.fromarray(image).save(tmp_path / f"{angle}.png", exif=exif_of(None, stated))
    assert planted_maps(tmp_path).dolp.shape == TEXTURE.shape


@pytest.mark.parametrize(
    "stored, calibration",
    [
        (np.uint16(LIGHT * 5000 + 32768), {"cf": 0, "c0": -32768, "c1": 1}),
        (np.uint8(np.round(LIGHT * 400 + 50)), {"cf": 0, "c0": -125, "c1": 2.5}),
        (np.uint16(np.sqrt(LIGHT) * 5000), {"cf": 1, "c0": 0, "c1": 0, "c2": 0.01}),
    ],
)
@pytest.mark.parametrize("truncate", [False, True])
def test_imagejs_calibration_is_applied(tmp_path, stored, calibration, truncate):
    metadata = {"axes": "TYX"} | calibration
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, truncate=truncate, metadata=metadata)
    assert "ImageJ's" in planted_maps(tmp_path / "a.tif", angles_deg=ANGLES).info.applied[0]


def test_look_up_tables_hide_no_values_and_imagejs_labels_give_the_angles(tmp_path):
    stored = np.uint8(np.round(LIGHT * 500))
    any_colours = np.random.default_rng(0).integers(0, 65535, (3, 256), np.uint16)
    labels = {"Labels": [f"pol_{angle}.tif" for angle in ANGLES]}
    tifffile.imwrite(tmp_path / "a.tif", stored, imagej=True, colormap=any_colours, metadata=labels)
    planted_maps(tmp_path / "a.tif")
    for angle, image in zip(ANGLES, map(Image.fromarray, stored), strict=True):
        image.putpalette([part for level in range(256) for part in (0, level, 0)])
        image.save(tmp_path / f"{angle}.png")
    planted_maps(tmp_path)


def test_a_dark_frame_is_subtracted_pixel_by_pixel(tmp_path):
    dark = np.random.default_rng(0).integers(100, 500, S0.shape)
    counts = LIGHT * 4000 + dark
    counts[0, :8] = 4095
    for index, image in enumerate(np.uint16(np.round(counts))):
        tifffile.imwrite(tmp_path / f"img{index}.tif", image)
    tifffile.imwrite(tmp_path / "img4.tif", np.uint16([dark - 9, dark + 9]))
    maps = planted_maps(tmp_path, 0.002, angles_deg=ANGLES, dark=tmp_path / "img4.tif")
    assert (maps.valid[:8].any(), maps.valid[8:].all()) == (False, True)
    assert (maps.info.applied, maps.info.files_left_out) == (
        ("dark frame img4.tif subtracted",),
        (),
    )
    for wrong, cause in ((counts[0], "is no dark frame"), (dark[:9], "is 48 × 9 grey")):
        tifffile.imwrite(tmp_path / "img4.tif", np.uint16(wrong))
        with pytest.raises(InputError, match=cause):
            open_stack(tmp_path, angles_deg=ANGLES, dark=tmp_path / "img4.tif")
