"""Areas, normals and edges of a triangle mesh."""

import numpy as np

from shapematch.jit import kernel


@kernel
def face_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(m, 3), each as long as its face's area."""
    normals = np.empty((len(faces), 3))
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for axis in range(3):
            u, v = (axis + 1) % 3, (axis + 2) % 3
            normals[face, axis] = 0.5 * (
                (vertices[b, u] - vertices[a, u]) * (vertices[c, v] - vertices[a, v])
                - (vertices[b, v] - vertices[a, v]) * (vertices[c, u] - vertices[a, u])
            )
    return normals


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Dot products along the last axis."""
    return np.einsum("...d,...d->...", a, b)


def lengths_of(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dots(vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1; a zero row stays zero."""
    return vectors / np.maximum(lengths_of(vectors), np.finfo(vectors.dtype).tiny)[..., None]


@kernel
def _add_rows(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, values.shape[1]))
    for row in range(len(groups)):
        for slot in range(groups.shape[1]):
            for column in range(values.shape[1]):
                sums[groups[row, slot], column] += values[row, column]
    return sums


def sum_by(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Add each row of (n, ...) values into its group, or into each of its groups where those are (n, k)."""
    rows = np.ascontiguousarray(values, np.float64).reshape(len(values), int(np.prod(values.shape[1:])))
    slots = np.ascontiguousarray(groups if groups.ndim == 2 else groups[:, None], np.int64)
    return _add_rows(slots, rows, count).reshape(count, *values.shape[1:])


def mean_by(groups: np.ndarray, values: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """(count, d) weighted means of (n, d) values."""
    totals = np.maximum(np.bincount(groups, weights, count), np.finfo(float).tiny)
    return sum_by(groups, values * weights[:, None], count) / totals[:, None]


def face_areas(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    return lengths_of(face_normals(vertices, faces))


@kernel
def _vertex_sums(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(vertices), 4))
    for face in range(len(faces)):
        a, b, c = np.uint64(faces[face, 0]), np.uint64(faces[face, 1]), np.uint64(faces[face, 2])
        ux, uy, uz = vertices[b, 0] - vertices[a, 0], vertices[b, 1] - vertices[a, 1], vertices[b, 2] - vertices[a, 2]
        vx, vy, vz = vertices[c, 0] - vertices[a, 0], vertices[c, 1] - vertices[a, 1], vertices[c, 2] - vertices[a, 2]
        x, y, z = (uy * vz - uz * vy) / 6, (uz * vx - ux * vz) / 6, (ux * vy - uy * vx) / 6
        area = np.sqrt(x * x + y * y + z * z)
        for corner in (a, b, c):
            sums[corner, 0] += x
            sums[corner, 1] += y
            sums[corner, 2] += z
            sums[corner, 3] += area
    return sums


def vertex_areas_and_normals(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A third of the faces around each vertex: their (n,) area, and their (n, 3) normals summed over that area."""
    sums = _vertex_sums(np.ascontiguousarray(vertices, np.float64), np.ascontiguousarray(faces, np.int64))
    return sums[:, 3].copy(), sums[:, :3].copy()


def vertex_areas(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    return vertex_areas_and_normals(vertices, faces)[0]


def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Unit normals, weighted by area; zero for a vertex that no face uses."""
    return unit(vertex_areas_and_normals(vertices, faces)[1])


def face_sides(faces: np.ndarray) -> np.ndarray:
    """(3m, 2): side 3f + k runs from corner k of face f to the next corner."""
    return faces.take([0, 1, 1, 2, 2, 0], axis=1).reshape(-1, 2)


def mesh_edges(faces: np.ndarray) -> np.ndarray:
    """(e, 2), each edge once, lower vertex first."""
    sides, base = face_sides(faces), int(faces.max(initial=0)) + 1
    keys = np.sort(np.minimum(*sides.T) * base + np.maximum(*sides.T))
    return np.column_stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], base))
