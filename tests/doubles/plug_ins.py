"""Packages installed outside stokeslab, and a maker's SDK for the manual's camera plug-in."""

import importlib.metadata
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import tomlkit

from stokeslab.core import Exposure, Region

MANUAL = Path(__file__).parents[2] / "docs" / "plug-ins.md"
MOUNT_PLUG_IN = """
import acme
from stokeslab.drivers import MountDriver

class Stage(MountDriver):
    title = "Acme stage"

    def open(self, settings, options, control):
        return acme.world.open_mount(settings.duty_cycle, control)
"""
TABLE_PLUG_IN = """
import acme
from stokeslab.drivers import TurntableDriver

class Table(TurntableDriver):
    title = "Acme table"

    def open(self, settings, options, control):
        return acme.world.open_table(settings.speed_percent, control)
"""


def manual_blocks():
    return re.findall(r"```\w+\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)


class Site:
    """A folder on `sys.path`, into which one-file packages go as pip would leave them."""

    def __init__(self, folder, monkeypatch):
        self.folder, self._monkeypatch = folder, monkeypatch
        monkeypatch.syspath_prepend(folder)

    def install(self, module, source, entry_points):
        """`entry_points` is {group: {name: target}}."""
        (self.folder / f"{module}.py").write_text(source, encoding="utf-8")
        about = self.folder / f"{module}-1.0.dist-info"
        about.mkdir()
        name = module.replace("_", "-")
        (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        lines = []
        for group, targets in entry_points.items():
            lines += [f"[{group}]", *(f"{name} = {target}" for name, target in targets.items())]
        (about / "entry_points.txt").write_text("\n".join(lines))
        self._monkeypatch.setitem(sys.modules, module, None)  # so that it is forgotten afterwards
        del sys.modules[module]
        importlib.invalidate_caches()
        importlib.metadata.MetadataPathFinder().invalidate_caches()

    def install_acme(self, world):
        """Install the manual's camera as "acme" and a mount as "stage", both in `world`."""
        blocks = manual_blocks()
        sdk = AcmeSdk(world)
        self._monkeypatch.setitem(sys.modules, "acme", sdk)
        project = tomlkit.loads(blocks[1]).unwrap()["project"]
        self.install("acme_stokeslab", blocks[0], project["entry-points"])
        self.install("stage", MOUNT_PLUG_IN, {"stokeslab.mounts": {"stage": "stage:Stage"}})
        return sdk

    def install_lights(self):
        """Install the manual's operator as "lights", and a turntable as "table"."""
        source, toml = manual_blocks()[-2:]
        self.install("acme_lights", source, tomlkit.loads(toml).unwrap()["project"]["entry-points"])
        self.install("table", TABLE_PLUG_IN, {"stokeslab.turntables": {"table": "table:Table"}})


class AcmeBox:
    def __init__(self, world):
        self.world, self.levels, self.is_open = world, [], True

    def set_lamp(self, level):
        self.levels.append(level)
        self.world.lamp = level

    def set_slide(self, is_in):
        self.world.polarizer_fitted = is_in

    def close(self):
        self.is_open = False


class AcmeSdk:
    """The module `acme`, and also the handle of its one camera."""

    serial = "A-17"

    def __init__(self, world):
        self.world, self.frames, self.is_open = world, 0, False

    def serials(self):
        return [self.serial]

    def open(self, serial):
        self.is_open = True
        return self

    def open_box(self, port):
        self.box = AcmeBox(self.world)
        return self.box

    def set_roi(self, left, top, width, height):
        self._region = Region(left_px=left, top_px=top, width_px=width, height_px=height)

    def set_exposure_us(self, exposure_us):
        self._exposure = Exposure(exposure_us=min(max(round(exposure_us), 30), 2e6))
        return self._exposure.exposure_us

    def trigger(self, timeout_s):
        if not self.world.camera_plugged_in:
            raise OSError("no device")
        self.frames += 1
        pixels = self.world.expose(self._region, self._exposure)
        return SimpleNamespace(pixels=pixels, number=self.frames, time_ns=self.frames * 10**8)

    def close(self):
        self.is_open = False
