"""Whole processes with their time and memory, and a build of the last release to compare with."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

RELEASE = "1f103c7"
_REPOSITORY = Path(__file__).resolve().parents[1]

# Linux starts a child's peak memory at its parent's, so a small process stands between the two.
_STOPWATCH = """
import resource, subprocess, sys, time
start_s = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
wall_s, used = time.perf_counter() - start_s, resource.getrusage(resource.RUSAGE_CHILDREN)
peak_bytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(wall_s, used.ru_utime + used.ru_stime, peak_bytes / 1e9)
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    """What one process took, from its start to its exit, and what it printed."""

    wall_s: float
    processor_s: float
    peak_gb: float
    output: str


@dataclass(frozen=True)
class Program:
    """A Python program: the interpreter's arguments, and additions to the environment."""

    arguments: tuple[str, ...]
    environment: Mapping[str, str] = field(default_factory=dict)

    def run(self, folder: Path | str, *words: Path | str, **environment: str) -> Cost:
        """Runs the program in `folder`, and ends the benchmark if it fails."""
        command = [sys.executable, *self.arguments, *map(str, words)]
        variables = {**os.environ, **self.environment, **environment}
        variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has byte code
        done = subprocess.run(
            [sys.executable, "-S", "-c", _STOPWATCH, *command],
            cwd=folder,
            env=variables,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
        wall_s, processor_s, peak_gb = map(float, done.stdout.split())
        return Cost(wall_s, processor_s, peak_gb, done.stderr)


CURRENT = Program(("-m", "stokeslab.app.cli"))


def build_release(folder: Path | str) -> Program:
    """The release's command line, built from git into `folder` unless it is there already.

    It runs on this interpreter's libraries, and compiles its kernels in its first run.
    It cannot open captures of a later format, so let it write those that both read.
    """
    target = Path(folder).resolve() / f"stokeslab-{RELEASE}"
    if not target.exists():
        with tempfile.TemporaryDirectory() as scratch:
            source = str(Path(scratch) / "source.tar")
            archive = ["git", "archive", "--prefix=source/", "-o", source, RELEASE]
            subprocess.run(archive, cwd=_REPOSITORY, check=True)
            install = ["install", "--quiet", "--no-deps", "--target", str(target), source]
            subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return Program(CURRENT.arguments, {"PYTHONPATH": str(target)})
