"""The clean stand-in that is matched in place of a file's own mesh or cloud."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.cloud import cloud_proxy
from shapematch.geometry.graph import Graph, geodesic_graph
from shapematch.geometry.handles import without_bridges
from shapematch.geometry.joining import joined, links_across_holes
from shapematch.geometry.measures import face_sides, lengths_of
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.proxy import Proxy, grid_cells, mesh_proxy
from shapematch.geometry.repair import Repair, count_note, repair
from shapematch.geometry.rigid import Similarity, principal_frame
from shapematch.geometry.sampling import farthest_points
from shapematch.geometry.splitting import subdivide_if_coarse
from shapematch.geometry.topology import OPEN, piece_labels, side_twins, sides_where
from shapematch.shape import Shape

PROXY_VERTICES = 6000
GRID_VERTICES = 24_000  # larger meshes are first merged on a grid: less even than farthest points, but linear in time
LONGEST = 1000  # from its centre, over √area; a hair is about 5
LEAST_PIECE = 0.02  # where no piece has this share of the area, the faces are confetti and the shape is a cloud


@dataclass(frozen=True)
class Surface:
    """One connected, outward-facing piece of unit area, with a bounded number of proxy vertices.

    Its frame and its numbering come from the geometry alone, so the file's pose, scale and order leave no trace.
    """

    proxy: Proxy
    geodesic: Graph
    frame: Similarity  # from the file's coordinates to these
    proxy_of: np.ndarray  # (n,) for each vertex of the file, the proxy vertex that holds it, or else the nearest
    taking_part: np.ndarray  # (n,) False for vertices that are masked out, debris, or used by no face
    faces: np.ndarray  # (m, 3) the file's faces after repair
    openness: float  # the length of its boundary, leaving out small holes
    repairs: tuple[str, ...]
    hidden: np.ndarray  # (n,) True for vertices that take part but lie off the proxy: inner layers, eyes, teeth
    corners: np.ndarray  # (proxy, 3) the file's vertices around each proxy vertex
    weights: np.ndarray  # (proxy, 3) its barycentric coordinates among them

    @property
    def subdivided(self) -> bool:
        """Whether some proxy vertices lie between the file's vertices."""
        return bool((self.weights.max(axis=1) < 1).any())

    def at_proxy(self, values: np.ndarray) -> np.ndarray:
        """(n, ...) values at the file's vertices, interpolated at the proxy vertices."""
        return np.einsum("pk,pk...->p...", self.weights, values[self.corners])

    @cached_property
    def solid(self) -> bool:
        """Whether it is a cloud too thick to have normals."""
        return not self.proxy.facing.any()


@dataclass(frozen=True)
class _Draft:
    """Patches of unit area in all, not yet connected."""

    proxy: Proxy
    frame: Similarity
    stand_ins: np.ndarray  # (n,) for each vertex of the file, the origin of its proxy vertex; -1 where it takes no part
    faces: np.ndarray
    notes: tuple[str, ...]


def _at_unit_area(proxy: Proxy) -> tuple[Proxy, Similarity]:
    frame, scale = principal_frame(proxy.points, proxy.areas), 1 / np.sqrt(proxy.areas.sum())
    frame = Similarity(frame.rotation, scale, frame.shift * scale)
    return proxy.moved(frame), frame


def _mesh_draft(vertices: np.ndarray, repaired: Repair, mask: np.ndarray) -> _Draft | None:
    """None where the faces make no surface."""
    used = np.bincount(repaired.faces.ravel(), minlength=len(vertices)) > 0
    proxy, stand_ins = mesh_proxy(vertices, repaired.faces, repaired.boundary), repaired.welded
    if not used.all():
        proxy, stand_ins = proxy.subset(np.flatnonzero(used)), np.where(used[stand_ins], stand_ins, -1)
    piece_areas = np.bincount(piece_labels(proxy.faces, len(proxy)), proxy.areas)
    if not piece_areas.max(initial=0) > LEAST_PIECE * piece_areas.sum():
        return None
    unused = int(((stand_ins[: len(mask)] < 0) & mask).sum())
    notes = repaired.notes + count_note(unused, "set aside {} vertices that no face uses")
    proxy, frame = _at_unit_area(proxy)
    replaced_by = np.r_[np.arange(len(vertices)), -1]
    # By Euler's formula, closed pieces without handles need no search.
    if len(repaired.boundary) or len(proxy) - len(proxy.faces) / 2 != 2 * len(piece_areas):
        faces, cuts = without_bridges(proxy.points, proxy.faces)
        left = np.bincount(faces.ravel(), minlength=len(proxy)) > 0
        if cuts and left.any():
            notes += count_note(cuts, "cut {} thin bridges between parts that touch")
            whole, proxy = proxy, replace(proxy, faces=faces).subset(np.flatnonzero(left))
            replaced_by[whole.origin[~left]] = proxy.origin[nearest_points(proxy.points, whole.points[~left])[1]]
            stand_ins = replaced_by[stand_ins]
    if len(proxy) > 1.5 * GRID_VERTICES:
        cells, centres = grid_cells(proxy, GRID_VERTICES)
        replaced_by[proxy.origin] = proxy.origin[centres][cells]
        proxy, stand_ins = proxy.merged(cells, centres), replaced_by[stand_ins]
    return _Draft(proxy, frame, stand_ins, repaired.faces, notes)


