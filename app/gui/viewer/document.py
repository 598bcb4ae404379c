"""An opened file's layers, made on demand. Every method is slow, and meant for a worker."""

from ....export.inspection import Inspection
from ....export.pictures import read_rgb_layer
from ....reconstruction.layers import Layer, layer_names, map_layer, shrunk

COARSE_SIDE_PX = 900


class Document:
    def __init__(self, opened: Inspection) -> None:
        self.opened = opened
        self.maps = opened.maps
        self.coarse_maps = shrunk(opened.maps, COARSE_SIDE_PX)
        has_rgb = bool(opened.capture and opened.capture.has_rgb)
        self.layer_names = ["rgb"] * has_rgb + layer_names(opened.maps)

    @property
    def has_detail(self) -> bool:
        return self.coarse_maps is not self.maps

    def layer(self, name: str, polarizer_deg: float, coarse: bool = False) -> Layer:
        """Coarse and full layers share their colour scale, so zooming never changes a colour."""
        if name != "rgb":
            maps = self.coarse_maps if coarse else self.maps
            return map_layer(maps, name, polarizer_deg, scaled_like=self.coarse_maps)
        assert self.opened.capture
        layer = read_rgb_layer(self.opened.capture, int(coarse and self.has_detail))
        assert layer
        return layer
