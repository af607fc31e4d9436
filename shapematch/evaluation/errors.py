"""How far along the target a map's points land from the true ones."""

import numpy as np
from numpy.typing import ArrayLike

from shapematch.errors import InputError
from shapematch.geometry.graph import edge_graph, geodesic_graph
from shapematch.geometry.measures import face_areas
from shapematch.geometry.paths import pair_distances
from shapematch.geometry.repair import weld
from shapematch.io import as_shape


def geodesic_error(target: object, predicted: ArrayLike, true: ArrayLike, protocol: str = "princeton") -> np.ndarray:
    """(k,) distances along the target between predicted and true vertices, as fractions of the root of its area."""
    shape = as_shape(target, "target")
    if protocol not in ("princeton", "remeshed"):
        raise InputError(f"protocol={protocol!r}: no such protocol; use princeton or remeshed")
    ends = np.asarray([predicted, true])
    if ends.size and not 0 <= ends.min() <= ends.max() < len(shape.vertices):
        raise InputError(f"predicted, true: {shape.name} has the vertices 0 to {len(shape.vertices) - 1} only")
    points = (shape.vertices - shape.vertices.mean(axis=0)) / np.sqrt(face_areas(shape.vertices, shape.faces).sum())
    faces, welded, _ = weld(points, shape.faces)
    graph = edge_graph(points, faces) if protocol == "remeshed" else geodesic_graph(points, faces)
    return np.minimum(pair_distances(graph, *welded[ends]), 2.0)
