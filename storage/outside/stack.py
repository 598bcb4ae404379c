"""An outside stack as a `Stack` of linear frames."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ...core import remedies
from ...core.angles import require_three_orientations
from ...core.errors import InputError
from ...core.findings import Finding
from ...core.stack import Levels, StackInfo
from .listing import StackListing
from .sources import file_source, folder_source, sign_of_gamma

LEVEL_LIMITS = (1e-12, 1e12)
"""The range of a stack's typical values. Outside it, their squares do not fit in float32."""


class OutsideStack:
    """The images that `angles_deg` names. `info` gives their pattern, levels and encoding."""

    def __init__(
        self, listing: StackListing, angles_deg: Mapping[str, float], info: StackInfo
    ) -> None:
        require_three_orientations(angles_deg.values())
        self._path = path = listing.path
        self._names = tuple(angles_deg)
        self._source = folder_source(path, self._names) if path.is_dir() else file_source(path)
        self._indices = {name: index for index, name in enumerate(self._source.names)}
        first = self._source.read(self._indices[self._names[0]])
        self.frame_shape: tuple[int, ...] = first.shape
        self._dtype = first.dtype
        files = [path / name for name in self._names] if path.is_dir() else [path]
        self.info = interpreted(info, first, files, path).model_copy(
            update={
                "angles_deg": tuple(angles_deg.values()),
                "source": path.absolute().name,
                "frame_names": self._names,
                "files_left_out": tuple(name for name in listing.files if name not in angles_deg),
            }
        )

    def read_frame(self, index: int) -> np.ndarray:
        name = self._names[index]
        frame = self._source.read(self._indices[name])
        if (frame.shape, frame.dtype) != (self.frame_shape, self._dtype):
            raise InputError(
                f"The images of {self._path} differ in size or type: {self._names[0]} is "
                f"{describe_image(self.frame_shape, self._dtype)}, but {name} is "
                f"{describe_image(frame.shape, frame.dtype)}.",
                f"Leave out the images that do not belong. {remedies.CHOOSE_IMAGES}",
            )
        return linearized(frame, self.info, self._path)


def linearized(frame: np.ndarray, info: Levels, path: Path) -> np.ndarray:
    """The frame with sRGB undone if asked. Infinities and huge missing-data marks become NaN."""
    if frame.dtype.kind == "f":
        highest = 1000 * LEVEL_LIMITS[1]
        lowest_seen, highest_seen = (float(f.reduce(frame, None)) for f in (np.fmin, np.fmax))
        if lowest_seen < -highest or highest_seen > highest:
            is_missing = np.abs(frame, dtype=float) > highest
            frame = np.where(is_missing, np.nan, frame).astype(frame.dtype)
    return _undo_srgb(frame, info.white_dn or 1.0, path) if info.srgb_undone else frame


def _undo_srgb(frame: np.ndarray, white_dn: float, path: Path) -> np.ndarray:
    encoded = frame.astype(np.float32) / np.float32(white_dn)
    if (encoded > 1.5).any():
        raise InputError(
            f"The values of {path} go far past the white level {white_dn:g}.",
            f"sRGB can be undone only with the true one. {remedies.GIVE_WHITE}",
        )
    curved = ((np.maximum(encoded, 0) + 0.055) / 1.055) ** 2.4
    return np.where(encoded <= 0.04045, encoded / 12.92, curved) * np.float32(white_dn)


def interpreted(info: StackInfo, first: np.ndarray, files: Sequence[Path], path: Path) -> StackInfo:
    """`info` with linear levels, the white that the type implies, and a warning of any gamma."""
    if first.dtype.kind not in "uif":
        raise InputError(f"{path} holds {first.dtype} values.", "Give plain intensities.")
    if first.shape[2:] not in ((), (3,)):
        raise InputError(
            f"{path} holds images of shape {first.shape}.", "Save each as (H, W) or (H, W, 3)."
        )
    _require_usual_level(first, path)
    white_dn, findings = info.white_dn, info.findings
    if white_dn is None and (info.srgb_undone or first.dtype == np.uint8):
        white_dn = float(np.iinfo(first.dtype).max) if first.dtype.kind == "u" else 1.0
    kind = sign_of_gamma(files)
    if not kind and first.dtype == np.uint8 and first.ndim == 3:
        kind = "8-bit colour images are often"
    black_dn = info.black_dn
    if info.srgb_undone:
        black_dn = _undo_srgb(np.array([black_dn]), white_dn or 1.0, path).item()
    elif kind:
        message = f"{kind} gamma-encoded, which makes DoLP too low."
        remedy = f"{remedies.UNDO_SRGB} Linear raw frames are better still."
        findings += (Finding(code="gamma", severity="check", message=message, remedy=remedy),)
    levels = {"black_dn": black_dn, "white_dn": white_dn}
    return info.model_copy(update=levels | {"findings": findings})


def _require_usual_level(frame: np.ndarray, path: Path) -> None:
    sizes = np.abs(frame[:: len(frame) // 64 + 1, :: frame.shape[1] // 64 + 1], dtype=float)
    sizes = sizes[(sizes > 0) & (sizes < np.inf)]
    least, most = LEVEL_LIMITS
    if sizes.size and (sizes.max() < least or np.quantile(sizes, 0.05) > most):
        raise InputError(
            f"The values of {path} lie around {sizes.max():.0e}, outside {least:g} to {most:g}.",
            "Scale them, and check the type and byte order with which they were saved.",
        )


def describe_image(shape: tuple[int, ...], dtype: np.dtype) -> str:
    return f"{shape[1]} × {shape[0]} {'colour' if len(shape) > 2 else 'grey'} {dtype}"
