"""Reading a sweep's capture file, finished or not."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..core.angles import require_three_orientations
from ..core.calibration import GAIN_TOLERANCE, SweepCalibration
from ..core.capture import Ending, SweepHeader
from ..core.errors import DamagedError, InputError, UnreadableError
from ..core.findings import Finding
from ..core.frames import Exposure, RawFrame
from ..core.settings import Settings
from ..core.stack import StackInfo
from ..core.zero import ZERO_UNKNOWN
from .files import PathLike
from .frame_places import FramePlaces, state_of
from .frame_table import FrameTable, lost_slots, title_of
from .hdf import RetakenHeader, attribute_faults, open_hdf, read_record, require_no_faults
from .integrity import damage_finding
from .shapes import require_shapes
from .side_files import rgb_path_for
from .sweep_datasets import FRAME_DTYPE, LONG_GROUPS, Group, groups_of

Result = TypeVar("Result")
BY_HAND = Finding(
    code="by-hand",
    severity="note",
    message="The angles were set by hand, and were not measured.",
    remedy="The AoLP may be turned by as much as they were off on average.",
)


class Capture:
    """A sweep's capture file as it was on opening, and a `Stack` of its finished frames.

    It keeps no file open, so a running sweep can be read, and a capture moved. The header and
    each frame must meet their checksums as they are read, unless `verify` is false.
    """

    def __init__(self, path: PathLike, *, verify: bool = True) -> None:
        self.path, self._verify = Path(path), verify
        with open_hdf(self.path, "sweep") as file:
            self.header = read_record(file, SweepHeader, verify)
            require_shapes(file, self.frame_shape)
            if verify:
                flagged: tuple[Group, ...] = "", "repeat/", "rgb/"
                lost = [title_of(one, slot) for one in flagged for slot in lost_slots(file, one)]
                require_no_faults(self.path, "sweep", lost)
            self._select_frames(file, file["done"][:] == 1)
            if verify and not np.isfinite([self.reached_deg, self.mean_dn]).all():
                raise ValueError("a finished frame has no angle or level")
            self.has_repeat = bool(file["repeat/done"][0])
            self._repeat_mean_dn = float(file["repeat/mean_dn"][0])
            self._rgb_path = self.path if file["rgb/done"][0] else None
            self.ending: Ending = file["ending"][()].decode()
            self.ending_detail: str = file["ending_detail"][()].decode(errors="ignore")
            lines = file["log"][:].tolist()
            self.log: list[str] = [line.decode(errors="ignore") for line in lines if line]
        self._made_from: dict[str, str] = {}
        self._tables: dict[Group, FrameTable] = {}
        self._places: dict[Group, FramePlaces | None] = {}
        self._checked: set[tuple[Group, int]] = set()
        self._damage: tuple[Finding, ...] = ()
        self.rgb_findings: tuple[Finding, ...] = ()
        """What was wrong with the pose when a later RGB frame was taken."""
        self.is_sound = np.ones(self.frames_done, bool)
        """For each finished frame of the file; false for those that `salvaged` left out."""
        retaken = rgb_path_for(self.path)
        if retaken.exists():
            try:
                self._adopt_retaken(retaken)
            except UnreadableError:
                raise
            except InputError as error:
                remedy = f"{error.remedy} Or move it away, to do without the retaken RGB frame."
                raise type(error)(error.cause, remedy) from error

    @classmethod
    def salvaged(cls, path: PathLike) -> "Capture":
        """Open a capture without its damaged frames. A finding in `info` names them."""
        capture = cls(path, verify=False)
        with open_hdf(capture.path) as file:
            faults = attribute_faults(file)
            damaged: dict[Group, list[int]] = {
                group: FrameTable(file, group).damaged_slots(file) for group in groups_of(file)
            }
            unsound = damaged[""] + damaged.get("long/", [])
            capture.is_sound = ~np.isin(capture._slots, unsound)
            capture.done[unsound] = False
            capture._select_frames(file, capture.done)
        if (rgb_path := capture._rgb_path) and rgb_path != capture.path:
            with open_hdf(rgb_path) as file:
                damaged["rgb/"] = FrameTable(file, "rgb/").damaged_slots(file)
        capture.has_repeat &= not (damaged["repeat/"] or damaged.get("repeat/long/"))
        if damaged["rgb/"]:
            capture._rgb_path, capture._made_from, capture.rgb_findings = None, {}, ()
        faults += [title_of(group, slot) for group, slots in damaged.items() for slot in slots]
        try:
            require_no_faults(capture.path, "sweep", faults)
        except DamagedError as error:
            try:
                require_three_orientations(capture.reached_deg.tolist())
            except InputError:
                raise error from None
            left_out = " The damaged frames were left out." if any(damaged.values()) else ""
            capture._damage = (damage_finding(DamagedError(error.cause + left_out, error.remedy)),)
        return capture

    def _select_frames(self, file: Any, done: np.ndarray) -> None:
        self.done = done
        """For each planned angle, whether its frame is there."""
        self._slots = np.flatnonzero(done)
        self.reached_deg: np.ndarray = file["reached_deg"][:][done]
        self.mean_dn: np.ndarray = file["mean_dn"][:][done]

    def _adopt_retaken(self, path: Path) -> None:
        with open_hdf(path, "rgb") as file:
            # Or a changed id would quietly bring back the frame that this one replaced.
            require_no_faults(path, "rgb", attribute_faults(file))
            if file.attrs["capture_id"] == self.header.capture_id:
                require_shapes(file, self.frame_shape)
                self._rgb_path = path
                self.rgb_findings = read_record(file, RetakenHeader).findings
                self._made_from = {"RGB frame": f"{file['rgb/crc32'][0]:08x}"}

    @property
    def frames_done(self) -> int:
        """The count of finished angles, without the repeated one."""
        return len(self._slots)

    @property
    def frames_planned(self) -> int:
        """The count of angles that the sweep set out to take."""
        return len(self.done)

    @property
    def bracket_ratio(self) -> float:
        """How many times as long each angle's second frame was exposed; 1 if there is none."""
        return self.header.bracket_ratio

    @property
    def has_rgb(self) -> bool:
        """Whether there is a polarizer-off frame, in the capture or retaken beside it."""
        return self._rgb_path is not None

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """(H, W), in pixels of the mosaic."""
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
        """The analyzer angles in degrees, the levels in counts, and the provenance."""
        return self.info_with(None)

    def info_with(self, calibration: SweepCalibration | None) -> StackInfo:
        """`info` under another calibration. Raises `InputError` if that one does not fit."""
        header, settings = self.header, self.header.settings
        black_dn, findings = header.sensor.black_dn, header.zero.findings if header.zero else ()
        if calibration:
            gain = header.exposure.gain
            # Where metering raised the gain the zero still holds, but the dark level does not.
            is_raised = settings.camera.exposure_us is None and (
                gain > (calibration.gain or gain) * (1 + GAIN_TOLERANCE)
            )
            chosen_gain = settings.camera.gain if is_raised else gain
            calibration.require_fits(header.serials, header.region, chosen_gain)
            settings, findings = self._settings_under(calibration)
            if calibration.black_dn is not None and not is_raised:
                black_dn = calibration.black_dn
        mount, name = settings.mount, "none"
        stated_deg = header.zero.stated_deg if header.zero else mount.zero_deg
        if used := calibration or header.calibration:
            name = used.calibration_id
        elif stated_deg or mount.clockwise:
            sense = "clockwise" if mount.clockwise else "counter-clockwise"
            name = f"settings: zero at {stated_deg:g}°, {sense}"
        by_hand = (BY_HAND,) if header.angles_by_hand else ()
        return StackInfo(
            angles_deg=tuple(mount.analyzer_deg(angle) for angle in self.reached_deg.tolist()),
            bayer=header.sensor.bayer,
            black_dn=black_dn,
            white_dn=header.sensor.white_dn,
            metering_area=settings.sweep.metering_area,
            source=self.path.name,
            capture_id=header.capture_id,
            calibration=name,
            made_from=self._made_from,
            simulated=header.simulated,
            angles_by_hand=header.angles_by_hand,
            findings=(*self._findings(), *by_hand, *findings, *self.rgb_findings),
        )

    def _settings_under(
        self, calibration: SweepCalibration
    ) -> tuple[Settings, tuple[Finding, ...]]:
        """The calibration's zero, moved by the refits between it and this sweep."""
        header, settings = self.header, calibration.applied_to(self.header.settings)
        if (carried := header.zero) is None:
            return settings, ()
        own_deg, findings = header.settings.mount.zero_deg, carried.findings
        zero_deg = carried.under(calibration.zero_deg, calibration.seat, own_deg)
        if zero_deg is None:  # an unmeasured refit lies between them, so only its own can hold
            if not (header.calibration or carried.stated_deg):
                return settings, (ZERO_UNKNOWN,)
            zero_deg = own_deg
        elif calibration.seat and carried.source == "lost":
            findings = ()
        mount = settings.mount.model_copy(update={"zero_deg": zero_deg})
        return settings.model_copy(update={"mount": mount}), findings

    def is_source_of(self, maps_info: StackInfo) -> bool:
        """Whether those maps were fitted to this capture, with all the frames that it has now."""
        same_frames = len(maps_info.angles_deg) == self.frames_done
        return same_frames and maps_info.capture_id == self.header.capture_id

    def read_frame(self, index: int, *, long: bool = False) -> np.ndarray:
        """The `index`-th finished frame, as an (H, W) uint16 mosaic; or that angle's `long` one."""
        frame = np.empty(self.frame_shape, FRAME_DTYPE)
        self.fill_frame(index, frame, long=long)
        return frame

    def fill_frame(self, index: int, out: np.ndarray, *, long: bool = False) -> None:
        """Like `read_frame`, into an (H, W) array. Several threads may call it at once."""
        if not -self.frames_done <= index < self.frames_done:
            raise InputError(
                f"{self.path} has no frame {index}.",
                f"It holds {self.frames_done}, counted from 0.",
            )
        group, slot = self._group("", long), int(self._slots[index])
        if not self._read_in_place(group, slot, out):
            state = state_of(self.path)
            with open_hdf(self.path) as file:
                out[:] = self._read_slot(file, group, slot)
                self._places[group] = FramePlaces.of(file, group, state)

    def _read_in_place(self, group: Group, slot: int, out: np.ndarray) -> bool:
        places = self._places.get(group)
        is_as_stored = (out.shape, out.dtype) == (self.frame_shape, FRAME_DTYPE)
        if not (places and is_as_stored and out.flags.c_contiguous and places.read(slot, out)):
            return False
        if self._verify:
            if not self._tables[group].meets_checksum(slot, out):
                return False
            self._checked.add((group, slot))
        return True

    def read_window(self, rows: slice, columns: slice, *, long: bool = False) -> np.ndarray:
        """(frames_done, h, w): a small part of every finished frame, or of every `long` one.

        A checksum covers a whole frame, so the first call reads those that were not read before.
        """
        group = self._group("", long)
        with open_hdf(self.path) as file:
            for slot in self._slots.tolist() if self._verify else ():
                if (group, slot) not in self._checked:
                    self._read_slot(file, group, slot)
            return file[f"{group}frames"][:, rows, columns][self.done]

    def read_rgb(self) -> RawFrame | None:
        """The polarizer-off mosaic: the retaken one, if there is one."""
        return self._read_extra(self._rgb_path, "rgb/") if self._rgb_path else None

    def read_repeat(self, *, long: bool = False) -> RawFrame | None:
        """The first angle, taken again at the end of the sweep to measure drift."""
        group = self._group("repeat/", long)
        return self._read_extra(self.path, group) if self.has_repeat else None

    def _group(self, group: Group, long: bool) -> Group:
        if long and self.header.long_exposure is None:
            raise InputError(f"{self.path} has no long frames.", "It was not bracketed.")
        return LONG_GROUPS[group] if long else group

    def _read_slot(self, file: Any, group: Group, slot: int) -> np.ndarray:
        if not self._verify:
            return file[f"{group}frames"][slot]
        if group not in self._tables:
            self._tables[group] = FrameTable(file, group)
        pixels = self._read_frame_of(self._tables[group], file, slot)
        self._checked.add((group, slot))
        return pixels

    def _read_extra(self, path: Path, group: Group) -> RawFrame:
        with open_hdf(path) as file:
            table = FrameTable(file, group)
            pixels, entry = self._read_frame_of(table, file, 0), table.entries(0)
            exposure = Exposure(**{name: entry[name].tolist() for name in Exposure.model_fields})
        return RawFrame(pixels, int(entry["frame_id"]), int(entry["camera_time_ns"]), exposure)

    def _read_frame_of(self, table: FrameTable, file: Any, slot: int) -> np.ndarray:
        pixels = file[f"{table.group}frames"][slot]
        if self._verify and not table.meets_checksum(slot, pixels):
            require_no_faults(file.path, "sweep", [title_of(table.group, slot)])
        return pixels

    def _findings(self) -> tuple[Finding, ...]:
        if self._damage or self.frames_done == self.frames_planned:
            return self._damage + self._short_bracket()
        message = f"The sweep holds {self.frames_done} of its {self.frames_planned} frames."
        remedy = "Resume it while the scene still stands."
        partial = Finding(code="partial", severity="check", message=message, remedy=remedy)
        return (partial, *self._short_bracket())

    def _short_bracket(self) -> tuple[Finding, ...]:
        wanted, ratio = self.header.settings.sweep.bracket, self.bracket_ratio
        if ratio >= 0.7 * wanted:  # whole mains periods may take a quarter
            return ()
        taken = f"a ratio of {ratio:.3g}" if ratio > 1 else "no second frame"
        message = f"The camera's longest exposure allowed {taken}, where {wanted:g} was asked for."
        remedy = "Add light, so that the metered exposure is shorter."
        return (Finding(code="short-bracket", severity="note", message=message, remedy=remedy),)


def salvaging(path: Path, work: Callable[[Capture], Result]) -> Result:
    """Do `work` that reads every frame. Only if one is damaged is it done again, without those."""
    try:
        return work(Capture(path))
    except InputError:  # of any kind, since a damaged angle may pass for a wrong one
        capture = Capture.salvaged(path)
        if not capture._damage:
            raise
    return work(capture)
