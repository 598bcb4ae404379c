"""A shot's file: the three raw frames of one trigger, and the calibration in force."""

import contextlib
from pathlib import Path

from ..core.calibration import RigCalibration
from ..core.capture import Ending, ShotHeader
from ..core.errors import InputError
from ..core.frames import Exposure, RawFrame
from ..core.maps import Maps
from ..core.rig import ROLES, FrameSet, Views
from ..core.stack import StackInfo
from .capture_reader import Capture
from .checksums import write_checked
from .files import PathLike
from .hdf import create_hdf, file_kind, open_hdf, read_datasets, read_record, write_record
from .maps_file import read_maps, read_maps_info
from .shapes import require_shapes
from .side_files import truth_path_for


def write_shot(path: Path, header: ShotHeader, taken: FrameSet, overwrite: bool = False) -> None:
    """Write a shot's file, whole or not at all."""
    frames = dict(zip(ROLES, taken.frames, strict=True))
    datasets = {
        "time_s": taken.time_s,
        "start_offset_us": taken.start_offsets_us,
        "frame_id": [frame.frame_id for frame in taken.frames],
        "camera_time_ns": [frame.camera_time_ns for frame in taken.frames],
        "exposure_us": [frame.exposure.exposure_us for frame in taken.frames],
        "gain": [frame.exposure.gain for frame in taken.frames],
    }
    with create_hdf(path, "shot", overwrite) as file:
        write_record(file, header)
        write_checked(file, datasets | {role: frame.pixels for role, frame in frames.items()})


class Shot:
    """A shot's file: the rig's three raw frames of one trigger. It keeps no file open.

    What it reads must meet its checksums, unless `verify` is false.
    """

    ending: Ending = "completed"

    def __init__(self, path: PathLike, *, verify: bool = True) -> None:
        self.path, self._verify = Path(path), verify
        with open_hdf(self.path, "shot") as file:
            self.header = read_record(file, ShotHeader, verify)
            require_shapes(file, self.header.region.shape)
            held = read_datasets(file, ("start_offset_us", "exposure_us", "gain"), verify)
            self.start_offsets_us: tuple[float, ...] = tuple(held["start_offset_us"].tolist())
            self.exposures = tuple(
                Exposure(exposure_us=exposure_us, gain=gain)
                for exposure_us, gain in zip(held["exposure_us"], held["gain"], strict=True)
            )

    @property
    def has_truth(self) -> bool:
        """Whether a ground truth lies beside it, even a damaged one, which `read_truth` reports."""
        path = truth_path_for(self.path)
        try:
            return self.is_source_of(read_maps_info(path)[0])
        except InputError:
            return path.exists()

    def is_source_of(self, maps_info: StackInfo) -> bool:
        """Whether those maps were made from this shot."""
        return maps_info.capture_id == self.header.capture_id

    def read_frames(self) -> FrameSet:
        """The left, middle and right mosaics, each (H, W) uint16, with their exposures."""
        with open_hdf(self.path) as file:
            names = (*ROLES, "frame_id", "camera_time_ns", "time_s")
            held = read_datasets(file, names, self._verify)
        ids, times_ns = held["frame_id"].tolist(), held["camera_time_ns"].tolist()
        frames = map(RawFrame, (held[role] for role in ROLES), ids, times_ns, self.exposures)
        time_s = float(held["time_s"])
        return FrameSet(tuple(frames), self.header.sensor, self.start_offsets_us, time_s)

    def read_views(self, calibration: RigCalibration | None = None) -> Views:
        """The frames as `reconstruct` takes them. Name any `calibration` but the shot's own."""
        header = self.header
        return Views.of(
            self.read_frames(),
            header.serials,
            header.region,
            source=self.path.name,
            capture_id=header.capture_id,
            simulated=header.simulated,
            findings=header.findings_under(calibration),
        )

    def read_truth(self) -> Maps | None:
        """The ground truth that was taken with this shot, on its pixels and in its counts."""
        return read_maps(truth_path_for(self.path), verify=self._verify) if self.has_truth else None


AnyCapture = Capture | Shot


def open_capture(path: PathLike) -> AnyCapture:
    return Shot(path) if file_kind(path) == "shot" else Capture(path)


def info_made_from(capture: AnyCapture, maps_path: Path) -> StackInfo | None:
    """The info of the maps there, if they can be read and were made from the whole capture."""
    with contextlib.suppress(InputError):
        if capture.is_source_of(info := read_maps_info(maps_path)[0]):
            return info
    return None
