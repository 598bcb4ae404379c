import json
import re
from pathlib import Path

import pytest
from helpers import small_world, take_sweep

from stokeslab.export.sets import open_set
from stokeslab.storage import Capture
from stokeslab.storage.review import change_review


@pytest.fixture
def project(tmp_path):
    for seed, name in enumerate(("cup", "vase")):
        take_sweep(tmp_path / "my-project" / f"{name}.h5", name, small_world(seed))
    return tmp_path / "my-project"


def test_export_reports_its_set_and_what_it_could_not_read(run, project):
    words = "export", project, "-o", "set", "--workers", 1
    result = run(
        *words, "--layout", " PolarAnything", "--tile", 32, "--splits", "100/0/0", "--json"
    )
    assert (result["samples"], result["splits"]["train"]["objects"]) == (8, 2)
    assert len(list(Path("set/train/RGB").iterdir())) == 8
    assert "audit" in result
    assert (result["kind"], result["left_out"], result["problems"]) == ("set", {}, [])
    assert "--force" in run(*words, exit_code=1).output
    (project / "vase.h5").write_bytes(b"cut short")
    said = run(*words, "--force", "--whole", exit_code=1)
    assert ("1 damaged" in said.stdout, "SIMULATED" in said.stdout) == (True, True)
    assert "vase.h5" in said.stderr
    assert len(json.loads(Path("set/manifest.json").read_text("utf-8"))["samples"]) == 1


def test_bad_options_are_named_and_nothing_is_written(run, project):
    for options, cause in (
        (("--layout", "easypolar"), "for the rig's shots"),
        (("--layout", "coco"), "polaranything"),
        (("--splits", "80,20"), "three shares"),
        (("--splits", "nan,10,10"), "three shares"),
        (("--tile", 100), "smaller tiles"),
        (("--tile", 0), "16"),
        (("--tile", 32, "--whole"), "both"),
    ):
        assert cause in run("export", project, "-o", "set", *options, exit_code=1).output
    assert not Path("set").exists()


def test_the_manuals_example_feeds_pytorchs_loader(run, project):
    docs = Path(__file__).parents[2] / "docs"
    pages = "".join((docs / name).read_text("utf-8") for name in ("datasets.md", "tutorial.md"))
    ours, loop, tutorials = re.findall(r"```python\n(.*?)```", pages, re.DOTALL)
    exec(ours, names := {})
    exec(tutorials, names)
    assert names["sample"].keys() >= {"rgb", "target", "mask"}
    pytest.importorskip("torch")
    exec(loop, names)
    count = len(names["data"])
    assert (names["target"].shape, names["mask"].shape) == ((count, 3, 64, 64), (count, 1, 64, 64))


def test_an_export_corrects_unless_told_not_to_and_follows_the_batch(run, project):
    def corrected(*options):
        run("export", project, "-o", "set", "--no-audit", "--force", "--workers", 1, *options)
        return [source.corrections is not None for source in open_set("set").manifest.captures]

    assert corrected() == [True, True]
    assert corrected("--no-correct") == [False, False]
    run("batch", project / "vase.h5", "--no-correct", "--workers", 1)
    assert corrected() == [True, False]
    assert corrected("--correct") == [True, True]


def test_a_dry_run_says_what_the_export_then_takes(run, project):
    change_review(Capture(project / "cup.h5"), decision="kept", scene={"collection": "China"})
    said = run("export", project, "--only-kept", "--dry-run", "-o", "set").stdout
    assert ("1 capture (1 kept): 4 samples" in said, "1 not kept: vase" in said) == (True, True)
    assert not Path("set").exists()
    words = "export", project, "--collection", "china", "--json"
    plan, made = run(*words, "--dry-run"), run(*words, "-o", "set", "--no-audit")
    assert (
        plan["left_out"]
        == made["left_out"]
        == {"in another collection": [str(project / "vase.h5")]}
    )
    assert "--output" in run("export", project, exit_code=1).output
