"""Closest points on a surface, as barycentric weights."""

from typing import TYPE_CHECKING

import numpy as np

from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.topology import group_slots
from shapematch.geometry.vectors import dot, minus, row, set_row
from shapematch.jit import Index, Real, kernel
from shapematch.threads import thread_count, thread_map

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Incidence = tuple[np.ndarray, np.ndarray]  # the corners at each vertex, from group_slots


@kernel
def _on_triangle(vertices: np.ndarray, corners: tuple, point: tuple) -> tuple[Real, Real, Real]:
    """The squared distance from the point to the triangle, and the closest point's weights on its last two corners."""
    first = row(vertices, corners[0])
    u, v, p = minus(row(vertices, corners[1]), first), minus(row(vertices, corners[2]), first), minus(point, first)
    uu, uv, vv, up, vp, pp = dot(u, u), dot(u, v), dot(v, v), dot(u, p), dot(v, p), dot(p, p)
    determinant = uu * vv - uv * uv
    s, t = vv * up - uv * vp, uu * vp - uv * up
    if s >= 0 and t >= 0 and s + t <= determinant and determinant > 1e-14 * uu * vv:
        s, t = s / determinant, t / determinant
        return pp - s * up - t * vp, s, t
    across = uu - 2 * uv + vv
    on_ab = min(max(up / uu, 0.0), 1.0) if uu > 0 else 0.0
    on_ac = min(max(vp / vv, 0.0), 1.0) if vv > 0 else 0.0
    on_bc = min(max((vp - up + uu - uv) / across, 0.0), 1.0) if across > 0 else 0.0
    best: tuple[Real, Real, Real] = (np.inf, 0.0, 0.0)
    for s, t in ((on_ab, 0.0), (0.0, on_ac), (1 - on_bc, on_bc)):
        gap = pp - 2 * (s * up + t * vp) + s * s * uu + 2 * s * t * uv + t * t * vv
        if gap < best[0]:
            best = (gap, s, t)
    return best


