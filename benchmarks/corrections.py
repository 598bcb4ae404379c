"""How much false DoLP correcting removes, on seeds that set no threshold."""

import numpy as np
from flawed_sweeps import flawed_sweep, normalized
from report import finish, report

from stokeslab.core import Imperfections, Maps
from stokeslab.reconstruction import fit_stack

SEEDS = range(4)
SIZE_PX, ANGLES = 256, 60
IDEAL = Imperfections.ideal()  # so that the planted fault is all that there is to correct


def distance(maps: Maps, clean: Maps, valid: np.ndarray) -> float:
    return float(np.sqrt(np.square(normalized(maps) - normalized(clean)).sum(0)[valid].mean()))


def cut(seed: int, lens_blur_px: float, **fault: float) -> float:
    """Both sweeps have the same noise, so what lies between their maps is false."""
    clean = fit_stack(
        flawed_sweep(seed, SIZE_PX, ANGLES, imperfections=IDEAL, lens_blur_px=lens_blur_px)
    )
    sweep = flawed_sweep(
        seed, SIZE_PX, ANGLES, imperfections=IDEAL, lens_blur_px=lens_blur_px, **fault
    )
    plain, corrected = fit_stack(sweep, correct=False), fit_stack(sweep)
    valid = clean.valid & plain.valid & corrected.valid
    return distance(plain, clean, valid) / distance(corrected, clean, valid)


for name, blur_px, fault in (
    ("1 px of wander", 1.0, {"wander_px": 1}),
    ("5 % of drift", 1.0, {"drift": 0.05}),
):
    least = min(cut(seed, blur_px, **fault) for seed in SEEDS)
    report(f"False DoLP from {name}", f"cut at least {least:.1f}-fold", "5", least >= 5)

least = min(cut(seed, 0.7, wander_px=1) for seed in SEEDS)
print(f"        Behind a lens of 0.7 px blur, which the mosaic aliases: {least:.1f}-fold")

changes = []
for seed in SEEDS:
    sweep = flawed_sweep(seed, SIZE_PX, ANGLES, imperfections=IDEAL)
    plain = fit_stack(sweep, correct=False)
    changes.append(distance(fit_stack(sweep), plain, plain.valid))
report("Change to clean sweeps", f"{max(changes):.1e} in (q, u)", "none", max(changes) < 1e-5)
finish()
