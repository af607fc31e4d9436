"""Evenly spread points that stand for a whole surface."""

import numpy as np

from shapematch.geometry.nearest import nearest_points
from shapematch.matching.prepare.prepared import Prepared

_MOST_CANDIDATES = 20_000


def spread_vertices(shape: Prepared, count: int, away_from: np.ndarray | None = None) -> np.ndarray:
    """Up to `count` vertices of the outer surface, by farthest-point sampling, kept `away_from` any (k, 3) points."""
    candidates = np.flatnonzero(shape.surface.taking_part & ~shape.surface.hidden)
    candidates = np.random.default_rng(0).permutation(candidates)[:_MOST_CANDIDATES]
    points = shape.vertices[candidates]
    squares = nearest_points(points[:1] if away_from is None else away_from, points)[0] ** 2
    chosen: list[int] = []
    while len(chosen) < count and squares.max() > 0:
        chosen.append(farthest := int(squares.argmax()))
        offsets = points - points[farthest]
        squares = np.minimum(squares, np.einsum("nd,nd->n", offsets, offsets))
    return candidates[chosen]
