"""The second stage, on all points: the same alternation, with plans that join only near neighbours."""

import numpy as np
import torch
from scipy import sparse

from shapematch.transport.marginals import NEGLIGIBLE_MASS, positive, within_weights
from shapematch.transport.min_gsgw.growth import tree_plan
from shapematch.transport.space import Space

from .retrieval import TREE_DIMENSIONS, nearest
from .schatten import best_map

_NEIGHBOURS = 8
_SOFTNESS = 0.3, 0.1, 0.03  # ε, in typical squared distances to a neighbour
_SWEEPS = 10
_SETTLED = 1e-4


def alternate_on_neighbours(
    source: Space, target: Space, matrix: np.ndarray, p: float, proper: bool
) -> tuple[sparse.csr_array, np.ndarray]:
    """A nearly feasible plan and its map, for normalised points, from a map that is already close."""
    for _ in range(10 if len(matrix) <= TREE_DIMENSIONS else 2):
        plan = _neighbour_plan(at_unit_size(source.coordinates @ matrix.T, source.weights), source.weights, target)
        previous, matrix = matrix, map_of_plan(plan, source, target, p, proper)
        if np.abs(matrix - previous).max() < _SETTLED:
            break
    return plan, matrix


def closest_fit(source: Space, target: Space, matrix: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`matrix`, unless one of the (s, e, d) others lays the source clearly closer on the target.

    A subset cannot tell apart the poses of a nearly symmetric set (random points in a cube), but all the points can.
    """
    maps = np.concatenate([matrix[None], others])
    squares = (maps @ (source.coordinates.T * source.weights @ source.coordinates) * maps).sum(axis=(1, 2))
    moved = source.coordinates[:: -(-len(source) // 2000)] @ maps.mT / np.sqrt(squares).clip(1e-12)[:, None, None]
    gaps = nearest(target.coordinates, np.concatenate(moved), 1)[0].reshape(len(maps), -1).mean(axis=1)
    return maps[gaps.argmin()] if gaps.min() < 0.8 * gaps[0] else matrix


def map_of_plan(plan: sparse.csr_array, source: Space, target: Space, p: float, proper: bool) -> np.ndarray:
    return best_map(torch.from_numpy((plan @ target.coordinates).T @ source.coordinates), p, proper).numpy()


def complete_plan(plan: sparse.csr_array, moved: np.ndarray, weights: np.ndarray, target: Space) -> sparse.csr_array:
    """The plan with exact marginals: what it lacks is paired between near points, so it stays sparse and local."""
    plan, rows, columns = within_weights(plan, weights, target.weights)
    if min(rows.sum(), columns.sum()) <= NEGLIGIBLE_MASS:
        return sparse.csr_array(plan)
    return sparse.csr_array(plan + tree_plan(moved, target.coordinates, rows, columns))


def at_unit_size(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return points / (np.sqrt(weights @ np.square(points).sum(axis=1)) or 1.0)


def _neighbour_plan(moved: np.ndarray, weights: np.ndarray, target: Space) -> sparse.csr_array:
    """Sinkhorn on the pairs in which either point is among the other's nearest."""

    def pairs(points: np.ndarray, queries: np.ndarray) -> sparse.csr_array:
        squares, columns = nearest(points, queries, _NEIGHBOURS)
        starts = np.arange(len(queries) + 1) * columns.shape[1]
        return sparse.csr_array((squares.ravel() + 1e-20, columns.ravel(), starts), (len(queries), len(points)))

    plan = pairs(target.coordinates, moved).maximum(pairs(moved, target.coordinates).T).astype(np.float64)
    rows = np.repeat(np.arange(len(moved)), np.diff(plan.indptr))
    costs = plan.data - np.minimum.reduceat(plan.data, plan.indptr[:-1])[rows]
    typical, potential = np.median(costs) or 1.0, np.zeros(len(target))
    source_weights, target_weights = positive(weights), positive(target.weights)
    for epsilon in typical * np.array(_SOFTNESS):
        exponents = (potential[plan.indices] - costs) / epsilon
        plan.data = np.exp((exponents - np.maximum.reduceat(exponents, plan.indptr[:-1])[rows]).clip(-50))
        column_scales = np.ones(len(target))
        for _ in range(_SWEEPS):
            row_scales = source_weights / (plan @ column_scales)
            column_scales = target_weights / (row_scales @ plan)
        potential += epsilon * np.log(column_scales)
    plan.data *= row_scales[rows] * column_scales[plan.indices]
    return plan
