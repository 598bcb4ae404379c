"""`stokes` as a whole process, beside a polanalyser script and beside the last release.

Each figure is the best of three runs, with the input in the system's cache and the
kernels compiled. It needs 15 GB of memory and 5 GB of disk. A folder given as the argument keeps
the inputs for the next run.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import h5py
import numpy as np
import tifffile
from released import CURRENT, RELEASE, Cost, Program, build_release
from report import finish, report

ROUNDS = 3
PEER = Program((str(Path(__file__).resolve().with_name("polanalyser_script.py")),))
IMAGE_OPTIONS = "--bayer", "RGGB", "--black", "64"


def make_inputs(folder: Path, release: Program) -> None:
    """The release takes the captures, so that both versions can read them."""
    for name, side_px in (("half.h5", "1250"), ("full.h5", "2500")):
        if not (folder / name).exists():
            release.run(folder, "sweep", "-o", name, "--simulate", "--size", side_px)
    for suffix, write in (("tif", tifffile.imwrite), ("png", cv2.imwrite)):
        if not (folder / suffix).exists():
            (folder / suffix).mkdir()
            with h5py.File(folder / "half.h5") as file:
                for angle_deg, frame in enumerate(np.asarray(file["frames"])):
                    write(str(folder / suffix / f"{angle_deg:03d}deg.{suffix}"), frame)


def cache(source: Path) -> None:
    for path in [source] if source.is_file() else source.iterdir():
        with path.open("rb") as file:
            while file.read(2**22):
                pass


def costs_of(source: Path, *runs: Callable[[Path], Cost]) -> list[list[Cost]]:
    """Each run's costs. A run gets an empty folder, where its last outputs stay."""
    costs: list[list[Cost]] = [[] for _ in runs]
    for number, run in enumerate(runs):
        # One after the other, since a virtual machine is slow to give back memory that lay idle.
        for _ in range(ROUNDS):
            shutil.rmtree(output := source.with_name(f"run{number}"), ignore_errors=True)
            output.mkdir()
            cache(source)
            costs[number].append(run(output))
    return costs


def best_s(costs: list[Cost]) -> float:
    return min(cost.wall_s for cost in costs)


def report_ratio(name: str, ours: list[Cost], theirs: list[Cost], least: float | None) -> None:
    ratio = best_s(theirs) / best_s(ours)
    figure = f"{ratio:.2f} times as fast ({best_s(ours):.2f} s against {best_s(theirs):.2f} s)"
    report(name, figure, f"{least:g} times" if least else "none", ratio >= (least or 0))


def read_dolp(path: Path) -> tuple[np.ndarray, np.ndarray]:
    with h5py.File(path) as file:
        return np.asarray(file["dolp"]), np.asarray(file["valid"])


def beside_the_peer(name: str, source: Path) -> None:
    options = IMAGE_OPTIONS if source.is_dir() else ()
    ours, usual, lean = costs_of(
        source,
        lambda output: CURRENT.run(output, "stokes", source, "-o", "maps.h5", *options),
        lambda output: PEER.run(output, source, "maps.npz"),
        lambda output: PEER.run(output, source, "maps.npz", "--fit-mosaics"),
    )
    report_ratio(f"{name}, beside the polanalyser script", ours, usual, 1.7)
    report_ratio(f"{name}, beside one that fits the mosaics", ours, lean, None)
    dolp, valid = read_dolp(source.with_name("run0") / "maps.h5")
    others = (np.load(source.with_name(run) / "maps.npz")["dolp"] for run in ("run1", "run2"))
    apart = max(float(np.median(np.abs(other - dolp)[valid])) for other in others)
    report(f"{name}, median difference in DoLP", f"{apart:.1e}", "under 1e-3", apart < 1e-3)


def beside_the_release(source: Path, release: Program) -> None:
    ours, theirs = costs_of(
        source,
        lambda output: CURRENT.run(output, "stokes", source, "-o", "maps.h5"),
        lambda output: release.run(output, "stokes", source, "-o", "maps.h5"),
    )
    report_ratio(f"A refit of 180 × 2500², beside {RELEASE}", ours, theirs, 2)
    peak_gb, before_gb = max(one.peak_gb for one in ours), min(one.peak_gb for one in theirs)
    figure = f"at most {peak_gb:.3f} GB against at least {before_gb:.3f} GB"
    report("Its memory", figure, "no more", peak_gb <= before_gb)


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(sys.argv[1] if sys.argv[1:] else scratch).resolve()
    folder.mkdir(exist_ok=True)
    release = build_release(folder)
    make_inputs(folder, release)
    for program in (CURRENT, release):  # compiles
        program.run(folder, "stokes", "half.h5", "-o", "first.h5", "--force")
    beside_the_release(folder / "full.h5", release)
    beside_the_peer("A capture of 180 × 1250²", folder / "half.h5")
    beside_the_peer("180 TIFFs of 1250²", folder / "tif")
    beside_the_peer("180 PNGs of 1250²", folder / "png")
finish()
