"""The canonical body that two- and four-legged bodies share: arms are forelegs.

It stands on all fours, with its legs spread so that far parts lie far apart. The unit is the length from hip to
shoulder. Each part is a path of balls (x, y, z, radius).
"""

import numpy as np

TORSO = ((0, 0, -0.48, 0.29), (0, 0, 0.48, 0.29))
NECK = ((0, 0.05, 0.55, 0.22), (0, 0.12, 0.85, 0.15), (0, 0.16, 1.08, 0.14))
HEAD = ((0, 0.17, 1.1, 0.17), (0, 0.15, 1.22, 0.15))
UPRIGHT_HEAD = ((0, 0.15, 1.1, 0.17), (0, 0.26, 1.22, 0.17))  # its axis runs from the neck to the crown
SNOUT = ((0, 0.15, 1.22, 0.13), (0, 0.1, 1.5, 0.07))
JAW = ((0, 0.07, 1.18, 0.07), (0, -0.01, 1.42, 0.04))
EAR = ((0.1, 0.28, 1.1, 0.05), (0.25, 0.45, 1.1, 0.04))
TAIL = ((0, 0.17, -0.68, 0.07), (0, 0.3, -1.4, 0.04))
FORE_LIMB: tuple[tuple[float, ...], ...] = (
    (0.17, -0.02, 0.48, 0.18),
    (0.31, -0.27, 0.55, 0.13),
    (0.45, -0.51, 0.61, 0.095),
    (0.59, -0.75, 0.68, 0.075),
    (0.73, -0.99, 0.75, 0.06),
)
HIND_LIMB = tuple((x, y, -z, radius) for x, y, z, radius in FORE_LIMB)


def section(path: tuple[tuple[float, ...], ...], first: float = 0, last: float = 1) -> np.ndarray:
    """(2, 4) the balls at two shares of the way along a path."""
    knots = np.linspace(0, 1, len(path))
    return np.column_stack([np.interp([first, last], knots, column) for column in np.transpose(path)])
