"""A surface at one resolution, in the form that registration works on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shapematch.geometry.fields import bending_sums, slope_weights, slopes, smoothed
from shapematch.geometry.graph import Graph
from shapematch.geometry.measures import unit
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.proxy import Proxy
from shapematch.geometry.surface import Surface

LEVEL_NODES = 400, 1000, 3000
# Curvature is taken after these many smoothings on the finest level, and squashed to ±1 beyond these values.
CURVATURE_SMOOTHINGS, CURVATURE_CURVATURES = np.array([1, 4, 16]), (20.0, 15.0, 10.0)


class Level(NamedTuple):
    """k nodes, each the centre of a cell of the surface's proxy vertices."""

    nodes: np.ndarray  # (k,) the proxy vertex at which each node stands
    cells: np.ndarray  # (proxy,) the node that each proxy vertex belongs to
    points: np.ndarray  # (k, 3)
    normals: np.ndarray  # (k, 3)
    areas: np.ndarray  # (k,) summing to 1
    boundary: np.ndarray  # (k, 3) unit direction off the surface's edge; zero away from it
    graph: Graph
    springs: np.ndarray  # (links,) so that Σ spring · |change of link|² is the integral of squared strain
    curvature: np.ndarray  # (k, r) curvature at a few scales
    curvature_slopes: np.ndarray  # (k, r, 3)
    curvature_trust: np.ndarray  # (k,) from 1 down to 0 at a boundary, where curvature is measured from one side only

    def beside(self, nodes: np.ndarray) -> np.ndarray:
        """(k,) True for these nodes and those in the gaps between them."""
        return nearest_sources(self.graph, nodes)[0] < 1.5 * np.sqrt(self.areas.mean())

    def part(self, kept: np.ndarray) -> "Level":
        """The nodes that a (k,) mask keeps. Their areas stay as they are, and all other vertices have the cell -1."""
        graph, slots = self.graph.within(kept)
        cells = np.where(kept, np.cumsum(kept) - 1, -1)[self.cells]
        nodes = np.flatnonzero(kept)
        rows = {name: getattr(self, name)[nodes] for name in self._fields if name not in ("cells", "graph", "springs")}
        return Level(**rows, cells=cells, graph=graph, springs=self.springs[slots])


def _curvature(graph: Graph, points: np.ndarray, normals: np.ndarray, boundary: np.ndarray, scale: float) -> np.ndarray:
    """(k, 2) as it would be measured were the surface `scale` times as large."""
    smoothings = np.round(CURVATURE_SMOOTHINGS * min(len(points) / (LEVEL_NODES[-1] * scale**2), 10)).astype(int)
    sums, curvatures = bending_sums(graph, points.astype(np.float64), normals.astype(np.float64)), []
    sums[np.any(boundary, axis=1)] *= 1e-3  # their links span holes and their normals are one-sided
    for times, usual in zip(np.diff(smoothings, prepend=0), CURVATURE_CURVATURES, strict=True):
        sums = smoothed(graph, sums, times)
        curvatures.append(np.tanh(sums[:, 0] / sums[:, 1] / (usual * scale)))
    # Differences between scales keep the bumps and drop the girth, which changes from body to body.
    return np.ascontiguousarray(-np.diff(curvatures, axis=0).T, np.float32)


def _level(nodes: np.ndarray, cells: np.ndarray, proxy: Proxy, finest: Level | None) -> Level:
    graph, normals, areas = proxy.graph(), unit(proxy.facing), np.maximum(proxy.areas / proxy.areas.sum(), 1e-9)
    rows, columns = graph.rows, graph.indices
    shares = areas / np.maximum(np.diff(graph.indptr), 1)
    # The second term keeps a very short link from being very stiff.
    springs = 3 * (shares[rows] + shares[columns]) / (graph.lengths**2 + 0.15 * (areas[rows] + areas[columns]))
    curvature = (
        _curvature(graph, proxy.points, normals, proxy.boundary, 1)
        if finest is None
        else finest.curvature[finest.cells[nodes]]
    )
    on_boundary = np.any(proxy.boundary, axis=1, keepdims=True).astype(np.float64)
    trust = (
        np.clip(1 - 4 * smoothed(graph, on_boundary, 6), 0, 1)[:, 0]
        if finest is None
        else finest.curvature_trust[finest.cells[nodes]]
    )
    return Level(
        nodes,
        cells,
        proxy.points.astype(np.float32),
        normals.astype(np.float32),
        areas.astype(np.float32),
        unit(proxy.boundary).astype(np.float32),
        graph,
        springs.astype(np.float32),
        curvature,
        slopes(graph, slope_weights(graph, proxy.points, normals), curvature).astype(np.float32),
        trust.astype(np.float32),
    )


def levels_of(surface: Surface, samples: np.ndarray) -> tuple[Level, ...]:
    """Coarse to fine, around farthest-point samples."""
    levels: list[Level] = []
    proxy = surface.proxy
    linked = replace(proxy, faces=proxy.faces[:0], links=proxy.graph().links())  # faces are slower to merge
    for count in reversed(LEVEL_NODES):
        nodes = np.sort(samples[:count])
        cells = nearest_sources(surface.geodesic, nodes)[1]
        levels.append(_level(nodes, cells, linked.merged(cells, nodes), levels[0] if levels else None))
    return tuple(reversed(levels))


def as_piece(levels: tuple[Level, ...], scale: float) -> Level:
    """The level of a piece, `scale` times the whole's size, that is about as fine as the whole's finest."""
    level = min(levels, key=lambda each: abs(np.log(len(each.nodes) / (LEVEL_NODES[-1] * scale**2))))
    return level._replace(curvature=_curvature(level.graph, level.points, level.normals, level.boundary, scale))


def roughness_of(level: Level) -> float:
    """The usual 1 − cos between a node's normal and those around it."""
    return float(np.median(1 - np.einsum("nd,nd->n", smoothed(level.graph, level.normals, 1), level.normals)))
