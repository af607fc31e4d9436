"""A surface at one resolution, in the form that registration works on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shapematch.geometry.fields import bending_sums, slope_weights, slopes, smoothed
from shapematch.geometry.graph import Graph
from shapematch.geometry.measures import unit
from shapematch.geometry.patches import Patches
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.surface import Surface

LEVEL_NODES = 400, 1000, 3000
# Curvature is taken after these many smoothings on the finest level, and squashed to ±1 beyond these values.
RELIEF_SMOOTHINGS, RELIEF_CURVATURES = np.array([1, 4, 16]), (20.0, 15.0, 10.0)


class Level(NamedTuple):
    """k nodes, each the centre of a cell of the surface's patches."""

    nodes: np.ndarray  # (k,) the patch at which each node stands
    cells: np.ndarray  # (patches,) the node that each patch belongs to
    points: np.ndarray  # (k, 3)
    normals: np.ndarray  # (k, 3)
    areas: np.ndarray  # (k,) summing to 1
    rim: np.ndarray  # (k, 3) unit direction off the surface's edge; zero away from it
    graph: Graph
    springs: np.ndarray  # (links,) so that Σ spring · |change of link|² is the integral of squared strain
    relief: np.ndarray  # (k, r) curvature at a few scales
    relief_slopes: np.ndarray  # (k, r, 3)
    relief_trust: np.ndarray  # (k,) from 1 down to 0 at a rim, where curvature is measured from one side only

    def beside(self, nodes: np.ndarray) -> np.ndarray:
        """(k,) True for these nodes and those in the gaps between them."""
        return nearest_sources(self.graph, nodes)[0] < 1.5 * np.sqrt(self.areas.mean())

    def part(self, kept: np.ndarray) -> "Level":
        """The nodes that a (k,) mask keeps. Their areas stay as they are, and all other patches have the cell -1."""
        graph, slots = self.graph.within(kept)
        cells = np.where(kept, np.cumsum(kept) - 1, -1)[self.cells]
        nodes = np.flatnonzero(kept)
        rows = {name: getattr(self, name)[nodes] for name in self._fields if name not in ("cells", "graph", "springs")}
        return Level(**rows, cells=cells, graph=graph, springs=self.springs[slots])


def _relief(graph: Graph, points: np.ndarray, normals: np.ndarray, rim: np.ndarray, scale: float) -> np.ndarray:
    """(k, 2) as it would be measured were the surface `scale` times as large."""
    smoothings = np.round(RELIEF_SMOOTHINGS * min(len(points) / (LEVEL_NODES[-1] * scale**2), 10)).astype(int)
    sums, curvatures = bending_sums(graph, points.astype(np.float64), normals.astype(np.float64)), []
    sums[np.any(rim, axis=1)] *= 1e-3  # their links span holes and their normals are one-sided
    for times, usual in zip(np.diff(smoothings, prepend=0), RELIEF_CURVATURES, strict=True):
        sums = smoothed(graph, sums, times)
        curvatures.append(np.tanh(sums[:, 0] / sums[:, 1] / (usual * scale)))
    # Differences between scales keep the bumps and drop the girth, which changes from body to body.
    return np.ascontiguousarray(-np.diff(curvatures, axis=0).T, np.float32)


def _level(nodes: np.ndarray, cells: np.ndarray, patches: Patches, finest: Level | None) -> Level:
    graph, normals, areas = patches.graph(), unit(patches.facing), np.maximum(patches.areas / patches.areas.sum(), 1e-9)
    rows, columns = graph.rows, graph.indices
    shares = areas / np.maximum(np.diff(graph.indptr), 1)
    # The second term keeps a very short link from being very stiff.
    springs = 3 * (shares[rows] + shares[columns]) / (graph.lengths**2 + 0.15 * (areas[rows] + areas[columns]))
    relief = (
        _relief(graph, patches.points, normals, patches.rim, 1)
        if finest is None
        else finest.relief[finest.cells[nodes]]
    )
    on_rim = np.any(patches.rim, axis=1, keepdims=True).astype(np.float64)
    trust = (
        np.clip(1 - 4 * smoothed(graph, on_rim, 6), 0, 1)[:, 0]
        if finest is None
        else finest.relief_trust[finest.cells[nodes]]
    )
    return Level(
        nodes,
        cells,
        patches.points.astype(np.float32),
        normals.astype(np.float32),
        areas.astype(np.float32),
        unit(patches.rim).astype(np.float32),
        graph,
        springs.astype(np.float32),
        relief,
        slopes(graph, slope_weights(graph, patches.points, normals), relief).astype(np.float32),
        trust.astype(np.float32),
    )


def levels_of(surface: Surface, samples: np.ndarray) -> tuple[Level, ...]:
    """Coarse to fine, around farthest-point samples."""
    levels: list[Level] = []
    patches = surface.patches
    linked = replace(patches, faces=patches.faces[:0], links=patches.graph().links())  # faces are slower to merge
    for count in reversed(LEVEL_NODES):
        nodes = np.sort(samples[:count])
        cells = nearest_sources(surface.geodesic, nodes)[1]
        levels.append(_level(nodes, cells, linked.merged(cells, nodes), levels[0] if levels else None))
    return tuple(reversed(levels))


def as_piece(levels: tuple[Level, ...], scale: float) -> Level:
    """The level of a piece, `scale` times the whole's size, that is about as fine as the whole's finest."""
    level = min(levels, key=lambda each: abs(np.log(len(each.nodes) / (LEVEL_NODES[-1] * scale**2))))
    return level._replace(relief=_relief(level.graph, level.points, level.normals, level.rim, scale))


def roughness_of(level: Level) -> float:
    """The usual 1 − cos between a node's normal and those around it."""
    return float(np.median(1 - np.einsum("nd,nd->n", smoothed(level.graph, level.normals, 1), level.normals)))
