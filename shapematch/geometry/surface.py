"""The clean stand-in that is matched in place of a file's own mesh or cloud."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.cloud import cloud_patches
from shapematch.geometry.graph import Graph, geodesic_graph
from shapematch.geometry.handles import without_bridges
from shapematch.geometry.joining import joined, links_across_holes
from shapematch.geometry.measures import face_sides, lengths_of
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.patches import Patches, grid_cells, mesh_patches
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.repair import Repair, count_note, repair
from shapematch.geometry.rigid import Similarity, principal_frame
from shapematch.geometry.sampling import farthest_points
from shapematch.geometry.topology import piece_labels
from shapematch.shape import Shape

PROXY_PATCHES = 6000
GRID_PATCHES = 24_000  # larger meshes are first merged on a grid: less even than farthest points, but linear in time
LONGEST = 1000  # from its centre, over √area; a hair is about 5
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

    @cached_property
    def solid(self) -> bool:
        """Whether it is a cloud too thick to have normals."""
        return not self.patches.facing.any()


@dataclass(frozen=True)
class _Draft:
    """Patches of unit area in all, not yet connected."""

    patches: Patches
    frame: Similarity
    stand_ins: np.ndarray  # (n,) for each vertex of the file, the origin of its patch; -1 where it takes no part
    faces: np.ndarray
    notes: tuple[str, ...]


def _at_unit_area(patches: Patches) -> tuple[Patches, Similarity]:
    frame, scale = principal_frame(patches.points, patches.areas), 1 / np.sqrt(patches.areas.sum())
    frame = Similarity(frame.rotation, scale, frame.shift * scale)
    return patches.moved(frame), frame


def _mesh_draft(vertices: np.ndarray, repaired: Repair, mask: np.ndarray) -> _Draft | None:
    """None where the faces make no surface."""
    used = np.bincount(repaired.faces.ravel(), minlength=len(vertices)) > 0
    patches, stand_ins = mesh_patches(vertices, repaired.faces, repaired.rim), repaired.welded
    if not used.all():
        patches, stand_ins = patches.subset(np.flatnonzero(used)), np.where(used[stand_ins], stand_ins, -1)
    piece_areas = np.bincount(piece_labels(patches.faces, len(patches)), patches.areas)
    if not piece_areas.max(initial=0) > LEAST_PIECE * piece_areas.sum():
        return None
    notes = repaired.notes + count_note(int(((stand_ins < 0) & mask).sum()), "set aside {} vertices that no face uses")
    patches, frame = _at_unit_area(patches)
    replaced_by = np.r_[np.arange(len(vertices)), -1]
    # By Euler's formula, closed pieces without handles need no search.
    if len(repaired.rim) or len(patches) - len(patches.faces) / 2 != 2 * len(piece_areas):
        faces, cuts = without_bridges(patches.points, patches.faces)
        left = np.bincount(faces.ravel(), minlength=len(patches)) > 0
        if cuts and left.any():
            notes += count_note(cuts, "cut {} thin bridges between parts that touch")
            whole, patches = patches, replace(patches, faces=faces).subset(np.flatnonzero(left))
            replaced_by[whole.origin[~left]] = patches.origin[nearest_points(patches.points, whole.points[~left])[1]]
            stand_ins = replaced_by[stand_ins]
    if len(patches) > 1.5 * GRID_PATCHES:
        cells, centres = grid_cells(patches, GRID_PATCHES)
        replaced_by[patches.origin] = patches.origin[centres][cells]
        patches, stand_ins = patches.merged(cells, centres), replaced_by[stand_ins]
    return _Draft(patches, frame, stand_ins, repaired.faces, notes)


def _cloud_draft(shape: Shape, mask: np.ndarray) -> _Draft:
    members = np.flatnonzero(mask)
    upright = principal_frame(shape.vertices[members], np.ones(len(members)))
    points = upright(shape.vertices[members])
    patches = cloud_patches(points) if len(members) > 3 and np.ptp(points[:, 1]) > 1e-9 * np.ptp(points[:, 0]) else None
    if patches is None or not patches.areas.sum() > 0:
        raise InputError(
            f"{shape.name}: has no surface to match; it needs a face with an area, or four points off a line"
        )
    stand_ins = np.full(len(mask), -1)
    stand_ins[members] = members[patches.origin[nearest_points(patches.points, points)[1]]]
    patches, frame = _at_unit_area(replace(patches.moved(upright.inverse()), origin=members[patches.origin]))
    notes = count_note(len(shape.faces), "used the vertices alone, as the {} faces make no surface")
    return _Draft(patches, frame, stand_ins, shape.faces[:0], notes)


def _proxy(patches: Patches) -> tuple[Patches, np.ndarray]:
    """Few enough patches, in order of distance from an extremity; and the new number of each old one."""
    graph, renamed = patches.graph(), np.arange(len(patches))
    tip = int(nearest_sources(graph, [int(lengths_of(patches.points).argmax())])[0].argmax())
    if len(patches) > 1.25 * PROXY_PATCHES:
        centres = farthest_points(graph, PROXY_PATCHES, tip)
        renamed, tip = nearest_sources(graph, centres)[1], 0
        patches = patches.merged(renamed, centres)
        graph = patches.graph()
    order = np.argsort(nearest_sources(graph, [tip])[0])
    return patches.subset(order), np.argsort(order)[renamed]


def surface_of(shape: Shape, mask: np.ndarray | None = None) -> Surface:
    """The surface of a shape, or of the part whose vertices a mask marks True."""
    vertices = shape.vertices
    faces = shape.faces if mask is None else shape.faces[mask[shape.faces].all(axis=1)]
    mask = np.ones(len(vertices), bool) if mask is None else mask
    draft = _mesh_draft(vertices, repair(vertices, faces), mask) or _cloud_draft(shape, mask)

    across = links_across_holes(draft.patches)
    openness = float(np.delete(lengths_of(draft.patches.rim), across.ravel()).sum())
    whole, attached, debris = joined(draft.patches.with_links(across))
    notes = count_note(attached, "joined {} separate pieces") + count_note(debris, "set aside {} pieces of debris")
    if np.abs(whole.points).max() > LONGEST:
        raise InputError(f"{shape.name}: is a mere line, with almost no area; give a surface")
    patches, renamed = _proxy(whole)
    patch_of = np.full(len(vertices) + 1, -1)
    patch_of[whole.origin] = renamed
    patch_of = patch_of[draft.stand_ins]
    strays = patch_of < 0
    patch_of[strays] = nearest_points(patches.points, draft.frame(vertices[strays]))[1]
    if not len(draft.faces):
        # A cloud falls into pieces wherever it is sparse, and that is no repair.
        notes, strays = (), strays & ~mask
    links = np.concatenate([face_sides(patches.faces), patches.links])
    geodesic = geodesic_graph(patches.points, patches.faces, links, depth=1)
    return Surface(patches, geodesic, draft.frame, patch_of, ~strays, draft.faces, openness, draft.notes + notes)
