"""The map back, from nothing but what a Match stores, so that a loaded match has the same inverse as a fresh one."""

import numpy as np
from scipy import sparse

from shapematch.geometry.closest import vertex_matrix, walk_to_closest, weight_matrix
from shapematch.geometry.graph import Graph, edge_graph
from shapematch.geometry.measures import face_areas, lengths_of
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.repair import repair
from shapematch.geometry.rigid import fit_similarity
from shapematch.geometry.surface import surface_of
from shapematch.geometry.topology import OPEN, piece_labels, side_twins, sides_where
from shapematch.matching.upsample.projection import sliding_faces
from shapematch.matching.upsample.untangling import SurfaceMap, build_mesh, untangle
from shapematch.shape import Shape
from shapematch.threads import at_once

OFF_BOUNDARY, OFF_SURFACE = 0.015, 0.15  # over √area: how far from the fitted source a vertex has no counterpart


def size_of(shape: Shape) -> float:
    """√area, or for a cloud a length that is about the same for a body."""
    area = face_areas(shape.vertices, shape.faces).sum()
    return float(np.sqrt(area) or 3 * np.sqrt(shape.vertices.var(axis=0).sum()) or 1)


def _edges(shape: Shape) -> tuple[tuple[Graph, np.ndarray], np.ndarray]:
    """Across seams too, with the vertex that stands for each one there; and the repaired faces."""
    repaired = repair(shape.vertices, shape.faces)
    return (edge_graph(shape.vertices, repaired.faces), repaired.welded), repaired.faces


def _usable_surface(source: Shape, matched: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The matched faces, their vertices, each vertex's stand-in among those, and (n,) which lie on their boundary."""
    repaired = repair(source.vertices, source.faces)
    faces, welded, boundary = repaired.faces, repaired.welded, repaired.boundary
    usable = matched if matched.any() else ~matched
    if not usable.all():
        faces = faces[usable[faces].all(axis=1)]
        boundary = sides_where(faces, side_twins(faces, len(usable)) == OPEN)
    on_faces = usable & (np.bincount(faces.ravel(), minlength=len(usable)) > 0)[welded]
    on_boundary = np.bincount(boundary.ravel(), minlength=len(usable)) > 0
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


def _hidden(shape: Shape, faces: np.ndarray) -> np.ndarray:
    """(n,) the vertices off its outer surface. Only a mesh in several pieces has any."""
    surface = getattr(shape, "surface", None)
    if not surface and len(faces) and np.ptp(piece_labels(faces, len(shape.vertices))[faces[:, 0]]):
        surface = surface_of(shape)
    return surface.hidden if surface else np.zeros(len(shape.vertices), bool)


def is_renumbering(target: Shape, deformed: np.ndarray, vertex_map: np.ndarray) -> bool:
    """Whether each source vertex lies exactly on a target vertex of its own, with none left over."""
    once = np.bincount(vertex_map, minlength=len(target.vertices)) == 1
    return bool(once.all()) and np.array_equal(deformed, target.vertices[vertex_map])


def inverted(
    source: Shape, target: Shape, deformed: np.ndarray, vertex_map: np.ndarray, matched: np.ndarray, mirrored: bool
) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """The (n_target, n_source) map, the target fitted to the source, and which of its vertices have a counterpart."""
    if is_renumbering(target, deformed, vertex_map):
        preimages = np.argsort(vertex_map)
        return vertex_matrix(preimages, len(preimages)), source.vertices[preimages], matched[preimages]
    ours, theirs = at_once(lambda: _usable_surface(source, matched), lambda: _edges(target))
    (faces, usable, welded, on_boundary), (edges, their_faces) = ours, theirs
    preimages = _preimages(target, edges, deformed, vertex_map, usable)
    # Teeth land on the cheek of a target that has none, but the cheek's preimage is the source's cheek.
    if 0 < len(outer := usable[~_hidden(source, faces)[usable]]) < len(usable):
        outside = _preimages(target, edges, deformed, vertex_map, outer)
        preimages = np.where(_hidden(target, their_faces), preimages, outside)
    starts = welded[preimages][:, None]
    corners, weights = walk_to_closest(deformed, faces, target.vertices, starts, 64)
    matrix = weight_matrix(corners, weights, len(source.vertices))

    offsets = target.vertices - matrix @ deformed
    gaps = lengths_of(offsets) / size_of(target)
    beyond = (gaps > OFF_SURFACE) | ((matrix @ on_boundary > 0.99) & (gaps > OFF_BOUNDARY))
    if len(faces) and not np.array_equal(deformed, target.vertices[vertex_map]):  # such a map was given
        sliding = build_mesh(target.vertices, sliding_faces(their_faces, ~beyond, gaps))
        mapped = SurfaceMap(corners, weights, matrix @ source.vertices)
        untangle(sliding, build_mesh(source.vertices, faces), mapped, np.ones(len(gaps), bool), 1.0)
        matrix = weight_matrix(corners[edges[1]], weights[edges[1]], len(source.vertices))
    back = fit_similarity(deformed[usable], source.vertices[usable], mirror=mirrored)
    ratio = size_of(source) / size_of(source.with_vertices(deformed))
    return matrix, matrix @ source.vertices + ratio * offsets @ back.rotation.T, ~beyond & matched.any()
