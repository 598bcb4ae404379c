"""Running one camera, or the rig's three as one, and collecting what they send."""

import math
from collections.abc import Sequence

from ...core.control import Clock, RunControl
from ...core.errors import DeviceError, TransientDeviceError
from ...core.frames import Exposure, Region
from . import grouping
from .camera import FlirCamera
from .grouping import Arrival
from .setup import BUFFERS

WAIT_SLICE_MS = 20
FRAME_MARGIN_S = 2.0
THROWAWAY_MARGIN_S = 0.3
PROBE_TRIGGERS = 6
PROBE_EXPOSURE = Exposure(exposure_us=100_000)
PROBE_REGION = Region(left_px=0, top_px=0, width_px=16, height_px=16)
RELATCH_S = 1.0  # two clocks drift apart by up to 0.2 ms in this time
EARLY_S = 0.001
"""How long before its trigger a frame may seem to have begun, through rounding."""


class Stream:
    """Prepared cameras, running until `stop`. It tells the frames of different triggers apart."""

    def __init__(
        self, cameras: Sequence[FlirCamera], primary: int, exposure_s: float, clock: Clock
    ) -> None:
        self._cameras = cameras
        self._primary = primary
        self._clock = clock
        # A secondary on the wrong edge only begins when the primary has ended.
        self._delivery_s = 2 * exposure_s + sum(camera.transfer_s for camera in cameras)
        self._queues: list[list[Arrival]] = [[] for _ in cameras]
        self._latched_s = 0.0
        self._served_s = -math.inf
        self.missed_sets = 0
        """How many triggers of a free run have given no whole set."""

    def start(self) -> None:
        """Start the primary last, so that the others do not miss its first strobe."""
        primary = self._cameras[self._primary]
        for camera in sorted(self._cameras, key=lambda camera: camera is primary):
            camera.start()
        self._latch()

    def stop(self) -> None:
        primary = self._cameras[self._primary]
        for camera in sorted(self._cameras, key=lambda camera: camera is not primary):
            camera.stop()

    def discard_first_trigger(self, control: RunControl) -> None:
        """Fire until the primary answers, since a camera can lose its first trigger."""
        for _ in range(2):
            if self.collect(THROWAWAY_MARGIN_S, control)[0][self._primary]:
                return

    def fire(self, control: RunControl) -> list[Arrival]:
        """Each camera's first frame to begin after a software trigger, however far apart."""
        candidates, damaged = self.collect(FRAME_MARGIN_S, control)
        return grouping.require_all(candidates, self._primary, damaged)

    def collect(
        self, margin_s: float, control: RunControl
    ) -> tuple[list[Arrival | None], list[int]]:
        """Trigger once: each camera's frame or None, and the indices of those that sent a part."""
        control.check()
        for camera in self._cameras:
            self._drain(camera)
        # Each camera's own clock tells a late frame of an earlier trigger from a new one.
        latched_s = self._latch()
        incomplete = self._incomplete_counts()
        self._cameras[self._primary].trigger()
        deadline_s = self._clock.now_s() + self._delivery_s + margin_s
        found: list[Arrival | None] = [None] * len(self._cameras)
        for index, camera in enumerate(self._cameras):
            while found[index] is None and camera.incomplete_frames == incomplete[index]:
                control.check()
                overdue = self._clock.now_s() > deadline_s
                arrival = camera.receive(0 if overdue else WAIT_SLICE_MS)
                if arrival and arrival.start_s >= latched_s[index] - EARLY_S:
                    found[index] = arrival
                elif overdue:
                    camera.latch()  # raises if the silence is an unplugged camera
                    break
        return found, self._damaged_since(incomplete)

    def newest(self, period_s: float, max_spread_us: float, control: RunControl) -> list[Arrival]:
        """The newest whole set of a free run that has not been returned yet."""
        max_age_s = BUFFERS * period_s + self._delivery_s
        called_s, incomplete = self._clock.now_s(), self._incomplete_counts()
        while True:
            control.check()
            if self._clock.now_s() > self._latched_s + RELATCH_S:
                self._latch()
            # Waiting on the camera that is furthest behind adds no delay to a set.
            behind = min(range(len(self._cameras)), key=self._last_start_s)
            oldest_s = max(self._served_s, called_s - max_age_s)
            for camera, queue in zip(self._cameras, self._queues, strict=True):
                queue += self._drain(camera)
                queue[:] = [item for item in queue if item.start_s > oldest_s][-2 * BUFFERS :]
            if sets := grouping.whole_sets(self._queues, self._primary, max_spread_us):
                start_s = sets[-1][self._primary].start_s
                fired = sum(item.start_s <= start_s for item in self._queues[self._primary])
                if math.isfinite(self._served_s):  # the first trigger is expected to be lost
                    self.missed_sets += fired - len(sets)
                self._served_s = start_s + period_s / 2
                return sets[-1]
            if self._clock.now_s() > called_s + max_age_s + FRAME_MARGIN_S:
                raise self._explain_silence(max_spread_us, incomplete)
            if arrival := self._cameras[behind].receive(WAIT_SLICE_MS):
                self._queues[behind].append(arrival)

    def _explain_silence(self, max_spread_us: float, incomplete: list[int]) -> TransientDeviceError:
        self._latch()  # raises if a camera is unplugged
        primaries = self._queues[self._primary]
        near = grouping.nearest(
            self._queues, primaries[len(primaries) // 2].start_s if primaries else 0.0
        )
        try:
            arrivals = grouping.require_all(near, self._primary, self._damaged_since(incomplete))
            grouping.require_together(arrivals, max_spread_us)
        except TransientDeviceError as error:
            return error
        return TransientDeviceError("No whole set of frames arrived.", grouping.CHECK_USB)

    def _last_start_s(self, index: int) -> float:
        return self._queues[index][-1].start_s if self._queues[index] else -math.inf

    def _latch(self) -> list[float]:
        self._latched_s = self._clock.now_s()
        return [camera.latch() for camera in self._cameras]

    def _incomplete_counts(self) -> list[int]:
        return [camera.incomplete_frames for camera in self._cameras]

    def _damaged_since(self, counts: Sequence[int]) -> list[int]:
        return [index for index, now in enumerate(self._incomplete_counts()) if now > counts[index]]

    @staticmethod
    def _drain(camera: FlirCamera) -> list[Arrival]:
        arrivals = []
        for _ in range(2 * BUFFERS):
            incomplete = camera.incomplete_frames
            if arrival := camera.receive(0):
                arrivals.append(arrival)
            elif camera.incomplete_frames == incomplete:
                break
        return arrivals


def probe_timestamps(camera: FlirCamera, clock: Clock) -> bool:
    """Whether a software-triggered camera stamps the end of an exposure rather than its start."""
    exposure_s = camera.prepare(PROBE_REGION, PROBE_EXPOSURE, 16).exposure_us / 1e6
    camera.start()
    try:
        for _ in range(PROBE_TRIGGERS):
            fired_s = camera.latch()
            camera.trigger()
            deadline_s = clock.now_s() + exposure_s + camera.transfer_s + THROWAWAY_MARGIN_S
            while clock.now_s() < deadline_s:
                if arrival := camera.receive(WAIT_SLICE_MS):
                    stamp_s = arrival.start_s + camera.stamps_end * exposure_s
                    if stamp_s >= fired_s - EARLY_S:
                        return stamp_s - fired_s > 0.9 * exposure_s
        raise DeviceError(
            f"{camera.subject} sends no frame when it is triggered.", grouping.CHECK_USB
        )
    finally:
        camera.stop()
