"""Fitting every scene of another lab's folder or file, each into a maps file of its own."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ...core.control import NO_CONTROL, OnProgress, RunControl
from ...core.errors import InputError
from ...core.maps import Maps
from ...reconstruction.sweep.stack_fit import fit_stack
from ...storage.outside.options import ReadOptions
from ...storage.outside.preview import scenes_of
from ...storage.stacks import open_stack
from .maps_output import MapsOutput


def scene_outputs(source: Path, reading: ReadOptions, outputs: MapsOutput) -> dict[str, MapsOutput]:
    """MAPS-SCENE.h5 for each scene; none for an input of one scene."""
    path = outputs.path
    return {
        scene: replace(outputs, path=path.with_name(f"{path.stem}-{scene}{path.suffix}"))
        for scene in scenes_of(source, reading)
    }


def fit_scenes(
    source: Path,
    reading: ReadOptions,
    places: dict[str, MapsOutput],
    progress_of: Callable[[str], OnProgress],
    *,
    correct: bool = True,
    overwrite: bool = False,
    control: RunControl = NO_CONTROL,
) -> Iterator[tuple[str, Maps | InputError]]:
    """Each scene with its maps, once saved. One that cannot be read does not stop the others."""
    for place in places.values():
        place.require_room(overwrite, source)
    for scene, place in places.items():
        try:
            stack = open_stack(source, reading, scene=scene)
            maps = fit_stack(
                stack, correct=correct, on_progress=progress_of(scene), control=control
            )
        except InputError as error:
            yield scene, error
            continue
        place.save(maps, None, overwrite)
        yield scene, maps
