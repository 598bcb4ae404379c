"""The table of readers for other labs' files, and of the formats that we only name."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.wording import counted, first_few
from .array_frames import image_of, images_among
from .choosing import choose
from .readers.arrays import read_hdf, read_matlab, read_npy, read_npz
from .readers.camera_raw import read_camera_raw
from .readers.contents import FileContents, StoredImage, decoding
from .readers.pictures import read_picture
from .readers.tiff import read_tiff

TIFF_SUFFIXES = (".tif", ".tiff")
JPEG_SUFFIXES = (".jpg", ".jpeg")
PICTURE_SUFFIXES = (*JPEG_SUFFIXES, ".png", ".bmp", ".pgm", ".ppm", ".pnm")
RAW_SUFFIXES = (
    ".dng", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".arw", ".sr2", ".srf", ".orf", ".rw2",
    ".rwl", ".raf", ".pef", ".srw", ".3fr", ".iiq",
)  # fmt: skip
IMAGE_SUFFIXES = (*TIFF_SUFFIXES, *PICTURE_SUFFIXES, *RAW_SUFFIXES)

ARRAY_READERS = {
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5", ".nxs"), read_hdf),
    ".mat": read_matlab,
    ".npy": read_npy,
    ".npz": read_npz,
}
READERS: dict[str, Callable[[Path], FileContents]] = {
    **dict.fromkeys(TIFF_SUFFIXES, read_tiff),
    **dict.fromkeys(PICTURE_SUFFIXES, read_picture),
    **dict.fromkeys(RAW_SUFFIXES, read_camera_raw),
    **ARRAY_READERS,
}

_AS_TIFF = "Save the frames as TIFF, as Fiji does, or as .npy."
_KINDS = {
    ".fits .fit .fts .fz": ("FITS", _AS_TIFF),
    ".raw .bin .dat": (
        "raw data without a header",
        "Nothing in such a file gives its size and type. Import the frames in Fiji (Import > "
        "Raw) or NumPy, and save them as TIFF or .npy.",
    ),
    ".avi .mp4 .mov .mkv .m4v .wmv .webm .mpg .mts .ser .seq .cine": (
        "video",
        "Save one frame for each angle as TIFF or PNG.",
    ),
    ".heic .heif .avif .webp .gif .jp2 .jxl .exr .hdr .psd": ("a kind of picture", _AS_TIFF),
    ".czi .nd2 .lif .oib .vsi .dcm .spe .sif .dcimg": ("an instrument's own format", _AS_TIFF),
    ".zip .7z .rar .tar .gz": ("an archive", "Unpack it, and give the folder."),
}
NOT_READ = {suffix: said for suffixes, said in _KINDS.items() for suffix in suffixes.split()}
"""What such a file is, and what to do."""


def not_read(path: Path, names: Iterable[str] = ()) -> InputError:
    """The error for a file that no reader takes, or for a folder of files with these `names`."""
    suffixes = Counter(Path(name).suffix.lower() for name in names or [path.name])
    suffix = max(suffixes, key=lambda each: (min(suffixes[each], 3), each in NOT_READ))
    kind, remedy = NOT_READ.get(suffix, ("", _AS_TIFF))
    noun = f"{suffix} file" if suffix else "suffixless file"
    files = f"holds {counted(suffixes[suffix], noun)}" if names else f"is a {noun}"
    return InputError(
        f"{path} {files}{kind and f' ({kind})'}, which stokeslab does not read.", remedy
    )


def read_contents(path: Path) -> FileContents:
    """A file's images and arrays. Any other suffix, such as .pfm, is tried as a picture."""
    suffix = path.suffix.lower()
    with decoding(path):
        if suffix in NOT_READ:
            raise not_read(path)
        return READERS.get(suffix, read_picture)(path)


def open_images(path: Path, array: str | None = None) -> tuple[StoredImage, ...]:
    """The pages of a file; or else its one array that is an image, or the one named `array`."""
    contents = read_contents(path)
    if contents.images:
        return contents.images
    images = {each.name: each for each in images_among(contents.arrays)}
    if not images:
        shapes = first_few([f"{each.name} {each.shape}".strip() for each in contents.arrays], 6)
        raise InputError(
            f"{path} holds no array that is one image" + (f", but {shapes}." if shapes else "."),
            "Save it as (H, W) or (H, W, 3). If it is the stack, give the file itself.",
        )
    name = choose(path, "array", list(images), array if len(images) > 1 else None)
    return (image_of(path, images[name]),)


def open_image(path: Path, array: str | None = None) -> StoredImage:
    """The one image of a file, with what the file states about it."""
    image, *others = open_images(path, array)
    if others:
        raise InputError(
            f"{path} holds {len(others) + 1} pages, where one image was expected.",
            "If it is the stack, give the file itself rather than its folder.",
        )
    return image


def read_image(path: Path) -> np.ndarray:
    """(H, W) or (H, W, 3) in R, G, B order, as the file stores it and without alpha."""
    return open_image(path).read()
