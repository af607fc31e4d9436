"""Where shapes stand in a picture: their heading, their size and their place in a row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shapematch.geometry.rigid import fit_similarity
from shapematch.io import as_shape
from shapematch.io.given import checked_map
from shapematch.render.standing import standing_frame
from shapematch.render.surface import sketch
from shapematch.shape import Shape

_SAME_UP = 0.8  # cosine within which the map and the target's own legs agree on what is up


def turn(yaw: float, pitch: float) -> np.ndarray:
    """The rotation that shows a standing shape from `yaw` degrees to its right and `pitch` degrees above."""
    a, b = np.radians([yaw, pitch])
    about_up = np.array([[np.cos(a), 0, -np.sin(a)], [0, 1, 0], [np.sin(a), 0, np.cos(a)]])
    return np.array([[1, 0, 0], [0, np.cos(b), -np.sin(b)], [0, np.sin(b), np.cos(b)]]) @ about_up


def pair_frames(source: Any, target: Any, vertex_map: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Standing frames for both shapes. Given the (n_source,) map, the target takes the source's heading."""
    source, target = as_shape(source, "source"), as_shape(target, "target")
    frame, own = standing_frame(source), standing_frame(target)
    if vertex_map is None:
        return frame, own
    vertex_map = checked_map(vertex_map, source, target, "vertex_map", gaps=True)
    some = np.flatnonzero(vertex_map >= 0)[:: max(len(vertex_map) // 5000, 1)]
    if len(some) < 3:
        return frame, own
    return frame, following_frame(source.vertices[some] @ frame.T, target.vertices[vertex_map[some]], own)


def following_frame(standing: np.ndarray, partners: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The frame in which (k, 3) `partners` best follow points that stand already. `own` is their shape's own frame."""
    fitted = fit_similarity(partners, standing).rotation
    if fitted[1] @ own[1] < _SAME_UP or own[1, 1:].max() < 1:  # only the y or z of a file is surer than the fit
        return fitted
    # A change of pose tilts the best fit, so keep the target's feet on the floor and take only the heading.
    across = np.cross(own[1], fitted[2])
    across /= np.linalg.norm(across)
    return np.array([across, own[1], np.cross(across, own[1])])


def arrange(shapes: Sequence[Shape], frames: Sequence[np.ndarray], same_units: bool = False) -> list[np.ndarray]:
    """(4, 4) matrices that stand each shape on the floor y = 0, over the origin, at a radius of about 1.

    With `same_units` all are scaled alike; otherwise each is brought to the same size.
    """
    radii = np.array([sketch(shape).radius for shape in shapes])
    matrices = []
    for shape, frame, radius in zip(shapes, frames, radii, strict=True):
        matrix = np.eye(4)
        matrix[:3, :3] = frame / (radii.mean() if same_units else radius)
        turned = matrix[:3, :3] @ shape.vertices.T
        matrix[:3, 3] = -(turned.min(axis=1) + turned.max(axis=1)) / 2
        matrix[1, 3] = -turned[1].min()
        matrices.append(matrix)
    return matrices


def moved(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(k, 3) points under a (4, 4) matrix."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def spread_vertices(points: np.ndarray, count: int) -> np.ndarray:
    """Indices of up to `count` points that lie far apart, extremities first."""
    pool = np.arange(0, len(points), max(len(points) // 5000, 1))
    gaps = np.linalg.norm(points[pool] - points[pool].mean(axis=0), axis=1)
    chosen: list[int] = []
    for _ in range(min(count, len(pool))):
        chosen.append(pool[np.argmax(gaps)])
        distances = np.linalg.norm(points[pool] - points[chosen[-1]], axis=1)
        gaps = np.minimum(gaps, distances) if len(chosen) > 1 else distances
    return np.array(chosen, np.int64)
