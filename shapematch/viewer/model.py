"""One shape as the viewer holds it: whole for matching, light enough for drawing, and stood on the stage."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapematch.geometry.measures import face_areas
from shapematch.geometry.proxy import central_members, grid_keys
from shapematch.render import Textured, arrange, checker, position_colors, standing_frame
from shapematch.render.layout import moved
from shapematch.shape import Shape

MOST_DRAWN = 100_000  # vertices; about one for every five pixels of a shape
_SAME_HEADING = np.radians(8)


@dataclass(frozen=True, eq=False)
class Model:
    shape: Shape
    light: Shape  # what is drawn: the shape itself, or a coarser mesh on some of its vertices
    drawn: np.ndarray  # (k,) which vertices those are
    own_frame: np.ndarray  # (3, 3) rows right, up and towards the eye, from its geometry alone
    frame: np.ndarray  # as it stands now

    @classmethod
    def of(cls, shape: Shape) -> "Model":
        light, drawn = _lightened(shape)
        frame = standing_frame(light)
        return cls(shape, light, drawn, frame, frame)

    def facing(self, frame: np.ndarray) -> "Model":
        """Turned to `frame`, unless that is much the same: the shape must not jump at every pin."""
        return self if np.trace(frame @ self.frame.T) > 1 + 2 * np.cos(_SAME_HEADING) else replace(self, frame=frame)

    @cached_property
    def placement(self) -> np.ndarray:
        """(4, 4) from the file's frame to the stage's, where the shape has a radius of about 1 and is centred."""
        matrix = arrange([self.light], [self.frame])[0]
        matrix[1, 3] -= moved(self.light.vertices, matrix)[:, 1].max() / 2
        return matrix

    @cached_property
    def staged(self) -> np.ndarray:
        """(k, 3) the drawn vertices on the stage."""
        return moved(self.light.vertices, self.placement)

    @cached_property
    def colors(self) -> np.ndarray:
        """(n, 3) for every vertex of the whole shape."""
        return position_colors(self.shape, self.frame)

    @cached_property
    def pattern(self) -> Textured:
        return checker(self.shape, self.frame, squares=20)

    @property
    def large(self) -> bool:
        return len(self.shape.vertices) > MOST_DRAWN

    def nearest_vertex(self, point: np.ndarray) -> int:
        """Of the whole shape, to a point in the file's frame."""
        offsets = self.shape.vertices - point
        return int(np.einsum("nd,nd->n", offsets, offsets).argmin())


def _lightened(shape: Shape) -> tuple[Shape, np.ndarray]:
    """Keep one vertex in each cube of a grid. Vertices that no face uses are not drawn."""
    vertices, faces = shape.vertices, shape.faces
    if not len(faces):
        drawn = np.arange(len(vertices))
        if len(drawn) > 2 * MOST_DRAWN:
            drawn = np.random.default_rng(0).choice(drawn, 2 * MOST_DRAWN, replace=False)
        return Shape(vertices[drawn], name=shape.name), drawn
    drawn = np.flatnonzero(np.bincount(faces.ravel()))
    cells = np.zeros(len(vertices), np.int64)
    cells[drawn] = np.arange(len(drawn))
    if len(drawn) > MOST_DRAWN:
        width = np.sqrt(1.5 * face_areas(vertices, faces).sum() / (0.8 * MOST_DRAWN))
        cells[drawn] = np.unique(grid_keys(vertices[drawn], width), return_inverse=True)[1]
        drawn = drawn[central_members(vertices[drawn], cells[drawn])]
    faces = cells[faces]
    return Shape(vertices[drawn], faces[(faces != faces[:, [1, 2, 0]]).all(axis=1)], name=shape.name), drawn
