"""The map back, from nothing but what a Match stores, so that a loaded match has the same inverse as a fresh one."""

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import walk_to_closest, weight_matrix
from shapematch.geometry.graph import Graph, link_graph
from shapematch.geometry.measures import face_areas, lengths_of
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.repair import weld
from shapematch.geometry.rigid import fit_similarity
from shapematch.geometry.topology import OPEN, side_twins, sides_where
from shapematch.shape import Shape
from shapematch.threads import at_once

OFF_BOUNDARY, OFF_SURFACE = 0.015, 0.15  # over √area: how far from the fitted source a vertex has no counterpart


def size_of(shape: Shape) -> float:
    """√area, or for a cloud a length that is about the same for a body."""
    area = face_areas(shape.vertices, shape.faces).sum()
    return float(np.sqrt(area) or 3 * np.sqrt(shape.vertices.var(axis=0).sum()) or 1)


def _edges(shape: Shape) -> tuple[Graph, np.ndarray]:
    """Across seams too; and the vertex that stands for each one there."""
    faces, welded, twins = weld(shape.vertices, shape.faces)
    return link_graph(shape.vertices, sides_where(faces, twins < np.arange(len(twins)))), welded


def _usable_surface(source: Shape, matched: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The matched faces, their vertices, each vertex's stand-in among those, and (n,) which lie on their boundary."""
    faces, welded, twins = weld(source.vertices, source.faces)
    usable = matched if matched.any() else ~matched
    if not usable.all():
        faces = faces[usable[faces].all(axis=1)]
        twins = side_twins(faces, len(usable))
    on_faces = usable & (np.bincount(faces.ravel(), minlength=len(usable)) > 0)[welded]
    on_boundary = np.bincount(sides_where(faces, twins == OPEN).ravel(), minlength=len(usable)) > 0
    return faces, np.flatnonzero(on_faces if on_faces.any() else usable), welded, on_boundary


def _preimages(
    target: Shape, edges: tuple[Graph, np.ndarray], deformed: np.ndarray, vertex_map: np.ndarray, usable: np.ndarray
) -> np.ndarray:
    """(n_target,) the usable source vertex that lands nearest along the target, not on a sheet that only touches."""
    graph, welded = edges
    misses = lengths_of(deformed[usable] - target.vertices[vertex_map[usable]])
    closest_first = usable[np.argsort(misses, kind="stable")]
    hit, first = np.unique(welded[vertex_map[closest_first]], return_index=True)
    owners = nearest_sources(graph, hit)[1][welded]
    preimages, unreached = closest_first[first][owners], owners < 0
    if unreached.any():
        preimages[unreached] = usable[nearest_points(deformed[usable], target.vertices[unreached])[1]]
    return preimages


def inverted(
    source: Shape, target: Shape, deformed: np.ndarray, vertex_map: np.ndarray, matched: np.ndarray, mirrored: bool
) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """The (n_target, n_source) map, the target fitted to the source, and which of its vertices have a counterpart."""
    surface, edges = at_once(lambda: _usable_surface(source, matched), lambda: _edges(target))
    faces, usable, welded, on_boundary = surface
    starts = welded[_preimages(target, edges, deformed, vertex_map, usable)][:, None]
    corners, weights = walk_to_closest(deformed, faces, target.vertices, starts, 64)
    matrix = weight_matrix(corners, weights, len(source.vertices))

    offsets = target.vertices - matrix @ deformed
    gaps = lengths_of(offsets) / size_of(target)
    beyond = (gaps > OFF_SURFACE) | ((matrix @ on_boundary > 0.99) & (gaps > OFF_BOUNDARY))
    back = fit_similarity(deformed[usable], source.vertices[usable], mirror=mirrored)
    ratio = size_of(source) / size_of(source.with_vertices(deformed))
    return matrix, matrix @ source.vertices + ratio * offsets @ back.rotation.T, ~beyond & matched.any()
