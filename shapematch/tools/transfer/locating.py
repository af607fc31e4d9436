"""Points on the source as faces of its own file, so that values on the two sides of a seam stay apart."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import walk_to_closest
from shapematch.geometry.topology import group_slots
from shapematch.jit import kernel
from shapematch.shape import Shape
from shapematch.tools.matches import welded_vertices

WALK_STEPS = 256


@dataclass(frozen=True)
class SurfacePoints:
    """Points on a mesh."""

    faces: np.ndarray  # (k,)
    weights: np.ndarray  # (k, 3) on that face's corners

    def __getitem__(self, chosen: np.ndarray | slice) -> "SurfacePoints":
        return SurfacePoints(self.faces[chosen], self.weights[chosen])

    def blend(self, corner_values: np.ndarray) -> np.ndarray:
        """(k, d) from (m, 3, d) values at the mesh's corners."""
        return np.einsum("kc,kcd->kd", self.weights, corner_values.take(self.faces, axis=0))

    def blend_vertices(self, faces: np.ndarray, values: np.ndarray) -> np.ndarray:
        """(k, d) from (n, d) values at the vertices that the (m, 3) faces number."""
        return np.einsum("kc,kcd->kd", self.weights, values.take(faces.take(self.faces, axis=0), axis=0))

    def nearest(self, faces: np.ndarray) -> np.ndarray:
        """(k,) the vertex with most weight, as the (m, 3) faces number them."""
        return faces[self.faces, self.weights.argmax(axis=1)]


@kernel
def _holding_faces(
    faces: np.ndarray, count: int, indptr: np.ndarray, indices: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each sparse row of weights on vertices, the face that holds most of it, and the weights on its corners."""
    first, corners_at = group_slots(faces.ravel(), count)
    found, weights = np.zeros(len(indptr) - 1, np.int64), np.zeros((len(indptr) - 1, 3))
    held = np.empty(3)
    for row in range(len(found)):
        heaviest, most = indices[indptr[row] + np.argmax(shares[indptr[row] : indptr[row + 1]])], 0.0
        for slot in range(first[heaviest], first[heaviest + 1]):
            face = corners_at[slot] // 3
            for k in range(3):
                held[k] = 0
                if faces[face, k] != faces[face, k - 1]:  # a collapsed face holds its doubled corner once
                    for entry in range(indptr[row], indptr[row + 1]):
                        held[k] += shares[entry] * (indices[entry] == faces[face, k])
            total = held[0] + held[1] + held[2]
            if total > most:
                most, found[row] = total, face
                for k in range(3):
                    weights[row, k] = held[k] / total
    return found, weights


def walk(vertices: np.ndarray, faces: np.ndarray, points: np.ndarray, starts: np.ndarray) -> SurfacePoints:
    """The closest points to (k, 3) points that can be reached on the faces from their (k, s) start vertices."""
    corners, weights = walk_to_closest(vertices, faces, points, np.ascontiguousarray(starts), WALK_STEPS)
    rows = np.arange(0, corners.size + 1, 3)
    return SurfacePoints(*_holding_faces(faces, len(vertices), rows, corners.ravel(), weights.ravel()))


class WeldedMesh:
    """A mesh with its seams joined, and its faces still in file order."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.welded = welded_vertices(shape)

    @cached_property
    def faces(self) -> np.ndarray:
        return np.ascontiguousarray(self.welded[self.shape.faces])

    @cached_property
    def used(self) -> np.ndarray:
        """(n,) False for a vertex that no face uses."""
        return (np.bincount(self.faces.ravel(), minlength=len(self.welded)) > 0)[self.welded]

    def spots(self, matrix: sparse.csr_array) -> SurfacePoints:
        """From a map's (k, n) barycentric weights. A row on an unused vertex has no weights."""
        rows, columns = matrix.indptr.astype(np.int64), self.welded[matrix.indices]
        return SurfacePoints(
            *_holding_faces(self.faces, len(self.welded), rows, columns, matrix.data.astype(np.float64))
        )

    def closest(self, points: np.ndarray, starts: np.ndarray) -> SurfacePoints:
        """The closest points found by walking from (k, s) start vertices: across seams, but never across a gap."""
        return walk(self.shape.vertices, self.faces, points, starts)
