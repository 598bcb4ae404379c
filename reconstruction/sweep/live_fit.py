"""A small copy of the fit, to watch while a sweep runs."""

import threading

import numpy as np

from ...core.angles import count_orientations
from ...core.frames import SensorFormat
from ...core.maps import Maps
from ...core.stack import Levels
from ..binning import bin_mosaic
from .fit import StreamingFit

LIVE_SIDE_PX = 450


class LiveFit:
    """One thread adds mosaics while another asks for the maps so far."""

    def __init__(self, sensor: SensorFormat, bracket_ratio: float = 1.0) -> None:
        self._sensor, self._bracket_ratio = sensor, bracket_ratio
        self._lock = threading.Lock()
        self._fit: StreamingFit | None = None
        self.frames = 0
        self.frame_shape: tuple[int, ...] = ()

    def add(self, mosaic: np.ndarray, angle_deg: float) -> None:
        if mosaic.dtype.kind == "f":  # merged frames are finer than a count; binning takes integers
            scale = np.float32(65535 // self._sensor.white_dn)
            counts = np.clip(mosaic * scale + np.float32(0.5), 0, 65535).astype(np.uint16)
            colour = bin_mosaic(counts, self._sensor, LIVE_SIDE_PX)[0] / scale
        else:
            colour, _ = bin_mosaic(mosaic, self._sensor, LIVE_SIDE_PX)
        with self._lock:
            self._fit = self._fit or StreamingFit(colour.shape)
            self._fit.add(colour[None], [angle_deg])
            self.frame_shape = mosaic.shape
            self.frames += 1

    def maps(self) -> Maps | None:
        """None until three orientations are in."""
        levels = Levels(
            black_dn=self._sensor.black_dn,
            white_dn=self._sensor.white_dn,
            bracket_ratio=self._bracket_ratio,
        )
        with self._lock:
            if self._fit is None or count_orientations(self._fit.angles_deg) < 3:
                return None
            return self._fit.maps(levels)
