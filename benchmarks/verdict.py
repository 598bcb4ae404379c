"""Does the verdict name each fault where it doubles the DoLP error, and keep clean sweeps?

Thresholds were set on seeds from 1000 up; these run from 0. Arguments: scenes, first seed.
"""

import sys
from collections import Counter

import numpy as np
from flawed_sweeps import Sweep, flawed_sweep, normalized
from report import finish, report

from stokeslab.reconstruction import fit_frames, fit_stack

CLEAN_PER_FAULTY = 5
# By fault: its finding, and a small strength at which its effect is measured.
SCALED = {
    "drift": ("drift", 0.02),
    "flicker": ("flicker", 0.03),
    "wander_px": ("wander", 0.1),
    "moved_px": ("moved", 0.2),
    "shadow": ("moved", 0.05),
    "spoiled": ("spoiled-frames", 0.5),
    "slip": ("not-turning", 0.01),
    "compression": ("non-linear", 0.05),
}
# These have no strength at which they just double the error.
FIXED = {
    "a repeated frame": ("repeated-frames", {"repeated_frames": 1}),
    "a polarizer that stands still": ("unpolarized", {"slip": 1}),
    "an RGB frame 0.5 px off": ("rgb-shifted", {"rgb_shift_px": 0.5}),
    "an RGB frame a fifth covered": ("rgb-polarized", {"rgb_polarized": 0.2}),
    "1.5 times too bright": ("clipping", {"peak": 1.5}),
    "30 times too dark": ("darkness", {"peak": 0.03}),
}


def scene(seed: int) -> dict:
    random = np.random.default_rng(seed)
    return {
        "seed": seed,
        "size_px": 2 * int(random.integers(56, 100)),
        "angles": int(random.choice([36, 60, 90, 180])),
        "peak": random.uniform(0.35, 0.9),
        "lens_blur_px": random.uniform(0.7, 1.5),
    }


def plain(sweep: Sweep) -> tuple[np.ndarray, np.ndarray]:
    info = sweep.info
    levels = {"bayer": info.bayer, "black_dn": info.black_dn, "white_dn": info.white_dn}
    maps = fit_frames(np.array(sweep.frames), info.angles_deg, **levels)
    return normalized(maps), maps.valid


def doubling_strengths(seed: int) -> dict[str, float]:
    """Sweeps with the same noise differ by the fault alone, and two takes by the noise alone."""
    (clean, valid), (other, _) = (plain(flawed_sweep(**scene(seed), take=n)) for n in (0, 1))
    noise2 = np.square(clean - other).sum(0) / 2
    strengths = {}
    for fault, (_, probe) in SCALED.items():
        flawed, still_valid = plain(flawed_sweep(**scene(seed), **{fault: probe}))
        false2 = np.square(flawed - clean).sum(0) * (valid & still_valid)
        acts = false2 > np.quantile(false2, 0.998) / 16
        strengths[fault] = probe * float(np.sqrt(3 * noise2[acts].mean() / false2[acts].mean()))
    # One draw of flicker may happen to cancel, so it takes the size that doubles on average.
    strengths["flicker"] = float(np.sqrt(3 * noise2[valid].mean() * scene(seed)["angles"] / 4))
    strengths["spoiled"] = min(strengths["spoiled"], 1)
    return strengths


def codes(seed: int, **faults: float) -> set[str]:
    findings = fit_stack(flawed_sweep(**scene(seed) | faults), correct=False).info.findings
    return {finding.code for finding in findings if finding.severity != "note"}


def main(count: int = 40, first_seed: int = 0) -> None:
    named, others, strengths = Counter(), Counter(), []
    for seed in range(first_seed, first_seed + count):
        strengths.append(doubling_strengths(seed))
        cases = {name: (SCALED[name][0], {name: size}) for name, size in strengths[-1].items()}
        for name, (code, faults) in (cases | FIXED).items():
            found = codes(seed, **faults)
            named[name] += code in found
            others[name] += bool(found - {code})
            if code not in found or found - {code}:
                print(f"  seed {seed}, {faults}: {sorted(found)}", file=sys.stderr)
    for name in (*SCALED, *FIXED):
        size = f" of about {np.median([s[name] for s in strengths]):.2g}" if name in SCALED else ""
        figure = f"{named[name]} of {count}; something else too in {others[name]}"
        report(f"named, {name}{size}", figure, "95 %", named[name] >= 0.95 * count)
    clean = range(first_seed, first_seed + CLEAN_PER_FAULTY * count)
    alarms = {seed: found for seed in clean if (found := codes(seed))}
    figure = f"{len(alarms)} of {len(clean)} {alarms or ''}"
    report("clean sweeps not kept", figure, "2 %", len(alarms) <= 0.02 * len(clean))
    finish()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
