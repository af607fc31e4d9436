"""What a pixel shows, and which points are in sight: the software rasteriser, run under a viewport's camera."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from shapematch.render.raster import FAR, draw_balls, draw_triangles
from shapematch.viewer.camera import NEAR, Camera
from shapematch.viewer.layers import Layer

_CLOUD_REACH = 7.0  # pixels within which a click takes a point of a cloud
_STEP = 2  # pixels to a sample of the depth buffer
_SLACK = 0.03  # staged units that a point may lie under the surface and still be in sight


@dataclass(frozen=True, eq=False)
class Projection:
    layer: Layer
    camera: Camera

    @cached_property
    def points(self) -> np.ndarray:
        return self.camera.project(self.layer.points)

    @cached_property
    def in_front(self) -> np.ndarray:
        return self.camera.depths(self.points) > NEAR

    @cached_property
    def kept_faces(self) -> np.ndarray | slice:
        """Those beyond the near plane."""
        return slice(None) if self.in_front.all() else self.in_front[self.layer.faces].all(axis=1)

    def pick(self, x: float, y: float) -> tuple[np.ndarray, np.ndarray] | None:
        """The layer's vertices under a pixel (three of a triangle, or one of a cloud), and their weights."""
        around = self.points - (x, y, 0)
        if (found := self._rasterise(around, (1, 1), _CLOUD_REACH)[1][0, 0]) < 0:
            return None
        if not len(self.layer.faces):
            return np.flatnonzero(self.in_front)[[found]], np.ones(1)
        corners = self.layer.faces[self.kept_faces][found]
        weights = np.cross(*around[corners, :2].T) / self.camera.depths(around[corners])  # perspective-correct
        return corners, weights / weights.sum()

    def sees(self, projected: np.ndarray) -> np.ndarray:
        """(k,) whether projected points are in the viewport, and not hidden by the layer."""
        inside = ((projected[:, :2] >= 0) & (projected[:, :2] < self.camera.size)).all(axis=1)
        inside &= self.camera.depths(projected) > NEAR
        if inside.any():
            x, y, z = (projected[inside] / _STEP).T
            rows, columns = (
                y.astype(int) + np.array([[0], [0], [1], [1]]),
                x.astype(int) + np.array([[0], [1], [0], [1]]),
            )
            inside[inside] = self._depth[rows, columns].min(axis=0) <= z + _SLACK * self.camera.unit / _STEP
        return inside

    @cached_property
    def _depth(self) -> np.ndarray:
        width, height = self.camera.size
        return self._rasterise(self.points / _STEP, (height // _STEP + 2, width // _STEP + 2), 2.0)[0]

    def _rasterise(self, points: np.ndarray, size: tuple[int, int], radius: float) -> tuple[np.ndarray, np.ndarray]:
        depth, seen = np.full(size, FAR, np.float32), np.full(size, -1, np.int32)
        if len(self.layer.faces):
            draw_triangles(points, self.layer.faces[self.kept_faces], depth, seen)
        else:
            draw_balls(points[self.in_front], radius, depth, seen)
        return depth, seen


@lru_cache(2)
def project_layer(layer: Layer, camera: Camera) -> Projection:
    """Kept for both viewports, so that hovering projects nothing anew."""
    return Projection(layer, camera)
