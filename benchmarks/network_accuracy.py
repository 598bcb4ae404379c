"""The network against `refined`: rendered scenes, real views, baselines and a full-size shot.

The first two need ../shared. An argument names other weights.
"""

import sys

import numpy as np
from report import finish, have, report
from rig_samples import CONES, RENDERED, SCORER, cones_views, rendered_scenes

from stokeslab.core import Maps, RigCalibration, Views
from stokeslab.reconstruction import reconstruct
from stokeslab.training.network.scores import Score, score
from stokeslab.training.scenes.shots import bench_shot, studio_shot

WEIGHTS = sys.argv[1] if len(sys.argv) > 1 else None


def network(views: Views, calibration: RigCalibration) -> Maps:
    return reconstruct(views, calibration, "network", weights=WEIGHTS)


def shares(maps: Maps) -> np.ndarray:
    return maps.dolp * np.stack([np.cos(2 * maps.aolp), np.sin(2 * maps.aolp)])


def scored(maps: Maps, truth: Maps) -> Score:
    return score([np.dstack([*shares(truth), truth.valid])], lambda _: shares(maps))


def rendered() -> None:
    rows, held = [], []
    for scene, views, calibration, score_of in rendered_scenes():
        maps, refined = network(views, calibration), reconstruct(views, calibration, "refined")
        # The score leaves out what has no depth, so that is how pixels are dropped.
        surest = np.argsort(maps.confidence, None).argsort() >= maps.confidence.size // 5
        depth_m = np.where(surest.reshape(maps.dolp.shape), scene["depth_m"], np.inf)
        cases = (scene, refined), (scene, maps), (scene | {"depth_m": depth_m}, maps)
        rows.append([score_of(truth, one.dolp, one.aolp) for truth, one in cases])
        s0, s1, s2 = (scene[name].sum(-1, dtype=float) for name in ("middle", "s1", "s2"))
        miss = np.abs(maps.dolp - np.hypot(s1, s2) / np.maximum(s0, 1))
        held.append(np.mean((miss <= 2 * maps.dolp_error)[maps.valid]))
    (old_deg, _, old_db), (new_deg, error, new_db), (sure_deg, sure_error, _) = np.mean(rows, 0)
    figure = f"{new_deg:.2f}° against {old_deg:.2f}°"
    report("Rendered, AoLP error", figure, "at most 2.7°", new_deg <= 2.7)
    figure = f"{new_db:.2f} dB against {old_db:.2f} dB"
    report("Rendered, DoLP PSNR", figure, "at least 31.7 dB", new_db >= 31.7)
    share = np.mean(held)
    report("Rendered, DoLP within two errors", f"{share:.1%}", "90 to 98 %", 0.9 <= share <= 0.98)
    shares_left = sure_deg / new_deg, sure_error / error
    figure = "{:.2f} and {:.2f} times".format(*shares_left)
    name = "Without the least confident fifth, AoLP and DoLP error"
    report(name, figure, "under 0.85", max(shares_left) < 0.85)


def cones() -> None:
    shot = cones_views()
    new, old = network(*shot).dolp, reconstruct(*shot, "refined").dolp
    for name, measure in (("median", np.median), ("mean", np.mean)):
        figure = f"{measure(new):.4f} against {measure(old):.4f}"
        report(f"Cones, {name} false DoLP", figure, "no more", measure(new) <= measure(old))


def baselines() -> None:
    errors = []
    for baseline_m in (0.036, 0.04, 0.044):
        shots = (studio_shot(seed, 480, baseline_m) for seed in range(100, 108))
        scores = [scored(network(shot.views, shot.calibration), shot.truth) for shot in shots]
        aolp_deg, psnr_db = np.mean(scores, 0)
        errors.append((aolp_deg, 10 ** (-psnr_db / 20)))
    for name, values in zip(("AoLP", "RMS DoLP"), np.transpose(errors), strict=True):
        change = values.max() / values.min() - 1
        figure = ", ".join(f"{value:.3g}" for value in values) + f": {change:.1%}"
        report(f"Baselines of 36, 40 and 44 mm, {name} error", figure, "under 10 %", change < 0.1)


def full_size() -> None:
    shot = bench_shot(0, 4096)
    new = scored(network(shot.views, shot.calibration), shot.truth)
    old = scored(reconstruct(shot.views, shot.calibration, "refined"), shot.truth)
    met = new.aolp_deg <= old.aolp_deg and new.dolp_psnr_db >= old.dolp_psnr_db
    report("A full-size simulated shot", str(new), f"no worse than refined, {old}", met)


if __name__ == "__main__":
    if have("Rendered", SCORER, *RENDERED):
        rendered()
    if have("Cones", CONES):
        cones()
    baselines()
    full_size()
    finish()
