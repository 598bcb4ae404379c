"""How well a pose's RGB frame meets its sweep, on the simulated turntable.

Between the sweep and the RGB frame, the table's zero jumps, as after a new homing, or the objects
slide. The truth is the emulator's own angle when the stored frame was taken.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from report import finish, report

from stokeslab.acquisition import Hooks, Pose, Prompt, open_bench, sweep_poses
from stokeslab.core import Imperfections, SceneDescription, Settings, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.drivers.simulated.scene import FOCAL_PER_SIDE
from stokeslab.reconstruction.sweep.quality.pose import CHECK_PX, RETAKE_PX

FURTHEST_M = 0.2
"""The distance from the table's axis to the outermost ball, 1 m from the lens."""


def trial(seed: int, size_px: int, jump_deg: float, slid_px: float) -> tuple[float, bool]:
    """The outermost ball's error from the table's angle in pixels, and whether it is a finding."""
    unit, px_per_m = Imperfections(unit=seed), FOCAL_PER_SIDE * size_px
    world = SimulatedBench(Simulation(seed=seed, size_px=size_px, imperfections=unit))
    sides = {"width_px": size_px, "height_px": size_px}
    settings, true_deg = Settings().changed(camera=sides, sweep={"angles": 4}), []

    def ask(prompt: Prompt) -> bool:
        world.polarizer_fitted = prompt.action != "remove"
        if prompt.action == "remove":
            true_deg.append(world.table.true_angle_deg)
            world.table.errors = replace(world.table.errors, once_deg=jump_deg)  # whole at 90°
            world.slid_m = slid_px / px_per_m
        return True

    seen_deg = {}
    hooks = Hooks(
        ask=ask,
        on_frame=lambda frame: seen_deg.update({frame.frame_id: world.table.true_angle_deg}),
    )
    with tempfile.TemporaryDirectory() as folder, open_bench(settings, world) as bench:
        pose = Pose(Path(folder, "a.h5"), SceneDescription(), 90)
        (result,) = sweep_poses(bench, [pose], settings, hooks=hooks)
        error_deg = seen_deg[result.capture.read_rgb().frame_id] - true_deg[0]
    return abs(np.radians(error_deg)) * FURTHEST_M * px_per_m, bool(result.capture.rgb_findings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=400)
    parser.add_argument("--seeds", type=int, nargs="+", default=[21, 22, 23])
    options = parser.parse_args()
    for name, planted in {
        "nothing": (0, 0),
        "the zero jumps by 0.4°": (0.4, 0),
        "the zero jumps by 2°": (2, 0),
        "the objects slide by 2.5 px": (0, 2.5),
        "the objects slide by 4 px": (0, 4),
    }.items():
        runs = [trial(seed, options.size, *planted) for seed in options.seeds]
        errors_px, found = zip(*runs, strict=True)
        figure = (
            f"the table is up to {max(errors_px):.2f} px off; {sum(found)} of {len(runs)} found"
        )
        off = [(error_px + planted[1], is_found) for error_px, is_found in runs]
        met = all(
            is_found == (px > CHECK_PX) for px, is_found in off if not CHECK_PX < px < RETAKE_PX
        )
        report(name, figure, f"no finding under {CHECK_PX} px, and one over {RETAKE_PX} px", met)
    finish()


if __name__ == "__main__":
    main()
