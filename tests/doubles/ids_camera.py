"""The camera behind the `ids_peak` double: firmware around the simulated bench's sensor."""

from collections import deque
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
from ids_peak import ids_peak as real

from doubles.ids_nodes import GAINS, factory_features
from stokeslab.core import Exposure, Region
from stokeslab.drivers.simulated.bench import SENSOR_SIDE_PX

AUTOMATICS = ("ExposureAuto", "GainAuto", "BalanceWhiteAuto")
AUTO_PERCENT, AUTO_TARGET_DN = 13, 2400
"""The automatics put this share of the pixels above this value, however far above."""
SELECTORS = {
    "Gain": "GainSelector",
    "ChunkGain": "ChunkGainSelector",
    "ChunkEnable": "ChunkSelector",
}


class CameraFault(Enum):
    IGNORES_TRIGGER = auto()
    LOSES_FRAME = auto()
    INCOMPLETE = auto()
    NOT_DELIVERED = auto()
    WAIT_FAILS = auto()
    LATE = auto()
    LATE_THROUGH_RESTART = auto()
    EXTRA_FRAME = auto()
    EXTRA_FRAME_WITH_NEXT_TRIGGER = auto()
    REPEATS_BUFFER = auto()
    FROZEN_IMAGE = auto()
    EXPOSURE_JUMPS = auto()
    UNPLUGGED = auto()


@dataclass(frozen=True)
class Transfer:
    pixels: np.ndarray
    frame_id: int
    time_ns: int
    chunks: dict
    due_s: float
    incomplete: bool = False
    survives_restart: bool = False
    fault: CameraFault | None = None


