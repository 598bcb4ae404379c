"""How every benchmark states a result."""

import sys
from pathlib import Path

_missed: list[str] = []


def report(name: str, figure: str, target: str, met: bool) -> None:
    print(f"{'met   ' if met else 'MISSED'}  {name}: {figure} (target: {target})", flush=True)
    if not met:
        _missed.append(name)


def have(name: str, *needed: Path) -> bool:
    """Whether a figure's data is there. If not, that is said, and counts as a miss."""
    if lacking := [str(path) for path in needed if not path.exists()]:
        print(f"NO DATA {name}: not measured, since there is no {' and no '.join(lacking)}")
        _missed.append(name)
    return not lacking


def finish() -> None:
    sys.exit(1 if _missed else 0)
