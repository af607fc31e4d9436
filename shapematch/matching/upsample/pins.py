"""Meet pins exactly. Registration brings each to within a hair of its partner; this takes up the rest."""

import numpy as np
from scipy import sparse

from shapematch.matching.hints import Pins


def pinned(
    deformed: np.ndarray, matrix: sparse.csr_array, pins: tuple[Pins, Pins], target_vertices: np.ndarray
) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """The fitted vertices and the map with each pinned vertex on its partner; and those vertices."""
    ours, theirs = pins
    on_vertex = np.flatnonzero(ours.weights.max(axis=1).toarray().ravel() > 1 - 1e-6)
    vertices = np.ravel(ours.weights.argmax(axis=1))[on_vertex]
    rows = np.arange(len(deformed))
    rows[vertices] = len(deformed) + on_vertex
    deformed = deformed.copy()
    deformed[vertices] = (theirs.weights @ target_vertices)[on_vertex]
    return deformed, sparse.vstack([matrix, theirs.weights], format="csr")[rows], vertices
