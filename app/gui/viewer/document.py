"""An opened file's layers, made on demand. Every method is slow, and meant for a worker."""

import math
from dataclasses import dataclass, replace
from typing import cast, get_args

import numpy as np

from ....core.control import OnProgress, RunControl
from ....core.errors import InputError
from ....core.findings import FrameKey
from ....core.rig import Method
from ....core.stack import Stack
from ....export.jobs.captures import truth_for
from ....export.processing.inspection import Inspection
from ....export.processing.pictures import read_rgb_colour
from ....export.processing.shots import reconstruct_shot
from ....reconstruction.analysis.shape import USUAL_REFRACTIVE_INDEX
from ....reconstruction.display.colours import ColourRange
from ....reconstruction.display.frames import FRAME, frame_layer
from ....reconstruction.display.framing import PixelWindow
from ....reconstruction.display.layers import (
    LAYER_TITLES,
    Layer,
    crop,
    downscale,
    layer_names,
    map_layer,
    rgb_layer,
    white_of,
)
from ....reconstruction.sweep.bracket import unclipped_range_dn
from ....reconstruction.sweep.stack_fit import fit_stack
from ....storage.capture_reader import Capture
from ....storage.stacks import open_stack

COARSE_SIDE_PX = 900
KEPT_LAYERS = 6
TITLES = {FRAME: "Raw frame"} | LAYER_TITLES
WHOLE: PixelWindow = slice(0, None), slice(0, None)


@dataclass(frozen=True)
class LayerLook:
    """A layer, and the choices that it depends on."""

    name: str
    polarizer_deg: float = 0.0
    refractive_index: float = USUAL_REFRACTIVE_INDEX
    frame: FrameKey | str = 0
    limits: ColourRange | None = None


class Document:
    def __init__(
        self, opened: Inspection, outside: Stack | None = None, is_truth: bool = False
    ) -> None:
        """`outside` is the stack behind the maps, if that is not a capture."""
        self.outside, self.opened, self.is_truth = outside, opened, is_truth
        self.maps, info = opened.maps, opened.maps.info
        self.shape: tuple[int, ...] = self.maps.dolp.shape
        self.coarse_maps = downscale(opened.maps, COARSE_SIDE_PX)
        self.has_detail = self.coarse_maps is not self.maps
        self.frames = opened.frames or {}
        rgb = ["rgb"] if "rgb" in self.frames else []
        self.layer_names = rgb + ([FRAME] if self.frames else []) + layer_names(opened.maps)
        self.has_truth = bool(opened.shot and opened.shot.has_truth)
        self.variant = info.method or ("plain" if info.corrections is None else "corrected")
        """How the maps were made from the frames."""
        self.variants: tuple[str, ...] = get_args(Method) if info.method else ("corrected", "plain")
        self._coarse_layers: dict[LayerLook, Layer] = {}
        self._rgb_by_stride: dict[int, np.ndarray] = {}
        self._last_frame: tuple[object, np.ndarray] | None = None

    def remade(self, variant: str, on_progress: OnProgress, control: RunControl) -> "Document":
        """Make the maps again from the same frames, in another of the `variants`."""
        opened, stack, info = self.opened, self.outside, self.maps.info
        if opened.shot:
            method = cast(Method, variant)
            maps = reconstruct_shot(
                opened.shot, None, method, on_progress=on_progress, control=control
            )
            return Document(replace(opened, maps=maps))
        if capture := opened.capture and Capture.salvaged(opened.capture.path):
            reading = info.model_dump(include={"angles_deg", "bayer", "black_dn", "white_dn"})
            stack = open_stack(capture, **reading)
        assert stack
        correct = variant == "corrected"
        maps = fit_stack(stack, correct=correct, on_progress=on_progress, control=control)
        maps = maps.with_info(calibration=info.calibration)
        if capture:
            return Document(Inspection.of(opened.path, maps, capture))
        return Document(replace(opened, maps=maps), stack)

    def truth(self, _: OnProgress, control: RunControl) -> "Document":
        assert self.opened.shot
        if (maps := truth_for(self.opened.shot, control=control)) is None:
            raise InputError(f"The ground truth of {self.opened.path.name} is gone.", "Restore it.")
        return Document(Inspection(self.opened.path, maps), is_truth=True)

    def frame_title(self, key: FrameKey | str) -> str:
        is_left_out = key in self.maps.info.frames_left_out
        return self.frames[key].title + (", left out" if is_left_out else "")

    def layer(self, look: LayerLook, window: PixelWindow | None = None) -> Layer:
        """Every pixel of a `window`, which starts on a Bayer cell; or without one, a coarse whole.

        All share one colour scale, so zooming changes no colour.
        """
        if window:
            return self._layer(look, window)
        if (layer := self._coarse_layers.get(look)) is None:
            layer = self._layer(look, None)
            self._coarse_layers = dict([*self._coarse_layers.items(), (look, layer)][-KEPT_LAYERS:])
        return layer

    def _layer(self, look: LayerLook, window: PixelWindow | None) -> Layer:
        like = self.coarse_maps
        if look.name == FRAME:
            stride = 1 if window else math.ceil(max(self.shape) / COARSE_SIDE_PX)
            title = f"{TITLES[FRAME]}: {self.frame_title(look.frame)}"
            pixels = self._frame(look.frame)[window or WHOLE]
            white = white_of(self._rgb(int(self.has_detail))) if look.frame == "rgb" else None
            return frame_layer(pixels, title, like, stride, look.limits, white)
        if look.name == "rgb":
            coarse = self._rgb(int(self.has_detail))
            colour = self._rgb(0)[window] if window else coarse
            return rgb_layer(colour, unclipped_range_dn(like.info), look.limits, coarse)
        maps = crop(self.maps, window) if window else like
        choices = look.polarizer_deg, like, look.refractive_index, look.limits
        return map_layer(maps, look.name, *choices)

    def _frame(self, key: FrameKey | str) -> np.ndarray:
        if (last := self._last_frame) is None or last[0] != key:
            last = self._last_frame = key, self.frames[key].read()
        return last[1]

    def _rgb(self, stride: int) -> np.ndarray:
        if stride not in self._rgb_by_stride:
            assert self.opened.capture
            colour = read_rgb_colour(self.opened.capture, self.maps.info, stride)
            assert colour is not None
            self._rgb_by_stride[stride] = colour
        return self._rgb_by_stride[stride]
