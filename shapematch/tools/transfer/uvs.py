"""The source's UVs on the target's corners, with no polygon drawn across a seam.

A polygon that the map lays over a seam stays wholly on the side where its middle is. Its corners beyond the seam either
stop there or run on past it, whichever shows the texture more truly: running on is exact where the texture is padded or
repeats, and would pick up the background or another island where it is not.
"""

import numpy as np

from shapematch.geometry.graph import link_graph
from shapematch.geometry.measures import face_areas, face_sides, lengths_of
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.topology import piece_labels
from shapematch.io.distinct import distinct_rows
from shapematch.io.materials import resolve_materials
from shapematch.shape import Shape
from shapematch.tools.transfer.locating import SurfacePoints, walk
from shapematch.tools.transfer.polygons import PolygonMap
from shapematch.tools.transfer.texels import colors_at

TORN = 4.0  # a face that the map stretches this much more than most has corners on different parts of the source
_PROBES = np.array([[10, 1, 1], [1, 10, 1], [1, 1, 10], [5, 5, 2], [2, 5, 5], [5, 2, 5]]) / 12


def _cut_at_seams(mapping: PolygonMap, uvs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The source with a vertex for each side of a seam: the welded vertex that each copies, and (m, 3) faces."""
    corners, ids = mapping.welded_source.faces.ravel(), np.repeat(resolve_materials(mapping.source).ids, 3)
    firsts, numbers = distinct_rows(
        np.column_stack([corners, ids, np.round(uvs.reshape(len(ids), -1), 6)]).astype(float)
    )
    return corners[firsts], numbers.reshape(-1, 3)


def _longest_sides(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    a, b, c = (points.take(corner, axis=0) for corner in faces.T)
    return np.maximum(np.maximum(lengths_of(a - b), lengths_of(b - c)), lengths_of(c - a))


def _faces_near_seams(mapping: PolygonMap, originals: np.ndarray, cut_faces: np.ndarray) -> np.ndarray:
    """(k,) all the triangles of those target polygons that may lie over a seam."""
    source, faces = mapping.source, mapping.target.faces
    on_seam = np.flatnonzero(np.bincount(originals) > 1)
    to_seam = nearest_sources(link_graph(source.vertices, face_sides(mapping.welded_source.faces)), on_seam)[0]
    clearance = to_seam[mapping.welded_source.faces[mapping.corners.faces]].min(axis=1)[faces].min(axis=1)
    islands = piece_labels(cut_faces, len(originals))[cut_faces[mapping.corners.faces, 0]][faces]
    widths = _longest_sides(mapping.points, faces)
    stretch = widths / (_longest_sides(mapping.target.vertices, faces) + 1e-300)
    torn = (stretch > TORN * np.median(stretch)) & bool(len(on_seam))
    near_seam = (clearance < widths) | (islands != islands[:, :1]).any(axis=1) | torn
    return np.flatnonzero((np.bincount(mapping.polygon_of, near_seam) > 0)[mapping.polygon_of])


def _extrapolate(source: Shape, uvs: np.ndarray, stops: SurfacePoints, points: np.ndarray) -> np.ndarray:
    """(k, d) UVs at (k, 3) points past a seam, extrapolated from the faces where the walk to them stopped."""
    faces = source.faces[stops.faces]
    corners = source.vertices[faces]
    u, v, offsets = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0], points - corners[:, 0]
    normals, squared = np.cross(u, v), (2 * face_areas(source.vertices, faces)) ** 2
    sound = squared > 1e-8 * np.maximum(lengths_of(u), lengths_of(v)) ** 4
    s, t = (
        np.einsum("kd,kd->k", np.cross(*pair), normals) / np.where(sound, squared, 1)
        for pair in ((offsets, v), (u, offsets))
    )
    return SurfacePoints(
        stops.faces, np.where(sound[:, None], np.column_stack([1 - s - t, s, t]), stops.weights)
    ).blend(uvs)


def _color_errors(mapping: PolygonMap, faces: np.ndarray, ids: np.ndarray, choices: list[np.ndarray]) -> np.ndarray:
    """For each choice of (k, 3, 2) UVs on those target faces, (k,) how far its colours are from the source's."""
    source, probes = mapping.source, mapping.within(np.repeat(faces, len(_PROBES)), np.tile(_PROBES, (len(faces), 1)))
    assert source.uvs is not None
    true = colors_at(source, source.texture_ids()[probes.faces], probes.blend(source.uvs))
    shown = [
        colors_at(source, np.repeat(ids, len(_PROBES)), (_PROBES @ uvs[..., :2]).reshape(-1, 2)) for uvs in choices
    ]
    return np.abs(shown - true).reshape(len(choices), len(faces), -1).sum(axis=2)


def carry_uvs(mapping: PolygonMap) -> tuple[list[np.ndarray], np.ndarray]:
    """Each of the source's UV sets as (m_target, 3, 2), and (m_target,) the source face that gives the material."""
    source, faces = mapping.source, mapping.target.faces
    assert source.uvs is not None
    sets = np.concatenate([source.uvs, *source.extra_uvs], axis=2)
    uvs, under = mapping.corners.blend(sets)[faces], mapping.corners.faces[faces[:, 0]]
    originals, cut_faces = _cut_at_seams(mapping, sets)
    near_seam = _faces_near_seams(mapping, originals, cut_faces)
    if len(near_seam):
        polygons, places = np.unique(mapping.polygon_of[near_seam], return_inverse=True)
        middles, corners = mapping.middles(polygons)[places], faces[near_seam].ravel()
        starts = np.repeat(middles.nearest(cut_faces), 3)[:, None]
        stops = walk(source.vertices[originals], cut_faces, mapping.points[corners], starts)
        chosen, under[near_seam] = stops.blend(sets).reshape(len(near_seam), 3, -1), middles.faces
        if source.textures:
            further = _extrapolate(source, sets, stops, mapping.points[corners]).reshape(chosen.shape)
            stopping, running = _color_errors(
                mapping, near_seam, source.texture_ids()[middles.faces], [chosen, further]
            )
            better = (np.bincount(places, stopping - running) > 1e-6)[places]
            chosen[better] = further[better]
        # A corner that was reached keeps its UV to the last bit, or writers would split the mesh there.
        moved = np.abs(chosen - uvs[near_seam]).max(axis=2, keepdims=True) > 1e-7
        uvs[near_seam] = np.where(moved, chosen, uvs[near_seam])
    return [np.ascontiguousarray(each) for each in np.split(uvs, uvs.shape[2] // 2, axis=2)], under
