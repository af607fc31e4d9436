"""A mesh or cloud as vertices with areas, normals and links, and its decimation by vertex clustering."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from shapematch.geometry.graph import Graph, link_graph
from shapematch.geometry.measures import face_sides, lengths_of, mean_by, sum_by, unit, vertex_areas_and_normals
from shapematch.geometry.repair import first_equal_rows
from shapematch.geometry.rigid import Similarity
from shapematch.geometry.topology import connected_labels


@dataclass(frozen=True)
class Proxy:
    """Meshes and clouds alike: two proxy vertices are neighbours when a face or a link joins them."""

    points: np.ndarray  # (n, 3), each a vertex of the file, or a point on a face of a coarse mesh
    origin: np.ndarray  # (n,) that vertex of the file, or that face's nearest corner; so it may repeat
    areas: np.ndarray  # (n,)
    facing: np.ndarray  # (n, 3) the outward normal, summed over the proxy vertex's area
    boundary: np.ndarray  # (n, 3) where the surface ends: the direction off its edge, summed over that edge's length
    faces: np.ndarray  # (m, 3)
    links: np.ndarray  # (e, 2)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def one_sided(self) -> bool:
        """Whether most of it faces one way, as what a single camera sees does. A hemisphere is at 0.5."""
        return bool(lengths_of(self.facing.sum(axis=0)) > 0.45 * self.areas.sum())

    def graph(self) -> Graph:
        return link_graph(self.points, np.concatenate([face_sides(self.faces), self.links]))

    def regions(self, colours: np.ndarray | None = None) -> np.ndarray:
        """(n,) labels of its connected pieces; or of the connected regions of one colour, given (n,) integers."""
        cells = np.concatenate([self.faces, self.links.take([0, 1, 1], axis=1)]) if len(self.faces) else self.links
        return connected_labels(cells, np.zeros(len(self), np.int64) if colours is None else colours.astype(np.int64))

    def with_links(self, links: np.ndarray) -> "Proxy":
        return replace(self, links=np.concatenate([self.links, links]))

    def moved(self, motion: Similarity) -> "Proxy":
        turn, scale = motion.rotation.T, motion.scale
        return replace(
            self,
            points=motion(self.points),
            areas=self.areas * scale**2,
            facing=self.facing @ (turn * scale**2),
            boundary=self.boundary @ (turn * scale),
        )

    def subset(self, kept: np.ndarray) -> "Proxy":
        """Only these proxy vertices, in this order."""
        renamed = np.full(len(self), -1)
        renamed[kept] = np.arange(len(kept))
        faces, links = renamed.take(self.faces), renamed.take(self.links)
        if len(kept) < len(self):
            faces, links = (rows.compress(reduce(np.minimum, rows.T) >= 0, axis=0) for rows in (faces, links))
        rows = (
            values.take(kept, axis=0) for values in (self.points, self.origin, self.areas, self.facing, self.boundary)
        )
        return Proxy(*rows, faces, links)  # type: ignore[call-arg]

    def merged(self, cells: np.ndarray, centres: np.ndarray) -> "Proxy":
        """One proxy vertex for each cell, standing at the (k,) centres. Faces that span three cells stay."""
        faces, links = cells.take(self.faces), cells.take(self.links)
        a, b, c = faces.T
        a, b, c = faces.compress((a != b) | (b != c), axis=0).T
        low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        whole = (a != b) & (b != c) & (c != a)
        faces = np.column_stack([a[whole], b[whole], c[whole]])
        faces = faces[first_equal_rows(np.column_stack([low, high, a + b + c])[whole]) == np.arange(len(faces))]
        links = np.concatenate([np.column_stack([low, high]).compress(~whole, axis=0), links])
        links = link_graph(self.points[centres], links, np.zeros(len(links))).links()
        sums = (sum_by(cells, values, len(centres)) for values in (self.areas, self.facing, self.boundary))
        return Proxy(self.points[centres], self.origin[centres], *sums, faces, links)  # type: ignore[call-arg]


def mesh_proxy(
    points: np.ndarray, faces: np.ndarray, boundary: np.ndarray, measures: tuple[np.ndarray, np.ndarray] | None = None
) -> Proxy:
    """A proxy vertex for each vertex of a repaired mesh, whose (k, 2) boundary sides run as their faces do.

    `measures` is the result of `vertex_areas_and_normals`, where that is known already.
    """
    (areas, facing), (a, b) = measures or vertex_areas_and_normals(points, faces), boundary.T
    outward = sum_by(boundary, np.cross(points[b] - points[a], unit(facing[a] + facing[b])) / 2, len(points))
    return Proxy(points, np.arange(len(points)), areas, facing, outward, faces, np.empty((0, 2), np.int64))


def grid_keys(points: np.ndarray, width: float) -> np.ndarray:
    """(n,) equal for the points in one cube of a grid."""
    keys = np.zeros(len(points), np.int64)
    for axis in range(3):
        keys <<= 21
        keys |= np.floor(points[:, axis] / width).astype(np.int64) & (2**21 - 1)
    return keys


def central_members(points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """For each cell, its point nearest to its mean."""
    count = int(cells.max()) + 1
    offsets = lengths_of(points - mean_by(cells, points, np.ones(len(points)), count).take(cells, axis=0))
    least = np.full(count, np.inf)
    np.minimum.at(least, cells, offsets)
    nearest = np.flatnonzero(offsets == least[cells])
    centres = np.empty(count, np.int64)
    centres[cells[nearest]] = nearest
    return centres


def grid_cells(proxy: Proxy, count: int) -> tuple[np.ndarray, np.ndarray]:
    """About `count` cells of a mesh, and their centres, in linear time. Sheets that only pass close stay apart."""
    cubes_crossed = 1.5  # by a square of one cube's width, on average over its tilts
    width = np.sqrt(cubes_crossed * proxy.areas.sum() / count)
    cells = connected_labels(proxy.faces, grid_keys(proxy.points, width))
    return cells, central_members(proxy.points, cells)
