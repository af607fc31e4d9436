"""From a file's mesh or cloud to the one clean, decimated surface that is matched in its place."""

from dataclasses import dataclass, replace

import numpy as np

from shapematch.errors import InputError
from shapematch.geometry.cloud import cloud_frame, reconstruct_cloud
from shapematch.geometry.graph import Graph, geodesic_graph
from shapematch.geometry.handles import MOST_HANDLES, without_bridges
from shapematch.geometry.joining import SPECK, join_pieces, links_across_holes
from shapematch.geometry.layers import find_layers
from shapematch.geometry.measures import face_sides, lengths_of
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.proxy import Proxy, grid_cells, mesh_proxy
from shapematch.geometry.repair import Repair, count_note, repair
from shapematch.geometry.rigid import Similarity, principal_frame
from shapematch.geometry.sampling import poisson_disk_cells
from shapematch.geometry.subdivision import subdivide_if_coarse
from shapematch.geometry.topology import piece_labels, sort_spatially
from shapematch.shape import Shape

PROXY_VERTICES = 6000
GRID_VERTICES = 24_000  # larger meshes are first merged on a grid: less even than Poisson disks, but faster
SORTED_VERTICES = 40_000  # larger meshes do not fit in the cache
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
    cloud: Proxy | None  # for a point cloud, its proxy before decimation
    corners: np.ndarray  # (proxy, 3) the file's vertices around each proxy vertex
    weights: np.ndarray  # (proxy, 3) its barycentric coordinates among them

    @property
    def subdivided(self) -> bool:
        """Whether some proxy vertices lie between the file's vertices."""
        return bool((self.weights.max(axis=1) < 1).any())

    def at_proxy(self, values: np.ndarray) -> np.ndarray:
        """(n, ...) values at the file's vertices, interpolated at the proxy vertices."""
        return np.einsum("pk,pk...->p...", self.weights, values[self.corners])


@dataclass
class _SurfaceDraft:
    """A proxy while it is cleaned, and what has become of each vertex of the file."""

    proxy: Proxy
    proxy_of: np.ndarray  # (n,) -1 for none
    frame: Similarity
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.hidden, self.enclosed = np.zeros((2, len(self.proxy_of)), bool)
        self.shell, self.debris = np.full(len(self.proxy_of), -1), self.hidden.copy()

    def at_vertices(self, marked: np.ndarray) -> np.ndarray:
        return np.append(marked, False)[self.proxy_of]

    def renumber(self, proxy: Proxy, renamed: np.ndarray) -> None:
        self.proxy, self.proxy_of = proxy, np.append(renamed, -1)[self.proxy_of]

    def merge(self, cells: np.ndarray, centres: np.ndarray) -> None:
        self.renumber(self.proxy.merged(cells, centres), cells)

    def keep(self, kept: np.ndarray, stand_ins: np.ndarray | None = None) -> None:
        """Drop the other proxy vertices. `stand_ins` names for each a kept one to take its place, or -1."""
        if not kept.all():
            renamed = np.where(kept, np.cumsum(kept) - 1, -1)
            renamed = renamed if stand_ins is None else np.append(renamed, -1)[stand_ins]
            self.renumber(self.proxy.subset(np.flatnonzero(kept)), renamed)

    def normalise(self) -> None:
        """Move it to its principal frame, at unit area."""
        points, areas, step = self.proxy.points, self.proxy.areas, len(self.proxy) // 200_000 + 1
        upright, scale = principal_frame(points[::step], areas[::step]), 1 / np.sqrt(areas.sum())
        motion, before = Similarity(upright.rotation, scale, upright.shift * scale), self.frame
        self.proxy = self.proxy.moved(motion)
        self.frame = Similarity(motion.rotation @ before.rotation, scale * before.scale, motion(before.shift))


def _cut_bridges(draft: _SurfaceDraft) -> None:
    proxy = draft.proxy
    faces, cuts = without_bridges(proxy.points, proxy.faces)
    kept = np.bincount(faces.ravel(), minlength=len(proxy)) > 0
    if cuts and kept.any():
        stand_ins = np.arange(len(proxy))
        stand_ins[~kept] = np.flatnonzero(kept)[nearest_points(proxy.points[kept], proxy.points[~kept])[1]]
        draft.proxy = replace(proxy, faces=faces)
        draft.keep(kept, stand_ins)
        draft.notes += count_note(cuts, "cut {} bridges between parts that touch")


