"""stokeslab backup and stokeslab offload"""

from pathlib import Path

from . import options as opt
from .terminal import ProgressLine, conclude, print_result


def backup(
    project: Path = opt.argument("PROJECT", "The project's folder."),
    output: Path | None = opt.output("DIR", "Make this folder the project's backup.", None),
    new_disk: bool = opt.flag("--new-disk", "Another disk now lies at DIR, and is to be filled."),
    stop: bool = opt.flag("--stop", "Back the project up no longer. Nothing is deleted."),
    as_json: bool = opt.AS_JSON,
) -> None:
    """Choose a project's backup, and catch it up.

    The window and stokeslab run then keep it up to date by themselves. The backup is an archive,
    which every command reads. Exits with 1 unless everything has a verified copy.

    \b
    Example:
      stokeslab backup my-project -o E:/backup/my-project
    """
    from ...core import remedies
    from ...core.errors import InputError
    from ...export.jobs.paths import as_paths, holds_captures
    from ...export.upkeep.backup import Backup
    from ...export.upkeep.backup_folder import backup_of, choose_backup, forget_backup
    from ...export.upkeep.backup_status import BackupStatus
    from ...storage.project import Project

    if not (as_paths(project)[0].is_dir() and holds_captures(project)):
        raise InputError(f"{project} is not a project.", "Give the project's folder.")
    if (stop and output) or (new_disk and not output):
        raise InputError("These options do not go together.", "Give --stop, or -o DIR.")
    if stop:
        forget_backup(project)
        print_result({"kind": "backup", "folder": None}, [BackupStatus().summary], as_json)
        return
    if output:
        choose_backup(project, output, anew=new_disk)
    if not backup_of(project):
        raise InputError(f"{project} has no backup.", remedies.CHOOSE_BACKUP)
    Project.open(project)  # which clears the locks of killed sweeps
    with ProgressLine() as progress:

        def show(status: BackupStatus) -> None:
            progress.show("Backing up", detail=f"files left: {len(status.unsafe):,}")

        with Backup(project, show) as running:
            status = running.finish()
    result = {"kind": "backup", "folder": str(status.folder), "safe": status.is_safe}
    result |= {"same_disk": status.same_disk, "unsafe": sorted(status.unsafe)}
    problem = status.problem or "Some files are still being written."
    conclude(result, [status.state], {} if status.is_safe else {project: problem}, as_json)


def offload(
    sources: list[Path] = opt.CAPTURES,
    undo: bool = opt.flag("--undo", "Bring offloaded captures back to the project's disk."),
    as_json: bool = opt.AS_JSON,
) -> None:
    """Free the project's disk of frames and maps that its backup holds.

    Each copy is read back first. The captures stay in the project as small placeholders, and
    every command reads their pixels from the backup, which is then their only copy.

    \b
    Example:
      stokeslab offload my-project
    """
    from ...export.upkeep.offload import bring_back, offload_captures

    work, title = (bring_back, "Bringing back") if undo else (offload_captures, "Offloading")
    with ProgressLine() as progress:
        report = work(sources, on_progress=progress.titled(title))
    result = {"kind": "offload", "bytes": sum(report.file_bytes)}
    result |= {name: list(map(str, getattr(report, name))) for name in ("captures", "unfinished")}
    conclude(result, [report.summary], report.problems, as_json)