class CameraFirmware:
    def __init__(
        self,
        bench,
        serial="4104000001",
        step=8,
        formats=("Mono8", "BayerRG8", "BayerRG12"),
        missing=(),
        first_id=0,
        converges=True,
        awkward=True,
        row_us=8,
    ):
        self.bench = bench
        self.serial = serial
        self.missing = set(missing)
        self.ignores_writes_to = set()
        self.converges = converges
        self.plugged_in = True
        self.in_use = False
        self.has_sent_chunks = False
        self.acquiring = False
        self.listening = False
        self.transfers = deque()
        self.triggers = 0
        self.cache = {}
        self._build = lambda: factory_features(step, formats, SENSOR_SIDE_PX, awkward, row_us)
        self._next_id = first_id
        self._faults = {}
        self._previous = None
        self._held_back = None
        self._old_exposure = None
        self.execute("UserSetLoad")

    def inject(self, fault, after_triggers=0, times=1):
        first = self.triggers + after_triggers
        self._faults |= dict.fromkeys(range(first, first + times), fault)

    def require_cable(self):
        if not self.plugged_in:
            raise real.IOException("Communication with the device failed")

    def feature(self, name):
        selector = SELECTORS.get(name)
        return self.features.get_node(f"{name}_{self[selector]}" if selector else name)

    def __getitem__(self, name):
        return self.feature(name).value

    def payload_bytes(self):
        return 2 * self["Width"] * self["Height"] + 64 * self["ChunkModeActive"]

    def execute(self, command):
        if command == "UserSetLoad":
            self.features = self._build()
            for name in self.missing.intersection(AUTOMATICS):
                self.feature(name).value = "Off"
            for name in self.missing.intersection(GAINS):
                self._force(f"Gain_{name}", 1.0)
        elif command == "TimestampLatch":
            self.bench.clock.sleep(0.0002)
            self.feature("TimestampLatchValue").value = self._now_ns()
        elif command == "AcquisitionStart":
            assert self.listening, "USB3 needs the stream started before the camera"
            assert self["TLParamsLocked"] == 1
            self.acquiring = True
        elif command == "AcquisitionStop":
            self.acquiring = False
            self.transfers = deque(t for t in self.transfers if t.survives_restart)
        elif self.acquiring and (self["TriggerMode"], self["TriggerSource"]) == ("On", "Software"):
            self._trigger()

    def _now_ns(self):
        return 7_000_000_000 + round(self.bench.clock.now_s() * 1e9)

    def _exposure(self):
        red, green, blue = (self[f"Gain_{name}"] for name in GAINS[1:])
        return Exposure(
            exposure_us=self["ExposureTime"],
            gain=self["Gain_AnalogAll"] * self["Gain_DigitalAll"],
            white_balance=(red, green, blue),
        )

    def _expose(self):
        # New settings take effect one frame late.
        exposure, self._old_exposure = self._old_exposure or self._exposure(), self._exposure()
        region = Region(
            left_px=self["OffsetX"],
            top_px=self["OffsetY"],
            width_px=self["Width"],
            height_px=self["Height"],
        )
        pixels = self.bench.expose(region, exposure)
        if self["ReverseX"]:
            pixels = pixels[:, ::-1]
        if "Gamma" not in self.missing and self["Gamma"] != 1:
            pixels = (4095 * (pixels / 4095) ** (1 / self["Gamma"])).astype(np.uint16)
        chunks = {
            "ChunkExposureTime": exposure.exposure_us,
            "ChunkGain_AnalogAll": exposure.gain / self["Gain_DigitalAll"],
            "ChunkGain_DigitalRed": exposure.white_balance[0],
        }
        frame_id, self._next_id = self._next_id, (self._next_id + 1) % 2**64
        due_s = self.bench.clock.now_s() + exposure.exposure_us / 1e6 + 0.03
        chunks = chunks if self["ChunkModeActive"] else {}
        return Transfer(pixels, frame_id, self._now_ns(), chunks, due_s)

    def _trigger(self):
        fault = self._faults.get(self.triggers)
        self.triggers += 1
        if self._held_back:
            self.transfers.append(self._held_back)
            self._held_back = None
        if fault is CameraFault.UNPLUGGED:
            self.plugged_in = False
        elif fault is CameraFault.EXPOSURE_JUMPS:
            self.feature("ExposureTime").value = max(self["ExposureTime"] / 2, 32)
        if fault in (CameraFault.UNPLUGGED, CameraFault.IGNORES_TRIGGER):
            return
        settled = self._old_exposure == self._exposure()
        transfer = self._expose()
        if settled:
            self._adapt(transfer.pixels)
        if fault is CameraFault.INCOMPLETE:
            transfer = replace(transfer, incomplete=True, pixels=transfer.pixels // 2)
        elif fault in (CameraFault.LATE, CameraFault.LATE_THROUGH_RESTART):
            survives = fault is CameraFault.LATE_THROUGH_RESTART
            transfer = replace(transfer, due_s=transfer.due_s + 5.2, survives_restart=survives)
        elif fault in (CameraFault.NOT_DELIVERED, CameraFault.WAIT_FAILS):
            transfer = replace(transfer, fault=fault)
        elif fault is CameraFault.REPEATS_BUFFER and self._previous:
            transfer = self._previous
        elif fault is CameraFault.FROZEN_IMAGE and self._previous:
            transfer = replace(transfer, pixels=self._previous.pixels)
        if fault is not CameraFault.LOSES_FRAME:
            self.transfers.append(transfer)
        self._previous = transfer
        if fault is CameraFault.EXTRA_FRAME:
            self.transfers.append(self._expose())
        elif fault is CameraFault.EXTRA_FRAME_WITH_NEXT_TRIGGER:
            self._held_back = self._expose()

    def _adapt(self, pixels):
        """The automatics take a step with each frame, and `Once` ends when they have converged."""
        if self["ExposureAuto"] == "Off":
            return
        means = np.array([pixels[y::2, x::2].mean() - 64 for y, x in ((0, 0), (0, 1), (1, 1))])
        error = (AUTO_TARGET_DN - 64) / max(np.percentile(pixels, 100 - AUTO_PERCENT) - 64, 1)
        if self.converges and abs(error - 1) < 0.03 and np.ptp(means) < 0.05 * means.max():
            for name in AUTOMATICS:
                self.feature(name).value = "Off"
            return
        wanted_us, longest_us = self["ExposureTime"] * error**0.5, self.feature("ExposureTime").max
        shortest_us, row_us = self.feature("ExposureTime").min, self.feature("ExposureTime").inc
        rows = max((min(wanted_us, longest_us) - shortest_us) // row_us, 0)
        self._force("ExposureTime", min(shortest_us + rows * row_us, longest_us))
        if wanted_us > longest_us:  # the frame rate is left alone, and gain makes up for it
            self._force(
                "Gain_DigitalAll", min(self["Gain_DigitalAll"] * wanted_us / longest_us, 16)
            )
        for name, mean in zip(GAINS[1:], means, strict=True):
            gain = self[f"Gain_{name}"] * (means[1] / mean) ** 0.5
            self._force(f"Gain_{name}", min(max(gain, 1.0), 16.0))

    def _force(self, name, value):
        modes = {mode: self[mode] for mode in AUTOMATICS}
        for mode in modes:
            self.feature(mode).value = "Off"
        self.feature(name).value = float(value)
        for mode, setting in modes.items():
            self.feature(mode).value = setting
