"""Robust point-to-plane ICP (Chen and Medioni 1992) of many rigid motions at once, on surfaces of unit area."""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.rigid import Similarity
from shapematch.jit import kernel

VOXEL, VOXEL_REACH = 0.014, 4
MOST_VOXELS = 4_000_000
TOLERANCE = 0.04  # in the moving surface's units: a point farther from the other is an outlier
STEPS = 10
_HALF_CROSS = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9) / 2  # from w to the matrix of x ↦ w × x / 2


class NearestField(NamedTuple):
    """For each voxel near a surface, its nearest point; -1 elsewhere."""

    nearest: np.ndarray
    corner: np.ndarray
    width: float
    points: np.ndarray
    normals: np.ndarray


class Motions(NamedTuple):
    """m similarities x ↦ scale · rotation x + shift."""

    matrices: np.ndarray  # (m, 3, 4) each rotation or reflection, then its shift
    scales: np.ndarray  # (m,)

    @classmethod
    def of(cls, rotations: np.ndarray) -> "Motions":
        return cls(np.concatenate([rotations, np.zeros((len(rotations), 3, 1))], axis=2), np.ones(len(rotations)))

    def take(self, chosen: np.ndarray) -> "Motions":
        return Motions(self.matrices[chosen], self.scales[chosen])

    def similarities(self) -> list[Similarity]:
        return [Similarity(each[:, :3], float(scale), each[:, 3]) for each, scale in zip(*self, strict=True)]


@kernel
def _splat(places: np.ndarray, nearest: np.ndarray) -> None:
    gaps = np.full(nearest.shape, np.float32(VOXEL_REACH**2), np.float32)
    for node in range(len(places)):
        x, y, z = places[node, 0], places[node, 1], places[node, 2]
        for i in range(int(x) - VOXEL_REACH, int(x) + VOXEL_REACH + 1):
            for j in range(int(y) - VOXEL_REACH, int(y) + VOXEL_REACH + 1):
                flat = (i + 0.5 - x) ** 2 + (j + 0.5 - y) ** 2
                for k in range(int(z) - VOXEL_REACH, int(z) + VOXEL_REACH + 1):
                    gap = flat + (k + 0.5 - z) ** 2
                    if gap < gaps[i, j, k]:
                        gaps[i, j, k], nearest[i, j, k] = gap, node


def nearest_field(points: np.ndarray, normals: np.ndarray) -> NearestField:
    """Of at most 32,000 points."""
    points, extent = points.astype(np.float64), np.ptp(points, axis=0).astype(np.float64)
    width = max(VOXEL, float((extent + 0.1).prod() / MOST_VOXELS) ** (1 / 3), extent.max() / 1000)
    corner = points.min(axis=0) - (VOXEL_REACH + 1) * width
    nearest = np.full((extent / width).astype(int) + 2 * VOXEL_REACH + 4, -1, np.int16)
    _splat((points - corner) / width, nearest)
    return NearestField(nearest, corner, width, points, normals.astype(np.float64))


@kernel
def _assess(
    field: NearestField, points: np.ndarray, normals: np.ndarray, motion: np.ndarray, scale: float, rows: np.ndarray
) -> float:
    """The mean cost of the points under a (3, 4) motion, from 0 to 1; `rows` get the point-to-plane equations."""
    nearest, corner, width, their_points, their_normals = field
    m, total = motion, 0.0
    for point in range(len(points)):
        px, py, pz = points[point, 0], points[point, 1], points[point, 2]
        ux, uy = m[0, 0] * px + m[0, 1] * py + m[0, 2] * pz, m[1, 0] * px + m[1, 1] * py + m[1, 2] * pz
        uz = m[2, 0] * px + m[2, 1] * py + m[2, 2] * pz
        x, y, z = scale * ux + m[0, 3], scale * uy + m[1, 3], scale * uz + m[2, 3]
        i, j, k = int((x - corner[0]) / width), int((y - corner[1]) / width), int((z - corner[2]) / width)
        inside = 0 <= i < nearest.shape[0] and 0 <= j < nearest.shape[1] and 0 <= k < nearest.shape[2]
        node = nearest[i, j, k] if inside else -1
        if node < 0:
            total += 1
            if len(rows):
                rows[point] = 0
            continue
        nx, ny, nz = their_normals[node, 0], their_normals[node, 1], their_normals[node, 2]
        height = (their_points[node, 0] - x) * nx + (their_points[node, 1] - y) * ny + (their_points[node, 2] - z) * nz
        height /= scale
        facing = 0.0
        for axis in range(3):
            facing += normals[point, axis] * (m[0, axis] * nx + m[1, axis] * ny + m[2, axis] * nz)
        fit = max(facing, 0.0) ** 3 / (1 + (height / TOLERANCE) ** 2)
        total += 1 - fit
        if len(rows):
            weight = (0.2 + max(facing, 0.0)) / np.sqrt(1 + (height / TOLERANCE) ** 2)
            row = (
                uy * nz - uz * ny,
                uz * nx - ux * nz,
                ux * ny - uy * nx,
                nx,
                ny,
                nz,
                ux * nx + uy * ny + uz * nz,
                height,
            )
            for column in range(8):
                rows[point, column] = weight * row[column]
    return total / len(points)


