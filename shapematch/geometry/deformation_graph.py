"""The deformation graph (Sumner, Schmid, Pauly 2007): a bounded number of nodes whose motions move a whole surface."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

from shapematch.geometry.graph import Graph, link_graph
from shapematch.geometry.measures import sum_by
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.rotations import nearest_rotations
from shapematch.jit import kernel

INFLUENCES = 4  # nodes that move each point


class DeformationGraph(NamedTuple):
    """k nodes among the vertices of a proxy."""

    nodes: np.ndarray  # (k,) the proxy vertex at which each node stands
    cells: np.ndarray  # (proxy,) the node nearest to each proxy vertex along the surface
    points: np.ndarray  # (k, 3)
    graph: Graph  # nodes are linked where their cells touch


def build_deformation_graph(points: np.ndarray, links: np.ndarray, paths: Graph, nodes: np.ndarray) -> DeformationGraph:
    """On a proxy's points and (e, 2) links, with (k,) of them as nodes. Nearness is measured along `paths`."""
    cells = nearest_sources(paths, nodes)[1]
    return DeformationGraph(nodes, cells, points[nodes], link_graph(points[nodes], cells[links]))


@kernel
def blend_weights(
    graph: Graph, rest: np.ndarray, owners: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(n, INFLUENCES) nodes for (n, 3) points, each in the cell of its owner, and their weights, which sum to 1.

    These are Shepard weights (1/d − 1/r)², among the owner and its neighbours, with r the distance to the next nearest.
    A node's weight has fallen to zero by the time that another takes its place, so the blend has no steps.
    """
    indptr, indices, _ = graph
    influences, weights = np.empty((len(points), INFLUENCES), np.int32), np.empty((len(points), INFLUENCES))
    nearest, closeness = np.empty(INFLUENCES + 2, np.int32), np.empty(INFLUENCES + 2)
    for point in range(len(points)):
        own = owners[point]
        nearest[:], closeness[:] = own, 0.0
        for slot in range(indptr[own] - 1, indptr[own + 1]):
            node = own if slot < indptr[own] else indices[slot]
            gap = 1e-24
            for axis in range(3):
                gap += (points[point, axis] - rest[node, axis]) ** 2
            if node == own and gap < 1e-13:  # the point is the node, to float32's precision
                closeness[0] = 1
                break
            value, rank = 1 / np.sqrt(gap), INFLUENCES + 1
            while rank and closeness[rank - 1] < value:
                nearest[rank], closeness[rank] = nearest[rank - 1], closeness[rank - 1]
                rank -= 1
            nearest[rank], closeness[rank] = node, value
        total = 0.0
        for rank in range(INFLUENCES):
            influences[point, rank] = nearest[rank]
            weights[point, rank] = (closeness[rank] - closeness[INFLUENCES]) ** 2 + 1e-30
            total += weights[point, rank]
        for rank in range(INFLUENCES):
            weights[point, rank] /= total
    return influences, weights


@kernel
def move_points(
    blend: tuple[np.ndarray, np.ndarray],
    rest: np.ndarray,
    positions: np.ndarray,
    linear: np.ndarray,
    points: np.ndarray,
) -> np.ndarray:
    """Σ weight · (position + linear · (point − rest)) over each point's nodes, as `blend_weights` gives them."""
    influences, weights = blend
    moved = np.zeros((len(points), 3))
    for point in range(len(points)):
        for rank in range(influences.shape[1]):
            node = np.uint32(influences[point, rank])
            for axis in range(3):
                total = np.float64(positions[node, axis])
                for k in range(3):
                    total += linear[node, axis, k] * (points[point, k] - rest[node, k])
                moved[point, axis] += weights[point, rank] * total
    return moved


def _banded_laplacian(graph: Graph, free: np.ndarray) -> np.ndarray:
    """The lower bands of the graph Laplacian among the free nodes, in their given order."""
    rank = np.full(graph.size, -1)
    rank[free] = np.arange(len(free))
    rows, columns = rank[graph.rows], rank[graph.indices]
    below = (columns >= 0) & (rows > columns)
    bands = np.zeros(((rows - columns)[below].max(initial=0) + 1, len(free)), order="F")
    bands[0], bands[(rows - columns)[below], columns[below]] = np.diff(graph.indptr)[free], -1
    return bands


def extend_motion(
    graph: Graph, rest: np.ndarray, positions: np.ndarray, linear: np.ndarray, known: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(k, 3) positions and (k, 3, 3) scaled rotations, in which the other nodes hang rigidly on the (k,) `known` ones.

    Rotations are continued harmonically, then positions follow from the links as those rotations turn them (Poisson
    editing, Yu et al. 2004). Known nodes stay as they are, and so does any that no path joins to one.
    """
    distances = nearest_sources(graph, np.flatnonzero(known))[0]
    is_free = ~known & np.isfinite(distances)
    if not is_free.any():
        return positions, linear
    # In order of distance from one end, the system is a narrow band.
    free = np.flatnonzero(is_free)
    free = free[np.argsort(nearest_sources(graph, [int(free[distances[free].argmax()])])[0][free])]
    factor = cholesky_banded(_banded_laplacian(graph, free), overwrite_ab=True, lower=True, check_finite=False), True
    own, other = graph.rows, graph.indices
    own, other = own[is_free[own]], other[is_free[own]]
    held = known[other]

    determinants = np.linalg.det(linear[other[held]])
    turns = cho_solve_banded(factor, sum_by(own[held], linear[other[held]].reshape(-1, 9), graph.size)[free])
    turns = nearest_rotations(np.ascontiguousarray(turns).reshape(-1, 3, 3), bool(np.median(determinants) < 0))
    positions, linear = positions.copy(), linear.copy()
    linear[free] = np.cbrt(np.median(np.abs(determinants))) * turns

    pulls = np.einsum("eab,eb->ea", linear[own] + linear[other], rest[own] - rest[other]) / 2
    pulls[held] += positions[other[held]]
    positions[free] = cho_solve_banded(factor, sum_by(own, pulls, graph.size)[free])
    return positions, linear
