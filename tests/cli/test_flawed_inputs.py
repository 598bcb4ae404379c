"""Studies and scores leave out what would falsify their means."""

from pathlib import Path

import numpy as np
import pytest
from doubles.projects import sweep
from helpers import malus_stack

from stokeslab.core import Finding
from stokeslab.storage import Capture, read_maps, write_maps
from stokeslab.storage.review import change_review

SMALL = "--simulate", "--size", 64, "--no-rgb", "--no-pictures"


@pytest.fixture(autouse=True)
def no_study_figures(monkeypatch):
    """They take a second for each study, and test_study.py draws them."""
    monkeypatch.setattr("stokeslab.export.study.files._figure_files", lambda _: (b"", b""))


def test_a_study_leaves_out_retakes_spoiled_frames_and_simulations_among_real_stacks(run):
    run("sweep", "-o", "p/good.h5", *SMALL)
    run("sweep", "-o", "p/slipping.h5", *SMALL, "--fault", "slip=0.4")
    Path("s.toml").write_text("[sweep]\nretake_spoiled = false", encoding="utf-8")
    run("sweep", "-o", "p/spoiled.h5", *SMALL, "--fault", "spoiled=0.6", "--settings", "s.toml")

    def left_out(*words):
        result = run("study", "p", *words, "-o", "out", "--force", "--json")
        return {Path(path).stem: why for why, paths in result["left_out"].items() for path in paths}

    Path("p/slipping.maps.h5").unlink()
    assert left_out() == {"slipping": "retake", "spoiled": "spoiled"}
    assert left_out("--with-retakes") == {}
    assert "verdict is retake" in run("study", "p/slipping.h5", "-o", "x", exit_code=1).stderr
    change_review(Capture("p/slipping.h5"), decision="kept")
    assert left_out() == {"spoiled": "spoiled"}
    clean = malus_stack(range(180), np.full((34, 34), 2000.0), 500, 30)
    np.save("real.npy", np.random.default_rng(0).poisson(clean).astype(np.uint16))
    real = "real.npy", "--angles", "0:180:1"
    assert set(left_out(*real).values()) == {"simulated"}
    assert left_out(*real, "--with-simulated") == {"spoiled": "spoiled"}


def test_scores_leave_out_truths_that_are_rejected_flawed_or_simulated_among_real(run):
    retake = Finding(code="slip", severity="retake", message="It slipped.")
    changes = {"real": {}, "flawed": {"findings": (retake,)}, "rejected": {}}
    for name, change in changes.items():
        capture, path = sweep(f"p/{name}.h5"), f"p/{name}.maps.h5"
        write_maps(path, read_maps(path).with_info(simulated=False, **change), overwrite=True)
    change_review(capture, decision="rejected")
    Path("p/rejected.h5").rename("p/renamed.h5")
    sweep("p/simulated.h5")
    result = run("evaluate", "p", "p", "--json")
    assert [one["sample"] for one in result["samples"]] == ["real"]
    assert sum(text.startswith("Left out") for text in result["warnings"]) == 3
    alone = run("evaluate", "p/flawed.maps.h5", "p/flawed.maps.h5")
    assert "although the truth's verdict is retake" in alone.stderr


def test_a_study_judges_the_raw_frames_that_it_fits(run):
    run("sweep", "-o", "p/drifting.h5", *SMALL, "--fault", "drift=0.4")
    run("batch", "p", "--correct", "--workers", 1)
    assert read_maps("p/drifting.maps.h5").verdict != "retake"
    capture = Capture("p/drifting.h5")
    np.save("outside.npy", [capture.read_frame(index)[::2, ::2] for index in range(180)])
    for source in (("p",), ("outside.npy", "--angles", "0:180:1")):
        assert "verdict is retake" in run("study", *source, "-o", "out", exit_code=1).stderr
    assert "light" in run("study", "p", "-o", "out", "--with-retakes").stderr
