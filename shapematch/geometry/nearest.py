"""Nearest neighbours among points."""

import numpy as np
from pykdtree.kdtree import KDTree


def nearest_points(points: np.ndarray, queries: np.ndarray, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Distances and indices of each query's nearest points: (k,), or (k, count) when count > 1."""
    distances, indices = KDTree(np.ascontiguousarray(points)).query(np.ascontiguousarray(queries, points.dtype), count)
    return distances, indices.astype(np.int64)


def neighbour_links(points: np.ndarray, count: int) -> np.ndarray:
    """(n · count, 2): each point with each of its nearest others."""
    near = nearest_points(points, points, min(count + 1, len(points)))[1].reshape(len(points), -1)
    return np.column_stack([np.repeat(np.arange(len(points)), near.shape[1]), near.ravel()])
