"""Reading the shots, images and sweeps that the commands calibrate from."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....calibration.photometry.fields import FieldSample, sample_field
from ....calibration.polarizers.zero import FilmReading, read_film
from ....core.calibration import GAIN_TOLERANCE, RigCalibration, SweepCalibration
from ....core.errors import InputError
from ....core.maps import Maps
from ....core.rig import Views
from ....core.stack import StackInfo
from ....core.zero import Seat
from ....reconstruction.sweep.stack_fit import fit_stack
from ....storage.capture_reader import Capture
from ....storage.files import reporting_read_errors
from ....storage.outside.sources import IMAGE_SUFFIXES
from ....storage.outside.views import read_views
from ....storage.shot_file import Shot
from ....storage.stacks import open_stack
from ..terminal import tell

SHOT_SUFFIXES = (".h5", ".hdf5")
DARK_FRAMES = 8


def read_inputs(
    sources: Sequence[Path],
    calibration: RigCalibration,
    bayer: str | None = None,
    black_dn: float | None = None,
    white_dn: float | None = None,
) -> list[Views]:
    """One `Views` for each shot or triple of images. Each must fit the calibration."""
    if all(source.suffix.lower() in SHOT_SUFFIXES for source in sources):
        if (bayer, black_dn) != (None, None):
            raise InputError("Shots state their own format.", "Leave out --bayer and --black.")
        inputs = [Shot(source).read_views() for source in sources]
    else:
        triples = _image_triples(sources)
        levels: dict[str, Any] = {"bayer": bayer, "black_dn": black_dn, "white_dn": white_dn}
        inputs = [read_views(*triple, **levels, linear=True) for triple in triples]
        as_stated = read_views(*triples[0], **levels).info
        if as_stated.srgb_undone or any(each.code == "gamma" for each in as_stated.findings):
            tell("Warning: These images may be gamma-encoded. Calibrate from linear images.")
    for index, views in enumerate(inputs):
        calibration.require_fits(views.images[0].shape, views.serials, views.region, views.gain)
        # Dark frames do not show the white level, and a guess would hide clipping.
        level_dn = white_dn or views.info.white_dn or calibration.white_dn
        if level_dn is None or level_dn <= views.info.black_dn:
            raise InputError(
                "The images' white level is not known, or not above black.",
                "Give --white: 4095 for 12 bits, or 65520 for 12 bits shifted up to 16.",
            )
        info = StackInfo.checked(dict(views.info) | {"white_dn": level_dn}, "The options")
        inputs[index] = replace(views, info=info)
    if len({(v.info.bayer, v.info.black_dn, v.info.white_dn) for v in inputs}) > 1:
        raise InputError("The inputs differ in their format.", "Give those of one setting.")
    for finding in inputs[0].info.findings:
        tell(f"Warning: {finding.message}")
    return inputs


def _image_triples(sources: Sequence[Path]) -> list[tuple[Path, ...]]:
    def images_in(source: Path) -> list[Path]:
        if not source.is_dir():
            return [source]
        with reporting_read_errors(source):
            paths = [p for p in source.iterdir() if p.suffix.lower() in (*IMAGE_SUFFIXES, ".npy")]
        return sorted(
            (path for path in paths if not path.name.startswith(".")),
            key=lambda path: ([int(part) for part in re.findall(r"\d+", path.stem)], path.name),
        )

    if len(sources) != 3 or any(source.suffix.lower() in SHOT_SUFFIXES for source in sources):
        raise InputError(
            "The inputs are neither all shots nor three images or folders.",
            "Give shot files, or the left, middle and right images or folders.",
        )
    listed = [images_in(source) for source in sources]
    if len(set(map(len, listed))) > 1 or not listed[0]:
        counts = ", ".join(
            f"{s} has {len(paths)}" for s, paths in zip(sources, listed, strict=True)
        )
        raise InputError(
            f"Each camera needs the same number of images, at least one: {counts}.",
            "Give one image of each camera for every shot.",
        )
    return list(zip(*listed, strict=True))


def read_film_in(
    path: Path, calibration: SweepCalibration, window_px: Sequence[int] | None = None
) -> FilmReading:
    """The film in a sweep, with the seat in which the polarizer saw it."""
    return read_film(fit_in_mount_angles(path, calibration), window_px).in_seat(_seat_in(path))


def _seat_in(path: Path) -> Seat | None:
    with suppress(InputError):  # opening it as a stack says what is wrong
        return (zero := Capture(path).header.zero) and zero.seat


def fit_in_mount_angles(path: Path, calibration: SweepCalibration) -> Maps:
    """A sweep's maps with the calibration's dark level, but without its zero and sense."""
    unturned = calibration.model_copy(
        update={"zero_deg": 0, "clockwise": False, "seat": _seat_in(path)}
    )
    with suppress(InputError):
        gain = Capture(path).header.exposure.gain
        if calibration.gain and abs(gain / calibration.gain - 1) > GAIN_TOLERANCE:
            # Metering chose it. The camera's own black level serves, since an angle needs none.
            unturned = unturned.model_copy(update={"gain": None, "black_dn": None})
    return fit_stack(open_stack(path, calibration=unturned))


def sample_dark_sweep(path: Path, calibration: SweepCalibration) -> FieldSample:
    capture = Capture(path)
    header = capture.header
    calibration.require_fits(header.serials, header.region, header.exposure.gain)
    if not capture.frames_done:
        raise InputError(f"{path} holds no frame.", "Take it again, with --exposure-us.")
    frames = [capture.read_frame(index) for index in range(capture.frames_done)[:DARK_FRAMES]]
    return sample_field(frames, header.sensor)
