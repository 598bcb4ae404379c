"""A double of the `ids_peak.ids_peak` module, with its real exceptions and constants.

The real one refuses simulated cameras by design, so it is replaced, never deceived.
"""

import weakref
from collections import deque

import numpy as np
from ids_peak import ids_peak as real

from doubles.ids_camera import CameraFault
from doubles.ids_nodes import EnumerationNode, NodeMap


class Timeout:
    def __init__(self, milliseconds):
        assert type(milliseconds) is int
        self._seconds = milliseconds / 1000


class ImageView:
    def __init__(self, array):
        self._array = array

    def to_numpy_array(self, copy=True):
        return self._array.copy() if copy else self._array


class Buffer:
    def __init__(self, size):
        self._size = size

    def _fill(self, transfer, format_name, format_code):
        self._transfer, self._code, self._chunks = transfer, format_code, transfer.chunks
        pixels = transfer.pixels
        if format_name.endswith("8"):
            self._array = (pixels >> 4).astype(np.uint8)
        elif format_name.endswith("12p"):
            bits = (pixels.reshape(-1, 1) >> np.arange(12)) & 1
            self._array = np.packbits(bits.astype(np.uint8), bitorder="little")
        else:
            self._array = pixels.copy()

    def IsIncomplete(self):
        if self._transfer.fault is CameraFault.NOT_DELIVERED:
            raise real.BadAccessException("Buffer is currently not delivered!")
        return self._transfer.incomplete or self._size < self._transfer.pixels.nbytes

    def FrameID(self):
        return self._transfer.frame_id

    def Timestamp_ns(self):
        return self._transfer.time_ns

    def PixelFormat(self):
        return self._code

    def Width(self):
        return self._transfer.pixels.shape[1]

    def Height(self):
        return self._transfer.pixels.shape[0]

    def HasChunks(self):
        return bool(self._chunks)

    def ToImageView(self, mode=None):
        return ImageView(self._array)


class DataStream:
    def __init__(self, camera):
        self._camera = camera
        self._announced = []
        self._queued = deque()

    def NumBuffersAnnouncedMinRequired(self):
        return 3

    def AllocAndAnnounceBuffer(self, size):
        self._announced.append(Buffer(size))
        return self._announced[-1]

    def AnnouncedBuffers(self):
        return list(self._announced)

    def QueueBuffer(self, buffer):
        if hasattr(buffer, "_array"):
            buffer._array[:] = 0  # the memory is the camera's again
        self._queued.append(buffer)

    def RevokeBuffer(self, buffer):
        if buffer in self._queued:
            raise real.BadAccessException("The buffer is still queued")
        self._announced.remove(buffer)

    def Flush(self, mode):
        assert mode == real.DataStreamFlushMode_DiscardAll
        self._queued.clear()

    def IsGrabbing(self):
        return self._camera.listening

    def StartAcquisition(self, *args):
        assert len(self._announced) >= self.NumBuffersAnnouncedMinRequired()
        self._camera.listening = True

    def StopAcquisition(self, *args):
        self._camera.listening = False

    def WaitForFinishedBuffer(self, timeout_ms):
        camera, clock = self._camera, self._camera.bench.clock
        arrives = camera.transfers and self._queued and camera.plugged_in and camera.listening
        wait_s = camera.transfers[0].due_s - clock.now_s() if arrives else float("inf")
        clock.sleep(min(wait_s, timeout_ms._seconds))
        if wait_s > timeout_ms._seconds:
            raise real.TimeoutException("Wait for event data timed out")
        buffer, pixel_format = self._queued.popleft(), camera.feature("PixelFormat")
        buffer._fill(camera.transfers.popleft(), pixel_format.value, pixel_format.get_int_value())
        if buffer._transfer.fault is CameraFault.WAIT_FAILS:  # and the buffer is out of the queue
            raise real.InternalErrorException("Buffer is currently not delivered!")
        return buffer


class DataStreamDescriptor:
    def __init__(self, camera):
        self._camera = camera

    def OpenDataStream(self):
        self._camera.stream = DataStream(self._camera)
        return self._camera.stream


class RemoteDevice:
    def __init__(self, camera):
        self._camera = camera

    def NodeMaps(self):
        return [NodeMap(self._camera)]


class Device:
    def __init__(self, camera):
        self._camera = camera
        camera.in_use = True
        weakref.finalize(self, setattr, camera, "in_use", False)

    def RemoteDevice(self):
        return RemoteDevice(self._camera)

    def DataStreams(self):
        return [DataStreamDescriptor(self._camera)]


class DeviceDescriptor:
    def __init__(self, camera):
        self._camera = camera

    def SerialNumber(self):
        return self._camera.serial

    def ModelName(self):
        return "U3-399xSE-C (double)"

    def Version(self):
        return "3.50"

    def IsOpenable(self, *args):
        return not self._camera.in_use

    def OpenDevice(self, accessType):
        if self._camera.in_use:
            raise real.BadAccessException("Access denied")
        return Device(self._camera)


class Library:
    def __init__(self):
        self._users = 0

    def Initialize(self):
        self._users += 1

    def Close(self):
        self._users -= 1


class DeviceManager:
    def __init__(self, library, cameras):
        self._library, self._cameras = library, cameras

    def Instance(self):
        return self

    def Update(self, *args):
        if not self._library._users:
            raise real.NotInitializedException("The library is not initialized")

    def Systems(self):
        return ["USB3 Vision"]

    def Devices(self):
        return [DeviceDescriptor(camera) for camera in self._cameras if camera.plugged_in]


class IdsPeakDouble:
    Timeout = Timeout
    EnumerationNode = EnumerationNode

    def __init__(self, *cameras):
        self.Library = Library()
        self.DeviceManager = DeviceManager(self.Library, cameras)

    def __getattr__(self, name):
        value = getattr(real, name)
        assert isinstance(value, int) or issubclass(value, Exception), f"{name} has no double"
        return value
