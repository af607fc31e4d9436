"""Geodesic distances between a shape's own vertices."""

import numpy as np
from numpy.typing import ArrayLike

from shapematch.arguments import require_choice
from shapematch.errors import InputError
from shapematch.geometry.graph import geodesic_graph, link_graph
from shapematch.geometry.nearest import KDTree, neighbour_links
from shapematch.geometry.paths import distance_table
from shapematch.geometry.repair import repair, weld
from shapematch.geometry.topology import sort_spatially
from shapematch.io import as_shape
from shapematch.io.given import vertex_numbers

MAX_VERTICES = 30_000  # the matrix is then 7 GB
METHODS = ("graph", "heat", "fast-marching")
CLOUD_NEIGHBOURS = 16


def geodesic_matrix(shape: object, vertices: ArrayLike | None = None, method: str = "graph") -> np.ndarray:
    """(k, k) distances along the surface between those vertices (default: all), in the file's units.

    Seams are welded first. Vertices on separate pieces are infinitely far apart. "graph" is our own kernel, and
    also takes point clouds; "heat" and "fast-marching" are potpourri3d's.
    """
    shape = as_shape(shape)
    require_choice(METHODS, method=method)
    chosen = np.arange(len(shape.vertices)) if vertices is None else vertex_numbers(vertices, shape, "vertices")
    if len(chosen) > MAX_VERTICES:
        raise InputError(f"{shape.name}: {len(chosen):,} vertices are too many; pass at most {MAX_VERTICES:,} of them")
    if method != "graph" and not len(shape.faces):
        raise InputError(f"{shape.name}: the {method} method needs faces; use method='graph' on a point cloud")
    points = shape.vertices - shape.vertices.mean(axis=0)
    size = float(np.abs(points).max()) or 1.0
    points /= size
    if method == "graph":
        distances = _along_graph(points, shape.faces, chosen)
    else:
        distances = _by_potpourri(points, shape.faces, chosen, method, shape.name)
    return np.multiply(distances + distances.T, size / 2, dtype=np.float64)


def _along_graph(points: np.ndarray, faces: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    order, renamed, faces = sort_spatially(points, faces)
    points, chosen = points[order], renamed[chosen]
    if len(faces):
        faces, welded, _ = weld(points, faces)
        graph, chosen = geodesic_graph(points, faces, depth=3), welded[chosen]
    else:
        graph = link_graph(points, neighbour_links(points, CLOUD_NEIGHBOURS))
    # Sources that lie close together have like shortest paths, so a block of them settles in fewer sweeps.
    order = KDTree(points[chosen]).order if len(chosen) else chosen
    return distance_table(graph, chosen[order], rows=chosen).take(np.argsort(order), axis=1)


def _by_potpourri(points: np.ndarray, faces: np.ndarray, chosen: np.ndarray, method: str, name: str) -> np.ndarray:
    """One solver for each piece: given several at once, potpourri3d returns wrong numbers."""
    import potpourri3d

    repaired = repair(points, faces)
    chosen, piece = repaired.welded[chosen], repaired.shell
    distances = np.full((len(chosen), len(chosen)), np.inf)
    for label in np.unique(piece[chosen]):
        rows, members = np.flatnonzero(piece[chosen] == label), np.flatnonzero(piece == label)
        if label < 0:
            continue
        mesh = points[members], np.searchsorted(members, repaired.faces[piece[repaired.faces[:, 0]] == label])
        local = np.searchsorted(members, chosen[rows])
        try:
            if method == "heat":
                heat = potpourri3d.MeshHeatMethodDistanceSolver(*mesh)
                fields = [heat.compute_distance(vertex)[local] for vertex in local]
            else:
                marching = potpourri3d.MeshFastMarchingDistanceSolver(*mesh)
                fields = [marching.compute_distance([[(vertex, [])]])[local] for vertex in local]
        except (RuntimeError, ValueError) as error:
            raise InputError(f"{name}: the {method} method needs a manifold mesh; use method='graph'") from error
        distances[np.ix_(rows, rows)] = np.maximum(fields, 0)
    distances[chosen[:, None] == chosen] = 0
    return distances
