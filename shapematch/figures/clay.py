"""Strokes to a surface: an approximate signed distance to each, melted together and meshed by marching cubes."""

import numpy as np

from shapematch.figures.anatomy import Stroke
from shapematch.jit import kernel


def sculpt(strokes: list[Stroke], step: float) -> tuple[np.ndarray, np.ndarray]:
    """The strokes and their mirror images, as a mesh wound outwards, from a grid of that step."""
    from skimage.measure import marching_cubes

    boxes = np.array([_box(stroke, 3 * step) for stroke in strokes])
    origin = boxes[:, 0].min(axis=0)
    origin[0] = step / 2
    field = np.full(np.ceil((boxes[:, 1].max(axis=0) - origin) / step).astype(int) + 1, 1.0, np.float32)
    for stroke, box in zip(strokes, boxes, strict=True):
        first, last = np.maximum((box - origin) / step, 0).astype(int)
        region = field[first[0] : last[0] + 1, first[1] : last[1] + 1, first[2] : last[2] + 1]
        grid = np.indices(region.shape).reshape(3, -1).T * step + (origin + first * step)
        sign = -1 if stroke.carve else 1
        before, added = sign * region, distance_to(stroke, grid).reshape(region.shape)
        overlap = np.maximum(stroke.blend - np.abs(before - added), 0)
        region[...] = sign * (np.minimum(before, added) - overlap**2 / (4 * stroke.blend))
    vertices, faces = marching_cubes(np.concatenate([field[::-1], field]), 0.0)[:2]
    origin[0] -= len(field) * step
    return vertices.astype(float) * step + origin, np.array(faces, np.int64, order="C")


def distance_to(stroke: Stroke, points: np.ndarray) -> np.ndarray:
    """(k,) signed distances, exact only near the surface."""
    across = np.array(stroke.across) / np.linalg.norm(stroke.across)
    widen = np.eye(3) + (1 / stroke.squash - 1) * np.outer(across, across)
    balls = smooth_path(np.array(stroke.balls, float))
    balls[:, :3] = balls[:, :3] @ widen
    return _tube_distance(widen @ points.T, balls, across, stroke.squash)


def _box(stroke: Stroke, margin: float) -> np.ndarray:
    balls = np.array(stroke.balls)
    reach = balls[:, 3:] * max(stroke.squash, 1) + 1.5 * stroke.blend + margin
    return np.array([(balls[:, :3] - reach).min(axis=0), (balls[:, :3] + reach).max(axis=0)])


def smooth_path(balls: np.ndarray) -> np.ndarray:
    """The four-point subdivision scheme, twice: a smooth curve through the given balls."""
    if len(balls) < 3:
        return balls[[0, -1]]
    for _ in range(2):
        padded = np.vstack([2 * balls[0] - balls[1], balls, 2 * balls[-1] - balls[-2]])
        between = (9 * (padded[1:-2] + padded[2:-1]) - padded[:-3] - padded[3:]) / 16
        balls = np.insert(balls, np.arange(1, len(balls)), between, axis=0)
    return balls


@kernel
def _tube_distance(points: np.ndarray, balls: np.ndarray, across: np.ndarray, squash: float) -> np.ndarray:
    """To the hulls of successive balls, from (3, k) points in the widened space; the result is in true metres."""
    nearest = np.full(points.shape[1], 1e3)
    xs, ys, zs = points[0], points[1], points[2]
    for i in range(len(balls) - 1):
        ax, ay, az, radius = balls[i, 0], balls[i, 1], balls[i, 2], balls[i, 3]
        ux, uy, uz, growth = balls[i + 1, 0] - ax, balls[i + 1, 1] - ay, balls[i + 1, 2] - az, balls[i + 1, 3] - radius
        length = np.sqrt(ux * ux + uy * uy + uz * uz) + 1e-9
        lean = growth / np.sqrt(max(length * length - growth * growth, 1e-12))  # a cone touches a ball off its equator
        wx, wy, wz, stretch = across[0], across[1], across[2], 1 / (squash * squash) - 1
        for k in range(len(nearest)):
            x, y, z = xs[k] - ax, ys[k] - ay, zs[k] - az
            along = (x * ux + y * uy + z * uz) / length
            off = np.sqrt(max(x * x + y * y + z * z - along * along, 0.0))
            t = min(max((along + lean * off) / length, 0.0), 1.0)
            x, y, z = x - t * ux, y - t * uy, z - t * uz
            squared = x * x + y * y + z * z + 1e-18
            slope = np.sqrt(1 + stretch * (x * wx + y * wy + z * wz) ** 2 / squared)
            nearest[k] = min(nearest[k], (np.sqrt(squared) - radius - t * growth) / slope)
    return nearest


def ease(t: np.ndarray) -> np.ndarray:
    """0 up to t = 0, 1 from t = 1, and smooth between."""
    t = t.clip(0, 1)
    return t * t * (3 - 2 * t)
