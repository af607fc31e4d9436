"""The clean stand-in that is matched in place of a file's own mesh or cloud."""

from dataclasses import dataclass, replace

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.cloud import cloud_patches
from shapematch.geometry.graph import Graph, geodesic_graph
from shapematch.geometry.joining import joined, links_across_holes, pieces_of
from shapematch.geometry.measures import face_normals, face_sides, lengths_of, sum_by, unit
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.patches import Patches, grid_cells
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.repair import count_note, repair
from shapematch.geometry.rigid import Similarity, principal_frame
from shapematch.geometry.sampling import farthest_points
from shapematch.shape import Shape

PROXY_PATCHES = 6000
GRID_PATCHES = 24_000  # larger meshes are first merged on a grid: less even than farthest points, but linear in time
LEAST_PIECE = 0.02  # where no piece has this share of the area, the faces are confetti and the shape is a cloud


@dataclass(frozen=True)
class Surface:
    """One connected, outward-facing piece of unit area, with a bounded number of patches.

    Its frame and its numbering come from the geometry alone, so the file's pose, scale and order leave no trace.
    """

    patches: Patches
    geodesic: Graph
    frame: Similarity  # from the file's coordinates to these
    patch_of: np.ndarray  # (n,) for each vertex of the file, the patch that holds it, or else the nearest
    taking_part: np.ndarray  # (n,) False for vertices that are masked out, debris, or used by no face
    faces: np.ndarray  # (m, 3) the file's faces after repair
    openness: float  # the length of its rim, leaving out small holes
    repairs: tuple[str, ...]


def _mesh_patches(points: np.ndarray, faces: np.ndarray, rim: np.ndarray) -> Patches:
    normals = face_normals(points, faces) / 3
    facing, areas = sum_by(faces, normals, len(points)), sum_by(faces, lengths_of(normals), len(points))
    off_edge = np.cross(points[rim[:, 1]] - points[rim[:, 0]], unit(facing[rim[:, 0]] + facing[rim[:, 1]])) / 2
    links = np.empty((0, 2), np.int64)
    return Patches(points, np.arange(len(points)), areas, facing, sum_by(rim, off_edge, len(points)), faces, links)


def _moved(patches: Patches, motion: Similarity) -> Patches:
    turn, scale = motion.rotation.T, motion.scale
    return replace(
        patches,
        points=motion(patches.points),
        areas=patches.areas * scale**2,
        facing=patches.facing @ (turn * scale**2),
        rim=patches.rim @ (turn * scale),
    )


def _unit_frame(patches: Patches) -> Similarity:
    frame, scale = principal_frame(patches.points, patches.areas), 1 / np.sqrt(patches.areas.sum())
    return Similarity(frame.rotation, scale, frame.shift * scale)


def _tip(patches: Patches, graph: Graph) -> int:
    """The patch farthest along the surface from the one farthest from the centre."""
    return int(nearest_sources(graph, [int(lengths_of(patches.points).argmax())])[0].argmax())


def surface_of(shape: Shape, mask: np.ndarray | None = None) -> Surface:
    """The surface of a shape, or of the part whose vertices a mask marks True."""
    vertices = shape.vertices
    faces = shape.faces if mask is None else shape.faces[mask[shape.faces].all(axis=1)]
    repaired = repair(vertices, faces)
    faces, notes = repaired.faces, repaired.notes
    usable = np.bincount(faces.ravel(), minlength=len(vertices)) > 0
    unused = ~usable[repaired.welded] if mask is None else ~usable[repaired.welded] & mask
    patches, patch_of = _mesh_patches(vertices, faces, repaired.rim), np.arange(len(vertices))
    if not usable.all():
        patches, patch_of = patches.subset(np.flatnonzero(usable)), np.where(usable, np.cumsum(usable) - 1, -1)
        patch_of = patch_of[repaired.welded]

    if np.bincount(pieces_of(patches), patches.areas).max(initial=0) > LEAST_PIECE * patches.areas.sum():
        notes += count_note(int(unused.sum()), "set aside {} vertices that no face uses")
        frame = _unit_frame(patches)
        patches = _moved(patches, frame)
        if len(patches) > 1.5 * GRID_PATCHES:
            cells, centres = grid_cells(patches, GRID_PATCHES)
            patches, patch_of = patches.merged(cells, centres), np.r_[cells, -1][patch_of]
    else:
        notes = count_note(len(shape.faces), "used the vertices alone, as the {} faces make no surface")
        members = np.arange(len(vertices)) if mask is None else np.flatnonzero(mask)
        frame = principal_frame(vertices[members], np.ones(len(members)))
        patches, faces = cloud_patches(frame(vertices[members])), faces[:0]
        if len(patches) < 4 or not patches.areas.sum() > 0:
            raise InputError(f"{shape.name}: has no surface to match; it needs a face with an area, or four points")
        patches = replace(patches, points=vertices[members[patches.origin]], origin=members[patches.origin])
        patches = replace(patches, facing=patches.facing @ frame.rotation)
        frame, patch_of = _unit_frame(patches), np.full(len(vertices), -1)
        patches = _moved(patches, frame)

    stand_in = np.r_[patches.origin, -1][patch_of]  # as a vertex of the file, which outlasts each renumbering
    across = links_across_holes(patches)
    openness = float(np.delete(lengths_of(patches.rim), across.ravel()).sum())
    patches, attached, debris = joined(patches.with_links(across))
    notes += count_note(attached, "joined {} separate pieces") + count_note(debris, "set aside {} pieces of debris")
    patch_of = np.full(len(vertices) + 1, -1)
    patch_of[patches.origin] = np.arange(len(patches))
    patch_of = patch_of[stand_in]
    taking_part = patch_of >= 0
    strays = np.flatnonzero(patch_of < 0)
    if len(strays):
        patch_of[strays] = nearest_points(patches.points, frame(vertices[strays]))[1]

    if not len(faces):
        taking_part = np.ones(len(vertices), bool) if mask is None else mask
    graph = patches.graph()
    tip = _tip(patches, graph)
    if len(patches) > 1.25 * PROXY_PATCHES:
        centres = farthest_points(graph, PROXY_PATCHES, tip)
        cells = nearest_sources(graph, centres)[1]
        patches, patch_of, tip = patches.merged(cells, centres), cells[patch_of], 0
        graph = patches.graph()
    order = np.argsort(nearest_sources(graph, [tip])[0])
    patches, patch_of = patches.subset(order), np.argsort(order)[patch_of]
    links = np.concatenate([face_sides(patches.faces), patches.links])
    return Surface(
        patches,
        geodesic_graph(patches.points, patches.faces, links, depth=1),
        frame,
        patch_of,
        taking_part,
        faces,
        openness,
        notes,
    )
