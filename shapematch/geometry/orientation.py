"""An orientation term for Gromov-Wasserstein: distances alone cannot tell a shape from its mirror image."""

import numpy as np

from shapematch.geometry.fields import slope_weights, slopes
from shapematch.geometry.graph import Graph
from shapematch.jit import kernel


@kernel
def _cell_sums(
    graph: Graph, weights: np.ndarray, across: np.ndarray, cells: np.ndarray, table: np.ndarray
) -> np.ndarray:
    indptr, indices, _ = graph
    sums = np.zeros((cells.max() + 1, table.shape[1]), np.float32)
    for point in range(len(cells)):
        total, own = sums[cells[point]], table[point]
        for slot in range(indptr[point], indptr[point + 1]):
            share = np.float32(0)
            for axis in range(3):
                share += np.float32(weights[slot, axis] * across[point, axis])
            other = table[indices[slot]]
            for column in range(len(total)):
                total[column] += share * (other[column] - own[column])
    return sums


def orientation_table(
    graph: Graph, points: np.ndarray, normals: np.ndarray, areas: np.ndarray, cells: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """(k, k): entry [i, j] is the mean over cell i of n·(∇d_j × ∇e), which changes sign under a mirror.

    d_j is column j of the (n, k) distances, in the points' units, and e the mean distance to all points.
    """
    cell_areas = np.bincount(cells, areas, distances.shape[1])
    weights = slope_weights(graph, points, normals)
    eccentricity = distances @ (cell_areas / cell_areas.sum()).astype(distances.dtype)
    across = np.cross(slopes(graph, weights, eccentricity[:, None])[:, 0], normals) * areas[:, None]
    return _cell_sums(graph, weights, across, cells, distances) / np.maximum(cell_areas, 1e-30)[:, None]
