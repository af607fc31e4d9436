"""What can be said of a map with no ground truth. Maps are (n_source,) target vertices, with -1 for none."""

import numpy as np

from shapematch.evaluation.metric import SurfaceMetric
from shapematch.evaluation.protocols import Protocol
from shapematch.geometry.measures import face_areas
from shapematch.jit import kernel


def coverage(target: SurfaceMetric, vertex_map: np.ndarray) -> float:
    """The fraction of the target's area whose vertices are the image of something."""
    return float(target.areas[np.unique(target.welded[vertex_map[vertex_map >= 0]])].sum())


def distortion(source: SurfaceMetric, target: SurfaceMetric, vertex_map: np.ndarray) -> float | None:
    """The mean change in the distance between two samples, after the one scaling that fits best."""
    samples, before = source.samples
    kept = np.flatnonzero(vertex_map[samples] >= 0)
    before, after = before[np.ix_(kept, kept)], target.between(vertex_map[samples[kept]])
    joined = np.triu(np.isfinite(before) & np.isfinite(after), 1)
    if not joined.any():
        return None
    before, after = before[joined].astype(float), after[joined].astype(float)
    scale = before @ after / (after @ after) if after.any() else 0.0
    return float(np.abs(before - scale * after).mean())


@kernel
def _cotangent_sums(points: np.ndarray, images: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """For each face, the sum over corners of (u·v) times the squared image of the opposite side."""
    sums = np.zeros(len(faces))
    for face in range(len(faces)):
        for corner in range(3):
            a, b, c = faces[face, corner], faces[face, (corner + 1) % 3], faces[face, (corner + 2) % 3]
            dot = squared = 0.0
            for axis in range(3):
                dot += (points[b, axis] - points[a, axis]) * (points[c, axis] - points[a, axis])
                squared += (images[b, axis] - images[c, axis]) ** 2
            sums[face] += dot * squared
    return sums


def smoothness(source: SurfaceMetric, target: SurfaceMetric, vertex_map: np.ndarray) -> float | None:
    """The Dirichlet energy ½∫|∇φ|² between the unit-area surfaces: 1 for an isometry, and more for a rough map."""
    areas = face_areas(source.points, source.faces)
    # A sliver's cotangents would drown all the other faces.
    kept = (areas > 1e-3 * areas.mean()) & (vertex_map[source.faces] >= 0).all(axis=1)
    if not kept.any():
        return None
    energies = _cotangent_sums(source.points, target.points[vertex_map], source.faces[kept]) / (8 * areas[kept])
    return float(energies.sum() / areas[kept].sum())


def round_trip_error(source: SurfaceMetric, vertex_map: np.ndarray, back: np.ndarray, protocol: Protocol) -> float:
    """The mean distance, by area, from a source vertex to where the two maps return it."""
    starts = np.flatnonzero(source.areas)
    returned = np.where(vertex_map >= 0, back[vertex_map], -1)[starts]
    return float(source.areas[starts] @ source.errors(returned, starts, protocol))
