"""From a fit between a few thousand nodes to a point on the target for every vertex of the source's file."""

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import walk_to_closest, weight_matrix
from shapematch.geometry.graph import Graph
from shapematch.geometry.measures import unit
from shapematch.geometry.nearest import nearest_points
from shapematch.jit import kernel
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.upsample.motion import NodeMotion
from shapematch.matching.upsample.pins import meet_pins

WALK_STEPS = 64


@kernel
def _blend(
    graph: Graph, rest: np.ndarray, positions: np.ndarray, maps: np.ndarray, nodes: np.ndarray, points: np.ndarray
) -> np.ndarray:
    indptr, indices, _ = graph
    moved = np.empty((len(points), 3))
    for point in range(len(points)):
        own = nodes[point]
        x = y = z = total = 0.0
        for slot in range(indptr[own] - 1, indptr[own + 1]):
            node = own if slot < indptr[own] else indices[slot]
            u, v, w = (
                points[point, 0] - rest[node, 0],
                points[point, 1] - rest[node, 1],
                points[point, 2] - rest[node, 2],
            )
            weight = 1 / (u * u + v * v + w * w + 1e-12) ** 2
            x += weight * (positions[node, 0] + maps[node, 0, 0] * u + maps[node, 0, 1] * v + maps[node, 0, 2] * w)
            y += weight * (positions[node, 1] + maps[node, 1, 0] * u + maps[node, 1, 1] * v + maps[node, 1, 2] * w)
            z += weight * (positions[node, 2] + maps[node, 2, 0] * u + maps[node, 2, 1] * v + maps[node, 2, 2] * w)
            total += weight
        moved[point, 0], moved[point, 1], moved[point, 2] = x / total, y / total, z / total
    return moved


def upsample(source: Prepared, target: Prepared, motion: NodeMotion) -> tuple[np.ndarray, sparse.csr_array]:
    """The source's (n, 3) vertices as fitted, in the target file's frame, and the (n, n_target) map."""
    ours, theirs = source.surface, target.surface
    nodes = motion.cells[ours.proxy_of]
    moved = _blend(motion.graph, motion.rest, motion.positions, motion.linear, nodes, ours.frame(source.vertices))
    partners = motion.correspondences[nodes]
    to_file = theirs.frame.inverse()
    deformed = to_file(moved)
    if len(theirs.faces):
        starts = theirs.proxy.origin[partners][:, None]
        corners, weights = walk_to_closest(target.vertices, theirs.faces, deformed, starts, WALK_STEPS)
    else:
        # On its partner's tangent plane first, so that a point stays on the sheet that its partner is on.
        normals = unit(theirs.proxy.facing)[partners]
        landed = moved - normals * np.einsum("nd,nd->n", moved - theirs.proxy.points[partners], normals)[:, None]
        allowed = np.flatnonzero(theirs.taking_part)
        corners = allowed[nearest_points(target.vertices[allowed], to_file(landed))[1]][:, None]
        weights = np.ones(corners.shape)
    matrix = weight_matrix(corners, weights, len(target.vertices))
    return meet_pins(deformed, matrix, motion.pins, target.vertices) if motion.pins else (deformed, matrix)
