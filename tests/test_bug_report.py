import getpass
import logging
import zipfile
from pathlib import Path

import pytest

from stokeslab.app.bug_report import save_bug_report
from stokeslab.app.log import log_path, start_log
from stokeslab.core import SceneDescription, Settings
from stokeslab.storage.project import ProjectRecord
from stokeslab.storage.records import save_record
from stokeslab.storage.settings_file import save_settings

OPERATOR, NOTES = "Zoë O'Quill", 'lent by "Initech", it\'s\nunreleased'


@pytest.fixture(autouse=True)
def own_log(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKESLAB_HOME", str(tmp_path))
    monkeypatch.setattr(getpass, "getuser", lambda: "zquill")


def test_the_report_holds_no_private_text_even_from_an_old_log(tmp_path):
    words = ["sweep", "--operator", OPERATOR, "--notes", NOTES, "--angles", "24"]
    lines = [
        f"Running: {words}",
        f"Running: {['shot', '--operator=Yorick', f'--notes={NOTES}', '--count', '3']}",
        f"Running: {['stokes', str(Path.home() / 'cup.h5'), 'C:/Users/Xan Quill/cup.h5']}",
        f"Running: {['info', Path('D:', 'zquill').as_posix().replace('/', chr(92))]}",
        r"Opened the project C:\Users\Xan Quill\spring",
        'File "/home/wquill/venv/stokeslab/core/model.py", line 3',
        "/data/yorick_2026/cup.h5 is damaged.",
    ]
    for name in ("stokeslab.log", "stokeslab.log.1"):
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
    project = tmp_path / "project"
    scene = SceneDescription(object="cup", operator="Vera Quill", notes="Initech again")
    save_record(project / "project.json", ProjectRecord(scene=scene))
    settings = Settings().changed(rig={"calibration": "/mnt/lab/zquill/rig.json"})
    save_settings(project / "settings.toml", settings)
    with zipfile.ZipFile(save_bug_report(project)) as bundle:
        texts = {name: bundle.read(name).decode() for name in bundle.namelist()}
    assert len(texts) == 5
    everything = "\n".join(texts.values())
    for secret in ("quill", "zoë", "initech", "unreleased", "yorick", str(Path.home() / "cup")):
        assert secret.lower() not in everything.lower()
    for useful in ("'--angles', '24'", "'--count', '3'", "model.py", "rig.json", '"cup"'):
        assert useful in everything


def test_the_log_itself_holds_no_operator_or_notes(monkeypatch):
    monkeypatch.setattr(root := logging.getLogger(), "handlers", [])
    start_log()
    logging.getLogger("stokeslab").info("Running: %s", ["sweep", "--operator", OPERATOR, "--json"])
    root.handlers[0].close()
    text = log_path().read_text("utf-8")
    assert "Quill" not in text and "--json" in text
