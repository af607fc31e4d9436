"""More vertices for a mesh whose faces are too large for its vertices to stand for its surface, as CAD exports are."""

import numpy as np
from scipy import sparse

from shapematch.geometry.graph import link_lengths
from shapematch.geometry.measures import face_areas, face_sides

# Over √area: a mesh is coarse when this share of it lies in faces with a longer side than this.
COARSE_SHARE, COARSE_SIDE = 0.1, 0.15
FINE_SIDE, MOST_PIECES = 0.03, 30_000  # sides are cut to this length, unless that makes far more pieces than this


def _side_lengths(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    return link_lengths(vertices, face_sides(faces)).reshape(-1, 3)


def split_if_coarse(vertices: np.ndarray, faces: np.ndarray) -> tuple[sparse.csr_array, np.ndarray] | None:
    """The (k, n) weights of new vertices, of which the first n are the old ones, and new faces on the same surface.

    Two faces each get a vertex of their own at the middle of the side that they share, as on a seam.
    """
    if not 0 < len(faces) <= MOST_PIECES:
        return None
    areas, lengths = face_areas(vertices, faces), _side_lengths(vertices, faces)
    size = np.sqrt(areas.sum())
    if areas @ (lengths.max(axis=1) > COARSE_SIDE * size) < COARSE_SHARE * areas.sum():
        return None
    # Even a sliver falls into about as many pieces as the square of its length.
    longest = max(FINE_SIDE * size, np.sqrt((lengths.max(axis=1) ** 2).sum() / MOST_PIECES))
    weights = sparse.eye_array(len(vertices), format="csr")
    while (long := lengths.max(axis=1) > longest).any():
        a, b, c = np.take_along_axis(faces[long], (lengths[long].argmax(axis=1)[:, None] + np.arange(3)) % 3, 1).T
        middles = len(vertices) + np.arange(len(a))
        weights = sparse.vstack([weights, (weights[a] + weights[b]) / 2], format="csr")
        vertices = np.concatenate([vertices, (vertices[a] + vertices[b]) / 2])
        faces = np.concatenate([faces[~long], np.c_[a, middles, c], np.c_[middles, b, c]])
        lengths = _side_lengths(vertices, faces)
    return weights, faces
