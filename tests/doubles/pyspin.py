"""A double of `PySpin` around a `SimulatedRig`, on that world's clock. Keep the images small."""

import sys
import weakref
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from stokeslab.core.rig import ROLES
from stokeslab.core.settings import RigSettings
from stokeslab.drivers import SimulatedRig, usb

from . import pyspin_nodes as nodes
from .pyspin_camera import FAULTS, CameraFirmware
from .pyspin_nodes import INodeMap, SpinnakerException

STROBE_DELAY_S = 27e-6
POINTERS = "CBooleanPtr CCommandPtr CEnumerationPtr CFloatPtr CIntegerPtr CValuePtr"
FUNCTIONS = "IsAvailable IsReadable IsWritable"


def install_pyspin_double(monkeypatch, world, **quirks):
    """The real driver then finds this world's cameras. Quirks are the fields of `FlirBench`."""
    bench = FlirBench(world, **quirks)
    monkeypatch.setitem(sys.modules, "PySpin", bench.sdk)
    monkeypatch.setattr(usb, "usb_memory_mb", lambda: bench.usb_memory_mb)
    return bench


def install_pyspin_on_bench(monkeypatch, bench, **quirks):
    """Three 12-bit cameras that all look through the polarizer of a `SimulatedBench`."""
    world = SimpleNamespace(
        serials=("23000001", "23000002", "23000003"),
        limits=bench.open_camera().limits,
        clock=bench.clock,
        unplugged=set(),
        sync_cable_in=False,
        expose=lambda _, region, exposure: bench.expose(region, exposure) << 4,
    )
    return install_pyspin_double(monkeypatch, world, adc_depths=("Bit10", "Bit12"), **quirks)


@dataclass(eq=False)
class FlirBench:
    """The cameras, their wiring and their luck. Cables are pulled on the world."""

    world: SimulatedRig
    seed: int = 0
    fault_rate: float = 0.0
    """The chance that an exposure meets one of `FAULTS`."""
    lose_first_trigger: bool = True
    drift_ppm: tuple = (100, -100, 40)
    held_up_share: float = 0.02
    """How often the computer is busy with something else as a latch returns."""
    late_s: float = 5.0
    stray_s: float = 0.01
    wrong_edge: bool = False
    stamp_at: str = "end"
    adc_depths: tuple = ("Bit8", "Bit10")
    formats: tuple = ("BayerRG8", "BayerRG16", "Mono8", "Mono16")
    row_us: float = 68.0
    """Exposures are rounded down to whole rows, and the feature does not state that step."""
    low_aligned: bool = False
    left_over: bool = True
    missing: tuple = ()
    slow_link: tuple = ()
    busy: tuple = ()
    usb_memory_mb: float = 0
    wired_primary: str = "middle"
    wired_lines: tuple = ("Line1", "Line3")

    def __post_init__(self):
        self.random = np.random.default_rng(self.seed)
        self.cameras = [CameraFirmware(self, index) for index in range(3)]
        self.primary = self.camera(self.wired_primary)
        self.triggers = self.instances = 0
        self.calls = []
        """(method, role) for each Init, BeginAcquisition, EndAcquisition and DeInit."""
        self.on_write = lambda role, name: None
        self.pointers, self.leaked = weakref.WeakSet(), []
        self.sdk = SimpleNamespace(
            System=SimpleNamespace(GetInstance=lambda: SystemPtr(self)),
            SpinnakerException=SpinnakerException,
            **{name: getattr(nodes, name) for name in f"{POINTERS} {FUNCTIONS}".split()},
            **nodes.ERRORS,
        )

    def camera(self, role):
        return self.cameras[ROLES.index(role)]

    def settings(self, **changes):
        """Rig settings that name these cameras."""
        serials = {f"{camera.role}_serial": camera.serial for camera in self.cameras}
        return RigSettings(**serials | changes)

    def inject(self, role, fault, times=1, after=0):
        """Spoil this camera's next exposures, once `after` have gone well."""
        assert fault in FAULTS
        self.camera(role).faults.extend([None] * after + [fault] * times)

    def leak_reference(self):
        self.leaked.append(CameraPtr(self.primary))

    def triggers_of(self, mosaics):
        """Which trigger the left, middle and right mosaic came from, told by their noise."""
        return tuple(map(_trigger_of, self.cameras, mosaics))

    @property
    def released(self):
        held = any(each.initialized or each.streaming or each.images_out for each in self.cameras)
        return not (held or self.instances or self.pointers)

    def random_fault(self):
        return self.random.choice(FAULTS) if self.random.random() < self.fault_rate else None

    def fire(self, source, start_s):
        self.triggers += 1
        if not source.expose(self.triggers, start_s) or source is not self.primary:
            return
        strobe_line, trigger_line = self.wired_lines
        driven = source["LineSource", strobe_line] == "ExposureActive"
        powered = source["V3_3Enable"] or strobe_line == "Line2"
        is_output = source["LineMode", strobe_line] == "Output"
        if not (driven and powered and is_output and self.world.sync_cable_in):
            return
        rises_first = source["LineInverter", strobe_line] == self.wrong_edge
        for camera in self.cameras:
            if camera.waits_for(trigger_line):
                at_end = (camera["TriggerActivation"] == "RisingEdge") != rises_first
                delay_s = STROBE_DELAY_S + camera["TriggerDelay"] / 1e6
                camera.expose(self.triggers, start_s + delay_s + at_end * source.exposure_s)

    def catch_up(self):
        for camera in self.cameras:
            camera.run_until(self.world.clock.now_s())


