"""The nearest neighbours of each point of a cloud, and the planes that they span."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from shapematch.geometry.fields import smoothed
from shapematch.geometry.graph import Graph
from shapematch.geometry.nearest import nearest_points
from shapematch.jit import kernel

NEIGHBOURS = 12


class Planes(NamedTuple):
    """The least-squares plane around each point."""

    centres: np.ndarray  # (n, 3)
    normals: np.ndarray  # (n, 3) of either sign
    variances: np.ndarray  # (n, 3) along the normal, then in the plane

    @property
    def flatness(self) -> np.ndarray:
        """(n,) from 0 to 1."""
        return 1 - self.variances[:, 0] / np.maximum(self.variances[:, 1], 1e-300)


@kernel
def _principal_axes(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least axis and the rising variances, in closed form (Smith 1961), from means of x y z xx xy xz yy yz zz."""
    values, vectors = np.empty((len(moments), 3)), np.zeros((len(moments), 3))
    for row in range(len(moments)):
        m = moments[row]
        a, b, c = m[3] - m[0] * m[0], m[6] - m[1] * m[1], m[8] - m[2] * m[2]
        xy, xz, yz, mean = m[4] - m[0] * m[1], m[5] - m[0] * m[2], m[7] - m[1] * m[2], (a + b + c) / 3
        a, b, c = a - mean, b - mean, c - mean
        size = np.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6) + 1e-60
        determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
        angle = np.arccos(min(max(determinant / (2 * size * size * size), -1.0), 1.0)) / 3
        high, low = 2 * size * np.cos(angle), 2 * size * np.cos(angle + 2 * np.pi / 3)
        values[row, 0], values[row, 1] = max(mean + low, 0.0), max(mean - high - low, 0.0)
        values[row, 2] = max(mean + high, 0.0)
        # Every column of the adjugate of (matrix − least value) lies along the eigenvector: take the longest.
        a, b, c, longest, vectors[row, 2] = a - low, b - low, c - low, 0.0, 1.0
        p, q, r = xz * yz - xy * c, xy * yz - xz * b, xy * xz - a * yz
        for x, y, z in ((b * c - yz * yz, p, q), (p, a * c - xz * xz, r), (q, r, a * b - xy * xy)):
            length = np.sqrt(x * x + y * y + z * z)
            if length > longest:
                longest, vectors[row, 0], vectors[row, 1], vectors[row, 2] = length, x / length, y / length, z / length
    return vectors, values


class NeighbourGraph:
    """Of (n, 3) points, n > 3. `near` and `gaps` are (n, k): the nearest points, each point itself first."""

    def __init__(self, points: np.ndarray, found: tuple[np.ndarray, np.ndarray] | None = None) -> None:
        self.points = points
        self.gaps, self.near = found or nearest_points(points, points, min(NEIGHBOURS + 1, len(points)))
        self.radii = self.gaps[:, -1].copy()
        self._planes: dict[int, Planes] = {}

    @cached_property
    def graph(self) -> Graph:
        """Directed, from each point to its neighbours."""
        others = self.near[:, 1:].astype(np.int32)
        return Graph(np.arange(len(others) + 1) * others.shape[1], others.ravel(), np.empty(0, np.float32))

    def planes(self, rings: int = 1) -> Planes:
        """Fitted to each point's neighbours, and theirs, `rings` deep."""
        if rings not in self._planes:
            x, y, z = self.points.T
            moments = smoothed(self.graph, np.column_stack([x, y, z, x * x, x * y, x * z, y * y, y * z, z * z]), rings)
            self._planes[rings] = Planes(moments[:, :3], *_principal_axes(moments))
        return self._planes[rings]

    def subset(self, kept: np.ndarray) -> "NeighbourGraph":
        """Of the points that an (n,) mask keeps, at least k. Only those that lost a neighbour are searched again."""
        points, gaps = self.points[kept], self.gaps[kept]
        near = np.where(kept, np.cumsum(kept) - 1, -1)[self.near[kept]]
        stale = np.flatnonzero(near.min(axis=1) < 0)
        gaps[stale], near[stale] = nearest_points(points, points[stale], near.shape[1])
        return NeighbourGraph(points, (gaps, near))
