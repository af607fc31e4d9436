"""A surface in the form that the per-vertex ICP works on."""

from typing import NamedTuple

import numpy as np

from shapematch.geometry.graph import Graph
from shapematch.geometry.measures import unit
from shapematch.geometry.proxy import Proxy


class Sheet(NamedTuple):
    """Linked points, in float32 and in a unit-area frame."""

    points: np.ndarray  # (n, 3)
    normals: np.ndarray  # (n, 3)
    areas: np.ndarray  # (n,) all above 0
    boundary: np.ndarray  # (n, 3) the unit direction off the surface's edge; zero away from it
    graph: Graph


def build_sheet(proxy: Proxy) -> Sheet:
    areas = np.maximum(proxy.areas, 1e-4 * proxy.areas.mean())
    points, normals, areas, boundary = (
        np.ascontiguousarray(values, np.float32)
        for values in (proxy.points, unit(proxy.facing), areas, unit(proxy.boundary))
    )
    return Sheet(points, normals, areas, boundary, proxy.graph())
