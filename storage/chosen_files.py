"""Copies of the weights and disparity maps that were chosen for a project's shots."""

import contextlib
import hashlib
import io
from pathlib import Path

import numpy as np

from ..core import remedies
from ..core.choices import Fingerprint, LostChoiceError
from ..core.errors import InputError
from .files import file_sha256, reporting_read_errors, write_file
from .maps_file import read_maps
from .recovered_choices import files_around
from .shot_file import Shot
from .side_files import maps_path_for

FOLDER_NAME = "chosen"
DIGEST_LETTERS = 16


def fingerprint_of(path: Path) -> Fingerprint:
    return Fingerprint(name=path.name, digest=file_sha256(path)[:DIGEST_LETTERS])


def keep_weights(shot: Shot, path: Path) -> None:
    copy_into_project(shot.path.parent, path, path.name)


def copy_into_project(project: Path, path: Path, name: str) -> Path:
    """Give the project its own copy of a file, called `name`, and return the copy's path."""
    with reporting_read_errors(path):
        return _copy_path(project, _keep(project, name, path.read_bytes()))


def keep_disparity(shot: Shot, disparity: np.ndarray) -> Fingerprint:
    np.save(content := io.BytesIO(), disparity.astype(np.float32))
    return _keep(shot.path.parent, "disparity.npy", content.getvalue())


def chosen_weights(shot: Shot, wanted: Fingerprint) -> Path:
    """The path of a shot's chosen weights: the project's copy, or an equal file nearby."""
    for path in (_copy_path(shot.path.parent, wanted), *files_around(shot.path.parent, ".onnx")):
        if _has_content(path, wanted):
            return path
    raise LostChoiceError(
        f"The weights {wanted.name}, which were chosen for {shot.path}, are not in its project.",
        f"{remedies.GIVE_WEIGHTS} {remedies.AS_TAKEN}",
    )


def chosen_disparity(shot: Shot, wanted: Fingerprint) -> np.ndarray:
    """A shot's chosen (H, W) disparity: the project's copy, or the one in its maps."""
    if _has_content(path := _copy_path(shot.path.parent, wanted), wanted):
        return np.load(path)
    with contextlib.suppress(InputError):
        maps = read_maps(maps_path_for(shot.path))
        is_given = shot.is_source_of(maps.info) and "disparity" in maps.info.made_from
        if is_given and maps.disparity is not None:
            return maps.disparity
    raise LostChoiceError(
        f"The disparity that was chosen for {shot.path} is no longer in its project.",
        f"{remedies.GIVE_DISPARITY} {remedies.AS_TAKEN}",
    )


def _copy_path(project: Path, fingerprint: Fingerprint) -> Path:
    return project / FOLDER_NAME / fingerprint.digest / Path(fingerprint.name).name


def _has_content(path: Path, wanted: Fingerprint) -> bool:
    return path.is_file() and fingerprint_of(path).digest == wanted.digest


def _keep(project: Path, name: str, content: bytes) -> Fingerprint:
    kept = Fingerprint(name=name, digest=hashlib.sha256(content).hexdigest()[:DIGEST_LETTERS])
    if not _has_content(path := _copy_path(project, kept), kept):
        write_file(path, content, overwrite=True)
    return kept
