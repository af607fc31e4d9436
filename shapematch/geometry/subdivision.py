"""Longest-edge bisection (Rivara 1984), for meshes whose vertices are too few to stand for their surface.

Lengths are in units of √area.
"""

from dataclasses import dataclass

import numpy as np

from shapematch.geometry.measures import face_areas
from shapematch.jit import kernel

# A mesh is coarse where, for one of these lengths, faces with a longer side hold over that share of its area.
COARSE_SHARES = {0.06: 0.1, 0.15: 0.04}
FINE_SIDE, MOST_NEW_FACES = 0.03, 30_000  # sides are cut to this length, unless that makes far more faces than this


@dataclass(frozen=True)
class Subdivision:
    """A finer mesh on the same surface. Its first vertices are the coarse mesh's own."""

    vertices: np.ndarray  # (k, 3)
    faces: np.ndarray  # (m, 3)
    corners: np.ndarray  # (k, 3) the corners of a coarse face that holds each vertex
    weights: np.ndarray  # (k, 3) its barycentric coordinates there


@kernel
def _longest_sides(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The squared length of each face's longest side, and the corner at which it starts."""
    squares, starts = np.zeros(len(faces)), np.zeros(len(faces), np.int64)
    for face in range(len(faces)):
        for k in range(3):
            square = 0.0
            for axis in range(3):
                square += (vertices[faces[face, k], axis] - vertices[faces[face, k - 2], axis]) ** 2
            if square > squares[face]:
                squares[face], starts[face] = square, k
    return squares, starts


def subdivide_if_coarse(vertices: np.ndarray, faces: np.ndarray, area: float) -> Subdivision | None:
    """For a mesh of that area; None if it is fine enough."""
    lengths = np.sqrt(_longest_sides(vertices, faces)[0] / (area or np.inf))
    long = np.flatnonzero(lengths > min(COARSE_SHARES))
    areas = face_areas(vertices, faces[long]) if len(long) else np.zeros(0)
    if not any(areas @ (lengths[long] > side) > share * area for side, share in COARSE_SHARES.items()):
        return None
    # Even a sliver falls into about as many faces as the square of its length.
    longest = max(FINE_SIDE, np.sqrt((lengths[lengths > FINE_SIDE] ** 2).sum() / MOST_NEW_FACES))
    return _bisect(vertices, faces, longest * np.sqrt(area))


def _bisect(vertices: np.ndarray, faces: np.ndarray, longest: float) -> Subdivision:
    """Every side over `longest` is halved in each of its faces sooner or later, so no crack is left."""
    count, finished = len(vertices), []
    corners, weights = [np.repeat(np.arange(count), 3).reshape(-1, 3)], [np.tile([1.0, 0, 0], (count, 1))]
    parents, barycentric = faces, np.broadcast_to(np.eye(3), (len(faces), 3, 3))
    halved = np.empty(0, np.int64)  # the edge that each new vertex halves
    while len(faces):
        squares, starts = _longest_sides(vertices, faces)
        finished.append(faces[squares <= longest**2])
        long = np.flatnonzero(squares > longest**2)
        turned = long[:, None], (starts[long, None] + np.arange(3)) % 3
        faces, barycentric, parents = faces[turned], barycentric[turned], parents[long]
        edges = faces[:, :2].min(axis=1) << 32 | faces[:, :2].max(axis=1)
        _, first, which = np.unique(np.r_[halved, edges], return_index=True, return_inverse=True)
        is_new = first >= len(halved)
        middles = count + np.where(is_new, len(halved) + np.cumsum(is_new) - 1, first)[which[len(halved) :]]
        new, at_middles = first[is_new] - len(halved), (barycentric[:, 0] + barycentric[:, 1]) / 2
        halved = np.r_[halved, edges[new]]
        vertices = np.r_[vertices, (vertices[faces[new, 0]] + vertices[faces[new, 1]]) / 2]
        corners.append(parents[new])
        weights.append(at_middles[new])
        faces, barycentric, parents = (np.concatenate([each, each]) for each in (faces, barycentric, parents))
        for corner, half in enumerate((slice(len(long)), slice(len(long), None))):
            faces[half, corner], barycentric[half, corner] = middles, at_middles
    return Subdivision(vertices, np.concatenate(finished), np.concatenate(corners), np.concatenate(weights))
