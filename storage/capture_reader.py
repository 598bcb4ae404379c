"""Reading a sweep's capture file, finished or not."""

from pathlib import Path
from typing import Any

import numpy as np

from ..core.calibration import SweepCalibration
from ..core.capture import Ending, SweepHeader
from ..core.errors import InputError
from ..core.findings import Finding
from ..core.frames import Exposure, RawFrame
from ..core.stack import StackInfo
from .capture_layout import Group, rgb_path_for
from .files import PathLike
from .hdf import open_hdf, read_record
from .shapes import require_shapes


class Capture:
    """A capture as it was when this was built; a `Stack` of its finished frames.

    It keeps no file open, so a running sweep can be read, and a capture moved.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        with open_hdf(self.path, "sweep") as file:
            self.header = read_record(file, SweepHeader)
            require_shapes(file, self.frame_shape)
            self.done: np.ndarray = file["done"][:] == 1
            """For each planned angle, whether its frame is there."""
            self._slots = np.flatnonzero(self.done)
            self.reached_deg: np.ndarray = file["reached_deg"][:][self.done]
            self.mean_dn: np.ndarray = file["mean_dn"][:][self.done]
            if not np.isfinite([self.reached_deg, self.mean_dn]).all():
                raise ValueError("a finished frame has no angle or level")
            self.has_repeat = bool(file["repeat/done"][0])
            self._repeat_mean_dn = float(file["repeat/mean_dn"][0])
            self._rgb_path = self.path if file["rgb/done"][0] else None
            self.ending: Ending = file["ending"][()].decode()
            self.ending_detail: str = file["ending_detail"][()].decode(errors="ignore")
            self.log: list[str] = [line.decode(errors="ignore") for line in file["log"][:] if line]
        self._made_from: dict[str, str] = {}
        retaken = rgb_path_for(self.path)
        if retaken.exists():
            try:
                self._adopt_retaken(retaken)
            except InputError as error:
                remedy = f"{error.remedy} Or move it away, to do without the retaken RGB frame."
                raise InputError(error.cause, remedy) from error

    def _adopt_retaken(self, path: Path) -> None:
        with open_hdf(path, "rgb") as file:
            if file.attrs["capture_id"] == self.header.capture_id:
                require_shapes(file, self.frame_shape)
                self._rgb_path = path
                self._made_from = {"RGB frame": f"{file['rgb/crc32'][0]:08x}"}

    @property
    def frames_done(self) -> int:
        return len(self._slots)

    @property
    def frames_planned(self) -> int:
        return len(self.done)

    @property
    def has_rgb(self) -> bool:
        return self._rgb_path is not None

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.header.region.shape

    @property
    def drift(self) -> float | None:
        """How much brighter the repeated first angle was, as a share of the mean level."""
        if not self.has_repeat:
            return None
        level_dn = max(float(self.mean_dn.mean()) - self.header.sensor.black_dn, 1.0)
        return (self._repeat_mean_dn - float(self.mean_dn[0])) / level_dn

    @property
    def info(self) -> StackInfo:
        return self.info_with(None)

    def info_with(self, calibration: SweepCalibration | None) -> StackInfo:
        """As another calibration than its own reads it, if that one fits."""
        header, settings = self.header, self.header.settings
        black_dn = header.sensor.black_dn
        if calibration:
            calibration.require_fits(header.serials, header.region, header.exposure.gain)
            settings = calibration.applied_to(settings)
            black_dn = black_dn if calibration.black_dn is None else calibration.black_dn
        mount, name = settings.mount, "none"
        if used := calibration or header.calibration:
            name = used.calibration_id
        elif mount.zero_deg or mount.clockwise:
            sense = "clockwise" if mount.clockwise else "counter-clockwise"
            name = f"settings: zero at {mount.zero_deg:g}°, {sense}"
        return StackInfo(
            angles_deg=tuple(mount.analyzer_deg(angle) for angle in self.reached_deg.tolist()),
            bayer=header.sensor.bayer,
            black_dn=black_dn,
            white_dn=header.sensor.white_dn,
            source=self.path.name,
            capture_id=header.capture_id,
            calibration=name,
            made_from=self._made_from,
            simulated=header.simulated,
            findings=self._findings(),
        )

    def is_source_of(self, maps_info: StackInfo) -> bool:
        """Whether those maps were fitted to this capture, with all the frames that it has now."""
        same_frames = len(maps_info.angles_deg) == self.frames_done
        return same_frames and maps_info.capture_id == self.header.capture_id

    def read_frame(self, index: int) -> np.ndarray:
        """The `index`-th finished frame, as an (H, W) uint16 mosaic."""
        if not -self.frames_done <= index < self.frames_done:
            raise InputError(
                f"{self.path} has no frame {index}.",
                f"It holds {self.frames_done}, counted from 0.",
            )
        with open_hdf(self.path) as file:
            return file["frames"][self._slots[index]]

    def read_window(self, rows: slice, columns: slice) -> np.ndarray:
        """(frames_done, h, w): a small part of every finished frame."""
        with open_hdf(self.path) as file:
            return file["frames"][:, rows, columns][self.done]

    def read_rgb(self) -> RawFrame | None:
        """The polarizer-off mosaic: the retaken one, if there is one."""
        return _read_extra(self._rgb_path, "rgb/") if self._rgb_path else None

    def read_repeat(self) -> RawFrame | None:
        return _read_extra(self.path, "repeat/") if self.has_repeat else None

    def _findings(self) -> tuple[Finding, ...]:
        if self.frames_done == self.frames_planned:
            return ()
        message = f"The sweep holds {self.frames_done} of its {self.frames_planned} frames."
        remedy = "Resume it while the scene still stands."
        return (Finding(code="partial", severity="check", message=message, remedy=remedy),)


def _read_extra(path: Path, group: Group) -> RawFrame:
    with open_hdf(path) as file:
        entry: dict[str, Any] = {name: data[0] for name, data in file[group].items()}
    exposure = Exposure(**{name: entry[name].tolist() for name in Exposure.model_fields})
    return RawFrame(entry["frames"], int(entry["frame_id"]), int(entry["camera_time_ns"]), exposure)
