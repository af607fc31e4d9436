"""A deformation graph on a surface, with all that registration reads at its nodes."""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.deformation_graph import build_deformation_graph
from shapematch.geometry.fields import bending_sums, slope_weights, slopes, smoothed
from shapematch.geometry.graph import Graph
from shapematch.geometry.measures import sum_by, unit
from shapematch.geometry.surface import Surface

SPARSE, COARSE, FINE = NODE_COUNTS = 400, 1000, 3000
# Mean curvature is taken after these many smoothings on the finest level, and squashed to ±1 beyond these values.
SMOOTHINGS, USUAL_CURVATURES = np.array([1, 4, 16]), (20.0, 15.0, 10.0)


class Level(NamedTuple):
    """k nodes, each standing for the proxy vertices nearest to it."""

    proxy_of_node: np.ndarray  # (k,)
    node_of_proxy: np.ndarray  # (proxy,)
    points: np.ndarray  # (k, 3)
    normals: np.ndarray  # (k, 3)
    areas: np.ndarray  # (k,) summing to 1
    boundary: np.ndarray  # (k, 3) unit direction off the surface's edge; zero away from it
    interior: np.ndarray  # (k,) from 1 down to 0 at a boundary, where curvature is measured from one side only
    graph: Graph
    springs: np.ndarray  # (links,) so that Σ spring · |change of link|² is the integral of squared strain
    curvature: np.ndarray  # (k, 2) differences of mean curvature between scales
    curvature_slopes: np.ndarray  # (k, 2, 3)

    def nodes_at(self, other: "Level") -> np.ndarray:
        """For each node of another level of this surface, the node of this one that it lies in."""
        return self.node_of_proxy[other.proxy_of_node]

    def part(self, kept: np.ndarray) -> "Level":
        """The nodes that a (k,) mask keeps. Their areas stay as they are; other proxy vertices have the node -1."""
        graph, slots = self.graph.within(kept)
        whole = {"node_of_proxy": np.where(kept, np.cumsum(kept) - 1, -1)[self.node_of_proxy], "graph": graph}
        rows = {name: getattr(self, name)[kept] for name in self._fields if name not in (*whole, "springs")}
        return Level(**rows, **whole, springs=self.springs[slots])


def nearest_count(nodes: float) -> int:
    return min(NODE_COUNTS, key=lambda count: abs(np.log(count / nodes)))


def node_counts(nodes: int, sizes: tuple[float, float]) -> tuple[int, int]:
    """For two shapes of these relative sizes, the larger 1: equal spacing, and if possible `nodes` on the smaller."""
    on_larger = nearest_count(nodes / min(sizes) ** 2)
    return nearest_count(on_larger * sizes[0] ** 2), nearest_count(on_larger * sizes[1] ** 2)


def build_level(surface: Surface, links: np.ndarray, nodes: np.ndarray) -> Level:
    """With nodes at these proxy vertices, and as yet no curvature. `links` are the proxy's."""
    proxy = surface.proxy
    nodes, cells, points, graph = build_deformation_graph(proxy.points, links, surface.geodesic, np.sort(nodes))
    areas, facing, boundary = (sum_by(cells, each, len(nodes)) for each in (proxy.areas, proxy.facing, proxy.boundary))
    areas = np.maximum(areas / areas.sum(), 1e-9)
    rows, columns = graph.rows, graph.indices
    shares = areas / np.maximum(np.diff(graph.indptr), 1)
    # The second term keeps a very short link from being very stiff.
    springs = 3 * (shares[rows] + shares[columns]) / (graph.lengths**2 + 0.15 * (areas[rows] + areas[columns]))
    on_boundary = np.any(boundary, axis=1, keepdims=True).astype(np.float64)
    interior = np.clip(1 - 4 * smoothed(graph, on_boundary, max(len(nodes) // 500, 1)), 0, 1)[:, 0]
    at_nodes = (each.astype(np.float32) for each in (points, unit(facing), areas, unit(boundary), interior))
    return Level(nodes, cells, *at_nodes, graph, springs.astype(np.float32), np.empty(0), np.empty(0))  # type: ignore[call-arg,arg-type]


def measure_curvature(level: Level, size: float) -> np.ndarray:
    """(proxy, 2) as on the finest level of a whole, of which this surface is a piece `size` times as long."""
    smoothings = np.round(SMOOTHINGS * min(len(level.points) / (FINE * size**2), 10)).astype(int)
    sums, curvatures = bending_sums(level.graph, level.points.astype(np.float64), level.normals.astype(np.float64)), []
    sums[np.any(level.boundary, axis=1)] *= 1e-3  # their links span holes and their normals are one-sided
    for times, usual in zip(np.diff(smoothings, prepend=0), USUAL_CURVATURES, strict=True):
        sums = smoothed(level.graph, sums, times)
        curvatures.append(np.tanh(sums[:, 0] / sums[:, 1] / (usual * size)))
    # Differences between scales keep the bumps and drop the girth, which changes from body to body.
    return -np.diff(curvatures, axis=0).T[level.node_of_proxy]


def with_curvature(level: Level, curvature: np.ndarray) -> Level:
    at_nodes = np.ascontiguousarray(curvature[level.proxy_of_node], np.float32)
    weights = slope_weights(level.graph, level.points.astype(np.float64), level.normals.astype(np.float64))
    return level._replace(
        curvature=at_nodes, curvature_slopes=slopes(level.graph, weights, at_nodes).astype(np.float32)
    )


def measure_roughness(level: Level) -> float:
    """The median 1 − cos between a node's normal and those around it: about 0.04 for skin, and 0.25 for a CT skull."""
    return float(np.median(1 - np.einsum("nd,nd->n", smoothed(level.graph, level.normals, 1), level.normals)))
