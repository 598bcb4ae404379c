"""Verify finds what rotted, and an archive is cleared only when it holds everything."""

import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from doubles.projects import SAMPLES, contents, flip_bit, sample_shot, sweep
from helpers import hooks_at_frame, small_settings, small_world

from stokeslab.acquisition import open_bench, retake_rgb
from stokeslab.core import CancelledError, InputError, RunControl
from stokeslab.export import archive_project, verify_files
from stokeslab.export.upkeep import archive
from stokeslab.storage import Capture, Project, packing, read_maps

HERE = ("--workers", 1)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = Project.open(tmp_path_factory.mktemp("made")).folder
    sweep(folder / "tasse é.h5", size_px=72)  # no whole number of chunks
    with open_bench(small_settings(72), small_world(size_px=72)) as bench:
        retake_rgb(bench, folder / "tasse é.h5")
    with pytest.raises(CancelledError):
        sweep(folder / "part.h5", hooks=hooks_at_frame(2, lambda hooks: hooks.control.cancel()))
    sample_shot(folder / "shot.h5")
    (folder / "calibrations").mkdir()
    (folder / "calibrations" / "notes.txt").write_text("first")
    with h5py.File(folder / "calibrations" / "theirs.h5", "w") as file:
        file["x"] = 1
    return folder


@pytest.fixture
def project(made, run, monkeypatch):
    monkeypatch.setattr(archive, "on_one_disk", lambda *_: False)
    return Path(shutil.copytree(made, "p"))


@pytest.mark.parametrize(
    ("name", "dataset", "named"),
    [
        ("tasse é.h5", "frames", "frame 3"),
        ("tasse é.h5", "reached_deg", "frame 3"),
        ("tasse é.h5", "done", "frame 3"),
        ("tasse é.h5", "repeat/frames", "the repeated frame"),
        ("tasse é.h5", "rgb/frames", "the RGB frame"),
        ("tasse é.rgb.h5", "rgb/frames", "the RGB frame"),
        ("tasse é.maps.h5", "stokes", "'stokes'"),
        ("shot.h5", "left", "'left'"),
    ],
)
def test_one_flipped_bit_is_found(project, name, dataset, named):
    flip_bit(project / name, dataset)
    ((path, problem),) = verify_files(project, workers=1).problems.items()
    assert (path.name, f": {named} changed" in problem) == (name, True)


def test_verify_reads_headers_samples_and_partial_sweeps(project, run):
    assert run("verify", "p", *HERE, "--json")["frames"] == 8 + 1 + 2 + 3
    assert run("verify", SAMPLES, *HERE, "--json")["intact"]
    path = project / "part.h5"
    path.write_bytes(path.read_bytes().replace(b'"zero_deg": 0.0', b'"zero_deg": 8.0'))
    assert "its attributes" in run("verify", path, *HERE, exit_code=1).stderr
    assert "not HDF5" in run("verify", "p/settings.toml", *HERE, exit_code=1).stderr


def test_an_archive_is_lossless_and_every_command_reads_it(project, run, made):
    result = run("archive", "p", "-o", "a", *HERE, "--json")
    assert result["may_clear"]
    for path in filter(Path.is_file, project.rglob("*")):
        copy = "a" / path.relative_to(project)
        if path.name == ".project.lock":
            assert not copy.exists()
            continue
        read = contents if path.suffix == ".h5" else Path.read_bytes
        assert read(copy) == read(path)
    with h5py.File("a/tasse é.h5") as file:
        assert (file["frames"].compression, file["frames"].shuffle) == ("gzip", True)
        assert file["frames"].id.get_storage_size() < 0.8 * file["frames"].nbytes
    shutil.rmtree(project)
    for name in ("tasse é.h5", "part.h5", "shot.h5"):
        run("info", f"a/{name}")
    window = slice(10, 20), slice(3, 5)
    ours, theirs = (Capture(folder / "tasse é.h5") for folder in (Path("a"), made))
    assert np.array_equal(ours.read_window(*window), theirs.read_window(*window))
    run("stokes", "a/tasse é.h5", "-o", "m.h5", "--no-pictures")
    np.testing.assert_allclose(
        read_maps("m.h5").stokes, read_maps("a/tasse é.maps.h5").stokes, atol=0.01
    )
    assert run("batch", "a", *HERE, "--json")["up_to_date"] == 1
    run("verify", "a", *HERE)
    Path("a/shot.h5").unlink()
    Path("a/calibrations/notes.txt").write_text("fir5t")
    flip_bit("a/part.h5", "frames")
    problems = run("verify", "a", *HERE, "--json", exit_code=1)["problems"]
    assert [Path(one["path"]).name for one in problems] == ["notes.txt", "part.h5", "shot.h5"]


def test_a_stopped_archive_goes_on_and_later_runs_lose_nothing(project):
    def again(**options):
        return archive_project(project, "a", workers=1, **options)

    control = RunControl()
    with pytest.raises(CancelledError):
        again(control=control, on_progress=lambda done, _: done == 4 and control.cancel())
    assert "unfinished" in str(verify_files("a", workers=1).problems)
    report = again()
    assert (report.copied, report.may_clear) == (report.files - 4, True)

    flip_bit("a/shot.h5", "middle")
    (project / "calibrations" / "notes.txt").write_text("second")
    assert again().copied == 2
    assert next(Path("a/superseded").rglob("notes.txt")).read_text() == "first"

    flip_bit(project / "tasse é.h5", "frames")
    report = again(on_progress=lambda done, _: done == 1 and (project / "new.txt").touch())
    assert [path.name for path in report.problems] == ["new.txt", "tasse é.h5"]
    assert (report.may_clear, "NOT" in report.advice) == (False, True)
    assert not verify_files("a/tasse é.h5", workers=1).problems


def test_a_bad_copy_is_never_cleared(project, run, monkeypatch):
    write = packing._write_frame
    monkeypatch.setattr(packing, "_write_frame", lambda to, at, frame: write(to, at, frame | 1))
    result = run("archive", "p", "-o", "a", *HERE, exit_code=1)
    assert "reads back differently" in result.stderr
    assert result.stdout.splitlines()[-1].startswith("Do NOT clear")
    assert not Path("a/shot.h5").exists()


def test_unsuitable_places_are_refused(made, tmp_path):
    report = archive_project(made, tmp_path / "a", workers=1)
    assert (report.may_clear, "own disk" in report.advice) == (False, True)
    sweep(tmp_path / "other" / "part.h5")
    for source, target, cause in (
        (made, made / "inside", "inside each other"),
        (made, tmp_path / "other", "neither empty"),
        (tmp_path / "other", tmp_path / "a", "another capture"),
        (made / "shot.h5", tmp_path / "b", "not a folder"),
    ):
        with pytest.raises(InputError, match=cause):
            archive_project(source, target, workers=1)


def test_a_version_1_record_of_an_archive(tmp_path):
    shutil.copy(SAMPLES / "archive-v1.json", tmp_path / "stokeslab-archive.json")
    (tmp_path / "notes.txt").write_bytes(b"first")
    found = verify_files(tmp_path, workers=1)
    assert (found.files, found.problems) == (1, {})


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_names_that_are_not_utf_8_are_archived_and_found_again(project):
    (project / "shot.h5").rename(project / "caf\udce9.h5")
    assert archive_project(project, Path("copy"), workers=1).may_clear
    assert not verify_files("copy", workers=1).problems
