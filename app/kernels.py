"""Compiling the kernels of kernels.txt ahead of their use."""

import os
from pathlib import Path

from ..core.compiling_ahead import Compilers, KernelVariant

MAX_PROCESSES = 4
DEMO_USES = ("simulator", "sweep", "shot")
WINDOW_USES = ("live view", "simulator", "sweep", "rig preview", "shot", "occasional")
"""The list's groups that each may need, the soonest first."""


def listed_kernels() -> dict[str, list[KernelVariant]]:
    """The kernels that Python calls, with their usual types, by what they serve."""
    groups: dict[str, list[KernelVariant]] = {}
    group: list[KernelVariant] = []
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            group = groups.setdefault(line.strip("[]"), [])
        elif line and not line.startswith("#"):
            module, name, signature = line.split(maxsplit=2)
            group.append(KernelVariant(f"stokeslab.{module}", name, signature))
    return groups


def compile_ahead(*uses: str, free_cores: int = 0) -> Compilers:
    """Start compiling these groups of the list, on all cores but `free_cores`, or else on one."""
    groups, processes = listed_kernels(), (os.cpu_count() or 1) - free_cores
    return Compilers({use: groups[use] for use in uses}, min(max(processes, 1), MAX_PROCESSES))
