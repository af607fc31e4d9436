"""Smoothing, gradients and curvature of values given on a surface's points."""

import numpy as np

from shapematch.geometry.graph import Graph
from shapematch.jit import kernel


@kernel
def smoothed(graph: Graph, values: np.ndarray, times: int) -> np.ndarray:
    """(n, d) values, each replaced `times` over by the mean of itself and its neighbours."""
    indptr, indices, _ = graph
    values, spare = values.copy(), np.empty_like(values)
    for _time in range(times):
        for point in range(len(values)):
            share = np.float32(1 / (indptr[point + 1] - indptr[point] + 1))
            # Three columns at a time stay in registers; the last may be done twice.
            for first in range(0, values.shape[1], 3):
                a = np.uint32(first)
                b, c = np.uint32(min(first + 1, values.shape[1] - 1)), np.uint32(min(first + 2, values.shape[1] - 1))
                x, y, z = values[point, a], values[point, b], values[point, c]
                for slot in range(np.uint32(indptr[point]), np.uint32(indptr[point + 1])):
                    other = np.uint32(indices[slot])
                    x, y, z = x + values[other, a], y + values[other, b], z + values[other, c]
                spare[point, a], spare[point, b], spare[point, c] = x * share, y * share, z * share
        values, spare = spare, values
    return values


@kernel
def slope_weights(graph: Graph, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """(links, 3) vectors c such that Σ_j c_ij (f_j − f_i) is f's least-squares gradient in the tangent plane at i."""
    indptr, indices, _ = graph
    weights = np.zeros((len(indices), 3))
    for point in range(len(points)):
        nx, ny, nz = normals[point, 0], normals[point, 1], normals[point, 2]
        ux, uy, uz = (-ny, nx, 0.0) if abs(nz) < 0.7 else (0.0, -nz, ny)
        size = np.sqrt(ux * ux + uy * uy + uz * uz) + 1e-30
        ux, uy, uz = ux / size, uy / size, uz / size
        vx, vy, vz = ny * uz - nz * uy, nz * ux - nx * uz, nx * uy - ny * ux
        uu = uv = vv = 1e-30
        for slot in range(indptr[point], indptr[point + 1]):
            other = indices[slot]
            x, y, z = (
                points[other, 0] - points[point, 0],
                points[other, 1] - points[point, 1],
                points[other, 2] - points[point, 2],
            )
            u, v = x * ux + y * uy + z * uz, x * vx + y * vy + z * vz
            damping = 0.02 * (x * x + y * y + z * z)  # a thin limb's neighbours all lie along one line
            uu, uv, vv = uu + u * u + damping, uv + u * v, vv + v * v + damping
            weights[slot, 0], weights[slot, 1] = u, v
        determinant = uu * vv - uv * uv + 1e-100
        for slot in range(indptr[point], indptr[point + 1]):
            u = (vv * weights[slot, 0] - uv * weights[slot, 1]) / determinant
            v = (uu * weights[slot, 1] - uv * weights[slot, 0]) / determinant
            weights[slot, 0], weights[slot, 1], weights[slot, 2] = u * ux + v * vx, u * uy + v * vy, u * uz + v * vz
    return weights


@kernel
def slopes(graph: Graph, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(n, d, 3) gradients of (n, d) values, from `slope_weights`."""
    indptr, indices, _ = graph
    gradients = np.zeros((len(values), values.shape[1], 3))
    for point in range(len(values)):
        for slot in range(indptr[point], indptr[point + 1]):
            for column in range(values.shape[1]):
                rise = values[indices[slot], column] - values[point, column]
                for axis in range(3):
                    gradients[point, column, axis] += rise * weights[slot, axis]
    return gradients


@kernel
def bending_sums(graph: Graph, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """(n, 2): Σ Δp·Δn and Σ |Δp|² over each point's links. Their ratio, after any smoothing, is the mean curvature."""
    indptr, indices, _ = graph
    sums = np.full((len(points), 2), 1e-20)
    for point in range(len(points)):
        for other in indices[indptr[point] : indptr[point + 1]]:
            for axis in range(3):
                step = points[other, axis] - points[point, axis]
                sums[point, 0] += step * (normals[other, axis] - normals[point, axis])
                sums[point, 1] += step * step
    return sums
