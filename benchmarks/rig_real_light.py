"""The default method beside a mosaic polarization camera, on real polarization and on a chart.

The data and their scorer are in ../shared. The fields' parallax is made up; the triples' is real.
"""

import os
import sys
from pathlib import Path

import numpy as np
from report import finish, have, report
from rig_samples import SHARED

SCORER, DATA = SHARED / "tools/real_light.py", SHARED / "data/real-light"
FIELD_NAMES = (
    *("drinks", "fabric", "fruit", "kettle", "mugs"),
    *("phone-cases", "printer", "slats", "toy-car", "wine-glass"),
)
FIELDS = [DATA / "fields" / f"{name}.npz" for name in FIELD_NAMES]
TRIPLES = [DATA / "triples" / f"bottle-{number}.npz" for number in (47, 49)]
MOSAIC = "mosaic-camera"


def fields() -> None:
    from real_light import mean, score_field

    own, refined, mosaic = (
        np.array([score_field(path.stem, np.load(path)["stokes"], method) for path in FIELDS])
        for method in (None, "refined", MOSAIC)
    )
    means = np.array([mean(scores) for scores in (own, mosaic, refined)])
    aolp_deg, psnr_db, strong, held = means[0]
    for index, (name, form, target, met) in enumerate(
        (
            ("AoLP error", "{:.2f}°", "at most 4.5°", aolp_deg <= 4.5),
            ("DoLP PSNR", "{:.2f} dB", "at least 36 dB", psnr_db >= 36),
            ("strong DoLP over true", "{:.3f}", "at least 0.92", strong >= 0.92),
        )
    ):
        figure = f"{form}; the mosaic camera {form}, refined {form}".format(*means[:, index])
        report(f"Fields, {name}", figure, target, met)
    report("Fields, DoLP within two errors", f"{held:.1%}", "90 to 98 %", 0.9 <= held <= 0.98)
    for name, (error_deg, _, _, share) in zip(FIELD_NAMES, own, strict=True):
        print(f"        {name}: AoLP error {error_deg:.1f}°, {share:.0%} within two errors")
    fringes_deg = own[FIELD_NAMES.index("phone-cases"), 0]
    report("Stress fringes, AoLP error", f"{fringes_deg:.2f}°", "under 8°", fringes_deg < 8)
    worst = (own[:, 0] / refined[:, 0]).max(), 10 ** ((refined[:, 1] - own[:, 1]).max() / 20)
    figure = "{:.2f} and {:.2f} times".format(*worst)
    report("The worst field against refined, AoLP and DoLP", figure, "1.1", max(worst) <= 1.1)


def triples() -> None:
    from real_light import mean, score_triple

    aolp_deg, psnr_db, _, held = mean([score_triple(np.load(path), None) for path in TRIPLES])
    report("Triples, AoLP error", f"{aolp_deg:.2f}°", "under 21°", aolp_deg < 21)
    report("Triples, DoLP PSNR", f"{psnr_db:.2f} dB", "over 22.3 dB", psnr_db > 22.3)
    report("Triples, DoLP within two errors", f"{held:.1%}", "at least 80 %", held >= 0.8)


def chart() -> None:
    from real_light import CHART_PERIODS_PX, score_chart

    (own, own_noise), (mosaic, mosaic_noise) = map(score_chart, (None, MOSAIC))
    for period_px, kept, theirs in zip(CHART_PERIODS_PX, own.T, mosaic.T, strict=True):
        figure = "{:.2f} and {:.2f}; the mosaic camera {:.2f} and {:.2f}".format(*kept, *theirs)
        name = f"Chart, share kept of ±0.1 and ±0.4 at {period_px} px"
        report(name, figure, "within 0.05", (kept >= theirs - 0.05).all())
    figure = f"{own_noise:.4f}; the mosaic camera {mosaic_noise:.4f}"
    report("Chart, noise", figure, "half", own_noise <= mosaic_noise / 2)


sys.path.append(str(SCORER.parent))
# The scorer calls the command, which must be that of this install.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for measure, needed in ((fields, FIELDS), (triples, TRIPLES), (chart, [])):
    if have(measure.__name__.capitalize(), SCORER, *needed):
        measure()
finish()
