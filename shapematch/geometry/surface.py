"""The clean stand-in that is matched in place of a file's own mesh or cloud."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.cloud import cloud_proxy
from shapematch.geometry.graph import Graph, geodesic_graph
from shapematch.geometry.handles import without_bridges
from shapematch.geometry.joining import SPECK, join_pieces, links_across_holes, pieces_of
from shapematch.geometry.layers import find_layers
from shapematch.geometry.measures import face_sides, lengths_of
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.proxy import Proxy, grid_cells, mesh_proxy
from shapematch.geometry.repair import Repair, count_note, repair
from shapematch.geometry.rigid import Similarity, principal_frame
from shapematch.geometry.sampling import farthest_points
from shapematch.geometry.splitting import subdivide_if_coarse
from shapematch.geometry.topology import OPEN, side_twins, sides_where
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
    taking_part: np.ndarray  # (n,) False for vertices that are masked out, not finite, debris, or used by no face
    faces: np.ndarray  # (m, 3) the file's faces after repair
    openness: float  # the length of its boundary, leaving out small holes and covered edges
    repairs: tuple[str, ...]
    hidden: np.ndarray  # (n,) True for vertices that take part but lie off the proxy: inner layers, eyes, hair cards
    shell: np.ndarray  # (n,) the connected piece of `faces` that each vertex is on; -1 for none
    welded: np.ndarray  # (n,) the vertex that stands for each one in `faces`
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


@dataclass
class _Draft:
    """A proxy while it is cleaned, and what has become of each vertex of the file."""

    proxy: Proxy
    proxy_of: np.ndarray  # (n,) -1 for none
    frame: Similarity
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.hidden, self.enclosed = np.zeros((2, len(self.proxy_of)), bool)
        self.shell, self.specks = np.full(len(self.proxy_of), -1), self.hidden.copy()

    def at_vertices(self, marked: np.ndarray) -> np.ndarray:
        return np.append(marked, False)[self.proxy_of]

    def renumber(self, proxy: Proxy, renamed: np.ndarray) -> None:
        self.proxy, self.proxy_of = proxy, np.append(renamed, -1)[self.proxy_of]

    def keep(self, kept: np.ndarray, heirs: np.ndarray | None = None) -> None:
        """Drop the other proxy vertices. `heirs` names for each a kept one to take its place, or -1."""
        if not kept.all():
            renamed = np.where(kept, np.cumsum(kept) - 1, -1)
            renamed = renamed if heirs is None else np.append(renamed, -1)[heirs]
            self.renumber(self.proxy.subset(np.flatnonzero(kept)), renamed)

    def normalise(self) -> None:
        """Move it to its principal frame, at unit area."""
        upright, scale = principal_frame(self.proxy.points, self.proxy.areas), 1 / np.sqrt(self.proxy.areas.sum())
        motion, before = Similarity(upright.rotation, scale, upright.shift * scale), self.frame
        self.proxy = self.proxy.moved(motion)
        self.frame = Similarity(motion.rotation @ before.rotation, scale * before.scale, motion(before.shift))


def _cut_bridges(draft: _Draft) -> None:
    proxy = draft.proxy
    faces, cuts = without_bridges(proxy.points, proxy.faces)
    kept = np.bincount(faces.ravel(), minlength=len(proxy)) > 0
    if cuts and kept.any():
        heirs = np.arange(len(proxy))
        heirs[~kept] = np.flatnonzero(kept)[nearest_points(proxy.points[kept], proxy.points[~kept])[1]]
        draft.proxy = replace(proxy, faces=faces)
        draft.keep(kept, heirs)
        draft.notes += count_note(cuts, "cut {} bridges between parts that touch")


def _keep_outer_surface(draft: _Draft) -> None:
    """Of a mesh with several shells."""
    draft.proxy, hidden, enclosed, heirs = find_layers(draft.proxy, pieces_of(draft.proxy))
    draft.hidden, draft.enclosed = draft.at_vertices(hidden), draft.at_vertices(enclosed)
    draft.keep(~hidden, heirs)
    draft.normalise()


def _mesh_draft(vertices: np.ndarray, repaired: Repair, mask: np.ndarray) -> _Draft | None:
    """None where the faces make no surface."""
    proxy = mesh_proxy(vertices, repaired.faces, repaired.boundary)
    draft = _Draft(proxy, repaired.welded, Similarity(np.eye(3), 1.0, np.zeros(3)))
    draft.keep(np.bincount(repaired.faces.ravel(), minlength=len(vertices)) > 0)
    shell = pieces_of(draft.proxy)
    draft.shell, draft.specks = np.append(shell, -1)[draft.proxy_of], draft.at_vertices(np.bincount(shell)[shell] <= 3)
    areas = np.sort(np.bincount(shell, draft.proxy.areas))
    if not areas.max(initial=0) > LEAST_PIECE * areas.sum():
        return None
    draft.notes = count_note(int(((draft.proxy_of < 0) & mask).sum()), "set aside {} vertices that no face uses")
    draft.normalise()
    # By Euler's formula, closed pieces without handles need no search.
    if len(repaired.boundary) or len(draft.proxy) - len(draft.proxy.faces) / 2 != 2 * len(areas):
        _cut_bridges(draft)
    if len(draft.proxy) > 1.5 * GRID_VERTICES:
        cells, centres = grid_cells(draft.proxy, GRID_VERTICES)
        draft.renumber(draft.proxy.merged(cells, centres), cells)
    if len(areas) > 1 and areas[-2] > SPECK * areas.sum() and not draft.proxy.one_sided:
        _keep_outer_surface(draft)
    return draft


def _cloud_draft(shape: Shape, mask: np.ndarray) -> _Draft:
    members = np.flatnonzero(mask)
    upright = principal_frame(shape.vertices[members], np.ones(len(members)))
    points = upright(shape.vertices[members])
    proxy = cloud_proxy(points) if len(members) > 3 and np.ptp(points[:, 1]) > 1e-9 * np.ptp(points[:, 0]) else None
    if proxy is None or not proxy.areas.sum() > 0:
        raise InputError(
            f"{shape.name}: has no surface to match; it needs a face with an area, or four points off a line"
        )
    proxy_of = np.full(len(mask), -1)
    proxy_of[members] = nearest_points(proxy.points, points)[1]
    notes = count_note(len(shape.faces), "used the vertices alone, as the {} faces make no surface")
    draft = _Draft(replace(proxy, origin=members[proxy.origin]), proxy_of, upright, notes)
    draft.normalise()
    return draft


def _connect(draft: _Draft) -> float:
    """Link across holes and between pieces. Returns the length of the boundary that is left."""
    across = links_across_holes(draft.proxy)
    lengths = lengths_of(draft.proxy.boundary)
    lengths[across] = 0
    pieces = join_pieces(draft.proxy.with_links(across))
    draft.proxy, draft.hidden = pieces.proxy, draft.hidden | draft.at_vertices(pieces.loose)
    if len(draft.proxy.faces):  # a cloud falls into pieces wherever it is sparse, and that is no repair
        draft.notes += count_note(pieces.joined, "joined {} separate pieces")
    draft.keep(pieces.kept)
    return float(lengths[pieces.kept].sum())


def _decimate(draft: _Draft) -> None:
    """To few enough proxy vertices, in order of distance from an extremity."""
    graph = draft.proxy.graph()
    tip = int(nearest_sources(graph, [int(lengths_of(draft.proxy.points).argmax())])[0].argmax())
    if len(draft.proxy) > 1.25 * PROXY_VERTICES:
        centres = farthest_points(graph, PROXY_VERTICES, tip)
        cells, tip = nearest_sources(graph, centres)[1], 0
        draft.renumber(draft.proxy.merged(cells, centres), cells)
        graph = draft.proxy.graph()
    order = np.argsort(nearest_sources(graph, [tip])[0])
    draft.renumber(draft.proxy.subset(order), np.argsort(order))


def surface_of(shape: Shape, mask: np.ndarray | None = None, subdivide: bool = True) -> Surface:
    """The surface of a shape, or of the part whose vertices a mask marks True.

    Without `subdivide`, every proxy vertex is a vertex of the file, however coarse its mesh is.
    """
    vertices, count = shape.vertices, len(shape.vertices)
    mask = np.ones(count, bool) if mask is None else mask
    missing = np.zeros(count, bool) if shape.missing is None else shape.missing & mask
    mask = mask & ~missing
    if not mask.any():
        raise InputError(f"{shape.name}: has no surface to match; none of its vertices is left")
    repaired = mesh = repair(vertices, shape.faces if mask.all() else shape.faces[mask[shape.faces].all(axis=1)])
    if fine := subdivide_if_coarse(vertices, repaired.faces) if subdivide else None:
        boundary = sides_where(fine.faces, side_twins(fine.faces, len(fine.vertices)) == OPEN)
        vertices, mesh = fine.vertices, replace(repaired, faces=fine.faces, boundary=boundary)
    draft = _mesh_draft(vertices, mesh, mask) or _cloud_draft(shape, mask)
    is_mesh = bool(len(draft.proxy.faces))
    openness = _connect(draft)
    if np.abs(draft.proxy.points).max() > LONGEST:
        raise InputError(f"{shape.name}: is a mere line, with almost no area; give a surface")
    _decimate(draft)

    proxy, proxy_of, hidden = draft.proxy, draft.proxy_of, draft.hidden & ~draft.specks & is_mesh
    strays = proxy_of < 0
    if strays.any():
        proxy_of[strays] = nearest_points(proxy.points, draft.frame(shape.vertices[strays]))[1]
    corners, weights = np.repeat(proxy.origin[:, None], 3, axis=1), np.tile([1.0, 0, 0], (len(proxy), 1))
    if fine and is_mesh:
        corners, weights = fine.corners[proxy.origin], fine.weights[proxy.origin]
        nearest = lengths_of(vertices[corners] - vertices[proxy.origin, None]).argmin(axis=1)
        proxy = replace(proxy, origin=corners[np.arange(len(proxy)), nearest])
    repaired = repaired.with_cavities(draft.enclosed)
    notes = count_note(int(missing.sum()), "left out {} vertices that are not finite")
    notes += (repaired.notes if is_mesh else ()) + draft.notes
    debris = np.unique(draft.shell[strays & ~hidden])
    notes += count_note(int((debris >= 0).sum()), "set aside {} pieces of debris")
    notes += count_note(int(hidden.sum()), "matched the outer surface, which {} hidden or loose vertices follow")
    links = np.concatenate([face_sides(proxy.faces), proxy.links])
    return Surface(
        proxy=proxy,
        geodesic=geodesic_graph(proxy.points, proxy.faces, links, depth=1),
        frame=draft.frame,
        proxy_of=proxy_of,
        taking_part=~strays | hidden if is_mesh else mask,
        faces=repaired.faces if is_mesh else shape.faces[:0],
        openness=openness,
        repairs=notes,
        hidden=hidden,
        shell=draft.shell,
        welded=repaired.welded if is_mesh else np.arange(count),
        corners=corners,
        weights=weights,
    )