def _trigger_of(camera, mosaic):
    height, width = mosaic.shape
    for frame in reversed(camera.history):
        spare_y, spare_x = np.subtract(frame.pixels.shape, mosaic.shape)
        for y in range(0, spare_y + 1, 2):
            for x in range(0, spare_x + 1, 2):
                if np.array_equal(frame.pixels[y : y + height, x : x + width], mosaic):
                    return frame.trigger
    raise AssertionError(f"the {camera.role} camera never took this frame")


class SystemPtr:
    def __init__(self, bench):
        self._bench = bench
        bench.instances += 1

    def GetLibraryVersion(self):
        return SimpleNamespace(major=4, minor=2, type=0, build=88)

    def GetCameras(self, update_interfaces=True, update_cameras=True):
        bench = self._bench
        present = [each for each in bench.cameras if each.role not in bench.world.unplugged]
        return CameraList(sorted(present, key=lambda camera: camera.serial))

    def IsInUse(self):
        return bool(self._bench.pointers)

    def ReleaseInstance(self):
        if self._bench.instances == 1 and self.IsInUse():
            raise SpinnakerException("RESOURCE_IN_USE")
        self._bench.instances -= 1


class CameraList:
    def __init__(self, cameras):
        self._pointers = [CameraPtr(camera) for camera in cameras]

    def GetSize(self):
        return len(self._pointers)

    def GetByIndex(self, index):
        return CameraPtr(self._pointers[index]._camera)

    def Clear(self):
        self._pointers = []


class CameraPtr:
    def __init__(self, camera):
        self._camera, self._bench = camera, camera.bench
        self._bench.pointers.add(self)

    def _record(self, method):
        self._bench.calls.append((method, self._camera.role))

    def Init(self):
        self._camera.require_plugged_in()
        if self._camera.role in self._bench.busy:
            raise SpinnakerException("ACCESS_DENIED")
        self._record("Init")
        self._camera.initialized = True

    def IsInitialized(self):
        return self._camera.initialized

    def DeInit(self):
        if self._camera.streaming:
            raise SpinnakerException("RESOURCE_IN_USE")
        self._record("DeInit")
        self._camera.initialized = False
        self._camera.require_plugged_in()

    def GetNodeMap(self):
        if not self._camera.initialized:
            raise SpinnakerException("NOT_INITIALIZED")
        return INodeMap(self._camera.features, self)

    def GetTLDeviceNodeMap(self):
        return INodeMap(self._camera.device_features, self)

    def GetTLStreamNodeMap(self, stream=0):
        return INodeMap(self._camera.stream_features, self)

    def BeginAcquisition(self):
        camera, bench = self._camera, self._bench
        camera.require_plugged_in()
        if camera.streaming:
            raise SpinnakerException("RESOURCE_IN_USE")
        needed_bytes = sum(
            each.frame_bytes * each.stream_features["StreamBufferCountManual"]
            for each in bench.cameras
            if each.streaming or each is camera
        )
        if 0 < bench.usb_memory_mb < needed_bytes / 1e6:
            raise SpinnakerException("IO")
        bench.catch_up()
        self._record("BeginAcquisition")
        camera.begin()

    def EndAcquisition(self):
        if not self._camera.streaming:
            raise SpinnakerException("NOT_INITIALIZED")
        if self._camera.images_out:
            raise SpinnakerException("RESOURCE_IN_USE")
        self._bench.catch_up()
        self._record("EndAcquisition")
        self._camera.end()
        self._camera.require_plugged_in()

    def GetNextImage(self, timeout_ms=None, stream=0):
        assert type(timeout_ms) is int, "without whole milliseconds it would wait forever"
        camera, clock = self._camera, self._bench.world.clock
        if not camera.streaming:
            raise SpinnakerException("IO")
        deadline_s = clock.now_s() + timeout_ms / 1000
        while True:
            self._bench.catch_up()
            if frame := camera.take_frame():
                return ImagePtr(camera, frame)
            if clock.now_s() >= deadline_s:  # an unplugged camera, too, is merely silent
                raise SpinnakerException("TIMEOUT")
            due_s = min([deadline_s] + [frame.arrival_s for frame in camera.queue[:1]])
            clock.sleep(max(due_s - clock.now_s(), 1e-6))


class ImagePtr:
    def __init__(self, camera, frame):
        self._camera, self._frame = camera, frame
        self._buffer, self._chunks = frame.pixels.copy(), dict(frame.chunks)
        if frame.incomplete:
            self._buffer[len(self._buffer) // 2 :] = 0
        camera.images_out += 1

    def IsIncomplete(self):
        return self._frame.incomplete

    def GetImageStatus(self):
        return 3 * self._frame.incomplete

    def GetWidth(self):
        return self._buffer.shape[1]

    def GetHeight(self):
        return self._buffer.shape[0]

    def GetPixelFormatName(self):
        return self._frame.format_name

    def GetFrameID(self):
        return self._chunks["FrameID"] - 121

    def GetNDArray(self):
        return self._buffer

    def GetChunkData(self):
        return ChunkData(self._chunks)

    def Release(self):
        """Pixels and chunks die with it."""
        self._buffer[...] = 0
        self._chunks.clear()
        self._camera.images_out -= 1


class ChunkData:
    def __init__(self, chunks):
        self._chunks = chunks

    def GetFrameID(self):
        return self._chunks["FrameID"]

    def GetTimestamp(self):
        return self._chunks["Timestamp"]

    def GetExposureTime(self):
        return self._chunks["ExposureTime"]

    def GetGain(self):
        return self._chunks["Gain"]

    def GetBlackLevel(self):
        return self._chunks["BlackLevel"]
