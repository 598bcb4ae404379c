"""sweep and stokes correct unless they are told not to."""

import numpy as np

from stokeslab.storage import read_maps

SWEEP = "sweep", "--simulate", "--size", 96, "--angles", 24, "--no-rgb", "--no-pictures"


def dolp_error(path):
    maps, clean = read_maps(path), read_maps("clean.maps.h5")
    return np.sqrt(np.square(maps.dolp - clean.dolp)[maps.valid & clean.valid].mean())


def test_wander_is_undone_by_default_and_the_plain_fit_is_remembered(run):
    run(*SWEEP, "-o", "clean.h5", "--fault", "wander_px=0")
    run(*SWEEP, "-o", "a.h5", "--fault", "wander_px=2")
    run(*SWEEP, "-o", "b.h5", "--fault", "wander_px=2", "--no-correct")
    for name, flags in {"a": [], "b": [], "a-plain": ["--no-correct"]}.items():
        run("stokes", f"{name[0]}.h5", "-o", f"{name}-again.h5", "--no-pictures", *flags)
    for path in ("a.maps.h5", "a-again.h5"):
        assert (read_maps(path).verdict, dolp_error(path) < 0.015) == ("keep", True)
    for path in ("b.maps.h5", "b-again.h5", "a-plain-again.h5"):
        assert (read_maps(path).info.corrections, dolp_error(path) > 0.05) == (None, True)
