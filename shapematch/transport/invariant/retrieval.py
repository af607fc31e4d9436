"""Nearest neighbours between two aligned sets."""

import numpy as np
import torch

from shapematch.arguments import require_count
from shapematch.geometry.nearest import nearest_points

TREE_DIMENSIONS = 8
"""Up to here a k-d tree finds neighbours; above, every pair is compared."""

_CHUNK_ENTRIES = 20_000_000


def csls_neighbours(source: np.ndarray, target: np.ndarray, count: int = 1, crowd: int = 10) -> np.ndarray:
    """(n, count) target rows for each source row, best first, by CSLS (Conneau et al. 2018): 2·cos(x, y) − r(x) − r(y).

    r is a point's mean cosine with its `crowd` nearest in the other set, so a hub that is near everything loses.
    """
    require_count(count=count, crowd=crowd)
    source, target = (x / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-300) for x in (source, target))
    crowding = _greatest_products(target, source, np.zeros(len(source)), crowd)[0].mean(axis=1)
    return _greatest_products(source, target, -crowding / 2, count)[1]  # r(x) is the same along a row


def nearest(points: np.ndarray, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(k, count) squared distances and rows of each query's nearest points, in any dimension."""
    if points.shape[1] <= TREE_DIMENSIONS:
        distances, rows = nearest_points(points, queries, min(count, len(points)))
        return np.square(distances).reshape(len(queries), -1), rows.reshape(len(queries), -1)
    products, rows = _greatest_products(queries, points, -np.square(points).sum(axis=1) / 2, count)
    return (np.square(queries).sum(axis=1, keepdims=True) - 2 * products).clip(0), rows


def _greatest_products(
    queries: np.ndarray, points: np.ndarray, bonus: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The greatest values of query · point + bonus[point] for each query, and their points."""
    asked, table, extra = (torch.tensor(array, dtype=torch.float32) for array in (queries, points, bonus))
    chunks = asked.split(max(1, _CHUNK_ENTRIES // len(points)))
    found = [torch.addmm(extra, chunk, table.T).topk(min(count, len(points))) for chunk in chunks]
    return torch.cat([top.values for top in found]).numpy(), torch.cat([top.indices for top in found]).numpy()