def _keep_outer_surface(draft: _SurfaceDraft) -> None:
    """Of a mesh with several shells."""
    draft.proxy, hidden, enclosed, stand_ins = find_layers(draft.proxy, draft.proxy.regions())
    draft.hidden, draft.enclosed = draft.at_vertices(hidden), draft.at_vertices(enclosed)
    draft.keep(~hidden, stand_ins)
    draft.normalise()


def _mesh_draft(vertices: np.ndarray, mesh: Repair, welded: np.ndarray, mask: np.ndarray) -> _SurfaceDraft | None:
    """None where the faces make no surface."""
    sizes, areas = np.bincount(mesh.shell + 1)[1:], np.sort(np.bincount(mesh.shell + 1, mesh.areas)[1:])
    if not areas.max(initial=0) > LEAST_PIECE * areas.sum():
        return None
    proxy = mesh_proxy(vertices, mesh.faces, mesh.boundary, (mesh.areas, mesh.facing))
    draft = _SurfaceDraft(proxy, welded, Similarity(np.eye(3), 1.0, np.zeros(3)))
    draft.keep(mesh.shell >= 0)
    draft.shell = mesh.shell[welded]
    draft.debris = sizes[draft.shell] <= 3
    draft.notes = count_note(int(((draft.shell < 0) & mask).sum()), "set aside {} vertices that no face uses")
    draft.normalise()
    # Euler's formula gives the genus, or a little more where holes touch.
    holes = len(np.unique(piece_labels(mesh.boundary, len(vertices))[mesh.boundary])) if len(mesh.boundary) else 0
    genus = len(areas) - (len(draft.proxy) - (len(mesh.faces) + len(mesh.boundary)) / 2 + holes) / 2
    if genus != 0 and genus < 4 * MOST_HANDLES:
        _cut_bridges(draft)
    if len(draft.proxy) > 1.5 * GRID_VERTICES:
        draft.merge(*grid_cells(draft.proxy, GRID_VERTICES))
    if len(areas) > 1 and areas[-2] > SPECK * areas.sum() and not draft.proxy.one_sided:
        _keep_outer_surface(draft)
    return draft


def _cloud_draft(shape: Shape, mask: np.ndarray) -> _SurfaceDraft:
    members = np.flatnonzero(mask)
    upright = cloud_frame(shape.vertices[members])
    points = upright(shape.vertices[members])
    cloud = reconstruct_cloud(points) if np.ptp(points[:, 1]) > 1e-9 * np.ptp(points[:, 0]) else None
    if cloud is None or not cloud.proxy.areas.sum() > 0:
        raise InputError(
            f"{shape.name}: has no surface to match; it needs a face with an area, or four points off a line"
        )
    notes = count_note(len(shape.faces), "used the vertices alone, as the {} faces make no surface") + cloud.notes
    draft = _SurfaceDraft(
        replace(cloud.proxy, origin=members[cloud.proxy.origin]), np.full(len(mask), -1), upright, notes
    )
    draft.proxy_of[members], draft.debris[members] = cloud.proxy_of, cloud.outliers | cloud.floor
    draft.normalise()
    return draft


def _decimate(draft: _SurfaceDraft) -> None:
    """To about PROXY_VERTICES, and one more for each loose piece."""
    proxy = draft.proxy
    if len(proxy) > 1.25 * PROXY_VERTICES:
        graph, order, pieces = proxy.graph(), np.argsort(proxy.points[:, 0]), proxy.regions().max()
        radius = PROXY_VERTICES**-0.5 - 0.45 * len(proxy) ** -0.5  # disks overshoot by about half an edge
        for _ in range(8):
            cells, centres = poisson_disk_cells(graph, order, radius)
            if 0.85 < (surplus := (len(centres) - pieces) / PROXY_VERTICES) < 1.2:
                break
            radius *= surplus**0.7
        draft.merge(cells, centres)


def _connect(draft: _SurfaceDraft) -> float:
    """Link across holes and between pieces. Returns the length of the boundary that is left."""
    across = links_across_holes(draft.proxy)
    lengths = lengths_of(draft.proxy.boundary)
    lengths[across] = 0
    pieces = join_pieces(draft.proxy.with_links(across))
    draft.proxy = pieces.proxy
    if len(draft.proxy.faces):  # a cloud falls into pieces wherever it is sparse, and that is no repair
        draft.notes += count_note(pieces.joined, "joined {} separate pieces")
        draft.hidden |= draft.at_vertices(pieces.loose)
    draft.keep(pieces.kept)
    return float(lengths[pieces.kept].sum())


def _sort_from_extremity(draft: _SurfaceDraft) -> None:
    """Number the proxy vertices by their distance from the tip of a limb."""
    graph = draft.proxy.graph()
    tip = int(nearest_sources(graph, [int(lengths_of(draft.proxy.points).argmax())])[0].argmax())
    order = np.argsort(nearest_sources(graph, [tip])[0])
    draft.renumber(draft.proxy.subset(order), np.argsort(order))


