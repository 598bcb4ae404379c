"""What a set leaves out, keeps together and keeps to itself when it is given no option."""

import json
import shutil
from pathlib import Path

import pytest
from doubles.sets import faulty_sweep, shot_with_truth
from helpers import quick_rig, small_settings, small_world, take_sweep

from stokeslab.acquisition import open_bench, open_rig, run_sweep, take_shots
from stokeslab.core import (
    CancelledError,
    InputError,
    RunControl,
    SceneDescription,
)
from stokeslab.core.calibration import SweepCalibration
from stokeslab.core.capture import SweepHeader
from stokeslab.core.findings import Finding
from stokeslab.export.audit import audit_set, save_audit
from stokeslab.export.processing.options import AS_CHOSEN, Processing
from stokeslab.export.sets import PolarizationDataset, Recipe, export_set, grouping, open_set
from stokeslab.export.sets.flaws import flaws_among
from stokeslab.reconstruction.rig.quality import assessment
from stokeslab.storage import Capture, Shot
from stokeslab.storage.review import change_review

SAMPLES = Path(__file__).parents[1] / "samples"
EVEN = Recipe(cut="whole", shares=(1, 1, 1))


def export(sources, folder, recipe=EVEN, processing=AS_CHOSEN, **options):
    return export_set(sources, folder, recipe, processing, workers=1, overwrite=True, **options)


def groups(made):
    return {made.source_of(sample).path[:-3]: sample.group for sample in made.samples}


def positions(folder):
    """In how many ways the loader gives the first sample."""
    data, seen = PolarizationDataset(folder, None, flips=True, turns=True), set()
    for epoch in range(12):
        data.set_epoch(epoch)
        seen.add(data[0]["target"].tobytes())
    return len(seen)


def test_a_flaw_keeps_a_capture_out_unless_it_was_corrected_or_kept(tmp_path):
    project, folder = tmp_path / "project", tmp_path / "set"
    faulty_sweep(project / "wandering.h5", wander_px=1)
    faulty_sweep(project / "polarized.h5", rgb_polarized=0.3)
    exported = export(project, folder)
    assert list(groups(exported.set)) == ["wandering"]
    assert exported.left_out == {"flawed": [project / "polarized.h5"]}
    assert "polarized.h5: The RGB frame is still polarized" in exported.warning_lines[0]
    assert exported.set.manifest.flaws_left_out == {"rgb-polarized": 1}
    with pytest.raises(InputError, match=r"2 flawed.*still polarized.*wanders.*include retakes"):
        export(project, folder, processing=Processing(correct=False))
    change_review(Capture(project / "polarized.h5"), decision="kept")
    assert len(export(project, folder).set.samples) == 2
    assert "accepted with a flaw (rgb-polarized)" in (folder / "DATA_CARD.md").read_text("utf-8")


def test_an_unknown_finding_is_a_flaw_and_a_masked_one_only_where_no_mask_is_read():
    def kept_out(code, severity="check", layout="stokeslab"):
        return bool(flaws_among([Finding(code=code, severity=severity, message="")], layout))

    assert kept_out("never-heard-of") and kept_out("clipping", "retake")
    assert not kept_out("never-heard-of", "note") and not kept_out("darkness")
    assert not kept_out("clipping") and kept_out("clipping", layout="polaranything")


def test_a_shot_from_too_near_is_left_out_where_its_side_views_are_inputs(tmp_path, monkeypatch):
    monkeypatch.setattr(assessment, "NEAR_DISPARITY", 0.01)
    path = shot_with_truth(tmp_path / "a.h5")
    for layout in ("stokeslab", "easypolar"):
        with pytest.raises(InputError, match=r"1 flawed.*a\.h5: The subject is too near"):
            export(path, tmp_path / layout, Recipe(layout=layout))
    assert len(export(path, tmp_path / "set", Recipe(layout="polaranything")).set.samples) == 1


def test_a_turned_ground_truth_is_left_out_and_if_kept_never_flipped(tmp_path, monkeypatch):
    monkeypatch.setattr("stokeslab.reconstruction.rig.truth.LEAST_CELLS", 10**6)
    path = shot_with_truth(tmp_path / "a.h5")
    with pytest.raises(InputError, match=r"a\.h5: Too little is polarized"):
        export(path, tmp_path / "set")
    change_review(Shot(path), decision="kept")
    made = export(path, tmp_path / "set").set
    assert positions(made.folder) == 1

    pytest.importorskip("torch")
    from stokeslab.training.network.patches import draw_batch
    from stokeslab.training.sets import prepare

    examples = prepare([(made, made.samples[0])], tmp_path / "features", 32, lambda *_: None)
    plain, asked = (draw_batch(examples, 8, 32, share, [0])[2] for share in (0, 0.5))
    assert plain.equal(asked)


def test_only_samples_with_a_measured_zero_are_flipped(tmp_path):
    take_sweep(path := tmp_path / "a.h5", "cup")

    def count(**values):
        calibration = SweepCalibration(calibration_id="today", **values) if values else None
        return positions(export(path, tmp_path / "set", EVEN, Processing(calibration)).set.folder)

    assert count() == count(black_dn=64) == 1
    assert count(black_dn=64, zero_deg=0.2) > 4


