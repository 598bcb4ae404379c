"""Showing a simulated bench to pylon's own camera emulator, which the real driver then opens."""

import cv2
from pypylon import pylon

from stokeslab.core import Exposure, Region
from stokeslab.core.control import NO_CONTROL, VirtualClock
from stokeslab.drivers import BaslerCamera
from stokeslab.drivers.basler import camera as camera_module
from stokeslab.drivers.simulated.bench import SENSOR_SIDE_PX


class HurriedClock(VirtualClock):
    """Each look at it takes 0.3 s, so a wait lasts a count of slices, however busy the computer."""

    def now_s(self):
        self._now_s += 0.3
        return self._now_s


class EmulatorFeed:
    """The emulator's exposure changes nothing, and it reads its image only as a stream starts.

    So before each grab, the world is rendered as the camera's features say, and the stream is
    stopped. With `is_live` off, the last image stays and the stream runs on.
    """

    def __init__(self, world, folder, monkeypatch):
        self.world, self._file = world, str(folder / "frame.png")
        self.is_live, self.before_grab = True, lambda: None
        self.camera = None
        """pylon's own object for the open camera."""
        world.sensor.black_dn = 0  # as the driver sets it
        grab, create, feed = BaslerCamera.grab, pylon.TlFactory.CreateTl, self
        configure = BaslerCamera._configure

        def only_emulated(factory, name):
            assert name == "BaslerCamEmu"
            return create(factory, name)

        def configure_fed(camera, pixel_format):
            self.camera = emulated = camera._camera
            emulated.WidthMax.Value = emulated.HeightMax.Value = SENSOR_SIDE_PX
            emulated.TestImageSelector.Value, emulated.ImageFileMode.Value = "Off", "On"
            configure(camera, pixel_format)

        def grab_fed(camera, control=NO_CONTROL):
            if feed.is_live and self.camera.IsOpen() and not self.camera.IsCameraDeviceRemoved():
                camera._stream.stop()
                feed._render()
            feed.before_grab()
            return grab(camera, control)

        monkeypatch.setenv("PYLON_CAMEMU", "1")
        monkeypatch.setattr(pylon.TlFactory, "CreateTl", only_emulated)
        monkeypatch.delattr(pylon.TlFactory, "EnumerateDevices")  # it would search every layer
        monkeypatch.setattr(camera_module, "Clock", HurriedClock)
        monkeypatch.setattr(BaslerCamera, "_configure", configure_fed)
        monkeypatch.setattr(BaslerCamera, "grab", grab_fed)

    def fail_buffers(self, count=1):
        self.camera.ForceFailedBufferCount.Value = count
        self.camera.ForceFailedBuffer.Execute()

    def unplug(self):
        self.camera.FirePnPCallback.Execute()

    def _render(self):
        camera = self.camera
        region = Region(
            left_px=camera.OffsetX.Value,
            top_px=camera.OffsetY.Value,
            width_px=camera.Width.Value,
            height_px=camera.Height.Value,
        )
        gain = 10 ** (camera.Gain.Value / 20)
        exposure = Exposure(exposure_us=camera.ExposureTime.Value, gain=gain)
        cv2.imwrite(self._file, self.world.expose(region, exposure) << 4)
        camera.ImageFilename.Value = self._file
