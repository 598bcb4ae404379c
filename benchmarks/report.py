"""How every benchmark states a result."""

import sys

_missed: list[str] = []


def report(name: str, figure: str, target: str, met: bool) -> None:
    print(f"{'met   ' if met else 'MISSED'}  {name}: {figure} (target: {target})", flush=True)
    if not met:
        _missed.append(name)


def finish() -> None:
    sys.exit(1 if _missed else 0)