@kernel
def _nearer_vertex(vertices: np.ndarray, faces: np.ndarray, around: Incidence, vertex: Index, point: tuple) -> Index:
    """Downhill from vertex to vertex, which on a fine mesh covers the distance far more cheaply than face by face."""
    first, corners_at = around
    offset = minus(row(vertices, vertex), point)
    best, least = vertex, dot(offset, offset)
    while True:
        for slot in range(first[vertex], first[vertex + 1]):
            corner = corners_at[slot]
            other = faces[corner // 3, (corner + 1) % 3]
            offset = minus(row(vertices, other), point)
            best, least = (other, dot(offset, offset)) if dot(offset, offset) < least else (best, least)
        if best == vertex:
            return best
        vertex = best


@kernel
def walk_from(
    vertices: np.ndarray, faces: np.ndarray, around: Incidence, corners: tuple, point: tuple, steps: int
) -> tuple[Real, tuple, tuple]:
    """Walk towards a point from a triangle, or one vertex thrice. Returns the squared distance, corners and weights."""
    first, corners_at = around
    least, s, t = _on_triangle(vertices, corners, point)
    last = before_last = -1
    for _step in range(steps):
        weights, vertex = (1 - s - t, s, t), -1
        if min(weights) > 1e-9:  # a point inside a face is a local minimum already
            break
        for k in range(3):
            if weights[k] > 1e-9 and corners[k] != last and corners[k] != before_last:
                vertex = corners[k]
        if vertex < 0:
            break
        last, before_last = vertex, last
        for slot in range(first[vertex], first[vertex + 1]):
            face = row(faces, corners_at[slot] // 3)
            found = _on_triangle(vertices, face, point)
            if found[0] < least:
                (least, s, t), corners = found, face
    return least, corners, (max(1 - s - t, 0.0), s, t)


@kernel
def _walk(
    vertices: np.ndarray, faces: np.ndarray, around: Incidence, points: np.ndarray, starts: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    corners, weights = np.empty((len(points), 3), np.int64), np.empty((len(points), 3))
    for index in range(len(points)):
        point = row(points, index)
        least: Real = np.inf
        for column in range(starts.shape[1]):
            start: Index = np.int64(starts[index, column])
            if starts.shape[1] == 1:
                start = _nearer_vertex(vertices, faces, around, start, point)
            gap, face, shares = walk_from(vertices, faces, around, (start, start, start), point, steps)
            if gap < least or not column:
                least = gap
                set_row(corners, index, face)
                set_row(weights, index, shares)
    return corners, weights


def walk_to_closest(
    vertices: np.ndarray, faces: np.ndarray, points: np.ndarray, starts: np.ndarray, steps: int = 64
) -> tuple[np.ndarray, np.ndarray]:
    """From each point's (k, s) start vertices, walk face by face towards it: (k, 3) corners and their weights.

    The walk stays on the sheet that it starts on. A start that no face uses is itself the answer.
    """
    faces = np.ascontiguousarray(faces, np.int64)
    around = group_slots(faces.ravel(), len(vertices))
    corners, weights = np.empty((len(points), 3), np.int64), np.empty((len(points), 3))

    def walk(rows: np.ndarray) -> None:
        corners[rows], weights[rows] = _walk(vertices, faces, around, points.take(rows, axis=0), starts[rows], steps)

    # Points with one start walk the same faces, so in turn they find them in the cache.
    thread_map(walk, np.array_split(group_slots(starts[:, 0].copy(), len(vertices))[1], thread_count()))
    return corners, weights


def weight_matrix(corners: np.ndarray, weights: np.ndarray, vertex_count: int) -> "csr_array":
    """Sparse (k, vertex_count) from (k, c) corners and weights."""
    from scipy.sparse import csr_array

    rows = np.arange(0, corners.size + 1, corners.shape[1])
    matrix = csr_array((weights.flatten(), corners.flatten(), rows), shape=(len(corners), vertex_count))
    matrix.eliminate_zeros()
    return matrix


def vertex_matrix(chosen: np.ndarray, vertex_count: int) -> "csr_array":
    """The weights of points that lie on (k,) vertices."""
    return weight_matrix(chosen[:, None], np.ones((len(chosen), 1)), vertex_count)


def closest_points(vertices: np.ndarray, faces: np.ndarray, points: np.ndarray) -> "csr_array":
    """Sparse (k, n) weights whose product with the vertices is each point's closest on the surface, or in the cloud."""
    points = np.ascontiguousarray(points, np.float64).reshape(-1, 3)
    if not len(faces):
        return vertex_matrix(nearest_points(vertices, points)[1], len(vertices))
    # Face centres stand in for large faces, whose corners can all be far from a point that lies on them.
    used = np.flatnonzero(np.bincount(faces.ravel(), minlength=len(vertices)))
    centres = (vertices[faces[:, 0]] + vertices[faces[:, 1]] + vertices[faces[:, 2]]) / 3
    near = nearest_points(np.concatenate([vertices[used], centres]), points, min(12, len(used)))[1]
    starts = np.r_[used, faces[:, 0]][near].reshape(len(points), min(12, len(used)))
    return weight_matrix(*walk_to_closest(vertices, faces, points, starts, 64), len(vertices))


@kernel
def _nearest_corners(indptr: np.ndarray, indices: np.ndarray, vertices: np.ndarray, points: np.ndarray) -> np.ndarray:
    nearest = np.zeros(len(points), np.int64)
    for index in range(len(points)):
        least = np.inf
        for vertex in indices[indptr[index] : indptr[index + 1]]:
            gap = 0.0
            for axis in range(3):
                gap += (vertices[vertex, axis] - points[index, axis]) ** 2
            if gap < least:
                least, nearest[index] = gap, vertex
    return nearest


def nearest_corners(weights: "csr_array", vertices: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(k,) of the vertices that each row of weights blends, the one nearest to that row's point."""
    return _nearest_corners(weights.indptr.astype(np.int64), weights.indices.astype(np.int64), vertices, points)
