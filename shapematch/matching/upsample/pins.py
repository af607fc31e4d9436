"""Meet pins exactly. Registration brings each very near its place; this takes up the rest."""

import numpy as np
from scipy import sparse

from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import Graph
from shapematch.matching.upsample.motion import PinWeights

PIN_HOLD = 200.0  # against springs of about 1 each


def pinned_vertices(weights: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Of pins given as (p, n) barycentric weights, those that lie on a vertex; and those vertices."""
    pins = np.flatnonzero(weights.max(axis=1).toarray().ravel() > 1 - 1e-6)
    return pins, np.ravel(weights.argmax(axis=1))[pins]


def meet_pins(
    deformed: np.ndarray, matrix: sparse.csr_array, pins: PinWeights, target_vertices: np.ndarray
) -> tuple[np.ndarray, sparse.csr_array]:
    """The fitted vertices and the map, with each pinned vertex at its pin."""
    on_vertex, vertices = pinned_vertices(pins[0])
    rows = np.arange(len(deformed))
    rows[vertices] = len(deformed) + on_vertex
    deformed = deformed.copy()
    deformed[vertices] = (pins[1] @ target_vertices)[on_vertex]
    return deformed, sparse.vstack([matrix, pins[1]], format="csr")[rows]


def pin_holds(graph: Graph, owners: np.ndarray, pins: PinWeights | None) -> np.ndarray:
    """How firmly pins keep each vertex of a graph where it is. `owners` maps the source's file to that graph.

    A pin holds its neighbours too: held at one point, a membrane only rises to a cusp.
    """
    holds = np.zeros((graph.size, 1))
    if pins is None:
        return holds[:, 0]
    holds[owners[pins[0].indices]] = PIN_HOLD
    return (holds + 0.1 * smoothed(graph, holds, 3))[:, 0]
