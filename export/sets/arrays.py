"""Saving and loading one array, in the format that its file's suffix names."""

from pathlib import Path

import imagecodecs
import numpy as np

from ...core.errors import InputError
from ...storage.files import atomic_output, reporting_read_errors
from ...storage.outside.readers.arrays import mapped_array
from ...storage.outside.readers.pictures import picture_header

PNG_WHITE = 65535


def save_array(path: Path, values: np.ndarray | str) -> None:
    """Save as text, .npy or PNG. In a PNG, floats from 0 to 1 get 16 bits, and all else 8."""
    with atomic_output(path, overwrite=True) as temporary, temporary.open("wb") as file:
        if isinstance(values, str):
            file.write(values.encode())
        elif path.suffix == ".npy":
            np.save(file, np.ascontiguousarray(values) if np.ndim(values) else values, False)
        elif values.dtype.kind == "f":
            scaled = values * np.float32(PNG_WHITE)
            scaled += np.float32(0.5)
            pixels = scaled.clip(0, PNG_WHITE, out=scaled).astype(np.uint16)
            # The low byte is noise, so compressing would take ten times as long and save little.
            plain = imagecodecs.PNG.FILTER.NONE
            file.write(imagecodecs.png_encode(pixels, level=0, filter=plain))
        else:
            pixels = values * np.uint8(255) if values.dtype == bool else values
            file.write(imagecodecs.png_encode(np.ascontiguousarray(pixels), level=1))


def load_array(path: Path) -> np.ndarray:
    """Memory-map an .npy file, or read a PNG as float32 from 0 to 1."""
    try:
        with reporting_read_errors(path):
            if path.suffix == ".npy":
                return np.asarray(mapped_array(path))
            with picture_header(path):  # refuses a header that claims a huge image
                pixels = np.asarray(imagecodecs.png_decode(path.read_bytes()))
    except (ValueError, EOFError, imagecodecs.PngError) as error:
        raise InputError(f"{path} is damaged ({error}).", "Export the set again.") from error
    return pixels / np.float32(np.iinfo(pixels.dtype).max)
