"""From a fit between a few thousand nodes to a point on the target for every vertex of the source's file."""

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import walk_to_closest, weight_matrix
from shapematch.geometry.graph import Graph
from shapematch.geometry.measures import unit
from shapematch.geometry.nearest import nearest_points
from shapematch.jit import kernel
from shapematch.matching.fit import Fit
from shapematch.matching.partners import PROFILE_WIDTH, WIDTH, improve_partners
from shapematch.matching.prepare.prepared import Prepared

NORMAL_WEIGHT, PROFILE_WEIGHT = 0.02, 0.03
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


def moved_points(fit: Fit, proxy: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where (n, 3) points on those source proxy vertices go: a blend of the motions of the nodes around them."""
    level, maps = fit.source, fit.rotations * np.float32(fit.scale)
    return _blend(level.graph, level.points, fit.positions, maps, level.cells[proxy], np.ascontiguousarray(points))


def patch_partners(source: Prepared, target: Prepared, fit: Fit) -> np.ndarray:
    """(source proxy,) the target proxy vertex that each lands on."""
    ours, theirs, nodes = source.surface.proxy, target.surface.proxy, fit.source.cells
    moved = moved_points(fit, np.arange(len(ours)), ours.points)
    turned = np.einsum("nab,nb->na", fit.rotations[nodes], unit(ours.facing))
    described = []
    for points, normals, profiles in zip(
        (moved, theirs.points), (turned, unit(theirs.facing)), fit.profiles, strict=True
    ):
        padding = np.zeros((len(points), WIDTH - PROFILE_WIDTH - 6))
        parts = points, NORMAL_WEIGHT * normals, padding, PROFILE_WEIGHT * profiles
        described.append(np.concatenate(parts, axis=1, dtype=np.float32))
    partners = fit.target.nodes[fit.forward[nodes]]
    improve_partners(described[0], source.surface.geodesic, described[1], target.surface.geodesic, partners)
    return partners


def carried(source: Prepared, target: Prepared, fit: Fit) -> tuple[np.ndarray, sparse.csr_array]:
    """The source's vertices as fitted, in the target file's frame, and their closest points on the target."""
    ours, theirs = source.surface, target.surface
    moved = moved_points(fit, ours.proxy_of, ours.frame(source.vertices))
    partners = patch_partners(source, target, fit)[ours.proxy_of]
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
    return deformed, weight_matrix(corners, weights, len(target.vertices))
