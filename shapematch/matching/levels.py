"""A surface at one resolution, in the form that registration works on."""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.fields import slope_weights, slopes
from shapematch.geometry.graph import Graph
from shapematch.geometry.measures import unit
from shapematch.geometry.patches import Patches
from shapematch.geometry.paths import nearest_sources
from shapematch.geometry.surface import Surface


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


def merge_around(surface: Surface, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, Patches]:
    """The samples in the surface's own order, each patch's nearest, and the merged patches."""
    nodes = np.sort(samples)
    cells = nearest_sources(surface.geodesic, nodes)[1]
    return nodes, cells, surface.patches.merged(cells, nodes)


def level_of(nodes: np.ndarray, cells: np.ndarray, patches: Patches, graph: Graph, relief: np.ndarray) -> Level:
    normals, areas = unit(patches.facing), np.maximum(patches.areas / patches.areas.sum(), 1e-9)
    rows, columns = graph.rows, graph.indices
    shares = areas / np.maximum(np.diff(graph.indptr), 1)
    # The second term keeps a very short link from being very stiff.
    springs = 3 * (shares[rows] + shares[columns]) / (graph.lengths**2 + 0.15 * (areas[rows] + areas[columns]))
    relief_slopes = slopes(graph, slope_weights(graph, patches.points, normals), relief)
    geometry = (np.ascontiguousarray(part, np.float32) for part in (patches.points, normals, areas, unit(patches.rim)))
    rest = (np.ascontiguousarray(part, np.float32) for part in (springs, relief, relief_slopes))
    return Level(nodes, cells, *geometry, graph, *rest)  # type: ignore[call-arg, arg-type]
