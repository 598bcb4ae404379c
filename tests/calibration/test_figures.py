"""The steps' figures and the checks that fall due, from evidence that is made without images."""

import re
from datetime import datetime, timedelta, timezone
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from stokeslab.calibration.figures.axes import BEYOND_COLOUR, Inks
from stokeslab.calibration.figures.drawing import figure_pixels
from stokeslab.calibration.figures.history import zeros_figure
from stokeslab.calibration.figures.photometry import colour_figures, flat_figures
from stokeslab.calibration.figures.polarizers import analyzers_figure
from stokeslab.calibration.geometry.board import DEFAULT_BOARD
from stokeslab.calibration.geometry.sighting import Sighting
from stokeslab.calibration.photometry import fields
from stokeslab.calibration.photometry.chart_colours import REFLECTANCES
from stokeslab.calibration.photometry.patches import CLIPPED, Patches
from stokeslab.calibration.polarizers.film import FilmSample
from stokeslab.calibration.steps.due import rig_check_due, zero_check_due
from stokeslab.calibration.steps.records import PLANS, solve_again, solve_step
from stokeslab.calibration.steps.results import figures_of, past_checks
from stokeslab.calibration.steps.rig_geometry import GeometryEvidence, unmeasured_rig
from stokeslab.core.calibration import SweepCalibration
from stokeslab.core.calibration_record import CalibrationRecord
from stokeslab.core.checks import Check
from stokeslab.core.frames import SensorFormat
from stokeslab.core.zero import Seat, ZeroEntry
from stokeslab.storage.records import load_record

SAMPLES = Path(__file__).parents[1] / "samples"
SHAPE = (480, 640)
NOON = datetime(2026, 3, 12, 12).astimezone()


def drawn(figure):
    return figure_pixels(figure, (600, 360), Inks())[..., :3]


def geometry_record(view_count, names):
    """Two cameras 60 mm apart. The second one's corners are noisy in the right half alone."""
    random, views = np.random.default_rng(0), []
    points = DEFAULT_BOARD.points_m - DEFAULT_BOARD.points_m.mean(0)
    for angle in np.linspace(0, 2 * np.pi, view_count, endpoint=False):
        way = np.array([np.cos(angle), np.sin(angle), 0])
        placed = points @ cv2.Rodrigues(0.5 * way)[0].T + 0.05 * way + (0.03, 0, 0.6)
        views.append([])
        for x_m in (0, 0.06):
            places = 700 * (placed[:, :2] - (x_m, 0)) / placed[:, 2:] + (319.5, 239.5)
            noise_px = np.where((x_m > 0) & (places[:, :1] > 320), 0.25, 0.1)
            places += noise_px * random.normal(size=places.shape)
            views[-1].append(Sighting(ids=range(len(places)), corners_px=places.tolist()))
    evidence = GeometryEvidence(board=DEFAULT_BOARD.text, views=views, names=names, in_a_row=False)
    record = CalibrationRecord.extending(unmeasured_rig(SHAPE, ["", ""]))
    return solve_step(record, PLANS["rig"]["geometry"], evidence)


def test_the_geometrys_figures_show_where_the_errors_lie_and_what_the_check_says():
    record = geometry_record(8, ("_a $\\frac$", "相机"))
    by_view, across, coverage, layout = figures = figures_of(record, "geometry")
    check = next(one for one in record.steps["geometry"].checks if one.name == "Held-out error")
    mean, *_, limit = map(float, re.findall(r"\d+\.\d+", check.detail))
    shown = by_view.rows[0][0].y_limits
    assert (shown.value, shown.high) == (pytest.approx(mean, abs=5e-4), limit)
    first, second = (part.cells for part in across.rows[0])
    assert np.nanmedian(first) == pytest.approx(0.1 * 2**0.5, rel=0.15)
    assert np.nanmedian(second[:, 4:]) > 1.8 * np.nanmedian(second[:, :4])
    used, dropped = coverage.rows[0][1].traces
    assert len(used.x) + len(dropped.x) == 8 * len(DEFAULT_BOARD.points_m)
    ((_, _, baseline),) = layout.rows[0][1].notes
    solved_mm = record.steps["geometry"].result["cameras"][1]["distance_mm"]
    assert (baseline, solved_mm) == (f"{solved_mm:.2f} mm", pytest.approx(60, abs=1))
    for figure in figures:  # names are neither mathematics nor letters that the font must have
        assert drawn(figure).std() > 10


