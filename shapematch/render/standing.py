"""Which way up a shape stands and which side of it to look at, from its geometry alone."""

import numpy as np

from shapematch.render.surface import sketch
from shapematch.shape import Shape


def standing_frame(shape: Shape) -> np.ndarray:
    """The (3, 3) rotation whose rows are right, up and towards the eye: `vertices @ frame.T` stands on the floor."""
    drawn = sketch(shape)
    points = (drawn.points - drawn.center) / drawn.radius
    axes = np.linalg.eigh(points.T @ points)[1].T
    candidates = np.concatenate([np.eye(3)[[1, 2]], axes, -axes])
    heights = points @ candidates.T
    low = heights < 0.6 * heights.min(axis=0)
    along = ((drawn.normals @ candidates.T) ** 2 * low).sum(axis=0) / np.maximum(low.sum(axis=0), 1)
    up = candidates[np.argmin(along - 0.1 * (np.arange(8) < 2))]
    level = points - np.outer(points @ up, up)
    right = np.linalg.eigh(level.T @ level - np.outer(up, up))[1][:, -1]
    return np.array([right, up, np.cross(right, up)])
