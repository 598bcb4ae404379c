"""Crops, mirrors and turns of a sample that leave it what the instrument would have measured."""

import numpy as np

from ...core.errors import InputError

Arrays = dict[str, np.ndarray]
PAIRS = ("analyzers_deg", "baselines_m")
"""The arrays that are no images, but one value each for the left and the right camera."""
OTHER_SIDE = {
    "left": "right",
    "right": "left",
    "left_aligned": "right_aligned",
    "right_aligned": "left_aligned",
}


def crop(arrays: Arrays, top: int, left: int, height: int, width: int) -> Arrays:
    rows, columns = slice(top, top + height), slice(left, left + width)
    return arrays | {
        name: values[:, rows, columns] if name == "stokes" else values[rows, columns]
        for name, values in _images(arrays).items()
    }


def mirror(arrays: Arrays, upside_down: bool = False) -> Arrays:
    """Mirror a sample left for right, or else top for bottom, as a mirrored instrument sees it.

    Angles change sign, so S2 does, and an analyzer at 45° comes to lie at 135°. Sideways, the left
    and the right camera also change places. An image whose name is not known here is only flipped.
    """
    axis = 0 if upside_down else 1
    made = arrays | {
        name: np.flip(values, axis + (name == "stokes")) for name, values in _images(arrays).items()
    }
    direction = np.array([1, -1, 1] if upside_down else [-1, 1, 1])
    # A moment is a cross product, which a mirror also turns round.
    rays = np.tile([*direction, *-direction], 3)
    q_and_u = {"network_target": np.array([1, -1, 1]), "analyzer_rows": np.array([1, -1, 1, -1])}
    _negate(made, np.array([1, 1, -1]), normals=direction, rays=rays, **q_and_u)
    if "analyzers_deg" in made:
        made["analyzers_deg"] = -made["analyzers_deg"] % 180
    return made if upside_down else _swap_sides(made)


def turn(arrays: Arrays, quarters: int) -> Arrays:
    """Turn a sample counter-clockwise; a shot only by halves, as its cameras stand in a row."""
    if quarters % 4 >= 2:
        arrays = mirror(mirror(arrays), upside_down=True)
    if quarters % 2 == 0:
        return arrays
    if is_shot(arrays):
        raise InputError("A quarter turn would stand the rig on end.", "Turn shots by halves.")
    made = arrays | {
        name: np.rot90(values, axes=(1, 2) if name == "stokes" else (0, 1))
        for name, values in _images(arrays).items()
    }
    _negate(made, np.array([1, -1, -1]))
    return made


def is_shot(arrays: Arrays) -> bool:
    return "analyzers_deg" in arrays or "analyzer_rows" in arrays


def _images(arrays: Arrays) -> Arrays:
    return {name: values for name, values in arrays.items() if name not in PAIRS}


def _negate(arrays: Arrays, stokes: np.ndarray, **others: np.ndarray) -> None:
    """Multiply by the signs of S0, S1 and S2, which are also those of ρ, cos 2φ and sin 2φ."""
    signs = {"target": stokes, "prior": stokes, "stokes": stokes[:, None, None, None]} | others
    for name in signs.keys() & arrays.keys():
        arrays[name] = arrays[name] * signs[name].astype(arrays[name].dtype)


def _swap_sides(arrays: Arrays) -> Arrays:
    if not is_shot(arrays):
        return arrays
    made = {OTHER_SIDE.get(name, name): values for name, values in arrays.items()}
    made |= {name: arrays[name][::-1] for name in PAIRS if name in arrays}
    for name, cameras in (("rays", 3), ("analyzer_rows", 2)):  # each camera's channels in turn
        if name in made:
            made[name] = np.concatenate(np.split(made[name], cameras, -1)[::-1], -1)
    if "disparity" in made:  # it is counted to the right camera, which is now the other one
        made["disparity"] = made["disparity"] * (made["baselines_m"][1] / made["baselines_m"][0])
    return made
