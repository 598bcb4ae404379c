"""Whether the frames bear out a correction.

A correction changes the maps by the part of a fault that the residual does not show, on the word
of a model. A model that merely fits best is enough to name a fault, but not to undo it: in a smooth
or evenly polarized scene, a lamp, a shift and a wrong angle all leave much the same residual.
"""

import numpy as np

from .curves import CORRELATED_CELLS, Curves, gaussian_windows
from .whole_frame import DOWN, GAIN, RIGHT, SIGMAS, TURN, WholeFaults

BY_CHANCE = SIGMAS**2 * CORRELATED_CELLS
"""The energy that noise can give one term of a model."""
DETAIL_CELLS = 3.0
LEAST_DETAIL_SHARE = 0.03
"""Of a movement's energy. In less detail than that it looks like light that changes unevenly."""
LEAST_SEEN_SHARE = 0.5
"""How much of the predicted movement the detail must show."""
LAMP_DOUBT_SHARE = 0.7
"""What a lamp's model leaves, magnified as the model magnifies it, against what it explains."""


def _energy(values: np.ndarray) -> float:
    return float(np.square(values, dtype=float).sum())


def bears_out_shifts(curves: Curves, whole: WholeFaults, shifts_px: np.ndarray) -> bool:
    """Whether the image's detail moves by these (T, 2) pixels right and down."""
    amounts = np.zeros((len(shifts_px), 4))
    amounts[:, [RIGHT, DOWN]] = shifts_px
    rows, columns = (gaussian_windows(side, DETAIL_CELLS) for side in curves.used.shape)
    trust = np.square(whole.weights * curves.level)
    cover = (rows @ curves.image(trust) @ columns.T)[curves.used]

    def detail(change: np.ndarray) -> np.ndarray:
        broad = rows @ curves.image(change / curves.level * trust) @ columns.T
        return (change - curves.level * broad[:, curves.used] / cover) * whole.weights

    predicted = curves.misfit(curves.change(amounts))
    expected = detail(predicted)
    energy = _energy(expected)
    if energy <= max(BY_CHANCE, LEAST_DETAIL_SHARE * _energy(predicted * whole.weights)):
        return False
    return float(np.sum(expected * detail(curves.residual))) > LEAST_SEEN_SHARE * energy


def bears_out_lamp(curves: Curves, whole: WholeFaults, has_moved: bool) -> bool:
    """Whether the lamp's model explains the frames' brightness, and no wrong angle does as well.

    `has_moved` says that the movement which was fitted along with it is borne out.
    """
    weights, lamp = whole.weights, curves.misfit(whole.lamp.change)
    residual = curves.residual - has_moved * curves.misfit(whole.motion.change)
    brightness = curves.responses[GAIN] * weights
    strength = np.square(brightness).sum(1)
    scale = np.sqrt(strength.mean() * strength) + 1e-30
    explained, left = (
        (brightness * part * weights).sum(1) / scale for part in (lamp, residual - lamp)
    )
    # Flicker averages out, so only what lasts from one frame to the next counts in full.
    slow = max(float(left[1:] @ left[:-1]), 0.0) + float(left @ left) / len(left)
    course = whole.lamp.amounts[:, [GAIN]]
    hidden, shown = np.linalg.norm(curves.fit(course)[1:]), curves.misfit(course).std()
    if hidden * np.sqrt(slow) > LAMP_DOUBT_SHARE * shown * np.linalg.norm(explained):
        return False

    turned = np.radians(curves.angles_deg)[:, None]
    wrong_angles = [
        error.astype(np.float32) * curves.responses[TURN]
        for error in (turned - turned.mean(), np.cos(turned), np.sin(turned))
    ]
    rivals = np.stack([(curves.misfit(change) * weights).ravel() for change in wrong_angles], 1)
    seen = (residual * weights).ravel()
    by_angles = _energy(rivals @ np.linalg.lstsq(rivals, seen, rcond=1e-4)[0])
    return _energy(seen) - _energy((residual - lamp) * weights) > by_angles
