"""A stored capture whose RGB frame a camera's automatics let clip."""

import numpy as np
import pytest
from helpers import small_settings, small_world, take_sweep

from stokeslab.core import Faults, Imperfections, RawFrame
from stokeslab.core.frames import AngleFrame
from stokeslab.export.sets import PolarizationDataset, Recipe, export_set
from stokeslab.reconstruction import aligned_rgb, demosaic, fit_stack
from stokeslab.storage import Capture
from stokeslab.storage.capture_writer import write_retaken_rgb


@pytest.fixture(scope="module")
def clipped(tmp_path_factory):
    """The capture, its maps, and the pixels whose input clipping has changed. Only red clips."""
    glass = Imperfections.ideal(glass_scale=0.02)
    world = small_world(2, 112, imperfections=glass, faults=Faults(rgb_shift_px=3))
    path = tmp_path_factory.mktemp("clipped") / "a.h5"
    capture = take_sweep(path, world=world, settings=small_settings(112)).capture
    frame = capture.read_rgb()
    true = frame.pixels.astype(np.float32)
    true[::2, ::2] = 64 + (true[::2, ::2] - 64) * 4031 / np.quantile(true[::2, ::2] - 64, 0.9)
    frame = RawFrame(true.clip(0, 4095).astype(np.uint16), 0, 0, frame.exposure)
    write_retaken_rgb(path, capture.header.capture_id, AngleFrame(frame, np.nan, np.nan, 0))
    maps = fit_stack(Capture(path))
    lost = aligned_rgb(demosaic(true - frame.pixels, "RGGB"), maps.info)
    return path, maps, np.abs(lost).max(-1) > 20


def test_clipping_in_one_colour_is_a_finding(clipped):
    assert [found.code for found in clipped[1].info.findings if found.severity != "note"] == [
        "rgb-clipped"
    ]


@pytest.mark.parametrize("layout", ["stokeslab", "polaranything"])
def test_the_mask_leaves_out_what_clipping_reaches_in_the_aligned_frame(clipped, tmp_path, layout):
    path, maps, spoiled = clipped
    recipe = Recipe(
        layout=layout, cut="whole", shares=(1, 0, 0), with_retakes=layout != "stokeslab"
    )
    made = export_set(path, tmp_path / "set", recipe, workers=1).set
    mask = made.read(made.samples[0])["mask"]
    assert (maps.valid & spoiled).mean() > 0.05
    assert not (mask & spoiled).any() and mask.mean() > 0.5
    assert made.manifest.captures[0].valid_share == pytest.approx(mask.mean(), abs=1e-5)
    if layout == "stokeslab":
        assert np.array_equal(PolarizationDataset(tmp_path / "set")[0]["mask"][0], mask)
    else:
        assert made.manifest.captures[0].flaws == ("rgb-clipped",)
