"""The pieces that objects are built from. Each is a (t, 3, 3) array of triangles; y is up and +z is the front."""

import numpy as np
from numpy.typing import ArrayLike

SQUARE = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)], float)
ROUND = np.column_stack([np.cos(np.arange(16) * np.pi / 8), np.sin(np.arange(16) * np.pi / 8)])

Parts = dict[str, list[np.ndarray]]


def loft(centres: ArrayLike, radii: ArrayLike, section: np.ndarray = ROUND, capped: bool = True) -> np.ndarray:
    """A straight piece through k centres, with a radius, or a pair of them, at each.

    The first of a pair runs along x (along z for a piece that itself runs mostly along x).
    """
    centres = np.asarray(centres, float)
    radii = np.broadcast_to(np.reshape(radii, (len(centres), -1)), (len(centres), 2))
    along = (centres[-1] - centres[0]) / np.linalg.norm(centres[-1] - centres[0])
    first = np.eye(3)[2 if abs(along[0]) > 0.7 else 0]
    first = first - along * (first @ along)
    first /= np.linalg.norm(first)
    rings = centres[:, None] + (section * radii[:, None]) @ np.array([first, np.cross(along, first)])
    if capped:
        rings = np.concatenate([0 * rings[:1] + centres[0], rings, 0 * rings[:1] + centres[-1]])
    turned = np.roll(rings, 1, axis=1)
    halves = (rings[:-1], turned[:-1], rings[1:]), (turned[:-1], turned[1:], rings[1:])
    return np.concatenate([np.stack(corners, axis=2).reshape(-1, 3, 3) for corners in halves])


def rod(start: ArrayLike, end: ArrayLike, radius: float, section: np.ndarray = ROUND) -> np.ndarray:
    return loft(np.array([start, end]), [radius, radius], section)


def slab(height: float, half_width: float, half_depth: float, thickness: float, section: np.ndarray) -> np.ndarray:
    """A level board whose upper side is at `height`."""
    return loft([(0, height - thickness, 0), (0, height, 0)], [(half_width, half_depth)] * 2, section)


def both_sides(*pieces: np.ndarray) -> list[np.ndarray]:
    return [piece * (side, 1, 1) for piece in pieces for side in (1, -1)]