def _build_surface(shape: Shape, mask: np.ndarray, subdivide: bool) -> Surface:
    vertices, count = shape.vertices, len(shape.vertices)
    repaired = mesh = repair(vertices, shape.faces if mask.all() else shape.faces[mask[shape.faces].all(axis=1)])
    if fine := subdivide_if_coarse(vertices, repaired.faces, repaired.areas.sum()) if subdivide else None:
        vertices, mesh = fine.vertices, repair(fine.vertices, fine.faces)
    draft = _mesh_draft(vertices, mesh, repaired.welded, mask) or _cloud_draft(shape, mask)
    is_mesh = bool(len(draft.proxy.faces))
    cloud = None if is_mesh else draft.proxy
    _decimate(draft)
    openness = _connect(draft)
    if np.abs(draft.proxy.points).max() > LONGEST:
        raise InputError(f"{shape.name}: is a mere line, with almost no area; give a surface")
    _sort_from_extremity(draft)

    proxy, proxy_of, hidden = draft.proxy, draft.proxy_of, draft.hidden & ~draft.debris
    off_proxy = proxy_of < 0
    if off_proxy.any():
        proxy_of[off_proxy] = nearest_points(proxy.points, draft.frame(shape.vertices[off_proxy]))[1]
    corners, weights = np.repeat(proxy.origin[:, None], 3, axis=1), np.tile([1.0, 0, 0], (len(proxy), 1))
    if fine and is_mesh:
        corners, weights = fine.corners[proxy.origin], fine.weights[proxy.origin]
        nearest = lengths_of(vertices[corners] - vertices[proxy.origin, None]).argmin(axis=1)
        proxy = replace(proxy, origin=corners[np.arange(len(proxy)), nearest])
    repaired = repaired.with_cavities(draft.enclosed)
    notes = (repaired.notes if is_mesh else ()) + draft.notes
    debris = np.unique(draft.shell[off_proxy & ~hidden])
    notes += count_note(int((debris >= 0).sum()), "set aside {} pieces of debris")
    notes += count_note(int(hidden.sum()), "matched the outer surface, which {} hidden or loose vertices follow")
    links = np.concatenate([face_sides(proxy.faces), proxy.links])
    return Surface(
        proxy=proxy,
        geodesic=geodesic_graph(proxy.points, proxy.faces, links, depth=1),
        frame=draft.frame,
        proxy_of=proxy_of,
        taking_part=~off_proxy | hidden if is_mesh else mask & ~draft.debris,
        faces=repaired.faces if is_mesh else shape.faces[:0],
        openness=openness,
        repairs=notes,
        hidden=hidden,
        shell=draft.shell,
        welded=repaired.welded if is_mesh else np.arange(count),
        cloud=cloud,
        corners=corners,
        weights=weights,
    )


def _build_large_surface(shape: Shape, mask: np.ndarray, subdivide: bool) -> Surface:
    """Work on a copy whose vertices are sorted in space, and answer in the file's numbering."""
    order, renamed, faces = sort_spatially(shape.vertices, shape.faces)
    found = _build_surface(Shape(shape.vertices.take(order, axis=0), faces, name=shape.name), mask[order], subdivide)
    return replace(
        found,
        proxy=replace(found.proxy, origin=order[found.proxy.origin]),
        cloud=found.cloud and replace(found.cloud, origin=order[found.cloud.origin]),
        faces=order.take(found.faces),
        welded=order[found.welded][renamed],
        corners=order[found.corners],
        **{name: getattr(found, name)[renamed] for name in ("proxy_of", "taking_part", "hidden", "shell")},
    )


def surface_of(shape: Shape, mask: np.ndarray | None = None, subdivide: bool = True) -> Surface:
    """The surface of a shape, or of the part whose vertices a mask marks True.

    Without `subdivide`, every proxy vertex is a vertex of the file, however coarse its mesh is.
    """
    mask = np.ones(len(shape.vertices), bool) if mask is None else mask
    usable = mask if shape.missing is None else mask & ~shape.missing
    if not usable.any():
        raise InputError(f"{shape.name}: has no surface to match; none of its vertices is left")
    surface = (_build_large_surface if len(mask) > SORTED_VERTICES else _build_surface)(shape, usable, subdivide)
    notes = count_note(int(mask.sum() - usable.sum()), "left out {} vertices that are not finite")
    return replace(surface, repairs=notes + surface.repairs)
