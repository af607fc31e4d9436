"""Closest points on a surface, as barycentric weights."""

from typing import TYPE_CHECKING

import numpy as np

from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.topology import group_slots
from shapematch.jit import kernel
from shapematch.threads import thread_count, thread_map

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Incidence = tuple[np.ndarray, np.ndarray]  # the corners at each vertex, from group_slots


@kernel
def _on_triangle(
    vertices: np.ndarray, a: int, b: int, c: int, x: float, y: float, z: float
) -> tuple[float, float, float]:
    """The squared distance from (x, y, z) to the triangle, and the closest point's weights on b and c."""
    uu = uv = vv = up = vp = pp = 0.0
    for axis, coordinate in enumerate((x, y, z)):
        u, v = vertices[b, axis] - vertices[a, axis], vertices[c, axis] - vertices[a, axis]
        p = coordinate - vertices[a, axis]
        uu, uv, vv, up, vp, pp = uu + u * u, uv + u * v, vv + v * v, up + u * p, vp + v * p, pp + p * p
    determinant = uu * vv - uv * uv
    s, t = vv * up - uv * vp, uu * vp - uv * up
    if s >= 0 and t >= 0 and s + t <= determinant and determinant > 1e-14 * uu * vv:
        s, t = s / determinant, t / determinant
        return pp - s * up - t * vp, s, t
    across = uu - 2 * uv + vv
    on_ab = min(max(up / uu, 0.0), 1.0) if uu > 0 else 0.0
    on_ac = min(max(vp / vv, 0.0), 1.0) if vv > 0 else 0.0
    on_bc = min(max((vp - up + uu - uv) / across, 0.0), 1.0) if across > 0 else 0.0
    best = (np.inf, 0.0, 0.0)
    for s, t in ((on_ab, 0.0), (0.0, on_ac), (1 - on_bc, on_bc)):
        gap = pp - 2 * (s * up + t * vp) + s * s * uu + 2 * s * t * uv + t * t * vv
        if gap < best[0]:
            best = (gap, s, t)
    return best


@kernel
def _nearer_vertex(vertices: np.ndarray, faces: np.ndarray, around: Incidence, vertex: int, point: np.ndarray) -> int:
    """Downhill from vertex to vertex, which on a fine mesh covers the distance far more cheaply than face by face."""
    first, corners_at = around
    best, least = vertex, np.inf
    while True:
        for corner in corners_at[first[vertex] : first[vertex + 1]]:
            for k in range(2):
                other = faces[corner // 3, (corner + k) % 3]
                gap = 0.0
                for axis in range(3):
                    gap += (vertices[other, axis] - point[axis]) ** 2
                best, least = (other, gap) if gap < least else (best, least)
        if best == vertex:
            return best
        vertex = best


@kernel
def _walk(
    vertices: np.ndarray, faces: np.ndarray, around: Incidence, points: np.ndarray, starts: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    first, corners_at = around
    corners, weights = np.empty((len(points), 3), np.int64), np.zeros((len(points), 3))
    searched = np.full(len(vertices), -1, np.int64)
    for point in range(len(points)):
        x, y, z = points[point, 0], points[point, 1], points[point, 2]
        if starts.shape[1] == 1:
            starts[point, 0] = _nearer_vertex(vertices, faces, around, starts[point, 0], points[point])
        corners[point], weights[point, 0] = starts[point, 0], 1.0
        least = np.inf
        for step in range(starts.shape[1] + steps):
            vertex = starts[point, min(step, starts.shape[1] - 1)]
            if step >= starts.shape[1]:
                for k in range(3):
                    if searched[corners[point, k]] != point and weights[point, k] > 0:
                        vertex = corners[point, k]
                # A point inside a face is a local minimum already.
                if searched[vertex] == point or min(weights[point, 0], weights[point, 1], weights[point, 2]) > 1e-9:
                    break
            searched[vertex] = point
            for slot in range(first[vertex], first[vertex + 1]):
                face = corners_at[slot] // 3
                a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
                gap, s, t = _on_triangle(vertices, a, b, c, x, y, z)
                if gap < least:
                    least = gap
                    corners[point, 0], corners[point, 1], corners[point, 2] = a, b, c
                    weights[point, 0], weights[point, 1], weights[point, 2] = max(1 - s - t, 0.0), s, t
    return corners, weights


def walk_to_closest(
    vertices: np.ndarray, faces: np.ndarray, points: np.ndarray, starts: np.ndarray, steps: int = 64
) -> tuple[np.ndarray, np.ndarray]:
    """From each point's (k, s) start vertices, walk face by face towards it: (k, 3) corners and their weights.

    The walk stays on the sheet that it starts on. A start that no face uses is itself the answer.
    """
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
    for row in range(len(points)):
        least = np.inf
        for vertex in indices[indptr[row] : indptr[row + 1]]:
            gap = 0.0
            for axis in range(3):
                gap += (vertices[vertex, axis] - points[row, axis]) ** 2
            if gap < least:
                least, nearest[row] = gap, vertex
    return nearest


def nearest_corners(weights: "csr_array", vertices: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(k,) of the vertices that each row of weights blends, the one nearest to that row's point."""
    return _nearest_corners(weights.indptr.astype(np.int64), weights.indices.astype(np.int64), vertices, points)
