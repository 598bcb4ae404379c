"""Exposing the RGB frame: white balance, and a time at which no colour clips."""

import contextlib
import math

import numpy as np

from ...core.bayer import split_cells
from ...core.errors import InputError
from ...core.frames import RawFrame
from ...reconstruction.bad_pixels import without_bad_pixels
from .. import exposure
from .metering import at_unit_gain_us, expose_for, time_for_peak_us
from .stepper import Stepper

Balance = tuple[float, float, float]


def take_metered_rgb(stepper: Stepper) -> RawFrame:
    """Take a white-balanced frame in which no more clips than a sweep allows.

    A camera's automatics let a small bright object clip and ignore mains flicker, so their
    exposure is only the upper limit. A frame that clips at the shortest exposure is still
    returned: examining it gives the finding.
    """
    camera, search = stepper.bench.camera, _Search(stepper)
    time_us = at_unit_gain_us(camera.exposure) / 2  # the polarizer passed about half of the light
    balance, longest_us = None, math.inf
    if camera.run_automatics(stepper.hooks.control):
        balance = camera.exposure.white_balance
        time_us = longest_us = at_unit_gain_us(camera.exposure)
    with contextlib.suppress(InputError):
        if balance is None:
            time_us = search.take_from(time_us, (1, 1, 1)).time_us
            balance = search.grey_world_balance()
        test = search.take_from(time_us, balance)
        peak_dn_per_us = test.level * stepper.sensor.range_dn / test.time_us
        best_us = min(time_for_peak_us(stepper, peak_dn_per_us), longest_us)
        if best_us > 1.1 * test.time_us:
            search.take_from(best_us, balance)
    return search.frame or stepper.take()


class _Search:
    """Test frames. The last is kept, so the frame that is stored is one that was checked."""

    def __init__(self, stepper: Stepper) -> None:
        self._stepper = stepper
        self.frame: RawFrame | None = None

    def take_from(self, time_us: float, balance: Balance) -> exposure.UnclippedFrames:
        """Begin at this time, and go on until a frame is neither clipped nor dim."""
        stepper = self._stepper

        def expose(time_us: float) -> float:
            return at_unit_gain_us(expose_for(stepper, time_us, balance))

        def take() -> list[np.ndarray]:
            self.frame = stepper.take()
            return [without_bad_pixels(self.frame.pixels, stepper.sensor)]

        share = stepper.settings.sweep.clipped_share
        return exposure.take_unclipped(take, expose, expose(time_us), stepper.sensor, share)

    def grey_world_balance(self) -> Balance:
        """The gains that make the last frame, taken without any, grey on average."""
        assert self.frame
        sensor, pixels = self._stepper.sensor, self.frame.pixels
        colour = split_cells(pixels, sensor.bayer, max(len(pixels) // 1000, 1)) - sensor.black_dn
        means = np.maximum(colour.mean((0, 1), dtype=float), 1)
        red, green, blue = (means.max() / means).tolist()
        return red, green, blue
