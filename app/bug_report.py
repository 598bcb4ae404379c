"""One file that holds what a bug report needs, and no image data."""

import zipfile
from datetime import datetime
from pathlib import Path

from ..acquisition.diagnosis import diagnose_installation
from ..storage.files import atomic_output, user_folder
from ..storage.project import RECORD_NAME, SETTINGS_NAME
from .log import log_path


def save_bug_report(project_folder: Path | None) -> Path:
    """Zip the logs, the project's settings and the installed versions; return where."""
    path = user_folder() / "reports" / f"stokeslab-report-{datetime.now():%Y%m%d-%H%M%S}.zip"
    files = sorted(log_path().parent.glob(f"{log_path().name}*"))
    if project_folder:
        files += [project_folder / name for name in (SETTINGS_NAME, RECORD_NAME)]
    versions = "".join(f"{check.name}: {check.detail}\n" for check in diagnose_installation())
    with (
        atomic_output(path, overwrite=True) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as bundle,
    ):
        bundle.writestr("versions.txt", versions)
        for file in filter(Path.exists, files):
            bundle.write(file, file.name)
    return path
