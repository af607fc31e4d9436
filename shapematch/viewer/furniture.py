"""What stands around the shapes in the window, as one unlit mesh: marks, lines and a pool of light under each."""

import numpy as np

from shapematch.geometry.measures import unit
from shapematch.viewer.camera import Camera
from shapematch.viewer.scene import Mark, Scene

BACKGROUND = (22, 25, 32)
_FLOOR = (52, 58, 72)

Piece = tuple[np.ndarray, np.ndarray, np.ndarray]  # (k, 3) points in the world, faces, (k, 3) colours


def furniture(scene: Scene, camera: Camera, scaling: float) -> Piece:
    """Marks and lines keep their size in pixels, of which a screen has `scaling` to a point."""
    pixel = scaling / camera.unit
    pieces = [_ball(mark, camera, pixel) for mark in scene.marks]
    pieces += [_line(*ends, camera, pixel) for ends in scene.lines]
    pieces += [_plate(mark, camera, scaling) for mark in scene.marks if mark.label]
    if 0 < camera.pitch % 360 < 180:  # from below, a floor would hide the shape
        pieces += [_floor(side, scene, camera) for side in (0, 1)]
    points, faces, colors = zip(*pieces, (np.empty((0, 3)), np.empty((0, 3), np.int64), np.empty((0, 3))), strict=True)
    firsts = np.cumsum([0, *map(len, points)])
    joined = [part + first for part, first in zip(faces, firsts, strict=False)]
    return np.concatenate(points), np.concatenate(joined), np.concatenate(colors)


def label_corner(mark: Mark, camera: Camera, scaling: float) -> np.ndarray:
    """The top left of a mark's text, in the world."""
    return _lifted(camera.placed(mark.side, mark.point) + scaling / camera.unit * np.array([11, 24, 0]), camera)


def _lifted(points: np.ndarray, camera: Camera) -> np.ndarray:
    """In the same place on the screen, but in front of the shapes."""
    return points + min(camera.room[0] / camera.eye[2], 0.5) * (camera.eye - points)


def _plate(mark: Mark, camera: Camera, scaling: float) -> Piece:
    """Behind a label, which white text needs on a bright shape."""
    corner, right = label_corner(mark, camera, scaling), 7.4 * len(mark.label) + 4
    pixel = scaling / camera.unit * (1 - corner[2] / camera.eye[2])
    points = corner + pixel * np.array([[-4, 1, 0], [right, 1, 0], [-4, -18, 0], [right, -18, 0]])
    return points, _grid_faces(2, 2), np.tile(BACKGROUND, (4, 1)) / 255


def _grid_faces(rows: int, columns: int) -> np.ndarray:
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return np.add(corner, (0, columns, 1, 1, columns, columns + 1)).reshape(-1, 3)


def _rings(radii: np.ndarray, heights: np.ndarray, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """A surface of revolution about y."""
    angles = np.linspace(0, 2 * np.pi, columns)
    points = np.stack(
        [np.outer(radii, np.sin(angles)), np.outer(heights, np.ones(columns)), np.outer(radii, np.cos(angles))], -1
    )
    return points.reshape(-1, 3), _grid_faces(len(radii), columns)


_BALL = _rings(np.sin(np.linspace(0, np.pi, 9)), np.cos(np.linspace(0, np.pi, 9)), 15)


def _ball(mark: Mark, camera: Camera, pixel: float) -> Piece:
    """Lighter towards its middle, so that it shows on a surface of its own colour."""
    points, faces = _BALL
    shine = 0.75 * np.maximum(points @ (-0.2, 0.3, 0.93), 0)[:, None] ** 6
    colors = (1 - shine) * np.outer(0.8 + 0.2 * points[:, 1], mark.color) + shine
    return camera.placed(mark.side, mark.point) + 8.5 * mark.size * pixel * points, faces, colors


def _line(start: Mark, end: Mark, camera: Camera, pixel: float) -> Piece:
    """A ribbon that looks straight, but rises towards the eye from both ends and so clears the shapes."""
    a, b = camera.placed(start.side, start.point), camera.placed(end.side, end.point)
    path = a + np.outer([0, 0.01, 0.99, 1], b - a)
    path[1:3] = _lifted(path[1:3], camera)
    aside = 0.8 * start.size**0.5 * pixel * unit(np.cross(b - a, (0, 0, 1)))
    points = np.stack([path + aside, path - aside], axis=1).reshape(-1, 3)
    return points, _grid_faces(4, 2), np.tile(start.color, (8, 1))


def _floor(side: int, scene: Scene, camera: Camera) -> Piece:
    radii, columns = np.linspace(0, 1, 12), 41
    points, faces = _rings(
        radii * camera.room[0], np.full(len(radii), scene.surfaces[side].points[:, 1].min()), columns
    )
    glow = np.repeat((1 - radii**2) ** 2, columns)[:, None]
    return camera.placed(side, points), faces, (glow * _FLOOR + (1 - glow) * BACKGROUND) / 255