def test_views_that_cannot_be_solved_still_show_their_coverage():
    (coverage,) = figures_of(geometry_record(3, ("a", "b")), "geometry")
    assert (coverage.title, coverage.status) == ("Coverage", "fail")


@pytest.mark.parametrize("limit, status", [(0.03, "fail"), (0.2, "ok")])
def test_a_stain_is_marked_where_it_lies_by_the_limit_of_its_check(monkeypatch, limit, status):
    monkeypatch.setattr(fields, "MAX_BLOTCH", limit)
    frame = np.random.default_rng(0).normal(2000, 10, (192, 256))
    frame[40:56, 200:216] *= 0.94
    sample = fields.sample_field([frame], SensorFormat(bayer="RGGB", black_dn=0, white_dn=4095))
    _, evenness = flat_figures([sample], [None], frame.shape, ["camera"])
    assert evenness.status == fields.solve_flat(sample, None, "camera")[1].status == status
    cells = evenness.rows[0][0].cells
    assert np.abs(np.subtract(np.unravel_index(cells.argmin(), cells.shape), (5.5, 25.5))).max() < 1
    red = np.array(Image.new("RGB", (1, 1), BEYOND_COLOUR))[0, 0]
    assert (drawn(evenness)[:100, 300:] == red).all(2).any() == (status == "fail")


def test_the_charts_stripes_differ_before_and_merge_after():
    middle, rejected = 1000 * REFLECTANCES, [""] * 24
    left = Patches.of(middle * (0.6, 0.5, 0.4), rejected)
    right = Patches.of(middle * 0.45, [CLIPPED, *rejected[1:]])
    chart, by_patch = colour_figures([left, Patches.of(middle, rejected), right], "lmr")
    before, after = chart.rows[0]
    assert np.ptp(before.colours, axis=2).max() > 0.1 > 1e-6 > np.ptp(after.colours, axis=2).max()
    assert np.argwhere(after.left_out).tolist() == [[0, 0, 2]]
    assert by_patch.rows[0][0].traces[1].y == pytest.approx([0.1] * 23)


def test_the_analyzers_curves_peak_at_their_angles_and_pass_through_the_views():
    samples = []
    for rows_deg, flipped in zip((0, 45, 90, 135, 20, 70), [False] * 4 + [True] * 2, strict=True):
        axis_deg = rows_deg + (-2 if flipped else 2)
        passed = [np.cos(np.radians(axis_deg - analyzer_deg)) ** 2 for analyzer_deg in (4, 41)]
        contrasts = [0.9 * (2 * share - 1) + 0.02 for share in passed]
        samples.append(FilmSample(rows_deg=(rows_deg,) * 2, contrasts=contrasts, flipped=flipped))
    for graph, angle_deg in zip(analyzers_figure(samples, 0.95).rows[0], (4, 41), strict=True):
        curve, *views = graph.traces
        assert curve.x[np.argmax(curve.y)] == pytest.approx(angle_deg, abs=1)
        for some in views:
            assert np.interp(some.x, curve.x, curve.y) == pytest.approx(some.y, abs=2e-3)
    assert len(analyzers_figure(samples[:2], 0.95).rows[0][0].traces) == 2  # views, but no curve


