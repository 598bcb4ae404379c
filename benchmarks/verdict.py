"""Does the verdict keep an imperfect but healthy bench's sweeps, and name each planted fault?

A fault is planted so strongly that it doubles DoLP's error where it acts. Thresholds were set on
seeds from 1000 up; these run from 0. Arguments: faulty scenes, healthy sweeps, first seed.
"""

import functools
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from flawed_sweeps import Sweep, flawed_sweep, normalized
from report import finish, report

from stokeslab.core import Finding
from stokeslab.reconstruction import fit_frames, fit_stack
from stokeslab.storage import open_stack

REAL_DATA = Path(__file__).parents[2] / "shared/data/real"
PHOTOGRAPHS = "fruit-4-angles-colour", "nir-glass-4-angles-16bit", "underwater-12-angles"
LAYOUTS = "targets", "balls", "dark-cloth", "targets", *PHOTOGRAPHS
ANGLES = 12, 36, 18, 60, 180, 24, 90, 36
# By fault: its finding, a small strength at which its effect is measured, and the least and most
# that is planted. A healthy mount may be off by 1°, so the polarizer loses at least 2°.
FITTED_SHAPES = {
    "drift": ("drift", 0.02, 0, 0.5),
    "lamp_step": ("drift", 0.02, 0, 0.5),
    "flicker": ("flicker", 0.03, 0, 0.25),
    "wander_px": ("wander", 0.1, 0, 5),
    "roll_px": ("wander", 0.3, 0, 10),
    "spoiled": ("spoiled-frames", 0.5, 0, 1),
    "slip": ("not-turning", 0.01, 2 / 180, 0.1),
    "compression": ("non-linear", 0.05, 0, 0.45),
}
OTHER_SHAPES = {
    "warm_up": ("drift", 0.02, 0, 0.5),
    "swing": ("drift", 0.02, 0, 0.25),
    "creep_px": ("wander", 0.1, 0, 5),
    "shake_px": ("wander", 0.1, 0, 5),
    "moved_px": ("moved", 0.2, 0, 10),
    "shadow": ("moved", 0.05, 0, 1),
    "jerks_deg": ("not-turning", 2, 2, 20),
    "knee": ("non-linear", 0.1, 0, 0.2),
}
SCALED = FITTED_SHAPES | OTHER_SHAPES
# These have no strength at which they just double the error.
FIXED = {
    "a knock of 40 px": ("wander", {"jolt_px": 40}),
    "a repeated frame": ("repeated-frames", {"repeated_frames": 1}),
    "a polarizer that stands still": ("unpolarized", {"slip": 1}),
    "an RGB frame 1 px off": ("rgb-shifted", {"rgb_shift_px": 1}),
    "an RGB frame a fifth covered": ("rgb-polarized", {"rgb_polarized": 0.2}),
    "twice too bright": ("clipping", {"peak": 2}),
    "30 times too dark": ("darkness", {"peak": 0.03}),
}


@functools.cache
def light_of(layout: str) -> np.ndarray | str:
    if layout not in PHOTOGRAPHS:
        return layout
    return fit_stack(open_stack(REAL_DATA / layout)).stokes


def layout_of(seed: int) -> str:
    layouts = [name for name in LAYOUTS if name not in PHOTOGRAPHS or REAL_DATA.exists()]
    return layouts[seed % len(layouts)]


def scene(seed: int) -> dict:
    random = np.random.default_rng(seed)
    angles = ANGLES[seed % len(ANGLES)]
    return {
        "seed": seed,
        "layout": light_of(layout_of(seed)),
        "size_px": 2 * int(random.integers(48, 100 if angles < 90 else 64)),
        "angles": angles,
        "peak": random.uniform(0.7, 0.9),  # about where metering puts it
        "lens_blur_px": random.uniform(0.7, 1.5),
    }


