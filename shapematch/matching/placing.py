"""Rigid placements of one surface on another, at any of several scales: many cheap guesses, the best polished."""

from functools import cache
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from shapematch.geometry.measures import unit
from shapematch.geometry.rigid import Similarity
from shapematch.jit import kernel
from shapematch.matching.prepare.levels import Level

VOXEL, VOXEL_REACH = 0.014, 4
MOST_VOXELS = 4_000_000
TOLERANCE = 0.04  # in the moving surface's units: a point farther from the other is an outlier
SPINS = 12
POLISH_STEPS = 10
HALF_CROSS = np.cross(np.eye(3), np.eye(3)[:, None]).reshape(3, 9) / 2  # from w to the matrix of x ↦ w × x / 2


class Field(NamedTuple):
    """For each voxel near a surface, its nearest node; -1 elsewhere."""

    nearest: np.ndarray
    corner: np.ndarray
    width: float
    points: np.ndarray
    normals: np.ndarray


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


def field_of(level: Level) -> Field:
    extent = np.ptp(level.points, axis=0).astype(np.float64)
    width = max(VOXEL, float((extent + 0.1).prod() / MOST_VOXELS) ** (1 / 3), extent.max() / 1000)
    corner = level.points.min(axis=0).astype(np.float64) - (VOXEL_REACH + 1) * width
    nearest = np.full((extent / width).astype(int) + 2 * VOXEL_REACH + 4, -1, np.int16)
    _splat((level.points - corner) / width, nearest)
    return Field(nearest, corner, width, level.points.astype(np.float64), level.normals.astype(np.float64))


@kernel
def _assess(
    field: Field, points: np.ndarray, normals: np.ndarray, motion: np.ndarray, scale: float, rows: np.ndarray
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
def _costs(
    field: Field, points: np.ndarray, normals: np.ndarray, motions: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    costs, no_rows = np.empty(len(motions)), np.empty((0, 8))
    for index in range(len(motions)):
        costs[index] = _assess(field, points, normals, motions[index], scales[index], no_rows)
    return costs


@kernel
def _equations(
    field: Field, points: np.ndarray, normals: np.ndarray, motions: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    rows = np.empty((len(motions), len(points), 8))
    for index in range(len(motions)):
        _assess(field, points, normals, motions[index], scales[index], rows[index])
    return rows


def _polished(
    field: Field, points: np.ndarray, normals: np.ndarray, motions: np.ndarray, scales: np.ndarray, rescale: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Robust point-to-plane ICP on all motions at once."""
    damping = len(points) * np.diag([2e-4] * 3 + [3e-3] * 3 + [3e-3 if rescale else 1e9])
    for _ in range(POLISH_STEPS):
        rows = _equations(field, points, normals, motions, scales)
        normal = rows[:, :, :7].swapaxes(1, 2) @ rows
        steps = np.linalg.solve(normal[:, :, :7] + damping, normal[:, :, 7:])[:, :, 0]
        half = (steps[:, :3] @ HALF_CROSS).reshape(-1, 3, 3)
        turns = np.eye(3) + 2 * (half + half @ half) / (1 + (steps[:, :3] ** 2).sum(axis=1) / 4)[:, None, None]
        shifts = motions[:, :, 3] + steps[:, 3:6] * scales[:, None]
        motions = np.concatenate([turns @ motions[:, :, :3], shifts[:, :, None]], axis=2)
        scales = scales * np.exp(np.clip(steps[:, 6], -0.03, 0.03))
    return motions, scales


def _frames(normals: np.ndarray, spins: int) -> np.ndarray:
    """(k, spins, 3, 3) rotations whose last column is the normal."""
    first = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))[:, None]
    angles = (2 * np.pi / spins * np.arange(spins))[:, None]
    along = np.cos(angles) * first + np.sin(angles) * np.cross(normals[:, None], first)
    up = np.broadcast_to(normals[:, None], along.shape)
    return np.stack([along, np.cross(up, along), up], axis=3)


@cache
def axis_guesses(mirrored: bool) -> tuple[np.ndarray, np.ndarray]:
    """The 24 ways to line up two surfaces' principal axes, at equal size."""
    turns = np.array(
        [np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3)]
    )
    turns = turns[(np.linalg.det(turns) < 0) == mirrored]
    return np.concatenate([turns, np.zeros((len(turns), 3, 1))], axis=2), np.ones(len(turns))


def contact_guesses(
    ours: tuple[np.ndarray, np.ndarray], theirs: tuple[np.ndarray, np.ndarray], scale: float, mirrored: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each of our few (points, normals) set on each of theirs, spun about the normal."""
    our_frames = _frames(ours[1], 1)[:, 0] * np.array([-1 if mirrored else 1, 1, 1])
    turns = _frames(theirs[1], SPINS)[None] @ our_frames.swapaxes(1, 2)[:, None, None]
    shifts = theirs[0][None, :, None, :, None] - scale * turns @ ours[0][:, None, None, :, None]
    motions = np.concatenate([turns, shifts], axis=4).reshape(-1, 3, 4)
    return motions, np.full(len(motions), scale)


def best_placements(
    field: Field,
    points: np.ndarray,
    normals: np.ndarray,
    guesses: tuple[np.ndarray, np.ndarray],
    polish: int,
    keep: int,
    rescale: bool,
) -> list[tuple[float, Similarity]]:
    """Polish the likeliest guesses for evenly spread points, and keep the best distinct ones, with their costs."""
    motions, scales = guesses
    if len(motions) > polish:
        likely = np.argsort(_costs(field, points[:48], normals[:48], motions, scales))[:polish]
        motions, scales = motions[likely], scales[likely]
    motions, scales = _polished(field, points[:96], normals[:96], motions, scales, rescale)
    costs = _costs(field, points, normals, motions, scales)
    found = [
        (float(cost), Similarity(m[:, :3], float(s), m[:, 3]))
        for cost, m, s in zip(costs, motions, scales, strict=True)
    ]
    return distinct_placements(found, points, keep)


def distinct_placements(
    found: list[tuple[float, Similarity]], points: np.ndarray, keep: int
) -> list[tuple[float, Similarity]]:
    """The cheapest, without those that put the points much where a cheaper one does."""
    found = sorted(found, key=lambda each: each[0])
    placed = np.array([motion(points[:24]) for _, motion in found])
    kept: list[tuple[float, Similarity]] = []
    remaining = np.ones(len(found), bool)
    while remaining.any() and len(kept) < keep:
        best = int(remaining.argmax())
        kept.append(found[best])
        remaining &= np.linalg.norm(placed - placed[best], axis=2).mean(axis=1) > 0.15 * found[best][1].scale
    return kept