def test_a_version_1_set_is_flipped_only_if_calibrated_and_can_be_replaced(tmp_path):
    folder = shutil.copytree(SAMPLES / "set-v1", tmp_path / "set")
    assert positions(folder) == 1
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text("utf-8").replace('"none"', '"today"'), "utf-8")
    assert positions(folder) > 4
    take_sweep(tmp_path / "vase.h5", "vase")
    assert list(groups(export(tmp_path / "vase.h5", folder).set)) == ["vase"]
    assert not list(folder.rglob("cup*"))


@pytest.mark.parametrize("name", ["set-v1", "set-v2"])
def test_the_stored_samples_still_read(name):
    made = open_set(SAMPLES / name)
    assert made.read_truth(made.samples[0]).stokes.shape == (3, 16, 16, 3)
    assert made.source_of(made.samples[0]).scene.object == "cup"
    assert not made.may_flip(made.samples[0])


def test_simulated_captures_join_real_ones_only_on_request(tmp_path, monkeypatch):
    for seed, name in enumerate(("real", "practice")):
        take_sweep(tmp_path / "p" / f"{name}.h5", name, small_world(seed))
    is_practice = property(lambda header: header.scene.object == "practice")
    monkeypatch.setattr(SweepHeader, "simulated", is_practice)
    exported = export(tmp_path / "p", tmp_path / "set")
    assert (list(groups(exported.set)), exported.set.manifest.simulated) == (["real"], False)
    assert exported.left_out == {"simulated": [tmp_path / "p" / "practice.h5"]}
    both = export(tmp_path / "p", tmp_path / "set", Recipe(with_simulated=True)).set.manifest
    assert (len(both.captures), both.simulated) == (2, True)


def test_captures_of_one_unnamed_scene_share_a_split_and_keep_it(tmp_path):
    project, folder = tmp_path / "project", tmp_path / "set"
    for name, seed, take in (("a0", 0, 0), ("a1", 0, 1), ("b0", 1, 0), ("c0", 2, 0), ("c1", 2, 1)):
        take_sweep(
            project / f"{name}.h5", "cup" if name == "c1" else "", small_world(seed, take=take)
        )
    before = groups(export(project, folder).set)
    assert before["a0"] == before["a1"] != before["b0"] != before["c0"] == "cup"
    assert not audit_set(folder).pairs
    captures = Capture(project / "a0.h5"), Capture(project / "a1.h5")
    (founder,) = (one for one in captures if one.header.capture_id in before["a0"])
    change_review(founder, decision="rejected")
    take_sweep(project / "a2.h5", "", small_world(0, take=2))
    del before[founder.path.stem]
    after = groups(export(project, folder).set)
    assert after == before | {"a2": before.get("a0") or before["a1"]}


def test_a_burst_shares_a_split_whatever_its_pictures_show(tmp_path, monkeypatch):
    monkeypatch.setattr(grouping, "same_scene", lambda *_: None)
    with open_rig(simulator=quick_rig(200)) as bench:
        take_shots(bench, [tmp_path / f"p/{name}.h5" for name in "ab"], interval_s=60)
    with open_rig(simulator=quick_rig(200)) as bench:
        take_shots(bench, tmp_path / "p/c.h5")
    found = groups(export(tmp_path / "p", tmp_path / "set", Recipe(layout="easypolar")).set)
    assert found["a"] == found["b"] != found["c"]


def test_a_set_holds_no_private_text_unless_asked(tmp_path):
    project, folder = tmp_path / "zquill", tmp_path / "zquill-set"
    scene = SceneDescription(object="cup", operator="Zoe Quill", notes="lent by Initech")
    for name in ("cup", "prototype"):
        with open_bench(small_settings(), small_world()) as bench:
            run_sweep(bench, project / f"{name}.h5", small_settings(), scene=scene)
    change_review(Capture(project / "prototype.h5"), decision="rejected")
    faulty_sweep(project / "prototype-2.h5", rgb_polarized=0.3)
    (project / "prototype-3.h5").write_bytes(b"cut short")

    def secrets():
        files = [path for path in folder.rglob("*") if path.is_file()]
        held = b"".join(bytes(path.relative_to(folder)) + path.read_bytes() for path in files)
        words = "Quill", "zquill", "Initech", "prototype", tmp_path.name
        return sum(word.encode() in held for word in words)

    control = RunControl()
    with pytest.raises(CancelledError):
        export(
            project, folder, control=control, on_progress=lambda n, _: n == 2 and control.cancel()
        )
    assert len(list(folder.glob(".unfinished/*.json"))) == 2
    assert secrets() == 0
    export(project, folder, Recipe(with_private=True))
    assert secrets() == 5
    export(project, folder)
    save_audit(audit_set(folder), folder / "audit")
    assert secrets() == 0
    left_out = json.loads((folder / "manifest.json").read_text("utf-8"))["left_out"]
    assert list(map(len, left_out.values())) == [1, 1, 1]
