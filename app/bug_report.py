"""One file that holds what a bug report needs, and neither image data nor private text."""

import json
import zipfile
from datetime import datetime
from pathlib import Path

from ..acquisition.diagnostics.diagnosis import diagnose_installation
from ..core.errors import InputError
from ..storage.files import atomic_output, reporting_read_errors, user_folder
from ..storage.project import RECORD_NAME, SETTINGS_NAME, ProjectRecord
from ..storage.records import load_record
from .log import log_path
from .redaction import private_option_values, without_private_text


def save_bug_report(project_folder: Path | None) -> Path:
    """Zip the logs, the project's settings and the installed versions; return where."""
    path = user_folder() / "reports" / f"stokeslab-report-{datetime.now():%Y%m%d-%H%M%S}.zip"
    files = sorted(log_path().parent.glob(f"{log_path().name}*"))
    if project_folder:
        files.append(project_folder / SETTINGS_NAME)
    versions = "".join(f"{check.name}: {check.detail}\n" for check in diagnose_installation())
    texts = {"versions.txt": versions}
    for file in filter(Path.exists, files):
        with reporting_read_errors(file):
            texts[file.name] = file.read_text("utf-8", errors="replace")
    phrases = {value for text in texts.values() for value in private_option_values(text)}
    if project_folder and (project_folder / RECORD_NAME).exists():
        texts[RECORD_NAME], typed = _public_record(project_folder / RECORD_NAME)
        phrases |= typed
    with (
        atomic_output(path, overwrite=True) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as bundle,
    ):
        for name, text in texts.items():
            bundle.writestr(name, without_private_text(text, phrases))
    return path


def _public_record(path: Path) -> tuple[str, set[str]]:
    """The project's record without its scene's private texts, and those texts."""
    try:
        record = load_record(path, ProjectRecord)
    except InputError as error:  # nothing tells which part of a damaged one is private
        return json.dumps({"error": error.cause}, ensure_ascii=False), set()
    scene = record.scene.public()
    values = record.model_copy(update={"scene": scene}).to_stored()
    text = json.dumps(values, indent=2, ensure_ascii=False)
    return text, set(record.scene.texts().values()) - set(scene.texts().values())
