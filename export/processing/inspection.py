"""Whatever can be looked at, opened as maps with the frames behind them where they exist."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from ...core.control import OnProgress, RunControl
from ...core.errors import InputError
from ...core.maps import Maps
from ...core.stack import MosaicStack, Stack
from ...reconstruction.analysis.probes import ReadWindow
from ...reconstruction.sweep.bracket import merged
from ...reconstruction.sweep.quality.rgb import with_rgb_examined
from ...reconstruction.sweep.stack_fit import fit_stack
from ...storage.capture_reader import Capture, salvaging
from ...storage.hdf import file_kind
from ...storage.integrity import damage_findings
from ...storage.maps_file import read_maps, read_maps_info
from ...storage.shot_file import AnyCapture, Shot
from ...storage.side_files import capture_of, maps_path_for
from ...storage.spooled_stack import SpooledStack
from ...storage.stacks import open_stack
from .choosing import choices_for
from .options import how_made_differently
from .raw_frames import RawFrames, frames_of_shot, frames_of_stack, frames_of_sweep
from .shots import reconstruct_shot


@dataclass(frozen=True)
class Inspection:
    path: Path
    maps: Maps
    capture: Capture | None = None
    read_window: ReadWindow | None = None
    frames: RawFrames | None = None
    shot: Shot | None = None

    @classmethod
    def of(cls, path: Path, maps: Maps, source: AnyCapture) -> "Inspection":
        if isinstance(source, Shot):
            return cls(path, maps, frames=frames_of_shot(source), shot=source)
        frames = frames_of_sweep(source, maps.info)
        return cls(path, maps, source, merged(source).read_window, frames)


def with_damage_of(path: Path, maps: Maps) -> Maps:
    """The maps, with the findings about their damaged file put first."""
    return maps.with_info(findings=(*damage_findings(path), *maps.info.findings))


def _with_rgb(maps: Maps, capture: AnyCapture) -> Maps:
    """Older maps get the RGB frame's placement and findings, unless that frame is damaged."""
    with contextlib.suppress(InputError):
        if isinstance(capture, Capture):
            return with_rgb_examined(maps, capture)
    return maps


def inspect_file(path: Path, on_progress: OnProgress, control: RunControl) -> Inspection:
    """Open a maps file or a capture. A capture is processed unless its maps are up to date."""
    kind = file_kind(path)
    if kind == "maps":
        maps = with_damage_of(path, read_maps(path, verify=False))
        with contextlib.suppress(InputError):
            named = path.parent / Path(maps.info.source).name
            source = (Shot if maps.info.method else Capture)(
                capture_of(path) or named, verify=False
            )
            if source.is_source_of(maps.info):
                return Inspection.of(path, _with_rgb(maps, source), source)
        return Inspection(path, maps)
    # Unchecked, or the first pixel's curve would wait for every frame to be read.
    source = (Shot if kind == "shot" else Capture)(path, verify=False)
    own = own_maps(source)
    if isinstance(source, Shot):
        maps = own or reconstruct_shot(source, on_progress=on_progress, control=control)
        return Inspection.of(path, own or with_damage_of(path, maps), source)
    choices = choices_for(source)
    if own and not how_made_differently(
        own.info, open_stack(source, **choices.reading).info, choices.correct
    ):
        return Inspection.of(path, _with_rgb(own, source), source)

    def inspect(capture: Capture) -> Inspection:
        stack = open_stack(capture, **choices.reading)
        maps = fit_stack(stack, correct=choices.correct, on_progress=on_progress, control=control)
        return Inspection.of(path, maps, capture)

    return salvaging(path, inspect)


def inspect_stack(
    path: Path, stack: Stack, on_progress: OnProgress, control: RunControl
) -> Inspection:
    spooled = SpooledStack(stack)
    is_mosaic = isinstance(stack, MosaicStack)
    maps = fit_stack(stack if is_mosaic else spooled, on_progress=on_progress, control=control)
    for index in range(len(stack.info.angles_deg) if is_mosaic else 0):  # its fit reads none
        spooled.read_frame(index)
    return Inspection(path, maps, None, spooled.read_window, frames_of_stack(spooled, maps.info))


def own_maps(capture: AnyCapture, stride: int = 1) -> Maps | None:
    """The maps beside a capture, if they are up to date and whole.

    With a `stride` they are for a thumbnail, and only what it needs is read, unchecked.
    """
    path = maps_path_for(capture.path)
    with contextlib.suppress(InputError):
        if capture.is_source_of(read_maps_info(path)[0]):
            return read_maps(path, stride, verify=stride == 1)
    return None
