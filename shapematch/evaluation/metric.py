"""Distances along one shape, as fractions of the root of its area."""

from functools import cached_property

import numpy as np

from shapematch.errors import InputError
from shapematch.evaluation.protocols import Protocol
from shapematch.evaluation.shortest_paths import path_lengths
from shapematch.geometry.graph import Graph, edge_graph, geodesic_graph, link_lengths
from shapematch.geometry.measures import face_areas, vertex_areas
from shapematch.geometry.paths import distance_table
from shapematch.geometry.repair import weld
from shapematch.geometry.sampling import farthest_points
from shapematch.shape import Shape

MISS = 2.0  # the error of a point that has no image or no path to the truth: about a person's span from hand to foot
SAMPLES = 128
# A set depth leaves wide gaps between a vertex's links along thin faces, so faces are unfolded until none is wider.
_WIDEST_GAP, _MOST_UNFOLDED = np.radians(12), 64
_LARGE = 200_000  # vertices; those links, at 60 for each, would then take gigabytes


def has_area(shape: Shape) -> bool:
    return bool(face_areas(shape.vertices, shape.faces).any())


def check_area(shape: Shape) -> None:
    if not has_area(shape):
        raise InputError(f"{shape.path or shape.name}: has no surface to measure errors along; give a mesh with faces")


class SurfaceMetric:
    """A mesh at unit area with its seams welded. Its graphs are built on first use and kept."""

    def __init__(self, shape: Shape) -> None:
        check_area(shape)
        self.faces, self.welded, _ = weld(shape.vertices, shape.faces)
        points = shape.vertices - shape.vertices.mean(axis=0)
        self.points = points / np.sqrt(face_areas(points, self.faces).sum())

    @cached_property
    def areas(self) -> np.ndarray:
        """(n,) summing to 1; of the vertices that were welded together, one holds it all."""
        return vertex_areas(self.points, self.faces)

    @cached_property
    def _edges(self) -> Graph:
        return edge_graph(self.points, self.faces)

    @cached_property
    def _geodesics(self) -> Graph:
        if len(self.points) > _LARGE:
            return geodesic_graph(self.points, self.faces, depth=3)
        return geodesic_graph(self.points, self.faces, depth=_MOST_UNFOLDED, gap=_WIDEST_GAP)

    @cached_property
    def _rough_geodesics(self) -> Graph:
        return geodesic_graph(self.points, self.faces, depth=1)

    def errors(self, predicted: np.ndarray, true: np.ndarray, protocol: Protocol) -> np.ndarray:
        """(k,) from each predicted vertex, or -1 for none, to its true one."""
        graph, placed = self._edges if protocol.along_edges else self._geodesics, predicted >= 0
        starts, ends = self.welded[predicted[placed]], self.welded[true[placed]]
        errors = np.full(len(true), np.inf)
        errors[placed] = path_lengths(graph, self.points, starts, ends, None if protocol.along_edges else self._edges)
        return np.where(np.isinf(errors), MISS, errors)

    def least_errors(self, predicted: np.ndarray, true: np.ndarray) -> np.ndarray:
        """A cheap lower bound on `errors`."""
        return np.minimum(link_lengths(self.points, np.c_[predicted, true]), MISS)

    def between(self, vertices: np.ndarray) -> np.ndarray:
        """(k, k) geodesic distances, to about 2%; inf across separate pieces."""
        return distance_table(self._rough_geodesics, self.welded[vertices], self.welded[vertices])

    @cached_property
    def samples(self) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spread vertices, and the distances between them."""
        on_surface = np.flatnonzero(self.areas)
        # Unused vertices are infinitely far away, so they are picked first and must be allowed for.
        wanted = SAMPLES + len(self.points) - len(on_surface)
        picked = farthest_points(self._edges, wanted, on_surface[self.points[on_surface, 0].argmax()])
        picked = picked[self.areas[picked] > 0][:SAMPLES]
        return picked, self.between(picked)
