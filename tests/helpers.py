"""Small benches and settings that the tests share."""

import functools
from dataclasses import replace

import cv2
import numpy as np

from stokeslab.acquisition import Hooks, open_bench, open_rig, run_sweep
from stokeslab.core import SceneDescription, Settings, Simulation, Views
from stokeslab.drivers import SimulatedBench, SimulatedRig

SIZE_PX = 64
LANDING_DEG = 0.085
"""How far from its target the simulated mount may land: 0.08°, and two pulses."""
COARSE_BOARD = "charuco:8x6:33:25:DICT_4X4_50"
"""Its markers can be read at 400 px."""


def _world(kind, **options):
    """`options` are the fields of its `Simulation`, and the world's own."""
    fields = {name: options.pop(name) for name in options.keys() & Simulation.model_fields}
    return kind(Simulation(**fields), **options)


def small_world(seed=0, size_px=SIZE_PX, **options):
    return _world(SimulatedBench, seed=seed, size_px=size_px, **options)


def warm_up(world):
    """Let the sweep's camera reach its working temperature, and return its true black level."""
    world.switched_on_s -= 3600
    return world.sensor.black_dn + world.black_offset_dn()


def peak_dn(world, capture):
    """The highest value of any sound pixel in a sweep."""
    sound = ~world.sensor.bad_pixels(capture.header.region)
    return max(capture.read_frame(index)[sound].max() for index in range(capture.frames_done))


def small_settings(size_px=SIZE_PX, angles=12, **sweep):
    return Settings().changed(
        camera={"width_px": size_px, "height_px": size_px}, sweep={"angles": angles, **sweep}
    )


def take_sweep(path, object_name="", world=None, settings=None):
    settings, scene = settings or small_settings(), SceneDescription(object=object_name)
    with open_bench(settings, world or small_world()) as bench:
        return run_sweep(bench, path, settings, scene=scene)


def angle_error_deg(measured_deg, true_deg):
    return np.abs((np.asarray(measured_deg) - true_deg + 90) % 180 - 90)


def hooks_at_frame(count, action, **others):
    """Hooks that call `action(hooks)` once, when this many frames of the sweep are done."""
    pending = [action]

    def on_progress(progress):
        if progress.phase == "sweeping" and progress.frames_done == count and pending:
            pending.pop()(hooks)

    hooks = Hooks(on_progress=on_progress, **others)
    return hooks


def malus_stack(angles_deg, unpolarized, polarized, axis_deg):
    """Frames by Malus's law, which shares no formula with the fit."""
    return np.stack(
        [unpolarized / 2 + polarized * np.cos(np.radians(a - axis_deg)) ** 2 for a in angles_deg]
    )


def small_rig(width_px=320, seed=0, **options):
    return _world(SimulatedRig, seed=seed, size_px=width_px, **options)


def quick_rig(width_px=320, **options):
    """One ray to a pixel: a quarter of the tracing, for harsher edges."""
    world = small_rig(width_px, **options)
    for sensor in world.sensors:
        sensor.optics = replace(sensor.optics, samples=1)
    return world


def rig_views(world, exposure_us=40_000, **rig):
    settings = Settings().changed(rig={"exposure_us": exposure_us, **rig})
    with open_rig(settings, world) as bench:
        bench.apply(settings.rig)
        return Views.of(bench.shoot(), bench.serials, bench.rig.region)


def patch_errors(world, maps):
    """The worst median AoLP and DoLP errors over the film, and the grey card's median DoLP."""
    *films, grey = [(patch, patch.window(*maps.dolp.shape)) for patch in world.scene.patches]
    return (
        max(np.median(angle_error_deg(np.degrees(maps.aolp[at]), p.aolp_deg)) for p, at in films),
        max(abs(np.median(maps.dolp[at]) - patch.dolp) for patch, at in films),
        np.median(maps.dolp[grey[1]]),
    )


def two_planes(far_px=6, near_px=14, shape=(96, 160), q=0.3, u=-0.2, seed=0):
    """Rectified views of a polarized card before an unpolarized wall, and the card's mask."""
    random = np.random.default_rng(seed)
    wall, card = (
        level + 4000 * cv2.GaussianBlur(random.normal(size=(*shape, 3)), (0, 0), 1.5) / 6
        for level in ((900, 1500, 1300), (2200, 1400, 900))
    )
    mask = np.zeros(shape, bool)
    mask[shape[0] // 4 : -shape[0] // 4, 3 * shape[1] // 8 : -3 * shape[1] // 8] = True
    images = []
    for way, passed, share in ((1, 0.5, q), (0, 1, 0), (-1, 0.5, u)):
        front, covers = (np.roll(a, way * near_px, 1) for a in (card * (1 + share), mask))
        images.append(passed * np.where(covers[..., None], front, np.roll(wall, way * far_px, 1)))
    return [image.clip(0, 4000).round().astype(np.uint16) for image in images], mask


@functools.cache
def command_tree():
    """Each command by its words, such as "calibrate dark"."""
    from typer.main import get_command

    from stokeslab.app.cli.main import app

    commands = dict(get_command(app).commands)
    solvers = commands.pop("calibrate").commands
    return commands | {f"calibrate {name}": command for name, command in solvers.items()}


def flags_of(command):
    names = (name for param in command.params for name in (*param.opts, *param.secondary_opts))
    return [name for name in names if name.startswith("-")]
