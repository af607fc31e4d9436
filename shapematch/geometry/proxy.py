"""A surface as small proxy vertices, and ways to merge them into fewer."""

from dataclasses import dataclass, replace

import numpy as np

from shapematch.geometry.graph import Graph, link_graph
from shapematch.geometry.measures import face_normals, face_sides, lengths_of, mean_by, sum_by, unit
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
        faces, links = renamed[self.faces], renamed[self.links]
        if len(kept) < len(self):
            faces, links = faces[(faces >= 0).all(axis=1)], links[(links >= 0).all(axis=1)]
        rows = (
            values.take(kept, axis=0) for values in (self.points, self.origin, self.areas, self.facing, self.boundary)
        )
        return Proxy(*rows, faces, links)  # type: ignore[call-arg]

    def merged(self, cells: np.ndarray, centres: np.ndarray) -> "Proxy":
        """One proxy vertex for each cell, standing at the (k,) centres. Faces that span three cells stay."""
        a, b, c = cells[self.faces.T]
        whole = (a != b) & (b != c) & (c != a)
        faces = np.column_stack([a[whole], b[whole], c[whole]])
        faces = faces[first_equal_rows(np.sort(faces, axis=1)) == np.arange(len(faces))]
        low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        spans = (low != high) & ~whole
        links = np.concatenate([np.column_stack([low[spans], high[spans]]), cells[self.links]])
        links = link_graph(self.points[centres], links, np.zeros(len(links))).links()
        sums = (sum_by(cells, values, len(centres)) for values in (self.areas, self.facing, self.boundary))
        return Proxy(self.points[centres], self.origin[centres], *sums, faces, links)  # type: ignore[call-arg]


def mesh_proxy(points: np.ndarray, faces: np.ndarray, boundary: np.ndarray) -> Proxy:
    """A proxy vertex for each vertex of a repaired mesh, whose (k, 2) boundary sides run as their faces do."""
    normals = face_normals(points, faces) / 3
    facing, areas = sum_by(faces, normals, len(points)), sum_by(faces, lengths_of(normals), len(points))
    off_edge = (
        np.cross(points[boundary[:, 1]] - points[boundary[:, 0]], unit(facing[boundary[:, 0]] + facing[boundary[:, 1]]))
        / 2
    )
    links = np.empty((0, 2), np.int64)
    return Proxy(points, np.arange(len(points)), areas, facing, sum_by(boundary, off_edge, len(points)), faces, links)


def grid_keys(points: np.ndarray, width: float) -> np.ndarray:
    """(n,) equal for the points in one cube of a grid."""
    x, y, z = np.floor(points / width).astype(np.int64).T & (2**21 - 1)
    return x << 42 | y << 21 | z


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
