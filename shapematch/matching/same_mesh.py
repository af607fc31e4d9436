"""Recognise two files as one mesh: in another pose with the same vertex order, or as a rigid copy in any order."""

import numpy as np

from shapematch.geometry.measures import face_sides, lengths_of, sum_by
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.rigid import fit_similarity
from shapematch.matching.prepare.prepared import Prepared
from shapematch.matching.register.registration import Registration

COPY_TOLERANCE = 1e-4  # over √area: what saving with a few digits leaves of an exact copy
SHARED_EDGES = 0.6  # two triangulations of the same quads share at least two thirds
SAMPLES = 500


def _shares_edges(faces: np.ndarray, others: np.ndarray, count: int) -> bool:
    ours = np.sort(face_sides(faces[:: len(faces) // SAMPLES + 1]), axis=1)
    near = (np.bincount(ours.ravel(), minlength=count) > 0)[others].any(axis=1)
    return bool(
        np.isin(ours @ [count, 1], np.sort(face_sides(others[near]), axis=1) @ [count, 1]).mean() > SHARED_EDGES
    )


def _is_rigid_copy(points: np.ndarray, others: np.ndarray) -> bool:
    return bool(lengths_of(fit_similarity(points, others, mirror=True)(points) - others).max() < COPY_TOLERANCE)


def shares_vertex_order(source: Prepared, target: Prepared) -> bool:
    """Whether they have the same edges, however their faces are listed and split; or, for a cloud, the same points."""
    count = len(source.vertices)
    if count != len(target.vertices):
        return False
    if len(source.faces) and len(target.faces):
        return _shares_edges(source.faces, target.faces, count)
    return _is_rigid_copy(source.vertices, target.surface.frame(target.vertices))


def _towards_faces(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Each vertex moved a little way into its own faces, which tells apart the two that lie together at a seam."""
    sums = sum_by(faces, np.column_stack([points[faces].mean(axis=1), np.ones(len(faces))]), len(points))
    return points + 0.1 * (sums[:, :3] - sums[:, 3:] * points) / np.maximum(sums[:, 3:], 1)


def find_copy(source: Prepared, target: Prepared, fit: Registration) -> np.ndarray | None:
    """(n,) the target's vertex for each of the source's, if a fit between them is that of a rigid copy."""
    if len(source.vertices) != len(target.vertices):
        return None
    # A copy has the same principal axes, up to their signs.
    turn = np.round(np.tensordot(fit.source.areas, fit.rotations, 1))
    if np.median(lengths_of(fit.source.points @ turn.T - fit.positions)) > 0.01:
        return None
    ours, theirs = source.surface.frame(source.vertices) @ turn.T, target.surface.frame(target.vertices)
    for places in (_towards_faces(ours, source.faces), _towards_faces(theirs, target.faces)), (ours, theirs):
        images = nearest_points(places[1], places[0])[1]
        if _is_rigid_copy(ours, theirs[images]):
            return images
    return None
