from pathlib import Path

from doubles.projects import sample_shot

from stokeslab.export.upkeep import offload
from stokeslab.storage import Project


def test_backing_up_and_offloading(run, monkeypatch):
    sample_shot(Project.open("p").folder / "a.h5")
    assert "stokeslab backup PROJECT -o DIR" in run("offload", "p", "--json", exit_code=1)["remedy"]
    found = run("backup", "p", "-o", "safe", "--json")
    assert found["safe"] and found["same_disk"]
    assert "own disk" in run("offload", "p", "--json", exit_code=1)["error"]
    monkeypatch.setattr(offload, "on_one_disk", lambda *_: False)
    assert len(run("offload", "p", "--json")["captures"]) == 1
    run("backup", "p", "--stop")
    assert run("info", "p/a.h5", "--json")["offloaded_to"] == str(Path("safe").absolute())
    run("offload", "p/a.h5", "--undo")
    assert "offloaded_to" not in run("info", "p/a.h5", "--json")
