"""Where each viewport's eye is, and how the mouse moves the two. Points are in staged coordinates."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from shapematch.render.layout import moved, turn
from shapematch.render.pictures import VIEW
from shapematch.viewer.model import SOURCE, TARGET
from shapematch.viewer.workspace import Workspace

FIELD_OF_VIEW = 12.0  # degrees from top to bottom; narrow, so that shapes are hardly distorted
NEAR = 0.05  # of the distance to the centre; what is nearer to the eye is cut away
_SPREAD = np.tan(np.radians(FIELD_OF_VIEW / 2))
_ZOOMS = 0.3, 300.0


@dataclass(frozen=True, eq=False)
class Camera:
    size: tuple[int, int] = (800, 900)  # pixels
    room: tuple[float, float] = (2.0, 2.0)  # half the width and height that are in view at a zoom of 1
    heading: np.ndarray = field(default_factory=lambda: np.eye(3))  # turns the shape before yaw and pitch do
    center: np.ndarray = field(default_factory=lambda: np.zeros(3))  # in the middle of the view; it turns about this
    yaw: float = VIEW[0]
    pitch: float = VIEW[1]
    zoom: float = 1.0

    @property
    def unit(self) -> float:
        """Pixels to a staged unit, at the depth of the centre."""
        return self.zoom * min(self.size[0] / self.room[0], self.size[1] / self.room[1]) / 2

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return self.size[1] / 2 / _SPREAD

    @cached_property
    def rotation(self) -> np.ndarray:
        return turn(self.yaw, self.pitch) @ self.heading

    @cached_property
    def matrix(self) -> np.ndarray:
        """(4, 4) to eye space, where the eye is at the origin and the centre at (0, 0, -1)."""
        matrix = np.eye(4)
        matrix[:3, :3] = self.rotation * self.unit / self.focal_length
        matrix[:3, 3] = (0, 0, -1) - matrix[:3, :3] @ self.center
        return matrix

    def project(self, points: np.ndarray) -> np.ndarray:
        """(k, 3) points to pixels: x right, y down, z towards the eye and 0 at the centre."""
        seen = moved(points, self.matrix)
        pixels = seen[:, :2] * (1, -1) * self.focal_length / np.maximum(-seen[:, 2:], NEAR / 10)
        return np.column_stack([pixels + (np.array(self.size) - 1) / 2, (seen[:, 2] + 1) * self.focal_length])

    def depths(self, projected: np.ndarray) -> np.ndarray:
        """How far projected points are in front of the eye; 1 at the centre."""
        return 1 - projected[..., 2] / self.focal_length

    def unproject(self, x: float, y: float) -> np.ndarray:
        """The point under a pixel at the depth of the centre."""
        return self.pan((self.size[0] - 1) / 2 - x, (self.size[1] - 1) / 2 - y).center

    def orbit(self, right: float, down: float) -> "Camera":
        """After a drag of so many pixels."""
        return replace(self, yaw=self.yaw - 0.4 * right, pitch=self.pitch + 0.4 * down)

    def pan(self, right: float, down: float) -> "Camera":
        return replace(self, center=self.center - np.array([right, -down, 0]) @ self.rotation / self.unit)

    def dolly(self, factor: float, point: np.ndarray) -> "Camera":
        """Magnify by `factor` about a point, which keeps its pixel. The centre moves to that point's depth."""
        x, y, _ = projected = self.project(point[None])[0]
        zoom = np.clip(self.zoom * factor / max(float(self.depths(projected)), NEAR), *_ZOOMS)
        centered = replace(self, center=point, zoom=float(zoom))
        return centered.pan(x - (self.size[0] - 1) / 2, y - (self.size[1] - 1) / 2)


@dataclass(frozen=True, eq=False)
class Cameras:
    """The source's and the target's. While they are linked, whatever moves one moves the other."""

    sides: tuple[Camera, Camera] = (Camera(), Camera())
    linked: bool = True
    mirrored: bool = False  # the target moves as the source's reflection
    touched: bool = False  # the user has moved them since they were framed

    def __getitem__(self, side: int) -> Camera:
        return self.sides[side]

    def frame(self, work: Workspace) -> "Cameras":
        """Both shapes whole and at one scale, from the front."""
        headings = np.eye(3), work.heading
        turned = [model.staged @ heading.T for model, heading in zip(work.models, headings, strict=True)]
        centers = [(points.min(axis=0) + points.max(axis=0)) / 2 for points in turned]
        x, y, z = np.concatenate([points - center for points, center in zip(turned, centers, strict=True)]).T
        room = 1.08 * max(np.hypot(x, z).max(), 0.1), 1.15 * max(y.max(), 0.1)
        yaws = VIEW[0], -VIEW[0] if work.mirrored else VIEW[0]
        source, target = (
            Camera(self[side].size, room, headings[side], centers[side] @ headings[side], yaws[side])
            for side in (SOURCE, TARGET)
        )
        return Cameras((source, target), self.linked, work.mirrored)

    def resize(self, size: tuple[int, int]) -> "Cameras":
        if size == self[SOURCE].size:
            return self
        return replace(self, sides=(replace(self[SOURCE], size=size), replace(self[TARGET], size=size)))

    def orbit(self, side: int, right: float, down: float) -> "Cameras":
        across = -right if self.mirrored else right
        return self._move(side, self[side].orbit(right, down), self[1 - side].orbit(across, down))

    def pan(self, side: int, right: float, down: float) -> "Cameras":
        across = -right if self.mirrored else right
        return self._move(side, self[side].pan(right, down), self[1 - side].pan(across, down))

    def dolly(self, side: int, factor: float, point: np.ndarray, other_point: np.ndarray) -> "Cameras":
        return self._move(side, self[side].dolly(factor, point), self[1 - side].dolly(factor, other_point))

    def center_on(self, side: int, point: np.ndarray, partner: np.ndarray | None) -> "Cameras":
        other = self[1 - side] if partner is None else replace(self[1 - side], center=partner)
        return self._move(side, replace(self[side], center=point), other)

    def _move(self, side: int, camera: Camera, other: Camera) -> "Cameras":
        other = other if self.linked else self[1 - side]
        return replace(self, sides=(camera, other) if side == SOURCE else (other, camera), touched=True)
