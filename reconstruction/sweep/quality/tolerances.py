"""What a healthy bench may do: a mount that is off once a turn, and a black level that drifts.

Both are fitted to every sweep, within these bounds, so that no fault is blamed for them.
"""

import numpy as np

MOUNT_SIGMA_RAD = np.radians(0.25)
LANDING_SIGMA_RAD = np.radians(0.08)
BLACK_SIGMA_SHARE = 2 / 4095
"""The usual size of each term. The drift's is a share of the range from black to white."""
BOUNDS_SIGMAS = {"mount": 2.5, "black": 3.0, "landing": 4.0}
MOUNT_SPAN_DEG = 1.1
"""Angles whose errors span more than this are a fault."""
MOUNT_SCATTER_DEG = 0.1
"""So are angles that scatter by more than this about the mount's curve."""
BLACK_SPAN_SHARE = 5 / 4095


def mount_terms(angles_deg: np.ndarray) -> np.ndarray:
    """(2, T) radians. They have no mean, since the frames cannot tell that from the zero."""
    turned = np.radians(angles_deg)
    waves = np.stack([np.cos(turned), np.sin(turned)])
    return MOUNT_SIGMA_RAD * (waves - waves.mean(1, keepdims=True))


def landing_term(angles_deg: np.ndarray) -> np.ndarray:
    """(T,) radians. A last frame that repeats the first angle lands only near it."""
    term = np.zeros(len(angles_deg))
    term[-1] = LANDING_SIGMA_RAD * (angles_deg[-1] == angles_deg[0])
    return term


def black_terms(indices: np.ndarray, range_dn: float) -> np.ndarray:
    """(3, T) counts since the first frame. A cubic follows a camera that warms up."""
    time = (indices - indices.mean()) / np.ptp(indices)
    powers = time ** np.arange(1, 4)[:, None]
    return BLACK_SIGMA_SHARE * range_dn * (powers - powers[:, :1])
