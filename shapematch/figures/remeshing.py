"""A new, even mesh on a fine one: collapse short edges, flip towards Delaunay, slide vertices apart.

No step changes the topology or looks across space, so limbs that come close stay apart.
"""

import numpy as np

from shapematch.figures.halfedges import Halfedges, after, before, collapse, fan, flip
from shapematch.geometry.measures import vertex_normals
from shapematch.jit import kernel

_MOST_EDGES = 256  # at one vertex; collapses keep far below it


def remesh(
    surface: np.ndarray, fine: Halfedges, sizes: np.ndarray, marks: np.ndarray, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`count` vertices in random order, with edges in proportion to `sizes`. The fine vertices `marks` stay put.

    Returns each vertex as (count, 3) fine vertices and their weights, the faces, and the marks' new numbers.
    """
    normals = vertex_normals(surface, fine.start.reshape(-1, 3))
    mesh = Halfedges(*(array.copy() for array in fine))
    points, home = surface.copy(), np.arange(len(surface))  # home: the nearest fine vertex
    fixed = np.isin(home, marks)
    left, facing = len(surface), 0.3
    while left > count:
        edges = np.flatnonzero((mesh.start >= 0) & (np.arange(len(mesh.twin)) < mesh.twin))
        a, b = mesh.start[edges], mesh.start[mesh.twin[edges]]
        size_a, size_b, span = sizes[home[a]], sizes[home[b]], points[a] - points[b]
        lengths = np.einsum("ij,ij->i", span, span) / (size_a + size_b) ** 2 * random.uniform(0.7, 1.3, len(edges))
        edges = np.where(size_a * ~fixed[a] > size_b * ~fixed[b], edges, mesh.twin[edges])  # the more curved end stays
        lengths[fixed[a] & fixed[b]] = np.inf
        shortest = edges[np.argsort(lengths)[: int(len(edges) * (0.35 if facing > 0 else 1))]]
        wanted = min(left - count, max(left // 4, 1), max((left - count) * 2 // 3, count // 30, 1))
        removed = _collapse_edges(mesh, points, normals[home], fixed, shortest, wanted, facing)
        left, facing = left - removed, facing - 0.3 * (removed == 0)
        for _ in range(0 if left > 3 * count else 1 if left > count else 4):
            _flip_edges(mesh, points, normals[home])
            _slide(mesh, points, home, fixed, fine, surface, normals, sizes)
    _flip_edges(mesh, points, normals[home])
    kept = random.permutation(np.flatnonzero(mesh.out >= 0))
    number = np.empty(len(surface), np.int64)
    number[kept] = np.arange(count)
    corners, weights = _locate(points[kept], home[kept], fine, surface)
    faces = number[mesh.start[mesh.start >= 0]].reshape(-1, 3)
    return corners, weights / weights.sum(axis=1, keepdims=True), faces, number[marks]


@kernel
def _dot(points: np.ndarray, corner: int, a: int, b: int) -> float:
    """Of the two edges from `corner`."""
    total = 0.0
    for axis in range(3):
        total += (points[a, axis] - points[corner, axis]) * (points[b, axis] - points[corner, axis])
    return total


@kernel
def _facing(points: np.ndarray, normals: np.ndarray, a: int, b: int, c: int) -> float:
    """How well a triangle lies on the surface: its normal's mean cosine with those at its corners."""
    agreement = squared = 0.0
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        cross = (points[b, i] - points[a, i]) * (points[c, j] - points[a, j])
        cross -= (points[b, j] - points[a, j]) * (points[c, i] - points[a, i])
        agreement += cross * (normals[a, axis] + normals[b, axis] + normals[c, axis])
        squared += cross * cross
    return agreement / (3 * np.sqrt(squared) + 1e-30)


@kernel
def _collapse_edges(
    mesh: Halfedges,
    points: np.ndarray,
    normals: np.ndarray,
    fixed: np.ndarray,
    edges: np.ndarray,
    wanted: int,
    facing: float,
) -> int:
    """Collapse up to `wanted` of the edges, in order, but none twice at a vertex or that would fold a triangle over."""
    changed, neighbour_of = np.zeros(len(points), np.bool_), np.full(len(points), -1)
    leaving, removed = np.empty(_MOST_EDGES, np.int64), 0
    for edge in edges:
        gone, kept = mesh.start[edge], mesh.start[after(edge)]
        if removed == wanted or gone < 0 or fixed[gone] or changed[gone] or changed[kept]:
            continue
        degree = fan(mesh, kept, leaving)
        for i in range(degree):
            neighbour_of[mesh.start[after(leaving[i])]] = edge
        count, shared, folds = fan(mesh, gone, leaving), 0, False
        for i in range(count):
            b, c = mesh.start[after(leaving[i])], mesh.start[before(leaving[i])]
            shared += neighbour_of[b] == edge
            folds = folds or (b != kept and c != kept and _facing(points, normals, kept, b, c) < facing)
        if shared == 2 and not folds and degree + count < 20:
            collapse(mesh, edge, leaving, count)
            changed[kept] = True
            removed += 1
    return removed


@kernel
def _flip_edges(mesh: Halfedges, points: np.ndarray, normals: np.ndarray) -> None:
    leaving = np.empty(_MOST_EDGES, np.int64)
    for edge in range(len(mesh.start)):
        other = mesh.twin[edge]
        if mesh.start[edge] < 0 or other < edge:
            continue
        a, b, c, d = mesh.start[edge], mesh.start[other], mesh.start[before(edge)], mesh.start[before(other)]
        cosines = _dot(points, c, a, b) / np.sqrt(_dot(points, c, a, a) * _dot(points, c, b, b) + 1e-30)
        cosines += _dot(points, d, a, b) / np.sqrt(_dot(points, d, a, a) * _dot(points, d, b, b) + 1e-30)
        now = min(_facing(points, normals, a, b, c), _facing(points, normals, b, a, d))
        flipped = min(_facing(points, normals, a, d, c), _facing(points, normals, b, c, d))
        # The opposite angles sum to more than a half turn where the cosines' sum is negative.
        if cosines + 2 * (now - flipped) < -0.02:
            exists = False
            for i in range(fan(mesh, c, leaving)):
                exists = exists or mesh.start[after(leaving[i])] == d
            if not exists:
                flip(mesh, edge)


@kernel
def _slide(
    mesh: Halfedges,
    points: np.ndarray,
    home: np.ndarray,
    fixed: np.ndarray,
    fine: Halfedges,
    surface: np.ndarray,
    normals: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Move each vertex along the surface towards the middle of its neighbours; less so on a ridge or a tip."""
    leaving, goal = np.empty(_MOST_EDGES, np.int64), np.empty(3)
    for vertex in range(len(points)):
        if mesh.out[vertex] < 0 or fixed[vertex]:
            continue
        at, total, flatness = home[vertex], 0.0, 1.0
        goal[:] = 0
        for i in range(fan(mesh, vertex, leaving)):
            other = mesh.start[after(leaving[i])]
            weight, cosine = (np.sqrt(_dot(points, vertex, other, other)) + 1e-12) / sizes[home[other]] ** 2, 0.0
            for axis in range(3):
                goal[axis] += weight * (points[other, axis] - points[vertex, axis])
                cosine += normals[at, axis] * normals[home[other], axis]
            total, flatness = total + weight, min(flatness, cosine)
        rise = goal[0] * normals[at, 0] + goal[1] * normals[at, 1] + goal[2] * normals[at, 2]
        for axis in range(3):
            goal[axis] = (
                points[vertex, axis] + max(0.3 + 0.5 * flatness, 0.1) * (goal[axis] - rise * normals[at, axis]) / total
            )
        least, previous = np.inf, -1
        while at != previous:  # walk to the fine vertex nearest the goal
            previous = at
            count = fan(fine, at, leaving)
            for i in range(-1, count):
                other = previous if i < 0 else fine.start[after(leaving[i])]
                gap = (
                    (surface[other, 0] - goal[0]) ** 2
                    + (surface[other, 1] - goal[1]) ** 2
                    + (surface[other, 2] - goal[2]) ** 2
                )
                if gap < least:
                    least, at = gap, other
        home[vertex], rise = at, 0.0
        for axis in range(3):
            rise += (goal[axis] - surface[at, axis]) * normals[at, axis]
        for axis in range(3):
            points[vertex, axis] = goal[axis] - rise * normals[at, axis]


@kernel
def _locate(
    points: np.ndarray, home: np.ndarray, fine: Halfedges, surface: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the fine triangle at its home that best contains it, and its weights there."""
    corners, weights = np.empty((len(points), 3), np.int64), np.empty((len(points), 3))
    leaving = np.empty(_MOST_EDGES, np.int64)
    for point in range(len(points)):
        a, best = home[point], -np.inf
        for i in range(fan(fine, a, leaving)):
            b, c = fine.start[after(leaving[i])], fine.start[before(leaving[i])]
            bb, bc, cc, pb, pc = _dot(surface, a, b, b), _dot(surface, a, b, c), _dot(surface, a, c, c), 0.0, 0.0
            for axis in range(3):
                pb += (points[point, axis] - surface[a, axis]) * (surface[b, axis] - surface[a, axis])
                pc += (points[point, axis] - surface[a, axis]) * (surface[c, axis] - surface[a, axis])
            u, v = (cc * pb - bc * pc) / (bb * cc - bc * bc + 1e-30), (bb * pc - bc * pb) / (bb * cc - bc * bc + 1e-30)
            if min(u, v, 1 - u - v) > best:
                best = min(u, v, 1 - u - v)
                corners[point, 0], corners[point, 1], corners[point, 2] = a, b, c
                weights[point, 0], weights[point, 1], weights[point, 2] = max(1 - u - v, 0.0), max(u, 0.0), max(v, 0.0)
    return corners, weights
