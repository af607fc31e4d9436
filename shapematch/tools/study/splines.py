"""Thin-plate splines in three dimensions (Bookstein 1989; Gunz, Mitteroecker and Bookstein 2005)."""

import numpy as np
from scipy.spatial.distance import cdist

from shapematch.tools.study.procrustes import fit_present, reflect

MOST_CONTROLS = 500  # of more, an even share is used
FEWEST_CONTROLS = 3
_BLOCK = 10_000


def _system(controls: np.ndarray) -> np.ndarray:
    affine = np.column_stack([np.ones(len(controls)), controls])
    # The small diagonals keep it solvable for repeated or coplanar points.
    return np.block([[1e-9 * np.eye(len(controls)) - cdist(controls, controls), affine], [affine.T, -1e-9 * np.eye(4)]])


def _normalised(points: np.ndarray, controls: np.ndarray) -> np.ndarray:
    return (points - controls.mean(axis=0)) / (np.sqrt(controls.var(axis=0).sum()) or 1.0)


def bending_energy_matrix(reference: np.ndarray) -> np.ndarray:
    """(k, k) B, such that trace(Yᵀ B Y) is the bending energy of the spline from the (k, 3) reference to Y."""
    return np.linalg.inv(_system(_normalised(reference, reference)))[:-4, :-4]


def interpolate_spline(controls: np.ndarray, values: np.ndarray, points: np.ndarray) -> np.ndarray:
    """At (n, 3) points, the smoothest function that has (k, d) values at the (k, 3) controls."""
    some = slice(None, None, -(-len(controls) // MOST_CONTROLS))
    points, controls = _normalised(points, controls), _normalised(controls, controls)[some]
    weights = np.linalg.solve(_system(controls), np.pad(values[some], [(0, 4), (0, 0)]))
    blocks = np.array_split(points, len(points) // _BLOCK + 1)
    return np.concatenate([weights[-4] + each @ weights[-3:] - cdist(each, controls) @ weights[:-4] for each in blocks])


def warp_points(reference: np.ndarray, onto: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(n, 3) points under the warp that takes the (k, 3) reference onto its counterparts. NaN ones are left out.

    A similarity does what it can first, which decides the warp across the plane of coplanar controls.
    """
    both, motion = ~np.isnan(reference[:, 0] + onto[:, 0]), fit_present(reference, onto)
    return motion(points) + interpolate_spline(reference[both], (onto - motion(reference))[both], points)


def estimate_missing(points: np.ndarray, reference: np.ndarray, mirrored: bool) -> np.ndarray:
    """(k, 3) points with each NaN one taken from the reference, warped onto those present (Gunz et al. 2009)."""
    absent, known = np.isnan(points[:, 0]), ~np.isnan(reference[:, 0])
    if not (absent & known).any() or (~absent & known).sum() < FEWEST_CONTROLS:
        return points
    reference = reflect(reference, mirrored)
    completed = points.copy()
    completed[absent & known] = warp_points(reference, points, reference[absent & known])
    return completed
