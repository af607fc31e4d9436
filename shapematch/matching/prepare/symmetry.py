"""Whether a shape has a left and a right version."""

import numpy as np

from shapematch.geometry.icp import Motions, NearestField, polish_motions, rigid_costs

FLAT_THICKNESS = 1e-3  # over √area
# In the cost of a rigid fit, from 0 to 1. Detail finer than the nodes never mirrors well, so the roughness is added.
SMOOTH_ASYMMETRY, MOST_ASYMMETRY = 0.08, 0.3


def is_flat(points: np.ndarray) -> bool:
    """Of (n, 3) points in their principal frame, at unit area."""
    return bool(np.ptp(points[:, 2]) < FLAT_THICKNESS)


def measure_asymmetry(field: NearestField, points: np.ndarray, normals: np.ndarray) -> float:
    """How much worse the best mirror image fits the surface than the surface itself does.

    A plane of symmetry is normal to a principal axis, so those three reflections are the starts.
    """
    reflections = np.eye(3) - 2 * np.eye(3)[:, None] * np.eye(3)
    mirrored = polish_motions(field, points, normals, Motions.of(reflections))
    own = rigid_costs(field, points, normals, Motions.of(np.eye(3)[None]))
    return float(rigid_costs(field, points, normals, mirrored).min() - own[0])


def is_mirror_symmetric(field: NearestField, points: np.ndarray, normals: np.ndarray, roughness: float) -> bool:
    return measure_asymmetry(field, points, normals) < min(SMOOTH_ASYMMETRY + roughness, MOST_ASYMMETRY)