@kernel
def _assess_all(
    field: NearestField, points: np.ndarray, normals: np.ndarray, motions: Motions, rows: np.ndarray
) -> np.ndarray:
    costs = np.empty(len(motions.scales))
    for index in range(len(costs)):
        costs[index] = _assess(field, points, normals, motions.matrices[index], motions.scales[index], rows[index])
    return costs


def rigid_costs(field: NearestField, points: np.ndarray, normals: np.ndarray, motions: Motions) -> np.ndarray:
    """(m,) from 0 to 1: about the share of the oriented points that each motion leaves off the surface."""
    return _assess_all(field, points, normals, motions, np.empty((len(motions.scales), 0, 8)))


def point_to_plane_steps(rows: np.ndarray, damping: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Damped Gauss-Newton steps from (m, points, u + 1) weighted equations, whose last column is the residual.

    The first three unknowns are a small turn. Returns it as (m, 3, 3) rotations, and the (m, u - 3) other unknowns.
    """
    normal = rows[:, :, :-1].swapaxes(1, 2) @ rows
    steps = np.linalg.solve(normal[:, :, :-1] + np.diag(damping), normal[:, :, -1:])[:, :, 0]
    half = (steps[:, :3] @ _HALF_CROSS).reshape(-1, 3, 3)
    cayley = 2 * (half + half @ half) / (1 + (steps[:, :3] ** 2).sum(axis=1) / 4)[:, None, None]
    return np.eye(3) + cayley, steps[:, 3:]


def polish_motions(
    field: NearestField, points: np.ndarray, normals: np.ndarray, motions: Motions, rescale: bool = False
) -> Motions:
    damping = len(points) * np.array([2e-4] * 3 + [3e-3] * 3 + [3e-3 if rescale else 1e9])
    rows = np.empty((len(motions.scales), len(points), 8))
    for _ in range(STEPS):
        _assess_all(field, points, normals, motions, rows)
        turns, steps = point_to_plane_steps(rows, damping)
        shifts = motions.matrices[:, :, 3] + steps[:, :3] * motions.scales[:, None]
        matrices = np.concatenate([turns @ motions.matrices[:, :, :3], shifts[:, :, None]], axis=2)
        motions = Motions(matrices, motions.scales * np.exp(np.clip(steps[:, 3], -0.03, 0.03)))
    return motions


def distinct_motions(motions: Motions, costs: np.ndarray, points: np.ndarray, keep: int) -> np.ndarray:
    """The numbers of the cheapest, without any that puts the points much where a cheaper one does."""
    matrices, scales = motions
    placed = scales[:, None, None] * (matrices[:, :, :3] @ points[:24].T) + matrices[:, :, 3:]
    remaining, kept = np.array(costs), list[int]()
    while np.isfinite(remaining).any() and len(kept) < keep:
        kept.append(int(remaining.argmin()))
        remaining[np.linalg.norm(placed - placed[kept[-1]], axis=1).mean(axis=1) < 0.15 * scales[kept[-1]]] = np.inf
    return np.array(kept, np.int64)
