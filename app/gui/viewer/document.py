"""An opened file's layers, made on demand. Every method is slow, and meant for a worker."""

from dataclasses import replace

from ....core.control import OnProgress, RunControl
from ....core.stack import Stack
from ....export.processing.inspection import Inspection
from ....export.processing.pictures import read_rgb_layer
from ....reconstruction.analysis.shape import USUAL_REFRACTIVE_INDEX
from ....reconstruction.display.layers import Layer, downscale, layer_names, map_layer
from ....reconstruction.sweep.bracket import merged
from ....reconstruction.sweep.stack_fit import fit_stack
from ....storage.capture_reader import Capture
from ....storage.stacks import open_stack

COARSE_SIDE_PX = 900


class Document:
    def __init__(self, opened: Inspection, outside: Stack | None = None) -> None:
        """`outside` is the stack behind the maps, if that is not a capture."""
        self._outside = outside
        self.opened = opened
        self.maps = opened.maps
        self.coarse_maps = downscale(opened.maps, COARSE_SIDE_PX)
        rgb = ["rgb"] if opened.capture and opened.capture.has_rgb else []
        self.layer_names = rgb + layer_names(opened.maps)
        self.has_detail = self.coarse_maps is not self.maps
        self.has_frames = bool(outside or opened.capture)
        self.is_corrected = self.maps.info.corrections is not None

    def refitted(self, correct: bool, on_progress: OnProgress, control: RunControl) -> "Document":
        """Fit the frames again with the same angles and levels, with or without corrections."""
        stack, info, capture = self._outside, self.maps.info, self.opened.capture
        if stack is None:
            assert capture
            reading = info.model_dump(include={"angles_deg", "bayer", "black_dn", "white_dn"})
            capture = Capture.salvaged(capture.path)
            stack = open_stack(capture, **reading)
        maps = fit_stack(stack, correct=correct, on_progress=on_progress, control=control)
        maps = maps.with_info(calibration=info.calibration)
        opened = replace(self.opened, maps=maps)
        if capture:
            opened = replace(opened, capture=capture, read_window=merged(capture).read_window)
        return Document(opened, self._outside)

    def layer(
        self,
        name: str,
        polarizer_deg: float,
        refractive_index: float = USUAL_REFRACTIVE_INDEX,
        coarse: bool = False,
    ) -> Layer:
        """One layer. Coarse and full ones share a colour scale, so zooming changes no colour."""
        if name != "rgb":
            maps = self.coarse_maps if coarse else self.maps
            return map_layer(maps, name, polarizer_deg, self.coarse_maps, refractive_index)
        assert self.opened.capture
        layer = read_rgb_layer(self.opened.capture, self.maps.info, int(coarse and self.has_detail))
        assert layer
        return layer
