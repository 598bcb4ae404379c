"""How well a pose's RGB frame meets its sweep, on the simulated turntable.

Between the sweep and the RGB frame, the table's zero jumps, as after a new homing, or the objects
slide. The truth is the emulator's own angle when the stored frame was taken.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from stokeslab.acquisition import Hooks, Pose, Prompt, open_bench, sweep_poses
from stokeslab.core import Imperfections, SceneDescription, Settings, Simulation
from stokeslab.drivers import SimulatedBench
from stokeslab.drivers.simulated.scene import FOCAL_PER_SIDE

FURTHEST_M = 0.2
"""The distance from the table's axis to the outermost ball, 1 m from the lens."""


def trial(seed: int, size_px: int, jump_px: float, slid_px: float) -> tuple[float, bool]:
    """The outermost ball's error from the table's angle in pixels, and whether it is a finding."""
    unit, px_per_m = Imperfections(unit=seed), FOCAL_PER_SIDE * size_px
    world = SimulatedBench(Simulation(seed=seed, size_px=size_px, imperfections=unit))
    sides = {"width_px": size_px, "height_px": size_px}
    settings, true_deg = Settings().changed(camera=sides, sweep={"angles": 4}), []

    def ask(prompt: Prompt) -> bool:
        world.polarizer_fitted = prompt.action != "remove"
        if prompt.action == "remove":
            true_deg.append(world.table.true_angle_deg)
            jump_deg = float(np.degrees(jump_px / (FURTHEST_M * px_per_m)))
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
    parser.add_argument("--size", type=int, default=500)
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    options = parser.parse_args()
    print("| Planted | Worst error of the angle, px | Findings |\n|---|---|---|")
    for name, planted in {
        "nothing": (0, 0),
        "the zero jumps by 1.4 px": (1.4, 0),
        "the zero jumps by 6 px": (6, 0),
        "the objects slide by 2.5 px": (0, 2.5),
    }.items():
        runs = [trial(seed, options.size, *planted) for seed in options.seeds]
        errors_px, found = zip(*runs, strict=True)
        print(f"| {name} | {max(errors_px):.2f} | {sum(found)} of {len(found)} |")


if __name__ == "__main__":
    main()
