import shutil
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest
from doubles.predictors import painted_set, tiny_dinov2
from helpers import take_sweep
from PySide6.QtCore import Qt

from stokeslab.app.gui.library.export_dialog import ExportDialog
from stokeslab.app.gui.widgets import dialogs
from stokeslab.core import CancelledError
from stokeslab.export.sets import NewSample, open_set, write_set
from stokeslab.reconstruction.rig.network.inference import SHIPPED
from stokeslab.storage import Project
from stokeslab.storage.records import save_record
from stokeslab.training import progress
from stokeslab.training.held_out import HeldOutScores, digest_of

TINY = {"size_px": 24, "width": 16, "batch": 4, "patch_px": 16, "rate": 0.01, "validate_every": 20}


def train_page(operator):
    window = operator.start()
    window.open_path(operator.folder)
    operator.wait(lambda: window.session.project)
    window.commands["train"].trigger()
    return window.train


def press(operator, command):
    page = operator.window.train
    operator.wait(lambda: command in page.step.commands)
    operator.click(page.bar.buttons[command])


@pytest.mark.skipif(not (find_spec("torch") and find_spec("transformers")), reason="extra 'train'")
def test_closing_asks_and_a_stopped_run_is_resumed_and_scored(operator, tmp_path, monkeypatch):
    from stokeslab.training.procedure import carry_out
    from stokeslab.training.run import TrainingRun

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(psutil.Process, "nice", lambda *_: 0)  # a busy machine would starve it
    monkeypatch.setattr(dialogs, "ask_for_folder", lambda *_: painted_set(tmp_path / "été 1"))
    page = train_page(operator)
    press(operator, "choose")
    operator.wait(lambda: "start" in page.step.commands)
    assert page.task.currentText() == "Polarization from RGB"
    page.options.model.setText(str(tiny_dinov2(tmp_path / "dino")))
    page.options.first_steps.setValue(40)
    page.options.refine_steps.setValue(40)
    asked = page.options.asked() | TINY
    operator.key(Qt.Key.Key_Space)
    process = operator.window.training.process
    operator.window.close()
    assert operator.dialog().windowTitle() == "Stop the training?"
    operator.click(operator.dialog().accept_button)
    operator.wait(lambda: process.phase == "ended")
    operator.quit()
    assert process.problem == ""

    # The run's first part is made here, since each process takes seconds to import PyTorch.
    run = TrainingRun.begun(process.folder, asked, task="rgb")
    with pytest.raises(CancelledError):
        carry_out(
            run, [tmp_path / "été 1"], lambda _: run.step and progress.request_stop(run.folder)
        )
    page = train_page(operator)
    operator.wait(lambda: page.step.title == "Training is stopped")
    assert page.step.detail == f"It has made {run.step} of 80 steps."
    press(operator, "resume")
    operator.qtbot.waitUntil(lambda: not page.step.running, timeout=300_000)  # imports are slow
    assert page.step.title == "The new weights beat the best constant answer"
    assert "accept" not in page.step.commands
    heading, new, constant = page.view.scores.rows
    assert heading == ["Test split: 2 simulated samples", "AoLP error", "DoLP error"]
    assert float(constant[1].rstrip("°")) == pytest.approx(45, abs=0.3)  # half 0°, half 90°
    assert float(new[1].rstrip("°")) < 10
    assert page.view.curves.plots[1].item.listDataItems()[0].xData.tolist() == [0, 20, 40, 60, 80]
    assert not page.view.samples.picture.image.isNull()


def finished_rig_run(folder, aolp_deg):
    """The files of a run whose weights scored `aolp_deg`, where those in use scored 4°."""
    folder.mkdir()
    (folder / "checkpoint.pt").touch()
    (folder / "network.onnx").write_bytes(SHIPPED.read_bytes() + b"\x32\x01x")  # a doc string
    about = {"task": "rig", "sets": (), "plan": {}, "stage_ends": (1,), "baseline_name": "refined"}
    save_record(folder / "progress.json", progress.RunProgress(**about, phase="finished"))
    errors_deg = {"network": aolp_deg, "in_use": 4, "refined": 6}
    scores = {name: {"aolp_deg": one, "dolp_psnr_db": 30} for name, one in errors_deg.items()}
    digests = {"digest": digest_of(folder / "network.onnx"), "in_use_digest": digest_of(None)}
    found = HeldOutScores(
        task="rig", samples=1, simulated=False, scores=scores, in_use_is_shipped=True, **digests
    )
    save_record(folder / "test.json", found)


def test_only_better_weights_are_offered_and_the_project_keeps_its_own_copy(
    operator, tmp_path, monkeypatch
):
    monkeypatch.setattr(progress, "find_spec", lambda _: True)
    target = open_set(painted_set(tmp_path / "pairs"))
    arrays = {"network_target": target.read(target.samples[0])["target"]}
    shots = (NewSample(split, split, True, arrays) for split in ("train", "validation", "test"))
    write_set(tmp_path / "Practice project-set", shots)
    finished_rig_run(tmp_path / "Practice project-set-rig-run-9", 3.9)
    page = train_page(operator)
    operator.wait(lambda: page.step.title == "The new weights do not clearly beat those in use")
    assert "accept" not in page.step.commands

    finished_rig_run(run := tmp_path / "Practice project-set-rig-run-10", 3)
    operator.window.training.look()
    press(operator, "accept")
    operator.wait(lambda: page.step.title == "The project uses these weights")
    weights = (run / "network.onnx").read_bytes()
    shutil.copy(SHIPPED, tmp_path / "other.onnx")
    with (tmp_path / "other.onnx").open("ab") as file:
        file.write(b"\x32\x01y")
    settings = operator.window.session.settings.rig
    operator.window.session.change_settings(rig={"weights": str(tmp_path / "other.onnx")})
    operator.wait(lambda: "score" in page.step.commands)  # that comparison has not been made
    operator.window.session.change_settings(rig={"weights": settings.weights})
    operator.quit()
    shutil.rmtree(run)
    rig = Project.open(operator.folder).settings.rig
    assert (rig.method, Path(rig.weights).read_bytes()) == ("network", weights)


def test_the_page_says_what_to_install_and_takes_up_the_last_export(operator, monkeypatch):
    take_sweep(operator.folder / "cup.h5", "cup")
    monkeypatch.setattr(progress, "find_spec", lambda _: None)
    page = train_page(operator)
    operator.wait(lambda: 'pip install ".[train]"' in page.step.detail)
    monkeypatch.setattr(progress, "find_spec", lambda _: True)
    press(operator, "look")
    press(operator, "export")
    dialog = operator.window.findChild(ExportDialog)
    dialog.folder.setText("cups")
    operator.click(dialog.accept_button)
    operator.wait(lambda: page.name.text() == "cups" and not dialog.running)
    assert page.step.title.endswith("split is empty")
    operator.click(dialog.cancel_button)
