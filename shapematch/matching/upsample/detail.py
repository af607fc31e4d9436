"""One shape at the resolution of the fine stage."""

from dataclasses import dataclass

import numpy as np

from shapematch.geometry.membrane import Membrane, build_membrane
from shapematch.geometry.nearest import nearest_points
from shapematch.geometry.proxy import Proxy, grid_cells, mesh_proxy
from shapematch.geometry.surface import Surface, surface_of
from shapematch.geometry.topology import OPEN, side_twins, sides_where
from shapematch.matching.upsample.sheet import Sheet, build_sheet
from shapematch.matching.upsample.vertices import FineShape
from shapematch.shape import Shape

DETAIL_VERTICES = 30_000


def matched_surface(shape: Shape) -> Surface:
    """The one that the shape was matched by. A saved match no longer has it."""
    return getattr(shape, "surface", None) or surface_of(shape)


@dataclass(frozen=True)
class Detail:
    shape: Shape
    surface: Surface
    proxy: Proxy  # as fine as the file, hidden parts included
    owners: np.ndarray  # (n,) its vertex for each of the file's
    sheet: Sheet
    membrane: Membrane

    @property
    def side(self) -> FineShape:
        return FineShape(self.shape.vertices, self.surface)

    def sample(self, values: np.ndarray) -> np.ndarray:
        """(n, 3) values of the file's vertices, at the proxy's."""
        return self.surface.at_proxy(values) if self.surface.subdivided else values[self.proxy.origin]


def _detail_proxy(shape: Shape, surface: Surface, vertices: int) -> tuple[Proxy, np.ndarray]:
    if surface.subdivided or (not len(surface.faces) and len(shape.vertices) < 1.5 * len(surface.proxy)):
        return surface.proxy, surface.proxy_of
    points, faces = surface.frame(shape.vertices), surface.faces[surface.taking_part[surface.faces].all(axis=1)]
    if (proxy := surface.cloud) is None:
        proxy = mesh_proxy(points, faces, sides_where(faces, side_twins(faces, len(points)) == OPEN))
        proxy = proxy.subset(np.flatnonzero(np.bincount(faces.ravel(), minlength=len(points))))
    owners = np.full(len(points), -1)
    owners[proxy.origin] = np.arange(len(proxy))
    owners = owners[surface.welded]
    if (strays := owners < 0).any():
        owners[strays] = nearest_points(proxy.points, points[strays])[1]
    if len(proxy) < 1.5 * vertices:
        return proxy, owners
    cells, centres = grid_cells(proxy, vertices)
    return proxy.merged(cells, centres), cells[owners]


def build_detail(shape: Shape, surface: Surface, vertices: int = DETAIL_VERTICES) -> Detail:
    """A mesh with far more than so many vertices is merged to about that number."""
    proxy, owners = _detail_proxy(shape, surface, vertices)
    sheet = build_sheet(proxy)
    return Detail(shape, surface, proxy, owners, sheet, build_membrane(sheet.graph, sheet.areas))
