"""Where the eye is, what a pixel shows, and how the mouse changes that.

The eye always looks down -z. Each shape turns about its own centre, so that neither ever hides the other.
"""

from dataclasses import dataclass, replace

import numpy as np

from shapematch.render.layout import moved, turn
from shapematch.render.pictures import VIEW
from shapematch.render.raster import FAR, draw_balls, draw_triangles

FIELD_OF_VIEW = 12.0  # degrees from top to bottom; narrow, so that both shapes are seen from nearly the same side
_SPREAD = np.tan(np.radians(FIELD_OF_VIEW / 2))
_CLOUD_REACH = 7.0  # pixels within which a click takes a point of a cloud


@dataclass(frozen=True)
class Camera:
    size: tuple[int, int] = (1600, 900)  # pixels
    room: tuple[float, float] = (2.0, 2.0)  # half the width and height that each shape needs on the stage
    yaw: float = VIEW[0]
    pitch: float = VIEW[1]
    zoom: float = 1.0
    center: tuple[float, float] = (0.0, 0.0)

    @property
    def unit(self) -> float:
        """Pixels to a unit of the stage, at the depth of the shapes' centres."""
        return self.zoom * min(self.size[0] / (4.1 * self.room[0]), self.size[1] / (2.7 * self.room[1]))

    @property
    def eye(self) -> np.ndarray:
        return np.array([*self.center, self.size[1] / 2 / self.unit / _SPREAD])

    def placement(self, side: int) -> np.ndarray:
        """(4, 4) from the stage of the source (0) or target (1) to the world."""
        matrix = np.eye(4)
        matrix[:3, :3] = turn(self.yaw, self.pitch)
        matrix[0, 3] = (2 * side - 1) * max(self.room[0], self.size[0] / 4.3 / self.unit * self.zoom)
        return matrix

    def placed(self, side: int, points: np.ndarray) -> np.ndarray:
        return moved(points, self.placement(side))

    def project(self, side: int, points: np.ndarray) -> np.ndarray:
        """(k, 3) staged points to pixels: x right, y down, z towards the eye."""
        relative = self.placed(side, points) - self.eye
        scale = self.unit * self.eye[2] / np.maximum(-relative[:, 2:], 1e-3)
        pixels = relative[:, :2] * scale * (1, -1) + (np.array(self.size) - 1) / 2
        return np.column_stack([pixels, self.unit * (relative[:, 2] + self.eye[2])])

    def hit(self, side: int, points: np.ndarray, faces: np.ndarray, x: float, y: float) -> "Hit | None":
        """What the pixel shows of one staged shape: the rasteriser, run on that pixel alone."""
        around = self.project(side, points) - (x, y, 0)
        depth, seen = np.full((1, 1), FAR, np.float32), np.full((1, 1), -1, np.int32)
        if len(faces):
            draw_triangles(around, faces, depth, seen)
        else:
            draw_balls(around, _CLOUD_REACH, depth, seen)
        if (found := seen[0, 0]) < 0:
            return None
        if not len(faces):
            return Hit(side, np.array([found]), np.ones(1), depth[0, 0])
        weights = np.cross(*around[faces[found], :2].T)
        return Hit(side, faces[found], weights / weights.sum(), depth[0, 0])

    def turned(self, right: float, down: float) -> "Camera":
        """After a drag of so many pixels."""
        return replace(self, yaw=self.yaw - 0.4 * right, pitch=self.pitch + 0.4 * down)

    def panned(self, right: float, down: float) -> "Camera":
        return replace(self, center=(self.center[0] - right / self.unit, self.center[1] + down / self.unit))

    def zoomed(self, factor: float, x: float, y: float) -> "Camera":
        """Closer by `factor`, keeping what is under the pixel where it is. The eye stays outside the shapes."""
        closest = self.zoom * self.eye[2] / (1.3 * np.hypot(*self.room))
        right, down = self.size[0] / 2 - x, self.size[1] / 2 - y
        zoom = float(np.clip(self.zoom * factor, 0.3, closest))
        return replace(self.panned(right, down), zoom=zoom).panned(-right, -down)


@dataclass(frozen=True)
class Hit:
    side: int
    corners: np.ndarray  # drawn vertices: three of a triangle, or one of a cloud
    weights: np.ndarray
    depth: float