def _cloud_draft(shape: Shape, mask: np.ndarray) -> _Draft:
    members = np.flatnonzero(mask)
    upright = principal_frame(shape.vertices[members], np.ones(len(members)))
    points = upright(shape.vertices[members])
    proxy = cloud_proxy(points) if len(members) > 3 and np.ptp(points[:, 1]) > 1e-9 * np.ptp(points[:, 0]) else None
    if proxy is None or not proxy.areas.sum() > 0:
        raise InputError(
            f"{shape.name}: has no surface to match; it needs a face with an area, or four points off a line"
        )
    stand_ins = np.full(len(mask), -1)
    stand_ins[members] = members[proxy.origin[nearest_points(proxy.points, points)[1]]]
    proxy, frame = _at_unit_area(replace(proxy.moved(upright.inverse()), origin=members[proxy.origin]))
    notes = count_note(len(shape.faces), "used the vertices alone, as the {} faces make no surface")
    return _Draft(proxy, frame, stand_ins, shape.faces[:0], notes)


def _decimate(proxy: Proxy) -> tuple[Proxy, np.ndarray]:
    """Few enough proxy vertices, in order of distance from an extremity; and the new number of each old one."""
    graph, renamed = proxy.graph(), np.arange(len(proxy))
    tip = int(nearest_sources(graph, [int(lengths_of(proxy.points).argmax())])[0].argmax())
    if len(proxy) > 1.25 * PROXY_VERTICES:
        centres = farthest_points(graph, PROXY_VERTICES, tip)
        renamed, tip = nearest_sources(graph, centres)[1], 0
        proxy = proxy.merged(renamed, centres)
        graph = proxy.graph()
    order = np.argsort(nearest_sources(graph, [tip])[0])
    return proxy.subset(order), np.argsort(order)[renamed]


def surface_of(shape: Shape, mask: np.ndarray | None = None, subdivide: bool = True) -> Surface:
    """The surface of a shape, or of the part whose vertices a mask marks True.

    Without `subdivide`, every proxy vertex is a vertex of the file, however coarse its mesh is.
    """
    vertices, count = shape.vertices, len(shape.vertices)
    mask = np.ones(count, bool) if mask is None else mask
    missing = getattr(shape, "missing", None)
    missing = np.zeros(count, bool) if missing is None else missing & mask
    mask = mask & ~missing
    repaired = mesh = repair(vertices, shape.faces if mask.all() else shape.faces[mask[shape.faces].all(axis=1)])
    if fine := subdivide_if_coarse(vertices, repaired.faces) if subdivide else None:
        vertices, boundary = fine.vertices, sides_where(fine.faces, side_twins(fine.faces, len(fine.vertices)) == OPEN)
        mesh = Repair(fine.faces, np.r_[repaired.welded, count : len(vertices)], boundary, repaired.notes)
    draft = _mesh_draft(vertices, mesh, mask) or _cloud_draft(shape, mask)

    across = links_across_holes(draft.proxy)
    openness = float(np.delete(lengths_of(draft.proxy.boundary), across.ravel()).sum())
    whole, attached, debris = joined(draft.proxy.with_links(across))
    notes = count_note(attached, "joined {} separate pieces") + count_note(debris, "set aside {} pieces of debris")
    if np.abs(whole.points).max() > LONGEST:
        raise InputError(f"{shape.name}: is a mere line, with almost no area; give a surface")
    proxy, renamed = _decimate(whole)
    proxy_of = np.full(len(vertices) + 1, -1)
    proxy_of[whole.origin] = renamed
    proxy_of = proxy_of[draft.stand_ins[:count]]
    strays = proxy_of < 0
    proxy_of[strays] = nearest_points(proxy.points, draft.frame(shape.vertices[strays]))[1]
    if not len(draft.faces):
        # A cloud falls into pieces wherever it is sparse, and that is no repair.
        notes, strays = (), strays & ~mask
    links = np.concatenate([face_sides(proxy.faces), proxy.links])
    geodesic = geodesic_graph(proxy.points, proxy.faces, links, depth=1)
    corners, weights = np.repeat(proxy.origin[:, None], 3, axis=1), np.tile([1.0, 0, 0], (len(proxy), 1))
    if fine:
        corners, weights = fine.corners[proxy.origin], fine.weights[proxy.origin]
        nearest = lengths_of(vertices[corners] - vertices[proxy.origin, None]).argmin(axis=1)
        proxy = replace(proxy, origin=corners[np.arange(len(proxy)), nearest])
    notes = count_note(int(missing.sum()), "left out {} vertices that are not finite") + draft.notes + notes
    faces, hidden = repaired.faces if len(draft.faces) else draft.faces, np.zeros(count, bool)
    return Surface(proxy, geodesic, draft.frame, proxy_of, ~strays, faces, openness, notes, hidden, corners, weights)
