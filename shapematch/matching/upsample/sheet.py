"""A surface in the form that the per-vertex ICP works on."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shapematch.geometry.cloud import cloud_proxy
from shapematch.geometry.graph import Graph
from shapematch.geometry.measures import unit
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.proxy import Proxy, grid_cells, mesh_proxy
from shapematch.geometry.surface import Surface
from shapematch.geometry.topology import OPEN, side_twins, sides_where
from shapematch.shape import Shape

DETAIL_VERTICES = 30_000  # a mesh with half as many again is merged to about this many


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


def _cloud_detail(points: np.ndarray, surface: Surface) -> Proxy:
    members = np.flatnonzero(surface.taking_part)
    proxy = cloud_proxy(points[members])
    origin = members[proxy.origin]
    agreement = np.einsum("nd,nd->n", proxy.facing, surface.proxy.facing[surface.proxy_of[origin]])
    return replace(proxy, origin=origin, facing=proxy.facing * np.where(agreement < 0, -1, 1)[:, None])


def build_detail_proxy(shape: Shape, surface: Surface) -> tuple[Proxy, np.ndarray]:
    """A proxy as fine as the file, hidden parts included; and its (n,) vertex for each of the file's."""
    if surface.subdivided or (not len(surface.faces) and len(shape.vertices) < 1.5 * len(surface.proxy)):
        return surface.proxy, surface.proxy_of
    points, faces = surface.frame(shape.vertices), surface.faces[surface.taking_part[surface.faces].all(axis=1)]
    if len(faces):
        proxy = mesh_proxy(points, faces, sides_where(faces, side_twins(faces, len(points)) == OPEN))
        proxy = proxy.subset(np.flatnonzero(np.bincount(faces.ravel(), minlength=len(points))))
    else:
        proxy = _cloud_detail(points, surface)
    owners = np.full(len(points), -1)
    owners[proxy.origin] = np.arange(len(proxy))
    owners = owners[surface.welded]
    if (strays := owners < 0).any():
        owners[strays] = nearest_points(proxy.points, points[strays])[1]
    if len(proxy) < 1.5 * DETAIL_VERTICES:
        return proxy, owners
    cells, centres = grid_cells(proxy, DETAIL_VERTICES)
    return proxy.merged(cells, centres), cells[owners]