@pytest.mark.parametrize(
    "name, titles",
    [
        ("sweep-calibration-v1", ["Dark frames", "Zero and sense", "Grey card"]),
        ("sweep-recheck-v2", ["Fixed patch", "Over the days"]),
        ("rig/dark-v3", ["Dark frames"]),
        ("sweep-recheck-v4", ["Fixed patch", "Over the days"]),
    ],
)
def test_records_of_every_format_have_figures(name, titles):
    record = load_record(SAMPLES / f"{name}.record.json", CalibrationRecord)
    shown = [one.title for step in record.steps for one in figures_of(record, step)]
    assert set(titles) <= set(shown)
    assert past_checks(solve_again(record)) == past_checks(record)  # none is dated today


def test_stale_or_damaged_evidence_shows_nothing():
    record = load_record(SAMPLES / "sweep-calibration-v1.record.json", CalibrationRecord)
    redone = record.with_step("dark", {"short": 3}, record.steps["dark"].result, [])
    assert figures_of(redone, "dark") == figures_of(redone, "zero") == []


def hours_ago(hours):
    return (NOON - timedelta(hours=hours)).astimezone(timezone.utc).isoformat()


def checked(name, hours, passed=True):
    record = CalibrationRecord.extending(unmeasured_rig(SHAPE, "abc"))
    step = record.with_step(name, {}, {}, [Check.judged("", passed, "", "")]).steps[name]
    steps = {name: step.model_copy(update={"taken_utc": hours_ago(hours)})}
    return record.model_copy(update={"steps": steps})


def test_the_rigs_check_falls_due_each_morning():
    assert rig_check_due([checked("proof", 7)], NOON) is None
    assert "yesterday" in rig_check_due([checked("proof", 18)], NOON).text
    assert "3 days ago" in rig_check_due([checked("daily", 72)], NOON).text
    assert rig_check_due([checked("daily", 3)], NOON + timedelta(hours=14)) is None  # 2 at night
    assert rig_check_due([checked("daily", 72), checked("daily", 1)], NOON) is None
    assert rig_check_due([checked("daily", 1, passed=False)], NOON).failed


def zero_at(hours, source="film", **more):
    values = {"event": "measured", "zero_deg": 12, "seat": Seat(chain="a")} | more
    return ZeroEntry(time_utc=hours_ago(hours), source=source, **values)


@pytest.mark.parametrize(
    "calibrated_hours, newest_first, said",
    [
        (24, [], None),
        (240, [], "10 days ago"),
        (240, [zero_at(1, "scene"), zero_at(48)], None),
        (480, [zero_at(1, "scene"), zero_at(216)], "9 days ago"),
        (24, [zero_at(1, event="removed", zero_deg=None, is_out=True)], None),
        (24, [zero_at(1, "lost", event="lost", zero_deg=None), zero_at(2)], "lost"),
        (24, [zero_at(1), zero_at(2, "lost", event="lost", zero_deg=None)], None),
        (24, [zero_at(25, "lost", event="lost", zero_deg=None)], None),
        (24, [zero_at(1, "scene", error_deg=0.6)], "only to 0.6°"),
    ],
)
def test_the_zero_falls_due_when_lost_vague_or_old(calibrated_hours, newest_first, said):
    calibration = SweepCalibration(calibration_id="a", created_utc=hours_ago(calibrated_hours))
    due = zero_check_due(calibration, newest_first, "daily", NOON)
    assert said in due.text if said else due is None


def test_the_zero_is_plotted_by_its_source_with_the_days_on_which_it_was_lost():
    entries = [
        zero_at(72, zero_deg=10),
        zero_at(50, event="removed", zero_deg=None, is_out=True),
        zero_at(48, "scene", zero_deg=-20, error_deg=0.2),
        zero_at(24, "lost", event="lost", zero_deg=None),
    ]
    (figure,) = zeros_figure(entries, [])
    traces = [trace for trace in figure.rows[0][0].traces if len(trace.x)]
    assert [(trace.label, trace.x[0].day, *trace.y) for trace in traces] == [
        ("by the fixed film", 9, 10),
        ("by the last scene", 10, -20),
        ("unknown", 11),
    ]
    assert drawn(figure).std() > 10
