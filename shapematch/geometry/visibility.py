"""What rays from a mesh's vertices meet first, in a few dozen directions. Lengths are in units of √area."""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.topology import group_slots
from shapematch.jit import Index, kernel

AXES = 16  # each is followed both ways
BIN = np.array([0.004, 0.016, 1])  # a face visits each row of bins in one run, so rows are tall and columns narrow
LANES = 16
COINCIDENT = 1e-4  # a layer that lies this near on another does not hide it


class Rays(NamedTuple):
    directions: np.ndarray  # (r, 3) evenly spread
    hits: np.ndarray  # (r, k) the first face on each ray from each vertex; -1 where the ray escapes


@kernel
def _first_hits(points: np.ndarray, faces: np.ndarray, origins: np.ndarray, width: int, height: int) -> np.ndarray:
    """(2, k) the first face above and below each of the (k, 3) origins along z. All lie in a grid of unit bins."""
    count, bins = len(origins), np.empty(len(origins), np.int64)
    for ray in range(count):
        bins[ray] = int(origins[ray, 1]) * width + int(origins[ray, 0])
    starts, rays = group_slots(bins, width * height)
    room = count + LANES
    xs, ys, zs = np.zeros(room, np.float32), np.zeros(room, np.float32), np.zeros(room, np.float32)
    at: Index
    for at in range(count):
        xs[at], ys[at], zs[at] = origins[rays[at], 0], origins[rays[at], 1], origins[rays[at], 2]
    above, below = np.full(room, np.inf, np.float32), np.full(room, -np.inf, np.float32)
    face_above, face_below = np.full(room, -1, np.int32), np.full(room, -1, np.int32)
    one, near = np.float32(1), np.float32(COINCIDENT)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, az = points[a, 0], points[a, 1], points[a, 2]
        bx, by, bz = points[b, 0] - ax, points[b, 1] - ay, points[b, 2] - az
        cx, cy, cz = points[c, 0] - ax, points[c, 1] - ay, points[c, 2] - az
        per_area, number = one / (bx * cy - by * cx), np.int32(face)
        x0, x1, x2, y0, y1, y2 = int(ax), int(ax + bx), int(ax + cx), int(ay), int(ay + by), int(ay + cy)
        left, right = min(x0, x1, x2), max(x0, x1, x2) + 1
        for row in range(min(y0, y1, y2), max(y0, y1, y2) + 1):
            # Whole blocks vectorise, and testing a few rays too many does no harm.
            for first in range(starts[row * width + left], starts[row * width + right], LANES):
                for lane in range(LANES):
                    slot = np.uint64(first + lane)
                    x, y = xs[slot] - ax, ys[slot] - ay
                    u, v = (x * cy - y * cx) * per_area, (bx * y - by * x) * per_area
                    rise, inside = az + u * bz + v * cz - zs[slot], (u >= 0) & (v >= 0) & (u + v <= one)
                    if inside & (rise > near) & (rise < above[slot]):
                        above[slot], face_above[slot] = rise, number
                    if inside & (rise < -near) & (rise > below[slot]):
                        below[slot], face_below[slot] = rise, number
    hits = np.empty((2, count), np.int32)
    for at in range(count):
        hits[0, rays[at]], hits[1, rays[at]] = face_above[at], face_below[at]
    return hits


def cast_rays(points: np.ndarray, faces: np.ndarray, origins: np.ndarray) -> Rays:
    """From the (k,) vertices `origins`. All rays along one axis are cast in one pass over the faces."""
    heights, turns = (np.arange(AXES) + 0.5) / AXES, np.arange(AXES) * np.pi * (3 - np.sqrt(5))  # Fibonacci's spiral
    across = np.column_stack([-np.sin(turns), np.cos(turns), np.zeros(AXES)])
    axes = np.cross(across, [0, 0, 1]) * np.sqrt(1 - heights**2)[:, None] + np.outer(heights, [0, 0, 1])
    low, high = points.min(axis=0), points.max(axis=0)
    centred, bins, hits = points - (low + high) / 2, BIN * max(1, (high - low).max() / 3), []
    for frame in np.stack([across, np.cross(axes, across), axes], axis=1) / bins[:, None]:
        half = np.abs(frame) @ (high - low) / 2 + 1
        placed = (centred @ frame.T + half).astype(np.float32)
        hits.append(_first_hits(placed, faces, placed[origins], int(2 * half[0]) + 1, int(2 * half[1]) + 1))
    return Rays(np.stack([axes, -axes], axis=1).reshape(-1, 3), np.concatenate(hits))
