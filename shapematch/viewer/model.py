"""One shape as the viewer holds it: whole for matching, and decimated for drawing.

Staged coordinates are those in which it stands upright and centred, with a radius of about 1.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shapematch.geometry.graph import Graph, link_graph
from shapematch.geometry.measures import face_sides
from shapematch.geometry.nearest import nearest_points, neighbour_links
from shapematch.geometry.repair import first_equal_rows
from shapematch.matching import Match, match
from shapematch.render import Colors, Textured, arrange, checker, position_colors, standing_frame
from shapematch.render.colors import own_colors
from shapematch.render.decimation import decimate
from shapematch.render.layout import moved
from shapematch.shape import Shape

SOURCE, TARGET = 0, 1
SIDES = "source", "target"
REFLECTION = np.array([-1.0, 1.0, 1.0])
MOST_DRAWN = 100_000  # vertices; about one for every five pixels of a shape


@dataclass(frozen=True, eq=False)
class Model:
    shape: Shape
    light: Shape  # what is drawn: the shape's own mesh, or a coarser one on some of its vertices
    drawn: np.ndarray  # (k,) which vertices those are
    frame: np.ndarray  # (3, 3) rows right, up and towards the eye

    @classmethod
    def of(cls, shape: Shape) -> "Model":
        light, drawn = decimate(shape, MOST_DRAWN)
        return cls(shape, light, drawn, standing_frame(light))

    @cached_property
    def placement(self) -> np.ndarray:
        """(4, 4) from the file's coordinates to staged ones."""
        matrix = arrange([self.light], [self.frame])[0]
        matrix[1, 3] -= moved(self.light.vertices, matrix)[:, 1].max() / 2
        return matrix

    @property
    def radius(self) -> float:
        """A staged unit, in the file's units."""
        return 1 / float(np.linalg.norm(self.placement[0, :3]))

    def stage(self, points: np.ndarray) -> np.ndarray:
        return moved(points, self.placement)

    @cached_property
    def staged(self) -> np.ndarray:
        """(k, 3) the drawn vertices."""
        return self.stage(self.light.vertices)

    @cached_property
    def colors(self) -> np.ndarray:
        """(n, 3) by position, for every vertex of the whole shape."""
        return position_colors(self.shape, self.frame)

    @cached_property
    def own_colors(self) -> Colors:
        """The file's textures or vertex colours, or None."""
        return own_colors(self.shape)

    @cached_property
    def pattern(self) -> Textured:
        return checker(self.shape, self.frame, squares=20)

    @cached_property
    def graph(self) -> Graph:
        """The drawn mesh's edges at staged lengths, joined across seams; for a cloud, links to nearest neighbours."""
        if not len(self.light.faces):
            return link_graph(self.staged, neighbour_links(self.staged, 8))
        seams = np.column_stack([np.arange(len(self.drawn)), first_equal_rows(self.light.vertices)])
        links = np.concatenate([face_sides(self.light.faces), seams[seams[:, 0] != seams[:, 1]]])
        return link_graph(self.staged, links)

    @cached_property
    def symmetry(self) -> Match:
        """The shape matched to its copy under REFLECTION, which takes each left point to its right one."""
        reflected = Shape(self.light.vertices * REFLECTION, np.ascontiguousarray(self.light.faces[:, ::-1]))
        return match(self.light, reflected, mirror=False, partial=False)

    @property
    def large(self) -> bool:
        return len(self.shape.vertices) > MOST_DRAWN

    def nearest_vertex(self, point: np.ndarray) -> int:
        """Of the whole shape, to a point in the file's coordinates."""
        offsets = self.shape.vertices - point
        return int(np.einsum("nd,nd->n", offsets, offsets).argmin())

    def nearest_drawn(self, points: np.ndarray) -> np.ndarray:
        """(k,) rows of `drawn`, for (k, 3) points in the file's coordinates."""
        return nearest_points(self.light.vertices, points)[1].astype(np.int64)