def plain(sweep: Sweep) -> tuple[np.ndarray, np.ndarray]:
    info = sweep.info
    levels = {"bayer": info.bayer, "black_dn": info.black_dn, "white_dn": info.white_dn}
    maps = fit_frames(np.array(sweep.frames), info.angles_deg, **levels)
    return normalized(maps), maps.valid


def doubling_strengths(seed: int) -> Iterator[tuple[str, float]]:
    """Sweeps with the same noise differ by the fault alone, and two takes by the noise alone.

    A fault that cannot double the error in this scene is left out.
    """
    (clean, valid), (other, _) = (plain(flawed_sweep(**scene(seed), take=n)) for n in (0, 1))
    noise2 = np.square(clean - other).sum(0) / 2
    for fault, (_, probe, least, most) in SCALED.items():
        # One draw of flicker may happen to cancel, so it takes the size that doubles on average.
        strength = float(np.sqrt(3 * noise2[valid].mean() * scene(seed)["angles"] / 4))
        if fault != "flicker":
            flawed, still_valid = plain(flawed_sweep(**scene(seed), **{fault: probe}))
            false2 = np.square(flawed - clean).sum(0) * (valid & still_valid)
            if not (acts := false2 > np.quantile(false2, 0.998) / 16).any():
                continue
            strength = probe * float(np.sqrt(3 * noise2[acts].mean() / false2[acts].mean()))
        if strength <= most:
            yield fault, max(strength, least)


def cases(seed: int) -> Iterator[tuple[str, str, dict]]:
    """Each fault's name, the code that it should get, and how it is planted."""
    for name, strength in doubling_strengths(seed):
        yield name, SCALED[name][0], {name: strength}
    for name, (code, faults) in FIXED.items():
        yield name, code, faults


def warnings(sweep: Sweep, correct: bool) -> list[Finding]:
    findings = fit_stack(sweep, correct=correct).info.findings
    return [finding for finding in findings if finding.severity != "note"]


def report_faults(seeds: range) -> None:
    planted, named, others, missed = Counter(), Counter(), Counter(), Counter()
    for seed in seeds:
        light = "photographs" if layout_of(seed) in PHOTOGRAPHS else "rendered scenes"
        for name, code, faults in cases(seed):
            found = {f.code for f in warnings(flawed_sweep(**scene(seed) | faults), False)}
            shape = ["other shapes"] if name in OTHER_SHAPES else []
            for group in (name, *shape, light, "all"):
                planted[group] += 1
                named[group] += code in found
                others[group] += bool(found - {code})
                missed[group] += not found
            if found != {code}:
                print(f"  seed {seed}, {faults}: {sorted(found)}", file=sys.stderr)

    def figure(group: str) -> str:
        rest = f"something else in {others[group]}, kept in {missed[group]}"
        return f"{named[group]} of {planted[group]}; {rest}"

    for name in (*SCALED, *FIXED):
        print(f"        {name}: {figure(name)}")
    for group in ("all", "other shapes", "rendered scenes", "photographs"):
        if planted[group]:
            report(f"Named, {group}", figure(group), "95 %", named[group] >= 0.95 * planted[group])


def report_healthy(seeds: range) -> None:
    alarms = {}
    for seed in seeds:
        larger = {"size_px": 480, "angles": 36} if seed % 20 == 19 else {}
        if found := warnings(flawed_sweep(**scene(seed) | larger), True):
            alarms[seed] = [finding.code for finding in found]
    figure = f"{len(alarms)} of {len(seeds)} {alarms or ''}"
    report("Healthy sweeps not kept", figure, "2 %", len(alarms) <= 0.02 * len(seeds))


def main(faulty: int = 14, healthy: int = 200, first_seed: int = 0) -> None:
    if not REAL_DATA.exists():
        print(f"No photographs are used, since there is no {REAL_DATA}.")
    report_healthy(range(first_seed, first_seed + healthy))
    report_faults(range(first_seed, first_seed + faulty))
    finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
