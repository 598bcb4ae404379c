"""One Blackfly S of the simulated rig: its features, its own clock, and its queue of frames."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from stokeslab.core import Exposure, Region
from stokeslab.core.rig import ROLES

from .pyspin_nodes import Feature, Features, SpinnakerException

FAULTS = ("ignored", "dropped", "incomplete", "late", "stray")
LINES = ("Line0", "Line1", "Line2", "Line3")
CHUNKS = ("FrameID", "Timestamp", "ExposureTime", "Gain", "BlackLevel")
LEFT_OVER = {
    "PixelFormat": "Mono8",
    "ReverseX": True,
    "TriggerMode": "On",
    "TriggerSource": "Line0",
    "TriggerDelay": 9000.0,
    "DeviceLinkThroughputLimit": 10_000_000,
    "LUTEnable": True,
}
LATCH_S = 0.0002


@dataclass
class Frame:
    trigger: int
    pixels: np.ndarray
    format_name: str
    chunks: dict
    arrival_s: float
    incomplete: bool


class CameraFirmware:
    def __init__(self, bench, index):
        self.bench, self.index, self.role = bench, index, ROLES[index]
        self.world, self.serial = bench.world, bench.world.serials[index]
        self.initialized = self.streaming = False
        self.frame_id = int(bench.random.integers(10**6))
        self.epoch_s = bench.random.uniform(10, 1e5)
        self.rate = 1 + bench.drift_ppm[index] / 1e6
        self.speed = "HighSpeed" if self.role in bench.slow_link else "SuperSpeed"
        self.faults, self.queue, self.history = deque(), [], []
        self.images_out = 0
        self.next_free_run_s = math.inf
        self.features = Features(self._feature_table(), self._on_access)
        self.features.values |= LEFT_OVER if bench.left_over else {}
        for name in bench.missing:
            del self.features.table[name]
        identity = {
            "DeviceSerialNumber": Feature(self.serial),
            "DeviceModelName": Feature("Blackfly S BFS-U3-123S6C"),
            "DeviceVersion": Feature("1.0"),
            "DeviceCurrentSpeed": Feature(self.speed, ("HighSpeed", "SuperSpeed")),
        }
        self.device_features = Features(identity)
        handling = ("OldestFirst", "OldestFirstOverwrite", "NewestOnly")
        self.stream_features = Features(
            {
                "StreamBufferHandlingMode": Feature("OldestFirst", handling),
                "StreamBufferCountMode": Feature("Manual", ("Manual",)),
                "StreamBufferCountManual": Feature(10, bounds=lambda: (3, 100)),
                "StreamLostFrameCount": Feature(0),
            }
        )

    def __getitem__(self, key):
        return self.features[key]

    def _feature_table(self):
        limits, row_us = self.world.limits, self.bench.row_us

        def idle():
            return not self.streaming

        def choice(*choices, **options):
            return Feature(choices[0], choices, **options)

        def when(name, *values):
            return lambda: self[name] in values

        def axis(size, offset, sensor_px):
            step = math.gcd(sensor_px, 4)
            return {
                size: Feature(sensor_px, (), lambda: (8, sensor_px - self[offset]), step, idle),
                offset: Feature(0, (), lambda: (0, sensor_px - self[size]), 4),
            }

        def exposure_bounds():
            capped = self["AcquisitionFrameRateEnable"]
            longest_us = 1e6 / self["AcquisitionFrameRate"] if capped else 30e6
            return 10.0, 10 + (longest_us - 10) // row_us * row_us

        disarmed, automatic = when("TriggerMode", "Off"), ("Continuous", "Off")
        most_bytes_per_s = 380_000_000 if self.speed == "SuperSpeed" else 40_000_000
        return {
            **axis("Width", "OffsetX", limits.sensor_width_px),
            **axis("Height", "OffsetY", limits.sensor_height_px),
            "UserSetSelector": choice("UserSet0", "Default"),
            "UserSetLoad": Feature(action=self._load_user_set, unlocked=idle),
            "AcquisitionMode": choice("SingleFrame", "Continuous"),
            "AcquisitionFrameRateEnable": Feature(False),
            "AcquisitionFrameRate": Feature(
                30.0, (), lambda: (1.0, 30.0), 0, when("AcquisitionFrameRateEnable", True)
            ),
            "PixelFormat": choice(*self.bench.formats, unlocked=idle),
            "AdcBitDepth": choice(*self.bench.adc_depths, unlocked=idle),
            "ReverseX": Feature(False),
            "ReverseY": Feature(False),
            "ExposureMode": choice("Timed", "TriggerWidth"),
            "ExposureAuto": choice(*automatic),
            "GainAuto": choice(*automatic),
            "BalanceWhiteAuto": choice(*automatic),
            "ExposureTime": Feature(
                5000.0, (), exposure_bounds, row_us, when("ExposureAuto", "Off")
            ),
            "Gain": Feature(9.0, (), lambda: (0.0, 47.9), 0, when("GainAuto", "Off")),
            "BalanceRatioSelector": choice("Red", "Blue"),
            "BalanceRatio": Feature(
                1.7,
                (),
                lambda: (0.25, 8.0),
                0,
                when("BalanceWhiteAuto", "Off"),
                "BalanceRatioSelector",
            ),
            "BlackLevelSelector": choice("All"),
            "BlackLevel": Feature(0.0, (), lambda: (0.0, 10.0), 0),
            "BlackLevelClampingEnable": Feature(True),
            "DefectCorrectStaticEnable": Feature(True),
            "GammaEnable": Feature(True),
            "LUTEnable": Feature(False),
            "SharpeningEnable": Feature(True),
            "IspEnable": Feature(False, unlocked=lambda: False),
            "ChunkModeActive": Feature(False, unlocked=idle),
            "ChunkSelector": choice(*CHUNKS, unlocked=idle),
            "ChunkEnable": Feature(False, unlocked=idle, selector="ChunkSelector"),
            "TriggerMode": choice("Off", "On"),
            "TriggerSelector": choice("AcquisitionStart", "FrameStart", unlocked=disarmed),
            "TriggerSource": choice("Software", "Line0", "Line2", "Line3", unlocked=disarmed),
            "TriggerActivation": choice("FallingEdge", "RisingEdge", unlocked=disarmed),
            "TriggerOverlap": choice("Off", "ReadOut", unlocked=disarmed),
            "TriggerDelay": Feature(0.0),
            "TriggerSoftware": Feature(action=self._trigger, unlocked=when("TriggerMode", "On")),
            "LineSelector": choice(*LINES),
            "LineMode": choice(
                "Input", "Output", unlocked=when("LineSelector", "Line2"), selector="LineSelector"
            ),
            "LineSource": choice("Off", "ExposureActive", selector="LineSelector"),
            "LineInverter": Feature(False, selector="LineSelector"),
            "V3_3Enable": Feature(False, unlocked=when("LineSelector", "Line2")),
            "TimestampLatch": Feature(action=self._latch),
            "TimestampLatchValue": Feature(0),
            "DeviceLinkThroughputLimit": Feature(
                most_bytes_per_s, (), lambda: (10_000_000, most_bytes_per_s), 88_000
            ),
        }

    def require_plugged_in(self):
        if self.role in self.world.unplugged:
            raise SpinnakerException("IO")

    def _on_access(self, name, writing):
        self.require_plugged_in()
        if not self.initialized:
            raise SpinnakerException("NOT_INITIALIZED")
        if writing:
            self.bench.on_write(self.role, name)

    def _load_user_set(self):
        if self["UserSetSelector"] == "Default":
            self.features.values = {("LineMode", "Line1"): "Output"}

    def _ticks_ns(self, time_s):
        return round(1e9 * (self.epoch_s + self.rate * time_s))

    def _latch(self):
        clock, random = self.world.clock, self.bench.random
        clock.sleep(LATCH_S * random.uniform(0.3, 0.7))
        self.features.values["TimestampLatchValue"] = self._ticks_ns(clock.now_s())
        held_up = random.random() < self.bench.held_up_share
        clock.sleep(LATCH_S * random.uniform(0.3, 0.7) + 0.008 * held_up)

    def _trigger(self):
        if self.waits_for("Software"):
            self.bench.fire(self, self.world.clock.now_s() + 0.0001)

    def waits_for(self, source):
        armed = self["TriggerMode"] == "On" and self["TriggerSelector"] == "FrameStart"
        return self.streaming and armed and self["TriggerSource"] == source

    @property
    def frame_bytes(self):
        return self["Width"] * self["Height"] * (2 if "16" in self["PixelFormat"] else 1)

    @property
    def exposure_s(self):
        """The camera times it with the same oscillator that drives its clock."""
        return self["ExposureTime"] / 1e6 / self.rate

    def begin(self):
        self.streaming, self.busy_until_s = True, -math.inf
        self.loses_next = self.bench.lose_first_trigger and self["TriggerMode"] == "On"
        if self["TriggerMode"] == "Off":
            self.next_free_run_s = self.world.clock.now_s() + 0.001

    def end(self):
        self.streaming, self.next_free_run_s = False, math.inf
        self.queue.clear()

    def run_until(self, time_s):
        while self.next_free_run_s <= time_s:
            rate_hz = self["AcquisitionFrameRate"] if self["AcquisitionFrameRateEnable"] else 30
            self.bench.fire(self, self.next_free_run_s)
            self.next_free_run_s += max(1 / rate_hz, self.exposure_s)

    def expose(self, trigger, start_s):
        """Whether it did: a trigger that is ignored leaves no frame, no strobe and no id gap."""
        lost, self.loses_next = self.loses_next, False
        if lost or start_s < self.busy_until_s or self.role in self.world.unplugged:
            return False
        fault = self.faults.popleft() if self.faults else self.bench.random_fault()
        if fault == "ignored":
            return False
        if fault == "stray" and self is not self.bench.primary:
            trigger, start_s = -trigger, start_s + self.bench.stray_s
        self.frame_id = (self.frame_id + 1) % 2**64
        self.busy_until_s = end_s = start_s + self.exposure_s
        arrival_s = end_s + self.frame_bytes / self["DeviceLinkThroughputLimit"]
        arrival_s += self.bench.late_s * (fault == "late")
        stamp_ns = self._ticks_ns(end_s if self.bench.stamp_at == "end" else start_s)
        values = self.frame_id, stamp_ns, self["ExposureTime"], self["Gain"], self["BlackLevel"]
        chunks = {
            name: value
            for name, value in zip(CHUNKS, values, strict=True)
            if self["ChunkModeActive"] and self["ChunkEnable", name]
        }
        name = self["PixelFormat"].replace("RG", "GR" if self["ReverseX"] else "RG")
        arrival_s = max(arrival_s, self.queue[-1].arrival_s) if self.queue else arrival_s
        frame = Frame(trigger, self._render(), name, chunks, arrival_s, fault == "incomplete")
        self.history.append(frame)
        if fault != "dropped":
            self.queue.append(frame)
        return True

    def _render(self):
        region = Region(
            left_px=self["OffsetX"],
            top_px=self["OffsetY"],
            width_px=self["Width"],
            height_px=self["Height"],
        )
        exposure = Exposure(
            exposure_us=self["ExposureTime"],
            gain=10 ** (self["Gain"] / 20),
            white_balance=(self["BalanceRatio", "Red"], 1, self["BalanceRatio", "Blue"]),
        )
        pixels = self.world.expose(self.index, region, exposure)
        if self["GammaEnable"]:
            pixels = (65520 * (pixels / 65520) ** 0.8).astype(np.uint16)
        step = 2 ** (16 - int(self["AdcBitDepth"].removeprefix("Bit")))
        pixels = np.minimum(np.rint(pixels / step) * step, 2**16 - step).astype(np.uint16)
        pixels = pixels[:, ::-1] if self["ReverseX"] else pixels
        if "16" not in self["PixelFormat"]:
            return (pixels >> 8).astype(np.uint8)
        return pixels >> 4 if self.bench.low_aligned else pixels

    def take_frame(self):
        """The next frame that has arrived and found a buffer, or None."""
        now_s, mode = self.world.clock.now_s(), self.stream_features["StreamBufferHandlingMode"]
        arrived = [frame for frame in self.queue if frame.arrival_s <= now_s]
        under_way = self.queue[len(arrived) :]
        free = self.stream_features["StreamBufferCountManual"] - self.images_out
        free = min(free, 1) if mode == "NewestOnly" else free
        kept = arrived[:free] if mode == "OldestFirst" or not free else arrived[-free:]
        self.queue = kept[1:] + under_way
        return kept[0] if kept else None
