"""One `stokeslab sweep` after another shares the polarizer's zero."""

from pathlib import Path

import numpy as np
from helpers import angle_error_deg, small_world

from stokeslab.acquisition import Bench
from stokeslab.drivers.simulated.scene import FIXED_FILM
from stokeslab.export import Processing, maps_for
from stokeslab.storage import Capture, read_maps

SMALL = "--size", 96, "--angles", 8, "--no-pictures"


def film_error_deg(maps):
    return angle_error_deg(np.degrees(np.median(maps.aolp[FIXED_FILM.window(96)])), 30)


def test_the_simulated_bench_keeps_its_seat_and_its_zero(run):
    for seed in (0, 1):
        run("sweep", "-o", f"{seed}.h5", "--simulate", "--seed", seed, *SMALL)
    last = Capture("1.h5")
    turn_deg = last.header.simulation.polarizer_turn_deg or 0
    assert angle_error_deg(last.header.settings.mount.zero_deg, -turn_deg) < 0.6
    assert last.header.zero.source == "film"
    assert film_error_deg(read_maps("1.maps.h5")) < 0.6
    Path("1.maps.h5").unlink()
    assert film_error_deg(maps_for(last, Processing(as_taken=True))) < 0.6


def test_a_person_is_asked_for_the_refit_and_the_next_sweep_has_its_zero(run, monkeypatch):
    monkeypatch.setenv("STOKESLAB_HOME", str(Path("home").absolute()))
    world, asked = small_world(size_px=96, fixed_film=False), []

    def open_as_real(*_):
        camera, mount = world.open_camera(), world.open_mount()
        for device in (camera, mount):
            device.info = device.info.model_copy(update={"simulated": False})
        return Bench(camera, mount, None, world.clock)

    def confirm(text):
        asked.append(text.strip("\a").split()[0])
        world.refit(30)
        world.polarizer_fitted = asked[-1] != "Remove"
        return True

    monkeypatch.setattr("stokeslab.acquisition.bench.open_bench", open_as_real)
    monkeypatch.setattr("stokeslab.app.cli.hooks.confirm", confirm)
    run("sweep", "-o", "a.h5", *SMALL)
    world.change(seed=1, fixed_film=True)
    assert "from the last scene" in run("sweep", "-o", "other/b.h5", "--no-rgb", *SMALL).stdout
    assert asked == ["Remove", "Refit"]
    assert film_error_deg(read_maps("other/b.maps.h5")) < 0.8
